tasks:
  send: {bash: send}
