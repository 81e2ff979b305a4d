"""Converts dag-factory 0.x and 1.x YAML into specs, one file per DAG. It imports nothing that the files name, expands
no environment variable and overwrites no file. What it cannot carry over, it reports at its place.

example:
  dagspec import dag-factory dags --out specs --airflow 2
"""

from __future__ import annotations

import argparse
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import DEFAULT_SPECS, add_report_arguments, conclude
from dagspec.compiler import compile_project
from dagspec.diagnostics import Report, plural, quoted
from dagspec.tools.importers.dag_factory.convert import import_dags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", choices=["dag-factory"], help="the tool that the files are for")
    parser.add_argument("path", metavar="PATH", type=Path, help="a YAML file, or a folder of them")
    parser.add_argument(
        "--out",
        metavar="SPECS",
        type=Path,
        default=DEFAULT_SPECS,
        help=f"the folder for the specs (default: {DEFAULT_SPECS})",
    )
    parser.add_argument(
        "--airflow",
        type=int,
        choices=(2, 3),
        help="the Airflow that runs the files today, which decides what a cron means and whether it catches up "
        "(default: 2 if they use schedule_interval, otherwise 3)",
    )
    add_report_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.path.exists():
        raise CommandError(f"there is no {quoted(arguments.path)}")
    report = Report()
    try:
        written, airflow = import_dags(arguments.path, arguments.out, arguments.airflow, report)
    except OSError as error:
        raise CommandError(f"cannot write {quoted(arguments.out)}: {error.strerror}", 1) from None
    diagnostics = report.diagnostics()
    if not written and not diagnostics:
        raise CommandError(f"{quoted(arguments.path)} holds no DAG", 1)
    if written:
        # Mistakes that dag-factory let through are better shown now than at the first build.
        paths = {path.as_posix() for path in written}
        compilation = compile_project(arguments.out, airflow=airflow)
        diagnostics += tuple(diagnostic for diagnostic in compilation.diagnostics if diagnostic.path in paths)
    files = plural(len(written), "file")
    summary = f"Wrote {files} into {arguments.out}, with dates as they are meant on Airflow {airflow}"
    return conclude(diagnostics, arguments, summary, summarize_failure=True)
