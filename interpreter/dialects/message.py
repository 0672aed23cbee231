"""Reads a whole chat message as its tool does: finds its rolls, and lays out what is shown.

For Roll20, `Pasting` first puts in the attributes and the answers, and a template's fields become lines.
"""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..errors import DiceError, LimitError, ParseError, quote
from ..host_values import MISSING, look_up
from ..limits import Limits, exceeded
from ..source import Source, Span
from ..syntax.vocabulary import fold
from . import Dialect, translate, translator_for
from .chat import Excerpt, inline_roll
from .roll20 import parts_of_attribute
from .translator import Translator, nearest_name

# A `||` that is escaped, or is inside a code span or a query, does not mark a spoiler.
_SPOILER = re.compile(r"\\.|`[^`]*`|\?\{[^{}]*\}|(\|\|.+?\|\|)", re.DOTALL)
_ONLY_WORDS = re.compile(r" *(/?[^\W\d]\w*|[0-9]+(?:st|nd|rd|th)\b)(?:[\w ',.!?|]|\b-[^\W\d])*")
_DICE = re.compile(r"(?<![a-zª])d([0-9%]|f\b)")
_ATTRIBUTE = re.compile(r"@\{([^{}]+)\}")
_BRACED = re.compile(r"[@?^]\{[^{}]+\}")
_MARKUP = re.compile(r"\^\{([^{}]*)\}|&\{(?:tracker[^{}]*|noerror)\}")  # a word to translate, or an option
_NESTED = r"\{[^{}&]*\}"  # inner braces; an `&` in them means that their `}` was written as an HTML entity
_QUERY = re.compile(rf"\?\{{((?:{_NESTED}|[^}}])*)(\}})?")
_OPTION = re.compile(rf"(?:^|\|)((?:{_NESTED}|[^|])*)")
_FIELD = re.compile(r"\{\{([^=]*?)(?:=(.*?))?(?:(\}\})|\Z)", re.DOTALL)
_LINE = re.compile(r"(?:\{\{.*?(?:\}\}|\Z)|[^\n])+", re.DOTALL)
_TEMPLATE = re.compile(r"&\{template: *([^{}]*)\}")
_CAPTION = re.compile(r"\{[^{}\n]*\}")
_BEFORE_BRACKETS = re.compile(r"\[\[|\]\]")
# Labels are matched too, since a label's `]` may stand just before the roll's `]]`.
_BRACKET = re.compile(r"\[\[|\]\]|\[[^\[\]]*\]")
_LARGEST_PASTED = 10**15
_PER_ROLL = 40  # extra characters that each roll, or hidden part, counts against the `source` limit


class Spoilers:
    """The places of a message's spoilers: the parts that `||…||` hides."""

    def __init__(self, text: str) -> None:
        self.places = [found.span() for found in _SPOILER.finditer(text) if found[1]]
        self.marks = [mark for start, end in self.places for mark in (start, end - 2)]

    def cover(self, start: int, end: int) -> bool:
        """Whether any of these characters is hidden."""
        following = bisect_right(self.places, start, key=lambda place: place[1])
        return following < len(self.places) and self.places[following][0] < max(end, start + 1)

    def marks_in(self, start: int, end: int) -> list[int]:
        return self.marks[bisect_left(self.marks, start) : bisect_left(self.marks, end)]


class TypedMessage(Source):
    """A message as it was typed. When an error quotes the message, the text inside `||…||` is masked."""

    def as_typed(self, start: int, end: int) -> Span:
        letters = [*self.text]
        for first, last in Spoilers(self.text).places:
            letters[first + 2 : last - 2] = re.sub(".", "#", self.text[first + 2 : last - 2])
        return Span(Source("".join(letters)), start, end)


@contextmanager
def kept_hidden(roll: Span | None = None) -> Iterator[None]:
    """Replaces an error in a hidden part of a message with a vague error, so that the part is not quoted."""
    try:
        yield
    except DiceError as error:
        place = (roll or error.span or Span(Source(""), 0, 0)).as_typed()
        if not Spoilers(place.source.text).cover(place.start, place.end):
            raise
        vague = type(error)(
            "A hidden roll has a fault.", place, "To see it, roll in the open.", code=error.code
        )
        if isinstance(error, LimitError) and isinstance(vague, LimitError):
            vague.limit = error.limit
        raise vague from None


class EditedSource(Source):
    """A source in which parts were replaced. An error in a replacement is shown at the original part."""

    def __init__(self, before: Source, edits: list[tuple[int, int, str]]) -> None:
        super().__init__("")
        self.before, self.ends = before, [(0, 0, 0)]  # of each edit: its new end, and its old start and end
        self.starts = [0]
        for start, end, text in edits:
            self.text += before.text[self.ends[-1][2] : start]
            self.starts.append(len(self.text))
            self.text += text
            self.ends.append((len(self.text), start, end))
        self.text += before.text[self.ends[-1][2] :]

    def _replaced(self, offset: int) -> tuple[int, int]:
        new_end, start, end = self.ends[bisect_right(self.starts, offset) - 1]
        return (start, end) if offset < new_end else (end + offset - new_end, end + offset - new_end + 1)

    def as_typed(self, start: int, end: int) -> Span:
        first = self._replaced(start)[0]
        return self.before.as_typed(first, self._replaced(end - 1)[1] if start < end else first)


class Pasting:
    """Pastes in the texts and numbers of Roll20's attributes, then queries. Other values stay variables."""

    def __init__(self, variables: Mapping[str, Any], limits: Limits) -> None:
        self.variables, self.limits, self.room = variables, limits, limits.source
        self.names: dict[int, tuple[Any, dict[str, str]]] = {}  # each mapping, with its keys in lower case
        self.attributes: set[str] = set()
        # Maps a query's wording to its options. If queries share a wording, the first options count.
        self.options: dict[str, list[str]] = {}

    def pasted(self, source: Source) -> Source:
        for _ in range(self.limits.depth):
            edits = self._edits(source, _ATTRIBUTE, self._attribute)
            if not edits:
                self._note_options(source.text)
                edits = self._edits(source, _QUERY, self._answer)
            if not edits:
                return source
            last, source = Span(source, *edits[0][:2]), EditedSource(source, edits)
        raise exceeded(self.limits, "depth", last)

    def _note_options(self, text: str) -> None:
        for outer in _QUERY.finditer(text):
            for query in (outer, *_QUERY.finditer(outer[1])):
                wording, *options = _OPTION.findall(query[1])
                if "".join(options).strip():
                    self.options.setdefault(wording.strip(), options)

    def _edits(
        self, source: Source, pattern: re.Pattern[str], value_of: Callable[[str, Span], Any]
    ) -> list[tuple[int, int, str]]:
        edits = []
        for found in pattern.finditer(source.text):
            place = Span(source, *found.span())
            text = _as_text(value_of(found[1], place)) if found[0].endswith("}") else None
            if text is not None:
                self.room -= len(text)
                if self.room < 0:
                    raise exceeded(self.limits, "source", place)
                edits.append((*found.span(), text))
        return edits

    def _entry(self, mapping: Any, name: str) -> Any:
        """Looks up the `nearest_name` of `name`, then `name` itself, and then both again ignoring case."""
        if not isinstance(mapping, Mapping):
            return MISSING
        if (value := _spelled(mapping, name)) is not MISSING:
            return value
        if id(mapping) not in self.names:
            self.names[id(mapping)] = mapping, {str(key).lower(): key for key in mapping}
        key = _spelled(self.names[id(mapping)][1], name.lower())
        return MISSING if key is MISSING else mapping[key]

    def _attribute(self, written: str, _: Span) -> Any:
        *owners, name = parts_of_attribute(written)
        if owners:
            value = self._entry(self._entry(self.variables, owners[-1]), name)
            return look_up(self.variables, written) if value is MISSING else value
        self.attributes.add(name.lower())
        return self._entry(self.variables, name)

    def _answer(self, written: str, place: Span) -> Any:
        """The text for a query. An answer may be an option's value or label; the default is the first."""
        wording = written.partition("|")[0].strip()
        options = self.options.get(wording, [])
        labelled = [option.split(",", 1 if options[1:] else 0) for option in options]
        values = [option[-1].strip() for option in labelled]
        answer = _spelled(self.variables, wording)
        if wording.lower() in self.attributes and answer is not MISSING and [_as_text(answer)] != values[:1]:
            message = f"The variable {quote(wording)} could be this query's answer, or the attribute."
            raise ParseError(message, place, "Give the query other words.", code="ambiguous")
        if answer is MISSING:
            if wording.lower() not in self.attributes and self._entry(self.variables, wording) is not MISSING:
                message = f"{quote(wording)} has no answer, though a variable differs from it only in case."
                raise ParseError(message, place, f"Supply it as {quote(wording)}.", code="ambiguous")
            return _decoded(values[0]) if values else MISSING
        text, labels = _as_text(answer), [option[0].strip() for option in labelled]
        return _decoded(values[labels.index(text)]) if text in labels and text not in values else answer


def _spelled(mapping: Mapping[Any, Any], name: str) -> Any:
    value = look_up(mapping, nearest_name(name))
    return look_up(mapping, name) if value is MISSING else value


def _as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return Source(value).text
    return f"{value:.15g}" if type(value) in (int, float) and abs(value) < _LARGEST_PASTED else None


def _decoded(text: str) -> str:
    return re.sub(r"&#?\w{1,9};", lambda entity: html.unescape(entity[0]), text)


class RollSite(NamedTuple):
    """A roll in a message, or Roll20's `$[[0]]`, for which `roll` is `None`. The result replaces `place`."""

    place: Span
    # `roll` includes the command. `place` does not, so that a reader still sees `/gmroll` in the prose.
    roll: Span | None


class MessagePart(NamedTuple):
    """Something that is shown: words, or a roll by its number.

    For `$[[0]]`, only a total is shown. If `total` is `""`, that is the whole roll's total. Otherwise `total`
    is the label of the inner roll whose total is shown.
    """

    what: str | int
    hidden: bool = False
    total: str | None = None


class MessageReader:
    """Reads one message. `can_roll` tells whether a text in dicelang has all the names that it needs."""

    def __init__(
        self,
        text: str,
        dialect: Dialect,
        limits: Limits,
        variables: Mapping[str, Any],
        can_roll: Callable[[str], bool],
    ) -> None:
        self.source = (
            Pasting(variables, limits).pasted(TypedMessage(text))
            if dialect == "roll20"
            else TypedMessage(text)
        )
        self.dialect, self.limits, self.can_roll, self.room = dialect, limits, can_roll, limits.source
        self.tool = translator_for(self.source, dialect, limits)
        self.text, self.spoilers = self.source.text, Spoilers(self.source.text)
        for start, _ in self.spoilers.places:
            self._charge(_PER_ROLL, Span(self.source, start, start + 2))
        self.found = list(self._find())
        self.rolls = [found for found in self.found if found.roll]
        self.parts = list(self._lay_out())

    def translation(self, found: RollSite) -> Source:
        assert found.roll is not None
        if self.tool:
            source = self.tool.translation(found.roll)
        else:
            source = translate(Excerpt(found.roll), self.dialect, self.limits)
        self._charge(len(source.text), found.place)
        return source

    def _charge(self, length: int, place: Span) -> None:
        self.room -= length
        if self.room < 0:
            raise exceeded(self.limits, "source", place)

    def _find(self) -> Iterator[RollSite]:
        tool, end = self.tool, 0
        opening = re.compile(r"\[\[" + (f"|{tool.in_message}" if tool else ""), re.MULTILINE | re.IGNORECASE)
        while match := opening.search(self.text, end):
            place = Span(self.source, *match.span())
            self._charge(_PER_ROLL, place)
            if match[0] == "[[":
                found = self._brackets(place)
            elif tool and match[1]:
                line = self._roll_line(tool, place)
                start = match.end(1) + self.text.startswith(" ", match.end(1), line.end)
                found = RollSite(line._replace(start=start), line)
            elif tool and match[0][0] == "%":
                raise tool.refusal(place, "is an ability, and", "Write its text in its place.")
            else:
                found = RollSite(place, None)
            end = found.place.end if found else place.end
            if found:
                yield found

    def _brackets(self, opening: Span) -> RollSite | None:
        if not self._opens_a_roll(opening.end):
            return None
        if not (inside := inline_roll(opening._replace(end=len(self.text)), self.text)):
            raise ParseError(
                "This `[[` is never closed.", opening, "End the roll with `]]`.", code="incomplete"
            )
        place = opening._replace(end=inside.end + 2)
        if self.dialect == "foundry" and (caption := _CAPTION.match(self.text, place.end)):
            place = inside = place._replace(end=caption.end())
        return RollSite(place, inside)

    def _opens_a_roll(self, start: int) -> bool:
        """Whether a `[[` opens a roll. In a dialect it may open something else, as in `[[/save dex]]`."""
        words = _BEFORE_BRACKETS.split(self.text[start : start + 200], 1)[0]
        if self.dialect == "dicelang" or _DICE.search(fold(words)):
            return True
        if self.tool:
            return self.tool.opens_a_roll(start)
        if not words.strip() and self.text.startswith("]]", start + len(words)):
            return False
        plain = _ONLY_WORDS.fullmatch(words)
        return not plain or self.can_roll(plain[1]) or self.can_roll(words)

    def _roll_line(self, tool: Translator, line: Span) -> Span:
        """Trims a `/roll` line so that its remark ends before the next `[[…]]` or the next `||`."""
        marks = self.spoilers.marks_in(line.start, line.end)
        if marks and self.spoilers.cover(line.start, line.start):
            line, marks = line._replace(end=marks[0]), []
        if marks or "[[" in line.text:
            with kept_hidden(line):
                return tool.with_first_words(line, marks[0] if marks else line.end)
        return line

    def _lay_out(self) -> Iterator[MessagePart]:
        if self.dialect != "roll20":
            # The `+ 1` includes a final `!r`, whose roll is an empty span at the end of the message.
            yield from self._shown(0, len(self.text) + 1, [])
            return
        # Braces and line breaks in a roll, a variable or a `^{key}` mean nothing to a template.
        letters = [*_BRACED.sub(lambda found: "_" * len(found[0]), self.text)]
        for place, _ in self.found:
            letters[place.start : place.end] = "_" * (place.end - place.start)
        outline, end = "".join(letters), 0
        for line in _LINE.finditer(outline):
            yield from self._shown(end, line.start(), [])
            rolls, end = self._numbered(*line.span()), line.end()
            if template := _TEMPLATE.search(outline, *line.span()):
                for count, (before, piece) in enumerate(self._template(outline, line, template)):
                    if count:
                        yield MessagePart(before, self.spoilers.cover(piece[0] - 1, piece[0]))
                    yield from self._shown(*piece, rolls)
            else:
                yield from self._shown(*line.span(), rolls)
        yield from self._shown(end, len(self.text), [])

    def _template(
        self, outline: str, line: re.Match[str], template: re.Match[str]
    ) -> Iterator[tuple[str, tuple[int, int]]]:
        """The places to show, each with its separator: a command such as `/w gm`, and then the fields."""

        def stripped(start: int, end: int) -> tuple[int, int]:
            words = outline[start:end]
            return end - len(words.lstrip()), start + len(words.rstrip())

        fields = list(_FIELD.finditer(outline, *line.span()))
        if fields and not fields[-1][3]:
            place = Span(self.source, fields[-1].start(), fields[-1].start() + 2)
            raise ParseError(
                "This `{{` is never closed.", place, "End the field with `}}`.", code="incomplete"
            )
        first = min(found.start() for found in (template, *fields))
        if outline[line.start() : first].strip():
            yield "\n", stripped(line.start(), first)
        by_key = {}
        # A later field replaces an earlier field with the same key, unless the key holds a roll.
        for field in fields:
            has_roll = self._within(self.found, *field.span(1))
            by_key[self.text[slice(*field.span(1))], field.start() if has_roll else None] = field
        for (key, _), field in sorted(by_key.items(), key=lambda entry: entry[0][0] != "name"):
            has_value = bool((field[2] or "").strip())
            is_heading = field[2] is None or template[1] == "default"
            if has_key := key.strip() and key != "name" and (has_value or is_heading):
                yield "\n", stripped(*field.span(1))
            if has_value:
                after_key = " " if key.rstrip().endswith(":") else ": "
                yield after_key if has_key else "\n", stripped(*field.span(2))

    def _within(self, among: list[RollSite], start: int, end: int) -> range:
        return range(
            *(bisect_left(among, edge, key=lambda found: found.place.start) for edge in (start, end))
        )

    def _shown(self, start: int, end: int, numbered: list[tuple[int, int]]) -> Iterator[MessagePart]:
        for index in self._within(self.found, start, end):
            place, roll = self.found[index]
            yield from self._words(start, place.start)
            hidden, start = self.spoilers.cover(place.start, place.end), place.end
            if roll:
                yield MessagePart(self._within(self.rolls, place.start, place.start).start, hidden)
            else:
                yield self._reuse(place, numbered)._replace(hidden=hidden)
        yield from self._words(start, end)

    def _words(self, start: int, end: int) -> Iterator[MessagePart]:
        for stop in (*self.spoilers.marks_in(start, end), end):
            words = self.text[start:stop]
            if self.dialect == "roll20":
                words = _decoded(_MARKUP.sub(r"\1", words)).replace("%NEWLINE%", "\n")
            if words:
                yield MessagePart(words, self.spoilers.cover(start, stop))
            start = stop + 2

    def _numbered(self, start: int, end: int) -> list[tuple[int, int]]:
        """For each `[[…]]` of a line, in the order that they close: its roll's number and its offset."""
        closed = []
        for number in self._within(self.rolls, start, end) if "$[[" in self.text[start:end] else ():
            place, opened = self.rolls[number].place, list[int]()
            for mark in _BRACKET.finditer(self.text, place.start, place.end):
                if mark[0] == "[[":
                    opened.append(mark.start())
                elif mark[0] == "]]" and opened:
                    closed.append((number, opened.pop()))
        return closed

    def _reuse(self, place: Span, numbered: list[tuple[int, int]]) -> MessagePart:
        assert self.tool is not None
        if (count := int(place.text[3:-2])) >= len(numbered):
            hint = "It counts its line's `[[…]]` from 0, in the order that they close."
            raise self.tool.refusal(place, "names no roll, and", hint)
        number, opening = numbered[count]
        if (roll := self.rolls[number].roll) and roll.start == opening + 2:
            return MessagePart(number, total="")
        return MessagePart(number, total=self.tool.reused.setdefault(opening, f"${count}"))
