"""Finds what holds a run up in a live Airflow: a wait that is not met, or the previous run under `depends_on_past`.

`why`, `backfill` and `clear` all ask here, and only put the answers into their own words.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone
from itertools import islice
from typing import NamedTuple

from dagspec.analysis.schedules.airflow_crons import has_idle_runs
from dagspec.analysis.schedules.clock import clock_of
from dagspec.client.api.records import ACTIVE, DagRun
from dagspec.client.api.rest_api import AirflowApi
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.model.graph import Dag, Task
from dagspec.model.ids import Role
from dagspec.model.project import Timing
from dagspec.runtime.moves import MovedClock
from dagspec.runtime.runs import INSTANT, Run
from dagspec.runtime.wait_rules import END_SUFFIX, ENDED, NO_RUN, PAST_IS_MET, pick, state_of_target


class AwaitedState(NamedTuple):
    """Holds the state of an awaited task in one run, and that run if Airflow has it."""

    state: str
    run: DagRun | None


class WaitStatus(NamedTuple):
    """Holds what a sensor would find if it poked now."""

    wait: PlannedWait
    # The upstream runs that it waits for, oldest first.
    awaited: list[Run]
    targets: dict[Run, AwaitedState]

    @property
    def blocking(self) -> dict[Run, AwaitedState]:
        """Returns the runs that keep the sensor waiting, or make it fail."""
        choices = self.wait.choices
        return {
            run: target
            for run, target in self.targets.items()
            if target.state not in ENDED or choices.get(target.state) in {"wait", "fail"}
        }


class PastBlocker(NamedTuple):
    """Says that `depends_on_past` holds tasks back. If it `lasts`, that will not end unless someone steps in."""

    lasts: bool


def wait_status(
    api: AirflowApi, wait: PlannedWait, run: Run, is_known_good: Callable[[Run], bool] = lambda _: False
) -> WaitStatus:
    """Reads the state of the awaited task in each upstream run that this run waits for.

    It leaves out the runs that are known to be good, and all of them if a `same_period` wait would pass.
    """
    awaited = _awaited_runs(api, wait, run)
    is_over = wait.any_will_do and is_period_built(api, wait, run)
    unknown = [] if is_over else [upstream for upstream in awaited if not is_known_good(upstream)]
    return WaitStatus(wait, awaited, states_of_target(api, wait.upstream.id, wait.sensed_id, unknown))


def past_blocker(api: AirflowApi, task_ids: Sequence[str], previous: DagRun | None) -> PastBlocker | None:
    """Returns a blocker if the state of these tasks in the previous run holds back a task with `depends_on_past`."""
    state = task_states(api, previous.dag_id, task_ids, [previous]).get(previous.id) if previous else None
    if previous is None or state in PAST_IS_MET:
        return None
    return PastBlocker(lasts=state == "failed" or previous.state not in ACTIVE)


def is_period_built(api: AirflowApi, wait: PlannedWait, run: Run) -> bool:
    """Tells whether a `same_period` wait would pass now. Runs without a logical date are not looked for."""
    assert wait.sensed_id
    clock, (first, last) = wait.pairing.upstream, wait.pairing.window_of(run)
    following = next(clock.between(last + INSTANT), None)
    dated = api.runs(wait.upstream.id, first, following.due if following else None).values()
    of_period = [live for live in dated if first <= clock.acting_run(live.date, live.date).logical <= last]
    return "success" in task_states(api, wait.upstream.id, [wait.sensed_id], of_period).values()


def _awaited_runs(api: AirflowApi, wait: PlannedWait, run: Run) -> list[Run]:
    """Returns the runs that a sensor waits for, given those that Airflow has. `wait_poke` does the same in a task."""
    pairing, upstream_id = wait.pairing, wait.upstream.id
    rule, clock = pairing.rule, pairing.upstream
    if wait.crosses_holes:
        scheduled = (clock.at(earlier.date) for earlier in api.runs_before(upstream_id, run.logical))
        chain = (earlier for earlier in scheduled if earlier and clock.schedule.covers(earlier))
        return list(islice(chain, rule.back, rule.back + (rule.count if isinstance(rule.count, int) else 1)))[::-1]
    taken = pairing.awaited_by(run)
    if not isinstance(clock, MovedClock):
        return taken

    def existing(dates: list[datetime]) -> set[datetime]:
        return api.runs(upstream_id, dates[0], dates[-1]).keys() & dates if dates else set()

    return pick(rule, run, pairing.own, clock.as_it_moved(taken, existing, datetime.now(timezone.utc)))


def states_of_target(
    api: AirflowApi, dag_id: str, task_id: str | None, taken: Sequence[Run]
) -> dict[Run, AwaitedState]:
    """Returns the state of a task, or without `task_id` of the whole run, in each of these runs."""
    runs = api.runs(dag_id, taken[0].logical, taken[-1].logical) if taken else {}
    found = {run: runs.get(run.logical) for run in taken}
    if not task_id:
        return {run: AwaitedState(live.state if live else NO_RUN, live) for run, live in found.items()}
    existing = [live for live in found.values() if live]
    states = task_states(api, dag_id, [task_id], existing)
    if task_id.endswith(END_SUFFIX) and (older := [live for live in existing if live.id not in states]):
        # These runs are from before the DAG had the task that ends the group, so the members stand in for it.
        group_id = task_id.removesuffix(END_SUFFIX)
        members = [task for task in api.edges(dag_id) if task == group_id or task.startswith(f"{group_id}.")]
        states |= task_states(api, dag_id, members, older) if members else {}
    return {run: AwaitedState(states.get(live.id, "missing") if live else NO_RUN, live) for run, live in found.items()}


def task_states(api: AirflowApi, dag_id: str, task_ids: Sequence[str], runs: Sequence[DagRun]) -> dict[str, str]:
    """Returns one state for all these tasks together, by run id. A run that has none of them is left out."""
    states: dict[str, list[str | None]] = {}
    for instance in api.instances(dag_id, [run.id for run in runs], task_ids):
        states.setdefault(instance.run_id, []).append(instance.state)
    return {run_id: state_of_target(instances) for run_id, instances in states.items()}


def runs_looked_back_at(api: AirflowApi, dag_id: str, date: datetime, timing: Timing) -> Iterator[DagRun]:
    """Yields the earlier runs that `depends_on_past` sees, newest first. With catchup it ignores manual ones."""
    earlier = api.runs_before(dag_id, date)
    if timing.schedule and has_idle_runs(timing.schedule):
        # There dagspec's own sensor does the looking, and goes by the schedule.
        clock = clock_of(timing.schedule)
        return (run for run in earlier if clock.at(run.date))
    return (run for run in earlier if not (timing.catchup and run.run_type == "manual"))


def tasks_looked_back_at(dag: Dag, task: Task) -> list[str]:
    """Returns the tasks that must have succeeded or been skipped in the previous run for this one to start."""
    return [task.id, *(dag.downstream[task.id] if task.role is Role.PAST else ())]
