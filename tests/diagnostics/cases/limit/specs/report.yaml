schedule: "0 4 * * *"
start: 2026-01-01
tasks:
  send:
    waits_for: {dag: orders, task: load, run: latest, count: 1000000}
    bash: send
