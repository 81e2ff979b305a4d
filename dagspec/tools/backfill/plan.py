"""Finds the runs that a backfill consists of, and which of them has to be over before which."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from dagspec.analysis.schedules.clock import clock_of
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait, tasks_depending_on_past
from dagspec.runtime.runs import Run
from dagspec.support.ordering import in_order, strong_components


class TooManyRunsError(Exception):
    """Says that the plan has grown past its limit."""


class PlannedRun(NamedTuple):
    dag: str
    run: Run

    @property
    def name(self) -> str:
        return f"{self.dag} {self.run.logical.isoformat()}"


class Plan(NamedTuple):
    """Holds the runs, each after those that it waits for.

    `after` has the runs that must be over before one starts. Runs that wait for each other's tasks are not among
    those, since they have to be under way together.
    """

    runs: list[PlannedRun]
    after: Mapping[PlannedRun, list[PlannedRun]]
    # For each wait, the upstream runs that it needs and that are not in the plan.
    outside: Mapping[PlannedWait, list[Run]]


def plan_backfill(
    lowered: LoweredProject, asked: Sequence[PlannedRun], *, upstream: bool, downstream: bool, now: datetime, most: int
) -> Plan:
    """Plans the runs asked for, with those that wait for them, and then with all that any of these waits for."""
    links = _WaitGraph(lowered, now)
    runs = list(asked)
    if downstream:
        runs = _spread(runs, links.waiting_for, links.waiting_dags, max, most)
    if upstream:
        runs = _spread(runs, links.needed_by, links.awaited_dags, min, most)
    runs.sort(key=lambda planned: (planned.run.due, planned.dag))
    members = set(runs)
    needs = {planned: [other for other in links.taken_by(planned) if other in members] for planned in runs}
    for dag_id in filter(links.looks_back, {planned.dag for planned in runs}):
        for earlier, later in pairwise(planned for planned in runs if planned.dag == dag_id):
            needs[later].append(earlier)
    rank = {planned: number for number, planned in enumerate(in_order(runs, needs.__getitem__)[0])}
    # Runs that wait for each other share a rank, so that none has to be over before another starts.
    for cycle in strong_components(needs):
        rank |= dict.fromkeys(cycle, max(rank[planned] for planned in cycle))
    ordered = sorted(rank, key=rank.__getitem__)
    after = {planned: [other for other in needs[planned] if rank[other] != rank[planned]] for planned in ordered}
    outside: dict[PlannedWait, set[Run]] = {}
    for planned in runs:
        for wait in waits_of(lowered, planned.dag):
            taken = [] if wait.crosses_holes else wait.pairing.awaited_by(planned.run)
            others = [run for run in taken if (wait.upstream.id, run) not in members]
            if len(others) == len(taken) or not wait.any_will_do:
                outside.setdefault(wait, set()).update(others)
    return Plan(ordered, after, {wait: sorted(awaited) for wait, awaited in outside.items() if awaited})


def waits_of(lowered: LoweredProject, dag_id: str) -> list[PlannedWait]:
    return [sensor.plan for sensor in lowered.sensors[dag_id]]


def _spread(
    runs: list[PlannedRun],
    neighbours: Callable[[PlannedRun], Iterable[PlannedRun]],
    next_dags: Callable[[str], Iterable[str]],
    outermost: Callable[[datetime, datetime], datetime],
    most: int,
) -> list[PlannedRun]:
    """Returns the runs with all that `neighbours` leads to. `outermost` is `min` upstream, and `max` downstream.

    A wait that closes a cycle of DAGs, such as one on a DAG's own previous run, would lead on to the DAG's start or to
    the present. So it is followed only within the dates that the DAG has by other waits.
    """
    _, cycles = in_order(dict.fromkeys(planned.dag for planned in runs), next_dags)
    leading_back = {(cycle[-1], cycle[0]) for cycle in cycles}
    found: dict[PlannedRun, None] = {}
    # The furthest date that has been reached in each DAG.
    furthest: dict[str, datetime] = {}

    def is_within_dates(planned: PlannedRun) -> bool:
        return (
            planned.dag in furthest and outermost(planned.run.logical, furthest[planned.dag]) == furthest[planned.dag]
        )

    pending, beyond = list(runs), set[PlannedRun]()
    while pending:
        while pending:
            planned = pending.pop()
            if planned in found:
                continue
            found[planned] = None
            if len(found) > most:
                raise TooManyRunsError
            furthest[planned.dag] = outermost(planned.run.logical, furthest.get(planned.dag, planned.run.logical))
            for other in neighbours(planned):
                if (planned.dag, other.dag) not in leading_back or is_within_dates(other):
                    pending.append(other)
                else:
                    beyond.add(other)
        pending = [other for other in beyond if is_within_dates(other)]
        beyond.difference_update(pending)
    return list(found)


class _WaitGraph:
    """Finds the runs that a run waits for, and those that wait for it. It leaves out external DAGs."""

    def __init__(self, lowered: LoweredProject, now: datetime) -> None:
        self._lowered, self._now = lowered, now
        self._waits_on: dict[str, list[PlannedWait]] = {dag_id: [] for dag_id in lowered.dags}
        self._waits_of: dict[str, list[PlannedWait]] = {dag_id: [] for dag_id in lowered.dags}
        for wait in (wait for dag_id in lowered.dags for wait in waits_of(lowered, dag_id)):
            if wait.upstream.id in lowered.dags:
                self._waits_on[wait.upstream.id].append(wait)
                self._waits_of[wait.workflow.id].append(wait)
        self.looks_back = cache(self._looks_back)

    def _looks_back(self, dag_id: str) -> bool:
        """Tells whether each run waits for the previous one that exists, as with `depends_on_past`."""
        by_airflow = bool(tasks_depending_on_past(self._lowered.dags[dag_id]))
        return by_airflow or any(wait.crosses_holes for wait in self._waits_of[dag_id])

    def awaited_dags(self, dag_id: str) -> list[str]:
        return [*(wait.upstream.id for wait in self._waits_of[dag_id]), *[dag_id] * self.looks_back(dag_id)]

    def waiting_dags(self, dag_id: str) -> list[str]:
        return [wait.workflow.id for wait in self._waits_on[dag_id]]

    def taken_by(self, planned: PlannedRun) -> Iterator[PlannedRun]:
        for wait in self._waits_of[planned.dag]:
            # A period's later runs may not be needed at all.
            taken = (
                run for run in wait.pairing.awaited_by(planned.run) if not wait.any_will_do or run.due <= self._now
            )
            yield from (PlannedRun(wait.upstream.id, run) for run in taken)

    def needed_by(self, planned: PlannedRun) -> Iterator[PlannedRun]:
        yield from self.taken_by(planned)
        schedule = self._lowered.project.workflows[planned.dag].timing.schedule
        if schedule and self.looks_back(planned.dag) and (earlier := clock_of(schedule).before(planned.run)):
            yield planned._replace(run=earlier)

    def waiting_for(self, planned: PlannedRun) -> Iterator[PlannedRun]:
        for wait in self._waits_on[planned.dag]:
            waiting_runs = wait.pairing.runs_waiting_for(planned.run, self._now)
            yield from (PlannedRun(wait.workflow.id, run) for run in waiting_runs)
