tasks:
  send: {python: jobs.send}
