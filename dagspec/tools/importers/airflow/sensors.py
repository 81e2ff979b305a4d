"""Turns the sensors that always find their run into waits, and says why the others stay operators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dagspec.analysis.schedules.fitting import rule_that_takes
from dagspec.client.dag_folder.model import Aim, LoadedDag, LoadedTask, in_words, plain, reads_in
from dagspec.client.dag_folder.runs import Evaluator, UnknownDatesError
from dagspec.compiler.waits.default_rule import default_run_rule
from dagspec.diagnostics import Report, quoted
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.schedules import Rule, Schedule
from dagspec.support.durations import show_duration
from dagspec.tools.importers.airflow.graph import step_paths
from dagspec.tools.importers.specs.dump import Data
from dagspec.tools.importers.specs.steps import StepPath
from dagspec.tools.importers.specs.waits import NoWaitError, report_kept, state_keys


class _UnknownUpstreamError(Exception):
    """Names an awaited DAG that is neither in the folder nor among the specs."""


class _Upstream(NamedTuple):
    schedule: Schedule
    # The name that a wait uses for each task and group, by its id. It is None if ids are not checked.
    names: Mapping[str, str] | None


@dataclass
class WaitFinder:
    """Finds the waits that mean the same as sensors. `workflows` and `external` are those of the existing specs."""

    loaded: Mapping[str, LoadedDag]
    workflows: Mapping[str, Workflow]
    external: Mapping[str, ExternalDag]
    evaluator: Evaluator
    # The sensors whose wait a build refused, with the reason, by DAG id and task id.
    refused: dict[tuple[str, str], str] = field(default_factory=dict)
    # Those whose target may be skipped, so that the wait needs `if_skipped`.
    on_skippable: set[tuple[str, str]] = field(default_factory=set)
    _rules: dict[object, Rule | None] = field(default_factory=dict)

    def paths_in(self, dag: LoadedDag) -> dict[str, StepPath]:
        """Returns the path in the spec of each of the DAG's tasks and groups."""
        return step_paths(dag, awaited=self._awaited_by_specs(dag))

    def awaited_in(self, dag: LoadedDag) -> set[str]:
        """Returns the ids of the DAG's tasks and groups that a sensor or an earlier spec waits for."""
        aims = (task.sensor for other in self.loaded.values() for task in other.tasks.values())
        by_sensors = {name for aim in aims if aim and aim.dag == dag.id for name in aim.names}
        return by_sensors | self._awaited_by_specs(dag)

    def waits_of(
        self, dag: LoadedDag, imported: Mapping[str, LoadedDag], report: Report
    ) -> tuple[dict[str, list[Data]], list[str]]:
        """Returns the waits for each sensor that can have them, and the awaited DAGs whose runs are unknown."""
        waits, unknown = {}, []
        for task in dag.tasks.values():
            try:
                if task.sensor:
                    waits[task.id] = self._waits(task, task.sensor, imported)
            except _UnknownUpstreamError as error:
                unknown.append(str(error))
            except (NoWaitError, UnknownDatesError) as reason:
                report_kept(task.id, task.span, reason, report)
        return waits, list(dict.fromkeys(unknown))

    def _awaited_by_specs(self, dag: LoadedDag) -> set[str]:
        workflows = self.workflows.values() if dag.id in self.external else ()
        waits = (wait for workflow in workflows for step in workflow.steps.values() for wait in step.spec.waits_for)
        return {wait.task for wait in waits if wait.dag == dag.id and wait.task}

    def _waits(self, task: LoadedTask, aim: Aim, imported: Mapping[str, LoadedDag]) -> list[Data]:
        key = task.dag.id, task.id
        if reason := self.refused.get(key) or aim.unknown:
            raise NoWaitError(reason)
        if aim.has_own_methods:
            raise NoWaitError("its class has methods of its own")
        if task.has("skips_itself") or task.has("is_setup") or task.has("is_teardown"):
            raise NoWaitError("a wait cannot have 'soft_fail', or be a setup or a teardown")
        if reads := reads_in(task.facts["sensor"]):
            raise NoWaitError(f"it depends on {in_words(reads)}")
        own, upstream = self._schedule_of(task.dag), self._upstream(aim, imported)
        wait = _rule_keys(self._rule(task, aim, own, upstream.schedule))
        wait |= state_keys(aim.allowed, aim.failed, aim.skipped)
        if key in self.on_skippable:
            wait.setdefault("if_skipped", "fail")
        if missing := [name for name in aim.names if upstream.names is not None and name not in upstream.names]:
            reason = f"{quoted(aim.dag)} has no plain task {quoted(missing[0])}"
            advice = "a group or a mapped task can be waited for once its DAG is a spec"
            raise NoWaitError(reason if aim.dag in imported else f"{reason}; {advice}")
        names = [{"task": upstream.names[name] if upstream.names else name} for name in aim.names]
        return [{"dag": aim.dag} | name | wait for name in names or [{}]]

    def _schedule_of(self, dag: LoadedDag) -> Schedule:
        schedule = self.evaluator.runs_of(dag).schedule
        if schedule is None or plain(dag.facts["schedule"]).get("or_assets"):
            raise NoWaitError(f"a wait cannot pair the runs of {quoted(dag.id)}, which has a timetable of its own")
        return schedule

    def _upstream(self, aim: Aim, imported: Mapping[str, LoadedDag]) -> _Upstream:
        workflow = self.workflows.get(aim.dag)
        if workflow and workflow.timing.schedule:
            return _Upstream(workflow.timing.schedule, {step.task_id: step.id for step in workflow.steps.values()})
        if not workflow and (dag := self.loaded.get(aim.dag)):
            if aim.dag in imported:
                names = {task_id: ".".join(path) for task_id, path in self.paths_in(dag).items()}
            else:
                # In an external DAG, a wait can name only a plain task.
                names = {task.id: task.id for task in dag.tasks.values() if not task.has("is_mapped")}
            return _Upstream(self._schedule_of(dag), names)
        external = self.external.get(aim.dag)
        if external and external.timing.schedule and not aim.group:
            return _Upstream(external.timing.schedule, None)
        if not (workflow or external):
            raise _UnknownUpstreamError(aim.dag)
        raise NoWaitError(f"the runs of {quoted(aim.dag)} are not known here")

    def _rule(self, task: LoadedTask, aim: Aim, own: Schedule, upstream: Schedule) -> Rule:
        """Returns the rule, such as `run: same_day`, that picks the very runs that the sensor asks for."""
        is_self = aim.dag == task.dag.id
        # Many sensors have the same offset between the same schedules.
        key = (own, upstream, aim.offset, is_self) if aim.offset is not None else task
        if key not in self._rules:
            dates = self.evaluator.dates_of(task)
            has_ended = upstream.end and any(date > upstream.end for asked in dates.values() for date in asked)
            preferred = "previous" if is_self else default_run_rule(own, upstream)
            self._rules[key] = None if has_ended else rule_that_takes(dates, own, upstream, preferred)
        if rule := self._rules[key]:
            return rule
        raise NoWaitError("it does not always find its run, or no single rule matches the runs that it asks for")


def _rule_keys(rule: Rule) -> Data:
    if rule.run == "delta":
        return {"delta": show_duration(rule.delta)}
    keys: Data = {} if rule.run == "once" else {"run": rule.run}
    keys |= {"back": rule.back} if rule.back else {}
    return keys | {"count": rule.count} if rule.count != 1 else keys
