"""The editor shows what `lint` would say of the unsaved text, and offers its fixes."""

import random

import pytest
from lsprotocol import types

from dagspec import compile_project
from dagspec.diagnostics import Mistake, Report
from dagspec.language.source.folder import decode
from dagspec.language.source.yaml_reader import read_documents
from tests.harness.editor import Editor, offset_in
from tests.harness.mutation import PIECES
from tests.harness.projects import SPECS, read_files, write_files

REPORT = "team a/report.yaml"


def test_an_unsaved_rename_marks_the_waits_in_other_files_until_it_is_closed(editor):
    editor.type("orders.yaml")
    assert editor.codes() == {}
    editor.type("orders.yaml", editor.text("orders.yaml").replace("dedupe:", "unique:"))
    (found,) = editor.diagnostics()[REPORT]
    assert (found.code, editor.text_in(REPORT, found.range)) == ("unknown-task", "clean.dedupe")
    editor.close("orders.yaml")
    assert editor.codes() == {}


@pytest.mark.parametrize(("name", "code"), [("orders.yaml", "yaml-syntax"), ("jobs.py", "invalid-python")])
def test_a_syntax_error_keeps_the_files_last_good_text_for_the_others(editor, name, code):
    editor.type(REPORT, editor.text(REPORT).replace("[orders/load", "[orders/lod"))
    editor.type(name, editor.text(name) + "x: [")
    assert editor.codes() == {name: [code], REPORT: ["unknown-task"]}


def test_a_change_outside_the_editor_is_noticed(editor):
    editor.type(REPORT)
    (editor.folder / "orders.yaml").unlink()
    editor.tell_of_change_on_disk("orders.yaml", affected=REPORT)
    assert set(editor.codes()[REPORT]) == {"unknown-dag"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=repr)
def test_positions_after_emoji_and_unusual_line_separators(editor, line_end):
    editor.type("new.yaml", '# a\u2028# b\ntasks:\n  t: {doc: "👩‍👩‍👧 é", needs: lod}\n'.replace("\n", line_end))
    (found,) = editor.diagnostics()["new.yaml"]
    assert (found.range.start.line, editor.text_in("new.yaml", found.range)) == (2, "lod")


def test_a_file_outside_any_project_gets_no_answer(editor):
    uri = (
        write_files(editor.folder.parent, {".github/workflows/dagspec.yml": "on: push"})
        / ".github/workflows/dagspec.yml"
    ).as_uri()
    editor.client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "yaml", 1, "a: b"))
    )
    params = types.DocumentSymbolParams(types.TextDocumentIdentifier(uri))
    assert editor.request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, params) is None


def fixes_in(editor, name):
    whole = types.Range(types.Position(0, 0), types.Position(99, 0))
    params = types.CodeActionParams(types.TextDocumentIdentifier(editor.uri(name)), whole, types.CodeActionContext([]))
    return editor.request(types.TEXT_DOCUMENT_CODE_ACTION, params)


@pytest.mark.parametrize(
    ("task", "title", "is_sure"),
    [
        ('{doc: "🎉", bsah: x}', "Write 'bash'", False),
        ("{needs: fist}", "Write 'first'", False),
        ("{python: a.b, args: {code: 007}}", "Write '\"007\"'", False),
        ("{python: a.b, args: {code: 007}}", "Ignore number-loses-digits here", False),
        ("\n    bash: |\n      one\n      echo {{ dag_run.conf }}", "Ignore shell-injection here", False),
        ("\n    bash: {{ ds }}", "Write '\"{{ ds }}\"'", True),
    ],
)
def test_a_quick_fix_removes_its_diagnostic(editor, task, title, is_sure):
    editor.type("new.yaml", f'schedule: "@daily"\nstart: 2026-01-01\ntasks:\n  first: {{}}\n  t: {task}\n')
    (action,) = (action for action in fixes_in(editor, "new.yaml") if action.title == title)
    editor.apply(action.edit)
    assert (editor.codes(), action.is_preferred) == ({}, is_sure)


def test_the_environment_can_be_chosen(editor):
    in_prod = Editor("--env", "prod", "--stdio")
    in_prod.folder = editor.folder
    text = editor.text(REPORT).replace("waits_for: orders/load", "waits_for: orders/gone")
    for each in (editor, in_prod):
        each.type(REPORT, text)
    in_prod.stop()
    assert (editor.codes(), in_prod.codes()) == ({}, {REPORT: ["unknown-task"]})


def edited_at_random(text, rng):
    lines, at = text.splitlines(keepends=True) or [""], rng.randrange(len(text) + 1)
    line, other = rng.randrange(len(lines)), rng.choice(lines)
    return rng.choice(
        [
            text[:at] + rng.choice([*PIECES, "🎉".encode(), b"x"]).decode(errors="replace") + text[at:],
            text[:at] + text[at + rng.randint(1, 5) :],
            "".join(lines[:line] + lines[line + 1 :]),
            "".join([*lines[:line], other, *lines[line:]]),
            text.replace("\r", "").replace("\n", "\r\n"),
        ]
    ).lstrip("\ufeff")


def can_be_read(name, text):
    try:
        return read_documents(decode(text.encode(), name), Report()) is not None
    except Mistake:
        return False


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.usefixtures("with_caches")
def test_under_random_edits_it_says_what_lint_says(editor, tmp_path, seed):
    rng, stored = random.Random(seed), read_files(SPECS)
    editor.folder = write_files(tmp_path / "specs", stored)
    last_good = {name: content.decode() for name, content in stored.items() if name.endswith(".yaml")}
    names, compared = rng.sample(sorted(last_good), 4), 0
    for _ in range(60 if seed else 15):
        name = rng.choice(names)
        editor.type(name, edited_at_random(rng.choice([stored[name].decode(), last_good[name]]), rng))
        broken = {name for name, text in editor.texts.items() if not can_be_read(name, text)}
        last_good |= {name: text for name, text in editor.texts.items() if name not in broken}
        expected = compile_project(stored | last_good).diagnostics
        shown = [(name, found) for name, listed in editor.diagnostics().items() for found in listed]
        assert broken <= {name for name, _ in shown}
        assert sorted(
            (name, found.code, found.message.partition("\n")[0], editor.text_in(name, found.range))
            for name, found in shown
            if name not in broken
        ) == sorted(
            (found.path, found.code, found.message, found.span.text) for found in expected if found.path not in broken
        )
        compared += len(expected)
        cursor = rng.randrange(len(editor.text(name)) + 1)
        ask_everything(editor, name, editor.text(name)[:cursor] + "‸" + editor.text(name)[cursor:])
    assert compared


def ask_everything(editor, name, marked):
    """The server answers an exception of its own with an error, which the client raises."""
    editor.complete(name, marked)
    editor.ask(types.TEXT_DOCUMENT_HOVER, types.HoverParams, name, marked)
    editor.ask(types.TEXT_DOCUMENT_DEFINITION, types.DefinitionParams, name, marked)
    fixes_in(editor, name)
    document = types.TextDocumentIdentifier(editor.uri(name))
    for symbol in editor.request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.DocumentSymbolParams(document)):
        assert offset_in(editor.text(name), symbol.range.end) >= offset_in(
            editor.text(name), symbol.selection_range.end
        )
