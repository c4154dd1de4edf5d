dsn: clickhouse://writer@localhost:9000/toolspan
retention: 720h
content_retention: 24h
spool:
  directory: /var/lib/otelcol/spool
  max_size_mib: 64
