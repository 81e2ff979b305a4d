description: Café
tasks:
  send: {bash: send}
