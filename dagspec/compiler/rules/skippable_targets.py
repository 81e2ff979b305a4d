"""Reports a wait whose target is known to be skippable, and which does not say what a skip means."""

from __future__ import annotations

from functools import cache

from dagspec.analysis.outcomes.possibilities import Possibilities
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import Note, Report, quoted


def lint(lowered: LoweredProject, report: Report) -> None:
    possibilities_of = cache(lambda dag_id: Possibilities(lowered.dags[dag_id]))
    for plan in (plan for plans in lowered.plans.values() for plan in plans):
        target, wait = plan.target, plan.wait
        if not target or wait.if_skipped or wait.run == "same_period" or plan.upstream.id not in lowered.dags:
            continue
        if possibilities_of(plan.upstream.id).can_be_skipped(target.sensed_id):
            advice = "add if_skipped: fail, skip or pass"
            if target.spec.done_if and plan.upstream.timing.period:
                advice += "; or run: same_period, to wait until any run of the period has built it"
            message = f"{quoted(plan.name)} can be skipped, and this wait does not say what then"
            notes = (Note(target.spec.where.key_span, "this may be skipped"),)
            report.add(wait.where.span, "skippable-target", message, advice, notes)
