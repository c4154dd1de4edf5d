directories: [/srv/claude/logs]
exclude: [mcp-server-diary*]
bookmarks: /var/lib/otelcol/bookmarks
poll_interval: 2s
redaction:
  keys: [pin]
