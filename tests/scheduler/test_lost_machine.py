"""A fan-out whose scheduler and workers are killed while it starts its children."""

import pytest

from tests.harness.stack import Stack

pytestmark = pytest.mark.scheduler
ITEMS = [f"table_{number}" for number in range(150)]
FILES = {
    "parent": {"tasks": {"all": {"fan_out": {"dag": "kid", "over": ITEMS, "poll": "10s"}}}},
    "kid": {"params": {"item": ""}, "max_active_runs": len(ITEMS), "tasks": {"t": {}}},
}
# By default Airflow takes five minutes to notice a task whose worker is gone.
SOON = {
    2: {"ZOMBIE_DETECTION_INTERVAL": 2, "SCHEDULER_ZOMBIE_TASK_THRESHOLD": 15},
    3: {"TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": 2, "TASK_INSTANCE_HEARTBEAT_TIMEOUT": 15},
}


def test_no_child_is_lost_or_doubled(version, tmp_path):
    settings = {f"AIRFLOW__SCHEDULER__{name}": str(seconds) for name, seconds in SOON[version].items()}
    with Stack(version, tmp_path, settings=settings) as stack:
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
