"""Defines how long work tells of its progress."""

from collections.abc import Callable

# Is told what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


def no_progress(work: str, done: int, total: int) -> None:
    pass
