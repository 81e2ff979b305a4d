"""Slips that show only where the output is deployed."""

import pytest

from tests.harness.marked import assert_as_marked
from tests.harness.projects import compiled


@pytest.mark.parametrize(
    ("imports", "base", "mark"),
    [
        ("from airflow.triggers.base import BaseTrigger as Base", "Base", "#= own-trigger"),
        ("from airflow.providers.standard.triggers import temporal", "temporal.DateTimeTrigger", "#= own-trigger"),
        ("import airflow.triggers.base", "airflow.triggers.base.BaseEventTrigger", "#= own-trigger"),
        ("from airflow.timetables.trigger import CronTriggerTimetable", "CronTriggerTimetable", ""),
        ("from sqlhelpers.triggers.base import BaseTrigger", "BaseTrigger", ""),
    ],
)
def test_a_trigger_class_in_a_module_that_is_copied(tmp_path, imports, base, mark):
    files = {
        "flow": "tasks: {t: {operator: ops.Hold}}",
        "ops.py": "import helpers, airflow.sdk\nclass Hold(airflow.sdk.BaseOperator): ...",
        "helpers.py": f"{imports}\nclass Mine({base}): ... {mark}",
        "unused.py": f"{imports}\nclass Mine({base}): ...",
    }
    assert_as_marked(tmp_path, files)


@pytest.mark.parametrize(
    ("prod", "test", "mark"),
    [
        ("sorce: a", "", "#= misspelt-variable"),
        ("source: a, sources: b", "", ""),
        ("sources: a", "sources: b", ""),
        ("password_file: a", "", ""),
    ],
)
def test_an_environments_variable_that_is_nearly_the_projects(tmp_path, prod, test, mark):
    settings = (
        f"vars: {{source: dev}}\nenvironments:\n  prod: {{vars: {{{prod}}}}} {mark}\n  test: {{vars: {{{test}}}}}"
    )
    assert_as_marked(tmp_path, {"dagspec": settings, "flow": "tasks: {t: {}}"})


@pytest.mark.parametrize("suffix", ["yaml", "YAML", "Yml"])
def test_a_spec_inside_a_package_is_not_copied_with_it(tmp_path, suffix):
    files = {f"jobs/flow.{suffix}": "tasks: {t: {python: jobs.run}}", "jobs/__init__.py": "def run(): ..."}
    copied = [path for path in compiled(tmp_path, files).files if path.startswith("dagspec_code/jobs/")]
    assert copied == ["dagspec_code/jobs/__init__.py"]
