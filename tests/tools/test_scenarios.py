"""`dagspec test`: what a test may say, when it fails, and how that is told."""

import json
import re
from xml.etree import ElementTree

import pytest
import yaml

from dagspec import compile_project
from tests.harness.marked import DAILY, assert_as_marked
from tests.harness.projects import EXAMPLES, SPECS, dagspec, read_files, write_files

UP = f"{DAILY}tasks: {{load: {{bash: x}}}}"
FLOW = f"""{DAILY}period: month
tasks:
  list: {{python: a.b, waits_for: {{dag: up, task: load, if_skipped: skip}}}}
  each: {{python: a.b, expand: {{x: {{$output: list}}}}}}
  two: {{bash: x, expand: {{cwd: [a, b]}}, allow_failure: true}}
  make:
    done_if: {{file: a}}
    requires: {{feed: {{file: a, fetch: {{bash: x, when: {{file: b}}}}}}}}
    bash: x
  late: {{wait_until: {{file: a}}, waits_for: {{task: late}}}}
  group:
    tasks: {{a: {{bash: x}}, idle: {{needs: a}}}}
  alert: {{needs: group, trigger_rule: one_failed, bash: x}}
"""
NO_FEED = "{make/requires/feed: no, make/requires/feed/fetch/when: no}"
CHAIN = "tasks: {two: {python: a.b, expand: {x: [1, 2]}}, again: {python: a.b, expand: {x: {$output: two}}}}\n"
BRANCH = """
tasks:
  first: {bash: x}
  pick:
    needs: first
    if: {file: a}
    then:
      size:
        switch: {expr: run_id}
        cases: {small: {one: {bash: x}}, default: {many: {bash: x}}}
"""


def played(tmp_path, test, flow=FLOW):
    """The message and the help of each failure."""
    write_files(tmp_path, {"up": UP, "flow": f"{flow}tests:\n  it: {test}"})
    result = dagspec("test", tmp_path, "--format", "json")
    messages = [found["message"] for found in json.loads(result.out)["diagnostics"]]
    assert result.code == bool(messages)
    return messages


@pytest.mark.parametrize(
    "test",
    [
        "{expect: {run: success, tasks: {each: [success], group: success, alert: skipped}}}",
        "{given: {each: [succeeds, fails, skips]}, expect: {run: failed, tasks: {each: [success, failed, skipped]}}}",
        "{given: {each/expand: [succeeds, skips]}, expect: {run: success, tasks: {each: skipped}}}",
        "{given: {each: []}, expect: {tasks: {each: skipped}}}",
        "{given: {two: [fails, succeeds]}, expect: {run: success, tasks: {two: failed}}}",
        "{given: {list/waits_for/up/load: skips}, expect: {run: success, tasks: {list: skipped, each: skipped}}}",
        "{given: {list/waits_for: fails}, expect: {run: failed, tasks: {each: upstream_failed}}}",
        "{given: {make/done_if: true}, expect: {tasks: {make: skipped}}}",
        "{given: {make/requires/feed: error}, expect: {run: failed}}",
        "{given: {make/requires/feed: no, make/requires/feed/fetched: no}, expect: {run: failed}}",
        "{at: 2026-01-29, given: {make/requires/feed: no, make/requires/feed/fetch/when: no}, expect: {run: success}}",
        "{at: 2026-01-30, given: {make/requires/feed: no, make/requires/feed/fetch/when: no}, expect: {run: failed}}",
        "{given: {late/wait_until: no}, expect: {tasks: {late: failed}}}",
        "{given: {group.a: fails}, expect: {tasks: {group: failed, group.idle: upstream_failed, alert: success}}}",
        "{at: 2 Mar 2026, expect: {waits: {up/load: 2026-03-02, late/waits_for/late: [2026-03-01]}}}",
    ],
)
def test_these_pass(tmp_path, test):
    assert played(tmp_path, test) == []


@pytest.mark.parametrize(
    ("flow", "test", "words"),
    [
        (FLOW, "{given: {list: fails}}", "it expects nothing"),
        (FLOW, "{expect: {tasks: {}}}", "it expects nothing"),
        (FLOW, "{expect: {run: failed}}", "the run ends as success.*nothing fails"),
        (FLOW, "{given: {two: fails}, expect: {run: failed}}", "the failure of two is allowed"),
        (FLOW, "{given: {list: fails}, expect: {tasks: {each: success}}}", "as upstream_failed.*because list fails"),
        (FLOW, "{expect: {tasks: {alert: success}}}", "the trigger rule one_failed of alert is not met"),
        (FLOW, "{expect: {tasks: {two: [success]}}}", r"two ends as \[success, success\]"),
        (FLOW, "{given: {make/requires/feed/fetch: fails}, expect: {run: success}}", "never reaches.*feed gives yes"),
        (FLOW, "{given: {list: skips, each: fails}, expect: {run: success}}", "never reaches each"),
        (FLOW, "{expect: {waits: {up/load: []}}}", "depends on the date"),
        (FLOW, "{at: 2026-03-02, expect: {waits: {up/load: [2026-03-01]}}}", "takes the run of 2026-03-02"),
        (FLOW, "{at: 2026-03-02, expect: {waits: {up/load: {from: 2026-03-01, to: 2026-03-02}}}}", "takes the run of"),
        (
            FLOW,
            "{given: {make/requires/feed: no, make/requires/feed/fetch/when: no}, expect: {run: success}}",
            "how late in the period.*add at:",
        ),
        (
            FLOW,
            f"{{at: 2026-01-30, given: {NO_FEED}, expect: {{run: success}}}}",
            "when gives no, and this is the last run of 2026-01",
        ),
        (FLOW, "{given: {group.a: fails}, expect: {tasks: {alert: skipped}}}", "one_failed is met after group.a fails"),
        (FLOW, f"{{at: 2026-01-31, given: {NO_FEED}, expect: {{run: failed}}}}", "is due on 2026-02-01"),
        (FLOW, "{at: 2026-01-01, given: {late/waits_for: fails}, expect: {run: failed}}", "if_none: pass decides"),
        (FLOW, "{at: 2026-03-02T07:00, expect: {run: success}}", "no run.*the nearest are 2026-03-02 00:00"),
        (CHAIN, "{given: {again: [succeeds, succeeds, succeeds]}, expect: {run: success}}", "it has 2 members"),
        (BRANCH, "{expect: {run: success}}", "reaches pick/if.*give pick/if: yes or no"),
        (BRANCH, "{given: {pick/if: yes}, expect: {run: success}}", "give pick.size/switch: small or default"),
        (BRANCH, "{given: {pick/if: no, pick.size/switch: small}, expect: {run: success}}", "pick/if gives no"),
    ],
)
def test_these_fail_and_say_why(tmp_path, flow, test, words):
    (message,) = played(tmp_path, test, flow)
    assert re.search(words, message, re.DOTALL), message


@pytest.mark.parametrize("given", ["make/waits_for: skips", "make.late/wait_until: no"])
@pytest.mark.parametrize(("day", "state"), [(29, "success"), (30, "failed")])
def test_a_sensor_that_gives_up_fails_the_last_run_of_a_period(tmp_path, given, day, state):
    flow = """schedule: "@daily"
start: 2026-01-01
period: {unit: month, overdue_after: 30d}
tasks:
  make:
    done_if: {file: /done}
    waits_for: {dag: up, task: load, if_timed_out: skip}
    tasks:
      late: {wait_until: {file: /late}, if_timed_out: skip}
"""
    assert played(tmp_path, f"{{at: 2026-01-{day}, given: {{{given}}}, expect: {{run: {state}}}}}", flow) == []


def test_a_choice_that_is_not_reached_need_not_be_given(tmp_path):
    assert played(tmp_path, "{given: {first: fails}, expect: {run: failed}}", BRANCH) == []


def test_a_wait_with_no_run_to_take_does_what_if_none_says(tmp_path):
    flow = 'schedule: "@daily"\nstart: 2025-12-01\ntasks: {t: {waits_for: up/load}}\n'
    (message,) = played(tmp_path, "{at: 2025-12-24, expect: {run: success}}", flow)
    assert "t/waits_for/up/load fails, and that is because it has no run to wait for" in message


def test_what_the_workflow_does_not_have_stops_the_build(tmp_path):
    tests = """tests:
  names:
    given:
      lst: fails #= invalid-test
      group: fails #= invalid-test
      make/requires: no #= invalid-test
      make/done_if: fails #= invalid-test
      group.idle: fails #= invalid-test
      late/waits_for: skips #= invalid-test
      two: [fails] #= invalid-test
      list: [fails] #= invalid-test
      list/waits_for: fails
      list/waits_for/up/load: skips #= invalid-test
    expect:
      tasks:
        a: success #= invalid-test
        make: fails #= invalid-test
        list: [success] #= invalid-test
      waits:
        up/lod: [] #= invalid-test
"""
    assert_as_marked(tmp_path, {"up": UP, "flow": FLOW + tests})


def test_every_example_has_tests_which_pass_and_change_no_generated_byte():
    assert dagspec("test", SPECS).code == 0
    files = read_files(SPECS)
    without = {name: re.sub(rb"(?m)^tests:\n(  .*\n)+", b"", content) for name, content in files.items()}
    assert compile_project(without).files == compile_project(files).files
    assert all(workflow.spec.tests for workflow in compile_project(files).lowered.project.workflows.values())


def test_the_formats_for_machines_keep_a_name_as_text(tmp_path):
    name = '<b> & "x"\x1b\n::error::'
    tests = {name: {"expect": {"run": "failed"}}, "fine": {"expect": {"run": "success"}}}
    write_files(tmp_path, {"flow": {"tasks": {"t": {}}, "tests": tests}, "other": "tasks: {t: {}}"})
    results = {form: dagspec("test", tmp_path, "flow", "--format", form) for form in ("json", "github", "junit")}
    assert {result.code for result in results.values()} == {1}
    assert [(test["name"], test["passed"]) for test in json.loads(results["json"].out)["tests"]] == [
        (name, False),
        ("fine", True),
    ]
    assert re.fullmatch(r"::error file=.*,line=\d+,.*title=test-failed::.*\n", results["github"].out)
    (suite,) = ElementTree.fromstring(results["junit"].out)
    assert (suite.get("tests"), suite.get("failures"), [len(case) for case in suite]) == ("2", "1", [1, 0])
    assert dagspec("test", tmp_path, "other").code == 0


def test_specs_that_do_not_build_give_no_clean_report(tmp_path):
    result = dagspec("test", write_files(tmp_path, {"flow": "tasks: {t: {bsah: x}}"}), "--format", "junit")
    assert (result.code, ElementTree.fromstring(result.out)[0].get("errors")) == (1, "1")


@pytest.mark.parametrize(("folder", "name"), [(SPECS, "monthly_c"), (EXAMPLES / "features", "branches")])
def test_each_row_of_explain_can_be_made_a_test(tmp_path, folder, name):
    table = dagspec("explain", folder, name).out.partition("the other tasks\n")[2]
    rows = re.findall(r"^  (.+?)  +(success|failed)\b", table, re.MULTILINE)
    at = {"at": "2026-02-10"} if name == "monthly_c" else {}
    tests = {
        given: {
            **at,
            "given": {} if given == "all goes well" else dict(pair.split(": ") for pair in given.split(", ")),
            "expect": {"run": state},
        }
        for given, state in rows
    }
    files = read_files(folder)
    files[f"{name}.yaml"] = (
        re.sub(rb"(?m)^tests:\n(  .*\n)+", b"", files[f"{name}.yaml"]) + yaml.safe_dump({"tests": tests}).encode()
    )
    assert dagspec("test", write_files(tmp_path, files), name).out == f"{len(rows)} tests passed\n"
    assert len(rows) > 8


def test_explain_gives_the_outcomes_of_the_run_that_is_asked_for():
    tables = [dagspec("explain", SPECS, "monthly_c", "--at", date).out for date in ("2026-02-26", "2026-02-27")]
    assert [re.search(r"requires/a: no +(\w+)", table)[1] for table in tables] == ["success", "failed"]


def test_a_day_names_its_only_run_among_the_awaited_ones_too(tmp_path):
    write_files(tmp_path, {"at_two": 'schedule: "0 2 * * *"\nstart: 2026-01-01\ntasks: {t: {}}'})
    flow = 'schedule: "0 6 * * *"\nstart: 2026-01-01\ntasks: {t: {waits_for: at_two}}\n'
    assert played(tmp_path, "{at: 2026-03-01, expect: {waits: {at_two: [2026-03-01]}}}", flow) == []
