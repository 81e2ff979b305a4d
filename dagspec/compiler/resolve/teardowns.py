"""Makes a teardown without `needs` wait for the steps that use its setup, so that it does not clean up too early."""

from __future__ import annotations

from collections.abc import Mapping

from dagspec.compiler.resolve.order import events_before
from dagspec.model.project import Need, Step, StepEvent
from dagspec.support.ordering import reachable


def with_needs_of_teardowns(linked: Mapping[str, Step]) -> dict[str, Step]:
    """Returns the steps with the needs that each teardown without `needs` gets.

    Teardowns are handled in the order written, because of two teardowns only one can wait for what follows the other.
    """
    steps = dict(linked)
    teardowns = [step for step in steps.values() if step.setups and not step.spec.has("needs")]
    if not teardowns:
        return steps
    followers: dict[str, list[str]] = {}
    for step in steps.values():
        for need in step.needs + step.setups:
            followers.setdefault(need.id, []).append(step.id)
    for teardown in teardowns:
        users = _users_of_setups(teardown, steps, followers)
        steps[teardown.id] = teardown._replace(needs=teardown.needs + users)
        for user in users:
            followers.setdefault(user.id, []).append(teardown.id)
    return steps


def _users_of_setups(teardown: Step, steps: Mapping[str, Step], followers: Mapping[str, list[str]]) -> tuple[Need, ...]:
    """Finds the steps that begin after a setup and do not end after the teardown.

    Both searches stop at the teardown's own groups, so a long chain of groups with teardowns costs only its length.
    """
    around = {teardown.id}
    inner = teardown
    while inner.parent:
        around.add(inner.parent)
        inner = steps[inner.parent]

    def events_after(event: StepEvent) -> list[StepEvent]:
        step = steps[event.id]
        if not event.is_end:
            return [StepEvent(step.id, True), *(StepEvent(member, False) for member in step.members if member in steps)]
        if step.id in around:
            return []
        events = [StepEvent(follower, False) for follower in followers.get(step.id, ())]
        return [StepEvent(step.parent, True), *events] if step.parent else events

    after_setups = reachable([StepEvent(setup.id, True) for setup in teardown.setups], events_after)
    candidates = [steps[event.id] for event in after_setups if not (event.is_end or steps[event.id].setups)]
    outlasting = _ending_after(teardown, around, candidates, steps)
    users = {step.id: step for step in candidates if step.id not in outlasting}
    return tuple(Need(step.id, teardown.setups[0].where) for step in users.values() if step.parent not in users)


def _ending_after(teardown: Step, around: set[str], candidates: list[Step], steps: Mapping[str, Step]) -> set[str]:
    """Returns the ids of the steps that end after the teardown, and which it therefore cannot wait for.

    It searches backwards from the candidates, as far as events that surely precede the teardown. `around` holds the ids
    of the teardown and of the groups around it.
    """
    preceding = {*(StepEvent(group, False) for group in around), *events_before(StepEvent(teardown.id, True), steps)}
    later: dict[StepEvent, list[StepEvent]] = {}

    def noting_events_before(event: StepEvent) -> list[StepEvent]:
        is_known = event in preceding or (event.is_end and event.id in around)
        earlier = [] if is_known else events_before(event, steps)
        for earlier_event in earlier:
            later.setdefault(earlier_event, []).append(event)
        return earlier

    reachable([StepEvent(step.id, True) for step in candidates], noting_events_before)
    ends_around = [StepEvent(step_id, True) for step_id in around]
    return {event.id for event in reachable(ends_around, lambda event: later.get(event, ()))}
