"""What tests need to build specs and to run the output in real Airflow."""
