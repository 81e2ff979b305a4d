"""Loads time zones from the tzdata package, so that a build does not depend on the machine's own zone files."""

from __future__ import annotations

from datetime import datetime, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo


@cache
def zone_names() -> tuple[str, ...]:
    return tuple(files("tzdata").joinpath("zones").read_text(encoding="utf-8").split())


@cache
def zone(name: str) -> tzinfo:
    if name == "UTC":
        return timezone.utc
    with files("tzdata").joinpath("zoneinfo/" + name).open("rb") as data:
        return ZoneInfo.from_file(data, key=name)


def wall_time(moment: datetime, local: tzinfo) -> datetime:
    """Returns what the zone's clocks show at the moment, as a datetime without a zone."""
    return moment.astimezone(local).replace(tzinfo=None)


def localize(moment: datetime, local: tzinfo) -> datetime:
    """Returns the moment in UTC. One without a zone is read as a wall time in `local`.

    As in Airflow, a time that the clocks skip moves forward, and a time that they repeat means its second occurrence.
    """
    if moment.tzinfo:
        return moment.astimezone(timezone.utc)
    first = moment.replace(tzinfo=local, fold=0).astimezone(timezone.utc)
    return first if local is timezone.utc else max(first, moment.replace(tzinfo=local, fold=1).astimezone(timezone.utc))
