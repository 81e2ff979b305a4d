"""Makes the ids of child runs, and finds runs by them.

Airflow empties a sensor's XCom before each poke, so the ids are its only memory.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from .metadata import Metadata, batches


def child_run_id(parent: Sequence[str], item: Any) -> str:
    """Returns the id of an item's first run. `parent` is the DAG, task and run id.

    The id is the same for every try, so that a retry finds the runs made before.
    """
    identity = json.dumps([*parent, item], sort_keys=True)
    digest = hashlib.sha256(identity.encode()).hexdigest()[:20]
    words: list[str | int] = [parent[0], parent[-1]]
    if isinstance(item, (str, int)):
        words.append(item)
    readable = (re.sub(r"[^A-Za-z0-9_-]+", "-", str(word))[:48] for word in words)
    return "__".join(["child", *readable, digest])


def runs_in(child: Metadata, states: list[str] | None, ids: list[str]) -> list[str]:
    """Returns the ids whose runs are in one of the states, or exist if that is None.

    Airflow 3 only counts runs, so a batch that matches in part is halved.
    """
    matching_ids, pending = [], list(batches(ids))[::-1]
    while pending:
        batch = pending.pop()
        matches = child.count_runs(states, run_ids=batch)
        if matches == len(batch):
            matching_ids += batch
        elif matches:
            pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return matching_ids


def numbered_id(first_id: str, number: int) -> str:
    """Names an item's first, second or later run. Each replaces the one before."""
    return first_id if number == 1 else f"{first_id}__{number}"


def newest_numbers(
    child: Metadata, first_ids: Iterable[str], try_number: int
) -> dict[str, int]:
    """Gives the number of each item's newest run, or 1 if it has no run yet."""
    newest = dict.fromkeys(first_ids, 1)
    for number in count(2):
        candidates = {numbered_id(first_id, number): first_id for first_id in newest}
        existing = runs_in(child, None, list(candidates))
        newest |= {candidates[run_id]: number for run_id in existing}
        # Each try may have added a number, and a deleted run leaves a gap among them.
        if not existing and number >= try_number:
            break
    return newest
