from airflow.sdk import DAG

import warehouse_client
