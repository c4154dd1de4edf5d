- config: {bookmarks: ""}
  error: 'bookmarks must name a folder'
- config: {poll_interval: 0s}
  error: 'poll_interval must be positive'
- config: {exclude: ["[a"]}
  error: 'exclude: '
- config: {redaction: {patterns: {badge: "("}}}
  error: 'redaction: patterns::badge'
- config: {redaction: {contents: false}}
  error: 'invalid keys: contents'
- config: {cast: cast.db}
  error: 'invalid keys: cast'
