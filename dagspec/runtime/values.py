"""Provides arguments that Airflow's own rendering would change in type."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from jinja2 import StrictUndefined, Undefined, UndefinedError, nodes

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import Context
from .items import item_names
from .macros import run_macros
from .outputs import LazyArgument


@dataclass(frozen=True)
class ValueOf(LazyArgument):
    """Stands for the value of a Jinja expression, in its own type.

    `to` converts it, unless it is None: to "text", to what "json" can hold, or to what
    the drivers of "sql" databases take.
    """

    expression: str
    to: str = ""

    def resolve(self, context: Context, **_: Any) -> Any:
        value = evaluate(self.expression, context)
        if isinstance(value, Iterator):
            value = list(value)
        if value is None or not self.to:
            return value
        if self.to == "sql":
            return _without_pendulum(value)
        return str(value) if self.to == "text" else json.loads(as_json(value))


def _without_pendulum(value: Any) -> Any:
    if isinstance(value, datetime):
        return datetime.fromisoformat(value.isoformat())
    return (
        date(value.year, value.month, value.day) if isinstance(value, date) else value
    )


@dataclass(frozen=True)
class TextOf(LazyArgument):
    """Stands for a Jinja text that stays text in a DAG that renders natively."""

    template: str

    def resolve(self, context: Context, **_: Any) -> Any:
        environment = context["dag"].get_template_env(force_sandboxed=True)
        names = _names_in(self.template, environment, context)
        return environment.from_string(self.template).render(names)


@dataclass(frozen=True)
class SameAtEachParse(LazyArgument):
    """Stands for an object, and leaves its memory address out of the stored DAG.

    Airflow 3.0 and 3.1 would take a new address for a new version of the DAG.
    """

    value: Any

    def __repr__(self) -> str:
        return re.sub(r" at 0x[0-9a-f]+", "", repr(self.value))

    def resolve(self, context: Context, **_: Any) -> Any:
        return context["task"].render_template(self.value, context)


def evaluate(expression: str, context: Context) -> Any:
    """Returns the value of a Jinja expression, in which an undefined name raises."""
    environment = context["dag"].get_template_env().overlay(undefined=StrictUndefined)
    names = _names_in(f"{{{{ {expression} }}}}", environment, context)
    value = environment.compile_expression(expression, undefined_to_none=False)(names)
    if isinstance(value, StrictUndefined):
        raise UndefinedError(f"{expression!r} is undefined")
    # This is what an `if` without an `else` gives, and it renders as nothing.
    return "" if isinstance(value, Undefined) else value


def _names_in(template: str, environment: Any, context: Context) -> dict[str, Any]:
    """Returns only what a text uses, since Airflow 2 warns of old names when read."""
    used = {node.name for node in environment.parse(template).find_all(nodes.Name)}
    names = {name: context[name] for name in used if name in context}
    if "item" in used:
        names |= item_names(context)
    return names | run_macros(context, used)


def as_json(value: Any) -> str:
    def plain(other: Any) -> Any:
        # The outputs of an expanded task come as a sequence of Airflow's own.
        return list(other) if isinstance(other, Sequence) else str(other)

    return json.dumps(value, ensure_ascii=False, default=plain)


def keep_returned_kwargs(task: Any) -> None:
    """Keeps Airflow from rendering the mappings that `expand_kwargs` gets from a task.

    It leaves their texts alone, but would take any text in a list or a dict for Jinja.
    """
    resolve = task._expand_mapped_kwargs

    def resolve_as_data(*args: Any, **kwargs: Any) -> tuple[Any, set[int]]:
        arguments, not_to_render = resolve(*args, **kwargs)
        return arguments, not_to_render | set(map(id, arguments.values()))

    task._expand_mapped_kwargs = resolve_as_data
