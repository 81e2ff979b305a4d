"""Lowers a workflow's steps in order: `needs`, `done_if`, `waits_for`, `requires`, the work, and its end."""

from __future__ import annotations

from typing import NamedTuple

from dagspec.diagnostics import Report
from dagspec.graph import ALL_SUCCESS, JOIN, TEARDOWN
from dagspec.lower.builder import Builder
from dagspec.lower.groups import close_container
from dagspec.lower.needs import Exit, Start, report_lost_chance, start_after
from dagspec.lower.teardown import check_teardown
from dagspec.patterns import branch
from dagspec.patterns.action import work
from dagspec.patterns.assets import outlets
from dagspec.patterns.past import past_gate
from dagspec.patterns.requires import requirement
from dagspec.patterns.site import Site, Values
from dagspec.patterns.wait import sensor
from dagspec.project import Need, Project, Step, Workflow
from dagspec.schedule.waits import PlannedWait
from dagspec.spec.task import SETTING_ARGUMENTS

_PLAIN_KEYS = frozenset(
    ["needs", "bash", "env", "python", "args", "sql", "conn", "operator", "with", "with_", *SETTING_ARGUMENTS]
) - {"depends_on_past"}


class Scope(NamedTuple):
    """What the members of a group or an arm hang on."""

    # The needs of plain groups around them, which members take over as their own.
    needs: tuple[Need, ...] = ()
    gate: Start = Start(())
    within: tuple[str, ...] = ()


class StepLowering:
    def __init__(self, project: Project, workflow: Workflow, plans: list[PlannedWait], values: Values, report: Report):
        self.builder = Builder(report)
        self.exits: dict[str, Exit] = {}
        self.sensors: list[tuple[PlannedWait, str]] = []
        self._plans: dict[str, list[PlannedWait]] = {}
        for plan in plans:
            self._plans.setdefault(plan.step.id, []).append(plan)
        self._scopes: dict[tuple[str | None, str], Scope] = {(None, ""): Scope()}
        for event in workflow.order:
            step = workflow.steps[event.id]
            site = Site(project, workflow, step, values.for_step(step, workflow), report)
            if step.arms is None:
                self.exits[step.id] = self._task(site)
            elif event.is_end:
                self.exits[step.id] = self._close(site)
            else:
                self._open(site)

    def _scope_of(self, step: Step) -> Scope:
        return self._scopes[step.parent, step.arm]

    def _task(self, site: Site) -> Exit:
        step, builder = site.step, self.builder
        if (upstream := self._plain_upstream(step)) is not None:
            builder.add(*work(site, upstream, ALL_SUCCESS, {}))
            return Exit(step.id, step.id, step.id, (step.id,))
        if step.setups:
            start = self._teardown_start(site)
            tasks = work(site, start.upstream, TEARDOWN, outlets(site))
            tasks[-1] = tasks[-1]._replace(setups=tuple(dict.fromkeys(setup.id for setup in step.setups)))
        else:
            is_chained = bool(step.settings.get("depends_on_past"))
            start, rule = self._enter(
                site, self._has_gates(step) or is_chained or bool(step.settings.get("allow_failure"))
            )
            past = builder.add(past_gate(site)) if is_chained and start.upstream else ()
            tasks = work(site, start.upstream + past, rule, outlets(site))
        (worked,) = builder.add(*tasks)
        if step.settings.get("allow_failure"):
            (worked,) = self._allow_failure(site, start.upstream)
        elif step.spec.expand and not step.spec.done_if:
            builder.add(site.placeholder("end", [step.id], comment="A sensor can ask about a plain task only."))
        return self._finish(site, Exit(worked, worked, step.id, (step.id,), (), start.sources, start.once))

    def _plain_upstream(self, step: Step) -> tuple[str, ...] | None:
        """Most tasks only do something after others. This is the same as the long way, at a third of the cost."""
        if (
            step.parent
            or not _PLAIN_KEYS.issuperset(step.spec.where.value or ())
            or not _PLAIN_KEYS.issuperset(step.settings)
        ):
            return None
        needed = [self.exits[need.id] for need in step.needs]
        return None if any(one.sources for one in needed) else tuple({one.worked: None for one in needed})

    def _teardown_start(self, site: Site) -> Start:
        step = site.step
        check_teardown(site, self._scope_of(step).gate.upstream, self.exits)
        before = [task for need in step.needs for task in self.exits[need.id].everything]
        return Start(tuple(dict.fromkeys([*(setup.id for setup in step.setups), *before])))

    def _allow_failure(self, site: Site, upstream: tuple[str, ...]) -> tuple[str]:
        step = site.step
        if step.spec.done_if:
            message = "a task with 'done_if' cannot allow failure: a failed run would count as done"
            site.report.add(step.spec.where.at("allow_failure").key_span, "conflicting-keys", message)
            return (step.id,)
        rule = "all_done" if step.spec.expand else "one_done"
        comment = "Succeeds once the task has run, whether or not it failed."
        if not upstream or step.setups:
            return self.builder.add(site.placeholder("end", [step.id], rule, comment))
        ran = site.placeholder("ran", [step.id], rule, comment)
        # The edges from further up keep a failure there from turning into a skip.
        return self.builder.add(ran, site.placeholder("end", [ran.id, *upstream]))

    def _open(self, site: Site) -> None:
        step, scope = site.step, self._scope_of(site.step)
        within = (*scope.within, step.id) if step.spec.done_if else scope.within
        self.builder.add_group(step.id, {"tooltip": step.spec.doc} if step.spec.doc else {}, step.spec.where)
        is_group = step.spec.tasks is not None
        if is_group and not self._has_gates(step) and step.rule == ALL_SUCCESS:
            self._scopes[step.id, ""] = scope._replace(needs=step.needs + self._inherited_needs(step))
            return
        start, _ = self._enter(site, has_gates=True)
        if is_group:
            self._scopes[step.id, ""] = Scope((), start, within)
            return
        chooser, entries = branch.branch(site, start.upstream)
        self.builder.add(chooser, *entries.values())
        for arm, entry in entries.items():
            self._scopes[step.id, arm] = Scope((), start._replace(upstream=(entry.id,)), within)

    def _close(self, site: Site) -> Exit:
        gates = {arm: self._scopes[site.step.id, arm].gate for arm in site.step.arms or ()}
        return self._finish(site, close_container(site, gates, self.exits, self.builder))

    def _finish(self, site: Site, own: Exit) -> Exit:
        step, scope = site.step, self._scope_of(site.step)
        if step.spec.done_if:
            (done,) = self.builder.add(site.placeholder("end", [site.id_of("done"), own.worked], JOIN))
            own = own._replace(done=done, work=(own.worked,), sources=own.sources | {step.id}, once=None)
        if scope.within or scope.gate.upstream:
            return own._replace(within=scope.within, gates=scope.gate.upstream)
        return own

    def _has_gates(self, step: Step) -> bool:
        return bool(step.spec.done_if or step.spec.requires or step.id in self._plans)

    def _inherited_needs(self, step: Step) -> tuple[Need, ...]:
        """A member that follows another member is behind the group's needs already."""
        needs = self._scope_of(step).needs
        return () if needs and self._follows_a_member(step) else needs

    def _follows_a_member(self, step: Step) -> bool:
        return any(need.id.startswith(f"{step.parent}.") and not self._is_teardown(need) for need in step.needs)

    def _is_teardown(self, need: Need) -> bool:
        task = self.builder.tasks.get(need.id)
        return bool(task and task.setups)

    def _enter(self, site: Site, has_gates: bool) -> tuple[Start, str]:
        """Adds all that stands before a step's work. Returns what the work hangs on, and by which rule.

        With `has_gates`, more will hang on the step than its needs, so a rule of the author's gets a task of its own.
        """
        step, scope = site.step, self._scope_of(site.step)
        within = (*scope.within, step.id) if step.spec.done_if else scope.within
        if step.spec.done_if and scope.gate.once is not None:
            report_lost_chance(Need(step.parent or "", step.spec.where.at("done_if")), scope.gate.once, step.id, site)
        own, shared = (step.needs, scope.needs) if step.needs else (scope.needs, ())
        rule = step.rule if own else ALL_SUCCESS
        if rule == ALL_SUCCESS:
            start = self._after(site, step.needs + self._inherited_needs(step), rule, within)
            outer = scope.gate._replace(upstream=()) if step.parent and self._follows_a_member(step) else scope.gate
        else:
            start = self._after(site, own, rule, within)
            outer = _both(scope.gate, self._after(site, shared, ALL_SUCCESS, within))
            if not has_gates and not outer.upstream:
                return start, rule
            comment = "The trigger rule applies to the needs alone, not to the conditions that follow."
            start = start._replace(upstream=self.builder.add(site.placeholder("start", start.upstream, rule, comment)))
        start = _both(start, outer) if step.parent else start
        if step.spec.done_if:
            start = start._replace(sources=start.sources | {step.id}, once=None)
        return (start._replace(upstream=self._gates(site, start.upstream)) if has_gates else start), ALL_SUCCESS

    def _after(self, site: Site, needs: tuple[Need, ...], rule: str, within: tuple[str, ...]) -> Start:
        return start_after([(need, self.exits[need.id]) for need in needs], rule, within, site, self.builder)

    def _gates(self, site: Site, upstream: tuple[str, ...]) -> tuple[str, ...]:
        spec, builder = site.step.spec, self.builder
        if spec.done_if:
            upstream = builder.add(*branch.done_if(site, spec.done_if, upstream))
        conditions = builder.conditions_of(upstream)
        sensors = [(plan, sensor(site, plan, upstream, conditions)) for plan in self._plans.get(site.step.id, ())]
        for plan, task in sensors:
            builder.share(task, conditions)
            self.sensors.append((plan, task.id))
        upstream = tuple(dict.fromkeys([*upstream, *(task.id for _, task in sensors)]))
        for name, one in (spec.requires or {}).items():
            upstream = builder.add(*requirement(site, name, one, upstream))
        return upstream


def _both(one: Start, other: Start) -> Start:
    once = one.once if other.once is None else other.once | (one.once or frozenset())
    return Start(tuple(dict.fromkeys(one.upstream + other.upstream)), one.sources | other.sources, once)
