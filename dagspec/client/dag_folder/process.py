"""Starts the user's Python on `inside/`, in a scratch home, and asks it about DAG files."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from dagspec.client.dag_folder.model import LoadedFile
from dagspec.client.dag_folder.settings import KNOWN_SETTINGS, Setting, variable_for
from dagspec.client.launcher import LaunchError, last_words, launch, no_airflow
from dagspec.diagnostics import quoted

# The name of Airflow's scratch home begins with this.
SCRATCH_HOME = "dagspec-dags-"


class AirflowProcess:
    """Talks to one process that has imported the user's Airflow. `seconds` is how long one file may take."""

    version = ""

    def __init__(self, python: str, home: Path, seconds: float, process: subprocess.Popen[str], log: IO[bytes]) -> None:
        self.python, self.home, self.seconds = python, home, seconds
        self._process, self._log = process, log
        self.version = self._answer()["version"]
        if not self.version:
            raise no_airflow(python)
        # The default of each known setting that this Airflow has.
        self.defaults: dict[str, str] = self._ask({"job": "defaults", "names": list(KNOWN_SETTINGS)})

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    def minor_version(self) -> str:
        """Returns the version as a build target names it, such as "3.3"."""
        return ".".join(self.version.split(".")[:2])

    def dag_files(self, folder: Path) -> list[Path]:
        """Returns the files that Airflow would parse, after `.airflowignore` and safe mode have ruled some out."""
        names = self._ask({"job": "list", "folder": str(folder.resolve())})
        return sorted(folder / Path(name).relative_to(folder.resolve()) for name in names)

    def about(self, file: LoadedFile, job: str, **details: Any) -> Any:
        """Executes a DAG file, and returns the answer to a job of `inside/jobs.py`: "describe" or "dates"."""
        root, users = file.folder.resolve(), file.users_folder.resolve()
        # Airflow puts the DAGs folder and the plugins folder on the path, and they usually lie side by side.
        paths = [str(users), str(users.parent / "plugins")]
        place = {"file": str(root / file.path.relative_to(file.folder)), "folder": str(root), "paths": paths}
        request = {"job": job, "seconds": self.seconds, **place, **details}
        answer = self._ask(request)
        return self._ask(request) if "ask_again" in answer else answer

    def _ask(self, request: object) -> Any:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> Any:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        self._log.seek(0)
        reason = last_words(self._log.read().decode(errors="replace"), self._process)
        action = "go on with" if self.version else "start"
        raise LaunchError(f"{quoted(self.python)} could not {action} Airflow: {reason}")


@contextmanager
def airflow_process(python: str, seconds: float, settings: Sequence[Setting]) -> Iterator[AirflowProcess]:
    """Starts the process, and ends it with the block. It raises a LaunchError if that Python has no Airflow."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH_HOME) as scratch, tempfile.TemporaryFile() as log:
        home = Path(scratch).resolve()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        variables = {variable_for(setting.name): setting.value for setting in settings}
        process = launch(python, Path(__file__).with_name("inside"), home, settings=variables, **pipes)
        with suppress(BrokenPipeError), process:
            try:
                yield AirflowProcess(python, home, seconds, process, log)
            finally:
                process.terminate()
