"""Decides which child runs to start, and starts them, in the first poke of a try.

A run whose conf has changed is replaced. But a value such as the time or the try's
number differs whenever it is rendered. It is *volatile*, and does not count as changed.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from logging import Logger
from typing import TYPE_CHECKING, Any, NoReturn

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .child_ids import newest_numbers, numbered_id, runs_in
from .compat import AirflowFailException
from .runs import UTC

if TYPE_CHECKING:
    from .metadata import Metadata

Conf = dict[str, Any]
# The keys and indexes that lead to one value in a conf.
KeyPath = tuple[str, ...]

_JINJA = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_VOLATILE = re.compile(
    r"""
    \b(now|utcnow|today)\(
    | \bmacros\.(time|uuid|random)\b
    | \|\s*random\b
    | \b(try_number|max_tries|task_reschedule_count|clear_number)\b
    | \b(ti|task_instance|dag_run)\.(start_date|queued_\w+|id|job_id|pid|hostname)\b
    | \b(ti|task_instance)\.log_url\b
    """,
    re.VERBOSE,
)


def refuse_paused(child: Metadata, dag_id: str) -> None:
    """Fails the task if the child DAG is paused."""
    if child.is_paused():
        raise AirflowFailException(
            f"{dag_id} is paused, so its runs would stay queued for ever. "
            "Unpause it and clear this task."
        )


@dataclass(frozen=True)
class Launcher:
    """Makes sure that each item has a run with its current conf."""

    child: Metadata
    dag_id: str
    dated: bool
    # The child's start, where the compiler knows it and Airflow would not tell.
    start: datetime | None
    try_number: int
    volatile: set[KeyPath]
    log: Logger

    def launch(self, confs: Mapping[str, Conf]) -> dict[str, str]:
        """Starts or clears the runs, and returns why the child refused some confs.

        The confs and the refusals are both keyed by the id of an item's first run.
        """
        to_start, to_clear = self._plan(confs)
        if to_start or to_clear:
            refuse_paused(self.child, self.dag_id)
        if to_start and (reason := self._why_no_tasks_now()):
            self._fail_without_tasks(reason)
        for first_id, run_id in to_clear.items():
            self.child.rerun(run_id, confs[first_id])
        refusals, started = {}, 0
        for first_id, run_id in to_start.items():
            if refusal := self.child.create_run(run_id, confs[first_id], self.dated):
                refusals[first_id] = refusal
                continue
            started += 1
            # Only a run shows the dates of a DAG whose spec does not give them.
            if started == 1 and not self.child.has_tasks(run_id):
                self._fail_without_tasks("has not started yet, or has ended")
            if started % 100 == 0:
                self.log.info("Started %d of %d", started, len(to_start))
        self.log.info(
            "Started %d runs and cleared %d failed ones", started, len(to_clear)
        )
        return refusals

    def _plan(self, confs: Mapping[str, Conf]) -> tuple[dict[str, str], dict[str, str]]:
        """Returns the ids of the runs to start and to clear, by the first run's id."""
        numbers = newest_numbers(self.child, confs, self.try_number)
        current = {
            first_id: numbered_id(first_id, numbers[first_id]) for first_id in confs
        }
        existing = runs_in(self.child, None, list(current.values()))
        failed = set(runs_in(self.child, ["failed"], existing))
        missing = set(current.values()).difference(existing)
        to_start, to_clear = {}, {}
        for first_id, run_id in current.items():
            if run_id in missing:
                to_start[first_id] = run_id
            elif self._is_outdated(run_id, confs[first_id], run_id in failed):
                # Airflow 3 cannot give a run that exists another conf or date.
                to_start[first_id] = numbered_id(first_id, numbers[first_id] + 1)
            elif run_id in failed:
                to_clear[first_id] = run_id
        return to_start, to_clear

    def _is_outdated(self, run_id: str, conf: Conf, has_failed: bool) -> bool:
        """Tells whether the run has another conf or no tasks, and must be replaced."""
        stored = self.child.conf_of(run_id)
        if stored is None:
            # It may be outdated, and a new run surely has the right conf.
            return has_failed or not self.child.has_tasks(run_id)
        changed = _changed_paths(stored, self.child.as_stored(conf))
        # A failed run is done again in any case, so it may as well get every new value.
        ignored = set() if has_failed else self.volatile
        has_other_conf = any(not _is_within(path, ignored) for path in changed)
        return has_other_conf or not self.child.has_tasks(run_id)

    def _why_no_tasks_now(self) -> str | None:
        if self.start and datetime.now(UTC) < self.start:
            return f"starts on {self.start.isoformat()}"
        return self.child.why_no_tasks_now()

    def _fail_without_tasks(self, reason: str) -> NoReturn:
        raise AirflowFailException(
            f"{self.dag_id} {reason}, so a run of it now is green without running any "
            "task. Change its start or end, which it may have from a _defaults.yaml, "
            "and clear this task."
        )


def volatile_paths(written: Any, rendered: Any, rendered_again: Any) -> set[KeyPath]:
    """Finds volatile values by the names that they use, and by rendering twice.

    Neither is enough: a time in whole minutes is the same twice in a row, and the
    author's own macros have no known names.
    """
    by_name = {
        path
        for path, value in _values(written)
        if any(map(_VOLATILE.search, _jinja_in(value)))
    }
    return by_name | _changed_paths(rendered, rendered_again)


def _jinja_in(written: Any) -> list[str]:
    if isinstance(written, str):
        return _JINJA.findall(written)
    # It may be a `ValueOf`.
    return [getattr(written, "expression", "")]


def _changed_paths(before: Any, after: Any) -> set[KeyPath]:
    """Returns the paths at which two confs differ, or which only one has."""
    old, new = (
        {(path, json.dumps(value, default=str)) for path, value in _values(conf)}
        for conf in (before, after)
    )
    return {path for path, _ in old ^ new}


def _is_within(path: KeyPath, others: set[KeyPath]) -> bool:
    """Tells whether the path is one of the others, or inside one."""
    return any(path[: len(other)] == other for other in others)


def _values(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yields each innermost value with its path. An empty list or mapping is one."""
    if isinstance(value, Mapping) and value:
        for key, inner in value.items():
            yield from _values(inner, (*path, str(key)))
    elif isinstance(value, Sequence) and not isinstance(value, (str, bytes)) and value:
        for index, inner in enumerate(value):
            yield from _values(inner, (*path, str(index)))
    else:
        yield path, value
