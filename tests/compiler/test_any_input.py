"""No input gives a traceback, turns text into code, or takes unbounded time or memory."""

import ast
import json
import resource
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagspec import compile_project
from dagspec.diagnostics.render import FORMATS
from dagspec.language.spec.shell import STRICT
from tests.harness.mutation import mutated_project
from tests.harness.projects import DAGSPEC, write_files

QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=250)
NASTY = [
    '"',
    "'",
    '"""',
    "\\",
    "\n",
    "\r",
    "\u2028",
    "\x85",
    "\x00",
    "#",
    "{",
    "}",
    " ",
    "é",
    "日",
    "\U0001f600",
    ".",
    "coding: latin-1",
]
TEXT = st.lists(
    st.sampled_from(NASTY) | st.text(min_size=1, max_size=6) | st.text("abc_-", min_size=1), min_size=1, max_size=6
).map("".join)

POSITIONS = {
    "id": lambda text: {"id": text},
    "description": lambda text: {"description": text},
    "doc": lambda text: {"doc": text},
    "owner": lambda text: {"owner": text},
    "tag": lambda text: {"tags": [text]},
    "param": lambda text: {"params": {text: text}},
    "task name": lambda text: {"tasks": {text: {}}},
    "command": lambda text: {"tasks": {"t": {"bash": text}}},
    "env": lambda text: {"tasks": {"t": {"bash": "x", "env": {"A": text}}}},
    "argument": lambda text: {"tasks": {"t": {"operator": "a.B", "with": {text: [{text: text}]}}}},
    "group doc": lambda text: {"tasks": {"g": {"doc": text, "tasks": {"t": {}}}}},
    "check": lambda text: {"tasks": {"t": {"done_if": {"file": text}}}},
    "case": lambda text: {"tasks": {"t": {"switch": {"expr": "1"}, "cases": {text: {}}}}},
    "item": lambda text: {"params": {"item": ""}, "tasks": {"t": {"fan_out": {"dag": "flow", "over": [text]}}}},
    "asset": lambda text: {"tasks": {"t": {"produces": text}}},
}


def strings_in(source):
    nodes = list(ast.walk(ast.parse(source)))
    return {node.value for node in nodes if isinstance(node, ast.Constant)} | {
        n.arg for n in nodes if isinstance(n, ast.keyword)
    }


def as_yaml(data):
    """JSON, with YAML's escape for characters outside the basic plane."""
    return "".join(
        c if c.isascii() and c != "\x7f" else f"\\U{ord(c):08x}" for c in json.dumps(data, ensure_ascii=False)
    ).encode()


@pytest.mark.slow
@QUICK
@given(TEXT)
def test_text_in_any_position_arrives_unchanged_or_is_refused(text):
    with tempfile.TemporaryDirectory() as folder:
        for position, spec in POSITIONS.items():
            write_files(Path(folder), {"flow": as_yaml({"id": "flow", "tasks": {"t": {}}} | spec(text))})
            compilation = compile_project(folder)
            assert compilation.ok or position not in {"description", "doc"} or "${{" in text
            for name, content in compilation.files.items():
                assert "/" in name or {text, STRICT + text} & strings_in(content), position


@pytest.mark.slow
@QUICK
@given(TEXT.filter(lambda text: not {"/", "\0"} & set(text)))
def test_a_files_name_stays_a_comment(text):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / f"a{text[:40]}.yaml").write_text("id: flow\ntasks: {t: {doc: é}}", "utf-8")
        assert strings_in(compile_project(folder).files["flow.py"]) >= {"flow", "é"}


@pytest.mark.slow
@pytest.mark.usefixtures("with_shared_caches")
@QUICK
@given(st.randoms(use_true_random=False))
def test_a_mutated_spec_builds_or_gets_a_message(rng):
    with tempfile.TemporaryDirectory() as folder:
        compilation = compile_project(write_files(Path(folder), mutated_project(rng)))
        assert all(ast.parse(content) for name, content in compilation.files.items() if "/" not in name)
        assert all(render(compilation.diagnostics) for render in FORMATS.values()) or not compilation.diagnostics
        assert bool(compilation.files) == compilation.ok


def doubling(line, levels):
    return "\n".join(line.format(n=n, before=n - 1) for n in range(1, levels))


ONE = "\ntasks: {a: {}}"
BOMBS = {
    "size": {"flow": "#" * 6_000_000},
    "brackets": {"flow": "a: " + "[" * 200_000},
    "indentation": {"flow": "a:\n" + "- " * 100_000},
    "aliases": {"flow": "x-0: &a0 [x]\n" + doubling("x-{n}: &a{n} [*a{before}, *a{before}]", 60) + ONE},
    "aliased text": {"flow": f"x-0: &a {'x' * 1_000_000}\ntags: [{'*a, ' * 5000}]{ONE}"},
    "variables": {
        "dagspec": "vars:\n  v0: xx\n" + doubling('  v{n}: "${{{{ vars.v{before} }}}}${{{{ vars.v{before} }}}}"', 60),
        "flow": ONE,
    },
    "templates": {
        "_templates/t0": ONE,
        **{f"_templates/t{n}": {"tasks": {name: {"use": f"t{n - 1}"} for name in "abcdefgh"}} for n in range(1, 12)},
        "flow": "tasks: {a: {use: t11}}",
    },
    "for_each": {"flow": {"tasks": {"a": {"for_each": list(range(6000))}}}},
    "nested for_each": {
        "flow": {"tasks": {"a": {"for_each": list(range(4000)), "tasks": {"b": {"for_each": list(range(4000))}}}}}
    },
    "groups": {"flow": "tasks: " + "{g: {tasks: " * 35 + "{a: {}}" + "}}" * 35},
    "count": {
        "up": {"schedule": "* * * * *", "start": "2026-01-01", "tasks": {"a": {}}},
        "flow": {
            "schedule": "@yearly",
            "start": "2026-01-01",
            "tasks": {"a": {"waits_for": {"dag": "up", "run": "latest", "count": "all"}}},
        },
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", BOMBS)
def test_past_a_limit_the_refusal_fits_in_little_memory_and_time(tmp_path, name):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (700_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30,) * 2)

    command = [*DAGSPEC, "lint", write_files(tmp_path, BOMBS[name]), "--format", "json"]
    result = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, check=False)
    assert result.returncode == 1, result.stderr
    assert {found["code"] for found in json.loads(result.stdout)["diagnostics"]} == {"limit"}


def test_an_alias_inside_its_own_anchor_is_refused(tmp_path):
    (found,) = compile_project(write_files(tmp_path, {"flow": "tasks: &t {a: {tasks: *t}}"})).diagnostics
    assert found.code == "recursion"
