"""The whole comment."""

from __future__ import annotations

from collections.abc import Iterator

from dagspec.compiler import Compilation
from dagspec.diagnostics import plural
from dagspec.tools.diff.markdown import code, codes
from dagspec.tools.diff.waits import wait_changes
from dagspec.tools.diff.workflows import workflow_changes


def diff_markdown(old: Compilation, new: Compilation) -> str:
    lines = [*workflow_changes(old.lowered.project, new.lowered.project), *wait_changes(old.lowered, new.lowered)]
    if not old.ok and any(found.code != "no-specs" for found in old.diagnostics):
        lines += ["", "The old specs have errors, so this may be incomplete."]
    lines += _errors(new)
    return (
        "\n".join(["### What this change does", "", *(lines or ["Nothing: every DAG runs as before."])]).replace(
            "\n\n\n", "\n\n"
        )
        + "\n"
    )


def _errors(new: Compilation) -> Iterator[str]:
    files = {workflow.spec.where.source.path: workflow.id for workflow in new.lowered.project.workflows.values()}
    errors = [found for found in new.diagnostics if found.severity == "error"]
    if errors:
        yield from [
            "",
            f"**The new specs do not build** ({plural(len(errors), 'error')}; `dagspec lint` shows each):",
            "",
        ]
    for kind in dict.fromkeys(found.code for found in errors):
        alike = [found for found in errors if found.code == kind]
        places = dict.fromkeys(files.get(found.path, found.path) for found in alike)
        yield f"- {code(kind)} in {codes(places, most=100)}. The first: {code(alike[0].message)}"
