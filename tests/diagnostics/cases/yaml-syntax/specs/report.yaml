tasks:
  send:
    bash: send
   retries: 2
