"""Describes the Airflow that runs the files, whose version and settings decide what they mean."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from dagspec.diagnostics import Mistake, Report, quoted
from dagspec.tools.importers.dag_factory.finding import yaml_files
from dagspec.tools.importers.dag_factory.sources import factory_dags


def default_settings(major: int) -> dict[str, str]:
    """Returns Airflow's default for each setting that the import uses."""
    return {
        "core.dag_ignore_file_syntax": "regexp" if major == 2 else "glob",
        "scheduler.catchup_by_default": str(major == 2),
        "scheduler.create_cron_data_intervals": str(major == 2),
        "scheduler.create_delta_data_intervals": str(major == 2),
    }


class UsersAirflow:
    """Says what the files mean under a major version of Airflow, with the user's settings."""

    def __init__(self, major: int, settings: Mapping[str, str]) -> None:
        values = {**default_settings(major), **settings}
        flags = {name for name, value in values.items() if value.lower().startswith(("t", "1"))}
        self.major = major
        self.ignore_syntax = values["core.dag_ignore_file_syntax"] or "glob"
        self.catches_up_by_default = "scheduler.catchup_by_default" in flags
        # Whether a plain cron, or a plain timedelta, means the interval timetable.
        self.cron_has_intervals = "scheduler.create_cron_data_intervals" in flags
        self.delta_has_intervals = major == 2 or "scheduler.create_delta_data_intervals" in flags


def guess_airflow(source: Path, settings: Mapping[str, str]) -> int:
    """Guesses Airflow 2 or 3 from the files. It raises a Mistake if a wrong guess would import an ignored DAG."""
    # The import reads the files again, and reports what it finds then.
    ignored = Report()
    dags = factory_dags(source, UsersAirflow(3, settings).ignore_syntax, ignored)
    # Airflow 3 has no `schedule_interval`, and the dag-factory that runs on it refuses that key.
    if any(dag.node.get("schedule_interval") for dag in dags):
        return 2
    on_2 = {file.as_posix() for file in yaml_files(source, UsersAirflow(2, settings).ignore_syntax, ignored)}
    for dag in dags:
        if dag.node.source.path not in on_2:
            message = f"an .airflowignore hides {quoted(dag.id)} on Airflow 2, but not on Airflow 3"
            advice = "say which of them runs these files, with --airflow 2 or --airflow 3"
            raise Mistake(dag.node.key_span, "import-failed", message, advice)
    return 3
