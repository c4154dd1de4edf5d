type: heartbeat
display_name: Heartbeat receiver

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [logs]

tests:
  config:
    spool: testdata/none
