schedule: "0 4 * * *"
start: 2025-01-01
catchup: true
tasks:
  send:
    waits_for: orders/load
    bash: send
