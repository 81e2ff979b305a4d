"""Hides the differences between Airflow 2 and 3, and holds the small helpers that the other modules share."""

from __future__ import annotations

from importlib import import_module
from typing import Any

IS_AIRFLOW_2 = import_module("airflow").__version__.startswith("2.")


def _find(name: str, on_2: str, on_3: str) -> Any:
    return getattr(import_module(on_2 if IS_AIRFLOW_2 else on_3), name)


DAG = _find("DAG", "airflow.models.dag", "airflow.sdk")
DagContext = _find("DagContext", "airflow.models.dag", "airflow.sdk.definitions._internal.contextmanager")
BaseOperator = _find("BaseOperator", "airflow.models.baseoperator", "airflow.sdk")
TaskGroup = _find("TaskGroup", "airflow.utils.task_group", "airflow.sdk")


def is_a(value: object, *class_names: str) -> bool:
    """Like `isinstance` and `issubclass`, but by class name, since Airflow's versions define a class in many places."""
    kind = value if isinstance(value, type) else type(value)
    return any(base.__name__ in class_names for base in kind.__mro__)


def attribute(value: object, name: str, default: Any = None) -> Any:
    """Returns `value.name` or `value._name`: some versions of Airflow keep an attribute private."""
    return getattr(value, name, getattr(value, f"_{name}", default))


def subdag_of(task: Any) -> Any:
    """Returns the DAG that one of Airflow 2's `SubDagOperator`s runs, or None for any other task."""
    subdag = getattr(task, "subdag", None)
    return subdag if isinstance(subdag, DAG) else None


def class_of(task: Any) -> Any:
    """Returns a task's operator class. For a mapped task that is the class that it expands into."""
    return task.operator_class if is_a(task, "MappedOperator") else type(task)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
