"""The reference workflows under a real scheduler. They get an end, catchup and short polls, so that they finish."""

import json
from itertools import pairwise

import pytest
import yaml

from tests.harness.projects import SPECS


@pytest.fixture(scope="module")
def data(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name in ("a", "b", "c", "vendor"):
        (folder / name).mkdir()
    paths = [path for path in SPECS.glob("*.yaml") if path.stem != "dagspec"]
    specs = {one.get("id", path.stem): one for path in paths for one in yaml.safe_load_all(path.read_text())}
    ends = {"monthly_c": "2026-01-03T06:00", "hourly_totals": "2026-01-01T03:00", "refresh_tables": "2026-01-01T02:00"}
    for dag_id, spec in specs.items():
        del spec["tests"]
        if "schedule" in spec:
            spec |= {"start": "2026-01-01", "end": ends.get(dag_id, "2026-01-01T09:00"), "catchup": True}
    specs["hourly_totals"]["tasks"]["compare_with_last_hour"]["waits_for"]["poll"] = "4s"
    specs["child"]["tasks"]["merge"]["waits_for"] = [{"dag": f"parent_{p}", "task": "load", "poll": "4s"} for p in "ab"]
    specs["refresh_tables"]["tasks"]["refresh"]["fan_out"]["poll"] = "4s"
    stack.deploy({"dagspec": {"vars": {"data": str(folder)}}, **specs})
    return folder


def test_the_monthly_workflow_builds_c_once(stack, data):
    for name in ("a", "vendor"):
        (data / name / "2026-01").write_text(name)
    stack.unpause("monthly_c")
    runs = stack.finished("monthly_c", 3)
    assert list(runs.values()) == ["success"] * 3
    assert [stack.tasks("monthly_c", run)["build_c"] for run in runs] == ["success", "skipped", "skipped"]
    assert (data / "c" / "2026-01").read_text() == "avendor"


def test_the_hourly_chain_passes_its_first_run_and_keeps_order(stack, data):
    stack.unpause("hourly_totals")
    assert list(stack.finished("hourly_totals", 4).values()) == ["success"] * 4
    totals, comparisons = stack.times("hourly_totals", "total"), stack.times("hourly_totals", "compare_with_last_hour")
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(totals))
    assert all(total[1] <= comparison[0] for total, comparison in zip(totals, comparisons[1:], strict=False))


def test_the_child_waits_for_the_right_run_of_each_parent_and_then_triggers(stack, data):
    stack.unpause("child", "parent_b")

    def only_a_is_awaited():
        runs = [sorted(stack.tasks("child", run).items()) for run in stack.runs("child")]
        sensors = [[state for task, state in tasks if task.startswith("wait__")] for tasks in runs]
        return sensors == [["up_for_reschedule", "success"]] * 2

    stack.wait_until(only_a_is_awaited, "the child to wait for parent_a alone")
    stack.unpause("parent_a")
    runs = stack.finished("child", 2)
    assert list(runs.values()) == list(stack.finished("announcement", 2).values()) == ["success"] * 2
    for run, hour in zip(runs, ("00", "06"), strict=True):
        logs = stack.installation.home.glob(f"logs/dag_id=child/run_id={run}/task_id=wait__parent_a*/*.log")
        assert f"parent_a/load of 2026-01-01T{hour}:00:00+00:00" in "".join(path.read_text() for path in logs)
    confs = [run["conf"] for run in stack.api("GET", "/dags/announcement/dagRuns")["dag_runs"]]
    assert sorted(map(json.dumps, confs)) == [
        f'{{"message": "merged 2026-01-01T{h}:00:00+00:00"}}' for h in ("03", "09")
    ]


def test_the_fan_out_finishes(stack, data):
    stack.unpause("refresh_tables")
    assert list(stack.finished("refresh_tables", 1).values()) == ["success"]
    assert list(stack.runs("refresh_table").values()) == ["success"] * 3
    assert stack.xcom("refresh_tables", "refresh")["succeeded"] == 3
