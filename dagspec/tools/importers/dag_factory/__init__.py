"""Converts dag-factory YAML into specs, for `dagspec import dag-factory`. It reads the YAML as data only.

`convert.py` shows the whole way: `finding` and `sources` read the files, and `workflow` converts each DAG.
"""
