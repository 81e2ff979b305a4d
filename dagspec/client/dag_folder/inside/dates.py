"""Lists the runs of a timetable, and works out the logical dates that sensors and markers point at.

In JSON a moment is seconds since 1970, and a run is its logical date and the moment at which it is due.
"""

from __future__ import annotations

import inspect
import re
import signal
from collections.abc import Callable
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import Any

import pendulum

from .compat import IS_AIRFLOW_2, first_line, is_a
from .outside import Reads, RefusedRead
from .recording import Current

_CLOCKS = {"now", "utcnow", "today", "yesterday", "days_ago"}
# A function that raises for this many runs, and has worked for none, may only lack what production has.
_RUNS_TRIED = 5
# The names in Airflow's context that only a real run has.
_OF_A_REAL_RUN = (
    *("ti", "task_instance", "var", "conn", "conf", "run_id", "triggering_asset_events", "triggering_dataset_events"),
    *("prev_data_interval_start_success", "prev_data_interval_end_success", "prev_start_date_success"),
    *("prev_end_date_success", "prev_execution_date_success"),
    *(("prev_execution_date", "prev_ds", "yesterday_ds", "tomorrow_ds") if IS_AIRFLOW_2 else ()),
)


class _NoDateError(Exception):
    """Says that a date function gave something that Airflow would fail on."""


class _Unavailable:
    """Stands in the context for a value that only a real run has. Any use of it ends the evaluation."""

    def __init__(self, name: str, **known: Any) -> None:
        self._name = name
        vars(self).update(known)

    def refuse(self, *_: Any) -> Any:
        raise RefusedRead(f"reads {self._name!r}, which only a real run has")

    __getattr__ = __getitem__ = __bool__ = __str__ = __add__ = __sub__ = refuse


def answer(dag: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Answers a `dates` request: with the dates of some `tasks` in the given `runs`, or else with the DAG's runs."""
    Reads.are_refused = True
    if "runs" not in request:
        return _attempt(lambda: {"runs": _runs(dag, *request["between"])}, request["seconds_each"])
    contexts = [_context(dag, logical, due) for logical, due in request["runs"]]
    known: dict[object, dict[str, Any]] = {}
    answers = {}
    for task in map(dag.get_task, request["tasks"]):
        text = _marker_date(task)
        # A DAG's markers often share their template.
        key = text if isinstance(text, str) and "task" not in text and "params" not in text else id(task)
        if key not in known:
            known[key] = _attempt(partial(_dates, task, contexts), request["seconds_each"])
        answers[task.task_id] = known[key]
    return {"tasks": answers}


def _attempt(work: Callable[[], dict[str, Any]], seconds: float) -> dict[str, Any]:
    """Runs the user's code for at most `seconds`. A failure becomes `{"invalid": WHY}` or `{"unknown": WHY}`."""

    def give_up(*_: object) -> None:
        raise RefusedRead(f"has not finished after {seconds:g}s")

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return work()
    except _NoDateError as error:
        return {"invalid": str(error)}
    except RefusedRead as refusal:
        return {"unknown": str(refusal)}
    except (Exception, SystemExit) as error:
        return {"unknown": _raises(error)}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _runs(dag: Any, first: float, last: float) -> list[tuple[float, float]]:
    timetable = dag.timetable
    if not hasattr(timetable, "next_dagrun_info"):
        timetable = import_module("airflow.serialization.encoders").coerce_to_core_timetable(timetable)
    restriction = import_module("airflow.timetables.base").TimeRestriction
    limits = restriction(pendulum.from_timestamp(first), pendulum.from_timestamp(last), True)
    runs: list[tuple[float, float]] = []
    previous = None
    while run := timetable.next_dagrun_info(last_automated_data_interval=previous, restriction=limits):
        logical, previous = run.logical_date.timestamp(), run.data_interval
        if logical > last or (runs and logical <= runs[-1][0]):
            break
        runs.append((logical, run.run_after.timestamp()))
    return runs


def _context(dag: Any, logical_seconds: float, due_seconds: float) -> dict[str, Any]:
    """Returns as much of a run's template context as is known without the run."""
    logical, due = pendulum.from_timestamp(logical_seconds), pendulum.from_timestamp(due_seconds)
    dates = {"logical_date": logical, "data_interval_start": logical, "data_interval_end": due}
    if IS_AIRFLOW_2:
        dates["execution_date"] = logical
    context = {
        **_UNAVAILABLE,
        **dates,
        "ds": logical.date().isoformat(),
        "ds_nodash": logical.strftime("%Y%m%d"),
        "ts": logical.isoformat(),
        "dag": dag,
        "dag_run": _Unavailable("dag_run", run_after=due, conf={}, **dates),
        "macros": _MACROS,
    }
    if IS_AIRFLOW_2 and due > logical:
        context |= {"next_execution_date": due, "next_ds": due.date().isoformat()}
    return context


def _marker_date(task: Any) -> Any:
    """Returns the Jinja template of a marker's date, or None for a sensor."""
    if not is_a(task, "ExternalTaskMarker"):
        return None
    # On Airflow 3, no date means the run's own.
    return task.execution_date if IS_AIRFLOW_2 else task.logical_date or "{{ logical_date.isoformat() }}"


def _dates(task: Any, contexts: list[dict[str, Any]]) -> dict[str, Any]:
    """Returns, for each run, the logical dates that a sensor asks for, or the one that a marker points at."""
    text = _marker_date(task)
    names = re.findall(r"\.(\w+)\(", text) if text else _names_used(task.execution_date_fn or task._get_dttm_filter)
    if not _CLOCKS.isdisjoint(names):
        raise RefusedRead("depends on the clock")
    template = None if text is None else task.dag.get_template_env().from_string(text)

    def dates_of(context: dict[str, Any]) -> Any:
        return [pendulum.parse(str(template.render(context)).strip())] if template else task._get_dttm_filter(context)

    of_task = {"task": task, "params": task.params.dump()}
    dates: list[list[float]] = []
    failures: list[tuple[Any, Exception]] = []
    for context in contexts:
        try:
            given = dates_of(context | of_task)
        except Exception as error:
            failures.append((context["logical_date"], error))
        else:
            dates.append([_seconds(date) for date in given])
        if failures and (dates or len(failures) == _RUNS_TRIED):
            break
    if not failures:
        return {"dates": dates}
    logical, failure = failures[0]
    if dates or isinstance(failure, NameError):
        raise _NoDateError(f"{_raises(failure)}, in the run of {logical:%Y-%m-%d %H:%M} UTC")
    raise failure


def _raises(error: BaseException) -> str:
    return f"raises {type(error).__name__}: {first_line(error)}"


def _names_used(function: Any) -> set[str]:
    """Returns the global and attribute names in a user's function, and in the user's functions that it calls."""
    functions, names = [getattr(function, "func", function)], set()
    for caller in functions:
        is_the_users = hasattr(caller, "__code__") and caller.__code__.co_filename.startswith(Current.folder)
        codes = [caller.__code__] if is_the_users else []
        for code in codes:
            codes += filter(inspect.iscode, code.co_consts)
            names.update(code.co_names)
            called = (caller.__globals__.get(name) for name in code.co_names)
            functions += [other for other in called if inspect.isfunction(other) and other not in functions]
    return names


def _seconds(date: Any) -> float:
    if isinstance(date, _Unavailable):
        date.refuse()
    if not isinstance(date, datetime) or date.tzinfo is None:
        kind = "a date without a time zone" if isinstance(date, datetime) else f"{date!r:.40}"
        raise _NoDateError(f"gives {kind}, where Airflow needs a datetime with a zone, or a list of them")
    return date.timestamp()


_UNAVAILABLE = {name: _Unavailable(name) for name in _OF_A_REAL_RUN}
_MACROS = import_module("airflow.macros" if IS_AIRFLOW_2 else "airflow.sdk.execution_time.macros")
