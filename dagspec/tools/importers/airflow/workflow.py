"""Converts a loaded DAG's own arguments, such as its schedule, params and `default_args`, into the spec's top keys."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from dagspec.client.dag_folder.model import Json, LoadedDag, in_words, plain, reads_in
from dagspec.diagnostics import Mistake, quoted
from dagspec.language.spec.cron import PRESETS
from dagspec.language.spec.params import KEYWORDS
from dagspec.runtime.schedules import CronSchedule, EverySchedule, Schedule
from dagspec.support.durations import show_duration
from dagspec.support.zones import wall_time, zone, zone_names
from dagspec.tools.importers.airflow.graph import NOT_FOR_GENERATED_TASKS, arguments_under_with
from dagspec.tools.importers.airflow.tasks import as_callbacks, as_duration, take_defaults
from dagspec.tools.importers.airflow.tasks_module import CannotCarryError
from dagspec.tools.importers.airflow.values import GETENV, Converter, Holder, as_assets, as_prose
from dagspec.tools.importers.specs.dump import Data, OneLine, is_special, nested, one_line_if_short, written_date
from dagspec.tools.importers.specs.steps import Steps

# A spec needs a `start`, which Airflow 3 does not. Without catchup, one this early changes nothing.
_LONG_AGO = datetime(2000, 1, 1, tzinfo=timezone.utc)
_SCHEDULE_ARGUMENTS = ("schedule", "schedule_interval", "timetable")
_CONVERTED_APART = {*_SCHEDULE_ARGUMENTS, "start_date", "end_date", "catchup", "params", "auto_register"}


def _of_type(kind: type) -> Any:
    return lambda value: value if type(value) is kind else None


def _tags(value: Any) -> Any:
    tags = value.get("args", [None])[0] if isinstance(value, dict) and value.get("$object") == "builtins.set" else value
    return tags if isinstance(tags, list) and all(isinstance(tag, str) for tag in tags) else None


# For each argument of `DAG(...)`, its key in a spec, and a converter that returns None for a value that does not fit.
_KEYS: dict[str, tuple[str, Any]] = {
    "description": ("description", _of_type(str)),
    "doc_md": ("doc", lambda value: as_prose(value) if isinstance(value, str) else None),
    "tags": ("tags", _tags),
    "max_active_runs": ("max_active_runs", _of_type(int)),
    "max_active_tasks": ("max_active_tasks", _of_type(int)),
    "concurrency": ("max_active_tasks", _of_type(int)),
    "dagrun_timeout": ("timeout", as_duration),
    "on_success_callback": ("on_success", as_callbacks),
    "on_failure_callback": ("on_failure", as_callbacks),
}
_FIRST_KEYS = ("description", "doc", "owner", "tags")


def refuse_outside_structure(converter: Converter) -> None:
    """Refuses a DAG whose ids, edges or schedule may hold a secret. A spec cannot refer to one there."""
    dag = converter.dag
    tasks = [task[key] for task in dag.facts["tasks"] for key in ("id", "group", "upstream", "trigger_rule")]
    parts = {
        "its id": dag.facts["id"],
        "when it runs": [dag.facts[key] for key in ("schedule", "timezone", "start", "end", "catchup")],
        "its tasks and edges": [*tasks, *(group["id"] for group in dag.facts["groups"])],
    }
    for what, facts in parts.items():
        if secret := reads_in(facts, only_secrets=True):
            message = f"this DAG takes {what} from {in_words(secret)}, whose value is never written into a spec"
            advice = "write the value into the file for the import, and then use ${{ vars.NAME }} in the spec"
            raise Mistake(dag.span, "import-failed", message, advice)
        if reads := reads_in(facts):
            message = f"{quoted(dag.id)} takes {what} from {in_words(reads)}, and the spec has what holds here"
            advice = "import with the value that production has; to vary it, use ${{ vars.NAME }} and --env"
            converter.report.add(dag.span, "not-carried-over", message, advice)


def convert_workflow(converter: Converter, schedule: Schedule | None, steps: Steps) -> Data:
    """Returns all the keys of the spec except `tasks`. Convert the tasks first, since they may need a macro."""
    facts, holder = converter.dag.facts, Holder("", converter.dag.span)
    timing = _timing(converter, schedule)
    given = {name: value for name, value in facts["arguments"].items() if name not in _CONVERTED_APART}
    converted = converter.arguments(given, holder)
    arguments = {name: value for name, value in converted.items() if value not in (None, "", [], {})}
    keys: Data = {}
    for argument, (key, fit) in _KEYS.items():
        if (value := fit(arguments.get(argument))) is not None:
            keys[key] = value
            del arguments[argument]
    shared = _default_args(converter, holder)
    if isinstance(shared.get("owner"), str) and shared["owner"]:
        keys["owner"] = shared.pop("owner")
    keys |= _params(converter, holder, arguments)
    if defaults := take_defaults(shared, but=arguments_under_with(steps)):
        keys["defaults"] = defaults
    if shared:
        arguments["default_args"] = shared
    if converter.uses_getenv:
        arguments["user_defined_macros"] = {GETENV: {"$ref": "os.getenv"}} | arguments.get("user_defined_macros", {})
    spec = {key: keys.pop(key) for key in _FIRST_KEYS if key in keys} | timing | keys
    return spec | {"with": arguments} if arguments else spec


def _default_args(converter: Converter, holder: Holder) -> Data:
    """Converts the `default_args` that some task takes, except those that are converted elsewhere."""
    dag = converter.dag
    tasks = [task.facts for task in dag.tasks.values()]
    taken = {name for task in tasks for name in task["takes"]}
    taken -= {"trigger_rule", "params", "start_date", "end_date", *NOT_FOR_GENERATED_TASKS}
    shared: Json = {name: value for name, value in dag.facts["default_args"].items() if name in taken}
    rendered = [name for name in shared if all(name in task["templated"] for task in tasks if name in task["takes"])]
    return converter.arguments(shared, holder._replace(templated=rendered))


def _params(converter: Converter, holder: Holder, arguments: Data) -> Data:
    """Returns the `params` key. If one of them does not fit it, all go into `arguments` as `Param` objects."""
    params = converter.arguments(converter.dag.facts["settings"]["params"], holder)
    if any(("", name) in converter.reported for name in converter.dag.facts["settings"]["params"]):
        converter.reported.add(("", "params"))
    schemas = {name: param.get("with", {}) if "$object" in param else None for name, param in params.items()}
    if not all(map(_fits_params, schemas.values())):
        arguments["params"] = params
        return {}
    return {"params": {name: _param(schema or {}) for name, schema in schemas.items()}} if params else {}


def _fits_params(schema: Data | None) -> bool:
    return bool(schema and schema.keys() <= KEYWORDS.keys() and not any(map(is_special, nested(schema))))


def _param(schema: Data) -> Any:
    if list(schema) == ["default"] and not isinstance(schema["default"], dict):
        return schema["default"]
    return one_line_if_short(schema)


def plain_timing(dag: LoadedDag, schedule: Schedule) -> Data:
    """Returns the keys for a cron, a timedelta or `@once`."""
    timing: Data = {"schedule": "@once"}
    if isinstance(schedule, CronSchedule):
        written = [value for name in _SCHEDULE_ARGUMENTS if isinstance(value := dag.facts["arguments"].get(name), str)]
        timing["schedule"] = next((preset for preset in written if PRESETS.get(preset) == schedule.cron), schedule.cron)
    elif isinstance(schedule, EverySchedule):
        timing["schedule"] = OneLine(every=show_duration(schedule.every))
    if schedule.timetable == "trigger":
        timing["timetable"] = "trigger"
    return timing | _dates(dag, schedule.timezone, needs_start=True)


def _timing(converter: Converter, schedule: Schedule | None) -> Data:
    dag, facts = converter.dag, plain(converter.dag.facts["schedule"])
    timetable = plain(dag.facts["timetable"])
    try:
        if schedule and "run_immediately" not in timetable.get("with", ()):
            timing = plain_timing(dag, schedule)
            if not facts.get("or_assets"):
                return timing
            if isinstance(schedule, CronSchedule):
                return timing | {"schedule": {"cron": timing["schedule"], "assets": _assets(converter)}}
        zone_name = plain(dag.facts["timezone"])
        dates = _dates(dag, zone_name if zone_name in zone_names() else "UTC", needs_start=False)
        if facts["kind"] in {"none", "assets"}:
            dates.pop("catchup", None)
            return dates if facts["kind"] == "none" else {"schedule": {"assets": _assets(converter)}} | dates
        name = next((name for name in _SCHEDULE_ARGUMENTS if name in dag.facts["arguments"]), "schedule")
        return {"schedule": converter.argument(name, dag.facts["timetable"], Holder("", dag.span))} | dates
    except CannotCarryError as error:
        message = f"the schedule of {quoted(dag.id)} cannot be converted: {error}"
        raise Mistake(dag.span, "import-failed", message) from None


def _assets(converter: Converter) -> object:
    facts = converter.dag.facts
    written = facts["arguments"].get("schedule") if plain(facts["schedule"])["kind"] == "assets" else None
    assets = as_assets(converter.argument("schedule", written or facts["assets"], Holder("", converter.dag.span)))
    return assets["all"] if isinstance(assets, dict) and "all" in assets else assets


def _dates(dag: LoadedDag, zone_name: str, needs_start: bool) -> Data:
    dates: Data = {} if zone_name == "UTC" else {"timezone": zone_name}
    for key in ("start", "end"):
        if moment := dag.date(key):
            dates[key] = written_date(wall_time(moment, zone(zone_name)))
        elif key == "start" and needs_start:
            dates[key] = _LONG_AGO.date()
    return dates | {"catchup": True} if plain(dag.facts["catchup"]) and dag.date("start") else dates
