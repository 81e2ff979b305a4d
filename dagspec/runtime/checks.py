"""Runs the checks of `if`, `done_if` and the like. An error is never a "no"."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping
from numbers import Number
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .check_globs import WILDCARD, file_exists, key_matches
from .check_redirects import reached_its_target, without_secrets
from .compat import AirflowSkipException, BaseHook, Context
from .loading import call, code_of, load, load_function
from .macros import run_macros_for
from .shell import as_environment, failing_on_unset
from .values import evaluate

Check = Mapping[str, Any]

HTTP_TIMEOUT_SECONDS = 60


class CheckError(Exception):
    """The check could answer neither yes nor no."""


def answer(check: Check, context: Context) -> bool:
    """Asks the check, and raises unless it gives True or False."""
    if "not" in check:
        return not answer(check["not"], context)
    value = value_of(check, context)
    if not isinstance(value, bool):
        raise CheckError(f"{describe(check)} gave {value!r}, not True or False")
    return value


def value_of(check: Check, context: Context) -> Any:
    """Asks the check and returns whatever it gives, which a `switch` needs."""
    kind = next(name for name in _KINDS if name in check)
    try:
        return _KINDS[kind](check, context)
    except AirflowSkipException as skip:
        raise CheckError(f"{describe(check)} skipped instead of answering") from skip


def describe(check: Check) -> str:
    """Returns the check in a few words, for logs and errors."""
    if "not" in check:
        return f"not {describe(check['not'])}"
    return next(f"{kind} {check[kind]!r}" for kind in _KINDS if kind in check)


def _file(check: Check, context: Context) -> bool:
    return file_exists(str(check["file"]))


def _s3(check: Check, context: Context) -> bool:
    from airflow.providers.amazon.aws.hooks.s3 import S3Hook

    def names_from(bucket: str, prefix: str) -> Iterator[str]:
        client = S3Hook(aws_conn_id=check.get("conn") or "aws_default").get_conn()
        listing = client.get_paginator("list_objects_v2")
        for page in listing.paginate(Bucket=bucket, Prefix=prefix):
            yield from (entry["Key"] for entry in page.get("Contents", ()))

    return _has_object(check["s3"], "s3://", check.get("conn"), names_from)


def _gcs(check: Check, context: Context) -> bool:
    from airflow.providers.google.cloud.hooks.gcs import GCSHook

    def names_from(bucket: str, prefix: str) -> Iterator[str]:
        hook = GCSHook(gcp_conn_id=check.get("conn") or "google_cloud_default")
        return (blob.name for blob in hook.get_conn().list_blobs(bucket, prefix=prefix))

    return _has_object(check["gcs"], "gs://", check.get("conn"), names_from)


def _has_object(
    uri: str,
    scheme: str,
    conn: str | None,
    names_from: Callable[[str, str], Iterator[str]],
) -> bool:
    """Tells whether an object has this key, matches it, or lies in this folder.

    `names_from` lists, in order, the keys of a bucket that have a prefix. A listing
    tells a missing bucket from a missing key, which asking for the object does not.
    """
    if not uri.startswith(scheme):
        raise CheckError(f"{uri!r} is no {scheme} URI")
    bucket, _, key = uri.removeprefix(scheme).partition("/")
    if conn:
        # The hook would fall back on the machine's own credentials.
        BaseHook.get_connection(conn)
    names = names_from(bucket, WILDCARD.split(key)[0])
    if WILDCARD.search(key):
        return any(key_matches(name, key) for name in names)
    first = next(names, None)
    return first is not None and (first == key or key.endswith("/") or not key)


def _http(check: Check, context: Context) -> bool:
    """Answers yes for a status of 2xx and no for 404 or 410. Any other raises."""
    options = {"timeout": HTTP_TIMEOUT_SECONDS, "stream": True}
    if conn := check.get("conn"):
        from airflow.providers.http.hooks.http import HttpHook

        if re.match(r"(?i)https?://", check["http"]):
            raise CheckError(f"{describe(check)} has a conn, so it takes only a path")
        hook = HttpHook(method="GET", http_conn_id=conn)
        response = hook.run(
            check["http"], extra_options={**options, "check_response": False}
        )
    else:
        response = load("requests.get")(check["http"], **options)
    status: int = response.status_code
    response.close()
    if not reached_its_target(response):
        raise CheckError(
            f"{describe(check)} was redirected to {without_secrets(response.url)}, "
            f"whose status {status} may be that of a login page. Check the "
            "credentials, or ask for that address if it is the right one."
        )
    if status // 100 != 2 and status not in (404, 410):
        raise CheckError(f"{describe(check)} answered with status {status}")
    return status // 100 == 2


def _sql(check: Check, context: Context) -> Any:
    """Returns the query's first cell. A number, NULL or no row becomes a bool."""
    from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

    # This is a `sql` task's own hook, which gets the connection's extras as arguments.
    task = SQLExecuteQueryOperator(task_id="check", conn_id=check["conn"], sql="")
    row = task.get_db_hook().get_first(check["sql"], check.get("args"))
    cells = list(row.values() if isinstance(row, Mapping) else row or ())
    cell = cells[0] if cells else None
    return bool(cell) if cell is None or isinstance(cell, Number) else cell


def _bash(check: Check, context: Context) -> bool:
    """Answers yes for exit code 0 and no for 1. Any other raises."""
    variables = check.get("env", {})
    result = subprocess.run(
        ["bash", "-c", failing_on_unset(str(check["bash"]), variables)],
        env=as_environment({**os.environ, **variables}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if result.stdout:
        context["task"].log.info("%s", result.stdout.rstrip())
    # Bash exits with 1 at an unset variable too, but then says so.
    last_line = result.stdout.rstrip().rpartition("\n")[2]
    if result.returncode and None in variables.values() and last_line[:5] == "bash:":
        raise CheckError(f"{describe(check)} lacks a value: {last_line}")
    if result.returncode not in (0, 1):
        raise CheckError(f"{describe(check)} exited with {result.returncode}")
    return result.returncode == 0


def _python(check: Check, context: Context) -> Any:
    function = load_function(check["python"], code_of(context))
    context.update(run_macros_for(function, context))
    return call(function, check.get("args", {}), context)


def _expr(check: Check, context: Context) -> Any:
    return evaluate(check["expr"], context)


def _sensor(check: Check, context: Context) -> bool:
    """Pokes the sensor once."""
    sensor = load(check["sensor"], code_of(context))(
        task_id="check", **check.get("with", {})
    )
    return bool(sensor.poke(context))


_KINDS: dict[str, Callable[[Check, Context], Any]] = {
    "file": _file,
    "s3": _s3,
    "gcs": _gcs,
    "http": _http,
    "sql": _sql,
    "bash": _bash,
    "python": _python,
    "expr": _expr,
    "sensor": _sensor,
}
