"""Draws the project or one DAG as Mermaid, DOT or an HTML page, for `dagspec graph`."""
