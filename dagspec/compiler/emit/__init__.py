"""Writes task graphs as Python files that are already formatted."""
