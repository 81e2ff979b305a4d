"""Carries out a plan for clearing, through Airflow's REST API.

Clearing alone deadlocks a chain of runs: later ones hold every slot of `max_active_runs` while they wait for the
cleared one, which stays queued. Airflow starts cleared runs oldest first, so such a DAG is paused for a moment, its
later runs are stopped and cleared too, and the chain then starts again in order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dagspec.client.rest_api import AirflowApi, DagRun
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import plural
from dagspec.tools.clear.plan import Batch

# Stands in a run's note while its DAG is paused, so that an apply that was killed can be finished.
PAUSED_MARK = "[paused by dagspec clear]"


@dataclass
class _LiveDag:
    """Holds the state of one DAG as Airflow reports it, and what the clear has done to it so far."""

    id: str
    runs: dict[datetime, DagRun]
    is_paused: bool
    slots: int
    # The run whose note holds `PAUSED_MARK`.
    marked: DagRun | None = None
    # Runs that were stopped to free their slots, by logical date.
    stopped: dict[datetime, DagRun] = field(default_factory=dict)


def apply_plan(
    batches: Sequence[Batch], lowered: LoweredProject, api: AirflowApi, progress: Callable[[str], None]
) -> int:
    """Clears the batches in order, and returns how many task instances were cleared.

    Every DAG is read before anything is changed.
    """
    dates: dict[str, set[datetime]] = {}
    for batch in batches:
        dates.setdefault(batch.dag, set()).add(batch.logical_date)
    dags = {dag_id: _read_dag(dag_id, min(its_dates), api) for dag_id, its_dates in dates.items()}
    for dag in dags.values():
        if _is_chain(dag.id, lowered):
            _free_slots(dag, dates[dag.id], api, progress)
    cleared = 0
    for number, batch in enumerate(batches, start=1):
        run = dags[batch.dag].runs.get(batch.logical_date)
        count = api.clear(batch.dag, run.id, batch.tasks) if run else 0
        outcome = f"cleared {plural(count, 'task')}" if run else "no such run, nothing to clear"
        progress(f"[{number}/{len(batches)}] {batch.dag} {batch.logical_date.isoformat()}: {outcome}")
        cleared += count
    for dag in dags.values():
        _restart(dag, api, progress)
    return cleared


def _read_dag(dag_id: str, first: datetime, api: AirflowApi) -> _LiveDag:
    details = api.dag(dag_id)
    runs = {run.logical_date: run for run in api.runs_from(dag_id, first)}
    marked = next((run for run in runs.values() if PAUSED_MARK in run.note), None)
    return _LiveDag(
        id=dag_id,
        runs=runs,
        is_paused=bool(details.get("is_paused")),
        slots=details.get("max_active_runs") or len(runs),
        marked=marked,
    )


def _is_chain(dag_id: str, lowered: LoweredProject) -> bool:
    """Tells whether the DAG's runs wait for its own earlier runs."""
    tasks = lowered.dags[dag_id].tasks.values() if dag_id in lowered.dags else ()
    waits = lowered.plans.get(dag_id, ())
    return any(task.arguments.get("depends_on_past") for task in tasks) or any(plan.is_self for plan in waits)


def _free_slots(dag: _LiveDag, planned: set[datetime], api: AirflowApi, progress: Callable[[str], None]) -> None:
    """Pauses the DAG and stops its later runs, if they could keep a cleared run from getting a slot.

    A run that is marked already shows that an earlier clear was killed halfway, and this one takes over its work.
    """
    active = [run for run in dag.runs.values() if run.logical_date in planned or run.state in {"queued", "running"}]
    if dag.marked:
        dag.stopped = {
            date: run for date, run in dag.runs.items() if run.state == "failed" and date > dag.marked.logical_date
        }
    elif len(active) <= dag.slots or all(run.state in {"success", "failed"} for run in active[1:]):
        return
    first = dag.marked or active[0]
    if not dag.is_paused:
        if not dag.marked:
            dag.marked = first
            api.set_note(dag.id, dag.marked.id, f"{dag.marked.note} {PAUSED_MARK}".strip())
        api.set_paused(dag.id, True)
    # Read again: until the pause, the scheduler may have started another.
    for run in api.runs_from(dag.id, first.logical_date)[1:]:
        if run.state == "running":
            progress(f"{dag.id} {run.logical_date.isoformat()}: stopping it, to free its slot for an earlier run")
            api.mark_failed(dag.id, run.id)
            dag.stopped[run.logical_date] = run
        dag.runs[run.logical_date] = run


def _restart(dag: _LiveDag, api: AirflowApi, progress: Callable[[str], None]) -> None:
    """Clears what the stopped runs did not finish, and unpauses the DAG if a clear paused it."""
    for _, run in sorted(dag.stopped.items()):
        if tasks := api.unsuccessful_tasks(dag.id, run.id):
            api.clear(dag.id, run.id, tasks)
    if dag.marked:
        api.set_paused(dag.id, False)
        api.set_note(dag.id, dag.marked.id, dag.marked.note.replace(PAUSED_MARK, "").strip())
    elif dag.is_paused:
        progress(f"{dag.id} is paused: nothing of it reruns until it is unpaused")
