"""Reports an `$item` outside an expanded group, or one that names a value which the items do not have."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Mistake, Note, Report, Span, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.walk import Holds
from dagspec.model.project import Step, Workflow


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    for step, entry in () if workflow.is_broken else workflow.entries(Holds.OUTPUTS):
        for node in (node for node in entry.node.walk() if node.get("$item")):
            assert step
            name = node.at("$item")
            mistake = mistake_in_item(name.text, name.span, step, workflow)
            if mistake := mistake or _missing_key(node, workflow.steps[step.per_item]):
                report.record(mistake)


def mistake_in_item(name: str | None, span: Span, step: Step, workflow: Workflow) -> Mistake | None:
    """Returns what is wrong with `item.NAME` in this step, if anything. Without a name, it checks a bare `item`."""
    if not step.per_item:
        advice = "it stands in the members of a group that has 'expand'"
        if step.spec.lists and step.arms:
            advice = "the group's own keys hold for all items; move this to a member, or to a group inside"
        return Mistake(span, "not-per-item", "there is no item here", advice)
    return missing_value(name, span, workflow.steps[step.per_item])


def missing_value(name: str | None, span: Span, group: Step) -> Mistake | None:
    """Returns a mistake if the group is not expanded over this name, or if one of its `expand_kwargs` lacks it."""
    known = group.spec.expanded_arguments()
    if name is None or known is None or group.spec.expand_kwargs == []:
        return None
    if name not in known:
        message = f"{quoted(group.id)} is not expanded over {quoted(name)}"
        return Mistake(span, "unknown-variable", message, suggest(name, known))
    mappings = group.spec.where.at("expand_kwargs").children() if group.spec.expand_kwargs else ()
    if lacking := next((mapping for mapping in mappings if name not in mapping.value), None):
        return Mistake(lacking.span, "missing-key", f"this item has no {quoted(name)}, which a task of its group uses")
    return None


def written_values(name: str, spec: TaskSpec) -> list[Node]:
    """Returns the values that `expand` or `expand_kwargs` lists for a name, and none if an output gives them."""
    written = spec.list_node(name)
    items = written.value if isinstance(written.value, list) else []
    return items if spec.expand else [mapping.value[name] for mapping in items if name in mapping.value]


def _missing_key(item: Node, group: Step) -> Mistake | None:
    """Returns a mistake if an `$item` has a `key` that one of the written values lacks."""
    key, name = item.get("key"), item.at("$item").text
    for value in written_values(name, group.spec):
        if key and not (value.get(key.text) or value.get("$output")):
            message = f"not every {quoted(name)} has the key {quoted(key.text)}"
            return Mistake(key.span, "missing-key", message, notes=(Note(value.span, "this one has none"),))
    return None
