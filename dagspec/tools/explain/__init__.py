"""Describes a DAG's next runs, what each waits for, and how it ends in each situation, for `dagspec explain`."""
