"""Finds wrong formats, zones and units in calls on dates.

`strftime` takes `%Y-%m-%d`, and pendulum's `format` takes `YYYY-MM-DD`.
"""

from __future__ import annotations

import re

from dagspec.diagnostics import quoted, suggest
from dagspec.support.caches import cached
from dagspec.support.zones import zone_names

_CODES = {"YYYY": "%Y", "YY": "%y", "MM": "%m", "DD": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
# Java and SQL engines write these.
_FOREIGN_TOKENS = {"yyyy": "YYYY", "yy": "YY", "dd": "DD"}
_TOKEN = re.compile("|".join([*_CODES, *_FOREIGN_TOKENS]))
_ONLY_TOKENS = re.compile(rf"(?:{_TOKEN.pattern}|[^A-Za-z%]|T)+")
_UNITS = ("second", "minute", "hour", "day", "week", "month", "year", "decade", "century")
_CODE = re.compile(r"%[A-Za-z]")
_ESCAPED = re.compile(r"\[[^\[\]]*\]")
# Minutes between a year and a day, and a month after an hour.
_SWAPS = (
    (r"(%[Yy]\W?)%M(?=\W?%d)", r"\1%m"),
    (r"(%H:)%m", r"\1%M"),
    (r"(YY\W?)mm(?=\W?DD)", r"\1MM"),
    ("HH:MM", "HH:mm"),
)


@cached
def fault_for_strftime(written: str) -> tuple[str, str] | None:
    """Returns what is wrong with a format for `strftime` or `strptime`, and what to write."""
    has_year = "yyyy" in written.lower() and not _CODE.search(written)
    if _TOKEN.search(written) and (has_year or _ONLY_TOKENS.fullmatch(written)):
        meant = _TOKEN.sub(lambda token: _CODES[_FOREIGN_TOKENS.get(token[0], token[0])], written)
        return f"this takes codes with %, so {quoted(written)} would stay as it is", f"write {meant!r}"
    return _swapped_month(written)


def _fault_for_pendulum(written: str) -> tuple[str, str] | None:
    """Returns what is wrong with a format for the `format` of pendulum's dates, and what to write."""
    tokens = _ESCAPED.sub("", written)
    if _CODE.search(tokens):
        return f"'format' takes no codes with %, so {quoted(written)} gives nonsense", f"write strftime({written!r})"
    if "yy" in tokens:
        meant = _TOKEN.sub(lambda token: _FOREIGN_TOKENS.get(token[0], token[0]), written)
        return f"'format' takes YYYY for the year, so {quoted(written)} gives nonsense", f"write {meant!r}"
    return _swapped_month(written)


@cached
def fault_in_argument(method: str, written: str) -> tuple[str, str] | None:
    """Returns what is wrong with the first argument of a pendulum method, as in `start_of("quarter")`, and advice."""
    if method == "format":
        return _fault_for_pendulum(written)
    if method in {"start_of", "end_of"} and written not in _UNITS:
        return f"{quoted(method)} has no unit {quoted(written)}", suggest(written, _UNITS)
    if method in {"in_timezone", "in_tz"} and written.casefold() not in {"local", *map(str.casefold, zone_names())}:
        return f"there is no time zone {quoted(written)}", suggest(written, sorted(zone_names())).partition("choose")[0]
    return None


def _swapped_month(written: str) -> tuple[str, str] | None:
    meant = written
    for wrong, right in _SWAPS:
        meant = re.sub(wrong, right, meant)
    return (f"{quoted(written)} mixes up months and minutes", f"write {meant!r}") if meant != written else None
