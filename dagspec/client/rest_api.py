"""Makes the few calls of Airflow's REST API that clearing needs: v1 on Airflow 2, and v2 on Airflow 3."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from dagspec.diagnostics.render import printable

TOKEN, USERNAME, PASSWORD = "AIRFLOW_API_TOKEN", "AIRFLOW_API_USERNAME", "AIRFLOW_API_PASSWORD"
_PAGE = 100
_TIMEOUT_SECONDS = 120


class ApiError(Exception):
    """Says that the API could not be used. Its text is one line, and never holds a credential."""


class DagRun(NamedTuple):
    """A run as the API reports it."""

    id: str
    logical_date: datetime
    state: str
    note: str


class AirflowApi:
    """Talks to one Airflow. It logs in when it is made, with credentials from `environment`."""

    def __init__(self, url: str, version: int, environment: Mapping[str, str]) -> None:
        self._version = version
        self._root = re.sub(r"(/api/v[12])?/*$", "", url, count=1)
        self._base = f"{self._root}/api/v{version - 1}"
        self._secrets = [secret for name in (TOKEN, PASSWORD) if (secret := environment.get(name, "").strip())]
        if not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?", self._root):
            raise ApiError(f"--url must look like https://airflow.example.com; credentials go into {TOKEN}")
        self._client = httpx.Client(timeout=_TIMEOUT_SECONDS)
        self._log_in(environment)

    def _log_in(self, environment: Mapping[str, str]) -> None:
        token, username = environment.get(TOKEN, "").strip(), environment.get(USERNAME)
        credentials = {"username": username or "", "password": environment.get(PASSWORD, "")}
        if not token and not username:
            raise ApiError(f"no credentials: set {TOKEN}, or {USERNAME} and {PASSWORD}")
        if not token and self._version == 2:
            self._client.auth = (credentials["username"], credentials["password"])
            return
        token = token or self._call("POST", f"{self._root}/auth/token", json=credentials).get("access_token", "")
        if not re.fullmatch(r"[!-~]+", token):
            raise ApiError(f"the token is empty or holds a character that no token has; check {TOKEN}")
        self._secrets.append(token)
        self._client.headers["Authorization"] = f"Bearer {token}"

    def dag(self, dag_id: str) -> Mapping[str, Any]:
        return self._call("GET", self._url(dag_id))

    def set_paused(self, dag_id: str, paused: bool) -> None:
        self._call("PATCH", self._url(dag_id), params={"update_mask": "is_paused"}, json={"is_paused": paused})

    def runs_from(self, dag_id: str, first: datetime) -> list[DagRun]:
        """Returns the DAG's runs whose logical date is `first` or later, oldest first."""
        date_field = "execution_date" if self._version == 2 else "logical_date"
        filters = {f"{date_field}_gte": first.isoformat(), "order_by": date_field}
        return [
            DagRun(
                id=run["dag_run_id"],
                logical_date=datetime.fromisoformat(run[date_field].replace("Z", "+00:00")),
                state=run["state"],
                note=run.get("note") or "",
            )
            for run in self._pages(self._url(dag_id, "dagRuns"), "dag_runs", filters)
            if run[date_field]
        ]

    def unsuccessful_tasks(self, dag_id: str, run_id: str) -> list[str]:
        tasks = self._pages(self._url(dag_id, "dagRuns", run_id, "taskInstances"), "task_instances", {})
        return sorted({task["task_id"] for task in tasks if task["state"] != "success"})

    def set_note(self, dag_id: str, run_id: str, note: str) -> None:
        url = self._url(dag_id, "dagRuns", run_id)
        if self._version == 2:
            url += "/setNote"
        self._call("PATCH", url, json={"note": note})

    def mark_failed(self, dag_id: str, run_id: str) -> None:
        self._call("PATCH", self._url(dag_id, "dagRuns", run_id), json={"state": "failed"})

    def clear(self, dag_id: str, run_id: str, tasks: Sequence[str]) -> int:
        """Clears these tasks of one run, and returns how many task instances that were."""
        body = {"dag_run_id": run_id, "task_ids": tasks, "dry_run": False, "only_failed": False, "reset_dag_runs": True}
        if self._version == 2:
            # With these switches on, Airflow 2 also follows markers, which would clear in an order of its own.
            body |= {"include_subdags": False, "include_parentdag": False}
        return len(self._call("POST", self._url(dag_id, "clearTaskInstances"), json=body).get("task_instances", ()))

    def _url(self, *parts: str) -> str:
        return "/".join([self._base, "dags", *(quote(part, safe="") for part in parts)])

    def _pages(self, url: str, key: str, filters: Mapping[str, str]) -> Iterator[Mapping[str, Any]]:
        """Yields the items under `key` of every page.

        It reads until a page is empty, because the server may cap both the size of a page and the total that it
        reports.
        """
        offset = 0
        while page := self._call("GET", url, params={**filters, "limit": _PAGE, "offset": offset}).get(key):
            yield from page
            offset += len(page)

    def _call(self, method: str, url: str, **options: Any) -> Mapping[str, Any]:
        """Makes one request and returns its JSON answer. Any failure raises an `ApiError`."""
        try:
            response = self._client.request(method, url, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._error(f"cannot reach {self._root}: {error or type(error).__name__}") from None
        if response.status_code in {401, 403}:
            advice = f"check {TOKEN}, or {USERNAME} and {PASSWORD}, and that user's permissions"
            raise self._error(f"Airflow refused the credentials ({response.status_code}); {advice}")
        try:
            body = response.json()
        except ValueError:
            body = None
        if response.is_success and isinstance(body, dict):
            return body
        detail: object = "not an answer of Airflow's API"
        if isinstance(body, dict):
            detail = body.get("detail") or body.get("error")
        advice = f"; is this the address of Airflow {self._version}?" if response.status_code < 500 else ""
        raise self._error(f"{method} {url} gave {response.status_code}: {str(detail)[:200].rstrip('.')}{advice}")

    def _error(self, message: str) -> ApiError:
        """Makes an error whose text is one printable line, with the credentials masked."""
        for secret in self._secrets:
            if len(secret) > 5:
                message = message.replace(secret, "***")
        return ApiError(printable(" ".join(message.split())))
