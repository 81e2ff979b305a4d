"""Schedules that moved: the runs that `was` gives, what waits take around a move, and where markers lead."""

import json
import random
from datetime import datetime, timedelta, timezone

import pytest

from dagspec import compile_project
from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.inverse import inverse_of
from dagspec.runtime.wait_rules import pick
from tests.analysis.test_pairing import pair, plan_of, taken
from tests.harness.projects import codes, compiled, dagspec, write_files
from tests.harness.schedules import first_runs, random_pairs, with_moves

pytestmark = pytest.mark.usefixtures("with_caches")


def was(schedule, until="2026-03-10", **keys):
    return {"was": [{"schedule": schedule, "until": until, **keys}]}


def march(day_and_time):
    return datetime.fromisoformat(f"2026-03-{day_and_time}").replace(tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("now", "keys", "expected"),
    [
        ("0 5 * * *", was("0 3 * * *"), ["09 03:00", "10 05:00", "11 05:00"]),
        ("0 3 * * *", was("0 5 * * *"), ["09 05:00", "10 03:00", "11 03:00"]),
        # The old run covers the hours up to 03:00.
        ("@hourly", was("0 3 * * *"), ["09 03:00", "10 03:00", "10 04:00"]),
        ({"every": "10h"}, was("0 3 * * *"), ["09 03:00", "10 03:00", "10 13:00"]),
        ("0 3 * * *", {"was": {"timezone": "Asia/Tokyo", "until": "2026-03-10"}}, ["09 18:00", "10 03:00", "11 03:00"]),
        (
            "0 3 * * *",
            {"timetable": "trigger", **was("0 3 * * *", timetable="interval")},
            ["09 03:00", "11 03:00", "12 03:00"],
        ),
        (
            "0 7 * * *",
            {"was": [*was("0 5 * * *", "2026-03-11")["was"], *was("0 3 * * *")["was"]]},
            ["09 03:00", "10 05:00", "11 07:00"],
        ),
    ],
)
def test_the_runs_around_a_move(tmp_path, now, keys, expected):
    runs = plan_of(tmp_path, pair("0 6 * * *", now, {"catchup": False}, keys, run="latest")).pairing.upstream.between(
        march("09")
    )
    assert [f"{next(runs).logical:%d %H:%M}" for _ in expected] == expected


def test_a_wait_follows_a_move_on_either_side_and_keeps_its_ids(tmp_path):
    plain = compiled(tmp_path, pair("0 6 * * *", "0 5 * * *")).lowered
    files = pair("0 6 * * *", "0 5 * * *", was("0 4 * * *", "2026-03-20"), was("0 3 * * *"))
    plan = plan_of(tmp_path, files)
    dates = ["2026-03-09T04:00", "2026-03-10T04:00", "2026-03-20T06:00"]
    assert [taken(plan, date) for date in dates] == [["03-09 03:00"], ["03-10 05:00"], ["03-20 05:00"]]
    # Between the two moves the upstream was due an hour after the waiting run.
    assert plan.give_up_after == timedelta(hours=13)
    moved = compiled(tmp_path, files).lowered
    assert [list(dag.tasks) for dag in moved.dags.values()] == [list(dag.tasks) for dag in plain.dags.values()]
    assert plan_of(tmp_path, pair("0 6 * * *", "0 5 * * *", {}, was("@hourly"))).pairing.rule.run == "same_day"


def test_count_all_loses_no_run_at_a_move(tmp_path):
    files = pair("0 5 * * *", "@hourly", was("0 3 * * *"), run="latest", count="all")
    days = [taken(plan_of(tmp_path, files), date) for date in ("2026-03-09T03:00", "2026-03-10T05:00")]
    assert [(day[0], len(day)) for day in days] == [("03-09 03:00", 24), ("03-10 03:00", 26)]


def test_explain_and_clear_follow_the_past_of_an_external_dag(tmp_path):
    external = {"schedule": "0 5 * * *", "timetable": "interval", **was("0 3 * * *")}
    files = {"dagspec": {"external": {"up": external}}, "down": pair("0 6 * * *", None, was("0 7 * * *"))["down"]}
    shown = dagspec("explain", write_files(tmp_path, files), "down", "--at", "2026-03-09", "--runs", "2").out
    assert "was 0 7 * * * UTC, for logical dates before 2026-03-10 00:00 UTC" in shown
    assert ("the run of 2026-03-09 03:00" in shown, "the run of 2026-03-10 05:00" in shown) == (True, True)
    rows = json.loads(dagspec("clear", tmp_path, "up/t", "--at", "2026-03-09T03:00", "--format", "json").out)["clear"]
    assert {row["logical_date"][:16] for row in rows} == {"2026-03-09T03:00", "2026-03-09T07:00"}


def test_a_delta_must_hold_for_the_old_dates_too(tmp_path):
    assert codes(tmp_path, pair("0 6 * * *", "0 5 * * *", was("0 4 * * *"), was("0 3 * * *"), delta="1h")) == []
    files = pair("0 6 * * *", "0 5 * * *", {}, was("0 3 * * *"), delta="1h")
    (error,) = compile_project(write_files(tmp_path, files)).diagnostics
    assert (error.code, "run: same_day" in error.help, "that is delta" in error.help) == ("delta-misses", True, False)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"was": {"schedule": "@daily"}}, ["missing-key"]),
        ({"was": {"until": "2026-03-10"}}, ["missing-key"]),
        ({"was": "0 3 * * *"}, ["wrong-type"]),
        (was("@once"), ["invalid-value"]),
        (was(None), ["invalid-value"]),
        (was({"cron": "@daily", "assets": "a"}), ["invalid-value"]),
        (was("0 25 * * *"), ["invalid-cron"]),
        (was("@daily", "soon"), ["invalid-date"]),
        (was("@daily", timezone="Mars"), ["invalid-timezone"]),
        (was("0 23/2 * * *"), ["unportable-cron"]),
        ({"was": was("@daily")["was"] * 2}, ["invalid-date"]),
        ({"was": was("@daily")["was"] * 21}, ["limit"]),
        ({"catchup": False, **was({"every": "1d"})}, ["no-computable-runs"]),
        (was("@daily", "2025-01-01"), []),
        ({"end": "2026-02-01", **was("@daily")}, []),
    ],
)
def test_a_mistake_under_was_gives_one_message(tmp_path, keys, expected):
    assert codes(tmp_path, pair("0 6 * * *", "0 5 * * *", {}, keys)) == expected


@pytest.mark.parametrize(
    ("old", "new", "made", "wanted_by", "expected"),
    [
        # Deployed a day before `until`, and a day after.
        ("0 5 * * *", "0 3 * * *", ["07T05", "08T05", "09T03", "10T03"], "09T06", ["09 03:00"]),
        ("0 5 * * *", "0 3 * * *", ["08T05", "09T05", "10T05", "11T03"], "10T06", ["10 05:00"]),
        # The run is just missing: Airflow moved at `until`, has no run near it, or the date is far from it.
        ("0 5 * * *", "0 3 * * *", ["08T05", "09T05", "11T03"], "10T06", ["10 03:00"]),
        ("0 5 * * *", "0 3 * * *", [], "09T06", ["09 05:00"]),
        ("0 5 * * *", "0 3 * * *", ["07T05", "08T05", "09T03"], "02T06", ["02 05:00"]),
        # A pause before the move left a hole, and the old schedule went on after it.
        ("0 5 * * *", "0 3 * * *", ["07T05", "09T05", "10T03"], "08T06", ["08 05:00"]),
        # Every new date is an old one too. Airflow made nothing for the rest of the day of the move.
        ("0 */6 * * *", "@daily", ["08T18", "09T00", "09T06", "10T00"], "09T06", ["09 06:00"]),
    ],
)
def test_near_a_move_the_runs_that_airflow_made_decide(tmp_path, old, new, made, wanted_by, expected):
    pairing = plan_of(tmp_path, pair("0 6 * * *", new, {}, was(old), run="latest")).pairing
    run = pairing.own.at(march(wanted_by))
    existing = set(map(march, made)).intersection
    clock = pairing.upstream.as_it_moved(pairing.awaited_by(run), existing, march("20"))
    assert [f"{its.logical:%d %H:%M}" for its in pick(pairing.rule, run, pairing.own, clock)] == expected
    just_due = pairing.awaited_by(run)[-1].due + timedelta(minutes=1)
    assert pairing.upstream.as_it_moved(pairing.awaited_by(run), existing, just_due) is pairing.upstream


def test_the_extra_run_of_a_move_waits_as_a_run_of_the_new_schedule(tmp_path):
    pairing = plan_of(tmp_path, pair("0 5 * * *", "0 2 * * *", was("0 3 * * *"))).pairing
    extra = pairing.own.acting_run(march("09T05"), march("10T12"))
    assert (pairing.own.at(extra.logical), extra.due) == (None, march("10T05"))
    assert [run.logical for run in pairing.awaited_by(extra)] == [march("09T02")]


@pytest.mark.slow
def test_markers_and_the_inverse_lead_to_exactly_the_takers_of_random_moved_pairs(tmp_path):
    rng = random.Random(18)
    files = with_moves(rng, random_pairs(rng, 40))
    # Few pairs of rare calendars have exact markers, so most pairs get everyday schedules.
    for number in range(30):
        for spec in (files[f"up{number}"], files[f"down{number}"]):
            for timing in (spec, *spec.get("was", ())):
                timing["schedule"] = f"{rng.choice([0, 30])} {rng.choice([0, 2, 5, 23, '*/6', '*/12'])} * * *"
    lowered = compiled(tmp_path, files).lowered
    with_markers = 0
    for (plan,) in filter(None, lowered.plans.values()):
        pairing, formulas = plan.pairing, inverse_of(plan.pairing)
        own = first_runs(clock_of(pairing.own.schedule), 25)
        waiting_runs = {}
        for run in own:
            for upstream_run in pairing.awaited_by(run):
                waiting_runs.setdefault(upstream_run, []).append(run)
        with_markers += bool(formulas)
        for run in first_runs(pairing.upstream, 20):
            assert list(pairing.runs_waiting_for(run, own[-1].logical)) == waiting_runs.get(run, [])
            if formulas is not None:
                reached = {pairing.own.at(formula.apply(run.logical)) for formula in formulas}
                assert reached.intersection(own) == set(waiting_runs.get(run, [])), (plan.workflow.id, run)
    assert with_markers > 20
