"""Reruns under a real scheduler: `dagspec clear`, Airflow 2's markers, and the run-slot deadlock."""

import json
import os
import signal
import subprocess

import pytest

from dagspec.tools.clear.chains import PAUSED_MARK
from tests.harness.ports import free_port
from tests.harness.projects import DAGSPEC

JANUARY = {"start": "2026-01-01", "catchup": True}
CHAINS = {
    "past": {"depends_on_past": True},
    "waiting": {"waits_for": {"task": "t", "poll": "4s", "if_failed": "wait"}},
}


def clear(stack, specs, target, at, *options, credentials=None, background=False):
    command = [*DAGSPEC, "clear", specs, target, "--at", at, "--airflow", str(stack.version), *options]
    env = os.environ | {"no_proxy": "127.0.0.1"} | (credentials or stack.credentials)
    if background:
        return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def apply(stack, specs, target, at, **options):
    return clear(stack, specs, target, at, "--url", stack.url, "--apply", **options)


def wait(dag, **rule):
    return {"dag": dag, "task": "t", "poll": "4s", **rule}


@pytest.fixture(scope="module")
def rollup(stack):
    """Hourly runs over a midnight that is also a month's end, with a daily and a monthly workflow on top."""
    hours = {"schedule": "@hourly", "start": "2026-01-31T22:00", "end": "2026-02-01T01:00", "catchup": True}
    days = {"schedule": "@daily", "start": "2026-01-31", "end": "2026-02-01", "catchup": True}
    months = {**JANUARY, "schedule": "@monthly", "end": "2026-02-01"}
    work, others = {"bash": "true"}, {"unrelated": {"bash": "true"}}
    specs = stack.deploy(
        {
            "hours": {**hours, "tasks": {"t": work}},
            "days": {**days, "tasks": {"t": {**work, "waits_for": wait("hours", run="latest", count="all")}, **others}},
            "months": {**months, "tasks": {"t": {**work, "waits_for": wait("days", run="latest", count="all")}}},
        }
    )
    for dag_id, count in {"hours": 4, "days": 2, "months": 2}.items():
        stack.unpause(dag_id)
        assert set(stack.finished(dag_id, count).values()) == {"success"}
    return specs


def rerun_by(stack, action):
    """The authors' tasks that run again after the action."""
    before = stack.tries("hours", "days", "months")
    action()
    for dag_id in ("hours", "days", "months"):
        assert set(stack.finished(dag_id, 2).values()) == {"success"}
    return {task for task, tries in stack.tries("hours", "days", "months").items() if tries != before[task]}


def test_apply_reruns_exactly_what_took_the_hour_and_in_order(stack, rollup):
    results = []
    assert (
        rerun_by(stack, lambda: results.append(clear(stack, rollup, "hours/t", "2026-01-31T23:00", "--url", stack.url)))
        == set()
    )
    assert rerun_by(stack, lambda: results.append(apply(stack, rollup, "hours/t", "2026-01-31T23:00"))) == {
        ("hours", "2026-01-31 23:00", "t"),
        ("days", "2026-01-31 00:00", "t"),
        ("months", "2026-01-01 00:00", "t"),
    }
    assert [result.returncode for result in results] == [0, 0]
    assert "[3/3] months" in results[1].stderr
    assert stack.password not in results[1].stdout + results[1].stderr
    hour, day, month = stack.times("hours", "t")[1], stack.times("days", "t")[0], stack.times("months", "t")[0]
    assert hour[1] <= day[0] < day[1] <= month[0]


def test_a_clear_in_airflow_itself_follows_the_markers_on_2_and_not_on_3(stack, rollup):
    run = list(stack.runs("hours"))[2]
    options = {"include_subdags": True} if stack.version == 2 else {}
    followed = {("days", "2026-02-01 00:00", "t"), ("months", "2026-02-01 00:00", "t")} if stack.version == 2 else set()
    assert rerun_by(stack, lambda: stack.clear("hours", run, "t", **options)) == {
        ("hours", "2026-02-01 00:00", "t"),
        *followed,
    }


def test_a_wrong_url_or_credential_gives_one_line(stack, rollup):
    def refusal(url, credentials):
        result = clear(stack, rollup, "hours/t", "2026-01-31T23:00", "--url", url, "--apply", credentials=credentials)
        assert (result.returncode, result.stderr.count("\n"), "s3cret-value" in result.stderr) == (1, 1, False)
        return result.stderr

    assert "refused the credentials" in refusal(stack.url, {"AIRFLOW_API_TOKEN": "s3cret-value"})
    assert "refused the credentials" in refusal(stack.url, stack.credentials | {"AIRFLOW_API_PASSWORD": "s3cret-value"})
    assert "cannot reach" in refusal(f"http://127.0.0.1:{free_port()}", None)
    assert "is this the address of Airflow" in refusal(f"{stack.url}/elsewhere", None)


def test_markers_and_paging_along_a_chain_of_thirty_runs(stack):
    tasks = {"t": {"waits_for": {"task": "t"}}, "unrelated": {}}
    specs = stack.deploy({"long": {**JANUARY, "schedule": "@hourly", "end": "2026-01-02T07:00", "tasks": tasks}})
    dates = [f"2026-01-0{1 + hour // 24}T{hour % 24:02}:00:00+00:00" for hour in range(32)]
    # Paused and marked by hand: this is about which tasks a clear reaches, not about running them.
    runs = [stack.api("POST", "/dags/long/dagRuns", logical_date=date)["dag_run_id"] for date in dates]
    planned = json.loads(clear(stack, specs, "long/t", dates[2], "--format", "json").stdout)["clear"]
    assert {row["logical_date"] for row in planned} == set(dates[2:])

    def cleared_by(action):
        stack.query("update task_instance set state = 'success' where dag_id = 'long'")
        stack.query("update dag_run set state = 'success' where dag_id = 'long'")
        action()
        return {
            (task, date)
            for run, date in zip(runs, dates, strict=True)
            for task, state in stack.tasks("long", run).items()
            if not state
        }

    expected = {(row["task"], row["logical_date"]) for row in planned}
    assert cleared_by(lambda: apply(stack, specs, "long/t", dates[2])) == expected
    if stack.version == 2:
        assert cleared_by(lambda: stack.clear("long", runs[2], "t", include_subdags=True)) == expected


def deadlock(stack, dag_id, link, fixed):
    """The first of four runs fails, the next two take both slots, and the first is cleared by hand."""
    task = {"bash": f"test {{{{ ds }}}} != 2026-01-01 || test -e {fixed}", **link}
    specs = stack.deploy(
        {dag_id: {**JANUARY, "schedule": "@daily", "end": "2026-01-04", "max_active_runs": 2, "tasks": {"t": task}}}
    )
    stack.unpause(dag_id)
    stack.wait_until(
        lambda: list(stack.runs(dag_id).values())[:3] == ["failed", "running", "running"], "the slots to fill"
    )
    fixed.touch()
    stack.clear(dag_id, next(iter(stack.runs(dag_id))), "t")
    return specs


def test_a_wait_on_the_previous_run_frees_its_slot_and_one_apply_fixes_the_chain(stack, tmp_path):
    specs = deadlock(stack, "stuck_waiting", CHAINS["waiting"], tmp_path / "fixed")
    stack.wait_until(
        lambda: list(stack.runs("stuck_waiting").values())[:2] == ["success", "failed"], "the slot to be freed"
    )
    assert "Giving up this run's slot" in stack.log("stuck_waiting", "wait__*")
    assert apply(stack, specs, "stuck_waiting/t", "2026-01-01").returncode == 0
    assert list(stack.finished("stuck_waiting", 4).values()) == ["success"] * 4


def test_depends_on_past_deadlocks_and_an_apply_fixes_it_even_after_a_kill(stack, tmp_path):
    specs = deadlock(stack, "stuck_past", CHAINS["past"], tmp_path / "fixed")
    loops = set()
    looked = "select max(last_scheduling_decision) from dag_run where dag_id = 'stuck_past'"
    stack.wait_until(lambda: loops.update(stack.query(looked)) or len(loops) > 5, "the scheduler to look a few times")
    assert list(stack.runs("stuck_past").values())[:3] == ["queued", "running", "running"]

    with apply(stack, specs, "stuck_past/t", "2026-01-01", background=True) as interrupted:
        assert "stopping it" in interrupted.stderr.readline() + interrupted.stderr.readline()
        interrupted.send_signal(signal.SIGKILL)
    assert apply(stack, specs, "stuck_past/t", "2026-01-01").returncode == 0
    assert list(stack.finished("stuck_past", 4).values()) == ["success"] * 4
    assert PAUSED_MARK not in json.dumps(stack.api("GET", "/dags/stuck_past/dagRuns"))
