"""Keeps sensors of the author's from waiting for hours within one try."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from .stepping import IS_2

# A sensor that nothing else can help any more gets this many more pokes, so many seconds apart.
LAST_POKES, PAUSE = 3, 1
_SECONDS_FOR_A_TRIGGER = 5


def shorten_polling(task: Any) -> None:
    """Makes a sensor that polls within one try give up as soon as those do that reschedule."""
    if getattr(task, "mode", None) == "poke" and hasattr(task, "poke_interval"):
        task.poke_interval, task.timeout = PAUSE, min(task.timeout, LAST_POKES * PAUSE)


@contextmanager
def impatient_triggers(task: Any) -> Iterator[list[bool]]:
    """Stops waiting for a deferred sensor's trigger after a few seconds. The list gets an item if it has done that.

    Any other task that defers is waiting for its own work, which may take as long as it takes.
    """
    module: Any = import_module("airflow.models.dag" if IS_2 else "airflow.sdk.definitions.dag")
    patient, has_given_up = module._run_inline_trigger, list[bool]()

    def give_up(*_: object) -> None:
        has_given_up.append(True)
        raise TimeoutError("the trigger has not fired")

    def impatient(*arguments: Any) -> Any:
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(_SECONDS_FOR_A_TRIGGER)
        try:
            return patient(*arguments)
        finally:
            signal.alarm(0)

    if hasattr(getattr(task, "operator_class", task), "poke"):
        module._run_inline_trigger = impatient
    try:
        yield has_given_up
    finally:
        module._run_inline_trigger = patient
