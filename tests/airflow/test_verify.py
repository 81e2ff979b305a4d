"""`dagspec verify` in real environments, among them those with the large providers."""

import json
import re
import sys

import pytest

from dagspec.diagnostics.silence import ignore_comment
from tests.harness.installation import python_of
from tests.harness.projects import EXAMPLES, dagspec, write_files

pytestmark = pytest.mark.xdist_group("providers")
MISTAKES = """
    tasks:
      fine: {bash: x}
      module: {operator: airflow.providers.nope.operators.Go}
      argument:
        operator: airflow.providers.http.operators.http.HttpOperator
        with:
          endpoint: /x
          methd: GET
      function: {python: textwrap.dednt}
      mapped:
        bash: x
        expand:
          cdw: [a]
    ---
    id: other
    with:
      colour: red
    tasks: {t: }
    ---
    id: later
    tasks:
      a: {bash: x}
      sensor:
        wait_until: {sensor: airflow.providers.http.sensors.http.HttpSensor, with: {endpoint: x, mehtod: GET}}
      output:
        operator: airflow.providers.http.operators.http.HttpOperator
        with:
          method: {$output: a}
    ---
    id: grouped
    tasks:
      outer:
        tasks:
          fine: {bash: x}
          inner: {tasks: {a: {bash: x, with: {cdw: a}}}}
          second: {bash: x, with: {cdw: a}}
"""


def verify(specs, version, environment=None):
    result = dagspec(
        "verify", specs, "--airflow", version, "--python", python_of(environment or version), "--format", "json"
    )
    return result.code, [(found["code"], found["line"]) for found in json.loads(result.out)["diagnostics"]]


def test_every_feature_loads_and_the_users_home_is_left_alone(version, tmp_path, monkeypatch):
    for name in ("HOME", "AIRFLOW_HOME", "AIRFLOW__LOGGING__BASE_LOG_FOLDER"):
        monkeypatch.setenv(name, str(tmp_path))
    assert verify(EXAMPLES / "features", version) == (0, [])
    assert list(tmp_path.iterdir()) == []


def test_kubernetes_google_and_amazon_operators_load_with_nested_objects(version):
    assert verify(EXAMPLES / "providers", version, f"{version}-providers") == (0, [])


def test_each_mistake_is_found_at_its_line(version, tmp_path):
    lines = [3, 8, 9, 13, 17, 24, 28, 35, 36]
    # A build would find most of these itself.
    spec = re.sub(r"(?m)(?<=:)(.*)$", rf"\1 {ignore_comment('unknown-argument', 'output-not-rendered')}", MISTAKES)
    assert verify(write_files(tmp_path, {"flow": spec}), version) == (1, [("airflow-load", line) for line in lines])


def test_a_python_that_cannot_do_it_is_a_wrong_call(version, tmp_path):
    write_files(tmp_path, {"flow": "tasks: {t: }"})
    pythons = {
        sys.executable: "has no Airflow",
        tmp_path / "none": "cannot run",
        "": "--python is empty",
        python_of(5 - version): "--airflow 3.3" if version == 2 else "--airflow 2.11",
    }
    for python, message in pythons.items():
        result = dagspec("verify", tmp_path, "--airflow", version, "--python", python)
        assert (result.code, message in result.err) == (2, True), result.err


def test_a_wait_on_an_operator_function_that_makes_no_plain_task_of_that_id_is_found_at_its_line(version, tmp_path):
    operators = "airflow.operators" if version == 2 else "airflow.providers.standard.operators"
    makers = f"""
        from {operators}.bash import BashOperator
        from {"airflow.utils.task_group" if version == 2 else "airflow.sdk"} import TaskGroup

        def plain(task_id):
            return BashOperator(task_id=task_id, bash_command="true")

        def group(task_id):
            with TaskGroup(task_id) as made:
                plain("inner")
            return made

        def renamed(task_id):
            return plain(task_id + "_v2")

        def mapped(task_id):
            return BashOperator.partial(task_id=task_id).expand(bash_command=["true", "true"])
    """
    waiting = """
        tasks:
          t:
            waits_for:
              - up/plain
              - up/group
              - up/renamed
              - {dag: up, task: mapped}
              - up/after_group
    """
    tasks = {name: {"operator": f"makers.{name}"} for name in ("plain", "group", "renamed", "mapped")}
    tasks |= {"after_group": {"needs": "group"}, "not_waited_for": {"operator": "makers.group"}}
    daily = {"schedule": "@daily", "start": "2026-01-01"}
    write_files(tmp_path, {"_defaults": daily, "up": {"tasks": tasks}, "down": waiting, "makers.py": makers})
    assert verify(tmp_path, version) == (1, [("airflow-load", line) for line in (5, 6, 7)])
