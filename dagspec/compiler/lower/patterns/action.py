"""Makes the task that does a step's action: `bash`, `python`, `sql`, `operator`, `wait_until`, or nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dagspec.compiler.lower.patterns.arguments import (
    SQL_ENDINGS,
    function_arguments,
    not_a_file,
    operator_arguments,
    typed_arguments,
    variable,
)
from dagspec.compiler.lower.patterns.assets import outlets
from dagspec.compiler.lower.patterns.check import check_value
from dagspec.compiler.lower.patterns.children import child_runs
from dagspec.compiler.lower.patterns.context import EMPTY, StepContext
from dagspec.language.spec.conditions import Action
from dagspec.language.spec.shell import strict
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Arguments, Call, Item, Output, Symbol, Value, airflow, parts_of, runtime
from dagspec.model.graph import SKIPS, SUCCEEDS, Behaviour, Task
from dagspec.model.ids import Role
from dagspec.support.durations import seconds

_EXITS_WITH_SKIP = re.compile(r"\bexit\s+99\b")


def operator_call(action: Action, context: StepContext) -> tuple[Symbol | Call, dict[str, Value]] | None:
    """Returns the operator and its arguments for an action that a fetch can have too, and None for any other."""
    if action.bash:
        return _bash(action, action.bash, context)
    if action.python:
        arguments = context.values(function_arguments(action.python, action.args, context)) if action.args else None
        given = {"op_kwargs": arguments} if arguments else {}
        return runtime("functions", "PythonTask"), {"function": action.python.name, **given}
    if action.sql:
        return _sql(action, action.sql, context)
    return (context.values.symbol(action.operator), {}) if action.operator else None


def _bash(action: Action, command: str, context: StepContext) -> tuple[Symbol, dict[str, Value]]:
    arguments: dict[str, Value] = {"bash_command": _padded(strict(command), (".sh", ".bash"))}
    if env := {**context.step.defaults.get("env", {}), **(action.env or {})}:
        arguments["env"] = context.values({name: variable(value, context) for name, value in env.items()})
        if "append_env" not in (action.with_ or ()):
            arguments["append_env"] = True
    lists = dict(action.lists) if isinstance(action, TaskSpec) else {}
    is_all_text = not ((env or lists) and any(isinstance(part, (Output, Item)) for part in parts_of([env, lists])))
    return airflow("BashOperator") if is_all_text else runtime("shell", "BashTask"), arguments


def _sql(action: Action, sql: str | list[str], context: StepContext) -> tuple[Symbol, dict[str, Value]]:
    conn = action.conn or context.step.defaults.get("conn")
    if not conn:
        message = "'sql' needs 'conn', an Airflow connection id"
        context.report.add(action.where.at("sql").key_span, "missing-key", message)
    statements = (
        _padded(sql, SQL_ENDINGS) if isinstance(sql, str) else [_padded(statement, SQL_ENDINGS) for statement in sql]
    )
    arguments: dict[str, Value] = {"conn_id": conn, "sql": statements}
    if action.args:
        arguments["parameters"] = context.values(not_a_file(typed_arguments(action.args, context, "sql"), SQL_ENDINGS))
    written = {**context.step.defaults.get("with_", {}), **(action.with_ or {})}
    is_list_with_one_result = isinstance(sql, list) and written.get("return_last", True)
    return runtime("sql", "SqlTask") if is_list_with_one_result else airflow("SQLExecuteQueryOperator"), arguments


def class_of(action: Action, context: StepContext) -> str:
    """Returns the dotted name of the class that gets what is under `with`, or of a stock one that it extends."""
    if action.operator:
        return action.operator.name
    if isinstance(action, TaskSpec) and (action.wait_until or action.child_runs):
        return "airflow.sensors.base.BaseSensorOperator"
    stock = {"BashOperator": action.bash, "PythonOperator": action.python, "SQLExecuteQueryOperator": action.sql}
    return context.project.target.paths[next((title for title in stock if stock[title]), "EmptyOperator")]


def program_of(action: Action) -> str | None:
    """Returns the command, the statement or the function's name."""
    if isinstance(action.sql, list):
        return "\n\n".join(action.sql)
    return action.python.name if action.python else action.bash or action.sql


def _padded(program: str, endings: tuple[str, ...]) -> str:
    """Adds a space to a program that Airflow would take for the name of a template file."""
    return f"{program} " if program.endswith(endings) else program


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
    written = operator_arguments(class_of(spec, context), written, context) if written else written
    if spec.operator and spec.timeout and written.get("mode") == "reschedule":
        # Airflow would apply `timeout` to each poke alone.
        written.setdefault("timeout", seconds(spec.timeout))
    arguments = context.with_arguments(arguments | outlets(context), written, spec.where)
    return context.task(
        Role.WORK,
        operator,
        arguments,
        upstream=upstream,
        origin=spec.where,
        behaviour=_behaviour(context, operator),
        program=check_value(spec.wait_until, context) if spec.wait_until else program_of(spec),
        trigger_rule=trigger_rule,
    )


def _other_operator(context: StepContext) -> tuple[Symbol, dict[str, Value]]:
    """Returns the operator and its arguments for `wait_until`, `trigger`, `fan_out`, or a task with no action."""
    spec = context.step.spec
    if spec.wait_until:
        return runtime("conditions", "WaitUntil"), {
            "check": check_value(spec.wait_until, context),
            "poke_interval": context.project.target.poke_interval(spec.poll, spec.longest_wait),
            "timeout": spec.longest_wait,
            **context.arguments_for_a_timeout(spec.if_timed_out, bool(context.step.settings.get("allow_failure"))),
        }
    children = spec.child_runs
    return child_runs(children, context) if children else (EMPTY, {})


def _behaviour(context: StepContext, operator: Symbol | Call) -> Behaviour:
    """Returns what the spec shows about the ways in which the author's task can end."""
    spec, settings = context.step.spec, context.step.settings
    catalog = context.project.catalog
    skips = catalog.how_it_skips(spec.operator.name) if spec.operator else ""
    return Behaviour(
        can_fail=operator is not EMPTY,
        answers=(SUCCEEDS, SKIPS) if _is_known_to_skip(spec, settings.get("with_") or {}) else (),
        may_skip=bool(spec.bash or spec.python or spec.operator or spec.lists),
        failure_allowed=bool(settings.get("allow_failure")),
        depends_on_past=bool(settings.get("depends_on_past")),
        skips_others=bool(skips),
        skips_all_below=skips == "short-circuit",
        may_skip_others=bool(spec.operator and not skips and not catalog.operator(spec.operator.name)),
    )


def _is_known_to_skip(spec: TaskSpec, written: Arguments) -> bool:
    """Tells whether the spec itself shows a way for the task to end as skipped."""
    if spec.if_timed_out == "skip" or any(map(written.get, ("soft_fail", "never_fail", "skip_on_exit_code"))):
        return True
    if spec.bash and "skip_on_exit_code" not in written and _EXITS_WITH_SKIP.search(spec.bash):
        return True
    return [] in spec.lists.values()
