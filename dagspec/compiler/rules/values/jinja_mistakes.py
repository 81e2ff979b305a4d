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
from dagspec.compiler.rules.values.xcom_pulls import lint_pulls
from dagspec.diagnostics import Report, quoted, suggest
from dagspec.language.source.references import BUILT_IN_NAMES
from dagspec.model.project import Step, Workflow
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone
from dagspec.targets.context.names import DATE_NAMES, RUN_MACROS

# Airflow 3 has an exact replacement for each of these, so `lint --fix` may write it.
_HAVE_AN_EQUAL = ("execution_date", "yesterday_ds", "tomorrow_ds")
_PERIOD_MEMBERS = ("key", "start", "end")
_MOMENTS = ("logical_date", "data_interval_start", "data_interval_end")
_PARTS_OF_A_DAY = ("weekday", "isoweekday", "day_of_week", "day_of_year", "day", "date", "to_date_string")
_MAPPING_METHODS = {"get", "items", "keys", "values", "dump", "validate"}
# In a callback of the whole run, these names hold objects of other classes.
_OF_A_TASK = frozenset(["ti", "task_instance", "dag_run", "dag"])
_RAW_ADVICE = "text that only looks like Jinja goes between {% raw %} and {% endraw %}"


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    project, workflow = lowered.project, lowered.workflow
    if workflow.has_own_jinja_syntax:
        return
    sound: set[tuple[str, str]] = set()
    for jinja in jinja_texts(workflow, project):
        scope = JinjaScope(project, workflow, jinja.step)
        if (key := _cache_key(jinja)) not in sound:
            _TextLinter(jinja, scope, found := Report()).lint()
            report.extend(found.as_found())
            if key and not found.size:
                sound.add(key)
        if "xcom_pull" in jinja.text and lowered.dag:
            lint_pulls(jinja, lowered.dag.tasks, scope, report)


def _cache_key(jinja: JinjaText) -> tuple[str, str] | None:
    """Returns a key that texts with the same Jinja share, or None if the text's step gives it names of its own."""
    step = jinja.step
    has_own_names = not step or step.has_many_outputs or step.settings.get("with_") or jinja.own_names
    return None if has_own_names else (without_plain_text(jinja.text), jinja.key)


class _TextLinter:
    """Checks the syntax, the names, the filters and the types of one Jinja text."""

    def __init__(self, jinja: JinjaText, scope: JinjaScope, report: Report) -> None:
        self._jinja, self._scope, self._report = jinja, scope, report
        self._workflow, self._target = scope.workflow, scope.project.target

    def _add(self, use: Use, code: str, message: str, advice: str, underlined: str | None = None) -> None:
        self._report.add(self._jinja.span_of(use, underlined), code, message, advice)

    def lint(self) -> None:
        jinja = self._jinja
        if jinja.key == "expr" and "{{" in jinja.node.value:
            message = "'expr' is a Jinja expression already, so it takes no braces"
            self._report.add(jinja.node.span, "jinja-syntax", message, "write, for example, expr: params.full")
            return
        usage = usage_of(jinja.text)
        if usage.error:
            opening = "{#" if "comment" in usage.error.name else "{"
            message = f"invalid Jinja: {usage.error.name.rstrip('.')}"
            self._add(usage.error, "jinja-syntax", message, _RAW_ADVICE, opening)
            return
        for use in usage.uses:
            self._lint_name(use)
        self._lint_filters(usage)
        self._lint_types(usage)

    def _lint_name(self, use: Use) -> None:
        """Reports a name that will not be defined when Airflow renders the text."""
        jinja, name = self._jinja, use.name
        macros = self._workflow.defined_with("user_defined_macros")
        if macros is None or name in macros or name in jinja.own_names:
            return
        if name == "params":
            self._lint_param(use)
        elif name == "item" and self._workflow.is_broken:
            # What was refused may be the `expand` that defines it.
            return
        elif name == "item" and jinja.step and (jinja.step.per_item or (jinja.step.arms and jinja.step.spec.lists)):
            self._lint_item(jinja.step, use)
        elif name in self._workflow.run_macros:
            if name == "period" and use.member and use.member not in _PERIOD_MEMBERS:
                message = f"'period' has no {quoted(use.member)}"
                advice = suggest(use.member, _PERIOD_MEMBERS)
                self._add(use, "jinja-undefined", message, advice, use.member)
        elif name in self._target.lacks_context_names:
            instead = self._target.lacks_context_names[name]
            fix = jinja.renaming(name, instead) if name in _HAVE_AN_EQUAL and self._workflow.timing.schedule else []
            report_lack(jinja.span_of(use), f"Jinja name {quoted(name)}", instead, self._target, self._report, fix)
        elif name not in self._target.context_names:
            advice = self._advice_for_undefined(use, macros)
            self._add(use, "jinja-undefined", f"{quoted(name)} is not defined", advice)
        elif name in DATE_NAMES:
            self._lint_date(use)

    def _lint_item(self, step: Step, use: Use) -> None:
        span = self._jinja.span_of(use, use.member)
        if self._jinja.is_default and not step.per_item:
            mistake = missing_value(use.member, span, step)
        else:
            mistake = mistake_in_item(use.member, span, step, self._workflow)
        if mistake:
            self._report.record(mistake)

    def _advice_for_undefined(self, use: Use, macros: list[str]) -> str:
        if use.name in RUN_MACROS:
            return f"give the workflow {RUN_MACROS[use.name]}"
        spec, steps = self._workflow.spec, self._workflow.steps.values()
        if use.name in BUILT_IN_NAMES or use.name in spec.as_ or any(use.name in step.spec.as_ for step in steps):
            dotted = f"{use.name}.{use.member}" if use.member else use.name
            return f"build-time values have a dollar: ${{{{ {dotted} }}}}"
        if use.name in (spec.params or ()):
            return f"write params.{use.name}"
        if use.name == "item":
            return "it is defined in the members of a group that has 'expand'"
        advice = suggest(use.name, sorted([*self._target.context_names, *macros, *self._workflow.run_macros]))
        return advice if advice.endswith("?") else _RAW_ADVICE

    def _lint_param(self, use: Use) -> None:
        """Reports `params.NAME` if neither the workflow nor the task has that param."""
        spec = self._workflow.spec
        written = spec.where.get("params")
        if written and not isinstance(written.value, dict):
            return
        known = [*(written.value if written else ()), *self._jinja.own_params]
        is_known = use.member in known or use.member in _MAPPING_METHODS
        if use.member and not is_known and "params" not in (spec.with_ or ()):
            advice = suggest(use.member, known) or "declare it under 'params'"
            message = f"the workflow has no param {quoted(use.member)}"
            self._add(use, "unknown-param", message, advice, use.member)

    def _lint_date(self, use: Use) -> None:
        """Reports a date name such as `ds` where runs have no logical date, or where it is not the local day."""
        schedule, times = self._workflow.spec.schedule, self._workflow.timing.schedule
        zone_name = self._workflow.spec.timezone
        if self._scope.project.is_child and not schedule.is_set and self._workflow.timing.why_not:
            message = f"a child run does not get its parent's date, so {quoted(use.name)} means nothing here"
            advice = 'pass it as a param: conf: {day: "{{ ds }}"} in the parent, and {{ params.day }} here'
            self._add(use, "no-logical-date", message, advice)
        elif schedule.assets and self._target.has_dateless_runs:
            message = f"on Airflow 3 a run that assets start has no logical date, so {quoted(use.name)} is undefined"
            advice = "write dag_run.run_after, or give the workflow a 'period' and write period.key"
            self._add(use, "no-logical-date", message, advice)
        elif dateless := dateless_runs(self._workflow, self._scope.project):
            message = f"{dateless.fact}, and then {quoted(use.name)} is undefined"
            self._add(use, dateless.code, message, dateless.advice)
        elif use.name in {"ds", "ds_nodash"} and (fact := utc_date_differs(times)):
            message = f"{quoted(use.name)} is {fact}"
            advice = f"for the local day, write {{{{ logical_date.in_timezone('{zone_name}') | {use.name} }}}}"
            self._add(use, "ds-not-local-day", message, advice)
        elif use.name in _MOMENTS and use.member in _PARTS_OF_A_DAY and (run := run_on_another_utc_day(times)):
            local = show_moment(run.logical, zone(zone_name))
            message = f"{quoted(use.name)} is in UTC, where the run of {local} is on another day"
            advice = f"for the local day, write {use.name}.in_timezone('{zone_name}').{use.member}"
            self._add(use, "ds-not-local-day", message, advice)

    def _lint_filters(self, usage: Usage) -> None:
        """Reports unknown Jinja filters and tests, and an include that has no folder to look in."""
        # Imported late: a project without Jinja starts sooner.
        from dagspec.analysis.values.jinja_parser import FILTERS, TESTS

        own_filters = self._workflow.defined_with("user_defined_filters")
        for kind, uses, known in (
            ("filter", usage.filters, FILTERS.union(own_filters or (), self._jinja.own_filters)),
            ("test", usage.tests, TESTS),
        ):
            for use in (use for use in uses if use.name not in known and own_filters is not None):
                advice = suggest(use.name, sorted(known))
                message = f"there is no Jinja {kind} {quoted(use.name)}"
                self._add(use, "jinja-undefined", message, advice if advice.endswith("?") else "")
        if usage.includes and "template_searchpath" not in (self._workflow.spec.with_ or ()):
            message = "there is no file for Jinja to include"
            self._add(Use("{%", None, usage.includes[0]), "unknown-file", message, "bring text in with {$file: PATH}")

    def _lint_types(self, usage: Usage) -> None:
        """Reports type errors, and untrusted text that is pasted into a shell command or into SQL."""
        jinja = self._jinja
        typed = self._scope.typed(jinja.text, jinja.own_names if jinja.step else jinja.own_names | _OF_A_TASK)
        is_strict = "template_undefined" not in (self._workflow.spec.with_ or ())
        for found in (found for found in typed.findings if is_strict or found.code != "jinja-attribute"):
            self._add(Use(found.fragment, None, found.line), found.code, found.message, found.advice)
        for use in usage.always_taken if is_strict else ():
            if fault := _why_absent(use, self._workflow):
                self._add(use, "jinja-attribute", *fault, use.member)
        for use in typed.pasted if jinja.key in {"bash", "sql"} else ():
            _report_pasting(jinja, use, self._report)


def _why_absent(use: Use, workflow: Workflow) -> tuple[str, str] | None:
    """Returns a message and advice if some runs lack the attribute, as a scheduled run lacks `dag_run.conf.day`."""
    member, spec = use.member or "", workflow.spec
    if use.name.startswith("prev_") and use.name.endswith("_success"):
        message = f"until a run has succeeded, {quoted(use.name)} is None, so none ever will"
        return message, f"write ({use.name} or data_interval_start).{member}"
    if use.name == "dag_run.conf" and spec.schedule.is_set and not hasattr(dict, member):
        message = f"a scheduled run has no conf, so {quoted(member)} is undefined there"
        return message, f"write dag_run.conf.get({member!r}), or params.{member} with a param of that name"
    param = (spec.params or {}).get(use.name.removeprefix("params.")) if use.name.startswith("params.") else None
    if param and spec.schedule.is_set and param.schema.get("default", "") is None:
        message = f"in a scheduled run {quoted(use.name)} is null, which has no {quoted(member)}"
        return message, "ask for it with 'if' first"
    return None


def _report_pasting(jinja: JinjaText, use: Use, report: Report) -> None:
    holder, _, name = use.name.partition(".")
    is_named = holder in {"params", "item"} and name.isidentifier()
    value = f'"{{{{ {use.name} }}}}"' if is_named else "{$output: TASK}" if holder == "xcom_pull" else '"{{ ... }}"'
    name = name if is_named else "value"
    is_of_an_operator = jinja.step is not None and jinja.step.spec.operator is not None
    if jinja.key == "bash":
        code, language, passing = "shell-injection", "shell code", f"env: {{{name.upper()}: {value}}}"
        passing = f"with: {{append_env: true, {passing}}}" if is_of_an_operator else passing
        advice = f'pass it as {passing} and write "${name.upper()}" in the command'
    else:
        code, language, passing = "sql-injection", "SQL", f"{{{name}: {value}}}"
        passing = f"with: {{parameters: {passing}}}" if is_of_an_operator else f"args: {passing}"
        advice = f"pass it as {passing} and write %({name})s, or :{name} on SQLite, without quotes"
    if holder == "params" and is_named:
        advice += "\nor limit the param: to an enum, a number, format: date, or pattern: ^\\w+$"
    message = f"{quoted(use.name)} comes from outside the spec, and any {language} in it would run"
    report.add(jinja.span_of(use, holder), code, message, advice)
