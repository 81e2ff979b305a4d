"""Compares the output folder with a build, and brings it up to date without leaving a file half written."""
