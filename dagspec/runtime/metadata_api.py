"""Reads and creates runs on Airflow 3, where a task has only the API."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import Context
from .metadata_internals import last_success_before, read_run, run_before, send_trigger
from .runs import UTC
from .timeouts import first_poke_of_all_tries

# Runs without a date can only be found by reading a task's whole history in one
# answer, and a long one would outlast the API's timeout.
MOST_RUNS_TO_SEARCH = 5000
# Runs whose ids begin like this have a logical date whenever their DAG has a schedule.
_DATED_RUNS = ("scheduled__", "backfill__", "child__")

# The states of some task instances, by the id of their run.
StatesByRun = dict[str, list[str | None]]


class Api:
    """Asks Airflow 3 about the runs and tasks of one DAG, and creates runs of it."""

    def __init__(self, context: Context, dag_id: str) -> None:
        self._context = context
        self._ti = context["ti"]
        self._dag_id = dag_id

    def task_states(self, task_id: str, dates: list[datetime]) -> StatesByRun:
        """Returns the states of the task's instances, for each run that has it."""
        by_run = self._ti.get_task_states(
            self._dag_id, task_ids=[task_id], logical_dates=dates
        )
        return {run_id: list(states.values()) for run_id, states in by_run.items()}

    def member_states(self, group_id: str, dates: list[datetime]) -> StatesByRun:
        """Returns the states of the tasks whose ids begin with the group's."""
        by_run = self._ti.get_task_states(self._dag_id, logical_dates=dates)
        prefix = f"{group_id}."
        return {
            run_id: members
            for run_id, states in by_run.items()
            if (members := [states[key] for key in states if key.startswith(prefix)])
        }

    def states_in_run(self, date: datetime) -> dict[str, str | None]:
        """Returns each task's state in one run. A mapped one is `ID_0`, `ID_1`, ..."""
        by_run = self._ti.get_task_states(self._dag_id, logical_dates=[date])
        return dict(next(iter(by_run.values()), {}))

    def run_states(self, dates: list[datetime]) -> list[str]:
        """Returns the state of each run that exists, in no order."""
        # Airflow 3 only counts runs, so each question is asked only if it can matter.
        existing = self.count_runs(None, dates)
        ended = existing and self.count_runs(["success", "failed"], dates)
        failed = ended and self.count_runs(["failed"], dates)
        # Runs may begin and end between two of the questions.
        succeeded = max(0, min(ended, existing) - failed)
        unfinished = existing - succeeded - failed
        counts = Counter(success=succeeded, failed=failed, unfinished=unfinished)
        return list(counts.elements())

    def count_runs(
        self,
        states: list[str] | None,
        dates: list[datetime] | None = None,
        run_ids: list[str] | None = None,
    ) -> int:
        """Counts the runs that pass all the filters. A filter of None passes all."""
        return int(self._ti.get_dr_count(self._dag_id, dates, run_ids, states))

    def dated_successes(
        self, task_id: str, first: datetime, limit: datetime
    ) -> Iterator[datetime]:
        """Yields the logical dates from `first` up to `limit` on which it succeeded."""
        date = last_success_before(self._dag_id, task_id, limit)
        while date and date >= first:
            yield date
            date = last_success_before(self._dag_id, task_id, date)

    def undated_successes(self, task_id: str) -> Iterator[datetime]:
        """Yields `run_after` of each run without a date in which the task succeeded."""
        task = {"dag_id": self._dag_id, "task_ids": [task_id]}
        if self._ti.get_ti_count(**task) > MOST_RUNS_TO_SEARCH:
            return
        for run_id, states in self._ti.get_task_states(**task).items():
            if states.get(task_id) == "success" and not run_id.startswith(_DATED_RUNS):
                run = read_run(self._dag_id, run_id)
                if run.logical_date is None:
                    yield run.run_after

    def own_run_before(self, logical: datetime) -> datetime | None:
        """Returns the date of the newest earlier run that has the current task."""
        earlier = self._ti.get_previous_ti(logical_date=logical)
        return earlier.logical_date if earlier else None

    def previous_pokes(self) -> tuple[int, datetime | None]:
        """Returns how often this try has poked, and when the first try first did."""
        pokes = self._context.get("task_reschedule_count", 0)
        return pokes, first_poke_of_all_tries(self._context)

    def is_paused(self) -> bool:
        return bool(self._ti.get_dag(self._dag_id).is_paused)

    def has_tasks(self, run_id: str) -> bool:
        """Tells whether the run has any task. Outside the DAG's dates it gets none."""
        return bool(self._ti.get_ti_count(self._dag_id, run_ids=[run_id]))

    def why_no_tasks_now(self) -> str | None:
        """Says why a run dated now would get no task. Airflow 3 does not tell."""
        return None

    def why_refused(self, conf: dict[str, Any]) -> str | None:
        """Says why the DAG's params refuse the conf. Airflow 3 does not tell."""
        return None

    def conf_of(self, run_id: str) -> dict[str, Any] | None:
        """Returns a run's conf, or None if this Airflow does not tell."""
        return dict(read_run(self._dag_id, run_id).conf or {})

    def as_stored(self, conf: dict[str, Any]) -> dict[str, Any]:
        """Returns the conf as a run keeps it, which on Airflow 3 is as JSON."""
        from pydantic_core import to_jsonable_python

        return dict(to_jsonable_python(conf, inf_nan_mode="null"))

    def create_run(self, run_id: str, conf: dict[str, Any], dated: bool) -> str | None:
        """Creates the run, or returns why the DAG's params refuse its conf."""
        date = datetime.now(UTC) if dated else None
        try:
            send_trigger(
                self._dag_id, run_id, conf=self.as_stored(conf), logical_date=date
            )
        except Exception as error:
            # A refusal has no error class of its own, and a worker and `dag.test()`
            # wrap the API's answer differently, so only its words tell.
            answer = str(getattr(error, "detail", error))
            if "Invalid input for param" not in answer:
                raise
            return answer
        return None

    def rerun(self, run_id: str, conf: dict[str, Any]) -> None:
        """Clears a run that exists, so that it runs again."""
        stored = self.as_stored(conf)
        send_trigger(self._dag_id, run_id, conf=stored, reset_dag_run=True)


class EarlyApi(Api):
    """Does the same on Airflow 3.0 and 3.1, which answer fewer questions."""

    def dated_successes(
        self, task_id: str, first: datetime, limit: datetime
    ) -> Iterator[datetime]:
        run = run_before(self._dag_id, limit)
        while run and run.logical_date >= first:
            if self._count_task(task_id, run.run_id, states=["success"]):
                yield run.logical_date
            run = run_before(self._dag_id, run.logical_date)

    def undated_successes(self, task_id: str) -> Iterator[datetime]:
        # There is no way to read when such a run started.
        return iter(())

    def own_run_before(self, logical: datetime) -> datetime | None:
        run = run_before(self._dag_id, logical)
        while run and not self._count_task(self._ti.task_id, run.run_id):
            run = run_before(self._dag_id, run.logical_date)
        return run.logical_date if run else None

    def is_paused(self) -> bool:
        # A task cannot ask, so it waits for the children until it gives up.
        return False

    def conf_of(self, run_id: str) -> dict[str, Any] | None:
        return None

    def _count_task(self, task_id: str, run_id: str, **filters: Any) -> int:
        task = {"task_ids": [task_id], "run_ids": [run_id]}
        return int(self._ti.get_ti_count(self._dag_id, **task, **filters))
