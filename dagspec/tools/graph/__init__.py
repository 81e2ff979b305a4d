"""`dagspec graph`: the project or one DAG, as Mermaid, DOT or a page."""
