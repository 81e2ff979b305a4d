"""Holds what the generated DAGs need beyond Airflow's own operators.

`runs`, `picking` and `periods` import nothing from Airflow: the compiler uses them too.
"""
