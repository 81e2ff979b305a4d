"""Schedules with several crons or a calendar have the runs, and their waits take the runs, that the manual says."""

import os
import random
from bisect import bisect_left
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from dagspec.analysis.schedules.airflow_crons import has_idle_runs
from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.inverse import inverse_of
from dagspec.runtime.calendars import CalendarEndedError
from tests.analysis.test_pairing import assert_exact_inverse, pair, plan_of, taken
from tests.harness.business_days import DAY, random_business_pairs, taken_by_walking, walk
from tests.harness.projects import codes, compiled

pytestmark = pytest.mark.usefixtures("with_caches")
PAIRS = int(os.environ.get("DAGSPEC_BUSINESS_PAIRS", "60"))
BANK = {"dagspec": {"calendars": {"bank": {"holidays": ["2026-04-03", "2026-04-06"], "through": "2199-12-31"}}}}
DAILY = {"calendar": "bank", "at": "18:00"}
CLOSE = {**DAILY, "day": -1, "of": "month"}


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed > 2)) for seed in range(PAIRS)])
def test_random_pairs_agree_with_a_walk_over_the_days(tmp_path, seed):
    files = random_business_pairs(random.Random(seed), 1)
    (plan,) = compiled(tmp_path, files, airflow=2 + seed % 2).lowered.plans["down0"]
    pairing, calendars, first = plan.pairing, files["dagspec"]["calendars"], date.fromisoformat(files["up0"]["start"])
    own, upstream = (walk(files[name], calendars, first - 800 * DAY, first + 400 * DAY) for name in ("down0", "up0"))
    for clock, walked in ((pairing.own, own), (pairing.upstream, upstream)):
        assert [run.due for run in clock.between(walked[0], walked[-1])] == walked
        ticks = clock_of(clock.schedule.in_airflow)
        assert all(ticks.at(moment) for moment in walked if moment >= clock.schedule.start)
    numbers = range(bisect_left(own, pairing.own.schedule.start), bisect_left(own, own[-1] - 3 * DAY))
    for number in numbers[:: len(numbers) // 400 + 1] or [len(own) - 1]:
        expected = taken_by_walking(
            files["down0"]["tasks"]["t"]["waits_for"],
            own[number - 1 : number + 1],
            upstream,
            ZoneInfo(files["down0"]["timezone"]),
        )
        expected = [moment for moment in expected if moment >= pairing.upstream.schedule.start]
        assert [run.logical for run in pairing.awaited_by(pairing.own.at(own[number]))] == expected


def test_after_a_long_weekend_the_latest_run_is_thursdays(tmp_path):
    plan = plan_of(tmp_path, BANK | pair({**DAILY, "at": "06:00"}, DAILY, run="latest", if_none="pass"))
    assert (taken(plan, "2026-03-30T06:00"), taken(plan, "2026-04-07T06:00")) == (["03-27 18:00"], ["04-02 18:00"])


def test_a_months_close_takes_that_months_business_days(tmp_path):
    april = taken(plan_of(tmp_path, BANK | pair(CLOSE, DAILY, run="latest", count="all")), "2026-04-30T18:00")
    assert (len(april), april[:3], april[-1]) == (20, ["04-01 18:00", "04-02 18:00", "04-07 18:00"], "04-30 18:00")


@pytest.mark.slow
def test_the_proof_goes_on_to_the_last_holiday(tmp_path):
    settings = {"dagspec": {"calendars": {"bank": {"holidays": ["2040-04-03"], "through": "2199-12-31"}}}}
    files = settings | pair("0 18 * * 1-5", DAILY, {"timetable": "trigger"}, delta="0s")
    assert codes(tmp_path, files) == ["delta-misses"]


@pytest.mark.parametrize(
    ("own", "upstream", "markers"), [({**DAILY, "at": "19:00"}, DAILY, 1), (DAILY, "0 6 * * *", None)]
)
def test_no_marker_leads_to_an_idle_run(tmp_path, own, upstream, markers):
    pairing = plan_of(tmp_path, BANK | pair(own, upstream, run="latest", if_none="pass")).pairing
    assert_exact_inverse(pairing, days=200)
    assert (inverse_of(pairing) and len(inverse_of(pairing))) == markers


def schedule_of(tmp_path, schedule, airflow=3, through="2199-12-31", **keys):
    files = {"dagspec": {"calendars": {"bank": {"through": through}}, "ignore": ["calendar-ends"]}}
    files["flow"] = {"schedule": schedule, "start": "2026-01-01", "tasks": {"t": {}}, **keys}
    return compiled(tmp_path, files, airflow).lowered.project.workflows["flow"].timing.schedule


@pytest.mark.parametrize(
    ("crons", "zone", "on_2", "idle_on"),
    [
        (["30 8 * * *", "0 17 * * *"], "UTC", "0,30 8,17 * * *", [2]),
        (["0 8 * * *", "0 17 * * *"], "Europe/Berlin", "0 8,17 * * *", []),
        (["0 8 * * 1-5", "0 10 * * SAT"], "UTC", "0 8,10 * * 1-5,SAT", [2]),
        (["45 2 * * *", "0 5 * * *"], "Europe/Berlin", "0,45 2-3,5-6 * * *", [2]),
        (["45 2 * * *", "0 3 * * *"], "Europe/Berlin", "0,45 2-3 * * *", [2, 3]),
    ],
)
def test_airflow_makes_idle_runs_only_where_its_timetables_leave_no_choice(tmp_path, crons, zone, on_2, idle_on):
    schedules = {airflow: schedule_of(tmp_path, crons, airflow, timezone=zone) for airflow in (2, 3)}
    assert schedules[2].airflow_crons == (on_2,)
    assert [airflow for airflow, schedule in schedules.items() if has_idle_runs(schedule)] == idle_on


@pytest.mark.parametrize(
    ("schedule", "through", "last_known"),
    [(DAILY, "2026-03-27", "2026-03-27"), (CLOSE, "2026-03-31", "2026-03-31"), (CLOSE, "2026-03-28", "2026-03-26")],
)
def test_runs_are_known_until_one_would_depend_on_a_day_past_through(tmp_path, schedule, through, last_known):
    clock = clock_of(schedule_of(tmp_path, schedule, through=through))
    clock.require_known(moment := datetime.fromisoformat(f"{last_known}T18:00+00:00"))
    with pytest.raises(CalendarEndedError, match=f"'bank' ends on {through}"):
        clock.require_known(moment + timedelta(days=1))
