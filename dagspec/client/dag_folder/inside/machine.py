"""Finds what a DAG file takes from this machine: absolute paths, and modules that it adds to `sys.path`."""

from __future__ import annotations

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .recording import Current

_LONGEST_READ = 5_000_000
_INSTALLED = tuple({sysconfig.get_path(name) + "/" for name in ("stdlib", "purelib", "platlib")})


class Machine:
    """Watches the DAG file load. Make it before the file is executed, and call its methods afterwards."""

    def __init__(self) -> None:
        self._path, self._modules, self._start = list(sys.path), set(sys.modules), Path.cwd()
        self._opened = {Current.file}
        sys.addaudithook(self._note_opening)

    def _note_opening(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, Path)) and arguments[1] == "r":
            self._opened.add(str(arguments[0]))

    def local_paths(self) -> list[str]:
        """Returns the folders that the file can only have learned from this machine, for example through `__file__`.

        A path that is spelt out in the user's code, or in a file that the code reads, is the same on every machine.
        """
        folder = Path(Current.folder)
        places = [Path(Current.file).resolve().parent, folder, self._start]
        # A folder such as `/tmp` or `/opt` is on every machine.
        paths = {path for place in places for path in (place, *place.parents) if len(path.parts) > 2}
        paths |= {path for path in (folder, self._start) if len(path.parts) > 1}
        if len(folder.parts) == 3 and folder.parent.name not in {"tmp", "opt", "home"}:
            paths.add(folder.parent)
        paths |= {Path(sys.executable), *([Path(sys.prefix)] if len(Path(sys.prefix).parts) > 2 else [])}
        files = {*self._opened, *(file for _, file in self._users_modules())}
        typed = "\n".join(_text_of(file) for file in files if not file.startswith(_INSTALLED) and file[-4:] != ".pyc")
        return sorted(str(path) for path in paths if not re.search(rf"{re.escape(str(path))}(?![\w.-])", typed))

    def sys_path_modules(self) -> dict[str, str]:
        """Returns the top-level modules that import only because the file changed `sys.path`, each with its path."""
        added = [Path(entry) for entry in sys.path if entry not in self._path]
        modules = list(self._users_modules())
        # A function may import one only when its task runs.
        names = {path.stem for entry in added for path in entry.glob("*")}
        here = {name: _place_of(name) for name in names if name.isidentifier()}
        here |= {name: file for name, file in modules if "." not in name}
        changed, sys.path = sys.path, list(self._path)
        lost = {name: place for name, place in here.items() if place and place != _place_of(name)}
        sys.path = changed
        # A module that imports a lost one is lost too, unless it changes `sys.path` itself.
        sources = [(name.partition(".")[0], _text_of(file)) for name, file in modules] if lost else []
        independent = {name for name, source in sources if "sys.path" in source}
        imports = [(name, imported) for name, source in sources for imported in _imports(source)]
        while more := {
            name: lost[imported]
            for name, imported in imports
            if imported in lost and name not in lost and name not in independent
        }:
            lost |= more
        return lost

    def _users_modules(self) -> Iterator[tuple[str, str]]:
        for name in sys.modules.keys() - self._modules:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if isinstance(file, str) and file != Current.file and not file.startswith(_INSTALLED):
                yield name, os.path.realpath(file)


def _place_of(name: str) -> str | None:
    """Returns the file or folder from which Python would import a top-level module."""
    for finder in sys.meta_path:
        with suppress(Exception):
            if spec := finder.find_spec(name, None):
                return os.path.realpath(spec.origin or next(iter(spec.submodule_search_locations or ())))
    return None


def _text_of(file: str) -> str:
    with suppress(OSError, ValueError):
        if Path(file).is_file() and Path(file).stat().st_size < _LONGEST_READ:
            return Path(file).read_text("utf-8-sig", errors="replace")
    return ""


def _imports(source: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
