"""Finds out what operator classes take and do from their syntax trees. Nothing here imports or runs what it reads.

The same code reads providers' wheels, a user's environment and a project's own Python. Where a source does not show
something, the result allows everything, so that a finding can be trusted.
"""
