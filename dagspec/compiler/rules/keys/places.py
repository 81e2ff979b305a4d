"""Finds the arguments that a workflow passes on to Airflow, for the lint rules that look at them."""

from __future__ import annotations

from collections.abc import Iterator

from dagspec.language.source.node import Node
from dagspec.language.spec.walk import Holds
from dagspec.model.project import Workflow


def items_of_mapping(node: Node | None) -> Iterator[tuple[str, Node]]:
    """Yields a mapping's keys and nodes, and nothing if the node is absent or is no mapping."""
    if node and isinstance(node.value, dict):
        yield from node.value.items()


def task_arguments(workflow: Workflow) -> Iterator[tuple[str, Node]]:
    """Yields every key under the `with` of a task, a fetch, a wait or a `defaults`."""
    for _, entry in workflow.entries(Holds.OPERATOR_ARGUMENTS):
        yield from items_of_mapping(entry.node)


def dag_arguments(workflow: Workflow) -> Iterator[tuple[str, Node]]:
    """Yields every key under the workflow's own `with`."""
    return items_of_mapping(workflow.spec.where.get("with"))


def default_arguments(workflow: Workflow) -> Iterator[tuple[str, Node]]:
    """Yields every key under the workflow's `with: {default_args: ...}`."""
    return items_of_mapping(dict(dag_arguments(workflow)).get("default_args"))
