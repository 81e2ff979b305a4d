"""Lets tests of a scheduler run side by side, since most of their time is waiting."""

import pytest


def side_by_side(*situations):
    """Returns a test that reports each situation: a function of the stack and a folder, which asserts as a test does.

    The fixture `under_way` starts the situations of the package, several at a time, when the first is asked for.
    """

    @pytest.mark.parametrize("situation", situations, ids=lambda situation: situation.__name__)
    def test(under_way, situation):
        if error := under_way[situation].exception():
            raise error

    return test


def all_green(stack, dag_id, count):
    assert list(stack.finished(dag_id, count).values()) == ["success"] * count


def dates(stack, dag_id):
    """The day and the hour of each run's logical date."""
    column = "execution_date" if stack.version == 2 else "logical_date"
    sql = f"select to_char({column}, 'DD HH24') from dag_run where dag_id = %s order by {column}"
    return [date for (date,) in stack.query(sql, dag_id)]


def waiting(dag, task="t", **rule):
    return {"waits_for": {"dag": dag, "task": task, "poll": "5s", **rule}}


def days(first, last, schedule="@daily", **keys):
    """The timing of a workflow that runs on these days of March 2026. Without catchup the scheduler makes no run."""
    return {"schedule": schedule, "start": f"2026-03-{first:02}", "end": f"2026-03-{last:02}T23:59", **keys}
