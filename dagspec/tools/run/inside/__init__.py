"""Runs in the user's Python, which has Airflow and need not have dagspec. So it imports nothing else of dagspec.

The folder is copied into the scratch home as the package `dagspec_inside`.
"""
