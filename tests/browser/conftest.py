import pytest

from tests.browser.large_project import write_large_project
from tests.browser.reader import Reader
from tests.harness.browser import chromium
from tests.harness.projects import dagspec


@pytest.fixture(scope="session")
def large_project(tmp_path_factory):
    return write_large_project(tmp_path_factory.mktemp("large") / "specs")


@pytest.fixture(scope="session")
def make_page(tmp_path_factory):
    def make(*arguments):
        result = dagspec("graph", *arguments, "--format", "html", "--at", "2026-03-09")
        assert result.code == 0, result.err
        page = tmp_path_factory.mktemp("page") / "graph.html"
        page.write_text(result.out, "utf-8")
        return page

    return make


@pytest.fixture(scope="session")
def large_page(make_page, large_project):
    return make_page(large_project)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, so it does not outlive the module that needs it."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, large_page):
    """Opens a page in a new window, offline. Any script error or request fails the test."""
    readers = []

    def visit(address="", page=large_page, width=1440, **options):
        context = browser.new_context(viewport={"width": width, "height": 900}, offline=True, **options)
        readers.append(Reader(context.new_page()))
        readers[-1].open(page.as_uri() + address)
        return readers[-1]

    yield visit
    for reader in readers:
        reader.tab.context.close()
    assert [fault for reader in readers for fault in reader.faults] == []
