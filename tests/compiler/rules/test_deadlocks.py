"""Circles that close through child runs or through run slots."""

import random

import pytest

from dagspec import compile_project
from tests.harness.marked import DAILY, assert_as_marked
from tests.harness.projects import codes, write_files

PARENT = DAILY + "tasks:\n  prepare: {python: os.listdir}\n  start: {needs: prepare, START}\n  publish: {needs: start}"
WAITING = "trigger: {dag: child, wait: true}"


@pytest.mark.parametrize(
    ("start", "wait", "mark"),
    [
        (WAITING, "parent/publish", "#= deadlock"),
        (WAITING, "parent/start", "#= deadlock"),
        (WAITING, "parent", "#= deadlock"),
        ("fan_out: {dag: child, over: [a]}", "parent/publish", "#= deadlock"),
        ("fan_out: {dag: child, over: {$output: prepare}}", "parent/publish", "#= possible-deadlock"),
        (WAITING, "parent/prepare", ""),
        (WAITING, "{dag: parent, task: publish, run: previous}", ""),
        ("trigger: child", "parent/publish", ""),
        ("trigger: {dag: child, wait: true, conf: {skip_waits: true}}", "parent/publish", ""),
    ],
)
def test_a_child_that_waits_for_its_parent(tmp_path, start, wait, mark):
    child = f"{DAILY}params: {{item: x}}\ntasks:\n  t: {{waits_for: {wait}}} {mark}"
    assert_as_marked(tmp_path, {"parent": PARENT.replace("START", start), "child": child})


def test_a_grandchild_that_waits_for_the_parent_through_another_workflow(tmp_path):
    files = {
        "parent": PARENT.replace("START", WAITING),
        "child": "tasks: {t: {trigger: {dag: grandchild, wait: true}}}",
        "grandchild": DAILY + "tasks: {t: {waits_for: other/t}}",
        "other": DAILY + "tasks: {t: {waits_for: parent/publish}} #= deadlock",
    }
    assert_as_marked(tmp_path, files)


def through_the_day(hours, slots, mark, condition=""):
    """Each run waits for the day's total, which waits for the day's last run."""
    timing = "timetable: trigger\nstart: 2026-01-01\ncatchup: true\n"
    often = f"""schedule: 0 */{hours} * * *\n{timing}{slots}\ntasks:
      load: {{bash: x}}
      enrich: {{needs: load, {condition}waits_for: {{dag: daily, task: total, run: same_day}}}} {mark}
    """
    daily = f"schedule: 30 23 * * *\n{timing}tasks: {{total: {{waits_for: {{dag: often, task: load, run: latest}}}}}}"
    return {"often": often, "daily": daily}


@pytest.mark.parametrize(("hours", "needed"), [(6, 4), (1, 24)])
def test_the_number_of_slots_that_the_help_names_is_the_least_that_will_do(tmp_path, hours, needed):
    (found,) = assert_as_marked(tmp_path, through_the_day(hours, "max_active_runs: 2", "#= deadlock"))
    assert f"to at least {needed}," in found.help
    assert_as_marked(tmp_path, through_the_day(hours, f"max_active_runs: {needed - 1}", "#= deadlock"))
    assert_as_marked(tmp_path, through_the_day(hours, f"max_active_runs: {needed}", ""))


@pytest.mark.parametrize(
    ("hours", "slots", "mark", "condition"),
    [
        (6, "", "", ""),
        (1, "", "#= possible-deadlock", ""),
        (6, "period: day", "#= deadlock", ""),
        (6, "with: {max_active_runs: 2}", "#= deadlock", ""),
        (6, "max_active_runs: 2", "#= possible-deadlock", "done_if: {file: x}, "),
    ],
)
def test_only_a_certain_lack_of_slots_is_an_error(tmp_path, hours, slots, mark, condition):
    assert_as_marked(tmp_path, through_the_day(hours, slots, mark, condition))


def test_workflows_with_one_slot_may_wait_for_each_other_in_turn(tmp_path):
    head = "start: 2026-01-01\nmax_active_runs: 1\n"
    files = {
        "early": f"schedule: 0 1 * * *\n{head}tasks: {{a: {{}}, b: {{needs: a, waits_for: late/t}}}}",
        "late": f"schedule: 0 5 * * *\n{head}tasks: {{t: {{waits_for: early/a}}}}",
    }
    assert_as_marked(tmp_path, files)


@pytest.mark.parametrize(
    "files",
    [
        "tasks: {again: {trigger: flow}} #= endless-runs",
        "tasks: {again: {trigger: {dag: flow, wait: true}}} #= deadlock",
        "tasks: {work: {bash: x}, again: {needs: work, trigger: {dag: flow, wait: true}}} #= endless-runs",
        {
            "a": "params: {item: x}\ntasks: {t: {trigger: {dag: b, wait: true}}}",
            "b": "tasks: {t: {fan_out: {dag: a, over: [1]}}} #= deadlock",
        },
        """
        max_active_runs: 1
        tasks: {more: {if: {bash: x}, then: {again: {trigger: {dag: flow, wait: true}}}}} #= possible-deadlock
        """,
        "tasks: {more: {if: {bash: x}, then: {again: {trigger: {dag: flow, wait: true}}}}}",
        "params: {item: x}\ntasks: {list: {python: a.b}, each: {fan_out: {dag: flow, over: {$output: list}}}}",
        {"a": "tasks: {b: {trigger: b}, c: {trigger: c}}", "b": "tasks: {c: {trigger: c}}", "c": "tasks: {t: {}}"},
    ],
)
def test_workflows_that_start_each_other_need_a_way_out(tmp_path, files):
    assert_as_marked(tmp_path, files)


def random_circle(rng):
    """Makes workflows that each have a free task, and a task that waits for the next workflow."""
    names = ["a", "b", "c"][: rng.randint(2, 3)]
    files = {}
    for name, upstream in zip(names, [*names[1:], names[0]], strict=True):
        run = rng.choice(["latest", "previous", "same_day", "same_day"])
        wait = {"dag": upstream, "task": rng.choice(["free", "free", "held"]), "run": run, "if_none": "pass"}
        files[name] = {
            "schedule": f"{rng.choice([0, 30])} {rng.choice(['*/6', '*/8', '*/12', '5', '22'])} * * *",
            "timetable": rng.choice(["trigger", "interval"]),
            "start": "2026-01-01",
            "end": rng.choice(["2026-01-01 13:00", "2026-01-06", "2026-01-06", "2026-01-06 13:00"]),
            "catchup": True,
            "max_active_runs": rng.randint(1, 4),
            "tasks": {"free": {}, "held": {"waits_for": wait}},
        }
    return files


def gets_stuck(lowered):
    """Plays a scheduler that starts runs in order while it has slots, until nothing moves any more."""
    plans = {dag_id: plan for dag_id, (plan,) in lowered.plans.items()}
    queued = {
        dag_id: list(plan.pairing.own.between(plan.pairing.own.schedule.start, plan.pairing.own.schedule.end))
        for dag_id, plan in plans.items()
    }
    running, done, count = {dag_id: [] for dag_id in plans}, set(), None
    while count != len(done):
        count = len(done)
        for dag_id, plan in plans.items():
            while queued[dag_id] and len(running[dag_id]) < plan.workflow.spec.max_active_runs:
                running[dag_id].append(queued[dag_id].pop(0))
                done.add((dag_id, "free", running[dag_id][-1]))
            for run in list(running[dag_id]):
                if all((plan.upstream.id, plan.wait.task, taken) in done for taken in plan.pairing.awaited_by(run)):
                    running[dag_id].remove(run)
                    done.add((dag_id, "held", run))
    return any(running.values())


@pytest.mark.parametrize("seed", range(60))
def test_a_deadlock_is_reported_exactly_where_a_scheduler_would_get_stuck(tmp_path, seed):
    compilation = compile_project(write_files(tmp_path, random_circle(random.Random(seed))))
    found = {diagnostic.code for diagnostic in compilation.diagnostics}
    assert bool(found & {"deadlock", "wait-cycle"}) == gets_stuck(compilation.lowered)


@pytest.mark.parametrize(
    ("assets", "task", "mark"),
    [
        ("[a]", "produces: a", "#= endless-runs"),
        ("{any: [a, b]}", "produces: a", "#= endless-runs"),
        ("[a, b]", "produces: [a, b]", "#= endless-runs"),
        ("[a, b]", "produces: a", ""),
        ("[a]", "produces: a, done_if: {file: out}", ""),
    ],
)
def test_a_workflow_whose_own_assets_start_it(tmp_path, assets, task, mark):
    assert_as_marked(tmp_path, f"schedule: {{assets: {assets}}}\ntasks: {{t: {{bash: x, {task}}}}} {mark}")


def test_a_circle_of_a_trigger_and_an_asset(tmp_path):
    files = {
        "first": "schedule: {assets: [a]}\ntasks: {t: {trigger: {dag: second, wait: true}}}",
        "second": "tasks: {t: {bash: x, produces: a}} #= endless-runs",
    }
    assert_as_marked(tmp_path, files)


@pytest.mark.parametrize(
    ("rule", "other_need", "is_a_cycle"),
    [
        ("one_success", {"bash": "x"}, False),
        ("one_done", {"bash": "x"}, False),
        ("one_success", {"waits_for": {"dag": "b", "task": "t", "run": "previous", "if_skipped": "fail"}}, False),
        ("one_success", {"waits_for": {"dag": "b", "task": "u", "if_skipped": "fail"}}, True),
        ("all_done", {"bash": "x"}, True),
        ("none_failed_min_one_success", {"bash": "x"}, True),
    ],
)
def test_a_rule_that_starts_at_the_first_success_breaks_a_cycle_if_one_need_is_free(
    tmp_path, rule, other_need, is_a_cycle
):
    daily = {"schedule": "@daily", "start": "2026-01-01"}
    for_publish = {"waits_for": {"dag": "a", "task": "publish", "if_skipped": "fail"}}
    tasks = {
        "wait": {"waits_for": {"dag": "b", "task": "t", "if_skipped": "fail"}},
        "other": other_need,
        "publish": {"needs": ["wait", "other"], "trigger_rule": rule, "bash": "x"},
    }
    files = {"a": {**daily, "tasks": tasks}, "b": {**daily, "tasks": {"t": for_publish, "u": for_publish}}}
    assert set(codes(tmp_path, files)) == ({"wait-cycle"} if is_a_cycle else set())
