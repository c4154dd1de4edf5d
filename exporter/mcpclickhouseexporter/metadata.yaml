type: mcpclickhouse
display_name: MCP ClickHouse exporter

status:
  disable_codecov_badge: true
  class: exporter
  stability:
    alpha: [traces, logs]

# exporter_test.go runs the lifecycle on a real ClickHouse.
tests:
  skip_lifecycle: true
