schedule: "0 6 * * *"
start: 2026-01-01
tasks:
  report: {waits_for: billing/close_day, bash: report}
