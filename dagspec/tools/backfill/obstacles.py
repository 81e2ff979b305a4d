"""Finds out, before a run is started, whether it would only fail on a wait or hang in one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from typing import NamedTuple

from dagspec.client.api.records import ACTIVE, DagRun
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.blockers import past_blocker, runs_looked_back_at, tasks_looked_back_at, wait_status
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait, tasks_depending_on_past
from dagspec.runtime.runs import Run
from dagspec.runtime.wait_rules import ENDED, NO_RUN, deciding_state
from dagspec.tools.backfill.plan import PlannedRun, waits_of

_RunTest = Callable[[PlannedRun], bool]


class Obstacle(NamedTuple):
    """Says what a run waits for. One that `lasts` will not go away by itself."""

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
