"""Finds the operators whose class or arguments the author has written, for the rules that check those."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dagspec.compiler.rules.graph.items import written_values
from dagspec.compiler.rules.keys.places import items_of_mapping
from dagspec.language.source.node import Node
from dagspec.language.spec.conditions import Action, Check
from dagspec.language.spec.expansion import EXPANDING_KEYS
from dagspec.language.spec.model import Model
from dagspec.language.spec.task import Defaults, TaskSpec
from dagspec.language.spec.wait import Wait
from dagspec.language.spec.walk import Holds
from dagspec.language.values import Ref
from dagspec.model.interface import ProjectView
from dagspec.model.project import Step, Workflow, enclosing_steps
from dagspec.targets.catalog.facts import Operator

# The stock class behind each action, by its name in `Target.paths`. The empty action is a task that does nothing.
_STOCK_CLASSES = {
    "bash": "BashOperator",
    "python": "PythonOperator",
    "sql": "SQLExecuteQueryOperator",
    "": "EmptyOperator",
}
# The runtime's own sensors.
_CHILD_RUNS = Operator(("conf",), rendered=("conf",), is_sensor=True)
_RUNTIME_SENSORS = {"wait_until": Operator(is_sensor=True), "trigger": _CHILD_RUNS, "fan_out": _CHILD_RUNS}


class OperatorCall(NamedTuple):
    """Describes one call of an operator class. `operator` is None if the catalog does not know the class."""

    # The task, fetch, check or wait.
    holder: Model
    step: Step
    # The class's dotted name, and what messages call it.
    name: str
    title: str
    operator: Operator | None
    # Where the author names the class, unless it is that of an action.
    ref: Ref | None
    # What is written under `with`, of the holder or of `defaults`.
    arguments: dict[str, Node]
    # The list of values for each argument that it is expanded over.
    expanded: dict[str, Node]
    # False if an output decides which arguments it is expanded over.
    has_known_names: bool


def operator_calls(workflow: Workflow, project: ProjectView) -> Iterator[OperatorCall]:
    """Yields a call for each `operator`, `sensor`, `with` and `expand`. A plain `bash` task has none."""
    entries = [*workflow.entries(Holds.OPERATOR), *workflow.entries(Holds.OPERATOR_ARGUMENTS)]
    entries += [(step, entry) for step, entry in workflow.entries(Holds.OUTPUTS) if entry.key in EXPANDING_KEYS]
    holders = {id(entry.holder): (step, entry.holder) for step, entry in entries}
    if any(isinstance(holder, Defaults) for _, holder in holders.values()):
        holders |= {id(step.spec): (step, step.spec) for step in workflow.steps.values() if step.settings.get("with_")}
    for step, holder in holders.values():
        if step and isinstance(holder, (Action, Check, Wait)) and not (holder is step.spec and step.arms is not None):
            arguments = _from_defaults(step, workflow) if holder is step.spec and not step.spec.group else {}
            arguments |= dict(items_of_mapping(holder.where.get("with")))
            # The lists of a `python` task are for the function's arguments.
            expanded = _expanded(step.spec) if holder is step.spec and not holder.has("python") else {}
            yield OperatorCall(
                holder, step, *_class_of(holder, project), arguments, expanded or {}, expanded is not None
            )


def _expanded(spec: TaskSpec) -> dict[str, Node] | None:
    named = spec.expanded_arguments()
    if named is None or spec.expand_kwargs is None:
        return named
    return {name: node.with_value(written_values(name, spec)) for name, node in named.items()}


def _class_of(holder: Action | Check | Wait, project: ProjectView) -> tuple[str, str, Operator | None, Ref | None]:
    """Returns the dotted name, the title and the facts of the class that is called, and where the author names it."""
    keys = holder.where.value or {}
    if "group" in keys:
        return "", "", None, None
    if "operator" in keys or "sensor" in keys:
        ref = getattr(holder, "operator" if "operator" in keys else "sensor", None)
        if not isinstance(ref, Ref):
            return "", "", None, None
        return ref.name, ref.name.rpartition(".")[2], project.catalog.operator(ref.name), ref
    if action := next((key for key in keys if key in _RUNTIME_SENSORS and isinstance(holder, TaskSpec)), None):
        return "", f"the sensor of '{action}'", _RUNTIME_SENSORS[action], None
    if isinstance(holder, Wait):
        title = "ExternalTaskSensor"
    else:
        title = _STOCK_CLASSES[next((key for key in keys if key in _STOCK_CLASSES), "")]
    name = project.target.paths[title]
    return name, title, project.catalog.operator(name), None


def _from_defaults(step: Step, workflow: Workflow) -> dict[str, Node]:
    """Returns the arguments that a task gets from the `defaults` around it, the nearest winning."""
    arguments: dict[str, Node] = {}
    if given := step.defaults.get("with_"):
        groups = enclosing_steps(step, workflow.steps)
        for defaults in (*(group.spec.defaults for group in groups), workflow.spec.defaults):
            written = items_of_mapping(defaults.where.get("with")) if defaults else ()
            arguments = {name: node for name, node in written if name in given} | arguments
    return arguments
