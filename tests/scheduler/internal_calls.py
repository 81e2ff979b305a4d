"""Scenarios for what leans on Airflow 3's internals or errors. They run on the oldest and the newest version."""

CREATING = {
    "call_parent": {"tasks": {"all": {"fan_out": {"dag": "call_kid", "over": ["good", "bad"], "poll": "4s"}}}},
    "call_kid": {
        "params": {"item": ""},
        "tasks": {"t": {"bash": 'test "$A" = good', "env": {"A": "{{ params.item }}"}}},
    },
    "call_again": {"tasks": {"t": {"python": "internals.send_again"}}},
    "call_gone": {"tasks": {"t": {"python": "internals.send_without_it"}}},
    "call_chain": {"schedule": "@daily", "start": "2026-01-01", "tasks": {"t": {"waits_for": {"task": "t"}}}},
    "internals.py": """
        from airflow.sdk.execution_time import comms
        from airflow_names import runtime

        send_trigger = runtime("metadata_internals").send_trigger

        def send_again(dag_run):
            send_trigger("call_kid", dag_run.conf["good"], conf={})
            send_trigger("call_kid", dag_run.conf["bad"], conf={}, reset_dag_run=True)

        def send_without_it():
            del comms.TriggerDagRun
            send_trigger("call_kid", "never")
    """,
}


def runs_are_created_once_and_cleared(stack):
    stack.deploy(CREATING)
    for dag_id in ("call_parent", "call_gone"):
        stack.trigger(dag_id)
    stack.unpause("call_chain")
    assert [list(stack.finished(dag_id, 1).values()) for dag_id in ("call_parent", "call_gone", "call_chain")] == [
        ["failed"],
        ["failed"],
        ["success"],
    ]
    assert stack.xcom("call_parent", "all")["failed_items"] == ["bad"]
    assert "SUPERVISOR_COMMS.send(TriggerDagRun), which this Airflow does not offer" in stack.log("call_gone", "t")

    good, bad = stack.runs("call_kid")
    stack.trigger("call_again", conf={"good": good, "bad": bad})
    assert list(stack.finished("call_again", 1).values()) == ["success"], "a duplicate must not be an error"
    assert stack.finished("call_kid", 2) == {good: "success", bad: "failed"}
    assert dict(stack.query("select run_id, try_number from task_instance where dag_id = 'call_kid'")) == {
        good: 1,
        bad: 2,
    }


FAN_OUT = {"dag": "read_kid", "over": {"$output": "list"}, "poll": "4s", "max_failed": 1}
READING = {
    "read_parent": {"tasks": {"list": {"python": "read_jobs.items"}, "all": {"fan_out": FAN_OUT}}},
    "read_kid": {"params": {"item": {"type": "string"}}, "tasks": {"t": {}}},
    "read_reader": {"tasks": {"t": {"python": "read_jobs.read"}}},
    "read_jobs.py": """
        from airflow_names import runtime

        calls = runtime("metadata_internals")
        last_success_before, read_run = calls.last_success_before, calls.read_run

        def items():
            return [None, "a"]

        def read(dag_run):
            earlier = last_success_before("read_parent", "all", dag_run.logical_date)
            return [read_run("read_kid", dag_run.conf["read_kid"]).conf, earlier.isoformat()]
    """,
}


def a_refused_item_fails_and_other_runs_can_be_read(stack):
    stack.deploy(READING)
    stack.trigger("read_parent", "2026-01-01T12:34:00Z")
    assert list(stack.finished("read_parent", 1).values()) == ["success"]
    assert stack.xcom("read_parent", "all")["failed_items"] == [None]
    (kid,) = stack.runs("read_kid")
    stack.trigger("read_reader", "2026-01-02T00:00:00Z", conf={"read_kid": kid})
    stack.finished("read_reader", 1)
    assert stack.xcom("read_reader", "t") == [{"item": "a"}, "2026-01-01T12:34:00+00:00"]


SCENARIOS = (runs_are_created_once_and_cleared, a_refused_item_fails_and_other_runs_can_be_read)
