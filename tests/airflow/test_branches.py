"""Branches, and the traps in which a hand-written DAG skips wrongly or ends green after a failure."""

import pytest

OK, FAILS, SKIPS = {"bash": "true"}, {"bash": "false"}, {"bash": "exit $((100 - 1))"}
YES, NO = {"expr": "true"}, {"expr": "false"}


@pytest.fixture
def run(airflow):
    def once(tasks, **files):
        airflow.deploy({"flow": {"tasks": tasks}, **files})
        return airflow.trigger("flow")

    return once


def ran(run):
    return {task for task in run.having("success") | run.having("failed") if "__" not in task}


@pytest.mark.parametrize(
    ("check", "arm", "publish", "state"),
    [
        (YES, {"a": OK, "b": OK}, "success", "success"),
        (NO, {"a": FAILS}, "success", "success"),
        (YES, {"a": SKIPS}, "skipped", "success"),
        (YES, {"a": OK, "b": SKIPS}, "skipped", "success"),
        (YES, {"a": OK, "b": FAILS}, "upstream_failed", "failed"),
        ({"bash": "exit 2"}, {"a": OK}, "upstream_failed", "failed"),
    ],
    ids=["taken", "no else", "the arm skips itself", "part of the arm skips", "part fails", "the check fails"],
)
def test_the_join_follows_the_chosen_arm(run, check, arm, publish, state):
    result = run({"load": {"if": check, "then": arm}, "publish": {"needs": "load", **OK}})
    assert (result.tasks["publish"], result.state) == (publish, state)


def test_nothing_runs_in_an_arm_not_taken_whatever_its_rule(run):
    inner = {"if": YES, "then": {"x": OK}, "else": {"y": OK}}
    rules = ("all_done", "none_failed", "always", "all_skipped")
    arm = {"inner": inner, "after": {"needs": "inner", **OK}}
    arm |= {rule: {"needs": "after", "trigger_rule": rule, **OK} for rule in rules}
    result = run({"outer": {"if": NO, "then": arm, "else": {"other": OK}}, "publish": {"needs": "outer", **OK}})
    assert (ran(result), result.state) == ({"outer.other", "publish"}, "success")


@pytest.mark.parametrize(
    ("value", "default", "taken"),
    [("small", False, {"route.one"}), ("nothing", False, set()), ("odd", True, {"route.rest"}), ("odd", False, None)],
)
def test_switch(run, value, default, taken):
    cases = {
        "small": {"one": OK},
        "very large": {"many": OK},
        "nothing": {},
        **({"default": {"rest": OK}} if default else {}),
    }
    route = {"switch": {"python": "jobs.size", "args": {"value": value}}, "cases": cases}
    result = run({"route": route, "publish": {"needs": "route", **OK}}, **{"jobs.py": "def size(value): return value"})
    assert (ran(result), result.state) == ((set(), "failed") if taken is None else (taken | {"publish"}, "success"))


@pytest.mark.parametrize(
    "last", [{"trigger_rule": "all_done"}, {"trigger_rule": "one_failed"}, {"teardown_for": "create"}]
)
def test_a_last_task_that_runs_after_a_failure_does_not_hide_it(run, last):
    result = run({"create": OK, "work": {"needs": "create", **FAILS}, "last": {"needs": "work", **last, **OK}})
    assert (result.tasks["last"], result.state) == ("success", "failed")


def test_a_skip_that_arrives_first_does_not_hide_a_later_failure(airflow, tmp_path):
    tasks = {"skips": SKIPS, "slow": {"wait_until": {"file": f"{tmp_path}/go"}}, "fails": {"needs": "slow", **FAILS}}
    airflow.deploy({"flow": {"tasks": tasks | {"both": {"needs": ["skips", "fails"], **OK}}}})
    early = airflow.trigger("flow")
    assert early.tasks["both"] == "skipped"
    (tmp_path / "go").touch()
    assert airflow.resume(early).state == "failed"


def test_a_short_circuit_does_not_hide_a_failure_beside_it(airflow, run):
    module = "airflow.operators.python" if airflow.version == 2 else "airflow.providers.standard.operators.python"
    stop = {"operator": f"{module}.ShortCircuitOperator", "with": {"python_callable": {"$ref": "jobs.no"}}}
    tasks = {"stop": stop, "fails": FAILS, "last": {"needs": ["stop", "fails"], "trigger_rule": "all_done", **OK}}
    result = run(tasks, **{"jobs.py": "def no(): return False"})
    assert (result.tasks["last"], result.state) == ("skipped", "failed")


def unknown_operator(airflow, base, answer=None):
    """Returns a task whose class the build cannot read, and the module of that class."""
    module = "airflow.operators.python" if airflow.version == 2 else "airflow.providers.standard.operators.python"
    ops = f"import importlib\nclass Gate(importlib.import_module({module!r}).{base}): ..."
    ops += f"\ndef answer(): return {answer!r}"
    return {"operator": "ops.Gate", "with": {"python_callable": {"$ref": "ops.answer"}}}, ops


@pytest.mark.parametrize(
    ("base", "rule", "is_a_fetch"),
    [
        ("ShortCircuitOperator", "all_success", False),
        ("ShortCircuitOperator", "none_failed", False),
        ("ShortCircuitOperator", "all_success", True),
        ("BranchPythonOperator", "all_success", False),
        ("BranchPythonOperator", "none_failed", False),
    ],
)
def test_nor_does_an_operator_of_which_the_build_knows_nothing(airflow, base, rule, is_a_fetch):
    gate, ops = unknown_operator(airflow, base)
    tasks = {
        "gate": {"requires": {"input": {"expr": "false", "fetch": gate}}} if is_a_fetch else gate,
        "beside": {"bash": "{{ params.command }}"},
        "last": {"needs": ["gate", "beside"], "trigger_rule": rule, **OK},
    }
    params = {"command": {"enum": ["true", "false"], "default": "true"}}
    airflow.deploy({"flow": {"params": params, "tasks": tasks}, "ops.py": ops})
    for day, command, state in ((1, "true", "success"), (2, "false", "failed")):
        run = airflow.trigger("flow", f"2026-01-0{day}", conf={"command": command}, last=["beside"])
        assert (run.tasks["last"], run.state) == ("skipped", state)


@pytest.mark.parametrize(
    ("choice", "states"),
    [("checked", ["failed", "upstream_failed"]), ("plain", ["success"] * 2), ("join", ["success"] * 2)],
)
def test_an_unknown_branch_operator_fails_rather_than_skip_its_own_choice(airflow, run, choice, states):
    gate, ops = unknown_operator(airflow, "BranchPythonOperator", choice)
    tasks = {"gate": gate, "plain": {"needs": "gate"}, "checked": {"needs": "gate", "done_if": {"expr": "false"}}}
    tasks["after"] = {"needs": "checked"}
    tasks["join"] = {"needs": ["plain", "after"], "trigger_rule": "none_failed"}
    result = run(tasks, **{"ops.py": ops})
    assert [result.tasks["gate"], result.tasks[choice]] == states
    assert ("would skip checked__done_if before it" in result.log) == (choice == "checked")


@pytest.mark.parametrize(("answer", "state"), [(False, "failed"), (True, "success")])
def test_an_unknown_operator_cannot_skip_inside_an_expanded_group(airflow, run, answer, state):
    gate, ops = unknown_operator(airflow, "ShortCircuitOperator", answer)
    picked = {"needs": "gate", "if": {"expr": "true"}, "then": {"t": OK}}
    result = run({"each": {"expand": {"n": [1]}, "tasks": {"gate": gate, "picked": picked}}}, **{"ops.py": ops})
    assert (result.state, "Airflow can lose what this operator skips" in result.log) == (state, not answer)


def test_a_skip_does_not_break_a_depends_on_past_chain(airflow):
    total = {"depends_on_past": True, "bash": "test {{ ds }} != 2026-01-01"}
    tasks = {"pick": {"if": {"expr": "ds != '2026-01-02'"}, "then": {"total": total}}}
    airflow.deploy({"chain": {"schedule": "@daily", "start": "2026-01-01", "catchup": True, "tasks": tasks}})
    states = [airflow.run("chain", f"2026-01-0{day}").tasks["pick.total"] for day in (1, 2, 3)]
    assert states == ["failed", "skipped", None]


def test_a_depends_on_past_task_is_still_skipped_when_its_past_is_fine(airflow):
    tasks = {"pick": {"if": {"expr": "ds != '2026-01-02'"}, "then": {"total": {"depends_on_past": True, **OK}}}}
    airflow.deploy({"chain": {"schedule": "@daily", "start": "2026-01-01", "catchup": True, "tasks": tasks}})
    states = [airflow.run("chain", f"2026-01-0{day}").tasks["pick.total"] for day in (1, 2, 3)]
    assert states == ["success", "skipped", "success"]


def test_an_allowed_failure_is_green_and_the_flow_goes_on(run):
    tasks = {"first": OK, "try": {"needs": "first", "allow_failure": True, **FAILS}}
    tasks |= {"fallback": {"needs": "try", "trigger_rule": "all_failed", **OK}}
    result = run({"load": {"tasks": tasks}, "publish": {"needs": "load", **OK}})
    assert (ran(result), result.state) == ({"load.first", "load.try", "load.fallback", "publish"}, "success")


def test_the_output_of_a_task_that_may_fail_does_not_bring_its_failure_along(airflow, run):
    use = {"python": "jobs.same", "args": {"value": [{"$output": "try"}]}}
    result = run({"try": {"allow_failure": True, **FAILS}, "use": use}, **{"jobs.py": "def same(value): return value"})
    assert (result.state, airflow.xcom(result, "use")) == ("success", [None])


def test_allowing_a_failure_does_not_allow_one_before_it(run):
    result = run(
        {"first": FAILS, "try": {"needs": "first", "allow_failure": True, **OK}, "next": {"needs": "try", **OK}}
    )
    assert (result.tasks["next"], result.state) == ("upstream_failed", "failed")


def test_an_alert_that_is_not_needed_does_not_skip_its_group(run):
    group = {"tasks": {"work": OK, "alert": {"needs": "work", "trigger_rule": "one_failed", **OK}}}
    assert ran(run({"load": group, "publish": {"needs": "load", **OK}})) == {"load.work", "publish"}


def test_a_teardown_without_needs_waits_for_the_work_and_its_own_failure_is_red(run, tmp_path):
    tasks = {"create": OK, "drop": {"teardown_for": "create", "bash": f"test -e {tmp_path}/worked && exit 7"}}
    result = run(tasks | {"work": {"needs": "create", "bash": f"touch {tmp_path}/worked"}})
    assert (result.having("failed"), result.state, "exit code 7" in result.log) == ({"drop"}, "failed", True)


def test_a_teardown_without_needs_does_not_wait_for_a_group_that_comes_after_it(run):
    after = {"needs": "drop", "tasks": {"report": {"needs": "create", **OK}}}
    result = run({"create": OK, "drop": {"teardown_for": "create", **OK}, "after": after})
    assert (ran(result), result.state) == ({"create", "drop", "after.report"}, "success")


def test_a_teardown_without_needs_waits_for_what_uses_the_setup_through_a_group(run, tmp_path):
    tasks = {"drop": {"teardown_for": "create", "bash": f"test -e {tmp_path}/worked"}, "create": OK}
    tasks |= {"load": {"tasks": {"copy": {"needs": "create", **OK}}}}
    assert run(tasks | {"work": {"needs": "load", "bash": f"touch {tmp_path}/worked"}}).state == "success"


def test_a_teardown_in_an_arm_not_taken_stays_skipped_although_it_needs_another_setup(run):
    arm = {"make": OK, "remove": {"teardown_for": "make", "needs": "create", **OK}}
    tasks = {"create": OK, "pick": {"needs": "create", "if": NO, "then": arm}, "drop": {"teardown_for": "create", **OK}}
    result = run(tasks)
    assert (ran(result), result.tasks["dagspec__end"]) == ({"create", "drop"}, "success")


def test_conditions_on_a_group(airflow, tmp_path):
    members = {"one": OK, "two": {"needs": "one", "bash": f"touch {tmp_path}/out"}}
    group = {"done_if": {"file": f"{tmp_path}/out"}, "requires": {"in": {"file": f"{tmp_path}/in"}}, "tasks": members}
    airflow.deploy({"flow": {"tasks": {"build": group, "tell": {"needs": "build", **OK}}}})
    idle = airflow.trigger("flow", "2026-01-01")
    (tmp_path / "in").touch()
    runs = [idle, airflow.trigger("flow", "2026-01-02"), airflow.trigger("flow", "2026-01-03")]
    assert [ran(one) for one in runs] == [set(), {"build.one", "build.two", "tell"}, set()]
    assert [one.tasks["build__end"] for one in runs] == ["skipped", "success", "success"]
