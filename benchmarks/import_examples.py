"""Imports all of Airflow's own example DAGs, and runs those that are purely local both ways.

    python -m benchmarks.import_examples PYTHON [--run] [--keep FOLDER]

PYTHON has the Airflow. It prints how many DAGs import and build, and what blocks each of the others. With --run, each
DAG in LOCAL is run once as it is written and once as a spec under `dagspec run`, and the states are compared.
"""
