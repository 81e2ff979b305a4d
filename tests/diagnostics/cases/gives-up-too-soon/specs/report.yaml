schedule: "0 4 * * *"
start: 2026-01-01
tasks:
  send:
    waits_for: {dag: orders, task: load, give_up_after: 6h}
    bash: send
