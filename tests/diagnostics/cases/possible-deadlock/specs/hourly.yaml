schedule: "@hourly"
timetable: trigger
start: 2026-01-01
catchup: true
tasks:
  load: {bash: load}
  enrich: {needs: load, waits_for: {dag: daily, task: total, run: same_day}, bash: enrich}
