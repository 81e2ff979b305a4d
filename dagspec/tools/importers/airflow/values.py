"""Converts the values of a loaded DAG into those of a spec. `dag_folder/inside/values.py` lists their forms.

A value from the environment, a Variable or a Connection may be a secret, so the spec gets only a reference to it.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from dagspec.client.dag_folder.model import Json, LoadedDag, OutsideValue, Read, ReadPart, in_words, plain, reads_in
from dagspec.diagnostics import Mistake, Note, Report, Span, quoted
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.support.durations import show_duration
from dagspec.support.zones import zone_names
from dagspec.tools.importers.airflow.portability import has_local_path, local_path_mistake
from dagspec.tools.importers.airflow.tasks_module import CannotCarryError, TasksModule
from dagspec.tools.importers.specs.dump import Data, OneLine, literal, nested, one_line_if_short
from dagspec.tools.importers.specs.steps import Link, StepPath

_SCALAR_FORMS = {"$seconds", "$moment", "$output", "$item", "$param", "$ref", "$opaque"}
_WHICH_CODE = ("$local", "line")
_ASSET_CLASSES = {"airflow.datasets.Dataset", "airflow.sdk.Asset"}
_QUANTIFIERS = {"DatasetAll": "all", "AssetAll": "all", "DatasetAny": "any", "AssetAny": "any"}
# Jinja cannot read the environment by itself, so a spec that needs to gets this macro.
GETENV = "getenv"
_INSIDE_JINJA = re.compile(r"\{\{(?!.*\}\})|\{%(?!.*%\})|\{%-?\s*raw(?!.*endraw)", re.DOTALL)


class _LocalPathError(CannotCarryError):
    def __init__(self) -> None:
        super().__init__("it has a path of this machine, which is another where Airflow runs")


class Holder(NamedTuple):
    """Names the DAG, group or task whose arguments are converted. For a DAG, `id` is empty."""

    id: str
    span: Span
    # The arguments in which Airflow renders Jinja.
    templated: Container[str] = ()


@dataclass
class Converter:
    """Converts the values of one DAG, and records which modules they need and what was left out."""

    dag: LoadedDag
    module: TasksModule
    paths: Mapping[str, StepPath]
    major: int
    report: Report
    uses_getenv: bool = False
    # The user's modules that the spec names, and that stay in the DAGs folder.
    helpers: set[str] = field(default_factory=set)
    # The top-level modules of all that the spec names.
    modules: set[str] = field(default_factory=set)
    # Why each argument that the spec lacks is left out, by the argument's name.
    left_out: dict[str, Note] = field(default_factory=dict)
    # The arguments that the comparison skips, by their holder's id and their name. Most were reported already.
    reported: set[tuple[str, str]] = field(default_factory=set)

    def arguments(self, given: Json, holder: Holder) -> Data:
        """Converts arguments, and reports and leaves out those that a spec cannot hold."""
        converted = {}
        for name, value in given.items():
            try:
                converted[name] = self.argument(name, value, holder)
            except _LocalPathError:
                # Without the argument, the task would work on something else.
                raise local_path_mistake(self._named(name, holder), holder.span) from None
            except CannotCarryError as error:
                self.leave_out(name, holder, str(error))
        return converted

    def argument(self, name: str, value: Json, holder: Holder) -> Any:
        """Converts one argument. If it cannot be written as data, its expression moves into the tasks module."""
        hint, reads = f"{holder.id.rpartition('.')[2] or self.dag.id}_{name}", reads_in(_without_code(value))
        self._refuse_output_outside_a_task(name, value, holder)
        try:
            converted = self.value(value, hint, is_rendered=name in holder.templated)
        except CannotCarryError as error:
            try:
                converted = {"$ref": self.module.argument(name, holder.span.line, hint)}
            except CannotCarryError:
                if isinstance(error, _LocalPathError) or not reads or reads_in(_without_code(value), only_secrets=True):
                    raise error from None
                self._report(name, holder, f"depends on {in_words(reads)}, and is now fixed at what it is here")
                return self.value(plain(value), hint)
        if reads:
            # The spec reads the same value, so the reference is no difference.
            self.reported.add((holder.id, name))
        return converted

    def leave_out(self, name: str, holder: Holder, reason: str) -> None:
        self._report(name, holder, f"is left out: {reason}")
        self.left_out.setdefault(name, Note(holder.span, f"{self._named(name, holder)} cannot be converted: {reason}"))

    def _report(self, name: str, holder: Holder, what: str) -> None:
        self.reported.add((holder.id, name))
        self.report.add(holder.span, "not-carried-over", f"{self._named(name, holder)} {what}")

    def _named(self, name: str, holder: Holder) -> str:
        return f"{quoted(name)} of {quoted(holder.id or self.dag.id)}"

    def _refuse_output_outside_a_task(self, name: str, value: Json, holder: Holder) -> None:
        is_a_callback = name.endswith("_callback") and name in SETTING_ARGUMENTS.values()
        if holder.id in self.dag.tasks and not is_a_callback:
            return
        if source := _first_output(plain(_without_code(value))):
            what = "a callback" if is_a_callback else "an argument of a DAG or a group"
            message = f"{self._named(name, holder)} takes the output of {quoted(source)}, and in a spec {what} cannot"
            advice = f'give it the text "{{{{ ti.xcom_pull(task_ids={source!r}) }}}}" instead, and import again'
            raise Mistake(holder.span, "import-failed", message, advice)

    def value(self, value: Json, hint: str, is_rendered: bool = False) -> Any:
        """Converts any value. `hint` names a lambda in it."""
        if isinstance(value, dict) and not _SCALAR_FORMS.isdisjoint(value) and (reads := reads_in(value)):
            value = OutsideValue(plain(value), tuple(reads))
        if isinstance(value, OutsideValue):
            return self._reference(value, is_rendered)
        if isinstance(value, str) and has_local_path(value, self.dag.file):
            raise _LocalPathError
        if isinstance(value, str):
            return literal(value)
        if isinstance(value, list):
            return [self.value(inner, hint, is_rendered) for inner in value]
        if not isinstance(value, dict):
            return value
        if "$ref" in value or "$local" in value:
            return {"$ref": self.name_of(value, hint) + (".function" if value.get("is_decorated") else "")}
        if "$object" in value:
            return self._call(value, hint)
        if not _SCALAR_FORMS.isdisjoint(value):
            return self._scalar(value, is_rendered)
        return {self.value(key, hint): self.value(inner, hint, is_rendered) for key, inner in value.items()}

    def name_of(self, code: Json, hint: str) -> str:
        """Returns the dotted name of a function or class, which it moves into the module if the DAG file defines it."""
        if reads := reads_in(_without_code(code)):
            raise CannotCarryError(f"it depends on {in_words(reads)}")
        if isinstance(code, dict) and "$local" in code:
            return self.module.definition(code, hint)
        if not (isinstance(code, dict) and "$ref" in code):
            what = code.get("$opaque", "it") if isinstance(code, dict) else "it"
            raise CannotCarryError(f"a spec cannot name {what}")
        module = code["$ref"].partition(".")[0]
        self.modules.add(module)
        if code.get("is_helper"):
            self.helpers.add(module)
        return str(code["$ref"])

    def _reference(self, outside: OutsideValue, is_rendered: bool) -> Any:
        """Converts a value that came from reads: to Jinja if Airflow renders it, and otherwise to a call."""
        # The text around a read, and the default for it, are written as they are.
        written = [part.read.default if isinstance(part, ReadPart) else part for part in outside.pieces or ()]
        if any(isinstance(text, str) and has_local_path(text, self.dag.file) for text in nested(written)):
            raise _LocalPathError
        if is_rendered and (text := _as_jinja(outside)):
            self.uses_getenv |= f"{GETENV}(" in text
            return text
        if call := _as_object(outside, self.major):
            return call
        raise CannotCarryError(f"it comes from {in_words(outside.reads)}, and may be a secret")

    def _call(self, value: Json, hint: str) -> Data:
        call: Data = {"$object": self.name_of(value["$object"], hint)}
        call |= {part: self.value(value[part], hint) for part in ("args", "with") if value.get(part)}
        return one_line_if_short(call)

    def _scalar(self, value: Json, is_rendered: bool) -> Any:
        if "$seconds" in value:
            return {"$duration": show_duration(timedelta(seconds=value["$seconds"]))}
        if "$moment" in value:
            return _moment(value)
        if "$output" in value and value["$output"] in self.paths:
            return {"$output": Link(self.paths[value["$output"]])} | ({"key": value["key"]} if value["key"] else {})
        if "$item" in value:
            return {"$item": value["$item"]}
        if "$param" in value and is_rendered:
            return f"{{{{ params.{value['$param']} }}}}"
        raise CannotCarryError(f"a spec cannot hold {value.get('$opaque', 'it there')}")


def _without_code(value: Json) -> Json:
    """Returns the value without the variables that its functions use. The tasks module sets those by itself."""
    if isinstance(value, dict):
        return {
            key: _without_code(inner) for key, inner in value.items() if "$local" not in value or key in _WHICH_CODE
        }
    return [_without_code(inner) for inner in value] if isinstance(value, list) else value


def _first_output(value: Json) -> str | None:
    """Returns the id of a task whose output is somewhere in the value."""
    return next((inner["$output"] for inner in nested(value) if isinstance(inner, dict) and "$output" in inner), None)


def _moment(value: Json) -> Data:
    moment, zone = datetime.fromisoformat(value["$moment"]), value["zone"]
    if zone and zone not in zone_names():
        raise CannotCarryError(f"its time zone, {quoted(zone)}, has no IANA name")
    parts = [*moment.timetuple()[:6], moment.microsecond]
    while len(parts) > 3 and not parts[-1]:
        parts.pop()
    if not zone:
        return OneLine({"$object": "datetime.datetime", "args": parts})
    return OneLine({"$object": "pendulum.datetime", "args": parts} | ({} if zone == "UTC" else {"with": {"tz": zone}}))


def as_prose(value: Any) -> Any:
    """Returns a doc without the indent that it had in Python."""
    if not isinstance(value, str):
        return value
    text = inspect.cleandoc(value)
    return f"{text}\n" if "\n" in text else text


def as_assets(value: Any) -> Any:
    """Shortens converted assets: `Asset(uri)` becomes its URI, and `&` and `|` become `all` and `any`."""
    if isinstance(value, list):
        return [as_assets(inner) for inner in value]
    with suppress(TypeError, KeyError, ValueError):
        if quantifier := _QUANTIFIERS.get(value["$object"].rpartition(".")[2]):
            return {quantifier: as_assets(value["args"])}
        ((name, uri),) = value["with"].items()
        if value["$object"] in _ASSET_CLASSES and name in {"name", "uri"} and isinstance(uri, str):
            return uri
    return value


def _as_jinja(outside: OutsideValue) -> str | None:
    """Returns a Jinja text that renders to the value, or None if the value is not just its reads with text between."""
    if outside.pieces is None or not isinstance(outside.value, str):
        return None
    text = ""
    for piece in outside.pieces:
        if isinstance(piece, str):
            text += literal(piece)
        elif (expression := _expression(piece)) and not _INSIDE_JINJA.search(text) and not text.endswith(("$", "{")):
            text += f"{{{{ {expression} }}}}"
        else:
            return None
    return text


def _as_object(outside: OutsideValue, major: int) -> Data | None:
    """Returns a call such as `os.getenv(NAME)` that gives the value at each parse, or None if no one call does."""
    part = outside.pieces[0] if outside.pieces and len(outside.pieces) == 1 else None
    if not isinstance(part, ReadPart) or part.path:
        return None
    read = part.read
    if read.kind not in {"env", "Variable"} or read.is_json or type(outside.value) is not type(read.parts[0]["value"]):
        return None
    variable = "airflow.models.Variable.get" if major == 2 else "airflow.sdk.Variable.get"
    default = [literal(default) if isinstance(default, str) else default for default in _default(read)]
    return OneLine({"$object": "os.getenv" if read.kind == "env" else variable, "args": [read.name, *default]})


def _default(read: Read) -> list[Json]:
    """Returns the default to write, as a list of one or none. `os.getenv` has None as its default anyway."""
    return [] if read.kind == "env" and read.default == [None] else read.default


def _expression(part: ReadPart) -> str | None:
    """Returns the Jinja expression for a read, such as `var.value.bucket` or `conn.db.host`, if there is one."""
    read, path = part
    arguments = ", ".join(map(repr, [read.name, *_default(read)]))
    # None stands for a step into JSON that the file itself decodes.
    if read.kind == "setting" or None in path or (path and read.origin == "default"):
        return None
    if read.kind == "env":
        return f"{GETENV}({arguments})"
    source = "conn" if read.kind == "Connection" else "var.json" if read.is_json else "var.value"
    steps = "".join(f".{step}" if _is_a_name(step) else f"[{step!r}]" for step in path)
    is_simple = _is_a_name(read.name) and not read.default
    return f"{source}.{read.name}{steps}" if is_simple else f"{source}.get({arguments}){steps}"


def _is_a_name(step: object) -> bool:
    """Tells whether Jinja can reach the key with a dot, and would not find a method of the mapping first."""
    return isinstance(step, str) and step.isidentifier() and not hasattr(dict, step)
