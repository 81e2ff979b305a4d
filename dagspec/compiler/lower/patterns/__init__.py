"""Holds the patterns, one in each module. A pattern takes a piece of a spec and returns the tasks that it becomes."""
