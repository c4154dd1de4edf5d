type: mcp
display_name: MCP processor
github_project: toolspan/toolspan

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces, logs]
