"""Applies a project's rules to one workflow at a time."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from typing import Any, NamedTuple

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.team_rules.expressions import read_expression, unknown_key
from dagspec.compiler.team_rules.views import SpecView, UnknownKeyError, dag_view, task_view, wait_view
from dagspec.diagnostics import Diagnostic, Mistake, Note, Report, TeamRule, closest, did_you_mean, quoted
from dagspec.diagnostics.codes import CODES
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import is_id
from dagspec.language.spec.team_rules import RuleSpec
from dagspec.model.interface import DagDirectory
from dagspec.model.project import ExternalDag, Workflow

_Expression = Callable[[dict[str, Any]], bool]
_Upstreams = Callable[[str], SpecView | None]
_MOST_VIEWS_KEPT = 256


class _Rule(NamedTuple):
    name: str
    spec: RuleSpec
    # By the keys `where` and `require`.
    expressions: Mapping[str, _Expression]


class _Subject(NamedTuple):
    """Stands for one DAG, task or wait. `task` is empty for a DAG."""

    values: dict[str, SpecView]
    task: str
    where: Node


class TeamRules:
    """Holds the `rules` of `dagspec.yaml`, compiled. A rule with a mistake is reported, and left out."""

    def __init__(
        self, specs: Mapping[str, RuleSpec], dag_of: Callable[[str], Workflow | ExternalDag], report: Report
    ) -> None:
        self._upstream_of = lru_cache(_MOST_VIEWS_KEPT)(partial(_view_of_upstream, dag_of))
        self._rules: list[_Rule] = []
        for name, spec in specs.items():
            try:
                if not is_id(name) or name in CODES:
                    fault = "is one of dagspec's own codes" if name in CODES else "cannot be a code"
                    advice = "name the rule in a word or two of your own, as in has-owner"
                    raise Mistake(spec.where.key_span, "invalid-rule", f"{quoted(name)} {fault}", advice)
                written = [key for key in ("where", "require") if spec.is_sound and spec.has(key)]
                if expressions := {key: read_expression(spec.where.at(key), spec.each) for key in written}:
                    self._rules.append(_Rule(name, spec, expressions))
            except Mistake as mistake:
                report.record(mistake)
        self.look_upstream = any(rule.spec.each == "wait" for rule in self._rules)

    def check(self, lowered: LoweredWorkflow, report: Report) -> None:
        """Reports each DAG, task or wait that breaks a rule. A workflow that has errors of its own is not checked."""
        workflow, subjects = lowered.workflow, dict[str, list[_Subject]]()
        dag = dag_view(workflow)
        for rule in () if workflow.is_broken else self._rules:
            if rule.spec.each not in subjects:
                subjects[rule.spec.each] = list(_subjects_of(rule.spec.each, lowered, dag, self._upstream_of))
            try:
                report.extend(
                    _finding(rule, workflow.id, subject)
                    for subject in subjects[rule.spec.each]
                    if _breaks(rule, subject)
                    and not any(_matches(entry, workflow.id, subject.task) for entry in rule.spec.except_)
                )
            except Mistake as mistake:
                report.record(mistake)

    def report_unused_exceptions(self, dags: DagDirectory, disabled: Collection[str], report: Report) -> None:
        """Reports each `except` that matches nothing. A disabled DAG or task counts, for another environment's sake."""
        for rule in self._rules if dags.is_complete else ():
            for entry in rule.spec.except_:
                dag_part, _, task_part = entry.text.partition("/")
                matching = [dag_id for dag_id in dags.ids if fnmatchcase(dag_id, dag_part)]
                interfaces = filter(None, map(dags.interface, matching if task_part else ()))
                names = [
                    f"{dag.id}/{task}"
                    for dag in interfaces
                    for task in (*(dag.steps or ()), *dag.disabled, *dag.unread)
                ]
                is_used = any(_matches(entry, *name.split("/")) for name in names) if task_part else bool(matching)
                if task_part and rule.spec.each == "dag":
                    message = f"this rule is about whole DAGs, so {quoted(entry.text)} matches nothing"
                    report.add(entry.span, "unused-exception", message, did_you_mean(dag_part))
                elif not is_used and not any(fnmatchcase(dag_id, dag_part) for dag_id in disabled):
                    meant = closest(entry.text, names or dags.ids)
                    advice = did_you_mean(meant) if meant else "remove it"
                    report.add(entry.span, "unused-exception", f"{quoted(entry.text)} matches no DAG or task", advice)


def _view_of_upstream(dag_of: Callable[[str], Workflow | ExternalDag], dag_id: str) -> SpecView | None:
    dag = dag_of(dag_id)
    return None if isinstance(dag, Workflow) and dag.is_broken else dag_view(dag)


def _subjects_of(each: str, lowered: LoweredWorkflow, dag: SpecView, upstream_of: _Upstreams) -> Iterator[_Subject]:
    workflow = lowered.workflow
    if each == "dag":
        yield _Subject({"dag": dag}, "", _first_key_of(workflow))
    elif each == "task":
        for task in dag["tasks"]:
            yield _Subject({"dag": dag, "task": task}, task["name"], workflow.steps[task["name"]].spec.where)
    else:
        for plan in lowered.plans:
            if upstream := upstream_of(plan.upstream.id):
                views = {"task": task_view(plan.step, workflow), "wait": wait_view(plan), "upstream": upstream}
                yield _Subject({"dag": dag, **views}, plan.step.id, plan.wait.where)


def _first_key_of(workflow: Workflow) -> Node:
    """Returns the first key in the workflow's own file. Others may come from a file of defaults."""
    where = workflow.spec.where
    keys = [inner.key for inner in where.children() if inner.key and inner.key.source.path == where.source.path]
    return min(keys, key=lambda key: key.start.line, default=where)


def _breaks(rule: _Rule, subject: _Subject) -> bool:
    applies = "where" not in rule.expressions or _holds(rule, "where", subject)
    return applies and not _holds(rule, "require", subject)


def _holds(rule: _Rule, key: str, subject: _Subject) -> bool:
    try:
        return rule.expressions[key](subject.values)
    except UnknownKeyError as error:
        raise unknown_key(error.key, error.shape, rule.spec.where.at(key)) from None
    except Exception as error:
        # The expression is the author's, and Jinja lets any error of Python's through.
        raise Mistake(rule.spec.where.at(key).span, "invalid-rule", f"this cannot be worked out: {error}") from None


def _matches(entry: Node, dag_id: str, task: str) -> bool:
    """Tells whether an `except` entry covers a DAG or a task. An entry for a group covers the group's members."""
    dag_part, _, task_part = entry.text.partition("/")
    is_within = not task_part or (task and (fnmatchcase(task, task_part) or fnmatchcase(task, f"{task_part}.*")))
    return fnmatchcase(dag_id, dag_part) and bool(is_within)


def _finding(rule: _Rule, dag_id: str, subject: _Subject) -> Diagnostic:
    spec, name = rule.spec, "/".join(filter(None, [dag_id, subject.task]))
    words = " ".join((spec.message or f"must meet {spec.require}").split())
    span = subject.where.key_span if spec.each == "task" else subject.where.span
    notes = (*span.source.via, Note(spec.where.at("require").span, "the rule is here"))
    advice = f"to make an exception, add {name} to the rule's 'except'"
    return Diagnostic(span, rule.name, f"{name}: {words}", advice, notes, rule=TeamRule(spec.severity, words))
