type: mcpclickhouse
display_name: MCP ClickHouse exporter
github_project: toolspan/toolspan

status:
  disable_codecov_badge: true
  class: exporter
  stability:
    alpha: [traces, logs]
