"""Translates Foundry's rolls, whose modifiers act in the order written, on the dice that still count."""

import re
from itertools import pairwise

from ..escaping import BREAK
from ..source import Span
from ..syntax import nodes
from ..syntax.grammars import Token
from ..syntax.nodes import Node, unparse
from ..values import Number
from .translator import SELECTIONS, Operand, ToolModifier, ToolPool, Translator, as_value, is_one, rolls

_AGAIN = {"r": ("reroll", True), "rr": ("reroll", False), "x": ("extra", False), "xo": ("extra", True)}
_COUNTS = ("cs", "cf", "c", "even", "odd")
_DEDUCTIONS = ("df", "sf")
_ADVANTAGES = {"adv": "kh", "dis": "kl"}
_CLAMPS = ("min", "max")
_COMMAND = r"/(?:r|roll|gmr|gmroll|br|broll|blindroll|sr|selfroll|pr|publicroll|damage|healing|heal)\b"
_HIGHEST_CAP = 9  # a capped explosion is unrolled, so its translation grows with the cap
_Modifiers = tuple[ToolModifier, ...]


class Foundry(Translator):
    tool = "Foundry"
    command = re.compile(rf"[ °\n]*{_COMMAND}")
    in_message = rf"^[ \t]*({_COMMAND}).*"
    sheet_die = "2d(@scale.monk.die.faces)"
    functions = ("floor", "ceil", "round", "trunc", "abs", "min", "max")

    def remark(self, rest: Span) -> str:
        if rest.text.startswith("@"):
            raise self.unexpected(rest)
        return super().remark(rest)

    def data(self, token: Token) -> Node:
        written = token.span.text[1:].removeprefix(BREAK)
        first, *fields = written.split(".")
        node: Node = self.name(token.span, first)
        for name in fields:
            node = self.field(token.span, node, name)
        if fields:
            self.renamed[unparse(node)] = written
        return node

    def named_sides(self, name: Token) -> Node | str | tuple[Node, ...]:
        if name == "c":
            return nodes.Number(name.span, 0), nodes.Number(name.span, 1)
        return super().named_sides(name)

    def modifier(
        self, word: Token, first: Node | None, compare: Token | None, last: Node | None
    ) -> ToolModifier:
        span, cap = word.span.to((last or first or word).span), first if compare else None
        takes_a_test = word in (*_AGAIN, *_DEDUCTIONS, "cs", "cf", "ms")
        if (compare and not takes_a_test) or (cap and word not in _AGAIN):
            raise self.refusal(span)
        if (word in ("even", "odd") and first) or (word in (*_CLAMPS, "ms") and not (last or first)):
            raise self.refusal(span)
        return ToolModifier(span, str(word), compare and str(compare), last or first, cap)

    def group(self, members: nodes.List, *modifiers: ToolModifier) -> Operand:
        for modifier in modifiers:
            if modifier.word not in SELECTIONS and not (modifier.word in ("cs", "cf") and modifier.value):
                raise self.refusal(modifier.span, "on a pool")
        return self.modified(ToolPool(members, listed=True), *modifiers)

    def modified(self, pool: ToolPool, *modifiers: ToolModifier) -> Operand:
        """Applies the modifiers. A modifier that changes a die's worth, and not its face, is applied last."""
        worths: list[ToolModifier] = []
        margin = None
        for one, other in pairwise(modifiers):
            if other.value and not (one.value or one.compare):
                hint = "Foundry joins those letters, and loses the number. Give each modifier its own."
                raise self.refusal(one.span.to(other.span), hint=hint)
        if any(modifier.word in _ADVANTAGES for modifier in modifiers):
            pool, modifiers = self._with_advantage(pool, modifiers)
        for modifier in modifiers:
            span, word, _, value, _ = modifier
            if pool.term and not isinstance(pool.term.sides, Node) and pool.term.sides != "%":
                if word not in (("r", "rr", *SELECTIONS) if pool.term.sides == "F" else ("c",)):
                    raise self.refusal(span, "on these dice")
            elif word == "c":
                raise self.refusal(span, "on what is no coin")
            if word in SELECTIONS:
                pool = self._selected(pool, span, word, value)
            elif word == "ms":
                margin = modifier
            elif word not in _AGAIN:
                worths.append(modifier)
            elif worths:
                raise self.refusal(span, f"after `{worths[-1].word}`")
            else:
                pool = self._rolled_again(pool, modifier)
        pool = self._worth(pool, worths)
        if not margin:
            return pool
        self.may_be_negative = True
        pattern = "(B - A)" if margin.compare in ("<", "<=") else "(A - B)"
        return self.fill(pattern, pool.span.to(margin.span), A=self.as_number(pool), B=margin.value)

    def _selected(self, pool: ToolPool, span: Span, word: str, count: Node | None) -> ToolPool:
        """Translates a keep or drop. Foundry reads a count of 0 as 1, and ignores a drop of every die."""
        if count is None or isinstance(count, nodes.Number):
            count = nodes.Number(span, (count and count.value) or 1)
        else:
            count = self.fill("(let x = N; if x == 0 then 1 else x)", span, N=count)
        if word[0] == "k" or (isinstance(count, nodes.Number) and count.value < _fewest(pool.node)):
            return pool.selected(span, *SELECTIONS[word], count)
        term, dice = pool.term, pool.node
        if isinstance(dice, nodes.Modified) and pool.run == ("reroll",):
            dice = dice.operand
        # The odds of this form are quick to compute.
        if term and term.count and dice is term and not rolls(term.count):
            count = self.fill("(let y = N; if y < S then y else 0)", span, N=count, S=term.count)
            return pool.selected(span, *SELECTIONS[word], count)
        dropped = f"dice drop {SELECTIONS[word][1]} (if y < len(dice) then y else 0)"
        return self.as_dice(f"(let dice = A; let y = N; {dropped})", pool, span, N=count)

    def _with_advantage(self, pool: ToolPool, written: _Modifiers) -> tuple[ToolPool, _Modifiers]:
        """Translates `adv` and `dis`, which Foundry's system for D&D adds, into more dice and a keep.

        `adv2` rolls the term two more times. Rerolls act before the keep, and all else after it.
        """
        advantage, *again = [modifier for modifier in written if modifier.word in _ADVANTAGES]
        span, more = advantage.span, advantage.value or nodes.Number(advantage.span, 1)
        if again or not (isinstance(more, nodes.Number) and pool.term and isinstance(pool.term.sides, Node)):
            raise self.refusal(span.to(written[-1].span))
        keep = ToolModifier(span, _ADVANTAGES[advantage.word], None, None)
        if is_one(pool.term.count):
            rerolls = [modifier for modifier in written if modifier.word in ("r", "rr")]
            others = [modifier for modifier in written if modifier.word not in ("r", "rr", *_ADVANTAGES)]
            return pool.several(more.value + 1), (*rerolls, keep, *others)
        if written[1:] or any(map(rolls, nodes.children(pool.term))):
            raise self.refusal(span, "on several dice with another modifier or a rolled number")
        return self.as_list("(A times(N))", pool, span, N=nodes.Number(span, more.value + 1)), (keep,)

    def _rolled_again(self, pool: ToolPool, modifier: ToolModifier) -> ToolPool:
        span, word, compare, value, cap = modifier
        ours, once = _AGAIN[word]
        if ours == "reroll" and not value:
            modifier = modifier._replace(value=nodes.Number(span, 1))
        if not cap:
            return pool.again(span, ours, modifier.value and modifier.test, once)
        test = self.unchanging(modifier.test, span)
        if word == "xo":
            return self.more_dice(pool, span, test, ["min(N, PASS)"], N=cap)
        if word == "x" and isinstance(cap, nodes.Number) and 0 < cap.value <= _HIGHEST_CAP:
            rounds = [f"if PASS > {done} then 1 else 0" for done in range(int(cap.value))]
            return self.more_dice(pool, span, test, rounds)
        if word == "r" and compare == "=" and pool.term:
            again = nodes.Dice(span, self.fill("(y)", span), self.unchanging(pool.term.sides, span))
            pattern = "(let dice = A; let y = min(N, dice count (V)); join(without(dice, copies(V, y)), B))"
            return self.as_dice(pattern, pool, span, N=cap, V=test.values[0], B=again)
        raise self.refusal(span, "has a cap, and")

    def _worth(self, pool: ToolPool, modifiers: list[ToolModifier]) -> ToolPool:
        # A counting modifier overwrites every die's worth, so a modifier before it can be dropped.
        while modifiers[1:] and modifiers[1].word in _COUNTS and modifiers[0].word not in _DEDUCTIONS:
            # The first count must stay, since a later deduction sees the dice that either count marked.
            if modifiers[2:] and modifiers[0].word in _COUNTS:
                break
            modifiers = modifiers[1:]
        match [modifier.word for modifier in modifiers]:
            case [] | ["min" | "max"] | ["min", "max"] | ["max", "min"]:
                for modifier in modifiers:
                    pool = pool.then(modifier.span, modifier.word, as_value(modifier.value))
                return pool
            case ["even" | "odd" as word]:
                pattern = f"len([x for x in A if x % 2 == {int(word == 'odd')}])"
                return ToolPool(self.fill(pattern, pool.span.to(modifiers[0].span), A=pool.node))
            case ["cs" | "cf" | "c" as word]:
                ours = "succ" if word == "cs" else "count"
                return pool.then(modifiers[0].span, ours, self._test(pool, modifiers[0]))
            case ["df" | "sf"] if modifiers[0].value:
                return self._deducted(pool, None, modifiers[0])
            case ["cs" | "cf", "df" | "sf"]:
                return self._deducted(pool, *modifiers)
        previous = f"after `{modifiers[-2].word}`" if modifiers[1:] else "without a test"
        raise self.refusal(modifiers[-1].span, previous)

    def _test(self, pool: ToolPool, modifier: ToolModifier) -> nodes.Test:
        """The modifier's test. Without a value, `cs` tests for the highest face and the others for a 1."""
        value = modifier.value or nodes.Number(modifier.span, 1)
        if modifier.word == "cs" and not modifier.value and pool.term:
            sides = self.unchanging(pool.term.sides, modifier.span)
            value = sides if isinstance(sides, Node) else nodes.Number(modifier.span, 100)
        return modifier._replace(value=value).test

    def _deducted(self, pool: ToolPool, count: ToolModifier | None, deduction: ToolModifier) -> ToolPool:
        """Translates `df`, which makes a failure worth -1, or `sf`, which makes it worth minus its face.

        If the deduction has no test of its own, the `count` modifier decides which dice fail.
        """
        self.may_be_negative = True
        span = pool.span.to(deduction.span)
        counted = count and self._test(pool, count)
        failed = self._test(pool, deduction) if deduction.value else None
        is_plain = (count and count.word, deduction.word) == ("cs", "df")
        if count and failed and is_plain and pool.are_apart(counted, failed):
            return pool.then(count.span, "succ", counted).then(deduction.span, "fail", failed)
        loss = "-1" if deduction.word == "df" else "-x"
        if not count:
            pattern = "x"
        elif count.word == "cf":
            pattern = f"if C then {loss} else 0"
        else:
            pattern = f"if C then 1 else {0 if failed else loss}"
        holes = {
            hole: self.fill(f"x {test.operator or '=='} A", span, A=test.values[0])
            for hole, test in (("C", counted), ("F", failed))
            if test
        }
        worth = self.fill(f"if F then {loss} else {pattern}" if failed else pattern, span, **holes)
        return self.as_list("[W for x in A]", pool, span, W=self.unchanging(worth, span))


def _fewest(node: Node) -> Number:
    """The least number of dice or members that the node can keep."""
    match node:
        case nodes.List(items=members):
            return len(members)
        case nodes.Dice(count=nodes.Number(value=count)):
            return count
        case nodes.Group(statements=[inner]):
            return _fewest(inner)
        case nodes.Modified(operand=operand, run=run):
            size = _fewest(operand)
            for modifier in run:
                match modifier:
                    case nodes.Modifier(spelling="keep" | "kh" | "kl", argument=kept):
                        size = min(size, kept.value if isinstance(kept, nodes.Number) else 1)
                    case nodes.Modifier(spelling="drop" | "dh" | "dl", argument=nodes.Number(value=dropped)):
                        size -= dropped
            return size
    return 0
