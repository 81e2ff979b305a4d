schedule: "0 2 * * *"
start: 2026-01-01
tasks:
  load: {waits_for: nightly/publish, bash: load}
