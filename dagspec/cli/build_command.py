"""Compiles the specs into one DAG file per workflow. With any error, nothing is written.

examples:
  dagspec build specs
  dagspec build specs --check --strict --format github
  dagspec build specs --airflow 2 --env prod --out dags
"""

from __future__ import annotations

import argparse
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import (
    add_cache_argument,
    add_project_arguments,
    add_report_arguments,
    building_workspace,
    checked,
    conclude,
    fails,
)
from dagspec.compiler.output.write import compare_output, write_output
from dagspec.diagnostics import Report, plural, quoted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="the output folder (default: dagspec.yaml's, or ../generated)"
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail with a diff if the folder is stale"
    )
    add_report_arguments(parser)
    add_cache_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    compilation = checked(building_workspace(arguments), emit=True)
    out: Path = arguments.out or compilation.out
    if out.resolve() == arguments.specs.resolve():
        raise CommandError(f"the output folder {quoted(out)} is the specs folder; choose another")
    report, dags = Report(), plural(len(compilation.dag_ids), "DAG")
    summary = f"{out} is up to date: {dags}"
    if arguments.check and compilation.ok:
        compare_output(out, compilation.files, report)
    elif not fails(compilation.diagnostics, arguments) and (changes := write_output(out, compilation.files, report)):
        written = plural(len(changes.changed), "file")
        summary = f"Built {dags} into {out}: {written} written, {len(changes.stale)} removed"
    return conclude(compilation.diagnostics + report.diagnostics(), arguments, summary)
