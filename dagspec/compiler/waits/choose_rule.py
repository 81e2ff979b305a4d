"""Chooses the run rule that a wait means, or makes the message that says what to write."""

from __future__ import annotations

from datetime import timedelta
from itertools import islice

from dagspec.analysis.schedules.describe import describe_rule, describe_runs
from dagspec.analysis.schedules.kinds import Rhythm, kind_of, runs_per_day
from dagspec.analysis.schedules.pairing import Pairing, pairing_of
from dagspec.compiler.waits.default_rule import default_run_rule
from dagspec.diagnostics import Mistake, quoted
from dagspec.language.spec.wait import RUN_CHOICES, Wait
from dagspec.runtime.runs import Run
from dagspec.runtime.schedules import Rule, Schedule
from dagspec.support import limits
from dagspec.support.durations import show_duration, show_moment

_RUNS_TRIED_AS_EXAMPLE = 50


def choose_rule(wait: Wait, own: Schedule, upstream: Schedule, upstream_id: str, is_self: bool, unit: str) -> Pairing:
    """Returns the pairing of the two schedules by the wait's run rule, or raises a mistake if no rule fits.

    `is_self` tells whether the workflow waits for itself, and `unit` is that of the upstream's `period`, if it has one.
    """
    if wait.delta is not None:
        pairing = pairing_of(own, upstream, Rule("delta", delta=wait.delta))
        _validate_delta(wait, pairing, upstream_id, is_self)
    else:
        run_rule = wait.run
        if not run_rule and not wait.has("count"):
            run_rule = "previous" if is_self else default_run_rule(own, upstream)
        if run_rule is None:
            raise _ambiguous_wait(wait, own, upstream, upstream_id, is_self)
        rule = Rule(run_rule, wait.back, wait.count, unit=unit if run_rule == "same_period" else "")
        pairing = pairing_of(own, upstream, rule)
        _validate_count(wait, pairing)
    if is_self and any(last.logical >= run.logical for run, _, last in pairing.sampled_ends):
        advice = "write run: previous; within one run, order tasks with 'needs'"
        described = quoted(describe_rule(pairing.rule))
        message = f"a wait on the workflow itself must be for an earlier run, and {described} is not"
        raise Mistake(wait.where.at("delta" if wait.has("delta") else "run").span, "invalid-wait", message, advice)
    if not pairing.sampled_ends and pairing.samples and not wait.if_none:
        raise Mistake(wait.where.span, "invalid-wait", f"this wait never finds a run of {quoted(upstream_id)}")
    return pairing


def _is_daily(schedule: Schedule) -> bool:
    return kind_of(schedule).rhythm == Rhythm(runs_per_day=1)


def _validate_count(wait: Wait, pairing: Pairing) -> None:
    """Raises a mistake if `count: all` does not fit the schedule, or if the wait is for too many runs at once."""
    where = wait.where.at("count")
    if pairing.rule.run == "same_logical_day" and wait.count == "all" and not _is_daily(pairing.own.schedule):
        message = "with 'same_logical_day', 'count: all' is only for a workflow that runs once every day"
        raise Mistake(where.span, "invalid-wait", message, "write run: latest for every run since the preceding one")
    if wait.count == "all" or pairing.rule.any_will_do:
        for run in pairing.samples[:3]:
            if next(islice(pairing.upstream.between(*pairing.window_of(run)), limits.RUNS_PER_WAIT, None), None):
                raise Mistake(where.span, "limit", f"this wait is for more than {limits.RUNS_PER_WAIT:,} runs at once")


def _ambiguous_wait(wait: Wait, own: Schedule, upstream: Schedule, upstream_id: str, is_self: bool) -> Mistake:
    """Makes the mistake for a wait that needs `run`. Its help shows what each rule means for an example run."""
    counts: list[int | str] = [wait.count]
    if not wait.has("count") and runs_per_day(upstream) >= runs_per_day(own):
        counts.append("all")
    rules = [
        Rule(run, wait.back, count)
        for count in counts
        for run in (["previous"] if is_self else RUN_CHOICES)
        if not (run == "same_logical_day" and count == "all" and not _is_daily(own))
    ]
    pairings = [pairing_of(own, upstream, rule) for rule in rules]
    run, zone = max(pairing.example[0] for pairing in pairings), pairings[0].own.zone
    # The example should show a difference between the rules, which not every run does.
    later = islice(pairings[0].own.between(run.logical), _RUNS_TRIED_AS_EXAMPLE)
    run = next((other for other in later if len({pairing.ends_of(other) for pairing in pairings}) > 1), run)
    lines = [
        f"the run of {show_moment(run.logical, zone)}, which starts on {show_moment(run.due, zone)}, would wait for"
    ]
    for pairing in pairings:
        awaited = pairing.awaited_by(run)
        if pairing.rule.count == counts[0] or len(awaited) > 1:
            late = awaited[-1].due - run.due if awaited else timedelta()
            cost = f", due {show_duration(late)} later" if late > timedelta() else ""
            lines.append(f"{describe_rule(pairing.rule)} -> {describe_runs(awaited, zone)}{cost}")
    reason = "'count' needs 'run' beside it" if wait.has("count") else "the schedules leave more than one choice"
    message = f"say which run of {quoted(upstream_id)} to wait for: {reason}"
    return Mistake(wait.where.span, "ambiguous-wait", message, "\n".join(lines))


def _validate_delta(wait: Wait, pairing: Pairing, upstream_id: str, is_self: bool) -> None:
    """Raises a mistake if `delta` points some run at an upstream run that does not exist, and suggests a rule."""
    own, upstream = pairing.own.schedule, pairing.upstream.schedule
    runs_until_end = (run for run in pairing.samples + pairing.past_samples if run.logical <= (own.end or run.logical))
    missed = next((run for run in runs_until_end if not pairing.ends_of(run)), None)
    if missed is None:
        return
    zone, wanted = pairing.own.zone, missed.logical - pairing.rule.delta
    message = (
        f"{quoted(upstream_id)} has no run of {show_moment(wanted, zone)}, "
        f"which {describe_rule(pairing.rule)} gives for the run of {show_moment(missed.logical, zone)}"
    )
    working = pairing_of(own, upstream, Rule("previous" if is_self else default_run_rule(own, upstream) or "latest"))
    advice = f"write {describe_rule(working.rule)} in its place" if working.rule.run != "once" else "leave 'delta' out"
    advice += f", which waits for {describe_runs(_newest_awaited(working, missed), zone)}"
    if (delta := _delta_equal_to(working, missed)) is not None:
        advice += f"; that is delta: {show_duration(delta)}"
    raise Mistake(wait.where.at("delta").span, "delta-misses", message, advice)


def _delta_equal_to(working: Pairing, missed: Run) -> timedelta | None:
    """Finds the `delta` that waits for the same runs as a working rule, if there is one."""
    offsets = {run.logical - last.logical for run, _, last in working.sampled_ends}
    if len(offsets) != 1:
        return None
    delta = offsets.pop()
    # A delta has sample runs of its own, which show the clock changes that it reaches across.
    by_delta = pairing_of(working.own.schedule, working.upstream.schedule, Rule("delta", delta=delta))
    tried = [missed, *by_delta.samples, *by_delta.past_samples]
    is_equal = all(_newest_awaited(by_delta, run) == _newest_awaited(working, run) for run in tried)
    return delta if is_equal else None


def _newest_awaited(pairing: Pairing, run: Run) -> list[Run]:
    """Returns the newest upstream run that this run waits for, as a list that is empty if there is none."""
    ends = pairing.ends_of(run)
    return [ends[1]] if ends else []
