"""Converts what a loaded DAG says for itself, apart from its tasks."""

from __future__ import annotations

from typing import Any

from dagspec.client.dag_folder.outside import Json, in_words, reads_in
from dagspec.diagnostics import Mistake, quoted
from dagspec.language.spec.params import KEYWORDS
from dagspec.runtime.schedules import Schedule
from dagspec.tools.importers.airflow.graph import NOT_FOR_GENERATED_TASKS, arguments_under_with
from dagspec.tools.importers.airflow.references import GETENV
from dagspec.tools.importers.airflow.settings import as_callbacks, as_duration, take_defaults
from dagspec.tools.importers.airflow.timing import convert_timing
from dagspec.tools.importers.airflow.values import Holder, Values, as_prose
from dagspec.tools.importers.specs.dump import Data, OneLine
from dagspec.tools.importers.specs.steps import Steps

_SAID_OTHERWISE = {"schedule", "schedule_interval", "timetable", "start_date", "end_date", "catchup", "auto_register"}


def _of_type(kind: type) -> Any:
    return lambda value: value if type(value) is kind else None


def _tags(value: Any) -> Any:
    tags = value.get("args", [None])[0] if isinstance(value, dict) and value.get("$object") == "builtins.set" else value
    return tags if isinstance(tags, list) and all(isinstance(tag, str) for tag in tags) else None


# Each argument of `DAG(...)` that has a key, with that key and what gives its value, or None if it does not fit.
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


def refuse_outside_structure(values: Values) -> None:
    """Raises a mistake if the ids, edges or dates hold what was read while parsing. None of those can be left out."""
    dag = values.dag
    parts = {
        "its id": dag.facts["id"],
        "when it runs": [dag.facts[key] for key in ("schedule", "timezone", "start", "end", "catchup")],
    }
    parts["its tasks and edges"] = [
        [[task[key] for key in ("id", "group", "upstream", "trigger_rule")] for task in dag.facts["tasks"]],
        [group["id"] for group in dag.facts["groups"]],
    ]
    for what, facts in parts.items():
        reads = reads_in(facts)
        if secret := reads_in(facts, only_secrets=True):
            message = f"this DAG takes {what} from {in_words(secret)}, whose value is never written into a spec"
            advice = "write the value into the file for the import, and then use ${{ vars.NAME }} in the spec"
            raise Mistake(dag.span, "import-failed", message, advice)
        if reads:
            message = f"{quoted(dag.id)} takes {what} from {in_words(reads)}, and the spec has what holds here"
            values.report.add(
                dag.span,
                "not-carried-over",
                message,
                "import with the value that production has; to vary it, use ${{ vars.NAME }} and --env",
            )


def convert_workflow(values: Values, schedule: Schedule | None, steps: Steps) -> Data:
    """Returns all the keys of the spec but `tasks`. It comes after the tasks, which may need a macro."""
    facts, holder = values.dag.facts, Holder("", values.dag.span)
    timing = convert_timing(values, schedule)
    given = {name: value for name, value in facts["arguments"].items() if name not in {*_SAID_OTHERWISE, "params"}}
    arguments = {
        name: value for name, value in values.arguments(given, holder).items() if value not in (None, "", [], {})
    }
    keys: Data = {}
    for argument, (key, fit) in _KEYS.items():
        if (value := fit(arguments.get(argument))) is not None:
            keys[key] = value
            del arguments[argument]
    shared = _default_args(values, holder)
    if isinstance(shared.get("owner"), str) and shared["owner"]:
        keys["owner"] = shared.pop("owner")
    keys |= _params(values, holder, arguments)
    if defaults := take_defaults(shared, but=arguments_under_with(steps)):
        keys["defaults"] = defaults
    if shared:
        arguments["default_args"] = shared
    if values.uses_getenv:
        arguments["user_defined_macros"] = {GETENV: {"$ref": "os.getenv"}} | arguments.get("user_defined_macros", {})
    spec = {key: keys.pop(key) for key in _FIRST_KEYS if key in keys} | timing | keys
    return spec | {"with": arguments} if arguments else spec


def _default_args(values: Values, holder: Holder) -> Data:
    """Converts the `default_args` that reach some task, other than those that the spec says in another way."""
    dag = values.dag
    tasks = [task.facts for task in dag.tasks.values()]
    taken = {name for task in tasks for name in task["takes"]}
    taken -= {"trigger_rule", "params", "start_date", "end_date", *NOT_FOR_GENERATED_TASKS}
    shared: Json = {name: value for name, value in dag.facts["default_args"].items() if name in taken}
    rendered = [name for name in shared if all(name in task["templated"] for task in tasks if name in task["takes"])]
    return values.arguments(shared, holder._replace(templated=rendered))


def _params(values: Values, holder: Holder, arguments: Data) -> Data:
    """Returns the `params` key. If that cannot say one of them, they all go into `arguments` as objects."""
    params = values.arguments(values.dag.facts["settings"]["params"], holder)
    if any(("", name) in values.reported for name in values.dag.facts["settings"]["params"]):
        values.reported.add(("", "params"))
    schemas = {name: param.get("with", {}) if "$object" in param else None for name, param in params.items()}
    if not all(schema and schema.keys() <= KEYWORDS.keys() and _is_json(schema) for schema in schemas.values()):
        arguments["params"] = params
        return {}
    return {"params": {name: _param(schema or {}) for name, schema in schemas.items()}} if params else {}


def _param(schema: Data) -> Any:
    if list(schema) == ["default"] and not isinstance(schema["default"], dict):
        return schema["default"]
    return OneLine(schema) if len(str(schema)) < 100 and "\\n" not in str(schema) else dict(schema)


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(not key.startswith("$") and _is_json(inner) for key, inner in value.items())
    return all(map(_is_json, value)) if isinstance(value, list) else True
