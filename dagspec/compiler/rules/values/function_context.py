"""Reports a function that expects a context value, such as `ds`, which Airflow will not give it, or not like that."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dagspec.analysis.values.value_types import ValueType, kinds_of_parameters
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.resolve.python_syntax import required_arguments
from dagspec.compiler.rules.dates.dateless_runs import dateless_runs
from dagspec.compiler.rules.dates.utc_dates import utc_date_differs
from dagspec.diagnostics import Report, quoted
from dagspec.language.spec.conditions import Action, Check
from dagspec.language.spec.walk import Holds
from dagspec.language.values import Ref
from dagspec.model.interface import ProjectView
from dagspec.model.project import Step, Workflow
from dagspec.targets.context.names import DATE_NAMES


class ContextArgument(NamedTuple):
    """Describes a function's argument that `args` does not give, and that so has to come from Airflow's context."""

    step: Step
    function: Ref
    name: str
    has_default: bool
    # What its annotation says, such as "str", or "".
    kind: str


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    project = lowered.project
    target = project.target
    workflow = lowered.workflow
    if not (project.functions and workflow.refs) or workflow.is_broken:
        return
    dateless = dateless_runs(workflow, project)
    for _, ref, name, has_default, kind in taken_from_airflow(workflow, project):
        needs = f"{quoted(ref.name)} needs the argument {quoted(name)}"
        if name in target.lacks_context_names and not has_default:
            instead = target.lacks_context_names[name]
            advice = f"name it {quoted(instead)}" if instead.isidentifier() else "pass it under 'args'"
            message = f"{needs}, which Airflow {target.name} does not give"
            report.add(ref.where.span, "not-in-this-airflow", message, advice)
        elif dateless and name in DATE_NAMES and not has_default:
            advice = f"{dateless.advice}; or give the argument a default, {name}=None"
            report.add(ref.where.span, dateless.code, f"{needs}, but {dateless.fact}", advice)
        elif kind and name in workflow.run_macros and name != "period":
            message = f"{quoted(ref.name)} takes {ValueType(kind).in_words} for {quoted(name)}, but would get a date"
            advice = f'for text, pass it under args, as {name}: "{{{{ {name} | string }}}}"'
            report.add(ref.where.span, "mismatched-value", message, advice)
        elif name in ("ds", "ds_nodash") and (fact := utc_date_differs(workflow.timing.schedule)):
            local_day = f"{{{{ logical_date.in_timezone('{workflow.spec.timezone}') | {name} }}}}"
            advice = f'for the local day, pass it under args, as {name}: "{local_day}"'
            report.add(ref.where.span, "ds-not-local-day", f"{quoted(ref.name)} takes {quoted(name)}, {fact}", advice)


def taken_from_airflow(workflow: Workflow, project: ProjectView) -> Iterator[ContextArgument]:
    for step, entry in workflow.entries(Holds.FUNCTION):
        caller = entry.holder
        if not (step and isinstance(caller, (Action, Check)) and caller.python):
            continue
        if {*(caller.with_ or ()), *step.defaults.get("with_", ())} & {"op_args", "op_kwargs"}:
            continue
        function = project.functions.get(caller.python.name)
        expanded = step.spec.expanded_arguments() if caller is step.spec else {}
        if function and not function.decorator_list and expanded is not None:
            given, required = {*(caller.args or ()), *expanded, "return"}, required_arguments(function)
            for name, kind in kinds_of_parameters(function).items():
                if name not in given:
                    yield ContextArgument(step, caller.python, name, name not in required, kind)
