"""Finds failures after which a run could still end green, if its tasks finish in a certain order.

Airflow takes a run's state from its leaves, so a failure has to travel down to one. It surely passes along an edge
whose lower task can then only become upstream_failed. A task with no such edge may lose a failure.
"""

from __future__ import annotations

from dagspec.analysis.outcomes.ancestry import Ancestry
from dagspec.analysis.outcomes.teardowns import deciding_tasks, setups_around
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Task, Tasks


def skippers_above(tasks: Tasks) -> dict[str, frozenset[str]]:
    """Maps each task to the author's branch and short-circuit operators at or above it, if it has any.

    These operators skip tasks whatever their trigger rules are.
    """
    above: dict[str, frozenset[str]] = {}
    for task in tasks.values():
        own = [task.id] if task.behaviour.skips_others else []
        if own or (above and any(parent in above for parent in task.upstream)):
            above[task.id] = frozenset(own).union(*(above.get(parent, ()) for parent in task.upstream))
    return above


def tasks_that_lose_failures(tasks: Tasks) -> list[str]:
    """Returns the tasks that can end failed or upstream_failed without that surely reaching a leaf."""
    around, skippers = setups_around(tasks), skippers_above(tasks)
    unknown = _UnknownOperators(tasks) if any(task.behaviour.may_skip_others for task in tasks.values()) else None
    can_skip: set[str] = set()
    can_go_bad: set[str] = set()
    passed_on = set(deciding_tasks(tasks))
    for task in tasks.values():
        behaviour = task.behaviour
        skippable_parents = can_skip.intersection(task.upstream)
        has_parent_with_answers = any(tasks[parent].behaviour.answers for parent in task.upstream)
        if (
            behaviour.may_skip
            or behaviour.answers
            or skippable_parents
            or has_parent_with_answers
            or task.trigger_rule != TriggerRule.ALL_SUCCESS
        ):
            can_skip.add(task.id)
        can_be_blocked = task.trigger_rule.meaning.blocked_if is not None or task.id in around
        if behaviour.can_fail or (can_be_blocked and not can_go_bad.isdisjoint(task.upstream)):
            can_go_bad.add(task.id)
        if task.id not in around and not behaviour.failure_allowed:
            passed_on.update(
                parent
                for parent in task.upstream
                if _surely_passes(tasks[parent], task, skippable_parents)
                and skippers.get(task.id) == skippers.get(parent)
                and not (unknown and unknown.may_skip_early(task, parent))
            )
    return [
        task.id
        for task in tasks.values()
        if task.id in can_go_bad and task.id not in passed_on and not task.behaviour.failure_allowed
    ]


def _surely_passes(parent: Task, child: Task, skippable_parents: set[str]) -> bool:
    """Tells whether a failure of the parent can only make the child upstream_failed, and never skipped."""
    if child.trigger_rule != TriggerRule.ALL_SUCCESS:
        return child.trigger_rule.passes_failure_on
    # One skip that arrives first wins, and a mapped task's own instances can bring it.
    # What the parent itself needed has succeeded by then.
    settled = parent.upstream if parent.trigger_rule == TriggerRule.ALL_SUCCESS else ()
    return (
        not parent.is_many_to(child)
        and len(skippable_parents) <= len(settled) + 1
        and all(other == parent.id or other in settled for other in skippable_parents)
    )


class _UnknownOperators:
    """Holds the operators that no catalog describes, any of which may be a branch or a short-circuit."""

    def __init__(self, tasks: Tasks) -> None:
        self._ancestry = Ancestry(tasks)
        self._all = sum(self._ancestry.set_of(task.id) for task in tasks.values() if task.behaviour.may_skip_others)

    def may_skip_early(self, child: Task, parent: str) -> bool:
        """Tells whether one of them may skip the child while that parent has yet to fail."""
        if len(child.upstream) == 1:
            return False
        ancestry = self._ancestry
        beside = self._all & ancestry.above[child.id] & ~ancestry.above[parent] & ~ancestry.set_of(parent)
        # Of two arms of a branch, only one runs.
        return any(not ancestry.ruled_out[operator] & ancestry.required[parent] for operator in ancestry.ids_in(beside))
