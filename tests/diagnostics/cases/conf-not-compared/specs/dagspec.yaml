airflow: 3.1
