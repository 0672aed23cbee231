"""Finds what a text defines, where each name is visible, and where its calls are.

Half-typed text has no tree, so this reads the lexer's tokens. A test compares it with the parser's trees.
In this package, a *place* is an index into `Outline.tokens`, and an *offset* counts characters.
"""

import re
from bisect import bisect_right
from collections import Counter
from functools import lru_cache
from typing import Literal

from attrs import Factory, define

from ..source import Source, Span
from ..syntax.grammars import Token
from ..syntax.highlight import NO_TOKEN, tokenise
from ..syntax.parser import CLOSERS, CONTINUATION, NEEDS_MORE, OPENERS, doc_above, script_doc
from ..syntax.vocabulary import fold, normal_name

SymbolKind = Literal["rule", "let", "input", "use", "example", "parameter", "for", "choose"]

_DECLARATIONS = ("rule", "input", "use", "example")
_NEEDS_MORE = {*NEEDS_MORE, "GLUED_OPERATOR"}  # without the parser, the `=` of `x=` is a `GLUED_OPERATOR`
_OPENER_OF = {")": "(", "]": "[", "}": "{"}
_LONGEST_HEADING = 200  # tokens


@define(eq=False)
class Symbol:
    """A definition, which is written from `start` to `end`. `span` covers only its name."""

    kind: SymbolKind
    name: str
    span: Span
    start: int
    end: int
    heading: str = ""  # a rule's signature, or the start of any other definition
    doc: str = ""
    scope: tuple[int, int] = (0, -1)  # where a local name is visible
    parameters: list["Symbol"] = Factory(list)
    fields: list[str] = Factory(list)  # if its value is a written record, that record's fields
    target: tuple[str, bool] = ("", False)  # what a `use` asks for, and whether that is a path


@define(eq=False)
class Bracket:
    """A pair of brackets. An unclosed pair ends where it must have closed. `place` is its opener's token."""

    place: int
    start: int
    end: int = -1
    commas: list[int] = Factory(list)
    keywords: list[Token] = Factory(list)  # the names before an `=`
    is_record: bool = False
    rule: Symbol | None = None  # the rule whose parameters the brackets hold
    holder: Symbol | None = None  # the definition whose value starts with these brackets
    # The rest is used only while the brackets' contents are read.
    awaits_arms: bool = False  # whether a `match` has begun, and its `{` is still to come
    statement: Symbol | None = None  # the definition that has not yet ended
    locals: list[Symbol] = Factory(list)


def name_of(token: Token) -> str:
    return normal_name(token.span.text.removeprefix("."))


class Outline:
    """`symbols` are the top-level definitions, and `locals` all others. `fields` counts field names."""

    def __init__(self, source: Source) -> None:
        self.source, self._folded = source, fold(source.text)
        self.tokens = list(tokenise(source.text))
        self.symbols: list[Symbol] = []
        self.locals: list[Symbol] = []
        self.brackets: list[Bracket] = []
        self.fields = Counter[str]()
        self.keys: set[int] = set()  # the places of the tokens that name a record's entries
        self._open = [Bracket(-1, 0)]
        self._depths = dict.fromkeys("([{", 0)
        for place, token in enumerate(self.tokens):
            self._read(place, token)
        self._close_all(len(self.tokens))

    @property
    def doc(self) -> str:
        """The `##` lines that head the whole text."""
        first = next((symbol.start for symbol in self.symbols[:1] if symbol.doc), None)
        return script_doc(self.source, self._folded, first)

    def token(self, place: int) -> Token:
        return self.tokens[place] if 0 <= place < len(self.tokens) else NO_TOKEN

    def place_at(self, offset: int) -> int:
        """The place of the last token that starts at the offset or before it."""
        return bisect_right(self.tokens, offset, key=lambda token: token.span.start) - 1

    def around(self, offset: int) -> list[Bracket]:
        """The brackets that hold the offset, innermost first."""
        return [bracket for bracket in reversed(self.brackets) if bracket.start <= offset <= bracket.end]

    def visible(self, offset: int) -> list[Symbol]:
        """The definitions that a name at the offset could mean, innermost and latest first."""
        found = [each for each in self.locals if each.scope[0] <= offset <= each.scope[1]]
        found = [each for each in reversed(found) if not each.start <= offset <= each.end]
        named = [each for each in self.symbols if each.kind != "example"]
        above = [each for each in reversed(named) if each.end < offset]
        return [*found, *above, *(each for each in named if each.end >= offset)]

    def _read(self, place: int, token: Token) -> None:
        inner, kind = self._open[-1], token.type
        if kind in OPENERS:
            self._enter(place, token)
        elif kind in CLOSERS:
            self._leave(place, _OPENER_OF[token])
        elif kind == "SEMICOLON" or (kind == "NEWLINE" and self._ends_statement(place)):
            self._finish(inner, place)
        elif kind == "COMMA":
            inner.commas.append(token.span.start)
            if inner.rule:
                self._finish(inner, place)
        elif kind == "FIELD" and self.token(place + 1) != "(":
            self.fields[name_of(token)] += 1
        elif token[0].isalpha() or token[0] == "_":
            self._read_word(place, token, inner)

    def _read_word(self, place: int, token: Token, inner: Bracket) -> None:
        after = self.token(place + 1)
        if after.type == "COLON" and inner.is_record:
            self.keys.add(place)
            self.fields[name_of(token)] += 1
            if inner.holder:
                inner.holder.fields.append(name_of(token))
        elif token.type == "NAME" and inner.rule and not inner.statement:
            start = place - (self.token(place - 1).type == "ROLL")
            inner.rule.parameters.append(self._define("parameter", start, token))
        elif token.type == "NAME" and after == "=":
            inner.keywords.append(token)
        elif token.type == "MATCH":
            inner.awaits_arms = True
        elif token.type == "IF" and self.token(inner.place) == "[":
            self._finish(inner, place)
        elif token.type in ("FOR", "CHOOSE") and after.type == "NAME" and self.token(place + 2) == "in":
            self._define("for" if token.type == "FOR" else "choose", place, after)
        elif token.type == "LET" and after.type == "NAME":
            if self._opens_line(token) and not self._depths["{"]:
                self._close_all(place)
            self._define("let", place, after)
        elif token in _DECLARATIONS and "CHARACTERS" not in token.type:
            self._declare(place, token, after)

    def _declare(self, place: int, token: Token, after: Token) -> None:
        """Reads a declaration. An unindented one is at the top level, even if a bracket above is unclosed."""
        before = self.token(place - 1).type
        starts_statement = len(self._open) == 1 and before in ("NOTHING", "NEWLINE", "SEMICOLON")
        if not (self._opens_line(token) or (starts_statement and not self._open[0].statement)):
            return
        if after.type == "NAME" and token != "example":
            self._close_all(place)
            kind: SymbolKind = "rule" if token == "rule" else "input" if token == "input" else "use"
            symbol = self._define(kind, place, after)
            symbol.target, place = (symbol.name, False), place + 2
        elif token in ("use", "example") and "CHARACTERS" in (quoted := self.token(place + 2)).type:
            self._close_all(place)
            symbol = self._define("use" if token == "use" else "example", place, quoted)
            text = normal_name(re.sub(r"\\(.)", r"\1", quoted.span.text))
            stem = text.replace("\\", "/").rpartition("/")[2].removesuffix(".dice")
            symbol.name, symbol.target, place = stem if token == "use" else text, (text, True), place + 4
        else:
            return
        if self.token(place).type == "AS" and (alias := self.token(place + 1)).type == "NAME":
            symbol.name, symbol.span = name_of(alias), self._span(alias)

    def _opens_line(self, token: Token) -> bool:
        return self._folded[token.span.start - 1] == "\n"

    def _span(self, token: Token) -> Span:
        return Span(self.source, token.span.start, token.span.end)

    def _define(self, kind: SymbolKind, place: int, name: Token) -> Symbol:
        inner, first = self._open[-1], self._span(self.tokens[place])
        self._finish(inner, place)
        symbol = inner.statement = Symbol(kind, name_of(name), self._span(name), first.start, name.span.end)
        if kind in ("rule", "let", "input") and self.token(place - 1).type in ("NEWLINE", "NOTHING"):
            symbol.doc = doc_above(first, self._folded)
        is_local = len(self._open) > 1 or kind in ("for", "choose")
        (self.locals if is_local else self.symbols).append(symbol)
        if is_local and kind != "parameter":
            inner.locals.append(symbol)
        return symbol

    def _ends_statement(self, place: int) -> bool:
        """Whether the parser would take this line end for the end of a statement."""
        inner, before, end = self._open[-1], self.token(place - 1), self.tokens[place].span.end
        if self.token(inner.place) in ("(", "[") or before.type in _NEEDS_MORE:
            return False
        if (symbol := inner.statement) and self.token(place + 1) == "{":  # that may open the symbol's block
            ends_heading = symbol.kind == "rule" and before.span.end == symbol.end
            if ends_heading or (symbol.kind in ("example", "for") and before != "}"):
                return False
        return not CONTINUATION.match(self._folded, end)

    def _enter(self, place: int, token: Token) -> None:
        outer, bracket = self._open[-1], Bracket(place, token.span.end)
        symbol, before = outer.statement, self.token(place - 1)
        if symbol and symbol.kind == "rule" and token == "(" and before.span.end == symbol.span.end:
            bracket.rule = symbol
        elif token.type == "BLOCK_OPEN" and outer.awaits_arms and before.type != "MATCH":
            outer.awaits_arms = False
        elif token.type == "BLOCK_OPEN":
            first = place + 1 + (self.token(place + 1).type == "NEWLINE")
            bracket.is_record = self.token(first + 1).type == "COLON"
            if symbol and before == "=":
                bracket.holder = symbol
            is_loop = symbol and symbol.kind == "for" and self.token(outer.place) != "["
            if is_loop and not bracket.is_record and before.type not in ("D", "GLUED_D"):
                self._finish(outer, place)
                bracket.locals.append(outer.locals.pop())  # a loop's name belongs to its body
        self._open.append(bracket)
        self._depths[token] += 1
        self.brackets.append(bracket)

    def _leave(self, place: int, opener: str) -> None:
        """Reads a closer. It also closes any unclosed bracket inside, but only `}` can close a `{`."""
        if self._depths[opener] and (opener == "{" or self.token(self._open[-1].place) != "{"):
            while self._close(place) != opener:
                pass

    def _close(self, place: int) -> str:
        """Ends the innermost bracket at this token, and gives its opener."""
        bracket = self._open.pop()
        self._finish(bracket, place)
        if bracket.rule:
            bracket.rule.end = self._offset(place) + 1
        self._depths[opener := self.tokens[bracket.place]] -= 1
        self._end_scopes(bracket, place)
        return opener

    def _close_all(self, place: int) -> None:
        while len(self._open) > 1:
            self._close(place)
        self._finish(self._open[0], place)
        self._end_scopes(self._open[0], len(self.tokens))

    def _end_scopes(self, bracket: Bracket, place: int) -> None:
        bracket.end = self._offset(place)
        is_comprehension = self.token(bracket.place) == "["  # its item is written before its names
        for symbol in bracket.locals:
            symbol.scope = bracket.start if is_comprehension else symbol.start, bracket.end
        bracket.locals = []

    def _offset(self, place: int) -> int:
        return self.tokens[place].span.start if place < len(self.tokens) else len(self._folded)

    def _finish(self, bracket: Bracket, place: int) -> None:
        """Ends the definition that is open in the bracket, before this token."""
        if (symbol := bracket.statement) is None:
            return
        bracket.statement, first = None, self.place_at(symbol.start)
        last = place - 1 - (self.tokens[place - 1].type == "NEWLINE")
        symbol.end = self.tokens[last].span.end
        for parameter in symbol.parameters:
            parameter.scope = parameter.start, self._offset(place)
        if symbol.kind == "rule":
            listed = ", ".join(parameter.heading for parameter in symbol.parameters)
            symbol.heading = f"{symbol.name}({listed})" if listed else symbol.name
        else:
            symbol.heading = self._on_one_line(first, min(last, first + _LONGEST_HEADING))
            symbol.heading += "..." if last > first + _LONGEST_HEADING else ""
        if self.tokens[last].type in _NEEDS_MORE:  # the cursor may be in its missing value
            symbol.end = max(symbol.end, self._offset(last + 1))

    def _on_one_line(self, first: int, last: int) -> str:
        """These tokens as they are written, without comments and line ends."""
        written, end = "", self.tokens[first].span.start
        for token in self.tokens[first : last + 1]:
            if token.type != "NEWLINE":
                written += (" " if token.span.start > end else "") + token.span.text
                end = token.span.end
        return written


def outline_of(source: Source) -> Outline:
    """A cached outline, for a ruleset that the edited text uses. Such a ruleset seldom changes."""
    return _outline_of(source, source.path, source.root)


@lru_cache(maxsize=32)
def _outline_of(source: Source, *_location: str | None) -> Outline:
    return Outline(source)
