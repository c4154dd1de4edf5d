interval: 5m
role: laptop
spool: /var/lib/otelcol/spool
