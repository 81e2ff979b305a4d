"""Finds the Jinja texts of a workflow, which Airflow will render."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from dagspec.analysis.values.jinja_usage import Use, usage_of
from dagspec.compiler.rules.graph.items import written_values
from dagspec.compiler.rules.keys.places import items_of_mapping
from dagspec.compiler.rules.operators.notifiers import notifiers_in
from dagspec.compiler.rules.operators.operator_calls import OperatorCall, operator_calls
from dagspec.diagnostics import Edit, Span
from dagspec.language.source.node import Node
from dagspec.language.spec.conditions import Check
from dagspec.language.spec.expansion import EXPANDING_KEYS
from dagspec.language.spec.task import Defaults
from dagspec.language.spec.walk import Holds
from dagspec.model.interface import ProjectView
from dagspec.model.project import Step, Workflow

# Arguments that Airflow does not render, or renders with names that the task itself adds.
NEVER_PARSED = {
    *("map_index_template", "params", "doc", "doc_md", "doc_json", "doc_yaml", "doc_rst"),
    *("$output", "$item", "$object", "$ref"),
}
# These arguments of an operator are checked like the keys `bash` and `sql`.
_PROGRAMS = {"bash_command": "bash", "sql": "sql"}
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}")


class JinjaText(NamedTuple):
    """Holds one Jinja text, and the key of the language that it stands under."""

    node: Node
    key: str
    # The step that it is in, and whether it is under that step's `defaults`.
    step: Step | None
    is_default: bool
    # The keys under the task's own `with: {params: ...}`.
    own_params: frozenset[str]
    # The names and filters that the operator itself adds.
    own_names: frozenset[str] = frozenset()
    own_filters: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        """Returns the text to parse. An `expr` gets the braces that it is written without."""
        return f"{{{{ {self.node.value} }}}}" if self.key == "expr" else str(self.node.value)

    def listed_values(self, use: Use, workflow: Workflow) -> list[object]:
        """Returns the values that the spec lists for `item.NAME`, or as the default and `enum` of `params.NAME`."""
        name = use.member or ""
        if use.name == "item" and self.step and (self.step.per_item or self.step.arms):
            group = workflow.steps[self.step.per_item or self.step.id].spec
            name, *keys = name.split(".")
            nodes = written_values(name, group) if name in (group.expanded_arguments() or ()) else []
            for key in keys:
                nodes = [inner for node in nodes if (inner := node.get(key))]
            return [node.value for node in nodes]
        param = (workflow.spec.params or {}).get(name)
        if param and use.name in {"params", "params.get"} and name not in self.own_params:
            return [*param.schema.get("enum", ()), *([param.schema["default"]] if "default" in param.schema else [])]
        return []

    def span_of(self, use: Use, fragment: str | None = None) -> Span:
        """Returns where a use is written in the spec. `fragment` is the text to underline, if that is not the name."""
        node, line = self.node, use.line
        first = node.span_of("{", line) if self.key != "expr" else node.span
        return node.span_of(fragment or use.name, line, after=first)

    def renaming(self, name: str, new: str) -> list[Edit]:
        """Returns the edits that write `new` wherever the text uses a name, or none if they would miss a use."""
        node, edits = self.node, []
        for index in range(node.start.line, node.end.line + 1):
            line = node.source.line(index + 1)
            start = node.start.column if index == node.start.line else 0
            end = node.end.column if index == node.end.line else len(line)
            for tag in _TAG.finditer(line, start, end):
                for word in re.compile(rf"(?<![\w.'\"]){name}(?![\w'\"]| *=[^=])").finditer(line, *tag.span()):
                    edits.append(Edit(Span(node.source, index + 1, word.start() + 1, len(name)), new))
        usage = usage_of(self.text)
        # A name that the text assigns itself may hide the old name or the new.
        is_hidden = not usage.assigned.isdisjoint([name, *re.findall(r"\w+", new)])
        return edits if len(edits) == usage.names.count(name) and not is_hidden else []


def is_rendered(name: str, call: OperatorCall) -> bool:
    """Tells whether Airflow renders this argument of the call, or may. A check renders all of its sensor's."""
    operator = call.operator
    if not operator or operator.rendered is None or isinstance(call.holder, Check):
        return True
    # An argument that the class takes through `**kwargs` may end up in a field that is rendered.
    return name in operator.rendered or (operator.takes_any and name not in operator.arguments)


def jinja_texts(workflow: Workflow, project: ProjectView) -> Iterator[JinjaText]:
    """Yields each text that has Jinja in it and that Airflow renders, and each `expr`."""
    for step, entry in workflow.entries(Holds.JINJA):
        # These go to an operator, which decides. The lists of a `python` task or of a group do not.
        if entry.key != "with" and (entry.key not in EXPANDING_KEYS or any(map(entry.holder.has, ("python", "tasks")))):
            for node, key in _texts_in(entry.node, entry.key):
                yield JinjaText(node, key, step, isinstance(entry.holder, Defaults), _own_params(step))
    for call in operator_calls(workflow, project):
        names, filters = _added_by(call)
        for holder, arguments in (("with", call.arguments), ("expand", call.expanded)):
            for name, value in arguments.items():
                if name not in NEVER_PARSED and is_rendered(name, call):
                    for node, key in _texts_in(value, _PROGRAMS.get(name, holder)):
                        yield JinjaText(node, key, call.step, False, _own_params(call.step), names, filters)
    yield from _texts_of_notifiers(workflow, project)
    for step, entry in workflow.entries(Holds.EXPRESSION):
        if isinstance(entry.node.value, str):
            yield JinjaText(entry.node, entry.key, step, False, _own_params(step))


def _texts_of_notifiers(workflow: Workflow, project: ProjectView) -> Iterator[JinjaText]:
    for step, entry, node in notifiers_in(workflow):
        notifier = project.catalog.notifier(node.at("$object").text)
        # Its Jinja also knows the fields that it renders.
        fields = frozenset(notifier.rendered or ()) if notifier else frozenset()
        for name, value in items_of_mapping(node.get("with")):
            for text, key in _texts_in(value, entry.key) if name in fields else ():
                yield JinjaText(text, key, step, isinstance(entry.holder, Defaults), _own_params(step), fields)


def _added_by(call: OperatorCall) -> tuple[frozenset[str], frozenset[str]]:
    """Returns the names and the filters that the call's operator adds to its Jinja."""
    if not call.operator:
        return frozenset(), frozenset()
    chosen = [call.arguments[name].text for name in call.operator.jinja_name_arguments if name in call.arguments]
    return frozenset([*call.operator.jinja_names, *chosen]), frozenset(call.operator.jinja_filters)


def _own_params(step: Step | None) -> frozenset[str]:
    params = (step.settings.get("with_") or {}).get("params") if step else None
    return frozenset(params) if isinstance(params, dict) else frozenset()


def _texts_in(node: Node, key: str) -> Iterator[tuple[Node, str]]:
    """Yields each text inside a value that has Jinja in it, with its key."""
    if isinstance(node.value, str):
        if "{{" in node.value or "{%" in node.value or "{#" in node.value:
            yield node, key
        return
    for inner in node.children():
        name = inner.key.text if inner.key else ""
        if name not in NEVER_PARSED or key not in {"with", "expand"}:
            yield from _texts_in(inner, _PROGRAMS.get(name, key) if key == "expand" else key)
