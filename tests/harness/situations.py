"""Lets a module's tests of a scheduler run side by side, since most of their time is waiting."""

from concurrent.futures import ThreadPoolExecutor

import pytest


def side_by_side(*situations):
    """Returns a fixture and a test. Each situation is a function of the stack and a folder, and asserts as a test does.

    The fixture starts all those that are selected at once, and the test reports each by itself.
    """

    @pytest.fixture(scope="module")
    def under_way(stack, request, tmp_path_factory):
        calls = [getattr(item, "callspec", None) for item in request.session.items]
        selected = [call.params.get("situation") for call in calls if call]
        with ThreadPoolExecutor(len(situations)) as pool:
            yield {
                situation: pool.submit(situation, stack, tmp_path_factory.mktemp("situation"))
                for situation in situations
                if situation in selected
            }

    @pytest.mark.parametrize("situation", situations, ids=lambda situation: situation.__name__)
    def test(under_way, situation):
        if error := under_way[situation].exception():
            raise error

    return under_way, test


def waiting(dag, task="t", **rule):
    return {"waits_for": {"dag": dag, "task": task, "poll": "5s", **rule}}


def days(first, last, schedule="@daily", **keys):
    """The timing of a workflow that runs on these days of March 2026. Without catchup the scheduler makes no run."""
    return {"schedule": schedule, "start": f"2026-03-{first:02}", "end": f"2026-03-{last:02}T23:59", **keys}
