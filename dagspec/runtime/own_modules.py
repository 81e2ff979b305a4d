"""Makes this output's modules importable, and keeps them apart from other outputs'.

A scheduler parses each DAG file in a process of its own, and so does a worker. But a
command such as `airflow dags test` loads every output into one.
"""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

RUNTIME = "dagspec_runtime"
COPIED_CODE = "dagspec_code"
_CODE_FOLDER = str(Path(__file__).parents[1] / COPIED_CODE)


class _RuntimeAlias:
    """An import hook by which `dagspec_runtime` means this package."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if _is_runtime(name) else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, alias: ModuleType) -> None:
        name = alias.__name__
        if name == RUNTIME:
            alias.__path__ = []
        else:
            sys.modules[name] = import_module(name.removeprefix(RUNTIME), __package__)


class _LastResort(_RuntimeAlias):
    """An import hook for what nothing else has: this output's copied code and runtime.

    Airflow itself may import the copied code, as for the class of an XCom's value.
    """

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if "." in name or not _is_copied(name):
            return super().find_spec(name)
        _put_code_on_path()
        return PathFinder.find_spec(name, [_CODE_FOLDER])


_LAST_RESORT = _LastResort()


@contextmanager
def own_runtime() -> Iterator[None]:
    """Lets the imports inside it take `dagspec_runtime` for this package."""
    alias, others = _RuntimeAlias(), _take_runtime_modules()
    sys.meta_path.insert(0, alias)
    try:
        yield
    finally:
        sys.meta_path.remove(alias)
        _take_runtime_modules()
        sys.modules.update(others)
    if _LAST_RESORT not in sys.meta_path:
        sys.meta_path.append(_LAST_RESORT)


def prepare_import(module: str) -> None:
    """Sees to it that a module of the project's is the one that Python imports.

    It raises if another one of that name would be imported in its place.
    """
    if not _is_copied(module):
        return
    _put_code_on_path()
    spec = find_spec(module)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    place = next(filter(None, places), "")
    if COPIED_CODE not in Path(place).parts:
        raise ImportError(
            f"The project's module {module!r} is shadowed by another of that name "
            f"({place}). Rename the one that lies beside the specs."
        )


def _is_runtime(name: str) -> bool:
    return name.partition(".")[0] == RUNTIME


def _is_copied(module: str) -> bool:
    return PathFinder.find_spec(module, [_CODE_FOLDER]) is not None


def _take_runtime_modules() -> dict[str, ModuleType]:
    """Removes all that is imported under the name `dagspec_runtime`, and returns it."""
    if RUNTIME not in sys.modules:
        return {}
    return {name: sys.modules.pop(name) for name in [*sys.modules] if _is_runtime(name)}


def _put_code_on_path() -> None:
    """Adds the copied code to the path, unless another output's would be taken for it.

    This is done as late as possible, so that outputs that are only parsed never clash.
    """
    if _CODE_FOLDER in sys.path:
        return
    for other in [entry for entry in sys.path if Path(entry).name == COPIED_CODE]:
        ours, theirs = _modules_in(_CODE_FOLDER), _modules_in(other)
        for name in sorted(ours.keys() & theirs.keys()):
            if ours[name] != theirs[name]:
                raise ImportError(
                    f"Two dagspec outputs in this process have different modules named "
                    f"{name!r}: {other} and {_CODE_FOLDER}. Load one output at a time, "
                    "as schedulers and workers do, or rename one of the modules."
                )
    sys.path.append(_CODE_FOLDER)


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
