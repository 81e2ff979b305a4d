"""Reports waits that are valid, but will probably not do what their author hopes."""

from __future__ import annotations

from datetime import timedelta

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Note, Report, plural, quoted
from dagspec.diagnostics.wording import CATCHUP_MAKES
from dagspec.support.durations import show_duration, show_moment

_LONG = timedelta(hours=24)


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    for plan in lowered.plans:
        _lint_catching_up(plan, report)
        _lint_count(plan, report)
        _lint_length(plan, report)
        _lint_periods(plan, report)


def _lint_periods(plan: PlannedWait, report: Report) -> None:
    """Reports `back` on a wait for a period, where the upstream already works on an earlier one."""
    period, back = plan.upstream.timing.period, plan.wait.back
    if plan.any_will_do and back and period and period.back and not plan.is_self:
        own, together = plural(period.back, period.unit), plural(back + period.back, period.unit)
        message = f"{quoted(plan.upstream.id)} already works {own} back, so this waits for the result of {together} ago"
        advice = f"remove 'back' to wait for the result of {own} ago"
        report.add(plan.wait.where.at("back").span, "periods-add-up", message, advice)


def _lint_count(plan: PlannedWait, report: Report) -> None:
    """Reports a wait for several runs of an upstream that does not make the runs it missed."""
    wait, upstream = plan.wait, plan.upstream
    says_no_catchup = upstream.is_catchup_known and not upstream.timing.catchup
    if wait.count != 1 and says_no_catchup and not (plan.is_self and wait.run == "previous"):
        message = f"{quoted(upstream.id)} does not catch up, so after a pause this waits for runs that are not made"
        advice = f"make them with 'dagspec backfill'; or give {quoted(upstream.id)} catchup: true, {CATCHUP_MAKES}"
        report.add(wait.where.at("count").span, "count-without-catchup", message, advice)


def _lint_length(plan: PlannedWait, report: Report) -> None:
    """Reports a wait that the schedules force to last longer than its run may, or than a day."""
    forced, run = plan.pairing.longest_forced_wait
    if not run:
        return
    date, timeout = show_moment(run.logical, plan.pairing.own.zone), plan.workflow.spec.timeout
    message = f"the schedules force the run of {date} to wait {show_duration(forced)}"
    if timeout and timeout <= forced:
        message += f", but it times out after {show_duration(timeout)}"
        note = Note(plan.workflow.spec.where.at("timeout").span, "this timeout counts from the start of the run")
        advice = "lengthen the workflow's 'timeout', or wait for an earlier run"
        report.add(plan.wait.where.span, "timeout-before-wait", message, advice, (note,))
    elif forced > _LONG:
        report.add(plan.wait.where.span, "long-wait", message, "wait for an earlier run, or move one of the schedules")


def _lint_catching_up(plan: PlannedWait, report: Report) -> None:
    """Reports a workflow that catches up from a date at which its upstream has not started yet."""
    pairing = plan.pairing
    own_start, upstream_start = pairing.own.schedule.start, pairing.upstream.schedule.start
    if plan.is_self or plan.wait.if_none or not (plan.workflow.timing.catchup and own_start and upstream_start):
        return
    first = next(pairing.own.between(own_start))
    if not pairing.awaited_by(first) and pairing.window_of(first)[1] < upstream_start:
        message = (
            f"catching up begins with the run of {show_moment(first.logical, pairing.own.zone)}, "
            f"for which {quoted(plan.upstream.id)} has no run: "
            f"it starts on {show_moment(upstream_start, pairing.upstream.zone)}"
        )
        advice = "move a 'start', or say what such runs do with if_none: fail, skip or pass"
        report.add(plan.wait.where.span, "catchup-before-upstream", message, advice)
