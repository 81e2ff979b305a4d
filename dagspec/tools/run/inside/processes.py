"""Sees to it that no process of a run outlives it, however it ends."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

_PR_SET_CHILD_SUBREAPER = 36


def end_with_the_caller() -> None:
    """Ends this process and its descendants once standard input closes, as it does even if the caller is killed."""
    from_caller = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":
        # What a command leaves in the background then stays a descendant of this process.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def watch() -> None:
        os.read(from_caller, 1)
        end_with_descendants()

    threading.Thread(target=watch, daemon=True).start()


def end_with_descendants() -> NoReturn:
    # Airflow itself needs psutil. A `bash` task has a process group of its own, so no one signal would reach all.
    psutil = import_module("psutil")
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
    os._exit(0)
