"""The arguments of `DAG(...)`."""

from __future__ import annotations

from datetime import datetime

from dagspec.compiler.lower.patterns.assets import asset_value
from dagspec.compiler.lower.patterns.context import ValueTranslator
from dagspec.compiler.lower.patterns.dates import moment_value, schedule_constant
from dagspec.diagnostics import Report, quoted
from dagspec.language.spec.params import Param
from dagspec.language.spec.schedule import TimedSpec
from dagspec.language.spec.workflow import DAG_ARGUMENTS
from dagspec.language.values import Attribute, Call, Value, airflow, runtime
from dagspec.model.project import Workflow
from dagspec.support.zones import localize, zone

# Settings that every task that does work takes, so that the DAG can say them once.
SHARED_SETTINGS = ("retries", "retry_delay", "queue")
# Airflow 2 wants a start date even for a DAG that runs on assets.
_LONG_AGO = datetime(2000, 1, 1)  # noqa: DTZ001
_MERGED_WITH_THE_AUTHORS = ("default_args", "user_defined_macros")


def shared_arguments(workflow: Workflow) -> dict[str, Value]:
    defaults = workflow.spec.defaults
    return {name: getattr(defaults, name) for name in SHARED_SETTINGS if defaults and defaults.has(name)}


def dag_arguments(workflow: Workflow, is_child: bool, values: ValueTranslator, report: Report) -> dict[str, Value]:
    """Returns the arguments of `DAG(...)`, and reports those under `with` that fight them."""
    spec, timing = workflow.spec, _timing_values(workflow)
    optional: dict[str, Value] = {
        "description": spec.description,
        "doc_md": spec.doc,
        "start_date": timing["start"],
        "end_date": timing["end"],
        "max_active_runs": spec.max_active_runs
        or (1 if spec.period and "max_active_runs" not in (spec.with_ or ()) else None),
        "max_active_tasks": spec.max_active_tasks,
        "dagrun_timeout": spec.timeout,
        "tags": list(dict.fromkeys(spec.tags)),
        "params": {name: _param_value(param) for name, param in (spec.params or {}).items()},
        "default_args": ({"owner": spec.owner} if spec.owner else {}) | shared_arguments(workflow),
        "user_defined_macros": spec.period and {"period": _periods(workflow, timing["timezone"])},
        "on_success_callback": values.callbacks(spec.on_success),
        "on_failure_callback": values.callbacks(spec.on_failure),
    }
    arguments: dict[str, Value] = {
        "dag_id": workflow.id,
        "schedule": _schedule(spec, timing, values),
        "catchup": spec.catchup,
    }
    arguments |= {name: value for name, value in optional.items() if value}
    arguments |= {"is_paused_upon_creation": False} if is_child else {}
    for name, value in values(spec.with_ or {}).items():
        own = arguments.get(name)
        if (
            name in _MERGED_WITH_THE_AUTHORS
            and isinstance(own, dict)
            and isinstance(value, dict)
            and not own.keys() & value
        ):
            value = own | value
        elif (name in arguments and own != value) or name in {"start_date", "end_date"}:
            key = next((key for key, argument in DAG_ARGUMENTS.items() if argument == name), None)
            advice = f"write {quoted(key)} at the top of the workflow instead" if key else "remove it from 'with'"
            report.add(
                spec.where.at("with", name).key_span, "argument-conflict", f"dagspec sets {quoted(name)} itself", advice
            )
        arguments[name] = value
    order = list(DAG_ARGUMENTS.values())
    return dict(sorted(arguments.items(), key=lambda item: order.index(item[0]) if item[0] in order else len(order)))


def _timing_values(workflow: Workflow) -> dict[str, Value]:
    """Where waits or a period need the constant `SCHEDULE`, the DAG takes its cron and dates from there too."""
    spec, schedule = workflow.spec, workflow.timing.schedule
    start = spec.first or (localize(_LONG_AGO, zone(spec.timezone)) if spec.schedule.is_set else None)
    timing: dict[str, Value] = {
        "cron": spec.schedule.cron,
        "every": spec.schedule.every,
        "timezone": spec.timezone,
        "start": start and moment_value(start, spec.timezone),
        "end": spec.last and moment_value(spec.last, spec.timezone),
    }
    if schedule and (spec.period or any(step.spec.waits_for for step in workflow.steps.values())):
        return {name: value and Attribute(schedule_constant(schedule), name) for name, value in timing.items()}
    return timing


def _schedule(spec: TimedSpec, timing: dict[str, Value], values: ValueTranslator) -> Value:
    when, is_interval = spec.schedule, spec.timetable == "interval"
    timed: Value = "@once" if when.once else values(when.timetable)
    # A bare cron would mean one timetable on Airflow 2 and the other on 3.
    if when.cron:
        kind = "CronDataIntervalTimetable" if is_interval else "CronTriggerTimetable"
        timed = Call(airflow(kind), (timing["cron"],), {"timezone": timing["timezone"]})
    elif when.every:
        timed = Call(
            airflow("DeltaDataIntervalTimetable" if is_interval else "DeltaTriggerTimetable"), (timing["every"],)
        )
    if not when.assets:
        return timed
    assets = asset_value(when.assets, values)
    return Call(airflow("AssetOrTimeSchedule"), (), {"timetable": timed, "assets": assets}) if timed else assets


def _param_value(param: Param) -> Value:
    if list(param.schema) == ["default"]:
        return param.schema["default"]
    return Call(airflow("Param"), (), param.schema)


def _periods(workflow: Workflow, timezone: Value) -> Call:
    period, schedule = workflow.spec.period, workflow.timing.schedule
    assert period
    options: dict[str, Value] = {"timezone": timezone}
    options |= {"schedule": schedule_constant(schedule)} if schedule else {}
    options |= {"back": period.back} if period.back else {}
    options |= {} if period.overdue_after is None else {"overdue_after": period.overdue_after}
    return Call(runtime("period_dag", "Periods"), (period.unit,), options)
