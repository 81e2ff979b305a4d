"""`dagspec import dag-factory`: converts dag-factory YAML, as data, into specs."""
