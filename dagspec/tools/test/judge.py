"""Simulates the run of each test, and compares it with what the test expects."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from operator import contains
from typing import NamedTuple

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.describe import describe_runs
from dagspec.analysis.schedules.named_run import NoSuchRunError, run_named_by
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.scenarios.parts import Parts
from dagspec.compiler.scenarios.play import PlayedRun
from dagspec.compiler.scenarios.reasons import Reasons
from dagspec.compiler.scenarios.resolve import ResolvedTest, resolve_test, waits_named
from dagspec.diagnostics import Diagnostic, Report, Span, listing, quoted
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.scenario import Expectation, RunDates, Scenario
from dagspec.model.ids import Role
from dagspec.model.project import Workflow
from dagspec.runtime.calendars import CalendarEndedError
from dagspec.runtime.runs import Clock, Run
from dagspec.support import limits
from dagspec.support.durations import show_moment
from dagspec.support.zones import localize, zone


class Result(NamedTuple):
    """Holds one test with its failures, of which it has none if it passes."""

    dag_id: str
    name: str
    span: Span
    failures: list[Diagnostic]


class _Failure(NamedTuple):
    span: Span
    message: str
    help: str = ""


def results_of(dag_id: str, lowered: LoweredProject) -> Iterator[Result]:
    """Plays each test of a workflow in a project that has no errors."""
    tests = lowered.project.workflows[dag_id].spec.tests
    if not tests:
        return
    parts = Parts(lowered.workflows[dag_id])
    for name, spec in tests.items():
        failures = _failures(resolve_test(name, spec, parts, Report()), parts)
        found = [Diagnostic(span, "test-failed", f"{quoted(name)}: {text}", advice) for span, text, advice in failures]
        yield Result(dag_id, name, spec.where.key_span, found)


def _failures(test: ResolvedTest, parts: Parts) -> list[_Failure]:
    expect = test.spec.expect
    if not (expect and (expect.run or expect.tasks or expect.waits)):
        return [_Failure(test.spec.where.key_span, "it expects nothing", "add expect: with 'run', 'tasks' or 'waits'")]
    try:
        run = _run_of(test.spec, parts.workflow)
    except NoSuchRunError as error:
        return [_Failure(test.spec.where.at("at").span, f"{quoted(parts.workflow.id)} has {error}")]
    played = PlayedRun(parts, {task_id: given.does for task_id, given in test.given.items()}, run)
    # If the test does not say enough to decide the run, any other failure would only mislead.
    if missing := next(_missing_facts(test, expect, played, parts), None):
        return [missing]
    return [
        *_unreached(test, played),
        *_wrong_states(expect, played),
        *(_wrong_awaited_runs(run, expect, parts) if run else ()),
    ]


def _run_of(spec: Scenario, workflow: Workflow) -> Run | None:
    if spec.at is None:
        return None
    moment = localize(spec.at, zone(workflow.spec.timezone))
    if not (schedule := workflow.timing.schedule):
        return Run(moment, moment)
    try:
        clock_of(schedule).require_known(moment)
    except CalendarEndedError as error:
        raise NoSuchRunError(f"no run that could succeed then, since {error}") from None
    return run_named_by(moment, schedule)


def _missing_facts(test: ResolvedTest, expect: Expectation, played: PlayedRun, parts: Parts) -> Iterator[_Failure]:
    """Yields a failure for each thing that the test must give and does not, such as the answer of an `if`."""
    span = test.spec.where.key_span
    # Which runs a wait takes does not depend on the way that the run goes.
    needs_the_way = expect.run or expect.tasks or test.given
    for task in played.choosers() if needs_the_way else ():
        if task.id not in test.given:
            part = parts.by_task[task.id]
            choices = listing([word for word in part.results if word != "error"], "or")
            kind = "a case" if task.role is Role.SWITCH else "an answer"
            yield _Failure(span, f"the run reaches {part.name}, which needs {kind}", f"give {part.name}: {choices}")
    if test.spec.at is None:
        advice = "add at: with the logical date of a run"
        if expect.waits:
            yield _Failure(expect.where.at("waits").key_span, "which runs a wait takes depends on the date", advice)
        if parts.workflow.timing.period and played.missing_inputs():
            yield _Failure(span, "an unmet requirement skips or fails by how late in the period it is", advice)


def _unreached(test: ResolvedTest, played: PlayedRun) -> Iterator[_Failure]:
    """Yields a failure for each `given` that the run never reaches, or that cannot happen."""
    for task_id, given in test.given.items():
        has_no_members = given.does != [] and played.answers[task_id] == []
        if given.does == [] and given.part.task.per_item:
            continue
        if not played.is_reached(task_id) or has_no_members:
            why = "it has no members" if played.is_reached(task_id) else Reasons(played).of_task(task_id)
            yield _Failure(given.where.key_span, f"the run never reaches {given.part.name}", f"that is because {why}")
        elif reason := played.impossible(task_id):
            yield _Failure(given.where.span, f"{given.part.name} cannot do that", f"that is because {reason}")


def _wrong_states(expect: Expectation, played: PlayedRun) -> Iterator[_Failure]:
    if expect.run and expect.run != played.state:
        message = f"the run ends as {played.state}, and not as {expect.run}"
        yield _Failure(expect.where.at("run").span, message, f"that is because {Reasons(played).of_run()}")
    for name, node in (expect.tasks or {}).items():
        task_id = played.task_id_of(name)
        if isinstance(node.value, list):
            form, actual = "[{}]", played.member_states(task_id)
        else:
            form, actual = "{}", [played.states_of(name)]
        expected = [item.text for item in items_of(node)]
        if len(expected) != len(actual) or not all(map(contains, actual, expected)):
            shown = ", ".join(listing(sorted(states), "or") for states in actual)
            message = f"{name} ends as {form.format(shown)}, and not as {form.format(', '.join(expected))}"
            yield _Failure(node.span, message, f"that is because {Reasons(played).of_task(task_id)}")


def _wrong_awaited_runs(own_run: Run, expect: Expectation, parts: Parts) -> Iterator[_Failure]:
    for name, dates in (expect.waits or {}).items():
        node = expect.where.at("waits", name)
        pairings = [plan.pairing for plan in waits_named(name, node, parts)]
        upstream = pairings[0].upstream
        taken = sorted({run for pairing in pairings for run in pairing.awaited_by(own_run)})
        expected = _dates_meant(dates, upstream)
        if (actual := {run.logical for run in taken}) != expected:
            message = f"the wait for {name} takes {describe_runs(taken, upstream.zone)}"
            sides = {"not taken": expected - actual, "not expected": actual - expected}
            shown = {side: [show_moment(date, upstream.zone) for date in sorted(some)] for side, some in sides.items()}
            advice = "; ".join(f"{side}: {listing(some, most=3)}" for side, some in shown.items() if some)
            yield _Failure(node.span, message, advice)


def _dates_meant(dates: RunDates | tuple[datetime, ...], upstream: Clock) -> set[datetime]:
    def logical_date(written: datetime) -> datetime:
        moment = localize(written, upstream.zone)
        try:
            return run_named_by(moment, upstream.schedule).logical
        except NoSuchRunError:
            return moment

    if not isinstance(dates, RunDates):
        return set(map(logical_date, dates))
    first, last = logical_date(dates.from_), logical_date(dates.to)
    # No wait takes more than this, so a longer stretch is wrong in any case.
    between = islice(upstream.between(first, last), limits.RUNS_PER_WAIT + 1)
    return {first, last, *(run.logical for run in between)}
