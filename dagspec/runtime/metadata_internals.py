"""Holds every call into Airflow 3's internals. No public call does what these do."""

from __future__ import annotations

from datetime import datetime
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import AirflowFailException


def send_trigger(dag_id: str, run_id: str, **options: Any) -> None:
    """Creates a run, or with `reset_dag_run` clears the one that exists."""
    answer = _send("TriggerDagRun", dag_id=dag_id, run_id=run_id, **options)
    refusal = getattr(answer, "error", None)
    # A slow API makes the client retry and meet the run that it has just created.
    if refusal and "ALREADY_EXISTS" not in str(refusal):
        raise RuntimeError(f"Airflow did not create {dag_id} {run_id}: {refusal}")


def read_run(dag_id: str, run_id: str) -> Any:
    """Returns a run of any DAG, with its conf and its dates."""
    return _send("GetDagRun", dag_id=dag_id, run_id=run_id)


def last_success_before(dag_id: str, task_id: str, limit: datetime) -> datetime | None:
    """Returns the newest logical date before `limit` on which the task succeeded."""
    task = {"dag_id": dag_id, "task_id": task_id}
    answer = _send("GetPreviousTI", **task, logical_date=limit, state="success")
    return answer.task_instance.logical_date if answer.task_instance else None


def run_before(dag_id: str, limit: datetime) -> Any:
    """Returns the newest run dated before `limit`, or None."""
    return _send("GetPreviousDagRun", dag_id=dag_id, logical_date=limit).dag_run


def _send(message: str, **fields: Any) -> Any:
    """Sends a message to the task's supervisor, and returns its answer."""
    try:
        from airflow.sdk.execution_time import comms, task_runner

        send = task_runner.SUPERVISOR_COMMS.send
        request = getattr(comms, message)(**fields)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise AirflowFailException(
            "dagspec needs Airflow's internal "
            f"SUPERVISOR_COMMS.send({message}), which this Airflow does not offer "
            f"({error}). Rebuild with a dagspec that supports this Airflow version."
        ) from error
    return send(request)
