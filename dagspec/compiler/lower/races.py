"""Holds the pass that makes a failure beat a skip, wherever something could tell which of the two came first."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator

from dagspec.analysis.outcomes.races import Seen
from dagspec.compiler.lower.outputs import without_edges_from_outputs
from dagspec.compiler.lower.patterns.context import DOES_NOTHING, EMPTY, StepContext
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.language.values import Arguments, runtime
from dagspec.model import ids
from dagspec.model.graph import Task, Tasks
from dagspec.model.ids import Role

_ALL_SUCCEEDED = runtime("gates", "AllSucceeded")
_COMMENT = (
    "Like all_success, but a skip cannot hide a later failure: its trigger rule waits for every upstream task, "
    "and then it skips itself if one was skipped."
)


def seen_by(plan: PlannedWait) -> Seen:
    """Returns what a wait can tell about its target. A wait that fails on both a skip and a failure tells nothing."""
    if_failed, if_skipped = plan.wait.if_failed, plan.wait.if_skipped or "fail"
    if if_failed != if_skipped:
        return Seen.HOW_IT_ENDED
    return Seen.NOTHING if if_failed == "fail" else Seen.WHEN_IT_ENDED


def settle_races(
    tasks: Tasks,
    racing: Container[str],
    context_of: Callable[[str], StepContext],
    worker_arguments_of: Callable[[Task], Arguments],
) -> Iterator[Task]:
    """Makes each of the `racing` tasks wait until all its parents are over."""
    for task in tasks.values():
        if task.id not in racing:
            yield task
        elif task.operator is EMPTY and task.role is not Role.WORK:
            yield task._replace(
                operator=_ALL_SUCCEEDED,
                arguments={**task.arguments, **worker_arguments_of(task)},
                comment=_COMMENT,
                waits_for_all=True,
            )
        else:
            yield from _behind_a_gate(task, tasks, context_of, worker_arguments_of(task))


def _behind_a_gate(
    task: Task, tasks: Tasks, context_of: Callable[[str], StepContext], arguments: Arguments
) -> list[Task]:
    """Returns the task, last, behind a new gate that waits for all its parents, or alone if it needs no gate."""
    staying = tuple(parent for parent in task.upstream if _acts_on_its_children(tasks[parent]))
    gated = tuple(parent for parent in task.upstream if parent not in staying)
    if len(gated) < 2 and not any(tasks[parent].is_many_to(task) for parent in gated):
        return [task]
    gate = Task(
        id=ids.task_id(task.id, Role.READY, authors_ids=tasks),
        operator=_ALL_SUCCEEDED,
        arguments=arguments,
        upstream=gated,
        origin=task.origin,
        behaviour=DOES_NOTHING,
        step=task.step,
        role=Role.READY,
        group=task.group,
        comment=_COMMENT,
        waits_for_all=True,
        per_item=task.per_item,
    )
    task = task._replace(upstream=(gate.id, *staying))
    if not task.step:
        return [gate, task]
    return [gate, *without_edges_from_outputs(task, context_of(task.step), staying)]


def _acts_on_its_children(parent: Task) -> bool:
    """Tells whether the task acts on its direct children, so that no task may come between it and them."""
    return parent.role is Role.PAST or parent.behaviour.may_pick_children
