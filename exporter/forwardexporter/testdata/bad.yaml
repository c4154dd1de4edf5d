- config: {}
  error: 'endpoint: '
- config: {endpoint: "http://toolspan.example.com:4318"}
  error: 'set tls::insecure'
- config: {endpoint: "https://toolspan.example.com", servers: ["[a"]}
  error: 'servers: "[a"'
- config: {endpoint: "https://toolspan.example.com", spool: {directory: ""}}
  error: 'spool: directory must name a folder'
- config: {endpoint: "https://toolspan.example.com", token: abc}
  error: 'invalid keys: token'
