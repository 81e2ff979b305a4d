"""Draws the project, or one DAG with the tasks that the compiler added, to standard output.

examples:
  dagspec graph specs
  dagspec graph specs monthly_c --format dot | dot -Tsvg > monthly_c.svg
  dagspec graph specs --format html > graph.html
"""

from __future__ import annotations

import argparse

from dagspec.cli.common import (
    add_optional_dag_argument,
    add_project_arguments,
    find_workflow,
    optional_dag,
    project_without_errors,
)
from dagspec.tools.graph.page import as_page
from dagspec.tools.graph.text_formats import as_dot, as_mermaid
from dagspec.tools.graph.views import dag_view, project_view


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    add_optional_dag_argument(parser)
    parser.add_argument("--format", choices=("mermaid", "dot", "html"), default="mermaid", help="(default: mermaid)")


def run(arguments: argparse.Namespace) -> int:
    named = optional_dag(arguments)
    lowered = project_without_errors(arguments)
    dag_id = find_workflow(lowered, named).id if named else None
    if arguments.format == "html":
        print(as_page(lowered, dag_id), end="")
    else:
        view = dag_view(lowered, dag_id) if dag_id else project_view(lowered)
        print(as_dot(view) if arguments.format == "dot" else as_mermaid(view), end="")
    return 0
