directory: /var/lib/otelcol/clickhouse
max_memory_mib: 512
