tasks:
  send: {bash: send}
  again: {needs: send, trigger: load}
