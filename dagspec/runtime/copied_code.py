"""Makes the project's own Python importable, unless another output's is in its way.

A scheduler parses each DAG file in a process of its own, and so does a worker. But a
command such as `airflow dags test` loads every output into one.
"""

from __future__ import annotations

import pkgutil
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

COPIED_CODE = "dagspec_code"
_CODE_FOLDER = str(Path(__file__).parents[1] / COPIED_CODE)


def find_copied(module: str) -> ModuleSpec | None:
    """Finds a top-level module in the copied code, which it then puts on the path."""
    spec = PathFinder.find_spec(module, [_CODE_FOLDER])
    if spec:
        _put_code_on_path()
    return spec


def prepare_import(module: str) -> None:
    """Sees to it that a module of the project's is the one that Python imports.

    It raises if another one of that name would be imported in its place.
    """
    if not find_copied(module):
        return
    spec = find_spec(module)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    place = next(filter(None, places), "")
    if COPIED_CODE not in Path(place).parts:
        raise ImportError(
            f"The project's module {module!r} is shadowed by another of that name "
            f"({place}). Rename the one that lies beside the specs."
        )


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
