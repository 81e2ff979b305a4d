"""Defines the language as pydantic models, which are read straight from nodes so that every mistake has a position."""
