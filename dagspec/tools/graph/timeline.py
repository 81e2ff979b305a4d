"""Works out every date on the page's timeline: each DAG's runs, which runs they wait for, and for how long.

The page draws these, and knows no rule about schedules or waits. A moment is given in seconds since 1970.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta, tzinfo
from itertools import islice, takewhile
from typing import NamedTuple

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.describe import describe_former, describe_rule
from dagspec.analysis.schedules.pairing import Pairing
from dagspec.compiler.link.deadlines import Margin, margins_of
from dagspec.compiler.lower.project import LoweredProject
from dagspec.model.project import ExternalDag, Project, Workflow
from dagspec.runtime.calendars import Calendar
from dagspec.runtime.periods import local_day, period_of, start_of_day
from dagspec.runtime.runs import DAY, INSTANT, Clock, Run
from dagspec.runtime.schedules import CalendarSchedule, Schedule
from dagspec.support.caches import cached
from dagspec.support.durations import show_duration
from dagspec.support.zones import zone

# This allows a run every five minutes.
_MOST_RUNS_PER_DAG = 30_000
# A run that waits for one on the page is listed if it comes up to this long after the page's last day.
_LOOK_AHEAD = 366 * DAY
# No zone changes its clocks and changes them back within this many seconds.
_STRIDE = 7 * 24 * 3600

Row = tuple[int, ...]
# A first row, the step from each row to the next, and the number of rows.
Series = tuple[Row, Row, int]


class Take(NamedTuple):
    """Says which upstream runs one run waits for, in one wait. `runs.js` reads the fields in this order."""

    logical: int
    due: int
    run_count: int = 0
    oldest: int = 0
    oldest_due: int = 0
    newest: int = 0
    newest_due: int = 0
    # When the wait can first pass.
    passes_at: int = 0


def main_zone(project: Project) -> str:
    """Returns the time zone that most scheduled workflows have, in which the timeline's days are counted."""
    zones = Counter(workflow.spec.timezone for workflow in project.workflows.values() if workflow.timing.schedule)
    return zones.most_common(1)[0][0] if zones else "UTC"


def timeline(lowered: LoweredProject, day: date) -> dict[str, object]:
    """Returns the timeline's data for the month of this day, the month before it and the month after it."""
    project, zone_name = lowered.project, main_zone(lowered.project)
    first_day = period_of("month", day, back=1).start
    end_day = period_of("month", period_of("month", day).end).end
    days = [first_day + number * DAY for number in range((end_day - first_day).days + 1)]
    starts = {shown.isoformat(): start_of_day(shown, zone(zone_name)) for shown in days}
    start, end = min(starts.values()), max(starts.values())
    dags: list[Workflow | ExternalDag] = [*project.workflows.values(), *project.external.values()]
    waits: dict[tuple[str, str, Pairing], dict[str, None]] = {}
    for plan in (plan for plans in lowered.plans.values() for plan in plans):
        waits.setdefault((plan.workflow.id, plan.upstream.id, plan.pairing), {})[plan.task or "the whole run"] = None
    earliest, latest = _extent({pairing for _, _, pairing in waits}, start, end)
    zone_names = sorted({zone_name, *(dag.spec.timezone for dag in dags)})
    return {
        "zone": zone_name,
        "offsets": [(name, _offsets_between(zone(name), earliest, latest)) for name in zone_names],
        # The last is there only to end the one before it.
        "days": [(name, _timestamp(moment)) for name, moment in starts.items()],
        "lanes": [_lane(lowered, dag, start, end) for dag in dags],
        "waits": [
            {
                "dag": dag_id,
                "upstream": upstream_id,
                "targets": list(targets),
                "rule": describe_rule(pairing.rule),
                "anyWillDo": pairing.rule.any_will_do,
                "takes": _packed_takes(pairing, start, end),
            }
            for (dag_id, upstream_id, pairing), targets in waits.items()
        ],
    }


def runs_due_from(clock: Clock, moment: datetime) -> Iterator[Run]:
    """Yields the runs that are due at the moment or later, within the schedule's start and end."""
    schedule, earlier = clock.schedule, clock.newest_due(moment - INSTANT)
    first = earlier.logical + INSTANT if earlier else schedule.start or moment
    return takewhile(schedule.covers, clock.between(max(first, schedule.start or first)))


def _extent(pairings: Iterable[Pairing], start: datetime, end: datetime) -> tuple[int, int]:
    """Returns the earliest and the latest moment that the page may have to print."""
    takes = [take for pairing in pairings for take in _takes(pairing, start, end) if take.run_count]
    earliest = min([_timestamp(start - _LOOK_AHEAD), *(min(take.oldest, take.logical) for take in takes)])
    return earliest, max([_timestamp(end + _LOOK_AHEAD), *(max(take.newest_due, take.due) for take in takes)])


def _lane(lowered: LoweredProject, dag: Workflow | ExternalDag, start: datetime, end: datetime) -> dict[str, object]:
    """Returns a DAG's runs as rows of a logical date and a due time, or the reason why it has none to show."""
    lane: dict[str, object] = {"dag": dag.id, "zone": dag.spec.timezone}
    lane |= {"runs": [], "holds": [], "closed": [], "deadlines": [], "was": []}
    if not (schedule := dag.timing.schedule):
        also_by_cron = " as well as on a cron, so its runs cannot be foreseen" * dag.spec.schedule.has_cron
        return lane | {"whyNot": dag.timing.why_not + also_by_cron}
    own_zone = zone(dag.spec.timezone)
    lane["was"] = [(_timestamp(era.until), describe_former(era, own_zone)) for era in schedule.was if era.until]
    runs = _runs(clock_of(schedule), start, end)
    if runs is None:
        return lane | {"whyNot": f"has more than {_MOST_RUNS_PER_DAG:,} runs in these three months"}
    pairings = {plan.pairing for plan in lowered.plans.get(dag.id, ())}
    return lane | {
        "runs": _as_series((_timestamp(run.logical), _timestamp(run.due)) for run in runs),
        "holds": _as_series(_holds(take for pairing in pairings for take in _takes(pairing, start, end))),
        "closed": list(_closed_days(schedule, start, end)),
        "deadlines": list(_deadlines(lowered, dag.id, runs)),
    }


def _holds(takes: Iterable[Take]) -> list[Row]:
    """Returns a row for each run that has to wait: its logical date, its due time, and when its last wait can pass."""
    held_until: dict[tuple[int, int], int] = {}
    for take in (take for take in takes if take.run_count and take.passes_at > take.due):
        run = take.logical, take.due
        held_until[run] = max(take.passes_at, held_until.get(run, take.passes_at))
    return [(*run, until) for run, until in sorted(held_until.items())]


@cached
def _runs(clock: Clock, start: datetime, end: datetime) -> list[Run] | None:
    """Returns the runs with `start <= due < end`, or None if they are too many."""
    runs = list(islice(takewhile(lambda run: run.due < end, runs_due_from(clock, start)), _MOST_RUNS_PER_DAG + 1))
    return runs if len(runs) <= _MOST_RUNS_PER_DAG else None


def _waiting_runs(pairing: Pairing, start: datetime, end: datetime) -> list[Run]:
    """Returns the waiting DAG's runs on the page, and those before and after it that take a run on the page."""
    own, upstream = _runs(pairing.own, start, end), _runs(pairing.upstream, start, end)
    if own is None or not upstream:
        return own or []
    reaching = pairing.runs_reaching(upstream[0].logical, upstream[-1].logical, end + _LOOK_AHEAD)
    return sorted({*own, *islice(reaching, 2 * _MOST_RUNS_PER_DAG)})


@cached
def _takes(pairing: Pairing, start: datetime, end: datetime) -> list[Take]:
    # Runs often share a window, which may hold a month of runs.
    by_window: dict[tuple[datetime, datetime], Row] = {}
    takes = []
    for run in _waiting_runs(pairing, start, end):
        window = pairing.window_of(run)
        if window not in by_window:
            by_window[window] = _taken(pairing, run)
        takes.append(Take(_timestamp(run.logical), _timestamp(run.due), *by_window[window]))
    return takes


@cached
def _packed_takes(pairing: Pairing, start: datetime, end: datetime) -> list[Series]:
    return _as_series(_takes(pairing, start, end))


def _taken(pairing: Pairing, run: Run) -> Row:
    """Returns the fields of a `Take` from `run_count` on, or none if the run takes nothing."""
    taken = pairing.awaited_by(run)
    if not taken:
        return ()
    oldest, newest = taken[0], taken[-1]
    deciding = oldest if pairing.rule.any_will_do else newest
    return len(taken), *map(_timestamp, (oldest.logical, oldest.due, newest.logical, newest.due, deciding.due))


def _closed_days(schedule: Schedule, start: datetime, end: datetime) -> Iterator[dict[str, object]]:
    """Yields the days, in the schedule's own zone, that its calendar has closed or does not know."""
    own_zone = zone(schedule.timezone)
    first, last = local_day(start, own_zone), local_day(end - INSTANT, own_zone)
    for day in (first + number * DAY for number in range((last - first).days + 1)):
        begins, ends = start_of_day(day, own_zone), start_of_day(day + DAY, own_zone)
        era = next((former for former in schedule.was if former.until and begins < former.until), schedule)
        if isinstance(era, CalendarSchedule) and (kind := _why_closed(era.calendar, day)):
            span = {"start": _timestamp(begins), "end": _timestamp(ends)}
            yield {"day": day.isoformat(), "kind": kind, "calendar": era.calendar.name, **span}


def _why_closed(calendar: Calendar, day: date) -> str | None:
    if calendar.seems_open(day):
        return "unknown" if day > calendar.through else None
    return "holiday" if day in calendar.holidays else "weekend"


def _deadlines(lowered: LoweredProject, dag_id: str, runs: Sequence[Run]) -> Iterator[dict[str, object]]:
    """Yields each of a DAG's deadlines, with a row for each run: its logical date, its start and its deadline."""
    if dag_id not in lowered.workflows:
        return
    workflow = lowered.workflows[dag_id].workflow
    margins = {
        margin.step.id if margin.step else "": margin
        for margin in margins_of(lowered.workflows[dag_id], lowered.workflows.get)
    }
    for step, spec in workflow.deadlines:
        step_id, own_zone = step.id if step else "", zone(workflow.spec.timezone)
        rows = (tuple(map(_timestamp, (run.logical, run.due, spec.by.of(run, own_zone)))) for run in runs)
        yield {"step": step_id, "margin": _margin_in_words(margins.get(step_id)), "rows": _as_series(rows)}


def _margin_in_words(margin: Margin | None) -> str:
    """Says how much time the last upstream run has, if the work waits for any."""
    if not (margin and margin.chain):
        return ""
    last_dag = margin.chain[-1][0].upstream.id
    return f"in the tightest run, {last_dag} starts {show_duration(margin.upstream_time)} before it"


def _as_series(rows: Iterable[Row]) -> list[Series]:
    """Packs each stretch of rows that go up in equal steps. Three months of an hourly DAG become one entry."""
    packed: list[Series] = []
    previous: Row = ()
    for row in rows:
        step = tuple(number - before for number, before in zip(row, previous or row, strict=True))
        if packed and (packed[-1][2] == 1 or packed[-1][1] == step):
            packed[-1] = (packed[-1][0], step, packed[-1][2] + 1)
        else:
            packed.append((row, (0,) * len(row), 1))
        previous = row
    return packed


def _timestamp(moment: datetime) -> int:
    """Returns a moment as the page has it: in whole seconds since 1970."""
    return int(moment.timestamp())


def _offsets_between(local_zone: tzinfo, first: int, last: int) -> list[tuple[int, int, str]]:
    """Returns each moment at which the zone's offset changes, with the new offset and a name such as BST.

    With these the page prints a date as the commands do, whatever zones the browser knows.
    """

    def clocks_at(moment: int) -> tuple[int, str]:
        local = datetime.fromtimestamp(moment, local_zone)
        return int((local.utcoffset() or timedelta()).total_seconds()), local.strftime("%Z")

    offsets = [(first, *clocks_at(first))]
    for start in range(first, last, _STRIDE):
        if clocks_at(start + _STRIDE) != clocks_at(start):
            stride = range(start, start + _STRIDE + 1)
            change = stride[bisect_left(stride, True, key=lambda moment: clocks_at(moment) != offsets[-1][1:])]
            offsets.append((change, *clocks_at(change)))
    return offsets
