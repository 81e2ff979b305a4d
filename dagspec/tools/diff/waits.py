"""Finds the waits that now take another run, or wait for another time, whether or not their own spec changed."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta

from dagspec.analysis.schedules.describe import describe_runs
from dagspec.analysis.schedules.horizon import runs_per_day
from dagspec.analysis.schedules.pairing import Pairing
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import plural
from dagspec.runtime.periods import local_day, start_of_day
from dagspec.runtime.runs import Run
from dagspec.support.caches import cached
from dagspec.support.durations import show_duration
from dagspec.tools.diff.markdown import code, codes

_EVERY_WORKFLOW = 10_000


def wait_changes(old: LoweredProject, new: LoweredProject) -> Iterator[str]:
    """Yields the Markdown lines about waits that change.

    They are grouped by upstream and effect, because one moved schedule can reach a hundred workflows.
    """
    before, after = _by_place(old), _by_place(new)
    groups: dict[str, dict[tuple[int, timedelta, str], set[str]]] = {}
    for place in before.keys() & after.keys():
        if effect := _effect(before[place].pairing, after[place].pairing):
            groups.setdefault(after[place].upstream.id, {}).setdefault(effect, set()).add(after[place].workflow.id)
    for upstream, effects in sorted(groups.items()):
        affected = plural(len(set().union(*effects.values())), "workflow")
        yield from ["", f"Waits for {code(upstream)} change in {affected}:", ""]
        for (_, _, words), workflows in sorted(effects.items()):
            yield f"- **{words}**: {codes(sorted(workflows), _EVERY_WORKFLOW)}"


def _by_place(lowered: LoweredProject) -> dict[tuple[str, str, str, int], PlannedWait]:
    """Returns the waits by workflow, step and target, and by a number that tells apart those that share all three."""
    by_place: dict[tuple[str, str, str, int], PlannedWait] = {}
    for plan in (plan for plans in lowered.plans.values() for plan in plans):
        place = (plan.workflow.id, plan.step.id, plan.name)
        number = 0
        while (*place, number) in by_place:
            number += 1
        by_place[(*place, number)] = plan
    return by_place


@cached
def _effect(old: Pairing, new: Pairing) -> tuple[int, timedelta, str] | None:
    """Says in words how the wait changes, or returns None if it does not.

    Two values come before the words, so that sorting puts the gravest change first: taking other runs, and then the
    greatest growth of the wait.
    """
    (was, _), (now, _) = old.longest_forced_wait, new.longest_forced_wait
    other_runs = "" if old is new else _other_runs(old, new)
    effects = [other_runs] if other_runs else []
    rank = 0 if other_runs else 1
    if was != now:
        new_wait = show_duration(now) if now else "no longer"
        old_wait = show_duration(was) if was else "no wait"
        effects.append(f"waits {new_wait} (was {old_wait})")
    text = "; ".join(effects)
    return (rank, was - now, text[0].upper() + text[1:]) if text else None


def _other_runs(old: Pairing, new: Pairing) -> str:
    """Describes a run that now takes other upstream runs than before, or returns "" if there is none."""
    # A run that takes something shows the change better than one at the very start.
    for run in sorted(new.samples, key=lambda sample: not new.taken_by(sample)):
        counterpart = _counterpart(run, old, new)
        if counterpart is None or not old.own.schedule.covers(counterpart):
            continue
        was, now = old.taken_by(counterpart), new.taken_by(run)
        if _identities(was, old, new) != _identities(now, new, old):
            if len(was) == len(now) == 1 and _are_daily(old, new):
                days = local_day(now[0].logical, new.upstream.zone) - local_day(was[0].logical, old.upstream.zone)
                direction = "older" if days.days < 0 else "newer"
                return f"takes a run {plural(abs(days.days), 'day')} {direction} than before"
            waiting = describe_runs([run], new.own.zone)
            takes, took = describe_runs(now, new.upstream.zone), describe_runs(was, old.upstream.zone)
            return f"{waiting} takes {takes} (was {took})"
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
