"""Works out the name that each task and group has to be given, for Airflow to make its id of that."""

from __future__ import annotations

from dagspec.model.graph import Dag
from dagspec.targets.versions import Target


class GroupNames:
    """Knows which groups put their id before those of their members. One with a member that has an `id` cannot."""

    def __init__(self, dag: Dag, target: Target) -> None:
        self._groups = dag.groups
        members = [(task.id, task.group) for task in dag.tasks.values()]
        members += [(group.id, group.parent) for group in dag.groups.values()]
        self._without_prefix = {group for member, group in members if group and not member.startswith(f"{group}.")}
        if target.major == 2:
            # It takes a group for a duplicate if its bare name is the id of anything else.
            groups = [(group.id, group.parent) for group in dag.groups.values()]
            groups += [(task.id, task.group) for task in dag.tasks.values() if task.is_foreign_group]
            for group_id, parent in groups:
                name = group_id.removeprefix(f"{parent}.")
                if name != group_id and (name in dag.tasks or name in dag.groups):
                    self._without_prefix.add(parent)
        for group in dag.groups.values():
            if "." in self.name_of(group.id, group.parent):
                self._without_prefix.add(group.id)

    def name_of(self, member_id: str, group_id: str) -> str:
        """Returns the name for a task, or for anything else that is directly in a group."""
        return member_id if group_id in self._without_prefix else member_id.removeprefix(f"{group_id}.")

    def arguments_of(self, group_id: str) -> dict[str, object]:
        """Returns the arguments of `TaskGroup(...)` that decide the ids."""
        # Airflow allows no dot in a group's name. The tasks inside, which have the history, still get their full ids.
        name = self.name_of(group_id, self._groups[group_id].parent).replace(".", "__")
        return {"group_id": name, **({"prefix_group_id": False} if group_id in self._without_prefix else {})}
