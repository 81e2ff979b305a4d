"""Lets a DAG file and the project's Python import this package as `dagspec_runtime`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

RUNTIME = "dagspec_runtime"


class _RuntimeAlias:
    """An import hook by which `dagspec_runtime` means this package."""

    def __init__(self) -> None:
        self.given_names: list[str] = []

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
        self.given_names.append(name)


class _LastResort(_RuntimeAlias):
    """An import hook for what nothing else has: this output's runtime and copied code.

    Airflow itself may import the copied code, as for the class of an XCom's value.
    """

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if "." in name or name == RUNTIME:
            return super().find_spec(name)
        from .copied_code import find_copied

        return find_copied(name)


_LAST_RESORT = _LastResort()


@contextmanager
def own_runtime() -> Iterator[None]:
    """Lets the imports inside it take `dagspec_runtime` for this package."""
    taken = filter(_is_runtime, [*sys.modules]) if RUNTIME in sys.modules else ()
    of_others = {name: sys.modules.pop(name) for name in taken}
    alias = _RuntimeAlias()
    sys.meta_path.insert(0, alias)
    try:
        yield
    finally:
        sys.meta_path.remove(alias)
        for name in alias.given_names:
            del sys.modules[name]
        sys.modules.update(of_others)
    if _LAST_RESORT not in sys.meta_path:
        sys.meta_path.append(_LAST_RESORT)


def _is_runtime(name: str) -> bool:
    return name.partition(".")[0] == RUNTIME
