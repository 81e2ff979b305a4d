tasks:
  send: {bash: send, timeout: 300}
