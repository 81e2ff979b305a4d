"""Jinja that would fail, or mislead, when Airflow renders it."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

from dagspec.analysis.schedules.horizon import runs_per_day, sample_runs
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.rules.airflow_version import report_lack
from dagspec.compiler.rules.dateless_runs import dateless_runs
from dagspec.compiler.rules.jinja_texts import JinjaText, jinja_texts
from dagspec.compiler.rules.jinja_usage import FILTERS, TESTS, Usage, Use, usage_of
from dagspec.diagnostics import Report, Span, quoted, suggest
from dagspec.model.project import Project, Workflow
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone
from dagspec.targets.context_names import DATE_NAMES
from dagspec.targets.versions import TARGETS

_PERIOD_MEMBERS = ("key", "start", "end")
_MAPPING_METHODS = {"get", "items", "keys", "values", "dump", "validate"}
_HARMLESS_TYPES = {"integer", "number", "boolean", "null"}


def lint(lowered: LoweredProject, report: Report) -> None:
    project = lowered.project
    for workflow in project.workflows.values():
        # With delimiters or extensions of its own, a workflow's templates are no longer the Jinja that is parsed here.
        if "jinja_environment_kwargs" not in (workflow.spec.with_ or ()):
            linter = _JinjaLinter(workflow, project, report)
            for jinja in jinja_texts(workflow):
                linter.lint(jinja)
                if "xcom_pull" in jinja.text and workflow.id in lowered.dags:
                    _lint_pulls(jinja, lowered.dags[workflow.id].tasks, report)


def _lint_pulls(jinja: JinjaText, task_ids: Collection[str], report: Report) -> None:
    for use in usage_of(jinja.text).pulled:
        if use.name not in task_ids:
            full_id = next((one for one in task_ids if one.endswith(f".{use.name}")), None)
            advice = f"write its full id, {quoted(full_id)}" if full_id else suggest(use.name, task_ids)
            message = f"there is no task {quoted(use.name)}, so this XCom will be None"
            report.add(_span(jinja, use), "unknown-xcom-task", message, advice)


def _span(jinja: JinjaText, use: Use, fragment: str | None = None) -> Span:
    node = jinja.node
    is_block = node.source.line(node.start.line + 1)[node.start.column :].startswith("|")
    line = use.line + is_block if is_block or node.start.column == 0 else 0
    first = node.span_of("{", line) if jinja.key != "expr" else node.span
    return node.span_of(fragment or use.name, line, after=first)


class _JinjaLinter:
    def __init__(self, workflow: Workflow, project: Project, report: Report) -> None:
        self._workflow, self._target, self._report = workflow, TARGETS[project.airflow], report
        self._is_child = workflow.id in project.children
        self._dateless = dateless_runs(workflow, project)

    def lint(self, jinja: JinjaText) -> None:
        if jinja.key == "expr" and "{{" in jinja.node.value:
            message = "'expr' is a Jinja expression already, so it takes no braces"
            self._report.add(jinja.node.span, "jinja-syntax", message, "write, for example, expr: params.full")
            return
        usage = usage_of(jinja.text)
        if usage.error:
            advice = "text that only looks like Jinja goes between {% raw %} and {% endraw %}"
            opening = "{#" if "comment" in usage.error.name else "{"
            message = f"invalid Jinja: {usage.error.name.rstrip('.')}"
            self._report.add(_span(jinja, usage.error, opening), "jinja-syntax", message, advice)
            return
        for use in usage.uses:
            self._lint_name(jinja, use)
        self._lint_filters(jinja, usage)
        if jinja.key == "bash":
            self._lint_pasting(jinja, usage)

    def _defined_with(self, argument: str) -> list[str] | None:
        """None if a reference gives them, so that any name may be among them."""
        given = (self._workflow.spec.with_ or {}).get(argument, {})
        return list(given) if isinstance(given, dict) else None

    def _lint_name(self, jinja: JinjaText, use: Use) -> None:
        spec, name = self._workflow.spec, use.name
        macros = self._defined_with("user_defined_macros")
        if macros is None or name in macros:
            return
        if name == "params":
            self._lint_param(jinja, use)
        elif name == "period" and spec.has("period"):
            if use.member and use.member not in _PERIOD_MEMBERS:
                message = f"'period' has no {quoted(use.member)}"
                self._report.add(
                    _span(jinja, use, use.member), "jinja-undefined", message, suggest(use.member, _PERIOD_MEMBERS)
                )
        elif name in self._target.lacks_context_names:
            instead = self._target.lacks_context_names[name]
            report_lack(_span(jinja, use), f"template name {quoted(name)}", instead, self._target, self._report)
        elif name not in self._target.context_names:
            self._report.add(
                _span(jinja, use), "jinja-undefined", f"{quoted(name)} is not defined", self._advice(use, macros)
            )
        elif name in DATE_NAMES:
            self._lint_date(jinja, use)

    def _advice(self, use: Use, macros: list[str]) -> str:
        if use.name == "period":
            return "give the workflow a 'period'"
        if use.name in {"vars", "inputs", "each"}:
            return f"build-time values have a dollar: ${{{{ {'.'.join(filter(None, use[:2]))} }}}}"
        if use.name in (self._workflow.spec.params or ()):
            return f"write params.{use.name}"
        advice = suggest(use.name, sorted([*self._target.context_names, *macros]))
        return (
            advice
            if advice.endswith("?")
            else "text that only looks like Jinja goes between {% raw %} and {% endraw %}"
        )

    def _lint_param(self, jinja: JinjaText, use: Use) -> None:
        spec = self._workflow.spec
        written = spec.where.get("params")
        if written and not isinstance(written.value, dict):
            return
        known = [*(written.value if written else ()), *jinja.own_params]
        if (
            use.member
            and use.member not in known
            and use.member not in _MAPPING_METHODS
            and "params" not in (spec.with_ or ())
        ):
            advice = suggest(use.member, known) or "declare it under 'params'"
            message = f"the workflow has no param {quoted(use.member)}"
            self._report.add(_span(jinja, use, use.member), "unknown-param", message, advice)

    def _lint_date(self, jinja: JinjaText, use: Use) -> None:
        when = self._workflow.spec.schedule
        if self._is_child and not when.is_set and self._workflow.timing.why_not:
            message = f"a child run has no date of its parent's, so {quoted(use.name)} means nothing here"
            advice = 'pass it as a param: conf: {day: "{{ ds }}"} in the parent, and {{ params.day }} here'
            self._report.add(_span(jinja, use), "no-logical-date", message, advice)
        elif when.assets and self._target.has_dateless_runs:
            message = f"on Airflow 3 a run that assets start has no logical date, so {quoted(use.name)} is undefined"
            advice = "write dag_run.run_after, or give the workflow a 'period' and write period.key"
            self._report.add(_span(jinja, use), "no-logical-date", message, advice)
        elif self._dateless:
            message = f"{self._dateless.fact}, and then {quoted(use.name)} is undefined"
            self._report.add(_span(jinja, use), self._dateless.code, message, self._dateless.advice)
        elif use.name in {"ds", "ds_nodash"} and (run := self._run_on_another_utc_day):
            zone_name = self._workflow.spec.timezone
            local = show_moment(run.logical, zone(zone_name))
            message = f"{quoted(use.name)} is a UTC date: for the run of {local} it is {run.logical.date()}"
            advice = f"for the local day, write {{{{ logical_date.in_timezone('{zone_name}') | {use.name} }}}}"
            self._report.add(_span(jinja, use), "ds-not-local-day", message, advice)

    @cached_property
    def _run_on_another_utc_day(self) -> Run | None:
        schedule = self._workflow.timing.schedule
        if not schedule or schedule.timezone == "UTC" or not runs_per_day(schedule):
            return None
        local = zone(schedule.timezone)
        runs = sample_runs(schedule, schedule)
        return next((run for run in runs if run.logical.astimezone(local).date() != run.logical.date()), None)

    def _lint_filters(self, jinja: JinjaText, usage: Usage) -> None:
        own = self._defined_with("user_defined_filters")
        for kind, uses, known in (("filter", usage.filters, FILTERS.union(own or ())), ("test", usage.tests, TESTS)):
            for use in (use for use in uses if use.name not in known and own is not None):
                advice = suggest(use.name, sorted(known))
                message = f"there is no Jinja {kind} {quoted(use.name)}"
                self._report.add(_span(jinja, use), "jinja-undefined", message, advice if advice.endswith("?") else "")
        if usage.includes and "template_searchpath" not in (self._workflow.spec.with_ or ()):
            span = _span(jinja, Use("{%", None, usage.includes[0]))
            self._report.add(
                span, "unknown-file", "no template file is there to include", "bring text in with {$file: PATH}"
            )

    def _lint_pasting(self, jinja: JinjaText, usage: Usage) -> None:
        params = self._workflow.spec.params or {}
        for use in usage.pasted:
            param = params.get(use.member or "")
            is_harmless = param and ("enum" in param.schema or (param.types and set(param.types) <= _HARMLESS_TYPES))
            is_declared = param or not use.member or use.member in _MAPPING_METHODS
            if (use.name == "params" and is_declared and not is_harmless) or use[:2] == ("dag_run", "conf"):
                written = ".".join(filter(None, use[:2])) + ("" if param else ".NAME" * (use.name == "dag_run"))
                variable = (use.member if param and use.member and use.member.isidentifier() else "value").upper()
                self._report.add(
                    _span(jinja, use),
                    "shell-injection",
                    f"whoever starts a run can put shell code into {quoted('.'.join(filter(None, use[:2])))}",
                    f'pass it as env: {{{variable}: "{{{{ {written} }}}}"}} and write "${variable}" in the command',
                )
