"""The language as pydantic models, read straight from nodes so that every mistake has a position."""
