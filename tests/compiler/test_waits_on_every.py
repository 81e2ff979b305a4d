"""Without catchup, the dates of an `every` schedule depend on when it is unpaused, so no wait can pair them."""

import pytest

from tests.harness.projects import codes


@pytest.mark.parametrize(
    ("without_catchup", "expected"), [("up", ["no-computable-runs"]), ("down", ["no-computable-runs"]), (None, [])]
)
def test_a_wait_needs_catchup_on_both_sides(tmp_path, without_catchup, expected):
    tasks = {"up": {"t": {}}, "down": {"t": {"waits_for": {"dag": "up", "task": "t", "run": "latest"}}}}
    every = {"schedule": {"every": "6h"}, "start": "2026-01-01"}
    files = {name: every | {"catchup": name != without_catchup, "tasks": tasks[name]} for name in tasks}
    assert codes(tmp_path, files) == expected
