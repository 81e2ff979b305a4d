"""Writes a DAG's edges as `a >> b` lines, joined into chains as far as a line allows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from dagspec.compiler.emit.names import INDENT, WIDTH
from dagspec.model.graph import Task


def edge_lines(tasks: Iterable[Task], variables: Mapping[str, str]) -> Iterator[str]:
    """Yields the edges into these tasks. Those from a setup to its teardown are left to `as_teardown`."""
    chain: list[str] = []
    for task in tasks:
        name = variables[task.id]
        parents = [variables[parent] for parent in task.upstream if parent not in task.setups]
        if not parents:
            continue
        if parents == chain[-1:] and len(_on_one_line([*chain, name])) <= WIDTH:
            chain.append(name)
            continue
        if chain:
            yield _statement(chain)
        as_list = f"[{', '.join(parents)}]"
        if len(parents) > 1 and len(_on_one_line([as_list, name])) <= WIDTH:
            parents = [as_list]
        yield from (_statement([parent, name]) for parent in parents[:-1])
        chain = [parents[-1], name]
    if chain:
        yield _statement(chain)


def _on_one_line(chain: list[str]) -> str:
    return INDENT + " >> ".join(chain)


def _statement(chain: list[str]) -> str:
    """Writes a chain as one statement. Only a chain of two names can be too long for a line."""
    line = _on_one_line(chain)
    if len(line) <= WIDTH:
        return line
    # This is how the formatter breaks an edge between two long names.
    parent, child = chain
    return f"{INDENT}(\n{INDENT * 2}{parent}\n{INDENT * 2}>> {child}\n{INDENT})"
