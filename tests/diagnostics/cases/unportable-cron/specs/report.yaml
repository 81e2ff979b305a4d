schedule: "0 22-4/2 * * *"
start: 2026-01-01
tasks:
  send: {bash: send}
