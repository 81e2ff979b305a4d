"""Finds the new workflow, step and wait that each old one has become, also after a rename."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import TypeVar

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.model.project import Step, Workflow
from dagspec.tools.diff.values import written_keys

K = TypeVar("K")
T = TypeVar("T")
_ACTION_KEYS = ("bash", "python", "sql", "operator", "group", "wait_until", "trigger", "fan_out")


@dataclass(frozen=True)
class WorkflowPair:
    """Holds a workflow before and after the change."""

    old: Workflow
    new: Workflow
    # The new name of each old step that is still there.
    steps: Mapping[str, str]
    waits: list[tuple[PlannedWait, PlannedWait]]
    # False if a wait on either side has a mistake. It then has no plan and no sensor, and only seems to be gone.
    has_all_waits: bool


def pair_workflows(old: LoweredProject, new: LoweredProject) -> list[WorkflowPair]:
    before, after = old.project.workflows, new.project.workflows
    # A workflow that is switched off is still there, so it has not become another.
    candidates = {name: workflow for name, workflow in before.items() if name not in new.project.disabled}
    dags = _match(candidates, after, lambda dag: dag.id, lambda dag: (dag.file, _shape(dag)), _shape, _place_in_file)
    steps = {was: _match_steps(before[was], after[now]) for was, now in dags.items()}

    def renamed_target(plan: PlannedWait) -> tuple[str, str | None]:
        task = plan.task
        return dags.get(plan.upstream.id, plan.upstream.id), steps.get(plan.upstream.id, {}).get(task or "", task)

    pairs = []
    for was, now in dags.items():
        old_waits = {plan: (steps[was].get(plan.step.id), *renamed_target(plan)) for plan in old.plans[was]}
        new_waits = {plan: (plan.step.id, plan.upstream.id, plan.task) for plan in new.plans[now]}
        written = sum(len(step.spec.waits_for) for side in (before[was], after[now]) for step in side.steps.values())
        has_all_waits = written == len(old_waits) + len(new_waits)
        pairs.append(
            WorkflowPair(before[was], after[now], steps[was], _match_waits(old_waits, new_waits), has_all_waits)
        )
    return pairs


def _match_waits(
    old: Mapping[PlannedWait, Hashable], new: Mapping[PlannedWait, Hashable]
) -> list[tuple[PlannedWait, PlannedWait]]:
    """Pairs waits that have the same step and target, and among several, first those with the same run rule."""
    before, after = ({plan: (place, plan.pairing.rule) for plan, place in side.items()} for side in (old, new))
    return list(_match(before, after, lambda place_and_rule: place_and_rule, itemgetter(0)).items())


def _match_steps(old: Workflow, new: Workflow) -> dict[str, str]:
    """Pairs steps by their id in Airflow, then by name, then by what they do. A group follows its members."""
    before = {name: step for name, step in old.steps.items() if name not in new.disabled}
    matched = _match(
        before,
        new.steps,
        lambda step: (step.task_id, step.arms is None),
        lambda step: step.id,
        lambda step: step.arms is None and (_body(step), _last_name(step)),
        lambda step: step.arms is None and (_body(step), *sorted(need.id for need in step.needs)),
        lambda step: step.arms is None and _body(step),
        lambda step: step.arms is None and _action(step),
        lambda step: step.arms is None and _last_name(step),
    )
    taken = set(matched.values())
    for step in sorted(before.values(), key=lambda step: -step.id.count(".")):
        parents = (new.steps[matched[member]].parent for member in step.members if member in matched)
        if step.id not in matched and (parent := next((name for name in parents if name and name not in taken), None)):
            matched[step.id] = parent
            taken.add(parent)
    return matched


def _match(before: Mapping[K, T], after: Mapping[K, T], *clues: Callable[[T], Hashable]) -> dict[K, K]:
    """Maps old keys to new ones. It tries each clue in turn, and pairs the leftovers for which that is equal.

    A clue that gives a false value, such as "", pairs nothing.
    """
    matched: dict[K, K] = {}
    for clue in clues:
        taken = set(matched.values())
        free: dict[Hashable, list[K]] = {}
        for name in reversed([name for name in after if name not in taken]):
            free.setdefault(clue(after[name]), []).append(name)
        for name in [name for name in before if name not in matched]:
            if (value := clue(before[name])) and free.get(value):
                matched[name] = free[value].pop()
    return matched


def _last_name(step: Step) -> str:
    return step.id.rpartition(".")[2]


def _body(step: Step) -> str:
    return json.dumps(written_keys(step.spec.where), sort_keys=True)


def _action(step: Step) -> str:
    """Returns the command, function or the like as written, or "" for a task that does nothing."""
    action = {key: value for key, value in written_keys(step.spec.where).items() if key in _ACTION_KEYS}
    return json.dumps(action, sort_keys=True) if action else ""


def _shape(workflow: Workflow) -> Hashable:
    return frozenset((name, _body(step)) for name, step in workflow.steps.items())


def _place_in_file(workflow: Workflow) -> Hashable:
    """Pairs a workflow whose `id` and tasks both change. The members of a `for_each` share a place, so not those."""
    return workflow.file, workflow.spec.where.start.line, workflow.spec.has("for_each") and workflow.id
