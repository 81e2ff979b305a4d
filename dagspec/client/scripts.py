"""Runs a script in the user's Python, which has their Airflow and need not have dagspec.

A script is called as `PYTHON SCRIPT REQUEST_FILE ANSWER_FILE`. It reads JSON from the first file and writes JSON to
the second, so that nothing that Airflow prints can get into the answer.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dagspec.diagnostics import quoted


class ScriptError(Exception):
    """Says that the user's Python could not be started, or that the script ended without an answer."""


def run_script(python: str, script: Path, request: object, home: Path) -> Any:
    """Runs the script on the request, and returns its answer.

    `home` is a scratch folder, which the caller makes for this one call and removes. It serves as Airflow's home. The
    script runs from a copy there, so it can import the modules that the caller has put into that folder.
    """
    # The prefix keeps the copy from shadowing a module of the user's.
    copied_script = home / f"dagspec_{script.name}"
    shutil.copy(script, copied_script)
    request_file, answer_file = home / "request.json", home / "answer.json"
    request_file.write_text(json.dumps(request), "utf-8")
    command = [python, str(copied_script), str(request_file), str(answer_file)]
    environment = scratch_environment(home)
    try:
        result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise cannot_start(python, error) from None
    if not answer_file.exists():
        last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        reason = last_line or f"exit code {result.returncode}"
        raise ScriptError(f"{quoted(python)} could not start Airflow: {reason}")
    return json.loads(answer_file.read_text("utf-8"))


def write_dags(files: Mapping[str, bytes], home: Path) -> None:
    """Writes an output into the DAGs folder of a scratch home."""
    for name, content in files.items():
        path = home / "dags" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def cannot_start(python: str, error: OSError) -> ScriptError:
    if not python:
        return ScriptError("--python is empty; name the Python that has Airflow")
    return ScriptError(f"cannot run {quoted(python)}: {error.strerror}")


def scratch_environment(home: Path) -> dict[str, str]:
    """Returns this process's environment, with `home` in place of the user's Airflow settings."""
    # The user's own settings could name their database, log folder or secrets backend.
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW__", "AIRFLOW_CONFIG"))
    }
    return inherited | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
