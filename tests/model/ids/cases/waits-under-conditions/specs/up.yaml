schedule: "@daily"
start: 2026-01-01
catchup: true
tasks:
  load: {bash: load}
