tasks:
  group:
    tasks:
      inner:
        tasks:
          a: {bash: a}
          b: {needs: a, bash: b}
      last:
        needs: inner
        tasks:
          c: {trigger_rule: all_done, bash: c}
  pick:
    if: {expr: "true"}
    then:
      inner:
        tasks:
          a: {bash: a}
      last:
        needs: inner
        tasks:
          c: {trigger_rule: all_done, bash: c}
