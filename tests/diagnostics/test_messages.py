"""Each code has a folder under `cases/`, with its input and, where that is not `lint specs`, its command."""

import shutil
from pathlib import Path

import pytest

from dagspec.diagnostics.codes import CODES, WARNINGS
from tests.harness.installation import python_of
from tests.harness.projects import dagspec

CASES = Path(__file__).with_name("cases")


def test_the_folders_are_those_of_the_codes():
    assert {path.name for path in CASES.iterdir()} == set(CODES)


def command_of(code):
    path = CASES / code / "command"
    return path.read_text().split() if path.exists() else ["lint", "specs"]


@pytest.mark.parametrize(
    "code", [pytest.param(one, marks=[pytest.mark.airflow] * ("PYTHON" in command_of(one))) for one in CODES]
)
def test_message(code, tmp_path, monkeypatch, text_snapshot):
    monkeypatch.chdir(shutil.copytree(CASES / code, tmp_path / "dags"))
    result = dagspec(*(python_of(3) if word == "PYTHON" else word for word in command_of(code)))
    headlines = [line for line in result.err.splitlines() if ": error[" in line or ": warning[" in line]
    assert headlines
    assert all(f"[{code}]" in line for line in headlines)
    assert result.code == (code not in WARNINGS)
    assert result.err == text_snapshot
