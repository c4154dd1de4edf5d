directories: [/srv/claude/projects]
exclude: [private-*]
bookmarks: /var/lib/otelcol/bookmarks
poll_interval: 2s
cast: ""
