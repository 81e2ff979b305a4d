"""Which upstream runs a run takes, on the cases that people have reported and those of a production estate."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from dagspec import compile_project
from dagspec.analysis.schedules.inverse import inverse_of
from tests.harness.projects import codes, compiled, dagspec, write_files
from tests.harness.schedules import first_runs, random_pairs

pytestmark = pytest.mark.usefixtures("with_caches")
NEW_YORK = {"timezone": "America/New_York"}
ESTATE = list(csv.DictReader(line for line in Path(__file__).with_name("estate_pairs.csv").open() if line[0] != "#"))


def pair(own, upstream, own_keys=None, upstream_keys=None, **wait):
    timing = {"start": "2026-01-01", "catchup": True}
    waits_for = {"dag": "up", "task": "t", **wait}
    return {
        "up": {"schedule": upstream, **timing, **(upstream_keys or {}), "tasks": {"t": {}}},
        "down": {"schedule": own, **timing, **(own_keys or {}), "tasks": {"t": {"waits_for": waits_for}}},
    }


def plan_of(folder, files):
    (plan,) = compiled(folder, files).lowered.plans["down"]
    return plan


def taken(plan, logical):
    run = plan.pairing.own.at(datetime.fromisoformat(logical if len(logical) > 16 else logical + "+00:00"))
    return [one.logical.strftime("%m-%d %H:%M") for one in plan.pairing.awaited_by(run)]


@pytest.mark.parametrize(
    ("upstream", "expected", "swapped", "right"),
    [("0 0,6,12,18 * * *", "06-01 06:00", "0s", "3h"), ("0 3,9,15,21 * * *", "06-01 09:00", "3h", "0s")],
)
def test_two_parents_three_hours_apart(tmp_path, upstream, expected, swapped, right):
    assert taken(plan_of(tmp_path, pair("0 3,9,15,21 * * *", upstream)), "2026-06-01T09:00") == [expected]
    (error,) = compile_project(write_files(tmp_path, pair("0 3,9,15,21 * * *", upstream, delta=swapped))).diagnostics
    assert (error.code, "run: latest" in error.help, f"delta: {right}" in error.help) == ("delta-misses", True, True)


@pytest.mark.parametrize(
    ("wait", "expected"),
    [
        ({"run": "latest"}, ["06-02 03:00"]),
        ({"run": "previous"}, ["06-02 02:00"]),
        ({"run": "same_day"}, ["06-02 22:00"]),
        ({"run": "same_logical_day"}, ["06-01 23:00"]),
        ({"run": "latest", "back": 2, "count": 2}, ["06-02 00:00", "06-02 01:00"]),
        ({"delta": "-2h"}, ["06-01 06:00"]),
    ],
)
def test_daily_on_hourly(tmp_path, wait, expected):
    assert taken(plan_of(tmp_path, pair("0 4 * * *", "@hourly", **wait)), "2026-06-01T04:00") == expected


@pytest.mark.parametrize(
    "files",
    [
        pair("0 4 * * *", "@hourly"),
        pair("@weekly", "@daily"),
        pair("@daily", "@weekly"),
        pair("@daily", "@daily", NEW_YORK),
        pair("0 4 * * *", "0 17 * * *"),
        pair("0 4 * * 1-5", "0 2 * * *"),
        pair("0 4 * * *", "0 2 * * 1-5"),
        pair("0 5,11,17,23 * * *", "0 0,6,12,18 * * *"),
        pair("0 */6 * * *", "@hourly"),
        pair("@daily", "@daily", count=2),
    ],
)
def test_where_no_answer_is_plain_run_is_required(tmp_path, files):
    assert codes(tmp_path, files) == ["ambiguous-wait"]


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        (pair("0 4 * * 1-5", "0 16 * * 1-5"), "same_day"),
        (pair("0 4 1 * *", "@monthly"), "same_day"),
        (pair("0 3,9,15,21 * * *", "0 */6 * * *", NEW_YORK, NEW_YORK), "latest"),
        (pair({"every": "6h"}, "0 */6 * * *"), "latest"),
        (pair("@daily", "@once"), "once"),
        (pair("@once", "@once"), "once"),
    ],
)
def test_where_one_answer_is_plain_it_is_taken(tmp_path, files, rule):
    assert plan_of(tmp_path, files).pairing.rule.run == rule


def test_a_later_run_of_the_same_day_forces_a_wait(tmp_path):
    plan = plan_of(tmp_path, pair("0 4 * * *", "0 14 * * *"))
    assert (taken(plan, "2026-06-01T04:00"), plan.give_up_after) == (["06-01 14:00"], timedelta(hours=22))
    assert "can start 10h after this one" in dagspec("explain", tmp_path, "down").out
    assert codes(tmp_path, pair("0 4 * * *", "0 14 * * *", give_up_after="6h")) == ["gives-up-too-soon"]


def test_count_all_follows_month_lengths_and_clock_changes(tmp_path):
    monthly = plan_of(tmp_path, pair("@monthly", "@daily", run="latest", count="all"))
    assert [len(taken(monthly, f"{month}-01T00:00")) for month in ("2026-01", "2026-02", "2028-02", "2026-04")] == [
        31,
        28,
        29,
        30,
    ]
    daily = plan_of(tmp_path, pair("@daily", "@hourly", NEW_YORK, run="latest", count="all"))
    days = ("2026-03-07T00:00-05:00", "2026-03-08T00:00-05:00", "2026-11-01T00:00-04:00")
    assert [len(taken(daily, day)) for day in days] == [24, 23, 25]


def test_runs_outside_the_upstreams_life_are_dropped(tmp_path):
    life = {"start": "2026-01-30", "end": "2026-02-02"}
    plan = plan_of(tmp_path, pair("@monthly", "@daily", None, life, run="latest", count="all"))
    assert [len(taken(plan, f"2026-0{month}-01T00:00")) for month in (1, 2, 3)] == [2, 2, 0]


@pytest.mark.parametrize(
    "files",
    [
        pair("@daily", "0 5 * * *", NEW_YORK, delta="0s"),
        pair("0 0 1 * *", "0 0 1 * *", delta="31d"),
        pair("0 0 1 3 *", "0 0 28 2 *", delta="1d"),
        pair("* * * * *", "* * * * 1-6", delta="0s"),
    ],
    ids=["clock change", "short month", "leap day", "Sundays"],
)
def test_a_delta_that_misses_only_later_is_refused(tmp_path, files):
    assert codes(tmp_path, files) == ["delta-misses"]


@pytest.mark.parametrize("row", ESTATE, ids=lambda row: " on ".join(list(row.values())[:2]))
def test_the_pairs_of_a_production_estate(tmp_path, row):
    wait = {key: int(row[key]) if key == "back" else row[key] for key in ("run", "back", "delta") if row[key]}
    pairing = plan_of(tmp_path, pair(row["own"], row["upstream"], None, {"start": "2025-01-01"}, **wait)).pairing
    for run in first_runs(pairing.own, days=2):
        assert [one.logical for one in pairing.awaited_by(run)] == [
            run.logical - timedelta(seconds=int(row["seconds"]))
        ]


def test_dags_may_wait_for_each_other_unless_a_run_comes_to_wait_for_itself(tmp_path):
    def mutual(first, **wait):
        files = pair("@daily", "@daily")
        files["up"]["tasks"] = {"t": {}, first: {"waits_for": {"dag": "down", "task": "t", "if_none": "pass", **wait}}}
        return [code for code in codes(tmp_path, files) if code != "long-wait"]

    assert mutual("other") == mutual("t", run="previous") == []
    assert mutual("t") == mutual("t", delta="-1d") == ["wait-cycle"]


def assert_exact_inverse(pairing, days):
    runs = first_runs(pairing.own, days)
    waiting_runs = {}
    for run in runs:
        for one in pairing.awaited_by(run):
            waiting_runs.setdefault(one, set()).add(run.logical)
    dates, formulas = {run.logical for run in runs}, inverse_of(pairing)
    upstream_runs = first_runs(pairing.upstream, days)
    for one in upstream_runs if formulas else ():
        assert {formula.apply(one.logical) for formula in formulas} & dates == waiting_runs.get(one, set())
    for one in upstream_runs[:: len(upstream_runs) // 15 + 1]:
        assert {run.logical for run in pairing.runs_waiting_for(one, runs[-1].logical)} == waiting_runs.get(one, set())
    return formulas


@pytest.mark.parametrize(
    ("own", "upstream", "wait"),
    [
        ("0 9 * * *", "0 6 * * 1", {}),
        ("0 9 * * *", "0 6 * * *", {"back": 5}),
        ("0 9 * * 3", "0 6 * * *", {"count": "all"}),
    ],
)
def test_markers_of_a_wait_that_looks_far_back_across_a_clock_change(tmp_path, own, upstream, wait):
    files = pair(own, upstream, {}, {"timezone": "Europe/Berlin"}, run="latest", if_none="pass", **wait)
    assert assert_exact_inverse(plan_of(tmp_path, files).pairing, days=800)


# Of the 40 pairs, 28 get no markers, since no 32 are exact, and only their waiting runs are compared. That is the cap:
# a seed may join this set of the others, and none may leave it.
SEEDS_WITH_MARKERS = {0, 5, 6, 8, 10, 15, 17, 23, 26, 30, 36, 38}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_markers_and_takers_are_exactly_the_inverse_of_random_waits(tmp_path, seed):
    (plan,) = compiled(tmp_path, random_pairs(random.Random(seed), 1)).lowered.plans["down0"]
    assert (assert_exact_inverse(plan.pairing, days=400) is not None) == (seed in SEEDS_WITH_MARKERS)


@pytest.mark.parametrize(
    ("files", "markers"),
    [
        (pair("@daily", "@hourly", NEW_YORK, run="latest", count="all"), 1),
        (pair("@monthly", "@daily", run="latest", count="all"), 1),
        (pair("@hourly", "@daily", run="latest", if_none="pass"), 24),
        (pair("@daily", "@monthly", run="latest", if_none="pass"), 31),
        (pair("0 4 * * *", "0 2 * * *", NEW_YORK, NEW_YORK, back=7, if_none="pass"), 1),
        (pair("*/15 * * * *", "@daily", run="latest", if_none="pass"), 0),
    ],
)
def test_usual_waits_get_few_markers_and_none_where_32_cannot_be_exact(tmp_path, files, markers):
    assert len(assert_exact_inverse(plan_of(tmp_path, files).pairing, days=800 if markers else 3) or ()) == markers
    assert ("more than 32 markers" in dagspec("explain", tmp_path, "down").out) == (not markers)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("own", "upstream", "unit", "markers"),
    [
        ("0 6 * * *", "0 6 * * *", "month", 31),
        ("0 6 * * *", "*/30 * * * *", "week", 7),
        ("0 */6 * * *", "0 * * * *", "day", 4),
    ],
)
def test_where_many_runs_each_take_a_whole_period_the_inverse_is_exact(tmp_path, own, upstream, unit, markers):
    keys = {"period": unit, **NEW_YORK}
    files = pair(own, upstream, keys, keys, run="same_period", if_none="pass")
    files["up"]["tasks"]["t"] = {"done_if": {"file": "/done/{{ period.key }}"}, "bash": "build"}
    assert len(assert_exact_inverse(plan_of(tmp_path, files).pairing, days=365)) == markers
