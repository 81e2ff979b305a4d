"""The contract of the one internal Airflow 3 call, which creates child runs, on the oldest and newest supported."""

import pytest

from tests.harness.installation import Installation
from tests.harness.stepper import Stepper

pytestmark = [pytest.mark.airflow, pytest.mark.xdist_group("3")]
FILES = {
    "parent": {"tasks": {"all": {"fan_out": {"dag": "kid", "over": ["good", "bad"], "conf": {"day": "{{ ds }}"}}}}},
    "kid": {
        "params": {"item": "", "day": ""},
        "tasks": {"t": {"bash": 'test "$A" = good', "env": {"A": "{{ params.item }}"}}},
    },
    "again": {"tasks": {"t": {"python": "resend.again"}}},
    "resend.py": """
        from dagspec_runtime.metadata import send_trigger

        def again(dag_run):
            send_trigger("kid", dag_run.conf["run_id"], conf={}, reset_dag_run=dag_run.conf["reset"])
    """,
    "chain": {"schedule": "@daily", "start": "2026-01-01", "tasks": {"t": {"waits_for": {"task": "t"}}}},
}


@pytest.fixture(scope="module", params=["3.2", "3"])
def airflow_3(request, tmp_path_factory):
    stepper = Stepper(Installation(request.param, tmp_path_factory.mktemp("contract")))
    yield stepper
    stepper.close()


def test_it_creates_finds_and_clears_runs(airflow_3):
    def children():
        return dict(airflow_3.installation.query("select run_id, state from dag_run where dag_id = 'kid' order by id"))

    airflow_3.deploy(FILES)
    parent = airflow_3.trigger("parent")
    good, bad = children()
    assert [airflow_3.advance("kid", child).state for child in (good, bad)] == ["success", "failed"]
    assert airflow_3.xcom(airflow_3.resume(parent), "all")["failed_items"] == ["bad"]

    assert airflow_3.trigger("again", conf={"run_id": good, "reset": False}).state == "success"
    assert airflow_3.trigger("again", "2026-01-02", conf={"run_id": bad, "reset": True}).state == "success"
    assert children() == {good: "success", bad: "queued"}
    assert [airflow_3.run("chain", day).state for day in ("2026-01-01", "2026-01-05")] == ["success"] * 2


def test_if_it_is_gone_the_message_says_so(airflow_3):
    airflow_3.reset()
    airflow_3.deploy(FILES)
    airflow_3.evaluate(
        "vars(__import__('importlib').import_module('airflow.sdk.execution_time.comms')).pop('TriggerDagRun') and 0"
    )
    run = airflow_3.trigger("parent")
    assert (run.state, "SUPERVISOR_COMMS.send(TriggerDagRun), which this Airflow does not offer" in run.log) == (
        "failed",
        True,
    )
