schedule: "@daily"
start: 2026-01-01
tasks:
  t:
    waits_for:
      - up
      - up/load
      - once/load
      - {task: t}
      - {task: t, if_none: fail}
      - {dag: up, task: load, run: latest, back: 2}
      - {dag: up, task: load, delta: 2d}
      - {dag: up, task: load, delta: -1d}
      - {dag: hourly, task: load, run: same_logical_day, count: all}
      - {dag: hourly, task: load, run: previous, count: 3}
      - {dag: monthly, task: build, run: same_period, back: 1}
      - {dag: up, task: load, id: my_sensor}
  lenient:
    waits_for:
      - {dag: up, task: load, if_failed: wait, if_skipped: pass, if_none: skip}
