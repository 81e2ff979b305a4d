"""Takes the disabled steps out of a workflow, and lets what needed one need its needs."""

from __future__ import annotations

from collections.abc import Mapping

from dagspec.diagnostics import Mistake, Note, Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.trigger_rules import HANDLER_RULES
from dagspec.model.project import Need, Step, enclosing_steps
from dagspec.support.ordering import reachable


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


def names_a_disabled(name: str, where: Node, enabled: Node, consequence: str) -> Mistake:
    """Makes the mistake for something that cannot do without a disabled step or workflow."""
    notes = (Note(enabled.key_span, "it is disabled here"),)
    advice = "give this task the same 'enabled', or name another"
    return Mistake(where.span, "disabled-target", f"{quoted(name)} is disabled, so {consequence}", advice, notes)


def without_disabled(steps: Mapping[str, Step], disabled: Mapping[str, Node], report: Report) -> dict[str, Step]:
    """Returns the other steps, with no member, need or setup that is disabled."""
    kept = {}
    for step in (step for step in steps.values() if step.id not in disabled):
        needs = tuple(
            Need(step_id, need.where)
            for need in step.needs
            for step_id in (_in_place_of(need.id, step, steps, disabled) if need.id in disabled else [need.id])
        )
        arms = step.arms and {arm: tuple(one for one in ids if one not in disabled) for arm, ids in step.arms.items()}
        setups = tuple(setup for setup in step.setups if setup.id not in disabled)
        outputs = {name: source for name, source in (step.outputs or {}).items() if source not in disabled}
        kept[step.id] = step._replace(needs=needs, arms=arms, setups=setups, outputs=outputs)
    for step in kept.values():
        _report_what_is_lost(steps[step.id], step, kept, disabled, report)
    return kept


def _in_place_of(needed: str, needing: Step, steps: Mapping[str, Step], disabled: Mapping[str, Node]) -> list[str]:
    """Returns the enabled steps that a disabled one comes after, directly or through other disabled ones."""
    around_the_needing = {step.id for step in enclosing_steps(needing, steps)}

    def before(step_id: str) -> list[str]:
        if step_id not in disabled:
            return []
        step = steps[step_id]
        # The needs of a group that holds both reach the needing step in any case.
        groups = [group for group in enclosing_steps(step, steps) if group.id not in around_the_needing]
        needs = [need.id for level in (step, *groups) for need in level.needs + level.setups]
        return [*needs, *(member for member in step.members if member in steps)]

    return [step_id for step_id in reachable([needed], before) if step_id not in disabled]


def _report_what_is_lost(
    written: Step, step: Step, steps: Mapping[str, Step], disabled: Mapping[str, Node], report: Report
) -> None:
    """Reports a step that would lack an output, have nothing to clean up, or have no failure to wait for."""

    def refuse(need: Need, consequence: str) -> None:
        report.record(names_a_disabled(need.id, need.where, disabled[need.id], consequence))

    for name, source in (written.outputs or {}).items():
        if source in disabled:
            refuse(Need(source, next(node for node in written.output_names() if node.text == name)), "it has no output")
    if written.setups and not step.setups:
        refuse(written.setups[0], "this teardown would never run")
    has_needs = any(level.needs for level in (step, *enclosing_steps(step, steps)))
    if written.needs and step.trigger_rule in HANDLER_RULES and not has_needs:
        rule = quoted(step.trigger_rule.value)
        refuse(written.needs[0], f"{rule} has nothing to look at, and {quoted(step.id)} would always run")
