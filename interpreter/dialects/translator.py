"""Parses another tool's roll into dicelang's AST: the part that all the tools share.

`Translator` splits a line into command, roll and remark, and translates arithmetic, dice, labels and
variables. Each tool's subclass adds its modifiers to a `ToolPool`, one after another. Where dicelang has no
such modifier, `fill` builds the AST from a pattern: dicelang source with capital letters for its holes.
"""

import itertools
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from operator import eq, ge, gt, le, lt
from typing import Any, ClassVar, NamedTuple, TypeVar

import attrs

from ..builtins.modifiers import MODIFIERS, Remap, RollAgain, Score, Select
from ..errors import DiceError, ParseError, quote
from ..limits import Limits, exceeded, stack_exceeded
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.errors import adds_dice, is_prose, opens_with_notation
from ..syntax.grammars import Grammar, Parser, Token
from ..syntax.nodes import Node, unparse, unwrapped
from ..syntax.parser import parse
from ..syntax.vocabulary import DIGIT_DICE, RESERVED, RUN_WORDS, SHORT_FORMS, fold, normal_name
from ..values import Number, simplest
from .chat import inline_roll, with_remark

_STAGES = (RollAgain, Remap, Select, Score)
SELECTIONS = {k: (SHORT_FORMS[k].word, SHORT_FORMS[k].end) for k in ("k", "kh", "kl", "d", "dl", "dh")}
WHOLE_MESSAGE = "`roll_inline` reads a whole message."
_TESTS = {"": eq, "<": lt, "<=": le, ">": gt, ">=": ge}
_MOST_SIDES = 100  # the most sides for which `ToolPool.passing` tests each face
_WORD = re.compile(r"[^\s,)\]}]{1,30}|.", re.DOTALL)
_DASH_AND_WORDS = re.compile(r"(?<= )- +(?!d[0-9f%({\[@?])[a-zª]\w*(?![\w(.]| +\()")
_OPENS_A_MODIFIER = ("WORD", "OPERATOR", "COMPARE")
_T = TypeVar("_T")
_LOCAL_NAMES = re.compile(r"\b(x|y|die|dice|high)\b")  # the names that the patterns of `fill` bind
_NEEDS_UNDERSCORE = re.compile(rf"d?[0-9]|(df|{'|'.join(RESERVED)})$", re.IGNORECASE)
_LEADS_INTO_IT = re.compile(  # matches if what stands before a `[[…]]` is notation, and not prose
    r"d[0-9] | [?&]\{ | [a-z]\( | [+*/%{]\ *$ | @[^\s]*\ *-\ *$ | (\b|[0-9])d$ | ^[^a-zª]+$", re.VERBOSE
)
_CAPTION = re.compile(r"\{[^{}]*\}[ °\n]*")
_AFTER_INLINE = re.compile(r"([,:;.!?)]+( +|$))? *(- +(?=[a-zª]))?")  # punctuation that is not notation
_BEFORE_WORDS = re.compile(r"([-,:] +(?=[a-zª]))?")
_ADDEND = re.compile(r"[-+] *[0-9]+|[-+]? *[0-9]*d[0-9][-+0-9 ]*", re.IGNORECASE)
_OPENS_A_ROLL = re.compile(
    r"""[ °\n]*(
        [-+(\[{@?$%\#&] | \.?[0-9]+(?![0-9]|st|nd|rd|th) | d[0-9(\[{@?] | dc\ *\]
      | [a-z.]+\( | (floor|ceil|round|abs|min|max)\ +\( | [cs]:
    )""",
    re.VERBOSE,
)
_ENDS_IN_A_SIGN = re.compile(r"([-+*/]|[0-9]d) *$")
_VARIABLE = re.compile(r"[@?]\{[^{}]*\}|@\w[\w.-]*")
_LIKE_A_ROLL = re.compile(r"d[0-9f%{]|[0-9]k[0-9]|\(")
TRUNCATED = "(let x = A; if x < 0 then ceil(x) else floor(x))"
_REMAINDER = "(let x = A; let y = abs(B); if x < 0 then -(-x % y) else x % y)"
_grammar = cache(Grammar)


def nearest_name(written: str) -> str:
    """The nearest valid name: `Attack Bonus` is `Attack_Bonus`, and `pool` is `_pool`."""
    words = [written[word.start() : word.end()] for word in re.finditer(r"\w+", fold(written))]
    name = "_".join(map(normal_name, words))
    return f"_{name}" if _NEEDS_UNDERSCORE.match(name) else name


def grouped(node: Node) -> nodes.Group:
    return node if isinstance(node, nodes.Group) else nodes.Group(node.span, (node,))


def as_operand(node: Node) -> Node:
    """The node, with parentheses if it needs them before a modifier or a label."""
    return grouped(node) if isinstance(node, (nodes.Chain, nodes.Prefix, nodes.Modified)) else node


def rebuilt(node: Node, change: Callable[[Node], Node], **fields: Any) -> Node:
    """A copy of the node with `change` applied to each child."""
    for name, part in node.parts().items():
        if isinstance(part, Node):
            fields[name] = change(part)
        elif type(part) is tuple:
            fields[name] = tuple([change(item) if isinstance(item, Node) else item for item in part])
    return attrs.evolve(node, **fields)


@lru_cache(maxsize=256)
def _parsed(pattern: str) -> Node:
    return parse(Source(pattern), Limits()).statements[0]


def as_value(node: Node) -> Node:
    """The node, with parentheses if it needs them after a modifier's word."""
    is_name = isinstance(node, nodes.Name) and node.name.lower() not in RUN_WORDS
    return node if is_name or isinstance(node, (nodes.Number, nodes.Prefix)) else grouped(node)


def _written_number(node: Node) -> Number | None:
    if isinstance(node, nodes.Prefix) and isinstance(node.operand, nodes.Number):
        return -node.operand.value
    return node.value if isinstance(node, nodes.Number) else None


def _sample_faces(sides: Node | str | tuple[Node, ...]) -> set[Number]:
    """A die's listed faces, or the two at each end. It is empty if the sides are not written out."""
    if isinstance(sides, tuple):
        return {face.value for face in sides if isinstance(face, nodes.Number)}
    if sides == "F":
        return {-1, 0, 1}
    highest = 100 if isinstance(sides, str) else _written_number(unwrapped(sides)) or 0
    return {face for face in (1, 2, highest - 1, highest) if 1 <= face <= highest}


def too_long(limits: Limits, span: Span) -> DiceError:
    return exceeded(limits, "source", span).add_hint("It is the translation that is so long.")


def call_of(span: Span, name: str, arguments: list[Node]) -> Node:
    items = tuple(nodes.Item(argument.span, None, argument) for argument in arguments)
    return nodes.Call(span, nodes.Name(span, name), items)


def contains(node: Node, kind: type[Node]) -> bool:
    return kind in map(type, nodes.walk(node))


def rolls(node: Node) -> bool:
    return contains(node, nodes.Dice)


def is_one(node: Node | None) -> bool:
    return isinstance(node, nodes.Number) and node.value == 1


class ToolModifier(NamedTuple):
    """A modifier as the tool spells it. `compare` is the sign before its value, if there is one."""

    span: Span
    word: str
    compare: str | None
    value: Any  # a node, or `None`
    cap: Node | None = None  # in Foundry, the most dice that it may reroll or add

    @property
    def test(self) -> nodes.Test:
        operator = self.compare if self.compare and self.compare != "=" else ""
        return nodes.Test(self.value.span, operator, (as_value(self.value),))


class ToolPool(NamedTuple):
    """The AST of some dice under the modifiers translated so far, or of a list if `listed` is set.

    `term` is the dice term that it began as, if there was only one. `run` holds the words of the modifiers
    at the end of `node`, which the next modifier may be able to join without parentheses.
    """

    node: Node
    term: nodes.Dice | None = None
    listed: bool = False
    run: tuple[str, ...] = ()

    @property
    def span(self) -> Span:
        return self.node.span

    def passing(self, test: nodes.Test | None) -> set[int] | None:
        """The faces that pass a test (with no test, the highest), or `None` if they are not known."""
        sides = self.term and self.term.sides
        if not isinstance(sides, nodes.Number) or sides.value > _MOST_SIDES:
            return None
        if test is None:
            return {int(sides.value)}
        if not isinstance(bound := test.values[0], nodes.Number):
            return None
        return {face for face in range(1, int(sides.value) + 1) if _TESTS[test.operator](face, bound.value)}

    def are_apart(self, one: nodes.Test | None, other: nodes.Test | None) -> bool:
        """Whether no face can pass both tests."""
        first, second = self.passing(one), self.passing(other)
        return first is not None and second is not None and first.isdisjoint(second)

    def _looks_mistaken(self, word: str, argument: Node) -> bool:
        """Whether a lint would refuse the argument, since it affects all faces, none, or only the best."""
        value = argument.values[0] if isinstance(argument, nodes.Test) else argument
        if not self.term or word not in ("reroll", "min", "max", "succ", "count", "fail"):
            return False
        bound, faces = _written_number(value), _sample_faces(self.term.sides)
        if bound is None or not faces:  # the checker may know values that are unknown here
            return bound is not None or isinstance(value, nodes.List)
        if not isinstance(argument, nodes.Test):
            return bound > max(faces) if word == "min" else bound < min(faces)
        if not isinstance(self.term.sides, tuple) and min(faces) < bound < max(faces):
            faces.add(int(bound))
        passing = {face for face in faces if _TESTS[argument.operator](face, bound)}
        return not passing or (word == "reroll" and passing == {max(faces)})

    def then(
        self, span: Span, word: str, argument: Node | None, *, end: str | None = None, once: bool = False
    ) -> "ToolPool":
        """Appends a modifier that must act after the earlier modifiers.

        dicelang applies a run of modifiers by stage and not in written order, so parentheses may be needed.
        """
        # Parentheses tell the checker that the value is intended.
        if argument and self._looks_mistaken(word, argument):
            argument = rebuilt(argument, grouped) if isinstance(argument, nodes.Test) else grouped(argument)
        modifier = nodes.Modifier(span, word, False, argument, end, once)
        if end and isinstance(self.node, nodes.Dice) and isinstance(argument, nodes.Number):
            modifier = nodes.Modifier(span, word[0] + end[0], True, argument)
        whole = self.span.to(span) if self.span.end < span.end else self.span
        if self.run and isinstance(self.node, nodes.Modified):
            last, stage = (_STAGES.index(type(MODIFIERS[name].shape)) for name in (self.run[-1], word))
            # A count in one run with a reroll would be refused as ambiguous.
            if last <= stage and not (_STAGES[stage] is Score and "reroll" in self.run):
                node = nodes.Modified(whole, self.node.operand, (*self.node.run, modifier))
                return ToolPool(node, self.term, False, (*self.run, word))
        return ToolPool(nodes.Modified(whole, as_operand(self.node), (modifier,)), self.term, False, (word,))

    def again(self, span: Span, word: str, test: nodes.Test | None, once: bool) -> "ToolPool":
        """Adds a reroll or explosion in a run of its own, so that it starts once earlier ones are done."""
        return self._replace(run=()).then(span, word, test, once=once)

    def several(self, count: Number) -> "ToolPool":
        """Replaces one plain die with `count` such dice, for advantage or disadvantage."""
        assert self.term is not None
        term = nodes.Dice(self.span, nodes.Number(self.span, count), self.term.sides)
        return ToolPool(term, term)

    def selected(self, span: Span, word: str, end: str | None, count: Node) -> "ToolPool":
        return self.then(span, word, as_value(count), end=end)


Operand = Node | ToolPool


class Translation(Source):
    """A translated script, printed as dicelang. The spans of `script` point into what the user typed."""

    translated = True

    def __init__(self, script: nodes.Script, remark: str, limits: Limits, renamed: Mapping[str, str]) -> None:
        super().__init__(with_remark("; ".join(map(unparse, script.statements)), remark))
        self.script, self.limits, self.renamed = script, limits, renamed
        if len(self.text) > limits.source:
            raise too_long(limits, script.span)

    def as_typed(self, start: int, end: int) -> Span:
        """Maps a span of the printed text to the text that the user typed.

        Parsing the printed text gives the same tree as `script`, so the two trees are descended together.
        """
        typed: nodes.Node = self.script
        with suppress(DiceError, RecursionError):
            printed: nodes.Node = parse(Source(self.text), self.limits)
            while inner := [
                (one, other)
                for one, other in zip(nodes.children(printed), nodes.children(typed), strict=False)
                if one.span.start <= start and end <= one.span.end
            ]:
                printed, typed = inner[0]
        return typed.span.as_typed()


class _Forwarder(NamedTuple):
    """Calls the translator's method for each grammar rule, without the span, since symbols have spans."""

    translator: "Translator"

    def __getattr__(self, rule: str) -> Callable[..., Any]:
        return lambda _span, *symbols: getattr(self.translator, rule)(*symbols)


class Translator:
    """Makes the AST of each roll in one text, with a method for each rule or alias of its tool's grammar."""

    tool: ClassVar[str]
    command: ClassVar[re.Pattern[str]]  # what may stand before a roll
    in_message: ClassVar[str]  # matches a message's line that is a roll, with the command as its group
    sheet_die: ClassVar[str] = "2d{sides}"  # dice whose sides are a variable
    functions: ClassVar[tuple[str, ...]] = ()
    has_empty_dice: ClassVar[bool] = True  # `1d0` is worth nothing, and is no error

    def __init__(self, source: Source, limits: Limits) -> None:
        self.source, self.limits, self.folded = source, limits, fold(source.text)
        self.words = set(re.findall(r"\w+", source.text))
        self.start = 0  # of the roll that is being read
        self.room = limits.source  # the characters that the patterns of `fill` may still add
        self.typed_names: dict[str, tuple[str, str]] = {}  # each variable's sigil and wording
        self.renamed: dict[str, str] = {}  # for `Source.renamed`
        self.inputs: dict[str, nodes.Input] = {}
        self.reused: dict[int, str] = {}  # a label for each inner `[[` whose total is shown elsewhere
        # While no value can be negative or fractional, simpler translations are enough.
        self.may_be_negative = self.may_be_fractional = False

    def translation(self, place: Span | None = None) -> Source:
        """Translates the whole source, or the roll at one place in a message."""
        place = place or Span(self.source, 0, len(self.folded))
        self.start, self.may_be_negative, self.may_be_fractional = place.start, False, False
        try:
            roll, remark = self.line(place)
            statements = roll.statements if isinstance(roll := unwrapped(roll), nodes.Group) else (roll,)
            if isinstance(roll, nodes.Number) and _LIKE_A_ROLL.search(fold(remark)):
                remark = f'"{remark.strip().lstrip("#＃ ")}"'  # `6  # 4d6` would look like six rolls
            names = {node.name for node in nodes.reached([roll], lambda name, _: [self.inputs.get(name)])}
            inputs = [node for name, node in self.inputs.items() if name in names]
            return Translation(nodes.Script(place, (*inputs, *statements)), remark, self.limits, self.renamed)
        except RecursionError:
            raise stack_exceeded(place._replace(end=place.start)) from None

    def line(self, line: Span, depth: int = 0) -> tuple[Node, str]:
        """Splits a line into its roll and its remark. `depth` is 1 inside `[[…]]` or another command."""
        if command := self.command.match(self.folded, line.start, line.end):
            line = line._replace(start=command.end())
        inline = None if depth else inline_roll(line, self.folded)
        opening = self.folded[line.start : inline.start - 2].lstrip() if inline else ""
        if inline and inline.start - 2 not in self.reused and not _LEADS_INTO_IT.search(opening):
            before, after = line._replace(end=inline.start - 2), line._replace(start=inline.end + 2)
            words = _AFTER_INLINE.sub("", self.folded[after.start : after.end], count=1)
            if "[[" in words and (opening or not opens_with_notation(words)):
                hint = "Roll them one at a time."
                error = ParseError("This message holds several rolls.", after, hint, code="untranslatable")
                raise error.tell_host(WHOLE_MESSAGE)
            is_notation = opens_with_notation(words) or adds_dice(words)
            if _CAPTION.fullmatch(words) or not is_notation:
                roll, remark = self.line(inline, 1)
                return roll, f"{before.text} {remark} {after.text.strip().strip('{}')}"
        roll, rest = self.roll(line)
        return roll, self.remark(rest)

    def opens_a_roll(self, start: int) -> bool:
        """Whether what follows a `[[` starts like a roll, even a faulty one."""
        command = self.command.match(self.folded, start)
        return _OPENS_A_ROLL.match(self.folded, command.end() if command else start) is not None

    def with_first_words(self, line: Span, end: int) -> Span:
        """Trims a message's line to its roll and the words after it, up to `end` or the next `[[…]]`.

        Returns the whole line if the rest may belong to the roll, so that nothing is lost.
        """
        with suppress(ParseError, RecursionError):
            command = self.command.match(self.folded, line.start, end)
            _, rest = self.roll(Span(self.source, command.end() if command else line.start, end))
            words = self.folded[rest.start : end].partition("[[")[0]
            following = self.folded[rest.start + len(words) : line.end].removeprefix("||")
            if words.strip():
                is_apart = not _ENDS_IN_A_SIGN.search(words[-20:])
            else:
                is_apart = not (following.startswith("[[") or opens_with_notation(following))
            if is_apart:
                first = self.folded[line.start : rest.start] + words
                return line._replace(end=line.start + len(first.rstrip()))
        return line

    def roll(self, line: Span) -> tuple[Node, Span]:
        """Parses and translates the longest roll that opens a line. Gives it, and the rest of the line."""
        grammar = _grammar(self.tool.lower())
        parser = Parser(grammar, self.source, _Forwarder(self))
        text, space = self.folded[: line.end], grammar.patterns["SPACE"].match
        start, depth, run = line.start, 0, 0
        while (start := skipped.end() if (skipped := space(text, start)) else start) < line.end:
            kind, end = grammar.match(parser.states[-1], text, start)
            token = Token.of(kind, text, Span(self.source, start, end))
            if (not depth and _DASH_AND_WORDS.match(text, start)) or not parser.feed(kind, start, end, token):
                break
            depth += (token in ("(", "{", "[[")) - (token in (")", "}", "]]"))
            run = 0 if kind in ("SIGN", "TIMES", "COMMA") else run + (kind in _OPENS_A_MODIFIER)
            if max(depth, run) > self.limits.depth:
                raise exceeded(self.limits, "depth", token.span)
            start = end
        rest = line._replace(start=start)
        if not parser.feed("$END", start, start):
            raise self.unexpected(rest)
        return self.as_number(parser.values[0]), rest

    def remark(self, rest: Span) -> str:
        """The words after a roll. They are refused if they hold notation, which would be lost."""
        written = self.folded[rest.start : rest.end]
        words = _BEFORE_WORDS.sub("", written, count=1)
        is_marked = written[:1] in ("#", "\\", "")
        is_glued = written == words and self.folded[rest.start - 1] not in " \n]"
        if not is_marked and (is_glued or opens_with_notation(words)):
            raise self.unexpected(rest)
        # After `#` or `\`, the rest of the line is a remark, so only the later lines are checked for a roll.
        doubtful = words[(words + "\n").find("\n") :] if is_marked else words
        roll = self.folded[self.start : rest.start]
        if "[[" in doubtful or (doubtful and not is_prose(doubtful, roll, bare_names=False)):
            hint = "Roll one line at a time. A label goes in brackets: `1d8[slashing] + 1d6[fire]`."
            raise ParseError("These words hold more of a roll, which would be lost.", rest, hint)
        return rest.text[len(written) - len(words) :].removeprefix("\\")

    def unexpected(self, rest: Span) -> ParseError:
        """The syntax error for the first word of `rest`."""
        if not (word := _WORD.match(self.folded, rest.start, rest.end)):
            return ParseError(f"This {self.tool} roll ends too soon.", rest, code="incomplete")
        if pasted := _VARIABLE.match(self.folded, rest.start, rest.end):
            hint = f"Put a sign before it. For a die, give its number of sides, as in `{self.sheet_die}`."
            return self.refusal(rest._replace(end=pasted.end()), "would be pasted on as text, and", hint)
        span = rest._replace(end=word.end())
        return ParseError(f"{quote(span.text)} is not known here in {self.tool}'s notation.", span)

    def refusal(self, span: Span, what: str = "", hint: str | None = None) -> ParseError:
        message = f"{self.tool}'s {quote(span.excerpt(40))} {what} cannot be translated.".replace("  ", " ")
        return ParseError(message, span, hint, code="untranslatable")

    # Making nodes.

    def fill(self, pattern: str, span: Span, **holes: Node) -> Node:
        """Builds a pattern's AST, and renames its local names so that they capture no user's variable."""

        def unused(found: re.Match[str]) -> str:
            return next(name for n in itertools.count() if (name := f"{found[0]}{n or ''}") not in self.words)

        def filled(node: Node, parent: Node | None) -> Node:
            if not (isinstance(node, nodes.Name) and node.name in holes):
                return rebuilt(node, lambda child: filled(child, node), span=span)
            hole = holes[node.name]
            if isinstance(parent, nodes.Modified):
                return as_operand(hole)
            if isinstance(parent, (nodes.Chain, nodes.Prefix)):
                return grouped(hole) if isinstance(hole, nodes.Chain) else hole
            return unwrapped(hole) if isinstance(parent, (nodes.Item, nodes.Let)) else hole

        self.room -= len(pattern)
        if self.room < 0:
            raise too_long(self.limits, span)
        return filled(_parsed(_LOCAL_NAMES.sub(unused, pattern)), None)

    def as_dice(self, pattern: str, pool: ToolPool, modifier: Span, **holes: Node) -> ToolPool:
        """Translates a modifier by a pattern that gives dice. The hole `A` is the pool."""
        return ToolPool(self.fill(pattern, pool.span.to(modifier), A=pool.node, **holes), pool.term)

    def as_list(self, pattern: str, pool: ToolPool, modifier: Span, **holes: Node) -> ToolPool:
        """Translates a modifier by a pattern that gives a list. The hole `A` is the pool."""
        return ToolPool(self.as_dice(pattern, pool, modifier, **holes).node, listed=True)

    def as_number(self, term: Operand) -> Node:
        if not isinstance(term, ToolPool):
            return term
        return self.fill("sum(A)", term.span, A=term.node) if term.listed else term.node

    def unchanging(self, value: _T, modifier: Span) -> _T:
        """Refuses a value that rolls dice, where the translation would evaluate that value more than once."""
        if isinstance(value, Node) and rolls(value):
            raise self.refusal(modifier, "with a rolled value")
        return value

    def name(self, span: Span, written: str) -> nodes.Name:
        if not (name := nearest_name(written)):
            raise self.refusal(span, "has no name, and")
        typed = span.text[0], written.strip()
        if self.typed_names.setdefault(name, typed) != typed:
            raise self.refusal(span, f"would share the name `{name[:40]}` with another, and")
        if name != written.strip():
            self.renamed.setdefault(name, written.strip())
        self.words.add(name)
        self.may_be_negative = self.may_be_fractional = True
        return nodes.Name(span, name)

    def field(self, span: Span, owner: Node, name: str) -> Node:
        if re.fullmatch(r"[a-z_ª]\w*", fold(name)):
            return nodes.Field(span, owner, normal_name(name))
        return self.fill("get(A, B)", span, A=owner, B=nodes.Text(span, (name,)))

    def rounded(self, value: Node) -> Node:
        """Rounds as JavaScript does, with halves going up."""
        return self.fill("floor(A + 0.5)" if self.may_be_negative else "round(A)", value.span, A=value)

    # The rules that the grammars share.

    def number(self, digits: Token) -> Node:
        if len(digits) > self.limits.digits:
            raise exceeded(self.limits, "digits", digits.span)
        if digits == "00":
            raise self.refusal(digits.span, hint="Write `0` or `100`.")
        self.may_be_fractional |= "." in digits
        number = nodes.Number(digits.span, simplest(Fraction(Decimal(digits.lstrip("-")))))
        return nodes.Prefix(digits.span, "-", number) if digits[0] == "-" else number

    def parentheses(self, open: Token, inner: Operand, close: Token) -> Node:
        return nodes.Group(open.span.to(close.span), grouped(self.as_number(inner)).statements)

    inline = parentheses

    def sum(self, *symbols: Any) -> Node:
        operators = tuple(map(str, symbols[1::2]))
        self.may_be_negative |= "-" in operators
        self.may_be_fractional |= "/" in operators
        operands = tuple(map(self.as_number, symbols[::2]))
        span = operands[0].span.to(operands[-1].span)
        return nodes.Chain(span, operands, operators) if operators else operands[0]

    def product(self, *symbols: Any) -> Node:
        """Translates a product. The tools run on JavaScript, where a remainder has its left side's sign."""
        if not (self.may_be_negative and "%" in symbols[1::2]):
            return self.sum(*symbols)
        if len(symbols) > 2 * self.limits.depth:
            raise exceeded(self.limits, "depth", symbols[1].span)
        chain = [symbols[0]]
        for operator, operand in zip(symbols[1::2], symbols[2::2], strict=True):
            if operator == "%":
                left, right = self.sum(*chain), self.as_number(operand)
                chain = [self.fill(_REMAINDER, left.span.to(operand.span), A=left, B=right)]
            else:
                chain += [operator, operand]
        return self.sum(*chain)

    def signed(self, sign: Token, operand: Operand) -> Node:
        self.may_be_negative |= sign == "-"
        number = self.as_number(operand)
        return number if sign == "+" else nodes.Prefix(sign.span.to(number.span), "-", number)

    def labelled(self, *symbols: Any) -> Operand:
        labels = [symbol for symbol in symbols if isinstance(symbol, Token)]
        term: Operand = next(symbol for symbol in symbols if not isinstance(symbol, Token))
        run = tuple(
            # A label such as `[+2]` gets parentheses, since it adds nothing to the total.
            nodes.Label(label.span, f"({text})" if _ADDEND.fullmatch(text) else text)
            for label in labels
            if (text := " ".join(label.span.text[1:-1].split()))
        )
        if not run:
            return term
        node = self.as_number(term)
        span = symbols[0].span.to(symbols[-1].span)
        if isinstance(node, nodes.Modified):
            labelled = nodes.Modified(span, node.operand, node.run + run)
        else:
            could_be_indexed = isinstance(node, (nodes.Name, nodes.Field, nodes.Call))
            labelled = nodes.Modified(span, grouped(node) if could_be_indexed else as_operand(node), run)
        return ToolPool(labelled, term.term) if isinstance(term, ToolPool) and not term.listed else labelled

    def call(self, function: Token, *symbols: Any) -> Node:
        name, span = function.removeprefix("math."), function.span.to(symbols[-1].span)
        arguments = [self.as_number(term) for term in symbols[1::2]]
        if name not in self.functions:
            raise self.refusal(function.span)
        if name in ("min", "max"):
            return call_of(span, name, arguments) if arguments[1:] else grouped(arguments[0])
        if len(arguments) > 1:
            raise ParseError(f"{quote(name)} takes one number.", span, code="wrong_arguments")
        if name == "round":
            return self.rounded(arguments[0])
        return self.fill(TRUNCATED if name == "trunc" else f"{name}(A)", span, A=arguments[0])

    def members(self, open: Token, *rest: Any) -> nodes.List:
        return nodes.List(open.span.to(rest[-1].span), tuple(map(self.as_number, rest[::2])))

    def die(self, letter: Token, sides: Node | Token) -> ToolPool:
        return self.dice(nodes.Number(letter.span, 1), letter, sides)

    def dice(self, count: Node, _: Token, sides: Node | Token) -> ToolPool:
        span = count.span.to(sides.span)
        faces = self.named_sides(sides) if isinstance(sides, Token) else self.dice_number(sides)
        if isinstance(faces, nodes.Number) and faces.value == 0 and self.has_empty_dice:
            count, faces = faces, nodes.Number(span, 1)
        elif isinstance(faces, nodes.Number) and faces.value in DIGIT_DICE:
            faces = grouped(faces)
        term = nodes.Dice(span, self.dice_number(count), faces)
        return ToolPool(term, term)

    def more_dice(
        self, pool: ToolPool, span: Span, test: nodes.Test, rounds: list[str], **holes: Node
    ) -> ToolPool:
        """Adds dice in rounds. Each of the `rounds` is a pattern for the number of dice to add.

        In a pattern, the hole `PASS` is the number of dice so far that pass `test`.
        """
        assert pool.term is not None
        holes["PASS"] = ToolPool(self.fill("dice", span), pool.term).then(span, "count", test).node
        sides = self.unchanging(pool.term.sides, span)
        counts = [self.fill(f"({count})", span, **holes) for count in rounds]
        added = {f"B{place}": nodes.Dice(span, count, sides) for place, count in enumerate(counts)}
        *steps, last = ["A", *(f"join(dice, {name})" for name in added)]
        lets = "".join(f"let dice = {step}; " for step in steps)
        return self.as_dice(f"({lets}{last})", pool, span, **added)

    def named_sides(self, name: Token) -> Node | str | tuple[Node, ...]:
        self.may_be_negative |= name == "f"
        return name.upper()

    def dice_number(self, value: Node) -> Node:
        """A term's count or sides. Several dice there are put in `sum`, since `(4d6)d1` would drop a die."""
        inner = unwrapped(value)
        if isinstance(inner, nodes.Number):
            return inner
        is_several = not is_one(inner.count) if type(inner) is nodes.Dice else type(inner) is nodes.Modified
        return grouped(self.fill("sum(A)", value.span, A=inner) if is_several and rolls(inner) else value)
