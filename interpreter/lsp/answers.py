"""Converts the language service's answers about one version of an open file to the protocol's types."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import get_args

from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from .. import Span, escaping
from ..service import Document, Fault
from ..syntax.highlight import Colour

_COLOURS: dict[Colour, str] = {
    "comment": "comment",
    "doc": "comment",
    "text": "string",
    "number": "number",
    "dice": "type",
    "modifier": "macro",
    "keyword": "keyword",
    "function": "function",
    "label": "property",
    "operator": "operator",
}
_TOKEN_TYPES = list(dict.fromkeys(map(_COLOURS.__getitem__, get_args(Colour))))
LEGEND = types.SemanticTokensLegend(_TOKEN_TYPES, ["documentation"])
_COMPLETIONS = {
    "rule": types.CompletionItemKind.Function,
    "function": types.CompletionItemKind.Function,
    "ruleset": types.CompletionItemKind.Module,
    "variable": types.CompletionItemKind.Variable,
    "parameter": types.CompletionItemKind.Variable,
    "field": types.CompletionItemKind.Field,
    "modifier": types.CompletionItemKind.Operator,
    "keyword": types.CompletionItemKind.Keyword,
}
_SYMBOLS = {
    "rule": types.SymbolKind.Function,
    "let": types.SymbolKind.Constant,
    "input": types.SymbolKind.Variable,
    "use": types.SymbolKind.Module,
    "example": types.SymbolKind.Event,
}
_LONGEST_HEADING = 400


class Positions:
    """Converts between offsets and the protocol's positions, whose columns count the client's code units.

    The text's line ends must all be `\\n`. `mark` is a byte order mark that the editor has before the text.
    pygls has such a conversion, but it also ends a line at a form feed or U+2028, which no editor does.
    """

    def __init__(self, text: str, codec: PositionCodec, mark: str = "") -> None:
        self._margin = codec.client_num_units(mark)
        self._starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self._units: Sequence[int] = range(len(text) + 1)  # the code units before each offset
        if not text.isascii():
            widths = {character: codec.client_num_units(character) for character in set(text)}
            self._units = [0, *accumulate(map(widths.__getitem__, text))]

    def offset(self, position: types.Position) -> int:
        """The offset of a position. A position past the end of its line, or of the text, means that end."""
        if position.line >= len(self._starts) - 1:
            return self._starts[-1] - 1
        start, following = self._starts[position.line : position.line + 2]
        column = position.character - (0 if start else self._margin)
        return bisect_left(self._units, self._units[start] + column, start, following - 1)

    def locate(self, offset: int) -> tuple[int, int]:
        """The line and the column, both from 0."""
        line = bisect_right(self._starts, offset) - 1
        return line, self._units[offset] - self._units[self._starts[line]] + (0 if line else self._margin)

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(types.Position(*self.locate(start)), types.Position(*self.locate(end)))


class OpenFile:
    """One version of a file that the editor has open. Each method answers one kind of request."""

    def __init__(self, uri: str, version: int | None, document: Document, codec: PositionCodec) -> None:
        self.uri, self.version, self.document, self._codec = uri, version, document, codec

    @cached_property
    def positions(self) -> Positions:
        mark = "\ufeff" if self.document.text.startswith("\ufeff") else ""
        return Positions(self.document.source.text, self._codec, mark)

    def _location(self, span: Span | None) -> types.Location | None:
        if span is None:
            return None
        if self.document.holds(span):
            return types.Location(self.uri, self.positions.range(span.start, span.end))
        uri = span.source.path and from_fs_path(span.source.path)
        range = Positions(span.source.text, self._codec).range(span.start, span.end)
        return types.Location(uri, range) if uri else None

    def diagnostics(self, faults: Iterable[Fault]) -> list[types.Diagnostic]:
        return [
            types.Diagnostic(
                self.positions.range(fault.start, fault.end),
                fault.message,
                types.DiagnosticSeverity.Error if fault.is_error else types.DiagnosticSeverity.Warning,
                code=fault.code,
                source="dicelang",
                related_information=[types.DiagnosticRelatedInformation(cause, "It arose here.")]
                if (cause := self._location(fault.cause))
                else None,
            )
            for fault in faults
        ]

    def completions(self, position: types.Position) -> types.CompletionList:
        start, offered = self.document.completions(offset := self.positions.offset(position))
        typed = self.positions.range(start, offset)
        items = [
            types.CompletionItem(
                each.text.rstrip(),
                kind=_COMPLETIONS[each.kind],
                detail=escaping.shorten(each.detail, _LONGEST_HEADING) or each.kind,
                documentation=each.doc or None,
                sort_text=f"{place:06}",
                text_edit=types.TextEdit(typed, each.text),
            )
            for place, each in enumerate(offered)
        ]
        return types.CompletionList(is_incomplete=True, items=items)  # so the client asks again at each key

    def signature(self, position: types.Position) -> types.SignatureHelp | None:
        found = self.document.signature(self.positions.offset(position))
        if found is None:
            return None
        label, parameters, end = Positions(found.label, self._codec), [], found.label.find("(")
        for written in found.parameters:
            start = found.label.index(written, end)
            end = start + len(written)
            parameters.append(types.ParameterInformation((label.locate(start)[1], label.locate(end)[1])))
        # Without an active parameter, a client would mark the first.
        marked = None if found.active is None else parameters
        signature = types.SignatureInformation(found.label, found.doc or None, marked)
        return types.SignatureHelp([signature], 0, found.active)

    def hover(self, position: types.Position, odds: tuple[Span, str] | None) -> types.Hover | None:
        """The word's meaning and the odds, all escaped, since a stranger's doc could load an image."""
        parts, span = [], None
        if word := self.document.describe(self.positions.offset(position)):
            parts, span = [_code(word.heading), *map(_prose, word.doc.split("\n\n"))], word.span
        if odds:
            span, chart = odds
            parts.append(escaping.fenced(f"{escaping.plain(span.excerpt())}\n{chart}"))
        if span is None:
            return None
        contents = types.MarkupContent(types.MarkupKind.Markdown, "\n\n".join(filter(None, parts)))
        return types.Hover(contents, self.positions.range(span.start, span.end))

    def definition(self, position: types.Position) -> types.Location | None:
        return self._location(self.document.definition(self.positions.offset(position)))

    def symbols(self) -> list[types.DocumentSymbol]:
        return [
            types.DocumentSymbol(
                symbol.name.strip() or symbol.kind,
                _SYMBOLS[symbol.kind],
                range=self.positions.range(symbol.start, symbol.end),
                selection_range=self.positions.range(symbol.span.start, symbol.span.end),
                detail=symbol.heading if symbol.kind == "rule" else symbol.kind,
            )
            for symbol in self.document.symbols()
        ]

    def colours(self) -> types.SemanticTokens:
        """The semantic tokens. Each is five numbers, and its position is relative to the token before."""
        data: list[int] = []
        last_line = last_column = 0
        for start, end, kind in self.document.colours():
            line, column = self.positions.locate(start)
            data += line - last_line, column - last_column if line == last_line else column
            length = self.positions.locate(end)[1] - column
            data += length, _TOKEN_TYPES.index(_COLOURS[kind]), int(kind == "doc")
            last_line, last_column = line, column
        return types.SemanticTokens(data)

    def formatting(self) -> list[types.TextEdit]:
        text = self.document.formatted()
        whole = types.Range(types.Position(0, 0), self.positions.range(0, len(self.document.source.text)).end)
        return [] if text == self.document.text else [types.TextEdit(whole, text)]


def _code(text: str) -> str:
    return escaping.fenced(escaping.plain(escaping.shorten(text, _LONGEST_HEADING)))


def _prose(paragraph: str) -> str:
    """A doc's paragraph as Markdown. Its `code` spans are kept, and all other markup is escaped."""
    pieces = " ".join(paragraph.split()).split("`")
    if len(pieces) % 2 == 0 or not all(pieces[1:-1]):
        return escaping.markdown("`".join(pieces))
    marked = [f"`{escaping.plain(each)}`" if place % 2 else _words(each) for place, each in enumerate(pieces)]
    return "".join(marked)


def _words(text: str) -> str:
    """Escapes words from the middle of a line, where a leading space needs no escape."""
    return (" " if text[:1].isspace() else "") + escaping.markdown(text.lstrip())
