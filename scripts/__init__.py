"""Holds what maintainers run to make files of the repository."""
