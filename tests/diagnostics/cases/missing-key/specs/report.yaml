schedule: "@daily"
tasks:
  send: {bash: send}
