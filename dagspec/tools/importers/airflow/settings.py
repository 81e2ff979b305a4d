"""Gives converted arguments the keys that a spec has for them, on a task or under `defaults`."""

from __future__ import annotations

from collections.abc import Container
from datetime import timedelta
from typing import Any

from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.support.durations import show_duration
from dagspec.tools.importers.airflow.values import as_prose
from dagspec.tools.importers.specs.dump import Data

_TYPES: dict[str, type] = {
    "retries": int,
    "priority": int,
    "pool": str,
    "queue": str,
    "doc": str,
}


def take_settings(arguments: Data, but: Container[str] = ()) -> Data:
    """Removes the arguments that fit a key of their own, and returns them under those keys."""
    settings = {}
    for key, argument in SETTING_ARGUMENTS.items():
        if argument not in but and (setting := _as_setting(key, arguments.get(argument))) is not None:
            settings[key] = setting
            del arguments[argument]
    return settings


def take_defaults(arguments: Data, but: Container[str]) -> Data:
    """Removes the settings from `default_args`, and returns them as `defaults`.

    One that fits no key goes under `with` there, and so does one of `but`, which some task has under its own `with`.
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
    if key in _TYPES:
        if type(value) is not _TYPES[key] or value == "":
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
