from datetime import datetime, timedelta

from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG, Variable

def earlier(date):
    return date - timedelta(days=int(Variable.get("lag")))

with DAG("report", schedule="0 6 * * *", start_date=datetime(2026, 1, 1)):
    ExternalTaskSensor(task_id="past", external_dag_id="report", execution_date_fn=earlier)
