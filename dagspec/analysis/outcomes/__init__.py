"""Works out what can happen in a run, from a model of Airflow's trigger rules, skips, teardowns and run state."""
