- config: {directory: ""}
  error: 'directory must name a folder'
- config: {peek: sometimes}
  error: '''peek'''
- config: {folder: inbox}
  error: 'invalid keys: folder'
