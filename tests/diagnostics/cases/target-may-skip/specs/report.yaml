schedule: "@daily"
start: 2026-01-01
tasks:
  send: {waits_for: orders/total, bash: send}
