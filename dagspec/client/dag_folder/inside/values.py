"""Turns any Python value into JSON. What JSON lacks becomes a mapping with one of these keys:

| Key                      | Stands for                                                                  |
|--------------------------|-----------------------------------------------------------------------------|
| `$seconds`               | A timedelta                                                                 |
| `$moment`, with `zone`   | A datetime, by its wall time                                                |
| `$output`, with `key`    | A task's output                                                             |
| `$item`                  | An argument of a mapped group                                               |
| `$param`                 | A param that a `@dag` function hands on                                     |
| `$ref`                   | What can be imported by this dotted name. `is_helper` if it is the user's.  |
| `$local`                 | The function or class of this name in the DAG file, at `line`               |
| `$object`, `args`, `with` | What a call gives                                                          |
| `$opaque`                | Anything else, in words                                                     |
"""

from __future__ import annotations

import inspect
import re
import sys
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from enum import Enum
from functools import partial
from pathlib import PurePath
from typing import Any

from .compat import attribute, is_a
from .recording import Current

_DEEPEST = 30
_ABSENT: Any = object()
_KEYS = {"$seconds", "$moment", "$output", "$item", "$param", "$ref", "$local", "$object", "$opaque"}
# A spec would take these keys for its own special values.
_KEYS |= {"$duration", "$file"}
# The attributes that hold a constructor's argument under another name.
_ATTRIBUTES = {"cron": "expression", "datasets": "dataset_condition", "assets": "asset_condition", "target": "name"}


def zone_name(zone: Any) -> str:
    """Returns a zone's IANA name, or its offset if it has no name."""
    if isinstance(zone, str):
        return zone
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or getattr(zone, "name", None) or str(zone)
    if name in {"+00:00", "tzutc()", "utc"}:
        return "UTC"
    # IANA has a zone for each whole hour, whose name has the other sign.
    hours = re.fullmatch(r"(?:UTC)?([+-]\d\d):00", str(name))
    return f"Etc/GMT{-int(hours[1]):+d}" if hours else str(name)


def _call(name: str, *args: Any) -> dict[str, Any]:
    return {"$object": {"$ref": name}, "args": list(args)}


def encode(value: Any, depth: int = 0) -> Any:
    """Returns the value as JSON. A tuple that is a whole argument becomes a list."""
    if isinstance(value, Enum):
        is_airflows_text = isinstance(value, str) and type(value).__module__.startswith("airflow.")
        return value.value if is_airflows_text else {"$object": encode(type(value)), "args": [encode(value.value)]}
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        return {"$opaque": "a text that is not Unicode"}
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if depth > _DEEPEST:
        return {"$opaque": "a value that is nested too deeply"}
    for encoder in (_collection, _of_time, _of_airflow, _code):
        if (encoded := encoder(value, depth)) is not None:
            return encoded
    return _object(value, depth)


def _collection(value: Any, depth: int) -> Any:
    inner = partial(encode, depth=depth + 1)
    if isinstance(value, dict):
        if all(type(key) is str and key not in _KEYS for key in value):
            return {key: inner(item) for key, item in value.items()}
        return _call("builtins.dict", [[inner(key), inner(item)] for key, item in value.items()])
    if isinstance(value, (list, range)) or (type(value) is tuple and not depth):
        return list(map(inner, value))
    if type(value) is tuple:
        return _call("builtins.tuple", list(map(inner, value)))
    if isinstance(value, (set, frozenset)):
        return _call("builtins.set", sorted(map(inner, value), key=str))
    if isinstance(value, PurePath) and type(value).__module__.startswith("pathlib"):
        return _call("pathlib.Path", str(value))
    return None


def _of_time(value: Any, depth: int) -> Any:
    if isinstance(value, timedelta):
        # A spec's durations are not written as finely as this.
        if value.microseconds % 1000:
            return _call("datetime.timedelta", value.days, value.seconds, value.microseconds)
        return {"$seconds": value.total_seconds()}
    if isinstance(value, datetime):
        return {"$moment": value.replace(tzinfo=None).isoformat(), "zone": value.tzinfo and zone_name(value.tzinfo)}
    if isinstance(value, date):
        return _call("datetime.date", value.year, value.month, value.day)
    if isinstance(value, time) and not value.tzinfo:
        return _call("datetime.time", value.hour, value.minute, value.second)
    if not isinstance(value, tzinfo):
        return None
    if ":" in zone_name(value):
        return _call("pendulum.timezone", (value.utcoffset(None) or timedelta()) // timedelta(seconds=1))
    return _call("pendulum.timezone", zone_name(value))


def _of_airflow(value: Any, depth: int) -> Any:
    kind = type(value)
    if is_a(kind, "PlainXComArg", "OutputOf"):
        task_id = value.task_id if is_a(kind, "OutputOf") else value.operator.task_id
        return {"$output": task_id, "key": None if value.key == "return_value" else value.key}
    if is_a(kind, "XComArg"):
        return {"$opaque": "an output that is mapped, zipped or joined"}
    if is_a(kind, "MappedArgument", "ItemOf"):
        return {"$item": value.name if is_a(kind, "ItemOf") else attribute(value, "key")}
    if is_a(kind, "DagParam"):
        return {"$param": attribute(value, "name")}
    if is_a(kind, "BaseOperator", "MappedOperator"):
        return {"$opaque": "a task", "task": value.task_id}
    if is_a(kind, "DAG", "TaskGroup"):
        return {"$opaque": f"a {kind.__name__}"}
    if kind.__name__ == "AssetDefinition":
        # What `@asset` gives is an asset that also holds its function.
        fields = {name: getattr(value, name) for name in ("name", "uri", "group", "extra", "watchers")}
        return encode(kind.__bases__[0](**fields), depth)
    if kind.__name__ in {"DatasetAll", "DatasetAny", "AssetAll", "AssetAny"}:
        return {"$object": encode(kind), "args": [encode(member, depth + 1) for member in value.objects]}
    if is_a(kind, "Param"):
        default = {"default": value.value} if not is_a(type(value.value), "ArgNotSet") else {}
        described = {"description": value.description} if value.description else {}
        return {"$object": encode(kind), "with": encode(default | described | value.schema, depth + 1)}
    return None


def _code(value: Any, depth: int) -> Any:
    """Encodes a function or a class."""
    if isinstance(value, partial):
        args = [encode(part, depth + 1) for part in (value.func, *value.args)]
        return _call("functools.partial", *args) | {"with": encode(value.keywords, depth + 1)}
    if not (inspect.isfunction(value) or inspect.isclass(value) or inspect.isbuiltin(value)):
        return None
    if inspect.isfunction(value) and "dagspec_runtime" in value.__module__ and value.__code__.co_name == "run":
        # This is how a generated DAG holds a callback.
        held = inspect.getclosurevars(value).nonlocals
        named = {"$ref": held["name"]}
        return _call("functools.partial", named) | {"with": encode(held["args"], depth + 1)} if held["args"] else named
    function = value if inspect.isclass(value) else inspect.unwrap(value)
    module = sys.modules.get(function.__module__)
    file = getattr(module, "__file__", None) or ""
    if file == Current.file:
        return _local(function, function is not value, depth)
    imported: Any = module
    for part in function.__qualname__.split("."):
        imported = getattr(imported, part, None)
    # A spec's `python` can name a function that has a plain `@task`.
    if imported is not value and getattr(imported, "function", None) is not value:
        return {"$opaque": f"the function {function.__name__!r}, which cannot be imported", "name": function.__name__}
    is_helper = file.startswith(Current.folder) and not function.__module__.startswith("airflow.")
    return {"$ref": _public_name(function), "is_decorated": imported is not value, "is_helper": is_helper}


def _public_name(named: Any) -> str:
    """Returns the name by which people import it, where Airflow offers a shorter one."""
    name: str = named.__name__
    if named.__module__.startswith("airflow.sdk.") and getattr(sys.modules["airflow.sdk"], name, None) is named:
        return f"airflow.sdk.{name}"
    return f"{named.__module__}.{named.__qualname__}"


def _local(function: Any, is_wrapped: bool, depth: int) -> dict[str, Any]:
    """Encodes a function or class of the DAG file, with the values of its free variables and default arguments."""
    local = {"$local": function.__name__, "is_wrapped": is_wrapped}
    if not inspect.isfunction(function):
        return local | {"line": None}
    around: dict[str, Any] = {}
    with suppress(ValueError):
        names = inspect.getclosurevars(function)
        around = {**names.globals, **names.nonlocals}
    defaults = {name: part.default for name, part in inspect.signature(function).parameters.items()}

    def plain(values: dict[str, Any]) -> dict[str, Any]:
        kept = (type(None), bool, int, float, str, list, tuple, dict)
        return {
            name: encode(value, max(depth + 1, _DEEPEST - 6))
            for name, value in values.items()
            if type(value) in kept or is_a(type(value), "BaseOperator")
        }

    return local | {"line": function.__code__.co_firstlineno, "around": plain(around), "defaults": plain(defaults)}


def _object(value: Any, depth: int) -> Any:
    """Encodes an object as a call of its class, if a call with its attributes gives an equal object."""
    kind = type(value)
    with suppress(Exception):
        if hasattr(kind, "openapi_types"):
            arguments = {name: part for name in kind.openapi_types if (part := getattr(value, name)) is not None}
        else:
            arguments = _arguments_of(value)
        if _inner_state(kind(**arguments)) == _inner_state(value):
            return {"$object": encode(kind), "with": encode(arguments, depth + 1)}
    return {"$opaque": f"an object of the class {kind.__name__!r}"}


def _arguments_of(value: Any) -> dict[str, Any]:
    """Returns the constructor's arguments as the object's attributes show them, without those at their default."""
    kind, arguments = type(value), {}
    for name, parameter in inspect.signature(kind).parameters.items():
        given = attribute(value, name, attribute(value, _ATTRIBUTES.get(name, name), _ABSENT))
        if given is not _ABSENT and parameter.kind in {parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY}:
            arguments[name] = given
    state = _inner_state(value)
    for name in list(arguments):
        fewer = {other: given for other, given in arguments.items() if other != name}
        with suppress(Exception):
            if _inner_state(kind(**fewer)) == state:
                arguments = fewer
    return arguments


def _inner_state(value: Any, depth: int = 0) -> Any:
    """Returns all that an object holds, in a form that compares equal for equal objects."""
    if isinstance(value, dict):
        return {key: _inner_state(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [_inner_state(inner, depth + 1) for inner in value]
    slots = [name for base in type(value).__mro__ for name in vars(base).get("__slots__", ()) if name[:2] != "__"]
    if hasattr(value, "openapi_types"):
        return value.to_dict()
    if depth > 6 or callable(value) and depth or not (slots or hasattr(value, "__dict__")):  # noqa: RUF021
        return value
    held = {name: getattr(value, name, None) for name in slots} | getattr(value, "__dict__", {})
    return type(value), _inner_state({name: part for name, part in held.items() if name != "_log"}, depth + 1)
