schedule: "0 25 * * *"
start: 2026-01-01
tasks:
  load: {bash: load}
