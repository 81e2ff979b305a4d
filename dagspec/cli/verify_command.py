"""Builds the specs into a scratch folder, and loads that in a Python that has your Airflow and providers, so that a
misspelt operator or argument is found at its YAML line. The output folder is neither read nor written.

It imports the code that specs name, needs no database, and leaves your Airflow home alone. Modules of your own that
lie outside the specs are found through PYTHONPATH.

example:
  dagspec verify specs --python /opt/airflow/venv/bin/python
"""

from __future__ import annotations

import argparse

from dagspec.cli import CommandError
from dagspec.cli.common import add_project_arguments, add_python_argument, add_report_arguments, compile_specs, conclude
from dagspec.cli.terminal import status_line
from dagspec.client.launcher import LaunchError
from dagspec.diagnostics import Report, plural
from dagspec.tools.verify.run import verify

# The shipped catalog only suspects these. The real classes either confirm them with an error, or disprove them.
_SETTLED_BY_LOADING = {"unknown-operator", "unknown-argument", "missing-argument", "output-not-rendered"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    add_python_argument(parser)
    add_report_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    compilation, report = compile_specs(arguments), Report()
    try:
        with status_line("Loading the DAGs in Airflow"):
            version = verify(compilation, arguments.python, report) if compilation.ok else ""
    except LaunchError as error:
        raise CommandError(str(error)) from None
    summary = f"Airflow {version} loads {plural(len(compilation.lowered.dags), 'DAG')}"
    settled = _SETTLED_BY_LOADING if version else ()
    of_build = [diagnostic for diagnostic in compilation.diagnostics if diagnostic.code not in settled]
    return conclude([*of_build, *report.diagnostics()], arguments, summary)
