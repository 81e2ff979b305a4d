"""Records what a DAG file reads from the environment, from Variables, from Connections and from Airflow's settings.

A read can be replaced. It then returns a *mark*: a made-up value of the same type. `tracing.py` compares a plain load
with a replaced one, to see where the value went. Variables and Connections are looked for in the environment only, and
a missing one gets a placeholder, so that the file loads without a database.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import Any

from .compat import IS_AIRFLOW_2
from .recording import Current, lines_in_file

_NO_DEFAULT: Any = object()
_CONNECTION_FIELDS = ("host", "login", "password", "schema", "port")
_PLUMBING = ("os", "_collections_abc", "collections.abc", __name__)
_look_up = type(os.environ).__getitem__


class Reads:
    """Holds the reads so far by their keys, such as `env:HOME`, and the keys to replace."""

    seen: dict[str, dict[str, Any]] = {}
    # For each key to replace, the text that the read is to return, or None for its mark.
    replaced: Mapping[str, str | None] = {}
    # While a sensor's dates are worked out, a read is an error: its value would be another in production.
    are_refused = False


class _AnyKey(dict[str, Any]):
    """Stands in for a JSON Variable that is not set. It has whatever key is asked for."""

    def __init__(self, read: dict[str, Any]) -> None:
        super().__init__()
        self.read = read

    def __missing__(self, key: str) -> Any:
        return _give(self.read, _mark("unset", self.read["key"], key), [key])

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if default is None else _give(self.read, default, [key])


def _mark(*parts: object) -> str:
    return "x" + hashlib.sha256(repr(parts).encode()).hexdigest()[:11]


def _from_environment(name: str) -> str | None:
    try:
        return _look_up(os.environ, name)
    except KeyError:
        return None


def _note(kind: str, name: str, origin: str, default: Any = _NO_DEFAULT) -> dict[str, Any]:
    """Records a read, and returns its record. `Read` in `model.py` explains the keys."""
    if Reads.are_refused:
        what = "the environment variable" if kind == "env" else f"the {kind}"
        raise RefusedRead(f"reads {what} {name!r}")
    key = f"{kind}:{name}"
    read = {"key": key, "kind": kind, "name": name, "origin": origin, "line": lines_in_file()[0], "parts": []}
    read["default"] = [default] if isinstance(default, (str, int, float, type(None))) else []
    return Reads.seen.setdefault(key, read)


class RefusedRead(BaseException):
    """Ends a date function that reads an outside value. It is no `Exception`, so that the function cannot catch it."""


def _give(read: dict[str, Any], value: Any, path: list[Any]) -> Any:
    """Returns the value of a read, or its marks if the read is replaced. It records each scalar under `parts`."""
    if isinstance(value, dict):
        return {key: _give(read, inner, [*path, key]) for key, inner in value.items()}
    if isinstance(value, list):
        return [_give(read, inner, [*path, index]) for index, inner in enumerate(value)]
    mark: Any = _mark(read["key"], path)
    if isinstance(value, bool):
        mark = not value
    elif isinstance(value, (int, float)):
        mark = value + 1
    elif isinstance(value, str) and value.isascii() and value.isdigit():
        mark = str(int(value) + 1)
    elif isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            substitute = json.dumps(_give(read, json.loads(value), [*path, None]))
            return substitute if read["key"] in Reads.replaced else value
    elif not isinstance(value, (str, type(None))):
        return value
    if (part := {"path": path, "value": value, "mark": mark}) not in read["parts"]:
        read["parts"].append(part)
    return (Reads.replaced[read["key"]] or mark) if read["key"] in Reads.replaced else value


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if frame.f_globals.get("__name__") not in _PLUMBING:
            yield frame
        frame = frame.f_back


def _distance_to_user() -> int | None:
    """Returns how many calls lie between the user's code and this read.

    It returns None if Airflow reads for itself, or if a library reads while it is imported.
    """
    for distance, frame in enumerate(_callers()):
        if frame.f_code.co_filename.startswith(Current.folder):
            return distance
        if str(frame.f_globals.get("__name__")).startswith(("airflow", "importlib", "_frozen_importlib")):
            return None
    return None


def _environment_get(environ: Any, key: str, default: Any = None) -> Any:
    """Serves `os.environ.get(key)` and, with no default at all, `os.environ[key]`."""
    if environ is os.environb and isinstance(key, bytes) and (text := os.environ.get(os.fsdecode(key))):
        return os.fsencode(text)
    try:
        value = _look_up(environ, key)
    except KeyError:
        if environ is not os.environ or _distance_to_user() != 0:
            if default is _NO_DEFAULT:
                raise
            return default
        if default is _NO_DEFAULT:
            return _give(_note("env", key, "missing"), _mark("unset", key), [])
        return _give(_note("env", key, "default", default), default, [])
    if environ is not os.environ or _distance_to_user() is None:
        return value
    return _give(_note("env", key, "set", default), value, [])


def _variable_get(key: str, default: Any = _NO_DEFAULT, deserialize_json: bool = False, **others: Any) -> Any:
    default = others.get("default_var", default)
    text = _from_environment(f"AIRFLOW_VAR_{key.upper()}")
    origin = "set" if text is not None else "missing" if default is _NO_DEFAULT else "default"
    read = _note("Variable", key, origin, default)
    read["is_json"] = deserialize_json
    if text is not None:
        return _give(read, json.loads(text) if deserialize_json else text, [])
    if default is not _NO_DEFAULT:
        return _give(read, default, [])
    return _AnyKey(read) if deserialize_json else _give(read, _mark("unset", key), [])


def _variable_setdefault(key: str, default: Any, description: Any = None, deserialize_json: bool = False) -> Any:
    return _variable_get(key, default, deserialize_json)


def _connection_get(conn_id: str, *_: Any, **__: Any) -> Any:
    text = _from_environment(f"AIRFLOW_CONN_{conn_id.upper()}")
    read = _note("Connection", conn_id, "set" if text else "missing")
    kind = import_module("airflow.models.connection").Connection
    fields: dict[str, Any] = {name: _mark("unset", conn_id, name) for name in _CONNECTION_FIELDS} | {"port": 54_321}
    conn_type, extra = "generic", {}
    if text:
        real = kind.from_json(text, conn_id=conn_id) if text.startswith("{") else kind(conn_id=conn_id, uri=text)
        fields = {name: value for name in _CONNECTION_FIELDS if (value := getattr(real, name)) is not None}
        conn_type, extra = real.conn_type, real.extra_dejson
    extra_text = json.dumps(_give(read, extra, ["extra_dejson"]))
    return kind(conn_id=conn_id, conn_type=conn_type, extra=extra_text, **_give(read, fields, []))


def _watching_settings(get: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a method such as `conf.get` to record the user's calls of it, since production may have another value."""

    def watched(section: str, key: str, *others: Any, **named: Any) -> Any:
        value = get(section, key, *others, **named)
        return _give(_note("setting", f"{section}.{key}", "set"), value, []) if _distance_to_user() == 0 else value

    return watched


def watch(replaced: Mapping[str, str | None]) -> None:
    """Routes all reads of this process through this module."""
    Reads.replaced = replaced
    environ: Any = type(os.environ)
    environ.get = _environment_get
    environ.__getitem__ = lambda self, key: _environment_get(self, key, _NO_DEFAULT)
    environ.__contains__ = lambda self, key: _environment_get(self, key) is not None
    for kind in _VARIABLES:
        kind.get = staticmethod(_variable_get)
    _models.Variable.setdefault = staticmethod(_variable_setdefault)
    for kind, method in _CONNECTION_GETTERS:
        setattr(kind, method, staticmethod(_connection_get))
    for settings in _SETTINGS:
        for method in ("get", "getint", "getfloat", "getboolean"):
            setattr(settings, method, _watching_settings(getattr(settings, method)))


_models = import_module("airflow.models")
_VARIABLES = [_models.Variable]
_CONNECTION_GETTERS = [(_models.Connection, "get_connection_from_secrets")]
_SETTINGS = [import_module("airflow.configuration").conf]
if not IS_AIRFLOW_2:
    _sdk = import_module("airflow.sdk")
    _VARIABLES.append(_sdk.Variable)
    _CONNECTION_GETTERS.append((_sdk.Connection, "get"))
    with suppress(ImportError):
        _SETTINGS.append(import_module("airflow.sdk.configuration").conf)
