from datetime import datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG

with DAG("orders", schedule="0 2 * * *", start_date=datetime(2026, 1, 1)):
    BashOperator(task_id="load", bash_command="load")

with DAG("report", schedule="0 6 * * *", start_date=datetime(2026, 1, 1)):
    ExternalTaskSensor(task_id="loaded", external_dag_id="order", execution_delta=timedelta(hours=4))
