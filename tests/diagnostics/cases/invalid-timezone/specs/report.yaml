timezone: Tokyo
tasks:
  send: {bash: send}
