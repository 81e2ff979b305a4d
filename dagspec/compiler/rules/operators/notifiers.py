"""Reports a notifier that does not exist, or would not get the arguments that it takes."""

from __future__ import annotations

from collections.abc import Iterator

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import items_of_mapping
from dagspec.compiler.rules.operators.catalog_findings import ClassReport, source_of
from dagspec.diagnostics import Report, closest, did_you_mean, is_slip_of, listing, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.task_settings import CALLBACK_KEYS
from dagspec.language.spec.walk import Entry, Holds
from dagspec.model.project import Step, Workflow
from dagspec.targets.catalog.facts import Operator
from dagspec.targets.catalog.lookup import Catalog


def notifiers_in(workflow: Workflow) -> Iterator[tuple[Step | None, Entry, Node]]:
    """Yields each `$object` that is a callback, with the step and the key that it stands under."""
    for step, entry in () if workflow.is_broken else workflow.entries(Holds.UNRENDERED):
        if entry.key in CALLBACK_KEYS:
            yield from ((step, entry, node) for node in items_of(entry.node) if node.get("$object"))


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    catalog = lowered.project.catalog
    for _, _, node in notifiers_in(lowered.workflow):
        if notifier := catalog.notifier(node.at("$object").text):
            _lint_arguments(node, notifier, catalog, report)
        else:
            _lint_name(node.at("$object"), catalog, report)


def _lint_name(node: Node, catalog: Catalog, report: Report) -> None:
    name = node.text
    module_name, _, member = name.rpartition(".")
    if ".notifications." not in name or not catalog.package_of(name):
        return
    file = catalog.file_for(name)
    module = file.modules.get(module_name)
    if module and (module.has_any or member in (*module.other_classes, *module.believed)):
        return
    same_title = [path for path in file.notifiers if path.endswith(f".{member}")]
    meant = closest(name, same_title or file.notifiers)
    is_sure = bool(same_title or (meant and is_slip_of(name, meant)))
    message = f"there is no notifier {quoted(member)} in {quoted(module_name)}{source_of(name, catalog)}"
    advice = did_you_mean(meant, shown=meant) if meant else ""
    ClassReport(name, catalog, report).add(node.span, "unknown-operator", message, advice, is_sure=is_sure)


def _lint_arguments(node: Node, notifier: Operator, catalog: Catalog, report: Report) -> None:
    name = node.at("$object").text
    title, source = name.rpartition(".")[2], source_of(name, catalog)
    given = dict(items_of_mapping(node.get("with")))
    of_class, meant = ClassReport(name, catalog, report), set()
    for argument in (argument for argument in given if argument not in (*notifier.arguments, "context")):
        nearest = closest(argument, notifier.arguments)
        is_slip = nearest is not None and is_slip_of(argument, nearest)
        if is_slip or not notifier.takes_any:
            meant.add(nearest)
            advice = did_you_mean(nearest) if nearest else ""
            message = f"{title} takes no {quoted(argument)}{source}"
            of_class.add(given[argument].key_span, "unknown-argument", message, advice, is_sure=is_slip)
    missing = [argument for argument in notifier.required if argument not in given and argument not in meant]
    if missing and not node.get("args"):
        message = f"{title} needs {listing(map(quoted, missing))}{source}"
        of_class.add(node.at("$object").span, "missing-argument", message, "add it under 'with'")
