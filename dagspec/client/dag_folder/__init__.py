"""Loads a folder of hand-written DAGs in the user's Airflow, for `dagspec audit` and `dagspec import airflow`.

| Module     | Its job                                                                          |
|------------|----------------------------------------------------------------------------------|
| `settings` | Finds the user's Airflow settings that change what a DAG file means              |
| `process`  | Starts the user's Python on `inside/`, and asks it about one file at a time      |
| `reading`  | Loads every file, and reports those that fail                                    |
| `tracing`  | Finds the values that came from the environment, a Variable or a Connection      |
| `model`    | Defines the files, DAGs and tasks that were loaded                               |
| `runs`     | Works out a DAG's runs, and the dates that its sensors and markers point at      |
"""
