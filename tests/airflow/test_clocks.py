"""The compiler's clock against Airflow's timetables, and build-time picks against the sensors' own."""

import os
import random
from contextlib import closing

import pytest

from dagspec.analysis.schedules.clock import clock_of, first_stall
from dagspec.analysis.schedules.inverse import inverse_of
from tests.harness.installation import Installation
from tests.harness.projects import compiled
from tests.harness.schedules import first_runs, random_pairs, with_moves
from tests.harness.stepper import Stepper

pytestmark = pytest.mark.usefixtures("with_caches")
PAIRS = int(os.environ.get("DAGSPEC_SCHEDULE_PAIRS", "40"))
TRICKY = ["30 2 * * *", "30 1 * * *", "0,30 2 * * *", "*/30 1-3 * * *", "0 * * * *", "0 * * * 1-5", "0 * 1 * *"]
AROUND_CHANGES = [("2026-02-27", 36), ("2026-10-28", 36), ("2026-03-08T03:10", 3), ("2026-11-01T23:30", 3)]


def tricky_crons(start, zone="America/New_York"):
    files = {}
    for number, cron in enumerate(TRICKY):
        for timetable in ("interval", "trigger"):
            timing = {"schedule": cron, "timezone": zone, "timetable": timetable, "start": start}
            tasks = {"t": {"waits_for": {"task": "t", "run": "previous", "count": 2}}}
            files[f"{timetable}{number}"] = {**timing, "catchup": True, "tasks": tasks, "x-ignore": ["stalling-cron"]}
    return files


def compare(airflow, tmp_path, files, days):
    lowered = compiled(tmp_path, files, airflow.installation.target).lowered
    airflow.deploy(files, store=False)
    runs = {name: first_runs(clock_of(one.timing.schedule), days) for name, one in lowered.project.workflows.items()}
    stride = {name: len(some) // 25 + 1 for name, some in runs.items()}
    until = {name: some[-1].logical.isoformat() for name, some in runs.items()}
    theirs = airflow.script("timetable_runs.py", {"until": until, "stride": stride})
    for name, ours in runs.items():
        assert [[run.logical.timestamp(), run.due.timestamp()] for run in ours] == theirs[name]["runs"], files[name]
        stall = first_stall(lowered.project.workflows[name].timing.schedule)
        expected = [stall.logical.timestamp()] if stall and stall in ours[:-1] else []
        assert [date for date in theirs[name]["stalls"] if date < ours[-1].logical.timestamp()][:1] == expected, files[
            name
        ]
        for sensor in lowered.sensors[name]:
            picks = [
                [one.logical.timestamp() for one in sensor.plan.pairing.awaited_by(run)]
                for run in ours[:: stride[name]]
            ]
            assert picks == theirs[name]["picks"][sensor.id], (files[name], files[sensor.plan.upstream.id])
    return lowered, runs


def test_random_schedules_have_airflows_runs_and_the_same_picks_on_the_worker(airflow, tmp_path):
    lowered, runs = compare(airflow, tmp_path, random_pairs(random.Random(1), PAIRS), days=12)
    compare_markers(airflow, lowered, runs)


def test_random_moves_have_airflows_runs_and_the_same_picks_and_markers_on_the_worker(airflow, tmp_path):
    rng = random.Random(18)
    files = with_moves(rng, random_pairs(rng, PAIRS // 2))
    lowered = compiled(tmp_path, files, airflow.installation.target).lowered
    airflow.deploy(files, store=False)
    schedules = {name: workflow.timing.schedule for name, workflow in lowered.project.workflows.items()}
    runs = {name: first_runs(clock_of(schedule), 12) for name, schedule in schedules.items()}
    asked = {name: some[:: len(some) // 25 + 1] for name, some in runs.items()}

    def era(schedule, end):
        every = getattr(schedule, "every", None)
        timing = {"cron": getattr(schedule, "cron", None), "every": every and every.total_seconds()}
        until = min(schedule.until.timestamp() if schedule.until else end, end)
        return timing | {"timezone": schedule.timezone, "timetable": schedule.timetable, "until": until}

    request = {
        name: {
            "eras": [era(its, runs[name][-1].logical.timestamp() + 1) for its in (*schedule.was, schedule)],
            "dates": [run.logical.timestamp() for run in asked[name]],
        }
        for name, schedule in schedules.items()
    }
    theirs = airflow.script("moved_runs.py", request)
    stalled = [name for name in runs if len(theirs[name]["runs"]) < len(runs[name])]
    assert len(stalled) <= len(runs) // 20
    for name, some in runs.items():
        ours = [[run.logical.timestamp(), run.due.timestamp()] for run in some]
        assert theirs[name]["runs"] == ours[: len(theirs[name]["runs"])], files[name]
        picks = [plan.pairing.awaited_by(run) for plan in lowered.plans[name] for run in asked[name]]
        assert theirs[name]["picks"] == [[run.logical.timestamp() for run in taken] for taken in picks], files[name]
    compare_markers(airflow, lowered, runs)


def compare_markers(airflow, lowered, runs):
    dates = {name: [run.logical for run in some[:: len(some) // 40 + 1]] for name, some in runs.items() if "up" in name}
    rendered = airflow.script(
        "marker_dates.py", {name: [one.timestamp() for one in some] for name, some in dates.items()}
    )
    for (plan,) in filter(None, lowered.plans.values()):
        formulas = inverse_of(plan.pairing) or ()
        expected = [[formula.apply(date).timestamp() for formula in formulas] for date in dates[plan.upstream.id]]
        assert rendered[plan.upstream.id] == expected, formulas


@pytest.mark.parametrize(("start", "days"), AROUND_CHANGES)
def test_crons_that_meet_a_clock_change_or_start_just_after_one(airflow, tmp_path, start, days):
    compare(airflow, tmp_path, tricky_crons(start), days)


@pytest.mark.airflow
def test_airflow_3_4_steps_crons_in_its_own_way(tmp_path):
    projects = [(tricky_crons(start), days) for start, days in AROUND_CHANGES]
    projects += [(tricky_crons(start, "Australia/Lord_Howe"), 6) for start in ("2026-04-02", "2026-10-01")]
    projects.append((random_pairs(random.Random(1), PAIRS), 12))
    with closing(Stepper(Installation("3.4", tmp_path / "home"))) as airflow:
        for number, (files, days) in enumerate(projects):
            compare(airflow, tmp_path / str(number), files, days)

    def runs_for(target):
        workflows = compiled(tmp_path / "both", tricky_crons("2026-10-28"), target).lowered.project.workflows
        return [first_runs(clock_of(workflow.timing.schedule), 36) for workflow in workflows.values()]

    assert runs_for("3.4") != runs_for("3.3")


def test_a_clock_change_of_half_an_hour(airflow, tmp_path):
    timing = {"schedule": "*/20 * * * *", "timezone": "Australia/Lord_Howe", "start": "2026-04-04"}
    lowered, _ = compare(
        airflow, tmp_path, {"flow": {**timing, "tasks": {"t": {}}, "x-ignore": ["stalling-cron"]}}, days=2
    )
    assert first_stall(lowered.project.workflows["flow"].timing.schedule)
