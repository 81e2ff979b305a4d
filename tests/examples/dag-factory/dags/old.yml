# In the style of dag-factory 0.x.
default:
  default_args: {start_date: 2025-03-01, timezone: Europe/Paris, retries: 010, retry_delay_sec: 300, email_on_failure: no}
stock:
  schedule_interval: "0 1 * * *"
  dagrun_timeout_sec: 3600
  tasks:
    count:
      operator: airflow.operators.bash_operator.BashOperator
      bash_command: count "$DAY"
      env: {DAY: today}
      execution_timeout_secs: 90
reorder:
  schedule_interval: "0 1 * * *"
  catchup: false
  task_groups:
    orders: {tooltip: One order per supplier, dependencies: [plan], ui_color: red}
  tasks:
    counted:
      operator: airflow.sensors.external_task.ExternalTaskSensor
      external_dag_id: stock
      external_task_id: count
      timeout: 36000
    plan:
      operator: airflow.operators.python_operator.PythonOperator
      python_callable_name: plan
      python_callable_file: /opt/jobs/planning.py
      op_kwargs: {limit: 1e3}
      dependencies: [counted]
    send: {operator: airflow.operators.dummy.DummyOperator, task_group_name: orders}
    confirm: {operator: airflow.operators.dummy.DummyOperator, task_group_name: orders, dependencies: [send]}
