tasks:
  a: {bash: a}
  list: {bash: list}
  copy:
    needs: a
    trigger_rule: one_success
    operator: airflow.providers.standard.operators.bash.BashOperator
    expand: {bash_command: {$output: list}}
