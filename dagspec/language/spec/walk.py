"""Says what each key of the language holds, and finds the keys of one kind in a spec.

A field is marked in its annotation, as in `bash: Annotated[str, FILLED_TEXT, Holds.JINJA]`. Whatever looks at every
Jinja text or every function goes through `entries_in_model`, so a new key needs only its mark to be covered.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple, get_args

from dagspec.language.source.node import Node
from dagspec.language.spec.model import Model, keys_of


class Holds(IntEnum):
    """Says what the value of a key is, as far as code outside the key's own pattern has to know."""

    # A mapping of names to tasks.
    TASKS = auto()
    # A mapping of names to such mappings.
    CASES = auto()

    # Text that Airflow renders when the task runs, alone or inside lists and mappings.
    JINJA = auto()
    # One Jinja expression, without braces.
    EXPRESSION = auto()
    # Values in which an author may well write Jinja, but in which it stays text.
    UNRENDERED = auto()
    # Text that no lint rule looks into, such as a name or a description.
    PLAIN_TEXT = auto()

    # Values among which an `$output` may stand.
    OUTPUTS = auto()
    # Keyword arguments for the operator of a task in the DAG.
    OPERATOR_ARGUMENTS = auto()
    # The dotted name of an operator or a sensor, which gets the `with` beside it.
    OPERATOR = auto()
    # The dotted name of a function that is called with the `args` beside it and with Airflow's context.
    FUNCTION = auto()
    # A shell command, and a SQL statement. Neither is the name of a file that has one.
    SHELL = auto()
    SQL = auto()
    # One or more pauses between a sensor's pokes.
    POLL = auto()


class Entry(NamedTuple):
    """Holds a marked key as it is written in a spec. `holder` is the task, check, wait or the like that has the key."""

    holder: Model
    key: str
    node: Node
    marks: tuple[Holds, ...]


def entries_in_model(model: Model) -> tuple[Entry, ...]:
    """Returns the marked keys of a model and of all models inside it, in the order written. It enters no other task."""
    marks_by_key, fields_with_models = marks_of(type(model)), _fields_with_models(type(model))
    entries: list[Entry] = []
    for key, node in (model.where.value or {}).items():
        if marks := marks_by_key[key]:
            entries.append(Entry(model, key, node, marks))
        elif key in fields_with_models:
            for part in _models_in(getattr(model, fields_with_models[key])):
                entries += entries_in_model(part)
    return tuple(entries)


def _models_in(value: Model | Mapping[str, Model] | tuple[Model, ...] | None) -> Iterable[Model]:
    if isinstance(value, Model):
        return [value]
    return value.values() if isinstance(value, Mapping) else value or ()


@cache
def _fields_with_models(model: type[Model]) -> dict[str, str]:
    """Returns the fields whose type has a model in it, by their keys."""
    model.model_rebuild()
    return {key: name for key, name in keys_of(model).items() if _has_a_model(model.model_fields[name].annotation)}


def _has_a_model(annotation: object) -> bool:
    if arguments := get_args(annotation):
        return any(map(_has_a_model, arguments))
    return isinstance(annotation, type) and issubclass(annotation, Model)


@cache
def marks_of(model: type[Model]) -> dict[str, tuple[Holds, ...]]:
    """Returns the marks of each of a model's keys."""
    # Rebuilding resolves the annotations that name a class which is defined after the model.
    model.model_rebuild()
    metadata = {key: model.model_fields[name].metadata for key, name in keys_of(model).items()}
    return {key: tuple(mark for mark in metadata[key] if isinstance(mark, Holds)) for key in metadata}


def keys_holding(model: type[Model], *marks: Holds) -> frozenset[str]:
    """Returns the model's own keys that have one of these marks."""
    return frozenset(key for key, own_marks in marks_of(model).items() if any(mark in own_marks for mark in marks))
