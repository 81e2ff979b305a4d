tasks:
  send: {bash: one}
  send: {bash: two}
