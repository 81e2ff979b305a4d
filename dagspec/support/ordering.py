"""Walks graphs of dependencies, keeping the author's own order wherever it can."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def in_order(nodes: Iterable[T], needs: Callable[[T], Iterable[T]]) -> tuple[list[T], list[list[T]]]:
    """Returns the nodes, each after what it needs, and the cycles that had to be cut for that.

    It does not recurse, because chains may be long.
    """
    done: dict[T, None] = {}
    cycles = []
    for root in nodes:
        path = {} if root in done else {root: iter(needs(root))}
        while path:
            node, pending = next(reversed(path.items()))
            for need in pending:
                if need in path:
                    walked = list(path)
                    cycles.append(walked[walked.index(need) :])
                elif need not in done:
                    path[need] = iter(needs(need))
                    break
            else:
                done[node] = None
                path.popitem()
    return list(done), cycles


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> list[T]:
    """Returns the starts and all that follows from them, nearest first."""
    reached = list(dict.fromkeys(starts))
    seen = set(reached)
    for node in reached:
        for successor in following(node):
            if successor not in seen:
                seen.add(successor)
                reached.append(successor)
    return reached
