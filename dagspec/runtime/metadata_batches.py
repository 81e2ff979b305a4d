"""Splits a long filter into batches that each fit into one request to Airflow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar
from urllib.parse import quote

T = TypeVar("T")

# Airflow 3 puts the values into a URL. A proxy such as nginx allows 8,192 bytes for all
# of that, of which the ids of the DAG, the task and the run take their share.
BATCH_BYTES = 4000
_BYTES_BEFORE_A_VALUE = len("&logical_dates=")


def batches(values: Sequence[T]) -> Iterator[list[T]]:
    """Yields the values in lists that are short enough for one request.

    No list is empty, because to Airflow an empty filter means everything.
    """
    batch: list[T] = []
    batch_bytes = 0
    for value in values:
        value_bytes = _BYTES_BEFORE_A_VALUE + len(quote(str(value), safe=""))
        if batch and batch_bytes + value_bytes > BATCH_BYTES:
            yield batch
            batch, batch_bytes = [], 0
        batch.append(value)
        batch_bytes += value_bytes
    if batch:
        yield batch


def matching(values: Sequence[T], count: Callable[[list[T]], int]) -> list[T]:
    """Returns the values that pass a filter, given how many of a batch pass it.

    Airflow 3 only counts runs, so a batch that matches in part is halved.
    """
    found: list[T] = []
    pending = list(batches(values))[::-1]
    while pending:
        batch = pending.pop()
        matches = count(batch)
        if matches == len(batch):
            found += batch
        elif matches:
            pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return found
