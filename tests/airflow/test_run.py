"""`dagspec run`, as a user calls it."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from dagspec import compile_project
from dagspec.tools.run.environment import providers_used
from tests.harness.installation import python_of
from tests.harness.projects import DAGSPEC, SPECS, dagspec, write_files

# These need no stepper. In groups of their own, they do not keep its worker busy after the others have ended.
pytestmark = pytest.mark.xdist_group("run")
JOBS = """
    from pathlib import Path

    def items(): return [1, 2]
    def use(x): return x
    def fail(got): raise ValueError(f"no good: {got}")
    def touch(context, path): Path(path).touch()
"""


def run(specs, target, version, *options):
    return dagspec("run", specs, target, "--airflow", version, "--python", python_of(version), *options)


def runs_of(result):
    return [(one["dag"], one["logical_date"], one["state"], one["tasks"]) for one in json.loads(result.out)["runs"]]


@pytest.fixture
def examples(tmp_path):
    """The example specs, with their data in a folder of the test's."""
    specs = shutil.copytree(SPECS, tmp_path / "specs")
    settings = (specs / "dagspec.yaml").read_text().replace("/srv/data", str(tmp_path / "data"))
    write_files(tmp_path, {"specs/dagspec.yaml": settings})
    for folder in "abc":
        (tmp_path / "data" / folder).mkdir(parents=True)
    (tmp_path / "data" / "vendor").mkdir()
    return specs


def test_the_monthly_example_fetches_and_builds_its_period(version, examples, tmp_path):
    for folder in ("a", "vendor"):
        (tmp_path / "data" / folder / "2026-03").write_text(folder)
    # It is dated in February and due in March, where a manual run of that date would work on February.
    result = run(examples, "monthly_c", version, "--at", "2026-02-28")
    assert (result.code, (tmp_path / "data" / "c" / "2026-03").read_text()) == (0, "avendor"), result.out
    assert "build_c/requires/b: no" in result.out


def test_waits_pass_and_say_what_they_would_take_or_decide_after_their_upstream_has_run(version, examples):
    passed = run(examples, "daily_report", version, "--at", "2026-03-01")
    assert (passed.code, "it would wait for the 24 runs from 2026-03-01 00:00" in passed.out) == (0, True)

    real = run(examples, "hourly_totals", version, "--at", "2026-03-01T14:00", "--upstream", "--format", "json")
    assert [one[1:3] for one in runs_of(real)] == [(f"2026-03-01T{hour}:00:00+00:00", "success") for hour in (13, 14)]
    assert real.err.count("it would wait for") == 1, "only the wait of 13:00, which would lead further back"


def test_a_real_sensor_sees_its_upstream_fail(version, tmp_path):
    daily = {"schedule": "@daily", "start": "2026-01-01"}
    files = {
        "up": {**daily, "tasks": {"t": {"bash": "false"}}},
        "down": {**daily, "tasks": {"t": {"waits_for": "up/t"}}},
    }
    result = run(write_files(tmp_path, files), "down", version, "--upstream", "--format", "json")
    assert (result.code, [(one[0], one[2]) for one in runs_of(result)]) == (1, [("up", "failed"), ("down", "failed")])


def test_a_deferred_sensor_gives_up_and_a_wait_with_no_run_to_take_decides(version, tmp_path):
    package = "airflow" if version == 2 else "airflow.providers.standard"
    later = {"operator": f"{package}.sensors.date_time.DateTimeSensorAsync", "with": {"target_time": "2199-01-01"}}
    tasks = {"later": later, "early": {"waits_for": {"task": "later", "if_none": "skip"}}}
    tasks["quiet"] = {"wait_until": {"bash": "false"}, "if_timed_out": "skip"}
    tasks["overdue"] = {"done_if": {"bash": "false"}, **tasks["quiet"]}
    flow = {"schedule": "@daily", "start": "2026-01-01", "period": "day", "tasks": tasks}
    specs = write_files(tmp_path, {"flow": flow})
    result = run(specs, "flow", version, "--at", "2026-01-01", "--format", "json")
    ((_, _, state, states),) = runs_of(result)
    assert (state, states["early"], "later: it still says no" in result.err) == ("failed", "skipped", True)
    assert (states["quiet"], states["overdue"]) == ("skipped", "failed")


def test_the_fan_out_example_runs_its_children(version, examples):
    result = run(examples, "refresh_tables", version, "--format", "json", "--logs")
    assert [(one[0], one[2]) for one in runs_of(result)] == [
        *[("refresh_table", "success")] * 3,
        ("refresh_tables", "success"),
    ]
    assert (result.code, "refresh payments" in result.err) == (0, True)


def mixed(folder):
    callback = {"python": "jobs.touch", "args": {"path": str(folder / "called")}}
    tasks = {
        "list": {"python": "jobs.items", "on_success": callback},
        "each": {"python": "jobs.use", "expand": {"x": {"$output": "list"}}},
        "flaky": {"bash": f"touch {folder}/ran; test {{{{ ti.try_number }}}} = 2", "retries": 1, "retry_delay": "1h"},
        "never": {"wait_until": {"file": "/nowhere"}},
        "bad": {"python": "jobs.fail", "args": {"got": {"$output": "list"}}},
        "create": {
            "bash": 'test "$A" = "1 2026-03-02"',
            "env": {"A": "{{ var.value.one }} {{ data_interval_end | ds }}"},
        },
        "work": {"needs": "create", "bash": "false"},
        "other": {"needs": "create", "bash": "true"},
        "alert": {"needs": "work", "trigger_rule": "one_failed", "bash": "true"},
        "drop": {"teardown_for": "create", "bash": "true"},
    }
    return write_files(
        folder / "specs", {"flow": {"schedule": "@daily", "start": "2026-01-01", "tasks": tasks}, "jobs.py": JOBS}
    )


def test_retries_do_not_pause_a_no_gives_up_and_a_failure_shows_its_log(version, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_ONE", "1")
    for name in ("AIRFLOW_HOME", "AIRFLOW__LOGGING__BASE_LOG_FOLDER"):
        monkeypatch.setenv(name, str(tmp_path / "theirs"))
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", f"sqlite:///{tmp_path}/theirs")
    result = run(mixed(tmp_path), "flow", version, "--at", "2026-03-01", "--format", "json")
    ((_, _, state, tasks),) = runs_of(result)
    assert (result.code, state) == (1, "failed")
    assert {name for name, its in tasks.items() if its == "failed" and "__" not in name} == {"never", "bad", "work"}
    assert [tasks[name] for name in ("each[1]", "flaky", "create", "drop")] == ["success"] * 4
    assert "never: it still says no" in result.err
    assert '|   File "jobs.py", line 5, in fail' in result.err
    assert not (tmp_path / "theirs").exists()


def test_one_task_runs_with_what_it_needs_and_its_teardown(version, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_ONE", "1")
    result = run(mixed(tmp_path), "flow/work", version, "--at", "2026-03-01", "--format", "json")
    ((_, _, state, tasks),) = runs_of(result)
    tasks = {name: its for name, its in tasks.items() if "__" not in name}
    assert (result.code, state, tasks) == (1, "failed", {"create": "success", "work": "failed", "drop": "success"})
    assert not (tmp_path / "ran").exists()


def test_render_prints_the_dates_of_a_scheduled_run_and_runs_nothing(version, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_ONE", "1")
    result = run(mixed(tmp_path), "flow", version, "--at", "2026-03-01", "--render", "--format", "json")
    tasks = json.loads(result.out)["tasks"]
    assert (result.code, tasks["create"]["env"], tasks["each"]) == (0, {"A": "1 2026-03-02"}, None)
    assert tasks["bad"]["op_kwargs"] == {"got": "<output of list>"}
    assert [path.name for path in tmp_path.iterdir()] == ["specs"]


def test_a_connection_and_a_conf_reach_the_tasks(version, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", json.dumps({"conn_type": "sqlite", "host": str(tmp_path / "made.db")}))
    flow = {
        "params": {"n": {"type": "integer"}},
        "tasks": {"t": {"sql": "create table t{{ params.n }} (a)", "conn": "db"}},
    }
    specs = write_files(tmp_path / "specs", {"flow": flow})
    assert run(specs, "flow", version, "--conf", '{"n": 7}').code == 0
    assert b"t7" in (tmp_path / "made.db").read_bytes()
    refused = run(specs, "flow", version, "--conf", '{"n": "seven"}')
    assert (refused.code, "Invalid input for param n" in refused.err + refused.out) == (1, True)


@pytest.fixture
def ctrl_c_is_heeded():
    """A shell's background job ignores Ctrl-C, and passes that on to what it starts unless it sets a handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_is_heeded")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_no_process_is_left_behind(version, tmp_path, number):
    command = f"(sleep 300 > /dev/null 2>&1 & echo $! > {tmp_path}/orphan); echo $$ $PPID > {tmp_path}/pids; sleep 300"
    specs = write_files(tmp_path / "specs", {"flow": {"tasks": {"t": {"bash": command}}}})
    call = [*DAGSPEC, "run", specs, "flow", "--airflow", str(version), "--python", python_of(version)]
    with subprocess.Popen(call, stderr=subprocess.PIPE, env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        while not ((tmp_path / "pids").exists() and (tmp_path / "pids").read_text()):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == (130 if number == signal.SIGINT else -signal.SIGKILL)

    def is_alive(pid):
        status = Path(f"/proc/{pid}/stat")
        return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"

    pids = [*(tmp_path / "pids").read_text().split(), (tmp_path / "orphan").read_text().strip()]
    for _ in range(300):
        if not any(map(is_alive, pids)):
            break
        time.sleep(0.1)
    assert not any(map(is_alive, pids))
    assert number == signal.SIGKILL or not list(tmp_path.glob("dagspec-run-*"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("child/merg", "did you mean 'merge'"),
        ("child --at 2026-03-01", "the nearest are 2026-02-28 21:00 UTC and 2026-03-01 03:00 UTC"),
        ("child --conf {n:1}", "is not JSON"),
        ("child --conf [1]", "must be a JSON object"),
        ("child --python nothing", "cannot run 'nothing'"),
        (f"child --python {DAGSPEC[0]}", "has no Airflow"),
    ],
)
def test_a_wrong_call_ends_in_one_line(call, words):
    result = dagspec("run", SPECS, *call.split())
    assert (result.code, result.err.count("\n"), words in result.err) == (2, 1, True), result.err


@pytest.mark.airflow
def test_it_installs_the_airflow_that_is_asked_for_whatever_the_current_project_overrides(tmp_path, monkeypatch):
    overrides = '[tool.uv]\noverride-dependencies = ["apache-airflow-core==3.3.2"]'
    monkeypatch.chdir(write_files(tmp_path, {"pyproject.toml": overrides}))
    code = "import airflow\ndef tell(): print('it is', airflow.__version__)"
    specs = write_files(tmp_path / "specs", {"flow": {"tasks": {"t": {"python": "jobs.tell"}}}, "jobs.py": code})
    result = dagspec("run", specs, "flow", "--airflow", "3.4", "--logs")
    assert (result.code, "it is 3.4.0" in result.out) == (0, True), result


def test_its_own_environment_has_the_providers_in_use(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", "postgresql://db.example.com")
    tasks = {
        "pod": {"operator": "airflow.providers.cncf.kubernetes.operators.pod.KubernetesPodOperator"},
        "query": {"sql": "select 1", "conn": "db", "done_if": {"s3": "s3://a/b"}},
        "call": {"python": "jobs.call"},
    }
    code = "from airflow.providers.slack.hooks.slack import SlackHook\ndef call(): ..."
    project = compile_project({"flow.yaml": json.dumps({"tasks": tasks}), "jobs.py": code}).lowered.project
    used = [name.removeprefix("apache-airflow-providers-") for name in providers_used(project)]
    assert used == ["amazon", "cncf-kubernetes", "common-sql", "postgres", "slack"]


@pytest.mark.parametrize("options", [["--logs"], ["--render", "--format", "json"]], ids=["logs", "render"])
def test_it_prints_no_secret(version, tmp_path, monkeypatch, options):
    monkeypatch.setenv("AIRFLOW_CONN_DB", "generic://reader:hunter2%2Fhunter2@127.0.0.1")
    monkeypatch.setenv("AIRFLOW_VAR_API_TOKEN", "tok-123456")
    env = {"P": "{{ conn.db.password }}", "T": "{{ var.value.api_token }}", "U": "{{ conn.db.get_uri() }}"}
    task = {"env": env, "bash": 'echo "{{ conn.db.login }} $P $T {{ conn.db.password }} $U"; exit 1'}
    result = run(write_files(tmp_path, {"flow": {"tasks": {"t": task}}}), "flow", version, *options)
    printed = result.out + result.err
    assert ("reader $P $T ***" if "--render" in options else "reader *** *** ***") in printed
    assert "hunter2" not in printed
    assert "tok-123456" not in printed
