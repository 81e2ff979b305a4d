"""Lets Jinja texts and functions use names whose values differ from run to run."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Container
from contextlib import suppress
from typing import Any

import jinja2

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .calendars import CalendarEndedError
from .compat import DAG, Context


class RunMacro(ABC):
    """An entry of `user_defined_macros` whose value depends on the current run."""

    @abstractmethod
    def current(self, context: Context) -> Any: ...


def run_macros(context: Context, names: Container[str]) -> dict[str, Any]:
    """Returns the current values of those of the DAG's run macros that are named."""
    return {
        name: macro.current(context)
        for name, macro in (context["dag"].user_defined_macros or {}).items()
        if isinstance(macro, RunMacro) and name in names
    }


def run_macros_for(function: Any, context: Context) -> dict[str, Any]:
    """Returns the run macros that the function names, or all for `**context`.

    On a calendar's last day, the next business day is unknown. That fails only a
    function that names it.
    """
    parameters = inspect.signature(function).parameters
    values = run_macros(context, parameters)
    if any(arg.kind is arg.VAR_KEYWORD for arg in parameters.values()):
        for name in context["dag"].user_defined_macros or ():
            with suppress(CalendarEndedError):
                values |= run_macros(context, [name])
    return values


class _RunAwareContext(jinja2.runtime.Context):
    def resolve_or_missing(self, key: str) -> Any:
        value = super().resolve_or_missing(key)
        return value.current(self.parent) if isinstance(value, RunMacro) else value


class RunAwareDAG(DAG):
    """A DAG in whose Jinja texts each `RunMacro` has its value for the current run."""

    def get_template_env(self, **options: Any) -> Any:
        environment = super().get_template_env(**options)
        environment.context_class = _RunAwareContext
        return environment
