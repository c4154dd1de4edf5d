type: desktoplog
display_name: Claude Desktop log receiver

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [traces, logs]

tests:
  config:
    directories: [testdata/none]
    bookmarks: testdata/none
