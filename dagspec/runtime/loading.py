"""Imports the Python that specs name."""

from __future__ import annotations

import inspect
import pkgutil
import sys
from collections.abc import Callable, Container, Mapping
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# The folder beside the DAG files that has the project's own Python.
_CODE = "dagspec_code"
# Keys of Airflow's context that a function may well use for arguments of its own.
_EVERYDAY_WORDS = ("conn", "var", "task", "dag", "conf")


def code_of(context: Any) -> str:
    """Returns the folder with the Python of the project whose DAG is running."""
    return str(Path(context["dag"].fileloc).with_name(_CODE))


def _code_folders() -> list[str]:
    return [entry for entry in sys.path if entry.endswith(f"/{_CODE}")]


def _code_being_parsed() -> str:
    """Returns the folder that the latest DAG file has put on the path, if any has."""
    return next(reversed(_code_folders()), "")


def load(name: str, code: str | None = None) -> Any:
    """Returns the thing at a dotted path. `code` is the project's folder of Python.

    It raises if another module shadows the project's own module of that name.
    """
    module, code = name.partition(".")[0], code or _code_being_parsed()
    if code and PathFinder.find_spec(module, [code]):
        _prefer(code)
        if _CODE not in Path(place := _place_of(module)).parts:
            raise ImportError(
                f"The project's module {module!r} is shadowed by another of that name "
                f"({place}). Rename the one that lies beside the specs."
            )
    try:
        return pkgutil.resolve_name(name)
    except AttributeError:
        # resolve_name hides why a module did not import; this shows the real cause.
        import_module(name.rpartition(".")[0])
        raise


def _place_of(module: str) -> str:
    spec = find_spec(module)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return next(filter(None, places), "")


def _prefer(code: str) -> None:
    """Puts this output's Python before that of others, and raises if it is too late.

    Schedulers and workers load each DAG file in a process of its own. But a command
    such as `airflow dags test` loads every output into one.
    """
    others = [folder for folder in dict.fromkeys(_code_folders()) if folder != code]
    for other in others:
        ours, theirs = _modules_in(code), _modules_in(other)
        for name in sorted(ours.keys() & theirs.keys() & sys.modules.keys()):
            if ours[name] != theirs[name] and _place_of(name).startswith(other):
                raise ImportError(
                    f"Two dagspec outputs in this process have different modules named "
                    f"{name!r}: {other} and {code}. Load one output at a time, "
                    "as schedulers and workers do, or rename one of the modules."
                )
    if others:
        sys.path.insert(sys.path.index(_code_folders()[0]), code)
    elif code not in sys.path:
        sys.path.append(code)


def _modules_in(folder: str) -> dict[str, dict[str, bytes]]:
    """Returns the files of each top-level module in a folder of copied code."""
    # The importer can read from a zip too.
    read = getattr(pkgutil.get_importer(folder), "get_data", None)
    read = read or (lambda path: Path(path).read_bytes())
    modules: dict[str, dict[str, bytes]] = {}
    for name in read(f"{folder}/.copied").decode().splitlines()[1:]:
        module = Path(name).parts[0].removesuffix(".py")
        modules.setdefault(module, {})[name] = read(f"{folder}/{name}")
    return modules


def load_function(name: str, code: str) -> Callable[..., Any]:
    """Returns the function at a dotted path, such that calling it runs its body."""
    function: Callable[..., Any] = load(name, code)
    if getattr(function, "_airflow_is_task_decorator", False):
        function = _undecorated(function, name)
    if not inspect.iscoroutinefunction(function):
        return function

    def run_coroutine(*args: Any, **kwargs: Any) -> Any:
        return import_module("asyncio").run(function(*args, **kwargs))

    # With `functools.wraps`, Airflow 3 would see through it and try to await it.
    vars(run_coroutine)["__signature__"] = inspect.signature(function)
    return run_coroutine


def _undecorated(decorated: Any, name: str) -> Any:
    """Returns the function inside `@task`. Calling the task would only make another."""
    decorator = decorated.operator_class.custom_operator_name
    if decorator != "@task":
        raise TypeError(
            f"{name} has the decorator {decorator}, which `python` cannot honour. "
            "Remove the decorator, or name its operator class under `operator`."
        )
    return decorated.function


def call(
    function: Callable[..., Any], args: Mapping[str, Any], offered: Mapping[str, Any]
) -> Any:
    """Calls a function with `args`, and with what it names of the `offered` values."""
    parameters = inspect.signature(function).parameters
    kinds = [parameter.kind for parameter in parameters.values()]
    takes_all = inspect.Parameter.VAR_KEYWORD in kinds
    named = {key: offered[key] for key in offered if takes_all or key in parameters}
    return function(**{**without_namesakes(function, named, args), **args})


def without_namesakes(
    function: Callable[..., Any], values: Mapping[str, Any], given: Container[str]
) -> dict[str, Any]:
    """Leaves out the context's values for parameters that mean something else.

    In `def f(conn="warehouse")`, `conn` is an id, and not Airflow's `conn` accessor.
    """
    namesakes = {
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if name in _EVERYDAY_WORDS
        and name not in given
        and isinstance(parameter.default, (str, int, float))
    }
    return {name: values[name] for name in values if name not in namesakes}


def callback(name: str, args: Mapping[str, Any] | None = None) -> Callable[[Any], Any]:
    """Makes a callback that imports its function only when Airflow calls it."""
    code = _code_being_parsed()

    def run(context: Any) -> Any:
        return load_function(name, code)(context, **(args or {}))

    run.__name__ = run.__qualname__ = name
    return run
