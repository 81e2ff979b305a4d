tasks:
  send: {use: mial}
