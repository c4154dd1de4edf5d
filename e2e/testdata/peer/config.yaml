receivers:
  otlp: {protocols: {grpc: {endpoint: "${env:GRPC}", max_recv_msg_size_mib: 32}}}
processors:
  # Twelve of toolspan's rules. It runs all of its own, and those on names too.
  redaction:
    allow_all_keys: true
    summary: silent
    blocked_values:
      - '(AKIA|ASIA)[A-Z0-9]{16}'
      - 'AIza[\w-]{24,}'
      - '(gh[pousr]_|github_pat_)\w{20,}'
      - 'glpat-[\w.-]{20,}'
      - 'xox[bparscde]-[\w-]{10,}'
      - '[sr]k_(live|test)_[A-Za-z0-9]{10,}'
      - 'sk-[\w-]{20,}'
      - 'eyJ[\w-]+\.[\w-]+\.[\w-]*'
      - '(?i)(bearer|basic) [\w.~+/=-]{8,}'
      - '-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*'
      - '://[^/:@ ]+:[^/@ ]+@'
      - '\b(\d[ -]?){13,19}\b'
exporters:
  debug:
  clickhouse:
    endpoint: ${env:DSN}
    database: peer
    timeout: 2m
    sending_queue:
      storage: file_storage
      block_on_overflow: true
      sizer: items
      queue_size: 1000000
      batch: {min_size: 20000, flush_timeout: 1s, sizer: items}
extensions:
  file_storage: {directory: "${env:HOME}"}
service:
  telemetry: {metrics: {level: none}, logs: {level: warn}}
  extensions: [file_storage]
  pipelines:
    traces: {receivers: [otlp], processors: "${env:PROCESSORS}", exporters: ["${env:EXPORTER}"]}
