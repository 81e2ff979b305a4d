"""`compile_project` as a library: specs from memory, and nothing kept afterwards."""

import gc

import pytest

import dagspec
import dagspec.compiler
import dagspec.diagnostics
from dagspec import compile_project
from dagspec.analysis.schedules.pairing import Pairing
from dagspec.runtime.runs import Clock
from tests.harness.projects import EXAMPLES, SPECS, read_files


@pytest.mark.parametrize("folder", [SPECS, EXAMPLES / "features"], ids=lambda folder: folder.name)
def test_a_project_in_memory_gives_the_same_files_as_on_disk(folder):
    in_memory = compile_project(dict(reversed(read_files(folder).items())))
    assert in_memory.ok
    assert in_memory.files == compile_project(folder).files


@pytest.mark.parametrize(
    ("path", "code", "advice"),
    [("totls.sql", "unknown-file", "did you mean 'totals.sql'?"), ("../../x.sql", "outside-project", "a build reads")],
)
def test_a_mistake_in_memory_has_the_path_that_was_given(path, code, advice):
    files = {
        "sales/flow.yaml": f"tasks:\n  a: {{conn: db, sql: {{$file: {path}}}}}",
        "sales/totals.sql": b"select 1",
        "sales/.hidden.yaml": "not: [yaml",
    }
    (found,) = compile_project(files).diagnostics
    assert (found.path, found.line, found.code) == ("sales/flow.yaml", 2, code)
    assert found.help.startswith(advice)


@pytest.mark.parametrize("path", ["/etc/flow.yaml", "../flow.yaml"])
def test_a_path_outside_the_folder_is_a_wrong_call(path):
    with pytest.raises(ValueError, match="inside the specs folder"):
        compile_project({path: "tasks: {a: {}}"})


@pytest.mark.slow
def test_no_cache_outlives_its_compilation():
    def schedules_in_memory():
        gc.collect()
        return sum(type(thing) in (Clock, Pairing) for thing in gc.get_objects())

    before = schedules_in_memory()
    spec = "schedule: 17 3 * * *\nstart: 2031-01-01\ntasks: {a: {waits_for: {task: a}}}"
    compilation = compile_project({"flow.yaml": spec})
    assert compilation.files
    assert schedules_in_memory() > before
    del compilation
    assert schedules_in_memory() == before


def test_the_public_names_stay_where_they_were():
    assert (dagspec.compiler.compile_project, dagspec.compiler.Compilation) == (compile_project, dagspec.Compilation)
    assert dagspec.diagnostics.Diagnostic is dagspec.Diagnostic
