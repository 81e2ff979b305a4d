"""Searches for tasks that wait, through other runs, for themselves. The compiler and the audit both use it.

A *waiter* is a task that waits for another run: a sensor, or a task that waits for a child run. DAGs may wait for each
other freely, as long as no waiter comes to wait for itself in the same run.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.runtime.runs import Run
from dagspec.support.ordering import in_order, strong_components

# Bounds a search to a few seconds. Past it, the remaining waiters are not followed.
_MOST_HOPS = 300_000


class TaskKey(NamedTuple):
    dag_id: str
    task_id: str


class GraphTask(NamedTuple):
    """Holds what decides whether a task waits for those before it."""

    upstream: Sequence[str]
    trigger_rule: TriggerRule


@dataclass(frozen=True)
class Hop:
    """Holds a waiter in one run, and the hop that led there."""

    waiter: TaskKey
    run: Run
    previous: Hop | None = None
    # The run that the previous hop waits for, if that run cannot start before this one has freed its slot.
    queued: Run | None = None

    def path(self) -> list[Hop]:
        """Returns the hops from the start of the search to this one."""
        hops = [self]
        while hops[-1].previous:
            hops.append(hops[-1].previous)
        return hops[::-1]


class CycleSearch(ABC):
    """Follows waiters from run to run. A subclass says which there are, and which runs they wait for."""

    def __init__(self, waiters: Collection[TaskKey]) -> None:
        self.waiters = waiters
        self._hops_left = _MOST_HOPS

    @abstractmethod
    def tasks_of(self, dag_id: str) -> Mapping[str, GraphTask]: ...

    @abstractmethod
    def target_of(self, waiter: TaskKey) -> tuple[str, Collection[str]]:
        """Returns the DAG that the waiter waits for, and those of its tasks that have to end."""

    @abstractmethod
    def runs_to_try(self, waiter: TaskKey) -> Iterable[Run]:
        """Returns the runs in which a cycle could begin at this waiter."""

    @abstractmethod
    def awaited_runs(self, waiter: TaskKey, run: Run) -> Iterable[Run]: ...

    def further_hops(self, hop: Hop, awaited: Run) -> Iterable[Hop]:
        """Returns what holds the awaited run up, apart from its own waiters."""
        return ()

    def may_lead_back(self, waiter: TaskKey) -> bool:
        """Tells whether the waiter may be on a cycle that `further_hops` close."""
        return False

    def closes_cycle(self, hop: Hop, start: Hop) -> bool:
        """Tells whether the hop is the start again. A later run counts too, since it waits for a still later one."""
        return hop.waiter == start.waiter and hop.run.logical >= start.run.logical

    def cycles(self) -> list[list[Hop]]:
        """Returns a path for each cycle, which ends with the waiter that it began with.

        A task with a rule such as `one_success` is held up only if all its parents are. So the search first assumes
        that every waiter is stuck, and is repeated with those that it found on cycles until they stay the same.
        """
        stuck = set(self.waiters)
        while True:
            paths = list(self._cycles_if(stuck))
            on_cycles = stuck.intersection(hop.waiter for path in paths for hop in path)
            if on_cycles == stuck or not paths:
                return paths
            stuck = on_cycles

    def _cycles_if(self, stuck: Container[TaskKey]) -> Iterator[list[Hop]]:
        blockers_in = cache(lambda dag_id: self._blockers_in(dag_id, stuck))
        # For each waiter, the waiters that hold up its target.
        blockers: dict[TaskKey, list[TaskKey]] = {}
        for waiter in self.waiters:
            dag_id, task_ids = self.target_of(waiter)
            blockers[waiter] = list(
                {blocker: None for task_id in task_ids for blocker in blockers_in(dag_id).get(task_id, ())}
            )
        # Whatever the dates, only these can come back to themselves.
        suspects = {waiter for component in strong_components(blockers) for waiter in component}
        reported: set[TaskKey] = set()
        for waiter in self.waiters:
            if waiter not in reported and (waiter in suspects or self.may_lead_back(waiter)):
                paths = (self._cycle_from(Hop(waiter, run), blockers) for run in self.runs_to_try(waiter))
                if path := next(filter(None, paths), None):
                    reported.update(hop.waiter for hop in path)
                    yield path

    def _blockers_in(self, dag_id: str, stuck: Container[TaskKey]) -> dict[str, dict[TaskKey, None]]:
        """Returns, for each task of a DAG, the waiters that must end before it can."""
        tasks = self.tasks_of(dag_id)
        blockers: dict[str, dict[TaskKey, None]] = {}
        for task_id in in_order(tasks, lambda task_id: tasks[task_id].upstream)[0]:
            upstream, rule = tasks[task_id]
            of_parents = [blockers.get(parent, {}) for parent in upstream if rule is not TriggerRule.ALWAYS]
            if rule.starts_at_first_success and not all(any(key in stuck for key in keys) for keys in of_parents):
                of_parents = []
            itself = [{TaskKey(dag_id, task_id): None}] if (dag_id, task_id) in self.waiters else []
            blockers[task_id] = {blocker: None for keys in (*itself, *of_parents) for blocker in keys}
        return blockers

    def _cycle_from(self, start: Hop, blockers: Mapping[TaskKey, Sequence[TaskKey]]) -> list[Hop] | None:
        """Follows each waiter in its newest run only, since an older run can lead to nothing newer."""
        newest, hops = {start.waiter: start.run.logical}, [start]
        for hop in hops:
            for awaited in self.awaited_runs(hop.waiter, hop.run) if self._hops_left > 0 else ():
                own_waiters = (Hop(waiter, awaited, hop) for waiter in blockers[hop.waiter])
                for following in (*own_waiters, *self.further_hops(hop, awaited)):
                    self._hops_left -= 1
                    waiter, date = following.waiter, following.run.logical
                    if self.closes_cycle(following, start):
                        return following.path()
                    if waiter not in newest or (
                        date > newest[waiter] and all(waiter != seen.waiter for seen in hop.path())
                    ):
                        newest[waiter] = date
                        hops.append(following)
        return None
