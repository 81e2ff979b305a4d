"""The output folder's guarantees, with real kills and real write failures."""

import os
import resource
import shutil
import signal
import subprocess

import pytest

from dagspec import __version__
from dagspec.compiler.emit.runtime_files import runtime_package
from tests.harness.projects import DAGSPEC, SPECS, build, dagspec, read_files, write_files


def many(word, count=300):
    return {f"flow{n}": {"tasks": {"t": {"bash": f"echo {word}", "doc": word * 500}}} for n in range(count)}


@pytest.fixture
def specs(tmp_path):
    return write_files(
        tmp_path / "specs", {"a": "tasks: {t: {python: jobs.go}}", "b": "tasks: {t: {}}", "jobs.py": "def go(): 1"}
    )


@pytest.fixture
def out(specs):
    assert dagspec("build", specs).code == 0
    return specs.parent / "generated"


def test_exit_codes(specs, tmp_path):
    assert dagspec("--version")[:2] == (0, f"dagspec {__version__}\n")
    assert dagspec("lint", specs).code == 0
    assert not (tmp_path / "generated").exists()
    wrong_calls = [
        [],
        ["explain"],
        ["build", specs, "--airflow", "1"],
        ["lint", tmp_path / "nowhere"],
        ["lint", specs / "a.yaml"],
    ]
    assert [dagspec(*call).code for call in [*wrong_calls, ["build", specs, "--out", specs]]] == [2] * 6


def test_only_a_file_whose_bytes_change_is_replaced(specs, out):
    inodes = {name: (out / name).stat().st_ino for name in read_files(out)}
    assert dagspec("build", write_files(specs, {"b": "tasks: {u: {}}"})).code == 0
    assert [name for name, inode in inodes.items() if (out / name).stat().st_ino != inode] == ["b.py"]


def test_its_own_stale_files_go_and_nothing_else(specs, out):
    theirs = {
        "mine.py": b"# by hand",
        "copy.py": (out / "a.py").read_bytes(),
        "dagspec_code/mine.py": b"",
        "x.txt": b"",
    }
    write_files(out, theirs | {f"{runtime_package()}/__pycache__/x.pyc": b""})
    (specs / "a.yaml").unlink()
    assert dagspec("build", specs).code == 0
    assert set(read_files(out)) == {"b.py", *theirs}
    assert not (out / runtime_package()).exists()


def test_a_module_that_is_no_longer_named_goes(specs, out):
    write_files(specs, {"a": "tasks: {t: {python: other.go}}", "other.py": "def go(): 1"})
    assert [dagspec("build", specs).code, dagspec("build", specs, "--check").code] == [0, 0]
    assert [path.name for path in (out / "dagspec_code").glob("*.py")] == ["other.py"]


@pytest.mark.parametrize("name", ["c.py", "dagspec_code/helper.py"])
def test_a_file_that_it_did_not_write_is_not_overwritten_and_nothing_else_changes(specs, out, name):
    before = read_files(write_files(out, {name: "# by hand"}))
    write_files(specs, {"b": "tasks: {u: {}}", "c": "tasks: {t: {python: helper.go}}", "helper.py": "def go(): 1"})
    result = dagspec("build", specs)
    assert (result.code, "foreign-file" in result.err, read_files(out)) == (1, True, before)


def test_the_list_of_copied_files_cannot_reach_outside_its_folder(specs, out):
    victim = write_files(out.parent, {"victim.txt": "x"}) / "victim.txt"
    (out / "dagspec_code" / "link").symlink_to(out.parent)
    with (out / "dagspec_code" / ".copied").open("a") as listed:
        listed.write(f"../../victim.txt\n{victim}\nlink/victim.txt\n")
    assert (dagspec("build", specs).code, victim.exists()) == (0, True)


def test_a_wrong_or_empty_specs_folder_never_empties_the_output(out, tmp_path):
    before = read_files(out)
    (tmp_path / "empty").mkdir()
    assert [dagspec("build", tmp_path / name, "--out", out).code for name in ("empty", "missing")] == [1, 2]
    assert read_files(out) == before


def test_check_shows_a_diff_writes_nothing_and_is_not_fooled(specs, out):
    for name, content in read_files(out).items():
        (out / name).write_bytes(content.replace(b"\n", b"\r\n"))
    before = read_files(write_files(out, {"__pycache__/a.cpython-311.pyc": b""}))
    assert dagspec("build", specs, "--check").code == 0
    result = dagspec("build", write_files(specs, {"b": "tasks: {u: {}}"}), "--check")
    assert (result.code, '+    u = EmptyOperator(task_id="u")' in result.err, read_files(out)) == (1, True, before)


@pytest.mark.slow
def test_a_write_that_fails_changes_nothing_and_the_next_build_fixes(specs, out):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before = read_files(out)
    write_files(specs, {"b": "tasks: {u: {}}", "z": {"doc": "x" * 50_000, "tasks": {"t": {}}}})
    result = subprocess.run(
        [*DAGSPEC, "build", specs], preexec_fn=small_disk, capture_output=True, text=True, check=False
    )
    assert (result.returncode, "write-failed" in result.stderr, read_files(out)) == (1, True, before)
    assert [dagspec("build", specs).code, dagspec("build", specs, "--check").code] == [0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("watched", [".dagspec-writing-0", "flow0.py"], ids=["while writing", "while moving"])
def test_a_kill_leaves_every_file_whole_and_the_next_build_fixes(tmp_path, watched):
    old = read_files(build(write_files(tmp_path / "old", many("old", 1500)), tmp_path / "before"))
    new = read_files(build(write_files(tmp_path / "new", many("new", 1500)), tmp_path / "after"))
    for attempt in range(20):
        out = shutil.copytree(tmp_path / "before", tmp_path / f"out{attempt}")
        with subprocess.Popen(
            [*DAGSPEC, "build", tmp_path / "new", "--out", out], stdout=subprocess.DEVNULL
        ) as process:
            while process.poll() is None and not (
                (out / watched).exists() and b"new" in read_or_nothing(out / watched)
            ):
                pass
            process.kill()
        left = read_files(out)
        assert all(left[name] in (old[name], new[name]) for name in old)
        if left != new:
            break
    assert left not in (old, new), "no kill came in mid-build"
    assert read_files(build(tmp_path / "new", out)) == new


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_build_that_is_asked_to_stop_while_it_moves_files_moves_all(tmp_path, number):
    out = build(write_files(tmp_path / "old", many("old", 1500)), tmp_path / "out")
    command = [*DAGSPEC, "build", write_files(tmp_path / "new", many("new", 1500)), "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and b"new" not in read_or_nothing(out / "flow0.py"):
            pass
        process.send_signal(number)
    assert [name for name, content in read_files(out).items() if b"new" not in content] == []


def read_or_nothing(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


@pytest.mark.slow
def test_two_builds_at_once_leave_one_of_the_two_results(tmp_path):
    sources = [write_files(tmp_path / word, many(word, count)) for word, count in (("one", 300), ("two", 305))]
    wanted = [read_files(build(source, source.with_suffix(".out"))) for source in sources]
    processes = [subprocess.Popen([*DAGSPEC, "build", source, "--out", tmp_path / "out"]) for source in sources * 2]
    assert [process.wait() for process in processes] == [0] * 4
    assert read_files(tmp_path / "out") in wanted


@pytest.mark.slow
def test_bytes_depend_on_no_hash_seed_locale_zone_folder_or_file_order(tmp_path):
    files = read_files(SPECS) | {"注文.yaml": "tasks: {読む: {}}".encode()}
    write_files(tmp_path / "one" / "specs", files)
    write_files(tmp_path / "two" / "別", dict(reversed(files.items())))
    odd = {"PYTHONHASHSEED": "7", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "Pacific/Chatham"}
    subprocess.run(
        [*DAGSPEC, "build", "specs"], cwd=tmp_path / "one", env=os.environ | {"PYTHONHASHSEED": "1"}, check=True
    )
    subprocess.run([*DAGSPEC, "build", "."], cwd=tmp_path / "two" / "別", env=os.environ | odd, check=True)
    assert read_files(tmp_path / "one" / "generated") == read_files(tmp_path / "two" / "generated")


@pytest.mark.parametrize(
    ("options", "old_import"), [([], 1), (["--env", "staging"], 0), (["--env", "staging", "--airflow", 2], 1)]
)
def test_an_environment_may_have_another_airflow(tmp_path, options, old_import):
    files = {"dagspec": {"airflow": 2, "environments": {"staging": {"airflow": 3}}}, "flow": {"tasks": {"t": {}}}}
    assert dagspec("build", write_files(tmp_path / "specs", files), *options).code == 0
    assert (tmp_path / "generated" / "flow.py").read_text().count("from airflow import DAG") == old_import
