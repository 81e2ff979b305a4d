"""Reads and creates runs on Airflow 2, where a task uses the database."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from datetime import datetime
from functools import cached_property
from typing import Any

import pendulum
from airflow import models
from airflow.utils.session import create_session
from sqlalchemy import func, select

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import Context
from .metadata_api import StatesByRun
from .runs import UTC
from .timeouts import first_try_of


class Database:
    """Does on Airflow 2 what `Api` does on 3. The methods are described there."""

    def __init__(self, context: Context, dag_id: str) -> None:
        self._ti = context["ti"]
        self._dag_id = dag_id

    def task_states(self, task_id: str, dates: list[datetime]) -> StatesByRun:
        return self._states_where(models.TaskInstance.task_id == task_id, dates)

    def member_states(self, group_id: str, dates: list[datetime]) -> StatesByRun:
        task_id = models.TaskInstance.task_id
        is_member = task_id.startswith(f"{group_id}.", autoescape=True)
        return self._states_where(is_member, dates)

    def _states_where(self, condition: Any, dates: list[datetime]) -> StatesByRun:
        task, run = models.TaskInstance, models.DagRun
        query = select(task.run_id, task.state).select_from(task).join(task.dag_run)
        query = query.where(task.dag_id == self._dag_id, condition)
        by_run: StatesByRun = {}
        for run_id, state in _rows(query.where(run.execution_date.in_(dates))):
            by_run.setdefault(run_id, []).append(state)
        return by_run

    def states_in_run(self, date: datetime) -> dict[str, str | None]:
        task, run = models.TaskInstance, models.DagRun
        query = select(task.task_id, task.map_index, task.state).join(task.dag_run)
        query = query.where(task.dag_id == self._dag_id, run.execution_date == date)
        return {
            task_id if index < 0 else f"{task_id}_{index}": state
            for task_id, index, state in _rows(query)
        }

    def run_states(self, dates: list[datetime]) -> list[str]:
        run = models.DagRun
        query = select(run.state).where(run.dag_id == self._dag_id)
        return [state for (state,) in _rows(query.where(run.execution_date.in_(dates)))]

    def count_runs(
        self,
        states: list[str] | None,
        dates: list[datetime] | None = None,
        run_ids: list[str] | None = None,
    ) -> int:
        run = models.DagRun
        query = select(func.count(run.id)).where(run.dag_id == self._dag_id)
        filters = (
            (run.state, states),
            (run.execution_date, dates),
            (run.run_id, run_ids),
        )
        for column, values in filters:
            if values:
                query = query.where(column.in_(values))
        return int(_scalar(query))

    def dated_successes(
        self, task_id: str, first: datetime, limit: datetime
    ) -> Iterator[datetime]:
        task, date = models.TaskInstance, models.DagRun.execution_date
        query = select(date).select_from(task).join(task.dag_run)
        query = query.where(task.dag_id == self._dag_id, task.task_id == task_id)
        query = query.where(task.state == "success", date >= first, date < limit)
        return (row[0] for row in _rows(query))

    def undated_successes(self, task_id: str) -> Iterator[datetime]:
        # On Airflow 2 every run has a logical date.
        return iter(())

    def own_run_before(self, logical: datetime) -> datetime | None:
        task, date = models.TaskInstance, models.DagRun.execution_date
        query = select(func.max(date)).select_from(task).join(task.dag_run)
        query = query.where(task.dag_id == self._ti.dag_id, date < logical)
        query = query.where(task.task_id == self._ti.task_id)
        newest: datetime | None = _scalar(query)
        return newest

    def previous_pokes(self) -> tuple[int, datetime | None]:
        poke = models.TaskReschedule
        query = select(poke.try_number, func.count(poke.id), func.min(poke.start_date))
        for column in ("dag_id", "task_id", "run_id", "map_index"):
            query = query.where(getattr(poke, column) == getattr(self._ti, column))
        query = query.where(poke.try_number >= first_try_of(self._ti, self._ti.task))
        tries = _rows(query.group_by(poke.try_number))
        pokes = sum(
            count for number, count, _ in tries if number == self._ti.try_number
        )
        first = min((start for _, _, start in tries), default=None)
        return pokes, first

    def is_paused(self) -> bool:
        model = models.DagModel.get_current(self._dag_id)
        if model is None:
            raise LookupError(f"Airflow has no DAG {self._dag_id!r}")
        return bool(model.is_paused)

    def has_tasks(self, run_id: str) -> bool:
        task = models.TaskInstance
        query = select(task.task_id).filter_by(dag_id=self._dag_id, run_id=run_id)
        return bool(_rows(query.limit(1)))

    def why_no_tasks_now(self) -> str | None:
        now = datetime.now(UTC)
        dag, _ = self._serialized
        spans = [(task.start_date or now, task.end_date or now) for task in dag.tasks]
        if any(start <= now <= end for start, end in spans):
            return None
        later = [start for start, _ in spans if start > now]
        return f"starts on {min(later).isoformat()}" if later else "has ended"

    def why_refused(self, conf: dict[str, Any]) -> str | None:
        from airflow.exceptions import ParamValidationError

        dag, _ = self._serialized
        params = deepcopy(dag.params)
        try:
            params.update(conf)
            params.validate()
        except ParamValidationError as error:
            return str(error)
        return None

    def conf_of(self, run_id: str) -> dict[str, Any]:
        (run,) = models.DagRun.find(dag_id=self._dag_id, run_id=run_id)
        return dict(run.conf or {})

    def as_stored(self, conf: dict[str, Any]) -> dict[str, Any]:
        return conf

    def create_run(self, run_id: str, conf: dict[str, Any], dated: bool) -> str | None:
        if refusal := self.why_refused(conf):
            return refusal
        # On Airflow 2 every run needs a logical date of its own.
        now = datetime.now(UTC)
        dag, dag_hash = self._serialized
        dag.create_dagrun(
            run_id=run_id,
            execution_date=now,
            data_interval=dag.timetable.infer_manual_data_interval(
                run_after=pendulum.instance(now)
            ),
            state="queued",
            conf=conf,
            external_trigger=True,
            dag_hash=dag_hash,
        )
        return None

    def rerun(self, run_id: str, conf: dict[str, Any]) -> None:
        (run,) = models.DagRun.find(dag_id=self._dag_id, run_id=run_id)
        dag, _ = self._serialized
        dag.clear(start_date=run.execution_date, end_date=run.execution_date)

    @cached_property
    def _serialized(self) -> tuple[Any, str]:
        """Returns the DAG as the database holds it, and its hash."""
        bag = models.DagBag(read_dags_from_db=True)
        return bag.get_dag(self._dag_id), bag.dags_hash[self._dag_id]


def _rows(query: Any) -> Any:
    with create_session() as session:
        return session.execute(query).all()


def _scalar(query: Any) -> Any:
    return _rows(query)[0][0]
