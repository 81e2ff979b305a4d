"""Reads bash scripts, as far as the lint rules need that. A script may hold Jinja."""
