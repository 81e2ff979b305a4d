"""Turns dag-factory's flat lists of tasks and groups into steps, with the ids and edges that Airflow gave them."""

from __future__ import annotations

from dagspec.diagnostics import Mistake, Report, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.targets.catalog.lookup import skips_by_name
from dagspec.tools.importers.dag_factory.settings import take_settings, take_the_rest
from dagspec.tools.importers.dag_factory.tasks import convert_task
from dagspec.tools.importers.dag_factory.values import Keys, convert, scalar
from dagspec.tools.importers.specs.arguments import BASE_OPERATOR_ARGUMENTS
from dagspec.tools.importers.specs.dump import Data
from dagspec.tools.importers.specs.steps import (
    ImportedStep,
    Link,
    StepPath,
    Steps,
    first_members,
    last_members,
    outputs_in,
)


class Layout:
    """Knows which group each task of one DAG is in, and converts them all."""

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
            for depth in range(1, len(path)):
                if path[:depth] not in steps:
                    steps[path[:depth]] = ImportedStep(
                        path[:depth], self._id(path[:depth]), self._group(path[depth - 1]), is_group=True
                    )
            keys = Keys(node, self._report)
            for key in ("task_id", "task_group_name", "dependencies"):
                keys.take(key)
            body = convert_task(node, keys, self._link_to, self._default_args)
            picks = bool(skips_by_name(body.get("operator", "")))
            steps[path] = ImportedStep(
                path, self._id(path), body, list(outputs_in(body)), needs_direct_edges=picks, span=node.key_span
            )
        for name, node in self._groups.items():
            if self._path(name) not in steps:
                self._report.add(
                    node.span, "not-carried-over", f"the group {quoted(name)} has no task, and is left out"
                )
        for name in [*self._tasks, *self._groups]:
            self._add_edges(name, steps)
        return steps

    def _add_edges(self, name: str, steps: Steps) -> None:
        """Adds the edges of `dependencies` as Airflow does: at a group, to the tasks that are first or last so far."""
        written = (self._tasks.get(name) or self._groups[name]).get("dependencies")
        for item in items_of(written) if written and written.value is not None else ():
            if item.text not in self._tasks and item.text not in self._groups:
                advice = suggest(item.text, [*self._tasks, *self._groups])
                raise Mistake(item.span, "import-failed", f"there is no task or group {quoted(item.text)}", advice)
            above, below = self._path(item.text), self._path(name)
            parents = [steps[above]] if item.text in self._tasks else last_members(above, steps)
            for step in [steps[below]] if name in self._tasks else first_members(below, steps):
                step.needs = list(dict.fromkeys([*step.needs, *(parent.path for parent in parents)]))

    def _id(self, path: StepPath) -> str:
        """Returns the id that Airflow gave a task or group: its name, behind its group's id unless that says not to."""
        prefix = self._groups[path[-2]].get("prefix_group_id") if len(path) > 1 else None
        return path[-1] if len(path) == 1 or (prefix and not scalar(prefix)) else f"{self._id(path[:-1])}.{path[-1]}"

    def _link_to(self, name: str) -> Link | None:
        return Link(self._path(name)) if name in self._tasks or name in self._groups else None

    def _path(self, name: str) -> StepPath:
        """Returns the names of the groups around a task or group, outermost first, and then its own."""
        path, node = [name], self._tasks.get(name) or self._groups[name]
        while (parent := node.get("task_group_name") or node.get("parent_group_name")) and parent.value is not None:
            if parent.text not in self._groups or parent.text in path:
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
