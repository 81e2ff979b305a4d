tasks:
  send: {use: outer}
