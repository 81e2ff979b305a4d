schedule: "0 */8 * * *"
start: 2026-01-01
tasks:
  t: {waits_for: {dag: up, task: load, run: latest}}
