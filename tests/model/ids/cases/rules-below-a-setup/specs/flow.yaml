tasks:
  create: {bash: create}
  work: {needs: create, bash: work}
  alert: {needs: work, trigger_rule: one_failed, bash: alert}
  drop: {teardown_for: create, bash: drop}
