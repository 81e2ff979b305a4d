"""Converts schedules and dates, with the meaning that they have in the user's Airflow."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta, timezone
from typing import Any

from dagspec.diagnostics import Mistake, Span
from dagspec.language.source.node import Node
from dagspec.language.spec.dates import parse_moment
from dagspec.support.durations import parse_duration
from dagspec.support.zones import localize, zone, zone_names
from dagspec.tools.importers.dag_factory.values import Keys, convert, duration, scalar, text_of
from dagspec.tools.importers.dag_factory.version import UsersAirflow
from dagspec.tools.importers.specs.dump import Data, written_date

_CRON_TIMETABLES = {"CronTriggerTimetable": "trigger", "CronDataIntervalTimetable": "interval"}
_TRIGGER: Data = {"timetable": "trigger"}
_QUANTIFIERS = {"__and__": "all", "__or__": "any", "!and": "all", "!or": "any"}


def take_timing(dag: Keys, default_args: Keys, airflow: UsersAirflow, where: Span) -> Data:
    """Takes the keys that say when a DAG runs, and returns them as the keys of a spec."""
    own_start, shared_start = dag.take("start_date"), default_args.take("start_date")
    own_zone, shared_zone = dag.take("timezone"), default_args.take("timezone")
    start, start_zone = (own_start, own_zone) if own_start else (shared_start, shared_zone)
    if not own_start and own_zone and own_zone.text != (start_zone.text if start_zone else "UTC"):
        dag.leave_out(own_zone, "dag-factory applies it only to a 'start_date' beside it")
    timing: Data = {"timezone": start_zone.text} if start_zone and text_of(start_zone) != "UTC" else {}
    zone_name = timing.get("timezone", "UTC")
    is_daily_by_default = airflow.major == 2 and "schedule_interval" not in dag.left
    written = dag.take("timetable", "schedule", "schedule_interval")
    if is_daily_by_default and not written:
        timing = {"schedule": {"every": "1d"}} | timing
        message = "there is no schedule, which on Airflow 2 means every day, and the spec says so"
        dag.report.add(where, "not-carried-over", message, "remove 'schedule' from the spec to run it only by hand")
    else:
        timing = _schedule(written, dag, airflow, zone_name) | timing
    schedule = timing.get("schedule")
    is_timed = isinstance(schedule, str) or (
        isinstance(schedule, dict) and not schedule.keys().isdisjoint({"every", "$object"})
    )
    if start:
        timing["start"] = _date(start, dag, zone_name)
    elif is_timed:
        timing["start"] = _today()
        message = "there is no 'start_date', so 'start' is today"
        dag.report.add(written.key_span if written else where, "not-carried-over", message)
    ends = [_date(node, dag, zone_name) for node in (dag.take("end_date"), default_args.take("end_date")) if node]
    if ends:
        timing["end"] = min(ends, key=str)
    catchup = dag.take("catchup")
    catches_up = scalar(catchup) if catchup else airflow.catches_up_by_default and is_timed
    if catches_up:
        timing["catchup"] = True
    return timing


def _today() -> date:
    return datetime.now(timezone.utc).date()


def _date(node: Node, keys: Keys, zone_name: str) -> date | str:
    """Converts a date, or a time ago such as `2 days`, which becomes a fixed date.

    Any offset that is written is dropped, because dag-factory puts the DAG's zone in its place.
    """
    if node.is_scalar and (moment := parse_moment(node.text)):
        wall = moment.replace(tzinfo=None)
        if moment.tzinfo and (zone_name not in zone_names() or localize(wall, zone(zone_name)) != moment):
            message = f"the offset is dropped, as dag-factory dropped it: this is {wall:%Y-%m-%d %H:%M} in {zone_name}"
            keys.report.add(node.span, "not-carried-over", message, "set 'timezone' in the spec if another is meant")
        return written_date(wall)
    seconds = parse_duration(node.text) if node.is_scalar else None
    if seconds is None or abs(seconds) > timedelta(days=10_000).total_seconds():
        raise Mistake(node.span, "import-failed", f"cannot read {node.describe()} as a date")
    fixed = _today() - timedelta(seconds=seconds)
    keys.report.add(node.span, "not-carried-over", f"a date that moves with every parse is now fixed, at {fixed}")
    return fixed


def _schedule(node: Node | None, keys: Keys, airflow: UsersAirflow, zone_name: str) -> Data:
    """Returns the spec's `schedule`, and its `timetable` if it needs one."""
    if node is None or (node.is_scalar and node.text.strip().lower() == "none"):
        return {}
    if node.is_scalar:
        return {"schedule": node.text} | ({} if node.text == "@once" or airflow.cron_has_intervals else _TRIGGER)
    kind = node.get("__type__") or node.get("callable")
    if kind and text_of(kind) == "datetime.timedelta":
        return {"schedule": {"every": duration(node)}} | ({} if airflow.delta_has_intervals else _TRIGGER)
    if kind and "timetable" in kind.text.lower():
        return _timetable(node, kind.text, keys, zone_name)
    if timetable := node.get("timetable"):
        timed = _schedule(timetable, keys, airflow, zone_name)
        if not isinstance(timed.get("schedule"), str):
            raise Mistake(timetable.key_span, "import-failed", "beside assets, only a cron in the DAG's zone converts")
        return timed | {"schedule": {"assets": _assets(node, keys), "cron": timed["schedule"]}}
    return {"schedule": {"assets": _assets(node, keys)}}


def _timetable(node: Node, kind: str, keys: Keys, zone_name: str) -> Data:
    """Converts a timetable object: to a cron if it is a plain one in the DAG's zone, and otherwise to `$object`."""
    made = convert(node, keys.report)
    if "$object" not in made:
        params = Keys(node.get("params"), keys.report).left
        made = {"$object": kind, "with": {name: convert(value, keys.report) for name, value in params.items()}}
    named = dict(made.get("with", {}))
    crons = list(made.get("args", ()))
    if "cron" in named:
        crons.append(named.pop("cron"))
    timetable = _CRON_TIMETABLES.get(kind.rpartition(".")[2])
    if timetable and len(crons) == 1 and named == {"timezone": zone_name}:
        return {"schedule": crons[0], "timetable": timetable}
    return {"schedule": made}


def asset_list(node: Node, keys: Keys) -> list[Any]:
    """Converts one asset or several into a list."""
    assets = _assets(node, keys)
    return assets if isinstance(assets, list) else [assets]


def _assets(node: Node, keys: Keys) -> Any:
    """Converts an asset, a list of them, or a condition on them."""
    if node.get("file"):
        advice = "write the assets' URIs in place of the file and the names"
        message = "assets that are named in another file do not convert"
        raise Mistake(node.at("file").span, "import-failed", message, advice)
    node = node.at("datasets")
    if isinstance(node.value, list):
        return [_assets(item, keys) for item in node.value]
    if isinstance(node.value, dict) and len(node.value) == 1 and (word := next(iter(node.value))) in _QUANTIFIERS:
        return {_QUANTIFIERS[word]: _assets(node.value[word], keys)}
    if isinstance(node.value, str) and re.search(r"\s[&|]\s", node.value):
        tokens = re.findall(r"[()]|[^\s()]+", node.value)[::-1]
        condition = _condition(tokens, node)
        if tokens:
            raise _unreadable_condition(node)
        return condition
    return convert(node, keys.report)


def _condition(tokens: list[str], node: Node, level: str = "|") -> Any:
    """Reads a condition such as `(a & b) | c`, in which & binds tighter, and returns it as `any` and `all`.

    `tokens` is in reverse order, and what is read is popped off it. `level` is the operator that this call collects.
    """
    members = []
    while True:
        members.append(_condition(tokens, node, "&") if level == "|" else _operand(tokens, node))
        if tokens[-1:] != [level]:
            return members[0] if len(members) == 1 else {"any" if level == "|" else "all": members}
        tokens.pop()


def _operand(tokens: list[str], node: Node) -> Any:
    """Reads one asset, or a condition in brackets. The limit on tokens bounds the recursion."""
    if not tokens or tokens[-1] in "&|)" or len(tokens) >= 200:
        raise _unreadable_condition(node)
    if (token := tokens.pop()) != "(":
        return token
    condition = _condition(tokens, node)
    if not tokens or tokens.pop() != ")":
        raise _unreadable_condition(node)
    return condition


def _unreadable_condition(node: Node) -> Mistake:
    return Mistake(node.span, "import-failed", "cannot read this condition on assets")
