"""Executes one DAG file, and answers a request about its DAGs. This runs in the forked child."""

from __future__ import annotations

import os
import sys
import traceback
from importlib import import_module, invalidate_caches
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

from . import dates, outline, outside
from .compat import DAG, IS_AIRFLOW_2, DagContext, first_line, subdag_of
from .machine import Machine
from .recording import CONSTRUCTIONS, Current

# Under its own name, a DAG file called `dbt.py` would hide the module `dbt` that it imports.
_MODULE = "dagspec_dag_file"
_TABLES_MADE = Path(os.environ["AIRFLOW_HOME"], "tables-made")


def serve(request: dict[str, Any]) -> dict[str, Any]:
    """Returns the answer to a `describe` or a `dates` request, or the `failure` that prevents one."""
    Current.file, Current.folder = request["file"], request["folder"].rstrip("/") + "/"
    sys.path += request["paths"]
    # A build may have been written into a folder that was not there when this Python started.
    invalidate_caches()
    # DAG files use this setting to find the files beside them, and the scratch home has none.
    folder = os.environ["AIRFLOW__CORE__DAGS_FOLDER"] = request["paths"][0]
    import_module("airflow.settings").DAGS_FOLDER = folder  # type: ignore[attr-defined]
    outside.watch(request.get("replaced", {}))
    # Only an import needs it, and only from the first of a file's loads.
    machine = Machine() if request.get("in_detail") and not request["replaced"] else None
    try:
        dags = _execute(Current.file)
        reads = list(outside.Reads.seen.values())
        if request["job"] == "dates":
            dag = next(dag for dag in dags if dag.dag_id == request["dag"])
            return dates.answer(dag, request)
        lines = sorted({line for construction in CONSTRUCTIONS.values() for line in construction.lines})
        outlines = [outline.of_dag(dag, request["in_detail"]) for dag in dags]
        answer: dict[str, Any] = {"dags": outlines, "reads": reads, "lines": lines}
        if machine:
            answer |= {"local_paths": machine.local_paths(), "sys_path_modules": machine.sys_path_modules()}
        return answer
    except BaseException as error:
        if IS_AIRFLOW_2 and "no such table" in str(error) and not _TABLES_MADE.exists():
            _make_tables()
            return {"ask_again": True}
        return {"failure": _described(error), "reads": list(outside.Reads.seen.values())}


def _make_tables() -> None:
    """Makes Airflow's tables in the scratch home. A few of Airflow 2's constructors look into them."""
    _TABLES_MADE.touch()
    models = import_module("airflow.models")
    models.import_all_models()
    import_module("airflow.providers.fab.auth_manager.models")
    models.base.Base.metadata.create_all(import_module("airflow.settings").engine)


def _execute(path: str) -> list[Any]:
    """Returns the DAGs that Airflow would find in the file, in the order in which they were made."""
    loader = SourceFileLoader(_MODULE, path)
    spec = spec_from_loader(_MODULE, loader)
    assert spec
    module = sys.modules[_MODULE] = module_from_spec(spec)
    DagContext.current_autoregister_module_name = _MODULE
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
    visible = {id(value) for value in [*vars(module).values(), *(dag for dag, _ in DagContext.autoregistered_dags)]}
    constructed = (construction.made for construction in CONSTRUCTIONS.values())
    dags = [made for made in constructed if id(made) in visible and isinstance(made, DAG)]
    for dag in list(dags):
        dag.fileloc = path
        dag.validate()
        _add_subdags(dag, dags)
    return dags


def _add_subdags(parent: Any, dags: list[Any]) -> None:
    """Adds the SubDAGs below a DAG. One runs when its parent does, whatever schedule it was given."""
    for subdag in filter(None, map(subdag_of, parent.tasks)):
        for name in ("timetable", "timezone", "start_date", "end_date", "catchup"):
            setattr(subdag, name, getattr(parent, name))
        if all(subdag is not dag for dag in dags):
            dags.append(subdag)
        _add_subdags(subdag, dags)


def _described(error: BaseException) -> dict[str, Any]:
    """Returns the line and the message for an error that keeps the file from loading."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == Current.file]
    if isinstance(error, SyntaxError) and error.filename == Current.file:
        return {"line": error.lineno, "message": f"SyntaxError: {error.msg}"}
    chain = [error]
    while (cause := _cause_of(chain[-1])) and all(cause is not known for known in chain):
        chain.append(cause)
    # A wrapper such as "helpers failed" does not say what to fix. The first error does.
    message = _in_words(error)
    if first_line(chain[-1]) not in message:
        message += f", after {_in_words(chain[-1])}"
    lacks_module = any(isinstance(cause, ImportError) for cause in chain)
    return {"line": lines[-1] if lines else 1, "message": message, "lacks_module": lacks_module}


def _cause_of(error: BaseException) -> BaseException | None:
    # `from None` hides the earlier error, but a missing module is always worth showing.
    is_hidden = error.__suppress_context__ and not isinstance(error.__context__, ImportError)
    return error.__cause__ or (None if is_hidden else error.__context__)


def _in_words(error: BaseException) -> str:
    text = first_line(error)
    return f"it calls exit({text})" if isinstance(error, SystemExit) else f"{type(error).__name__}: {text}"
