schedule: "@daily"
start: 2026-01-01
period: month
tasks:
  build: {done_if: {file: /built}, bash: build}
