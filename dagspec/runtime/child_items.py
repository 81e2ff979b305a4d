"""Recognizes the items of a fan-out that no child run can take."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any


class NotJson(str):
    """Stands for an item that is not JSON, in run ids and in the summary."""

    __slots__ = ()


def json_or_stand_in(item: Any) -> Any:
    """Returns the item itself if it is JSON, and otherwise its `repr` as `NotJson`."""
    try:
        json.dumps(item, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError):
        return NotJson(repr(item))
    return item


def fault_in(item: Any, schema: Mapping[str, Any] | None) -> str | None:
    """Says why a param with this schema refuses the item, if it does."""
    if isinstance(item, NotJson):
        return "it is not JSON"
    if not schema:
        return None
    from airflow.sdk import Param
    from airflow.sdk.exceptions import ParamValidationError

    try:
        Param(**schema).resolve(item)
    except ParamValidationError as error:
        return str(error)
    return None
