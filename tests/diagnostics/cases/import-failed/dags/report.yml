report:
  tasks:
    send: {bash_command: send}
