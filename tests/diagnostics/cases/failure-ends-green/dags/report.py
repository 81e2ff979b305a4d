from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("report"):
    load = BashOperator(task_id="load", bash_command="load")
    load >> BashOperator(task_id="clean_up", bash_command="clean", trigger_rule="all_done")
