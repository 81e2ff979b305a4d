"""Turns `use` and `for_each` into plain groups, substituting references on the way down.

A disabled step is cut down to what other steps depend on, so that the rest of it need not make sense.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from dagspec.diagnostics import Mistake, Note, Report, quoted, suggest
from dagspec.language.source.enabled import is_enabled
from dagspec.language.source.loops import members_of
from dagspec.language.source.merge import merge
from dagspec.language.source.node import Broken, Node
from dagspec.language.source.references import Bindings, Substituter, TooLarge, file_key_of
from dagspec.language.source.sql_files import with_sql_files_read
from dagspec.language.spec.misreads import report_split_members
from dagspec.language.spec.readers import is_id, items_of
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.template import bind_inputs
from dagspec.language.spec.trigger_rules import rule_named
from dagspec.language.spec.walk import Holds, keys_holding
from dagspec.support import limits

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
        """Returns the expanded document, or a broken node if it grows past a limit or its `enabled` has a mistake.

        Of a disabled one, only `id` and `enabled` are left.
        """
        try:
            is_on = self._is_enabled(document, bindings)
            if is_on is None:
                return document.broken()
            kept = (
                {key: node for key, node in document.value.items() if key in {"id", "enabled"}} if not is_on else None
            )
            return self._body(document.with_value(kept) if kept else document, bindings)
        except Mistake as mistake:
            self._report.record(mistake)
            return document.broken()

    def _is_enabled(self, node: Node, bindings: Bindings) -> bool | None:
        """Returns what the node's `enabled` says, or None if a reference in that has a mistake."""
        if not (written := node.get("enabled")):
            return True
        value = self._substituter.substitute(written, bindings)
        return None if has_broken_part(value) else is_enabled(value)

    def _body(self, node: Node, bindings: Bindings) -> Node:
        """Expands the keys of a workflow, a task or a template, and goes down into those that hold tasks."""
        if not isinstance(node.value, dict):
            return self._substituter.substitute(node, bindings)
        body, read_file = {}, partial(self._substituter.file_if_there, bindings=bindings)
        for key, value in node.value.items():
            if key in _KEYS_WITH_TASKS:
                body[key] = self._tasks(value, bindings)
            elif key in _KEYS_WITH_CASES:
                body[key] = self._each_entry(value, bindings, self._tasks)
            elif key == "tests":
                body[key] = self._tests(value, bindings)
            else:
                body[key] = with_sql_files_read(key, self._substituter.substitute(value, bindings), read_file)
        return node.with_value(body)

    def _tasks(self, node: Node, bindings: Bindings) -> Node:
        return self._each_entry(node, bindings, self._task)

    def _tests(self, node: Node, bindings: Bindings) -> Node:
        """Substitutes in the tests that are enabled, and leaves out the others."""
        if isinstance(node.value, dict):
            tests = node.value.items()
            node = node.with_value({name: test for name, test in tests if self._is_enabled(test, bindings)})
        return self._substituter.substitute(node, bindings)

    def _each_entry(self, node: Node, bindings: Bindings, expand: Callable[[Node, Bindings], Node]) -> Node:
        """Applies `expand` to each value of a mapping, and substitutes the references in its keys."""
        if not isinstance(node.value, dict) or file_key_of(node):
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
            is_on = self._is_enabled(node, bindings)
            if not is_on:
                return node.broken() if is_on is None else self._disabled(node, bindings)
            return self._use(node, bindings) if node.get("use") else self._body(node, bindings)
        except TooLarge:
            raise
        except Mistake as mistake:
            self._report.record(mistake)
            return node.broken()
        finally:
            self._depth -= 1

    def _disabled(self, node: Node, bindings: Bindings) -> Node:
        """Returns the outline of a disabled step. Only a mistake in its own `needs` is reported."""
        if needs := node.get("needs"):
            self._substituter.substitute(needs, bindings)
        unheard = Report()
        quiet = Expander(self._substituter.reporting_to(unheard), self._templates, unheard)
        quiet._depth, quiet._templates_in_use = self._depth - 1, self._templates_in_use
        expanded = quiet._task(
            node.with_value({key: inner for key, inner in node.value.items() if key != "enabled"}), bindings
        )
        return _outline(quiet._body(node, bindings) if expanded.value is Broken else expanded, node.value["enabled"])

    def _repeat(self, node: Node, bindings: Bindings) -> Node:
        """Turns a task with `for_each` into a group that has one copy of the task per member."""
        group = {
            key: self._substituter.substitute(node.value[key], bindings)
            for key in ("for_each", "as", "serial")
            if node.get(key)
        }
        if has_broken_part(node.with_value(group)):
            return node.broken()
        report_split_members(group["for_each"], self._report)
        body = node.with_value({key: value for key, value in node.value.items() if key not in group})
        members = {
            name: self._task(body.under(member.name), member.bindings)
            for name, member in members_of(group["for_each"], group.get("as"), bindings).items()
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


def has_broken_part(node: Node) -> bool:
    return any(inner.value is Broken for inner in node.walk())


def _outline(step: Node, enabled: Node) -> Node:
    """Returns a step as a disabled one that has only its members and its needs, those from outputs included."""
    keys = step.value if isinstance(step.value, dict) else {}
    needs = [name for key in ("needs", "teardown_for") if key in keys for name in items_of(keys[key])]
    arms: list[Node] = []
    for key, value in keys.items():
        if key in _KEYS_WITH_TASKS or key in _KEYS_WITH_CASES:
            arms += [value] if key in _KEYS_WITH_TASKS else value.children()
        else:
            needs += filter(None, (inner.get("$output") for inner in value.walk()))
    outline = {
        "enabled": enabled.with_value(False),
        "needs": step.with_value([name for name in needs if name.is_scalar]),
    }
    # What follows a disabled handler must not come to run after a success.
    if (rule := keys.get("trigger_rule")) and rule_named(rule.value).is_handler:
        outline["trigger_rule"] = rule
    members = {name: member for arm in arms if isinstance(arm.value, dict) for name, member in arm.value.items()}
    if members := {name: _outline(member, enabled) for name, member in members.items() if is_id(name)}:
        outline["tasks"] = step.with_value(members)
        outline |= {key: keys[key] for key in ["for_each"] if key in keys}
    return step.with_value(outline)
