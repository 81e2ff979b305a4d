"""Finds sensors that wait, directly or through other DAGs, for a task that comes after them in their own run."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from functools import cache

from dagspec.client.dag_folder.model import LoadedDag, LoadedTask
from dagspec.diagnostics import Note, quoted
from dagspec.support.durations import show_moment
from dagspec.support.ordering import in_order, reachable
from dagspec.tools.audit.estate import Estate

# Under these rules a task need not wait for all its parents.
_EARLY_RULES = {"always", "one_success", "one_failed", "one_done"}
# Eight runs of a daily DAG have every weekday. The search goes on to all the runs that those wait for.
_RUNS_TRIED = 8
# One sensor in one run: the ids of its DAG and of itself, and the logical date.
_Waiting = tuple[str, str, datetime]


def audit_cycles(estate: Estate) -> None:
    @cache
    def asked_by(dag_id: str, task_id: str) -> tuple[list[LoadedTask], str, dict[datetime, tuple[datetime, ...]]]:
        """Returns the sensors that must pass before this one can, their DAG's id, and its dates by its own."""
        dag = estate.dags[dag_id]
        task, wait = dag.tasks[task_id], estate.waits.get((dag_id, task_id))
        aim = wait.aim if wait else task.sensor
        target = estate.dags.get(aim.dag) if aim else None
        if not (aim and target):
            return [], "", {}
        # A whole run, or a group, is over only when all its tasks are.
        names = aim.tasks or [one.id for one in target.tasks.values() if not aim.group or one.group == aim.group]
        holding = [one for one in _with_all_above(names, target) if one.sensor or (target.id, one.id) in estate.waits]
        dates = estate.dates_awaited(task, dag, target) if holding else None
        return holding, target.id, {run.logical: asked for run, asked in (dates or {}).items()}

    def held_by(waiting: _Waiting) -> Iterator[_Waiting]:
        holding, target_id, dates = asked_by(*waiting[:2])
        return ((target_id, task.id, date) for date in dates.get(waiting[2], ()) for task in holding)

    sensors = [(dag.id, task.id) for dag in estate.dags.values() for task in dag.tasks.values() if task.sensor]
    starts = [(*sensor, date) for sensor in sensors for date in list(asked_by(*sensor)[2])[:_RUNS_TRIED]]
    reported = set()
    for cycle in in_order(starts, held_by)[1]:
        if (members := frozenset(waiting[:2] for waiting in cycle)) not in reported:
            reported.add(members)
            _report(cycle, estate)


def _with_all_above(names: list[str] | tuple[str, ...], dag: LoadedDag) -> list[LoadedTask]:
    def waited_for(task_id: str) -> tuple[str, ...]:
        task = dag.tasks[task_id]
        has_a_choice = task.trigger_rule == "always" or (task.trigger_rule in _EARLY_RULES and len(task.upstream) > 1)
        return () if has_a_choice else task.upstream

    return [dag.tasks[task_id] for task_id in reachable((name for name in names if name in dag.tasks), waited_for)]


def _report(cycle: list[_Waiting], estate: Estate) -> None:
    spans = [estate.span_of(estate.dags[dag_id].tasks[task_id], estate.dags[dag_id]) for dag_id, task_id, _ in cycle]
    dag_id, task_id, date = cycle[0]
    shown = show_moment(date, estate.calendar.runs_of(estate.dags[dag_id]).clock.zone)
    message = f"in the run of {shown}, {quoted(task_id)} waits for what cannot end before it has passed itself"
    notes = tuple(
        Note(span, f"by way of {quoted(one[1])} of {quoted(one[0])}")
        for span, one in zip(spans[1:], cycle[1:], strict=True)
    )
    estate.report.add(
        spans[0], "wait-cycle", message, "let one of them wait for an earlier run, or an earlier task", notes
    )
