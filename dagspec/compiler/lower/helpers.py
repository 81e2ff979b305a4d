"""Holds the pass that leaves out the empty helper tasks that change no outcome.

Lowering gives every group, branch and expanded task an end, whether or not anything looks at it. Each is one more row
in Airflow's grid. This pass runs before the tasks that keep a run red are added, so it need not care for failures.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

from dagspec.analysis.outcomes.races import Races, Seen
from dagspec.compiler.lower.patterns.context import EMPTY
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Task, Tasks, children_of
from dagspec.model.ids import Role
from dagspec.model.project import Step, enclosing_steps

# The roles that only sum up how other tasks have ended. No other task names one of them.
_SUMMARIES = frozenset(
    [
        *(Role.END, Role.WORKED, Role.HANDLED, Role.OTHERS, Role.ITEM_WORKED),
        *(Role.ARM_END, Role.ARM_HANDLED, Role.ARM_OTHERS, Role.ARM_WORKED),
    ]
)
_WAIT_FOR_ALL_TO_END = (TriggerRule.ALL_DONE, TriggerRule.ALL_DONE_SETUP_SUCCESS)


def without_idle_helpers(tasks: Tasks, steps: Mapping[str, Step], sensed: Mapping[str, Seen]) -> tuple[Tasks, Tasks]:
    """Returns the tasks that stay, and the helpers that go. Those that are `sensed` or `awaitable` stay."""
    awaitable = (step.sensed_id for step in steps.values() if step.spec.awaitable)
    needed = {*sensed, *awaitable, *_ends_that_tell_more(tasks, steps)}
    helpers = [
        task
        for task in tasks.values()
        if task.role in _SUMMARIES and task.id not in needed and _only_sums_up(task, tasks)
    ]
    if not helpers:
        return tasks, {}
    graph = _Graph(tasks, sensed)
    for helper in reversed(helpers):
        if graph.can_do_without(helper):
            graph.remove(helper)
    left_out = (task for task in helpers if task.id not in graph.tasks)
    return graph.tasks, {
        task.id: task._replace(is_left_out=True, waits_for_all=task.trigger_rule == TriggerRule.ALL_SUCCESS)
        for task in left_out
    }


def _ends_that_tell_more(tasks: Tasks, steps: Mapping[str, Step]) -> Iterator[str]:
    """Yields the ends of the steps that can succeed while some of their tasks do not, such as branches.

    A wait that is added later also looks at earlier runs. Where those lack the end task, its sensor asks whether all
    tasks whose ids begin with the step's have succeeded. For these steps that would mislead, so they keep their ends.
    """
    unusual = {task.step for task in tasks.values() if task.step and not _usually_succeeds(task)}
    unusual.update(step.parent for step in steps.values() if step.parent and step.spec.id)
    for step in map(steps.__getitem__, unusual):
        yield from (around.sensed_id for around in (step, *enclosing_steps(step, steps)))


def _usually_succeeds(task: Task) -> bool:
    behaviour = task.behaviour
    skips_some = behaviour.skips_others or any(answer.skips or answer.follows for answer in behaviour.answers)
    may_fail = behaviour.failure_allowed or task.setups
    return not (skips_some or may_fail or task.is_foreign_group or task.trigger_rule.is_handler)


def _only_sums_up(helper: Task, tasks: Tasks) -> bool:
    """Tells whether the helper does nothing, and its parents would not act differently as the last tasks of the run."""
    parents = [tasks[parent] for parent in helper.upstream]
    does_nothing = helper.operator is EMPTY and not helper.arguments and not helper.behaviour.failure_allowed
    # A group from Python has tasks with rules of their own, which its end is there to overrule.
    has_special_parent = any(
        parent.behaviour.failure_allowed or parent.setups or parent.role in {Role.RAN, Role.BEGIN} for parent in parents
    )
    return does_nothing and helper.trigger_rule.passes_failure_on and not has_special_parent


class _Graph:
    """Holds a DAG's tasks while helpers are taken out of it."""

    def __init__(self, tasks: Tasks, sensed: Mapping[str, Seen]) -> None:
        self.tasks = dict(tasks)
        self._children = children_of(tasks)
        self._at_first, self._sensed = tasks, sensed

    @cached_property
    def _seen(self) -> Mapping[str, Seen]:
        return Races(self._at_first, self._sensed).seen

    def can_do_without(self, helper: Task) -> bool:
        """Tells whether each child would act the same right below the helper's parents. A leaf has none to differ."""
        children = [self.tasks[child] for child in self._children[helper.id]]
        parents = [self.tasks[parent] for parent in helper.upstream]
        # Where many tasks follow many, one task in between is easier to read than all the edges.
        is_tidy = len(children) * len(parents) <= len(children) + len(parents)
        return all(
            self._waits_for_all_anyway(child, parents) or (is_tidy and self._passes_through(helper, child, parents))
            for child in children
        )

    def _waits_for_all_anyway(self, child: Task, parents: list[Task]) -> bool:
        is_covered = all(parent.id in child.upstream or parent.role in _SUMMARIES for parent in parents)
        return child.trigger_rule in _WAIT_FOR_ALL_TO_END and is_covered

    def _passes_through(self, helper: Task, child: Task, parents: list[Task]) -> bool:
        """Tells whether both want every parent to succeed, and nothing can tell when or why the helper did not."""
        are_plain = helper.trigger_rule == child.trigger_rule == TriggerRule.ALL_SUCCESS
        # A branch operator skips the tasks right below it, and the items of a group meet only at its end.
        keeps_apart = any(parent.behaviour.skips_others or parent.per_item != helper.per_item for parent in parents)
        return are_plain and not keeps_apart and not self._seen.get(helper.id)

    def remove(self, helper: Task) -> None:
        del self.tasks[helper.id]
        children = self._children.pop(helper.id)
        for child in map(self.tasks.__getitem__, children):
            upstream = (new for old in child.upstream for new in (helper.upstream if old == helper.id else [old]))
            self.tasks[child.id] = child._replace(upstream=tuple(dict.fromkeys(upstream)))
        for parent in helper.upstream:
            others = (child for child in self._children[parent] if child != helper.id)
            self._children[parent] = list(dict.fromkeys([*others, *children]))
