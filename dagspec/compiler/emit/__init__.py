"""From task graphs to Python files, already formatted."""
