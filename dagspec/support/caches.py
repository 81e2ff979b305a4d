"""Provides caches that last for one piece of work, such as a compilation, and are then dropped.

With `functools.cache`, a program that compiles many projects would keep the schedules of them all.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from hashlib import sha256
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_results: ContextVar[dict[Hashable, Any] | None] = ContextVar("results", default=None)


@contextmanager
def caching() -> Iterator[None]:
    """Lets `cached` functions keep their results until the outermost such block ends."""
    outer = _results.get()
    token = _results.set({} if outer is None else outer)
    try:
        yield
    finally:
        _results.reset(token)


def cached(function: Callable[P, R]) -> Callable[P, R]:
    """Makes a pure function remember its results inside `with caching()`. Outside, it works each one out anew."""

    @wraps(function)
    def remembering(*args: P.args, **kwargs: P.kwargs) -> R:
        results = _results.get()
        if results is None:
            return function(*args, **kwargs)
        key = (function, args, *kwargs.items())
        try:
            result: R = results[key]
        except KeyError:
            result = results[key] = function(*args, **kwargs)
        return result

    return remembering


def digest(*parts: object) -> str:
    """Returns a short hash of these values. The `repr` of each must show all of its content."""
    return sha256(repr(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def cache_folder() -> Path:
    """Returns dagspec's folder in the user's cache folder."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "dagspec"
