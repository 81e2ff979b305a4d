"""Holds the two forms of a project that the stages and the tools share: resolved steps, and Airflow's task graph."""
