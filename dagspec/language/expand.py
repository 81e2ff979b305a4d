"""Turns `use` and `for_each` into plain groups, substituting references on the way down."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from dagspec.diagnostics import Mistake, Note, Report, quoted, suggest
from dagspec.language.source.inputs import bind_inputs, mapping_or_mistake
from dagspec.language.source.merge import merge
from dagspec.language.source.node import Broken, Node
from dagspec.language.source.references import Bindings, Substituter, TooLarge
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.walk import Holds, keys_holding
from dagspec.support import limits

TEMPLATE_KEYS = ("description", "inputs", "defaults", "tasks")
_KEYS_WITH_TASKS = keys_holding(TaskSpec, Holds.TASKS)
_KEYS_WITH_CASES = keys_holding(TaskSpec, Holds.CASES)


class Expander:
    """Expands one workflow. `templates` maps a name to its document, or to None if that could not be read."""

    def __init__(self, substituter: Substituter, templates: Mapping[str, Node | None], report: Report) -> None:
        self._substituter = substituter
        self._templates = templates
        self._report = report
        self._templates_in_use: list[str] = []
        self._depth = 0

    def workflow(self, document: Node, bindings: Bindings) -> Node:
        """Returns the expanded document, or a broken node if it grows past a limit."""
        try:
            return self._body(document, bindings)
        except TooLarge as mistake:
            self._report.record(mistake)
            return document.broken()

    def _body(self, node: Node, bindings: Bindings) -> Node:
        """Expands the keys of a workflow, a task or a template, and goes down into those that hold tasks."""
        if not isinstance(node.value, dict):
            return self._substituter.substitute(node, bindings)
        body = {}
        for key, value in node.value.items():
            if key in _KEYS_WITH_TASKS:
                body[key] = self._tasks(value, bindings)
            elif key in _KEYS_WITH_CASES:
                body[key] = self._each_entry(value, bindings, self._tasks)
            else:
                body[key] = self._substituter.substitute(value, bindings)
        return node.with_value(body)

    def _tasks(self, node: Node, bindings: Bindings) -> Node:
        return self._each_entry(node, bindings, self._task)

    def _each_entry(self, node: Node, bindings: Bindings, expand: Callable[[Node, Bindings], Node]) -> Node:
        """Applies `expand` to each value of a mapping, and substitutes the references in its keys."""
        if not isinstance(node.value, dict):
            return self._substituter.substitute(node, bindings)
        entries = self._substituter.with_names(node, bindings)
        return node.with_value({name: expand(inner, bindings) for name, inner in entries.items()})

    def _task(self, node: Node, bindings: Bindings) -> Node:
        """Expands one task. If it has a mistake, that is reported and the task becomes a broken node."""
        self._substituter.spend(node, 1)
        if self._depth > limits.GROUP_NESTING:
            raise TooLarge(node.key_span, "limit", f"groups are nested more than {limits.GROUP_NESTING} deep")
        self._depth += 1
        try:
            if node.get("for_each"):
                return self._repeat(node, bindings)
            return self._use(node, bindings) if node.get("use") else self._body(node, bindings)
        except TooLarge:
            raise
        except Mistake as mistake:
            self._report.record(mistake)
            return node.broken()
        finally:
            self._depth -= 1

    def _repeat(self, node: Node, bindings: Bindings) -> Node:
        """Turns a task with `for_each` into a group that has one copy of the task per member."""
        group = {
            key: self._substituter.substitute(node.value[key], bindings)
            for key in ("for_each", "serial")
            if node.get(key)
        }
        if any(inner.value is Broken for inner in group["for_each"].walk()):
            return node.broken()
        body = node.with_value({key: value for key, value in node.value.items() if key not in group})
        members = {
            name: self._task(body.under(named_at), {**bindings, "each": each})
            for name, (named_at, each) in _members(group["for_each"]).items()
        }
        return node.with_value(group | {"tasks": group["for_each"].with_value(members)})

    def _use(self, node: Node, bindings: Bindings) -> Node:
        """Turns a task with `use` into a group that has the template's tasks and defaults."""
        if node.get("tasks"):
            raise Mistake(node.value["tasks"].key_span, "conflicting-keys", "a task has either 'use' or 'tasks'")
        body = dict(self._body(node, bindings).value)
        use = body["use"]
        template = None if use.value is Broken else self._template(use)
        if template is None:
            return node.broken()
        outer = {"vars": bindings["vars"]}
        declared = template.get("inputs")
        if declared:
            declared = self._substituter.substitute(declared, outer)
        inputs = bind_inputs(declared, body.pop("inputs", None), use, self._report)
        parts = {key: value for key, value in template.value.items() if key in {"tasks", "defaults"}}
        self._templates_in_use.append(use.text)
        try:
            parts = self._body(template.with_value(parts), {**outer, "inputs": use.with_value(inputs)}).value
        finally:
            self._templates_in_use.pop()
        if "defaults" in parts and "defaults" in body:
            body["defaults"] = merge(parts["defaults"], body["defaults"])
        return node.with_value(parts | body)

    def _template(self, use: Node) -> Node | None:
        """Returns the template that `use` names, or None if its file could not be read."""
        if not use.is_scalar:
            raise Mistake(use.span, "wrong-type", f"'use' must name a template, but is {use.describe()}")
        if use.text not in self._templates:
            advice = suggest(use.text, self._templates, f"it would be the file _templates/{use.text}.yaml")
            raise Mistake(use.span, "unknown-template", f"there is no template {quoted(use.text)}", advice)
        if use.text in self._templates_in_use:
            circle = " -> ".join([*self._templates_in_use[self._templates_in_use.index(use.text) :], use.text])
            raise Mistake(use.span, "recursion", f"a template uses itself: {circle}")
        template = self._templates[use.text]
        if template is None:
            return None
        self._substituter.spend(use, sum(1 for _ in template.walk()))
        return template.reached_by(Note(use.span, "the template is used here"))


def validate_template(document: Node) -> None:
    """Raises a mistake if a template has an unknown key or lacks `tasks`."""
    for key, node in mapping_or_mistake(document, "a template").items():
        if key not in TEMPLATE_KEYS:
            message = f"a template has no key {quoted(key)}"
            raise Mistake(node.key_span, "unknown-key", message, suggest(key, TEMPLATE_KEYS))
    if not document.get("tasks"):
        raise Mistake(document.span, "missing-key", "a template needs 'tasks'")


def _members(for_each: Node) -> dict[str, tuple[Node, Node]]:
    """Returns each member's name, with the node where that name is written and the value of `each`."""
    members: dict[str, tuple[Node, Node]] = {}
    if isinstance(for_each.value, dict):
        for name, value in for_each.value.items():
            members[name] = (value.key, value.with_value(name) if value.value is None else value)
    elif for_each.value is not None:
        for item in for_each.value if isinstance(for_each.value, list) else [for_each]:
            if not item.is_scalar:
                advice = "to give each member fields, write a mapping: for_each: {name: {field: value}}"
                raise Mistake(item.span, "wrong-type", f"'for_each' lists names, but got {item.describe()}", advice)
            if item.text in members:
                raise Mistake(item.span, "duplicate-key", f"'for_each' lists {quoted(item.text)} twice")
            members[item.text] = (item, item)
    if not members:
        raise Mistake(for_each.span, "invalid-value", "'for_each' needs at least one member")
    if len(members) > limits.FOR_EACH_MEMBERS:
        raise Mistake(for_each.key_span, "limit", f"'for_each' has more than {limits.FOR_EACH_MEMBERS:,} members")
    return members
