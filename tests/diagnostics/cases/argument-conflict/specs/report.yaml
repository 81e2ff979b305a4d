tasks:
  send:
    bash: send
    with: {bash_command: other}
