type: senderauth
display_name: Sender authentication extension

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

# extension_test.go runs the lifecycle on a real ClickHouse.
tests:
  skip_lifecycle: true
