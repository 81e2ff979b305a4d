report:
  default_args: {catchup: false}
  tasks:
    send: {operator: airflow.operators.empty.EmptyOperator}
