"""Gives the type of `value.name` and of `value.name(...)` in Jinja, and raises if there is no such member."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from dagspec.analysis.values.samples import DoesNotFitError, has_sample, kind_of_result, sample_of
from dagspec.analysis.values.value_types import (
    DATES,
    JSON,
    LOOK_UP,
    METHOD,
    PLUGIN,
    RECORD,
    VARIABLES,
    ValueType,
    from_outside,
    kind_of_value,
    made_from,
)
from dagspec.diagnostics import closest, did_you_mean, is_slip_of, quoted
from dagspec.support.caches import cached
from dagspec.targets.context.names import ONLY_IN_2
from dagspec.targets.context.tables import Method, context_types

_ISO_DAY = "2026-01-15"


class NoSuchAttributeError(Exception):
    """Says that a value has no such attribute. Its text is the advice."""


class Members:
    """Knows the members of Python's plain types, and of the classes in one Airflow's context."""

    def __init__(self, minor_version: str) -> None:
        self._classes = context_types(minor_version).classes

    def attribute(self, owner: ValueType, name: str) -> ValueType:
        """Returns the type of `owner.name`, for which Jinja takes an attribute before a key."""
        if owner.kind in {"dict", JSON, VARIABLES} and hasattr(dict, name):
            return made_from(METHOD, owner)
        if owner.kind == LOOK_UP:
            return ValueType(METHOD) if name == "get" else owner.any_item()
        if owner.kind == VARIABLES and name not in dict(owner.members):
            raise NoSuchAttributeError(f"write var.value.{name}")
        if owner.kind in {"dict", JSON, RECORD, VARIABLES}:
            return owner.member(name)
        if (owner.kind, name) == ("DagRun", "conf"):
            return from_outside("dict", "dag_run.conf")._replace(element=from_outside(JSON, "dag_run.conf"))
        if owner.kind in self._classes:
            return ValueType() if name.startswith("_") else self._of_airflow_class(owner, name)
        return self._of_sample(owner, name) if has_sample(owner) else made_from("", owner)

    def _of_airflow_class(self, owner: ValueType, name: str) -> ValueType:
        members = self._classes[owner.kind]
        if name in members:
            kind = member if isinstance(member := members[name], str) else METHOD
            return ValueType(kind, may_be_null=owner.kind in {"Connection", "DagRun"})
        meant = closest(name, members)
        # A plugin adds its macros under its own name.
        if owner.kind == "macros" and not (meant and is_slip_of(name, meant)):
            return ValueType(PLUGIN)
        raise NoSuchAttributeError(self._advice_for(owner, name, members))

    def _of_sample(self, owner: ValueType, name: str) -> ValueType:
        sample = sample_of(owner)
        if not hasattr(sample, name):
            raise NoSuchAttributeError(self._advice_for(owner, name, dir(sample)))
        member = getattr(sample, name)
        return made_from(METHOD if callable(member) else kind_of_value(member), owner)

    def _advice_for(self, owner: ValueType, name: str, known: Iterable[str]) -> str:
        if name in self._classes["DateTime"] and owner.kind == "str":
            return "use a date in its place, such as logical_date or data_interval_end"
        if name in self._classes["DateTime"] and owner.kind == "datetime":
            return "only pendulum's dates, such as logical_date, have that; use strftime, or add macros.timedelta(...)"
        if ONLY_IN_2.get(name) in self._classes["DagRun"] and owner.kind in {"DagRun", "TaskInstance"}:
            return f"write dag_run.{ONLY_IN_2[name]}"
        if hasattr(str, name) and owner.kind in DATES:
            return "make text of it first, with | ds or strftime"
        return did_you_mean(meant) if (meant := closest(name, known)) else ""

    @cached
    def result(self, owner: ValueType, name: str, /, *args: ValueType, **kwargs: ValueType) -> ValueType:
        """Returns the type of `owner.name(...)`, where that is a method."""
        inputs = (owner, *args, *kwargs.values())
        if isinstance(method := self._classes.get(owner.kind, {}).get(name), Method):
            given = _bound(method, args, kwargs)
            if method.parameters is None and owner.kind in DATES and hasattr(sample_of(owner), name):
                # It is inherited from Python's own class, whose methods have no signature to read.
                kind_of_result(getattr(sample_of(owner), name), args, kwargs)
            if (owner.kind, name) == ("macros", "ds_add"):
                if not given["ds"].may_be_a_day:
                    raise DoesNotFitError(f"it takes a day that is written like {_ISO_DAY}, as ds and | ds give it")
                return made_from("str", *inputs)._replace(example=_ISO_DAY)
            return made_from(method.result, *inputs)
        if not has_sample(owner) or owner.kind in self._classes:
            return made_from("", *inputs)
        if owner.kind == "str" and name.startswith("format"):
            # The text itself decides what it takes.
            return made_from("str", *inputs)
        kind = kind_of_result(getattr(sample_of(owner), name), args, kwargs)
        # What a collection gives depends on what is in it.
        return made_from("" if owner.kind in {"list", "dict"} else kind, *inputs)


@cache
def members_in(minor_version: str) -> Members:
    return Members(minor_version)


def _bound(method: Method, args: Sequence[ValueType], kwargs: Mapping[str, ValueType]) -> dict[str, ValueType]:
    """Returns a call's arguments by name, and raises if the method does not take them."""
    if method.parameters is None:
        return {}
    if len(args) > method.positional:
        raise DoesNotFitError(f"it takes at most {method.positional} by position")
    given = dict(zip(method.parameters, args, strict=False))
    for name in kwargs:
        if name in given:
            raise DoesNotFitError(f"it gets {quoted(name)} twice")
        if name not in method.parameters:
            meant = closest(name, method.parameters)
            raise DoesNotFitError(f"it takes no {quoted(name)}" + (f", but {quoted(meant)}" if meant else ""))
    given |= kwargs
    if missing := [name for name in method.required if name not in given]:
        raise DoesNotFitError(f"it needs {quoted(missing[0])}")
    for name, value in given.items():
        if value.kind.lower() in method.refuses.get(name, ()):
            raise DoesNotFitError(f"its {quoted(name)} cannot be {value.in_words}")
    return given
