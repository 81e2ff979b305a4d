"""A task that can run under no outcome."""

from __future__ import annotations

from dagspec.analysis.outcomes.possibilities import Possibilities
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import Report, listing, quoted
from dagspec.model.ids import Role

_ENDS = (Role.END, Role.ARM_END, Role.WORKED, Role.ARM_WORKED)


def lint(lowered: LoweredProject, report: Report) -> None:
    for dag in lowered.dags.values():
        steps = lowered.project.workflows[dag.id].steps
        possible = Possibilities(dag)
        # Only the first of a dead chain is reported.
        explained: set[str] = set()
        for task in dag.tasks.values() if possible.has_conditions else ():
            if possible.can_run(task.id):
                continue
            if task.step and explained.isdisjoint(task.upstream):
                step = steps[task.step]
                needs = listing(quoted(need.id) for need in step.needs)
                report.add(
                    step.spec.where.key_span,
                    "never-runs",
                    f"{quoted(step.id)} can never {'succeed' if task.role in _ENDS else 'run'}"
                    + (f": no outcome of {needs} satisfies {quoted(step.trigger_rule)} here" if needs else ""),
                    "to follow whichever arm of a branch was taken, need the branch itself",
                )
            if task.step or not explained.isdisjoint(task.upstream):
                explained.add(task.id)
