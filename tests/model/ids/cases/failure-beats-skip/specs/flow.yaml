tasks:
  a: {bash: a}
  b: {bash: b}
  both: {needs: [a, b], bash: both}
  alert: {needs: both, trigger_rule: one_failed, bash: alert}
  group:
    tasks:
      c: {bash: c}
  either: {needs: [a, group], trigger_rule: one_done, bash: either}
