"""Defines the callback through which slow work reports its progress."""

from collections.abc import Callable

# Called as in progress("Reading specs", 120, 1000).
Progress = Callable[[str, int, int], None]


def no_progress(work: str, done: int, total: int) -> None:
    pass
