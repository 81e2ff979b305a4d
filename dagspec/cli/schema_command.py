"""Prints the JSON Schema that gives editors completion and hover text. `dagspec init` wires it in.

It offers operators and their arguments from the project's catalog, or else from the one that dagspec ships.

example:
  dagspec schema > specs/dagspec.schema.json
"""

from __future__ import annotations

import argparse

from dagspec.cli.common import DEFAULT_SPECS, add_project_arguments, compile_specs
from dagspec.compiler import compile_project
from dagspec.language.spec.json_schema import KINDS
from dagspec.tools.schema.with_operators import schema_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("--kind", choices=list(KINDS), help="for one kind of file (default: any of them)")


def run(arguments: argparse.Namespace) -> int:
    # It needs no project, and mistakes in one do not matter here.
    has_project = arguments.specs is not DEFAULT_SPECS or DEFAULT_SPECS.is_dir()
    compilation = compile_specs(arguments) if has_project else compile_project({}, airflow=arguments.airflow)
    project = compilation.lowered.project
    named = (ref.name for workflow in project.workflows.values() for ref in workflow.operator_refs())
    print(schema_text(arguments.kind, project.catalog, filter(project.catalog.is_own, named)), end="")
    return 0
