"""A wait's inverse as a few date formulas, which is all that an ExternalTaskMarker can hold.

A formula leads from an upstream logical date to one date. It is sound if, whenever a waiting run has that date, that
run takes the upstream run; a date without a run does no harm. The inverse is a set of sound formulas that together
reach every taker.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from typing import NamedTuple

from dagspec.runtime.periods import period_of
from dagspec.runtime.runs import DAY, Run
from dagspec.schedule.horizon import follows_calendar, follows_weekdays, sample_runs
from dagspec.schedule.pairing import Pairing
from dagspec.zones import localize, zone

MOST_MARKERS = 32

# A taker's logical date, with upstream dates from which one and the same formula has to reach it.
_Link = tuple[datetime, tuple[datetime, ...]]


class Formula(NamedTuple):
    """Add `then`. With a `unit`, first add `shift`, go to the unit's start and add `months`, on `zone`'s wall clock."""

    then: timedelta
    unit: str = ""
    zone: str = "UTC"
    shift: timedelta = timedelta()
    months: int = 0

    def apply(self, logical: datetime) -> datetime:
        if not self.unit:
            return logical + self.then
        start = _start_of(self.unit, _wall(logical, self.zone) + self.shift)
        return localize(_add_months(start, self.months) + self.then, zone(self.zone))


_Candidates = Callable[[Pairing, _Link], Iterator[Formula]]


@cache
def inverse_of(pair: Pairing) -> tuple[Formula, ...] | None:
    """None if up to 32 formulas cannot say it exactly."""
    own, upstream = pair.own.schedule, pair.upstream.schedule
    if upstream.is_once and not own.is_once:
        return None
    links = list(_links(pair))
    upstream_runs = sample_runs(upstream, own, pair.rule.run == "same_period", -pair.rule.delta)
    upstream_runs = [*upstream_runs, *{end for _, *ends in pair.sampled_ends for end in ends}]
    if _most_takers(links) > MOST_MARKERS:
        return None
    if not links:
        return ()
    # Plain offsets read best, but across months of different lengths they leave gaps that take many more to fill.
    return _cover(pair, links, upstream_runs, _candidates) or _cover(pair, links, upstream_runs, _monthly_candidates)


def _cover(
    pair: Pairing, links: list[_Link], upstream_runs: list[Run], candidates: _Candidates
) -> tuple[Formula, ...] | None:
    """Greedily: for the first link that is left, the sound formula that serves most others too."""
    formulas: list[Formula] = []
    while links and len(formulas) < MOST_MARKERS:
        best = None
        for formula in dict.fromkeys(candidates(pair, links[0])):
            apply = cache(formula.apply)
            left = [link for link in links if any(apply(date) != link[0] for date in link[1])]
            if len(left) < len(best[1] if best else links) and _is_sound(formula, pair, upstream_runs):
                best = formula, left
                if not left:
                    break
        if best is None:
            return None
        formulas.append(best[0])
        links = best[1]
    return None if links else tuple(formulas)


def _links(pair: Pairing) -> Iterator[_Link]:
    for run, first, last in pair.sampled_ends:
        taken = list(islice(pair.upstream.between(first.logical, last.logical), MOST_MARKERS + 1))
        if len(taken) > MOST_MARKERS:
            # Formulas never move back, so one that holds at both ends holds in between.
            yield run.logical, (first.logical, last.logical)
        else:
            yield from ((run.logical, (one.logical,)) for one in taken)


def _most_takers(links: list[_Link]) -> int:
    takers: dict[datetime, int] = {}
    for _, dates in links:
        takers[dates[0]] = takers.get(dates[0], 0) + 1
    return max(takers.values(), default=0)


def _is_sound(formula: Formula, pair: Pairing, upstream_runs: list[Run]) -> bool:
    reached = ((pair.own.at(formula.apply(one.logical)), one) for one in upstream_runs)
    return all(run is None or pair.takes(run, one) for run, one in reached)


def _candidates(pair: Pairing, link: _Link) -> Iterator[Formula]:
    """Formulas that lead from the link's first date to its taker, simplest first."""
    taker, (source, *_) = link
    yield Formula(taker - source)
    schedules = pair.own.schedule, pair.upstream.schedule
    by_calendar = follows_calendar(*schedules) or pair.rule.run == "same_period"
    # The samples vouch only for units that the schedules themselves follow.
    units = ["day", *(["week"] if by_calendar or follows_weekdays(*schedules) else [])]
    units += ["month", "year"] if by_calendar else []
    places = [(unit, schedule.timezone) for unit in units for schedule in schedules]
    for unit, zone_name in [*places, ("hour", "UTC")]:
        wall, target = _wall(source, zone_name), _wall(taker, zone_name)
        start = _start_of(unit, wall)
        shifts = [timedelta(), start - wall]
        if unit in {"month", "year"}:
            shifts.append(_add_months(start, 1 if unit == "month" else 12) - wall)
        for shift in shifts:
            base = _start_of(unit, wall + shift)
            months = (target.year - base.year) * 12 + target.month - base.month
            # Counted from the next month's start, a formula can say "the last day".
            for added in (months, months + 1) if unit in {"month", "year"} else (0,):
                yield Formula(target - _add_months(base, added), unit, zone_name, shift, added)


def _monthly_candidates(pair: Pairing, link: _Link) -> Iterator[Formula]:
    return (formula for formula in _candidates(pair, link) if formula.unit == "month")


def _wall(moment: datetime, zone_name: str) -> datetime:
    return moment.astimezone(zone(zone_name)).replace(tzinfo=None)


def _start_of(unit: str, wall: datetime) -> datetime:
    hour = wall.replace(minute=0, second=0, microsecond=0)
    return (
        hour if unit == "hour" else hour.replace(hour=0) - (wall.date() - period_of(unit, wall.date()).start).days * DAY
    )


def _add_months(start: datetime, months: int) -> datetime:
    years, month = divmod(start.month - 1 + months, 12)
    return start.replace(year=start.year + years, month=month + 1)
