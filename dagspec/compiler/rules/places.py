"""Ways through a workflow that several rules share: its arguments, and the groups around a task."""

from __future__ import annotations

from collections.abc import Iterator

from dagspec.language.source.node import Node
from dagspec.language.spec.walk import Holds
from dagspec.model.project import Step, Workflow


def items_of_mapping(node: Node | None) -> Iterator[tuple[str, Node]]:
    if node and isinstance(node.value, dict):
        yield from node.value.items()


def enclosing_steps(step: Step, workflow: Workflow) -> Iterator[Step]:
    """Yields the groups and branches around a step, the nearest first."""
    while step.parent:
        step = workflow.steps[step.parent]
        yield step


def task_arguments(workflow: Workflow) -> Iterator[tuple[str, Node]]:
    """Yields every key under the `with` of a task, a fetch, a wait or a `defaults`."""
    for _, entry in workflow.entries(Holds.OPERATOR_ARGUMENTS):
        yield from items_of_mapping(entry.node)


def default_arguments(workflow: Workflow) -> Iterator[tuple[str, Node]]:
    written = workflow.spec.where.get("with")
    return items_of_mapping(written and written.get("default_args"))
