"""Reports the project's functions that need a context value which their runs, or the target Airflow, will not give."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, partial

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.resolve.python_syntax import Function, definitions, parse_module, required_arguments
from dagspec.compiler.rules.dateless_runs import dateless_runs
from dagspec.diagnostics import Mistake, Report, Source, quoted
from dagspec.language.spec.conditions import Action, Check
from dagspec.language.spec.walk import Holds
from dagspec.language.values import Ref
from dagspec.model.project import Project, Workflow
from dagspec.targets.context_names import DATE_NAMES


def lint(lowered: LoweredProject, report: Report) -> None:
    project = lowered.project
    target = project.target
    functions_in = cache(partial(_functions_in, project))
    for workflow in project.workflows.values():
        if not (project.code and workflow.refs) or workflow.is_broken:
            continue
        dateless = dateless_runs(workflow, project)
        for ref, name in _needed_from_airflow(workflow, functions_in):
            needs = f"{quoted(ref.name)} needs the argument {quoted(name)}"
            if name in target.lacks_context_names:
                instead = target.lacks_context_names[name]
                advice = f"name it {quoted(instead)}" if instead.isidentifier() else "pass it under 'args'"
                message = f"{needs}, which Airflow {target.name} does not give"
                report.add(ref.where.span, "not-in-this-airflow", message, advice)
            elif dateless and name in DATE_NAMES:
                advice = f"{dateless.advice}; or give the argument a default, {name}=None"
                report.add(ref.where.span, dateless.code, f"{needs}, but {dateless.fact}", advice)


def _needed_from_airflow(
    workflow: Workflow, functions_in: Callable[[str], dict[str, Function]]
) -> Iterator[tuple[Ref, str]]:
    """Yields each function with each argument that has no default and that the spec does not give."""
    for step, entry in workflow.entries(Holds.FUNCTION):
        caller = entry.holder
        if not (step and isinstance(caller, (Action, Check)) and caller.python):
            continue
        if {*(caller.with_ or ()), *step.defaults.get("with_", ())} & {"op_args", "op_kwargs"}:
            continue
        module, _, name = caller.python.name.rpartition(".")
        function = functions_in(module).get(name)
        expanded = step.spec.expanded_arguments() if caller is step.spec else {}
        if function and not function.decorator_list and expanded is not None:
            given = {*(caller.args or ()), *expanded}
            yield from ((caller.python, needed) for needed in required_arguments(function) if needed not in given)


def _functions_in(project: Project, module: str) -> dict[str, Function]:
    """Returns a project module's functions by name, or none if it names no context value that a run could lack."""
    path = module.replace(".", "/")
    text = (project.code.get(f"{path}/__init__.py") or project.code.get(f"{path}.py") or b"").decode()
    # Parsing is slow, and most modules name none of these.
    if not set(re.findall(r"\w+", text)) & {*DATE_NAMES, *project.target.lacks_context_names}:
        return {}
    try:
        defined = definitions(parse_module(Source(path, text)))
    except Mistake:
        # It was reported when the module was copied.
        return {}
    return {name: node for name, node in defined.items() if isinstance(node, Function)}
