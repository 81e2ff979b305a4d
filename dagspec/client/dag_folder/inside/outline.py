"""Describes a DAG as JSON: its schedule, its graph, and what its sensors and markers aim at."""

from __future__ import annotations

import dis
import inspect
from datetime import timedelta
from typing import Any

from . import details
from .compat import IS_AIRFLOW_2, attribute, class_of, is_a, subdag_of
from .recording import construction_of
from .values import zone_name

_CRONS = {"CronDataIntervalTimetable": "interval", "CronTriggerTimetable": "trigger"}
_DELTAS = {"DeltaDataIntervalTimetable": "interval", "DeltaTriggerTimetable": "trigger"}
_WITHOUT_TIMES = {
    "NullTimetable": "none",
    "OnceTimetable": "once",
    "ContinuousTimetable": "continuous",
    "DatasetTriggeredTimetable": "assets",
    "AssetTriggeredTimetable": "assets",
}
_EARLIEST_YEAR = 1900
_SKIPS_OTHERS = ("SkipMixin", "BaseBranchOperator", "BranchMixIn", "ShortCircuitOperator")


def of_dag(dag: Any, in_detail: bool) -> dict[str, Any]:
    # In Airflow, a DAG without a start date starts with its earliest task.
    starts = [dag.start_date] if dag.start_date else [task.start_date for task in dag.tasks if task.start_date]
    # `datetime.min` is a way to say that there is no start.
    starts = [start for start in starts if start.year >= _EARLIEST_YEAR]
    ends = [task.end_date for task in dag.tasks]
    end = dag.end_date or (max(ends) if ends and all(ends) else None)
    outline = {
        "id": dag.dag_id,
        "line": construction_of(dag).line,
        "schedule": _schedule(dag.timetable),
        "timezone": zone_name(dag.timezone),
        "start": min(starts).isoformat() if starts else None,
        "end": end.isoformat() if end else None,
        "catchup": bool(dag.catchup),
        "subdags": [[subdag.dag_id, task.task_id] for task in dag.tasks if (subdag := subdag_of(task))],
        "groups": [_group(group, in_detail) for group in dag.task_group_dict.values()],
        "tasks": [_task(task, in_detail) for task in dag.tasks],
    }
    return outline | details.of_dag(dag) if in_detail else outline


def _schedule(timetable: Any) -> dict[str, Any]:
    """Describes one of Airflow's plain timetables by its parts. Any other is of the kind "other"."""
    kind = type(timetable)
    name = kind.__name__ if kind.__module__.startswith("airflow.") else ""
    if name in _WITHOUT_TIMES:
        return {"kind": _WITHOUT_TIMES[name]}
    if name in {"DatasetOrTimeSchedule", "AssetOrTimeSchedule"}:
        return _schedule(timetable.timetable) | {"or_assets": True}
    if attribute(timetable, "interval"):
        return {"kind": "other"}
    if name in _CRONS:
        cron, zone = attribute(timetable, "expression"), zone_name(attribute(timetable, "timezone"))
        return {"kind": "cron", "cron": cron, "timezone": zone, "timetable": _CRONS[name]}
    if name in _DELTAS and isinstance(delta := attribute(timetable, "delta"), timedelta):
        return {"kind": "every", "seconds": delta.total_seconds(), "timetable": _DELTAS[name]}
    return {"kind": "other"}


def _group(group: Any, in_detail: bool) -> dict[str, Any]:
    outline = {"id": group.group_id, "line": construction_of(group).line, "parent": group.parent_group.group_id}
    return outline | details.of_group(group) if in_detail else outline


def _task(task: Any, in_detail: bool) -> dict[str, Any]:
    kind = class_of(task)
    outline = {
        "id": task.task_id,
        "line": construction_of(task).line,
        "group": task.task_group.group_id if task.task_group else None,
        "upstream": sorted(task.upstream_task_ids),
        "trigger_rule": getattr(task.trigger_rule, "value", task.trigger_rule),
        "is_setup": bool(task.is_setup),
        "is_teardown": bool(task.is_teardown),
        "is_empty": is_a(kind, "EmptyOperator"),
        "is_mapped": kind is not type(task),
        "skips_itself": getattr(task, "soft_fail", False) is True,
        # On Airflow 2 every sensor has the mixin, for no reason that matters here.
        "skips_others": is_a(kind, *_SKIPS_OTHERS) and not is_a(kind, "BaseSensorOperator"),
    }
    if task.end_date and task.end_date != task.dag.end_date:
        outline["end"] = task.end_date.isoformat()
    # dagspec's own sensors were checked by their build.
    if is_a(kind, "ExternalTaskSensor") and not is_a(kind, "WaitForRuns"):
        outline["sensor"] = _target(task) if outline["is_mapped"] else _target(task) | _sensor(task)
    elif is_a(kind, "ExternalTaskMarker"):
        outline["marker"] = _target(task)
    return outline | details.of_task(task) if in_detail else outline


def _target(task: Any) -> dict[str, Any]:
    """Returns the DAG, tasks and group that a sensor or marker aims at, or under `unknown` why only a run can tell."""
    if class_of(task) is not type(task):
        return {"unknown": "it is mapped"}
    task_ids = getattr(task, "external_task_ids", None) or [task.external_task_id]
    group = getattr(task, "external_task_group_id", None)
    is_listed = isinstance(task_ids, (list, tuple, set))
    if not is_listed or not all(map(_is_fixed, [task.external_dag_id, group, *task_ids])):
        return {"unknown": "its target is worked out when it runs"}
    return {"dag": task.external_dag_id, "tasks": sorted(filter(None, task_ids)), "group": group}


def _is_fixed(name: object) -> bool:
    return name is None or (isinstance(name, str) and "{{" not in name and "{%" not in name)


def _sensor(task: Any) -> dict[str, Any]:
    """Describes how an `ExternalTaskSensor` waits. `Aim` in `model.py` explains the keys."""
    stock = [base for base in type(task).__mro__ if base.__name__ == "ExternalTaskSensor"][-1]
    own = {
        name: member for base in type(task).__mro__ if base not in stock.__mro__ for name, member in vars(base).items()
    }
    methods = {name: inspect.unwrap(member) for name, member in own.items() if inspect.isfunction(member)}
    methods.pop("__init__", None)
    delta = task.execution_delta or timedelta()
    is_plain_offset = isinstance(delta, timedelta) and not task.execution_date_fn and "_get_dttm_filter" not in methods
    timeout = task.timeout.total_seconds() if isinstance(task.timeout, timedelta) else task.timeout
    sensor = {
        "offset": delta.total_seconds() if is_plain_offset else None,
        # On Airflow 2 a deferred sensor ignores its timeout.
        "timeout": None if IS_AIRFLOW_2 and getattr(task, "deferrable", False) else timeout,
        "has_bare_delta": isinstance(delta, (int, float, str)),
        "has_own_methods": bool(methods.keys() - {"_get_dttm_filter"}),
        **{
            name: [getattr(state, "value", state) for state in getattr(task, f"{name}_states", None) or ()]
            for name in ("allowed", "failed", "skipped")
        },
    }
    if isinstance(task.dag.dagrun_timeout, timedelta):
        sensor["run_timeout"] = task.dag.dagrun_timeout.total_seconds()
    # In poke mode, `execution_timeout` ends each try.
    if isinstance(task.execution_timeout, timedelta) and task.mode == "poke" and not task.retry_exponential_backoff:
        retries = task.retries or 0
        sensor["all_tries"] = ((retries + 1) * task.execution_timeout + retries * task.retry_delay).total_seconds()
    for name in ("pre_execute", "execute", "poke"):
        if name in methods and _takes_over(methods[name], name):
            sensor["unknown"] = f"its class has a {name}() of its own, which decides what it asks for"
    return sensor


def _takes_over(method: Any, name: str) -> bool:
    """Tells whether a subclass's method skips the stock one, or assigns another target or date."""
    assigned = [step.argval for step in dis.get_instructions(method) if step.opname == "STORE_ATTR"]
    calls_stock = name == "pre_execute" or name in method.__code__.co_names
    return not calls_stock or any(target.startswith(("execution_", "external_")) for target in assigned)
