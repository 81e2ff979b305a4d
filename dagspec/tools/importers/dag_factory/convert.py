"""Does the whole import: it converts every DAG, tries which sensors can be waits, and writes the new files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dagspec.compiler import compile_project
from dagspec.diagnostics import Mistake, Note, Report, quoted
from dagspec.language.spec.readers import validate_id
from dagspec.tools.importers.dag_factory.modules import with_module_names
from dagspec.tools.importers.dag_factory.sources import FactoryDag, factory_dags
from dagspec.tools.importers.dag_factory.version import UsersAirflow, guess_airflow
from dagspec.tools.importers.dag_factory.workflow import convert_dag
from dagspec.tools.importers.specs.dump import Data
from dagspec.tools.importers.specs.faults import refusals
from dagspec.tools.importers.specs.folder import (
    SETTINGS,
    file_name,
    refuse_to_overwrite,
    save_new,
    settings_file,
    spec_text,
)
from dagspec.tools.importers.specs.steps import ImportedStep, Steps
from dagspec.tools.importers.specs.waits import (
    NoWaitError,
    replace_sensor,
    report_kept,
    sensor_at,
    state_keys,
    take_times,
)


def import_dags(
    source: Path, out: Path, airflow: int | None, settings: Mapping[str, str], report: Report
) -> tuple[list[Path], int]:
    """Returns the files written, and the Airflow version that the source was taken to be for."""
    try:
        airflow = airflow or guess_airflow(source, settings)
        dags = with_module_names(factory_dags(source, UsersAirflow(airflow, settings).ignore_syntax, report))
    except Mistake as mistake:
        report.record(mistake)
        return [], airflow or 3
    specs: dict[str, Data] = {}
    steps: dict[str, Steps] = {}
    taken: dict[str, FactoryDag] = {}
    for dag in dags:
        try:
            _claim_id(dag, taken, out)
            specs[dag.id], steps[dag.id] = convert_dag(dag, UsersAirflow(airflow, settings), report)
        except Mistake as mistake:
            report.record(mistake)
    texts = _spec_texts(specs, steps, airflow, report)
    if texts and airflow == 2 and not settings_file(out):
        texts[SETTINGS] = "format: 1\nairflow: 2\n"
    return save_new(texts, out), airflow


def _claim_id(dag: FactoryDag, taken: dict[str, FactoryDag], out: Path) -> None:
    """Enters the DAG in `taken`. It raises a Mistake if its id is invalid or taken, or if its file exists."""
    where = dag.node.key or dag.node
    validate_id(dag.id, where, "a DAG id")
    first = taken.setdefault(dag.id.casefold(), dag)
    if first is not dag:
        notes = (Note(first.node.key_span, "this one is imported"),)
        raise Mistake(where.span, "import-failed", f"the DAG id {quoted(dag.id)} is used twice", notes=notes)
    refuse_to_overwrite(dag.id, out, where.span)


def _spec_texts(specs: Mapping[str, Data], steps: Mapping[str, Steps], airflow: int, report: Report) -> dict[str, str]:
    """Returns the text of each spec by its file name. A sensor becomes a wait, unless that wait has an error.

    Only the compiler knows whether a wait finds its run every time, so the specs are compiled to find out.
    """
    kept: dict[str, dict[str, object]] = {dag_id: {} for dag_id in specs}
    ids = {file_name(dag_id): dag_id for dag_id in specs}
    while True:
        texts = {
            name: spec_text(dag_id, specs[dag_id], _with_waits(steps[dag_id], steps, kept[dag_id]))
            for name, dag_id in ids.items()
        }
        waits = {
            name: [step.id for step in _sensors_in(steps[dag_id]) if step.id not in kept[dag_id]]
            for name, dag_id in ids.items()
        }
        errors = refusals(compile_project(texts, airflow=airflow), texts) if any(waits.values()) else []
        refused = [(error, sensor) for error in errors if (sensor := sensor_at(error, waits.get(error.path, ())))]
        for error, sensor in refused:
            kept[ids[error.path]][sensor] = f"as a wait, {error.message}"
        if not refused:
            break
    for dag_id in specs:
        _report_sensors(steps[dag_id], kept[dag_id], report)
    return texts


def _sensors_in(steps: Steps) -> list[ImportedStep]:
    return [step for step in steps.values() if str(step.body.get("operator")).endswith(".ExternalTaskSensor")]


def _with_waits(steps: Steps, steps_by_dag: Mapping[str, Steps], kept: dict[str, object]) -> Steps:
    """Returns a copy of the steps in which each sensor that can be a wait on one of these DAGs is one.

    `kept` has the sensors that stay operators, each with the reason. This adds to it.
    """
    steps = {path: replace(step, body=dict(step.body)) for path, step in steps.items()}
    for sensor in _sensors_in(steps):
        try:
            if sensor.id not in kept:
                replace_sensor(sensor, [_as_wait(sensor, steps_by_dag)], steps)
        except NoWaitError as reason:
            kept[sensor.id] = reason
    return steps


def _report_sensors(steps: Steps, kept: Mapping[str, object], report: Report) -> None:
    for sensor in _sensors_in(steps):
        assert sensor.span
        if sensor.id in kept:
            report_kept(sensor.id, sensor.span, kept[sensor.id], report)
        elif "timeout" not in sensor.body["with"]:
            message = f"{quoted(sensor.id)} is now a wait, which gives up 12h after its run is due, and not after 7d"
            report.add(sensor.span, "not-carried-over", message, "set 'give_up_after' on the wait for another time")


def _as_wait(sensor: ImportedStep, steps_by_dag: Mapping[str, Steps]) -> Data:
    if sensor.body.keys() != {"operator", "with"}:
        raise NoWaitError("it has settings that a wait has no key for")
    arguments = dict(sensor.body["with"])
    wait = {"dag": str(arguments.pop("external_dag_id", None))}
    if wait["dag"] not in steps_by_dag:
        raise NoWaitError("it waits for a DAG of another import")
    if "external_task_id" in arguments:
        names = {step.id: ".".join(step.path) for step in steps_by_dag[wait["dag"]].values() if not step.is_group}
        target = str(arguments.pop("external_task_id"))
        wait["task"] = names.get(target, target)
    wait["delta"] = arguments.pop("execution_delta", {"$duration": "0s"})["$duration"]
    times = take_times(arguments)
    states = [arguments.pop(f"{kind}_states", None) or [] for kind in ("allowed", "failed", "skipped")]
    are_words = all(isinstance(listed, list) and all(isinstance(state, str) for state in listed) for listed in states)
    if arguments.keys() - {"mode"} or not are_words:
        raise NoWaitError("it has arguments that a wait has no key for")
    return wait | times | state_keys(states[0] or ["success"], states[1], states[2])
