"""A fan-out whose scheduler and workers are killed while it starts its children."""

import pytest

from tests.harness.stack import Stack

pytestmark = pytest.mark.scheduler
ITEMS = [f"table_{number}" for number in range(150)]
FILES = {
    "parent": {"tasks": {"all": {"fan_out": {"dag": "kid", "over": ITEMS, "poll": "10s"}}}},
    "kid": {"params": {"item": ""}, "max_active_runs": len(ITEMS), "tasks": {"t": {}}},
}
# By default a scheduler takes five minutes to look for the tasks of one that is gone.
SOON = {
    "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "2",
    "AIRFLOW__SCHEDULER__SCHEDULER_HEALTH_CHECK_THRESHOLD": "15",
}


def test_no_child_is_lost_or_doubled(version, tmp_path):
    with Stack(version, tmp_path, settings=SOON) as stack:
        stack.deploy(FILES)
        run = stack.trigger("parent")
        stack.wait_until(lambda: len(stack.runs("kid")) >= 10, "the first children", pause=0.005)
        stack.kill_scheduler_and_workers()
        assert len(stack.runs("kid")) < len(ITEMS)

        stack.start_scheduler()
        assert stack.finished("parent", 1) == {run: "success"}
        assert list(stack.runs("kid").values()) == ["success"] * len(ITEMS)
        assert sorted(run_id.split("__")[-2] for run_id in stack.runs("kid")) == sorted(ITEMS)
        assert (stack.xcom("parent", "all")["succeeded"], set(stack.tries("kid").values())) == (len(ITEMS), {1})
