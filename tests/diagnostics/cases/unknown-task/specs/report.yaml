schedule: "0 4 * * *"
start: 2026-01-01
tasks:
  send:
    waits_for: [orders/lod]
    bash: send
