- config: {}
  error: 'set either dsn or embedded'
- config: {dsn: "clickhouse://localhost:9000", embedded: embeddedclickhouse}
  error: 'set either dsn or embedded'
- config: {dsn: localhost}
  error: 'dsn: '
- config: {embedded: embeddedclickhouse, spool: {max_size_mib: 0}}
  error: 'spool: max_size_mib'
- config: {embedded: embeddedclickhouse, retention: -1h}
  error: 'retention and content_retention cannot be negative'
- config: {embedded: embeddedclickhouse, content_retention: -1h}
  error: 'content_retention cannot be negative'
- config: {embedded: embeddedclickhouse, sending_queue: {enabled: true}}
  error: 'invalid keys: sending_queue'
