"""Looks up what a workflow's tests name, for the build to check and for the tools to play."""
