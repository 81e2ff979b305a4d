"""The shipped catalog against Airflow's real classes, and `dagspec catalog` on real environments."""

import json
import subprocess
import sys

import pytest

from dagspec import compile_project
from dagspec.targets.catalog.lookup import SHIPPED
from dagspec.tools.run.environment import ENVIRONMENTS
from scripts.shipped_catalog import pins_in
from tests.harness.installation import Installation, python_of
from tests.harness.projects import dagspec, write_files
from tests.harness.stepper import INSIDE

pytestmark = pytest.mark.airflow
IN_HOUSE = {
    "acme/__init__.py": "raise SystemExit('this must not be imported')",
    "acme/base.py": """
        from airflow.providers.http.operators.http import HttpOperator
        class Call(HttpOperator):
            def __init__(self, *, service, **kwargs):
                super().__init__(endpoint=service, **kwargs)
    """,
    "acme/operators.py": "from .pings import *",
    "acme/pings.py": "from .base import Call\nclass Ping(Call): ...",
}
FLOW = """
    tasks:
      sound: {operator: acme.operators.Ping, with: {service: a, method: GET}}
      slip: {operator: acme.operators.Ping, with: {service: a, methd: GET}}
      own: {operator: ops.Mine}
      misspelt: {operator: acme.operators.Pong}
      not_installed: {operator: airflow.providers.ssh.operators.ssh.SSHOperator}
      elsewhere: {operator: nowhere.Operator, with: {any: 1}}
      text: {operator: acme.operators.Ping, with: {service: a, method: "{{ ds }}"}}
"""


WITHOUT_PROVIDERS = [(minor, name) for minor, name in ENVIRONMENTS.items() if minor not in ("2.11", "3.3")]
# These share a group with the other tests that import the providers, and leave bytecode behind for them.
WITH_PROVIDERS = [
    pytest.param(minor, f"{minor[0]}-providers", marks=[*map(pytest.mark.xdist_group, (minor[0], "providers"))])
    for minor in ("2.11", "3.3")
]


@pytest.mark.parametrize(("minor", "environment"), [*WITHOUT_PROVIDERS, *WITH_PROVIDERS])
def test_the_shipped_entries_agree_with_the_real_classes(tmp_path, minor, environment):
    pins = set(pins_in(f"airflow-{environment}"))
    files = [SHIPPED / f"airflow-{minor}.json"]
    if environment.endswith("providers"):
        names = {pin.partition("==")[0] for pin in pins}
        shipped = [pin for pin in pins_in("catalog-providers") if pin.partition("==")[0] in names]
        assert set(shipped) <= pins, "pin the same versions, and run `make catalog`"
        packages = (pin.partition("==")[0].removeprefix("apache-airflow-").replace("-", ".") for pin in shipped)
        files += [SHIPPED / f"{package}.json" for package in packages]
    for file in files:
        ((name, package),) = json.loads(file.read_text())["packages"].items()
        assert {f"{name}=={package['version']}", f"{name}-core=={package['version']}"} & pins, "run `make catalog`"

    installation = Installation(environment, tmp_path, {"PYTHONSAFEPATH": "1"})
    command = [installation.python, INSIDE / "real_operators.py", tmp_path / "answer.json", *files]
    subprocess.run(command, env=installation.env, check=True, capture_output=True)
    answer = json.loads((tmp_path / "answer.json").read_text())
    assert answer["differences"] == {}
    assert len(answer["not_imported"]) <= answer["compared"] / 10


def catalogued(environment, tmp_path, monkeypatch):
    """Returns a project with in-house operators whose catalog is made, and the call that made it."""
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path / "site", IN_HOUSE)))
    own = "from acme.base import Call\nclass Mine(Call): ..."
    specs = write_files(tmp_path / "specs", {"dagspec": {"airflow": environment}, "flow": FLOW, "ops.py": own})
    call = ["catalog", specs, "--python", python_of(environment)]
    made = dagspec(*call)
    assert (made.code, "has no readable module 'nowhere'" in made.err) == (0, True)
    return specs, call


def test_a_projects_catalog_makes_errors_of_findings(version, tmp_path, monkeypatch):
    specs, _ = catalogued(version, tmp_path, monkeypatch)
    assert [(found.line, found.severity, found.code) for found in compile_project(specs).diagnostics] == [
        (3, "error", "unknown-argument"),
        (4, "error", "missing-argument"),
        (5, "error", "unknown-operator"),
        (6, "error", "unknown-operator"),
        (8, "error", "jinja-not-rendered"),
    ]

    catalog = specs / "dagspec.catalog.json"
    assert str(tmp_path) not in catalog.read_text()
    assert "acme.operators.Ping" in dagspec("schema", specs).out
    assert "SSHOperator" not in dagspec("schema", specs).out


def test_a_projects_catalog_knows_when_it_is_stale(tmp_path, monkeypatch):
    # Each call reads every provider, and this environment has the fewest.
    specs, call = catalogued("2.10", tmp_path, monkeypatch)
    catalog = specs / "dagspec.catalog.json"
    catalog.write_bytes(saved := b"\xef\xbb\xbf" + catalog.read_bytes().replace(b"\n", b"\r\n"))
    assert dagspec(*call, "--check").code == 0
    write_files(tmp_path / "site", {"acme/operators.py": "from .base import Call\nclass Pong(Call): ..."})
    stale = dagspec(*call, "--check")
    assert (stale.code, '+  "acme.operators.Pong"' in stale.err, catalog.read_bytes()) == (1, True, saved)

    monkeypatch.delenv("PYTHONPATH")
    assert (dagspec(*call).code, catalog.read_bytes()) == (1, saved)


def test_a_python_without_the_right_airflow_is_refused(tmp_path):
    specs = write_files(tmp_path, {"flow": "tasks: {t: {}}"})
    for python, words in (
        (sys.executable, "has no Airflow"),
        (python_of(2), "set airflow: 2.11"),
        ("nothing", "cannot run"),
    ):
        result = dagspec("catalog", specs, "--python", python)
        assert (result.code, words in result.err) == (2, True)
    assert not (specs / "dagspec.catalog.json").exists()
