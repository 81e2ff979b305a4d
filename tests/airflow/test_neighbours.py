"""Generated files among the other things that an Airflow imports."""

import shutil
import subprocess

import pytest

from tests.harness.projects import DAGSPEC, build, write_files
from tests.harness.released import check_out_first_release

DAILY = {"schedule": "@daily", "start": "2026-01-01", "catchup": True}


def project(name, code=None):
    """Its module is `jobs` whatever the name, and its wait needs the runtime when it is parsed and when it runs."""
    task = {"python": "jobs.run", "waits_for": {"task": "t"}}
    return {
        name: {**DAILY, "tasks": {"t": task}},
        "jobs.py": "from words import WHOSE\ndef run(): return WHOSE",
        "words.py": f"WHOSE = '{code or name}'",
    }


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    return check_out_first_release(tmp_path_factory.mktemp("released") / "checkout")


@pytest.fixture
def output_of(airflow, first_release, tmp_path):
    """Builds `project(name)`, with the first release if the name is "old"."""

    def built(name, code=None):
        specs = write_files(tmp_path / name, project(name, code))
        out = airflow.installation.dags / tmp_path.name / name
        command = [*DAGSPEC, "build", specs, "--out", out, "--airflow", str(airflow.version)]
        subprocess.run(command, cwd=first_release if name == "old" else None, check=True)
        return out

    return built


def test_a_dag_does_not_hide_a_namespace_package_of_its_name(airflow, tmp_path):
    write_files(tmp_path, {"warehouse_vendor/connector.py": "ANSWER = 42"})
    jobs = f"""
        import importlib
        import sys

        def load():
            sys.path.insert(0, "{tmp_path}")
            return importlib.import_module("warehouse_vendor.connector").ANSWER
    """
    flow = {"tasks": {"load": {"python": "vendor_jobs.load"}}}
    airflow.deploy({"warehouse_vendor": flow, "report": flow, "vendor_jobs.py": jobs})
    assert airflow.xcom(airflow.trigger("report"), "load") == 42


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a"), ("old", "a"), ("a", "old")], ids="-then-".join)
def test_two_outputs_in_one_process_run_their_own_code_or_say_why_not(airflow, output_of, names):
    for name in names:
        airflow.load(output_of(name))
    folders = airflow.evaluate("{name: dag.tasks[0].poke.__code__.co_filename for name, dag in dags.items()}")
    assert all(f"/{name}/dagspec_runtime/" in folders[name] for name in names), folders

    other = "old" if "old" in names else "b"
    assert airflow.xcom(airflow.run(other), "t") == other
    run = airflow.run("a")
    assert (run.sensor, run.tasks["t"]) == ("success", "failed")
    assert "Two dagspec outputs in this process have different modules named 'words'" in run.log


def test_two_outputs_with_the_same_code_share_it(airflow, output_of):
    for name in ("a", "b"):
        airflow.load(output_of(name, code="same"))
    assert [airflow.xcom(airflow.run(name), "t") for name in ("a", "b")] == ["same", "same"]


@pytest.mark.parametrize(("top", "nested"), [("old", "a"), ("a", "old"), ("a", "b")])
def test_an_output_at_the_top_of_the_dags_folder_lends_nothing_to_one_below(airflow, output_of, top, nested):
    airflow.evaluate(f"__import__('sys').path.append({str(output_of(top))!r})")
    airflow.load(output_of(nested))
    assert f"/{nested}/dagspec_runtime/" in airflow.evaluate(f"dags['{nested}'].tasks[0].poke.__code__.co_filename")
    assert airflow.xcom(airflow.run(nested), "t") == nested


def test_airflow_itself_can_import_the_projects_modules(airflow):
    airflow.deploy(project("flow"))
    assert airflow.evaluate("__import__('words').WHOSE") == "flow"


def test_a_zipped_output_runs(airflow, tmp_path):
    built = build(write_files(tmp_path / "specs", project("zipped")), tmp_path / "out", airflow.version)
    airflow.load(shutil.make_archive(airflow.installation.dags / tmp_path.name, "zip", built))
    assert airflow.xcom(airflow.run("zipped"), "t") == "zipped"


def test_child_runs_and_waits_show_in_the_dag_dependencies(airflow):
    tasks = {"one": {"trigger": "kid"}, "all": {"fan_out": {"dag": "kid", "over": ["a"]}, "waits_for": "up"}}
    kid = {"params": {"item": ""}, "tasks": {"t": {}}}
    airflow.deploy({"parent": {**DAILY, "tasks": tasks}, "kid": kid, "up": {**DAILY, "tasks": {"t": {}}}})
    found = airflow.evaluate("serialized('parent')['dag_dependencies']")
    links = {(link["source"], link["target"], link["dependency_type"], link["dependency_id"]) for link in found}
    assert links == {
        ("parent", "kid", "trigger", "one"),
        ("parent", "kid", "trigger", "all"),
        ("up", "parent", "sensor", "wait__up__same_day"),
    }


def test_airflow_stores_another_dag_for_another_function_but_not_for_another_folder(airflow):
    def stored_tasks(function):
        airflow.reset()
        airflow.deploy({"flow": {"tasks": {"t": {"python": function}}}, "jobs.py": "def a(): ...\ndef b(): ..."})
        return airflow.evaluate("serialized('flow')['tasks']")

    assert stored_tasks("jobs.a") == stored_tasks("jobs.a") != stored_tasks("jobs.b")
