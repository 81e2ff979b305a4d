"""Specs in which a comment `#= CODE` marks each line that must get a diagnostic. No other line may get one."""

import re

from dagspec import compile_project
from dagspec.diagnostics.render import as_text
from tests.harness.projects import read_files, write_files

DAILY = 'schedule: "@daily"\nstart: 2026-01-01\n'


def assert_as_marked(folder, files, airflow=3):
    """Returns the diagnostics, for a test that looks at their words too. A single text stands for one workflow."""
    write_files(folder, {"flow": files} if isinstance(files, str) else files)
    found = compile_project(folder, airflow=airflow).diagnostics
    marked = [
        (f"{folder}/{name}", number, code)
        for name, content in read_files(folder).items()
        for number, line in enumerate(content.decode().split("\n"), start=1)
        for code in re.findall(r"#= ([a-z-]+)", line)
    ]
    actual = [(diagnostic.path, diagnostic.line, diagnostic.code) for diagnostic in found]
    assert sorted(actual) == sorted(marked), as_text(found) or "there is no diagnostic"
    return found
