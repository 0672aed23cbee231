"""Cuts half-typed source into tokens for an editor, and gives each token its colour."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Literal

from ..source import Source, Span
from .grammars import Token
from .parser import OPENERS, grammar, lex
from .vocabulary import EXPLOSION_WORDS, RESERVED, RUN_WORDS, STATEMENT_WORDS, fold

Colour = Literal[
    "comment", "doc", "text", "number", "dice", "modifier", "keyword", "function", "label", "operator"
]

_TERMINALS: dict[Colour, str] = {
    "text": "QUOTE QUOTE_CLOSE CHARACTERS CURLY_QUOTE CURLY_CLOSE CURLY_CHARACTERS",
    "number": "NUMBER GLUED_NUMBER",
    "dice": "D GLUED_D GLUED_K NAMED_SIDES SHORT_WITH_DEFAULT SHORT_WITH_VALUE SHORT_REROLL SHORT_EXPLOSION",
    "keyword": "TRUTH SAY CHOOSE RULE_VALUE " + " ".join(RESERVED).upper(),
    "label": "LABEL",
    "operator": "PLUS MINUS TIMES COMPARE TEST_OPERATOR GLUED_OPERATOR ASSIGN ADD_ASSIGN DOTS",
}
_COLOURS = {terminal: colour for colour, terminals in _TERMINALS.items() for terminal in terminals.split()}
# Maps each terminal that can continue a short form such as `r<-1` to the terminals that it may follow there.
_IN_SHORT_FORM = {
    "GLUED_OPERATOR": ("SHORT_REROLL", "SHORT_EXPLOSION"),
    "MINUS": ("SHORT_REROLL", "GLUED_OPERATOR"),
    "NUMBER": ("GLUED_K", "GLUED_OPERATOR", "MINUS"),
}
_COMMENT = re.compile("#.*")
NO_TOKEN = Token.of("NOTHING", "", Span(Source(""), 0, 0))


def _all_but(pattern: str) -> set[str]:
    return {name for name in grammar().patterns if not re.fullmatch(pattern, name)}


_IN_QUOTES = {
    "QUOTE": {"CHARACTERS", "HOLE_OPEN", "QUOTE_CLOSE"},
    "CURLY_QUOTE": {"CURLY_CHARACTERS", "HOLE_OPEN", "CURLY_CLOSE"},
}
_NEEDS_THE_PARSER = (
    ".*CHARACTERS|(QUOTE|CURLY)_CLOSE|(HOLE|RECORD|FACES|GLUED|INDEX|BRANCH)_OPEN|NAMED_SIDES|ZEROS|NO_ARGUMENTS"
    "|.*WORD|REPEAT|ROLLING|CHOOSING|WITHIN|ON|ONCE|MEMBERSHIP"
)
_BEFORE_VALUE = _all_but(f"{_NEEDS_THE_PARSER}|LABEL|GLUED_.*|SHORT_.*")
_AFTER_VALUE = _all_but(f"{_NEEDS_THE_PARSER}|LIST_OPEN")
_AFTER_PATH = {*_AFTER_VALUE, "INDEX_OPEN"}
_SIDES = {"NAMED_SIDES", "GLUED_NUMBER", "OPEN", "BLOCK_OPEN"}
_ENDS_VALUE = grammar().patterns.keys() - _all_but("NAME.*|FIELD|TRUTH|LABEL|.*NUMBER|.*CLOSE|SHORT_.*")


def ends_value(token: Token) -> bool:
    return token.type in _ENDS_VALUE


def tokenise(text: str) -> Iterator[Token]:
    """The tokens of any source, however wrong or unfinished, without spaces and comments.

    Without the parser, only the previous token tells what can come next. So outside quotes every `{` is a
    `BLOCK_OPEN`, every `(` an `OPEN`, and every unreserved word a `NAME`.
    """
    source = Source(text)
    nesting: list[str] = []  # the open quotes and brackets
    expected = [_BEFORE_VALUE]
    text, folded = source.text, fold(source.text)
    for terminal, start, end in lex(text, folded, expected):
        token = Token.of(terminal, text if "HOLE_OPEN" in expected[0] else folded, Span(source, start, end))
        yield token
        ends_path = token.type in ("NAME", "FIELD") or (token == "]" and nesting[-1:] == ["INDEX_OPEN"])
        if token.type in OPENERS or token.type in _IN_QUOTES:
            nesting.append(token.type)
        elif nesting and (token.type.endswith("CLOSE") or (token == "\n" and nesting[-1] in _IN_QUOTES)):
            nesting.pop()
        if nesting and nesting[-1] in _IN_QUOTES:
            expected[0] = _IN_QUOTES[nesting[-1]]
        elif token.type in ("D", "GLUED_D"):
            expected[0] = _SIDES
        elif ends_path:
            expected[0] = _AFTER_PATH
        else:
            expected[0] = _AFTER_VALUE if ends_value(token) else _BEFORE_VALUE


def colours(text: str) -> list[tuple[int, int, Colour]]:
    """The start, end and colour of each coloured part of any source, in order and without overlap."""
    # `Source` would remove these characters, and so shift every offset after them.
    text = re.sub("^\ufeff", " ", text).replace("\r", "\n")
    parts: list[tuple[int, int, Colour]] = []
    folded, position, before, colour = fold(text), 0, NO_TOKEN, None
    for token, after in pairwise(chain(tokenise(text), [NO_TOKEN])):
        if colour := _colour_of(token, before, colour, after):
            start = token.span.start + 1 if token.type == "FIELD" else token.span.start
            parts += _comments(folded, position, start)
            if parts and parts[-1][1:] == (start, colour):
                start = parts.pop()[0]
            position = token.span.end
            parts.append((start, position, colour))
        before = token
    return [*parts, *_comments(folded, position, len(text))]


def _comments(folded: str, start: int, end: int) -> Iterator[tuple[int, int, Colour]]:
    """The comments between two coloured parts. No text or label lies there, so every `#` opens a comment."""
    for found in _COMMENT.finditer(folded, start, end):
        yield *found.span(), "doc" if found[0].startswith("##") else "comment"


def _colour_of(token: Token, before: Token, colour_before: Colour | None, after: Token) -> Colour | None:
    if token.type == "NAME" and after.type != "COLON" and _stands_for_a_word(token, before, colour_before):
        return "modifier" if token in RUN_WORDS else "keyword"
    if token.type in ("NAME", "FIELD"):
        return "function" if after.type == "OPEN" or before.type == "RULE" else None
    if token.type == "NUMBER" and after.type in ("GLUED_D", "GLUED_K"):
        return "dice"
    if colour_before == "dice" and (
        token.type == "GLUED_NUMBER" or before.type in _IN_SHORT_FORM.get(token.type, ())
    ):
        return "dice"
    if after.type == "COLON" and token.type not in ("ELSE", "TRUTH") and token.type.lower() in RESERVED:
        return None  # a record's field may have any name
    return _COLOURS.get(token.type)


def _stands_for_a_word(name: Token, before: Token, colour_before: Colour | None) -> bool:
    """Whether a name is a keyword or modifier here.

    An unreserved word, such as `count`, is special only where no name could stand.
    """
    if name in ("highest", "lowest") and before in ("keep", "drop", "for") and colour_before:
        return True
    if name == "break":
        return before.type in ("BLOCK_OPEN", "NEWLINE", "SEMICOLON", "THEN", "ELSE", "COLON")
    awaits_value = colour_before == "modifier" and before not in (*EXPLOSION_WORDS, "once")
    follows_value = ends_value(before) and not awaits_value and before != "within"
    return follows_value and name in (*RUN_WORDS, *STATEMENT_WORDS)
