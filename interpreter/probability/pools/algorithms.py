"""The joint distribution of a pool's statistics, by the cheapest algorithm that fits."""

import contextlib
import math
from collections.abc import Callable, Sequence
from itertools import pairwise, repeat
from operator import add, call, itemgetter, mul, neg, sub

from ...builtins.modifiers import Selection, window
from ...builtins.registry import Fold
from ...values import Number, Value
from .. import costs
from ..budget import Budget
from ..distribution import (
    Dist,
    certain,
    dense,
    mapped,
    mixture,
    pack,
    polynomial_power,
    power,
    sparse,
    unpack,
)
from ..table import kinds
from .faces import Groups, walk_faces
from .single_die import Group, Part, fixed_pools
from .statistics import (
    ABSENT,
    HIGHEST,
    LOWEST,
    MULTISET,
    SUM,
    Measure,
    NoClosedForm,
    Statistic,
    add_vectors,
    collected,
)


def _one_more(fold: Fold) -> Callable[[Value, Value], Value]:
    step = fold.step
    return lambda held, worth: held if worth is ABSENT else step(held, worth, 1)


def one_by_one(budget: Budget, parts: Sequence[tuple[Dist, int]], statistics: Sequence[Statistic]) -> Dist:
    folds = [statistic.fold or SUM for statistic in statistics]
    steps = list(map(_one_more, folds))
    states = certain(tuple([fold.start for fold in folds]))
    for dist, count in parts:
        for _ in range(count):
            each = costs.fold_step(folds) + costs.weights(1, states.bits, dist.bits)
            budget.charge(len(states.weights) * len(dist.weights) * each + costs.FACE)
            following: dict[Value, int] = {}
            for worths, share in dist.weights.items():
                for state, weight in states.weights.items():
                    after = tuple(map(call, steps, state, worths))
                    following[after] = following.get(after, 0) + weight * share
            states = Dist(following, states.denominator * dist.denominator)
    return states


def extreme(budget: Budget, dist: Dist, count: int, key: Callable[[Value], Number], *, highest: bool) -> Dist:
    """The distribution of the highest or lowest of `count` independent draws. A tie goes to the earliest."""
    bits = count * (dist.denominator - 1).bit_length()
    budget.charge(len(dist.weights) * (costs.SMALL_OBJECT + 2 * costs.multiplication(bits, bits)))
    tied: dict[Number, list[tuple[Value, int]]] = {}
    for value, weight in dist.weights.items():
        tied.setdefault(key(value), []).append((value, weight))
    weights, beaten, all_beaten = {}, 0, 0
    for number in sorted(tied, reverse=not highest):
        share = sum([weight for _, weight in tied[number]])
        beaten += share
        at_most = beaten**count
        for value, weight in tied[number]:
            weights[value] = (at_most - all_beaten) // share * weight
        all_beaten = at_most
    return Dist(weights, dist.denominator**count)


def at_rank(budget: Budget, weights: list[int], count: int, place: int) -> list[int]:
    """For each face, the weight of the rolls of `count` dice in which the die at `place` shows that face.

    Place 0 is the highest die. `weights` and the result both list the faces from the highest down.
    """
    if 2 * place >= count:
        return at_rank(budget, weights[::-1], count, count - 1 - place)[::-1]
    total = sum(weights)
    bits = count * total.bit_length()
    budget.charge(
        len(weights) * (costs.multiplication(bits, bits) + costs.weights(3 * place + 4, bits, bits // count))
    )
    choices = [math.comb(count, dice) for dice in range(place + 1)]
    found, below, before = [], total, total**count
    for weight in weights:
        below -= weight
        # The number of ways for at most `place` dice to show this face or a higher face, by Horner's rule.
        ways, above = 0, 1
        for choice in choices:
            ways, above = ways * below + choice * above, above * (total - below)
        ways *= below ** (count - place)
        found.append(before - ways)
        before = ways
    return found


def keep_highest(budget: Budget, die: Dist, count: int, kept: int, cap: float) -> Dist:
    """The distribution of the sum of the `kept` highest of `count` dice.

    The faces must be whole numbers, and 0 < kept < count. Sums from `cap` up may be merged into one sum.
    """
    low = min(die.weights)
    stride = math.gcd(*[value - low for value in die.weights]) or 1
    bits = count * (die.denominator - 1).bit_length()
    span = (max(die.weights) - low) // stride
    budget.charge(costs.multiplication(bits, bits) + costs.LOOKUP * span)
    faces = dense(die.weights, low, stride)
    from_top = len(die.weights) * kept * kept * (kept * span * bits >> 14)
    from_bottom = (
        len(die.weights)
        * (count - kept + 1)
        * costs.weights(count * span * (count - kept + 4), bits, bits >> 4)
    )
    if 0 < (below := (cap - low * kept) / stride) < span:  # one die can reach the cap, so most sums do
        coefficients = _by_lowest_kept(budget, faces, die.denominator, count, kept, math.ceil(below))
    elif from_bottom < from_top and die.mass == die.denominator:
        budget.foresee(from_bottom >> 3)
        coefficients = _by_highest_dropped(budget, faces, count, count - kept)
    else:
        coefficients = _by_lowest_kept(budget, faces, die.denominator, count, kept)
    return Dist(sparse(coefficients, low * kept, stride), die.denominator**count)


def _by_lowest_kept(
    budget: Budget, faces: list[int], denominator: int, count: int, kept: int, cap: int = 0
) -> list[int]:
    """Condition on the face of the lowest kept die, and on how many dice beat it.

    `above[a]` is the sum of `a` dice that beat the current face, counted from that face, as a packed
    polynomial. Stepping down a face takes only shifts, additions and small multiplications.

    With a `cap`, only the sums below it are worked out, and the cap gets the rest of the weight.
    """
    width = (denominator**count).bit_length() // 8 + 1
    slot = 8 * width
    top, bottom, reach = len(faces) - 1, 0, None
    if cap:
        top = (cap - 1) // kept
        reach = cap - top
    elif sum(faces) < denominator:
        budget.trimmed = True
        top, bottom, reach = _likely_range(faces, count, kept, budget.precision + 3)
    budget.foresee(
        costs.short_multiplications((top - bottom) * kept**2, kept * (top - bottom) * slot, 0) >> 4
    )
    above = [1] + [0] * (kept - 1)
    if reach is not None:
        higher, mask = pack([0, *faces[top + 1 : top + reach]], width), (1 << slot * reach) - 1
        for beating in range(1, kept):
            budget.charge(costs.multiplication(higher.bit_length(), above[beating - 1].bit_length()))
            above[beating] = above[beating - 1] * higher & mask
    total, lower, previous = 0, sum(faces[: top + 1]), top
    for face in range(top, bottom - 1, -1):
        weight = faces[face]
        if not weight:
            continue
        shift, previous = slot * (previous - face), face
        lower -= weight
        size = above[-1].bit_length() + shift * kept
        budget.charge(costs.short_multiplications(kept * (kept // 2 + 4), size, weight.bit_length()))
        budget.charge(costs.short_multiplications(kept, size, slot) + costs.FACE * kept)
        above = [packed << shift * beating for beating, packed in enumerate(above)]
        total <<= shift * kept
        # The ways of an exploding die share a long factor, so it is multiplied in only once.
        common = math.gcd(*(ways := _ways(weight, lower, count, kept)))
        terms = [packed & (1 << slot * (cap - face * kept)) - 1 for packed in above] if cap else above
        total += common * sum([packed * (share // common) for packed, share in zip(terms, ways, strict=True)])
        if face > bottom:
            _add_face(above, weight)
    budget.charge(total.bit_length() // slot * costs.LOOKUP)
    sums = [0] * (previous * kept) + unpack(total, width)
    if cap:
        sums = (sums + [0] * cap)[:cap]
        sums.append(sum(faces) ** count - sum(sums))
    return sums


def _ways(weight: int, lower: int, count: int, kept: int) -> list[int]:
    """Entry `n` is the weight of the rolls in which a face is the lowest kept and exactly `n` dice beat it.

    The weight covers the places of those `n` dice and the faces of the other dice, but not the `n` faces.
    """
    dropped = count - kept
    ways = []
    others = (weight + lower) ** dropped
    too_many_lower = lower ** (dropped + 1)
    for rest in range(dropped, count):
        others = others * (weight + lower) - math.comb(rest, dropped) * too_many_lower
        too_many_lower *= weight
        ways.append(others * math.comb(count, rest + 1))
    return ways[::-1]


def _add_face(powers: list[int], weight: int) -> None:
    """Changes `powers` in place from the powers of some A to those of A + weight, by Pascal's triangle."""
    for first in range(1, len(powers)):
        for exponent in range(len(powers) - 1, first - 1, -1):
            powers[exponent] += powers[exponent - 1] if weight == 1 else powers[exponent - 1] * weight


def _likely_range(faces: list[int], count: int, kept: int, precision: int) -> tuple[int, int, int]:
    """The range in which the lowest kept die almost surely lies, and a bound on the dice above that range.

    The result is the range's top face, its bottom face, and a bound on the dice's total excess over the top.
    These are float estimates, but the probability that they cut off is counted exactly, as unresolved.
    """
    total = sum(faces)
    allowed = -precision * math.log(2)

    def rare(weight: int, dice: int) -> bool:
        return (
            not weight
            or math.log(math.comb(count, dice)) + dice * (math.log(weight) - math.log(total)) < allowed
        )

    top, beyond = len(faces) - 1, 0
    while top and rare(beyond + faces[top], kept):
        top, beyond = top - 1, beyond + faces[top]
    bottom, beneath = 0, 0
    while bottom < top and rare(beneath + faces[bottom], count - kept + 1):
        bottom, beneath = bottom + 1, beneath + faces[bottom]
    excesses = [(face - top, weight / total) for face, weight in enumerate(faces) if face > top and weight]
    reach = (len(faces) - top) * kept
    for tilt in (8, 16, 24, 32):  # Chernoff's bound
        rate = tilt / (len(faces) - top)
        growth = sum([chance * math.expm1(rate * excess) for excess, chance in excesses])
        reach = min(reach, math.ceil((count * math.log1p(growth) - allowed) / rate) + 1)
    return top, bottom, reach


def _by_highest_dropped(budget: Budget, faces: list[int], count: int, dropped: int) -> list[int]:
    """For few dropped dice: conditions on the face of the highest dropped die, and on how many are lower."""
    kept = count - dropped
    total = [0] * ((len(faces) - 1) * kept + 1)

    def add(first_face: int, dice: int, times: int, start: int) -> None:
        """Add `times` the sum of `dice` dice that show `first_face` or more, counted from `start`."""
        gap = next((place for place, weight in enumerate(faces[first_face:]) if weight), None)
        if gap is None or not times:
            return
        sums = polynomial_power(budget, faces[first_face + gap :], dice)
        budget.charge(costs.weights(len(sums), max(sums).bit_length(), times.bit_length()))
        start += gap * dice
        total.extend([0] * (start + len(sums) - len(total)))
        for place, weight in enumerate(sums, start):
            total[place] += weight * times

    lower = 0
    for face, weight in enumerate(faces):
        for under in range(dropped if weight else 0):
            # The highest dropped die shows this face if fewer than `dropped` dice are below the face,
            # and at least `dropped` dice are at or below it.
            others, choices = count - under, math.comb(count, under)
            add(face, others, choices * lower**under, face * kept)
            add(face + 1, others, -choices * (lower + weight) ** under, face * kept + others)
        lower += weight
    return total


def joint_statistics(
    budget: Budget, groups: Sequence[Group], statistics: Sequence[Statistic], drawn: bool
) -> Dist:
    """A distribution of tuples, with an entry for each statistic."""
    if not statistics:
        return certain(())
    measures = [statistic.worth for statistic in statistics]
    if not (drawn or any(statistic.ranks or statistic.fold for statistic in statistics)):
        pools = fixed_pools(budget, groups, measures, any(measure.maps for measure in measures))
        return mixture(budget, [(ways, add_vectors(budget, parts, len(measures))) for ways, parts in pools])
    measures += dict.fromkeys([rank for s in statistics for rank in s.ranks if rank not in measures])
    pools = fixed_pools(budget, groups, measures, True)
    return mixture(
        budget, [(ways, _folded(budget, parts, statistics, measures, drawn)) for ways, parts in pools]
    )


def _folded(
    budget: Budget,
    parts: Sequence[Part],
    statistics: Sequence[Statistic],
    measures: list[Measure],
    drawn: bool,
) -> Dist:
    budget.charge(
        costs.POOL // 4 + costs.SMALL_OBJECT * sum([len(dist.weights) for dist, _ in parts]) * len(parts)
    )
    if not all(dist.weights for dist, _ in parts):
        return Dist({})
    vectors = list(dict.fromkeys([vector for dist, _ in parts for vector in dist.weights]))
    found, ranked = None, any(statistic.ranks for statistic in statistics)
    alike = len(parts) == 1
    attempts = []
    # The walk is quadratic in the dice, so very many dice of few faces are better taken one by one.
    has_many_faces = len(vectors) > 2 and sum([count for _, count in parts]) < 30 + len(vectors) ** 2
    if ranked or (alike and (len(statistics) == 1 or has_many_faces)):
        attempts.append(list(map(_as_window, statistics)))
    if ranked or drawn or (alike and any(s.fold and s.fold.lossless for s in statistics)):
        attempts += [list(statistics), _in_one_order(statistics, vectors)]
    for attempt in attempts:
        with contextlib.suppress(NoClosedForm):
            found = found or _by_rank(budget, parts, attempt, measures, vectors, drawn)
    if found is None and (ranked or drawn):
        raise NoClosedForm
    return found or one_by_one(budget, parts, statistics)


def _as_window(statistic: Statistic) -> Statistic:
    """Rewrites a `HIGHEST` or `LOWEST` statistic so that it keeps only that one member.

    A walk meets the members in order of rank, so its state then need not hold the best member so far.
    """
    if statistic.fold not in (HIGHEST, LOWEST) or statistic.picks is not None:
        return statistic
    selections = (*statistic.selections, Selection(True, statistic.fold is HIGHEST, 1))
    return statistic._replace(ranks=(*statistic.ranks, statistic.worth), selections=selections)


def _in_one_order(statistics: Sequence[Statistic], vectors: list[tuple[Value, ...]]) -> list[Statistic]:
    """Adapts statistics that need different orders, such as cards by rank and by suit, to a single walk.

    The walk follows the ranked statistic with the most different values. A `by_value` fold over other values
    is changed to collect them and sort them at the end.
    """
    columns = [[vector[place] for vector in vectors] for place in range(len(statistics))]
    ranked = [column for column, statistic in zip(columns, statistics, strict=True) if statistic.ranks]
    leading = max(ranked, key=lambda column: len(set(column)), default=None)
    return [
        Statistic(s.worth, fold=collected(s.fold))
        if s.fold and s.by_value and len(s.ranks) == 1 and column != leading
        else s
        for column, s in zip(columns, statistics, strict=True)
    ]


def _sorted(
    vectors: list[tuple[Value, ...]], statistics: Sequence[Statistic], measures: list[Measure]
) -> list[tuple[Value, ...]]:
    """Sorts the vectors, highest first, in an order that suits every statistic, or raises `NoClosedForm`."""
    # For each rank of each statistic: the statistic's index, the rank's index, and the sort key of `ABSENT`.
    keys = []
    for own, statistic in enumerate(statistics):
        ends = {selection.highest for selection in statistic.selections}
        for place in map(measures.index, statistic.ranks):
            if len(ends) > 1 and any(vector[place] is ABSENT for vector in vectors):
                raise NoClosedForm  # absent members cannot be sorted away from both ends at once
            keys.append((own, place, (2 if False in ends else -1, 0)))

    def ranks(vector: tuple[Value, ...]) -> list[tuple[int, Value]]:
        return [
            absent if vector[p] is ABSENT else (type(vector[p]) is str, vector[p]) for _, p, absent in keys
        ]

    ranked = sorted([(ranks(vector), vector) for vector in vectors], key=lambda pair: pair[0], reverse=True)
    for (higher, first), (lower, second) in pairwise(ranked):
        for (own, place, _), above, below in zip(keys, higher, lower, strict=True):
            tie_shows = first[own] != second[own]  # it matters which of two tied members is kept
            if above < below or (above == below and tie_shows and first[place] is not ABSENT):
                raise NoClosedForm
    return [vector for _, vector in ranked]


def _by_rank(
    budget: Budget,
    parts: Sequence[Part],
    statistics: Sequence[Statistic],
    measures: list[Measure],
    vectors: list[tuple[Value, ...]],
    drawn: bool,
) -> Dist:
    vectors = _sorted(vectors, statistics, measures)
    simple = len(parts) == len(statistics) == 1 and not drawn and statistics[0].picks is None
    if simple and (found := _one_window(budget, *parts[0], statistics[0], vectors)):
        return found
    is_one_sum = not statistics[0].fold and all([other.is_subtracted for other in statistics[1:]])
    if (
        len(parts) == 1
        and is_one_sum
        and not drawn
        and (found := _sum_at_places(budget, *parts[0], statistics, vectors))
    ):
        return found
    weights = [[dist.weights.get(vector, 0) for vector in vectors] for dist, _ in parts]
    groups = Groups([count for _, count in parts], weights, [dist.denominator for dist, _ in parts], drawn)
    return walk_faces(
        budget,
        groups,
        statistics,
        list(zip(*vectors, strict=True))[: len(statistics)] or [()] * len(statistics),
    )


def _sum_at_places(
    budget: Budget, die: Dist, count: int, statistics: Sequence[Statistic], vectors: list[tuple[Value, ...]]
) -> Dist | None:
    """The sum of the dice at some ranks, less the dice at others. `None` if the faces lie far apart.

    The gap between two neighbouring faces is added once for each read of a die above the gap. `left[n]` is
    the sum so far, as a packed polynomial, over the rolls in which `n` dice are below the current face.
    """
    faces = [vector[0] for vector in vectors]
    if kinds(faces) != {int} or faces != sorted(faces)[::-1] or faces[0] - faces[-1] > 3 * len(faces):
        return None
    reads = [statistic.places_read(count)[::-1] for statistic in statistics]
    net = list(map(sub, *reads)) if len(reads) > 1 else reads[0]
    if len(set(net[count // 3 :])) == 1 or len(set(net[: 1 + count - count // 3])) == 1:
        return None  # the places all lie in the third at one end, so the walk over the faces ends sooner
    width, least = (die.denominator**count).bit_length() // 8 + 1, min(net)
    size = 8 * width * (faces[0] - faces[-1]) * (max(net) - least)
    budget.charge(
        costs.short_multiplications(len(faces) * (count + 4) ** 2 // 2, size, die.bits) + size // width
    )
    left = [0] * count + [1]
    for vector, height in zip(vectors, [*map(sub, faces, faces[1:]), 0], strict=True):
        weight = die.weights[vector]
        for first in range(count):  # Pascal's triangle, which needs only small multiplications
            for dice in range(count - 1, first - 1, -1):
                left[dice] += left[dice + 1] * weight
        left = [packed << 8 * width * height * (n - least) for packed, n in zip(left, net, strict=True)]
    sums = sparse(unpack(left[0], width), faces[-1] * net[0] + (faces[0] - faces[-1]) * least)
    zeros = (0,) * (len(reads) - 1)  # the first statistic gets the whole difference
    return Dist({(total, *zeros): weight for total, weight in sums.items()}, die.denominator**count)


def multisets(budget: Budget, die: Dist, count: int) -> Dist:
    """The distribution of the sorted rolls of `count` dice. Each outcome is a tuple that holds one roll."""
    rolls = costs.multisets(count, len(die.weights) + 1)  # counts the smaller rolls built on the way too
    budget.charge(costs.rows(rolls, count // 2 + 4, count * die.bits, 0) + count * count * len(die.weights))
    by_size: list[dict[Value, int]] = [{(): 1}, *[{} for _ in range(count)]]
    for face in sorted(die.weights):
        for size in range(count, 0, -1):
            for shown in range(1, size + 1):
                lower, ways = by_size[size - shown], math.comb(size, shown) * die.weights[face] ** shown
                weights = map(mul, lower.values(), repeat(ways))
                by_size[size].update(zip(map(add, lower, repeat((face,) * shown)), weights, strict=True))
    return Dist(dict(zip(zip(by_size[count]), by_size[count].values(), strict=True)), die.denominator**count)


def _one_window(
    budget: Budget, die: Dist, count: int, statistic: Statistic, vectors: list[tuple[Value, ...]]
) -> Dist | None:
    """A shortcut for one statistic of identical dice. The result is `None` if no shortcut fits.

    It covers the die at one rank, the whole sorted roll, and the sum of all, the highest or the lowest dice.
    """
    (first, end), fold = window(statistic.selections, count), statistic.fold or SUM
    worths = [vector[0] for vector in vectors]
    if end - first == 1:
        weights: dict[Value, int] = {}
        for worth, weight in zip(
            worths, at_rank(budget, [die.weights[v] for v in vectors], count, first), strict=True
        ):
            figure = (fold.finish(fold.start if worth is ABSENT else fold.step(fold.start, worth, 1)),)
            weights[figure] = weights.get(figure, 0) + weight
        return Dist(weights, die.denominator**count)
    if fold is MULTISET and 1 < end - first == count <= 12 and ABSENT not in worths:
        return multisets(budget, mapped(budget, die, lambda vector: vector[0]), count)
    if statistic.fold:
        return None
    if end - first == count:
        return add_vectors(budget, [(mapped(budget, die, lambda vector: vector[:1]), count)], 1)
    if (
        {int}.issuperset(map(type, worths))
        and (first == 0 or end == count)
        and worths == sorted(worths)[::-1]
    ):
        kept = sum_of_end(
            budget, mapped(budget, die, itemgetter(0)), count, first == 0, end - first, statistic.cap
        )
        return kept and Dist(
            dict(zip(zip(kept.weights), kept.weights.values(), strict=True)), kept.denominator
        )
    return None


def sum_of_end(budget: Budget, die: Dist, count: int, highest: bool, kept: int, cap: float) -> Dist | None:
    """The distribution of the sum of the `kept` highest or lowest of `count` identical dice.

    The result is `None` if no shortcut applies: no die is kept, or the faces lie far apart.
    """
    if kept == count:
        return power(budget, die, count)
    if kept == 1:
        return extreme(budget, die, count, int, highest=highest)
    if not kept or max(die.weights) - min(die.weights) >= 20 * len(die.weights):
        return None
    if highest:
        return keep_highest(budget, die, count, kept, cap)
    return mapped(budget, keep_highest(budget, mapped(budget, die, neg), count, kept, math.inf), neg)
