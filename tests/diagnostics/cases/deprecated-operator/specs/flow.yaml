tasks:
  newest:
    operator: airflow.operators.latest_only.LatestOnlyOperator
