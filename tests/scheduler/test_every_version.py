"""The examples load, and a wait, a monthly workflow and a fan-out run, on each Airflow that dagspec builds for."""

import json
import subprocess
from datetime import timedelta
from functools import partial

import pytest

from tests.harness.installation import Installation, python_of
from tests.harness.projects import DAGSPEC, SPECS, build, dagspec, write_files
from tests.harness.stack import Stack, only_on_3
from tests.scheduler import internal_calls

pytestmark = [pytest.mark.airflow, pytest.mark.scheduler]
# The other two, 2.11 and 3.3, have the fixture `stack`, and tests of their own for each part of the workflows below.
# xdist starts groups before single tests, so these long ones are not left for the end.
OTHER_VERSIONS = [
    *(pytest.param(minor, marks=pytest.mark.xdist_group("older")) for minor in ("2.10", "3.0")),
    *(pytest.param(minor, marks=pytest.mark.xdist_group("newer")) for minor in ("3.1", "3.2", "3.4")),
]
POLL = {"poll": "4s"}
JOBS = """
    def numbers(): return [1, 2]
    def repeat(n, by): return [by("true")] * n
    def note(context, to): print(context.get("exception") or context["run_id"], file=open(to, "a"), flush=True)
"""
ZIPPED = {"each_zipped": {"tasks": {"t": {"python": "zipped_jobs.run"}}}, "zipped_jobs.py": "def run(): ..."}


def workflows(data):
    march = {"schedule": "0 6 * * *", "timetable": "trigger", "start": "2026-03-01", "catchup": True}
    build_it = {
        "done_if": {"file": f"{data}/c"},
        "requires": {"b": {"file": f"{data}/b", "fetch": {"bash": f"touch {data}/b"}}},
        "bash": f"echo {{{{ period.key }}}} >> {data}/c",
    }
    waits = [
        {"dag": "each_monthly", "task": "build", "run": "same_period", **POLL},
        {"dag": "each_monthly", "run": "latest", "count": 2, **POLL},
    ]
    item = {"bash": f'test "$ITEM" = good -o -e {data}/fixed', "env": {"ITEM": "{{ params.item }}"}}
    note = {"env": {"N": {"$item": "n"}}, "bash": f"echo $N >> {data}/odd"}
    note_it = {"python": "each_jobs.note", "args": {"to": f"{data}/notes"}}
    if_odd = {"if": {"expr": "item.n % 2 == 1"}, "then": {"t": note}}
    return {
        "each_monthly": {**march, "end": "2026-03-02T06:00", "period": "month", "tasks": {"build": build_it}},
        "each_reader": {**march, "start": "2026-03-02", "end": "2026-03-03", "tasks": {"t": {"waits_for": waits}}},
        "each_chain": {
            "schedule": "@daily",
            "start": "2026-01-01",
            "tasks": {"t": {"waits_for": {"task": "t", **POLL}}},
        },
        "each_parent": {"tasks": {"all": {"fan_out": {"dag": "each_kid", "over": ["good", "bad"], **POLL}}}},
        "each_kid": {"params": {"item": ""}, "tasks": {"t": item}},
        "each_items": {
            "tasks": {
                "numbers": {"python": "each_jobs.numbers"},
                "each": {"expand": {"n": {"$output": "numbers"}}, "tasks": {"odd": if_odd}},
                "after": {"needs": "each", "bash": f"echo end >> {data}/odd"},
            }
        },
        "each_values": {
            "params": {"days": {"type": "integer", "default": 3}},
            "tasks": {
                "typed": {
                    "python": "each_jobs.repeat",
                    "args": {"n": "{{ params.days }}", "by": {"$ref": "json.loads"}},
                },
                "skipped": {"bash": "exit 99"},
                "shell": {
                    "trigger_rule": "none_failed",
                    "env": {"LIST": {"$output": "typed"}, "GONE": {"$output": "skipped"}},
                    "bash": f'echo "$LIST ${{GONE:-unset}}" > {data}/values',
                },
            },
        },
        "dagspec": {"calendars": {"shop": {"holidays": ["2026-03-03"], "through": "2199-12-31"}}},
        "each_shop": {
            **march,
            "schedule": {"calendar": "shop", "at": ["06:00", "07:30"]},
            "start": "2026-03-03T07:30",
            "end": "2026-03-04T06:00",
            "on_success": note_it,
            "tasks": {"t": {"depends_on_past": True, "bash": f"echo {{{{ previous_business_day }}}} >> {data}/shop"}},
        },
        "each_late": {
            **march,
            "end": "2026-03-03",
            "deadline": {"after": "1h", "on_miss": note_it},
            "tasks": {"t": {}},
        },
        "each_jobs.py": JOBS,
    }


def check_items_and_values(stack, data):
    for dag_id in ("each_items", "each_values"):
        assert list(stack.finished(dag_id, 1).values()) == ["success"], stack.log(dag_id, "*")[-4000:]
    assert (data / "values").read_text() == "[true, true, true] unset\n"
    if stack.version == 3:
        # Airflow would make a new version of the DAG whenever this address changed.
        assert " at 0x" not in str(stack.query("select data from serialized_dag where dag_id = 'each_values'"))
    assert (data / "odd").read_text() == "1\nend\n"


def load_the_examples_and_run_the_workflows(stack, data):
    installation = stack.installation
    specs = stack.deploy(workflows(data))
    stack.deploy(ZIPPED, zipped=True)
    stack.unpause("each_reader", "each_monthly", "each_chain", "each_shop")
    stack.trigger("each_late__deadline", "2026-03-02T06:00:00Z")
    parent = stack.trigger("each_parent")
    stack.trigger("each_zipped")
    stack.trigger("each_items")
    stack.trigger("each_values")
    counts = {"each_monthly": 2, "each_reader": 1, "each_chain": 1, "each_zipped": 1, "each_shop": 2}
    for dag_id, runs in counts.items():
        assert set(stack.finished(dag_id, runs).values()) == {"success"}, stack.log(dag_id, "*")[-4000:]
    assert (data / "c").read_text() == "2026-03\n"
    check_items_and_values(stack, data)
    assert (data / "shop").read_text() == "2026-03-02\n"
    stack.wait_until(lambda: (data / "notes").exists() and (data / "notes").read_text().count("\n") > 1, "callbacks")
    missed, succeeded = sorted((data / "notes").read_text().splitlines())
    assert "has missed its deadline, 07:00 UTC on 2 March: Airflow has not created the run" in missed
    assert succeeded == "scheduled__2026-03-04T06:00:00+00:00"

    # Without catchup only the newest day has a run, and a run of the day after has to find that one.
    ((date,),) = stack.query("select data_interval_start from dag_run where dag_id = 'each_chain'")
    stack.trigger("each_chain", (date + timedelta(days=1)).isoformat())
    assert set(stack.finished("each_chain", 2).values()) == {"success"}
    assert f"Waiting for each_chain/t of {date.date()}" in stack.log("each_chain", "wait__*")

    assert stack.finished("each_parent", 1) == {parent: "failed"}
    assert stack.xcom("each_parent", "all")["failed_items"] == ["bad"], stack.log("each_parent", "all")[-4000:]
    (data / "fixed").touch()
    stack.clear("each_parent", parent, "all")
    assert stack.finished("each_parent", 1) == {parent: "success"}, stack.log("each_parent", "all")[-4000:]

    # The commands' calls of the REST API differ between minor versions too.
    assert "each_parent/all in the run" in stack.command("why", specs, "each_parent/all").stdout
    cleared = stack.command("clear", specs, "each_chain", "--at", date.isoformat(), "--apply")
    assert cleared.returncode == 0, cleared.stderr
    assert ("3.0 cannot rerun" in cleared.stderr) == (installation.target == "3.0")
    filled = stack.command("backfill", specs, "each_chain", "--from", "2026-01-01", "--to", "2026-01-01", "--apply")
    assert (filled.returncode, next(iter(stack.runs("each_chain").values()))) == (0, "success"), filled.stderr

    # This writes no bytecode, and so is quicker now that the scheduler has.
    verify = [*DAGSPEC, "verify", SPECS, "--airflow", installation.target, "--python", installation.python]
    result = subprocess.run(verify, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("environment", OTHER_VERSIONS)
def test_on_the_other_versions(environment, tmp_path):
    scenarios = internal_calls.SCENARIOS if environment == "3.2" else ()
    with Stack(environment, tmp_path / "home") as stack:
        stack.side_by_side(partial(load_the_examples_and_run_the_workflows, data=tmp_path), *scenarios)


@pytest.mark.parametrize("minor", OTHER_VERSIONS)
def test_run_works_on_the_other_versions(minor, tmp_path):
    """It comes after the test above, which leaves Airflow's bytecode behind."""
    second_time = f"test -e {tmp_path}/poked || ! touch {tmp_path}/poked"
    tasks = {"a": {"wait_until": {"bash": second_time}}, "b": {"needs": "a", "bash": "test {{ ds }} = 2026-03-01"}}
    specs = write_files(tmp_path / "specs", {"flow": {"schedule": "@daily", "start": "2026-01-01", "tasks": tasks}})
    target = ["--airflow", minor, "--python", python_of(minor)]
    (run,) = json.loads(dagspec("run", specs, "flow", *target, "--at", "2026-03-01", "--format", "json").out)["runs"]
    assert (run["logical_date"], run["state"]) == ("2026-03-01T00:00:00+00:00", "success")
    assert run["tasks"] == {"a": "success", "b": "success"}


@only_on_3
def test_the_calls_of_airflows_internals(stack):
    stack.side_by_side(*internal_calls.SCENARIOS)


def test_a_zipped_output_runs(stack):
    stack.deploy(ZIPPED, zipped=True)
    run = stack.trigger("each_zipped")
    assert stack.finished("each_zipped", 1) == {run: "success"}


def test_items_and_values_reach_their_tasks(stack, tmp_path):
    files = workflows(tmp_path)
    stack.deploy({name: files[name] for name in ("each_items", "each_values", "each_jobs.py")})
    stack.trigger("each_items")
    stack.trigger("each_values")
    check_items_and_values(stack, tmp_path)


@pytest.mark.parametrize(
    ("target", "environment", "found"), [("3", "3.1", "3.1"), ("2", "2.10", "2.10"), ("2", 3, "3.3")]
)
def test_output_for_another_airflow_says_so_when_parsed_and_in_verify(tmp_path, target, environment, found):
    specs = write_files(tmp_path / "specs", {"flow": "tasks: {t: {bash: x}}"})
    command = [python_of(environment), build(specs, tmp_path / "out", target) / "flow.py"]
    parsed = subprocess.run(command, env=Installation(environment, tmp_path).env, capture_output=True, check=False)
    sentence = parsed.stderr.decode().splitlines()[-1]
    assert sentence.startswith("ImportError: dagspec built this DAG for Airflow ")
    assert f"but this is {found}." in sentence

    verified = dagspec("verify", specs, "--airflow", target, "--python", python_of(environment))
    assert (verified.code, f"set airflow: {found} in" in verified.err) == (2, True)
