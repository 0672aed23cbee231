"""A distribution: integer weights over one denominator. Any probability that is missing is unresolved."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain, compress, count, pairwise, product, repeat
from struct import iter_unpack
from typing import NamedTuple

from ..builtins.operators import add
from ..deadline import check_time_for
from ..values import Value
from . import costs
from .budget import Budget


class Dist(NamedTuple):
    weights: dict[Value, int]
    denominator: int = 1

    @property
    def mass(self) -> int:
        return sum(self.weights.values())

    @property
    def bits(self) -> int:
        return self.denominator.bit_length()

    def __hash__(self) -> int:
        return hash((self.denominator, len(self.weights), next(iter(self.weights), 0)))


UNKNOWN = Dist({})
_QUICKER_PACKED = 5000  # bytes, below which a polynomial is raised to a power as one integer


def certain(value: Value) -> Dist:
    return tuple.__new__(Dist, ({value: 1}, 1))  # twice as fast as the constructor


def mapped(budget: Budget, dist: Dist, function: Callable[[Value], Value], cost: int = 1) -> Dist:
    budget.charge(len(dist.weights) * cost + costs.weights(len(dist.weights), dist.bits))
    weights: dict[Value, int] = {}
    for value, weight in dist.weights.items():
        image = function(value)
        weights[image] = weights[image] + weight if image in weights else weight
    return Dist(weights, dist.denominator)


def gathered(budget: Budget, values: list[Value], weights: Collection[int], denominator: int) -> Dist:
    """The distribution of a column of values, each with its weight."""
    budget.charge(costs.weights(len(values), denominator.bit_length()))
    found = dict(zip(values, weights, strict=True))
    if len(found) < len(values):
        found = dict.fromkeys(found, 0)
        for value, weight in zip(values, weights, strict=True):
            found[value] += weight
    return Dist(found, denominator)


def joint(budget: Budget, dists: Sequence[Dist], function: Callable[..., Value], cost: int) -> Dist:
    """The distribution of `function` applied to one independent outcome from each of `dists`."""
    cases = math.prod([len(dist.weights) for dist in dists])
    if cases == 1 == math.prod([dist.denominator for dist in dists]):
        budget.charge(cost + costs.SMALL_OBJECT)
        return certain(function(*[value for dist in dists for value in dist.weights]))
    bits = sorted([dist.bits for dist in dists])
    each = cost + costs.MEMBER + len(dists) + costs.weights(1, sum(bits[:-1]), bits[-1] if bits else 0)
    budget.foresee(cases * each)
    budget.foresee_crowding(cases, [dist.weights for dist in dists])
    weights: dict[Value, int] = {}
    for values, share in combinations(dists):
        value = function(*values)
        budget.steps -= each if type(value) is int else each + costs.HASHING.get(type(value), 0)
        if budget.steps < 0:
            budget.run_out()
        weights[value] = weights.get(value, 0) + share
    return Dist(weights, math.prod([dist.denominator for dist in dists]))


def combinations(dists: Sequence[Dist]) -> Iterator[tuple[tuple[Value, ...], int]]:
    shares = map(math.prod, product(*[dist.weights.values() for dist in dists]))
    return zip(product(*[dist.weights for dist in dists]), shares, strict=True)


def common_denominator(budget: Budget, denominators: set[int]) -> tuple[int, dict[int, int]]:
    """The least common multiple of the denominators, and the factor that scales each denominator to it."""
    common = 1
    if len(denominators) < 20 and max(denominators, default=0).bit_length() < 256:
        budget.charge(costs.LOOKUP * len(denominators))
        common = math.lcm(*denominators)
    else:
        for denominator in denominators:
            budget.charge(costs.weights(3, common.bit_length(), denominator.bit_length()))
            common = math.lcm(common, denominator)
    return common, {denominator: common // denominator for denominator in denominators}


def mixture(budget: Budget, parts: Sequence[tuple[int, Dist]], denominator: int = 1) -> Dist:
    """The mixture of the parts' distributions. A part's probability is its weight over `denominator`."""
    if len(parts) == 1 and parts[0][0] == 1:
        return Dist(parts[0][1].weights, parts[0][1].denominator * denominator)
    common, scales = common_denominator(budget, {dist.denominator for _, dist in parts})
    weights: dict[Value, int] = {}
    bits = max(scales, default=0).bit_length()
    factor = max([share for share, _ in parts], default=0) * max(scales.values(), default=0)
    budget.charge(costs.weights(sum([len(part) + 1 for _, (part, _) in parts]), factor.bit_length(), bits))
    for share, (part, own_denominator) in parts:
        share *= scales[own_denominator]
        for value, weight in part.items():
            weights[value] = weights.get(value, 0) + weight * share
    return Dist(weights, common * denominator)


def without_rarest(budget: Budget, dist: Dist, precision: int) -> Dist:
    """Leave out the rarest outcomes, 2**-precision of the probability at most."""
    allowance = dist.denominator >> precision
    budget.charge(costs.MEMBER * len(dist.weights))
    rare = sorted([weight for weight in dist.weights.values() if weight <= allowance])
    threshold = 0
    for threshold in rare:
        allowance -= threshold
        if allowance < 0:
            break
    else:
        threshold += 1
    return Dist(
        {value: weight for value, weight in dist.weights.items() if weight >= threshold}, dist.denominator
    )


# A rounded denominator keeps these factors, so that the likely outcomes of ordinary dice stay exact.
ORDINARY_DENOMINATORS = math.lcm(*range(1, 101)) ** 24


def rounded_down(budget: Budget, dist: Dist) -> Dist:
    """Rounds each probability down to a fraction with a small denominator.

    In an unbounded recursion, the exact denominator can be squared at each level.
    """
    denominator = math.gcd(dist.denominator, ORDINARY_DENOMINATORS) << (budget.precision + 64)
    budget.charge(3 * costs.weights(len(dist.weights) + 10, dist.bits, denominator.bit_length()))
    floor = dist.denominator >> (budget.precision + 40)
    weights = {
        value: weight * denominator // dist.denominator
        for value, weight in dist.weights.items()
        if weight > floor
    }
    return Dist(weights, denominator)


def reduced(budget: Budget, dist: Dist) -> Dist:
    budget.charge(costs.weights(len(dist.weights) + 5, dist.bits, dist.bits))
    return in_lowest_terms(*dist)


def in_lowest_terms(weights: dict[Value, int], denominator: int) -> Dist:
    if (common := math.gcd(denominator, *weights.values())) > 1:
        weights = {value: weight // common for value, weight in weights.items()}
    return Dist(weights, denominator // common)


def pack(weights: Sequence[int], width: int) -> int:
    """A polynomial as one integer, `width` bytes to a coefficient."""
    return int.from_bytes(b"".join(map(int.to_bytes, reversed(weights), repeat(width))))


def unpack(packed: int, width: int) -> list[int]:
    count = -(-packed.bit_length() // (8 * width))
    pieces = chain.from_iterable(iter_unpack(f"{width}s", packed.to_bytes(count * width)))
    return list(map(int.from_bytes, pieces))[::-1]


def dense(weights: dict[int, int], low: int, stride: int = 1) -> list[int]:
    coefficients = [0] * ((max(weights) - low) // stride + 1)
    for value, weight in weights.items():
        coefficients[(value - low) // stride] = weight
    return coefficients


def sparse(coefficients: Sequence[int], low: int, stride: int = 1) -> dict[int, int]:
    return dict(compress(zip(count(low, stride), coefficients), coefficients))


def convolve(budget: Budget, first: Dist, second: Dist) -> Dist:
    denominator = first.denominator * second.denominator
    if len(first.weights) < len(second.weights):
        first, second = second, first
    if not second.weights:
        return Dist({}, denominator)
    ends = [(min(dist.weights), max(dist.weights)) for dist in (first, second)]
    key_bits = max(abs(end).bit_length() for pair in ends for end in pair)
    pairs = len(first.weights) * len(second.weights)
    pair_cost = costs.weights(pairs, first.bits, second.bits) + pairs * (key_bits >> 6)
    width = denominator.bit_length() // 8 + 1
    spans = [high - low + 1 for low, high in ends]
    packed_cost = costs.LOOKUP * sum(spans) + costs.multiplication(8 * width * spans[0], 8 * width * spans[1])
    if packed_cost < pair_cost:
        budget.charge(packed_cost)
        product = pack(dense(first.weights, ends[0][0]), width) * pack(
            dense(second.weights, ends[1][0]), width
        )
        return Dist(sparse(unpack(product, width), ends[0][0] + ends[1][0]), denominator)
    budget.foresee(pair_cost)
    weights: dict[int, int] = {}
    for shift, share in second.weights.items():
        before = len(weights)
        for value, weight in first.weights.items():
            weights[value + shift] = weights.get(value + shift, 0) + weight * share
        budget.charge(pair_cost // len(second.weights) + costs.MEMBER * (len(weights) - before))
    return Dist(weights, denominator)


def added(budget: Budget, first: Dist, second: Dist) -> Dist:
    """The sum of two independent numbers, which may be fractions or large."""
    if all([type(n) is int and abs(n) < budget.small for n in chain(first.weights, second.weights)]):
        return convolve(budget, first, second)
    return joint(budget, [first, second], partial(add, budget), costs.OPERATION)


def power(budget: Budget, die: Dist, count: int) -> Dist:
    """The sum of `count` independent rolls of `die`. If the die is unbounded, the sum's far tail is cut."""
    if count < 2 or not die.weights:
        return die if count else certain(0)
    bits = count * (die.denominator - 1).bit_length()
    budget.charge(2 * costs.multiplication(bits, bits) + costs.MEMBER * len(die.weights))
    low = min(die.weights)
    stride = math.gcd(*[value - low for value in die.weights]) or 1
    size = (max(die.weights) - low) // stride * count + 1
    # Far-apart faces give few different sums; adding one die at a time then beats visiting every place.
    few = min(count, len(die.weights) - 1)
    if few < 30 and math.comb(count + len(die.weights) - 1, few) * count < 2 * size:
        total = die
        for _ in range(count - 1):
            total = convolve(budget, total, die)
        return total
    if size * (width := bits // 8 + 1) < _QUICKER_PACKED and die.mass == die.denominator:
        budget.charge(costs.MEMBER * size)
        packed = pack(dense(die.weights, low, stride), width) ** count
        return Dist(sparse(unpack(packed, width), low * count, stride), die.denominator**count)
    budget.foresee(size // count * costs.LOOKUP)
    allowance = 0
    if die.mass < die.denominator:
        allowance = die.denominator**count >> (budget.precision + 1)
        budget.trimmed = True
    coefficients = polynomial_power(budget, dense(die.weights, low, stride), count, allowance)
    return Dist(sparse(coefficients, low * count, stride), die.denominator**count)


def compound(budget: Budget, die: Dist, counts: Dist) -> Dist:
    """The sum of a random number of rolls of a die whose faces are whole numbers from 0 up."""
    most = max(counts.weights)
    bits = most * die.bits + counts.bits
    size = (most * max(die.weights) + 1) * (width := bits // 8 + 1)
    budget.charge(most * (costs.FACE + costs.multiplication(4 * size, 8 * size // most)) + size)
    one, total = pack(dense(die.weights, 0), width), 0
    for number in range(most, -1, -1):  # Horner's rule
        total = total * one + counts.weights.get(number, 0) * die.denominator ** (most - number)
    return Dist(sparse(unpack(total, width), 0), counts.denominator * die.denominator**most)


def polynomial_power(budget: Budget, die: list[int], count: int, allowance: int = 0) -> list[int]:
    """The coefficients of Q = P**count, lowest first, where P has the coefficients `die`.

    The list stops once the remaining coefficients add up to at most `allowance`. With U = P and V = count·P',
    the identity U·Q' = V·Q gives each coefficient from the earlier coefficients.
    """
    size = (len(die) - 1) * count + 1
    symmetric = not allowance and die == die[::-1]
    wanted = size // 2 + 1 if symmetric else size
    check_time_for(costs.FACE * len(die))
    lead, terms = _recurrence(die, count)
    total = sum(die)
    each = (
        costs.weights(len(terms) + 2, count * (total - 1).bit_length() // 2, lead.bit_length() + 30) * 3 // 4
    )
    mean = sum([place * weight for place, weight in enumerate(die)]) * count // total
    budget.foresee(each * (mean if allowance else wanted))
    left = total**count - die[0] ** count
    coefficients = [0] * terms[-1][0] + [die[0] ** count] if terms else [die[0] ** count]
    padding = len(coefficients) - 1
    for place in range(1, wanted):
        if left <= allowance:
            break
        value = 0
        for back, constant, slope in terms:
            value += (constant - slope * place) * coefficients[-back]
        value //= lead * place
        coefficients.append(value)
        left -= value
        budget.steps -= each
        if budget.steps < 0:
            budget.run_out()
    del coefficients[:padding]
    return coefficients + coefficients[: size - len(coefficients)][::-1] if symmetric else coefficients


def _differences(coefficients: list[int]) -> list[int]:
    """The coefficients of the polynomial multiplied by (1 - x)."""
    return [after - before for before, after in pairwise([0, *coefficients, 0])]


def _recurrence(die: list[int], count: int) -> tuple[int, list[tuple[int, int, int]]]:
    """Returns `lead` and the terms `(back, constant, slope)` of a recurrence for Q's coefficients q[k].

    lead·k·q[k] is the sum, over the terms, of (constant - slope·k)·q[k - back].
    Most dice have long runs of equal weights, so multiplying U and V by (1 - x) twice leaves few terms.
    """
    left = die
    right = [count * place * weight for place, weight in enumerate(die)]  # x·V
    candidates = []
    for u, v in ((left, right), (_differences(_differences(left)), _differences(_differences(right)))):
        terms = [(back, v[back] + u[back] * back, u[back]) for back in range(1, len(u)) if u[back] or v[back]]
        candidates.append(terms)
    return die[0], min(candidates, key=len)
