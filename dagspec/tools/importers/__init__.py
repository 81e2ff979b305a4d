"""Converts other tools' definitions into specs, in one folder for each tool. `specs/` writes them, for all."""
