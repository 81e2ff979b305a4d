schedule: "@daily"
start: 2026-01-01
tasks:
  a: {requires: {feed: {file: /a}}, bash: a}
  b: {requires: {feed: {file: /b}}, bash: b}
  after_one: {needs: a, waits_for: up/load}
  after_both: {needs: [a, b], waits_for: up/load}
  guarded: {done_if: {file: /done}, waits_for: up/load}
  ruled: {needs: a, trigger_rule: all_done, waits_for: up/load}
  pick: {if: {file: /full}, then: {inside: {waits_for: up/load}}}
  after_the_join: {needs: pick, waits_for: up/load}
  group:
    needs: b
    tasks:
      first: {trigger_rule: none_failed, bash: first}
      second: {needs: first, trigger_rule: none_failed, waits_for: up/load}
  tries: {allow_failure: true, python: jobs.copy, expand: {table: [a]}}
  after_the_tries: {needs: tries, waits_for: up/load}
  create: {bash: create}
  drop: {teardown_for: create, allow_failure: true, bash: drop}
  after_the_drop: {needs: drop, waits_for: up/load}
