"""Writing hand-written DAG files that load on both Airflow versions, and reading what dagspec says about them."""

import json
import re
from pathlib import Path
from textwrap import dedent

from tests.harness.installation import python_of
from tests.harness.projects import dagspec, write_files

# One line, so that a test's own lines keep their numbers but for it. A cron means the same on both versions.
# dagspec imports once what a file names of Airflow's modules. Behind `shared`, each load would import them anew.
HEAD = "from airflow.models.dag import DagModel; from shared import *  # An Airflow DAG.\n"
SHARED = """
    import os
    from datetime import datetime, timedelta

    import pendulum
    from airflow.timetables.interval import CronDataIntervalTimetable

    try:
        from airflow.sdk import DAG, BaseHook, Param, TaskGroup, Variable, task, task_group
        from airflow.providers.standard.operators.bash import BashOperator
        from airflow.providers.standard.operators.empty import EmptyOperator
        from airflow.providers.standard.operators.python import PythonOperator, ShortCircuitOperator
        from airflow.providers.standard.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
        MARKER_DATE = "logical_date"
    except ImportError:
        from airflow import DAG
        from airflow.decorators import task, task_group
        from airflow.hooks.base import BaseHook
        from airflow.models import Param, Variable
        from airflow.operators.bash import BashOperator
        from airflow.operators.empty import EmptyOperator
        from airflow.operators.python import PythonOperator, ShortCircuitOperator
        from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
        from airflow.utils.task_group import TaskGroup
        MARKER_DATE = "execution_date"

    def timed(dag_id, cron, zone="UTC", **others):
        start = pendulum.datetime(2026, 1, 1, tz=zone)
        return DAG(dag_id, schedule=CronDataIntervalTimetable(cron, zone), start_date=start, catchup=False, **others)

    def work(task_id, command="true", **others):
        return BashOperator(task_id=task_id, bash_command=command, **others)

    def sensor(task_id, target, hours=None, kind=ExternalTaskSensor, **others):
        dag_id, _, awaited = target.partition("/")
        delta = {} if hours is None else {"execution_delta": timedelta(hours=hours)}
        return kind(task_id=task_id, external_dag_id=dag_id, external_task_id=awaited or None, **delta, **others)

    def marker(task_id, target, date):
        dag_id, _, awaited = target.partition("/")
        dated = {MARKER_DATE: "{{ (%s).isoformat() }}" % date}
        return ExternalTaskMarker(task_id=task_id, external_dag_id=dag_id, external_task_id=awaited, **dated)
"""


def write_dags(folder, files):
    """Each file gets the names of `SHARED`, a module that Airflow is told to pass over."""
    sources = {name: HEAD + dedent(text).lstrip("\n") if name.endswith(".py") else text for name, text in files.items()}
    write_files(folder, {"shared.py": SHARED, **sources})
    (folder / ".airflowignore").write_text("shared.py\nhelpers.py\n")
    return folder


def with_airflow(version, *words):
    """Runs a command that loads DAGs, and returns its result and its diagnostics."""
    result = dagspec(*words, "--python", python_of(version), "--at", "2026-06-01", "--format", "json")
    return result, json.loads(result.out)["diagnostics"] if result.out else []


def marks_in(*folders):
    """The `#= CODE CODE` comments, as the file's name, the line and the code."""
    return {
        (path.name, number, code)
        for folder in folders
        for path in folder.glob("*.*")
        for number, line in enumerate(path.read_text().splitlines(), start=1)
        for codes in re.findall(r"#= (.*)", line)
        for code in codes.split()
    }


def places_of(diagnostics):
    return {(Path(found["path"]).name, found["line"], found["code"]) for found in diagnostics}


def said_at(diagnostics, fragment):
    """All that is said about the lines that have this fragment."""
    lines = ((Path(found["path"]).read_text().splitlines()[found["line"] - 1], found) for found in diagnostics)
    return "\n".join(found["message"] for line, found in lines if fragment in line)
