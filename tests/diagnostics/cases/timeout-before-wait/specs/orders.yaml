schedule: "0 8 * * *"
start: 2026-01-01
tasks:
  load: {bash: load}
