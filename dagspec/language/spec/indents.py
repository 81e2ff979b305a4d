"""Words the messages for a key of the language that a wrong indent has put where a name goes."""

from __future__ import annotations

from dagspec.diagnostics import Mistake, quoted
from dagspec.language.source.node import Node

# Keys that hardly anyone would choose as the name of a task, unlike `fetch`, `start` or `trigger`.
UNLIKELY_NAMES = frozenset(
    """allow_failure cases defaults depends_on_past done_if else for_each if needs requires retries retry_delay serial
    tasks teardown_for then trigger_rule use waits_for with""".split()  # noqa: SIM905
)
# Keys that only a workflow has, without those that are common names of tasks.
WORKFLOW_KEYS = frozenset(
    """catchup description max_active_runs max_active_tasks owner params period schedule tags timetable
    timezone""".split()  # noqa: SIM905
)
_WHERE_IT_GOES = {
    **dict.fromkeys(WORKFLOW_KEYS, "indent it like the workflow's 'tasks'"),
    "tasks": "indent it under the name of its group",
    "defaults": "indent it like the 'tasks' that it is for",
    "then": "indent it like 'if'",
    "else": "indent it like 'if' and 'then'",
    "cases": "indent it like 'switch'",
    "default": "indent it like the other cases",
    "fetch": "indent it under the requirement that it fetches",
    "when": "indent it under 'fetch'",
    "not": "put it under the requirement's name, as in NAME: {not: ...}",
}


def where_it_goes(key: str) -> str:
    """Returns the advice on how to indent a misplaced key."""
    return _WHERE_IT_GOES.get(key, "indent it like the other keys of the task that it belongs to")


def misplaced_key(node: Node, noun: str, alternative: str = "") -> Mistake:
    """Makes the error for a key whose value cannot be read as what `noun` names."""
    key = node.key.text if node.key else ""
    message = f"{quoted(key)} is a key of the language, but stands where the name of {noun} goes"
    return Mistake(node.key_span, "unknown-key", message, "; or ".join(filter(None, [where_it_goes(key), alternative])))
