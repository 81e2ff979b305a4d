"""Runs a script of dagspec's in the user's Python, which has their Airflow and need not have dagspec.

The caller provides a scratch folder as `AIRFLOW_HOME`, and removes it afterwards. The script runs from a copy in there.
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

# What the copy is called. The prefix keeps it from shadowing a module of the user's.
MODULE_INSIDE = "dagspec_inside"
# With `-m`, the current folder would be on the path, and a module there could hide one of Airflow's.
_STARTER = f"import runpy\nif __name__ == '__main__':\n    runpy.run_module({MODULE_INSIDE!r}, run_name='__main__')\n"


class LaunchError(Exception):
    """Says that the user's Python could not be started, ended without an answer, or lacks the right Airflow."""


def launch(
    python: str, code: Path, home: Path, *arguments: Path, settings: Mapping[str, str], **options: Any
) -> subprocess.Popen[str]:
    """Starts a script, or a package with a `__main__`. `settings` are environment variables, `options` go to Popen."""
    folder = home / "code"
    folder.mkdir(exist_ok=True)
    if code.is_dir():
        shutil.copytree(code, folder / MODULE_INSIDE)
    else:
        shutil.copy(code, folder / f"{MODULE_INSIDE}.py")
    (folder / "dagspec_start.py").write_text(_STARTER)
    # The user's own settings could name their database, log folder or secrets backend.
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW__", "AIRFLOW_CONFIG"))
    }
    scratch = {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "False", "PYTHONDONTWRITEBYTECODE": "1"}
    command: list[str | Path] = [python, folder / "dagspec_start.py", *arguments]
    try:
        return subprocess.Popen(
            command, env={**inherited, **scratch, **settings}, text=True, errors="replace", **options
        )
    except OSError as error:
        if not python:
            raise LaunchError("--python is empty; name the Python that has Airflow") from None
        raise LaunchError(f"cannot run {quoted(python)}: {error.strerror}") from None


def run_script(python: str, script: Path, request: object, home: Path) -> Any:
    """Runs a script on a request, and returns its answer.

    The script gets the paths of two files. It reads JSON from the first and writes JSON to the second, so that nothing
    that Airflow prints can get into the answer.
    """
    request_file, answer_file = home / "request.json", home / "answer.json"
    request_file.write_text(json.dumps(request), "utf-8")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with launch(python, script, home, request_file, answer_file, settings={}, **pipes) as process:
        _, errors = process.communicate()
    if not answer_file.exists():
        raise LaunchError(f"{quoted(python)} could not start Airflow: {last_words(errors, process)}")
    return json.loads(answer_file.read_text("utf-8"))


def last_words(errors: str, process: subprocess.Popen[str]) -> str:
    """Returns why a process has ended: the last line that it wrote to standard error, or else its exit code."""
    return errors.strip().rpartition("\n")[2] or f"exit code {process.wait()}"


def no_airflow(python: str) -> LaunchError:
    return LaunchError(f"{quoted(python)} has no Airflow; name the Python that has it with --python")


def write_dags(files: Mapping[str, bytes], home: Path) -> None:
    """Writes built files into the DAGs folder of a scratch home."""
    for name, content in files.items():
        path = home / "dags" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
