"""Compares a plan with what Airflow has, to say what a backfill would do."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from enum import Enum

from dagspec.client.api.records import ACTIVE
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.blockers import is_period_built, states_of_target
from dagspec.client.deployed import runs_without_tasks
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.runtime.runs import Run
from dagspec.runtime.wait_rules import NO_RUN
from dagspec.tools.backfill.plan import Plan, PlannedRun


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
