type: forward
display_name: Forward exporter

status:
  disable_codecov_badge: true
  class: exporter
  stability:
    alpha: [traces, logs]

tests:
  config:
    endpoint: http://127.0.0.1:4318
    dry_run: true
    servers: [none]
    spool:
      directory: testdata/none
