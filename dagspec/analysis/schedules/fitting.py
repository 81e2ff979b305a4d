"""Finds the run rule that waits for the same upstream runs as a hand-written sensor."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice

from dagspec.analysis.schedules.pairing import pairing_of
from dagspec.runtime.runs import Run
from dagspec.runtime.schedules import OnceSchedule, Rule, Schedule

# Further back than this, an offset says it better than a count of runs.
_MOST_RUNS_BACK = 31
# Of two rules that fit equally well, the earlier reads better.
_RULES = ("latest", "same_day", "same_logical_day", "previous")


def rule_that_takes(
    dates: Mapping[Run, Sequence[datetime]], own: Schedule, upstream: Schedule, preferred: str | None
) -> Rule | None:
    """Returns the plainest rule that gives exactly these logical dates for each run, or None if no rule does.

    A rule in words is plainer than a `delta`, and the `preferred` one is plainer than the others.
    """
    fitting = (
        rule
        for rule in _candidates(dates, own, upstream, preferred)
        if all(_awaited_dates(rule, run, own, upstream) == sorted(asked) for run, asked in dates.items())
    )
    return next(fitting, None)


def _awaited_dates(rule: Rule, run: Run, own: Schedule, upstream: Schedule) -> list[datetime]:
    """Returns the dates that the rule gives, as if the upstream had no start and no end."""
    pairing = pairing_of(own, upstream, rule)
    return [awaited.logical for awaited in pairing.upstream.between(*pairing.window_of(run))]


def _candidates(
    dates: Mapping[Run, Sequence[datetime]], own: Schedule, upstream: Schedule, preferred: str | None
) -> Iterator[Rule]:
    """Yields the rules that are right for the last run, plainest first."""
    run, asked = list(dates.items())[-1]
    if not asked:
        return
    if isinstance(upstream, OnceSchedule):
        yield Rule("once")
        return
    rules = []
    for name in dict.fromkeys(filter(None, [preferred, *_RULES])):
        pairing = pairing_of(own, upstream, Rule(name))
        newer = pairing.upstream.between(max(asked), pairing.window_of(run)[1])
        back = len(list(islice(newer, _MOST_RUNS_BACK + 2))) - 1
        counts: list[int | str] = [1] if len(asked) == 1 else ["all", len(asked)]
        rules += [Rule(name, back, count) for count in counts if 0 <= back <= _MOST_RUNS_BACK]
    yield from sorted(rules, key=lambda rule: rule.back)
    if len(asked) == 1:
        yield Rule("delta", delta=run.logical - asked[0])
