"""Checks the sensors, markers and graphs of hand-written DAGs, for `dagspec audit`."""
