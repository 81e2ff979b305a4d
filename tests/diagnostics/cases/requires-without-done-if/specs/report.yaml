schedule: "0 4 * * *"
start: 2026-01-01
period: month
tasks:
  send: {bash: send, requires: {export: {file: /data/export}}}
