"""Converts dag-factory YAML into specs, for `dagspec import dag-factory`. It reads the YAML as data only."""
