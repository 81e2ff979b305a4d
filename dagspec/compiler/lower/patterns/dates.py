"""Dates and schedules as the calls that make them in a DAG file."""

from __future__ import annotations

import re
from datetime import datetime

from dagspec.language.values import Call, Constant, Symbol, Value, runtime
from dagspec.runtime.runs import Schedule
from dagspec.support.zones import localize, wall_time, zone


def moment_value(moment: datetime, zone_name: str) -> Call:
    local = wall_time(moment, zone(zone_name))
    parts = [local.year, local.month, local.day, local.hour, local.minute, local.second]
    while len(parts) > 3 and not parts[-1]:
        parts.pop()
    # pendulum takes a repeated wall-clock time for the second one unless it is told.
    first_of_two = {} if localize(local, zone(zone_name)) == moment else {"fold": 0}
    return Call(Symbol("", "pendulum.datetime"), tuple(parts), {"tz": zone_name, **first_of_two})


def schedule_constant(schedule: Schedule, of_dag: str | None = None) -> Constant:
    """A workflow's own schedule, or that of the DAG named."""
    arguments: dict[str, Value] = {
        "cron": schedule.cron,
        "every": schedule.every,
        "timezone": schedule.timezone != "UTC" and schedule.timezone,
        "timetable": schedule.timetable != "interval" and schedule.timetable,
        "start": schedule.start and moment_value(schedule.start, schedule.timezone),
        "end": schedule.end and moment_value(schedule.end, schedule.timezone),
    }
    call = Call(runtime("runs", "Schedule"), (), {name: value for name, value in arguments.items() if value})
    prefix = re.sub(r"[^A-Z0-9]+", "_", (of_dag or "").upper())[:30].strip("_")
    return Constant(f"SCHEDULE_OF_{prefix or 'UPSTREAM'}" if of_dag else "SCHEDULE", call)
