type: desktoplog
display_name: Claude Desktop log receiver
github_project: toolspan/toolspan

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [traces, logs]
