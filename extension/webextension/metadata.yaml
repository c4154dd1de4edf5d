type: web
display_name: Web page extension

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

# extension_test.go runs the lifecycle on a real ClickHouse.
tests:
  skip_lifecycle: true
