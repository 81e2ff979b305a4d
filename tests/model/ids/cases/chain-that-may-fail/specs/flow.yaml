schedule: "@daily"
start: 2026-01-01
tasks:
  total: {depends_on_past: true, allow_failure: true, bash: total}
