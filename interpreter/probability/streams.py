"""Rewrites the `let`s of a loop over dice or cards, so that the loop has few states.

A `for` over dice rolls the dice one at a time, in rank order if they are sorted, and never builds their list.
The list becomes a `Stream`, and the loop's counter becomes a *cursor*. A cursor is one integer. For each
pool it packs the number of dice taken, the length of the last run of equal dice, and that run's face. The
next member depends only on the cursor, so a loop over `pairs(6d10, 6d10)` has thousands of states, not
millions.

In a loop that deals from a deck, cards that the loop cannot distinguish are replaced by one representative.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import product
from operator import eq, ne
from typing import Any, cast

from .. import ir
from ..builtins.functions import FUNCTIONS
from ..builtins.operators import Product, Sum, chain
from ..builtins.registry import Operation, Reads, rank
from ..builtins.structures import RANGE
from ..errors import DiceError
from ..ir import Expression
from ..limits import Meter
from ..runtime.compile import Compiler, compiled
from ..values import Record, Value
from . import costs
from .budget import Budget, TooCostly
from .distribution import Dist
from .table import kinds, taken

_FIRST_SPARE_SLOT = 1 << 23
_LONGEST_DENOMINATOR = 3000  # bits


class Stream:
    """The dice that a loop takes one at a time. `pools` has each pool's die distribution and number of dice.

    `order` is 1 for ascending order, -1 for descending order, or 0 for unsorted dice.
    """

    def __init__(self, pools: Sequence[tuple[Dist, int]], order: int) -> None:
        self.pools, self.order = pools, order
        self.faces = [sorted(die.weights, reverse=order < 0) for die, _ in pools]
        # The number of bits in one field of a cursor. A pool's three fields make one digit in base `radix`.
        self.width = max([max(len(die.weights), count) for die, count in pools]).bit_length()
        self.radix = 1 << 3 * self.width
        self._pair = cache(lambda first, second: Record(first=first, second=second))
        self._weights = [taken(die.weights, faces) for (die, _), faces in zip(pools, self.faces, strict=True)]
        self._moves: dict[tuple[int, int], Dist] = {}

    def member(self, cursor: int) -> Value:
        mask = (1 << self.width) - 1
        first = self.faces[0][(cursor & mask) - 1]
        if len(self.faces) == 1:
            return first
        return self._pair(first, self.faces[1][(cursor // self.radix & mask) - 1])

    def advanced(self, budget: Budget, digit: int, side: int) -> Dist:
        """The distribution of the cursor's digit for the pool `side`, after taking that pool's next die."""
        unit, known = 1 << self.width, digit if self.order else 0  # an unsorted die depends on no other
        if (side, known) not in self._moves:
            done, rest = divmod(known, unit * unit)
            self._moves[side, known] = self._next(budget, side, rest % unit, rest // unit, done)
        (moves, denominator), done = self._moves[side, known], digit // (unit * unit) + 1
        budget.charge(costs.SMALL_OBJECT + costs.LOOKUP * len(moves))
        digits = [(done * unit + run) * unit + face for face, run in moves]
        return Dist(dict(zip(digits, moves.values(), strict=True)), denominator)

    def _next(self, budget: Budget, side: int, face: int, run: int, done: int) -> Dist:
        """The joint distribution of the next die's face, counted from 1, and of the new `run`.

        In a small pool, `run` counts the dice that have shown the face, which gives fewer states. When one
        die is left, and always in a large pool, `run` counts the dice that are still to show the face.
        Counting the shown dice of a large pool would need too long a common denominator.
        """
        (die, count), weights = self.pools[side], self._weights[side]
        left = count - done if self.order else 1
        is_small = len(weights) * count * count * die.bits < _LONGEST_DENOMINATOR
        if run and not (is_small and left > 1):
            return Dist({(face, run - 1): 1})
        bits, later = left * die.bits, sum(weights[face:])
        budget.charge((len(weights) - face + 2) * (costs.LOOKUP + costs.weights(4, bits, bits)))

        def ways(place: int, weight: int, later: int, before: int) -> Iterator[tuple[Value, int]]:
            """Yields the weighted moves in which the next die shows a face that `before` dice showed."""
            if is_small and left > 2:
                budget.charge(costs.weights(before, bits, bits))
                fewer = [
                    math.comb(before + left, n) * weight**n * later ** (before - n) for n in range(before + 1)
                ]
                total = (weight + later) ** (before + left) - sum(fewer) * later**left
                yield (place, before + 1), total // weight**before
                return
            budget.charge(costs.weights(4 * left, bits, bits))
            for n in range(1, left + 1):
                yield (place, n - 1), math.comb(before + left, before + n) * weight**n * later ** (left - n)

        moves = dict(ways(face, weights[face - 1], later, run) if run else ())
        scale, whole = math.comb(run + left, run), later if face else die.denominator
        denominator = sum(moves.values()) + scale * whole**left
        for place, weight in enumerate(weights[face:], face + 1):
            later -= weight
            moves.update([(move, scale * share) for move, share in ways(place, weight, later, 0)])
        return Dist({move: weight for move, weight in moves.items() if weight}, denominator)


class Streaming(Operation):
    """Opens a stream if `order` is set, or else takes a die from the pool `side`. Only the walker runs it."""

    def __init__(self, order: int | None = None, side: int = 0) -> None:
        super().__init__("for", FUNCTIONS["draw"].run, (Reads.ALL,))
        self.order, self.side, self.draws = order, side, len


def _end(meter: Meter, stream: Stream) -> int:
    return min([count for _, count in stream.pools]) << (3 * len(stream.pools) - 1) * stream.width


_END = Operation("for", _end, (Reads.ALL,), "number")
_RADIX = Operation("for", lambda meter, stream: stream.radix, (Reads.ALL,), "number")
_MEMBER = Operation("for", lambda meter, stream, cursor: stream.member(cursor), (Reads.ALL,))


def _are_alike(node: Expression, member_kinds: Sequence[str]) -> bool:
    """Whether the node's members are independent, identically distributed, and of one of these kinds."""
    if type(node) is ir.Repeat:
        return (
            node.word == "times" and node.attempt.kind in member_kinds and bool(ir.effects(node) & ir.ROLLS)
        )
    return type(node) is ir.DiceTerm and node.kind == "dice" and node.notation.modifiers.keeps_dice_apart


def _is_read_as_a_number(nodes: Sequence[Expression], slot: int) -> bool:
    """Whether the slot is used only in arithmetic and comparisons, where dice stand for their total."""
    users = [node for node in nodes for part in node.children if type(part) is ir.Local and part.slot == slot]
    return all(
        type(user) is ir.Apply
        and (type(user.operation) in (Sum, Product) or user.operation.compares)
        and (user.operation.compares not in (eq, ne) or "number" in [part.kind for part in user.arguments])
        for user in users
    )


def _pools(source: Expression) -> tuple[Sequence[Expression], int]:
    """The pools that a loop's list is made of, and the order in which it takes their dice."""
    if type(source) is ir.Apply and source.operation is FUNCTIONS["reversed"]:
        pools, order = _pools(source.arguments[0])
        return (pools, -order) if len(pools) == 1 else ((), 0)
    if type(source) is ir.Apply and source.operation in (FUNCTIONS["sorted"], FUNCTIONS["pairs"]):
        return source.arguments, 1 if len(source.arguments) == 1 else -1
    return [source], 0


def _member_by_count(source: Expression, place: Expression) -> Expression | None:
    """An expression for the member of a constant list or a range at `place`, or `None` for any other list.

    The expression does not read the list's slot, so the list is not part of the loop's state.
    """
    match source:
        case ir.Const(value=tuple(items)):
            at = Operation("at", lambda meter, place: items[place - 1], (Reads.NUMBER,))
            return ir.Apply(source.span, at, [place], None)
        case ir.Apply(arguments=[ir.Const(value=int(first)), _]) if source.operation is RANGE:
            return ir.Apply(source.span, chain(("+",)), [place, ir.Const(source.span, first - 1)], "number")
    return None


def _steps(stream: ir.Local, cursor: Expression, slot: int, pools: int) -> list[ir.Let]:
    """The `let`s that take the next member and put the new cursor in `slot`.

    Two pools advance their own digits, so that the odds of one pool's next die do not depend on the other.
    """

    def applied(operation: Operation, *arguments: Expression) -> Expression:
        return ir.Apply(stream.span, operation, arguments, "number")

    if pools == 1:
        return [ir.Let(slot, applied(Streaming(side=0), stream, cursor))]
    spare = range(_FIRST_SPARE_SLOT + 4 * slot, _FIRST_SPARE_SLOT + 4 * slot + 4)
    low, high, new_low, new_high = [ir.Local(stream.span, each, "number") for each in spare]
    radix = partial(applied, _RADIX, stream)
    values = [
        applied(chain(("%",)), cursor, radix()),
        applied(chain(("//",)), cursor, radix()),
        applied(Streaming(side=0), stream, low),
        applied(Streaming(side=1), stream, high),
        applied(chain(("+",)), applied(chain(("*",)), new_high, radix()), new_low),
    ]
    return list(map(ir.Let, [*spare, slot], values))


def streamed_lets(flow: ir.Flow) -> Iterator[tuple[int, list[ir.Let]]]:
    """For the flow's `for` loops and decks: yields the slot of each `let` to replace, and the new `let`s."""
    yield from merging_lets(flow)
    nodes = list(ir.walk(flow)) if any(block.counts for block in flow.blocks) else []
    lets = {let.slot: let for node in nodes if type(node) is ir.Block for let in node.lets}
    for head in flow.blocks:
        match head.body if head.counts else None:
            case ir.If(
                branches=[
                    (ir.Apply(arguments=[counter, ir.Local(slot=count)]), ir.Block(lets=[place, member, *_]))
                ]
            ):
                items, cursor = ir.children(member.value)
                assert isinstance(items, ir.Local)
                source, span = ir.children(lets[items.slot].value)[0], items.span
                if counted := _member_by_count(source, cursor):
                    yield member.slot, [member._replace(value=counted)]
                pools, order = _pools(source)
                as_totals = len(pools) == 1 and _is_read_as_a_number(nodes, member.slot)
                member_kinds = ("number", "dice") if as_totals else ("number",)
                are_alike = [_are_alike(pool, member_kinds) for pool in pools]
                # A flow with a choice is not streamed: a roll may ask for advice in mid-loop, and would then
                # supply a real list instead of a stream.
                if not (pools and all(are_alike)) or ir.Choose in map(type, nodes):
                    continue
                stream = ir.Local(span, items.slot, None)
                yield items.slot, [ir.Let(items.slot, ir.Apply(span, Streaming(order), pools, None))]
                yield count, [ir.Let(count, ir.Apply(span, _END, [stream], "number"))]
                yield place.slot, _steps(stream, counter, place.slot, len(pools))
                yield (
                    member.slot,
                    [member._replace(value=ir.Apply(span, _MEMBER, [stream, cursor], member.value.kind))],
                )


_MOST_HANDS = 3000
_PLAIN = {ir.Const, ir.Local, ir.Apply, ir.If, ir.Comprehension}  # these nodes need only a budget to run
_Reads = tuple[tuple[Expression, int], ...]  # nodes that depend on one hand alone, each with the hand's size


def _is_call(node: Expression, name: str) -> bool:
    return type(node) is ir.Apply and node.operation is FUNCTIONS[name]


def merging_lets(flow: ir.Flow) -> Iterator[tuple[int, list[ir.Let]]]:
    """Yields each slot that holds the rest of a deck, with a new `let` that merges equivalent cards."""
    nodes = list(ir.walk(flow))
    lets = [let for node in nodes if type(node) is ir.Block for let in node.lets]
    rests = [let for let in lets if _is_call(let.value, "without")]
    for let in rests if len(rests) * len(nodes) < 20_000 else ():
        if reads := _reads_of_deck(nodes, let.slot):
            merging = Operation("without", partial(_merged, reads), (Reads.ALL,))
            yield let.slot, [let._replace(value=ir.Apply(let.value.span, merging, [let.value], None))]


def _reads_of_deck(nodes: Sequence[Expression], first: int) -> _Reads | None:
    """The expressions that read the hands drawn from the deck in the slot `first`.

    The result is `None` unless the deck is used only by `len`, by `draw`, and by `without` to remove a hand
    that was drawn from that deck.
    """
    uses = defaultdict[int, list[tuple[Expression, int]]](list)  # for each slot: (node, child index)
    for node in nodes:
        for place, part in enumerate(ir.children(node)):
            if type(part) is ir.Local:
                uses[part.slot].append((node, place))
    names = {let.value: let.slot for node in nodes if type(node) is ir.Block for let in node.lets}
    decks, hands, removals = [first], {}, set()
    for deck in decks:
        for node, place in uses[deck]:
            parts = ir.children(node)
            if type(node) is ir.Jump:
                copy = node.target.parameters[place]
            elif type(node) is ir.Block and place < len(node.lets):
                copy = node.lets[place].slot
            elif _is_call(node, "len"):
                continue
            elif place or node not in names or len(parts) != 2:
                return None
            elif _is_call(node, "draw") and type(size := getattr(parts[1], "value", None)) is int:
                hands[names[node]] = deck, size
                continue
            elif _is_call(node, "without") and type(parts[1]) is ir.Local:
                removals.add((node, deck, parts[1].slot))
                copy = names[node]
            else:
                return None
            decks += [] if copy in decks else [copy]
    if any(hand not in hands or hands[hand][0] != deck for _, deck, hand in removals):
        return None
    reads, waiting, skipped = [], [nodes[0]], {node for node, _, _ in removals}
    for node in waiting:
        slots = ir.free_slots(node)
        is_read = len(slots) == 1 and slots[0] in hands and not ir.effects(node)
        if is_read and _PLAIN.issuperset(map(type, ir.walk(node))):
            reads.append((node, hands[slots[0]][1]))
        elif node not in skipped:
            waiting += ir.children(node)
    return None if any(type(node) is ir.Local for node, _ in reads) else tuple(reads)


def _merged(reads: _Reads, budget: Any, deck: Value) -> Value:
    if type(deck) is not tuple or not {int, str}.issuperset(map(type, deck)):
        return deck
    standing = budget.recall(reads) or {}
    if not standing.keys() >= set(deck):
        cards = sorted({*standing, *deck}, key=rank)
        budget.charge(costs.FACE * len(cards))
        standing = dict(zip(cards, cards, strict=True))
        # A read may fail on a hand that the program never gives it. In that case no cards are merged.
        with suppress(DiceError, TooCostly), budget.at_most(budget.left // 50):
            if all([0 < size < 12 and len(cards) ** size <= _MOST_HANDS for _, size in reads]):
                standing = _stand_ins(reads, budget, cards)
        budget.remember(reads, standing)
    return tuple(sorted(map(standing.__getitem__, deck), key=None if kinds(deck) == {int} else str))


def _stand_ins(reads: _Reads, budget: Budget, cards: Sequence[Value]) -> dict[Value, Value]:
    """Maps each card to its representative. Cards share one if swapping them in a hand changes no read."""
    roles: dict[Value, set[Value]] = {card: set() for card in cards}
    for node, size in reads:
        (evaluate, cost), (slot,) = compiled(Compiler(), node), ir.free_slots(node)
        budget.charge(len(cards) ** size * (cost + costs.FACE * size))
        for hand in product(cards, repeat=size):
            budget.calls = 0
            frame: Any = {slot: hand}
            value = evaluate(frame, cast(Any, budget))
            for place, card in enumerate(hand):
                roles[card].add((node, place, hand[:place] + hand[place + 1 :], value))
    firsts: dict[frozenset[Value], Value] = {}
    return {card: firsts.setdefault(frozenset(role), card) for card, role in roles.items()}
