"""Makes the arguments of `DAG(...)`."""

from __future__ import annotations

from datetime import datetime

from dagspec.analysis.schedules.airflow_crons import has_idle_runs
from dagspec.analysis.schedules.kinds import kind_of
from dagspec.analysis.values.durations import OF_A_DAG, with_durations
from dagspec.compiler.lower.patterns.assets import asset_value
from dagspec.compiler.lower.patterns.context import ValueTranslator
from dagspec.compiler.lower.patterns.dates import moment_value, own_schedule, schedule_constant, unless_idle
from dagspec.diagnostics import Report, quoted
from dagspec.language.spec.params import Param
from dagspec.language.spec.workflow import DAG_ARGUMENTS
from dagspec.language.values import Attribute, Call, Value, airflow, runtime
from dagspec.model.project import Workflow
from dagspec.support.zones import localize, zone

# Settings that every task that does work takes, so that the DAG can say them once.
SAID_ONCE_IN_DEFAULT_ARGS = ("retries", "retry_delay", "queue")
# Airflow 2 wants a start date even for a DAG that runs on assets.
_LONG_AGO = datetime(2000, 1, 1)  # noqa: DTZ001
_MERGED_WITH_THE_AUTHORS = ("default_args", "user_defined_macros")


def shared_arguments(workflow: Workflow) -> dict[str, Value]:
    """Returns the settings from the workflow's `defaults` that go into the DAG's `default_args`."""
    defaults = workflow.spec.defaults
    return {name: getattr(defaults, name) for name in SAID_ONCE_IN_DEFAULT_ARGS if defaults and defaults.has(name)}


def dag_arguments(workflow: Workflow, is_child: bool, values: ValueTranslator, report: Report) -> dict[str, Value]:
    """Returns the arguments of `DAG(...)`, and reports those under `with` that conflict with dagspec's."""
    spec = workflow.spec
    arguments = _generated_arguments(workflow, is_child, values)
    for name, written in values(with_durations(spec.with_ or {}, OF_A_DAG)).items():
        generated = arguments.get(name)
        if name in _MERGED_WITH_THE_AUTHORS and _are_disjoint_dicts(generated, written):
            arguments[name] = generated | written
            continue
        if (name in arguments and generated != written) or name in {"start_date", "end_date"}:
            _report_conflict(workflow, name, report)
        arguments[name] = written
    if has_idle_runs(workflow.timing.schedule) and (callbacks := arguments.get("on_success_callback")):
        arguments["on_success_callback"] = unless_idle(workflow, callbacks)
    order = list(DAG_ARGUMENTS.values())
    return dict(sorted(arguments.items(), key=lambda item: order.index(item[0]) if item[0] in order else len(order)))


def _are_disjoint_dicts(generated: Value, written: Value) -> bool:
    return isinstance(generated, dict) and isinstance(written, dict) and generated.keys().isdisjoint(written)


def _report_conflict(workflow: Workflow, name: str, report: Report) -> None:
    key = next((key for key, argument in DAG_ARGUMENTS.items() if argument == name), None)
    message = f"dagspec sets {quoted(name)} itself"
    advice = f"write {quoted(key)} at the top of the workflow instead" if key else "remove it from 'with'"
    report.add(workflow.spec.where.at("with", name).key_span, "argument-conflict", message, advice)


def _generated_arguments(workflow: Workflow, is_child: bool, values: ValueTranslator) -> dict[str, Value]:
    """Returns the arguments that follow from the workflow's own keys, without those under `with`."""
    spec, timing = workflow.spec, _timing_values(workflow)
    max_active_runs = spec.max_active_runs
    if not max_active_runs and spec.period and "max_active_runs" not in (spec.with_ or ()):
        max_active_runs = 1
    optional: dict[str, Value] = {
        "description": spec.description,
        "doc_md": spec.doc,
        "start_date": timing["start"],
        "end_date": timing["end"],
        "max_active_runs": max_active_runs,
        "max_active_tasks": spec.max_active_tasks,
        "dagrun_timeout": spec.timeout,
        "tags": list(dict.fromkeys(spec.tags)),
        "params": {name: _param_value(param) for name, param in (spec.params or {}).items()},
        "default_args": ({"owner": spec.owner} if spec.owner else {}) | shared_arguments(workflow),
        "user_defined_macros": {
            name: _macro(name, workflow, timing["timezone"]) for name in sorted(workflow.run_macros)
        },
        "on_success_callback": values.callbacks(spec.on_success),
        "on_failure_callback": values.callbacks(spec.on_failure),
    }
    arguments: dict[str, Value] = {
        "dag_id": workflow.id,
        "schedule": _schedule(workflow, timing, values),
        "catchup": spec.catchup,
    }
    arguments |= {name: value for name, value in optional.items() if value}
    if is_child:
        arguments["is_paused_upon_creation"] = False
    return arguments


def _timing_values(workflow: Workflow) -> dict[str, Value]:
    """Returns the values that say when the DAG runs, by the names of a schedule's attributes.

    Where waits or macros need the constant `SCHEDULE`, the DAG takes its cron and dates from there too.
    """
    spec, schedule = workflow.spec, workflow.timing.schedule
    start = spec.first
    if not start and spec.schedule.is_set:
        start = localize(_LONG_AGO, zone(spec.timezone))
    timing: dict[str, Value] = {
        **(kind_of(spec.schedule.times).arguments if spec.schedule.times else {}),
        "timezone": spec.timezone,
        "start": moment_value(start, spec.timezone) if start else None,
        "end": moment_value(spec.last, spec.timezone) if spec.last else None,
    }
    if schedule and (workflow.run_macros or any(step.spec.waits_for for step in workflow.steps.values())):
        constant = schedule_constant(schedule)
        return {name: Attribute(constant, name) if value else value for name, value in timing.items()}
    return timing


def _schedule(workflow: Workflow, timing: dict[str, Value], values: ValueTranslator) -> Value:
    """Returns the DAG's `schedule` argument: a timetable, assets, both, or None."""
    when, times = workflow.spec.schedule, workflow.timing.schedule or workflow.spec.schedule.times
    is_interval = when.timetable_under(workflow.spec.timetable) == "interval"
    timed = kind_of(times).for_airflow(timing, is_interval) if times else values(when.timetable)
    if not when.assets:
        return timed
    assets = asset_value(when.assets, values)
    return Call(airflow("AssetOrTimeSchedule"), (), {"timetable": timed, "assets": assets}) if timed else assets


def _param_value(param: Param) -> Value:
    """Returns a `Param(...)` call, or the bare default for a param that has nothing else."""
    if list(param.schema) == ["default"]:
        return param.schema["default"]
    return Call(airflow("Param"), (), param.schema)


def _macro(name: str, workflow: Workflow, timezone: Value) -> Call:
    """Makes the call behind one of the workflow's `run_macros`."""
    if name == "period":
        return _periods(workflow, timezone)
    schedule = own_schedule(workflow)
    if name == "previous_run_time":
        return Call(runtime("calendar_macros", "PreviousRunTime"), (schedule,))
    return Call(runtime("calendar_macros", "BusinessDay"), (schedule, 1 if name == "next_business_day" else -1))


def _periods(workflow: Workflow, timezone: Value) -> Call:
    """Makes the `Periods(...)` call behind the `period` macro."""
    period, schedule = workflow.spec.period, workflow.timing.schedule
    assert period
    options: dict[str, Value] = {"timezone": timezone}
    if schedule:
        options["schedule"] = schedule_constant(schedule)
    if period.back:
        options["back"] = period.back
    if period.overdue_after is not None:
        options["overdue_after"] = period.overdue_after
    return Call(runtime("period_macro", "Periods"), (period.unit,), options)
