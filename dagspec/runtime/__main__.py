"""Imports this folder as a package of its own. A DAG file runs it with `run_path`.

One process may load several outputs, each with another `dagspec_runtime`. So none of
them keeps that name: they are `dagspec_runtime_1`, `dagspec_runtime_2` and so on. The
name has no part of the path, since Airflow would take a new path for a new DAG version.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from itertools import count
from pathlib import Path


def _package_for(folder: str) -> str:
    """Returns the name of the folder's package, which it makes at the first call."""
    for number in count(1):
        name = f"dagspec_runtime_{number}"
        if name not in sys.modules:
            sys.modules[name] = module_from_spec(ModuleSpec(name, None))
            sys.modules[name].__path__ = [folder]
        if sys.modules[name].__path__ == [folder]:
            break
    return name


PACKAGE = _package_for(str(Path(__file__).parent))
own_runtime = import_module(f"{PACKAGE}.import_hooks").own_runtime
