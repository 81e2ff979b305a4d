"""Shows a DAG's next runs, which upstream runs each one waits for, and how a run ends in each situation.

Given the code of an error or a warning, it shows what that means, with an example.

examples:
  dagspec explain specs daily_report
  dagspec explain specs child --at 2026-03-08T09:00
  dagspec explain ambiguous-wait
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable

from dagspec.analysis.schedules.describe import describe_former, describe_schedule
from dagspec.cli import CommandError
from dagspec.cli.common import add_project_arguments, find_workflow, project_without_errors, read_date, workspace_for
from dagspec.cli.terminal import painter, with_painted_states
from dagspec.compiler.scenarios.parts import Parts
from dagspec.diagnostics import closest, quoted
from dagspec.diagnostics.codes import CODES
from dagspec.diagnostics.examples import explanation
from dagspec.diagnostics.render import printable
from dagspec.support.durations import show_duration
from dagspec.support.zones import zone
from dagspec.tools.explain.outcomes import outcome_table
from dagspec.tools.explain.runs import describe_run, describe_wait, next_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("dag", metavar="DAG|CODE", help="a DAG's id, or the code of an error or a warning")
    parser.add_argument(
        "--at", metavar="DATE", help="the logical date of the first run to show, in the DAG's time zone"
    )
    parser.add_argument(
        "--runs", metavar="N", type=int, choices=range(1, 1001), default=3, help="how many runs (default: 3)"
    )


def run(arguments: argparse.Namespace) -> int:
    if _names_a_code(arguments):
        print(explanation(arguments.dag))
        return 0
    lowered = project_without_errors(arguments)
    workflow = find_workflow(lowered, arguments.dag, arguments)
    at = read_date(arguments.at, workflow.spec.timezone) if arguments.at else None
    print(printable(f"{workflow.id} ({workflow.file}): {describe_schedule(workflow.spec)}"))
    runs = []
    if schedule := workflow.timing.schedule:
        for former in reversed(schedule.was):
            print(f"  was {describe_former(former, zone(schedule.timezone))}")
        runs = next_runs(schedule, at, arguments.runs)
        plans = lowered.plans[workflow.id]
        lines = [line for next_run in runs for line in describe_run(next_run, workflow, schedule, plans)]
        _print_section("Runs", lines or ["  none from this date on"])
    else:
        _print_section("Runs", [f"  cannot be computed: it {workflow.timing.why_not}"])
    sensors = lowered.sensors[workflow.id]
    _print_section("Waits", [line for sensor in sensors for line in describe_wait(sensor, lowered)])
    every_wait = (plan for plans in lowered.plans.values() for plan in plans)
    waiting = [plan for plan in every_wait if plan.upstream.id == workflow.id and not plan.is_self]
    waiters = {f"  {plan.workflow.id}, on {plan.task or 'the whole run'}" for plan in waiting}
    _print_section("Waited for by", sorted(waiters))
    outcomes = list(outcome_table(Parts(lowered.workflows[workflow.id]), runs[0] if at and runs else None))
    if (period := workflow.spec.period) and workflow.can_be_overdue:
        runs_that_fail = f"the last run of each {period.unit}"
        if period.overdue_after is not None:
            runs_that_fail += f", and any run once {show_duration(period.overdue_after)} of the {period.unit} are over"
        outcomes.append(f"  A missing input fails {runs_that_fail}.")
    _print_section("Outcomes of the first of these runs" if at and len(runs) > 1 else "Outcomes", outcomes)
    return 0


def _names_a_code(arguments: argparse.Namespace) -> bool:
    """Tells whether the word is a code and no DAG has it as its id. It ends the command at a misspelt code."""
    word = arguments.dag
    code = word if word in CODES else "-" in word and closest(word, CODES)
    if not code or (arguments.specs.is_dir() and word in workspace_for(arguments).check().dag_ids):
        return False
    if code != word:
        raise CommandError(f"there is no DAG or code {quoted(word)}; did you mean {quoted(code)}?")
    return True


def _print_section(title: str, lines: Iterable[str]) -> None:
    """Prints the lines under their title, or nothing if there are none."""
    if body := [printable(line) for line in lines]:
        print("", painter(sys.stdout)(title, "heading"), with_painted_states("\n".join(body), sys.stdout), sep="\n")
