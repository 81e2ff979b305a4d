"""Airflow's conditions on setups and teardowns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from dagspec.diagnostics import quoted
from dagspec.graph import ALL_SUCCESS, Task
from dagspec.lower.needs import Exit
from dagspec.patterns.site import DOES_NOTHING, EMPTY, Site

_NOT_FOR_TEARDOWNS = ("trigger_rule", "done_if", "requires", "waits_for", "expand")


def check_teardown(site: Site, gates: tuple[str, ...], exits: Mapping[str, Exit]) -> None:
    step = site.step
    for key in filter(step.spec.has, _NOT_FOR_TEARDOWNS):
        message = f"a teardown runs whenever its setup succeeded, so it cannot have {quoted(key)}"
        site.report.add(step.spec.where.at(key).key_span, "invalid-teardown", message)
    for need in step.setups:
        setup = site.workflow.steps[need.id]
        if setup.arms is not None or setup.setups or setup.spec.expand or setup.settings.get("allow_failure"):
            advice = "a setup is one task: not a group, a teardown, an expanded task or one that allows failure"
            site.report.add(need.where.span, "invalid-teardown", f"{quoted(need.id)} cannot be a setup", advice)
        elif gates and gates != exits[need.id].gates and not (need.id.startswith(f"{step.parent}.") and not step.arm):
            message = f"this teardown is behind conditions that its setup {quoted(need.id)} is not"
            site.report.add(need.where.span, "invalid-teardown", message, "put the teardown beside its setup")


def with_relays(tasks: Mapping[str, Task]) -> Iterator[Task]:
    """Puts a task between a setup and what may not hang on it directly.

    Airflow allows only the default rule there, and takes a teardown there for one of that setup's own.
    """
    setups = {setup for task in tasks.values() for setup in task.setups}

    def kept_apart(task: Task) -> set[str]:
        return setups.intersection(task.upstream).difference(task.setups) if task.rule != ALL_SUCCESS else set()

    relayed = {setup for task in tasks.values() for setup in kept_apart(task)}
    for task in tasks.values():
        apart = kept_apart(task)
        yield task._replace(upstream=tuple(f"{one}__set_up" if one in apart else one for one in task.upstream))
        if task.id in relayed:
            relay = f"{task.id}__set_up"
            yield Task(relay, EMPTY, {}, (task.id,), task.origin, DOES_NOTHING, task.step, "set_up", task.group)
