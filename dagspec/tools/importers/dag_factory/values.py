"""Converts dag-factory's values, callbacks and operator arguments into those of a spec."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta
from pathlib import PurePosixPath
from typing import Any

import yaml

from dagspec.diagnostics import Mistake, Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.support.durations import parse_duration, show_duration
from dagspec.tools.importers.specs.dump import Data, literal

_VARIABLE = re.compile(r"\$(\w+|\{\w+\})")
_TIMEDELTA_UNITS = ("days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")
_DURATIONS = ("retry_delay", "timeout")
_OTHER_DURATIONS = ("max_retry_delay", "sla", "execution_delta")
_OTHER_FUNCTIONS = (
    "on_execute_callback",
    "on_skipped_callback",
    "python_callable",
    "execution_date_fn",
    "response_check",
)
_UNSUPPORTED = {
    "wait_for_downstream": "write waits_for: {task: ..., run: previous} for the tasks that must have succeeded",
    "variables_as_arguments": "write {{ var.value.NAME }} in a templated argument",
}


class PythonName(str):
    """The dotted name that a `!!python/name:` tag gives."""


class ModuleFile(str):
    """The path of a Python file, with the name that it is to have as a module."""

    module: str

    def __new__(cls, path: str, module: str = "") -> ModuleFile:
        file = super().__new__(cls, path)
        file.module = module
        return file


def variables_in(text: str) -> list[re.Match[str]]:
    """Returns each `$NAME` and `${NAME}`, which dag-factory replaced with the environment's value."""
    return [variable for variable in _VARIABLE.finditer(text) if not variable[1].strip("{}").isdigit()]


def scalar(node: Node) -> Any:
    """Returns the node's value as dag-factory reads it, which is YAML 1.1: `no` is false and `010` is eight."""
    if not node.plain or not node.is_scalar:
        return node.value
    try:
        value = yaml.safe_load(node.plain)
    except (yaml.YAMLError, ValueError):
        return node.plain
    return node.plain if isinstance(value, (str, list, dict)) else value


def text_of(node: Node) -> str:
    """Returns a name or another scalar as it was typed. It raises a Mistake for a list, a mapping or nothing."""
    if not node.is_scalar:
        raise Mistake(node.span, "import-failed", f"expected a text here, but found {node.describe()}")
    return str(node.text)


class Keys:
    """Holds a mapping whose entries are taken out as they are converted, so that the rest can be reported."""

    def __init__(self, node: Node | None, report: Report) -> None:
        if node and node.value is not None and not isinstance(node.value, dict):
            raise Mistake(node.span, "import-failed", f"expected a mapping here, but found {node.describe()}")
        self.left: dict[str, Node] = dict(node.value or {}) if node else {}
        self.report = report

    def take(self, *names: str) -> Node | None:
        """Removes these keys, which all mean the same, and returns the node of the first that has a value."""
        nodes = [self.left.pop(name) for name in names if name in self.left]
        for extra in nodes[1:]:
            self.leave_out(extra, "another key here says the same")
        return next((node for node in nodes if node.value is not None), None)

    def leave_out(self, node: Node, reason: str) -> None:
        """Reports that this entry is not carried over, and why."""
        self.report.add(node.key_span, "not-carried-over", f"{quoted((node.key or node).text)} is left out: {reason}")

    def function(self, name: str) -> str | None:
        """Takes the key `NAME`, or `NAME_name` with `NAME_file`, and returns the dotted name of the function."""
        if f"{name}_name" in self.left and f"{name}_file" in self.left:
            function, file = self.left.pop(f"{name}_name"), self.left.pop(f"{name}_file")
            if empty := next((node for node in (function, file) if node.value is None), None):
                raise Mistake(empty.key_span, "import-failed", "a function needs both its name and its file")
            path = PurePosixPath(text_of(file))
            module = file.value.module if isinstance(file.value, ModuleFile) else path.stem
            message = f"functions of this file are now named as those of the module {quoted(module)}"
            advice = f"put {path.name} beside the specs" + ("" if module == path.stem else f", as {module}.py")
            self.report.add(file.span, "not-carried-over", message, advice)
            if name not in self.left:
                return f"{module}.{text_of(function)}"
        return str(self.left.pop(name).text) if name in self.left and self.left[name].is_scalar else None


def convert(node: Node, report: Report, is_shell: bool = False) -> Any:
    """Returns any value as a spec writes it. `is_shell` says that `$NAME` in it is meant for a shell."""
    if isinstance(node.value, list):
        return [convert(item, report) for item in node.value]
    if isinstance(node.value, dict):
        if node.get("__type__"):
            return _object(node, report)
        _report_keys_that_become_text(node, report)
        return {key: convert(inner, report) for key, inner in node.value.items()}
    value = scalar(node)
    if isinstance(value, datetime):
        return {"$object": "pendulum.parse", "args": [value.isoformat()]}
    if isinstance(value, date):
        return {"$object": "datetime.date", "args": [value.year, value.month, value.day]}
    if not isinstance(value, str):
        return value
    if isinstance(value, PythonName):
        return {"$ref": str(value)}
    for variable in () if is_shell else variables_in(value):
        message = (
            f"{variable[0]} stays as it is written: dag-factory put in the environment's value, and a build does not"
        )
        advice = "write ${{ vars.NAME }} and define it in dagspec.yaml"
        report.add(node.span_of(variable[0]), "not-carried-over", message, advice)
    return literal(str(value))


def _report_keys_that_become_text(mapping: Node, report: Report) -> None:
    for inner in mapping.value.values():
        if inner.key and not isinstance(key := scalar(inner.key), str):
            message = f"this key was {key!r} in dag-factory, and is text in a spec"
            advice = "if the code looks it up so, write the mapping as {$object: builtins.dict, args: [[[KEY, VALUE]]]}"
            report.add(inner.key_span, "not-carried-over", message, advice)


def _object(node: Node, report: Report) -> Any:
    """Converts a mapping with `__type__`, which is how dag-factory makes a Python object."""
    keys = Keys(node, report)
    kind, args = text_of(node.value["__type__"]), keys.take("__args__")
    del keys.left["__type__"]
    if kind == "builtins.list" and "items" in keys.left:
        return convert(keys.left["items"], report)
    if kind == "datetime.timedelta":
        return {"$duration": duration(node)}
    made: Data = {"$object": kind}
    if args:
        if not isinstance(args.value, list):
            raise Mistake(args.span, "import-failed", f"expected a list here, but found {args.describe()}")
        made["args"] = convert(args, report)
    if keys.left:
        made["with"] = {name: convert(value, report) for name, value in keys.left.items()}
    return made


def duration(node: Node) -> str:
    """Converts seconds, words or a `datetime.timedelta` object into a duration as a spec writes it."""
    value = scalar(node)
    try:
        if isinstance(value, dict) and node.at("__type__").text == "datetime.timedelta":
            named = {unit: scalar(value[unit]) for unit in value if unit in _TIMEDELTA_UNITS}
            positional = node.at("__args__").children() if "__args__" in value else ()
            return show_duration(timedelta(*map(scalar, positional), **named))
        seconds: Any = parse_duration(f"{value}s" if value.isdigit() else value) if isinstance(value, str) else value
        return show_duration(timedelta(seconds=seconds))
    except (TypeError, ValueError, OverflowError):
        raise Mistake(node.span, "import-failed", f"cannot read {node.describe()} as a duration") from None


def callback(keys: Keys, name: str) -> Any:
    """Takes the callback of this name, and returns it as a spec writes it, or None if there is none."""
    if function := keys.function(name):
        return function
    node = keys.take(name)
    return _callback(node, keys.report) if node else None


def _callback(node: Node, report: Report) -> Any:
    if isinstance(node.value, list):
        return [_callback(item, report) for item in node.value]
    if isinstance(node.value, PythonName):
        return str(node.value)
    if not node.get("callback"):
        return convert(node, report)
    function = text_of(node.value["callback"])
    arguments = {name: convert(value, report) for name, value in node.value.items() if name != "callback"}
    # dag-factory imports it to see whether it is a notifier. Here its name has to tell.
    if ".notifications." in function or function.rpartition(".")[2][:1].isupper():
        return {"$object": function, "with": arguments}
    return {"python": function, "args": arguments} if arguments else function


def take_settings(keys: Keys) -> Data:
    """Takes the arguments that have their own key in a spec, such as `retries`, and returns them under those keys."""
    settings: Data = {}
    for name, argument in {"trigger_rule": "trigger_rule", **SETTING_ARGUMENTS}.items():
        if name.startswith("on_"):
            settings[name] = callback(keys, argument)
        elif node := keys.take(argument, f"{argument}_sec", f"{argument}_secs"):
            settings[name] = duration(node) if name in _DURATIONS else convert(node, keys.report)
    return {name: value for name, value in settings.items() if value is not None}


def take_the_rest(keys: Keys) -> Data:
    """Takes all the arguments that are left, and returns them as they would go under `with`."""
    arguments: Data = {}
    for name in _OTHER_DURATIONS:
        if node := keys.take(name, f"{name}_sec", f"{name}_secs"):
            arguments[name] = {"$duration": duration(node)}
    functions = {name: keys.function(name) for name in _OTHER_FUNCTIONS}
    functions |= {name: keys.function(f"{name}_check") for name in ("success", "failure")}
    arguments |= {name: {"$ref": function} for name, function in functions.items() if function}
    for name, node in list(keys.left.items()):
        if name in _UNSUPPORTED or name.endswith("_lambda"):
            keys.leave_out(node, _UNSUPPORTED.get(name, "move the lambda into a module, and name it with {$ref: ...}"))
        elif name.endswith("_callback") and node.get("callback"):
            arguments[name] = _as_object(callback(keys, name))
        else:
            arguments[name] = convert(node, keys.report, is_shell=name == "bash_command")
    keys.left.clear()
    return arguments


def _as_object(made: str | Data) -> Data:
    """Returns a converted callback in the form that an argument under `with` needs."""
    if isinstance(made, str):
        return {"$ref": made}
    if "python" in made:
        return {"$object": "functools.partial", "args": [{"$ref": made["python"]}], "with": made["args"]}
    return made
