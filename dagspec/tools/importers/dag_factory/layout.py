"""dag-factory's flat lists of tasks and groups as nested tasks with `needs`."""

from __future__ import annotations

from functools import partial

from dagspec.diagnostics import Mistake, Report, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.tools.importers.dag_factory.settings import BASE_OPERATOR_ARGUMENTS, take_settings, take_the_rest
from dagspec.tools.importers.dag_factory.tasks import convert_task
from dagspec.tools.importers.dag_factory.values import Data, Keys, convert, scalar


class Layout:
    def __init__(self, tasks: Node | None, groups: Node | None, report: Report) -> None:
        self._report = report
        self._groups = _by_name(groups, "group_name")
        self._tasks = _by_name(tasks, "task_id")
        if clash := next((self._groups[name] for name in self._tasks if name in self._groups), None):
            raise Mistake(clash.span, "import-failed", "a group and a task have the same name")

    def tasks(self) -> Data:
        """In the order of the source, each group standing where its first task does."""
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
            self._report.add(
                self._groups[name].span, "not-carried-over", f"the group {quoted(name)} has no task, and is left out"
            )
        return top

    def _path(self, name: str) -> list[str]:
        path, node = [name], self._tasks.get(name) or self._groups[name]
        while (parent := node.get("task_group_name") or node.get("parent_group_name")) and parent.value is not None:
            if parent.text not in self._groups or parent.text in path:
                raise Mistake(parent.span, "import-failed", f"{quoted(parent.text)} is no group that this can be in")
            path.insert(0, parent.text)
            node = self._groups[parent.text]
        return path

    def _name_for(self, asker: str, name: str) -> str | None:
        """The shortest name by which `asker` reaches a task or group."""
        if name not in self._tasks and name not in self._groups:
            return None
        around, path = self._path(asker)[:-1], self._path(name)
        shared = next((n for n in range(len(path) - 1, 0, -1) if path[:n] == around[:n]), 0)
        return ".".join(path[shared:])

    def _needs(self, name: str, keys: Keys) -> Data:
        written, needs = keys.take("dependencies"), []
        for item in items_of(written) if written else ():
            needs.append(self._name_for(name, item.text))
            if needs[-1] is None:
                advice = suggest(item.text, [*self._tasks, *self._groups])
                raise Mistake(item.span, "import-failed", f"there is no task or group {quoted(item.text)}", advice)
        return {"needs": needs[0] if len(needs) == 1 else needs} if needs else {}

    def _group(self, name: str) -> Data:
        keys = Keys(self._groups[name], self._report)
        keys.take("group_name")
        keys.take("parent_group_name")
        if (prefix := keys.take("prefix_group_id")) and not scalar(prefix):
            raise Mistake(
                prefix.key_span,
                "import-failed",
                "in a spec a group always prefixes its tasks' ids, so they would change",
            )
        group = self._needs(name, keys)
        if tooltip := keys.take("tooltip"):
            group["doc"] = convert(tooltip, self._report)
        shared = Keys(keys.take("default_args"), self._report)
        defaults = take_settings(shared)
        for key in [
            key for key in shared.left if key.removesuffix("_name").removesuffix("_file") not in BASE_OPERATOR_ARGUMENTS
        ]:
            shared.leave_out(shared.left.pop(key), "not every operator takes it; set it under 'with' on those that do")
        defaults |= {"with": rest} if (rest := take_the_rest(shared)) else {}
        for node in keys.left.values():
            keys.leave_out(node, "a group in a spec has no such setting")
        return group | ({"defaults": defaults} if defaults else {}) | {"tasks": {}}


def _by_name(node: Node | None, name_key: str) -> dict[str, Node]:
    """1.x lists them, and 0.x maps names to them."""
    if node is None or isinstance(node.value, dict):
        return dict(node.value) if node else {}
    named: dict[str, Node] = {}
    for item in items_of(node):
        name = item.get(name_key)
        if not name or not name.is_scalar or name.text in named:
            raise Mistake(item.span, "import-failed", f"each item here needs a {quoted(name_key)} of its own")
        named[name.text] = item
    return named
