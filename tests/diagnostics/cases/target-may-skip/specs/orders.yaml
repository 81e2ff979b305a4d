schedule: "@daily"
start: 2026-01-01
tasks:
  list: {python: files.list_new}
  load: {python: files.load, expand: {name: {$output: list}}}
  total: {needs: load, bash: total}
