"""Finds the rolls in a chat message, which also holds words for the people at the table.

A message is one roll with a remark after it (the `chat` dialect), or prose with each roll in `[[…]]`.
"""

import re

from ..errors import ParseError
from ..limits import Limits
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.errors import holds_a_term, is_prose, opens_with_notation
from ..syntax.parser import parse
from ..syntax.vocabulary import fold

_MOST_TRIES = 6
_MOST_PARSED = 60_000  # characters, since each try parses the text again
_ENDS_IN_AN_ARTICLE = re.compile(r"[a-z] +(the|an|my|your|his|her|its|our|their|this|that)$", re.IGNORECASE)
_LAST_WORD = re.compile(r"[ \n]+([^ \n]*)$")
# Brackets, and the quoted texts in which they do not count. The inch mark in `6" range` is no quote.
_BRACKETS = re.compile(r'[\[\]]|(?<![\w\\])(?:"(?:\\.|[^"\\\n])*"|[“”„](?:\\.|[^“”„\\\n])*[“”„])')


def inline_roll(rest: Span, text: str) -> Span | None:
    """The span inside the first `[[…]]` of `rest`, or `None` if there is no closed `[[…]]`.

    `text` is the whole text of `rest.source`, either as written or folded.
    """
    start, depth = text.find("[[", rest.start, rest.end) + 2, 0
    for mark in _BRACKETS.finditer(text, start, rest.end) if start > 1 else ():
        if not depth and text.startswith("]]", mark.start(), rest.end):
            return Span(rest.source, start, mark.start())
        depth = max(0, depth + (mark[0] == "[") - (mark[0] == "]"))
    return None


def with_remark(roll: str, remark: str) -> str:
    words = " ".join(remark.split()).lstrip("#＃ ")
    return f"{roll}  # {words}" if words else roll


class Excerpt(Source):
    """A roll that was cut out of a message, with the remark after it. Errors are shown in the message."""

    def __init__(self, roll: Span, remark: str = "") -> None:
        super().__init__(with_remark(roll.text, remark))
        # `Source` strips a byte order mark, so the length excludes it.
        self.roll, self.length = roll, len(Source(roll.text).text)

    def as_typed(self, start: int, end: int) -> Span:
        offset, last = self.roll.end - self.length, self.roll.end
        return self.roll.source.as_typed(min(start + offset, last), min(end + offset, last))


def translate(source: Source, limits: Limits) -> Source:
    """Puts `#` before the remark. If the remark holds notation, the parser gets the message as it is."""
    folded = fold(source.text)
    end = _longest_roll(source, folded, limits)
    if end is None or not folded[end:].strip():
        return source  # if the source has a syntax error, the parser reports it later
    roll, remark = source.text[:end], source.text[end:]
    if holds_a_term(folded[end:]) or not is_prose(folded[end:].lstrip(" "), folded[:end]):
        return source
    word = _LAST_WORD.search(folded, max(0, end - 100), end)
    if word and word[1].isalpha() and _fault(source.text[: word.start()], limits) is None:
        if opens_with_notation(folded[word.start(1) :]):
            return source
        earlier = with_remark(source.text[: word.start()], source.text[word.start() :])
        both = [" ".join(reading.split()) for reading in (earlier, with_remark(roll, remark))]
        raise ParseError(
            "This word could end the roll, or open the remark.",
            source.as_typed(word.start(1), end),
            "Put `#` before the remark" + (f": `{both[0]}` or `{both[1]}`." if len(earlier) < 150 else "."),
            code="ambiguous",
        )
    return Excerpt(Span(source, 0, end), remark)


def _longest_roll(source: Source, folded: str, limits: Limits) -> int | None:
    """The end of the message's longest prefix that parses as a roll and ends at a space or at the end."""
    end = len(folded)
    for _ in range(min(_MOST_TRIES, max(1, _MOST_PARSED // (end + 1)))):
        fault = _fault(source.text[:end], limits)
        if fault is None:
            return end
        space = max(folded.rfind(" ", 0, min(fault, end)), folded.rfind("\n", 0, min(fault, end)))
        end = len(folded[: max(space, 0)].rstrip(" \n"))
    return None


def _fault(text: str, limits: Limits) -> int | None:
    """The offset at which a text stops being a roll, or `None` if all of it is one."""
    try:
        statements = parse(Source(text), limits).statements
    except ParseError as error:
        return error.span.start if error.span and not error.incomplete else len(text)
    if not statements or nodes.is_statement(statements[-1]):
        return len(text)
    last = statements[-1]
    while isinstance(last, (nodes.Chain, nodes.Prefix, nodes.Binary, nodes.If)):
        *_, last = nodes.children(last)
    if _ENDS_IN_AN_ARTICLE.search(text[-20:]):
        return len(text)  # `1d20 vs the` reads no variable
    if isinstance(last, nodes.Modified) and isinstance(last.operand, nodes.Number):
        # A number takes no modifier, so in `1d20+5 extra attack` the roll ends at the 5.
        return next((part.span.start for part in last.run if isinstance(part, nodes.Modifier)), None)
    return None
