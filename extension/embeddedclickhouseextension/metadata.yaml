type: embeddedclickhouse
display_name: Embedded ClickHouse extension

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

# extension_test.go runs the lifecycle in a scratch folder.
tests:
  skip_lifecycle: true
