type: embeddedclickhouse
display_name: Embedded ClickHouse extension
github_project: toolspan/toolspan

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]
