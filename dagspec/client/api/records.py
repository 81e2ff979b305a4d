"""Defines what Airflow reports of DAGs, runs and task instances, in one form for both of its APIs."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from dagspec.runtime.runs import utc

ACTIVE = ("queued", "running")
FAILED = ("failed", "upstream_failed")
FINISHED = ("success", "skipped", *FAILED)

Json = Mapping[str, Any]


class LiveDag(NamedTuple):
    """A DAG as Airflow reports it."""

    id: str
    is_paused: bool
    # Its file is gone, or no longer loads.
    is_stale: bool
    # Its `max_active_runs`.
    slots: int | None
    # The logical date of the run that the scheduler makes next.
    next_run: datetime | None
    # Its schedule in brief. For a cron, that is the cron.
    summary: str
    # What the API takes in exchange for the text of its file.
    source_key: str

    @classmethod
    def read(cls, dag: Json) -> LiveDag:
        return cls(
            id=dag["dag_id"],
            is_paused=bool(dag["is_paused"]),
            is_stale=bool(dag.get("is_stale") or dag.get("has_import_errors") or not dag.get("is_active", True)),
            slots=dag.get("max_active_runs"),
            next_run=_moment(dag.get("next_dagrun") or dag.get("next_dagrun_logical_date")),
            summary=dag.get("timetable_summary") or (dag.get("schedule_interval") or {}).get("value") or "",
            source_key=dag["file_token"] if "is_active" in dag else dag["dag_id"],
        )

    @property
    def is_stopped(self) -> bool:
        """Tells whether the scheduler runs nothing of this DAG."""
        return self.is_paused or self.is_stale


class DagRun(NamedTuple):
    """A run as Airflow reports it."""

    dag_id: str
    id: str
    # On Airflow 3, runs that assets or a task started may have none.
    logical_date: datetime | None
    # The logical date, or without one the moment at which the run was asked for.
    date: datetime
    state: str
    run_type: str
    note: str
    conf: Json
    # When the scheduler last worked out what can start in it.
    last_decision: datetime | None

    @classmethod
    def read(cls, run: Json) -> DagRun:
        logical_date = _moment(run["logical_date"])
        date = logical_date or _moment(run["run_after"])
        assert date
        return cls(
            dag_id=run["dag_id"],
            id=run["dag_run_id"],
            logical_date=logical_date,
            date=date,
            state=run["state"],
            run_type=run["run_type"],
            note=run.get("note") or "",
            conf=run.get("conf") or {},
            last_decision=_moment(run.get("last_scheduling_decision")),
        )

    @property
    def name(self) -> str:
        return f"{self.dag_id} {self.logical_date.isoformat() if self.logical_date else self.id}"


class TaskInstance(NamedTuple):
    """One task in one run, or one item of an expanded task, as Airflow reports it."""

    run_id: str
    task_id: str
    map_index: int
    state: str | None
    tries: int
    started: datetime | None
    ended: datetime | None
    pool: str

    @classmethod
    def read(cls, task: Json) -> TaskInstance:
        return cls(
            run_id=task["dag_run_id"],
            task_id=task["task_id"],
            map_index=task["map_index"],
            state=task["state"],
            tries=task["try_number"],
            started=_moment(task["start_date"]),
            ended=_moment(task["end_date"]),
            pool=task["pool"],
        )

    def is_reset_since(self, earlier: TaskInstance) -> bool:
        """Tells whether it has been cleared since it was seen running or finished."""
        if earlier.state in FINISHED:
            return (self.state, self.tries, self.ended) != (earlier.state, earlier.tries, earlier.ended)
        return self.state in (None, "restarting") or self.tries != earlier.tries


def _moment(text: str | None) -> datetime | None:
    return utc(datetime.fromisoformat(text.replace("Z", "+00:00"))) if text else None
