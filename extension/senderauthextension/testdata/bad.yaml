- config: {}
  error: 'set either dsn or embedded'
- config: {dsn: "clickhouse://localhost:9000", embedded: embeddedclickhouse}
  error: 'set either dsn or embedded'
- config: {dsn: localhost}
  error: 'dsn: '
- config: {embedded: embeddedclickhouse, cache: ""}
  error: 'cache must name a file'
- config: {embedded: embeddedclickhouse, oidc: {issuer: "https://issuer.example"}}
  error: 'oidc needs both issuer and audience'
- config: {embedded: embeddedclickhouse, oidc: {audience: toolspan}}
  error: 'oidc needs both issuer and audience'
