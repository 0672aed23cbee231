"""Lays source out in the one standard way, for `dicelang fmt` and for editors.

The formatter rewrites only the gaps between the parser's tokens, so each roll keeps its spelling. The
writer's line breaks stay, except at brackets and commas. The AST tells whether a sign is unary or binary, and
how far a line is indented.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby, pairwise

import attrs

from ..errors import DiceError, quote
from ..escaping import display_width
from ..limits import Limits, collector_paused
from ..source import Source
from . import nodes
from .nodes import Node
from .parser import BLOCK_OPENERS, CLOSERS, OPENERS, Lexeme, parse
from .vocabulary import MEMBERSHIPS, fold

_INDENT = "  "
_WIDEST_ALIGNED = 80  # a wider line of code does not push its neighbours' comments to the right
_OPENERS = OPENERS - {"INDEX_OPEN"}  # an index is one token here
_NO_SPACE_AFTER = {*(_OPENERS - BLOCK_OPENERS), "D", "GLUED_D", "GLUED_OPERATOR", "SHORT_REROLL", "DOTS"}
_NO_SPACE_BEFORE = {
    *("GLUED_D", "GLUED_K", "GLUED_NUMBER", "GLUED_OPEN", "GLUED_OPERATOR"),
    *("SHORT_WITH_DEFAULT", "SHORT_WITH_VALUE", "SHORT_REROLL"),
    *("FIELD", "INDEX_OPEN", "NO_ARGUMENTS", "DOTS", "COMMA", "COLON", "SEMICOLON"),
}
_CALLED = {"NAME", "FIELD", "INDEX_OPEN", "REPEAT"}
_BEFORE_VALUE = {"ASSIGN", "ADD_ASSIGN", "THEN", "ELSE", "COLON"}
# Maps each opener whose contents are copied verbatim to its closer. An index is copied because it may turn
# out to be a label, whose words are shown as typed.
_COPIED = {"QUOTE": "QUOTE_CLOSE", "CURLY_QUOTE": "CURLY_CLOSE", "INDEX_OPEN": "LIST_CLOSE"}
_LEAVES = (nodes.Name, nodes.Number, nodes.Text)
_FRACTION = re.compile(r"-?[0-9.]+/[0-9.]+")
_REST_OF_LINE = re.compile(r"[^#\n]*(.*)\n")


@collector_paused()
def format_source(text: str, name: str | None = None, limits: Limits | None = None) -> str:
    """The text in the standard layout, with its own byte order mark and kind of line end.

    Raises a `DiceError`, which cites `name`, if the text does not parse.
    """
    source, limits, lexemes = Source(text, name), limits or Limits(), list[Lexeme]()
    script = parse(source, limits, lexemes)
    formatted = _printed(_Layout(script, lexemes).lines())
    if formatted != source.text:
        _check_meaning(script, formatted, limits)
    line_end = re.search(r"\r\n?|\n", text)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    return mark + formatted.replace("\n", line_end[0] if line_end else "\n")


def _check_meaning(script: nodes.Script, formatted: str, limits: Limits) -> None:
    """Raises an error unless the formatted text parses to the same AST.

    The lexer tells the keywords `while` and `rule` from names by the rest of their line, which formatting can
    change.
    """
    try:
        again = parse(Source(formatted), limits)
    except DiceError:
        again = None
    if script != again:
        hint = "Look for an invisible character, or for a very long `while` condition that opens with a sign."
        what = quote(name[-60:]) if (name := script.span.file) else "this"
        raise DiceError(f"The standard layout would change what {what} means.", hint=hint)


@attrs.define(eq=False)
class _LaidToken:
    kind: str
    start: int
    end: int
    bracket: "_LaidToken | None"  # the innermost bracket around the token; for a closer, its opener
    # One entry for each line end since the previous token: that line's comment, or "".
    breaks: tuple[str, ...]
    follows: str  # the kind of the previous token
    is_spread: bool = False  # whether it is a bracket whose contents have lines of their own
    level: int = 0  # the indentation of its line


@attrs.define
class _CodeLine:
    level: int
    code: str = ""
    comment: str = ""  # a comment beside code may have several lines


class _Layout:
    def __init__(self, script: nodes.Script, lexemes: list[Lexeme]) -> None:
        self._text = script.span.source.text + "\n"  # so that the last comment ends like any other
        self._folded = fold(self._text)
        self._tokens = list(self._tidied([*_with_copies_whole(lexemes), ("END", len(self._text), 0)]))
        self._at = {token.start: token for token in self._tokens}

        # What the tree says of tokens, by their starts.
        self._glued: set[int] = set()  # tokens with no space before them
        self._as_typed: set[int] = set()  # tokens that follow a space only if the writer typed a space
        self._alone: set[int] = set()  # tokens that start the only statement in a pair of parentheses
        self._around: dict[int, Node] = {}  # the innermost enclosing node that is not a block
        # Maps the `if` of an `else if` to the `if` that it lines up with.
        self._first_if: dict[int, _LaidToken] = {}
        # Maps the first token of each continuation line in a block's heading to the heading's first token.
        self._least_level: dict[int, _LaidToken] = {}
        self._keep_inline_brackets(script)
        self._spread_brackets()
        self._read_tree(script)

    # Where lines break.

    def _tidied(self, lexemes: list[Lexeme]) -> Iterator[_LaidToken]:
        """The tokens, without redundant separators, and with no line break before a comma or a block."""
        last = _LaidToken("START", 0, 0, None, (), "")
        bracket, position, moved = None, 0, tuple[str, ...]()
        for (kind, start, end), after in pairwise([*lexemes, lexemes[-1]]):
            breaks = self._breaks(position, start) if "\n" in self._folded[position:start] else ()
            token = _LaidToken(kind, start, end, bracket, moved + breaks, last.kind)
            position, moved = end, ()
            if token.breaks:
                if kind == "COMMA":
                    moved, token.breaks = token.breaks, ()
                elif _belongs_above(token, last, after[0]):
                    token.breaks = ()
                if bracket and (token.breaks or moved):
                    bracket.is_spread = True
            elif kind in ("COMMA", "SEMICOLON") and self._is_redundant(token, after):
                continue
            if kind in _OPENERS:
                bracket = token
            elif kind in CLOSERS and bracket:
                bracket = bracket.bracket
            yield (last := token)

    def _breaks(self, start: int, end: int) -> tuple[str, ...]:
        """The value of `breaks` for a token that follows this gap."""
        if "#" not in (gap := self._folded[start:end]):
            return ("",) * gap.count("\n")
        lines = _REST_OF_LINE.finditer(self._folded, start, start + gap.rindex("\n") + 1)
        spans = [line.span(1) for line in lines]
        comments = [self._text[slice(*span)].rstrip(" \t") for span in spans]
        count = 1
        if start and comments[0]:  # a comment beside code continues in the comments aligned below it
            column = self._column(spans[0][0])
            while count < len(spans) and comments[count] and self._column(spans[count][0]) == column:
                count += 1
        return "\n".join(comments[:count]), *comments[count:]

    def _column(self, offset: int) -> int:
        return _width(self._text[self._folded.rfind("\n", 0, offset) + 1 : offset])

    def _is_redundant(self, separator: _LaidToken, after: Lexeme) -> bool:
        kind, start, _ = after
        ends_line = "\n" in self._folded[separator.end : start]
        if separator.kind == "COMMA":
            return kind in CLOSERS and not ends_line
        if separator.follows in (*_OPENERS, "START"):  # `{;}` is a block, and `{}` a record
            return separator.follows != "START" and kind not in CLOSERS
        in_parentheses = separator.bracket and separator.bracket.kind not in BLOCK_OPENERS
        return kind in (*CLOSERS, "SEMICOLON") or (ends_line and not in_parentheses)

    def _keep_inline_brackets(self, script: nodes.Script) -> None:
        """Keeps the spacing of brackets around the whole program: `[[x]]` is a roll, but `[ [x] ]` a list."""
        first = next(token for token in self._tokens if token.kind != "SEMICOLON")
        match script.statements:
            case [nodes.List(items=[nodes.List(items=[_]) as inner]) as outer]:
                self._as_typed |= {inner.span.start, outer.span.end - 1}
            case [only] if only.span.start > first.start:
                first.is_spread = False

    def _spread_brackets(self) -> None:
        for token in self._tokens:
            is_at_edge = token.follows in _OPENERS or token.kind in CLOSERS
            if is_at_edge and token.bracket and token.bracket.is_spread:
                token.breaks = token.breaks or ("",)

    # What the tree says.

    def _read_tree(self, script: nodes.Script) -> None:
        starts = [token.start for token in self._tokens if token.breaks or token.kind == "BLOCK_OPEN"]

        def between(start: int, end: int) -> list[int]:
            return starts[bisect_right(starts, start) : bisect_left(starts, end)]

        for node in nodes.walk(script, _LEAVES)[1:]:  # a parent comes before its children
            _, start, end = node.span
            if type(node) in _LEAVES or start not in self._at:  # nodes inside an index have no tokens
                continue
            if type(node) is not nodes.Block:
                for inside in between(start, end):
                    self._around[inside] = node
                self._read_node(node)
            elif (brace := self._at[start]).kind == "BLOCK_OPEN" and brace.is_spread:
                first = self._first_of(self._around[start])
                for inside in between(first.start, start):
                    if self._at[inside].bracket is brace.bracket:
                        self._least_level[inside] = first

    def _read_node(self, node: Node) -> None:
        if type(node) is nodes.Prefix and node.operator in "+-":
            if self._folded[node.operand.span.start] not in "+-":
                self._glued.add(node.operand.span.start)
        elif type(node) is nodes.Chain and "/" in node.operators:
            for left, right in pairwise(node.operands):
                if _FRACTION.fullmatch(self._folded, left.span.start, right.span.end):
                    self._glued |= {left.span.end, right.span.start}
        elif type(node) is nodes.Arm:
            for test in node.tests:
                if test.operator in ("-", "+"):
                    self._glued.update(range(test.span.start + 1, test.span.end))
                elif test.operator not in ("", "..", *MEMBERSHIPS):
                    self._glued.add(test.values[0].span.start)
        elif type(node) is nodes.Modified:
            for part in node.run:
                self._read_modifier(part)
        elif type(node) is nodes.Group and len(node.statements) == 1:
            self._alone.add(node.statements[0].span.start)
        elif type(node) is nodes.If and type(node.otherwise) is nodes.If:
            inner, first = self._first_of(node.otherwise), self._first_of(node)
            self._first_if[inner.start] = inner if inner.breaks else self._first_if.get(first.start, first)

    def _read_modifier(self, part: nodes.Modifier | nodes.Label) -> None:
        """Keeps the spaces in `r !`, `8d6 [fire]` and `succ >= 8` as typed, since a result echoes them."""
        if isinstance(part, nodes.Label) or part.short:
            self._as_typed.add(part.span.start)
        elif isinstance(test := part.argument, nodes.Test) and test.operator not in ("", "..", *MEMBERSHIPS):
            self._as_typed |= {test.span.start, test.values[0].span.start}

    def _first_of(self, node: Node) -> _LaidToken:
        return self._at[node.span.start]

    # Lines.

    def lines(self) -> list[_CodeLine]:
        lines, words, level = [_CodeLine(0)], list[str](), 0
        for token in self._tokens:
            if token.breaks:
                lines[-1].code, lines[-1].comment = "".join(words), token.breaks[0]
                words, level = [], self._level(token, level)
                lines += _lines_above(token, level + (token.kind in CLOSERS), lines[-1])
                lines.append(_CodeLine(level))
            elif words and self._follows_space(token):
                words.append(" ")
            token.level = level
            words.append(self._spelling(token))
        return lines[:-1] if lines[0].code or lines[0].comment else lines[1:-1]

    def _level(self, token: _LaidToken, level_above: int) -> int:
        """The indentation of the line that the token opens."""
        node, bracket = self._around.get(token.start), token.bracket
        if bracket and (not node or node.span.start <= bracket.start):
            return self._bracket_level(bracket) + (token.kind not in CLOSERS)
        if not node:
            return 0
        first = self._first_of(node)
        if token.kind == "BLOCK_OPEN":
            return first.level
        if token.follows in _BEFORE_VALUE:
            is_flush, level = False, level_above
        elif token.kind in ("THEN", "ELSE"):
            first = self._first_if.get(first.start, first)
            is_flush, level = _opens_line(first), first.level
        else:  # if an expression starts its own line, its operands line up one below the other
            is_alone = first.breaks and (first.follows in _BEFORE_VALUE or first.start in self._alone)
            is_flush, level = bool(is_alone) and type(node) in (nodes.Chain, nodes.Binary), first.level
        heading = self._least_level.get(token.start)
        return max(level + (not is_flush), heading.level + 2 if heading else 0)

    def _bracket_level(self, bracket: _LaidToken) -> int:
        """The indentation that a bracket's closer gets. A block lines up with the start of its heading."""
        if bracket.kind == "BLOCK_OPEN":
            return self._first_of(self._around[bracket.start]).level
        return bracket.level

    def _follows_space(self, token: _LaidToken) -> bool:
        if token.start in self._as_typed:
            return self._folded[token.start - 1] == " "
        if token.kind in _NO_SPACE_BEFORE or token.follows in _NO_SPACE_AFTER or token.start in self._glued:
            return False
        if token.kind in CLOSERS and token.bracket:
            return token.bracket.kind in BLOCK_OPENERS and token.follows not in (*BLOCK_OPENERS, "SEMICOLON")
        return token.kind != "OPEN" or token.follows not in _CALLED

    def _spelling(self, token: _LaidToken) -> str:
        text = self._text[token.start : token.end]
        if token.kind in ("LABEL", "INDEX_OPEN") and "\n" not in self._folded[token.start : token.end]:
            return text[0] + text[1:-1].strip(" \t") + text[-1]
        if token.kind == "NO_ARGUMENTS":
            return text[0] + text[-1]
        if token.kind == "MEMBERSHIP" and len(text) > len("in"):
            return f"{text[:3]} {text[-2:]}"
        return text


def _with_copies_whole(lexemes: list[Lexeme]) -> Iterator[Lexeme]:
    """Merges the tokens of each quoted text, and of each index, into one token."""
    rest = iter(lexemes)
    for kind, start, end in rest:
        depth = int(kind in _COPIED)
        while depth:
            inner, _, end = next(rest)
            depth += (inner in OPENERS or inner in _COPIED) - (inner in CLOSERS or inner in _COPIED.values())
        yield kind, start, end


def _belongs_above(token: _LaidToken, last: _LaidToken, next_kind: str) -> bool:
    """Whether a token that opens a line moves to the end of the line above."""
    if any(token.breaks):
        return False
    if token.kind == "ELSE" and next_kind != "COLON":  # `else:` is the next arm of a `match`
        return bool(last.kind == "BRACE_CLOSE" and last.bracket and last.bracket.is_spread)
    return token.kind in BLOCK_OPENERS or (token.kind in CLOSERS and last is token.bracket)


def _opens_line(token: _LaidToken) -> bool:
    return bool(token.breaks) or token.follows == "START"


def _lines_above(token: _LaidToken, level: int, last: _CodeLine) -> list[_CodeLine]:
    """The comments and blank lines before a token. No blank line opens or closes a file or a bracket."""
    most_blanks = 1 if token.bracket else 2
    lines: list[_CodeLine] = []
    for is_comment, run in groupby(token.breaks[1:], bool):
        comments = list(run)
        is_first = token.follows in _OPENERS or not (last.code or last.comment)
        if is_comment or lines or not is_first:
            lines += [
                _CodeLine(level, "", comment) for comment in comments[: None if is_comment else most_blanks]
            ]
    while lines and not lines[-1].comment and token.kind in (*CLOSERS, "END"):
        lines.pop()
    return lines


def _printed(lines: list[_CodeLine]) -> str:
    """Joins the lines. Where neighbouring lines of one level have comments, it aligns the comments."""
    printed: list[str] = []
    for (level, is_beside), run in groupby(
        lines, lambda line: (line.level, bool(line.code and line.comment))
    ):
        indent, group = _INDENT * level, list(run)
        if not is_beside:
            printed += [indent + text if (text := line.code or line.comment) else "" for line in group]
            continue
        widths = [_width(indent + line.code) for line in group]
        shared = max([width for width in widths if width <= _WIDEST_ALIGNED], default=0)
        for line, width in zip(group, widths, strict=True):
            column = max(shared, width) + 2
            comment = line.comment.replace("\n", "\n" + " " * column)
            printed.append(indent + line.code + " " * (column - width) + comment)
    return "".join(line + "\n" for line in printed)


def _width(code: str) -> int:
    return display_width(code.rpartition("\n")[2].expandtabs())
