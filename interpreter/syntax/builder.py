"""Makes the AST: one method for each alias in the grammar. A token is just its span."""

import re
from fractions import Fraction
from typing import Any

from ..errors import ParseError, quote
from ..limits import Limits, exceeded
from ..source import Source, Span
from ..values import simplest
from . import ambiguities, nodes
from .folding import normal_name
from .nodes import Node

_OPERATORS = {"≥": ">=", "≤": "<=", "≠": "!=", "=": "=="}
_ESCAPES = {"n": "\n", **{character: character for character in '{}"\\“”＂'}}


class Builder:
    def __init__(self, source: Source, folded: str, limits: Limits) -> None:
        self.source = source
        self.folded = folded
        self.limits = limits

    def _word(self, token: Span) -> str:
        return self.folded[token.start : token.end]

    def _operator(self, token: Span) -> str:
        word = self._word(token)
        return _OPERATORS.get(word, word)

    def _doc_above(self, token: Span) -> str:
        """The `##` lines straight above a statement that opens its line."""
        start = token.start
        while start and self.folded[start - 1] == " ":
            start -= 1
        lines = []
        while start and self.folded[start - 1] == "\n":
            end = start - 1
            start = self.folded.rfind("\n", 0, end) + 1
            if not self.folded[start:end].lstrip().startswith("##"):
                break
            lines.append(self.source.text[start:end])
        return _doc(lines[::-1])

    # Lists and other plumbing.

    def nothing(self) -> None:
        return None

    def no_items(self) -> list[Any]:
        return []

    def first_item(self, item: Any) -> list[Any]:
        return [item]

    def next_item(self, items: list[Any], *separator_and_item: Any) -> list[Any]:
        items.append(separator_and_item[-1])
        return items

    def leading(self, first: Any, _: Any) -> Any:
        return first

    def trailing(self, _: Any, last: Any) -> Any:
        return last

    def enclosed(self, _open: Span, inside: Any, _close: Span) -> Any:
        return inside

    # Statements.

    def script(self, statements: list[Node]) -> nodes.Script:
        doc = ""
        if "##" in self.folded:
            heading = re.match(r"(?:[ \n]|#(?!#).*)*((?: *##.*\n?)*)", self.folded)
            assert heading is not None
            first = statements[0] if statements else None
            belongs_to_first = isinstance(first, (nodes.Let, nodes.Rule, nodes.Input)) and not self.folded[
                heading.end() : first.span.start
            ].strip(" ")
            if not belongs_to_first:
                doc = _doc(self.source.text[heading.start(1) : heading.end()].splitlines())
        if len(statements) > 1:
            ambiguities.check_statements(statements, self.folded)
        return nodes.Script(Span(self.source, 0, len(self.folded)), tuple(statements), doc)

    def block(self, open: Span, statements: list[Node], close: Span) -> nodes.Block:
        ambiguities.check_statements(statements, self.folded)
        return nodes.Block(open.to(close), tuple(statements))

    def let(self, word: Span, name: Span, _: Span, value: Node) -> Node:
        return nodes.Let(word.to(value.span), normal_name(name.text), value, self._doc_above(word))

    def rule(self, word: Span, name: Span, parameters: list[nodes.Parameter], _: Span, body: Node) -> Node:
        return self.block_rule(word, name, parameters, body)

    def block_rule(self, word: Span, name: Span, parameters: list[nodes.Parameter], body: Node) -> Node:
        if self._word(name) == "d":
            raise ParseError("A rule cannot be named `d`: `d(6)` is a die.", name)
        doc = self._doc_above(word)
        return nodes.Rule(word.to(body.span), normal_name(name.text), tuple(parameters), body, doc)

    def parameter(self, name: Span, default: Node | None) -> Node:
        return nodes.Parameter(name, normal_name(name.text), default, False)

    def roll_parameter(self, _: Span, name: Span, default: Node | None) -> Node:
        return nodes.Parameter(name, normal_name(name.text), default, True)

    def input(self, word: Span, name: Span, default: Node | None) -> Node:
        span = word.to(default.span if default else name)
        return nodes.Input(span, normal_name(name.text), default, self._doc_above(word))

    def use_name(self, word: Span, name: Span, alias: Span | None) -> Node:
        return nodes.Use(
            word.to(alias or name), normal_name(name.text), False, alias and normal_name(alias.text)
        )

    def use_path(self, word: Span, path: nodes.Text, alias: Span | None) -> Node:
        return nodes.Use(word.to(alias or path.span), _fixed(path), True, alias and normal_name(alias.text))

    def require(
        self, word: Span, condition: Node, _: Span | None = None, message: Node | None = None
    ) -> Node:
        return nodes.Require(word.to((message or condition).span), condition, message)

    def expect(self, word: Span, condition: Node, _: Span | None = None, within: Node | None = None) -> Node:
        return nodes.Expect(word.to((within or condition).span), condition, within)

    def example(self, word: Span, title: nodes.Text, faces: list[Node] | None, body: nodes.Block) -> Node:
        return nodes.Example(word.to(body.span), _fixed(title), None if faces is None else tuple(faces), body)

    # Operators.

    def conditional(
        self, word: Span, condition: Node, _t: Span, then: Node, _e: Span, otherwise: Node
    ) -> Node:
        return nodes.If(word.to(otherwise.span), condition, then, otherwise)

    def first_link(self, left: Node, operator: Span, right: Node) -> tuple[list[Node], list[str]]:
        return [left, right], [self._word(operator)]

    def next_link(self, links: tuple[list[Node], list[str]], operator: Span, right: Node) -> Any:
        links[0].append(right)
        links[1].append(self._word(operator))
        return links

    def chain(self, links: tuple[list[Node], list[str]]) -> Node:
        operands, operators = links
        return nodes.Chain(operands[0].span.to(operands[-1].span), tuple(operands), tuple(operators))

    def prefix(self, operator: Span, operand: Node) -> Node:
        return nodes.Prefix(operator.to(operand.span), self._word(operator), operand)

    pool = prefix

    def comparison(self, left: Node, operator: Span, right: Node) -> Node:
        ambiguities.check_comparison(left, operator, self._word(operator), right)
        return self.range(left, operator, right)

    def range(self, left: Node, operator: Span, right: Node) -> Node:
        return nodes.Binary(left.span.to(right.span), left, self._operator(operator), right)

    def repetition(self, operand: Node, word: Span, _: Span, count: Node, close: Span) -> Node:
        return nodes.Repetition(operand.span.to(close), operand, self._word(word), count)

    # Operands.

    def number(self, token: Span) -> Node:
        digits = self.folded[token.start : token.end]
        if len(digits) - ("." in digits) > self.limits.digits:
            raise exceeded(self.limits, "digits", token)
        if digits[0] == "0" and len(digits) > 1:
            ambiguities.check_leading_zero(token, self.folded)
        if "." in digits or len(digits) > 600:
            from decimal import Decimal  # unlike int(), it reads any number of digits

            return nodes.Number(token, simplest(Fraction(Decimal(digits))))
        return nodes.Number(token, int(digits))

    def truth(self, token: Span) -> Node:
        return nodes.Truth(token, self._word(token) == "true")

    def name(self, token: Span) -> Node:
        return nodes.Name(token, normal_name(token.text))

    def field(self, owner: Node, token: Span) -> Node:
        return nodes.Field(owner.span.to(token), owner, normal_name(token.text[1:]))

    def text(self, open: Span, pieces: list[Span | Node], close: Span) -> Node:
        return nodes.Text(open.to(close), tuple(_unescaped(p) if isinstance(p, Span) else p for p in pieces))

    def group(self, open: Span, statements: list[Node], close: Span) -> Node:
        if not statements:
            raise ParseError("These parentheses are empty.", open.to(close))
        ambiguities.check_statements(statements, self.folded)
        return nodes.Group(open.to(close), tuple(statements))

    def list_of(self, open: Span, items: list[Node], close: Span) -> Node:
        return nodes.List(open.to(close), tuple(items))

    def comprehension(
        self,
        open: Span,
        item: Node,
        _f: Span,
        name: Span,
        _i: Span,
        source: Node,
        condition: Any,
        close: Span,
    ) -> Node:
        return nodes.Comprehension(open.to(close), item, normal_name(name.text), source, condition)

    def named_item(self, name: Span, _: Span, value: Node) -> Node:
        return nodes.Item(name.to(value.span), normal_name(name.text), value)

    def unnamed_item(self, value: Node) -> Node:
        return nodes.Item(value.span, None, value)

    def record(self, open: Span, entries: list[nodes.Item], close: Span) -> Node:
        return nodes.Record(open.to(close), tuple(entries))

    def call(self, callee: Node, _: Span, arguments: list[nodes.Item], close: Span) -> Node:
        if type(callee) is nodes.Name and callee.name.lower() == "d":
            raise ParseError(
                "Nothing named `d` can be called.", callee.span, "A die has no space in it: `d(6)`."
            )
        return nodes.Call(callee.span.to(close), callee, tuple(arguments))

    def match(self, word: Span, subject: Node, _: Span, arms: list[nodes.Arm], close: Span) -> Node:
        return nodes.Match(word.to(close), subject, tuple(arms))

    def arm(self, test: nodes.Test | Span, _: Span, value: Node) -> Node:
        if isinstance(test, Span):
            return nodes.Arm(test.to(value.span), None, value)
        return nodes.Arm(test.span.to(value.span), test, value)

    # Dice and their modifiers.

    def named_sides(self, token: Span) -> tuple[Span, str]:
        return token, self._word(token).upper()

    def listed_faces(self, open: Span, faces: list[Node], close: Span) -> tuple[Span, tuple[Node, ...]]:
        return open.to(close), tuple(faces)

    def single_die(self, letter: Span, sides: Any) -> Node:
        return self.dice(None, letter, sides)

    def dice(self, count: Node | None, letter: Span, sides: Any) -> Node:
        end, sides = (sides.span, sides) if isinstance(sides, Node) else sides
        return nodes.Dice((count.span if count else letter).to(end), count, sides)

    def roll_and_keep(self, count: Node, _: Span, kept: Node) -> Node:
        return nodes.RollAndKeep(count.span.to(kept.span), count, kept)

    def modified(self, operand: Node, run: list[nodes.Modifier | nodes.Label]) -> Node:
        node = nodes.Modified(operand.span.to(run[-1].span), operand, tuple(run))
        ambiguities.check_run(node)
        return node

    def label(self, token: Span) -> Node:
        if not token.text[1:-1].strip():
            raise ParseError("This label is empty.", token, "A label names a part of a roll: `8d6[fire]`.")
        return nodes.Label(token, token.text[1:-1].strip())

    def short(self, token: Span, argument: Node | None = None) -> Node:
        return nodes.Modifier(
            token.to(argument.span) if argument else token, self._word(token), True, argument
        )

    def word(self, token: Span, argument: Node) -> Node:
        return nodes.Modifier(token.to(argument.span), self._word(token), False, argument)

    def select(self, token: Span, end: Span, argument: Node) -> Node:
        return nodes.Modifier(token.to(argument.span), self._word(token), False, argument, self._word(end))

    def follow_up(self, token: Span, test: Node | None, once: Span | None) -> Node:
        span = token.to(once or (test.span if test else token))
        return nodes.Modifier(span, self._word(token), False, test, None, once is not None)

    def equality_test(self, value: Node) -> Node:
        return nodes.Test(value.span, "", (value,))

    def comparison_test(self, operator: Span, value: Node) -> Node:
        return nodes.Test(operator.to(value.span), self._operator(operator), (value,))

    def range_test(self, low: Node, _: Span, high: Node) -> Node:
        return nodes.Test(low.span.to(high.span), "..", (low, high))


def _doc(lines: list[str]) -> str:
    return "\n".join(line.strip()[2:].removeprefix(" ") for line in lines).strip()


def _unescaped(token: Span) -> str:
    def replace(found: re.Match[str]) -> str:
        if found[1] not in _ESCAPES:
            place = Span(token.source, token.start + found.start(), token.start + found.end())
            hint = 'The escapes are `\\{`, `\\"`, `\\\\` and `\\n`.'
            raise ParseError(f"{quote(found[0])} is not an escape.", place, hint)
        return _ESCAPES[found[1]]

    return re.sub(r"\\(.)", replace, token.text) if "\\" in token.text else token.text


def _fixed(text: nodes.Text) -> str:
    for piece in text.pieces:
        if isinstance(piece, Node):
            raise ParseError("Nothing can be filled in here.", piece.span, "Write a brace as `\\{`.")
    return "".join(map(str, text.pieces))
