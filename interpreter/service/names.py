"""Says what the word at an offset means, what could be typed there, and which call it is in."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from ..api.rules import Entry, reference
from ..errors import DiceError
from ..help import entries_for
from ..loader import Environment, Request, shipped_path
from ..source import Source, Span
from ..syntax.highlight import colours, ends_value, tokenise
from ..syntax.vocabulary import RESERVED, RUN_WORDS, STATEMENT_WORDS, fold, normal_name
from .outline import Bracket, Outline, Symbol, name_of, outline_of

_WORDS = (*RESERVED, *STATEMENT_WORDS)
_WORD_AT_END = re.compile(r"(?<!\w)(?:[a-z_ª]\w*)?\Z")  # in folded text
_LONGEST_WORD = 200
_MOST_RULESETS = 20
_DEEPEST_CALL = 10  # brackets between the cursor and its call
_FIELDS_OF_VS = ("success", "total", "target", "margin")
_KINDS = {"rule": "rule", "use": "ruleset", "parameter": "parameter"}


class Completion(NamedTuple):
    """`kind` is rule, ruleset, variable, parameter, field, function, modifier or keyword."""

    text: str
    kind: str
    detail: str = ""
    doc: str = ""


class Signature(NamedTuple):
    """A callee's heading. `parameters` are substrings of `label`, and `active` is the one being typed."""

    label: str
    doc: str
    parameters: tuple[str, ...] = ()
    active: int | None = None


class Description(NamedTuple):
    """What the word at `span` means. `heading` is dicelang, and `doc` is prose."""

    span: Span
    heading: str
    doc: str


_Meaning = Symbol | Entry | Outline  # an `Outline` stands for a ruleset


class Names:
    """Answers questions about the names that one text can see. `Document` explains the arguments."""

    def __init__(
        self, source: Source, environment: Environment, below: Sequence[Source], values: Mapping[str, Any]
    ) -> None:
        self.source, self._environment, self._below, self._values = source, environment, below, values

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.source)

    def symbols(self) -> list[Symbol]:
        """The top-level definitions and examples, in order."""
        return self.outline.symbols

    def completions(self, offset: int) -> tuple[int, list[Completion]]:
        """Where the word before the offset starts, and what it could become."""
        text, first = self.source.text, max(offset - _LONGEST_WORD, 0)
        word = _WORD_AT_END.search(fold(text[first:offset]))
        if word is None or not _ends_in_code(text[text.rfind("\n", 0, offset) + 1 : offset]):
            return offset, []
        start = first + word.start()
        typed, offered = normal_name(text[start:offset]), dict[str, Completion]()
        for each in self._candidates(start, offset):
            if each.text.startswith(typed) and each.text.isprintable() and (typed or each.text[:1] != "_"):
                offered.setdefault(each.text, each)
        return start, list(offered.values())

    def _candidates(self, start: int, offset: int) -> Iterator[Completion]:
        outline, text = self.outline, self.source.text
        if text.endswith(".", 0, start) and not text.endswith("..", 0, start):
            yield from self._members(outline.place_at(start - 2))
            return
        before = outline.token(outline.place_at(start - 1))
        brackets = outline.around(start)[:1]
        starts_argument = bool(brackets) and self._argument_start(brackets[0], start) is None
        if before.type in ("LET", "INPUT", "AS") or (starts_argument and brackets[0].rule):
            return  # the user is typing a new name
        is_word = before in (*_WORDS, *RUN_WORDS) and before.type != "TRUTH"
        follows_value = ends_value(before) and not is_word
        if starts_argument and isinstance(callee := self._callee(brackets[0]), Symbol):
            given = {name_of(keyword) for keyword in brackets[0].keywords if keyword.span.start != start}
            for parameter in callee.parameters:
                if parameter.name not in given:
                    yield Completion(f"{parameter.name} = ", "parameter", parameter.heading)
        if not follows_value and before.type != "USE":
            yield from _offered(each for each in self._visible(start) if each.span[1:] != (start, offset))
            yield from (Completion(name, "variable") for name in self._values)
            yield from (_built_in(entry.name, entry) for entry in reference() if entry.kind == "function")
        if not follows_value:
            yield from (
                Completion(name, "ruleset") for name in self._environment.names() if name.isidentifier()
            )
        if before.type != "USE":
            for word in (*(RUN_WORDS if ends_value(before) else ()), *_WORDS):
                entries = [entry for entry in entries_for(word) if entry.kind != "function"]
                yield _built_in(word, entries[0]) if entries else Completion(word, "keyword")

    def _members(self, place: int) -> Iterable[Completion]:
        """The completions after a token and a dot. For an unknown record, every field name is offered."""
        token, owner = self.outline.token(place), self._owner(place)
        if isinstance(owner, Outline):
            return _offered(_public(owner))
        if token.type not in ("NAME", "FIELD", "CLOSE", "LIST_CLOSE", "BRACE_CLOSE"):
            return []
        value = self._values.get(name_of(token)) if token.type == "NAME" and not owner else None
        fields: Iterable[str]
        if value is not None:
            fields = value if isinstance(value, Mapping) else ()
        elif owner and owner.fields:
            fields = owner.fields
        else:
            fields = [*self._fields_named(place + 1), *_FIELDS_OF_VS]
        return [Completion(name, "field") for name in fields]

    def _fields_named(self, place: int) -> Iterator[str]:
        """The field names in this text, except the one being typed, and in the texts that it can see."""
        outline, typed = self.outline, self.outline.token(place)
        yield from outline.fields - Counter([name_of(typed)] if typed.type == "FIELD" else [])
        called = [
            each.place - 2 for each in outline.brackets if outline.token(each.place - 1).type == "FIELD"
        ]
        owners = {outline.token(each).span.text: each for each in called}
        rulesets = map(self._owner, list(owners.values())[:_MOST_RULESETS])
        for other in (*map(outline_of, self._below), *rulesets):
            yield from other.fields if isinstance(other, Outline) else ()

    def signature(self, offset: int) -> Signature | None:
        """The rule or function whose call the offset is in."""
        for bracket in self.outline.around(offset)[:_DEEPEST_CALL]:
            callee, number = self._callee(bracket), bisect_left(bracket.commas, offset)
            if isinstance(callee, Entry):
                return Signature(callee.usage, callee.doc)
            if isinstance(callee, Symbol):
                first = self._argument_start(bracket, offset)
                names = [parameter.name for parameter in callee.parameters]
                for keyword in bracket.keywords:
                    if keyword.span.start == first:
                        number = names.index(name_of(keyword)) if name_of(keyword) in names else len(names)
                label = self._prefix(bracket.place - 1) + callee.heading
                parameters = tuple(parameter.heading for parameter in callee.parameters)
                return Signature(label, callee.doc, parameters, number if number < len(names) else None)
        return None

    def _argument_start(self, bracket: Bracket, offset: int) -> int | None:
        """Where the argument at the offset starts, or `None` if none of it is typed before the offset."""
        after = max([bracket.start - 1, *(comma for comma in bracket.commas if comma < offset)])
        place = self.outline.place_at(after) + 1
        token = self.outline.token(place + (self.outline.token(place).type == "NEWLINE"))
        return token.span.start if token and token.span.start < offset else None

    def describe(self, offset: int) -> Description | None:
        """What the word at the offset means."""
        place = self._word_at(offset)
        token, meaning = self.outline.token(place), self._meaning(place)
        span = Span(self.source, token.span.start + (token.type == "FIELD"), token.span.end)
        match meaning:
            case Entry():
                return Description(span, meaning.usage, meaning.doc)
            case Symbol(kind="rule"):
                return Description(span, f"rule {self._prefix(place)}{meaning.heading}", meaning.doc)
            case Symbol(kind="parameter"):
                return Description(span, meaning.heading, "A parameter.")
            case Symbol() if meaning.kind != "example":
                return Description(span, meaning.heading, meaning.doc)
            case Outline():
                return Description(span, meaning.source.name or "", meaning.doc)
        return None

    def definition(self, offset: int) -> Span | None:
        """Where the name at the offset is defined. In another file, the span's source has a `path`."""
        meaning = self._meaning(self._word_at(offset))
        if isinstance(meaning, Outline):
            return Span(meaning.source, 0, 0)
        return meaning.span if isinstance(meaning, Symbol) else None

    def _word_at(self, offset: int) -> int:
        """The place of the token under the cursor, or of a name that the cursor stands just after."""
        outline = self.outline
        for at in (offset, offset - 1):
            token = outline.token(place := outline.place_at(at))
            if at < token.span.end and (
                token.type in ("NAME", "FIELD") or (at == offset and self._meaning(place))
            ):
                return place
        return -1

    def _meaning(self, place: int) -> _Meaning | None:
        outline = self.outline
        token, after = outline.token(place), outline.token(place + 1)
        start, name = token.span.start, name_of(token)
        if not token or place in outline.keys:
            return None
        for symbol in (*outline.symbols, *outline.locals):
            if symbol.kind == "use" and symbol.start < start < symbol.end:
                return self._ruleset(symbol)
            if symbol.span.start == start:
                return symbol
        if token.type == "FIELD":
            owner = self._owner(place - 1)
            return _named(name, _public(owner)) if isinstance(owner, Outline) else None
        is_word = token in (*_WORDS, *RUN_WORDS) and self._is_coloured_as_word(token.span)
        if is_word or token.type.startswith("SHORT_"):
            return next((entry for entry in entries_for(token) if entry.kind != "function"), None)
        if token.type != "NAME":
            return None
        if after.type == "FIELD":
            return self._owner(place)
        if after == "=" and (brackets := outline.around(start)):
            callee = self._callee(brackets[0])
            if isinstance(callee, Symbol):
                return _named(name, callee.parameters)
        visible = self._visible(start)
        rule = _named(name, (symbol for symbol in visible if symbol.kind == "rule"))
        function = next((each for each in reference() if (each.kind, each.name) == ("function", name)), None)
        return (after.type == "OPEN" and (rule or function)) or _named(name, visible) or function

    def _is_coloured_as_word(self, span: Span) -> bool:
        """Whether a word such as `count` is a keyword or modifier here, and not a name."""
        text = self.source.text
        first = text.rfind("\n", 0, span.start) + 1
        parts = colours(text[first : span.end])
        return bool(parts) and parts[-1][1] == span.end - first and parts[-1][2] in ("modifier", "keyword")

    def _visible(self, offset: int) -> list[Symbol]:
        below = [each for source in reversed(self._below) for each in outline_of(source).symbols]
        return [*self.outline.visible(offset), *(each for each in below if each.kind != "example")]

    def _owner(self, place: int) -> Symbol | Outline | None:
        """What the name before a dot means. A ruleset's rules can be called without a `use`."""
        token = self.outline.token(place)
        if token.type != "NAME":
            return None
        if symbol := _named(name_of(token), self._visible(token.span.start)):
            if symbol.kind != "rule":
                return self._ruleset(symbol) if symbol.kind == "use" else symbol
        elif name_of(token) in self._values:
            return None
        return self._find(name_of(token), False, self.source) or symbol

    def _prefix(self, place: int) -> str:
        return (
            f"{name_of(self.outline.token(place - 1))}." if self.outline.token(place).type == "FIELD" else ""
        )

    def _callee(self, bracket: Bracket) -> Symbol | Entry | None:
        name = self.outline.token(bracket.place - 1)
        if self.outline.token(bracket.place) != "(" or bracket.rule or name.type not in ("NAME", "FIELD"):
            return None
        meaning = self._meaning(bracket.place - 1)
        if isinstance(meaning, Symbol):
            return meaning if meaning.kind == "rule" else None
        return meaning if isinstance(meaning, Entry) else None

    def _ruleset(self, use: Symbol) -> Outline | None:
        return self._find(*use.target, use.span.source)

    def _find(self, target: str, is_path: bool, asker: Source) -> Outline | None:
        """A ruleset's outline. The ruleset is not checked, so even a faulty one offers its names."""
        with suppress(DiceError):
            if found := self._environment.find(Request(target, is_path, asker.path, asker.root)):
                path = shipped_path(found.stem) if found.shipped else found.path
                return outline_of(found._replace(path=path).source())
        return None


def _named(name: str, symbols: Iterable[Symbol]) -> Symbol | None:
    return next((symbol for symbol in symbols if symbol.name == name), None)


def _public(ruleset: Outline) -> list[Symbol]:
    return [each for each in ruleset.symbols if each.kind in ("rule", "let", "input") and each.name[0] != "_"]


def _offered(symbols: Iterable[Symbol]) -> Iterator[Completion]:
    for symbol in symbols:
        yield Completion(symbol.name, _KINDS.get(symbol.kind, "variable"), symbol.heading, symbol.doc)


def _built_in(word: str, entry: Entry) -> Completion:
    return Completion(word, entry.kind, entry.usage, entry.doc)


def _ends_in_code(line: str) -> bool:
    """Whether a letter typed next would be code: not part of a comment, nor of a text in quotes."""
    return any(token.type == "NAME" and token.span.start > len(line) for token in tokenise(line + " x"))
