from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("report"):
    load = BashOperator(task_id="load", bash_command="load")
    load.ui_color = "red"
