"""What a person at a terminal gets: help, completion, colour, progress, and advice for a name that is not there."""

import os
import pty
import re
import subprocess

import pytest

from dagspec.cli import COMMANDS, terminal
from dagspec.diagnostics.codes import CODES
from tests.harness.projects import DAGSPEC, SPECS, dagspec, write_files

COLOUR = re.compile(r"\x1b\[[0-9;]+m")


def on_a_terminal(*words, **variables):
    reading, writing = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    subprocess.run([*DAGSPEC, *map(str, words)], stdout=writing, stderr=writing, env=env, check=False)
    shown = os.read(reading, 4096).decode()
    os.close(reading)
    os.close(writing)
    return shown.replace("\r\x1b[K", "").replace("\r\n", "\n")


def test_the_help_lists_every_command_under_a_purpose_and_each_has_an_example():
    overview = dagspec("--help").out
    assert re.findall(r"(?m)^(\w+):$", overview)[:4] == ["write", "review", "operate", "migrate"]
    assert re.findall(r"(?m)^  ([a-z]+)  ", overview) == list(COMMANDS)
    for command in COMMANDS:
        assert re.search(rf"examples?:\n.*dagspec {command}", dagspec(command, "--help").out), command


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("b", "build backfill"),
        ("build specs --st", "--strict"),
        ("graph --format ''", "mermaid dot html"),
        ("import ''", "airflow dag-factory"),
        ("build spe", ""),
    ],
)
def test_bash_completes_commands_options_and_choices(typed, offered):
    ask = f'COMP_WORDS=(dagspec {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _dagspec; echo "${{COMPREPLY[*]}}"'
    assert (
        subprocess.check_output(["bash", "-c", dagspec("completion", "bash").out + ask], text=True).strip() == offered
    )


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["tasks: {t: {bsah: x}}", "tasks: {t: {bash: x}}"])
def test_only_a_terminal_gets_colour_and_the_text_is_the_same(tmp_path, spec):
    words = "explain", write_files(tmp_path, {"flow": spec}), "flow"
    piped, shown = dagspec(*words), on_a_terminal(*words)
    assert (bool(COLOUR.search(shown)), COLOUR.sub("", shown)) == (True, piped.out + piped.err)
    assert on_a_terminal(*words, NO_COLOR="1") == piped.out + piped.err


def test_a_long_build_says_how_far_it_is(monkeypatch):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0)
    assert "Checking DAGs: 11 of 12\n" in dagspec("lint", SPECS).err


def test_every_code_is_explained_without_any_specs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in CODES:
        result = dagspec("explain", code)
        assert (result.code, result.out.count(f"[{code}]: ") > 1) == (0, True), code
    assert "did you mean 'ambiguous-wait'" in dagspec("explain", "ambigous-wait").err


def test_a_code_is_explained_while_the_specs_have_errors_but_a_dag_of_that_name_wins(tmp_path):
    assert dagspec("explain", write_files(tmp_path / "a", {"flow": "tasks: 1"}), "cycle").out.startswith("error[cycle]")
    assert "Outcomes" in dagspec("explain", write_files(tmp_path / "b", {"cycle": "tasks: {t: {}}"}), "cycle").out


@pytest.mark.parametrize("command", ["explain", "graph", "test", "run"])
def test_a_dag_of_another_environment_gets_the_option_that_finds_it(tmp_path, command):
    files = {
        "dagspec": {"vars": {"is_prod": False}, "environments": {"prod": {"vars": {"is_prod": True}}}},
        "orders": {"enabled": "${{ vars.is_prod }}", "tasks": {"t": {}}},
        "order": {"enabled": {"not": "${{ vars.is_prod }}"}, "tasks": {"t": {}}},
    }
    specs = write_files(tmp_path, files)
    assert dagspec(command, specs, "orders").err.endswith("; pass --env prod\n")
    assert dagspec(command, specs, "order", "--env", "prod").err.endswith("; leave out --env\n")
