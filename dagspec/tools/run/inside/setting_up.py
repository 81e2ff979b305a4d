"""Holds what running and rendering share: loading the DAGs, making a run, and capturing a log without secrets."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

import pendulum

from .stepping import HOME, VERSION, Dags

Tell = Callable[..., None]
_log_numbers = count()
# Where each Airflow keeps a masker. Whichever of them has been told of a secret has been imported.
_MASKERS = (
    "airflow.utils.log.secrets_masker",
    "airflow.sdk.execution_time.secrets_masker",
    "airflow.sdk._shared.secrets_masker",
    "airflow._shared.secrets_masker",
)
_ANY_DEPTH = 100
_PASSWORD_IN_URI = re.compile(r"(://[^\s/:@]*:)[^\s/@]+@")
_MOST_SECONDS_TO_START = 60


def load_dags(tell: Tell) -> Dags | None:
    """Loads the scratch home's DAGs, or tells why Airflow cannot."""
    if VERSION == (3, 0):
        _parse_reschedule_dates()
    if VERSION == (3, 2):
        _start_one_api()
    dags = Dags()
    for path, error in dags.load(str(HOME / "dags")).import_errors.items():
        tell("refused", dag=Path(path).stem, reason=f"Airflow cannot load it: {error.strip().splitlines()[-1]}")
        return None
    return dags


def start_run(dags: Dags, wanted: dict[str, Any], tell: Tell) -> Any:
    """Makes a run that the request names, or tells why Airflow refuses it."""
    date = wanted["date"] and pendulum.parse(wanted["date"])
    start = dags.start_scheduled if wanted["is_scheduled"] else dags.start_manual
    try:
        return start(wanted["dag"], date, wanted["conf"])
    except Exception as error:
        tell("refused", dag=wanted["dag"], reason=f"Airflow makes no run of it: {str(error).splitlines()[0]}")
        return None


@contextmanager
def own_log() -> Iterator[Path]:
    """Sends all that this process and its children print inside the block into a new file."""
    path = HOME / f"task-{next(_log_numbers)}.log"
    usual = os.dup(2)

    def send_to(descriptor: int) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)

    with path.open("wb") as log:
        send_to(log.fileno())
        try:
            yield path
        finally:
            send_to(usual)
            os.close(usual)
            # A worker masks what a task logs, but nothing does so where Airflow runs one in its own process.
            path.write_text(masked(path.read_text("utf-8", "replace")), "utf-8")


def with_members(ids: list[str], dag: Any) -> list[str]:
    """Returns the ids with each group replaced by its tasks. Only Airflow knows those of a group from Python."""
    groups = dag.task_group_dict
    return [
        task_id
        for known in ids
        for task_id in ([task.task_id for task in groups[known]] if known in groups else [known])
    ]


def masked(value: Any) -> Any:
    """Returns a text or plain data without the secrets that Airflow has read so far, or that a key's name shows."""
    for module in filter(None, map(sys.modules.get, _MASKERS)):
        value = module.redact(value, max_depth=_ANY_DEPTH)
    return _without_passwords_in_uris(value)


def _without_passwords_in_uris(value: Any) -> Any:
    """Airflow misses a password that `get_uri()` has encoded, if it has a slash."""
    if isinstance(value, dict):
        return {key: _without_passwords_in_uris(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_passwords_in_uris, value))
    return _PASSWORD_IN_URI.sub(r"\1***@", value) if isinstance(value, str) else value


def _parse_reschedule_dates() -> None:
    """Works around a bug in Airflow 3.0: a sensor's second poke fails, as it gets the date of the first as text."""
    instances = import_module("airflow.sdk.execution_time.task_runner").RuntimeTaskInstance
    original = instances.get_first_reschedule_date

    def first_reschedule_date(*arguments: Any) -> Any:
        date: datetime | str | None = original(*arguments)
        return pendulum.parse(date) if isinstance(date, str) else date

    instances.get_first_reschedule_date = first_reschedule_date


def _start_one_api() -> None:
    """Works around a bug in Airflow 3.2: each task starts an API of its own, and calls that before it is ready."""
    supervisor: Any = import_module("airflow.sdk.execution_time.supervisor")
    api = supervisor.in_process_api_server()
    deadline = time.monotonic() + _MOST_SECONDS_TO_START
    # Asking for the transport is what starts it.
    while api.transport and not hasattr(api.app.state, "svcs_registry") and time.monotonic() < deadline:
        time.sleep(0.01)
    supervisor.in_process_api_server = lambda: api
