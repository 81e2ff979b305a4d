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
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import PASS_FAILURE_ON, Task
from dagspec.model.ids import Role
from dagspec.model.project import Step
from dagspec.support.ordering import reachable

# Tasks under these rules are skipped when all goes well, which must not skip the group.
_HANDLER_RULES = (TriggerRule.ONE_FAILED, TriggerRule.ALL_FAILED, TriggerRule.ALL_SKIPPED)


def close_container(
    context: StepContext, gates: Mapping[str, Start], ends: Mapping[str, StepEnds], draft: Draft
) -> StepEnds:
    """`gates` has what the members of each arm hang on. A group has the one arm ""."""
    step = context.step
    role = Role.WORKED if step.spec.done_if else Role.END
    members = [ends[member] for member in step.members]
    new_work = _new_work_of(members)
    if step.spec.tasks is not None:
        end = context.placeholder(role, _last_tasks(context, "", ends, draft))
    else:
        arm_ends = {arm: _arm_end(context, arm, gate.upstream[0], ends, draft) for arm, gate in gates.items()}
        comment = "The join: it runs once the arm that was taken has succeeded."
        end = context.placeholder(role, arm_ends.values(), TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, comment)
        new_work = (_add_arm_worked(context, arm_ends, ends, draft),) if new_work and not step.spec.done_if else ()
    _add_end(context, end, new_work, draft)

    # It is through in the one run in which all its last tasks run, if there is such a run.
    last_members = _last_of([context.workflow.steps[member] for member in step.members])
    last: list[StepEnds | Start] = [*(ends[member.id] for member in last_members), *gates.values()]
    only_with = [part.runs_only_with for part in last if part.runs_only_with is not None]
    parts: list[StepEnds | Start] = [*members, *gates.values()]
    return StepEnds(
        through=end.id,
        worked=end.id,
        true_state_task=end.id,
        everything=(*(task for member in members for task in member.everything), end.id),
        new_work=() if only_with else new_work,
        done_ifs=frozenset().union(*(part.done_ifs for part in parts)),
        runs_only_with=frozenset.intersection(*only_with) if only_with else None,
    )


def _add_end(context: StepContext, end: Task, new_work: tuple[str, ...], draft: Draft) -> None:
    produced = outlets(context)
    if not (produced and new_work) or context.step.spec.done_if:
        draft.add(end._replace(arguments=produced))
        return
    # The end also succeeds when all was done already, which is no news.
    any_work = context.placeholder(Role.ANY_WORK, new_work, TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS)
    draft.add(end, any_work, context.placeholder(Role.PRODUCED, [end.id, any_work.id])._replace(arguments=produced))


def _new_work_of(members: list[StepEnds]) -> tuple[str, ...]:
    return tuple(task for member in members for task in member.new_work)


def _add_arm_worked(
    context: StepContext, arm_ends: Mapping[str, str], ends: Mapping[str, StepEnds], draft: Draft
) -> str:
    """An arm that has no `done_if` is new work whenever it is taken."""
    arms = context.step.arms or {}
    new_work = [
        task for arm, end in arm_ends.items() for task in _new_work_of([ends[member] for member in arms[arm]]) or [end]
    ]
    return draft.add(context.placeholder(Role.ARM_WORKED, new_work, TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS))


def _arm_end(context: StepContext, arm: str, entry: str, ends: Mapping[str, StepEnds], draft: Draft) -> str:
    last = _last_tasks(context, arm, ends, draft) or [entry]
    # A join right below two tasks would fire although one of them skipped.
    return (
        last[0] if len(last) == 1 else draft.add(context.placeholder(Role.ARM_END, last, name=arm_name(context, arm)))
    )


def _last_tasks(context: StepContext, arm: str, ends: Mapping[str, StepEnds], draft: Draft) -> list[str]:
    """The tasks that have all succeeded when the group or arm has."""
    everyone = [context.workflow.steps[member] for member in (context.step.arms or {})[arm]]
    members = [member for member in everyone if not member.setups] or everyone
    handler_ids = _handlers_among(everyone)
    counted = [member for member in members if member.id not in handler_ids] or members
    last = [ends[member.id].through for member in _last_of(counted)]
    is_group = context.step.spec.tasks is not None
    name = "" if is_group else arm_name(context, arm)
    if len(counted) < len(members):
        handlers = [ends[member.id].through for member in members if member.id in handler_ids]
        comment = "Waits for the tasks that run only after a failure or a skip, without needing them to run."
        role = Role.HANDLED if is_group else Role.ARM_HANDLED
        last.append(draft.add(context.placeholder(role, handlers, TriggerRule.NONE_FAILED, comment, name=name)))
    reaching = _whose_failure_reaches(last, context.step, draft)
    finished = (ends[member.id] for member in counted)
    if others := [member.through for member in finished if reaching.isdisjoint([member.through, member.worked])]:
        comment = "Waits for the members whose failure a trigger rule would keep from reaching the end."
        role = Role.OTHERS if is_group else Role.ARM_OTHERS
        last.append(
            draft.add_unconditional(context.placeholder(role, others, TriggerRule.NONE_FAILED, comment, name=name))
        )
    return last


def _handlers_among(members: list[Step]) -> set[str]:
    followers: dict[str, list[str]] = {}
    for member in members:
        for need in member.needs if member.trigger_rule == TriggerRule.ALL_SUCCESS else ():
            followers.setdefault(need.id, []).append(member.id)
    by_rule = [member.id for member in members if member.trigger_rule in _HANDLER_RULES]
    return set(reachable(by_rule, lambda member_id: followers.get(member_id, ())))


def _last_of(members: list[Step]) -> list[Step]:
    followed = {need.id for member in members if member.trigger_rule in PASS_FAILURE_ON for need in member.needs}
    return [member for member in members if member.id not in followed]


def _whose_failure_reaches(last: list[str], container: Step, draft: Draft) -> set[str]:
    def passing_parents(task_id: str) -> tuple[str, ...]:
        task = draft.tasks[task_id]
        is_inside = f"{task.step}.".startswith(f"{container.id}.")
        return task.upstream if is_inside and task.trigger_rule in PASS_FAILURE_ON else ()

    return set(reachable(last, passing_parents))
