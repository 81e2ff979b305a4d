schedule: "0 10 1-7 * 1"
start: 2026-01-01
tasks:
  load: {bash: load}
