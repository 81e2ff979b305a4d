"""Turns the steps that an author wrote into Airflow's tasks and edges. `workflow.py` lists the passes."""
