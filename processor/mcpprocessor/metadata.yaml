type: mcp
display_name: MCP processor

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces, logs]

tests:
  config:
    baseline: ""
