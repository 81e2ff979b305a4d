"""A step that is one task: its work, and the tasks that say how that ended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dagspec.compiler.lower.draft import Draft
from dagspec.compiler.lower.ends import Scope, Start, StepEnds
from dagspec.compiler.lower.entry import after_conditions, after_needs, group_needs_of
from dagspec.compiler.lower.patterns import allow_failure, past
from dagspec.compiler.lower.patterns.action import work
from dagspec.compiler.lower.patterns.site import Site
from dagspec.compiler.lower.teardown import check_teardown
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.model.graph import TEARDOWN
from dagspec.model.ids import Role


def lower_task(
    site: Site, scope: Scope, waits: Sequence[PlannedWait], ends: Mapping[str, StepEnds], draft: Draft
) -> StepEnds:
    step, spec = site.step, site.step.spec
    is_chained, may_fail = bool(step.settings.get("depends_on_past")), _may_fail(site)
    if step.setups:
        start, rule = _teardown_start(site, scope, ends, draft), TEARDOWN
    else:
        has_more_parents = bool(spec.done_if or waits or spec.requires) or is_chained or may_fail
        start, rule = after_needs(site, scope, ends, draft, has_more_parents)
        start = after_conditions(site, start, waits, draft)

    upstream = start.upstream
    if is_chained and may_fail:
        upstream += (draft.add(past.past_gate(site), past.turn(site)),)
    elif is_chained and upstream:
        upstream += (draft.add(past.past_gate(site)),)
    task = work(site, upstream, rule)._replace(setups=_setups_of(site))
    true_state = draft.add(past.without_own_past(task) if is_chained and may_fail else task)
    if spec.expand:
        true_state = _add_end_of_members(site, may_fail, draft)

    worked = _add_allowance(site, true_state, start.upstream, draft) if may_fail else true_state
    if is_chained and may_fail:
        draft.add(past.through(site, worked))
    return StepEnds(
        through=worked,
        worked=worked,
        true_state=true_state,
        everything=(step.id,),
        done_ifs=start.done_ifs,
        runs_only_with=start.runs_only_with,
    )


def _may_fail(site: Site) -> bool:
    step = site.step
    if step.settings.get("allow_failure") and step.spec.done_if:
        message = "a task with 'done_if' cannot allow failure: a failed run would count as done"
        site.report.add(step.spec.where.at("allow_failure").key_span, "conflicting-keys", message)
        return False
    return bool(step.settings.get("allow_failure"))


def _teardown_start(site: Site, scope: Scope, ends: Mapping[str, StepEnds], draft: Draft) -> Start:
    """A teardown only waits for its needs to be over. Whether it runs is up to its setups."""
    step = site.step
    check_teardown(site, scope.gate.upstream, ends)
    own = [*(setup.id for setup in step.setups), *(task for need in step.needs for task in ends[need.id].everything)]
    of_group = [task for need in group_needs_of(step, scope, site.workflow) for task in ends[need.id].everything]
    draft.parents_gained[step.id] = tuple(task for task in of_group if task not in own)
    return Start(tuple(dict.fromkeys([*own, *of_group])))


def _add_end_of_members(site: Site, may_fail: bool, draft: Draft) -> str:
    role = Role.WORKED if site.step.spec.done_if else Role.END
    end = site.placeholder(role, [site.step.id], comment="One state for all members, for needs and waits to look at.")
    return draft.add(end._replace(behaviour=end.behaviour._replace(failure_allowed=may_fail)))


def _add_allowance(site: Site, true_state: str, upstream: tuple[str, ...], draft: Draft) -> str:
    """Returns the task that succeeds after an allowed failure too."""
    step = site.step
    if step.spec.expand:
        passed = draft.add(*allow_failure.after_an_expanded_task(site, true_state, upstream))
    else:
        passed = draft.add(*allow_failure.after_a_plain_task(site, _set_up(site, draft) if step.setups else upstream))
    if step.setups:
        # At first the end hung on the teardown alone, and took a setup's failure for a skip.
        draft.parents_gained |= {passed: draft.tasks[passed].upstream[1:], site.id_of(Role.START): _setups_of(site)}
    if step.setups or not upstream:
        named_after = frozenset([site.id_of(Role.END)])
    else:
        named_after = draft.conditions_in_ids.of([site.id_of(Role.RAN), *upstream])
    draft.conditions_in_ids.set(passed, named_after)
    return passed


def _setups_of(site: Site) -> tuple[str, ...]:
    return tuple(dict.fromkeys(setup.id for setup in site.step.setups))


def _set_up(site: Site, draft: Draft) -> tuple[str]:
    """A task that succeeds if the teardown can run, and otherwise ends as the teardown does."""
    setups = _setups_of(site)
    if len(setups) == 1:
        return (setups[0],)
    return (draft.add(site.placeholder(Role.START, setups, "one_success")),)
