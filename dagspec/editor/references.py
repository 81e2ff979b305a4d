"""Finds each place where a spec names something, together with the place that defines it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from dagspec.compiler import Compilation
from dagspec.compiler.resolve.names import meanings_in_wait
from dagspec.compiler.resolve.steps import look_up
from dagspec.diagnostics import Mistake, Span
from dagspec.editor.positions import touches
from dagspec.language.source.folder import is_yaml
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.walk import Holds
from dagspec.model.project import Step, Workflow, enclosing_steps

_VARIABLE = re.compile(r"(?<!\$)\$\{\{\s*(vars|inputs)\.([\w-]+)")
_PULL = re.compile(r"xcom_pull\(([^()]*)")
_IN_QUOTES = r"""\\?['"]+([\w.-]+)\\?['"]+"""
_PULLED_IDS = re.compile(rf"(?:^|task_ids\s*=)\s*(?:\[[^\]]*|{_IN_QUOTES})")
_PULLED_DAG = re.compile(rf"dag_id\s*=\s*(?:{_IN_QUOTES})?")
# Arguments such as `external_task_id` and `follow_task_ids_if_true`.
_TAKES_TASK_IDS = re.compile(r"(?:^|_)task(?:_group)?_ids?(?:_|$)")


class Reference(NamedTuple):
    """Pairs a name with its definition. A task's own key counts as a reference to itself."""

    span: Span
    definition: Span
    is_to_task: bool = False


def references_in(compilation: Compilation) -> list[Reference]:
    """Returns all the project's references. One in a template or a loop is there once for each definition."""
    found = _Finder(compilation).references()
    return list({(str(reference.span), str(reference.definition)): reference for reference in found}.values())


def definitions_at(cursor: Span, references: Iterable[Reference]) -> list[Span]:
    """Returns what the name at the cursor stands for. That is itself, if the cursor is on a definition."""
    found = {
        str(reference.definition): reference.definition
        for reference in references
        if touches(reference.span, cursor) or touches(reference.definition, cursor)
    }
    return list(found.values())


class _Finder:
    """Walks the compiled workflows and the settings, and yields every reference in them."""

    def __init__(self, compilation: Compilation) -> None:
        self._shared = compilation.shared
        self._workflows = {dag_id: compilation.specs.workflow(dag_id) for dag_id in compilation.dag_ids}

    def references(self) -> Iterator[Reference]:
        for workflow in self._workflows.values():
            for step in workflow.steps.values():
                yield from self._of_step(step, workflow)
            yield from self._of_tests(workflow)
            yield from self._of_values(workflow)
            yield from self._of_python(workflow)
        for rule in (self._shared.settings.rules or {}).values():
            for entry in rule.except_:
                yield from self._to_dag_or_task(entry, entry.text)
        for file in filter(is_yaml, self._shared.folder.files):
            with suppress(Mistake):
                yield from self._to_variables(file)

    def _of_step(self, step: Step, workflow: Workflow) -> Iterator[Reference]:
        spec = step.spec
        yield Reference(_definition_of(step), _definition_of(step), is_to_task=True)
        for name in (*spec.needs, *spec.teardown_for, *step.output_names()):
            yield from _to_task(name, name.text, look_up(name.text, step, workflow.steps), workflow)
        for wait in spec.waits_for:
            yield from self._to_dag(wait.where.at("dag"), wait.dag)
            upstream = self._workflows.get(wait.dag or workflow.id)
            for meaning in meanings_in_wait(wait, step, workflow)[:1] if upstream else ():
                yield from _to_task(wait.where.at("task"), wait.where.at("task").text, meaning, upstream)
        if child := spec.child_runs:
            yield from self._to_dag(child.where.at("dag"), child.dag)

    def _of_tests(self, workflow: Workflow) -> Iterator[Reference]:
        """A test names a part as `TASK/KEY/...`, and a wait as `TASK/waits_for/DAG/TASK`."""
        for test in workflow.spec.where.at("tests").children() if workflow.spec.tests else ():
            expect = test.at("expect")
            for key in (*_keys_in(test.get("given")), *_keys_in(expect.get("tasks"))):
                step_id, awaited = key.text.partition("/")[0], key.text.partition("/waits_for/")[2]
                yield from _to_task(key, step_id, step_id, workflow, is_last=False)
                yield from self._to_awaited(key, awaited, workflow)
            for key in _keys_in(expect.get("waits")):
                yield from self._to_awaited(key, key.text, workflow)

    def _to_awaited(self, node: Node, name: str, workflow: Workflow) -> Iterator[Reference]:
        if name in workflow.steps and name not in self._workflows:
            return _to_task(node, name, name, workflow)
        return self._to_dag_or_task(node, name)

    def _to_dag_or_task(self, node: Node, name: str) -> Iterator[Reference]:
        dag_id, _, task = name.partition("/")
        yield from self._to_dag(node, dag_id)
        yield from _to_task(node, task, task, self._workflows.get(dag_id))

    def _to_dag(self, node: Node, dag_id: str | None) -> Iterator[Reference]:
        if external := self._shared.external.get(dag_id or ""):
            yield Reference(node.span_of(external.id), external.spec.where.key_span)
        elif workflow := self._workflows.get(dag_id or ""):
            written = workflow.spec.where.get("id")
            start = Span(self._shared.folder.read(workflow.file), width=0)
            yield Reference(node.span_of(workflow.id), written.span if written else start)

    def _of_values(self, workflow: Workflow) -> Iterator[Reference]:
        """Yields what leads to a template, a `$file` or a calendar, and the tasks that values name by their ids."""
        nodes = list(workflow.spec.where.walk())
        for source in {id(node.source): node.source for node in nodes}.values():
            if source.via and PurePosixPath(source.path).stem != "_defaults":
                yield Reference(source.via[0].span, Span(source, width=0))
        for node in (node for node in nodes if isinstance(node.value, str) and "xcom_pull" in node.value):
            yield from _to_pulled_tasks(node, workflow, self._workflows)
        for _, entry in workflow.entries(Holds.OPERATOR_ARGUMENTS):
            yield from _to_tasks_in_arguments(entry.node, workflow, self._workflows)
        named = workflow.spec.where.at("schedule").get("calendar")
        if named and (calendar := self._shared.settings.where.at("calendars").get(named.text)):
            yield Reference(named.span, calendar.key_span)

    def _of_python(self, workflow: Workflow) -> Iterator[Reference]:
        python = self._shared.python
        for ref in workflow.refs:
            with suppress(Mistake):
                if (module := python.module_named_by(ref)) and (node := python.definition(module, ref)):
                    _, file, (name, *_) = python.innermost_module(module, ref)
                    source, line = self._shared.folder.read(file or ""), getattr(node, "lineno", 1)
                    written = re.search(rf"\b{re.escape(name)}\b", source.line(line))
                    column = written.start() + 1 if written else 1
                    yield Reference(ref.where.span, Span(source, line, column, len(name)))

    def _to_variables(self, file: str) -> Iterator[Reference]:
        source = self._shared.folder.read(file)
        scopes = {"vars": self._shared.variables, "inputs": self._shared.documents.inputs_of(source)}
        for number, line in enumerate(source.lines, start=1):
            for use in _VARIABLE.finditer(line):
                if (scope := scopes[use[1]]) and (defined := scope.get(use[2])):
                    yield Reference(Span(source, number, use.start(2) + 1, len(use[2])), defined.key_span)


def _keys_in(mapping: Node | None) -> list[Node]:
    return [inner.key for inner in mapping.children() if inner.key] if mapping else []


def _name_of(step: Step) -> str:
    return step.id.removeprefix(f"{step.parent}.") if step.parent else step.id


def _definition_of(step: Step) -> Span:
    return (step.spec.where.key or step.spec.where).span_of(_name_of(step))


def _to_task(
    node: Node, written: str, step_id: str | None, workflow: Workflow | None, *, is_last: bool = True
) -> Iterator[Reference]:
    """Yields a reference for each part of a name such as `group.task`.

    `written` is looked for at the end of the node's text, or without `is_last` at its start.
    """
    step = workflow.steps.get(step_id or "") if workflow else None
    if not (workflow and step):
        return
    span = node.span
    start = span.text.rfind(written) if is_last else span.text.find(written)
    if start >= 0 and "${{" not in span.text:
        yield from _to_parts(span._replace(column=span.column + start, width=len(written)), step, workflow)
        return
    # A part of the name comes from a `${{ }}`.
    outside_references = re.sub(r"\$\{\{.*?\}\}", lambda reference: "_" * len(reference[0]), span.text)
    for named in (step, *enclosing_steps(step, workflow.steps)):
        if part := re.search(rf"(?<![\w-]){re.escape(_name_of(named))}(?![\w/-])", outside_references):
            place = span._replace(column=span.column + part.start(), width=len(part[0]))
            yield Reference(place, _definition_of(named), is_to_task=True)
        elif named is step:
            yield Reference(span, _definition_of(step))


def _to_parts(span: Span, step: Step, workflow: Workflow, *, is_airflow_id: bool = False) -> Iterator[Reference]:
    for named in (step, *enclosing_steps(step, workflow.steps)):
        name = _name_of(named)
        if is_airflow_id and named.spec.id:
            yield Reference(span, named.spec.where.at("id").span)
            return
        if not span.text.endswith(name):
            return
        part = span._replace(column=span.column + span.width - len(name), width=len(name))
        yield Reference(part, _definition_of(named), is_to_task=True)
        span = span._replace(width=max(0, span.width - len(f".{name}")))


def _to_pulled_tasks(text: Node, workflow: Workflow, workflows: Mapping[str, Workflow]) -> Iterator[Reference]:
    """Yields the ids that are written out in each `xcom_pull` of a Jinja text."""
    for number in range(text.start.line + 1, text.end.line + 2):
        line = text.source.line(number)
        for pull in _PULL.finditer(line):
            other_dag = _PULLED_DAG.search(pull[1])
            source = workflows.get(other_dag[1] or "") if other_dag else workflow
            for ids in _PULLED_IDS.finditer(pull[1]):
                for task_id in re.compile(_IN_QUOTES).finditer(pull[1], *ids.span()):
                    column = pull.start(1) + task_id.start(1) + 1
                    yield from _to_task_id(Span(text.source, number, column, len(task_id[1])), source)


def _to_tasks_in_arguments(
    arguments: Node, workflow: Workflow, workflows: Mapping[str, Workflow]
) -> Iterator[Reference]:
    """Yields the ids that an operator gets under `with`, as a hand-made sensor or branch does."""
    other_dag = arguments.get("external_dag_id")
    for name, value in arguments.value.items() if isinstance(arguments.value, dict) else ():
        source = workflows.get(other_dag.text) if other_dag and name.startswith("external_") else workflow
        for item in items_of(value) if _TAKES_TASK_IDS.search(name) else ():
            yield from _to_task_id(item.span_of(item.text), source)


def _to_task_id(span: Span, workflow: Workflow | None) -> Iterator[Reference]:
    for step in workflow.steps.values() if workflow else ():
        if workflow and step.task_id == span.text:
            yield from _to_parts(span, step, workflow, is_airflow_id=True)
