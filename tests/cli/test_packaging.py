"""Installed outside the checkout, dagspec builds the same bytes and brings no Airflow along."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.projects import REPOSITORY, SPECS, read_files

pytestmark = pytest.mark.slow
UV = [Path(sys.executable).with_name("uv"), "--quiet", "--system-certs"]
# Set it to try another Python than the one that runs the tests.
PYTHON = os.environ.get("DAGSPEC_PACKAGING_PYTHON", sys.executable)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def installed(tmp_path, way):
    """A new environment that has only dagspec."""
    source = tmp_path / "source"
    shutil.copytree(REPOSITORY, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "generated"))
    if way == "wheel":
        run(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        for words in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "All"],
        ):
            run("git", *words, cwd=source)
        package = f"git+{source.as_uri()}"
    venv = tmp_path / "venv"
    run(*UV, "venv", "--python", PYTHON, venv)
    run(*UV, "pip", "install", "--python", venv, "--constraint", REPOSITORY / "constraints" / "dev.txt", package)
    shutil.rmtree(source)
    return venv


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_builds_the_same_bytes(tmp_path, way):
    venv = installed(tmp_path, way)
    for call in (["build", SPECS, "--out", "out"], ["graph", SPECS, "--format", "html"], ["init"]):
        run(venv / "bin" / "dagspec", *call, cwd=tmp_path)
    assert read_files(tmp_path / "out") == read_files(REPOSITORY / "generated")
    assert not list(venv.glob("lib/*/site-packages/*airflow*"))


@pytest.mark.airflow
def test_from_a_wheel_alone_the_starter_runs_in_an_airflow_that_it_installs(tmp_path):
    venv = installed(tmp_path, "wheel")
    command = venv / "bin" / "dagspec"
    run(command, "init", cwd=tmp_path)
    assert "passed" in run(command, "test", cwd=tmp_path)
    first = subprocess.run(
        [command, "run", "report", "--upstream"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (first.returncode, first.stderr.startswith("This Python has no Airflow")) == (0, True), first.stderr
    assert [line.split()[0] for line in first.stdout.splitlines() if line.endswith(": success")] == ["orders", "report"]
