"""Finds sensors that wait, directly or through other DAGs, for a task that comes after them in their own run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import cache
from itertools import islice

from dagspec.analysis.wait_cycles import CycleSearch, GraphTask, Hop, TaskKey
from dagspec.client.dag_folder.model import Aim, LoadedTask
from dagspec.diagnostics import Note, quoted
from dagspec.language.spec.trigger_rules import rule_named
from dagspec.runtime.runs import Run
from dagspec.tools.audit.state import Audit

# Eight runs of a daily DAG have every weekday. The search goes on to all the runs that those wait for.
_RUNS_TRIED = 8


def check_cycles(audit: Audit) -> None:
    for path in _SensorSearch(audit).cycles():
        first, *others = (audit.dags[dag_id].tasks[task_id] for dag_id, task_id in (hop.waiter for hop in path[:-1]))
        date = audit.evaluator.runs_of(first.dag).show(path[0].run.logical)
        message = f"in the run of {date}, {quoted(first.id)} waits for what cannot end before it has passed itself"
        notes = [Note(audit.span_of(task), f"by way of {quoted(task.id)} of {quoted(task.dag.id)}") for task in others]
        advice = "let one of them wait for an earlier run, or an earlier task"
        audit.report_at(first, "wait-cycle", message, advice, *notes)


class _SensorSearch(CycleSearch):
    """Follows hand-written sensors, and the waits of the specs between them."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._aims: dict[TaskKey, Aim] = {}
        for dag in audit.dags.values():
            for task in dag.tasks.values():
                plan = audit.waits.get(task)
                aim = Aim(plan.upstream.id, (plan.sensed_id,) if plan.sensed_id else ()) if plan else task.sensor
                if aim and aim.dag in audit.dags:
                    self._aims[TaskKey(dag.id, task.id)] = aim
        self._dates_of = cache(self._work_out_dates)
        super().__init__(self._aims)

    def tasks_of(self, dag_id: str) -> Mapping[str, GraphTask]:
        tasks = self._audit.dags[dag_id].tasks.values()
        return {task.id: GraphTask(task.upstream, rule_named(task.trigger_rule)) for task in tasks}

    def target_of(self, waiter: TaskKey) -> tuple[str, Collection[str]]:
        aim = self._aims[waiter]
        tasks = self._audit.dags[aim.dag].tasks.values()
        # A whole run, or a group, is over only when all its tasks are.
        return aim.dag, aim.tasks or [task.id for task in tasks if not aim.group or task.group == aim.group]

    def runs_to_try(self, waiter: TaskKey) -> Iterable[Run]:
        # The build has checked the waits of specs among themselves.
        dates = () if self._task(waiter) in self._audit.waits else self._dates_of(waiter)
        return [Run(date, date) for date in islice(dates, _RUNS_TRIED)]

    def awaited_runs(self, waiter: TaskKey, run: Run) -> Iterable[Run]:
        return [Run(date, date) for date in self._dates_of(waiter).get(run.logical, ())]

    def closes_cycle(self, hop: Hop, start: Hop) -> bool:
        """Counts only a return to the very same run, since a date function may treat a later run differently."""
        return (hop.waiter, hop.run) == (start.waiter, start.run)

    def _task(self, key: TaskKey) -> LoadedTask:
        return self._audit.dags[key.dag_id].tasks[key.task_id]

    def _work_out_dates(self, waiter: TaskKey) -> dict[datetime, tuple[datetime, ...]]:
        dates = self._audit.dates_awaited(self._task(waiter), self._aims[waiter].dag)
        return {run.logical: asked for run, asked in dates.items()}
