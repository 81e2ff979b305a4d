"""The docs are true: their specs build, their commands give what they show, and their links lead somewhere."""

import doctest
import re
from datetime import date
from pathlib import Path

import pytest
import yaml

from dagspec import compile_project
from dagspec.compiler.rules.keys import settings
from dagspec.diagnostics.examples import EXAMPLES_FILE
from tests.docs import pages
from tests.harness.installation import python_of
from tests.harness.projects import REPOSITORY, compiled, dagspec, read_files, write_files

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]


# These change their files as they go, or need Airflow, so they have tests of their own.
WALKED_THROUGH = ("tutorial.md", "migrating.md")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in WALKED_THROUGH], ids=lambda page: page.name
)
def test_its_examples_run_and_what_it_shows_is_current(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    # Otherwise the examples' calendars would begin to warn one day.
    monkeypatch.setattr(settings, "today", lambda: date(2026, 1, 1))
    pages.set_up(page)
    text = pages.fresh(page.read_text())
    if request.config.getoption("--snapshot-update"):
        page.write_text(text)
    assert page.read_text() == text, "run `make snapshots`"
    assert [compile_project("specs", airflow=version).diagnostics for version in (2, 3)] == [(), ()]
    assert dagspec("test", "specs").code == 0
    assert doctest.testfile(str(page), module_relative=False).failed == 0


@pytest.mark.parametrize(
    "page",
    [*PAGES, REPOSITORY / "CHANGELOG.md", REPOSITORY / "benchmarks" / "README.md"],
    ids=lambda page: str(page.relative_to(REPOSITORY)),
)
def test_its_links_lead_somewhere(page):
    for target, _, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in map(pages.anchor_of, headings)


def test_the_readme_shows_a_real_message_and_lists_every_page():
    readme = PAGES[0].read_text()
    message = read_files(REPOSITORY / "tests/diagnostics/__snapshots__/test_messages")["test_message[unknown-task].txt"]
    assert message.decode().partition("\n\n")[0] in readme
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_examples_of_the_codes_are_those_that_the_tests_run(request):
    if request.config.getoption("--snapshot-update"):
        EXAMPLES_FILE.write_text(pages.all_examples())
    assert EXAMPLES_FILE.read_text() == pages.all_examples(), "run `make snapshots`"


@pytest.mark.airflow
def test_the_cookbooks_dags_load_in_airflow(tmp_path):
    files = pages.files_of((DOCS / "cookbook.md").read_text())
    # The test environment has no Slack provider. tests/airflow/test_with_providers.py runs dbt, which needs a project.
    loadable = {name: text for name, text in files.items() if "slack" not in text and "cosmos" not in text}
    result = dagspec("verify", write_files(tmp_path, loadable) / "specs", "--python", python_of("3-providers"))
    assert (result.code, len(files) - len(loadable)) == (0, 2), result.err


def test_the_worked_dates_of_each_rule(tmp_path):
    text = (DOCS / "waits.md").read_text()
    rows = re.findall(r"^\| `((?:run|delta): .*?)` \| .* \| (\d\d-.*) \| (\d\d-.*) \|$", text, re.MULTILINE)
    files = {
        Path(name).name: yaml.safe_load(body) for name, body in pages.files_of(text).items() if "\n---" not in body
    }
    assert len(rows) == 6
    for written, *dates in rows:
        files["report.yaml"]["tasks"]["summarize"]["waits_for"] = yaml.safe_load(f"{{dag: clicks, {written}}}")
        (plan,) = compiled(tmp_path, {name: yaml.safe_dump(spec) for name, spec in files.items()}).lowered.plans[
            "report"
        ]
        run = plan.pairing.own.at(plan.pairing.own.schedule.start.replace(month=6, hour=4))
        assert [[f"{moment:%m-%d %H:%M}" for moment in taken] for taken in plan.pairing.awaited_by(run)] == [dates]
