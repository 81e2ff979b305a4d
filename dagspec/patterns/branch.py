"""Branches: `if`, `switch`, and the fork that `done_if` makes.

A branch operator's only children are the arms' entries. Wired to anything else, it would skip that without regard to
its trigger rule or `depends_on_past`, or fire a join whose arm has skipped.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from dagspec.graph import Answer, Behaviour, Task
from dagspec.patterns.check import check_value
from dagspec.patterns.site import Site, fingerprint
from dagspec.spec.conditions import Check
from dagspec.values import Value, runtime


def fork(
    site: Site, role: str, check: Check, upstream: Iterable[str], yes: Answer, no: Answer, usually: bool = True
) -> Task:
    arguments: dict[str, Value] = {"check": check_value(check, site.values), "yes": yes.follows, "no": no.follows}
    behaviour = Behaviour(answers=(yes, no) if usually else (no, yes))
    return site.task(role, runtime("conditions", "If"), arguments | site.inherited(), upstream, check.where, behaviour)


def done_if(site: Site, check: Check, upstream: Iterable[str]) -> tuple[Task, Task, Task]:
    """The check, the placeholder for "done already", and the entry to the work."""
    done = Answer(f"{site.step.id} is done already", site.id_of("done"))
    todo = Answer(f"{site.step.id} is not done yet", site.id_of("todo"))
    asks = fork(site, "done_if", check, upstream, done, todo, usually=False)
    asks = asks._replace(arguments={**asks.arguments, "unless_forced": True})
    return asks, site.placeholder("done", [asks.id]), site.placeholder("todo", [asks.id])


def arm_role(site: Site, arm: str) -> str:
    if site.step.spec.if_:
        return arm
    name = re.sub(r"[^\w-]", "_", arm)[:60]
    return f"case_{name}" if name == arm else f"case_{name}_{fingerprint(arm)}"


def branch(site: Site, upstream: Iterable[str]) -> tuple[Task, Mapping[str, Task]]:
    """The task that chooses, and each arm's entry. An empty arm is its entry alone."""
    step, spec = site.step, site.step.spec
    entries = {arm: site.id_of(arm_role(site, arm)) for arm in step.arms or ()}
    if spec.if_:
        yes, no = (Answer(f"{step.id} takes '{arm}'", entry) for arm, entry in entries.items())
        chooser = fork(site, "if", spec.if_, upstream, yes, no)
    else:
        assert spec.switch
        arguments = {"check": check_value(spec.switch, site.values), "cases": entries, **site.inherited()}
        behaviour = Behaviour(
            answers=tuple(Answer(f"{step.id} takes '{arm}'", entry) for arm, entry in entries.items())
        )
        chooser = site.task(
            "switch", runtime("conditions", "Switch"), arguments, upstream, spec.switch.where, behaviour
        )
    return chooser, {arm: site.placeholder(arm_role(site, arm), [chooser.id]) for arm in entries}
