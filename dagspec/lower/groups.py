"""The end of a group or a branch: the one plain task that says whether it succeeded."""

from __future__ import annotations

from collections.abc import Mapping

from dagspec.graph import ALL_SUCCESS, JOIN, NONE_FAILED, Task
from dagspec.lower.builder import Builder
from dagspec.lower.needs import PASS_FAILURE_ON, Exit, Start
from dagspec.ordering import reachable
from dagspec.patterns.assets import outlets
from dagspec.patterns.branch import arm_role
from dagspec.patterns.site import Site
from dagspec.project import Step

# Tasks under these rules are skipped when all goes well, which must not skip the group.
_HANDLER_RULES = ("one_failed", "all_failed", "all_skipped")


def close_container(site: Site, gates: Mapping[str, Start], exits: Mapping[str, Exit], builder: Builder) -> Exit:
    step = site.step
    role = "worked" if step.spec.done_if else "end"
    members = [exits[member] for member in step.members]
    if step.spec.tasks is not None:
        end = site.placeholder(role, _tails(site, "", exits, builder))
        work = _work_of(members)
    else:
        ends = {arm: _arm_end(site, arm, gate.upstream[0], exits, builder) for arm, gate in gates.items()}
        end = site.placeholder(
            role, ends.values(), JOIN, "The join: it runs once the arm that was taken has succeeded."
        )
        work = _work_of_arms(site, ends, exits, builder) if _work_of(members) and not step.spec.done_if else ()
    _add_end(site, end, work, builder)
    everything = (*(task for member in members for task in member.everything), end.id)
    starts: list[Exit | Start] = [*members, *gates.values()]
    sources = frozenset().union(*(one.sources for one in starts))
    # It is through in the one run in which all its last tasks run, if there is such a run.
    last: list[Exit | Start] = [
        *(exits[one.id] for one in _uncovered([site.workflow.steps[member] for member in step.members])),
        *gates.values(),
    ]
    onces = [one.once for one in last if one.once is not None]
    once = frozenset.intersection(*onces) if onces else None
    return Exit(end.id, end.id, end.id, everything, () if onces else work, sources, once)


def _add_end(site: Site, end: Task, work: tuple[str, ...], builder: Builder) -> None:
    produced = outlets(site)
    if not (produced and work) or site.step.spec.done_if:
        builder.add(end._replace(arguments=produced))
        return
    # The end also succeeds when all was done already, which is no news.
    did_work = site.placeholder("any_work", work, JOIN)
    builder.add(end, did_work, site.placeholder("produced", [end.id, did_work.id])._replace(arguments=produced))


def _work_of(members: list[Exit]) -> tuple[str, ...]:
    return tuple(task for member in members for task in member.work)


def _work_of_arms(site: Site, ends: Mapping[str, str], exits: Mapping[str, Exit], builder: Builder) -> tuple[str, ...]:
    arms = site.step.arms or {}
    work = [task for arm, end in ends.items() for task in _work_of([exits[one] for one in arms[arm]]) or [end]]
    return builder.add(site.placeholder("arm_worked", work, JOIN))


def _arm_end(site: Site, arm: str, entry: str, exits: Mapping[str, Exit], builder: Builder) -> str:
    tails = _tails(site, arm, exits, builder) or [entry]
    # A join right below two tasks would fire although one of them skipped.
    return tails[0] if len(tails) == 1 else builder.add(site.placeholder(f"{arm_role(site, arm)}_end", tails))[0]


def _tails(site: Site, arm: str, exits: Mapping[str, Exit], builder: Builder) -> list[str]:
    """The tasks that have all succeeded when the group or arm has."""
    steps, member_ids = site.workflow.steps, (site.step.arms or {})[arm]
    followers: dict[str, list[str]] = {}
    for step in (steps[one] for one in member_ids if steps[one].rule == ALL_SUCCESS):
        for need in step.needs:
            followers.setdefault(need.id, []).append(step.id)
    by_rule = [one for one in member_ids if steps[one].rule in _HANDLER_RULES]
    handlers = set(reachable(by_rule, lambda one: followers.get(one, ())))
    members = [steps[one] for one in member_ids if not steps[one].setups] or [steps[one] for one in member_ids]
    counted = [step for step in members if step.id not in handlers] or members
    tails = [exits[step.id].done for step in _uncovered(counted)]
    if len(counted) < len(members):
        role = f"{arm_role(site, arm)}_handled" if site.step.spec.tasks is None else "handled"
        comment = "Waits for the tasks that run only after a failure or a skip, without needing them to run."
        handled = [exits[step.id].done for step in members if step.id in handlers]
        tails += builder.add(site.placeholder(role, handled, NONE_FAILED, comment))
    return tails


def _uncovered(members: list[Step]) -> list[Step]:
    covered = {need.id for step in members if step.rule in PASS_FAILURE_ON for need in step.needs}
    return [step for step in members if step.id not in covered]
