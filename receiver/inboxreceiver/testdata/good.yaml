directory: /var/lib/otelcol/inbox
peek: true
