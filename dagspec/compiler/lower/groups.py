"""The end of a group or a branch: the one plain task that says how it ended.

| A member that                                              | Its failure | Its skip  | Reaches the end through |
|------------------------------------------------------------|-------------|-----------|-------------------------|
| no other member needs                                      | counts      | counts    | its own edge            |
| another needs, under a rule that passes failures on        | counts      | is up to  | that member, or else    |
|                                                            |             | that one  | `G__others`             |
| runs only after a failure or a skip, or follows such a one | counts      | does not  | `G__handled`            |
| is a teardown                                              | does not    | does not  | nothing                 |
"""

from __future__ import annotations

from collections.abc import Mapping

from dagspec.compiler.lower.draft import Draft
from dagspec.compiler.lower.ends import Start, StepEnds
from dagspec.compiler.lower.patterns.assets import outlets
from dagspec.compiler.lower.patterns.branch import arm_name
from dagspec.compiler.lower.patterns.site import Site
from dagspec.model.graph import ALL_SUCCESS, JOIN, NONE_FAILED, PASS_FAILURE_ON, Task
from dagspec.model.ids import Role
from dagspec.model.project import Step
from dagspec.support.ordering import reachable

# Tasks under these rules are skipped when all goes well, which must not skip the group.
_HANDLER_RULES = ("one_failed", "all_failed", "all_skipped")


def close_container(site: Site, gates: Mapping[str, Start], ends: Mapping[str, StepEnds], draft: Draft) -> StepEnds:
    """`gates` has what the members of each arm hang on. A group has the one arm ""."""
    step = site.step
    role = Role.WORKED if step.spec.done_if else Role.END
    members = [ends[member] for member in step.members]
    new_work = _new_work_of(members)
    if step.spec.tasks is not None:
        end = site.placeholder(role, _last_tasks(site, "", ends, draft))
    else:
        arm_ends = {arm: _arm_end(site, arm, gate.upstream[0], ends, draft) for arm, gate in gates.items()}
        comment = "The join: it runs once the arm that was taken has succeeded."
        end = site.placeholder(role, arm_ends.values(), JOIN, comment)
        new_work = (_add_arm_worked(site, arm_ends, ends, draft),) if new_work and not step.spec.done_if else ()
    _add_end(site, end, new_work, draft)

    # It is through in the one run in which all its last tasks run, if there is such a run.
    last_members = _last_of([site.workflow.steps[member] for member in step.members])
    last: list[StepEnds | Start] = [*(ends[member.id] for member in last_members), *gates.values()]
    only_with = [part.runs_only_with for part in last if part.runs_only_with is not None]
    parts: list[StepEnds | Start] = [*members, *gates.values()]
    return StepEnds(
        through=end.id,
        worked=end.id,
        true_state=end.id,
        everything=(*(task for member in members for task in member.everything), end.id),
        new_work=() if only_with else new_work,
        done_ifs=frozenset().union(*(part.done_ifs for part in parts)),
        runs_only_with=frozenset.intersection(*only_with) if only_with else None,
    )


def _add_end(site: Site, end: Task, new_work: tuple[str, ...], draft: Draft) -> None:
    produced = outlets(site)
    if not (produced and new_work) or site.step.spec.done_if:
        draft.add(end._replace(arguments=produced))
        return
    # The end also succeeds when all was done already, which is no news.
    any_work = site.placeholder(Role.ANY_WORK, new_work, JOIN)
    draft.add(end, any_work, site.placeholder(Role.PRODUCED, [end.id, any_work.id])._replace(arguments=produced))


def _new_work_of(members: list[StepEnds]) -> tuple[str, ...]:
    return tuple(task for member in members for task in member.new_work)


def _add_arm_worked(site: Site, arm_ends: Mapping[str, str], ends: Mapping[str, StepEnds], draft: Draft) -> str:
    """An arm that has no `done_if` is new work whenever it is taken."""
    arms = site.step.arms or {}
    new_work = [
        task for arm, end in arm_ends.items() for task in _new_work_of([ends[member] for member in arms[arm]]) or [end]
    ]
    return draft.add(site.placeholder(Role.ARM_WORKED, new_work, JOIN))


def _arm_end(site: Site, arm: str, entry: str, ends: Mapping[str, StepEnds], draft: Draft) -> str:
    last = _last_tasks(site, arm, ends, draft) or [entry]
    # A join right below two tasks would fire although one of them skipped.
    return last[0] if len(last) == 1 else draft.add(site.placeholder(Role.ARM_END, last, name=arm_name(site, arm)))


def _last_tasks(site: Site, arm: str, ends: Mapping[str, StepEnds], draft: Draft) -> list[str]:
    """The tasks that have all succeeded when the group or arm has."""
    everyone = [site.workflow.steps[member] for member in (site.step.arms or {})[arm]]
    members = [member for member in everyone if not member.setups] or everyone
    handler_ids = _handlers_among(everyone)
    counted = [member for member in members if member.id not in handler_ids] or members
    last = [ends[member.id].through for member in _last_of(counted)]
    is_group = site.step.spec.tasks is not None
    name = "" if is_group else arm_name(site, arm)
    if len(counted) < len(members):
        handlers = [ends[member.id].through for member in members if member.id in handler_ids]
        comment = "Waits for the tasks that run only after a failure or a skip, without needing them to run."
        role = Role.HANDLED if is_group else Role.ARM_HANDLED
        last.append(draft.add(site.placeholder(role, handlers, NONE_FAILED, comment, name=name)))
    reaching = _whose_failure_reaches(last, site.step, draft)
    finished = (ends[member.id] for member in counted)
    if others := [member.through for member in finished if reaching.isdisjoint([member.through, member.worked])]:
        comment = "Waits for the members whose failure a trigger rule would keep from reaching the end."
        role = Role.OTHERS if is_group else Role.ARM_OTHERS
        last.append(draft.add_unconditional(site.placeholder(role, others, NONE_FAILED, comment, name=name)))
    return last


def _handlers_among(members: list[Step]) -> set[str]:
    followers: dict[str, list[str]] = {}
    for member in members:
        for need in member.needs if member.rule == ALL_SUCCESS else ():
            followers.setdefault(need.id, []).append(member.id)
    by_rule = [member.id for member in members if member.rule in _HANDLER_RULES]
    return set(reachable(by_rule, lambda member_id: followers.get(member_id, ())))


def _last_of(members: list[Step]) -> list[Step]:
    followed = {need.id for member in members if member.rule in PASS_FAILURE_ON for need in member.needs}
    return [member for member in members if member.id not in followed]


def _whose_failure_reaches(last: list[str], container: Step, draft: Draft) -> set[str]:
    def passing_parents(task_id: str) -> tuple[str, ...]:
        task = draft.tasks[task_id]
        is_inside = f"{task.step}.".startswith(f"{container.id}.")
        return task.upstream if is_inside and task.rule in PASS_FAILURE_ON else ()

    return set(reachable(last, passing_parents))
