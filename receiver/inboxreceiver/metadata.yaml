type: inbox
display_name: Inbox receiver

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [traces, logs]

tests:
  config:
    directory: testdata/none
