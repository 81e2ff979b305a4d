"""Folds what a spec repeats: shared settings become `defaults`, and steps of one shape become a `for_each`.

Every task keeps its id. The importer loads the folded spec too, and keeps it only if folding changed no task.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import islice

from dagspec.language.spec.task_settings import FOR_FOREIGN_GROUPS
from dagspec.support.ordering import in_order
from dagspec.tools.importers.specs.dump import Data, OneLine, dump_spec, nested
from dagspec.tools.importers.specs.loops import as_loop, parts_of, shape_of
from dagspec.tools.importers.specs.names import unused
from dagspec.tools.importers.specs.steps import (
    ImportedStep,
    Link,
    StepPath,
    Steps,
    as_tasks,
    is_inside,
    members_of,
    outputs_in,
    usual_id,
    with_links_replaced,
)

_FEWEST_TO_SHARE = 3
_MEMBERS_COMPARED = 3
# Past these, a loop is harder to read than its members.
_MOST_VALUES = 6
_LARGEST_SHARE_OF_TEXT = 0.75
_FEWEST_LINES_SAVED = 3
_NAME_OF_ANY_LOOP = "each"
# The keys of `defaults` that reach only the tasks with one action.
_FOR_ONE_ACTION = {"conn": "sql", "env": "bash"}


def folded(keys: Data, steps: Steps, awaited: Container[str]) -> tuple[Data, Steps]:
    """Returns a workflow's keys and steps, folded. Steps with `awaited` ids stay in place, since waits name them."""
    keys, steps = deepcopy(keys), deepcopy(steps)
    _share_settings((), keys, steps)
    for group in (step for step in steps.values() if step.is_group):
        _share_settings(group.path, group.body, steps)
    loops = list(_loops_in((), as_tasks(steps, keys.get("defaults", {})), steps, awaited))
    for members in loops:
        steps = _with_loop(members, steps)
    return keys, steps


def _share_settings(group: StepPath, keys: Data, steps: Steps) -> None:
    """Moves what all tasks of a group, or of the workflow, have alike into the `defaults` among its `keys`."""
    inside = [step.body for step in steps.values() if is_inside(step.path, group)]
    tasks = [step.body for step in members_of(group, steps)]
    # A wait's sensor would take the settings too.
    settings = () if any("waits_for" in body for body in inside) else FOR_FOREIGN_GROUPS
    for key in (*settings, *_FOR_ONE_ACTION):
        reached = [body for body in tasks if key in settings or _FOR_ONE_ACTION[key] in body]
        is_set_nearby = any(key in body.get("defaults", ()) for body in (keys, *inside))
        values = [body.get(key) for body in reached]
        is_shared = len(values) >= _FEWEST_TO_SHARE and all(repr(value) == repr(values[0]) for value in values)
        if is_shared and values[0] is not None and not is_set_nearby and not outputs_in(values[0]):
            keys.setdefault("defaults", {})[key] = values[0]
            for body in reached:
                del body[key]


def _loops_in(group: StepPath, written: Data, steps: Steps, awaited: Container[str]) -> Iterator[list[StepPath]]:
    """Yields the members of each loop that is worth writing in a group, or in a subgroup that is in no loop."""
    parents = _parents_in(group, steps)
    by_shape: dict[str, list[dict[str, Data]]] = {}
    # For each step's name, the name of the first member of its loop so far.
    loop_of = {name: name for name in written}
    for name, body in written.items():
        if not _can_move((*group, name), steps, awaited):
            continue
        member = {name: {"id": steps[(*group, name)].id} | body}
        candidates = by_shape.setdefault(repr(shape_of(body)), [])
        for members in _best_fitting(candidates, member):
            if not _has_cycle(parents, joined := loop_of | {name: next(iter(members))}):
                members |= member
                loop_of = joined
                break
        else:
            candidates.append(member)
    loops = [members for candidates in by_shape.values() for members in candidates if _is_clearer(members, written)]
    yield from ([(*group, name) for name in members] for members in loops)
    for name, body in written.items():
        if "tasks" in body and not any(name in members for members in loops):
            yield from _loops_in((*group, name), body["tasks"], steps, awaited)


def _can_move(path: StepPath, steps: Steps, awaited: Container[str]) -> bool:
    is_awaited = any(step.id in awaited for step in steps.values() if step.path[: len(path)] == path)
    # To keep its id, the sensor would have to leave the group.
    is_waiting_in_a_group = "waits_for" in steps[path].body and len(path) > 1
    return not (is_awaited or is_waiting_in_a_group)


def _by_short_names(members: Mapping[str, Data]) -> dict[str, Data]:
    return dict(zip(_split_names(list(members))[1], members.values(), strict=True))


def _split_names(names: list[str]) -> tuple[str, list[str]]:
    """Returns a name for the loop and one for each member: `load`, `orders` and `users` for `load_orders` and so on."""
    start, middles, end = parts_of(names)
    shared = "_".join(filter(None, (part.strip("_-.") for part in (start, end))))
    return (shared, middles) if shared and all(middles) else (_NAME_OF_ANY_LOOP, names)


def _best_fitting(candidates: list[dict[str, Data]], member: dict[str, Data]) -> list[dict[str, Data]]:
    """Returns the loops that the member could join, the most similar first."""
    samples = (dict(islice(members.items(), _MEMBERS_COMPARED)) | member for members in candidates)
    counts = [as_loop(_by_short_names(sample)).value_count for sample in samples]
    ranked = sorted(zip(counts, candidates, strict=True), key=lambda pair: pair[0])
    return [members for count, members in ranked if count <= _MOST_VALUES]


def _is_clearer(members: Mapping[str, Data], written: Data) -> bool:
    """Tells whether the steps read better as a loop."""
    if len(members) < 2:
        return False
    loop = as_loop(_by_short_names(members))
    plain_text, loop_text = dump_spec({name: written[name] for name in members}), dump_spec({"loop": loop.keys})
    saves_lines = plain_text.count("\n") - loop_text.count("\n") >= _FEWEST_LINES_SAVED
    # Steps with like names that differ in one value belong together, however short each is.
    have_like_names = _split_names(list(members))[0] != _NAME_OF_ANY_LOOP
    belong_together = loop.value_count <= (1 if have_like_names else 0)
    return saves_lines and (belong_together or len(loop_text) <= _LARGEST_SHARE_OF_TEXT * len(plain_text))


def _parents_in(group: StepPath, steps: Steps) -> dict[str, set[str]]:
    """Returns, for each member of a group, the siblings that it or a step inside it depends on."""
    depth = len(group)
    parents: dict[str, set[str]] = {}
    for step in (step for step in steps.values() if is_inside(step.path, group)):
        links = [value.path for value in nested(step.body) if isinstance(value, Link)]
        needed = {need[depth] for need in (*step.needs, *links) if is_inside(need, group)}
        parents.setdefault(step.path[depth], set()).update(needed - {step.path[depth]})
    return parents


def _has_cycle(parents: Mapping[str, set[str]], loop_of: Mapping[str, str]) -> bool:
    """Tells whether a loop would depend on itself. A loop is a `TaskGroup`, and Airflow cannot draw such a group."""
    of_loops: dict[str, set[str]] = {}
    for name, needed in parents.items():
        of_loops.setdefault(loop_of[name], set()).update(loop_of[other] for other in needed)
    return bool(in_order(of_loops, of_loops.__getitem__)[1])


def _with_loop(members: list[StepPath], steps: Steps) -> Steps:
    """Returns the steps with these siblings moved into a new loop, which stands where the first of them stood."""
    group, depth = members[0][:-1], len(members[0])
    name, member_names = _split_names([path[-1] for path in members])
    ids = {step.id for step in steps.values()}
    taken = {path[-1] for path in steps if path[:-1] == group} | {step_id.rpartition(".")[2] for step_id in ids}
    loop = (*group, unused(f"{name}_all" if name in taken else name, taken))
    new_paths = {path: (*loop, short) for path, short in zip(members, member_names, strict=True)}

    def moved(path: StepPath) -> StepPath:
        return new_paths[path[:depth]] + path[depth:] if path[:depth] in new_paths else path

    result: Steps = {}
    for path, step in steps.items():
        if path == members[0]:
            result[loop] = ImportedStep(loop, usual_id(loop, steps), is_group=True, is_loop=True)
        body = with_links_replaced(step.body, lambda linked: Link(moved(linked)))
        if path in new_paths and "waits_for" in body:
            body["waits_for"] = [OneLine(wait | {"id": f"/{wait['id'].lstrip('/')}"}) for wait in body["waits_for"]]
        result[moved(path)] = replace(step, path=moved(path), body=body, needs=list(map(moved, step.needs)))
    return result
