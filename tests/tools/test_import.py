"""`dagspec import dag-factory`."""

import random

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
    result, specs = imported(tmp_path, {"up": up, "down": down})
    assert (result.code, "operator" in specs["down"]["tasks"]["wait"]) == (0, True)


def test_no_file_is_overwritten_and_the_other_dags_are_still_imported(tmp_path):
    write_files(tmp_path / "specs", {"one": "tasks: {mine: }"})
    result, specs = imported(tmp_path, {name: {"tasks": {"t": BASH}} for name in ("one", "two", "../three")})
    assert (result.code, {name: list(spec["tasks"]) for name, spec in specs.items()}) == (
        1,
        {"one": ["mine"], "two": ["t"]},
    )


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
