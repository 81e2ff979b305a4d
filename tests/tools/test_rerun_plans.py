"""The plans of `clear` and `backfill`, which need no Airflow."""

import json
import random
from collections import Counter
from datetime import datetime

import pytest

from dagspec.analysis.schedules.clock import clock_of
from dagspec.client.api.records import TaskInstance
from dagspec.tools.clear.plan import Instance, plan_clearing
from dagspec.tools.clear.scheduler_races import started_early
from tests.harness.projects import SPECS, compiled, dagspec, write_files
from tests.harness.schedules import first_runs, random_pairs, with_moves
from tests.harness.situations import days

MARCH = days(1, 31, catchup=True)


def cleared(specs, target, *options):
    result = dagspec("clear", specs, target, *options, "--format", "json")
    assert result.code == 0, result.err
    return [(row["dag"], row["logical_date"][8:13], row["task"]) for row in json.loads(result.out)["clear"]]


def filled(specs, dag_id, first, last, *options):
    dates = ["--from", f"2026-03-{first}", "--to", f"2026-03-{last}"]
    result = dagspec("backfill", specs, dag_id, *dates, *options, "--format", "json")
    assert result.code == 0, result.err
    return [(row["dag"], row["logical_date"][8:13]) for row in json.loads(result.out)["runs"]]


def on(dag, **rule):
    return {"tasks": {"t": {"waits_for": {"dag": dag, "task": "t", **rule}}}}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("clear child/merg --at 2026-03-01T03:00", "did you mean"),
        ("clear child --at 2026-03-01T04:00", "the nearest are"),
        ("clear child --at 2026-03-01T03:00 --apply", "needs --url"),
        ("clear child --run some_id", "needs --url"),
        ("clear child --from 2026-03-01", "needs --to"),
        ("clear child --from 2026-03-01 --to 2026-03-05 --until 2026-03-02", "is before --to"),
        ("backfill child --from 2026-03-02 --to 2026-03-01", "is before --from"),
        ("backfill child --from 2020-03-01 --to 2020-03-02", "the nearest is"),
        ("backfill child --from soon --to 2026-03-02", "is not a date"),
        ("backfill child --from 2026-03-01 --to 2026-03-02 --apply", "needs --url"),
        ("backfill refresh_table --from 2026-03-01 --to 2026-03-02", "has no schedule"),
        ("backfill hourly_totals --from 2026-03-01 --to 2199-01-01T00:00", "more than 100,000 runs"),
        ("why chil --url http://127.0.0.1", "did you mean"),
        ("why child --at soon --url http://127.0.0.1", "is not a date"),
    ],
)
def test_a_wrong_call_is_one_line(call, words):
    command, *rest = call.split()
    result = dagspec(command, SPECS, *rest)
    assert (result.code, result.err.count("\n"), result.out, words in result.err) == (2, 1, "", True)


def test_a_clear_follows_depends_on_past_and_waits_up_to_until():
    rows = cleared(SPECS, "hourly_totals/total", "--at", "2026-03-09T22:00", "--until", "2026-03-10T00:00")
    assert [date for _, date, task in rows if task == "total"] == ["09T22", "09T23", "10T00"]
    assert ("daily_report", "09T01", "report") in rows
    assert not any(task == "extract" for _, _, task in rows)


def test_a_clear_sets_up_again_what_was_torn_down(tmp_path):
    tasks = {"create": {"id": "make"}, "work": {"needs": "create", "bash": "x"}, "drop": {"teardown_for": "create"}}
    rows = cleared(write_files(tmp_path, {"flow": {**MARCH, "tasks": tasks}}), "flow/work", "--at", "2026-03-01")
    assert {task for _, _, task in rows} >= {"make", "work", "drop"}


def test_a_clear_starts_from_a_range_and_takes_the_names_that_are_written(tmp_path):
    members = {"load": {"id": "load_v1", "requires": {"a": {"file": "/a"}}}, "check": {"needs": "load"}}
    files = {
        "dagspec": {"markers": False},
        "up": {**days(1, 31, "0 3 * * *"), "tasks": {"t": {"id": "stage", "tasks": members}, "other": {}}},
        "down": {**days(1, 31, "0 4 * * *"), **on("up", if_skipped="pass")},
    }
    specs = write_files(tmp_path, files)
    rows = cleared(specs, "up/t.load", "--from", "2026-03-02", "--to", "2026-03-03")
    assert [row[:2] for row in rows if row[2] in {"load_v1", "t"}] == [
        *[("up", "02T03"), ("up", "03T03"), ("down", "02T04"), ("down", "03T04")]
    ]
    names = ["t", "t.load", "load_v1", "t.load/requires/a"]
    firsts = [cleared(specs, f"up/{name}", "--at", "2026-03-02")[0][2] for name in names]
    assert firsts == ["load_v1__requires__a", "load_v1", "load_v1", "load_v1__requires__a"]


def test_a_day_after_until_includes_its_run_and_a_day_of_many_runs_needs_a_time(tmp_path):
    specs = write_files(
        tmp_path, {"flow": {**days(1, 31, "0 3 * * *", catchup=False), "tasks": {"t": {"depends_on_past": True}}}}
    )
    assert [len(cleared(specs, "flow", "--at", "2026-03-05", "--until", f"2026-03-0{day}")) for day in (5, 7)] == [1, 3]
    assert "That day has 4 runs" in dagspec("clear", SPECS, "child", "--at", "2026-03-05").err


@pytest.mark.usefixtures("with_caches")
def test_a_clear_follows_a_chain_and_a_wait_into_the_extra_run_of_a_move(tmp_path):
    moved = {**days(1, 31, "0 5 * * *"), "was": {"schedule": "0 3 * * *", "until": "2026-03-10"}}
    files = {
        "up": {**days(1, 31, "0 2 * * *"), "tasks": {"t": {}}},
        "waiting": {**moved, **on("up")},
        "chain": {**moved, "catchup": False, "tasks": {"t": {"depends_on_past": True}}},
    }
    lowered = compiled(tmp_path, files).lowered

    def run(dag_id, date):
        return clock_of(lowered.project.workflows[dag_id].timing.schedule).made_at(
            datetime.fromisoformat(f"{date}+00:00")
        )

    extra = {dag_id: [run(dag_id, "2026-03-09T05:00")] for dag_id in ("waiting", "chain")}
    starts = [
        Instance("up", run("up", "2026-03-09T02:00"), "t"),
        Instance("chain", run("chain", "2026-03-09T03:00"), "t"),
    ]
    batches = plan_clearing(lowered, starts, run("chain", "2026-03-10T05:00").logical, extra)
    assert [f"{batch.logical_date:%d %H}" for batch in batches if batch.dag == "chain"] == ["09 03", "09 05", "10 05"]
    assert [f"{batch.logical_date:%d %H}" for batch in batches if batch.dag == "waiting"] == ["09 03", "09 05"]


def test_a_clear_takes_back_what_the_later_runs_of_a_period_found_done(tmp_path):
    build = {"done_if": {"file": "/built"}, "bash": "build", "id": "build_v2"}
    files = {
        "maker": {"schedule": "@daily", "start": "2026-03-01", "period": "month", "tasks": {"t": build}},
        "user": {**days(28, 28), **on("maker", run="same_period", if_skipped="fail")},
    }
    rows = cleared(write_files(tmp_path, files), "maker/t", "--at", "2026-03-28")
    # The run of the 31st is due in April.
    assert [date for _, date, task in rows if task == "build_v2__done_if"] == ["29T00", "30T00"]
    assert rows[-1] == ("user", "28T00", "t")


@pytest.fixture
def rollup(tmp_path):
    files = {
        "hours": {**days(1, 31, "0 */6 * * *", catchup=True), "tasks": {"t": {"waits_for": {"task": "t"}}}},
        "days": {**MARCH, **on("hours", run="latest", count="all")},
        "lasts": {**MARCH, **on("hours", run="latest")},
        "weeks": {**days(2, 31, "0 0 * * 1"), **on("days", run="latest", count="all")},
    }
    return write_files(tmp_path, files)


def test_a_backfill_goes_upstream_downstream_or_both(rollup):
    def counts(dag_id, *options):
        return Counter(dag for dag, _ in filled(rollup, dag_id, "10", "11", *options))

    assert counts("days") == {"days": 2}
    assert counts("days", "--upstream") == {"hours": 8, "days": 2}
    assert counts("days", "--downstream") == {"days": 2, "weeks": 1}
    assert counts("days", "--upstream", "--downstream") == {"hours": 28, "days": 7, "weeks": 1}
    assert counts("hours", "--downstream") == {"hours": 5, "days": 2, "lasts": 1, "weeks": 1}


def test_a_wait_on_its_own_past_fills_gaps_and_names_what_lies_before(rollup):
    assert [date for dag, date in filled(rollup, "lasts", "10", "11", "--upstream") if dag == "hours"] == [
        *["10T18", "11T00", "11T06", "11T12", "11T18"]
    ]
    remarks = dagspec("backfill", rollup, "lasts", "--from", "2026-03-10", "--to", "2026-03-11", "--upstream").err
    assert "hours/t in the run of 2026-03-10 12:00 UTC" in remarks


def test_a_last_day_with_a_run_at_midnight_means_that_run_and_says_so(rollup):
    result = dagspec("backfill", rollup, "hours", "--from", "2026-03-10", "--to", "2026-03-10")
    assert (result.out.splitlines()[-1], "write --to 2026-03-10T18:00" in result.err) == ("1 run", True)


def test_dags_that_wait_for_each_other_stay_within_the_dates(tmp_path):
    files = {"a": {**MARCH, **on("b", run="previous", if_none="pass")}, "b": {**MARCH, **on("a")}}
    assert filled(write_files(tmp_path, files), "b", "10", "11", "--upstream") == [
        *[("a", "10T00"), ("b", "10T00"), ("a", "11T00"), ("b", "11T00")]
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("with_caches")
def test_every_run_comes_once_and_after_those_that_it_takes_in_random_moved_pairs(tmp_path):
    rng = random.Random(2)
    for number in range(20):
        files = with_moves(rng, random_pairs(rng, 1))
        files["dagspec"]["markers"] = False
        (wait,) = compiled(tmp_path / str(number), files).lowered.plans["down0"]
        asked = first_runs(wait.pairing.own, 10)
        dates = ["--from", asked[0].logical.isoformat(), "--to", asked[-1].logical.isoformat()]
        result = dagspec("backfill", tmp_path / str(number), "down0", *dates, "--upstream", "--format", "json")
        rows = [(row["dag"], datetime.fromisoformat(row["logical_date"])) for row in json.loads(result.out)["runs"]]
        place = {row: index for index, row in enumerate(rows)}
        links = [
            (("up0", its.logical), ("down0", run.logical)) for run in asked for its in wait.pairing.awaited_by(run)
        ]
        assert sorted(rows) == sorted({*(first for first, _ in links), *(("down0", run.logical) for run in asked)})
        assert all(place[first] < place[second] for first, second in links)


@pytest.mark.parametrize(("rule", "expected"), [("all_done", ["report"]), ("one_success", [])])
def test_a_task_that_started_before_its_cleared_need_is_over_is_found(tmp_path, rule, expected):
    tasks = {"load": {"bash": "x"}, "other": {"bash": "x"}}
    tasks["report"] = {"needs": ["load", "other"], "trigger_rule": rule, "bash": "x"}
    dag = compiled(tmp_path, {"flow": {"tasks": tasks}}).lowered.dags["flow"]

    def found(**states):
        instances = {name: [TaskInstance("run", name, -1, state, 1, None, None, "")] for name, state in states.items()}
        return started_early(["load", "report"], dag, instances)

    assert found(load=None, other="success", report="running") == expected
    assert found(load="success", other="success", report="running") == found(load="running", report=None) == []
