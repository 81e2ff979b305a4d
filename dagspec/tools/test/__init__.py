"""Plays the tests that stand in workflows, for `dagspec test`. It needs no Airflow and runs nothing."""
