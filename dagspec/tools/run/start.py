"""Starts the user's Airflow on a scratch copy of the generated DAGs, and yields the events that it reports."""

from __future__ import annotations

import json
import os
import secrets
import signal
import subprocess
import tempfile
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dagspec.client.launcher import LaunchError, launch, write_dags
from dagspec.compiler import Compilation
from dagspec.compiler.emit.files import emit_files
from dagspec.diagnostics import quoted
from dagspec.support.caches import cache_folder
from dagspec.targets.versions import why_not_for
from dagspec.tools.run.plan import LocalRun, dags_needed, passing_in, passing_tasks

INSIDE = Path(__file__).with_name("inside")
_SETTINGS = {
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
    # A first import compiles every module, and a group such as dbt's reads its whole project.
    "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "600",
    "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
    "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}
# `launch` sets this, but Airflow's cache of compiled modules makes a second run several times as fast.
_LEFT_TO_THE_USER = "PYTHONDONTWRITEBYTECODE"
_SECONDS_TO_END = 5

Event = dict[str, Any]


def events_of(compilation: Compilation, runs: list[LocalRun], python: str) -> Generator[Event, None, None]:
    """Yields what happens in the runs. Once the iterator is closed, no process and no file of them is left."""
    with tempfile.TemporaryDirectory(prefix="dagspec-run-", ignore_cleanup_errors=True) as scratch:
        home = Path(scratch)
        _fill_home(home, compilation, runs)
        with (home / "airflow.log").open("w+", errors="replace") as log:
            process = _started(python, home, log)
            try:
                for event in map(json.loads, process.stdout or ()):
                    if event["event"] == "done":
                        return
                    if event["event"] == "wrong-airflow":
                        raise LaunchError(_why_wrong(event["version"], compilation, python))
                    yield event
            finally:
                _end(process)
            log.seek(0)
            yield {"event": "lost", "reason": log.read().strip().rpartition("\n")[2], "code": process.returncode}


def _fill_home(home: Path, compilation: Compilation, runs: list[LocalRun]) -> None:
    lowered = compilation.lowered
    project, needed = lowered.project, dags_needed(runs, lowered)
    write_dags(emit_files({wanted: lowered.dags[wanted] for wanted in needed}, project.code, project.target), home)
    request = {
        "major": project.target.major,
        "oldest_minor": project.target.oldest_minor,
        "cache": str(cache_folder()),
        "render": runs[-1].is_only_rendered,
        "passing_in_children": {dag_id: passing_tasks(dag_id, lowered) for dag_id in needed},
        "runs": [
            {
                "number": number,
                "dag": planned.workflow.id,
                "date": planned.date and planned.date.isoformat(),
                "is_scheduled": bool(
                    planned.workflow.spec.schedule.is_timed or planned.workflow.spec.schedule.timetable
                ),
                "conf": planned.conf,
                "only": planned.only,
                "passing": passing_in(planned, lowered),
            }
            for number, planned in enumerate(runs)
        ],
    }
    (home / "request.json").write_text(json.dumps(request), "utf-8")


def _started(python: str, home: Path, log: Any) -> subprocess.Popen[str]:
    settings = _SETTINGS | {_LEFT_TO_THE_USER: os.environ.get(_LEFT_TO_THE_USER, "")}
    # Only the `airflow` command generates this secret, and on 3.2 the API that tasks call does not start without it.
    settings["AIRFLOW__API_AUTH__JWT_SECRET"] = secrets.token_hex(64)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
    # In a session of its own, Ctrl-C does not reach a task, which Airflow would take for that task's failure.
    return launch(python, INSIDE, home, home / "request.json", settings=settings, start_new_session=True, **pipes)


def _end(process: subprocess.Popen[str]) -> None:
    """Closes the process's input, at which it ends with all that it has started."""
    for pipe in filter(None, (process.stdin, process.stdout)):
        pipe.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_END)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _why_wrong(version: str | None, compilation: Compilation, python: str) -> str:
    if version is None:
        return f"{quoted(python)} has no Airflow; name the Python that has it, or leave out --python"
    return why_not_for(compilation.lowered.project.target, version, python)
