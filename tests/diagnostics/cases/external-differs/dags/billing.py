from datetime import datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("billing", schedule="0 1 * * *", start_date=datetime(2026, 1, 1)):
    BashOperator(task_id="close_day", bash_command="close")
