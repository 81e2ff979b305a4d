"""`requires`: a gate per requirement, with a detour for one that can be fetched."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.graph import JOIN, Answer, Behaviour, Task
from dagspec.patterns.action import operator_call
from dagspec.patterns.branch import fork
from dagspec.patterns.check import check_value
from dagspec.patterns.site import Site
from dagspec.spec.conditions import Check, Fetch, Requirement
from dagspec.values import Value, runtime

_FETCH_SETTINGS = ("retries", "retry_delay", "timeout", "pool")


def requirement(site: Site, name: str, spec: Requirement, upstream: Iterable[str]) -> list[Task]:
    """The last task succeeds once the requirement is met."""
    role = f"requires__{name}"
    there, absent = f"{name} is there", f"{name} is absent"
    if not spec.fetch:
        return [_gate(site, role, name, spec, upstream, (Answer(there), Answer(absent, skips=True)))]
    first_of_detour = site.id_of(f"{role}__{'fetchable' if spec.fetch.when else 'fetch'}")
    asks = fork(
        site, role, spec, upstream, Answer(there, site.id_of(f"{role}__present")), Answer(absent, first_of_detour)
    )
    tasks = [asks, site.placeholder(f"{role}__present", [asks.id])]
    before = asks.id
    if spec.fetch.when:
        answers = (Answer(f"{name} can be fetched"), Answer(f"{name} cannot be fetched", skips=True))
        tasks.append(_gate(site, f"{role}__fetchable", name, spec.fetch.when, [before], answers))
        before = tasks[-1].id
    tasks.append(_fetch(site, f"{role}__fetch", spec.fetch, before))
    tasks.append(_gate(site, f"{role}__fetched", name, spec, [tasks[-1].id], ()))
    return [*tasks, site.placeholder(f"{role}__met", [tasks[1].id, tasks[-1].id], JOIN)]


def _gate(site: Site, role: str, name: str, check: Check, upstream: Iterable[str], answers: tuple[Answer, ...]) -> Task:
    arguments: dict[str, Value] = {"requirement": name, "check": check_value(check, site.values)}
    arguments |= {} if answers else {"fetched": True}
    operator = runtime("conditions", "Require")
    return site.task(role, operator, arguments | site.inherited(), upstream, check.where, Behaviour(answers=answers))


def _fetch(site: Site, role: str, fetch: Fetch, upstream: str) -> Task:
    call = operator_call(fetch, site)
    assert call
    own = {name: getattr(fetch, name) for name in _FETCH_SETTINGS if fetch.has(name)}
    # A fetch that skipped itself would leave an overdue period green.
    soft = site.inherited() | ({"skip_on_exit_code": None} if fetch.bash else {})
    arguments = soft | site.with_arguments(call[1] | site.values.settings(own, own), fetch.with_, fetch.where)
    return site.task(role, call[0], call[1] | arguments, [upstream], fetch.where, Behaviour(may_skip=not fetch.bash))
