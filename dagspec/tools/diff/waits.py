"""Finds the waits that now take another run or last longer, and the deadlines that this puts at risk.

Their own spec need not have changed: a new schedule upstream is enough.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from dagspec.analysis.schedules.describe import describe_runs
from dagspec.analysis.schedules.kinds import runs_per_day
from dagspec.analysis.schedules.pairing import FAR_AHEAD, Pairing
from dagspec.compiler.link.deadlines import Margin, margins_of
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import plural
from dagspec.model.ids import deadline_dag_id
from dagspec.runtime.periods import local_day, start_of_day
from dagspec.runtime.runs import INSTANT, Run
from dagspec.runtime.schedules import OnceSchedule
from dagspec.support.caches import cached
from dagspec.support.durations import show_duration
from dagspec.tools.diff.changes import Change, ChangeKind, Place
from dagspec.tools.diff.markdown import code
from dagspec.tools.diff.matching import WorkflowPair

# A wait on several runs still takes some for a while after the upstream's end.
_RUNS_TRIED = 1000


class _Effect(NamedTuple):
    priority: tuple[float, float]
    words: str


def wait_changes(pairs: Sequence[WorkflowPair], new: LoweredProject) -> Iterator[Change]:
    """Yields the waits that change, and the new ones whose upstream run starts after their own.

    They name the upstream DAG and no task, because one changed schedule can reach a hundred workflows.
    """
    old_plans = {plan: old_plan for pair in pairs for old_plan, plan in pair.waits}
    for plan in (plan for plans in new.plans.values() for plan in plans):
        old_plan, place, facts = old_plans.get(plan), [Place(plan.workflow.id)], {"upstream": plan.upstream.id}
        if effect := _effect(old_plan.pairing, plan.pairing) if old_plan else _effect_of_new(plan.pairing):
            text = f"{'the' if old_plan else 'a new'} wait for {code(plan.upstream.id)} {effect.words}."
            yield Change(ChangeKind.WAIT, place, text, facts=facts, priority=effect.priority)
        left = _first_run_left_behind(plan.pairing)
        if left and not (old_plan and _ends(old_plan.pairing) == _ends(plan.pairing)):
            text = (
                f"the wait for {code(plan.upstream.id)} **has no run to wait for** from "
                f"{describe_runs([left], plan.pairing.own.zone)} on, since that DAG ends "
                f"({code(f'if_none: {plan.if_none}')})."
            )
            yield Change(ChangeKind.WAIT, place, text, facts=facts, priority=(True, math.inf))


def _ends(pairing: Pairing) -> tuple[datetime | None, datetime | None]:
    return pairing.own.schedule.end, pairing.upstream.schedule.end


def _first_run_left_behind(pairing: Pairing) -> Run | None:
    """Returns the first run that has no upstream run to wait for, because the upstream DAG has an `end`."""
    end = pairing.upstream.schedule.end
    if end is None or isinstance(pairing.upstream.schedule, OnceSchedule):
        return None
    following = next(pairing.upstream.between(end + INSTANT), None)
    after_the_end = pairing.runs_reaching(following.logical, FAR_AHEAD) if following else ()
    return next((run for run in islice(after_the_end, _RUNS_TRIED) if not pairing.awaited_by(run)), None)


def _effect_of_new(pairing: Pairing) -> _Effect | None:
    forced, _ = pairing.longest_forced_wait
    return _Effect((False, forced.total_seconds()), f"**lasts {show_duration(forced)}**") if forced else None


@cached
def _effect(old: Pairing, new: Pairing) -> _Effect | None:
    """Describes the change to a wait, or returns None if there is none.

    A wait that takes other runs comes first in the report, and then the one that grows most.
    """
    (was, _), (now, _) = old.longest_forced_wait, new.longest_forced_wait
    other_runs = "" if old is new else _other_runs(old, new)
    effects = [f"**{other_runs}**"] if other_runs else []
    if was != now:
        lasts = f"**lasts {show_duration(now)}**" if now else "no longer holds it up"
        before = f"was {show_duration(was)}" if was else "before, the schedules forced no wait"
        effects.append(f"{lasts} ({before})")
    return _Effect((bool(other_runs), (now - was).total_seconds()), ", and ".join(effects)) if effects else None


def _other_runs(old: Pairing, new: Pairing) -> str:
    """Describes a run that now takes other upstream runs than before, or returns "" if there is none."""
    # A run at the very start takes less than the others, or nothing, and so shows the change badly.
    example = filter(new.own.schedule.covers, [new.example[0]])
    for run in sorted([*example, *new.samples], key=lambda sample: not new.awaited_by(sample)):
        counterpart = _counterpart(run, old, new)
        if counterpart is None or not old.own.schedule.covers(counterpart):
            continue
        was, now = old.awaited_by(counterpart), new.awaited_by(run)
        if _identities(was, old, new) != _identities(now, new, old):
            if len(was) == len(now) == 1 and _are_daily(old, new):
                days = local_day(now[0].logical, new.upstream.zone) - local_day(was[0].logical, old.upstream.zone)
                direction = "older" if days.days < 0 else "newer"
                return f"waits for a run {plural(abs(days.days), 'day')} {direction} than before"
            waiting = describe_runs([run], new.own.zone)
            takes, took = describe_runs(now, new.upstream.zone), describe_runs(was, old.upstream.zone)
            return f"takes {takes} for {waiting} (was {took})"
    return ""


def _counterpart(run: Run, old: Pairing, new: Pairing) -> Run | None:
    """Returns the old schedule's run that this one replaces.

    Where there is at most one run a day, that is the first from the same day on. Otherwise it is the nearest before.
    """
    if max(runs_per_day(old.own.schedule), runs_per_day(new.own.schedule)) > 1:
        return old.own.at_or_before(run.logical)
    return next(old.own.between(start_of_day(local_day(run.logical, new.own.zone), old.own.zone)), None)


def _are_daily(pairing: Pairing, other: Pairing) -> bool:
    """Tells whether both upstream schedules have at most one run a day."""
    return max(runs_per_day(pairing.upstream.schedule), runs_per_day(other.upstream.schedule)) <= 1


def _identities(runs: list[Run], pairing: Pairing, other: Pairing) -> list[object]:
    """Returns what to compare the runs by. A daily run that has only moved within its day is still the same run."""
    by_day = _are_daily(pairing, other)
    return [local_day(run.logical, pairing.upstream.zone) if by_day else run.logical for run in runs]


def deadline_changes(pairs: Sequence[WorkflowPair], old: LoweredProject, new: LoweredProject) -> Iterator[Change]:
    """Yields each deadline that has less time left, because a wait or a schedule upstream has changed."""
    for pair in pairs:
        before = {
            margin.step and pair.steps.get(margin.step.id): margin
            for margin in margins_of(old.workflows[pair.old.id], old.workflows.get)
        }
        for margin in margins_of(new.workflows[pair.new.id], new.workflows.get):
            was = before.get(margin.step and margin.step.id)
            if was and margin.chain and _is_tighter(margin, was):
                yield _at_risk(Place(pair.new.id, margin.step.id if margin.step else ""), was, margin)
        if pair.old.deadlines and not pair.new.deadlines:
            text = f"it has no deadline any more, so the DAG {code(deadline_dag_id(pair.old.id))} goes."
            yield Change(ChangeKind.DEADLINE, [Place(pair.new.id)], text)


def _is_tighter(margin: Margin, was: Margin) -> bool:
    """Tells whether the work has to start later, or its upstream has lost half of its time."""
    if _upstream_start(margin) <= _upstream_start(was):
        return False
    return margin.time_left < was.time_left or margin.upstream_time <= was.upstream_time / 2


def _upstream_start(margin: Margin) -> timedelta:
    """Returns how long after the deadline's own run the last upstream run starts."""
    return margin.deadline - margin.run.due - margin.upstream_time


def _at_risk(place: Place, was: Margin, margin: Margin) -> Change:
    last_dag, left = margin.chain[-1][0].upstream.id, max(margin.upstream_time, timedelta())
    text = (
        f"**its deadline is at risk**: it waits for a run of {code(last_dag)} that starts "
        f"{f'only {show_duration(left)} before it' if left else 'too late'}. It had {show_duration(was.upstream_time)}."
    )
    facts = {"upstream": last_dag, "old": show_duration(was.upstream_time), "new": show_duration(margin.upstream_time)}
    return Change(ChangeKind.DEADLINE, [place], text, facts=facts, priority=(-margin.time_left.total_seconds(),))
