"""Reports the commands in a `bash` script whose failure would not fail the task."""

from __future__ import annotations

import re
from itertools import islice

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, quoted
from dagspec.language.spec.walk import Holds

_MOST_PER_SCRIPT = 50
_MAY_IGNORE_ONE = re.compile(r"[&`]|[$<]\(")


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    for step, entry in lowered.workflow.entries(Holds.SHELL):
        script = entry.node.value
        if not (isinstance(script, str) and _MAY_IGNORE_ONE.search(script)):
            continue
        from dagspec.analysis.shell.failures import ignored_failures  # Imported late: most builds have no such script.

        has_readers = step is not None and step.id in lowered.workflow.output_sources
        for start, command, advice in islice(ignored_failures(script, has_readers), _MOST_PER_SCRIPT):
            span = entry.node.span_of(command, script.count("\n", 0, start))
            report.add(span, "ignored-failure", f"if {quoted(command)} fails here, bash carries on", advice)
