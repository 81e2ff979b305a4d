"""Turns a folder of specs into a `Project`, in which every name is looked up and every id is full."""
