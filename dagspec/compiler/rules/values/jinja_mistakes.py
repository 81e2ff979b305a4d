"""Reports Jinja text that would fail, or mislead, when Airflow renders it."""

from __future__ import annotations

from dagspec.analysis.values.jinja_usage import Usage, Use, usage_of, without_plain_text
from dagspec.analysis.values.scopes import JinjaScope
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.dates.dateless_runs import dateless_runs
from dagspec.compiler.rules.dates.utc_dates import run_on_another_utc_day, utc_date_differs
from dagspec.compiler.rules.graph.items import missing_value, mistake_in_item
from dagspec.compiler.rules.keys.airflow_version import report_lack
from dagspec.compiler.rules.values.jinja_texts import JinjaText, jinja_texts
from dagspec.compiler.rules.values.jinja_types import lint_types
from dagspec.compiler.rules.values.xcom_pulls import lint_pulls
from dagspec.diagnostics import Report, quoted, suggest
from dagspec.language.source.references import BUILT_IN_NAMES
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.workflow import WorkflowSpec
from dagspec.model.interface import ProjectView
from dagspec.model.project import Step, Workflow
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone
from dagspec.targets.context.names import DATE_NAMES, RUN_MACROS

# What replaces one of these names on the other Airflow has exactly its value.
_HAVE_AN_EQUAL = ("execution_date", "yesterday_ds", "tomorrow_ds")
_PERIOD_MEMBERS = ("key", "start", "end")
_MOMENTS = ("logical_date", "data_interval_start", "data_interval_end")
_PARTS_OF_A_DAY = ("weekday", "isoweekday", "day_of_week", "day_of_year", "day", "date", "to_date_string")
_MAPPING_METHODS = {"get", "items", "keys", "values", "dump", "validate"}
_RAW_ADVICE = "text that only looks like Jinja goes between {% raw %} and {% endraw %}"


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    project = lowered.project
    workflow = lowered.workflow
    if not workflow.has_own_jinja_syntax:
        linter = _JinjaLinter(workflow, project, report)
        for jinja in jinja_texts(workflow, project):
            linter.lint(jinja)
            if "xcom_pull" in jinja.text and lowered.dag:
                lint_pulls(jinja, lowered.dag.tasks, JinjaScope(project, workflow, jinja.step), report)


def _dotted(use: Use) -> str:
    """Returns a use as `name.member`, or as the name alone."""
    return f"{use.name}.{use.member}" if use.member else use.name


class _JinjaLinter:
    """Lints the Jinja texts of one workflow."""

    def __init__(self, workflow: Workflow, project: ProjectView, report: Report) -> None:
        self._workflow, self._project, self._target, self._report = workflow, project, project.target, report
        self._is_child = project.is_child
        self._dateless = dateless_runs(workflow, project)
        self._sound: set[tuple[str, str]] = set()

    def lint(self, jinja: JinjaText) -> None:
        step = jinja.step
        is_like_others = step and not (step.has_many_outputs or step.settings.get("with_") or jinja.own_names)
        # Most texts of a workflow differ only outside their tags.
        likeness = (without_plain_text(jinja.text), jinja.key) if is_like_others else None
        if likeness is None or likeness not in self._sound:
            of_workflow, self._report = self._report, Report()
            self._lint(jinja)
            if likeness and not self._report.as_found():
                self._sound.add(likeness)
            of_workflow.extend(self._report.as_found())
            self._report = of_workflow

    def _lint(self, jinja: JinjaText) -> None:
        if jinja.key == "expr" and "{{" in jinja.node.value:
            message = "'expr' is a Jinja expression already, so it takes no braces"
            self._report.add(jinja.node.span, "jinja-syntax", message, "write, for example, expr: params.full")
            return
        usage = usage_of(jinja.text)
        if usage.error:
            opening = "{#" if "comment" in usage.error.name else "{"
            message = f"invalid Jinja: {usage.error.name.rstrip('.')}"
            self._report.add(jinja.span_of(usage.error, opening), "jinja-syntax", message, _RAW_ADVICE)
            return
        for use in usage.uses:
            self._lint_name(jinja, use)
        self._lint_filters(jinja, usage)
        lint_types(jinja, JinjaScope(self._project, self._workflow, jinja.step), self._report)

    def _lint_name(self, jinja: JinjaText, use: Use) -> None:
        """Reports a name that will not be defined when Airflow renders the text."""
        name = use.name
        macros = self._workflow.defined_with("user_defined_macros")
        if macros is None or name in macros or name in jinja.own_names:
            return
        if name == "params":
            self._lint_param(jinja, use)
        elif name == "item" and self._workflow.is_broken:
            # What was refused may be the `expand` that defines it.
            return
        elif name == "item" and jinja.step and (jinja.step.per_item or (jinja.step.arms and jinja.step.spec.lists)):
            self._lint_item(jinja, jinja.step, use)
        elif name in self._workflow.run_macros:
            if name == "period" and use.member and use.member not in _PERIOD_MEMBERS:
                message = f"'period' has no {quoted(use.member)}"
                advice = suggest(use.member, _PERIOD_MEMBERS)
                self._report.add(jinja.span_of(use, use.member), "jinja-undefined", message, advice)
        elif name in self._target.lacks_context_names:
            instead = self._target.lacks_context_names[name]
            fix = jinja.renaming(name, instead) if name in _HAVE_AN_EQUAL and self._workflow.timing.schedule else []
            report_lack(jinja.span_of(use), f"Jinja name {quoted(name)}", instead, self._target, self._report, fix)
        elif name not in self._target.context_names:
            advice = self._advice_for_undefined(use, macros)
            self._report.add(jinja.span_of(use), "jinja-undefined", f"{quoted(name)} is not defined", advice)
        elif name in DATE_NAMES:
            self._lint_date(jinja, use)

    def _lint_item(self, jinja: JinjaText, step: Step, use: Use) -> None:
        span = jinja.span_of(use, use.member)
        if jinja.is_default and not step.per_item:
            mistake = missing_value(use.member, span, step)
        else:
            mistake = mistake_in_item(use.member, span, step, self._workflow)
        if mistake:
            self._report.record(mistake)

    def _advice_for_undefined(self, use: Use, macros: list[str]) -> str:
        if use.name in RUN_MACROS:
            return f"give the workflow {RUN_MACROS[use.name]}"
        specs: list[WorkflowSpec | TaskSpec] = [
            self._workflow.spec,
            *(step.spec for step in self._workflow.steps.values()),
        ]
        if use.name in BUILT_IN_NAMES or any(use.name in spec.as_ for spec in specs):
            return f"build-time values have a dollar: ${{{{ {_dotted(use)} }}}}"
        if use.name == "item" and use.name not in (self._workflow.spec.params or ()):
            return "it is defined in the members of a group that has 'expand'"
        if use.name in (self._workflow.spec.params or ()):
            return f"write params.{use.name}"
        advice = suggest(use.name, sorted([*self._target.context_names, *macros, *self._workflow.run_macros]))
        return advice if advice.endswith("?") else _RAW_ADVICE

    def _lint_param(self, jinja: JinjaText, use: Use) -> None:
        """Reports `params.NAME` if neither the workflow nor the task has that param."""
        spec = self._workflow.spec
        written = spec.where.get("params")
        if written and not isinstance(written.value, dict):
            return
        known = [*(written.value if written else ()), *jinja.own_params]
        is_known = use.member in known or use.member in _MAPPING_METHODS
        if use.member and not is_known and "params" not in (spec.with_ or ()):
            advice = suggest(use.member, known) or "declare it under 'params'"
            message = f"the workflow has no param {quoted(use.member)}"
            self._report.add(jinja.span_of(use, use.member), "unknown-param", message, advice)

    def _lint_date(self, jinja: JinjaText, use: Use) -> None:
        """Reports a date name such as `ds` where runs have no logical date, or where it is not the local day."""
        schedule, times = self._workflow.spec.schedule, self._workflow.timing.schedule
        zone_name = self._workflow.spec.timezone
        if self._is_child and not schedule.is_set and self._workflow.timing.why_not:
            message = f"a child run does not get its parent's date, so {quoted(use.name)} means nothing here"
            advice = 'pass it as a param: conf: {day: "{{ ds }}"} in the parent, and {{ params.day }} here'
            self._report.add(jinja.span_of(use), "no-logical-date", message, advice)
        elif schedule.assets and self._target.has_dateless_runs:
            message = f"on Airflow 3 a run that assets start has no logical date, so {quoted(use.name)} is undefined"
            advice = "write dag_run.run_after, or give the workflow a 'period' and write period.key"
            self._report.add(jinja.span_of(use), "no-logical-date", message, advice)
        elif self._dateless:
            message = f"{self._dateless.fact}, and then {quoted(use.name)} is undefined"
            self._report.add(jinja.span_of(use), self._dateless.code, message, self._dateless.advice)
        elif use.name in {"ds", "ds_nodash"} and (fact := utc_date_differs(times)):
            message = f"{quoted(use.name)} is {fact}"
            advice = f"for the local day, write {{{{ logical_date.in_timezone('{zone_name}') | {use.name} }}}}"
            self._report.add(jinja.span_of(use), "ds-not-local-day", message, advice)
        elif use.name in _MOMENTS and use.member in _PARTS_OF_A_DAY and (run := run_on_another_utc_day(times)):
            local = show_moment(run.logical, zone(zone_name))
            message = f"{quoted(use.name)} is in UTC, where the run of {local} is on another day"
            advice = f"for the local day, write {use.name}.in_timezone('{zone_name}').{use.member}"
            self._report.add(jinja.span_of(use), "ds-not-local-day", message, advice)

    def _lint_filters(self, jinja: JinjaText, usage: Usage) -> None:
        """Reports unknown Jinja filters and tests, and an include that has no folder to look in."""
        # Imported late: a project without Jinja starts sooner.
        from dagspec.analysis.values.jinja_parser import FILTERS, TESTS

        own_filters = self._workflow.defined_with("user_defined_filters")
        for kind, uses, known in (
            ("filter", usage.filters, FILTERS.union(own_filters or (), jinja.own_filters)),
            ("test", usage.tests, TESTS),
        ):
            for use in (use for use in uses if use.name not in known and own_filters is not None):
                advice = suggest(use.name, sorted(known))
                message = f"there is no Jinja {kind} {quoted(use.name)}"
                self._report.add(jinja.span_of(use), "jinja-undefined", message, advice if advice.endswith("?") else "")
        if usage.includes and "template_searchpath" not in (self._workflow.spec.with_ or ()):
            span = jinja.span_of(Use("{%", None, usage.includes[0]))
            advice = "bring text in with {$file: PATH}"
            self._report.add(span, "unknown-file", "there is no file for Jinja to include", advice)
