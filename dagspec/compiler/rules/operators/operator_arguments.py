"""Reports arguments that an operator or `DAG(...)` does not take, and those that an operator needs and does not get."""

from __future__ import annotations

from collections.abc import Collection

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import dag_arguments, default_arguments, items_of_mapping
from dagspec.compiler.rules.operators.catalog_findings import ClassReport, source_of
from dagspec.compiler.rules.operators.operator_calls import OperatorCall, operator_calls
from dagspec.compiler.rules.operators.reserved_arguments import OF_A_DAG, OF_A_TASK
from dagspec.diagnostics import Note, Report, closest, did_you_mean, is_slip_of, listing, quoted
from dagspec.language.spec.conditions import Check
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.language.values import Arguments
from dagspec.model.interface import ProjectView
from dagspec.model.project import Workflow
from dagspec.targets.catalog.facts import Operator


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    project = lowered.project
    workflow = lowered.workflow
    calls = list(operator_calls(workflow, project))
    for call in calls:
        if call.operator:
            meant = _lint_unknown(call, call.operator, project, report)
            if not workflow.is_broken and call.has_known_names:
                _lint_missing(call, call.operator, meant, workflow, project, report)
    if workflow.spec.has("with"):
        _lint_dag_arguments(workflow, project, report)
        _lint_default_arguments(workflow, calls, project, report)


def _lint_unknown(call: OperatorCall, operator: Operator, project: ProjectView, report: Report) -> set[str]:
    """Reports the arguments that the operator does not take, and returns those that were probably meant."""
    catalog, meant = project.catalog, set()
    settings = {SETTING_ARGUMENTS.get(key, ""): node for key, node in items_of_mapping(call.holder.where)}
    written = {name: settings[name] for name in operator.fixed if name in settings} | call.arguments | call.expanded
    if operator.takes_any or not written:
        return set()
    known, of_class = catalog.arguments_of(operator), ClassReport(call.name, catalog, report)
    for name, node in written.items():
        # The last two have errors of their own.
        if name in known or name in OF_A_TASK or name in project.target.lacks_task_arguments:
            continue
        message = f"{call.title} takes no {quoted(name)}{source_of(call.name, catalog)}"
        notes: tuple[Note, ...] = ()
        nearest = closest(name, sorted(known))
        if name in operator.fixed:
            advice = "the class sets that itself"
        elif nearest:
            advice = did_you_mean(nearest)
            meant.add(nearest)
        elif name not in call.expanded and name not in dict(items_of_mapping(call.holder.where.get("with"))):
            advice = (
                "'defaults' gives it to every task; for those that take it, write with: {default_args: ...} at the top"
            )
            notes = (Note(call.step.spec.where.key_span, "this task gets it"),)
        else:
            advice = f"its own arguments are {listing(map(quoted, operator.arguments))}" if operator.arguments else ""
        is_sure = name in operator.fixed or bool(nearest and is_slip_of(name, nearest))
        of_class.add(node.key_span, "unknown-argument", message, advice, notes, is_sure=is_sure)
    return meant


def _lint_missing(
    call: OperatorCall, operator: Operator, meant: set[str], workflow: Workflow, project: ProjectView, report: Report
) -> None:
    given = {"task_id", *call.arguments, *call.expanded, *meant}
    # A check's sensor is made on a worker, outside any DAG.
    if not isinstance(call.holder, Check):
        shared = [_default_names(workflow.spec.with_), _default_names(call.step.settings.get("with_"))]
        if None in shared:
            return
        given = given.union(["dag"], *filter(None, shared), ["owner"] if workflow.spec.owner else [])
        settings = (name for name in SETTING_ARGUMENTS if name in call.step.settings or call.holder.has(name))
        given |= {SETTING_ARGUMENTS[name] for name in settings}
    # dagspec gives the class behind an action all that it needs.
    if call.ref and (missing := [name for name in operator.required if name not in given]):
        message = f"{call.title} needs {listing(map(quoted, missing))}{source_of(call.name, project.catalog)}"
        advice = f"add with: {{{', '.join(f'{name}: ...' for name in missing)}}}"
        ClassReport(call.name, project.catalog, report).add(call.ref.where.span, "missing-argument", message, advice)


def _default_names(arguments: Arguments | None) -> Collection[str] | None:
    """Returns the names under `default_args`, or None if a `$ref` or an `$object` gives them."""
    shared = (arguments or {}).get("default_args") or {}
    return shared if isinstance(shared, dict) else None


def _lint_dag_arguments(workflow: Workflow, project: ProjectView, report: Report) -> None:
    catalog = project.catalog
    known = catalog.base_arguments.dag
    for name, node in dag_arguments(workflow):
        if name not in known and name not in OF_A_DAG and name not in project.target.lacks_dag_arguments:
            if name in catalog.base_arguments.operator:
                advice = f"it is a task's argument: write defaults: {{with: {{{name}: ...}}}}"
            else:
                advice = did_you_mean(meant) if (meant := closest(name, known)) else ""
            message = f"DAG takes no {quoted(name)}{source_of('airflow.DAG', catalog)}"
            report.add(node.key_span, "unknown-argument", message, advice)


def _lint_default_arguments(
    workflow: Workflow, calls: list[OperatorCall], project: ProjectView, report: Report
) -> None:
    """Reports misspellings under `default_args`, where Airflow ignores whatever no operator takes."""
    operators = [call.operator for call in calls if call.operator and not call.operator.takes_any]
    if len(operators) < len(calls) or not any(default_arguments(workflow)):
        return
    catalog = project.catalog
    stock = map(catalog.operator, project.target.paths.values())
    known = set(catalog.base_arguments.sensor).union(*map(catalog.arguments_of, [*operators, *filter(None, stock)]))
    for name, node in default_arguments(workflow):
        is_unknown = name not in known and name not in project.target.lacks_task_arguments
        if is_unknown and (meant := closest(name, sorted(known))):
            message = f"no operator here takes {quoted(name)}, so Airflow ignores it"
            code = "unknown-argument" if is_slip_of(name, meant) else "no-effect"
            report.add(node.key_span, code, message, did_you_mean(meant))
