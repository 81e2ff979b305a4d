"""States each of Airflow's trigger rules as a formula over how a task's parents ended.

The formulas are written once, over any logic: plain booleans for one situation, decision diagrams for all at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from dagspec.analysis.outcomes.ancestry import Ancestry
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Task, Tasks

B = TypeVar("B")
B_co = TypeVar("B_co", covariant=True)


class Logic(Protocol[B]):
    """Provides "and", "or" and "not" for one kind of truth value."""

    def all(self, values: Iterable[B]) -> B: ...

    def any(self, values: Iterable[B]) -> B: ...

    def negate(self, value: B) -> B: ...


class Booleans:
    """The logic of plain booleans, which describes one situation."""

    all = staticmethod(all)
    any = staticmethod(any)

    @staticmethod
    def negate(value: bool) -> bool:
        return not value


class Ending(Protocol[B_co]):
    """Says when a task ends in each state. `bad` is failed or upstream_failed."""

    @property
    def success(self) -> B_co: ...

    @property
    def skipped(self) -> B_co: ...

    @property
    def failed(self) -> B_co: ...

    @property
    def bad(self) -> B_co: ...


class Verdict(Generic[B]):
    """Says when a rule lets its task run, and when it may give it upstream_failed. Otherwise the task is skipped."""

    def __init__(self, runs: B, blocked: B) -> None:
        self.runs, self.blocked = runs, blocked


class KnownEnding(NamedTuple):
    """An `Ending` in plain booleans, which says how a task ended in one situation."""

    success: bool
    skipped: bool
    failed: bool
    bad: bool


def apply_trigger_rule(
    trigger_rule: TriggerRule, parents: Sequence[Ending[B]], setups: Sequence[Ending[B]], logic: Logic[B]
) -> Verdict[B]:
    """Returns what the trigger rule makes of a task whose parents end in this way.

    `setups` are a teardown's own. Where a skip and a failure race, this takes the failure to come first.
    """
    always, never = logic.all(()), logic.any(())
    if not parents or trigger_rule in {TriggerRule.ALWAYS, TriggerRule.ALL_DONE}:
        return Verdict(always, never)

    def every(state: str) -> B:
        return logic.all(getattr(parent, state) for parent in parents)

    def some(state: str) -> B:
        return logic.any(getattr(parent, state) for parent in parents)

    def none(state: str) -> B:
        return logic.negate(some(state))

    def one_of(candidates: Sequence[Ending[B]]) -> tuple[B, B]:
        succeeded = logic.any(candidate.success for candidate in candidates)
        return succeeded, logic.all([logic.negate(succeeded), logic.any(candidate.bad for candidate in candidates)])

    formulas: dict[str, Callable[[], tuple[B, B]]] = {
        TriggerRule.ALL_SUCCESS: lambda: (every("success"), some("bad")),
        TriggerRule.NONE_FAILED: lambda: (none("bad"), some("bad")),
        TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS: lambda: (logic.all([none("bad"), some("success")]), some("bad")),
        TriggerRule.ALL_DONE_SETUP_SUCCESS: lambda: one_of(setups),
        TriggerRule.ONE_SUCCESS: lambda: one_of(parents),
        TriggerRule.ALL_FAILED: lambda: (every("bad"), never),
        TriggerRule.ONE_FAILED: lambda: (some("bad"), never),
        TriggerRule.ONE_DONE: lambda: (logic.any([some("success"), some("failed")]), never),
        TriggerRule.NONE_SKIPPED: lambda: (none("skipped"), never),
        TriggerRule.ALL_SKIPPED: lambda: (every("skipped"), never),
        TriggerRule.ALL_DONE_MIN_ONE_SUCCESS: lambda: (logic.all([none("skipped"), some("success")]), every("bad")),
    }
    return Verdict(*formulas[trigger_rule]())


def setups_around(tasks: Tasks) -> dict[str, list[str]]:
    """Maps each task between a setup and its teardown to the setups that Airflow makes it need without an edge."""
    around: dict[str, dict[str, None]] = {}
    teardowns = [task for task in tasks.values() if task.setups]
    ancestry = Ancestry(tasks) if teardowns else None
    for teardown in teardowns:
        assert ancestry
        for setup in teardown.setups:
            for task in ancestry.between(setup, teardown.id):
                if is_held_by_setup(task, setup):
                    around.setdefault(task.id, {})[setup] = None
    return {task_id: list(setups) for task_id, setups in around.items()}


def is_held_by_setup(task: Task, setup: str) -> bool:
    """Tells whether Airflow makes a task between this setup and its teardown need the setup, beside its own rule."""
    return not task.setups and setup not in task.upstream and task.trigger_rule != TriggerRule.ALWAYS


def deciding_tasks(tasks: Tasks) -> list[str]:
    """Returns the leaves, from which Airflow takes the run's state. Teardowns do not count."""
    followed = {parent for task in tasks.values() if not task.setups for parent in task.upstream}
    return [task.id for task in tasks.values() if not task.setups and task.id not in followed]
