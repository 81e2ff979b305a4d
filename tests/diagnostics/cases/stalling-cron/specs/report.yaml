schedule: "0 * * * 1-5"
start: 2026-01-01
timezone: America/New_York
tasks:
  load: {bash: load}
