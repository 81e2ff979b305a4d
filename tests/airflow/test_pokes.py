"""When a sensor pokes again, and what its log says meanwhile."""

import re
from datetime import datetime, timedelta, timezone

import pytest

HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)


def next_poke(airflow):
    """When Airflow last poked a sensor, and when it will poke it next."""
    (row,) = airflow.installation.query(
        "select end_date, reschedule_date from task_reschedule order by id desc limit 1"
    )
    return (datetime.fromisoformat(moment).replace(tzinfo=timezone.utc) for moment in row)


@pytest.mark.parametrize("due_in", [-HOUR, 40 * MINUTE, 5 * HOUR], ids=["past", "soon", "late"])
def test_it_sleeps_until_the_run_is_due_an_hour_at_most_and_then_polls(airflow, due_in):
    now = datetime.now(timezone.utc).replace(second=0, microsecond=0)
    due, start = now + due_in, now - 2 * HOUR
    up = {"schedule": "@once", "start": due.isoformat(), "tasks": {"t": {}}}
    wait = {"dag": "up", "task": "t", "poll": "3m"}
    airflow.deploy({"up": up, "down": {**up, "start": start.isoformat(), "tasks": {"t": {"waits_for": wait}}}})
    run = airflow.run("down", start.isoformat())

    poked, next_time = next_poke(airflow)
    expected = {-HOUR: poked + 3 * MINUTE, 40 * MINUTE: due, 5 * HOUR: poked + HOUR}[due_in]
    assert abs(next_time - expected) < MINUTE
    assert f"up/t of {due.isoformat()}: no run yet" in run.log
    assert (f"is due at {due.isoformat()}" in run.log, "The next poke is at" in run.log) == (due > now, True)


def test_a_wait_on_a_period_sleeps_between_the_runs_that_may_build_it(airflow):
    now = datetime.now(timezone.utc).replace(second=0, microsecond=0)
    # If a year ends between the two, the earlier run is the last of its period, and nothing is left to sleep for.
    earlier, later = now - 12 * HOUR, now + 12 * HOUR
    build = {"done_if": {"expr": "false"}, "requires": {"never": {"expr": "false"}}}
    cron = {"schedule": f"{later.minute} {later.hour} * * *", "timetable": "trigger", "start": earlier.isoformat()}
    wait = {"dag": "up", "task": "build", "run": "same_period", "if_failed": "wait"}
    airflow.deploy(
        {
            "up": {**cron, "period": "year", "tasks": {"build": build}},
            "down": {**cron, "tasks": {"t": {"waits_for": wait}}},
        }
    )

    def pause_of(run):
        poked, next_time = next_poke(airflow)
        assert run.sensor == "up_for_reschedule"
        return round((next_time - poked) / MINUTE)

    upstream = airflow.run("up", earlier.isoformat(), held=["build__done_if"])
    waiting = airflow.run("down", earlier.isoformat())
    assert pause_of(waiting) == 1
    airflow.resume(upstream)
    assert pause_of(airflow.resume(waiting)) == (60 if earlier.year == later.year else 1)


@pytest.mark.parametrize(("target", "found"), [({"task": "t"}, "1 not started"), ({}, "1 (running|unfinished)")])
def test_the_log_counts_the_awaited_runs_by_state(airflow, target, found):
    daily = {"schedule": "@daily", "start": "2026-01-01", "catchup": True}
    wait = {"dag": "up", "run": "latest", "count": 3, **target}
    airflow.deploy({"up": {**daily, "tasks": {"t": {}}}, "down": {**daily, "tasks": {"t": {"waits_for": wait}}}})
    airflow.run("up", "2026-01-01")
    airflow.run("up", "2026-01-02", held=["t"])
    (line,) = (line for line in airflow.run("down", "2026-01-03").log.splitlines() if "next poke" in line)
    assert all(re.search(words, line) for words in ("1 success", found, "1 no run yet")), line
