- config: {interval: 999ms}
  error: 'interval must be at least 1s'
- config: {interval: often}
  error: '''interval'''
- config: {role: sender}
  error: 'role must be collector or laptop'
