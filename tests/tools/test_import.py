"""`dagspec import dag-factory`."""

import random
import re

import pytest
import yaml

from tests.harness.mutation import change_at_random
from tests.harness.projects import EXAMPLES, dagspec, read_files, write_files

SOURCES = EXAMPLES / "dag-factory"
BASH = {"operator": "airflow.operators.bash.BashOperator", "bash_command": "x"}


def imported(tmp_path, dags, *options):
    source = write_files(tmp_path / "dags", {"all.yml": dags})
    result = dagspec("import", "dag-factory", source, "--out", tmp_path / "specs", *options)
    return result, {path.stem: yaml.safe_load(path.read_text()) for path in (tmp_path / "specs").glob("*.yaml")}


@pytest.mark.parametrize("name", ["old", "new"])
def test_a_file_of_each_generation(tmp_path, monkeypatch, name, text_snapshot):
    monkeypatch.chdir(SOURCES)
    monkeypatch.setenv("BUCKET", "never-expanded")
    result = dagspec("import", "dag-factory", f"dags/{name}.yml", "--out", tmp_path)
    specs = "".join(f"# {file}\n{content.decode()}\n" for file, content in read_files(tmp_path).items())
    assert (result.code, dagspec("lint", tmp_path).code, specs + result.err.replace(str(tmp_path), "specs")) == (
        0,
        0,
        text_snapshot,
    )


@pytest.mark.parametrize(("airflow", "timing"), [(2, {"catchup": True}), (3, {"timetable": "trigger"})])
def test_a_bare_cron_keeps_the_meaning_that_it_has_on_the_sources_airflow(tmp_path, airflow, timing):
    dag = {"schedule": "@daily", "start_date": "2026-01-01", "tasks": {"t": BASH}}
    _, specs = imported(tmp_path, {"flow": dag}, "--airflow", airflow)
    assert {key: specs["flow"][key] for key in ("catchup", "timetable") if key in specs["flow"]} == timing


def test_a_sensor_that_misses_its_upstream_stays_an_operator(tmp_path):
    sensor = {"operator": "airflow.sensors.external_task.ExternalTaskSensor", "external_dag_id": "up"}
    up = {"schedule": "0 1 * * *", "start_date": "2026-01-01", "tasks": {"t": BASH}}
    down = up | {"schedule": "0 2 * * *", "tasks": {"wait": sensor, "t": BASH | {"dependencies": ["wait"]}}}
    down["tasks"]["good"] = sensor | {"execution_delta_secs": 3600}
    result, specs = imported(tmp_path, {"up": up, "down": down})
    assert (result.code, "operator" in specs["down"]["tasks"]["wait"]) == (0, True)
    assert "'wait' stays an operator, whose dates no build checks: as a wait, 'up' has no run of" in result.err
    assert "'good' is now a wait, which gives up 12h" in result.err


def test_no_file_is_overwritten_and_the_other_dags_are_still_imported(tmp_path):
    write_files(tmp_path / "specs", {"one": "tasks: {mine: }"})
    result, specs = imported(tmp_path, {name: {"tasks": {"t": BASH}} for name in ("one", "two", "../three")})
    assert (result.code, {name: list(spec["tasks"]) for name, spec in specs.items()}) == (
        1,
        {"one": ["mine"], "two": ["t"]},
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_a_mutated_file_imports_or_gets_a_located_message(tmp_path, seed):
    rng = random.Random(seed)
    documents = [yaml.safe_load((SOURCES / "dags" / rng.choice(["old.yml", "new.yml"])).read_text())]
    for _ in range(3):
        change_at_random(rng, documents)
    result, _ = imported(tmp_path, yaml.safe_dump(documents[0]))
    assert result.code == 0 or ": error[" in result.err or "holds no DAG" in result.err


@pytest.mark.parametrize(
    ("condition", "code"), [("(a & b) | c", 0), ("a & b c", 1), ("(a & b | c", 1), ("a & b) | c", 1)]
)
def test_a_condition_on_assets_is_read_whole_or_refused(tmp_path, condition, code):
    result, _ = imported(tmp_path, {"flow": {"schedule": {"datasets": condition}, "tasks": {"t": BASH}}})
    assert (result.code, "cannot read this condition" in result.err) == (code, bool(code))


def flow(tasks, **keys):
    return {"flow": {"schedule_interval": None, "start_date": "2026-03-01", "tasks": tasks, **keys}}


@pytest.mark.parametrize(
    ("keys", "airflow", "schedule"),
    [
        ({}, 2, {"every": "1d"}),
        ({"schedule": None}, 2, {"every": "1d"}),
        ({"schedule_interval": None}, 2, None),
        ({}, 3, None),
    ],
)
def test_no_schedule_means_every_day_on_airflow_2(tmp_path, keys, airflow, schedule):
    result, specs = imported(
        tmp_path, {"flow": {"start_date": "2026-03-01", "tasks": {"t": BASH}, **keys}}, "--airflow", airflow
    )
    assert (specs["flow"].get("schedule"), "means every day" in result.err) == (schedule, bool(schedule))


def test_each_of_dag_factorys_tags_is_read(tmp_path):
    text = """
        flow:
          schedule:
            datasets: !or [!and ["s3://a", "s3://b"], "s3://c"]
          tasks:
            joined:
              operator: airflow.operators.bash.BashOperator
              bash_command: &command !join ["load ", 7, " rows"]
            again: {operator: airflow.operators.bash.BashOperator, bash_command: *command, doc_md: {__join__: [a, b]}}
            named:
              operator: airflow.operators.python.PythonOperator
              python_callable: !!python/name:jobs.load
              op_kwargs: {code: !!str 010, pair: !!python/tuple [1, 2], then: !!python/name:jobs.after , n: !!int "3"}
              on_failure_callback: !!python/name:jobs.alert
    """
    result, specs = imported(tmp_path, text, "--airflow", 2)
    assert (result.code, specs["flow"]["schedule"]) == (
        0,
        {"assets": {"any": [{"all": ["s3://a", "s3://b"]}, "s3://c"]}},
    )
    assert specs["flow"]["tasks"] == {
        "joined": {"bash": "load 7 rows"},
        "again": {"bash": "load 7 rows", "doc": "ab"},
        "named": {
            "python": "jobs.load",
            "args": {"code": "010", "pair": [1, 2], "then": {"$ref": "jobs.after"}, "n": 3},
            "on_failure": "jobs.alert",
        },
    }


@pytest.mark.parametrize("value", ["!!python/object/apply:os.getcwd []", "!env HOME", "!join text", "!or a"])
def test_another_tag_is_refused_at_its_place(tmp_path, value):
    result, specs = imported(tmp_path, f"flow:\n  description: {value}\n  tasks: {{t: {{operator: a.B}}}}\n")
    assert (result.code, "all.yml:2:16: error" in result.err, specs) == (1, True, {})


def test_a_pod_operators_mappings_become_kubernetes_objects(tmp_path):
    pod = {
        "operator": "airflow.providers.cncf.kubernetes.operators.pod.KubernetesPodOperator",
        "volumes": [{"name": "data", "configs": {"persistentVolumeClaim": {"claimName": "data"}}}],
        "secrets": [{"deploy_type": "env", "deploy_target": "A", "secret": "s"}],
        "container_resources": {"limits": {"cpu": "1"}},
        "env_vars": {"A": "b"},
    }
    arguments = imported(tmp_path, flow({"t": pod}))[1]["flow"]["tasks"]["t"]["with"]
    volume = {"name": "data", "persistent_volume_claim": {"claimName": "data"}}
    assert arguments["volumes"] == [{"$object": "kubernetes.client.models.V1Volume", "with": volume}]
    assert arguments["secrets"][0]["$object"].endswith(".Secret")
    assert arguments["container_resources"]["$object"].endswith(".V1ResourceRequirements")
    assert arguments["env_vars"] == {"A": "b"}


@pytest.mark.parametrize(("rule", "is_reported"), [("all_done", True), ("one_failed", True), ("none_failed", False)])
def test_a_failure_that_turns_the_run_red_only_now_is_reported(tmp_path, rule, is_reported):
    result, _ = imported(
        tmp_path, flow({"probe": BASH, "next": BASH | {"trigger_rule": rule, "dependencies": ["probe"]}})
    )
    assert ("'probe' failed could end green" in result.err) == is_reported


def test_files_of_one_name_become_modules_of_their_own(tmp_path):
    paths = {
        "a": "/dags/sales/utils.py",
        "b": "/dags/stock/utils.py",
        "c": "/dags/sales/./utils.py",
        "d": "/dags/flow.py",
    }
    call = {"operator": "airflow.operators.python.PythonOperator", "python_callable_name": "run"}
    result, specs = imported(
        tmp_path, flow({name: call | {"python_callable_file": path} for name, path in paths.items()})
    )
    functions = [task["python"] for task in specs["flow"]["tasks"].values()]
    assert functions == ["sales_utils.run", "stock_utils.run", "sales_utils.run", "flow_2.run"]
    assert "as stock_utils.py" in result.err


@pytest.mark.parametrize(
    ("command", "keeps_env_apart", "words"),
    [
        ("echo $BUCKET", False, "adds to the worker's environment"),
        ("echo \"it's ${BUCKET}'s\"", False, "adds to the worker's environment"),
        ("echo '$BUCKET'", True, "in single quotes"),
        ("for f in a b; do echo $f $OWN $1; done", True, "Wrote 2 files into"),
    ],
)
def test_a_variable_in_a_command_keeps_its_value_or_is_reported(tmp_path, command, keeps_env_apart, words):
    result, specs = imported(tmp_path, flow({"t": BASH | {"bash_command": command, "env": {"OWN": "x"}}}))
    assert ("with" in specs["flow"]["tasks"]["t"], words in (result.err or result.out)) == (keeps_env_apart, True)


@pytest.mark.parametrize(
    ("start", "is_reported"), [("2026-03-01T06:00:00+05:00", True), ("2026-03-01T06:00:00Z", False)]
)
def test_a_start_dates_offset_that_is_dropped_is_reported(tmp_path, start, is_reported):
    result, specs = imported(tmp_path, flow({"t": BASH}, schedule_interval="@daily", start_date=start))
    assert (str(specs["flow"]["start"]), "the offset is dropped" in result.err) == ("2026-03-01 06:00:00", is_reported)


@pytest.mark.parametrize(("key", "was"), [("404", ["404"]), ("on", ["True"]), ("'404'", []), ("name", [])])
def test_a_key_that_was_no_text_is_reported(tmp_path, key, was):
    dags = yaml.safe_dump(flow({"t": BASH | {"params": {"names": {"KEY": "x"}}}})).replace("KEY", key)
    result, _ = imported(tmp_path, dags)
    assert (result.code, re.findall(r"this key was (\w+) in dag-factory", result.err)) == (0, was)


def test_ids_edges_and_arguments_stay_what_they_were_in_airflow(tmp_path, airflow):
    python = {"operator": "airflow.operators.python.PythonOperator", "python_callable": "textwrap.dedent"}
    branch = {"operator": "airflow.operators.python.BranchPythonOperator", "python_callable": "jobs.pick"}
    inside = {"bash_command": "true", "task_group_name": "load", "dependencies": ["pick"]}
    tasks = {
        "pick": branch | {"task_group_name": "load"},
        "full": BASH | inside,
        "delta": BASH | inside,
        "publish": BASH
        | {
            "bash_command": "echo $BUCKET$OWN",
            "env": {"OWN": "!"},
            "dependencies": ["load"],
            "trigger_rule": "none_failed_min_one_success",
        },
        "each": python | {"expand": {"op_kwargs": [{"text": " a"}, {"text": " b"}]}, "task_group_name": "inner"},
    }
    if airflow.version == 3:
        tasks["pick"]["operator"] = "airflow.providers.standard.operators.python.BranchPythonOperator"
    groups = {"load": {"prefix_group_id": False}, "inner": {"parent_group_name": "load"}}
    write_files(tmp_path / "specs", {"jobs.py": "def pick():\n    return 'delta'\n"})
    result, _ = imported(tmp_path, flow(tasks, task_groups=groups), "--airflow", airflow.version)
    assert result.code == 0, result.err
    airflow.deploy(tmp_path / "specs")
    airflow.ask("set_environment", variables={"BUCKET": "b"})
    run = airflow.trigger("flow", "2026-03-02")
    assert [run.tasks[task] for task in ("pick", "full", "delta", "publish")] == [
        "success",
        "skipped",
        "success",
        "success",
    ]
    assert (airflow.xcom(run, "publish"), airflow.xcom(run, "inner.each")) == ("b!", ["a", "b"])


def test_a_list_of_statements_is_sql(tmp_path):
    task = {
        "operator": "airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator",
        "conn_id": "db",
        "sql": ["a", "b"],
    }
    assert imported(tmp_path, flow({"t": task}))[1]["flow"]["tasks"]["t"] == {
        "sql": ["a", "b"],
        "conn": "db",
        "with": {"return_last": False},
    }


def test_an_imported_task_does_what_it_did_and_says_so(tmp_path):
    bash = {"operator": "airflow.operators.bash.BashOperator"}
    python = {"operator": "airflow.operators.python.PythonOperator", "python_callable": "os.getenv"}
    tasks = {
        "lines": bash | {"bash_command": "false\necho done"},
        "simple": bash | {"bash_command": "echo done"},
        "typed": python | {"op_kwargs": {"key": "{{ ti.try_number + 1 }}", "default": "{{ run_id }}"}},
        "pasted": bash | {"bash_command": "echo {{ dag_run.conf.get('x') }}"},
    }
    written = imported(tmp_path, flow(tasks))[1]["flow"]["tasks"]
    assert (written["lines"]["bash"], written["simple"]["bash"]) == ("set +eo pipefail; false\necho done", "echo done")
    assert written["typed"]["args"] == {"key": "{{ (ti.try_number + 1) | string }}", "default": "{{ run_id }}"}
    assert "get('x') }} # dagspec: ignore[shell-injection]" in (tmp_path / "specs" / "flow.yaml").read_text()
    assert dagspec("lint", tmp_path / "specs").code == 0


def test_seconds_may_be_in_quotes_and_a_functions_name_may_not_be_empty(tmp_path):
    call = {"operator": "airflow.operators.python.PythonOperator", "python_callable_file": "/dags/jobs.py"}
    quoted = flow({"t": BASH | {"execution_timeout_secs": "90"}})["flow"]
    result, specs = imported(tmp_path, flow({"t": call | {"python_callable_name": None}}) | {"quoted": quoted})
    assert (specs.keys(), specs["quoted"]["tasks"]["t"]["timeout"]) == ({"quoted", "dagspec"}, "1m30s")
    assert "needs both its name and its file" in result.err


def test_unicode_line_separators_are_kept_and_do_not_move_an_ignore_comment(tmp_path):
    description = "one\u2028two\x85three\u2029four"
    task = BASH | {"bash_command": "echo {{ params.name }}"}
    result, specs = imported(tmp_path, yaml.safe_dump(flow({"t": task}, description=description, params={"name": "x"})))
    assert (result.code, specs["flow"]["description"]) == (0, description)
    assert dagspec("lint", tmp_path / "specs").code == 0


def test_a_macro_that_is_a_python_name_or_a_duration_is_converted_once(tmp_path):
    source = f"""
        flow:
          user_defined_macros:
            getenv: !!python/name:os.getenv
            pause: {{__type__: datetime.timedelta, seconds: 1.5}}
          tasks: {{t: {BASH}}}
    """
    result, specs = imported(tmp_path, source)
    macros = specs["flow"]["with"]["user_defined_macros"]
    assert (result.code, macros) == (0, {"getenv": {"$ref": "os.getenv"}, "pause": {"$duration": "1.5s"}})


@pytest.mark.parametrize(
    ("task", "keys"),
    [
        ({"operator": ["a.B"]}, {}),
        ({"dependencies": [{"name": "t"}]}, {}),
        ({"task_group_name": ["g"]}, {}),
        ({"python_callable_name": "f", "python_callable_file": ["jobs.py"]}, {}),
        ({"on_failure_callback": {"callback": ["a.b"]}}, {}),
        ({"env": {"__type__": ["a.B"]}}, {}),
        ({}, {"timezone": ["UTC"]}),
        ({}, {"params": {"n": {"__type__": "airflow.sdk.Param", "__args__": 1}}}),
        ({}, {"timetable": {"callable": "a.Timetable", "params": "x"}}),
    ],
)
def test_a_value_of_the_wrong_shape_is_refused_at_its_place(tmp_path, task, keys):
    result, specs = imported(tmp_path, flow({"t": BASH | task}, **keys))
    assert (result.code, specs) == (1, {})
    assert re.search(r"all.yml:\d+:\d+: error\[import-failed\]: expected a (text|list|mapping) here", result.err)
