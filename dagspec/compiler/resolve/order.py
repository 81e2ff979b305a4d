"""Finds the order in which steps begin and end, and reports the cycles that prevent one."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from dagspec.diagnostics import Report, quoted
from dagspec.model.project import Step, StepEvent
from dagspec.support.ordering import in_order


def order_steps(steps: Mapping[str, Step], report: Report) -> tuple[StepEvent, ...]:
    """Returns the beginnings and ends of the steps, each after all that must precede it, and reports any cycle."""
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


def _report_cycle(cycle: list[StepEvent], steps: Mapping[str, Step], report: Report) -> None:
    links, where = [], steps[cycle[0].id].spec.where
    for event, following in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
        step = steps[event.id]
        if step.arms is not None and event.is_end:
            if following.is_end:
                links.append(f"contains {quoted(following.id)}")
        elif not following.is_end:
            links.append(f"is inside {quoted(following.id)}")
        else:
            links.append(f"needs {quoted(following.id)}")
            where = next(need.where for need in step.needs + step.setups if need.id == following.id)
    message = f"tasks need each other in a circle: {quoted(cycle[0].id)} {', which '.join(links)}"
    report.add(where.span, "cycle", message)
