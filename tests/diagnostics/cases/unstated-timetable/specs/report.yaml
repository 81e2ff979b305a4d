schedule: "0 3 * * *"
start: 2026-01-01
tasks:
  send: {waits_for: legacy/done, bash: send}
