"""Defines what a spec may say, and reads it: `source` gives YAML with positions, and `spec` the validated models."""
