"""Converts between dagspec's positions and those of the protocol.

Ours count characters from 1, and lines as YAML does. The protocol counts from 0, in the units that the editor has
chosen, and only a line feed or a carriage return ends its lines.
"""

from __future__ import annotations

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from lsprotocol import types
from pygls.workspace import PositionCodec

from dagspec.diagnostics import Edit, Source, Span
from dagspec.diagnostics.model import LINE_END


class Positions:
    """Converts positions for one editor, which may count columns in UTF-8, UTF-16 or UTF-32 units."""

    def __init__(self, codec: PositionCodec) -> None:
        self._units = codec.client_num_units

    def position(self, source: Source, line: int, column: int) -> types.Position:
        offset = _offset_of(source, line, column)
        _, starts = _line_starts(source.text)
        index = bisect_right(starts, offset) - 1
        return types.Position(index, self._units(source.text[starts[index] : offset]))

    def range_of(self, span: Span) -> types.Range:
        source, line, column, width = span
        return types.Range(self.position(source, line, column), self.position(source, line, column + width))

    def text_edit(self, edit: Edit) -> types.TextEdit:
        source, line, column, _ = edit.span
        return types.TextEdit(
            types.Range(self.position(source, line, column), self.position(source, *edit.end)), edit.text
        )

    def span_at(self, source: Source, position: types.Position) -> Span:
        """Returns the empty span at the editor's position."""
        _, starts = _line_starts(source.text)
        if position.line >= len(starts):
            return source.span_at(len(source.text), 0)
        line = source.text[starts[position.line] :].partition("\n")[0]
        characters = bisect_right(list(accumulate(map(self._units, line))), position.character)
        return source.span_at(starts[position.line] + characters, 0)


def _offset_of(source: Source, line: int, column: int) -> int:
    """Returns the index into the text. A place past the end of its line counts as that end."""
    starts, _ = _line_starts(source.text)
    if line > len(starts):
        return len(source.text)
    return starts[line - 1] + min(column - 1, len(source.line(line)))


def touches(span: Span, cursor: Span) -> bool:
    """Tells whether the cursor stands in the span, or at either end of it."""
    is_on_its_line = (span.source.path, span.line) == (cursor.source.path, cursor.line)
    return is_on_its_line and span.column <= cursor.column <= span.column + span.width


@lru_cache(maxsize=16)
def _line_starts(text: str) -> tuple[list[int], list[int]]:
    """Returns where each line begins: as YAML counts them, and as an editor does."""
    ends = list(LINE_END.finditer(text))
    return [0, *(end.end() for end in ends)], [0, *(end.end() for end in ends if end[0] == "\n")]
