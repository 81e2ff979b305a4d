"""Refuses a DAG whose spec would work only on this machine, because of an absolute path or of `sys.path`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from dagspec.client.dag_folder.model import LoadedDag, LoadedFile
from dagspec.client.dag_folder.process import SCRATCH_HOME
from dagspec.diagnostics import Mistake, Span, quoted


def has_local_path(text: str, file: LoadedFile) -> bool:
    """Tells whether the text has a path that the file worked out on this machine."""
    return f"/{SCRATCH_HOME}" in text or any(
        path in text and re.search(rf"(?:(?<![\w.-])|(?<=\s-\w)){re.escape(path)}(?![\w-]|\.\w)", text)
        for path in file.local_paths
    )


def local_path_mistake(what: str, span: Span) -> Mistake:
    message = f"{what} has a path of this machine, which is another where Airflow runs"
    advice = (
        "work the path out in the call itself, from constants at the top of the file, or write it as production has it"
    )
    return Mistake(span, "import-failed", message, advice)


def refuse_sys_path_modules(dag: LoadedDag, modules: Iterable[str]) -> None:
    for module in sorted(dag.file.sys_path_modules.keys() & set(modules)):
        place = os.path.relpath(dag.file.sys_path_modules[module].removesuffix("/__init__.py"))
        message = (
            f"{quoted(dag.id)} needs the module {quoted(module)}, "
            "which imports only because its file changes sys.path, and a spec does not"
        )
        advice = (
            f"move {place} to the top of the DAGs folder, or put the folder that holds it on PYTHONPATH, "
            "both here and wherever Airflow runs; then import again"
        )
        raise Mistake(dag.span, "import-failed", message, advice)
