"""Draws the project, or one DAG with the tasks that the compiler added, to standard output.

examples:
  dagspec graph specs
  dagspec graph specs monthly_c --format dot | dot -Tsvg > monthly_c.svg
  dagspec graph specs --format html > graph.html
"""

from __future__ import annotations

import argparse
import os

from dagspec.cli.common import DEFAULT_SPECS, add_project_arguments, find_workflow, project_without_errors
from dagspec.language.spec.readers import is_id
from dagspec.tools.graph.page import as_page
from dagspec.tools.graph.text_formats import as_dot, as_mermaid
from dagspec.tools.graph.views import dag_view, project_view


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("dag", metavar="DAG", nargs="?", help="one DAG's id (default: the whole project)")
    parser.add_argument("--format", choices=("mermaid", "dot", "html"), default="mermaid", help="(default: mermaid)")


def run(arguments: argparse.Namespace) -> int:
    if arguments.dag is None and _names_a_dag(str(arguments.specs)):
        arguments.specs, arguments.dag = DEFAULT_SPECS, str(arguments.specs)
    lowered = project_without_errors(arguments)
    dag_id = find_workflow(lowered, arguments.dag).id if arguments.dag else None
    if arguments.format == "html":
        print(as_page(lowered, dag_id), end="")
    else:
        view = dag_view(lowered, dag_id) if dag_id else project_view(lowered)
        print(as_dot(view) if arguments.format == "dot" else as_mermaid(view), end="")
    return 0


def _names_a_dag(word: str) -> bool:
    """Tells whether a single argument is DAG and not SPECS. It is SPECS if there is a file or folder of that name."""
    return is_id(word) and not os.path.lexists(word) and DEFAULT_SPECS.is_dir()
