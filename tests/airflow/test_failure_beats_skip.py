"""A skip that comes first neither hides a later failure nor ends a group early."""

import pytest

DAILY = {"schedule": "@daily", "start": "2026-01-01"}
ABSENT = {"requires": {"feed": {"file": "/no/such/file"}}, "bash": "true"}
WORKS, FAILS, SKIPS = {"bash": "true"}, {"bash": "exit 1"}, {"bash": "exit 99"}


def producer_and_consumer(main):
    publish = {"needs": "load", "trigger_rule": "none_failed", **WORKS}
    report = {"waits_for": {"dag": "up", "task": "load", "if_skipped": "pass"}, **WORKS}
    return {
        "up": {**DAILY, "tasks": {"load": {"tasks": {"optional": ABSENT, "main": main}}, "publish": publish}},
        "down": {**DAILY, "tasks": {"report": report}},
    }


@pytest.mark.parametrize(
    ("main", "ending", "colour"), [(WORKS, "success", "success"), (FAILS, "upstream_failed", "failed")]
)
def test_a_group_with_a_skipped_member_is_not_over_until_the_others_are(airflow, main, ending, colour):
    airflow.deploy(producer_and_consumer(main))
    up, down = airflow.run("up", held=["load.main"]), airflow.run("down")
    assert (up.tasks["load.optional"], up.tasks["publish"]) == ("skipped", None)
    assert (down.sensor, down.tasks["report"]) == ("up_for_reschedule", None)

    up, down = airflow.resume(up), airflow.resume(down)
    assert (up.tasks["publish"], down.tasks["report"]) == (ending, ending)
    assert (up.state, down.state) == (colour, colour)


@pytest.mark.parametrize("last", ["load.extract", "load.optional__requires__feed"])
def test_the_alert_runs_and_the_publishing_does_not_whichever_comes_first(airflow, last):
    members = {"optional": ABSENT, "extract": WORKS, "main": {"needs": "extract", **FAILS}}
    tasks = {
        "load": {"tasks": members},
        "publish": {"needs": "load", "trigger_rule": "none_failed", **WORKS},
        "alert": {"needs": "load", "trigger_rule": "one_failed", **WORKS},
    }
    airflow.deploy({"flow": {"tasks": tasks}})
    run = airflow.trigger("flow", last=[last])
    assert (run.tasks["alert"], run.tasks["publish"], run.state) == ("success", "upstream_failed", "failed")


def test_a_members_rule_looks_at_its_own_needs_and_only_without_any_at_its_groups(airflow):
    lenient = {"trigger_rule": "none_failed", **WORKS}
    members = {"first": lenient, "second": {"needs": "first", **lenient}, "strict": WORKS}
    airflow.deploy({"flow": {"tasks": {"monthly_only": SKIPS, "pull": {"needs": "monthly_only", "tasks": members}}}})
    run = airflow.trigger("flow")
    assert [run.tasks[f"pull.{name}"] for name in members] == ["success", "success", "skipped"]


def test_a_setup_does_not_override_the_trigger_rules_between_it_and_its_teardown(airflow):
    tasks = {
        "create": FAILS,
        "work": {"needs": "create", **WORKS},
        "alert": {"needs": "work", "trigger_rule": "one_failed", **WORKS},
        "drop": {"teardown_for": "create", "needs": "alert", **WORKS},
    }
    airflow.deploy({"flow": {"tasks": tasks}})
    run = airflow.trigger("flow")
    assert (run.tasks["alert"], run.tasks["drop"], run.state) == ("success", "upstream_failed", "failed")


def test_a_wait_sees_an_allowed_failure_only_if_it_names_the_task(airflow):
    allowed = {"allow_failure": True}
    expanded = {**allowed, "operator": "airflow.operators.bash.BashOperator"}
    if airflow.version == 3:
        expanded["operator"] = "airflow.providers.standard.operators.bash.BashOperator"
    up = {
        "plain": {**allowed, **FAILS},
        "each": {**expanded, "expand": {"bash_command": ["true", "exit 1"]}},
        "group": {"tasks": {"member": {**allowed, **FAILS}}},
    }
    targets = {"on_plain": "up/plain", "on_each": "up/each", "on_group": "up/group", "on_run": "up"}
    down = {name: {"waits_for": target, **WORKS} for name, target in targets.items()}
    airflow.deploy({"up": {**DAILY, "tasks": up}, "down": {**DAILY, "tasks": down}})
    assert airflow.run("up").state == "success"
    run = airflow.run("down")
    assert [run.tasks[name] for name in targets] == ["upstream_failed", "upstream_failed", "success", "success"]


def test_a_chain_goes_ahead_after_an_allowed_failure_but_not_before_it(airflow):
    task = {"depends_on_past": True, "allow_failure": True, "bash": "test {{ ds }} != 2026-01-01"}
    airflow.deploy({"flow": {**DAILY, "tasks": {"t": task}}})
    first, second = airflow.run("flow", "2026-01-01", held=["t"]), airflow.run("flow", "2026-01-02")
    assert (second.tasks["t"], second.state) == (None, "running")

    first, second = airflow.resume(first), airflow.resume(second)
    assert [(run.tasks["t"], run.state) for run in (first, second)] == [("failed", "success"), ("success", "success")]
