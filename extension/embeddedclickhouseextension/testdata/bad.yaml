- config: {directory: ""}
  error: 'directory must name a folder'
- config: {max_memory_mib: 1}
  error: 'max_memory_mib must be 0, or at least 512'
- config: {max_memory_mib: 511}
  error: 'max_memory_mib must be 0, or at least 512'
- config: {max_memory_mib: 1GiB}
  error: '''max_memory_mib'''
