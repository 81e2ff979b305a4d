"""Replaces `${{ vars.x }}`, `${{ inputs.x }}`, `${{ each }}` and `{$file: path}` at build time."""

from __future__ import annotations

import re
from collections.abc import Mapping

from dagspec.diagnostics import Mistake, Note, Report, Source, Span, quoted, suggest
from dagspec.language.source.folder import Folder
from dagspec.language.source.node import Broken, Node
from dagspec.support import limits

Bindings = Mapping[str, Node]

_REFERENCE = re.compile(r"\$\$\{\{|\$\{\{([^{}]*)\}\}|\$\{\{")
_PATH = re.compile(r"\s*((?:vars|inputs)(?:\.[\w-]+)+|each(?:\.[\w-]+)*)\s*")
_WHERE_DEFINED = {
    "vars": "define it under 'vars' in dagspec.yaml",
    "inputs": "'inputs' exists only in a template that declares them",
    "each": "'each' exists only in a task that has 'for_each'",
}


class FileText(Node):
    """Holds the text of a `$file`. Its positions point into that file."""

    __slots__ = ()


class TooLarge(Mistake):
    """Ends the expansion of a whole workflow, whereas any other mistake abandons only one value."""


class Substituter:
    """Substitutes within one workflow, and keeps count of how large that has grown."""

    def __init__(self, folder: Folder, report: Report) -> None:
        self._folder = folder
        self._report = report
        self._values = 0
        self._characters = 0

    def spend(self, node: Node, values: int, characters: int = 0) -> None:
        """Adds to the workflow's size, and raises `TooLarge` at this node once the size passes a limit."""
        self._values += values
        self._characters += characters
        if self._values > limits.VALUES_PER_WORKFLOW or self._characters > limits.TEXT_PER_WORKFLOW:
            sizes = f"{limits.VALUES_PER_WORKFLOW:,} values or {limits.TEXT_PER_WORKFLOW:,} characters"
            raise TooLarge(node.span, "limit", f"the workflow expands to more than {sizes}")

    def substitute(self, node: Node, bindings: Bindings) -> Node:
        """Returns the node with every reference and `$file` in it replaced. A value with a mistake becomes broken."""
        value = node.value
        self.spend(node, 1, len(value) if isinstance(value, str) else 0)
        try:
            if isinstance(value, str):
                return self._text(node, bindings) if "${{" in value else node
            if isinstance(value, list):
                return node.with_value([self.substitute(item, bindings) for item in value])
            if isinstance(value, dict) and "$file" in value:
                return self._file(node, bindings)
            if isinstance(value, dict):
                entries = self.with_names(node, bindings).items()
                return node.with_value({name: self.substitute(inner, bindings) for name, inner in entries})
        except TooLarge:
            raise
        except Mistake as mistake:
            self._report.record(mistake)
            return node.broken()
        return node

    def with_names(self, mapping: Node, bindings: Bindings) -> dict[str, Node]:
        """Returns a mapping's entries, with the references in its keys replaced."""
        entries: dict[str, Node] = {}
        for name, value in mapping.value.items():
            if "${{" in name and value.key:
                key = self.substitute(value.key.with_value(name), bindings)
                if not key.is_scalar:
                    if key.value is not Broken:
                        self._report.add(value.key_span, "wrong-type", f"a key must be text, not {key.describe()}")
                    continue
                name = key.text
            if entries.setdefault(name, value) is not value:
                first = Note(entries[name].key_span, "first written here")
                self._report.add(value.key_span, "duplicate-key", f"{quoted(name)} is written twice", notes=(first,))
        return entries

    def _text(self, node: Node, bindings: Bindings) -> Node:
        """Replaces the references in a text. A reference that is the whole text keeps its value's type."""
        whole = _REFERENCE.fullmatch(node.value)
        if whole and whole[1] is not None and not isinstance(node, FileText):
            return self._whole_value(node, self._look_up(node, whole, bindings))
        pieces, copied_up_to = [], 0
        for match in _REFERENCE.finditer(node.value):
            replacement = node.with_value("${{") if match[0] == "$${{" else self._look_up(node, match, bindings)
            if replacement.value is Broken:
                return node.broken()
            if not replacement.is_scalar:
                message = f"{quoted(match[0])} is {replacement.describe()}, which cannot be part of a text"
                raise Mistake(node.span_of(match[0]), "invalid-reference", message)
            self.spend(node, 0, len(replacement.text))
            pieces += [node.value[copied_up_to : match.start()], replacement.text]
            copied_up_to = match.end()
        text = "".join(pieces) + node.value[copied_up_to:]
        return type(node)(text, node.source, node.start, node.end, None, node.key)

    def _whole_value(self, place: Node, referenced: Node) -> Node:
        """Returns a referenced value, positioned at the reference, and counts it towards the workflow's size."""
        level, depth = [referenced], 0
        while level:
            self.spend(place, len(level), sum(len(node.value) for node in level if isinstance(node.value, str)))
            level, depth = [child for node in level for child in node.children()], depth + 1
        if depth > limits.NESTING:
            raise TooLarge(place.span, "limit", f"values are nested more than {limits.NESTING} deep")
        if isinstance(referenced, FileText):
            return FileText(referenced.value, referenced.source, referenced.start, referenced.end, None, place.key)
        return Node(referenced.value, place.source, place.start, place.end, referenced.plain, place.key)

    @staticmethod
    def _look_up(node: Node, match: re.Match[str], bindings: Bindings) -> Node:
        """Returns the value that one matched reference names."""
        path = _PATH.fullmatch(match[1] or "")
        if not path:
            advice = "write ${{ vars.NAME }}, ${{ inputs.NAME }} or ${{ each }}; $${{ writes the characters themselves"
            raise Mistake(node.span_of(match[0]), "invalid-reference", f"{quoted(match[0])} is not a reference", advice)
        root, *fields = path[1].split(".")
        current, advice = bindings.get(root), _WHERE_DEFINED[root]
        for field in fields:
            if current is None or current.value is Broken:
                break
            if current.get(field) is None and current.value:
                if isinstance(current.value, dict):
                    advice = suggest(field, current.value)
                else:
                    advice = f"it is {current.describe()}"
            current = current.get(field)
        if current is None:
            raise Mistake(node.span_of(match[0]), "unknown-variable", f"{quoted(path[1])} is not defined", advice)
        return current

    def _file(self, node: Node, bindings: Bindings) -> Node:
        """Returns the text of the file that `{$file: PATH}` names, with its references replaced."""
        for name, extra in node.value.items():
            if name != "$file":
                raise Mistake(extra.key_span, "unknown-key", f"'$file' stands alone, but has {quoted(name)} beside it")
        path = self.substitute(node.value["$file"], bindings)
        if path.value is Broken:
            return node.broken()
        if not path.is_scalar:
            raise Mistake(path.span, "wrong-type", f"'$file' must be a path, but is {path.describe()}")
        source = self._folder.read_beside(path.text, path.span)
        source = Source(source.path, source.text, (Note(path.span, "read here"), *path.source.via))
        return self.substitute(FileText.whole_file(Span(source), source.text, node.key), bindings)
