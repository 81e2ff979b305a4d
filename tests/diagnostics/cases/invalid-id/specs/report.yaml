tasks:
  send mail: {bash: send}
