"""The outcome checker: a model of Airflow's trigger rules, branch skips, teardowns and run state."""
