id: Report
tasks:
  send: {bash: send}
