schedule: "30 23 * * *"
timetable: trigger
start: 2026-01-01
tasks:
  total: {waits_for: {dag: hourly, task: load, run: latest, count: 24}, bash: total}
