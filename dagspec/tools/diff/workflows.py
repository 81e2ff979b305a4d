"""Finds the changes to what is written in a workflow: its keys, its steps, their needs and their values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import PurePath

from dagspec.compiler.waits.plan import PlannedWait
from dagspec.language.source.node import FileText, Node
from dagspec.model.project import Step
from dagspec.tools.diff.changes import Change, Kind, Place
from dagspec.tools.diff.markdown import code, codes
from dagspec.tools.diff.matching import WorkflowPair
from dagspec.tools.diff.schedules import KEYS_ABOUT_DATES
from dagspec.tools.diff.values import differences, plain, value_change, without, written_keys


def written_changes(pair: WorkflowPair, specs: PurePath) -> Iterator[Change]:
    """Yields the changes to a workflow and to the steps that it keeps, and the steps that it gains."""
    old, new = pair.old, pair.new
    before, after = (without(KEYS_ABOUT_DATES, written_keys(workflow.spec.where)) for workflow in (old, new))
    yield from _value_changes(Place(new.id), before, after, new.spec.where, specs)
    waits: dict[str, list[tuple[PlannedWait, PlannedWait]]] = {}
    for old_wait, new_wait in pair.waits:
        waits.setdefault(new_wait.step.id, []).append((old_wait, new_wait))
    for was, name in pair.steps.items():
        old_step, new_step, place = old.steps[was], new.steps[name], Place(new.id, name)
        yield from _wiring_changes(place, old_step, new_step, pair.steps)
        before, after = written_keys(old_step.spec.where), written_keys(new_step.spec.where)
        if pair.has_all_waits:
            yield from _wait_changes(place, old_step, new_step, waits.get(name, []))
            before, after = without(["waits_for"], before), without(["waits_for"], after)
        yield from _value_changes(place, before, after, new_step.spec.where, specs)
    kept = set(pair.steps.values())
    for step in (step for step in new.steps.values() if step.id not in kept):
        state = "switched on" if step.id in old.disabled else "added"
        yield Change(Kind.TASK_ADDED, [Place(new.id, step.id)], "", state=state)


def _value_changes(
    place: Place, before: Mapping[str, object], after: Mapping[str, object], where: Node, specs: PurePath
) -> Iterator[Change]:
    for difference in differences(before, after):
        files = (node for node in where.at(difference.key.split(".")[0].split("[")[0]).walk() if type(node) is FileText)
        source = next((node.source for node in files if node.value == difference.new), None)
        file = PurePath(source.path).relative_to(specs).as_posix() if source else ""
        yield value_change(Kind.VALUE, [place], difference, file)


def _wiring_changes(place: Place, old: Step, new: Step, new_names: Mapping[str, str]) -> Iterator[Change]:
    old_needs, new_needs = {new_names.get(need.id, need.id) for need in old.needs}, {need.id for need in new.needs}
    if gained := sorted(new_needs - old_needs):
        yield Change(Kind.NEEDS, [place], f"now needs {codes(gained)}.", facts={"new": gained})
    if lost := sorted(old_needs - new_needs):
        yield Change(Kind.NEEDS, [place], f"no longer needs {codes(lost)}.", facts={"old": lost})
    if (old.parent and new_names.get(old.parent, old.parent), old.arm) != (new.parent, new.arm):
        yield Change(Kind.NEEDS, [place], f"moves from {_position(old)} to {_position(new)}.")


def _position(step: Step) -> str:
    if not step.parent:
        return "the top level"
    return f"the arm {code(step.arm)} of {code(step.parent)}" if step.arm else f"the group {code(step.parent)}"


def _wait_changes(place: Place, old: Step, new: Step, kept: list[tuple[PlannedWait, PlannedWait]]) -> Iterator[Change]:
    """Yields the waits that come and go, and the changed keys of the others, under `waits_for[TARGET]`."""
    for step, index, words in ((new, 1, "now waits for"), (old, 0, "no longer waits for")):
        for wait in step.spec.waits_for:
            if not any(plans[index].wait is wait for plans in kept):
                target = "/".join(filter(None, [wait.dag or place.dag, wait.task]))
                options = [f"{key}: {value}" for key, value in _options(wait.where).items()]
                text = f"{words} {code(target)}{f', with {codes(options)}' if options else ''}."
                yield Change(Kind.NEEDS, [place], text, facts={("old", "new")[index]: plain(wait.where)})
    for old_wait, new_wait in kept:
        for difference in differences(_options(old_wait.wait.where), _options(new_wait.wait.where)):
            key = f"waits_for[{new_wait.name}].{difference.key}"
            yield value_change(Kind.VALUE, [place], difference._replace(key=key))


def _options(wait: Node) -> dict[str, object]:
    return without(["dag", "task"], written_keys(wait))
