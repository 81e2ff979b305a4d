"""Reads files into YAML values with positions, and provides the merging and substitution that expand them."""
