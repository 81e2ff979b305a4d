tasks:
  stop: {operator: company.operators.ShortCircuitOperator}
  work: {needs: stop, bash: work}
  tidy: {needs: work, trigger_rule: all_done, bash: tidy}
