"""What a task does: `bash`, `python`, `sql`, `operator`, `wait_until`, or nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from dagspec.diagnostics import quoted
from dagspec.durations import seconds
from dagspec.graph import Answer, Behaviour, Task
from dagspec.patterns.check import check_value
from dagspec.patterns.children import child_runs
from dagspec.patterns.site import EMPTY, Site, Values
from dagspec.spec.conditions import Action
from dagspec.spec.task import SETTING_ARGUMENTS
from dagspec.values import Arguments, Call, Output, Symbol, Value, airflow, runtime

_BASH = airflow("BashOperator")
_USER_CODE = Behaviour(may_skip=True)
_SKIPS_ITSELF = (Answer("succeeds"), Answer("skips itself", skips=True))
_SKIPS_OTHERS = re.compile(r"Branch|ShortCircuit|LatestOnly")
_EXITS_WITH_SKIP = re.compile(r"\bexit\s+99\b")


def operator_call(action: Action, site: Site) -> tuple[Symbol | Call, dict[str, Value]] | None:
    """The operator and arguments for the actions that a fetch can have too."""
    values, defaults = site.values, site.step.defaults
    if action.bash:
        arguments: dict[str, Value] = {"bash_command": _not_a_file(action.bash, (".sh", ".bash"), " ")}
        if env := {**defaults.get("env", {}), **(action.env or {})}:
            arguments["env"] = {name: _environment_value(value, values) for name, value in env.items()}
            arguments |= {} if "append_env" in (action.with_ or ()) else {"append_env": True}
        return _BASH, arguments
    if action.python:
        given = {"op_kwargs": values(action.args)} if action.args else {}
        return runtime("functions", "PythonTask"), {"function": action.python.name, **given}
    if action.sql:
        conn = action.conn or defaults.get("conn")
        if not conn:
            site.report.add(
                action.where.at("sql").key_span, "missing-key", "'sql' needs 'conn', an Airflow connection id"
            )
        return airflow("SQLExecuteQueryOperator"), {
            "conn_id": conn,
            "sql": _not_a_file(action.sql, (".sql", ".json"), " "),
        }
    return (values.symbol(action.operator), {}) if action.operator else None


def _not_a_file(text: str, suffixes: tuple[str, ...], padding: str) -> str:
    """Airflow takes a templated value with one of these endings for the name of a template file."""
    return text + padding if text.endswith(suffixes) else text


def _environment_value(value: Any, values: Values) -> Value:
    if isinstance(value, Output):
        # As a template, so that whatever the task returned arrives as text.
        pulled = f"ti.xcom_pull(task_ids={values.task_of(value)!r})"
        if value.key:
            by_key = f"{pulled[:-1]}, key={value.key!r})"
            pulled = f"{pulled}[{value.key!r}] if {pulled} is mapping else {by_key}"
        return f"{{{{ {pulled} }}}}"
    return _not_a_file(value, (".sh", ".bash"), "{{ '' }}")


def work(site: Site, upstream: Iterable[str], rule: str, extra: Arguments) -> list[Task]:
    """The author's own task, last, after any that it needs to be made."""
    spec, settings = site.step.spec, site.step.settings
    operator, arguments = operator_call(spec, site) or _other_operator(site)
    written = settings.get("with_")
    if settings:
        own = site.values.settings(settings, SETTING_ARGUMENTS)
        if settings.get("depends_on_past"):
            own["wait_for_past_depends_before_skipping"] = True
        arguments |= own
        # What a task says itself wins over what `defaults` say for all.
        written = written and {k: v for k, v in written.items() if k not in arguments or k in (spec.with_ or ())}
    if written or extra:
        arguments = site.with_arguments({**arguments, **extra}, written, spec.where)
    task = site.task("", operator, arguments, upstream, spec.where, _behaviour(site, operator), rule)
    return _mapped(task, site) if spec.expand else [task]


def _other_operator(site: Site) -> tuple[Symbol, dict[str, Value]]:
    spec = site.step.spec
    if spec.wait_until:
        return runtime("conditions", "WaitUntil"), {
            "check": check_value(spec.wait_until, site.values),
            "poke_interval": seconds(spec.poll),
            "timeout": seconds(spec.give_up_after),
        }
    children = spec.trigger or spec.fan_out
    return child_runs(children, site) if children else (EMPTY, {})


def _behaviour(site: Site, operator: Symbol | Call) -> Behaviour:
    spec, settings = site.step.spec, site.step.settings
    if spec.bash and not settings and "99" not in spec.bash:
        return _USER_CODE
    written = settings.get("with_") or {}
    is_known_to_skip = any(written.get(name) for name in ("soft_fail", "never_fail", "skip_on_exit_code"))
    is_known_to_skip |= bool(_EXITS_WITH_SKIP.search(spec.bash or "")) and "skip_on_exit_code" not in written
    is_known_to_skip |= any(values == [] for values in (spec.expand or {}).values())
    return Behaviour(
        can_fail=operator is not EMPTY,
        answers=_SKIPS_ITSELF if is_known_to_skip else (),
        may_skip=bool(spec.bash or spec.python or spec.operator or spec.expand),
        failure_allowed=bool(settings.get("allow_failure")),
        skips_others=bool(spec.operator and _SKIPS_OTHERS.search(spec.operator.name.rpartition(".")[2])),
    )


def _mapped(task: Task, site: Site) -> list[Task]:
    spec = site.step.spec
    tasks, lists = [], {}
    for name, value in (spec.expand or {}).items():
        where = spec.where.at("expand", name)
        if name in ((spec.args or ()) if spec.python else task.arguments):
            site.report.add(where.key_span, "argument-conflict", f"{quoted(name)} is both given and expanded over")
        lists[name] = site.values(value)
        if isinstance(value, Output) and not isinstance(lists[name], Output):
            picker = runtime("functions", "ReturnValue")
            arguments = {"value": lists[name], **site.inherited()}
            tasks.append(site.task(f"over__{name}", picker, arguments, task.upstream, where, Behaviour(), task.rule))
            lists[name] = Output(tasks[-1].id, None, where)
    if spec.python:
        task = task._replace(arguments={**task.arguments, "mapped": list(lists)})
        lists = {f"each_{number}": value for number, value in enumerate(lists.values(), start=1)}
    return [*tasks, task._replace(expand=lists, upstream=(*task.upstream, *(one.id for one in tasks)))]
