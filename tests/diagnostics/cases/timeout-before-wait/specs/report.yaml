schedule: "0 3 * * *"
start: 2026-01-01
timeout: 2h
tasks:
  send: {waits_for: orders/load, bash: send}
