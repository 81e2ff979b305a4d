"""Checks hand-written DAGs: whether each ExternalTaskSensor and marker finds its run, over 400 days of runs, and
whether a failure can leave a run green. It needs no specs.

IT EXECUTES THE TOP-LEVEL CODE of each DAG file, and the sensors' date functions, in your Airflow and a scratch home. It
runs no task and needs no database.

examples:
  dagspec audit dags --python /opt/airflow/venv/bin/python
  dagspec audit dags --specs specs --format github
"""

from __future__ import annotations

import argparse
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import add_report_arguments, add_target_arguments, compile_specs, conclude
from dagspec.cli.hand_written import add_config_argument, add_loading_arguments, first_day, not_silenced, users_airflow
from dagspec.cli.terminal import progress_printer
from dagspec.diagnostics import Report, plural, quoted
from dagspec.targets.versions import why_not_for
from dagspec.tools.audit.run import run_audit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dags", metavar="DAGS", type=Path, help="the DAGs folder, or one Python file")
    add_config_argument(parser)
    add_loading_arguments(parser)
    parser.add_argument(
        "--specs", metavar="SPECS", type=Path, help="audit these specs' DAGs too, and their 'external' entries"
    )
    add_target_arguments(parser)
    add_report_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.specs and (arguments.airflow or arguments.env):
        raise CommandError("--airflow and --env say how to build --specs; the Airflow that loads DAGS is --python's")
    specs = compile_specs(arguments) if arguments.specs else None
    if specs and not specs.ok:
        return conclude(specs.errors, arguments, "")
    report, day = Report(), first_day(arguments)
    with users_airflow(arguments, arguments.dags) as airflow:
        if specs and not specs.lowered.project.target.runs_on_version(airflow.version):
            raise CommandError(why_not_for(specs.lowered.project.target, airflow.version, arguments.python))
        counts = run_audit(airflow, arguments.dags, specs, day, report, progress_printer())
    if not counts["DAG"] and not report.has_errors:
        raise CommandError(f"{quoted(arguments.dags)} holds no DAG", 1)
    dags, sensors, markers = (plural(counts[noun], noun) for noun in ("DAG", "sensor", "marker"))
    summary = f"Audited {dags} with {sensors} and {markers} on Airflow {airflow.version}"
    if unknown := counts["not evaluated"]:
        summary += f"; {unknown:,} of those could not be evaluated"
    ignored = specs.lowered.project.settings.ignore if specs else ()
    return conclude(not_silenced(report, ignored), arguments, summary, summarize_failure=True)
