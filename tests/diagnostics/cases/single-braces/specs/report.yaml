schedule: "@daily"
start: 2026-01-01
tasks:
  export:
    bash: export-orders --day { ds }
