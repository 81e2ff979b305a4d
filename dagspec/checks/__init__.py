"""Rules about a whole, lowered project: one per module."""

from dagspec.checks import (
    airflow_version,
    child_runs,
    done_if,
    never_runs,
    params,
    reserved_arguments,
    skippable_targets,
    stalling_crons,
    templates,
    wait_cycles,
    wait_warnings,
)
from dagspec.diagnostics import Report
from dagspec.lower.project import Lowered

_RULES = (
    airflow_version,
    child_runs,
    done_if,
    never_runs,
    params,
    reserved_arguments,
    skippable_targets,
    stalling_crons,
    templates,
    wait_cycles,
    wait_warnings,
)


def run_checks(lowered: Lowered, report: Report) -> None:
    for rule in _RULES:
        rule.check(lowered, report)
