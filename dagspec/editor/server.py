"""Answers each request and notification of the Language Server Protocol."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from dagspec.diagnostics import Span, listing
from dagspec.editor import hover, rename
from dagspec.editor.completion import Suggestion, suggestions_at
from dagspec.editor.outline import outline_of
from dagspec.editor.quick_fixes import quick_fixes
from dagspec.editor.references import definitions_at
from dagspec.editor.session import OpenFile, Session
from dagspec.language.source.folder import is_yaml
from dagspec.support.caches import caching

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
session = Session()


def serve(airflow: str | None, env: str | None) -> None:
    session.airflow, session.env = airflow, env
    # The program has wrapped `sys.stdout`, and the protocol needs its bytes.
    session.start_io(sys.stdin.buffer, os.fdopen(1, "wb", closefd=False))


def _request(method: str, options: object = None) -> Callable[[_Handler], _Handler]:
    """Registers the answer to a request about one open file. For a file outside any project, it is null."""

    def register(handler: _Handler) -> _Handler:
        def answer(params: Any) -> Any:
            file = session.files.get(params.text_document.uri)
            try:
                with caching():
                    return file and handler(file, params)
            except rename.RenameError as refusal:
                raise JsonRpcException(str(refusal), types.LSPErrorCodes.RequestFailed) from None

        session.feature(method, options)(answer)
        return handler

    return register


@session.feature(types.INITIALIZED)
def _watch_files(params: types.InitializedParams) -> None:
    """Asks to hear of files that change outside the editor, as they do when someone switches branches."""
    workspace = session.client_capabilities.workspace
    if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        registration = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        session.client_register_capability(types.RegistrationParams([registration]))


@session.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    session.take_text(params.text_document.uri, params.text_document.text)


@session.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    session.take_text(uri, session.workspace.get_text_document(uri).source)


@session.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    session.close_file(params.text_document.uri)


@session.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _changed_on_disk(params: types.DidChangeWatchedFilesParams) -> None:
    session.notice_changes_on_disk(change.uri for change in params.changes)


def _cursor(file: OpenFile, params: Any) -> Span:
    return session.positions.span_at(file.source, params.position)


@_request(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[".", "/", "[", "{"]))
def _complete(file: OpenFile, params: types.CompletionParams) -> list[types.CompletionItem]:
    found = suggestions_at(_cursor(file, params), file.project.last_compilation) if is_yaml(file.name) else []
    if not found:
        return []
    replaced = session.positions.range_of(found[0].span)
    return [_as_item(suggestion, replaced, rank) for rank, suggestion in enumerate(found)]


def _as_item(suggestion: Suggestion, replaced: types.Range, rank: int) -> types.CompletionItem:
    return types.CompletionItem(
        label=suggestion.label,
        kind=types.CompletionItemKind.Property if suggestion.needs_colon else types.CompletionItemKind.Value,
        documentation=_markdown(suggestion.meaning) if suggestion.meaning else None,
        sort_text=f"{rank:05}",
        text_edit=types.TextEdit(replaced, suggestion.text),
    )


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


@_request(types.TEXT_DOCUMENT_HOVER)
def _hover(file: OpenFile, params: types.HoverParams) -> types.Hover | None:
    cursor, project = _cursor(file, params), file.project
    parts = [hover.meaning_of_key(cursor, file.name)] if is_yaml(file.name) else []
    parts += hover.dates_at(cursor, project.compilation) if file.name not in project.syntax_errors else []
    return types.Hover(_markdown("\n\n".join(filter(None, parts)))) if any(parts) else None


@_request(types.TEXT_DOCUMENT_DEFINITION)
def _go_to_definition(file: OpenFile, params: types.DefinitionParams) -> list[types.Location]:
    return list(map(session.location_of, definitions_at(_cursor(file, params), file.project.references)))


@_request(types.TEXT_DOCUMENT_REFERENCES)
def _find_references(file: OpenFile, params: types.ReferenceParams) -> list[types.Location]:
    references = file.project.references
    definitions = {str(span): span for span in definitions_at(_cursor(file, params), references)}
    uses = {str(span): span for span, to, _ in references if str(to) in definitions and str(span) not in definitions}
    spans = [*(definitions.values() if params.context.include_declaration else ()), *uses.values()]
    return list(map(session.location_of, spans))


@_request(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(file: OpenFile, params: types.PrepareRenameParams) -> types.Range:
    return session.positions.range_of(rename.task_named_at(_cursor(file, params), file.project).span)


@_request(types.TEXT_DOCUMENT_RENAME, types.RenameOptions(prepare_provider=True))
def _rename(file: OpenFile, params: types.RenameParams) -> types.WorkspaceEdit:
    cursor = _cursor(file, params)
    edits, left_over = rename.rename_task(cursor, params.new_name, file.project)
    if left_over:
        warning = f"The old name may still mean this task at {listing(left_over)}."
        session.window_show_message(types.ShowMessageParams(types.MessageType.Warning, warning))
    reminder = "Airflow keeps a task's history by its id. 'dagspec diff' gives you the line that keeps the old one."
    session.window_show_message(types.ShowMessageParams(types.MessageType.Info, reminder))
    return session.as_workspace_edit(edits)


@_request(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def _offer_fixes(file: OpenFile, params: types.CodeActionParams) -> list[types.CodeAction]:
    actions = []
    for found in file.project.diagnostics().get(file.name, ()):
        shown = session.as_diagnostic(found)
        is_selected = params.range.start.line <= shown.range.start.line <= params.range.end.line
        for fix in quick_fixes(found) if is_selected else ():
            edit = session.as_workspace_edit(fix.edits)
            kind = types.CodeActionKind.QuickFix
            actions.append(types.CodeAction(fix.title, kind, [shown], is_preferred=fix.is_sure, edit=edit))
    return actions


@_request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(file: OpenFile, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    return outline_of(file.source, file.name, session.positions) if is_yaml(file.name) else []
