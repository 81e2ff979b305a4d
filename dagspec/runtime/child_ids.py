"""Makes the ids of child runs, and finds runs by them.

Airflow empties a sensor's XCom before each poke, so the ids are its only memory.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .metadata_batches import matching

if TYPE_CHECKING:
    from .metadata import Metadata


def parent_of(dag_id: str, task_id: str, run_id: str, map_index: int = -1) -> list[str]:
    """Names the task instance that starts runs. Each item of a group has its own."""
    return [dag_id, task_id if map_index < 0 else f"{task_id}[{map_index}]", run_id]


def child_run_id(parent: Sequence[str], item: Any) -> str:
    """Returns the id of an item's first run. `parent` is what `parent_of` gives.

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
    """Returns the ids whose runs are in one of the states, or exist if that is None."""
    return matching(ids, lambda batch: child.count_runs(states, run_ids=batch))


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
