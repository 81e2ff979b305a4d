"""Reports Jinja under `env` that can be null, which the command would get as the text "None"."""

from __future__ import annotations

import re
from functools import partial

from dagspec.analysis.outcomes.ancestry import Ancestry
from dagspec.analysis.outcomes.possibilities import Possibilities
from dagspec.analysis.values.jinja_usage import Use, usage_of
from dagspec.analysis.values.value_types import may_return_none
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.resolve.order import events_before
from dagspec.compiler.rules.values.jinja_texts import JinjaText, jinja_texts
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.expansion import EXPANDING_KEYS
from dagspec.language.spec.walk import Holds
from dagspec.model.graph import FAILS, Dag
from dagspec.model.project import Step, StepEvent, Workflow
from dagspec.support.ordering import reachable

# What the operators for bash, SSH, Docker and Kubernetes call their variables.
_ENVIRONMENTS = ("env", "environment", "env_vars")
_OF_THE_LAST_SUCCESS = re.compile(r"prev_\w+_success")


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow, dag = lowered.workflow, lowered.dag
    variables = _variables_with_jinja(workflow)
    if not (variables and dag) or workflow.has_own_jinja_syntax:
        return
    ancestry = Ancestry(dag.tasks)
    for jinja in jinja_texts(workflow, lowered.project):
        if jinja.node not in variables or _looks_for_none(jinja.step):
            continue
        for use in usage_of(jinja.text).printed:
            if use.name.endswith(".xcom_pull"):
                reason = _why_output_is_null(use, jinja, workflow, dag, ancestry)
                advice = "pass {$output: TASK}, which leaves the variable unset if there is no output"
            else:
                reason, advice = _why_null(use, jinja, workflow), _advice_for(use)
            if reason:
                message = f"{reason}, and then the command gets the text 'None'"
                report.add(jinja.span_of(use, use.member), "null-as-text", message, advice)


def _variables_with_jinja(workflow: Workflow) -> set[Node]:
    """Returns the texts with Jinja under each `env`, also in a task's `with` and in its lists."""
    environments = []
    for _, entry in workflow.entries(Holds.JINJA):
        if entry.key == "env":
            environments.append(entry.node)
        elif entry.key in {"with", *EXPANDING_KEYS} and any(map(entry.holder.has, ("bash", "operator"))):
            environments += filter(None, (node.get(name) for node in entry.node.walk() for name in _ENVIRONMENTS))
    return {node for env in environments for node in env.walk() if isinstance(node.value, str) and "{{" in node.value}


def _looks_for_none(step: Step | None) -> bool:
    """Tells whether a command of the step expects the word, as `[ "$DAY" = None ]` does."""
    commands = (entry.node.text for entry in step.entries if Holds.SHELL in entry.marks) if step else ()
    return any(re.search(r"\bNone\b", command) for command in commands)


def _why_null(use: Use, jinja: JinjaText, workflow: Workflow) -> str:
    """Says when a param, an item or a context value is null, or returns "" if the spec shows no such case."""
    member = use.member or ""
    # A condition such as `if: {expr: params.day}` may keep the task from running without a value.
    conditions = _conditions_before(None if jinja.is_default else jinja.step, workflow)
    if any(re.search(rf"\b{re.escape(member or use.name)}\b", condition) for condition in conditions):
        return ""
    if use.name == "dag_run.conf.get":
        return f"a run's conf may have no {quoted(member)}"
    if _OF_THE_LAST_SUCCESS.fullmatch(use.name) and not member:
        return f"{quoted(use.name)} is null until a run has succeeded"
    is_param = use.name in {"params", "params.get"} and member not in jinja.own_params
    param = (workflow.spec.params or {}).get(member) if is_param else None
    if is_param and not param and use.name == "params.get":
        return f"the workflow has no param {quoted(member)}"
    if None in jinja.listed_values(use, workflow) or (param and "null" in param.types):
        return f"the {'param' if is_param else 'item'} {quoted(member)} can be null"
    return ""


def _conditions_before(step: Step | None, workflow: Workflow) -> list[str]:
    """Returns the `expr` checks of a step and of all that it comes after. For no step, it returns all."""
    conditions = workflow.entries(Holds.EXPRESSION)
    if step and conditions:
        events = reachable([StepEvent(step.id, is_end=True)], partial(events_before, steps=workflow.steps))
        before = {event.id for event in events}
        conditions = [(holder, entry) for holder, entry in conditions if holder and holder.id in before]
    return [entry.node.text for _, entry in conditions]


def _advice_for(use: Use) -> str:
    if use.name == "dag_run.conf.get":
        return f"give it a default, as in dag_run.conf.get({use.member!r}, '')"
    value = name = use.name
    if use.name == "params.get":
        value = f"params.get({use.member!r})"
    elif use.member:
        value = f"{name}.{use.member}" if re.fullmatch(r"[A-Za-z_][\w.]*", use.member) else f"{name}[{use.member!r}]"
    return f"say what it gets then, as in {{{{ '' if {value} is none else {value} }}}}"


def _why_output_is_null(use: Use, jinja: JinjaText, workflow: Workflow, dag: Dag, ancestry: Ancestry) -> str:
    """Says when an `xcom_pull` gives None, or returns "" if the spec shows no such case."""
    source = next((step for step in workflow.steps.values() if step.task_id == use.member), None)
    if not source or source.has_many_outputs or source.task_id not in dag.tasks:
        return ""
    if source.spec.python and may_return_none(workflow.functions.get(source.spec.python.name)):
        return f"{quoted(source.spec.python.name)} may return None"
    reader, source_id = jinja.step.task_id if jinja.step and not jinja.is_default else "", source.task_id
    # A source that is not upstream at all has an error of its own.
    is_upstream = reader in dag.tasks and ancestry.above[reader] & ancestry.set_of(source_id)
    if not is_upstream or ancestry.runs_only_after(reader, source_id):
        return ""
    from dagspec.analysis.outcomes.simulate import simulate  # Imported late: few workflows come this far.

    if simulate(dag, {source_id: FAILS}).started(reader):
        return f"this task also runs if {quoted(source.id)} has failed"
    return f"{quoted(source.id)} may be skipped" if Possibilities(dag).can_be_skipped(source_id) else ""
