"""Makes the calls of Airflow's REST API that the commands need: v1 on Airflow 2, and v2 on Airflow 3."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from dagspec.client.api import ApiError, UnclearAnswerError
from dagspec.client.api.records import ACTIVE, FAILED, FINISHED, DagRun, Json, LiveDag, TaskInstance
from dagspec.runtime.runs import INSTANT, Run

if TYPE_CHECKING:
    # It imports httpx, which is slow, and which a command without --url does not need.
    from dagspec.client.api.connection import Connection

_PAGE = 100
_RUNS_PER_REQUEST = 200
_EVERYTHING = 10_000_000
# After an unclear answer, Airflow may still be at work on the request.
_PAUSES_BEFORE_LOOKS = (0, 1, 2, 4)
_MOST_ATTEMPTS = 5
_INSTANCES = "dags/~/dagRuns/~/taskInstances/list"


class AirflowApi:
    """Reads and changes the runs of one Airflow. A lost answer never makes a change happen twice."""

    def __init__(self, connection: Connection) -> None:
        self.version, self.url = connection.version, connection.root
        self._call, self._notify = connection.call, connection.notify
        self._date = "execution_date" if self.version == 2 else "logical_date"
        self.edges = cache(self._edges)

    @cached_property
    def can_rerun_latest_version(self) -> bool:
        """Tells whether a clear can ask for the latest version of a DAG, which Airflow 3.0 does not offer."""
        return self.version == 3 and not self._call("GET", "version")["version"].startswith("3.0.")

    def dag(self, dag_id: str) -> LiveDag | None:
        """Returns the DAG, or None if Airflow has none of this id."""
        found = self._try_call("GET", _path(dag_id), none_on=(404,))
        if found is None:
            # A wrong address answers 404 as well, and then this raises.
            self._call("GET", "dags", params={"limit": 1})
        return None if found is None else LiveDag.read(found)

    def source(self, dag: LiveDag) -> str | None:
        """Returns the text of the DAG's file, or None if Airflow does not show it to this user."""
        path = f"dagSources/{_quoted(dag.source_key)}"
        answer = self._try_call("GET", path, none_on=(403, 404), headers={"Accept": "application/json"})
        return None if answer is None else str(answer["content"])

    def _edges(self, dag_id: str) -> dict[str, list[str]]:
        """Returns each task of the deployed DAG, with its direct downstream tasks."""
        tasks = self._call("GET", _path(dag_id, "tasks"))["tasks"]
        return {task["task_id"]: task["downstream_task_ids"] or [] for task in tasks}

    def run(self, dag_id: str, run_id: str) -> DagRun | None:
        found = self._try_call("GET", _path(dag_id, "dagRuns", run_id), none_on=(404,))
        return None if found is None else DagRun.read(found)

    def runs(self, dag_id: str, first: datetime, last: datetime | None = None) -> dict[datetime, DagRun]:
        """Returns the runs with a logical date from `first` to `last`, by that date, oldest first."""
        dates = {f"{self._date}_gte": first.isoformat()} | ({f"{self._date}_lte": last.isoformat()} if last else {})
        return {run.date: run for run in self._runs(dag_id, order_by=self._date, **dates)}

    def run_at(self, dag_id: str, logical_date: datetime) -> DagRun | None:
        return self.runs(dag_id, logical_date, logical_date).get(logical_date)

    def runs_before(self, dag_id: str, date: datetime) -> Iterator[DagRun]:
        """Yields the runs with an earlier logical date, newest first."""
        return self._runs(dag_id, order_by=f"-{self._date}", **{f"{self._date}_lte": (date - INSTANT).isoformat()})

    def runs_asked_for_since(self, dag_id: str, moment: datetime, id_part: str) -> list[DagRun]:
        """Returns at least those runs that were asked for from this moment on, and whose id holds `id_part`."""
        if self.version == 2:
            return list(self.runs(dag_id, moment).values())
        return list(self._runs(dag_id, order_by="id", run_after_gte=moment.isoformat(), run_id_pattern=id_part))

    def newest_run(self, dag_id: str) -> DagRun | None:
        # Runs without a logical date would sort first on one database and last on another.
        order = "-execution_date" if self.version == 2 else "-run_after"
        return next(self._runs(dag_id, order_by=order), None)

    def active_runs(self, dag_id: str) -> list[DagRun]:
        """Returns the queued and the running runs, oldest first."""
        return sorted(self._runs(dag_id, order_by="id", state=list(ACTIVE)), key=lambda run: run.date)

    def instances(self, dag_id: str, run_ids: Sequence[str], task_ids: Sequence[str] = ()) -> list[TaskInstance]:
        """Returns the task instances of these runs: all, or those of the tasks named."""
        found: list[TaskInstance] = []
        for start in range(0, len(run_ids), _RUNS_PER_REQUEST):
            some = list(run_ids[start : start + _RUNS_PER_REQUEST])
            # Task instances have no order that holds from one page to the next, and only this call gives all at once.
            query = {"dag_ids": [dag_id], "dag_run_ids": some, "page_limit": _EVERYTHING}
            query |= {"task_ids": list(task_ids)} if task_ids else {}
            listed: list[Json] = []
            while True:
                answer = self._call("POST", _INSTANCES, json=query | {"page_offset": len(listed)})
                listed += answer["task_instances"]
                if not answer["task_instances"] or len(listed) >= answer["total_entries"]:
                    break
            found += (TaskInstance.read(task) for task in listed if task["state"] != "removed")
        return sorted(found, key=lambda task: (task.task_id, task.map_index))

    def runs_started_by_assets(self, run: DagRun, task_id: str) -> list[tuple[str, str]]:
        """Returns the DAG id and run id of each run that took an asset event of this task in this run."""
        path, key = ("datasets/events", "dataset_events") if self.version == 2 else ("assets/events", "asset_events")
        source = {"source_dag_id": run.dag_id, "source_run_id": run.id, "source_task_id": task_id}
        events = self._pages(path, key, "id", source | {"order_by": "timestamp"})
        started = (created for event in events for created in event["created_dagruns"])
        keys = ((created["dag_id"], created.get("dag_run_id") or created["run_id"]) for created in started)
        return list(dict.fromkeys(keys))

    def log_link(self, dag_id: str, task: TaskInstance) -> str:
        """Returns the address of the page that shows the task's log."""
        is_mapped = task.map_index >= 0
        if self.version == 2:
            query = urlencode({"dag_run_id": task.run_id, "task_id": task.task_id, "tab": "logs"})
            return f"{self.url}/{_path(dag_id)}/grid?{query}" + (f"&map_index={task.map_index}" if is_mapped else "")
        page = _path(dag_id, "runs", task.run_id, "tasks", task.task_id)
        return f"{self.url}/{page}" + (f"/mapped/{task.map_index}" if is_mapped else "")

    def set_paused(self, dag_id: str, paused: bool) -> None:
        self._call("PATCH", _path(dag_id), params={"update_mask": "is_paused"}, json={"is_paused": paused})

    def set_note(self, run: DagRun, note: str) -> None:
        path = _path(run.dag_id, "dagRuns", run.id) + ("/setNote" if self.version == 2 else "")
        self._call("PATCH", path, json={"note": note})

    def set_state(self, run: DagRun, state: str) -> DagRun:
        """Asks for the run's state to change, and returns the run as it then is. Airflow may leave it as it was."""
        return DagRun.read(self._call("PATCH", _path(run.dag_id, "dagRuns", run.id), json={"state": state}))

    def fail_task(self, run: DagRun, task: TaskInstance) -> None:
        item = [str(task.map_index)] if task.map_index >= 0 else []
        path = _path(run.dag_id, "dagRuns", run.id, "taskInstances", task.task_id, *item)
        self._call("PATCH", path, json={"new_state": "failed"} | ({"dry_run": False} if self.version == 2 else {}))

    def create_run(self, dag_id: str, run: Run, note: str) -> DagRun | None:
        """Makes a run with the dates of this scheduled one. It returns None if the logical date has a run already."""
        logical, due = run.logical.isoformat(), run.due.isoformat()
        body = {"dag_run_id": f"manual__{logical}", "logical_date": logical, "note": note}
        body |= {"data_interval_start": logical, "data_interval_end": due}
        body |= {"run_after": due} if self.version == 3 else {}
        created = self._try_call("POST", _path(dag_id, "dagRuns"), none_on=(409,), json=body)
        return None if created is None else DagRun.read(created)

    def clear(
        self,
        run: DagRun,
        tasks: Sequence[str],
        *,
        latest_version: bool,
        only_failed: bool = False,
        restarts: bool = True,
    ) -> set[str]:
        """Clears these tasks of one run, and returns the ids of those that Airflow says it has cleared.

        Without `restarts`, a run that is over stays so.
        """
        body = {"dag_run_id": run.id, "task_ids": list(tasks), "only_failed": only_failed}
        body |= {"dry_run": False, "reset_dag_runs": restarts}
        if self.version == 2:
            # With these switches on, Airflow 2 also follows markers, which would clear in an order of its own.
            body |= {"include_subdags": False, "include_parentdag": False}
        elif self.can_rerun_latest_version:
            body["run_on_latest_version"] = latest_version
        before = [
            task for task in self.instances(run.dag_id, [run.id], tasks) if task.state in FAILED or not only_failed
        ]
        attempts = 0
        while True:
            try:
                answer = self._call("POST", _path(run.dag_id, "clearTaskInstances"), json=body, is_repeatable=False)
            except UnclearAnswerError as error:
                self._notify(f"{run.name}: {error}; looking whether it was cleared")
                if self._has_been_cleared(run, before):
                    return {task.task_id for task in before}
                if (attempts := attempts + 1) == _MOST_ATTEMPTS:
                    raise
            else:
                return {task["task_id"] for task in answer["task_instances"]}

    def _has_been_cleared(self, run: DagRun, before: Sequence[TaskInstance]) -> bool:
        """Tells whether a clear whose answer was lost took effect: a task that had started has been reset since.

        If none had started, it returns False, since it does no harm to clear again.
        """
        begun = {(task.task_id, task.map_index): task for task in before if task.state in (*FINISHED, "running")}
        for pause in _PAUSES_BEFORE_LOOKS if begun else ():
            time.sleep(pause)
            for task in self.instances(run.dag_id, [run.id], sorted({task_id for task_id, _ in begun})):
                if (was := begun.get((task.task_id, task.map_index))) and task.is_reset_since(was):
                    return True
        return False

    def delete_run(self, run: DagRun) -> None:
        self._try_call("DELETE", _path(run.dag_id, "dagRuns", run.id), none_on=(404,))

    def is_ignored_by_scheduler(self, run: DagRun) -> bool:
        """Tells whether `airflow dags backfill` made the run on Airflow 2, where only that command runs it."""
        return self.version == 2 and run.run_type == "backfill"

    def _try_call(self, method: str, path: str, none_on: tuple[int, ...], **options: Any) -> Json | None:
        """Makes a call, and returns None if it fails with one of the HTTP statuses in `none_on`."""
        try:
            return self._call(method, path, **options)
        except ApiError as error:
            if error.status not in none_on:
                raise
            return None

    def _runs(self, dag_id: str, **query: Any) -> Iterator[DagRun]:
        return map(DagRun.read, self._pages(_path(dag_id, "dagRuns"), "dag_runs", "dag_run_id", query))

    def _pages(self, path: str, key: str, identity: str, query: Json) -> Iterator[Json]:
        """Yields the items under `key` of every page, each once. The server may cap the size of a page.

        When items leave the list meanwhile, the rest move forward. So each page overlaps the one before by an item,
        and if it does not begin with a known one, the reading steps back.
        """
        seen: set[object] = set()
        offset, step = 0, 0
        while True:
            answer = self._call("GET", path, params={**query, "limit": _PAGE, "offset": offset})
            page = answer[key]
            if offset and step > 1 and not (page and page[0][identity] in seen):
                offset = max(0, offset - step)
                continue
            yield from (item for item in page if item[identity] not in seen)
            seen.update(item[identity] for item in page)
            is_last = len(page) < _PAGE and offset + len(page) == answer["total_entries"]
            if is_last or len(page) < max(step, 1):
                return
            step = len(page)
            offset += max(step - 1, 1)


def how_to_run_ignored(first: DagRun, last: DagRun) -> str:
    """Returns advice on how to run the backfill runs from `first` to `last`, which the scheduler ignores."""
    dates = f"-s {first.date.isoformat()} -e {last.date.isoformat()}"
    return (
        "Airflow 2's scheduler ignores what 'airflow dags backfill' made; "
        f"run it with: airflow dags backfill --rerun-failed-tasks {dates} {first.dag_id}"
    )


def _path(*parts: str) -> str:
    return "/".join(["dags", *map(_quoted, parts)])


def _quoted(part: str) -> str:
    return quote(part, safe="")
