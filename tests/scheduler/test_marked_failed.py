"""A run that someone marks failed still cleans up, and stays red."""

import pytest

WAITS = {"wait_until": {"file": "/no/such/file"}}
SHAPES = {
    "leaf": {"work": {"needs": "create", **WAITS}},
    "chain": {"work": {"needs": "create", **WAITS}, "publish": {"needs": "work", "bash": "true"}},
    "grouped": {"group": {"needs": "create", "tasks": {"work": WAITS}}},
}


@pytest.fixture(scope="module")
def waiting_runs(stack):
    around = {"create": {"bash": "true"}, "drop": {"teardown_for": "create", "bash": "true"}}
    stack.deploy({f"marked_{shape}": {"tasks": around | tasks} for shape, tasks in SHAPES.items()})
    return {shape: stack.trigger(f"marked_{shape}") for shape in SHAPES}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_run_ends_red_after_its_teardown(stack, waiting_runs, shape):
    dag_id, run_id = f"marked_{shape}", waiting_runs[shape]
    stack.wait_until(lambda: "up_for_reschedule" in stack.tasks(dag_id, run_id).values(), "the work to wait")
    stack.api("PATCH", f"/dags/{dag_id}/dagRuns/{run_id}", state="failed")
    stack.wait_until(lambda: stack.tasks(dag_id, run_id)["drop"] == "success", "the teardown")
    assert stack.finished(dag_id, 1) == {run_id: "failed"}
