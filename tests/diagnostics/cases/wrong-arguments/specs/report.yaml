tasks:
  send: {python: jobs.send, args: {too: me}}
