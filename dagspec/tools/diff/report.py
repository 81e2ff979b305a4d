"""Puts together the whole comment for a pull request."""

from __future__ import annotations

from collections.abc import Iterator

from dagspec.compiler import Compilation
from dagspec.diagnostics import plural
from dagspec.tools.diff.markdown import code, codes
from dagspec.tools.diff.waits import wait_changes
from dagspec.tools.diff.workflows import workflow_changes


def diff_markdown(old: Compilation, new: Compilation) -> str:
    lines = [*workflow_changes(old.lowered.project, new.lowered.project), *wait_changes(old.lowered, new.lowered)]
    if not old.ok and any(diagnostic.code != "no-specs" for diagnostic in old.diagnostics):
        lines += ["", "The old specs have errors, so this may be incomplete."]
    lines += _errors(new)
    if not lines:
        lines = ["Nothing: every DAG runs as before."]
    text = "\n".join(["### What this change does", "", *lines])
    return text.replace("\n\n\n", "\n\n") + "\n"


def _errors(new: Compilation) -> Iterator[str]:
    """Yields a heading and one line for each kind of error in the new specs, or nothing if they build."""
    files = {workflow.spec.where.source.path: workflow.id for workflow in new.lowered.project.workflows.values()}
    errors = new.errors
    if errors:
        yield ""
        yield f"**The new specs do not build** ({plural(len(errors), 'error')}; `dagspec lint` shows each):"
        yield ""
    for kind in dict.fromkeys(diagnostic.code for diagnostic in errors):
        alike = [diagnostic for diagnostic in errors if diagnostic.code == kind]
        places = dict.fromkeys(files.get(diagnostic.path, diagnostic.path) for diagnostic in alike)
        yield f"- {code(kind)} in {codes(places, most=100)}. The first: {code(alike[0].message)}"
