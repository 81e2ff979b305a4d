schedule: "@daily"
start: 2026-01-01
params: {folder: "/data/{{ ds }}"}
tasks:
  load: {bash: load}
