"""Which runs the first poke of a `trigger` or `fan_out` makes. No scheduler is needed to see that."""

import pytest

KID = {"params": {"item": {"type": "string", "default": ""}, "note": ""}, "tasks": {"t": {}}}
MACROS = """
    import uuid

    def fresh():
        return uuid.uuid4().hex
"""


def children(airflow):
    """Returns the ids of the child's runs, oldest first."""
    rows = airflow.installation.query("select run_id from dag_run where dag_id = 'kid' order by id")
    return [run_id for (run_id,) in rows]


def try_again(airflow, run):
    """Has the scheduler's next step start a new try of each task, as it does after a clear."""
    airflow.installation.query("update task_instance set state = null where dag_id = ?", run.dag_id)
    airflow.installation.query("update dag_run set state = 'queued' where dag_id = ?", run.dag_id)
    return airflow.resume(run)


def deploy_external_kid(airflow, kid, declared, task):
    airflow.deploy({"kid": kid})
    airflow.ask("pause", dag_id="kid", paused=False)
    airflow.deploy({"dagspec": {"external": {"kid": declared}}, "parent": {"tasks": {"go": task}}})


def test_run_ids_never_change_and_each_new_conf_gets_the_next_number(airflow):
    trigger = {"dag": "kid", "conf": {"item": "{{ var.value.version }}"}}
    airflow.deploy({"parent": {"tasks": {"go": {"trigger": trigger}}}, "kid": KID})
    airflow.ask("set_environment", variables={"AIRFLOW_VAR_VERSION": "old"})
    run = airflow.trigger("parent")
    for version in ("old", "new", "new", "old"):
        airflow.ask("set_environment", variables={"AIRFLOW_VAR_VERSION": version})
        run = try_again(airflow, run)
    first = "child__parent__manual__2026-01-01T00-00-00-00-00__kid__c8b046ec3bfcf5703424"
    assert children(airflow) == [first, f"{first}__2", f"{first}__3"]
    assert (run.state, airflow.xcom(run, "go")) == ("success", f"{first}__3")


@pytest.mark.parametrize(
    "note", ["{{ ti.try_number }}", "{{ macros.datetime.now().strftime('%Y') }}-{{ ti.start_date }}", "{{ fresh() }}"]
)
def test_a_value_that_differs_each_time_makes_no_second_run(airflow, note):
    parent = {
        "with": {"user_defined_macros": {"fresh": {"$ref": "own_macros.fresh"}}},
        "tasks": {"go": {"trigger": {"dag": "kid", "conf": {"item": "a", "note": note}}}},
    }
    airflow.deploy({"parent": parent, "kid": KID, "own_macros.py": MACROS})
    run = try_again(airflow, airflow.trigger("parent"))
    assert (run.state, len(children(airflow))) == ("success", 1)


@pytest.mark.parametrize("dates", [{"start": "2199-01-01"}, {"start": "2020-01-01", "end": "2020-02-01"}])
def test_an_external_child_outside_its_dates_fails_the_parent_on_every_try(airflow, dates):
    monthly = {"schedule": "@monthly"}
    deploy_external_kid(airflow, KID | monthly | dates, monthly, {"trigger": {"dag": "kid", "conf": {"item": "a"}}})
    run = airflow.trigger("parent")
    assert (run.state, "is green without running any task" in run.log) == ("failed", True)
    assert try_again(airflow, run).state == "failed"


def test_an_item_that_an_external_child_refuses_does_not_stop_the_others(airflow):
    deploy_external_kid(airflow, KID, {}, {"fan_out": {"dag": "kid", "over": ["a", 7, "b"]}})
    run = airflow.trigger("parent")
    assert (len(children(airflow)), "No run for 7" in run.log) == (2, True)
    airflow.installation.query("update dag_run set state = 'success' where dag_id = 'kid'")
    run = airflow.resume(run)
    listed_as = "failed_items" if airflow.version == 2 else "missing_items"
    assert (run.state, airflow.xcom(run, "go")[listed_as]) == ("failed", [7])


def test_a_trigger_whose_conf_is_refused_fails_although_it_does_not_wait(airflow):
    deploy_external_kid(airflow, KID, {}, {"trigger": {"dag": "kid", "conf": {"item": 7}}})
    run = airflow.trigger("parent")
    assert (run.state, children(airflow), "kid refuses the conf" in run.log) == ("failed", [], True)
