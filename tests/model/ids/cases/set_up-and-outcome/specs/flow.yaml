tasks:
  create: {bash: create}
  work: {needs: create, trigger_rule: none_failed, bash: work}
  drop: {teardown_for: create, bash: drop}
