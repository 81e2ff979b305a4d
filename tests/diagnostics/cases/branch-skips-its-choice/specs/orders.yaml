tasks:
  pick:
    operator: airflow.providers.standard.operators.python.BranchPythonOperator
    with: {python_callable: {$ref: jobs.full_or_delta}}
  delta: {needs: pick, bash: load-delta}
  full:
    needs: pick
    requires: {dump: {file: /data/dump}}
    bash: load-full
