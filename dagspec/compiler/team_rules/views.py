"""Gives the read-only values that a rule sees: a DAG, a task and a wait, under the keys of the language."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache, partial
from typing import Any, NamedTuple

from dagspec.compiler.waits.plan import PlannedWait
from dagspec.language.source.node import Node
from dagspec.language.spec.arguments import Callback
from dagspec.language.spec.model import Model, keys_of
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.task import Defaults, TaskSpec
from dagspec.language.spec.task_keys import ACTIONS
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.language.spec.wait import Wait
from dagspec.language.spec.workflow import DAG_ARGUMENTS, WorkflowSpec
from dagspec.language.values import Call, Item, Output, Ref
from dagspec.model.project import ExternalDag, Step, Workflow

KINDS_OF_TASK = (*ACTIONS, "empty")
# The values of these keys are shown as they are written.
_AS_WRITTEN = ("schedule", "params", "produces", "expand", "expand_kwargs", "for_each", "then", "else", "cases")


class Shape(NamedTuple):
    """Says which keys a view has: those of a model, and computed ones such as a task's `kind`."""

    noun: str
    model: type[Model]
    extra_keys: tuple[str, ...] = ()

    @property
    def keys(self) -> frozenset[str]:
        return _keys_of(self.model, self.extra_keys)


@cache
def _keys_of(model: type[Model], extra_keys: tuple[str, ...]) -> frozenset[str]:
    return frozenset([*keys_of(model), *extra_keys])


DAG = Shape("a DAG", WorkflowSpec, ("file", "external"))
TASK = Shape("a task", TaskSpec, ("name", "kind"))
WAIT = Shape("a wait", Wait)


class UnknownKeyError(Exception):
    """Says that a rule has asked a view for a key that the language does not have."""

    def __init__(self, key: str, shape: Shape) -> None:
        super().__init__(key)
        self.key, self.shape = key, shape


class SpecView(dict[str, Any]):
    """Shows a rule one mapping of a spec. Each value is worked out on first use, and an unset key is None."""

    def __init__(self, shape: Shape, value_of: Callable[[str], Any], **known: Any) -> None:
        super().__init__(known)
        self._shape, self._value_of = shape, value_of

    def __missing__(self, key: str) -> Any:
        if key not in self._shape.keys:
            raise UnknownKeyError(key, self._shape)
        self[key] = value = self._value_of(key)
        return value

    def __bool__(self) -> bool:
        return True

    def __contains__(self, key: object) -> bool:
        return self[str(key)] is not None

    __eq__, __ne__ = object.__eq__, object.__ne__


def dag_view(dag: Workflow | ExternalDag) -> SpecView:
    spec = dag.spec
    arguments = _arguments_of(spec)

    def value_of(key: str) -> Any:
        if key == "tasks" and isinstance(dag, Workflow):
            return [task_view(step, dag) for step in dag.steps.values() if not step.is_group_or_branch]
        if spec.has(key):
            return _written(spec, key)
        if key == "owner":
            return _plain(_default_args(arguments).get(key))
        return _plain(arguments.get(DAG_ARGUMENTS.get(key, "")))

    is_external = isinstance(dag, ExternalDag)
    return SpecView(
        DAG, value_of, id=dag.id, file=dag.file if isinstance(dag, Workflow) else None, external=is_external
    )


def task_view(step: Step, workflow: Workflow) -> SpecView:
    """Returns a task's view. It also shows settings from `defaults`, from under `with` and from `default_args`."""
    spec, settings = step.spec, keys_of(Defaults)

    def value_of(key: str) -> Any:
        if key == "kind":
            return next((action for action in spec.where.value or () if action in ACTIONS), "empty")
        if key == "sql" and spec.sql:
            return ";\n".join(statement.text for statement in items_of(spec.where.at("sql")))
        if key == "conn" and not spec.sql:
            return None
        if key not in settings or step.is_group_or_branch:
            return _written(spec, key)
        if settings[key] in step.settings:
            return _plain(step.settings[settings[key]])
        own = step.settings.get("with_") or {}
        arguments = {**_default_args(_arguments_of(workflow.spec)), **_default_args(own), **own}
        return _plain(arguments.get(SETTING_ARGUMENTS.get(key, "")))

    return SpecView(TASK, value_of, id=step.task_id, name=step.id)


def wait_view(plan: PlannedWait) -> SpecView:
    return SpecView(WAIT, partial(_written, plan.wait), dag=plan.upstream.id)


def _arguments_of(spec: Model) -> Mapping[str, Any]:
    return getattr(spec, "with_", None) or {}


def _default_args(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    given = arguments.get("default_args")
    return given if isinstance(given, dict) else {}


def _written(model: Model, key: str) -> Any:
    if not model.has(key):
        return None
    return _plain(model.where.at(key) if key in _AS_WRITTEN else getattr(model, keys_of(type(model))[key]))


def _plain(value: Any) -> Any:
    """Returns a value as text, a number, a duration, a date, a list, a mapping or a view."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Model):
        return SpecView(Shape(value.noun, type(value)), partial(_written, value))
    if isinstance(value, Node):
        return _plain(value.value)
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_plain, value))
    if isinstance(value, Callback):
        return _plain(value.function or value.notifier)
    if isinstance(value, Call):
        return _plain(value.function)
    if isinstance(value, (Output, Item)):
        return {"$output": value.task} if isinstance(value, Output) else {"$item": value.name}
    return value.name if isinstance(value, Ref) else value.value if isinstance(value, Enum) else value
