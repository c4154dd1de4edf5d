- config: {redaction: {patterns: {badge: "("}}}
  error: 'redaction: patterns::badge'
- config: {redaction: {patterns: {all: ".*"}}}
  error: 'patterns::all matches empty text'
- config: {redaction: {allow_patterns: ["("]}}
  error: 'redaction: allow_patterns'
- config: {redaction: {drop_content: ["[a"]}}
  error: 'redaction: drop_content'
- config: {redaction: {max_content_bytes: 255}}
  error: 'redaction: max_content_bytes'
- config: {redaction: {keys: ["--"]}}
  error: 'each of keys'
- config: {server_aliases: [shop]}
  error: '''server_aliases'
- config: {patterns: {badge: BADGE}}
  error: 'invalid keys: patterns'
