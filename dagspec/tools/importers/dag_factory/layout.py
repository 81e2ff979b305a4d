"""Turns dag-factory's flat lists of tasks and groups into nested steps with `needs`."""

from __future__ import annotations

from functools import partial

from dagspec.diagnostics import Mistake, Report, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.tools.importers.dag_factory.settings import BASE_OPERATOR_ARGUMENTS, take_settings, take_the_rest
from dagspec.tools.importers.dag_factory.tasks import convert_task
from dagspec.tools.importers.dag_factory.values import Data, Keys, convert, scalar


class Layout:
    """Knows which group each task of one DAG is in, and converts them all."""

    def __init__(self, tasks: Node | None, groups: Node | None, report: Report) -> None:
        self._report = report
        self._groups = _by_name(groups, "group_name")
        self._tasks = _by_name(tasks, "task_id")
        if clash := next((self._groups[name] for name in self._tasks if name in self._groups), None):
            raise Mistake(clash.span, "import-failed", "a group and a task have the same name")

    def tasks(self) -> Data:
        """Returns the spec's `tasks` in the order of the source. Each group stands where its first task does."""
        top: Data = {}
        made: dict[str, Data] = {}
        for name, node in self._tasks.items():
            level = top
            for group in self._path(name)[:-1]:
                if group not in made:
                    made[group] = level[group] = self._group(group)
                level = made[group]["tasks"]
            keys = Keys(node, self._report)
            keys.take("task_id")
            keys.take("task_group_name")
            level[name] = self._needs(name, keys) | convert_task(node, keys, partial(self._name_for, name))
        for name in self._groups.keys() - made.keys():
            message = f"the group {quoted(name)} has no task, and is left out"
            self._report.add(self._groups[name].span, "not-carried-over", message)
        return top

    def _path(self, name: str) -> list[str]:
        """Returns the names of the groups around a task or group, outermost first, and then its own."""
        path, node = [name], self._tasks.get(name) or self._groups[name]
        while (parent := node.get("task_group_name") or node.get("parent_group_name")) and parent.value is not None:
            if parent.text not in self._groups or parent.text in path:
                raise Mistake(parent.span, "import-failed", f"{quoted(parent.text)} is no group that this can be in")
            path.insert(0, parent.text)
            node = self._groups[parent.text]
        return path

    def _name_for(self, asker: str, name: str) -> str | None:
        """Returns the shortest name by which `asker` reaches a task or group, or None if there is no such thing."""
        if name not in self._tasks and name not in self._groups:
            return None
        around, path = self._path(asker)[:-1], self._path(name)
        shared = next((depth for depth in range(len(path) - 1, 0, -1) if path[:depth] == around[:depth]), 0)
        return ".".join(path[shared:])

    def _needs(self, name: str, keys: Keys) -> Data:
        """Takes `dependencies`, and returns a mapping with the `needs` that they become, or an empty one."""
        written = keys.take("dependencies")
        if not written:
            return {}
        needs = []
        for item in items_of(written):
            need = self._name_for(name, item.text)
            if need is None:
                advice = suggest(item.text, [*self._tasks, *self._groups])
                raise Mistake(item.span, "import-failed", f"there is no task or group {quoted(item.text)}", advice)
            needs.append(need)
        if not needs:
            return {}
        return {"needs": needs[0] if len(needs) == 1 else needs}

    def _group(self, name: str) -> Data:
        """Converts a group's settings. Its `tasks` are left empty for the caller to fill."""
        keys = Keys(self._groups[name], self._report)
        keys.take("group_name")
        keys.take("parent_group_name")
        if (prefix := keys.take("prefix_group_id")) and not scalar(prefix):
            message = "in a spec a group always prefixes its tasks' ids, so they would change"
            raise Mistake(prefix.key_span, "import-failed", message)
        group = self._needs(name, keys)
        if tooltip := keys.take("tooltip"):
            group["doc"] = convert(tooltip, self._report)
        if defaults := _group_defaults(Keys(keys.take("default_args"), self._report)):
            group["defaults"] = defaults
        for node in keys.left.values():
            keys.leave_out(node, "a group in a spec has no such setting")
        return group | {"tasks": {}}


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
