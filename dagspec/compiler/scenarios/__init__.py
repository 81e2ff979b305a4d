"""Checks the names in a workflow's `tests`, and simulates the runs that they describe."""
