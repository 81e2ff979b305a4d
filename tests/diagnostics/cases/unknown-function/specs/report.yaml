tasks:
  send: {python: jobs.sned}
