"""Importing the Python that specs name."""

from __future__ import annotations

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

COPIED_CODE = "dagspec_code"


def load(name: str) -> Any:
    """The thing at a dotted path, unless another module shadows the project's own."""
    _refuse_shadow(name.partition(".")[0])
    try:
        return pkgutil.resolve_name(name)
    except AttributeError:
        # resolve_name hides why a module did not import; this shows the real cause.
        import_module(name.rpartition(".")[0])
        raise


def load_function(name: str) -> Callable[..., Any]:
    """The function at a dotted path, in a form that runs its body when it is called."""
    function: Callable[..., Any] = load(name)
    if getattr(function, "_airflow_is_task_decorator", False):
        function = _undecorated(function, name)
    if not inspect.iscoroutinefunction(function):
        return function

    def run_to_its_end(*args: Any, **kwargs: Any) -> Any:
        return import_module("asyncio").run(function(*args, **kwargs))

    # With `functools.wraps`, Airflow 3 would see through it and try to await it.
    vars(run_to_its_end)["__signature__"] = inspect.signature(function)
    return run_to_its_end


def _undecorated(decorated: Any, name: str) -> Any:
    """Calling a function that has Airflow's `@task` would only make another task."""
    decorator = decorated.operator_class.custom_operator_name
    if decorator != "@task":
        raise TypeError(
            f"{name} has the decorator {decorator}, which `python` cannot honour. "
            "Remove the decorator, or name its operator class under `operator`."
        )
    return decorated.function


def _refuse_shadow(module: str) -> None:
    folders = [entry for entry in sys.path if Path(entry).name == COPIED_CODE]
    if PathFinder.find_spec(module, folders) is None:
        return
    found = find_spec(module)
    places = [found.origin, *(found.submodule_search_locations or ())] if found else []
    place = next(filter(None, places), "")
    if COPIED_CODE not in Path(place).parts:
        raise ImportError(
            f"The project's module {module!r} is shadowed by another of that name "
            f"({place}). Rename the one that lies beside the specs."
        )


def call(name: str, args: Mapping[str, Any], offered: Mapping[str, Any]) -> Any:
    """Calls a function with `args`, and with what it names of the `offered` values."""
    function = load_function(name)
    parameters = inspect.signature(function).parameters
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    named = {key: offered[key] for key in offered if takes_all or key in parameters}
    return function(**{**named, **args})


def callback(name: str, args: Mapping[str, Any] | None = None) -> Callable[[Any], Any]:
    """A callback that imports its function only when Airflow calls it."""

    def run(context: Any) -> Any:
        return load_function(name)(context, **(args or {}))

    run.__name__ = run.__qualname__ = name
    return run
