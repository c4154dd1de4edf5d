- config: {endpoint: ""}
  error: 'endpoint must be an address'
- config: {max_request_body_size: large}
  error: 'max_request_body_size'
- config: {port: 8030}
  error: 'invalid keys: port'
