"""Does the whole import: it converts every DAG, tries which sensors can be waits, and writes the new files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from dagspec.compiler import compile_project
from dagspec.diagnostics import Mistake, Note, Report, quoted
from dagspec.language.spec.readers import validate_id
from dagspec.tools.importers.dag_factory.dump import dump_spec
from dagspec.tools.importers.dag_factory.sources import FactoryDag, factory_dags
from dagspec.tools.importers.dag_factory.values import Data
from dagspec.tools.importers.dag_factory.waits import with_waits
from dagspec.tools.importers.dag_factory.workflow import convert_dag

# Files of these names are not read as specs.
_RESERVED_NAMES = ("dagspec", "_defaults")


def import_dags(source: Path, out: Path, airflow: int | None, report: Report) -> tuple[list[Path], int]:
    """Returns the files written, and the Airflow version that the source was taken to be for."""
    dags = list(factory_dags(source, report))
    # Airflow 3 has no `schedule_interval`, and the dag-factory that runs on it refuses that key.
    airflow = airflow or (2 if any(dag.node.get("schedule_interval") for dag in dags) else 3)
    specs: dict[str, Data] = {}
    taken: dict[str, FactoryDag] = {}
    for dag in dags:
        try:
            _claim_id(dag, taken, out)
            own_id = {"id": dag.id} if _file_name(dag.id) != f"{dag.id}.yaml" else {}
            specs[dag.id] = own_id | convert_dag(dag, airflow, report)
        except Mistake as mistake:
            report.record(mistake)
    texts = {_file_name(dag_id): dump_spec(spec) for dag_id, spec in _with_sound_waits(specs, airflow).items()}
    if texts and airflow == 2 and not any(out.glob("dagspec.y*ml")):
        texts["dagspec.yaml"] = "format: 1\nairflow: 2\n"
    for name, text in texts.items():
        out.mkdir(parents=True, exist_ok=True)
        with (out / name).open("x", encoding="utf-8") as file:
            file.write(text)
    return [out / name for name in texts], airflow


def _file_name(dag_id: str) -> str:
    return f"{dag_id}_dag.yaml" if dag_id in _RESERVED_NAMES else f"{dag_id}.yaml"


def _claim_id(dag: FactoryDag, taken: dict[str, FactoryDag], out: Path) -> None:
    """Enters the DAG in `taken`. It raises a Mistake if its id is invalid or taken, or if its file exists."""
    where = dag.node.key or dag.node
    validate_id(dag.id, where, "a DAG id")
    first = taken.setdefault(dag.id.casefold(), dag)
    if first is not dag:
        notes = (Note(first.node.key_span, "this one is imported"),)
        raise Mistake(where.span, "import-failed", f"the DAG id {quoted(dag.id)} is used twice", notes=notes)
    if os.path.lexists(out / _file_name(dag.id)):
        message = f"{quoted(out / _file_name(dag.id))} exists already, and is left as it is"
        raise Mistake(where.span, "import-failed", message)


def _with_sound_waits(specs: Mapping[str, Data], airflow: int) -> dict[str, Data]:
    """Returns the specs with their sensors turned into waits, except for specs that would then have errors.

    Only the compiler knows whether a wait holds for every run, so the specs are compiled to find out.
    """
    tried = {dag_id: with_waits(spec, specs) for dag_id, spec in specs.items()}
    if tried == specs:
        return tried
    files = {_file_name(dag_id): dump_spec(spec) for dag_id, spec in tried.items()}
    diagnostics = compile_project(files, airflow=airflow).diagnostics
    refused = {diagnostic.path for diagnostic in diagnostics if diagnostic.severity == "error"}
    return {dag_id: specs[dag_id] if _file_name(dag_id) in refused else spec for dag_id, spec in tried.items()}
