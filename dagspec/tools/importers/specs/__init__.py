"""Lays out, prints and saves the specs that an importer has worked out."""
