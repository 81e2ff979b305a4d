"""Finds the tasks at which a skip can race a failure, and at which it matters who wins.

Under `all_success`, Airflow skips a task at its first skipped parent, and a failure that comes later no longer reaches
it. Mostly that does no harm, since the task would not have run either way. It matters if something further on can
tell a skip from a failure, or can start early because a group seems to be over.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import IntEnum

from dagspec.analysis.outcomes.ancestry import Ancestry
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Task, Tasks
from dagspec.model.ids import Role
from dagspec.model.project import is_within

_ENDS = (Role.END, Role.WORKED, Role.ARM_END)


class Seen(IntEnum):
    """Says how much other tasks and waits can tell about a task that did not succeed."""

    NOTHING = 0
    WHEN_IT_ENDED = 1
    HOW_IT_ENDED = 2


class Races:
    """Finds the races in one DAG.

    `sensed` says what the project's waits can tell about each task that they wait for. The results are:

    - `seen`: what anything can tell about each task.
    - `exact`: the tasks that may be skipped only once no failure can reach them any more.
    - `racing`: those of `exact` that Airflow would skip sooner.
    """

    def __init__(self, tasks: Tasks, sensed: Mapping[str, Seen]) -> None:
        self.ancestry = Ancestry(tasks)
        self.exact: set[str] = set()
        self.racing: set[str] = set()
        self._tasks = tasks
        self.seen = seen = dict(sensed)
        # A `depends_on_past` chain goes on after a skip, and stops at a failure.
        if past_gates := {task.id for task in tasks.values() if task.role is Role.PAST}:
            seen |= {task.id: Seen.HOW_IT_ENDED for task in tasks.values() if past_gates.intersection(task.upstream)}
        # The groups, branches and expanded tasks that something could take to be over too early.
        awaited: set[str] = set()
        for task in reversed(list(tasks.values())):
            if task.id not in seen and task.trigger_rule == TriggerRule.ALL_SUCCESS:
                # Nothing looks at it, and it does not care whether a parent failed or was skipped.
                continue
            level = seen.get(task.id, Seen.NOTHING)
            if level and task.role in _ENDS:
                awaited.add(task.step)
            is_part_of_awaited = task.role in _ENDS or is_within(task.step.rpartition(".")[0], awaited)
            # A task that takes an expanded task's output would be skipped before that task is over.
            follows_members = any(tasks[parent].is_many_to(task) for parent in task.upstream)
            if level is Seen.HOW_IT_ENDED or (level and (is_part_of_awaited or follows_members)):
                self.exact.add(task.id)
                if self._can_race(task):
                    self.racing.add(task.id)
            for parent, parents_level in self._what_it_sees(task, level):
                seen[parent] = max(parents_level, seen.get(parent, Seen.NOTHING))

    def _what_it_sees(self, task: Task, level: Seen) -> Iterator[tuple[str, Seen]]:
        """Yields what can be told about each parent through this task, given what can be told about the task."""
        if task.role in {Role.MARKER, Role.RUN_END, Role.UNMARKED} or task.trigger_rule == TriggerRule.ALWAYS:
            return
        if task.trigger_rule in {TriggerRule.ALL_DONE, TriggerRule.ALL_DONE_SETUP_SUCCESS}:
            yield from ((parent, Seen.WHEN_IT_ENDED) for parent in self._parents_that_may_end_early(task))
            yield from ((setup, level) for setup in task.setups)
        elif task.trigger_rule == TriggerRule.ONE_DONE:
            yield from ((parent, min(level, Seen.WHEN_IT_ENDED)) for parent in task.upstream)
        elif task.trigger_rule in {TriggerRule.ALL_SUCCESS, TriggerRule.ONE_SUCCESS} or (
            task.trigger_rule == TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS and self._joins_alternatives(task)
        ):
            parents = self._parents_that_may_end_early(task) if task.id in self.racing else task.upstream
            yield from ((parent, level) for parent in parents if level)
        else:
            yield from ((parent, Seen.HOW_IT_ENDED) for parent in task.upstream)

    def _parents_that_may_end_early(self, task: Task) -> list[str]:
        """Returns the parents that can be skipped while one of their own parents, unknown to the task, still runs.

        It is meant for a task that waits for all its parents.
        """
        awaited = set(task.upstream)
        return [
            parent
            for parent in task.upstream
            if self._tasks[parent].trigger_rule != TriggerRule.ALL_SUCCESS
            or not awaited.issuperset(self._tasks[parent].upstream)
        ]

    def _joins_alternatives(self, join: Task) -> bool:
        """Tells whether no parent can fail while another succeeds, as with arms that need nothing from outside."""
        if any(self._tasks[parent].per_item not in {"", join.per_item} for parent in join.upstream):
            return False
        ancestry = self.ancestry
        sources = ancestry.failure_sources[join.id] & ~ancestry.set_of(join.id)
        return all(
            ancestry.required[source] & ancestry.ruled_out[parent]
            for parent in join.upstream
            for source in ancestry.ids_in(sources & ~ancestry.failure_sources[parent])
        )

    def _can_race(self, task: Task) -> bool:
        """Tells whether Airflow can skip the task while a failure is still on its way to it."""
        # The tasks that give an expanded task its lists have the same parents, and so are skipped together.
        if task.trigger_rule != TriggerRule.ALL_SUCCESS or any(
            self._tasks[parent].role is Role.OVER for parent in task.upstream
        ):
            return False
        if any(self._tasks[parent].is_many_to(task) for parent in task.upstream):
            return True
        return len(task.upstream) > 1 and any(self.can_fail_after_skip_of(parent, task) for parent in task.upstream)

    def can_fail_after_skip_of(self, skipped: str, task: Task) -> bool:
        """Tells whether a failure can still be on its way to `task` when `skipped`, upstream of it, is skipped."""
        ancestry = self.ancestry
        skips = ancestry.skip_sources[skipped]
        sources = ancestry.failure_sources[task.id] & ~ancestry.failure_sources[skipped] & ~ancestry.set_of(task.id)
        return bool(skips) and any(skips & ~ancestry.required[source] for source in ancestry.ids_in(sources))
