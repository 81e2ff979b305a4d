"""What a sensor makes of the states that it finds."""

import pytest

from dagspec.runtime.wait_rules import NO_RUN, deciding_state, state_of_target


@pytest.mark.parametrize(
    ("instances", "state"),
    [
        (["upstream_failed"], "failed"),
        ([None], "not started"),
        (["success", "success"], "success"),
        (["success", "running"], "running"),
        (["skipped", "queued"], "queued"),
        (["skipped", "success"], "skipped"),
        (["running", "skipped", "failed"], "failed"),
    ],
)
def test_a_mapped_task_of_an_external_dag_counts_once_and_failure_beats_skip(instances, state):
    assert state_of_target(instances) == state


@pytest.mark.parametrize(
    ("counts", "if_failed", "if_skipped", "state"),
    [
        ({"success": 3}, "fail", "fail", "success"),
        ({"success": 2, NO_RUN: 1}, "fail", "fail", None),
        ({"failed": 1, "running": 1}, "fail", "pass", "failed"),
        ({"skipped": 1, "running": 1}, "fail", "fail", "skipped"),
        ({"skipped": 1, "running": 1}, "fail", "skip", None),
        ({"failed": 1, "success": 1}, "wait", "fail", None),
        ({"failed": 1, "skipped": 1}, "pass", "skip", "skipped"),
        ({"failed": 1, "skipped": 1}, "skip", "pass", "failed"),
    ],
)
def test_only_a_choice_to_fail_ends_a_wait_before_every_run_is_over(counts, if_failed, if_skipped, state):
    assert deciding_state(counts, {"failed": if_failed, "skipped": if_skipped}) == state
