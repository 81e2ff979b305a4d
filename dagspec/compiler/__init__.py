"""Turns a folder of specs into DAG files. `pipeline.py` shows the whole way."""

from dagspec.compiler.pipeline import Compilation, compile_project
from dagspec.diagnostics import Diagnostic

__all__ = ["Compilation", "Diagnostic", "compile_project"]
