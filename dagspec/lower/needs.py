"""What needing a step means: which of its tasks an edge starts from, given who asks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dagspec.diagnostics import listing, quoted
from dagspec.graph import ALL_SUCCESS, JOIN, NONE_FAILED
from dagspec.lower.builder import Builder
from dagspec.patterns.site import Site
from dagspec.project import Need

PASS_FAILURE_ON = (ALL_SUCCESS, NONE_FAILED, JOIN)


class Exit(NamedTuple):
    """A lowered step, as later steps see it."""

    # Succeeds when the step is through, whether it did its work or found it done.
    done: str
    # Succeeds when the work was done in this run, or failed in a way that is allowed.
    worked: str
    # The work with its true state, for rules that look for failures.
    raw: str
    # Every task to wait for before cleaning up.
    everything: tuple[str, ...]
    # Set if `done` can succeed without work. One of these succeeds when there was work.
    work: tuple[str, ...] = ()
    # The `done_if` steps at or before it.
    sources: frozenset[str] = frozenset()
    # Set if it runs only once, in the run that completes these `done_if` steps.
    once: frozenset[str] | None = None
    # The `done_if` groups around it.
    within: tuple[str, ...] = ()
    # The tasks that it hangs on if it is inside an arm or behind a group's conditions.
    gates: tuple[str, ...] = ()


class Start(NamedTuple):
    """What a step's first task hangs on."""

    upstream: tuple[str, ...]
    sources: frozenset[str] = frozenset()
    once: frozenset[str] | None = None


def start_after(
    needs: Sequence[tuple[Need, Exit]], rule: str, within: tuple[str, ...], site: Site, builder: Builder
) -> Start:
    """`within` names the `done_if` steps that the asker is or is inside. They guard it against running twice."""
    if not any(one.sources or one.within for _, one in needs):
        return Start(tuple(dict.fromkeys(task for _, one in needs for task in _tasks_for(rule, one, one.worked))))
    needs = [(need, _seen_from(one, within)) for need, one in needs]
    sources = frozenset().union(*(one.sources for _, one in needs))
    is_strict = rule == ALL_SUCCESS
    for need, one in needs:
        if one.once is not None and (within or (is_strict and one.once != sources)):
            report_lost_chance(need, one.once, within[-1] if within else min(sources - one.once), site)
    if within or not is_strict:
        tasks = (task for _, one in needs for task in _tasks_for(rule, one, one.done if within else one.worked))
        return Start(tuple(dict.fromkeys(tasks)), sources)
    work = tuple(task for _, one in needs for task in one.work)
    if not work or any(one.once is not None for _, one in needs):
        once = sources if any(one.once is not None for _, one in needs) else None
        return Start(tuple(dict.fromkeys(one.done if one.work else one.worked for _, one in needs)), sources, once)
    upstream = [one.worked if work == (one.worked,) or not one.work else one.done for _, one in needs]
    if len(work) > 1:
        comment = "Lets the next task run only in a run in which one of these did its work."
        work = builder.add(site.placeholder("after_work", work, JOIN, comment))
    return Start(tuple(dict.fromkeys([*upstream, *work])), sources, sources)


def report_lost_chance(need: Need, once: frozenset[str], later: str, site: Site) -> None:
    message = (
        f"{quoted(need.id)} runs only in the run in which {listing(map(quoted, sorted(once)), 'or')} does its work, "
        f"so if {quoted(later)} is not through in that run too, {quoted(site.step.id)} never runs"
    )
    advice = f"put {quoted(need.id)} in a group with one of them and move 'done_if' to the group, or give it its own"
    site.report.add(need.where.span, "between-done-if", message, advice)


def _seen_from(step: Exit, within: tuple[str, ...]) -> Exit:
    """From outside, a member of a `done_if` group runs only when the group does its work."""
    if set(step.within) <= set(within):
        return step
    return step._replace(once=step.sources, work=())


def _tasks_for(rule: str, step: Exit, passed: str) -> tuple[str, ...]:
    if rule in PASS_FAILURE_ON:
        return (passed,)
    if rule == "all_done":
        return step.everything
    return (passed if passed != step.worked else step.raw,)
