"""A `Workspace` and the cache give what a fresh compilation gives, and redo only what an edit reaches."""

import json
import os
import random
import signal

import pytest

from dagspec import compile_project
from dagspec.compiler import Workspace
from dagspec.compiler.build import build, cache, parallel, spec_files
from dagspec.diagnostics.render import as_text
from tests.harness.projects import dagspec, read_files, write_files

DAILY = "schedule: '0 2 * * *'\nstart: 2026-01-01\n"
# The versions that each file may have. None means that it is not there, and the first is what a project begins with.
VERSIONS = {
    "dagspec.yaml": [
        "vars: {word: a}",
        "vars: {word: {$file: word.txt}}",
        "vars: {word: a}\nmarkers: false\nignore: [long-wait]",
        "vars: {word: a}\nairflow: 2",
        "vars: {word: a}\nexternal: {gone: {schedule: '0 2 * * *'}}",
    ],
    "word.txt": ["one", "two"],
    "up.yaml": [
        DAILY + "tasks: {load: {bash: a}, g: {tasks: {x: {bash: b}}}}",
        "# Moved down.\n" + DAILY + "tasks: {load: {bash: other}, g: {tasks: {x: {bash: b}}}}",
        DAILY + "tasks: {load: {bash: a, id: renamed}, g: {use: step}}",
        DAILY + "tasks: {load: {bash: exit 99}, g: {tasks: {x: {bash: b}}}}",
        DAILY + "tasks: {load: {bash: a, waits_for: down/t}, g: {tasks: {x: {bash: b}}}}",
        "schedule: '0 1 * * *'\nstart: 2026-01-01\ntasks: {load: {bash: a}, g: {tasks: {x: {produces: [s3://b/k]}}}}",
        DAILY + "enabled: false\ntasks: {load: {bash: a}}",
    ],
    "down.yaml": [
        DAILY + "tasks: {t: {waits_for: up/load, bash: 'echo ${{ vars.word }}'}}",
        DAILY + "tasks: {t: {waits_for: {dag: up, task: g, if_skipped: pass, poll: 5m}, python: jobs.run}}",
        DAILY + "tasks: {t: {waits_for: {dag: up, delta: -2d}}}",
        DAILY + "tasks: {t: {waits_for: gone}}",
        DAILY + "tasks: {t: {trigger: {dag: kid, conf: {n: 1}}}}",
        None,
    ],
    "kid.yaml": [
        "params: {n: 1}\ntasks: {t: {python: jobs.run}}",
        "params: {n: {type: string, default: a}}\ntasks: {t: {}}",
        "params: {n: 1}\nschedule: {assets: [s3://b/K]}\ntasks: {t: {}}",
        "id: up\ntasks: {t: {}}",
        "tasks: [",
    ],
    "team/each.yaml": [
        "for_each: [a, b]\ncatchup: true\ntasks: {s: {use: step}}",
        "tasks: {q: {for_each: {$files: 'sql/*.sql'}, sql: {$file: '${{ each }}'}, conn: db}}",
        "tasks: {q: {sql: sql/a.sql, conn: db}}",
    ],
    "team/_defaults.yaml": [None, "defaults: {retries: 1}", "defaults: {retries: 2}"],
    "team/sql/a.sql": ["select 1", "select 2", None],
    "team/sql/b.sql": [None, "select 3"],
    "_templates/step.yaml": ["tasks: {x: {bash: one}}", "tasks: {x: {bash: two}}", "tasks: {x: {bsah: a}}"],
    "team/_templates/step.yaml": [None, "tasks: {y: {bash: nearer}}"],
    "jobs.py": ["def run(): ...", "import helper\ndef run(): ...", "def run(needed): ...", "def other(): ..."],
    "helper.py": ["A = 1", "A = 2", "A = (", None],
}
FIRST = {name: versions[0] for name, versions in VERSIONS.items() if versions[0] is not None}


def result_of(compilation):
    return as_text(compilation.diagnostics), dict(compilation.files)


def random_edits(rng, count):
    """Only a few files are away from their first versions at a time, so that many of the projects build."""
    away = set()
    for _ in range(count):
        name = rng.choice(list(VERSIONS))
        yield name, rng.choice(VERSIONS[name])
        away.add(name)
        while rng.random() < len(away) / 4:
            away.remove(name := rng.choice(sorted(away)))
            yield name, VERSIONS[name][0]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return write_files(tmp_path / "checkout" / "specs", FIRST)


@pytest.fixture
def compiled_ids(monkeypatch):
    """Gathers the files that are read, and the DAGs that are lowered."""
    seen = {"read": set(), "lowered": set()}
    compile_workflow, finish_workflow = spec_files.compile_workflow, build.finish_workflow

    def reading(document, shared):
        seen["read"].add(document.file)
        return compile_workflow(document, shared)

    def lowering(drafted, markers):
        seen["lowered"].add(drafted.workflow.id)
        return finish_workflow(drafted, markers)

    monkeypatch.setattr(spec_files, "compile_workflow", reading)
    monkeypatch.setattr(build, "finish_workflow", lowering)
    return seen


EDITED_PROJECTS = int(os.environ.get("DAGSPEC_EDITED_PROJECTS", "8"))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, EDITED_PROJECTS))]
)
def test_random_edits_give_the_same_with_and_without_a_cache(project, seed):
    in_memory, files, builds = Workspace(FIRST), dict(FIRST), 0
    for name, text in random_edits(random.Random(seed), 25):
        in_memory.edit(name, text)
        files = {path: content for path, content in (files | {name: text}).items() if content is not None}
        (project / name).unlink(missing_ok=True)
        write_files(project, {name: text} if text else {})
        assert result_of(in_memory.check()) == result_of(compile_project(files)), files
        on_disk = Workspace(project, cache_on_disk=True).check(emit=True)
        assert result_of(on_disk) == result_of(compile_project(project)), files
        builds += on_disk.ok
    assert builds


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_workers_give_what_one_process_gives(monkeypatch, seed):
    monkeypatch.setattr(parallel, "LEAST_SPECS_PER_WORKER", 1)
    files = dict(FIRST)
    for name, text in random_edits(random.Random(seed), 8):
        files = {path: content for path, content in (files | {name: text}).items() if content is not None}
        assert result_of(Workspace(files, processes=3).check(emit=True)) == result_of(compile_project(files)), files


def chain_of_waits(count):
    waits = ["", *(f"waits_for: flow{number}/t" for number in range(count - 1))]
    return {f"flow{number}.yaml": DAILY + f"tasks: {{t: {{{wait}}}}}" for number, wait in enumerate(waits)}


def test_workers_leave_nothing_for_the_main_process_to_compile(compiled_ids, monkeypatch):
    monkeypatch.setattr(parallel, "LEAST_SPECS_PER_WORKER", 25)
    files = chain_of_waits(50)
    built = Workspace(files, processes=2).check(emit=True).files
    assert compiled_ids == {"read": set(), "lowered": set()}
    assert built == compile_project(files).files


def test_a_worker_that_is_killed_only_costs_time(monkeypatch, capfd):
    files, main_process, finish_workflow = chain_of_waits(4), os.getpid(), build.finish_workflow

    def finish_or_die(drafted, markers):
        if os.getpid() != main_process and drafted.workflow.id == "flow3":
            os.kill(os.getpid(), signal.SIGKILL)
        return finish_workflow(drafted, markers)

    monkeypatch.setattr(parallel, "LEAST_SPECS_PER_WORKER", 1)
    monkeypatch.setattr(build, "finish_workflow", finish_or_die)
    assert Workspace(files, processes=2).check(emit=True).files == compile_project(files).files
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "version", "read", "lowered"),
    [
        ("up.yaml", 0, set(), set()),
        ("up.yaml", 1, {"up.yaml"}, {"up"}),
        ("up.yaml", 2, {"up.yaml", "down.yaml"}, {"up", "down"}),
        ("_templates/step.yaml", 1, {"team/each.yaml"}, {"each_a", "each_b"}),
        ("jobs.py", 1, {"kid.yaml"}, {"kid"}),
    ],
)
def test_a_build_redoes_only_what_an_edit_reaches(project, compiled_ids, name, version, read, lowered):
    assert dagspec("build", project).code == 0
    write_files(project, {name: VERSIONS[name][version]})
    compiled_ids |= {"read": set(), "lowered": set()}
    result = dagspec("build", project)
    assert compiled_ids == {"read": read, "lowered": lowered}
    assert (result.code, "no-effect" in result.err) == (0, True)
    assert read_files(project.parent / "generated") == compile_project(project).files


def test_an_edit_is_laid_over_the_disk_until_it_is_reverted(project):
    workspace = Workspace(project)
    workspace.edit("up.yaml", None)
    assert [found.code for found in workspace.check().errors] == ["unknown-dag"]
    workspace.revert("up.yaml")
    assert workspace.check().ok


@pytest.mark.parametrize(
    "damage", [lambda text: b"", lambda text: text[:-9], lambda text: text.replace(b"echo", b"evil")]
)
def test_a_damaged_cache_only_costs_time(project, tmp_path, damage):
    dagspec("build", project)
    (file,) = (tmp_path / "cache" / "dagspec" / "builds").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert dagspec("build", project, "--check").code == 0


def test_a_cache_that_cannot_be_written_only_costs_time(project, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert dagspec("build", project).code == 0


@pytest.mark.parametrize("has_git", [True, False])
def test_no_cache_is_kept_inside_the_checkout(project, monkeypatch, has_git):
    if has_git:
        (project.parent / ".git").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.parent / ".cache"))
    assert dagspec("build", project).code == 0
    assert not (project.parent / ".cache").exists()


def test_the_library_and_the_flag_keep_nothing(project, tmp_path):
    assert compile_project(project).ok
    assert dagspec("lint", project, "--no-cache").code == 0
    assert not (tmp_path / "cache").exists()


def test_the_caches_that_were_used_longest_ago_go_first(project, tmp_path, monkeypatch):
    folder = tmp_path / "cache" / "dagspec" / "builds"
    write_files(folder, {"old.cache": "x" * 1_000_000})
    os.utime(folder / "old.cache", (0, 0))
    monkeypatch.setattr(cache, "MOST_BYTES", 1_000_000)
    dagspec("build", project)
    assert [file.suffix for file in folder.iterdir()] == [""]


def test_members_that_are_not_kept_in_memory_give_the_same_result(monkeypatch):
    daily = {"schedule": "@daily", "start": "2026-01-01"}
    specs = {
        "flow.yaml": daily
        | {"for_each": ["a", "b", "c"], "tasks": {"t": {"bash": "${{ each }}", "waits_for": "up/t"}}},
        "up.yaml": daily | {"tasks": {"t": {"bash": "x"}}},
        "down.yaml": daily | {"tasks": {"t": {"waits_for": "flow_c/t"}}},
    }
    files = {name: json.dumps(spec) for name, spec in specs.items()}
    kept = compile_project(files)
    monkeypatch.setattr("dagspec.compiler.build.spec_files._MOST_STEPS_KEPT", 1)
    dropped = compile_project(files)
    assert (dropped.ok, dropped.files, dropped.diagnostics) == (True, kept.files, kept.diagnostics)
