"""Reports circles of waiting that close through a child run, or through a lack of run slots.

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
from dagspec.compiler.rules.blockers import Blocker, Blockers, is_conditional, run_slots, steps_before
from dagspec.diagnostics import Note, Report, quoted
from dagspec.model.project import Workflow
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone

_AIRFLOWS_DEFAULT_SLOTS = 16
# Bounds the search to about a second. Past it, the remaining blockers are not followed.
_MOST_LINKS_FOLLOWED = 100_000


class _Link(NamedTuple):
    """Holds a blocker in one run, and how the link before it leads there."""

    blocker: Blocker
    run: Run
    before: _Link | None = None
    # The run that the link before waits for, if that run is kept from starting by this one's slot.
    queued: Run | None = None

    def path(self) -> list[_Link]:
        """Returns the links from the start of the search to this one."""
        links = [self]
        while links[-1].before:
            links.append(links[-1].before)
        return links[::-1]


def lint(lowered: LoweredProject, report: Report) -> None:
    # Such a circle would be found again here, by a longer way round.
    if report.has("wait-cycle"):
        return
    search = _Search(Blockers(lowered))
    reported: set[Blocker] = set()
    for start in (blocker for blockers in search.blockers.by_dag.values() for blocker in blockers):
        if start in reported:
            continue
        circles = (search.circle_from(start, run) for run in _runs_worth_trying(start))
        if path := next(filter(None, circles), None):
            reported.update(link.blocker for link in path)
            _report(path, report)


def _runs_worth_trying(start: Blocker) -> list[Run]:
    """Returns the sample runs in which a circle could begin at this blocker.

    A lack of slots leads back in time, so a circle must hold a child run or a wait for a run that is due later.
    """
    if start.plan:
        return start.plan.pairing.samples if start.plan.pairing.longest_forced_wait[1] else []
    own = start.workflow.timing.schedule
    return sample_runs(own, start.upstream.timing.schedule or own) if own else []


class _Search:
    """Follows blockers from run to run. All searches of a project share one budget of links."""

    def __init__(self, blockers: Blockers) -> None:
        self.blockers = blockers
        self._budget = _MOST_LINKS_FOLLOWED

    def circle_from(self, start: Blocker, run: Run) -> list[_Link] | None:
        """Returns a path that leads from a blocker back to itself, in this run or a later one, or else None.

        Each blocker is followed in its newest run only, since an older run can lead to nothing newer.
        """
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
                blocker, date = following.blocker, following.run.logical
                # A child run is a new run, so only a wait can lead back to the run that the search began in.
                if blocker is start and link.blocker.plan and date >= run.logical:
                    return following.path()
                if blocker not in newest or (date > newest[blocker].logical and not _path_includes(link, blocker)):
                    newest[blocker] = following.run
                    links.append(following)
        return None

    def _following(self, link: _Link) -> Iterator[_Link]:
        """Yields the blockers in the run that a link waits for, and those in the earlier run whose slot that needs."""
        blocker = link.blocker
        awaited = blocker.awaited_run(link.run)
        if awaited is None:
            return
        yield from (_Link(other, awaited, link) for other in self.blockers.behind(blocker))
        if blocker.plan:
            clock = blocker.plan.pairing.upstream
            earlier = clock.at_or_before(awaited.logical, back=_slots(blocker.upstream))
            if earlier and clock.schedule.covers(earlier):
                yield from (_Link(other, earlier, link, awaited) for other in self.blockers.by_dag[blocker.upstream.id])


def _path_includes(link: _Link, blocker: Blocker) -> bool:
    return any(earlier.blocker is blocker for earlier in link.path())


def _slots(workflow: Workflow) -> int:
    return run_slots(workflow) or _AIRFLOWS_DEFAULT_SLOTS


def _report(path: list[_Link], report: Report) -> None:
    first = path[0]
    story = _dated(f"{first.blocker.workflow.id}/{first.blocker.step.id}", first.blocker.workflow, first.run)
    story += ", which".join(_describe_link(link.before, link) for link in path if link.before)
    crowded = next((link for link in path if link.queued), None)
    if crowded and crowded.queued:
        workflow = crowded.blocker.workflow
        notes = (Note(workflow.spec.where.at("max_active_runs").key_span, _describe_slots(workflow)),)
        where = first.blocker.where
        how_far = _enough_slots(first, crowded)
        advice = f"raise max_active_runs of {quoted(workflow.id)}{how_far}, or take an earlier run"
    else:
        notes = (Note(first.blocker.where.span, "the child is started and waited for here"),)
        where = path[-2].blocker.where
        advice = "let the child wait for a task before the one that starts it, or start it without waiting"
    if _is_certain(path):
        report.add(where.span, "deadlock", f"these runs wait until they give up: {story}", advice, notes)
    else:
        report.add(where.span, "possible-deadlock", f"these runs may wait until they give up: {story}", advice, notes)


def _describe_link(link: _Link, following: _Link) -> str:
    """Returns the part of the message that says how one link leads to the next."""
    blocker = link.blocker
    if blocker.plan is None:
        return f" waits for its child run of {blocker.upstream.id}"
    text = f" waits for {_dated(blocker.plan.name, blocker.upstream, following.queued or following.run)}"
    if following.queued:
        text += f", which gets no slot before {_dated('the run', blocker.upstream, following.run)} has ended"
    return text


def _dated(name: str, workflow: Workflow, run: Run) -> str:
    return f"{name} of {show_moment(run.logical, zone(workflow.spec.timezone))}"


def _describe_slots(workflow: Workflow) -> str:
    reason = "" if run_slots(workflow) else ", by Airflow's default"
    return f"at most {_slots(workflow)} of its runs can be under way{reason}"


def _enough_slots(first: _Link, crowded: _Link) -> str:
    """Returns " to at least N" for the advice to raise `max_active_runs`, or "" if N is not known.

    N is known only for the workflow that the circle began in, where it is the number of runs that the circle spans.
    """
    schedule = crowded.blocker.workflow.timing.schedule
    if not (schedule and crowded.queued and crowded.blocker.workflow is first.blocker.workflow):
        return ""
    spanned = sum(1 for _ in clock_of(schedule).between(first.run.logical, crowded.queued.logical))
    return f" to at least {spanned}" if spanned > _slots(first.blocker.workflow) else ""


def _is_certain(path: list[_Link]) -> bool:
    """Tells whether the deadlock must happen: no step on the path is conditional, and no slot count is assumed."""
    for link in path:
        blocker = link.blocker
        if link.queued and not run_slots(blocker.workflow):
            return False
        involved = [blocker.workflow.steps[name] for name in steps_before(blocker.step.id, blocker.workflow)]
        if blocker.task:
            involved += [blocker.upstream.steps[name] for name in steps_before(blocker.task, blocker.upstream)]
        if any(map(is_conditional, involved)):
            return False
    return True
