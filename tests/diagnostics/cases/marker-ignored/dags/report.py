from datetime import datetime

from airflow.providers.standard.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
from airflow.sdk import DAG

with DAG("orders", schedule="0 2 * * *", start_date=datetime(2026, 1, 1)):
    ExternalTaskMarker(task_id="loaded", external_dag_id="report", external_task_id="wait")

with DAG("report", schedule="0 2 * * *", start_date=datetime(2026, 1, 1)):
    ExternalTaskSensor(task_id="wait", external_dag_id="orders")
