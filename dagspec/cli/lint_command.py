"""Runs every check of a build, and writes nothing.

examples:
  dagspec lint specs
  dagspec lint specs --strict --format sarif > dagspec.sarif
"""

from __future__ import annotations

import argparse

from dagspec.cli.common import add_project_arguments, add_report_arguments, compile_specs, conclude
from dagspec.diagnostics import plural


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    add_report_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    compilation = compile_specs(arguments)
    return conclude(compilation.diagnostics, arguments, f"No errors in {plural(len(compilation.lowered.dags), 'DAG')}")
