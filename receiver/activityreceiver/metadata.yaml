type: activity
display_name: Activity receiver

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [traces, logs]

tests:
  config:
    endpoint: 127.0.0.1:0
