tasks:
  create: {bash: create}
  drop: {bash: drop, teardown_for: create, trigger_rule: all_done}
