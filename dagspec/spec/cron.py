"""Cron expressions: which are valid, and what they expand to."""

from __future__ import annotations

import re
from datetime import datetime
from functools import cache

from dagspec.diagnostics import Mistake, plural, quoted, suggest
from dagspec.source.node import Node

PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
}
_SYNONYMS = {"@midnight": "@daily", "@annually": "@yearly"}
_FIELDS = ("minute (0-59)", "hour (0-23)", "day of the month (1-31)", "month (1-12)", "day of the week (0-7)")
# croniter would pick a random or hashed time for these, so two machines would disagree.
_RANDOM = re.compile(r"(?i)(^|,)[RH]\b")


def read_cron(text: str, where: Node) -> str:
    """The five fields, with presets spelt out."""
    written = " ".join(text.split())
    cron = PRESETS.get(_SYNONYMS.get(written, written), written)
    if fault := _fault_of(cron):
        raise Mistake(where.span, "invalid-cron", f"{quoted(written)} {fault[0]}", fault[1])
    return cron


@cache
def _fault_of(cron: str) -> tuple[str, str] | None:
    fields = cron.split()
    if len(fields) == 1 and cron.lower() == "none":
        return "is not a schedule", "leave 'schedule' out for a workflow that is only started by hand"
    if len(fields) == 1:
        return "is not a schedule", suggest(cron, [*PRESETS, "@once"], "or write a cron, or {every: 6h}")
    if len(fields) != len(_FIELDS):
        return f"has {plural(len(fields), 'field')}", "a cron has five: minute, hour, day of month, month, day of week"
    from croniter import croniter  # Imported late: a project without crons starts sooner.

    for index, field in enumerate(fields):
        alone = " ".join(field if other == index else "*" for other in range(len(_FIELDS)))
        if not field.isascii() or _RANDOM.search(field) or not croniter.is_valid(alone):
            return "is not a valid cron", f"{quoted(field)} is no {_FIELDS[index]}"
    try:
        croniter(cron, datetime(2000, 1, 1)).get_next()  # noqa: DTZ001 - crons run on wall-clock time
    except ValueError:
        return "never fires", "no month has such a day"
    return None
