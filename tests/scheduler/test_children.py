"""Child runs under a real scheduler."""

from datetime import datetime

import pytest

ODD_ITEMS = ["注文", "two words", "../up", "{{ x }}", "a.sh"]
WORK = """
    from pathlib import Path

    def work(params, folder):
        if params["item"].startswith("bad") and not (Path(folder) / "mended").exists():
            raise RuntimeError("a bad item")
        return params["item"]

    def items(count):
        return [f"t{number}" for number in range(count)] * 2
"""


@pytest.fixture(scope="module")
def folder(stack, tmp_path_factory):
    """Each parent `fan_NAME` has a child `kid_NAME` of its own."""
    path = tmp_path_factory.mktemp("children")
    work = {"python": "child_work.work", "args": {"folder": str(path)}}
    slow = {"wait_until": {"file": f"{path}/never"}, "poll": "1h"}
    cases = {
        "odd": ({"over": [*ODD_ITEMS, ODD_ITEMS[0]]}, work),
        "none": ({"over": []}, work),
        "rerun": ({"over": ["good", "bad"]}, work),
        "staged": ({"over": ["a"], "poll": ["4s", "6s", "1h"], "give_up_after": "30s"}, slow),
        "deleted": ({"over": ["gone"], "max_failed": "all"}, slow),
        "paused": ({"over": ["a"]}, {}),
        "killed": ({"over": {"$output": "list"}}, {}),
    }
    files = {"child_work.py": WORK}
    for name, (fan_out, task) in cases.items():
        files[f"fan_{name}"] = {"tasks": {"all": {"fan_out": {"dag": f"kid_{name}", "poll": "4s", **fan_out}}}}
        files[f"kid_{name}"] = {"params": {"item": {"type": "string"}}, "max_active_runs": 30, "tasks": {"t": task}}
    files["fan_killed"]["tasks"]["list"] = {"python": "child_work.items", "args": {"count": 60}}
    limits = {"count_1": 1, "count_0": 0, "share_50": "50%", "share_49": "49%", "every": "all"}
    shared = {"dag": "kid_limits", "over": ["good", "bad too"], "poll": "4s"}
    files["fan_limits"] = {"tasks": {name: {"fan_out": shared | {"max_failed": most}} for name, most in limits.items()}}
    files["kid_limits"] = {"params": {"item": ""}, "tasks": {"t": {**work, "args": {"folder": "nowhere"}}}}
    single = {"dag": "kid_single", "conf": {"item": "{{ dag.dag_id }}"}, "wait": True, "poll": "4s"}
    files["one_trigger"] = {"tasks": {"go": {"trigger": single}}}
    files["kid_single"] = {
        "schedule": "@once",
        "start": "2026-01-01",
        "params": {"item": ""},
        "tasks": {"t": {"bash": "echo {{ ds }}"}},
    }
    stack.deploy(files)
    return path


def outcome(stack, name):
    (state,) = stack.finished(f"fan_{name}", 1).values()
    return state, stack.xcom(f"fan_{name}", "all")


def test_odd_items_arrive_unchanged_and_duplicates_once(stack, folder):
    stack.trigger("fan_odd")
    state, summary = outcome(stack, "odd")
    assert (state, summary["total"]) == ("success", len(ODD_ITEMS))
    assert sorted(stack.xcoms("kid_odd", "t")) == sorted(ODD_ITEMS)


def test_no_items_is_a_success(stack, folder):
    stack.trigger("fan_none")
    state, summary = outcome(stack, "none")
    assert (state, summary["total"], stack.runs("kid_none")) == ("success", 0, {})


def test_each_form_of_max_failed(stack, folder):
    run = stack.trigger("fan_limits")
    stack.finished("fan_limits", 1)
    passed = {task for task, state in stack.tasks("fan_limits", run).items() if state == "success"}
    assert passed == {"count_1", "share_50", "every"}
    assert stack.xcom("fan_limits", "count_0")["failed_items"] == ["bad too"]


def test_clearing_it_reruns_only_the_failed_children(stack, folder):
    run = stack.trigger("fan_rerun")
    assert outcome(stack, "rerun")[0] == "failed"
    (folder / "mended").touch()
    stack.clear("fan_rerun", run, "all")
    assert outcome(stack, "rerun")[0] == "success"
    tries = stack.query("select run_id, try_number from task_instance where dag_id = 'kid_rerun'")
    assert sorted((run_id.split("__")[-2], count) for run_id, count in tries) == [("bad", 2), ("good", 1)]


def test_polls_are_staged_and_the_last_is_cut_short_to_give_up_in_time(stack, folder):
    run = stack.trigger("fan_staged")
    sql = "select look.end_date, reschedule_date from task_reschedule look "
    sql += (
        "where dag_id = 'fan_staged'"
        if stack.version == 2
        else "join task_instance t on t.id = ti_id where dag_id = 'fan_staged'"
    )
    looks = stack.wait_until(lambda: (rows := stack.query(sql + " order by look.id"))[2:] and rows, "three looks")
    pauses = [
        round((datetime.fromisoformat(until) - datetime.fromisoformat(since)).total_seconds()) for since, until in looks
    ]
    assert pauses[:2] == [4, 6]
    assert pauses[2] <= 30
    state, summary = outcome(stack, "staged")
    assert (state, summary["unfinished_items"], stack.tasks("fan_staged", run)) == ("failed", ["a"], {"all": "failed"})


def test_a_deleted_child_is_reported_as_missing(stack, folder):
    stack.trigger("fan_deleted")
    (child,) = stack.wait_until(lambda: stack.runs("kid_deleted"), "the child run")
    stack.wait_until(lambda: stack.tasks("kid_deleted", child) == {"t": "up_for_reschedule"}, "the child to settle")
    # Airflow 3's API refuses to delete a run that is not over, and one that is over would end the fan-out.
    stack.query("delete from dag_run where dag_id = 'kid_deleted'")
    state, summary = outcome(stack, "deleted")
    assert (state, summary["missing_items"], stack.runs("kid_deleted")) == ("success", ["gone"], {})


def test_a_paused_child_fails_it_at_once_with_the_reason(stack, folder):
    stack.unpause("kid_paused", paused=True)
    stack.trigger("fan_paused")
    assert list(stack.finished("fan_paused", 1).values()) == ["failed"]
    assert "kid_paused is paused" in stack.log("fan_paused", "all")
    assert (stack.runs("kid_paused"), list(stack.tries("fan_paused").values())) == ({}, [1])


def test_a_launcher_that_is_killed_halfway_and_retried_creates_no_duplicate(stack, folder):
    stack.trigger("fan_killed")
    stack.wait_until(lambda: stack.runs("kid_killed"), "the first child", pause=0.005)
    stack.kill_task("fan_killed", "all")
    assert len(stack.runs("kid_killed")) < 60
    state, summary = outcome(stack, "killed")
    assert (state, summary["succeeded"], len(stack.runs("kid_killed"))) == ("success", 60, 60)


def test_a_single_trigger_is_as_safe_to_run_again(stack, folder):
    run = stack.trigger("one_trigger")
    stack.finished("one_trigger", 1)
    stack.clear("one_trigger", run, "go")
    assert list(stack.finished("one_trigger", 1).values()) == ["success"]
    assert [state for run_id, state in stack.runs("kid_single").items() if run_id.startswith("child__")] == ["success"]
