"""The first pass: each step becomes tasks, after the steps that it needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from dagspec.compiler.lower.draft import Draft
from dagspec.compiler.lower.ends import Scope, StepEnds
from dagspec.compiler.lower.entry import after_conditions, after_needs, group_needs_of, guards_of
from dagspec.compiler.lower.groups import close_container
from dagspec.compiler.lower.patterns import branch
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.compiler.lower.tasks import lower_task
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.ids import Role
from dagspec.model.project import Workflow


def lower_steps(
    workflow: Workflow, plans: Sequence[PlannedWait], context_of: Callable[[str], StepContext], draft: Draft
) -> dict[str, StepEnds]:
    """Fills the draft, and returns each step's ends."""
    waits: dict[str, list[PlannedWait]] = {}
    for plan in plans:
        waits.setdefault(plan.step.id, []).append(plan)
    ends: dict[str, StepEnds] = {}
    # By the id of the group or branch, and then by arm.
    scopes: dict[str | None, Mapping[str, Scope]] = {None: {"": Scope()}}
    for event in workflow.order:
        context = context_of(event.id)
        step = context.step
        scope = scopes[step.parent][step.arm]
        if not event.is_end:
            scopes[step.id] = _open_container(context, scope, waits.get(step.id, ()), ends, draft)
            continue
        if step.arms is None:
            own = lower_task(context, scope, waits.get(step.id, ()), ends, draft)
        else:
            own = close_container(context, {arm: inner.gate for arm, inner in scopes[step.id].items()}, ends, draft)
        if step.spec.done_if:
            own = _join_done_and_worked(context, own, draft)
        ends[step.id] = own._replace(enclosing_done_ifs=scope.enclosing_done_ifs, gates=scope.gate.upstream)
    return ends


def _open_container(
    context: StepContext, scope: Scope, waits: Sequence[PlannedWait], ends: Mapping[str, StepEnds], draft: Draft
) -> dict[str, Scope]:
    """Adds what stands before the members of a group or a branch, and returns what those of each arm hang on."""
    step, spec = context.step, context.step.spec
    draft.add_group(step.id, {"tooltip": spec.doc} if spec.doc else {}, spec.where)
    is_group = spec.tasks is not None
    if is_group and not (spec.done_if or waits or spec.requires) and step.trigger_rule == TriggerRule.ALL_SUCCESS:
        # A plain group needs no task to begin it: its members take over its needs.
        return {"": scope._replace(needs=step.needs + group_needs_of(step, scope, context.workflow))}
    start, _ = after_needs(context, scope, ends, draft, has_more_parents=True)
    start, guards = after_conditions(context, start, waits, draft), guards_of(step, scope)
    if is_group:
        return {"": Scope((), start, guards)}
    chooser, entries = branch.branch(context, start.upstream)
    draft.add(chooser, *entries.values())
    return {arm: Scope((), start._replace(upstream=(entry.id,)), guards) for arm, entry in entries.items()}


def _join_done_and_worked(context: StepContext, own: StepEnds, draft: Draft) -> StepEnds:
    through = draft.add(
        context.placeholder(Role.END, [context.id_of(Role.DONE), own.worked], TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS)
    )
    done_ifs = own.done_ifs | {context.step.id}
    return own._replace(through=through, new_work=(own.worked,), done_ifs=done_ifs, runs_only_with=None)
