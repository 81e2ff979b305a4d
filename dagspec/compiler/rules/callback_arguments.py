"""Reports a callback that its function cannot take. Airflow only logs that, so an alert would be lost unnoticed."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.resolve.python_syntax import Function, required_arguments
from dagspec.compiler.rules.project_functions import plain_functions, source_of_module
from dagspec.diagnostics import Report, quoted, suggest
from dagspec.language.spec.task_settings import CALLBACK_KEYS
from dagspec.language.spec.walk import Holds


def lint(lowered: LoweredProject, report: Report) -> None:
    project = lowered.project
    functions_in = cache(lambda module: plain_functions(source_of_module(project, module)))
    for workflow in project.workflows.values():
        for _, entry in workflow.entries(Holds.UNRENDERED) if project.code and not workflow.is_broken else ():
            callbacks = getattr(entry.holder, entry.key) if entry.key in CALLBACK_KEYS else ()
            for ref, args in ((callback.function, callback.args) for callback in callbacks if callback.function):
                module, _, name = ref.name.rpartition(".")
                function = functions_in(module).get(name)
                if function and (misfit := _misfit(function, args or ())):
                    fault, advice = misfit
                    message = f"this callback would fail: {quoted(ref.name)} {fault}"
                    report.add(ref.where.span, "failing-callback", message, advice)


def _misfit(function: Function, given: Collection[str]) -> tuple[str, str] | None:
    """Returns why `function(context, **given)` is a wrong call, with advice, or None if it is a right one."""
    signature = function.args
    for_context = [argument.arg for argument in (signature.posonlyargs + signature.args)[:1]]
    if not (for_context or signature.vararg):
        return "has no first argument for Airflow's context", "add one, as in def NAME(context)"
    names = [argument.arg for argument in signature.args + signature.kwonlyargs]
    for name in given:
        if name in names and name in for_context:
            return f"gets Airflow's context as {quoted(name)}", "put an argument for the context before it"
        if name not in names and not signature.kwarg:
            return f"takes no {quoted(name)}", suggest(name, names)
    for name in required_arguments(function):
        if name not in given and name not in for_context:
            return f"needs the argument {quoted(name)}", "add it under 'args', or read it from the context"
    return None
