"""The order in which steps begin and end, and the cycles that prevent one."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from dagspec.diagnostics import Report, quoted
from dagspec.model.project import Need, Step, StepEvent
from dagspec.support.ordering import in_order, reachable


def order_steps(steps: Mapping[str, Step], report: Report) -> tuple[StepEvent, ...]:
    outermost = [StepEvent(step.id, True) for step in steps.values() if not step.parent]
    order, cycles = in_order(outermost, partial(events_before, steps=steps))
    reported: set[StepEvent] = set()
    for cycle in cycles:
        if reported.isdisjoint(cycle):
            _report_cycle(cycle, steps, report)
        reported.update(cycle)
    return tuple(order)


def events_before(event: StepEvent, steps: Mapping[str, Step]) -> list[StepEvent]:
    """Returns the events that directly precede this one."""
    step = steps[event.id]
    if event.is_end and step.arms is not None:
        return [StepEvent(step.id, False), *(StepEvent(member, True) for member in step.members if member in steps)]
    events = [StepEvent(need.id, True) for need in step.needs + step.setups]
    return [StepEvent(step.parent, False), *events] if step.parent else events


def users_of_setups(teardown: Step, steps: Mapping[str, Step]) -> tuple[Need, ...]:
    """A teardown without `needs` waits for all that uses what it tears down, or it would run under their feet."""
    users: dict[str, list[str]] = {}
    for step in steps.values():
        for need in step.needs + step.setups:
            users.setdefault(need.id, []).append(step.id)

    def later(event: StepEvent) -> list[StepEvent]:
        step = steps[event.id]
        if not event.is_end:
            return [StepEvent(step.id, True), *(StepEvent(member, False) for member in step.members if member in steps)]
        events = [StepEvent(user, False) for user in users.get(step.id, ())]
        return [StepEvent(step.parent, True), *events] if step.parent else events

    outlasting = {event.id for event in reachable([StepEvent(teardown.id, True)], later)}
    after_setups = reachable([StepEvent(setup.id, True) for setup in teardown.setups], later)
    using = [steps[one] for one, is_end in after_setups if not (is_end or one in outlasting or steps[one].setups)]
    ids = {step.id for step in using}
    return tuple(Need(step.id, teardown.setups[0].where) for step in using if step.parent not in ids)


def _report_cycle(cycle: list[StepEvent], steps: Mapping[str, Step], report: Report) -> None:
    links, where = [], steps[cycle[0].id].spec.where
    for event, following in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
        step = steps[event.id]
        if step.arms is not None and event.is_end:
            links += [f"contains {quoted(following.id)}"] if following.is_end else []
        elif not following.is_end:
            links.append(f"is inside {quoted(following.id)}")
        else:
            links.append(f"needs {quoted(following.id)}")
            where = next(need.where for need in step.needs + step.setups if need.id == following.id)
    report.add(
        where.span, "cycle", f"tasks need each other in a circle: {quoted(cycle[0].id)} {', which '.join(links)}"
    )
