"""Converts one dag-factory DAG into a spec, with the ids and edges that its tasks had in Airflow."""

from __future__ import annotations

from collections import ChainMap
from typing import Any

from dagspec.analysis.outcomes.plain_graph import PlainTask
from dagspec.diagnostics import Mistake, Report, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.targets.catalog.lookup import skips_by_name
from dagspec.targets.versions import TARGETS
from dagspec.tools.importers.dag_factory.schedules import take_timing
from dagspec.tools.importers.dag_factory.sources import FactoryDag
from dagspec.tools.importers.dag_factory.tasks import convert_task
from dagspec.tools.importers.dag_factory.values import (
    Keys,
    callback,
    convert,
    duration,
    scalar,
    take_settings,
    take_the_rest,
    text_of,
)
from dagspec.tools.importers.dag_factory.version import UsersAirflow
from dagspec.tools.importers.specs.arguments import BASE_OPERATOR_ARGUMENTS, with_text_arguments
from dagspec.tools.importers.specs.dump import Data, is_special
from dagspec.tools.importers.specs.faults import report_new_reds
from dagspec.tools.importers.specs.steps import (
    ImportedStep,
    Link,
    StepPath,
    Steps,
    first_members,
    last_members,
    outputs_in,
)

# From a key in dag-factory to the key that means the same in a spec.
_EQUAL_KEYS = {"description": "description", "doc_md": "doc", "tags": "tags", "max_active_runs": "max_active_runs"}
# The other arguments that dag-factory hands to DAG(...). It ignores the rest.
_PASSED_ON = (
    "dag_display_name",
    "render_template_as_native_obj",
    "template_searchpath",
    "access_control",
    "is_paused_upon_creation",
    "default_view",
    "orientation",
)
_NO_EFFECT_ON_TASKS = ("catchup", "schedule", "schedule_interval", "max_active_runs", "tags", "description")
_NOT_FOR_EVERY_TASK = ("outlets", "soft_fail", "never_fail")


def convert_dag(dag: FactoryDag, airflow: UsersAirflow, report: Report) -> tuple[Data, Steps]:
    """Returns the spec without its `tasks`, and the steps."""
    keys = Keys(dag.node, report)
    shared = Keys(keys.take("default_args"), report)
    spec: Data = {ours: convert(node, report) for theirs, ours in _EQUAL_KEYS.items() if (node := keys.take(theirs))}
    if owner := shared.take("owner"):
        spec["owner"] = convert(owner, report)
    spec |= take_timing(keys, shared, airflow, dag.node.key_span)
    if node := keys.take("concurrency", "max_active_tasks"):
        spec["max_active_tasks"] = convert(node, report)
    if node := keys.take("dagrun_timeout", "dagrun_timeout_sec"):
        spec["timeout"] = duration(node)
    if node := keys.take("params"):
        spec["params"] = {name: _param(value, report) for name, value in Keys(node, report).left.items()}
    spec |= {name: made for name in ("on_success", "on_failure") if (made := callback(keys, f"{name}_callback"))}
    if defaults := take_settings(shared):
        spec["defaults"] = defaults
    steps = _Layout(keys.take("tasks"), keys.take("task_groups"), dag.node.get("default_args"), report).steps()
    spans = {step.id: step.span for step in steps.values() if step.span}
    report_new_reds(_graph(steps, defaults), spans.__getitem__, report)
    if arguments := _other_arguments(keys, shared, airflow.major):
        spec["with"] = arguments
    for step in () if arguments.get("render_template_as_native_obj") else steps.values():
        step.body.update(with_text_arguments(step.body))
    return spec, steps


def _graph(steps: Steps, defaults: Data) -> list[PlainTask]:
    """Returns the tasks in the form that `green_failures` takes."""
    tasks = {path: step for path, step in steps.items() if not step.is_group}
    graph = []
    for path, step in tasks.items():
        of_groups = [steps[path[:depth]].body.get("defaults", {}) for depth in range(len(path) - 1, 0, -1)]
        task = PlainTask(
            id=step.id,
            upstream=tuple(tasks[need].id for need in step.needs if need in tasks),
            trigger_rule=str(ChainMap(step.body, *of_groups, defaults).get("trigger_rule", "all_success")),
            can_fail=not step.body.keys().isdisjoint({"bash", "python", "sql", "operator"}),
            skips_itself=step.body.get("with", {}).get("soft_fail") is True,
        )
        graph.append(task)
    return graph


def _other_arguments(keys: Keys, shared: Keys, airflow: int) -> Data:
    """Returns what goes under the workflow's `with`, and reports every key that is then still left."""
    target = TARGETS[str(airflow)]
    names = [name for name in _PASSED_ON if name not in target.lacks_dag_arguments]
    arguments = {name: convert(node, keys.report) for name in names if (node := keys.take(name))}
    if macros := keys.take("user_defined_macros"):
        arguments["user_defined_macros"] = _macros(convert(macros, keys.report))
    for node in keys.left.values():
        is_about_docs = "_md_" in (node.key or node).text
        keys.leave_out(node, "a spec has no equal of it" if is_about_docs else "it has no effect there")
    for name in list(shared.left):
        if name in _NO_EFFECT_ON_TASKS or name.removesuffix("_secs") in target.lacks_task_arguments:
            shared.leave_out(shared.left.pop(name), "it has no effect in 'default_args'")
        elif name in _NOT_FOR_EVERY_TASK:
            shared.leave_out(shared.left.pop(name), "it would reach generated tasks too; set it on each task")
    if rest := take_the_rest(shared):
        arguments["default_args"] = rest
    return arguments


def _macros(value: Any) -> Any:
    """Turns each dotted name among the macros into a `$ref`."""
    if isinstance(value, dict) and not is_special(value):
        return {name: _macros(inner) for name, inner in value.items()}
    return {"$ref": value} if isinstance(value, str) and "." in value else value


def _param(node: Node, report: Report) -> Any:
    """Converts a param, which is a `Param` object or just its default value."""
    value = convert(node, report)
    if isinstance(value, dict) and str(value.get("$object")).endswith(".Param"):
        return dict(zip(("default", "description"), value.get("args", ()), strict=False)) | value.get("with", {})
    if isinstance(value, dict) and "$object" in value and node.is_scalar:
        return node.text
    return {"default": value} if isinstance(value, dict) else value


class _Layout:
    """Converts a DAG's flat lists of tasks and groups into nested steps."""

    def __init__(self, tasks: Node | None, groups: Node | None, default_args: Node | None, report: Report) -> None:
        self._default_args = default_args
        self._report = report
        self._groups = _by_name(groups, "group_name")
        self._tasks = _by_name(tasks, "task_id")
        if clash := next((self._groups[name] for name in self._tasks if name in self._groups), None):
            raise Mistake(clash.span, "import-failed", "a group and a task have the same name")

    def steps(self) -> Steps:
        """Returns the steps in the order of the source. Each group stands where its first task does."""
        steps: Steps = {}
        for name, node in self._tasks.items():
            path = self._path(name)
            for group in (path[:depth] for depth in range(1, len(path))):
                if group not in steps:
                    steps[group] = ImportedStep(group, self._id(group), self._group(group[-1]), is_group=True)
            keys = Keys(node, self._report)
            for key in ("task_id", "task_group_name", "dependencies"):
                keys.take(key)
            body = convert_task(node, keys, self._link_to, self._default_args)
            picks = bool(skips_by_name(body.get("operator", "")))
            steps[path] = ImportedStep(
                path, self._id(path), body, outputs_in(body), needs_direct_edges=picks, span=node.key_span
            )
        for name, node in self._groups.items():
            if self._path(name) not in steps:
                message = f"the group {quoted(name)} has no task, and is left out"
                self._report.add(node.span, "not-carried-over", message)
        for name in [*self._tasks, *self._groups]:
            self._add_edges(name, steps)
        return steps

    def _add_edges(self, name: str, steps: Steps) -> None:
        """Adds the edges of `dependencies`. As in Airflow, a group stands for its first or last tasks so far."""
        written = (self._tasks.get(name) or self._groups[name]).get("dependencies")
        for item in items_of(written) if written and written.value is not None else ():
            if text_of(item) not in self._tasks and item.text not in self._groups:
                advice = suggest(item.text, [*self._tasks, *self._groups])
                raise Mistake(item.span, "import-failed", f"there is no task or group {quoted(item.text)}", advice)
            above, below = self._path(item.text), self._path(name)
            parents = [steps[above]] if item.text in self._tasks else last_members(above, steps)
            for step in [steps[below]] if name in self._tasks else first_members(below, steps):
                step.needs = list(dict.fromkeys([*step.needs, *(parent.path for parent in parents)]))

    def _id(self, path: StepPath) -> str:
        """Returns the id in Airflow: `group.name`, or just the name if the group has `prefix_group_id: false`."""
        prefix = self._groups[path[-2]].get("prefix_group_id") if len(path) > 1 else None
        return path[-1] if len(path) == 1 or (prefix and not scalar(prefix)) else f"{self._id(path[:-1])}.{path[-1]}"

    def _link_to(self, name: str) -> Link | None:
        return Link(self._path(name)) if name in self._tasks or name in self._groups else None

    def _path(self, name: str) -> StepPath:
        """Returns the names of the groups around a task or group, outermost first, and then its own."""
        path, node = [name], self._tasks.get(name) or self._groups[name]
        while (parent := node.get("task_group_name") or node.get("parent_group_name")) and parent.value is not None:
            if text_of(parent) not in self._groups or parent.text in path:
                raise Mistake(parent.span, "import-failed", f"{quoted(parent.text)} is no group that this can be in")
            path.insert(0, parent.text)
            node = self._groups[parent.text]
        return tuple(path)

    def _group(self, name: str) -> Data:
        """Converts a group's settings."""
        keys = Keys(self._groups[name], self._report)
        for key in ("group_name", "parent_group_name", "prefix_group_id", "dependencies"):
            keys.take(key)
        group: Data = {}
        if tooltip := keys.take("tooltip"):
            group["doc"] = convert(tooltip, self._report)
        if defaults := _group_defaults(Keys(keys.take("default_args"), self._report)):
            group["defaults"] = defaults
        for node in keys.left.values():
            keys.leave_out(node, "a group in a spec has no such setting")
        return group


def _group_defaults(shared: Keys) -> Data:
    """Converts a group's `default_args`, leaving out the arguments that only some operators take."""
    defaults = take_settings(shared)
    for key in list(shared.left):
        if key.removesuffix("_name").removesuffix("_file") not in BASE_OPERATOR_ARGUMENTS:
            shared.leave_out(shared.left.pop(key), "not every operator takes it; set it under 'with' on those that do")
    if rest := take_the_rest(shared):
        defaults["with"] = rest
    return defaults


def _by_name(node: Node | None, name_key: str) -> dict[str, Node]:
    """Returns the tasks or groups by their names. dag-factory 1.x lists them, and 0.x maps names to them."""
    if node is None or isinstance(node.value, dict):
        return dict(node.value) if node else {}
    named: dict[str, Node] = {}
    for item in items_of(node):
        name = item.get(name_key)
        if not name or not name.is_scalar or name.text in named:
            raise Mistake(item.span, "import-failed", f"each item here needs a {quoted(name_key)} of its own")
        named[name.text] = item
    return named
