schedule: "@daily"
start: 2026-01-01
tasks:
  first: {allow_failure: true, bash: first}
  second: {needs: first, allow_failure: true, bash: second}
  total: {needs: second, trigger_rule: none_failed, depends_on_past: true, bash: total}
  load:
    needs: total
    tasks:
      work: {bash: work}
      alert: {needs: work, trigger_rule: one_failed, bash: alert}
