"""Talks to a user's Airflow, through its REST API or by running a script in its Python."""
