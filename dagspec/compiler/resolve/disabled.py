"""Takes the disabled steps out of a workflow. If B is disabled in A → B → C, then C runs after A.

Where B is one of C's alternatives, as under `one_success`, it is only left out: A's success must not count as B's.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial

from dagspec.compiler.resolve.order import events_before
from dagspec.diagnostics import Mistake, Note, Report, listing, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.project import Need, Step, StepEvent, enclosing_steps
from dagspec.support.ordering import reachable

# These rules look for one need of several, or at all of them together, so the needs are alternatives to each other.
_RULES_FOR_ALTERNATIVES = (
    *(TriggerRule.ONE_SUCCESS, TriggerRule.ONE_DONE, TriggerRule.ALL_FAILED, TriggerRule.ALL_SKIPPED),
    *(TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, TriggerRule.ALL_DONE_MIN_ONE_SUCCESS),
)
# People also write these for a plain chain, in which a step has to come after all that is before it.
_RULES_THAT_ALSO_KEEP_ORDER = (TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, TriggerRule.ALL_DONE_MIN_ONE_SUCCESS)


def disabled_steps(steps: Mapping[str, Step]) -> dict[str, Node]:
    """Returns the disabled steps, each with its `enabled`. A group of nothing but such steps is one too."""
    disabled: dict[str, Node] = {}
    for step in steps.values():
        if not step.spec.enabled:
            disabled[step.id] = step.spec.where.at("enabled")
        elif step.parent and step.parent in disabled:
            disabled[step.id] = disabled[step.parent]
    for step in reversed(list(steps.values())) if disabled else ():
        if step.spec.tasks and all(member in disabled for member in step.members):
            disabled.setdefault(step.id, disabled[step.members[0]])
    return disabled


def disabled_target(name: str, where: Node, enabled: Node, consequence: str) -> Mistake:
    """Makes the error for a need, a wait or an `$output` that names a disabled step or workflow."""
    notes = (Note(enabled.key_span, "it is disabled here"),)
    advice = "give this task the same 'enabled', or name another"
    return Mistake(where.span, "disabled-target", f"{quoted(name)} is disabled, so {consequence}", advice, notes)


def without_disabled(steps: Mapping[str, Step], disabled: Mapping[str, Node], report: Report) -> dict[str, Step]:
    """Returns the other steps, with no member, need or setup that is disabled."""
    kept = {}
    for step in (step for step in steps.values() if step.id not in disabled):
        needs: list[Need] = []
        for need in step.needs:
            try:
                needs += _what_is_left_of(need, step, steps, disabled) if need.id in disabled else [need]
            except Mistake as mistake:
                report.record(mistake)
        arms = step.arms and {
            arm: tuple(step_id for step_id in ids if step_id not in disabled) for arm, ids in step.arms.items()
        }
        setups = tuple(setup for setup in step.setups if setup.id not in disabled)
        outputs = {name: source for name, source in (step.outputs or {}).items() if source not in disabled}
        kept[step.id] = step._replace(needs=tuple(needs), arms=arms, setups=setups, outputs=outputs)
    for step in kept.values():
        _report_what_is_lost(steps[step.id], step, kept, disabled, report)
    return kept


def _what_is_left_of(need: Need, needing: Step, steps: Mapping[str, Step], disabled: Mapping[str, Node]) -> list[Need]:
    """Returns the needs that take the place of a disabled one, or raises a mistake if none would mean the same."""
    counting = _step_that_counts_needs_of(needing, steps, disabled)
    if counting is None:
        return _in_place_of(need, needing, steps, disabled)

    def refuse(consequence: str) -> Mistake:
        rule = f"{quoted(counting.trigger_rule.value)} of {quoted(counting.id)}"
        return disabled_target(need.id, need.where, disabled[need.id], f"{rule} {consequence}")

    written = {other.id for other in needing.needs}
    enabled = written.difference(disabled)
    if len(written) == 1:
        inherited = _in_place_of(need, needing, steps, disabled)
        if len(inherited) > 1:
            raise refuse(f"would count its needs instead: {listing(quoted(other.id) for other in inherited)}")
        return inherited
    if not enabled:
        raise refuse("has none of its needs left to choose from")
    if counting is not needing:
        raise refuse("would count what that needs as one of its alternatives")
    if counting.trigger_rule in _RULES_THAT_ALSO_KEEP_ORDER:
        before = {event.id for event in reachable(_ends_of(enabled), partial(events_before, steps=steps))}
        if lost := [other.id for other in _in_place_of(need, needing, steps, disabled) if other.id not in before]:
            raise refuse(f"would either count {quoted(lost[0])} as its one success, or no longer wait for it")
    return []


def _ends_of(step_ids: Iterable[str]) -> list[StepEvent]:
    return [StepEvent(step_id, is_end=True) for step_id in step_ids]


def _step_that_counts_needs_of(step: Step, steps: Mapping[str, Step], disabled: Mapping[str, Node]) -> Step | None:
    """Returns a step whose rule takes this one's needs for alternatives: itself, or a member that has no needs."""
    if step.setups:
        return None
    if step.trigger_rule in _RULES_FOR_ALTERNATIVES:
        return step
    spec = step.spec
    has_own_start = spec.done_if or spec.requires or spec.waits_for or spec.lists
    if spec.tasks is None or has_own_start or step.trigger_rule != TriggerRule.ALL_SUCCESS:
        return None
    members = (steps[member] for member in step.members if member in steps and member not in disabled)
    without_needs = (member for member in members if all(need.id in disabled for need in member.needs))
    return next(filter(None, (_step_that_counts_needs_of(member, steps, disabled) for member in without_needs)), None)


def _in_place_of(need: Need, needing: Step, steps: Mapping[str, Step], disabled: Mapping[str, Node]) -> list[Need]:
    """Returns the enabled steps that a disabled one comes after, directly or through other disabled ones.

    It raises a mistake where the needing step would then run in cases that it was not written for.
    """
    around = list(enclosing_steps(needing, steps))
    # The needs of a group that holds both reach the needing step in any case.
    shared = {(step.parent, step.arm) for step in (needing, *around)}

    def before(step_id: str) -> list[str]:
        if step_id not in disabled:
            return []
        step = steps[step_id]
        if step.per_item not in {"", needing.per_item, *disabled}:
            return [step.per_item]
        levels = [step]
        while levels[-1].parent and (levels[-1].parent, levels[-1].arm) not in shared:
            levels.append(steps[levels[-1].parent])
        if change := next(filter(None, (_lost_condition(level, disabled) for level in levels)), ""):
            raise disabled_target(step_id, need.where, disabled[step_id], f"{quoted(needing.id)} would {change}")
        inside = reachable([step_id], lambda outer: [member for member in steps[outer].members if member in steps])
        needs = (
            other.id for level in (*levels, *map(steps.__getitem__, inside)) for other in level.needs + level.setups
        )
        return [other for other in needs if other not in inside]

    return [Need(step_id, need.where) for step_id in reachable([need.id], before) if step_id not in disabled]


def _lost_condition(step: Step, disabled: Mapping[str, Node]) -> str:
    """Says what changes for a step that no longer comes after this one or inside it, if that is more than order."""
    spec = step.spec
    if step.trigger_rule.is_handler:
        return f"run after a success, and no longer under {quoted(step.trigger_rule.value)}"
    has_conditions = spec.if_ or spec.switch or spec.done_if or spec.requires or spec.waits_for
    if step.id not in disabled and (has_conditions or step.trigger_rule != TriggerRule.ALL_SUCCESS):
        return f"run whatever the conditions of {quoted(step.id)} say"
    return ""


def _report_what_is_lost(
    written: Step, step: Step, steps: Mapping[str, Step], disabled: Mapping[str, Node], report: Report
) -> None:
    """Reports a step that would lack an output, have nothing to clean up, or have no failure to wait for."""

    def refuse(need: Need, consequence: str) -> None:
        report.record(disabled_target(need.id, need.where, disabled[need.id], consequence))

    for name, source in (written.outputs or {}).items():
        if source in disabled:
            refuse(Need(source, next(node for node in written.output_names() if node.text == name)), "it has no output")
    if written.setups and not step.setups:
        refuse(written.setups[0], "this teardown would never run")
    has_needs = any(level.needs for level in (step, *enclosing_steps(step, steps)))
    if written.needs and step.trigger_rule.is_handler and not has_needs:
        rule = quoted(step.trigger_rule.value)
        refuse(written.needs[0], f"{rule} has nothing to look at, and {quoted(step.id)} would always run")
