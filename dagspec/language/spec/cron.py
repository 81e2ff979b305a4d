"""Validates cron expressions, and spells out the presets."""

from __future__ import annotations

import re
from datetime import datetime

from dagspec.diagnostics import Mistake, plural, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.support.caches import cached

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
WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# How other schedulers write "the last Thursday of the month": 4L, THUL, 4#L, 4#-1 or LTHU.
_LAST_WEEKDAY = re.compile(rf"L?([0-7]|{'|'.join(WEEKDAYS)})(?:#?L|#-1)?")


def read_cron(text: str, where: Node) -> str:
    """Returns the five fields of a valid cron or preset, and raises a mistake for anything else."""
    written = " ".join(text.split())
    cron = PRESETS.get(_SYNONYMS.get(written, written), written)
    if fault := _fault_of(cron):
        problem, advice = fault
        raise Mistake(where.span, "invalid-cron", f"{quoted(written)} {problem}", advice)
    return cron


@cached
def _fault_of(cron: str) -> tuple[str, str] | None:
    """Returns what is wrong with a cron and what to write instead, or None if it is valid."""
    fields = cron.split()
    if len(fields) == 1 and cron.lower() == "none":
        return "is not a schedule", "leave 'schedule' out for a workflow that is only started by hand"
    if len(fields) == 1:
        return "is not a schedule", suggest(cron, [*PRESETS, "@once"], "or write a cron, or {every: 6h}")
    if len(fields) != len(_FIELDS):
        return f"has {plural(len(fields), 'field')}", "a cron has five: minute, hour, day of month, month, day of week"
    from croniter import croniter  # Imported late: a project without crons starts sooner.

    for index, field in enumerate(fields):
        alone = " ".join(field if position == index else "*" for position in range(len(_FIELDS)))
        if not field.isascii() or _RANDOM.search(field) or not croniter.is_valid(alone):
            return "is not a valid cron", _advice_for_field(field, index)
    try:
        croniter(cron, datetime(2000, 1, 1)).get_next()  # noqa: DTZ001 - crons run on wall-clock time
    except ValueError:
        return "never fires", "no month has such a day"
    return None


def weekday_number(field: str) -> int | None:
    """Reads a field that names one day of the week. Sunday is 0."""
    if field.upper() in WEEKDAYS:
        return WEEKDAYS.index(field.upper())
    return int(field) % len(WEEKDAYS) if re.fullmatch("[0-7]", field) else None


def _advice_for_field(field: str, index: int) -> str:
    fault = f"{quoted(field)} is no {_FIELDS[index]}"
    last = _LAST_WEEKDAY.fullmatch(field.upper()) if index == len(_FIELDS) - 1 else None
    if last and (number := weekday_number(last[1])) is not None:
        return f"{fault}; for the last {WEEKDAYS[number]} of the month, write L{number}"
    return fault
