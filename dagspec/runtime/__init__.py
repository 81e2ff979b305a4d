"""Holds what the generated DAGs need beyond Airflow's own operators.

`runs`, `picking`, `periods` and `verdicts` import nothing from Airflow, so that the
compiler and the tools can use them too.
"""
