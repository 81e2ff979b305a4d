"""Makes and runs the runs that a request names. Its one argument is the JSON file with the request.

It writes one event a line, as JSON, to what was its standard output. Whatever Airflow and the tasks print goes to logs.
No process that it starts outlives it, however it ends.
"""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import sys
import threading
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

_PR_SET_CHILD_SUBREAPER = 36


def main(request_file: str) -> None:
    request = json.loads(Path(request_file).read_text("utf-8"))
    events = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def tell(event: str, **facts: Any) -> None:
        print(json.dumps({"event": event, **facts}, default=str), file=events)

    if find_spec("airflow") is None:
        tell("wrong-airflow", version=None)
        return
    _end_with_the_caller()
    version = import_module("airflow").__version__
    major, minor = map(int, version.split(".")[:2])
    if major != request["major"] or minor < request["oldest_minor"]:
        tell("wrong-airflow", version=version)
        return
    _make_database(Path(request["cache"]) / f"empty-{version}.db")
    # Only now is it known that there is an Airflow which these can import.
    import_module(f"{__package__}.{'rendering' if request['render'] else 'running'}").serve(request, tell)
    tell("done")
    _end_with_descendants()


def _make_database(cached: Path) -> None:
    """Copies an empty database into the home. Making one takes seconds, so the first is kept for later runs."""
    database = Path(os.environ["AIRFLOW_HOME"]) / "airflow.db"
    if cached.exists():
        shutil.copy(cached, database)
        return
    import_module("airflow.utils.db").upgradedb()
    sqlite = import_module("sqlite3")
    aside = cached.with_suffix(f".{os.getpid()}")
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        sqlite.connect(database).execute("vacuum into ?", [str(aside)])
        aside.replace(cached)
    except (OSError, sqlite.Error):
        # Without a cache the next run only takes longer.
        pass


def _end_with_the_caller() -> None:
    """Ends this process and its descendants once standard input closes, as it does even if the caller is killed."""
    from_caller = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":
        # What a command leaves in the background then stays a descendant of this process.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def watch() -> None:
        os.read(from_caller, 1)
        _end_with_descendants()

    threading.Thread(target=watch, daemon=True).start()


def _end_with_descendants() -> NoReturn:
    # Airflow itself needs psutil. A `bash` task has a process group of its own, so no one signal would reach all.
    psutil = import_module("psutil")
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
