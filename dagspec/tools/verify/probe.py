"""Finds what Airflow refuses in the DAG files. It runs in the user's Python, which need not have dagspec.

It executes each DAG file a statement at a time, so that one misspelt operator does not hide the next.
"""

from __future__ import annotations

import ast
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from runpy import run_path
from typing import Any

Failure = dict[str, Any]
_HOOKS = {
    "s3": "airflow.providers.amazon.aws.hooks.s3",
    "gcs": "airflow.providers.google.cloud.hooks.gcs",
    "http": "airflow.providers.http.hooks.http",
}


def main(request_file: str, answer_file: str) -> None:
    """Writes Airflow's version and, if that is the target version, the failures of each DAG."""
    request = json.loads(Path(request_file).read_text("utf-8"))
    try:
        version = import_module("airflow").__version__
    except ImportError:
        version = None
    major, minor = map(int, (version or "0.0").split(".")[:2])
    is_target = major == request["major"] and minor >= request["oldest_minor"]
    failures = {dag_id: list(_probe(dag)) for dag_id, dag in request["dags"].items()} if is_target else None
    Path(answer_file).write_text(json.dumps({"version": version, "failures": failures}), "utf-8")


def _attempt(action: Callable[[], object], **place: object) -> Iterator[Failure]:
    """Calls the action, and yields a failure if it raises. `place` says where the failure belongs."""
    try:
        action()
    except (Exception, SystemExit) as error:
        cause = (error.__cause__ or error.__context__) if "Failed to serialize" in str(error) else None
        yield {"kind": type(cause or error).__name__, "message": str(cause or error), **place}


def _probe(request: dict[str, Any]) -> Iterator[Failure]:
    """Yields the failures of one DAG file. Only a file that executes without any is inspected further."""
    path = request["path"]
    names: dict[str, Any] = {"__file__": path, "__name__": "dag_under_test"}
    *preamble, block = ast.parse(Path(path).read_text("utf-8")).body
    assert isinstance(block, ast.With)

    def execute(statement: ast.stmt) -> list[Failure]:
        code = compile(ast.Module([statement], []), path, "exec")
        return list(_attempt(partial(exec, code, names), line=statement.lineno))

    failures = [failure for statement in _one_name_each(preamble) for failure in execute(statement)]
    # A failed import is better reported by its name in the specs, which has a place there.
    unknown = [failure for name in request["names"] for failure in _attempt(partial(_look_up, name), name=name)]
    failures = unknown or failures
    in_block = _execute_block(block, execute, names)
    if failures or len(in_block) > 1:
        # A statement that fails leaves its name undefined, so a NameError only repeats another failure.
        in_block = [failure for failure in in_block if failure["kind"] != "NameError"]
    failures += in_block
    yield from failures or [*_inspect(names["dag"]), *_unfit_for_waits(names["dag"], request["sensed"])]


def _execute_block(
    block: ast.With, execute: Callable[[ast.stmt], list[Failure]], names: dict[str, Any]
) -> list[Failure]:
    """Opens the DAG or a group, and executes each statement in it by itself."""
    (item,) = block.items
    name = item.optional_vars.id if isinstance(item.optional_vars, ast.Name) else "_group"
    making = ast.Assign([ast.Name(name, ast.Store())], item.context_expr)
    failures = execute(ast.fix_missing_locations(ast.copy_location(making, block)))
    opened = ExitStack()

    def enter() -> None:
        names[name] = opened.enter_context(names[name])

    if failures := failures or list(_attempt(enter, line=block.lineno)):
        return failures
    for statement in block.body:
        failures += _execute_block(statement, execute, names) if isinstance(statement, ast.With) else execute(statement)
    return [*failures, *_attempt(opened.close, line=block.lineno)]


def _one_name_each(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yields the statements with each `from ... import` split up, so that one bad name does not hide the others."""
    for statement in statements:
        if isinstance(statement, ast.ImportFrom):
            for name in statement.names:
                yield ast.copy_location(ast.ImportFrom(statement.module, [name], 0), statement)
        else:
            yield statement


def _look_up(name: str) -> object:
    """Imports a dotted name as a task would, with the runtime of the output in Airflow's home."""
    (runtime,) = Path(os.environ["AIRFLOW_HOME"], "dags").glob("dagspec_runtime_*/")
    return run_path(str(runtime / "loading.py"))["load"](name, str(runtime.with_name("dagspec_code")))


def _inspect(dag: Any) -> Iterator[Failure]:
    """Yields what would fail later in a DAG that loads: its checks, its outputs, and its serialization."""
    for task in dag.tasks:
        yield from _attempt(partial(_try_check, getattr(task, "check", None)), task=task.task_id)
        for name, value in vars(task).items():
            is_output = any(kind.__name__ in {"XComArg", "OutputOf", "ItemOf"} for kind in type(value).__mro__)
            if is_output and name not in task.template_fields and not name.startswith("_"):
                message = f"'{name}' is not a templated argument, so it would never get the value of its $output"
                yield {"kind": "TypeError", "message": message, "task": task.task_id}
    yield from _attempt(partial(_serialize, dag))


def _unfit_for_waits(dag: Any, sensed_ids: list[str]) -> Iterator[Failure]:
    """Yields a failure for each awaited id that is no plain task, as when an `operator` function makes a group."""
    for task_id in sensed_ids:
        task = dag.task_dict.get(task_id)
        if task is None:
            is_group = task_id in dag.task_group_dict
            yield {"sensed": task_id, "message": "makes a task group" if is_group else "makes no task with that id"}
        elif any(kind.__name__ == "MappedOperator" for kind in type(task).__mro__):
            yield {"sensed": task_id, "message": "makes a mapped task"}


def _try_check(check: Any) -> None:
    """Constructs a check's sensor, or imports its hook, without running the check."""
    while isinstance(check, dict) and "not" in check:
        check = check["not"]
    if not isinstance(check, dict):
        return
    if "sensor" in check:
        sensor: Any = _look_up(check["sensor"])
        sensor(task_id="check", **check.get("with", {}))
    for kind, hook in _HOOKS.items():
        if kind in check and (kind != "http" or "conn" in check):
            import_module(hook)


def _serialize(dag: Any) -> None:
    module = import_module("airflow.serialization.serialized_objects")
    serialization = getattr(module, "DagSerialization", None) or module.SerializedDAG
    dag.validate()
    serialization.from_dict(serialization.to_dict(dag))


if __name__ == "__main__":
    main(*sys.argv[1:])
