"""Converts hand-written DAGs into specs, for `dagspec import airflow`. Start at `convert.py`.

| Modules                                        | Their job                                                   |
|------------------------------------------------|-------------------------------------------------------------|
| `convert`, `drafting`                          | Draft the files, and build and load them until they work    |
| `workflow`, `graph`, `tasks`, `bash_functions` | Convert a DAG's own arguments, its edges and its tasks      |
| `values`, `portability`                        | Convert one value, unless it works only on this machine     |
| `sensors`, `external`                          | Turn sensors into waits, and declare their upstream DAGs   |
| `tasks_module`, `syntax`                       | Move the DAG file's functions into a module                 |
| `compare`, `verdicts`                          | Say how each result differs from its original               |
"""
