"""Dependency order that keeps the author's own order wherever it can."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def in_order(nodes: Iterable[T], needs: Callable[[T], Iterable[T]]) -> tuple[list[T], list[list[T]]]:
    """Each node after what it needs, and the cycles that had to be cut for that. Chains may be long: no recursion."""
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
    """The starts and all that follows from them, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for other in following(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
