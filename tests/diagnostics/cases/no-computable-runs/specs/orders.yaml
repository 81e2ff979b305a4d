tasks:
  load: {bash: load}
