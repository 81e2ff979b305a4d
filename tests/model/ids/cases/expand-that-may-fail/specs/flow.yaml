tasks:
  copy: {operator: airflow.providers.standard.operators.bash.BashOperator, expand: {bash_command: [a, b]}, allow_failure: true}
  after: {needs: copy, bash: after}
