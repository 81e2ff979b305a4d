"""Holds the options and the start of Airflow that `audit` and `import` share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, time, timezone
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import add_python_argument, read_date
from dagspec.cli.terminal import status_line
from dagspec.client.dag_folder.process import AirflowProcess, airflow_process
from dagspec.client.dag_folder.settings import Setting, SettingsError, describe_settings, find_settings
from dagspec.client.launcher import LaunchError
from dagspec.diagnostics import Diagnostic, Report, quoted
from dagspec.diagnostics.silence import unsilenced
from dagspec.support.durations import parse_duration


def add_config_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        metavar="FILE",
        type=Path,
        help="production's airflow.cfg, of which only the settings that change what a DAG means are used "
        "(default: the one that Airflow finds, or one in or beside the DAGs folder)",
    )


def add_loading_arguments(parser: argparse.ArgumentParser) -> None:
    add_python_argument(parser)
    parser.add_argument("--at", metavar="DATE", help="the first of the 400 days that are evaluated (default: today)")
    parser.add_argument(
        "--timeout",
        metavar="DURATION",
        default="30s",
        help="how long one file or date function may take (default: 30s)",
    )


def first_day(arguments: argparse.Namespace) -> datetime:
    """Returns the first of the days that are evaluated: --at, or else today."""
    if not arguments.at:
        return datetime.combine(datetime.now(timezone.utc), time(), timezone.utc)
    day = read_date(arguments.at, "UTC")
    if not 1970 <= day.year <= 2200:
        raise CommandError("--at must be between 1970 and 2200")
    return day


@contextmanager
def users_airflow(arguments: argparse.Namespace, dags: Path) -> Iterator[AirflowProcess]:
    """Checks the options, and runs the Airflow of --python for the block. Afterwards it prints the settings used."""
    seconds = parse_duration(arguments.timeout)
    if not seconds or not 0 < seconds <= 86_400:
        raise CommandError(
            f"--timeout takes a duration of up to a day, such as 30s or 2m, not {quoted(arguments.timeout)}"
        )
    if not dags.exists():
        raise CommandError(f"there is no {quoted(dags)}")
    if not dags.is_dir() and dags.suffix != ".py":
        raise CommandError(f"{quoted(dags)} is neither a folder nor a Python file")
    settings = users_settings(arguments, dags)
    try:
        with status_line("Starting Airflow"), airflow_process(arguments.python, seconds, settings) as airflow:
            yield airflow
    except LaunchError as error:
        raise CommandError(str(error)) from None
    print_settings(settings, airflow.defaults, arguments)


def users_settings(arguments: argparse.Namespace, dags: Path) -> list[Setting]:
    try:
        return find_settings(dags if dags.is_dir() else dags.parent, arguments.config)
    except SettingsError as error:
        raise CommandError(str(error)) from None


def print_settings(settings: Sequence[Setting], defaults: Mapping[str, str], arguments: argparse.Namespace) -> None:
    for line in describe_settings(settings, defaults):
        # A format for machines has standard output to itself.
        print(line, file=sys.stdout if arguments.format == "text" else sys.stderr)


def not_silenced(report: Report, project_wide: tuple[str, ...] = ()) -> list[Diagnostic]:
    return unsilenced(report.diagnostics(), project_wide)
