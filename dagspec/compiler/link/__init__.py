"""Finds mistakes that involve several workflows. It works on their summaries, and loads a workflow only to report."""
