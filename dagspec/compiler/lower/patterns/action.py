"""Makes the task that does a step's action: `bash`, `python`, `sql`, `operator`, `wait_until`, or nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from dagspec.compiler.lower.patterns.assets import outlets
from dagspec.compiler.lower.patterns.check import check_value
from dagspec.compiler.lower.patterns.children import child_runs
from dagspec.compiler.lower.patterns.context import EMPTY, StepContext
from dagspec.compiler.lower.patterns.outputs import output_without_edge
from dagspec.diagnostics import listing, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.conditions import Action
from dagspec.language.spec.task import SETTING_ARGUMENTS, TaskSpec
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Arguments, Call, Output, Symbol, Value, airflow, runtime
from dagspec.model.graph import SKIPS, SUCCEEDS, Behaviour, Task
from dagspec.model.ids import Role
from dagspec.targets.catalog.skipping import how_it_skips, skips_by_name

_BASH = airflow("BashOperator")
_EXITS_WITH_SKIP = re.compile(r"\bexit\s+99\b")


def operator_call(action: Action, context: StepContext) -> tuple[Symbol | Call, dict[str, Value]] | None:
    """Returns the operator and its arguments for an action that a fetch can have too, and None for any other."""
    values, defaults = context.values, context.step.defaults
    if action.bash:
        arguments: dict[str, Value] = {"bash_command": _not_a_file(action.bash, (".sh", ".bash"), " ")}
        if env := {**defaults.get("env", {}), **(action.env or {})}:
            arguments["env"] = {name: _environment_value(value, context) for name, value in env.items()}
            if "append_env" not in (action.with_ or ()):
                arguments["append_env"] = True
        return _BASH, arguments
    if action.python:
        given = {"op_kwargs": values(action.args)} if action.args else {}
        return runtime("functions", "PythonTask"), {"function": action.python.name, **given}
    if action.sql:
        conn = action.conn or defaults.get("conn")
        if not conn:
            message = "'sql' needs 'conn', an Airflow connection id"
            context.report.add(action.where.at("sql").key_span, "missing-key", message)
        padded = partial(_not_a_file, suffixes=(".sql", ".json"), padding=" ")
        statements = padded(action.sql) if isinstance(action.sql, str) else list(map(padded, action.sql))
        return airflow("SQLExecuteQueryOperator"), {"conn_id": conn, "sql": statements}
    return (values.symbol(action.operator), {}) if action.operator else None


def program_of(action: Action) -> str | None:
    """Returns the command, the statement or the function's name."""
    if isinstance(action.sql, list):
        return "\n".join(action.sql)
    return action.python.name if action.python else action.bash or action.sql


def _not_a_file(text: str, suffixes: tuple[str, ...], padding: str) -> str:
    """Pads a text that ends in one of the suffixes, since Airflow would take it for the name of a template file."""
    return text + padding if text.endswith(suffixes) else text


def _environment_value(value: Any, context: StepContext) -> Value:
    """Returns an environment variable's value in a form that reaches the shell as text, whatever a task returned."""
    if not isinstance(value, Output):
        return _not_a_file(value, (".sh", ".bash"), "{{ '' }}")
    source = context.values.source_of(value)
    if value.key or source.spec.expand:
        return output_without_edge(source, value.key, as_text=True)
    return f"{{{{ ti.xcom_pull(task_ids={source.task_id!r}) }}}}"


def work(context: StepContext, upstream: Iterable[str], trigger_rule: TriggerRule) -> Task:
    """Makes the author's own task, which does the step's work."""
    spec, settings = context.step.spec, context.step.settings
    operator, arguments = operator_call(spec, context) or _other_operator(context)
    from_settings = context.values.settings(settings, SETTING_ARGUMENTS)
    if settings.get("depends_on_past"):
        from_settings["wait_for_past_depends_before_skipping"] = True
    arguments |= from_settings
    # What a task says itself wins over what `defaults` say for all.
    written = {
        name: value
        for name, value in (settings.get("with_") or {}).items()
        if name not in arguments or name in (spec.with_ or ())
    }
    arguments = context.with_arguments(arguments | outlets(context), written, spec.where)
    task = context.task(
        Role.WORK,
        operator,
        arguments,
        upstream=upstream,
        origin=spec.where,
        behaviour=_behaviour(context, operator),
        program=check_value(spec.wait_until, context.values) if spec.wait_until else program_of(spec),
        trigger_rule=trigger_rule,
    )
    if not spec.expand:
        return task
    if spec.bash and "env" in spec.expand:
        return _expanded_over_environments(task, context)
    task = task._replace(expand=_lists_to_expand(context, arguments))
    if not spec.python:
        return task
    meanings = listing(f"each_{number} is its {name}" for number, name in enumerate(spec.expand, start=1))
    comment = f"Airflow cannot expand over a function's arguments, so {meanings}."
    return task._replace(arguments=arguments | {"mapped": list(spec.expand)}, comment=comment)


def _expanded_over_environments(task: Task, context: StepContext) -> Task:
    """Returns a `bash` task that is expanded over `env`.

    Each written item is treated like `env`: its values are text, and are added to the task's and the worker's
    variables.
    """
    spec = context.step.spec
    items = (spec.expand or {})["env"]
    arguments = {"append_env": True, **task.arguments}
    if not isinstance(items, list) or "env" in (spec.with_ or ()):
        return task._replace(arguments=arguments, expand=_lists_to_expand(context, arguments))
    shared = arguments.pop("env", {})
    assert isinstance(shared, dict)
    environments: list[Value] = []
    for item, node in zip(items, spec.where.at("expand", "env").value, strict=True):
        if isinstance(item, dict):
            variables = {name: _item_as_text(value, node.at(name), context) for name, value in item.items()}
            environments.append(shared | variables)
        else:
            environments.append(context.values(item))
    return task._replace(arguments=arguments, expand=_lists_to_expand(context, arguments) | {"env": environments})


def _item_as_text(value: Value, node: Node, context: StepContext) -> Value:
    """Returns one variable of an `env` item. A scalar becomes the text that the author wrote for it."""
    if isinstance(value, Output):
        return _environment_value(value, context)
    if node.is_scalar:
        return _environment_value(node.text, context)
    return context.values(value)


def _other_operator(context: StepContext) -> tuple[Symbol, dict[str, Value]]:
    """Returns the operator and its arguments for `wait_until`, `trigger`, `fan_out`, or a task with no action."""
    spec = context.step.spec
    if spec.wait_until:
        return runtime("conditions", "WaitUntil"), {
            "check": check_value(spec.wait_until, context.values),
            "poke_interval": spec.poll,
            "timeout": spec.give_up_after,
        }
    children = spec.trigger or spec.fan_out
    return child_runs(children, context) if children else (EMPTY, {})


def _behaviour(context: StepContext, operator: Symbol | Call) -> Behaviour:
    """Returns what the spec shows about the ways in which the author's task can end."""
    spec, settings = context.step.spec, context.step.settings
    class_path = spec.operator.name if spec.operator else ""
    # A class that only sounds like a branch counts too. The tasks that this adds do no harm, and their ids must stay.
    skips_others = bool(class_path and (skips_by_name(class_path) or how_it_skips(class_path, context.project.catalog)))
    return Behaviour(
        can_fail=operator is not EMPTY,
        answers=(SUCCEEDS, SKIPS) if _is_known_to_skip(spec, settings.get("with_") or {}) else (),
        may_skip=bool(spec.bash or spec.python or spec.operator or spec.expand),
        failure_allowed=bool(settings.get("allow_failure")),
        depends_on_past=bool(settings.get("depends_on_past")),
        skips_others=skips_others,
        may_pick_children=skips_others or bool(class_path and not class_path.startswith("airflow.")),
    )


def _is_known_to_skip(spec: TaskSpec, written: Arguments) -> bool:
    """Tells whether the spec itself shows a way for the task to end as skipped."""
    if any(map(written.get, ("soft_fail", "never_fail", "skip_on_exit_code"))):
        return True
    if spec.bash and "skip_on_exit_code" not in written and _EXITS_WITH_SKIP.search(spec.bash):
        return True
    return spec.expand is not None and [] in spec.expand.values()


def _lists_to_expand(context: StepContext, arguments: Arguments) -> dict[str, Value]:
    """Returns the arguments of `.expand(...)`, and reports any that the task is also given directly."""
    spec = context.step.spec
    given = (spec.args or ()) if spec.python else arguments
    for name in spec.expand or ():
        if name in given:
            message = f"{quoted(name)} is both given and expanded over"
            advice = "give it in one place only; it may come from 'defaults', also in a _defaults.yaml"
            context.report.add(spec.where.at("expand", name).key_span, "argument-conflict", message, advice)
    lists = {name: context.values(items) for name, items in (spec.expand or {}).items()}
    if spec.python:
        return {f"each_{number}": items for number, items in enumerate(lists.values(), start=1)}
    return lists
