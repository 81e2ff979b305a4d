"""Turns dates and schedules into the calls that make them in a DAG file, and makes the gate that skips idle runs.

An idle run is one that Airflow makes although the schedule has none, as on a holiday.
"""

from __future__ import annotations

from datetime import datetime

from dagspec.analysis.schedules.kinds import kind_of
from dagspec.language.values import Arguments, Call, Constant, Symbol, Value, constant_name, runtime
from dagspec.model import ids
from dagspec.model.graph import Behaviour, Task
from dagspec.model.ids import Role
from dagspec.model.project import Workflow
from dagspec.runtime.schedules import Schedule
from dagspec.support.zones import localize, wall_time, zone


def moment_value(moment: datetime, zone_name: str) -> Call:
    """Makes the `pendulum.datetime(...)` call for a moment, in the wall-clock time of the zone."""
    local = wall_time(moment, zone(zone_name))
    parts = [local.year, local.month, local.day, local.hour, local.minute, local.second]
    while len(parts) > 3 and not parts[-1]:
        parts.pop()
    # pendulum takes a repeated wall-clock time for the second one unless it is told.
    first_of_two = {} if localize(local, zone(zone_name)) == moment else {"fold": 0}
    return Call(Symbol("", "pendulum.datetime"), tuple(parts), {"tz": zone_name, **first_of_two})


def schedule_constant(schedule: Schedule, of_dag: str | None = None) -> Constant:
    """Makes the constant for a workflow's own schedule, or for that of the DAG named."""
    return Constant(constant_name("SCHEDULE_OF", of_dag) if of_dag else "SCHEDULE", _schedule_call(schedule))


def _schedule_call(schedule: Schedule) -> Call:
    arguments = {**kind_of(schedule).options, **({"timezone": schedule.timezone} if schedule.timezone != "UTC" else {})}
    if schedule.timetable != (schedule.only_timetable or "interval"):
        arguments["timetable"] = schedule.timetable
    for name, moment in (("start", schedule.start), ("end", schedule.end), ("until", schedule.until)):
        if moment:
            arguments[name] = moment_value(moment, schedule.timezone)
    if schedule.was:
        arguments["was"] = [_schedule_call(former) for former in schedule.was]
    return Call(runtime("schedules", type(schedule).__name__), tuple(kind_of(schedule).arguments.values()), arguments)


def own_schedule(workflow: Workflow) -> Constant:
    assert workflow.timing.schedule
    return schedule_constant(workflow.timing.schedule)


def schedule_gate(workflow: Workflow, worker_arguments: Arguments) -> Task:
    """Makes the task that all others follow. The analyses look at real runs only, in which it never skips."""
    return Task(
        id=ids.ON_SCHEDULE,
        operator=runtime("idle_runs", "OnSchedule"),
        arguments={"own": own_schedule(workflow), "retries": 1, **worker_arguments},
        upstream=(),
        origin=workflow.spec.where.at("schedule"),
        behaviour=Behaviour(),
        role=Role.ON_SCHEDULE,
        labels=("on schedule",),
        comment="Airflow's timetable also ticks when the schedule has no run. This task then skips all the others.",
    )


def unless_idle(workflow: Workflow, callbacks: Value) -> Value:
    """Returns the DAG's `on_success_callback`, wrapped so that an idle run does not call it."""
    if isinstance(callbacks, list):
        return [unless_idle(workflow, callback) for callback in callbacks]
    return Call(runtime("idle_runs", "unless_idle"), (own_schedule(workflow), callbacks))
