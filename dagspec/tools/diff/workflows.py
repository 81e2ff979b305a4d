"""Finds the changes to what is written in a workflow: its keys, its steps, their needs and their values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from dagspec.analysis.schedules.describe import describe_rule
from dagspec.compiler.resolve.steps import merged
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Source
from dagspec.language.source.node import FileText, Node
from dagspec.model.project import Step, Workflow, enclosing_steps
from dagspec.tools.diff.changes import Change, ChangeKind, Place
from dagspec.tools.diff.markdown import code, codes
from dagspec.tools.diff.matching import WorkflowPair
from dagspec.tools.diff.schedules import KEYS_ABOUT_DATES
from dagspec.tools.diff.values import differences, plain, value_change, without, written_keys

# On a group or a branch, these decide whether, when and how often its members run.
_KEYS_OVER_MEMBERS = ("needs", "waits_for", "done_if", "requires", "expand", "expand_kwargs", "if", "switch", "serial")


def written_changes(pair: WorkflowPair, name_of: Callable[[Source], str]) -> Iterator[Change]:
    """Yields the changes to a workflow's keys and steps. `name_of` gives a file's path in the specs folder."""
    old, new = pair.old, pair.new
    before, after = (without(KEYS_ABOUT_DATES, written_keys(workflow.spec.where)) for workflow in (old, new))
    yield from _value_changes(Place(new.id), before, after, new.spec.where, name_of)
    waits: dict[str, list[tuple[PlannedWait, PlannedWait]]] = {}
    for old_wait, new_wait in pair.waits:
        waits.setdefault(new_wait.step.id, []).append((old_wait, new_wait))
    for was, name in pair.steps.items():
        old_step, new_step, place = old.steps[was], new.steps[name], Place(new.id, name)
        yield from _changes_to_needs(place, old_step, new_step, pair.steps)
        yield from _changes_to_outputs(place, old_step, new_step, pair)
        yield from _moves(place, old_step, new_step, pair)
        before, after = _keys_to_compare(old_step, new_step, pair)
        if pair.has_all_waits:
            yield from _wait_changes(place, old_step, new_step, waits.get(name, []))
            before, after = without(["waits_for"], before), without(["waits_for"], after)
        yield from _value_changes(place, before, after, new_step.spec.where, name_of)
    kept = set(pair.steps.values())
    for step in (step for step in new.steps.values() if step.id not in kept):
        state = "switched on" if step.id in old.disabled else "added"
        yield Change(ChangeKind.TASK_ADDED, [Place(new.id, step.id)], "", state=state)


def _keys_to_compare(old: Step, new: Step, pair: WorkflowPair) -> tuple[dict[str, object], dict[str, object]]:
    """Returns the step's own keys on both sides.

    A change to `defaults` is reported once, where it is written. So they are merged in only for a step that has
    moved to another group, and for a key that the step sets on one side alone.
    """
    before, after = written_keys(old.spec.where), written_keys(new.spec.where)
    has_moved, on_one_side = any(_groups_left_and_entered(old, new, pair)), before.keys() ^ after.keys()
    if has_moved or on_one_side:
        for keys, step, workflow in ((before, old, pair.old), (after, new, pair.new)):
            full = _keys_with_defaults(step, workflow)
            keys.update(full if has_moved else {key: full[key] for key in full if key in on_one_side})
    return before, after


def _value_changes(
    place: Place,
    before: Mapping[str, object],
    after: Mapping[str, object],
    where: Node,
    name_of: Callable[[Source], str],
) -> Iterator[Change]:
    for difference in differences(before, after):
        files = (node for node in where.at(difference.key.split(".")[0].split("[")[0]).walk() if type(node) is FileText)
        source = next((node.source for node in files if node.value == difference.new), None)
        yield value_change(ChangeKind.VALUE, [place], difference, name_of(source) if source else "")


def _changes_to_needs(place: Place, old: Step, new: Step, new_names: Mapping[str, str]) -> Iterator[Change]:
    old_needs, new_needs = {new_names.get(need.id, need.id) for need in old.needs}, {need.id for need in new.needs}
    if gained := sorted(new_needs - old_needs):
        yield Change(ChangeKind.NEEDS, [place], f"now needs {codes(gained)}.", facts={"new": gained})
    if lost := sorted(old_needs - new_needs):
        yield Change(ChangeKind.NEEDS, [place], f"no longer needs {codes(lost)}.", facts={"old": lost})


def _changes_to_outputs(place: Place, old: Step, new: Step, pair: WorkflowPair) -> Iterator[Change]:
    """Yields each `$output` that is written as before, but now reads another task because of a rename."""
    for name, source in (new.outputs or {}).items():
        was = (old.outputs or {}).get(name)
        if was and pair.steps.get(was, was) != source:
            old_id, new_id = pair.old.steps[was].task_id, pair.new.steps[source].task_id
            key = f"$output: {name}"
            text = f"{code(key)} now reads the task with the id {code(new_id)}; it read {code(old_id)}."
            yield Change(ChangeKind.VALUE, [place], text, facts={"key": key, "old": old_id, "new": new_id})


def _moves(place: Place, old: Step, new: Step, pair: WorkflowPair) -> Iterator[Change]:
    if (old.parent and pair.steps.get(old.parent, old.parent), old.arm) == (new.parent, new.arm):
        return
    text = f"moves from {_position(old)} to {_position(new)}."
    for words, groups in zip(("no longer", "now"), _groups_left_and_entered(old, new, pair), strict=True):
        for group in groups:
            if keys := list(filter(group.spec.where.get, _KEYS_OVER_MEMBERS)):
                text += f" It is {words} under {codes(keys)} of {code(group.id)}."
    yield Change(ChangeKind.NEEDS, [place], text)


def _groups_left_and_entered(old: Step, new: Step, pair: WorkflowPair) -> tuple[list[Step], list[Step]]:
    """Returns the groups and branches that are no longer around the step, and those that are around it only now."""
    before = {pair.steps.get(group.id, group.id): group for group in enclosing_steps(old, pair.old.steps)}
    after = {group.id: group for group in enclosing_steps(new, pair.new.steps)}
    return [before[name] for name in before if name not in after], [after[name] for name in after if name not in before]


def _position(step: Step) -> str:
    if not step.parent:
        return "the top level"
    return f"the arm {code(step.arm)} of {code(step.parent)}" if step.arm else f"the group {code(step.parent)}"


def _wait_changes(place: Place, old: Step, new: Step, kept: list[tuple[PlannedWait, PlannedWait]]) -> Iterator[Change]:
    """Yields the waits that come and go, and the changed keys of the others, under `waits_for[TARGET]`."""
    lost = [wait for wait in old.spec.waits_for if not any(plan.wait is wait for plan, _ in kept)]
    gained = [wait for wait in new.spec.waits_for if not any(plan.wait is wait for _, plan in kept)]
    for waits, others, side, words in ((gained, lost, "new", "now"), (lost, gained, "old", "no longer")):
        for wait in waits:
            target = code("/".join(filter(None, [wait.dag or place.dag, wait.task])))
            if any((other.dag, other.task) == (wait.dag, wait.task) for other in others):
                target = f"the task that {'is now' if side == 'new' else 'was'} called {target}"
            options = [f"{key}: {value}" for key, value in _options(wait.where).items()]
            text = f"{words} waits for {target}{f', with {codes(options)}' if options else ''}."
            yield Change(ChangeKind.NEEDS, [place], text, facts={side: plain(wait.where)})
    for old_wait, new_wait in kept:
        has_namesake = sum(other.name == new_wait.name for _, other in kept) > 1
        name = f"{new_wait.name}, {describe_rule(new_wait.pairing.rule)}" if has_namesake else new_wait.name
        for difference in differences(_options(old_wait.wait.where), _options(new_wait.wait.where)):
            key = f"waits_for[{name}].{difference.key}"
            yield value_change(ChangeKind.VALUE, [place], difference._replace(key=key))


def _options(wait: Node) -> dict[str, object]:
    return without(["dag", "task"], written_keys(wait))


def _keys_with_defaults(step: Step, workflow: Workflow) -> Mapping[str, object]:
    """Returns a task's own keys, laid over the `defaults` that reach it."""
    if step.is_group_or_branch:
        return written_keys(step.spec.where)
    groups = [group.spec.where for group in enclosing_steps(step, workflow.steps)]
    layers = [plain(node) or {} for where in (workflow.spec.where, *groups[::-1]) if (node := where.get("defaults"))]
    keys: dict[str, object] = {}
    for layer in (*layers, written_keys(step.spec.where)):
        keys = merged(keys, layer)
    return keys
