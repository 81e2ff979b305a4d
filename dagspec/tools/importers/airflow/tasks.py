"""Converts one loaded task: to `bash`, `python` or `sql` where they mean the same, and otherwise to `operator`."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from datetime import timedelta
from functools import partial
from typing import Any

from dagspec.client.dag_folder.model import Json, LoadedTask, plain
from dagspec.diagnostics import Mistake, quoted
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.support.durations import show_duration
from dagspec.tools.importers.airflow.bash_functions import (
    DECORATED_BASH,
    OF_THE_CALL,
    fixed_command,
    operator_for_functions,
    returns_a_script,
)
from dagspec.tools.importers.airflow.tasks_module import CannotCarryError
from dagspec.tools.importers.airflow.values import Converter, Holder, as_assets, as_prose
from dagspec.tools.importers.specs.arguments import (
    BASE_OPERATOR_ARGUMENTS,
    bash_action,
    lenient,
    sql_action,
    with_text_arguments,
)
from dagspec.tools.importers.specs.dump import Data, is_special, map_scalars
from dagspec.tools.importers.specs.waits import take_times

# Saves a template file's text beside the spec, and returns the path that it got there.
SaveFile = Callable[[str, str], str]

_PART_OF_THE_GRAPH = ("trigger_rule", "is_setup", "is_teardown", "on_failure_fail_dagrun")
# TaskFlow passes these whether or not the author did.
_EMPTY_IN_EVERY_CALL = ("op_args", "op_kwargs", "multiple_outputs")
# The arguments of a sensor that a wait's own keys replace.
REPLACED_BY_A_WAIT = frozenset(
    """external_dag_id external_task_id external_task_ids external_task_group_id execution_delta execution_date_fn
    allowed_states failed_states skipped_states mode deferrable check_existence soft_fail poll_interval""".split()  # noqa: SIM905
)
_OF_EVERY_SENSOR = ("timeout", "poke_interval", "exponential_backoff", "max_wait", "silent_fail", "outlets")
_WOULD_ALWAYS_RUN = (
    "its 'pre_execute', which @task.run_if and @task.skip_if set too, cannot be moved, and may keep it from running; "
    "take that off for the import, and write it in the spec as 'requires'"
)
_OF_BASH = (DECORATED_BASH, "BashOperator")
_SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FILE_SUFFIXES = (".sh", ".bash", ".sql", ".json")
_SETTING_TYPES = {"retries": int, "priority": int, "pool": str, "queue": str, "doc": str}


def convert_task(task: LoadedTask, inherited: Json, converter: Converter, save_file: SaveFile) -> Data:
    """Returns a task's keys, except `id`, `needs` and `trigger_rule`. `inherited` are its groups' `default_args`."""
    facts, holder = task.facts, _holder_of(task)
    kind, given = _stock_class(plain(facts["plain_class"])), _given_to(task, inherited, converter)
    if kind == DECORATED_BASH:
        kind, given = _without_bash_decorator(task, given, converter)
    try:
        expansion = expansion_of(facts, holder, converter)
        is_python = kind == "PythonOperator" and (facts["is_decorated"] or not expansion) and _is_named(given)
        action: Data | None = _python(given, facts, holder, converter) if is_python else None
        if "python_callable" in given:
            # Without its function the task is nothing, so that is never left out.
            converter.argument("python_callable", given["python_callable"], holder)
        arguments = converter.arguments(given, holder)
        if "pre_execute" in given and "pre_execute" not in arguments:
            raise CannotCarryError(_WOULD_ALWAYS_RUN)
        with_files = partial(_with_files, files=_template_files(facts, arguments), save_file=save_file)
        # A mapping that Airflow does not render, such as `params`, may hold a file's name as a name.
        arguments = {
            name: with_files(value) if name in holder.templated or not isinstance(value, dict) else value
            for name, value in arguments.items()
        }
        if action and "args" in action:
            action["args"] = with_files(action["args"])
        expansion = {key: with_files(items) for key, items in expansion.items()}
        action = action or _built_in(kind, arguments, expansion)
        if action is None:
            action = {"operator": _operator(kind, task, expansion, converter)}
    except CannotCarryError as error:
        raise Mistake(task.span, "import-failed", f"{quoted(task.id)} cannot be converted: {error}") from None
    if facts["is_decorated"] and facts["plain_class"] == facts["class"] and kind not in _OF_BASH:
        arguments = {"op_args": [], "op_kwargs": {}} | arguments
    step = action | expansion | take_settings(arguments)
    if not plain(converter.dag.facts["settings"]).get("render_template_as_native_obj"):
        step = with_text_arguments(step)
    if isinstance(arguments.get("outlets"), list) and arguments["outlets"]:
        step["produces"] = as_assets(arguments.pop("outlets"))
    return step | {"with": arguments} if arguments else step


def _given_to(task: LoadedTask, inherited: Json, converter: Converter) -> Json:
    """Returns the arguments that the author gave the task, directly or through `default_args`."""
    facts = task.facts
    given = {name: value for name, value in (inherited | facts["arguments"]).items() if name not in _PART_OF_THE_GRAPH}
    own_defaults = given.pop("default_args", None)
    if isinstance(own_defaults, dict):
        given = {name: value for name, value in own_defaults.items() if name in facts["takes"]} | given
    if given.pop("wait_for_downstream", False):
        advice = "write waits_for: {task: ..., run: previous} in its place"
        converter.leave_out("wait_for_downstream", _holder_of(task), advice)
        given["depends_on_past"] = True
    if facts["is_decorated"]:
        return {name: value for name, value in given.items() if value or name not in _EMPTY_IN_EVERY_CALL}
    return given


def _without_bash_decorator(task: LoadedTask, given: Json, converter: Converter) -> tuple[str, Json]:
    """Returns the class and the arguments of a `@task.bash`. One whose command is fixed is a plain `BashOperator`."""
    if returns_a_script(given, converter.module):
        message = f"{quoted(task.id)} may return the name of a script, and the import does not take that file along"
        advice = "copy the script into the specs folder, and write bash: {$file: PATH}"
        converter.report.add(_holder_of(task).span, "not-carried-over", message, advice)
    command = None if task.has("is_mapped") else fixed_command(given, converter.module)
    dropped = OF_THE_CALL if command else ("multiple_outputs",)
    converter.reported |= {(task.id, name) for name in ("bash_command", *dropped)}
    kept = {name: value for name, value in given.items() if name not in dropped}
    return ("BashOperator", {"bash_command": command} | kept) if command else (DECORATED_BASH, kept)


def _operator(kind: str, task: LoadedTask, expansion: Data, converter: Converter) -> str:
    """Returns the dotted name of the task's operator class."""
    if kind == DECORATED_BASH:
        if "expand_kwargs" in expansion:
            raise CannotCarryError("a @task.bash can be expanded over named arguments only")
        return operator_for_functions(list(expansion.get("expand", ())), converter.module, converter.major)
    is_from_decorator = kind == "BashOperator" and task.has("is_decorated")
    return "BashOperator" if is_from_decorator else converter.name_of(task.facts["plain_class"], task.id)


def convert_sensor(task: LoadedTask, inherited: Json, converter: Converter) -> Data:
    """Returns the keys that a sensor's other arguments add to the wait that takes its place."""
    # Those of a subclass are used up by its constructor. What it made of them shows in its settings.
    known = {*BASE_OPERATOR_ARGUMENTS, *SETTING_ARGUMENTS.values(), *_OF_EVERY_SENSOR} - {*REPLACED_BY_A_WAIT}
    given = {name: value for name, value in (inherited | task.facts["arguments"]).items() if name in known}
    for name in ("timeout", "poke_interval"):
        if name in given or name in converter.dag.facts["default_args"] or not _stock_class(plain(task.facts["class"])):
            given[name] = task.facts["settings"][name]
    arguments = converter.arguments(given, _holder_of(task))
    keys = take_times(arguments)
    if isinstance(arguments.get("pool"), str):
        keys["pool"] = arguments.pop("pool")
    if outlets := arguments.pop("outlets", None):
        keys["produces"] = as_assets(outlets)
    return keys | {"with": arguments} if arguments else keys


def _holder_of(task: LoadedTask) -> Holder:
    return Holder(task.id, task.span, plain(task.facts["templated"]))


def _stock_class(code: Json) -> str:
    """Returns the name of an operator class that comes with Airflow, and "" for any other."""
    module, _, name = str(code.get("$ref")).rpartition(".")
    return name if module.startswith("airflow.") and not code.get("is_helper") else ""


def expansion_of(facts: Json, holder: Holder, converter: Converter) -> Data:
    """Returns the `expand` or `expand_kwargs` of a task or a group, if it has one."""
    return {key: converter.value(facts[key], holder.id, True) for key in ("expand", "expand_kwargs") if key in facts}


def _is_named(given: Json) -> bool:
    function = given.get("python_callable")
    return isinstance(function, dict) and ("$ref" in function or "$local" in function)


def bound_arguments(held: Json, signature: Json) -> tuple[Json, Json]:
    """Returns `op_args` and `op_kwargs`, with positional ones named if possible, and without unknown keywords."""
    positional, named = held.get("op_args") or [], held.get("op_kwargs") or {}
    is_data = isinstance(positional, list) and isinstance(named, dict) and not is_special(named)
    if not (is_data and signature):
        return positional, named
    named = {name: value for name, value in named.items() if signature["named"] is None or name in signature["named"]}
    if len(positional) > len(signature["positional"]):
        return positional, named
    return [], dict(zip(signature["positional"], positional, strict=False)) | named


def _python(given: Json, facts: Json, holder: Holder, converter: Converter) -> Data:
    """Takes the function and its arguments out of `given`, and returns a `python` task, or {} if it cannot be one."""
    positional, named = bound_arguments(given, plain(facts["signature"]))
    if not isinstance(named, dict) or is_special(named):
        return {}
    try:
        action: Data = {"python": converter.name_of(given["python_callable"], holder.id.rpartition(".")[2])}
    except CannotCarryError:
        if facts["is_decorated"]:
            raise
        return {}
    for name in ("python_callable", "op_args", "op_kwargs", "provide_context"):
        given.pop(name, None)
    if positional:
        given["op_args"] = positional
    args = converter.arguments(named, holder._replace(templated=named))
    if any((holder.id, name) in converter.reported for name in named):
        converter.reported.add((holder.id, "op_kwargs"))
    return action | {"args": args} if args else action


def _built_in(kind: str, arguments: Data, expansion: Data) -> Data | None:
    """Returns the keys of an empty, `bash` or `sql` task, taking them out of `arguments`, or None if it is none."""
    if kind == "EmptyOperator" and not expansion:
        return {}
    if kind == "BashOperator" and _is_program(arguments.get("bash_command")) and _is_plain_env(arguments, expansion):
        return bash_action(arguments)
    sql = arguments.get("sql")
    are_statements = all(map(_is_program, sql)) if sql and isinstance(sql, list) else _is_program(sql)
    if kind == "SQLExecuteQueryOperator" and are_statements and isinstance(arguments.get("conn_id"), str):
        return sql_action(arguments)
    return None


def _is_program(value: Any) -> bool:
    """Tells whether the value is a command or a statement itself, and not the name of a file that was not found."""
    if isinstance(value, dict):
        return "$file" in value
    return isinstance(value, str) and bool(value.strip()) and not value.endswith(_FILE_SUFFIXES)


def _is_plain_env(arguments: Data, expansion: Data) -> bool:
    """Tells whether `env` fits the `env` key of a `bash` task: fixed strings, under names that a shell accepts."""
    env = arguments.get("env") or {}
    is_expanded = "expand_kwargs" in expansion or "env" in expansion.get("expand", ())
    is_text = isinstance(env, dict) and all(_SHELL_NAME.fullmatch(name) and isinstance(env[name], str) for name in env)
    return is_text and not is_expanded


def _template_files(facts: Json, arguments: Data) -> dict[str, str]:
    """Returns the text of each template file by its name. A script is to go on after a failing line, as it did."""
    files: dict[str, str] = plain(facts["files"])
    return {name: lenient(text) if name == arguments.get("bash_command") else text for name, text in files.items()}


def _with_files(value: Any, files: dict[str, str], save_file: SaveFile) -> Any:
    """Replaces each template file's name with a `$file`, since the output folder has no template files."""
    return map_scalars(value, lambda name: {"$file": save_file(name, files[name])} if name in files else name)


def take_settings(arguments: Data, but: Container[str] = ()) -> Data:
    """Takes out the arguments that have a key of their own, such as `retries`, and returns them under those keys."""
    settings = {}
    for key, argument in SETTING_ARGUMENTS.items():
        if argument not in but and (setting := _as_setting(key, arguments.get(argument))) is not None:
            settings[key] = setting
            del arguments[argument]
    return settings


def take_defaults(arguments: Data, but: Container[str]) -> Data:
    """Takes the settings out of `default_args`, and returns them as `defaults`.

    A setting goes under `with` there if its value fits no key, or if it is in `but`, as some task has it under `with`.
    """
    defaults = take_settings(arguments, but)
    unfit = {name: arguments.pop(name) for name in SETTING_ARGUMENTS.values() if name in arguments}
    unfit = {name: value for name, value in unfit.items() if value is not None}
    return defaults | {"with": unfit} if unfit else defaults


def _as_setting(key: str, value: Any) -> Any:
    if key.startswith("on_"):
        return as_callbacks(value)
    if key == "depends_on_past" and isinstance(value, int):
        return bool(value)
    if key in _SETTING_TYPES:
        if type(value) is not _SETTING_TYPES[key] or value == "":
            return None
        return as_prose(value) if key == "doc" else value
    return as_duration(value)


def as_duration(value: Any) -> str | None:
    if isinstance(value, (int, float)):
        return show_duration(timedelta(seconds=value))
    return value.get("$duration") if isinstance(value, dict) else None


def as_callbacks(value: Any) -> Any:
    """Returns one callback or a list of them as a spec writes it, or None if the value is neither."""
    if isinstance(value, list):
        callbacks = [as_callbacks(inner) for inner in value]
        return callbacks if callbacks and all(callbacks) else None
    if not isinstance(value, dict):
        return None
    if value.get("$object") == "functools.partial" and len(value["args"]) == 1 and "$ref" in value["args"][0]:
        return {"python": value["args"][0]["$ref"], "args": value.get("with", {})}
    return value.get("$ref") or (value if "$object" in value else None)
