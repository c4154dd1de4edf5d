type: claudecode
display_name: Claude Code receiver

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [traces, logs]

tests:
  config:
    directories: [testdata/none]
    bookmarks: testdata/none
    cast: testdata/none/cast.db
