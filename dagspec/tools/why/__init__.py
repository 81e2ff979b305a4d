"""Follows a run that is waiting, skipped or red to its first cause, for `dagspec why`."""
