"""Airflow's names, from wherever the installed version keeps them."""

from __future__ import annotations

from typing import Any

from airflow import __version__

IS_AIRFLOW_2 = __version__.startswith("2.")

if IS_AIRFLOW_2:
    from airflow import DAG
    from airflow.exceptions import AirflowFailException, AirflowSkipException
    from airflow.hooks.base import BaseHook
    from airflow.models.baseoperator import BaseOperator
    from airflow.operators.branch import BaseBranchOperator
    from airflow.operators.python import PythonOperator
    from airflow.sensors.base import BaseSensorOperator, PokeReturnValue
    from airflow.sensors.external_task import ExternalTaskSensor
    from airflow.utils.mixins import ResolveMixin
else:
    from airflow.providers.standard.operators.branch import BaseBranchOperator
    from airflow.providers.standard.operators.python import PythonOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.sdk import (
        DAG,
        BaseHook,
        BaseOperator,
        BaseSensorOperator,
        PokeReturnValue,
    )
    from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

    # Airflow 3 resolves anything that has a `resolve` method.
    ResolveMixin = object

Context = Any

__all__ = [
    "DAG",
    "IS_AIRFLOW_2",
    "AirflowFailException",
    "AirflowSkipException",
    "BaseBranchOperator",
    "BaseHook",
    "BaseOperator",
    "BaseSensorOperator",
    "Context",
    "ExternalTaskSensor",
    "PokeReturnValue",
    "PythonOperator",
    "ResolveMixin",
    "conf_says",
]


def conf_says(context: Context, flag: str) -> bool:
    """Whether the run was started with this flag set to true in its conf."""
    return str((context["dag_run"].conf or {}).get(flag)).lower() == "true"
