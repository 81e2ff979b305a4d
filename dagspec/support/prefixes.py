"""Provides helpers for the common prefixes of texts and paths."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile


def shared_length(text: str, other: str) -> int:
    """Returns the length of the common prefix of two texts."""
    return sum(takewhile(bool, map(str.__eq__, text, other)))


def top_level_modules(paths: Iterable[str]) -> frozenset[str]:
    """Returns the names under which Python imports these files, without any submodule."""
    return frozenset(path.partition("/")[0].removesuffix(".py") for path in paths)
