"""Explains the states of the tasks in one run. Where the cause lies in another run, it asks `links`."""

from __future__ import annotations

from collections.abc import Sequence

from dagspec.analysis.schedules.clock import clock_of
from dagspec.client.api.records import ACTIVE, FINISHED
from dagspec.diagnostics import listing, plural, quoted
from dagspec.model.ids import Role
from dagspec.runtime.calendars import CalendarEndedError
from dagspec.runtime.deadline_causes import UNDER_WAY
from dagspec.tools.why import links
from dagspec.tools.why.findings import Finding, FindingKind
from dagspec.tools.why.origins import branch_above, failures, origins, rule_is_met
from dagspec.tools.why.view import LiveTask, RunView, is_idle, show_date

_MOST_ORIGINS = 10


def about_run(view: RunView) -> list[Finding]:
    """Explains a whole run that is running or over."""
    state, name = view.run.state, view.name
    every = [live for task_id in view.dag.tasks for live in view.live_tasks(task_id)]
    if state == "success":
        # A failure handler is skipped in every successful run, so it is not worth a line.
        skipped = [live for live in every if live.task.role is Role.WORK and live.instance.state == "skipped"]
        causes = _explain(view, [live for live in origins(view, skipped) if not _is_unneeded_handler(view, live)])
        text = f"{name} succeeded" + (", with skipped tasks" if causes else "" if every else " without any task")
        return [view.finding(FindingKind.SUCCEEDED, text, because=causes)]
    unfinished = [live for live in every if live.instance.state not in FINISHED] if state in ACTIVE else []
    if causes := _explain(view, origins(view, [*failures(view), *unfinished])):
        return causes
    if state in ACTIVE:
        text = f"{name} is running, though the tasks that the specs know are all over"
        return [view.finding(FindingKind.UNKNOWN, text)]
    text = f"{name} has failed, but none of the tasks that the specs know has failed"
    guess = "it may have been marked failed" + (", or have met its timeout" if view.workflow.spec.timeout else "")
    advice = view.advice_to_clear("To run it again", None)
    return [view.finding(FindingKind.UNKNOWN, f"{text}; dagspec cannot tell why, but {guess}", advice=advice)]


def about_tasks(view: RunView, task_ids: Sequence[str], name: str) -> list[Finding]:
    """Explains some tasks. `name` is what the user called them, or "" if another finding has led here."""
    asked = [live for task_id in task_ids for live in view.live_tasks(task_id)]
    subject = f"{view.dag.id}/{name or view.part_name(view.dag.tasks[task_ids[0]])} {view.when}"
    if not asked:
        text = f"{subject} does not exist: that run was made from a version of the DAG without this task"
        return [view.finding(FindingKind.DIFFERS, text)]
    troubled = [live for live in asked if live.instance.state != "success"]
    found = origins(view, troubled)
    causes = _explain(view, found)
    if not causes:
        return [view.finding(FindingKind.SUCCEEDED, f"{subject} succeeded", asked[0])]
    if not name or all(live.task.role is Role.WAIT or live.task.step == troubled[0].task.step for live in found):
        return causes
    states = {live.instance.state for live in troubled}
    words = "is skipped" if states == {"skipped"} else "could not run" if states <= {*FINISHED} else "has not run yet"
    return [view.finding(FindingKind.HELD, f"{subject} {words}", troubled[0], causes)]


def _explain(view: RunView, found: list[LiveTask]) -> list[Finding]:
    """Explains each of the first causes. Items of a mapped task that are in the same state share a line."""
    alike: dict[tuple[str, str | None], list[LiveTask]] = {}
    for live in found:
        alike.setdefault((live.instance.task_id, live.instance.state), []).append(live)
    findings: dict[str, Finding] = {}
    for first, *others in list(alike.values())[:_MOST_ORIGINS]:
        finding = _explain_one(view, first)
        text = finding.text + (f", and so {plural(len(others), 'other item')}" if others else "")
        findings.setdefault(text, finding._replace(text=text))
    if len(alike) > _MOST_ORIGINS:
        text = f"and {plural(len(alike) - _MOST_ORIGINS, 'more task')} of {view.name}"
        findings[text] = view.finding(FindingKind.UNKNOWN, text)
    return list(findings.values())


def _explain_one(view: RunView, live: LiveTask) -> Finding:
    task, state = live.task, live.instance.state
    if state is None:
        return _not_started(view, live)
    if state == "skipped" and (finding := _kept_from_running(view, live)):
        return finding
    has_poked = state in {"failed", "skipped", "up_for_reschedule", "running"} and live.instance.tries
    if task.role is Role.WAIT and (has_poked or state not in FINISHED):
        return links.about_wait(view, live)
    if finding := _about_schedule(view, live):
        return finding
    spec = view.workflow.steps[task.step].spec if task.role is Role.WORK else None
    if spec and spec.child_runs and has_poked and (finding := links.about_children(view, live)):
        return finding
    if state == "skipped":
        return _skipped_itself(view, live)
    if state in FINISHED:
        return _failed(view, live)
    words = UNDER_WAY.get(state, f"is {state}").format(
        pool=f"the pool {quoted(live.instance.pool)}", attempt=f"try {live.instance.tries}"
    )
    return view.finding(FindingKind.UNDER_WAY, f"{view.subject(live)} {words}", live, with_log=True)


def _about_schedule(view: RunView, live: LiveTask) -> Finding | None:
    """Explains the tasks that dagspec adds where Airflow makes more runs than the schedule has, as on holidays."""
    role, state, schedule = live.task.role, live.instance.state, view.workflow.timing.schedule
    if role is Role.PAST and state == "up_for_reschedule":
        return links.about_past(view, live)
    if role is not Role.ON_SCHEDULE or not schedule:
        return None
    if state == "skipped" and is_idle(view.workflow, view.run):
        date = show_date(view.workflow, view.run.date)
        text = f"{view.dag.id} has no run at {date} by its schedule, so all is skipped"
        return view.finding(FindingKind.SKIPPED, text, live)
    try:
        clock_of(schedule).require_known(view.run.date)
    except CalendarEndedError as error:
        return view.finding(FindingKind.FAILED, f"{view.name} cannot run: {error}", live)
    return None


def _not_started(view: RunView, live: LiveTask) -> Finding:
    subject = view.subject(live, live.task.step)
    if view.run.state not in ACTIVE:
        text = f"{subject} never ran, though its run is over; dagspec cannot tell why"
        return view.finding(FindingKind.UNKNOWN, text, live, advice=view.advice_to_clear("To run it", live.task))
    if live.task.behaviour.depends_on_past and (held := links.about_past(view, live)):
        return held
    text = f"{subject} is free to start; if it stays so, dagspec cannot tell why, so see that the scheduler is running"
    return view.finding(FindingKind.UNKNOWN, text, live)


def _failed(view: RunView, live: LiveTask) -> Finding:
    task, tries, kind = live.task, live.instance.tries, FindingKind.FAILED
    text = f"{view.subject(live)} failed"
    if tries > 1:
        # Airflow goes on counting after a clear.
        retries = view.workflow.steps[task.step].settings.get("retries") if task.step else None
        text += f" after {tries} tries" if retries == tries - 1 else f" on try {tries}"
    if task.behaviour.failure_allowed:
        text += ", which allow_failure permits"
    requirement = f"{view.subject(live, task.step)} failed on its requirement {quoted(task.subject)}"
    if live.instance.state != "failed":
        kind, text = FindingKind.UNKNOWN, f"{view.subject(live)} could not run, for a failure that is no longer there"
    elif not tries:
        text += " without running, as when someone marks it failed"
    elif task.role is Role.FETCHED:
        kind = FindingKind.UNMET_REQUIREMENT
        text = f"{requirement}: it is still not met after its fetch, or its check failed"
    elif task.role in {Role.REQUIRES, Role.FETCHABLE} and view.workflow.spec.period and not task.chooses_an_arm:
        kind, text = FindingKind.UNMET_REQUIREMENT, f"{requirement}: it is not met and overdue, or its check failed"
    return view.finding(kind, text, live, with_log=True, advice=view.advice_to_clear("After fixing it", task))


def _kept_from_running(view: RunView, live: LiveTask) -> Finding | None:
    """Explains a skip that a branch above the task, or its own trigger rule, decided."""
    if branch := branch_above(view, live):
        return _passed_over(view, live, branch)
    if rule_is_met(view, live) or any(parent.instance.state not in FINISHED for parent in view.parents(live)):
        return None
    text = f"is skipped, because its trigger rule {live.task.trigger_rule.value} was not met"
    return view.finding(FindingKind.SKIPPED, f"{view.subject(live, live.task.step)} {text}", live)


def _passed_over(view: RunView, live: LiveTask, branch: LiveTask) -> Finding:
    subject, answers = view.subject(branch, branch.task.step), branch.task.behaviour.answers
    if branch.task.role is Role.DONE_IF and live.task.role is Role.TODO:
        text = f"{subject} was done already, by its done_if"
        return view.finding(FindingKind.DONE_ALREADY, text, branch, with_log=True)
    taken = [
        answer.arm
        for answer in answers
        if answer.arm and answer.follows
        if any(entry.instance.state != "skipped" for entry in view.live_tasks(answer.follows, branch))
    ]
    text = f"{subject} took {listing(map(quoted, taken)) or 'another way'}"
    if own_arm := next((answer.arm for answer in answers if answer.follows == live.task.id), ""):
        text += f", so the arm {quoted(own_arm)} was not taken"
    return view.finding(FindingKind.ARM_NOT_TAKEN, text, branch, with_log=True)


def _is_unneeded_handler(view: RunView, live: LiveTask) -> bool:
    return not branch_above(view, live) and not rule_is_met(view, live)


def _skipped_itself(view: RunView, live: LiveTask) -> Finding:
    task, subject = live.task, view.subject(live, live.task.step)
    if live.instance.tries and task.role in {Role.REQUIRES, Role.FETCHABLE}:
        fetch = ", and cannot be fetched yet" if task.role is Role.FETCHABLE else ""
        text = f"{subject} is skipped: its requirement {quoted(task.subject)} is not met{fetch}"
        check = view.parents(live)[0].task if task.role is Role.FETCHABLE else task
        advice = view.advice_to_clear("Once it is there", check)
        return view.finding(FindingKind.UNMET_REQUIREMENT, text, live, with_log=True, advice=advice)
    if live.instance.tries:
        words = "gave up waiting (if_timed_out: skip)" if "if_timed_out" in task.arguments else "skipped itself"
        return view.finding(FindingKind.SKIPPED, f"{view.subject(live)} {words}", live, with_log=True)
    if (task.expand or task.per_item) and live.instance.map_index < 0:
        return view.finding(FindingKind.SKIPPED, f"{subject} is skipped: it is expanded over an empty list", live)
    choosers = [parent for parent in view.parents(live) if _may_skip_others(view, parent)]
    guess = f"{view.part_name(choosers[0].task)} may have skipped it" if choosers else "someone may have marked its run"
    text = f"{subject} was skipped without running; dagspec cannot tell why, but {guess}"
    return view.finding(FindingKind.UNKNOWN, text, live)


def _may_skip_others(view: RunView, live: LiveTask) -> bool:
    """Tells whether the task's class may skip others: it is known to, or it is not Airflow's own."""
    named = view.workflow.steps[live.task.step].spec.operator if live.task.role is Role.WORK else None
    return live.task.behaviour.skips_others or bool(named and not named.name.startswith("airflow."))
