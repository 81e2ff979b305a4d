"""Ways through a workflow that several rules share: its arguments, and the groups around a task."""

from __future__ import annotations

from collections.abc import Iterator

from dagspec.language.source.node import Node
from dagspec.model.project import Step, Workflow

_HOLDING_ARGUMENTS = frozenset(["with", "defaults", "requires", "waits_for"])


def entries(node: Node | None) -> Iterator[tuple[str, Node]]:
    if node and isinstance(node.value, dict):
        yield from node.value.items()


def enclosing_steps(step: Step, workflow: Workflow) -> Iterator[Step]:
    """Yields the groups and branches around a step, the nearest first."""
    while step.parent:
        step = workflow.steps[step.parent]
        yield step


def task_arguments(workflow: Workflow) -> Iterator[tuple[str, Node]]:
    """Every key under the `with` of a task, a fetch, a wait or a `defaults`."""
    holders = [workflow.spec.where.get("defaults")]
    for step in workflow.steps.values():
        spec = step.spec
        if not _HOLDING_ARGUMENTS.isdisjoint(spec.where.value or ()):
            holders += [spec.where.get("defaults"), *(one.where for one in (*step.actions(), *spec.waits_for))]
    for holder in filter(None, holders):
        yield from entries(holder.get("with"))


def default_arguments(workflow: Workflow) -> Iterator[tuple[str, Node]]:
    written = workflow.spec.where.get("with")
    return entries(written and written.get("default_args"))
