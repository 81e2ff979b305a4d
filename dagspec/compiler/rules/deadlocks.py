"""Circles of waiting that close through a child run, or through a lack of run slots.

A run that waits keeps its slot. With `max_active_runs: N` a run cannot start before the run N places earlier has
ended, so whatever waits for the later run also waits for all that holds the earlier one.
Circles of waits alone are found by `wait_cycles`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.horizon import sample_runs
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.rules.holds import Hold, Holds, is_conditional, run_slots, steps_before
from dagspec.diagnostics import Note, Report, quoted
from dagspec.model.project import Workflow
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone

_AIRFLOWS_DEFAULT_SLOTS = 16
# Bounds the search to about a second. Past it, the remaining holds are not followed.
_MOST_LINKS_FOLLOWED = 100_000


class _Link(NamedTuple):
    """A hold in one run, and how the link before it leads there."""

    hold: Hold
    run: Run
    before: _Link | None = None
    # The run that the link before waits for, if that run is kept from starting by this one's slot.
    queued: Run | None = None

    def path(self) -> list[_Link]:
        links = [self]
        while links[-1].before:
            links.append(links[-1].before)
        return links[::-1]


def lint(lowered: LoweredProject, report: Report) -> None:
    # Such a circle would be found again here, by a longer way round.
    if report.has("wait-cycle"):
        return
    search = _Search(Holds(lowered))
    reported: set[Hold] = set()
    for start in (hold for holds in search.holds.by_dag.values() for hold in holds):
        if start in reported:
            continue
        circles = (search.circle_from(start, run) for run in _runs_worth_trying(start))
        if path := next(filter(None, circles), None):
            reported.update(link.hold for link in path)
            _report(path, report)


def _runs_worth_trying(start: Hold) -> list[Run]:
    """A slot leads back in time, so a circle must hold a child run or a wait for a run that is due later."""
    if start.plan:
        return start.plan.pair.samples if start.plan.pair.forced[1] else []
    own = start.workflow.timing.schedule
    return sample_runs(own, start.upstream.timing.schedule or own) if own else []


class _Search:
    def __init__(self, holds: Holds) -> None:
        self.holds = holds
        self._budget = _MOST_LINKS_FOLLOWED

    def circle_from(self, start: Hold, run: Run) -> list[_Link] | None:
        """Follows each hold in its newest run only: an older one can lead to nothing newer."""
        schedule = start.workflow.timing.schedule
        if not (schedule and schedule.covers(run)):
            return None
        newest = {start: run}
        links = [_Link(start, run)]
        for link in links:
            if self._budget <= 0:
                break
            for following in self._following(link):
                self._budget -= 1
                hold, date = following.hold, following.run.logical
                # A child run is a new run, so only a wait can lead back to the run that the search began in.
                if hold is start and link.hold.plan and date >= run.logical:
                    return following.path()
                if hold not in newest or (date > newest[hold].logical and not _has_passed(link, hold)):
                    newest[hold] = following.run
                    links.append(following)
        return None

    def _following(self, link: _Link) -> Iterator[_Link]:
        hold = link.hold
        awaited = hold.awaited_run(link.run)
        if awaited is None:
            return
        yield from (_Link(other, awaited, link) for other in self.holds.behind(hold))
        if hold.plan:
            clock = hold.plan.pair.upstream
            earlier = clock.at_or_before(awaited.logical, back=_slots(hold.upstream))
            if earlier and clock.schedule.covers(earlier):
                yield from (_Link(other, earlier, link, awaited) for other in self.holds.by_dag[hold.upstream.id])


def _has_passed(link: _Link, hold: Hold) -> bool:
    return any(earlier.hold is hold for earlier in link.path())


def _slots(workflow: Workflow) -> int:
    return run_slots(workflow) or _AIRFLOWS_DEFAULT_SLOTS


def _report(path: list[_Link], report: Report) -> None:
    first = path[0]
    story = _dated(f"{first.hold.workflow.id}/{first.hold.step.id}", first.hold.workflow, first.run)
    story += ", which".join(_describe(link.before, link) for link in path if link.before)
    crowded = next((link for link in path if link.queued), None)
    if crowded and crowded.queued:
        workflow = crowded.hold.workflow
        notes = (Note(workflow.spec.where.at("max_active_runs").key_span, _describe_slots(workflow)),)
        where = first.hold.where
        advice = (
            f"raise max_active_runs of {quoted(workflow.id)}{_enough_slots(first, crowded)}, or take an earlier run"
        )
    else:
        notes = (Note(first.hold.where.span, "the child is started and waited for here"),)
        where = path[-2].hold.where
        advice = "let the child wait for a task before the one that starts it, or start it without waiting"
    if _is_certain(path):
        report.add(where.span, "deadlock", f"these runs wait until they give up: {story}", advice, notes)
    else:
        report.add(where.span, "possible-deadlock", f"these runs may wait until they give up: {story}", advice, notes)


def _describe(link: _Link, following: _Link) -> str:
    hold = link.hold
    if hold.plan is None:
        return f" waits for its child run of {hold.upstream.id}"
    text = f" waits for {_dated(hold.plan.name, hold.upstream, following.queued or following.run)}"
    if following.queued:
        text += f", which gets no slot before {_dated('the run', hold.upstream, following.run)} has ended"
    return text


def _dated(name: str, workflow: Workflow, run: Run) -> str:
    return f"{name} of {show_moment(run.logical, zone(workflow.spec.timezone))}"


def _describe_slots(workflow: Workflow) -> str:
    reason = "" if run_slots(workflow) else ", by Airflow's default"
    return f"at most {_slots(workflow)} of its runs can be under way{reason}"


def _enough_slots(first: _Link, crowded: _Link) -> str:
    """Names a number only for the workflow that the circle began in, where it is the count of runs that it spans."""
    schedule = crowded.hold.workflow.timing.schedule
    if not (schedule and crowded.queued and crowded.hold.workflow is first.hold.workflow):
        return ""
    spanned = sum(1 for _ in clock_of(schedule).between(first.run.logical, crowded.queued.logical))
    return f" to at least {spanned}" if spanned > _slots(first.hold.workflow) else ""


def _is_certain(path: list[_Link]) -> bool:
    for link in path:
        hold = link.hold
        if link.queued and not run_slots(hold.workflow):
            return False
        involved = [hold.workflow.steps[name] for name in steps_before(hold.step.id, hold.workflow)]
        if hold.task:
            involved += [hold.upstream.steps[name] for name in steps_before(hold.task, hold.upstream)]
        if any(map(is_conditional, involved)):
            return False
    return True
