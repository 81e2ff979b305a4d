"""Answers requests about DAG files: one line of JSON on standard input, and one back on standard output.

Airflow is imported once. Each request is served by a forked process, so a file that hangs, exits or changes a module
harms no other.
"""

from __future__ import annotations

import ast
import gc
import json
import os
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    # What Airflow and the DAG files print must not get among the answers.
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    answer = partial(print, file=answers, flush=True)
    try:
        version = import_module("airflow").__version__
    except ModuleNotFoundError:
        answer(json.dumps({"version": None}))
        return
    from . import jobs, recording

    recording.install()
    # Otherwise each forked child would set up Airflow's database models anew.
    import_module("airflow.models").import_all_models()
    import_module("sqlalchemy.orm").configure_mappers()
    answer(json.dumps({"version": version}))
    for request in map(json.loads, sys.stdin):
        if request["job"] == "list":
            answer(json.dumps(import_module("airflow.utils.file").list_py_file_paths(request["folder"])))
        elif request["job"] == "defaults":
            answer(json.dumps(_defaults(request["names"])))
        else:
            answer(_in_a_child(request, jobs.serve))


def _defaults(names: list[str]) -> dict[str, str]:
    settings = import_module("airflow.configuration").conf
    values = {name: settings.get_default_value(*name.split(".")) for name in names}
    return {name: str(value) for name, value in values.items() if value is not None}


def _import_airflows_modules(path: str) -> None:
    """Imports the Airflow modules that the file imports, so that no forked child has to load them again."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        for statement in ast.parse(Path(path).read_bytes()).body:
            module = statement.module if isinstance(statement, ast.ImportFrom) else None
            if module and module.startswith("airflow.") and "example_dags" not in module:
                with suppress(Exception):
                    import_module(module)


def _in_a_child(request: dict[str, Any], job: Callable[[Any], Any]) -> str:
    """Serves a request in a forked process. Returns its answer as JSON, or a `failure` if it hangs or exits."""
    _import_airflows_modules(request["file"])
    answer_file = Path(os.environ["AIRFLOW_HOME"], "answer.json")
    answer_file.unlink(missing_ok=True)
    # Otherwise the child's first collection would touch, and so copy, all of Airflow's memory.
    gc.freeze()
    child = os.fork()
    if not child:
        _serve(partial(job, request), answer_file)

    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, request["seconds"])
    try:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except TimeoutError:
        return json.dumps({"failure": {"message": f"it has not finished after {request['seconds']:g}s"}})
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
    if code or not answer_file.exists():
        how = f"by signal {-code}" if code < 0 else f"with exit code {code}"
        return json.dumps({"failure": {"message": f"it ends the process {how}"}})
    return answer_file.read_text("utf-8")


def _serve(job: Callable[[], Any], answer_file: Path) -> NoReturn:
    try:
        # In a group of its own, it can be ended with all that the file has started.
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        answer_file.write_text(json.dumps(job()), "utf-8")
        os._exit(0)
    finally:
        os._exit(1)


if __name__ == "__main__":
    # Ending by an exception lets `_in_a_child` end its child first.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    main()
