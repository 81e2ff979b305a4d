schedule_interval: "@daily"
tasks:
  load: {bash: load, retrys: 2}
  send: {depends_on: load}
