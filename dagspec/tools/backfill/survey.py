"""Compares a plan with what Airflow has: which runs are still to do, and what would hold each of them up.

A run is not started while it would only fail on a wait, or hang in one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from enum import Enum
from typing import NamedTuple

from dagspec.client.api.records import ACTIVE, DagRun
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.blockers import (
    is_period_built,
    past_blocker,
    runs_looked_back_at,
    states_of_target,
    tasks_looked_back_at,
    wait_status,
)
from dagspec.client.deployed import runs_without_tasks
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait, tasks_depending_on_past
from dagspec.runtime.runs import Run
from dagspec.runtime.wait_rules import ENDED, NO_RUN, deciding_state
from dagspec.tools.backfill.plan import Plan, PlannedRun, waits_of

_RunTest = Callable[[PlannedRun], bool]


class RunAction(Enum):
    """Says what a backfill does about a run. The value is printed after a count, as in "3 to create"."""

    CREATE = "to create"
    CLEAR = "to clear"
    WAIT = "under way"
    NONE = "succeeded already"
    LATER = "not due yet"


def survey(api: AirflowApi, lowered: LoweredProject, plan: Plan, now: datetime) -> dict[PlannedRun, RunAction]:
    """Returns what to do about each run, in the plan's order. A run that waits for a future one is not due."""
    dates: dict[str, list[datetime]] = {}
    for planned in plan.runs:
        dates.setdefault(planned.dag, []).append(planned.run.logical)
    runs = {dag_id: api.runs(dag_id, min(logical_dates), max(logical_dates)) for dag_id, logical_dates in dates.items()}
    for dag_id, by_date in runs.items():
        empty = runs_without_tasks(api, lowered.dags[dag_id], by_date.values())
        runs[dag_id] = {date: run for date, run in by_date.items() if run.id not in empty}
    actions: dict[PlannedRun, RunAction] = {}
    for planned in plan.runs:
        run = runs[planned.dag].get(planned.run.logical)
        if run and run.state == "success":
            actions[planned] = RunAction.NONE
        elif planned.run.due > now or any(actions[other] is RunAction.LATER for other in plan.after[planned]):
            actions[planned] = RunAction.LATER
        elif run:
            actions[planned] = RunAction.WAIT if run.state in ACTIVE else RunAction.CLEAR
        else:
            actions[planned] = RunAction.CREATE
    return actions


def lacking_outside(api: AirflowApi, plan: Plan) -> Iterator[tuple[PlannedWait, list[Run]]]:
    """Yields each wait with the upstream runs that it needs, that are not in the plan, and that lack a success."""
    for wait, taken in plan.outside.items():
        if not api.dag(wait.upstream.id):
            lacking = taken
        elif wait.any_will_do:
            own_runs = (planned.run for planned in plan.runs if planned.dag == wait.workflow.id)
            one_per_period = {wait.pairing.window_of(run): run for run in own_runs}.values()
            unbuilt = [run for run in one_per_period if not is_period_built(api, wait, run)]
            lacking = sorted({upstream for run in unbuilt for upstream in wait.pairing.awaited_by(run)} & set(taken))
        else:
            bad = {NO_RUN, *(state for state, choice in wait.choices.items() if choice in {"fail", "wait"})}
            found = states_of_target(api, wait.upstream.id, wait.sensed_id, taken)
            lacking = [run for run, (state, _) in found.items() if state in bad]
        if lacking:
            yield wait, lacking


class Obstacle(NamedTuple):
    """Says what a run waits for. If it `lasts`, it will not go away unless someone steps in."""

    reason: str
    lasts: bool


def obstacles(
    api: AirflowApi, lowered: LoweredProject, planned: PlannedRun, earlier: DagRun | None, is_good: _RunTest
) -> Iterator[Obstacle]:
    """Yields what keeps the run from starting. It does not ask Airflow about runs for which `is_good` holds.

    `earlier` is the run before it in the plan, if that has not succeeded.
    """
    for wait in waits_of(lowered, planned.dag):
        # A successful run may have skipped the work of its period.
        yield from _of_wait(api, wait, planned.run, (lambda _: False) if wait.any_will_do else is_good)
    dag, timing = lowered.dags[planned.dag], lowered.project.workflows[planned.dag].timing
    needed = [task_id for task in tasks_depending_on_past(dag) for task_id in tasks_looked_back_at(dag, task)]
    if not needed:
        return
    # `earlier` may differ from this, since with catchup Airflow ignores a run that a backfill made.
    previous = next(runs_looked_back_at(api, planned.dag, planned.run.logical, timing), None)
    for run in (earlier, previous):
        if run and run.state != "success" and (blocker := past_blocker(api, needed, run)):
            yield Obstacle(f"it depends on the past, and {run.name} is {run.state}", blocker.lasts)


def _of_wait(api: AirflowApi, wait: PlannedWait, run: Run, is_good: _RunTest) -> Iterator[Obstacle]:
    upstream_id = wait.upstream.id
    if all(is_good(PlannedRun(upstream_id, taken)) for taken in wait.pairing.awaited_by(run)):
        return
    dag = api.dag(upstream_id)
    if dag is None:
        yield Obstacle(f"it waits for {upstream_id}, which Airflow does not have", lasts=True)
        return
    status = wait_status(api, wait, run, is_known_good=lambda upstream: is_good(PlannedRun(upstream_id, upstream)))
    if wait.any_will_do and status.targets:
        first, last = status.awaited[0], status.awaited[-1]
        if any(first.logical <= active.date <= last.logical for active in api.active_runs(upstream_id)):
            yield Obstacle(f"it waits for {wait.name} to build its period", lasts=dag.is_stopped)
            return
        # Until a run has built the period, only its last run can end the wait.
        status = status._replace(targets={last: status.targets[last]})
    verdict = deciding_state(Counter(target.state for target in status.targets.values()), wait.choices)
    if verdict and wait.choices.get(verdict) != "fail":
        return
    now = datetime.now(timezone.utc)
    for upstream, (state, live) in status.blocking.items():
        is_coming = state == NO_RUN and upstream.due <= now and bool(dag.next_run and dag.next_run <= upstream.logical)
        is_moving = live.state in ACTIVE and state not in ENDED if live else is_coming
        date, words = upstream.logical.isoformat(), "has no run" if state == NO_RUN else f"is {state}"
        reason = f"it waits for {wait.name} of {date}, which {words}"
        if wait.any_will_do:
            reason = f"no run has built its period of {wait.name}, whose last, of {date}, {words}"
        yield Obstacle(reason, lasts=not is_moving or dag.is_stopped)
