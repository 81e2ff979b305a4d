"""Records where each DAG, group and task is constructed, and with which arguments.

An operator's own record of its arguments includes those from `default_args` and from its subclasses. So this records
the outermost call, which has only what the author wrote.
"""

from __future__ import annotations

import inspect
import sys
import traceback
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from .compat import DAG, BaseOperator, TaskGroup


@dataclass
class Construction:
    """Describes one constructor call. It keeps the object alive, so that no other can get its `id()`."""

    made: Any
    # The lines of the DAG file that were executing, the innermost call first.
    lines: list[int]
    arguments: dict[str, Any] = field(default_factory=dict)
    # Its attributes when the constructor returned.
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def line(self) -> int:
        return self.lines[0]

    def changed_since(self) -> dict[str, Any]:
        """Returns the attributes that were assigned to, or changed in place, after it was made."""
        return {
            name: value
            for name, value in vars(self.made).items()
            if self.attributes and (name not in self.attributes or not _is_same(value, self.attributes[name]))
        }


class Current:
    """Names the DAG file that this process is loading."""

    file = ""
    # Code below this folder is the user's.
    folder = ""


CONSTRUCTIONS: dict[int, Construction] = {}


def construction_of(made: object) -> Construction:
    return CONSTRUCTIONS.get(id(made)) or Construction(made, [1])


def lines_in_file() -> list[int]:
    """Returns the lines of the DAG file that are being executed, the innermost call first."""
    frames = traceback.walk_stack(sys._getframe())
    return [line for frame, line in frames if frame.f_code.co_filename == Current.file] or [1]


def _copied(value: Any, depth: int = 0) -> Any:
    """Copies the plain lists and dicts in a value, so that a later change in place shows."""
    if type(value) is dict and depth < 8:
        return {key: _copied(inner, depth + 1) for key, inner in value.items()}
    return [_copied(inner, depth + 1) for inner in value] if type(value) is list and depth < 8 else value


def _is_same(value: Any, earlier: Any) -> bool:
    if value is earlier:
        return True
    if type(value) is dict and type(earlier) is dict:
        return value.keys() == earlier.keys() and all(_is_same(value[key], earlier[key]) for key in value)
    if type(value) is list and type(earlier) is list:
        return len(value) == len(earlier) and all(map(_is_same, value, earlier))
    return False


def _record(made: object, arguments: dict[str, Any]) -> None:
    CONSTRUCTIONS[id(made)] = Construction(made, lines_in_file(), arguments, _copied(dict(vars(made))))


def install() -> None:
    """Makes Airflow's constructors record their calls."""
    add_task = DAG.add_task

    def make_operator(kind: type, *args: Any, **kwargs: Any) -> Any:
        given = _copied(kwargs)
        operator = type.__call__(kind, *args, **kwargs)
        _record(operator, given)
        return operator

    @wraps(add_task)
    def add_and_record(dag: Any, task: Any) -> None:
        # This is how a mapped task gets its line.
        CONSTRUCTIONS.setdefault(id(task), Construction(task, lines_in_file()))
        add_task(dag, task)

    type(BaseOperator).__call__ = make_operator
    DAG.add_task = add_and_record
    _record_init(DAG)
    _record_init(TaskGroup)
    # On Airflow 3 a mapped group has a constructor of its own, which does not call its parent's.
    for kind in TaskGroup.__subclasses__():
        _record_init(kind)


def _record_init(kind: Any) -> None:
    init = kind.__init__
    defaults = {name: parameter.default for name, parameter in inspect.signature(init).parameters.items()}
    names = list(defaults)[1:]

    @wraps(init)
    def init_and_record(self: Any, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(names, args, strict=False)) | kwargs
        # Airflow 2's `@dag` passes every argument, whether or not the author did.
        if sys._getframe(1).f_globals.get("__name__") == "airflow.models.dag":
            given = {name: value for name, value in given.items() if value != defaults.get(name)}
        given = _copied(given)
        init(self, *args, **kwargs)
        _record(self, given)

    kind.__init__ = init_and_record
