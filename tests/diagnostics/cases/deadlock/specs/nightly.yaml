schedule: "0 2 * * *"
start: 2026-01-01
tasks:
  refresh: {trigger: {dag: tables, wait: true}}
  publish: {needs: refresh, bash: publish}
