"""Reads and writes durations and moments in the way that people write them."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, tzinfo

_UNITS = {
    **dict.fromkeys(["w", "week", "weeks"], 604_800),
    **dict.fromkeys(["d", "day", "days"], 86_400),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3_600),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,6})?)\s*([A-Za-z]+)[\s,]*")


def parse_duration(text: str) -> float | None:
    """Returns the seconds in a text such as `1h 30m`, or None if the text is no duration."""
    text = text.strip()
    unsigned = text[1:].lstrip() if text.startswith(("-", "+")) else text
    parts = _PART.findall(unsigned)
    # A capital M may mean months.
    if not parts or _PART.sub("", unsigned) or any(unit == "M" or unit.lower() not in _UNITS for _, unit in parts):
        return None
    total: float = sum(float(amount) * _UNITS[unit.lower()] for amount, unit in parts)
    return -total if text.startswith("-") else total


def duration_parts(duration: timedelta) -> dict[str, float]:
    """Returns the days, hours, minutes and seconds of a duration that are not zero, each with its sign."""
    minutes, rest = divmod(abs(duration).total_seconds(), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    sign = -1 if duration < timedelta() else 1
    parts = {"days": days, "hours": hours, "minutes": minutes, "seconds": round(rest, 6)}
    return {unit: sign * (int(amount) if amount.is_integer() else amount) for unit, amount in parts.items() if amount}


def show_duration(duration: timedelta) -> str:
    """Returns the duration in its short form, such as `1h30m`."""
    shown = "".join(f"{abs(amount)}{unit[0]}" for unit, amount in duration_parts(duration).items())
    return ("-" if duration < timedelta() else "") + (shown or "0s")


def show_moment(moment: datetime, zone: tzinfo) -> str:
    local = moment.astimezone(zone)
    return local.strftime("%Y-%m-%d %H:%M:%S %Z" if local.second else "%Y-%m-%d %H:%M %Z")


def seconds(duration: timedelta) -> float:
    """Returns the duration in seconds, as an int if they are whole, so that it prints without `.0`."""
    total = duration.total_seconds()
    return int(total) if total.is_integer() else total
