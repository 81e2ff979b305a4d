"""Explains a task by the other runs that it depends on: through a wait, `depends_on_past`, or its child runs."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice

from dagspec.client.api.records import ACTIVE, FINISHED, DagRun
from dagspec.client.blockers import (
    AwaitedState,
    WaitStatus,
    past_blocker,
    runs_looked_back_at,
    task_states,
    tasks_looked_back_at,
    wait_status,
)
from dagspec.client.deployed import child_runs
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import listing, plural
from dagspec.runtime.runs import Run
from dagspec.runtime.wait_rules import PAST_IS_MET
from dagspec.support.durations import show_duration
from dagspec.tools.why.findings import Finding, FindingKind, Location
from dagspec.tools.why.view import LiveTask, RunView, is_idle, show_date, show_run

_MOST_CHILDREN_FOLLOWED = 3
_RUNS_PER_LOOK = 20


def about_wait(view: RunView, live: LiveTask) -> Finding:
    """Explains a sensor that is waiting, has failed or has skipped itself."""
    inquiry, state = view.inquiry, live.instance.state
    wait = next(plan for plan, sensor_id in view.parts.plans.items() if sensor_id == live.task.id)
    # A run waits as a whole, but only some of its tasks fail or are skipped for it.
    subject = view.subject(live, wait.step.id) if state in FINISHED else view.name
    upstream_id = wait.upstream.id
    acting = wait.pairing.own.acting_run(view.run.logical_date, view.run.date)
    verb = {"failed": "failed waiting for", "skipped": "was skipped waiting for"}.get(state or "", "waits for")
    if not inquiry.api.dag(upstream_id):
        return view.finding(FindingKind.WAIT, f"{subject} {verb} {wait.name}", live, inquiry.about(upstream_id, acting))
    status = wait_status(inquiry.api, wait, acting)
    taken = status.awaited
    if not taken and wait.if_none != "pass":
        text = f"{subject} {verb} {wait.name}, which has no run for it within its start and end"
        return view.finding(FindingKind.WAIT, f"{text} (if_none: {wait.if_none})", live)
    blocking = _runs_to_explain(status, state)
    if not blocking:
        return _no_longer_blocked(view, live, wait)
    upstream_causes_skip = any(wait.choices.get(target.state) == "skip" for target in status.targets.values())
    if state == "skipped" and wait.wait.if_timed_out == "skip" and not upstream_causes_skip:
        verb = "gave up (if_timed_out: skip) waiting for"
    if wait.any_will_do:
        what = f"any of the period's {plural(len(taken), 'run')} of {wait.name}"
    else:
        what = f"{len(blocking):,} of {len(taken):,} runs of {wait.name}" if len(taken) > 1 else wait.name
    because = _follow(view, wait, {run: status.targets[run] for run in blocking}, has_ended=state in FINISHED)
    return view.finding(FindingKind.WAIT, f"{subject} {verb} {what}", live, because)


def _runs_to_explain(status: WaitStatus, sensor_state: str | None) -> list[Run]:
    """Returns the awaited runs that keep the sensor waiting, or that made it end as it did."""
    targets = status.targets
    if status.wait.any_will_do:
        # The last run that exists shows why the period is not built. The one after it is the next that could do so.
        made = [run for run, target in targets.items() if target.run][-1:]
        return [*made, *[run for run in targets if not made or run > made[0]][:1]]
    ending = {"failed": "fail", "skipped": "skip"}.get(sensor_state or "")
    deciding = [run for run, target in targets.items() if ending and status.wait.choices.get(target.state) == ending]
    return deciding or list(status.blocking)


def _follow(view: RunView, wait: PlannedWait, blocking: dict[Run, AwaitedState], has_ended: bool) -> list[Finding]:
    """Explains the oldest blocking run of each state."""
    inquiry, upstream_id = view.inquiry, wait.upstream.id
    tasks = [wait.sensed_id] if wait.sensed_id else []
    by_state: dict[str, list[Run]] = {}
    for run, (state, _) in blocking.items():
        by_state.setdefault(state, []).append(run)
    findings = []
    for runs in by_state.values():
        existing = blocking[runs[0]].run
        if existing and wait.is_self and tasks:
            before = inquiry.api.runs_before(upstream_id, existing.date)
            earlier = (run for run in before if not is_idle(view.workflow, run))
            passing = [state for state, choice in wait.choices.items() if choice == "pass"]
            findings += _along_chain(view, existing, earlier, tasks, good={"success", *passing})
            continue
        for finding in inquiry.about(upstream_id, existing or runs[0], tasks):
            if finding.kind is FindingKind.NEVER_MADE:
                last = max(run.logical for run in runs if run.due <= inquiry.now)
                words = ["--from", runs[0].logical, "--to", last, "--upstream", *["--downstream"] * has_ended]
                advice = f"To make what is missing: {inquiry.command('backfill', upstream_id, *words)} --apply"
                finding = finding._replace(advice=finding.advice and advice)
            findings.append(finding)
    return findings


def _no_longer_blocked(view: RunView, live: LiveTask, wait: PlannedWait) -> Finding:
    if live.instance.state not in FINISHED:
        text = f"{view.name} waits for {wait.name}, which is ready: the next poke will see it"
        return view.finding(FindingKind.UNDER_WAY, f"{text} (poll: {show_duration(wait.wait.poll)})", live)
    text = f"{view.subject(live, wait.step.id)} did not get past its wait for {wait.name}, which is ready by now"
    advice = view.advice_to_clear("To let it look again", live.task)
    return view.finding(FindingKind.FAILED, text, live, with_log=True, advice=advice)


def about_past(view: RunView, live: LiveTask) -> Finding | None:
    """Explains a task that `depends_on_past` holds back, or returns None if it does not."""
    api, run = view.inquiry.api, view.run
    earlier = runs_looked_back_at(api, run.dag_id, run.date, view.workflow.timing)
    previous = next(earlier, None) if run.logical_date else None
    tasks = tasks_looked_back_at(view.dag, live.task)
    if not previous or not past_blocker(api, tasks, previous):
        return None
    text = f"{view.subject(live, live.task.step)} is held by depends_on_past"
    because = _along_chain(view, previous, earlier, tasks, good=PAST_IS_MET, ends_at_failure=True)
    finding = view.finding(FindingKind.DEPENDS_ON_PAST, text, live, because)
    return finding._replace(location=finding.location._replace(task=live.task.step))


def _along_chain(
    view: RunView,
    previous: DagRun,
    earlier: Iterable[DagRun],
    tasks: Sequence[str],
    good: Container[str],
    ends_at_failure: bool = False,
) -> list[Finding]:
    """Explains the previous run of a chain. Where many runs in a row are held up, it goes straight to the first.

    With `ends_at_failure`, it stops at a run in which the tasks failed, since nothing held that run up.
    """
    row: list[DagRun] = []
    for run, state in _with_states(view, chain([previous], earlier), tasks):
        if row and state in good:
            break
        row.append(run)
        if ends_at_failure and state == "failed":
            break
    *between, first = row
    because = view.inquiry.about(view.dag.id, first, tasks)
    if not between:
        return because
    text = f"{view.dag.id} {show_run(view.workflow, previous)} has not succeeded either"
    if len(between) > 1:
        dates = f"{show_date(view.workflow, between[-1].date)} to {show_date(view.workflow, previous.date)}"
        text = f"the {len(between):,} runs from {dates} have not succeeded either"
    return [Finding(FindingKind.HELD, text, Location(view.dag.id, previous.logical_date, previous.id), because)]


def _with_states(view: RunView, runs: Iterator[DagRun], tasks: Sequence[str]) -> Iterator[tuple[DagRun, str]]:
    """Yields each run with the state of the tasks in it. A run from before they existed holds nothing up."""
    while some := list(islice(runs, _RUNS_PER_LOOK)):
        states = task_states(view.inquiry.api, view.dag.id, tasks, some)
        yield from ((run, states.get(run.id, "success")) for run in some)


def about_children(view: RunView, live: LiveTask) -> Finding | None:
    """Explains a `trigger` or `fan_out` by its child runs, or returns None if those do not explain it."""
    inquiry, step = view.inquiry, view.workflow.steps[live.task.step]
    started = step.spec.child_runs
    assert started
    children = child_runs(inquiry.api, view.run, [live.instance], step)
    has_ended = live.instance.state in FINISHED
    failed = [child for child in children if child.state == "failed"] if has_ended else []
    troubled = failed or [child for child in children if child.state in ACTIVE]
    if not troubled or (step.spec.trigger and not step.spec.trigger.wait):
        child = inquiry.api.dag(started.dag)
        if has_ended and not (child and not child.is_paused):
            text = f"{view.subject(live)} failed, and {started.dag} is {'paused' if child else 'not in Airflow'}"
            kind = FindingKind.PAUSED if child else FindingKind.NOT_DEPLOYED
            return view.finding(
                kind, text, live, with_log=True, advice=view.advice_to_clear("After fixing that", live.task)
            )
        return None
    share = f"{len(troubled):,} of {plural(len(children), 'child run')} of {started.dag}"
    words = f"failed, as {share} failed" if failed else f"{'gave up on' if has_ended else 'waits for'} {share}"
    if step.spec.fan_out:
        words += f" ({listing((str(child.conf.get(step.spec.fan_out.as_)) for child in troubled), most=5)})"
    followed = troubled[: _MOST_CHILDREN_FOLLOWED if failed else 1]
    because = [finding for child in followed for finding in inquiry.about(started.dag, child)]
    finding = view.finding(FindingKind.CHILDREN, f"{view.subject(live)} {words}", live, because)
    if not has_ended:
        return finding
    # A clear of the parent reruns its failed children too.
    return finding.without_advice()._replace(advice=view.advice_to_clear("After fixing it", live.task))
