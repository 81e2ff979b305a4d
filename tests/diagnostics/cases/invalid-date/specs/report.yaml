schedule: "@daily"
start: 2026-02-30
tasks:
  send: {bash: send}
