"""Converts hand-written DAGs or dag-factory YAML into specs, one file per DAG, with the same DAG and task ids. It
overwrites no spec. What it cannot carry over, it reports at its place.

'airflow' EXECUTES THE TOP-LEVEL CODE of each DAG file, in your Airflow and a scratch home. It then builds the specs,
loads the result, and says of each DAG whether it is the same, differs or was refused. In dagspec.yaml it changes only
the entries of 'external'.

'dag-factory' reads 0.x and 1.x YAML as data. It imports nothing that the files name, and expands no variable.

examples:
  dagspec import airflow dags --out specs --only orders --python /opt/airflow/venv/bin/python
  dagspec import dag-factory dags --out specs --airflow 2
"""

from __future__ import annotations

import argparse
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import DEFAULT_SPECS, add_report_arguments, conclude
from dagspec.cli.hand_written import (
    add_config_argument,
    add_loading_arguments,
    first_day,
    not_silenced,
    print_settings,
    users_airflow,
    users_settings,
)
from dagspec.cli.terminal import progress_printer
from dagspec.diagnostics import Mistake, Report, plural, quoted
from dagspec.tools.importers.airflow import convert as from_airflow
from dagspec.tools.importers.airflow.verdicts import as_lines, once_for_each_cause
from dagspec.tools.importers.dag_factory import convert as from_dag_factory
from dagspec.tools.importers.dag_factory.finding import folders_down_to
from dagspec.tools.importers.dag_factory.version import default_settings
from dagspec.tools.importers.specs.faults import KEPT_IF_LOADED, KEPT_IF_ONLY_READ, lint_and_ignore


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", choices=["airflow", "dag-factory"], help="what the files are written for")
    parser.add_argument("path", metavar="PATH", type=Path, help="a DAGs folder, or one Python or YAML file")
    parser.add_argument(
        "--out",
        metavar="SPECS",
        type=Path,
        default=DEFAULT_SPECS,
        help="the folder for the specs (default: %(default)s)",
    )
    add_report_arguments(parser)
    add_config_argument(parser)
    for_airflow = parser.add_argument_group("for 'airflow'")
    for_airflow.add_argument(
        "--only", metavar="DAG", action="append", default=[], help="import this DAG; may be repeated"
    )
    add_loading_arguments(for_airflow)  # type: ignore[arg-type]
    parser.add_argument_group("for 'dag-factory'").add_argument(
        "--airflow",
        type=int,
        choices=(2, 3),
        help="the Airflow that runs the files today, which decides what a cron means and whether it catches up "
        "(default: 2 if they use schedule_interval, otherwise 3)",
    )


def run(arguments: argparse.Namespace) -> int:
    if not arguments.path.exists():
        raise CommandError(f"there is no {quoted(arguments.path)}")
    try:
        return _import_airflow(arguments) if arguments.tool == "airflow" else _import_dag_factory(arguments)
    except OSError as error:
        raise CommandError(f"cannot write {quoted(arguments.out)}: {error.strerror}", 1) from None


def _import_airflow(arguments: argparse.Namespace) -> int:
    if arguments.airflow:
        raise CommandError("--airflow is for dag-factory; hand-written DAGs are loaded in the Airflow of --python")
    report, out, day = Report(), arguments.out, first_day(arguments)
    if out.exists() and not out.is_dir():
        raise CommandError(f"{quoted(out)} is not a folder")
    if arguments.path.resolve().is_relative_to(out.resolve()):
        raise CommandError(f"{quoted(out)} holds the DAGs; give the specs a folder of their own with --out")
    try:
        with users_airflow(arguments, arguments.path) as airflow:
            imported = from_airflow.import_dags(
                airflow, arguments.path, out, arguments.only, day, report, progress_printer()
            )
    except from_airflow.CannotImportError as error:
        raise CommandError(str(error)) from None
    except Mistake as mistake:
        return conclude([mistake.diagnostic], arguments, "")
    if not (imported.dag_ids or imported.already_there or report.has_errors):
        raise CommandError(f"{quoted(arguments.path)} holds no DAG", 1)
    dags, files = plural(len(imported.dag_ids), "DAG"), plural(len(imported.written), "new file")
    summary = f"Imported {dags} into {out}, in {files}"
    if imported.edited_settings:
        summary += f", and updated 'external' in {imported.edited_settings.name}"
    if imported.already_there:
        summary += f"; passed over {len(imported.already_there):,} that had a spec already"
    diagnostics = [*not_silenced(report), *lint_and_ignore(imported.written, out, None, KEPT_IF_LOADED)]
    return conclude(
        once_for_each_cause(diagnostics), arguments, summary, summarize_failure=True, table=as_lines(imported.verdicts)
    )


def _import_dag_factory(arguments: argparse.Namespace) -> int:
    if arguments.only:
        raise CommandError("--only is for hand-written DAGs; name one dag-factory file as PATH")
    report = Report()
    settings = users_settings(arguments, folders_down_to(arguments.path)[0])
    values = {setting.name: setting.value for setting in settings}
    written, airflow = from_dag_factory.import_dags(arguments.path, arguments.out, arguments.airflow, values, report)
    defaults = default_settings(airflow)
    print_settings([setting for setting in settings if setting.name in defaults], defaults, arguments)
    if not written and not report.diagnostics():
        raise CommandError(f"{quoted(arguments.path)} holds no DAG", 1)
    diagnostics = [*report.diagnostics(), *lint_and_ignore(written, arguments.out, airflow, KEPT_IF_ONLY_READ)]
    files = plural(len(written), "file")
    summary = f"Wrote {files} into {arguments.out}, with dates as they are meant on Airflow {airflow}"
    return conclude(diagnostics, arguments, summary, summarize_failure=True)
