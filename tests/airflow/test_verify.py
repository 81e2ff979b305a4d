"""`dagspec verify` in real environments, among them those with the large providers."""

import json
import sys

from tests.harness.installation import python_of
from tests.harness.projects import EXAMPLES, dagspec, write_files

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
    lines = [3, 8, 9, 13, 17, 24, 28]
    assert verify(write_files(tmp_path, {"flow": MISTAKES}), version) == (1, [("airflow-load", line) for line in lines])


def test_a_python_that_cannot_do_it_is_a_wrong_call(version, tmp_path):
    write_files(tmp_path, {"flow": "tasks: {t: }"})
    pythons = {
        sys.executable: "has no Airflow",
        tmp_path / "none": "cannot run",
        python_of(5 - version): f"--airflow {5 - version}",
    }
    for python, message in pythons.items():
        result = dagspec("verify", tmp_path, "--airflow", version, "--python", python)
        assert (result.code, message in result.err) == (2, True), result.err
