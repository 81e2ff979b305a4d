"""Comparing two small projects with `dagspec diff`."""

import json
import tempfile
from pathlib import Path

from tests.harness.projects import dagspec, write_files

NOW = "2026-03-10T12:00"


def daily(hour=1, **tasks):
    return {"schedule": f"0 {hour} * * *", "start": "2026-01-01", "tasks": tasks or {"t": {"bash": "x"}}}


def diff(old, new, *options):
    """Each project is given as its files. The deployment is at `NOW`, unless the options say otherwise."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [write_files(Path(scratch, name), files) for name, files in (("old", old), ("new", new))]
        return dagspec("diff", *folders, "--at", NOW, *options)


def changes(old, new, *options, kind=None):
    """The changes from the JSON, with each place as `DAG/task`. The new project must build."""
    result = diff(old, new, "--format", "json", *options)
    assert result.code == 0, result.out + result.err
    found = [change for change in json.loads(result.out)["changes"] if kind in (None, change["kind"])]
    return [change | {"places": ["/".join(filter(None, at.values())) for at in change["places"]]} for change in found]
