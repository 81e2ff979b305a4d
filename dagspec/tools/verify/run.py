"""Runs `probe.py` on a scratch copy of the output, and reports each failure at the YAML that caused it."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

from dagspec.client.launcher import LaunchError, no_airflow, run_script, write_dags
from dagspec.compiler import Compilation
from dagspec.compiler.emit.dag_file import DagFile
from dagspec.compiler.emit.runtime_files import runtime_files
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Note, Report, Span, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.walk import Holds, keys_holding
from dagspec.model.graph import Dag
from dagspec.model.project import Workflow
from dagspec.targets.versions import Target, why_not_for

_KEYS_WITH_ARGUMENTS = keys_holding(TaskSpec, Holds.OUTPUTS)
_KEYS_WITH_MEMBERS = keys_holding(TaskSpec, Holds.TASKS, Holds.CASES)


def verify(compilation: Compilation, python: str, report: Report) -> str:
    """Loads the output in the Airflow of `python`, reports what fails, and returns that Airflow's version."""
    lowered = compilation.lowered
    with tempfile.TemporaryDirectory(prefix="dagspec-verify-") as scratch:
        answer = _run_probe(compilation, python, Path(scratch))
    version, target = answer["version"], lowered.project.target
    if version is None:
        raise no_airflow(python)
    if answer["failures"] is None:
        raise LaunchError(why_not_for(target, version, python))
    for dag_id, failures in answer["failures"].items():
        _report_failures(failures, dag_id, lowered, report)
    return str(version)


def _run_probe(compilation: Compilation, python: str, scratch: Path) -> Any:
    """Writes the output into the scratch folder, and returns the probe's answer about it."""
    lowered = compilation.lowered
    # The probe imports what the specs name with the runtime, even if no DAG file needs that.
    runtime = {name: text.encode() for name, text in runtime_files(["loading"]).items()}
    write_dags({**runtime, **compilation.files}, scratch)
    dags = {
        dag_id: {
            "path": str(scratch / "dags" / f"{dag_id}.py"),
            "names": list(dict.fromkeys(ref.name for ref in workflow.refs)),
            "sensed": sorted({plan.sensed_id for plan in _waits_on(dag_id, lowered) if plan.sensed_id}),
        }
        for dag_id, workflow in lowered.project.workflows.items()
    }
    for dag_id in lowered.deadline_dags:
        dags[dag_id] = {"path": str(scratch / "dags" / f"{dag_id}.py"), "names": [], "sensed": []}
    target = lowered.project.target
    request = {"major": target.major, "oldest_minor": target.oldest_minor, "dags": dags}
    return run_script(python, Path(__file__).with_name("probe.py"), request, home=scratch)


def _report_failures(failures: list[dict[str, Any]], dag_id: str, lowered: LoweredProject, report: Report) -> None:
    """Reports each failure that the probe found in one DAG, at its place in the specs."""
    dag = lowered.dags.get(dag_id) or lowered.deadline_dags[dag_id]
    for failure in failures:
        said = " ".join(failure["message"].split())[:600]
        if "name" in failure:
            advice = "check the spelling, and that its provider or package is installed in this Python"
            for ref in (ref for ref in lowered.project.workflows[dag_id].refs if ref.name == failure["name"]):
                report.add(ref.where.span, "airflow-load", f"cannot import {ref.name!r}: {said}", advice)
        elif "sensed" in failure:
            for plan in _waits_on(dag_id, lowered):
                if plan.sensed_id == failure["sensed"]:
                    _report_wait(plan, lowered.project.workflows[dag_id], said, report)
        else:
            task_id = failure.get("task") or _task_at(failure.get("line"), dag, lowered.project.target)
            origin = (dag.tasks.get(task_id) or dag.groups.get(task_id) or dag).origin
            report.add(_narrowed(origin, said), "airflow-load", f"Airflow refuses this: {failure['kind']}: {said}")


def _waits_on(dag_id: str, lowered: LoweredProject) -> list[PlannedWait]:
    """Returns the waits, of all workflows, whose target is in this one."""
    return [plan for plans in lowered.plans.values() for plan in plans if plan.upstream.id == dag_id]


def _report_wait(plan: PlannedWait, upstream: Workflow, what_it_makes: str, report: Report) -> None:
    """Reports a wait whose target's operator makes something other than one plain task."""
    assert plan.target
    message = f"a wait needs one plain task, but the operator of {quoted(plan.name)} {what_it_makes}"
    advice = "return one task with the task_id that it is given; or add a task that needs it, and wait for that"
    operator = Note(upstream.steps[plan.target.id].spec.where.at("operator").span, "the operator is named here")
    report.add(plan.wait.where.at("task").span, "airflow-load", message, advice, (operator,))


def _task_at(line: int | None, dag: Dag, target: Target) -> str:
    """Returns the id of the task or group that this line of the DAG's file makes, or "" if there is none."""
    file = DagFile(dag, target)
    offset = 0
    for task_id, statement in file.statements:
        offset = file.text.index(statement, offset)
        first = file.text.count("\n", 0, offset) + 1
        if line and first <= line <= first + statement.count("\n"):
            return task_id
    return ""


def _narrowed(origin: Node, message: str) -> Span:
    """Returns the place of the argument that the message names, or else of the step's `operator`, or of the step."""
    named = re.findall(r"['\"](\w+)['\"]", message)
    own = [node for key, node in (origin.value or {}).items() if key not in _KEYS_WITH_MEMBERS]
    holders = [node for root in own for node in root.walk() if node.key and node.key.text in _KEYS_WITH_ARGUMENTS]
    arguments = (holder.get(name) for name in named for holder in holders)
    argument: Node | None = next(filter(None, arguments), None)
    if argument:
        return argument.key_span
    return origin.at("operator").span if origin.get("operator") else origin.key_span
