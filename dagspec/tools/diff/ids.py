"""Finds each id that is removed or changed, and the `id:` line that would keep it. Airflow keeps history by id."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.language.source.loops import loop_names
from dagspec.language.source.node import FilePath, Node
from dagspec.model.graph import Task
from dagspec.model.ids import Role
from dagspec.model.project import Project, Step
from dagspec.tools.diff.changes import Change, ChangeKind, Place
from dagspec.tools.diff.markdown import code, yaml_text
from dagspec.tools.diff.matching import WorkflowPair
from dagspec.tools.diff.values import without, written_keys

_IS_SHARED = " A loop or a template uses those lines for others too, so make the value with `${{ }}` where it differs."


def id_changes(pairs: Sequence[WorkflowPair], old: LoweredProject, new: LoweredProject) -> Iterator[Change]:
    """Yields the changes to the ids of the DAGs that stay, and of their tasks."""
    shared = _shared_positions(new.project)
    for pair in pairs:
        if pair.old.id != pair.new.id:
            advice = _advice(pair.old.id, "at the top of its spec", _position(pair.new.spec.where) in shared)
            text = f"the DAG id changes from {code(pair.old.id)} to {code(pair.new.id)}. {advice}"
            facts = _facts(pair.old.id, pair.new.id, pair.old.id)
            yield Change(ChangeKind.DAG_ID, [Place(pair.new.id)], text, facts=facts)
        yield from _IdsOfOneDag(pair, old, new, shared).changes()


class _IdsOfOneDag:
    """Reports each lost id once: with the rename or removal that explains it, or else by itself."""

    def __init__(self, pair: WorkflowPair, old: LoweredProject, new: LoweredProject, shared: set[object]) -> None:
        self._pair, self._old, self._new, self._shared = pair, old, new, shared
        # The lost Airflow tasks that are not yet reported. A workflow with mistakes has no tasks to compare.
        self._gone: dict[str, Task] = {}
        if pair.old.id in old.dags and pair.new.id in new.dags and pair.has_all_waits:
            kept = new.dags[pair.new.id].tasks
            self._gone = {task.id: task for task in old.dags[pair.old.id].tasks.values() if task.id not in kept}

    def changes(self) -> Iterator[Change]:
        yield from self._renamed_steps()
        yield from self._removed_steps()
        yield from self._renamed_sensors()
        for task in self._gone.values():
            if task.role is Role.MARKER:
                kind, text = ChangeKind.MARKER_REMOVED, "a marker follows its wait, and does no work."
            else:
                kind, text = ChangeKind.GENERATED_REMOVED, "generated, and no longer needed under this id."
            yield Change(kind, [Place(self._pair.new.id, task.id)], text, "removed")

    def _take_tasks_of(self, steps: Sequence[Step]) -> list[str]:
        """Returns the lost ids that belong to these old steps, and counts them as reported."""
        names = {step.id for step in steps}
        # These have the id of a setup in theirs, and belong to its teardown.
        setups = names | {step.task_id for step in steps}
        named_after = (Role.AFTER_SETUP, Role.SCOPE, Role.OVER)
        taken = [
            task.id
            for task in self._gone.values()
            if task.step in names or (task.role in named_after and task.subject in setups)
        ]
        for task_id in taken:
            del self._gone[task_id]
        return taken

    def _renamed_steps(self) -> Iterator[Change]:
        """Yields as few `id:` lines as will keep the steps' ids. That of a group restores those of its members."""
        old, new = self._pair.old, self._pair.new
        old_steps = {name: old.steps[was] for was, name in self._pair.steps.items()}
        # For each step: the id that it has once the advice is taken, and the step whose `id` gives it that.
        restored: dict[str, tuple[str, str]] = {}
        restored_by: dict[str, list[Step]] = {}
        for step in sorted(new.steps.values(), key=lambda step: step.id.count(".")):
            task_id, cause = step.task_id, ""
            if step.parent and not step.spec.id:
                group_id, cause = restored[step.parent]
                task_id = group_id + step.id.removeprefix(step.parent)
            was = old_steps.get(step.id)
            # An `id` on a loop goes to each member, so the group that holds them cannot be given one.
            if was and was.task_id != task_id and not step.spec.has("for_each"):
                task_id, cause = was.task_id, step.id
            restored[step.id] = task_id, cause
            if was and cause:
                restored_by.setdefault(cause, []).append(was)
            elif was and was.id != step.id and (step.spec.id or was.spec.id):
                text = f"was called {code(was.id)} in the spec, and keeps its id {code(task_id)}."
                yield Change(ChangeKind.RENAMED, [Place(new.id, step.id)], text, facts={"old": was.id, "new": step.id})
        for loop in (step for step in new.steps.values() if step.spec.has("for_each")):
            names = [name for name in loop.members if name in old_steps]
            pattern = _pattern_of(loop, {name: old_steps[name].task_id for name in names})
            if pattern and any(name in restored_by for name in names):
                members = [was for name in names for was in restored_by.pop(name, ())]
                yield self._changed_ids_in_loop(loop, pattern, members)
        for name, members in restored_by.items():
            step = new.steps[name]
            group_id = restored[step.parent][0] if step.parent else ""
            yield self._changed_id(step, old_steps[name].task_id, group_id, members)

    def _changed_ids_in_loop(self, loop: Step, pattern: str, members: Sequence[Step]) -> Change:
        advice = _advice(pattern, "on it", _position(loop.spec.where.at("for_each")) in self._shared)
        return Change(
            ChangeKind.TASK_ID,
            [Place(self._pair.new.id, loop.id)],
            f"the ids of its members change. {advice}",
            facts={"keep": f"id: {yaml_text(pattern)}"},
            lists={"lost_ids": self._take_tasks_of(members)},
        )

    def _changed_id(self, step: Step, was_id: str, group_id: str, members: Sequence[Step]) -> Change:
        """`group_id` is that of the step's group after the advice. `members` are the old steps whose ids it decides."""
        advice = _advice(was_id, "on it", _position(step.spec.where) in self._shared)
        facts = _facts(was_id, step.task_id, was_id)
        if step.spec.has("group") and "." in was_id.removeprefix(f"{group_id}."):
            advice = "Airflow allows no dot in a group's own name, so only its old place keeps its history."
            del facts["keep"]
        elif step.parent and _is_loop_over_files(self._pair.new.steps[step.parent]):
            advice = "Its id comes from the name of its file, so only the old name keeps its history."
            del facts["keep"]
        return Change(
            ChangeKind.TASK_ID,
            [Place(self._pair.new.id, step.id)],
            f"its id changes from {code(was_id)} to {code(step.task_id)}. {advice}",
            facts=facts,
            lists={"lost_ids": [task_id for task_id in self._take_tasks_of(members) if task_id != was_id]},
        )

    def _removed_steps(self) -> Iterator[Change]:
        old, new = self._pair.old, self._pair.new
        for step in old.steps.values():
            if step.id not in self._pair.steps and not new.may_be_unread(step.id):
                self._gone.pop(step.task_id, None)
                state = "switched off" if step.id in new.disabled else "removed"
                yield Change(ChangeKind.TASK_REMOVED, [Place(new.id, step.task_id)], "", state)

    def _renamed_sensors(self) -> Iterator[Change]:
        """Yields a change for each sensor whose waits are still there, but get a sensor with another id."""
        successors: dict[str, dict[str, list[tuple[PlannedWait, PlannedWait]]]] = {}
        for old_wait, new_wait in self._pair.waits if self._gone else ():
            was, now = self._old.sensor_ids[old_wait], self._new.sensor_ids[new_wait]
            if was in self._gone:
                successors.setdefault(was, {}).setdefault(now, []).append((old_wait, new_wait))
        for was, by_new_id in successors.items():
            del self._gone[was]
            # If the waits that shared it are no longer equal, only some can keep it.
            now, waits = max(by_new_id.items(), key=lambda item: len(item[1]))
            places = [Place(self._pair.new.id, new_wait.step.id) for _, new_wait in waits]
            old_wait, new_wait = waits[0]
            text = f"the id of a sensor changes from {code(was)} to {code(now)}"
            if _only_follows_its_target(old_wait, new_wait):
                text += f". It follows that of {code(new_wait.name)}, so keeping that keeps this."
                yield Change(ChangeKind.SENSOR_ID, [Place(self._pair.new.id)], text, facts={"old": was, "new": now})
                continue
            # Without the slash, the id would get the step's group as a prefix.
            written = f"/{was}" if any(wait.step.parent for _, wait in waits) else was
            is_shared = any(_position(wait.step.spec.where) in self._shared for _, wait in waits)
            advice = _advice(written, f"in the wait for {code(new_wait.name)}", is_shared)
            yield Change(ChangeKind.SENSOR_ID, places, f"{text}. {advice}", facts=_facts(was, now, written))


def _is_loop_over_files(step: Step) -> bool:
    members = step.spec.where.get("for_each")
    return members is not None and any(isinstance(node, FilePath) for node in members.children())


def _pattern_of(loop: Step, wanted_ids: Mapping[str, str]) -> str | None:
    """Returns an `id` such as `load_${{ each }}` that gives each member of a loop its wanted id, if one does."""
    written = loop.spec.where
    loop_variables = loop_names(written.get("as"))
    members = written.at("for_each")
    has_values = isinstance(members.value, dict) or not all(member.is_scalar for member in members.children())
    if len(loop_variables) < 2 and has_values:
        return None
    variable = loop_variables[0].text if loop_variables else "each"
    patterns = {
        f"${{{{ {variable} }}}}".join(task_id.rsplit(member.removeprefix(f"{loop.id}."), 1))
        for member, task_id in wanted_ids.items()
    }
    return patterns.pop() if len(patterns) == 1 and "${{" in min(patterns) else None


def _only_follows_its_target(old: PlannedWait, new: PlannedWait) -> bool:
    """Tells whether the wait is as it was, but for the id of the DAG or the task that it waits for."""
    old_target, new_target = ((plan.upstream.id, plan.target and plan.target.task_id) for plan in (old, new))
    old_keys, new_keys = (without(["dag", "task"], written_keys(plan.wait.where)) for plan in (old, new))
    is_the_same = (old_keys, old.wait.id, old.pairing.rule) == (new_keys, new.wait.id, new.pairing.rule)
    return is_the_same and not new.wait.id and old_target != new_target


def _advice(written_id: str, where: str, is_shared: bool) -> str:
    line = code(f"id: {yaml_text(written_id)}")
    return f"To keep its history, write {line} {where}.{_IS_SHARED if is_shared else ''}"


def _facts(old_id: str, new_id: str, written_id: str) -> dict[str, object]:
    return {"old": old_id, "new": new_id, "keep": f"id: {yaml_text(written_id)}"}


def _position(node: Node) -> object:
    return node.source.path, node.start.line, node.start.column


def _shared_positions(project: Project) -> set[object]:
    """Returns the places in the files from which more than one workflow or step is made."""
    counts: Counter[object] = Counter()
    for workflow in project.workflows.values():
        # A loop stands where its members do, so it is counted at its `for_each`.
        steps = (step.spec.where.at("for_each") for step in workflow.steps.values())
        counts.update(map(_position, [workflow.spec.where, *steps]))
    return {position for position, count in counts.items() if count > 1}
