"""The last resort for a pool: enumerates its rolls, as multisets if their order cannot affect the result."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement, product
from operator import mul
from typing import Any

from ...builtins.dice import Dice, Row
from ...builtins.modifiers import Plan
from ...builtins.operators import add, commute
from ...builtins.registry import Reads
from ...errors import RollError
from ...values import Value
from .. import costs
from ..budget import Budget
from ..distribution import Dist, certain, convolve, joint, mapped, without_rarest
from ..needs import NOTHING, NUMBER, Asked, Need, Order, as_members, order_under, through, union
from ..rewriting import AT_EACH, SumOfPlaces
from ..summaries import Projector, rows_may_be_sorted, sort_key
from .faces import Groups, walk_faces
from .single_die import DieToRoll, Marking, Pool, chains
from .statistics import ABSENT, MULTISET, Measure, Statistic

_SPAWN, _STRIKE = object(), object()
# A die and the dice that it added by `extra`, each with the round in which it was first rolled.
_Line = tuple[tuple[int, Row], ...]


def enumerate_rolls(projector: Projector, pool: Pool, need: Need) -> Dist:
    budget, project = projector.budget, projector[need]
    if pool.drawn:
        return mapped(budget, _hands(budget, pool, need), project, costs.SMALL_OBJECT)
    if pool.kind == "list" and len(need.queries) == 1 and not need.keeps_lists:
        ((query, answer),) = need.queries
        if isinstance(query, Asked) and query.operation.reads[0] is Reads.SUM:
            with contextlib.suppress(RollError):  # the general case below stores the error as a `Failure`
                return _sum_in_order(projector, pool, query, answer)
    if pool.kind == "list":
        order = as_members(need).order
    elif pool.term:
        order = Order.FULL if as_members(need).order else Order.FREE
    else:
        order = order_under(pool.plan, need) if pool.plan else need.order
    dice = sum([count for _, count in pool.groups])
    sizes = [len(source.weights) for source, _ in pool.groups if isinstance(source, Dist)]
    budget.foresee(costs.ROW * (dice + math.prod(sizes[:100])))
    parts = []
    for source, count in pool.groups:
        if isinstance(source, Dist):
            dist, unordered = source, _members_may_be_sorted(source, order, need)
        else:
            dist, unordered = _lines(budget, source, dice, order, need.summed, len(pool.groups))
        parts.append(_draws(budget, dist, count, unordered))
    cost = costs.SMALL_OBJECT + costs.MEMBER * dice if pool.kind == "list" else costs.ROW * (3 + dice // 2)
    budget.foresee(math.prod([len(part.weights) for part in parts]) * cost)
    drawn = certain(())
    for part in parts:
        drawn = _followed_by(budget, drawn, part)
    return mapped(budget, drawn, lambda draws: project(_value(pool, draws)), cost)


def few_hands(
    budget: Budget, deck: Dist, count: int, need: Need, project: Callable[[Value], Value]
) -> Dist | None:
    """The distribution of a small draw whose order does not matter, or `None` for any other draw.

    The possible hands are listed once, and only their weights are recomputed for each deck.
    """
    cards = tuple(deck.weights)
    if count > 4 or costs.multisets(count, len(cards)) > 250 or not {int, str}.issuperset(map(type, cards)):
        return None
    if (listed := budget.recall(key := (cards, count, need))) is None:
        if not _members_may_be_sorted(deck, as_members(need).order, need):
            return None
        budget.charge(costs.ROW * costs.multisets(count, len(cards)))
        hands = list(combinations_with_replacement(range(len(cards)), count))
        # For each place in a hand, an index into `left`. The nth copy of a card in a hand is drawn from a
        # supply that has n - 1 fewer copies of that card.
        factors = [[hand[at] * count + hand[:at].count(hand[at]) for hand in hands] for at in range(count)]
        orders = [
            math.factorial(count) // math.prod(map(math.factorial, Counter(hand).values())) for hand in hands
        ]
        listed = budget.remember(
            key, ([project(tuple([cards[at] for at in hand])) for hand in hands], orders, factors)
        )
    values, ways, factors = listed
    left = [max(0, supply - gone) for supply in deck.weights.values() for gone in range(count)]
    budget.charge(2 * len(values))
    for places in factors:
        ways = map(mul, ways, map(left.__getitem__, places))
    weights: dict[Value, int] = {}
    for value, weight in zip(values, ways, strict=True):
        if weight:
            weights[value] = weights.get(value, 0) + weight
    return Dist(weights, math.perm(deck.denominator, count))


def _hands(budget: Budget, pool: Pool, need: Need) -> Dist:
    """The distribution of drawn lists. Places after the last one that is read repeat the first card."""
    ((deck, count),) = pool.groups
    assert isinstance(deck, Dist)
    if _members_may_be_sorted(deck, as_members(need).order, need):
        cards = list(deck.weights)
        groups = Groups([count], [list(deck.weights.values())], [deck.denominator], drawn=True)
        hands = walk_faces(budget, groups, [Statistic(Measure(), fold=MULTISET)], [range(len(cards))])
        return mapped(budget, hands, lambda figures: tuple(map(cards.__getitem__, figures[0])), count)
    read = count if need.keeps_lists else min(count, _last_place(need) or count)
    budget.foresee(costs.ROW * math.perm(len(deck.weights), min(read, len(deck.weights), 30)))
    hands = certain(())
    for size in range(read):
        budget.charge(len(hands.weights) * len(deck.weights) * (costs.SMALL_OBJECT + size))
        longer = {
            (*hand, card): weight * left
            for hand, weight in hands.weights.items()
            for card, supply in deck.weights.items()
            if (left := supply - hand.count(card))
        }
        hands = Dist(longer, hands.denominator * (deck.denominator - size))
    return mapped(budget, hands, lambda hand: hand + hand[:1] * (count - read), count)


def _last_place(need: Need) -> int | None:
    """The last place that is read, or `None` if some read is not of a place counted from the front."""
    places: list[Value] = []
    for query, _ in need.queries:
        if isinstance(query, Plan):
            return None
        if query.operation is AT_EACH and type(query.others[0]) is tuple:
            places += query.others[0]
        elif type(query.operation) is SumOfPlaces:
            places += [others[0] if others else None for _, others in query.operation.terms]
        elif query.operation.reads[0] is not Reads.SIZE:
            places.append(query.others[0] if query.operation.reads[0] is Reads.MEMBER else None)
    return max(places, default=1) if all([type(place) is int and place > 0 for place in places]) else None


def _sum_in_order(projector: Projector, pool: Pool, query: Asked, need: Need) -> Dist:
    """Sums a list of texts or records one member at a time, so that equal partial sums merge."""
    budget, narrowed = projector.budget, projector[union(need, NUMBER)]

    def added(total: Value, member: Value) -> Value:
        if member is ABSENT:
            return total
        return narrowed(query.apply(budget, (member,)) if total is ABSENT else add(budget, total, member))

    totals = certain(ABSENT)
    for source, count in pool.groups:
        assert isinstance(source, Dist)
        for _ in range(count):
            totals = joint(budget, [totals, source], added, costs.SMALL_OBJECT)
    totals = mapped(budget, totals, lambda total: projector[need](0 if total is ABSENT else total))
    summaries, _ = projector.summaries("list", through(query, need, NOTHING))
    return mapped(budget, totals, lambda total: summaries[0, None, total])


def _members_may_be_sorted(dist: Dist, order: int, need: Need) -> bool:
    if order == Order.LATER_TIES:
        return {int}.issuperset(map(type, dist.weights.keys() - {ABSENT}))
    if order == Order.TIES:
        keys = {sort_key(member) for member in dist.weights}
        if None in keys or len(keys) < len(dist.weights):
            return False
    return order <= Order.TIES and (not need.summed or commute(dist.weights))


def _lines(
    budget: Budget, source: DieToRoll, dice: int, order: Order, summed: bool, groups: int
) -> tuple[Dist, bool]:
    """The distribution of one die's `_Line`, and whether the order of several such dice can be ignored."""

    def lines(timed: bool) -> Dist:
        marking = Marking((), lambda face: (face,), (_SPAWN,), (_STRIKE,) if timed else None)
        found = chains(budget, source, marking, budget.precision + dice.bit_length() + 1).ended
        return mapped(budget, found, lambda marks: _line(source, marks, timed), costs.SMALL_OBJECT)

    dist = lines(timed=False)
    rows = list({row for line in dist.weights for _, row in line})
    if rows_may_be_sorted(rows, order, summed) and (order == Order.FREE or groups == 1 or not source.spawns):
        return dist, True
    return (lines(timed=True) if source.spawns else dist), False


def _line(source: DieToRoll, marks: tuple[Any, ...], timed: bool) -> _Line:
    dice: list[tuple[int, list[Value]]] = [(0, [])]
    rolls = -max(0, len(source.standing) - (not (source.follow and source.follow.strikes)))
    for mark in marks:
        if mark is _SPAWN:
            dice.append((max(rolls, 1) if timed else 1, []))
        else:
            rolls += 1
            dice[-1][1].extend(() if mark is _STRIKE else (mark,))
    return tuple([(born, Row(source.die, tuple(faces), source.kept, source.scoring)) for born, faces in dice])


def _followed_by(budget: Budget, first: Dist, second: Dist) -> Dist:
    pairs = len(first.weights) * len(second.weights)
    length = len(next(iter(first.weights), ())) + len(next(iter(second.weights), ()))
    budget.charge(costs.weights(pairs, first.bits, second.bits) + pairs * (2 + length))
    budget.foresee_crowding(pairs, [first.weights, second.weights])
    weights = {
        before + after: weight * share
        for (before, weight), (after, share) in product(first.weights.items(), second.weights.items())
    }
    return _pruned(budget, Dist(weights, first.denominator * second.denominator))


def _pruned(budget: Budget, dist: Dist) -> Dist:
    if len(dist.weights) < 200 or dist.mass == dist.denominator:
        return dist
    budget.trimmed = True
    return without_rarest(budget, dist, budget.precision + 3)


def _draws(budget: Budget, dist: Dist, count: int, unordered: bool) -> Dist:
    """Tuples of `count` independent draws."""
    budget.charge(costs.LOOKUP * len(dist.weights) + (count >> 2))
    one = Dist({(value,): weight for value, weight in dist.weights.items()}, dist.denominator)
    kinds, complete = len(dist.weights), dist.mass == dist.denominator
    if count == 1 or (kinds == 1 and dist.denominator == 1):
        return Dist({value * count: weight for value, weight in one.weights.items()}, dist.denominator)
    drawn = certain(())
    if not unordered:
        budget.foresee(costs.ROW * kinds ** min(count, 40) * complete)
        for _ in range(count):
            drawn = _followed_by(budget, drawn, one)
        return drawn
    budget.foresee(costs.ROW * costs.multisets(count, kinds) * complete)
    # The count of each value is packed into one integer, so that draws can be added up like die faces.
    width, values = count.bit_length(), list(dist.weights)
    budget.charge(kinds * (kinds * width >> 8))
    counted = Dist(
        {1 << width * place: dist.weights[value] for place, value in enumerate(values)}, dist.denominator
    )
    drawn = certain(0)
    for _ in range(count):
        drawn = _pruned(budget, convolve(budget, drawn, counted))
    return mapped(
        budget,
        drawn,
        lambda packed: _unpacked(packed, width, values),
        4 + 3 * min(count, kinds) + (count >> 2),
    )


def _unpacked(packed: int, width: int, values: Sequence[Value]) -> tuple[Value, ...]:
    draws: tuple[Value, ...] = ()
    while packed:
        place = (packed.bit_length() - 1) // width
        times = packed >> width * place
        packed -= times << width * place
        draws += (values[place],) * times
    return draws


def _value(pool: Pool, draws: tuple[Any, ...]) -> Value:
    if pool.kind == "list":
        return tuple([member for member in draws if member is not ABSENT])
    born_and_rows = [entry for line in draws for entry in line]
    if len(born_and_rows) > len(draws):
        born_and_rows.sort(key=lambda entry: entry[0])
    dice = Dice.of_rows([row for _, row in born_and_rows], pool.scored)
    if pool.term:
        return dice.symbols(pool.term.die, pool.term.counted)
    return pool.plan.finish(dice) if pool.plan else dice.add_up()
