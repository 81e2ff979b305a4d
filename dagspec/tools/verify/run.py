"""Starts the probe on a scratch copy of the output, with an Airflow home of its own."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from dagspec.compiler import Compilation
from dagspec.diagnostics import Report, quoted
from dagspec.support.layouts import RUNTIME_SOURCE
from dagspec.tools.verify.locate import report_failures, waits_on


class VerifyError(Exception):
    """The Python that was named cannot do the job."""


def verify(compilation: Compilation, python: str, report: Report) -> str:
    """Returns Airflow's version."""
    lowered = compilation.lowered
    with tempfile.TemporaryDirectory(prefix="dagspec-verify-") as scratch:
        answer = _ask(compilation, python, Path(scratch))
    version, target = answer["version"], lowered.project.airflow
    if version is None:
        raise VerifyError(f"{quoted(python)} has no Airflow; name the Python that has it with --python")
    if not version.startswith(f"{target}."):
        advice = f"set airflow: {version[0]} in dagspec.yaml, or pass --airflow {version[0]}"
        raise VerifyError(f"the specs are built for Airflow {target}, but {quoted(python)} has {version}; {advice}")
    for dag_id, failures in answer["failures"].items():
        report_failures(failures, dag_id, lowered, report)
    return str(version)


def _ask(compilation: Compilation, python: str, scratch: Path) -> Any:
    lowered = compilation.lowered
    for name, content in compilation.files.items():
        (scratch / "dags" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "dags" / name).write_bytes(content)
    shutil.copy(Path(__file__).with_name("probe.py"), scratch / "dagspec_probe.py")
    shutil.copy(RUNTIME_SOURCE / "loading.py", scratch / "dagspec_probe_loading.py")
    dags = {
        dag_id: {
            "path": str(scratch / "dags" / f"{dag_id}.py"),
            "names": list(dict.fromkeys(ref.name for ref in one.refs)),
            "sensed": sorted({plan.sensed_id for plan in waits_on(dag_id, lowered) if plan.sensed_id}),
        }
        for dag_id, one in lowered.project.workflows.items()
    }
    request, answer = scratch / "request.json", scratch / "answer.json"
    request.write_text(json.dumps({"airflow": lowered.project.airflow, "dags": dags}), "utf-8")
    # The user's own settings could name their database, log folder or secrets backend.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW__", "AIRFLOW_CONFIG"))
    }
    environment |= {
        "AIRFLOW_HOME": str(scratch),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    try:
        command = [python, str(scratch / "dagspec_probe.py"), str(request), str(answer)]
        result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise VerifyError(f"cannot run {quoted(python)}: {error.strerror}") from None
    if not answer.exists():
        last_words = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise VerifyError(f"{quoted(python)} could not start Airflow: {last_words or f'exit code {result.returncode}'}")
    return json.loads(answer.read_text("utf-8"))
