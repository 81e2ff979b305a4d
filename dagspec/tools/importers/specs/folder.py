"""Names the files of an import, and saves them without overwriting any."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from dagspec.diagnostics import Mistake, Span, quoted
from dagspec.tools.importers.specs.dump import Data, dump_spec
from dagspec.tools.importers.specs.steps import Steps, as_tasks

SETTINGS = "dagspec.yaml"
# Files of these names are not read as specs.
_RESERVED_NAMES = ("dagspec", "_defaults")


def file_name(dag_id: str) -> str:
    return f"{dag_id}_dag.yaml" if dag_id in _RESERVED_NAMES else f"{dag_id}.yaml"


def spec_text(dag_id: str, keys: Data, steps: Steps) -> str:
    """Returns the YAML of a workflow with these keys, and with the steps as its `tasks`."""
    spec = _with_stated_catchup(keys, steps) | {"tasks": as_tasks(steps, keys.get("defaults", {}))}
    return dump_spec(spec if file_name(dag_id) == f"{dag_id}.yaml" else {"id": dag_id} | spec)


def _with_stated_catchup(keys: Data, steps: Steps) -> Data:
    """Adds `catchup: false` after `start` if a task has `depends_on_past`, since a build then wants it stated."""
    settings = [keys.get("defaults", {}), *(step.body for step in steps.values())]
    if "start" not in keys or "catchup" in keys or not any(given.get("depends_on_past") for given in settings):
        return keys
    before = list(keys).index("start") + 1
    return dict([*list(keys.items())[:before], ("catchup", False)]) | keys


def settings_file(out: Path) -> Path | None:
    return next(iter(sorted(out.glob("dagspec.y*ml"))), None)


def refuse_to_overwrite(dag_id: str, out: Path, span: Span) -> None:
    if os.path.lexists(out / file_name(dag_id)):
        raise Mistake(span, "import-failed", f"{quoted(out / file_name(dag_id))} exists already, and is left as it is")


def save_new(texts: Mapping[str, str], out: Path) -> list[Path]:
    """Writes the files, of which none may exist, and returns their paths."""
    for name, text in texts.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with (out / name).open("x", encoding="utf-8") as file:
            file.write(text)
    return [out / name for name in texts]
