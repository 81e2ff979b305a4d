"""Does the whole audit: it loads the DAGs, and checks their sensors, markers and graphs."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from pathlib import Path

from dagspec.analysis.outcomes.plain_graph import GreenFailure, green_failures
from dagspec.client.dag_folder.model import LoadedDag
from dagspec.client.dag_folder.process import AirflowProcess
from dagspec.client.dag_folder.reading import load_dags
from dagspec.client.dag_folder.runs import Evaluator
from dagspec.compiler import Compilation
from dagspec.diagnostics import Report, Span, listing, quoted
from dagspec.support.progress import Progress
from dagspec.tools.audit.cycles import check_cycles
from dagspec.tools.audit.markers import check_markers
from dagspec.tools.audit.sensors import check_sensors
from dagspec.tools.audit.specs import add_specs, check_externals
from dagspec.tools.audit.state import Audit


def run_audit(
    airflow: AirflowProcess,
    dags: Path,
    specs: Compilation | None,
    first_day: datetime,
    report: Report,
    progress: Progress,
) -> Counter[str]:
    """Reports what is wrong. It returns how many there are of "DAG", "sensor", "marker" and "not evaluated"."""
    loaded = load_dags(airflow, dags, report, progress)
    is_complete = all(diagnostic.code != "dag-file-failed" for diagnostic in report.as_found())
    audit = Audit(loaded, Evaluator(airflow, first_day), report, is_complete, airflow.major)
    if specs:
        add_specs(specs, airflow, dags if dags.is_dir() else dags.parent, audit, progress)
        check_externals(specs.lowered, audit)
    for done, dag in enumerate(audit.dags.values()):
        progress("Evaluating DAGs", done, len(audit.dags))
        audit.counts["DAG"] += 1
        check_sensors(dag, audit)
        check_markers(dag, audit)
        # In a generated DAG, only `allow_failure` lets a run succeed after a failure.
        if not dag.file.is_generated:
            _check_green_failures(dag, report)
    check_cycles(audit)
    return audit.counts


def _check_green_failures(dag: LoadedDag, report: Report) -> None:
    """Reports the tasks that can fail in a run that succeeds. Those that one line constructs share a message."""
    by_span: dict[Span, list[GreenFailure]] = {}
    for failure in green_failures(dag.graph()):
        by_span.setdefault(dag.tasks[failure.task].span, []).append(failure)
    advice = (
        "only a run's last tasks decide its state; add a last task with trigger_rule='none_failed' right below this"
    )
    for span, failures in by_span.items():
        tasks = listing((quoted(failure.task) for failure in failures), "or", 3)
        message = f"a run of {quoted(dag.id)} can end green although {tasks} has failed"
        if skipped := failures[0].skipped:
            message += f", if {quoted(skipped)} skips first"
        report.add(span, "failure-ends-green", message, advice)
