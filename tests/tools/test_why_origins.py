"""Where `why` finds the beginning of the trouble, given the states of a run's tasks."""

from datetime import datetime, timezone
from types import SimpleNamespace

import pytest

from dagspec.client.api.records import DagRun, TaskInstance
from dagspec.runtime.deadline_causes import RunFacts, what_became_of, why_not_done
from dagspec.tools.why.origins import origins
from dagspec.tools.why.view import RunView
from tests.harness.projects import compiled

DATE = datetime(2026, 1, 1, tzinfo=timezone.utc)
WORK = {"bash": "work"}
TASKS = {
    "a": WORK,
    "b": WORK,
    "both": {**WORK, "needs": ["a", "b"]},
    "last": {**WORK, "needs": "both"},
    "handler": {**WORK, "needs": "a", "trigger_rule": "one_failed"},
}


@pytest.mark.parametrize(
    ("states", "asked", "found"),
    [
        ({"b": "failed", "both": "upstream_failed", "last": "upstream_failed"}, "last", ["b"]),
        ({"a": "skipped", "b": "failed", "both": "upstream_failed", "last": "upstream_failed"}, "last", ["b"]),
        ({"a": "skipped", "both": "skipped", "last": "skipped"}, "last", ["a"]),
        ({"both": "skipped", "last": "skipped"}, "last", ["both"]),
        ({"a": "running", "b": "up_for_retry", "both": None, "last": None}, "last", ["a", "b"]),
        ({"last": None}, "last", ["last"]),
        ({"handler": "skipped"}, "handler", ["handler"]),
    ],
)
def test_the_tasks_whose_state_no_parent_explains(tmp_path, states, asked, found):
    lowered = compiled(tmp_path, {"flow": {"tasks": TASKS}}).lowered
    run = DagRun("flow", "manual", DATE, DATE, "running", "manual", "", {}, None)
    instances = [
        TaskInstance(run.id, task_id, -1, states.get(task_id, "success"), 1, None, None, "default_pool")
        for task_id in lowered.dags["flow"].tasks
    ]
    view = RunView(SimpleNamespace(lowered=lowered, api=None), run, instances)
    assert [origin.task.id for origin in origins(view, view.live_tasks(asked))] == found


@pytest.mark.parametrize(
    ("state", "is_paused", "tasks", "cause"),
    [
        (None, True, {}, "Airflow has not created the run, and flow is paused"),
        ("running", True, {"a": "running"}, "flow is paused"),
        ("running", True, {"a": "failed", "b": "running"}, "a failed"),
        ("running", False, {"sensor": "up_for_reschedule", "a": None}, "it waits for up/load"),
        ("failed", False, {"sensor": "failed"}, "it failed waiting for up/load"),
        ("failed", False, dict.fromkeys("abcde", "failed"), "a failed; b failed; c failed; and 2 more"),
        ("failed", False, {"a": "skipped"}, "the run was marked failed, or has timed out"),
    ],
)
def test_the_first_cause_in_a_sentence(state, is_paused, tasks, cause):
    assert why_not_done(RunFacts("flow", state, is_paused, tasks), {"sensor": "up/load"}.get) == cause


def test_an_awaited_task_that_could_not_run_names_the_failure():
    run = RunFacts("up", "failed", is_paused=False, tasks={"extract": "failed", "load": "upstream_failed"})
    assert what_became_of(run, "upstream_failed") == "could not run after the failure of extract"
