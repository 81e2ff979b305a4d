"""Describes the arguments of a DAG, a group or a task. Only an import needs them.

`arguments` are those that the author passed or assigned later. The spec is written from them. `settings` are the values
that the object ends up with, for every argument of its class. The original and the built DAG are compared by them.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from inspect import Parameter
from typing import Any

from .compat import DAG, BaseOperator, TaskGroup, attribute, class_of, is_a
from .recording import construction_of
from .values import encode

_ABSENT: Any = object()
# The arguments that place an object in its DAG. `outline.py` describes that.
_PLACING = {"dag", "dag_id", "task_id", "task_group", "group_id", "parent_group", "add_suffix_on_collision"}
_NO_SETTINGS = {"default_args", "trigger_rule", "kwargs_to_upstream", "is_setup", "is_teardown"}
_NO_DAG_SETTINGS = {
    *("schedule", "schedule_interval", "timetable", "start_date", "end_date", "catchup", "default_args", "params"),
    *("concurrency", "full_filepath", "auto_register"),
}
_GROUP_SETTINGS = ("tooltip", "ui_color", "ui_fgcolor", "group_display_name")
_CALLING = ("python_callable", "op_args", "op_kwargs")
# Airflow itself assigns these after an operator is made.
_WIRING = {"upstream_task_ids", "downstream_task_ids", "start_date", "end_date", "task_id", "task_group", "dag"}


@cache
def _parameters(kind: Any) -> dict[str, Any]:
    """Returns each named argument of the constructors of a class and its parents, with its default."""
    defaults = {}
    for base in reversed(kind.__mro__):
        if inspect.isfunction(init := vars(base).get("__init__")):
            for parameter in list(inspect.signature(init).parameters.values())[1:]:
                if parameter.kind not in {Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL}:
                    defaults[parameter.name] = parameter.default
    return {name: default for name, default in defaults.items() if name not in _PLACING and name[0] != "_"}


def _encoded(values: dict[str, Any]) -> dict[str, Any]:
    return {name: encode(value) for name, value in values.items() if not is_a(type(value), "ArgNotSet")}


def _given(made: Any) -> dict[str, Any]:
    """Returns the arguments that the object was made with, and those that were assigned to it since."""
    construction, parameters = construction_of(made), _parameters(made.__class__)
    changed = {name.removeprefix("_"): value for name, value in construction.changed_since().items()}
    later = {name: value for name, value in changed.items() if name in parameters and name not in _WIRING}
    return {name: value for name, value in (construction.arguments | later).items() if name not in _PLACING}


def _settings(made: Any, without: set[str]) -> dict[str, Any]:
    """Returns the value that the object holds for each argument of its class, except those in `without`."""
    names = [name for name in _parameters(made.__class__) if name not in without]
    given = construction_of(made).arguments
    held = {name: attribute(made, name, given.get(name, _ABSENT)) for name in names}
    return {name: value for name, value in held.items() if value is not _ABSENT and not inspect.ismethod(value)}


def of_dag(dag: Any) -> dict[str, Any]:
    runs_on_assets = is_a(dag.timetable, "DatasetTriggeredTimetable", "AssetTriggeredTimetable")
    condition = getattr(dag.timetable, "asset_condition", None) or getattr(dag.timetable, "dataset_condition", None)
    params = {name: dag.params.get_param(name) for name in dag.params}
    settings = _settings(dag, _NO_DAG_SETTINGS) | {"params": params, "tags": sorted(dag.tags or ())}
    labels = [[upstream, downstream] for upstream, edges in dag.edge_info.items() for downstream in edges]
    return {
        "class": None if type(dag) is DAG else type(dag).__name__,
        "arguments": _encoded({name: value for name, value in _given(dag).items() if name != "default_args"}),
        "default_args": _encoded(dag.default_args),
        "settings": _encoded(settings),
        "timetable": encode(dag.timetable),
        "assets": encode(condition) if runs_on_assets else None,
        "labelled_edges": labels,
    }


def of_group(group: Any) -> dict[str, Any]:
    return {
        "class": None if type(group) is TaskGroup or is_a(group, "MappedTaskGroup") else type(group).__name__,
        "default_args": _encoded(group.default_args or {}),
        "settings": _encoded({name: getattr(group, name, None) for name in _GROUP_SETTINGS}),
        **_of_an_expanded_group(group),
    }


def _of_an_expanded_group(group: Any) -> dict[str, Any]:
    # dagspec's own groups number their arguments, and keep the names on the DAG.
    if lists := getattr(group.dag, "lists_of_groups", {}).get(group.group_id):
        return {"expand_kwargs": encode(lists[""])} if "" in lists else {"expand": _encoded(lists)}
    return _expansion(getattr(group, "_expand_input", None))


def _expansion(expand_input: Any) -> dict[str, Any]:
    """Returns the `expand` or `expand_kwargs` of a mapped task or group."""
    if expand_input is None:
        return {}
    if is_a(expand_input, "DictOfListsExpandInput"):
        return {"expand": _encoded(expand_input.value)}
    return {"expand_kwargs": encode(expand_input.value)}


def of_task(task: Any) -> dict[str, Any]:
    kind = class_of(task)
    if kind is type(task):
        given, settings, expansion = _given(task), _settings(task, {*_NO_SETTINGS, "params"}), {}
        given |= {name: getattr(task, name) for name in _CALLING if is_a(kind, "DecoratedOperator")}
        changed = construction_of(task).changed_since()
        settings |= {name: value for name, value in changed.items() if name[0] != "_" and name not in _WIRING}
    else:
        given, settings = _of_mapped(task)
        expansion = _expansion(getattr(task, "op_kwargs_expand_input", None) or task.expand_input)
    settings["params"] = {name: value for name, value in task.params.dump().items() if name not in task.dag.params}
    settings["on_failure_fail_dagrun"] = bool(task.is_teardown and task.on_failure_fail_dagrun)
    if is_a(kind, "PythonTask"):
        _as_a_python_operator(kind, settings, expansion)
    return {
        "class": encode(kind),
        "plain_class": encode(_plain_class(kind)),
        "is_decorated": is_a(kind, "DecoratedOperator", "DecoratedSensorOperator"),
        "takes": list(_parameters(kind)),
        "templated": list(task.template_fields),
        "signature": _signature(settings.get("python_callable")),
        "arguments": _encoded(given),
        "settings": _encoded({name: value for name, value in settings.items() if name not in _NO_SETTINGS}),
        "files": dict(_template_files(task, settings)),
        **({"items_of": {"$output": task._source.task_id, "key": task._source.key}} if is_a(kind, "ItemsOf") else {}),
        **expansion,
    }


def _of_mapped(task: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the arguments and the settings of a mapped task.

    Airflow fills `partial_kwargs` with defaults, so only a value that differs from its default counts as the author's.
    """
    defaults, shared = _parameters(task.operator_class), task.dag.default_args
    fixed = {name: value for name, value in task.partial_kwargs.items() if name in defaults or name in _CALLING}
    if is_a(task, "DecoratedMappedOperator"):
        fixed |= {"python_callable": task.python_callable, "multiple_outputs": task.multiple_outputs}
    unset = BaseOperator(task_id="unset")
    usual = defaults | {name: attribute(unset, name, default) for name, default in _parameters(BaseOperator).items()}

    def is_usual(name: str, value: Any) -> bool:
        if name in shared:
            return bool(encode(value) == encode(shared[name]))
        return encode(value) in (encode(usual.get(name)), encode(defaults.get(name)), None, [], {})

    given = {name: value for name, value in fixed.items() if not is_usual(name, value)}
    settings = {name: value for name, value in shared.items() if name in defaults} | given
    return given, settings | {"start_date": task.start_date, "end_date": task.end_date}


def _as_a_python_operator(kind: Any, settings: dict[str, Any], expansion: dict[str, Any]) -> None:
    """Rewrites the settings of dagspec's `PythonTask` as those of a `PythonOperator`, so that the two compare."""
    function = inspect.unwrap(kind.__init__).__globals__["load"](settings.pop("function"))
    settings["python_callable"] = function.function if is_a(function, "_TaskDecorator") else function
    names = settings.pop("mapped", ())
    if names and "expand" in expansion:
        expansion["expand"] = dict(zip(names, expansion["expand"].values(), strict=False))
    if list(names) == ["**"]:
        expansion["expand_kwargs"] = expansion.pop("expand")["**"]


def _plain_class(kind: Any) -> Any:
    """Returns the operator behind a TaskFlow decorator, such as `PythonOperator` for `@task`, or else the class."""
    if not is_a(kind, "DecoratedOperator", "DecoratedSensorOperator") or not kind.__module__.startswith("airflow."):
        return kind
    plain = (base for base in kind.__mro__ if "Decorated" not in base.__name__)
    return next((base for base in plain if "python_callable" in _parameters(base)), kind)


def _signature(function: Any) -> dict[str, Any] | None:
    """Returns the names of a function's `positional` and `named` arguments. `named` is None if it takes `**kwargs`."""
    try:
        kinds = {name: parameter.kind for name, parameter in inspect.signature(function).parameters.items()}
    except (TypeError, ValueError):
        return None
    positional = [name for name, kind in kinds.items() if kind is Parameter.POSITIONAL_OR_KEYWORD]
    named = positional + [name for name, kind in kinds.items() if kind is Parameter.KEYWORD_ONLY]
    return {
        "positional": [] if Parameter.POSITIONAL_ONLY in kinds.values() else positional,
        "named": None if Parameter.VAR_KEYWORD in kinds.values() else named,
    }


def _template_files(task: Any, settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yields each template file that the task names and Airflow finds, with its text."""
    items = getattr(getattr(task, "op_kwargs_expand_input", None) or getattr(task, "expand_input", None), "value", None)
    for name in _rendered_texts([items, *map(settings.get, task.template_fields)], set()):
        if name.endswith(tuple(task.template_ext)):
            environment = task.dag.get_template_env()
            with suppress(OSError, ValueError):
                yield name, environment.loader.get_source(environment, name)[0]


def _rendered_texts(value: Any, seen: set[int]) -> Iterator[str]:
    """Yields the strings in a value that Airflow would render as templates."""
    if isinstance(value, str):
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        if isinstance(value, (dict, list, tuple, set)):
            parts = list(value.values() if isinstance(value, dict) else value)
        else:
            parts = [getattr(value, field, None) for field in getattr(type(value), "template_fields", ())]
        for part in parts:
            yield from _rendered_texts(part, seen)
