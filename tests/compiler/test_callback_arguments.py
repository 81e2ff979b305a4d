"""A callback is reported exactly if Python would refuse the call that Airflow makes."""

import pytest

from tests.harness.marked import assert_as_marked

SIGNATURES = [
    "",
    "context",
    "context, to",
    "context, to=1",
    "context, *, to",
    "context, ti",
    "to",
    "to, /, **others",
    "context, to, /",
    "*parts",
    "**others",
    "context, **others",
]


@pytest.mark.parametrize("args", [{}, {"to": "me"}], ids=["bare", "with-args"])
@pytest.mark.parametrize("signature", SIGNATURES)
def test_it_agrees_with_python(tmp_path, signature, args):
    try:
        eval(f"lambda {signature}: None")({}, **args)
        mark = ""
    except TypeError:
        mark = "#= failing-callback"
    flow = f"tasks:\n  t:\n    bash: x\n    on_failure: {{python: alerts.notify, args: {args}}} {mark}"
    assert_as_marked(tmp_path, {"flow": flow, "alerts.py": f"def notify({signature}): ..."})


def test_it_is_found_wherever_a_callback_stands_and_only_for_plain_functions_of_the_project(tmp_path):
    flow = """
        on_success: alerts.deaf #= failing-callback
        defaults:
          on_retry: [alerts.wrapped, installed.notify, alerts.Notifier]
          on_failure: alerts.deaf #= failing-callback
        tasks:
          a: {bash: x}
          b: {bash: x, on_success: {$object: alerts.deaf}}
          each:
            for_each: [1, 2]
            bash: x
            on_success: [alerts.wrapped, alerts.deaf] #= failing-callback
    """
    alerts = """
        from helpers import with_context
        def deaf(): ...
        @with_context
        def wrapped(): ...
        class Notifier: ...
    """
    assert_as_marked(tmp_path, {"flow": flow, "alerts.py": alerts})
