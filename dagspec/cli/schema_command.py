"""Prints the JSON Schema that gives editors completion and hover text. `dagspec init` wires it in.

example:
  dagspec schema > specs/dagspec.schema.json
"""

from __future__ import annotations

import argparse
import json

from dagspec.language.spec.json_schema import KINDS, json_schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kind", choices=list(KINDS), help="for one kind of file (default: any of them)")


def schema_text(kind: str | None = None) -> str:
    return json.dumps(json_schema(kind), indent=2, ensure_ascii=False) + "\n"


def run(arguments: argparse.Namespace) -> int:
    print(schema_text(arguments.kind), end="")
    return 0
