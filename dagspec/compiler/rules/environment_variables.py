"""Reports a slip in the name of an environment's variable, which would leave the project's own value in force."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.rules.places import items_of_mapping
from dagspec.diagnostics import Report, closest, quoted


def lint(lowered: LoweredProject, report: Report) -> None:
    settings = lowered.project.settings
    shared = dict(items_of_mapping(settings.vars))
    environments = {name: dict(items_of_mapping(spec.vars)) for name, spec in (settings.environments or {}).items()}
    for environment, variables in environments.items():
        # A name that another environment has too is most likely meant.
        known = set(shared).union(*(others for others in environments.values() if others is not variables))
        for name, node in variables.items():
            if name not in known and (meant := closest(name, sorted(shared.keys() - variables.keys()))):
                message = f"{quoted(environment)} sets {quoted(name)}, so {quoted(meant)} keeps the project's value"
                advice = f"did you mean {quoted(meant)}? If not, give {quoted(name)} a value under 'vars' too"
                report.add(node.key_span, "misspelt-variable", message, advice)
