"""Reports a test that names a task or a result which its workflow does not have. The tests are not run here."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    if not (lowered.dag and workflow.spec.tests):
        return
    # A wait that was refused has no sensor, and a test that names it would get a second message.
    if len(lowered.plans) != sum(len(step.spec.waits_for) for step in workflow.steps.values()):
        return
    # Imported late: a project without tests starts sooner.
    from dagspec.compiler.scenarios.parts import Parts
    from dagspec.compiler.scenarios.resolve import resolve_test

    parts = Parts(lowered)
    for name, spec in workflow.spec.tests.items():
        resolve_test(name, spec, parts, report)
