tasks:
  load:
    done_if: {file: /loaded}
    if: {file: /full}
    then:
      a: {bash: a}
      b: {bash: b}
      alert: {needs: a, trigger_rule: one_failed, bash: alert}
  route:
    switch: {expr: dag_run.run_type}
    cases:
      plain: {c: {bash: c}, d: {bash: d}}
      two words: {}
      "it's 日本": {}
      a-name-that-is-longer-than-the-sixty-characters-that-an-id-takes-of-it: {}
      default: {}
