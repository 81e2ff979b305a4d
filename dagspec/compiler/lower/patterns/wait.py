"""Makes the sensor of a wait. Its id depends only on the wait and on the conditions under which it runs."""

from __future__ import annotations

from dagspec.analysis.schedules.describe import describe_runs
from dagspec.analysis.values.durations import OF_A_SENSOR, with_durations
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.compiler.lower.patterns.dates import schedule_constant
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.language.values import Call, Value, runtime
from dagspec.model import ids
from dagspec.model.graph import SUCCEEDS, Answer, AnswerKey, Behaviour, Task
from dagspec.model.ids import Role
from dagspec.runtime.schedules import Rule
from dagspec.support.durations import show_moment

# The sensor arguments that `with` may not set, because the wait's own keys decide them.
_DECIDED_BY_THE_WAIT = dict.fromkeys(
    """external_task_id external_task_ids external_task_group_id execution_delta execution_date_fn allowed_states
    failed_states skipped_states mode deferrable check_existence""".split()  # noqa: SIM905
)


def sensor(context: StepContext, plan: PlannedWait, upstream: tuple[str, ...]) -> Task:
    """Makes the sensor for one wait, and reports arguments under `with` that conflict with the wait."""
    wait = plan.wait
    generated = _arguments(plan, context)
    if "soft_fail" in (wait.with_ or ()):
        message, advice = "'soft_fail' would also skip after an error", "write if_timed_out: skip, or if_failed: skip"
        context.report.add(wait.where.at("with", "soft_fail").key_span, "argument-conflict", message, advice)
    context.with_arguments(_DECIDED_BY_THE_WAIT | generated, wait.with_, wait.where)
    # It gets one retry, because a scheduler can lose a healthy sensor. A wait that fails does not use it up.
    tuning = {"retries": 1, **context.inherited(), **context.values(with_durations(wait.with_ or {}, OF_A_SENSOR))}
    answers = (SUCCEEDS, Answer(AnswerKey.WAIT_SKIPS, skips=True)) if "skip" in plan.choices.values() else ()
    # The author's `id` gets its group's prefix, unless it begins with a slash. A generated id never gets one.
    group = context.task_id_of(context.step.parent) if wait.id and not wait.id.startswith("/") else ""
    if wait.id:
        task_id = f"{group}.{wait.id}" if group else wait.id.removeprefix("/")
    else:
        task_id = ids.sensor_id(plan.upstream.id, plan.target.task_id if plan.target else plan.task, plan.pairing.rule)
    return Task(
        id=task_id,
        operator=runtime("waits", "WaitForRuns"),
        arguments=generated | tuning,
        upstream=upstream,
        origin=wait.where,
        behaviour=Behaviour(answers=answers),
        role=Role.WAIT,
        subject=plan.name,
        labels=() if wait.id else _labels(context, plan),
        group=group,
        comment=_example(plan),
    )


def _labels(context: StepContext, plan: PlannedWait) -> tuple[str, ...]:
    """Returns names for the sensor's variable in the DAG file, the briefest first."""
    target, name = plan.task or plan.upstream.id, plan.name
    if plan.is_self:
        target = name = f"earlier {plan.task or 'run'}"
    return (
        f"wait for {target}",
        f"wait for {name}",
        f"wait for {target} {plan.pairing.rule.run}",
        f"wait for {target} before {context.step.id}",
    )


def _arguments(plan: PlannedWait, context: StepContext) -> dict[str, Value]:
    """Returns the sensor's arguments that follow from the wait itself."""
    wait, pairing = plan.wait, plan.pairing
    return {
        "external_dag_id": plan.upstream.id,
        **({"external_task_id": plan.sensed_id} if plan.sensed_id else {}),
        "rule": _rule_value(pairing.rule),
        "own": schedule_constant(pairing.own.schedule),
        "upstream": schedule_constant(pairing.upstream.schedule, None if plan.is_self else plan.upstream.id),
        **({"cross_holes": True} if plan.crosses_holes else {}),
        **{f"if_{case}": choice for case, choice in plan.choices.items() if choice != "fail"},
        **context.arguments_for_a_timeout(wait.if_timed_out),
        "poke_interval": context.project.target.poke_interval(wait.poll, plan.give_up_after),
        "timeout": plan.give_up_after,
        **({"pool": wait.pool} if wait.pool else {}),
    }


def _rule_value(rule: Rule) -> Call:
    """Makes the `Rule(...)` call, without the fields that have their default value."""
    defaults = vars(Rule(rule.run))
    options = {name: value for name, value in vars(rule).items() if value != defaults[name]}
    return Call(runtime("schedules", "Rule"), (rule.run,), options)


def _example(plan: PlannedWait) -> str:
    """Returns the comment above the sensor, which shows for one run which upstream runs it waits for."""
    pairing = plan.pairing
    run, awaited = pairing.example
    upstream_runs = describe_runs(awaited, pairing.upstream.zone)
    if plan.any_will_do and len(awaited) > 1:
        upstream_runs = f"any of {upstream_runs}"
    return f"The run of {show_moment(run.logical, pairing.own.zone)} waits for {plan.name} in {upstream_runs}."
