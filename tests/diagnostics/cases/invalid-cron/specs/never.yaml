schedule: "0 0 30 2 *"
start: 2026-01-01
tasks:
  load: {bash: load}
