"""Reading and creating runs: from the database on Airflow 2, through the API on 3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from .compat import IS_AIRFLOW_2, AirflowFailException, Context
from .runs import UTC

T = TypeVar("T")

# Airflow 3 puts the values into a URL, which may have 65,536 characters.
BATCH = 200


def batches(values: Sequence[T]) -> Iterator[list[T]]:
    """Never an empty one: to Airflow an empty filter means everything."""
    for start in range(0, len(values), BATCH):
        yield list(values[start : start + BATCH])


def metadata_of(context: Context, dag_id: str) -> Database | Api:
    return (Database if IS_AIRFLOW_2 else Api)(context, dag_id)


class Api:
    """What Airflow 3 knows of one DAG."""

    def __init__(self, context: Context, dag_id: str) -> None:
        self._context = context
        self._ti = context["ti"]
        self._dag_id = dag_id

    def count_tasks(
        self, task_id: str, dates: list[datetime], states: list[str]
    ) -> int:
        return int(
            self._ti.get_ti_count(
                self._dag_id, task_ids=[task_id], logical_dates=dates, states=states
            )
        )

    def count_runs(
        self,
        states: list[str] | None,
        dates: list[datetime] | None = None,
        run_ids: list[str] | None = None,
    ) -> int:
        return int(self._ti.get_dr_count(self._dag_id, dates, run_ids, states))

    def own_run_before(self, logical: datetime) -> datetime | None:
        """The date of the newest earlier run that has this task."""
        earlier = self._ti.get_previous_ti(logical_date=logical)
        return earlier.logical_date if earlier else None

    def earlier_looks(self) -> tuple[int, datetime | None]:
        """How often this try of a sensor was rescheduled, and when it first looked."""
        looks = self._context.get("task_reschedule_count", 0)
        return looks, self._ti.get_first_reschedule_date(self._context)

    def is_paused(self) -> bool:
        return bool(self._ti.get_dag(self._dag_id).is_paused)

    def create_run(self, run_id: str, conf: dict[str, Any], dated: bool) -> None:
        logical_date = datetime.now(UTC) if dated else None
        send_trigger(self._dag_id, run_id, conf=conf, logical_date=logical_date)

    def rerun(self, run_id: str, conf: dict[str, Any]) -> None:
        send_trigger(self._dag_id, run_id, conf=conf, reset_dag_run=True)


def send_trigger(dag_id: str, run_id: str, **options: Any) -> None:
    """The one call into Airflow 3's internals: no public one creates a run."""
    try:
        from airflow.sdk.execution_time import comms, task_runner

        send = task_runner.SUPERVISOR_COMMS.send
        request = comms.TriggerDagRun(dag_id=dag_id, run_id=run_id, **options)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise AirflowFailException(
            "dagspec starts child runs with Airflow's internal "
            "SUPERVISOR_COMMS.send(TriggerDagRun), which this Airflow does not offer "
            f"({error}). Rebuild with a dagspec that supports this Airflow version."
        ) from error
    refusal = getattr(send(request), "error", None)
    # A slow API makes the client retry and meet the run that it has just created.
    if refusal and "ALREADY_EXISTS" not in str(refusal):
        raise RuntimeError(f"Airflow did not create {dag_id} {run_id}: {refusal}")


class Database:
    """What Airflow 2 knows of one DAG. The methods are those of `Api`."""

    def __init__(self, context: Context, dag_id: str) -> None:
        from airflow import models

        self._models = models
        self._ti = context["ti"]
        self._dag_id = dag_id

    def count_tasks(
        self, task_id: str, dates: list[datetime], states: list[str]
    ) -> int:
        from sqlalchemy import func, select

        task, run = self._models.TaskInstance, self._models.DagRun
        query = select(func.count()).select_from(task).join(task.dag_run)
        query = query.where(task.dag_id == self._dag_id, task.task_id == task_id)
        query = query.where(run.execution_date.in_(dates), task.state.in_(states))
        return int(_first_row(query)[0])

    def count_runs(
        self,
        states: list[str] | None,
        dates: list[datetime] | None = None,
        run_ids: list[str] | None = None,
    ) -> int:
        from sqlalchemy import func, select

        run = self._models.DagRun
        query = select(func.count(run.id)).where(run.dag_id == self._dag_id)
        filters = (
            (run.state, states),
            (run.execution_date, dates),
            (run.run_id, run_ids),
        )
        for column, values in filters:
            query = query.where(column.in_(values)) if values else query
        return int(_first_row(query)[0])

    def own_run_before(self, logical: datetime) -> datetime | None:
        from sqlalchemy import func, select

        task, run = self._models.TaskInstance, self._models.DagRun
        query = (
            select(func.max(run.execution_date)).select_from(task).join(task.dag_run)
        )
        query = query.where(
            task.dag_id == self._ti.dag_id, run.execution_date < logical
        )
        query = query.where(task.task_id == self._ti.task_id)
        found: datetime | None = _first_row(query)[0]
        return found

    def earlier_looks(self) -> tuple[int, datetime | None]:
        from sqlalchemy import func, select

        look = self._models.TaskReschedule
        query = select(func.count(look.id), func.min(look.start_date))
        for column in ("dag_id", "task_id", "run_id", "map_index", "try_number"):
            query = query.where(getattr(look, column) == getattr(self._ti, column))
        looks, first = _first_row(query)
        return looks, first

    def is_paused(self) -> bool:
        model = self._models.DagModel.get_current(self._dag_id)
        if model is None:
            raise LookupError(f"Airflow has no DAG {self._dag_id!r}")
        return bool(model.is_paused)

    def create_run(self, run_id: str, conf: dict[str, Any], dated: bool) -> None:
        # On Airflow 2 every run needs a logical date of its own.
        now = datetime.now(UTC)
        dag, dag_hash = self._serialized
        dag.create_dagrun(
            run_id=run_id,
            execution_date=now,
            data_interval=dag.timetable.infer_manual_data_interval(
                run_after=_aware(now)
            ),
            state="queued",
            conf=conf,
            external_trigger=True,
            dag_hash=dag_hash,
        )

    def rerun(self, run_id: str, conf: dict[str, Any]) -> None:
        (run,) = self._models.DagRun.find(dag_id=self._dag_id, run_id=run_id)
        dag, _ = self._serialized
        dag.clear(start_date=run.execution_date, end_date=run.execution_date)

    @cached_property
    def _serialized(self) -> tuple[Any, str]:
        bag = self._models.DagBag(read_dags_from_db=True)
        return bag.get_dag(self._dag_id), bag.dags_hash[self._dag_id]


def _first_row(query: Any) -> Any:
    from airflow.utils.session import create_session

    with create_session() as session:
        return session.execute(query).one()


def _aware(moment: datetime) -> Any:
    import pendulum

    return pendulum.instance(moment)
