"""Translates Avrae's rolls. Operations act in order, and adjacent ones with the same operator act as one."""

import re
from itertools import groupby
from typing import Any

from ..source import Span
from ..syntax import nodes
from ..syntax.grammars import Token
from ..syntax.nodes import Node, unwrapped
from .translator import TRUNCATED, Operand, ToolModifier, ToolPool, Translator, as_value, is_one

_ADVANTAGE = re.compile(r"(?<!\S)(adv|dis)(?!\S)")
_REPEATED = re.compile(
    r"[ °\n]*!(?:rr|multiroll|(rrr|iterroll)) +([0-9]{1,9}) ((?:(?(1) *\S+ +([0-9]{1,9})(?!\S)))?)"
)
_ENDS = {"h": "highest", "l": "lowest"}
_AGAIN = {"rr": ("reroll", False), "ro": ("reroll", True), "e": ("extra", False), "ra": ("extra", True)}
_OPERAND = re.compile(r"[0-9{]|\( *\)")


class Avrae(Translator):
    tool = "Avrae"
    command = re.compile(r"[ °\n]*!(roll|r)\b")
    in_message = r"^[ \t]*(!(?:roll|r{1,3}|multiroll|iterroll))\b.*"
    has_empty_dice = False
    advantage: Span | None = None  # the word `adv` or `dis`, until it is applied to the opening `1d20`
    opening = 0  # the offset of the roll
    clamps = False  # true after `mi` or `ma`, since a die's value may then differ from all its faces

    def line(self, line: Span, depth: int = 0) -> tuple[Node, str]:
        repeated = None if depth else _REPEATED.match(self.folded, line.start, line.end)
        return self._repeated(line, repeated) if repeated else super().line(line, depth)

    def remark(self, rest: Span) -> str:
        return _ADVANTAGE.sub("", super().remark(rest))

    def _repeated(self, line: Span, command: re.Match[str]) -> tuple[Node, str]:
        """`!rr 6 4d6kh3` gives six totals. `!rrr 6 1d20+2 15` counts how many of six totals reach 15."""
        count, difficulty = (nodes.Number(line, int(command[group] or 0)) for group in (2, 4))
        if command[4]:
            self._blank(*command.span(4))
        roll, remark = self.line(line._replace(start=command.start(3)), 1)
        totals = self.fill("A times(N)", line, A=roll, N=count)
        return self.fill("(A) succ>=N", line, A=totals, N=difficulty) if command[4] else totals, remark

    def _blank(self, start: int, end: int) -> None:
        self.folded = self.folded[:start] + " " * (end - start) + self.folded[end:]

    def roll(self, line: Span) -> tuple[Node, Span]:
        """Translates a roll. Avrae truncates only the final total to a whole number, toward zero."""
        self.opening = line.start
        if self.command.fullmatch(self.folded[self.start : line.end].rstrip()):  # the command alone
            return self.fill("1d20", line), line._replace(start=line.end)
        if word := _ADVANTAGE.search(self.source.text, line.start, line.end):
            self.advantage = Span(self.source, *word.span())
            self._blank(*word.span())  # the word may stand anywhere, even inside the roll
        roll, rest = super().roll(line)
        if self.advantage:
            raise self.refusal(self.advantage, "acts only on a roll that opens with `1d20`, and")
        if self.may_be_fractional:
            roll = self.fill(TRUNCATED if self.may_be_negative else "floor(A)", roll.span, A=roll)
        return roll, rest

    def variable(self, token: Token) -> Node:
        was_fractional, name = self.may_be_fractional, self.name(token.span, token.span.text[1:-1])
        self.may_be_fractional = was_fractional  # a character's numbers are whole
        return name

    def product(self, *symbols: Any) -> Node:
        return self.sum(*symbols)

    def comparison(self, left: Operand, operator: Token, right: Operand) -> Node:
        # Written bare, `6d10 >= 8` looks like a count of successes.
        is_several = isinstance(left, ToolPool) and left.term and not (left.listed or is_one(left.term.count))
        pattern = f"(if {'sum(A)' if is_several else 'A'} {operator} B then 1 else 0)"
        return self.fill(pattern, left.span.to(right.span), A=self.as_number(left), B=self.as_number(right))

    def named_sides(self, name: Token) -> Node | str | tuple[Node, ...]:
        return tuple(nodes.Number(name.span, tens) for tens in range(0, 100, 10))

    def dice(self, count: Node, letter: Token, sides: Node | Token) -> ToolPool:
        pool = super().dice(count, letter, sides)
        is_d20 = is_one(count) and isinstance(sides, nodes.Number) and sides.value == 20
        if self.advantage and is_d20 and not _OPERAND.search(self.folded, self.opening, count.span.start):
            word, self.advantage = self.advantage, None
            end = "highest" if word.text.lower() == "adv" else "lowest"
            return pool.several(2).selected(pool.span, "keep", end, count)
        return pool

    def set(self, open: Token, *rest: Any) -> Operand:
        """Translates a parenthesized set. With one member and no comma, the parentheses only group.

        An operation after such a group applies to the dice inside it.
        """
        span, members = open.span.to(rest[-1].span), rest[:-1:2]
        if len(rest) != 2:
            return ToolPool(nodes.List(span, tuple(map(self.as_number, members))), listed=True)
        return members[0] if isinstance(members[0], ToolPool) else self.parentheses(open, *rest)

    def operation(self, operator: Token, selector: Token | None, value: Node) -> ToolModifier:
        """Makes a modifier whose `compare` is the operation's selector: `h`, `l`, `<`, `>` or `=`."""
        return ToolModifier(operator.span.to(value.span), str(operator), str(selector or "="), value)

    def operated(self, operand: Operand, *operations: ToolModifier) -> Operand:
        if not operations:
            return operand
        pool = operand
        if not isinstance(pool, ToolPool):
            pool = ToolPool(nodes.List(pool.span, (unwrapped(pool),)), listed=True)
        for operator, neighbours in groupby(operations, lambda operation: operation.word):
            alike = list(neighbours)
            span = alike[0].span.to(alike[-1].span)
            if operator in ("k", "p"):
                pool = self._selected(pool, span, alike)
            elif not pool.term:
                raise self.refusal(span, "on what is not dice of one kind")
            elif operator in _AGAIN:
                pool = self._rolled_again(pool, pool.term, span, alike)
            else:
                self.clamps = True
                for clamp in alike:
                    if clamp.compare != "=":
                        raise self.refusal(clamp.span)
                    pool = pool.then(clamp.span, "min" if operator == "mi" else "max", as_value(clamp.value))
        return pool

    def _selected(self, pool: ToolPool, span: Span, alike: list[ToolModifier]) -> ToolPool:
        keeps, selectors = alike[0].word == "k", [operation.compare or "=" for operation in alike]
        if not _ENDS.keys() & selectors:
            holes = {f"V{place}": operation.value for place, operation in enumerate(alike)}
            signs = {"=": "==", "<": "<", ">": ">"} if keeps else {"=": "!=", "<": ">=", ">": "<="}
            tests = [f"x {signs[selector]} {hole}" for selector, hole in zip(selectors, holes, strict=True)]
            condition = (" or " if keeps else " and ").join(tests)
            return self.as_list(f"[x for x in A if {condition}]", pool, span, **holes)
        if len(alike) > 2 or not _ENDS.keys() >= {*selectors}:
            raise self.refusal(span)
        first, last = alike[0].value, alike[-1].value
        if selectors[0] == selectors[-1]:
            most = self.fill("max(A, B)", span, A=first, B=last) if alike[1:] else first
            return pool.selected(span, "keep" if keeps else "drop", _ENDS[selectors[0]], most)
        # Among equal dice, `h` and `l` each select the earliest, so both may select the same die.
        both = "join(high, without(dice keep lowest L, high))"
        result = both if keeps else f"without(dice, {both})"
        ends = {selectors[0].upper(): as_value(first), selectors[1].upper(): as_value(last)}
        pattern = f"(let dice = A; let high = dice keep highest H; {result})"
        return (self.as_dice if pool.term else self.as_list)(pattern, pool, span, **ends)

    def _rolled_again(
        self, pool: ToolPool, term: nodes.Dice, span: Span, alike: list[ToolModifier]
    ) -> ToolPool:
        operator, first = alike[0].word, alike[0]
        if len(alike) == 1 and operator == "ro" and first.compare in _ENDS:
            pattern = f"(let dice = A; join(dice drop {_ENDS[first.compare]} N, B))"
            again = nodes.Dice(span, self.fill("(min(N, len(dice)))", span, N=first.value), term.sides)
            return self.as_dice(pattern, pool, span, N=as_value(first.value), B=again)
        test = self._test(pool, span, alike)
        if operator == "ra" and not (is_one(term.count) and pool.node is term):  # `ra` adds one die at most
            return self.more_dice(pool, span, test, ["min(1, PASS)"])
        word, once = _AGAIN[operator]
        return pool.again(span, word, test, once)

    def _test(self, pool: ToolPool, span: Span, alike: list[ToolModifier]) -> nodes.Test:
        """The test that a face passes if any of the operations selects it."""
        if any(operation.compare in _ENDS for operation in alike):
            raise self.refusal(span)
        if len(alike) == 1:
            return alike[0].test
        passing = [pool.passing(operation.test) for operation in alike]
        if None in passing or self.clamps:
            raise self.refusal(span)
        faces = sorted(set().union(*filter(None, passing)))
        return nodes.Test(span, "in", (nodes.List(span, tuple(nodes.Number(span, face) for face in faces)),))
