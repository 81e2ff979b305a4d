"""Loads every DAG file of a folder. A file that fails, hangs or exits is reported, and the rest go on."""

from __future__ import annotations

from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path

from dagspec.client.dag_folder.model import Json, LoadedDag, LoadedFile, Read, in_words
from dagspec.client.dag_folder.process import AirflowProcess
from dagspec.client.dag_folder.tracing import Substitutes, mark_outside_values
from dagspec.diagnostics import Diagnostic, Mistake, Note, Report, Source, listing, plural, quoted
from dagspec.support.ordering import in_order
from dagspec.support.progress import Progress


def load_dags(
    airflow: AirflowProcess, path: Path, report: Report, progress: Progress, in_detail: bool = False
) -> dict[str, LoadedDag]:
    """Returns the DAGs of a folder or of one file, by their ids. Only an import needs them `in_detail`."""
    folder, files = (path, airflow.dag_files(path)) if path.is_dir() else (path.parent, [path])
    dags: dict[str, LoadedDag] = {}
    failures: dict[tuple[str, str], list[Diagnostic]] = {}
    for done, file in enumerate(files):
        progress("Loading files", done, len(files))
        try:
            for dag in load_file(airflow, file, folder, in_detail):
                first = dags.setdefault(dag.id, dag)
                if first is not dag:
                    notes = (Note(first.span, "this one is taken"),)
                    report.add(dag.span, "duplicate-id", f"the DAG id {quoted(dag.id)} is used twice", notes=notes)
        except Mistake as mistake:
            failure = mistake.diagnostic
            failures.setdefault((failure.message, failure.help), []).append(failure)
    for alike in failures.values():
        _report_once(alike, report)
    return dags


def _report_once(failures: list[Diagnostic], report: Report) -> None:
    """Reports files that fail for the same reason, such as a missing module, with one message at the first."""
    first, others = failures[0], [failure.path for failure in failures[1:]]
    also = f"the same stops {plural(len(others), 'other file')}: {listing(others, most=5)}" if others else ""
    report.add(first.span, first.code, first.message, "\n".join(filter(None, [first.help, also])))


def load_file(
    airflow: AirflowProcess, path: Path, folder: Path, in_detail: bool, beside: Path | None = None
) -> list[LoadedDag]:
    """Returns the DAGs of one file, or raises a mistake if it does not load.

    A generated file in a scratch folder imports the user's modules as if it lay in the DAGs folder `beside`.
    """
    file = LoadedFile(path, folder, beside or folder, _source_of(path))
    if path.suffix == ".zip":
        raise Mistake(file.span(1), "dag-file-failed", "DAGs in a zip file are not read", "unpack it into a folder")

    def load(replaced: Substitutes) -> Json:
        return airflow.about(file, "describe", in_detail=in_detail, replaced=replaced)

    answer = load({})
    reads = [Read(**facts) for facts in answer.get("reads", ())]
    if "failure" in answer:
        raise _failure(file, answer["failure"], reads)
    deciding = mark_outside_values(answer["dags"], reads, file.source, lambda keys: load(keys).get("dags"))
    file = replace(
        file,
        reads=tuple(reads),
        deciding_reads=tuple(deciding),
        constructor_lines=frozenset(answer["lines"]),
        local_paths=answer.get("local_paths", ()),
        sys_path_modules=answer.get("sys_path_modules", {}),
    )
    dags = [LoadedDag(facts, file) for facts in answer["dags"]]
    for dag in dags:
        if cycles := in_order(dag.tasks.values(), lambda task: task.parents)[1]:
            message = f"Airflow cannot load this file: the task {quoted(cycles[0][0].id)} comes after itself"
            raise Mistake(cycles[0][0].span, "dag-file-failed", message)
    return dags


def _source_of(path: Path) -> Source:
    """Returns a Python file's text, or an empty one if it cannot be read. Loading the file then reports why."""
    try:
        text = decode_source(path.read_bytes()) if path.suffix != ".zip" else ""
    except (OSError, SyntaxError, ValueError):
        text = ""
    return Source(path.as_posix(), text)


def _failure(file: LoadedFile, failure: Json, reads: list[Read]) -> Mistake:
    message, advice = failure["message"], ""
    for read in reads:
        for part in read.parts:
            # An error often quotes a value, and this message may end up in a CI's log.
            if read.origin != "default" and len(str(part["value"])) > 3:
                message = message.replace(str(part["value"]), "...")
    if failure.get("lacks_module"):
        advice = "name the Python that has it with --python, or put its folder on PYTHONPATH"
    elif missing := [read for read in reads if read.origin == "missing"]:
        advice = (
            f"it got a stand-in for {in_words(missing)}; set what it needs in the environment, "
            "a Variable as AIRFLOW_VAR_NAME and a Connection as AIRFLOW_CONN_NAME"
        )
    span = file.span(failure.get("line") or 1)
    return Mistake(span, "dag-file-failed", f"Airflow cannot load this file: {message}", advice)
