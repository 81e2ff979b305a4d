"""Keeps needs from crossing the boundary of an expanded group.

If a member needs an outside task, the whole group needs it. If an outside task needs a member, it needs the group.
So the tasks inside depend only on those of their own item, which is all that Airflow tells apart reliably.
"""

from __future__ import annotations

from collections.abc import Mapping

from dagspec.diagnostics import Note, Report, quoted
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.project import Need, Step

_INSIDE = "inside an expanded group"
# Each key that a step in an expanded group cannot have, with the message and the advice.
_REFUSED_KEYS = {
    **dict.fromkeys(
        ["expand", "expand_kwargs"],
        (
            f"Airflow cannot expand anything {_INSIDE}",
            "add the list to the group's own, or write 'for_each' or 'fan_out'",
        ),
    ),
    "waits_for": (f"a wait is the same for every item, so it cannot stand {_INSIDE}", "put it on the group"),
    "group": (f"dagspec cannot tell whether this group's tasks work {_INSIDE}", "repeat it with 'for_each'"),
    "teardown_for": (
        f"Airflow does not keep the items apart for a teardown {_INSIDE}",
        "put the setup and the teardown around the group, or write trigger_rule: all_done",
    ),
}


def with_closed_groups(linked: Mapping[str, Step], report: Report) -> dict[str, Step]:
    """Returns the steps without any need across the edge of an expanded group, and reports what cannot be inside."""
    steps = dict(linked)
    lifted: dict[str, list[Need]] = {}
    for step in linked.values():
        if step.per_item:
            _validate_member(step, linked[step.per_item], report)
        kept = []
        for need in step.needs:
            group = linked[need.id].per_item
            # A member that needs its own group, or the other way round, is reported as a cycle.
            if group == step.per_item or group == step.id or need.id == step.per_item:
                kept.append(need)
            elif step.per_item:
                _validate_need_of_member(step, need, report)
                lifted.setdefault(step.per_item, []).append(Need(group or need.id, need.where))
            else:
                kept.append(Need(group, need.where))
        for setup in step.setups:
            if linked[setup.id].per_item and not step.per_item:
                message = f"{quoted(setup.id)} is {_INSIDE}, so it cannot be a setup"
                report.add(setup.where.span, "not-per-item", message, "put the setup before the group")
        steps[step.id] = step._replace(needs=tuple(kept))
    for group, needs in lifted.items():
        steps[group] = steps[group]._replace(needs=(*steps[group].needs, *needs))
    return steps


def _validate_member(step: Step, group: Step, report: Report) -> None:
    def refuse(key: str, message: str, advice: str) -> None:
        notes = (Note(group.spec.list_node(next(iter(group.spec.lists))).key_span, "the group is expanded here"),)
        report.add(step.spec.where.at(key).key_span, "not-per-item", message, advice, notes)

    for key in filter(step.spec.has, _REFUSED_KEYS):
        refuse(key, *_REFUSED_KEYS[key])
    if step.settings.get("depends_on_past"):
        message = f"{_INSIDE}, Airflow pairs the runs' tasks by position and not by item"
        refuse("depends_on_past", message, f"give the group waits_for: {{task: {group.id}, run: previous}}")
    if step.trigger_rule == TriggerRule.ALWAYS:
        refuse("trigger_rule", f"Airflow does not allow 'always' {_INSIDE}", "write all_done")


def _validate_need_of_member(step: Step, need: Need, report: Report) -> None:
    if step.trigger_rule != TriggerRule.ALL_SUCCESS:
        message = (
            f"{quoted(need.id)} is outside the expanded group, so the whole group needs it, "
            f"and the rule {quoted(step.trigger_rule.value)} would not apply to it"
        )
        report.add(need.where.span, "not-per-item", message, "put the need and the rule on the group")
