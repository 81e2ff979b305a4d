"""Calendars, lists of crons, deadlines and `if_timed_out` in real Airflow."""

import os
import random
import time
from datetime import datetime, timedelta, timezone
from itertools import product

import pytest

from dagspec.analysis.schedules.airflow_crons import has_idle_runs
from dagspec.analysis.schedules.clock import clock_of
from tests.harness.business_days import random_business_pairs
from tests.harness.projects import compiled
from tests.harness.schedules import first_runs

PAIRS = int(os.environ.get("DAGSPEC_SCHEDULE_PAIRS", "40")) // 2
# Good Friday and Easter Monday. The calendar ends on a Thursday.
CALENDAR = {"holidays": ["2026-04-03", "2026-04-06"], "through": "2026-04-30"}
BANK = {"dagspec": {"calendars": {"bank": CALENDAR}}}
TIMING = {"schedule": {"calendar": "bank", "at": "18:00"}, "start": "2026-03-01", "catchup": True}
AS_TOLD = {"bash": 'exit "$CODE"', "env": {"CODE": "{{ dag_run.conf.get('exit', 0) }}"}}
AT_CLOCK_CHANGES = [
    ["45 2 * * *", "0 5 * * *"],
    ["45 2 * * *", "0 3 * * *"],
    ["0 * * * *", "30 2 * * *"],
    ["0 * * * 1-5", "30 12 * * 0"],
    ["0 2 * * *", "30 2 * * *", "0 2 * * 0"],
]


@pytest.mark.usefixtures("with_caches")
def test_airflow_ticks_at_every_run_and_the_worker_picks_what_the_build_does(airflow, tmp_path):
    files = random_business_pairs(random.Random(1), PAIRS)
    for number, (crons, start) in enumerate(product(AT_CLOCK_CHANGES, ["2026-03-20", "2026-10-15"])):
        files[f"edge{number}"] = {"schedule": crons, "timezone": "Europe/Berlin", "start": start, "tasks": {"t": {}}}
    lowered = compiled(tmp_path, files, airflow.installation.target).lowered
    airflow.deploy(files, store=False)
    clocks = {name: clock_of(workflow.timing.schedule) for name, workflow in lowered.project.workflows.items()}
    runs = {name: first_runs(clock, 20) for name, clock in clocks.items()}
    until = {name: min(some[-1].logical, some[0].logical + timedelta(days=40)) for name, some in runs.items()}
    request = {"until": {name: last.isoformat() for name, last in until.items()}, "stride": dict.fromkeys(runs, 23)}
    for name, theirs in airflow.script("timetable_runs.py", request).items():
        clock, ticks = clocks[name], [datetime.fromtimestamp(logical, timezone.utc) for logical, _ in theirs["runs"]]
        working = [tick for tick in ticks if not (has_idle_runs(clock.schedule) and clock.is_idle(tick))]
        assert working == [run.logical for run in runs[name] if run.logical <= until[name]], files[name]
        for sensor in lowered.sensors[name]:
            picks = [sensor.plan.pairing.awaited_by(clock.acting_run(tick, tick)) for tick in ticks[::23]]
            assert theirs["picks"][sensor.id] == [[run.logical.timestamp() for run in taken] for taken in picks]


def test_no_task_runs_on_a_closed_day_unless_someone_asks_for_a_run(airflow):
    tasks = {
        "setup": {"bash": "true"},
        "always": {"needs": "setup", "trigger_rule": "always", "bash": "true"},
        "after_all": {"needs": "setup", "trigger_rule": "all_done", "bash": "true"},
        "after_skips": {"needs": "setup", "trigger_rule": "all_skipped", "bash": "true"},
        "teardown": {"teardown_for": "setup", "bash": "true"},
    }
    airflow.deploy(BANK | {"flow": {**TIMING, "tasks": tasks}})
    closed = airflow.run("flow", "2026-04-03T18:00")
    assert (closed.state, closed.having("skipped") >= tasks.keys()) == ("success", True)
    for run in (airflow.run("flow", "2026-04-02T18:00"), airflow.trigger("flow", "2026-04-06T18:00")):
        assert tasks.keys() - run.having("success") == {"after_skips"}


def test_depends_on_past_looks_past_the_closed_days(airflow):
    airflow.deploy(BANK | {"flow": {**TIMING, "tasks": {"t": {**AS_TOLD, "depends_on_past": True}}}})
    assert airflow.run("flow", "2026-04-01T18:00").state == "success"
    assert airflow.run("flow", "2026-04-02T18:00", conf={"exit": 1}).state == "failed"
    assert [airflow.run("flow", f"2026-04-0{day}T18:00").state for day in (3, 6)] == ["success"] * 2
    tuesday = airflow.run("flow", "2026-04-07T18:00")
    assert (tuesday.tasks["t__past"], tuesday.tasks["t"]) == ("up_for_reschedule", None)
    airflow.installation.query("update task_instance set state = 'success' where state = 'failed'")
    assert airflow.resume(tuesday).tasks["t"] == "success"


def test_depends_on_past_on_a_calendar_does_not_wait_for_other_tasks(airflow):
    tasks = {
        "may_skip": {"bash": "true", "requires": {"there": {"expr": "true"}}},
        "t": {"needs": "may_skip", "bash": "true", "depends_on_past": True},
        "other": AS_TOLD,
        "after": {"needs": "other", "trigger_rule": "all_done"},
    }
    airflow.deploy(BANK | {"flow": {**TIMING, "tasks": tasks}})
    assert airflow.run("flow", "2026-04-01T18:00", conf={"exit": 1}).state == "failed"
    assert airflow.run("flow", "2026-04-02T18:00").tasks["t"] == "success"


def test_jinja_and_functions_know_the_days_around_a_run(airflow):
    days = "{{ previous_run_time.isoformat() }} {{ previous_business_day }} {{ next_business_day | ds_nodash }}"
    tasks = {
        "text": {"bash": f"echo {days}"},
        "function": {"python": "days.around"},
        "other": {"python": "days.other"},
        "check": {"requires": {"gap": {"expr": "(next_business_day - previous_business_day).days > 2"}}},
    }
    code = (
        "def around(next_business_day): return str(next_business_day)\n"
        "def other(**context): return str(context['previous_business_day'])"
    )
    airflow.deploy(BANK | {"flow": {**TIMING, "timezone": "Europe/Berlin", "tasks": tasks}, "days.py": code})
    run = airflow.run("flow", "2026-04-02T16:00")
    assert airflow.xcom(run, "text") == "2026-04-01T18:00:00+02:00 2026-04-01 20260407"
    assert (airflow.xcom(run, "function"), run.tasks["check"]) == ("2026-04-07", "success")
    assert airflow.xcom(run, "other") == "2026-04-01"
    last = airflow.run("flow", "2026-04-30T16:00")
    assert (last.tasks["function"], last.tasks["other"], "ends on 2026-04-30" in last.log) == (
        "failed",
        "success",
        True,
    )


def test_past_the_calendars_end_a_run_and_a_wait_for_it_fail(airflow):
    waiting = {"schedule": "0 19 * * *", "timetable": "trigger", "start": "2026-03-05"}
    tasks = {"t": {"waits_for": {"dag": "flow", "run": "latest"}}}
    airflow.deploy(BANK | {"flow": {**TIMING, "tasks": {"t": {"bash": "true"}}}, "down": {**waiting, "tasks": tasks}})
    assert [airflow.run(*run).state for run in [("flow", "2026-04-30T18:00"), ("down", "2026-04-30T19:00")]] == [
        "success"
    ] * 2
    for run in (airflow.run("down", "2026-05-01T19:00"), airflow.run("flow", "2026-05-01T18:00")):
        assert (run.state, run.tasks["t"], "move `through`" in run.log) == ("failed", "upstream_failed", True)


@pytest.mark.parametrize(
    ("task", "choice", "state"),
    [
        ({"wait_until": {"bash": "false"}}, "skip", "skipped"),
        ({"wait_until": {"bash": "false"}}, "fail", "failed"),
        ({"wait_until": {"bash": "exit 2"}}, "skip", "failed"),
        (None, "skip", "skipped"),
        (None, "fail", "upstream_failed"),
    ],
)
def test_a_sensor_that_gives_up(airflow, task, choice, state):
    keys = {"give_up_after": "1s", "poll": "1s", "if_timed_out": choice}
    daily = {"schedule": "@daily", "start": "2026-01-01"}
    task = task | keys if task else {"waits_for": {"dag": "up", **keys}}
    airflow.deploy({"up": {**daily, "tasks": {"t": {}}}, "flow": {**daily, "tasks": {"t": task}}})
    run = airflow.run("flow")
    if run.state == "running":
        time.sleep(1)
        run = airflow.resume(run)
    assert (run.tasks["t"], run.state) == (state, "success" if state == "skipped" else "failed")


def test_a_sensor_that_gives_up_on_the_work_of_a_period_skips_until_that_is_overdue(airflow):
    keys = {"give_up_after": "1s", "poll": "1s", "if_timed_out": "skip"}
    daily, undone = {"schedule": "@daily", "start": "2026-01-01"}, {"done_if": {"bash": "false"}}
    tasks = {
        "waits": {**undone, "waits_for": {"dag": "up", **keys}},
        "group": {**undone, "tasks": {"polls": {"wait_until": {"bash": "false"}, **keys}}},
        "done": {"done_if": {"bash": "true"}, "waits_for": {"dag": "up", **keys}},
        "optional": {"waits_for": {"dag": "up", **keys}},
        "lax": {**undone, "tasks": {"polls": {"wait_until": {"bash": "false"}, "allow_failure": True, **keys}}},
    }
    airflow.deploy({"up": {**daily, "tasks": {"t": {}}}, "flow": {**daily, "period": "month", "tasks": tasks}})
    runs = [airflow.run("flow", date) for date in ("2026-01-29", "2026-01-30")]
    time.sleep(1)
    earlier, last = map(airflow.resume, runs)
    names = ("waits", "group.polls", "done", "optional", "lax.polls")
    assert (earlier.state, {earlier.tasks[name] for name in names}) == ("success", {"skipped"})
    assert (last.state, *map(last.tasks.get, names)) == ("failed", "upstream_failed", "failed", *["skipped"] * 3)
    assert "since this is the last run of 2026-01" in runs[1].log + last.log


def deploy_with_deadline(airflow, tmp_path):
    alerts = "def page(context, to): print(context['exception'], file=open(to, 'a'))"
    deadline = {"at": "09:00", "on_miss": {"python": "alerts.page", "args": {"to": f"{tmp_path}/pages"}}}
    orders = {**TIMING, "tasks": {"extract": AS_TOLD, "load": {"needs": "extract", "bash": "true"}}}
    tasks = {"send": {"waits_for": "orders/load", "deadline": deadline, **AS_TOLD}, "other": {"bash": "false"}}
    airflow.deploy(BANK | {"orders": orders, "report": {**TIMING, "tasks": tasks}, "alerts.py": alerts})
    (tmp_path / "pages").touch()


def test_a_missed_deadline_says_why(airflow, tmp_path):
    deploy_with_deadline(airflow, tmp_path)
    dates = [f"2026-03-{day:02}T18:00" for day in (9, 10, 11, 12, 13)]
    for dag_id in ("orders", "report"):
        airflow.ask("pause", dag_id=dag_id, paused=False)
    for date, codes in zip(dates, [(1, 0), (0, 1), (0, 0), (None, 0)], strict=False):
        for dag_id, code in zip(("orders", "report"), codes, strict=True):
            if code is not None:
                airflow.run(dag_id, date, conf={"exit": code})
    states = [airflow.trigger("report__deadline", date).state for date in dates]
    assert states == ["failed", "failed", "success", "failed", "failed"]
    assert (tmp_path / "pages").read_text().splitlines() == [
        f"report/send of {day} March 18:00 has missed its deadline, 09:00 UTC on {day + 1} March: {why}."
        for day, why in [
            (9, "it failed waiting for orders/load of 9 March 18:00, which could not run after the failure of extract"),
            (10, "send failed"),
            (12, "it waits for orders/load of 12 March 18:00, which has no run yet"),
            (13, "Airflow has not created the run"),
        ]
    ]


def test_a_deadline_is_silent_about_closed_days_and_the_time_before_it_was_deployed(airflow, tmp_path):
    deploy_with_deadline(airflow, tmp_path)
    runs = [airflow.run("report__deadline", f"2026-04-0{day}T18:00") for day in (2, 3, 7)]
    assert [run.tasks["send"] for run in runs] == ["skipped", "skipped", "failed"]
    assert (tmp_path / "pages").read_text().count("\n") == 1
