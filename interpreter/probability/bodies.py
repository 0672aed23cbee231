"""Prepares bodies for the walker: inlines a roll that is used once, and hoists its operands into `let`s."""

from collections.abc import Callable
from functools import partial
from itertools import count, takewhile
from typing import Any

from .. import ir
from ..builtins.operators import NEGATE, NOT, Sum, chain
from ..ir import Expression
from ..values import Value
from . import costs
from .budget import Budget
from .rewriting import BlockRule, for_odds, rewritten
from .streams import Streaming
from .summaries import pure_closure

# How many of a node's first children are evaluated just once.
_EVALUATED_ONCE = {ir.Comprehension: 1, ir.Repeat: 1, ir.Choose: 1, ir.OddsQuery: 0}
FIRST_TEMPORARY = 1 << 24  # slots from this number up hold hoisted subexpressions


class Bodies:
    """Prepares and caches the bodies of rules.

    `inputs_roll` says that some host variable is a program, so reading a variable may roll dice or recurse.
    """

    def __init__(self, budget: Budget, inputs_roll: bool) -> None:
        self.budget = budget
        self.random = ir.ROLLS | ir.READS_INPUTS * inputs_roll
        self.recursing = ir.NESTS | ir.LOOPS | ir.READS_INPUTS * inputs_roll
        self._tail_calls: dict[Expression, frozenset[ir.Procedure]] = {}
        self._totals: dict[ir.Choose, int | None] = {}
        self._temporaries = count(FIRST_TEMPORARY)
        self._entries: dict[tuple[ir.Procedure, tuple[int, ...]], Expression] = {}
        self._pure: dict[Expression, tuple[Callable[[Any, Any], Value], int]] = {}

    def is_random(self, node: Expression) -> bool:
        return ir.effects(node) & self.random != 0

    def may_recurse(self, node: Expression) -> bool:
        return ir.effects(node) & self.recursing != 0

    def entry(self, rule: ir.Procedure, given: tuple[int, ...] = ()) -> Expression:
        if (rule, given) not in self._entries:
            body = for_odds(rule).entry(given)
            if self.is_random(body):
                body = self._hoisted(self._inlined(body) if rule.size > len(rule.parameters) else body)
                # The walker must enter a recursive rule at a node that it takes tables through.
                if rule.recursive and type(rule) is not BlockRule:
                    body = ir.Label(body.span, body, "", body.kind)
            self._entries[rule, given] = body
        return self._entries[rule, given]

    def alone(self, node: Expression) -> Expression:
        """Prepares a single node as `entry` prepares a body: a choice, `chance` or `mean` met in a roll."""
        if type(node := self._inlined(rewritten(node))) is ir.Choose:  # its options have been rolled already
            return ir.with_children(node, [node.options, self._hoisted(node.rest)])
        return self._hoisted(node)

    def pure(self, node: Expression) -> tuple[Callable[[Any, Any], Value], int]:
        """The closure for a node in which no die falls, and its cost."""
        if node not in self._pure:
            self._pure[node] = pure_closure(node)
            self.budget.charge(costs.PREPARING_A_NODE * self._pure[node][1])
        return self._pure[node]

    def _hoisted(self, node: Expression) -> Expression:
        """Hoists into its own `let` each dice-free subexpression that a roll is sure to evaluate.

        The odds of a roll are cached by the values of its free slots. So `(min(a, 3))d6` should be cached by
        the three values of `min(a, 3)`, and not by every value of `a`.
        """
        if not self.is_random(node):
            return node
        lets: list[ir.Let] = []
        if type(node) is ir.Block:
            for let in node.lets:
                lets.append(let._replace(value=self._with_parts_named(let.value, lets)))
            result = self._hoisted(node.result)
            if type(result) is ir.Block:
                lets, result = [*lets, *result.lets], result.result
        elif type(node) is ir.If:
            first, *others = ir.children(node)
            later = [
                self._hoisted(part) if place % 2 == 0 or part is node.otherwise else part
                for place, part in enumerate(others)
            ]
            result = ir.with_children(node, [self._with_parts_named(first, lets), *later])
        elif type(node) is ir.Choose:
            result = ir.with_children(
                node, [self._with_parts_named(node.options, lets), self._hoisted(node.rest)]
            )
        else:
            result = self._with_parts_named(node, lets)
            # Each random argument gets a `let`, so that the state graph can have a state between two rolls.
            if type(result) is ir.Call and result.rule.recursive:
                result = ir.with_children(
                    result, [self._named(a, lets) if self.is_random(a) else a for a in result.arguments]
                )
        return ir.Block(node.span, lets, result) if lets else result

    def _with_parts_named(self, node: Expression, lets: list[ir.Let]) -> Expression:
        self.budget.charge(costs.PREPARING_A_NODE)
        if not self.is_random(node):
            return node
        if type(node) is ir.If and not self.is_random(first := node.branches[0][0]) and ir.children(first):
            node = ir.with_children(node, [self._named(first, lets), *ir.children(node)[1:]])
        if isinstance(node, (ir.Block, ir.If, ir.Choose)):
            return self._hoisted(node)
        before = list(ir.children(node))
        sure = _EVALUATED_ONCE.get(type(node), len(before))
        if type(node) is ir.Apply and isinstance(node.operation, Sum):
            fixed = len(list(takewhile(lambda part: not self.is_random(part), before)))
            if fixed > 1:  # the terms before the first roll are hoisted as one subexpression
                signs = tuple("+" if sign > 0 else "-" for sign in node.operation.signs)
                start = ir.Apply(node.span, chain(signs[: fixed - 1]), before[:fixed], None)
                node = ir.Apply(
                    node.span, chain(signs[fixed - 1 :]), before := [start, *before[fixed:]], node.kind
                )
        after = [
            self._with_parts_named(part, lets)
            if self.is_random(part) or not (ir.children(part) and ir.free_slots(part))
            else self._named(part, lets)
            for part in before[:sure]
        ]
        return node if after == before[:sure] else ir.with_children(node, after + before[sure:])

    def _named(self, node: Expression, lets: list[ir.Let]) -> Expression:
        lets.append(ir.Let(next(self._temporaries), node))
        return ir.Local(node.span, lets[-1].slot, node.kind)

    def _inlined(self, body: Expression) -> Expression:
        """Moves each roll that is used once to its use, so that it multiplies the states as late as possible.

        The odds are the same, provided that the use is not repeated and the roll depends on no other roll.
        """
        uses: dict[int, tuple[int, int] | None] = {}  # the place of each slot's use, if it has only one
        varying, lets = set(), list[tuple[ir.Let, int, int]]()
        # Each node, with how many repetitions and how many branches it lies within.
        for node, loop, branch in (waiting := [(body, 0, 0)]):
            if type(node) is ir.Local:
                uses[node.slot] = None if node.slot in uses else (loop, branch)
            elif type(node) is ir.Block:
                lets += [(let, loop, branch) for let in node.lets]
            elif type(node) is ir.Comprehension or type(node) is ir.Choose:
                varying.add(node.slot)
            once, is_if = _EVALUATED_ONCE.get(type(node), len(node.children)), type(node) is ir.If
            for place, part in enumerate(node.children):
                waiting.append((part, loop + (place >= once), branch + (is_if and place > 0)))
        self.budget.charge(costs.PREPARING_A_NODE * len(waiting))
        moved: dict[int, Expression] = {}
        unneeded = set()
        for let, loop, branch in sorted(lets, key=lambda entry: entry[0].slot):
            independent, random = varying.isdisjoint(ir.free_slots(let.value)), self.is_random(let.value)
            if random or not independent:
                varying.add(let.slot)
            use, is_step = uses.get(let.slot), isinstance(getattr(let.value, "operation", None), Streaming)
            if (
                use
                and use[0] == loop
                and independent
                and random
                and not (is_step or self.may_recurse(let.value))
            ):
                moved[let.slot] = let.value
                # If the use is in a branch, the `let` stays too, so that other branches still get its errors.
                if use[1] == branch:
                    unneeded.add(let.slot)

        def with_moves(node: Expression) -> Expression:
            if type(node) is ir.Local and node.slot in moved:
                return ir.Label(node.span, with_moves(moved[node.slot]), "", node.kind)  # errors name the use
            if type(node) is ir.Block and not unneeded.isdisjoint(ir.bound_slots(node)):
                node = ir.Block(node.span, [x for x in node.lets if x.slot not in unneeded], node.result)
            before = ir.children(node)
            after = list(map(with_moves, before))
            return node if after == list(before) else ir.with_children(node, after)

        return with_moves(body) if moved else body

    def tail_calls(self, node: Expression) -> frozenset[ir.Procedure]:
        """The recursive rules that the node may call in tail position, perhaps under `not`, `-` or a sum."""
        if node not in self._tail_calls:
            rules, waiting = set(), [node]
            for part in waiting:
                self.budget.charge(costs.LOOKUP)
                if not self.is_random(part) or not self.may_recurse(part):
                    continue
                if type(part) is ir.Call and part.rule not in rules:
                    rules.add(part.rule)
                    waiting += [self.entry(part.rule, part.slots)] if type(part.rule) is BlockRule else []
                elif type(part) is ir.If:
                    waiting += [*(then for _, then in part.branches), part.otherwise]
                elif isinstance(part, (ir.Block, ir.Label)):
                    waiting.append(ir.children(part)[-1])
                elif (place := self.tail_operand(part)) is not None:
                    waiting.append(ir.children(part)[place])
            self._tail_calls[node] = frozenset([r for r in rules if r.recursive and type(r) is not BlockRule])
        return self._tail_calls[node]

    def running_total(self, node: ir.Choose) -> int | None:
        """The slot of a total that the choice's `rest` only adds to and returns. It affects no choice."""
        if node not in self._totals:
            self._totals[node] = next(filter(partial(self._only_adds_to, node), ir.free_slots(node)), None)
        return self._totals[node]

    def _only_adds_to(self, first: Expression, slot: int) -> bool:
        # Each node comes with the slots that hold the total so far, and must give that total plus some more.
        waiting, seen = [(first, frozenset([slot]))], set[object]()
        for node, totals in waiting:
            self.budget.charge(costs.PREPARING_A_NODE)
            parts = ir.children(node)
            reading = [at for at, part in enumerate(parts) if not totals.isdisjoint(ir.free_slots(part))]
            match node:
                case ir.Local() if node.slot in totals:
                    continue
                case ir.Block():
                    for let in node.lets:
                        is_total = not totals.isdisjoint(ir.free_slots(let.value))
                        waiting += [(let.value, totals)] * is_total
                        totals = totals | {let.slot} if is_total else totals - {let.slot}
                    reading = [-1]
                case ir.If() if all([at % 2 or at == len(parts) - 1 for at in reading]):
                    reading = [*range(1, len(parts), 2), -1]
                case ir.Apply(operation=Sum(signs=signs)) if len(reading) == 1 == (1, *signs)[reading[0]]:
                    pass
                case ir.Choose(goal=()) | ir.Label() if reading == [len(parts) - 1]:
                    pass
                case ir.Call() if reading:
                    called = self.entry(node.rule, node.slots), frozenset([node.slots[at] for at in reading])
                    waiting += {called} - seen
                    seen.add(called)
                case _:
                    return False
            waiting += [(parts[at], totals) for at in reading]
        return True

    def tail_operand(self, node: Expression) -> int | None:
        """For `not`, `-` or a sum of numbers: the index of the operand to treat as the tail call, if any."""
        if type(node) is not ir.Apply or not (node.operation in (NOT, NEGATE) or type(node.operation) is Sum):
            return None
        if any(part.kind in ("list", "text", "record") for part in node.arguments):
            return None
        calls = list(map(self.tail_calls, node.arguments))
        last = max([place for place, rules in enumerate(calls) if rules], default=None)
        return None if last is None or any(rules & calls[last] for rules in calls[:last]) else last
