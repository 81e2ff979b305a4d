tasks:
  send:
    bash: send
    python: jobs.send
