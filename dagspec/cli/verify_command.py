"""Builds the specs into a scratch folder, and loads that in a Python that has your Airflow and providers, so that a
misspelt operator or argument is found at its YAML line. The output folder is neither read nor written.

It imports the code that specs name, needs no database, and leaves your Airflow home alone. Modules of your own that
lie outside the specs are found through PYTHONPATH.

example:
  dagspec verify specs --python /opt/airflow/venv/bin/python
"""

from __future__ import annotations

import argparse
import sys

from dagspec.cli import CommandError
from dagspec.cli.common import add_project_arguments, add_report_arguments, compile_specs, conclude
from dagspec.client.scripts import ScriptError
from dagspec.diagnostics import Report, plural
from dagspec.tools.verify.run import VerifyError, verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "--python", metavar="EXE", default=sys.executable, help="the Python with Airflow (default: this one)"
    )
    add_report_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.python:
        raise CommandError("--python is empty; name the Python that has Airflow")
    compilation, report = compile_specs(arguments), Report()
    try:
        version = verify(compilation, arguments.python, report) if compilation.ok else ""
    except (ScriptError, VerifyError) as error:
        raise CommandError(str(error)) from None
    summary = f"Airflow {version} loads {plural(len(compilation.lowered.dags), 'DAG')}"
    return conclude(compilation.diagnostics + report.diagnostics(), arguments, summary)
