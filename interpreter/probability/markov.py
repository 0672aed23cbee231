"""Solves an absorbing Markov chain: finds the probability of ending in each absorbing state.

States are numbered. Each state has the distribution of its successors, or `None` if it is absorbing. A
successor is a state, or a state with a *shift*: a number that is added to a running count on the way.

Cycles without a shift are eliminated exactly, which leaves an order in which every edge leads forward. The
probability is then passed along in that order, once for each value of the count.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from heapq import heappop, heappush
from itertools import compress, filterfalse, repeat
from operator import itemgetter, mul
from typing import Any

from ..errors import LimitError
from ..graphs import strongly_connected_components
from ..values import SMALL, Number, charge_for_size
from . import costs
from .budget import Budget, Remembered, TooCostly
from .distribution import ORDINARY_DENOMINATORS, Dist, certain, mapped, mixture, reduced, rounded_down

_LONGEST_EXACT = 10_000  # denominator bits beyond the precision; past this, a chain with cycles is rounded
_LONGEST_IF_ENDLESS = 80  # the same bound, for a chain that leaves some probability unresolved anyway
_MANY_STATES = 5000
LONGEST_STEP = 24  # the largest shift that `Chain._by_recurrence` handles
_Shifted = dict[tuple[int, Number], int]


def never_ends() -> LimitError:
    error = LimitError("This loop or recursion never ends, so no `odds` limit would be enough.")
    error.limit = "odds"
    return error


def _shifted_by(end: Any, shift: Number) -> Any:
    state, count = end if type(end) is tuple else (end, 0)
    return (state, count + shift) if count + shift else state


class Chain:
    def __init__(
        self, budget: Budget, successors: Sequence[Dist | None], has_shifts: bool, is_cut: bool
    ) -> None:
        """`is_cut` says that some successors may be missing, since a recursion was cut off."""
        self._budget, self._is_cut = budget, is_cut
        self._ends = {state for state, dist in enumerate(successors) if dist is None}
        self._edges: list[dict[Any, int]] = [dist.weights if dist else {} for dist in successors]
        self._denominators = [dist.denominator if dist else 1 for dist in successors]
        self._shifted: dict[int, _Shifted] = {}
        self._order: list[int] = []
        self._longest: float = math.inf
        self._has_dear_shifts = False  # fractions and long numbers are slow to add and to hash
        budget.charge(costs.FACE * len(successors) + sum(map(len, self._edges)) // 2)
        self._endless = has_shifts and self._split_off_shifts()
        shifts = {shift for targets in self._shifted.values() for _, shift in targets}
        self._directions = {shift > 0 for shift in shifts}
        is_creeping = (
            self._endless and shifts <= set(range(LONGEST_STEP + 1)) and math.gcd(*map(int, shifts)) == 1
        )
        self._is_recurrence = is_creeping and len(successors) < 300
        self._bypass_certain_steps()
        inner = [state for state, dist in enumerate(successors) if dist is not None]
        if all(self._ends.issuperset([n for n in self._edges[state] if n <= state]) for state in inner):
            self._order = [*inner, *self._ends]  # the states are already in topological order
        else:
            for component in strongly_connected_components(self._edges):
                self._make_acyclic(component)
        # Shifted edges are followed once per count, so edges of equal shift and weight share one product.
        self._fans: list[Collection[tuple[tuple[Number, int], list[int]]]] = [()] * len(self._edges)
        for state, edges in self._shifted.items():
            fans: defaultdict[tuple[Number, int], list[int]] = defaultdict(list)
            for (target, shift), weight in edges.items():
                fans[shift, weight].append(target)
            self._fans[state] = fans.items()
        self._distinct_denominators = set(self._denominators)
        if self._endless:
            self._longest = budget.precision + _LONGEST_IF_ENDLESS

    def _split_off_shifts(self) -> bool:
        """Moves the edges that have a shift into `_shifted`.

        Returns whether such an edge lies on a cycle, in which case the count is unbounded.
        """
        whole = []
        for state, edges in enumerate(self._edges):
            self._budget.charge(costs.MEMBER * len(edges))
            shifted: _Shifted = {target: w for target, w in edges.items() if type(target) is tuple}
            if shifted:
                self._shifted[state] = shifted
                self._has_dear_shifts |= any([type(by) is not int or abs(by) >= SMALL for _, by in shifted])
                self._edges[state] = {target: w for target, w in edges.items() if type(target) is int}
            whole.append({*self._edges[state], *[target for target, _ in shifted]})
        endless = False
        for members in map(set, strongly_connected_components(whole)):
            self._check_has_exit(members, whole)
            endless |= any(
                target in members for state in members for target, _ in self._shifted.get(state, ())
            )
        return endless

    def _bypass_certain_steps(self) -> None:
        """Shortens cycles: an edge to a state with one certain successor is redirected to that successor."""
        onward = {
            state: target
            for state, edges in enumerate(self._edges)
            if len(edges) == 1
            for target, weight in edges.items()
            if weight == self._denominators[state] and target not in self._ends
        }
        onward = {state: target for state, target in onward.items() if target not in onward}
        for edges in self._edges if 4 * len(onward) > len(self._edges) else ():
            self._budget.charge(1 + (len(edges) >> 1))
            for state in edges.keys() & onward.keys():
                edges[onward[state]] = edges.get(onward[state], 0) + edges.pop(state)

    def _check_has_exit(self, members: set[int], successors: Sequence[Collection[int]]) -> None:
        if all(successors[state] and members.issuperset(successors[state]) for state in members):
            whole = all(self._mass(state) == self._denominators[state] for state in members)
            if whole or not self._is_cut:
                raise never_ends()

    def _charge_for_counts(self, counts: Iterable[Number], shift: Number) -> None:
        for count in counts:
            self._budget.charge(costs.DEAR_COUNT)
            charge_for_size(self._budget, count + shift)

    def _mass(self, state: int) -> int:
        return sum(self._edges[state].values()) + sum(self._shifted.get(state, {}).values())

    def _make_acyclic(self, component: list[int]) -> None:
        state, edges = component[0], self._edges
        if len(component) == 1 and state not in edges[state]:
            self._order.append(state)
            return
        if not self._shifted and len(edges[state]) <= len(component):
            self._check_has_exit(set(component), edges)
        self._longest = self._budget.precision + _LONGEST_EXACT
        if len(component) == 1:
            self._denominators[state] -= edges[state].pop(state)
            self._order.append(state)
        elif len(component) < 20:
            self._eliminate(component)
        else:
            try:
                with self._budget.at_most(self._budget.left // 4):
                    self._eliminate(component)
            except TooCostly:  # the cycle is iterated instead, until the probability left is negligible
                self._order += component
                self._endless, self._is_recurrence = True, False

    def _eliminate(self, component: list[int]) -> None:
        """Gaussian elimination on a component, after which each state leads only to later states.

        The edges that leave the component are not copied from row to row. Instead, each member gets a new
        exit state, which holds all of that member's outgoing edges.
        """
        places = {state: place for place, state in enumerate(component)}
        size, first_exit = len(component), len(self._edges)
        # Indexed by place in the component. The exit state of a member has the number `size` + its place.
        rows: list[tuple[dict[int, int], int]] = []
        for place, state in enumerate(component):
            edges, denominator = self._edges[state], self._denominators[state]
            row = {places[target]: edges[target] for target in edges.keys() & places.keys()}
            if len(row) < len(edges) or state in self._shifted:
                row[size + place] = 1
            while row and (earlier := min(row)) < place:
                other, its_denominator = rows[earlier]
                common = math.gcd(share := row.pop(earlier), its_denominator)
                share, scale = share // common, its_denominator // common
                self._budget.charge(
                    costs.weights(len(row) + len(other), denominator.bit_length(), scale.bit_length())
                )
                if scale > 1:
                    row, denominator = {target: w * scale for target, w in row.items()}, denominator * scale
                for target, weight in other.items():
                    row[target] = row.get(target, 0) + weight * share
            denominator -= row.pop(place, 0)
            rows.append(reduced(self._budget, Dist(row, denominator)) if size > 2 else (row, denominator))
        names = [*component, *range(first_exit, first_exit + size)]
        for state, (row, denominator) in zip(component, rows, strict=True):
            leaving = self._edges[state]
            for target in leaving.keys() & places.keys():
                del leaving[target]
            if state in self._shifted:
                self._shifted[len(self._edges)] = self._shifted.pop(state)
            self._edges.append(leaving)
            self._denominators.append(1)
            self._edges[state] = {names[target]: weight for target, weight in row.items()}
            self._denominators[state] = denominator
        self._order += names

    def solved(self, starts: Sequence[Dist]) -> list[Dist]:
        """For each distribution of start states, the distribution of end states. Both may have shifts."""
        # A forward pass would revisit the same counts many times if the count can both rise and fall.
        if len(self._directions) > 1 and not self._endless:
            return self._backward(starts)
        if len(starts) == 1:
            return [self._forward(starts[0], self._order)]
        shifts = self._shifted or any(tuple in map(type, start.weights) for start in starts)
        if len(starts) >= len(self._ends) and not (shifts or self._endless):
            return self._backward(starts)
        rank = {state: place for place, state in enumerate(self._order)}
        return [
            self._forward(start, sorted(self._reachable(start), key=rank.__getitem__)) for start in starts
        ]

    def _reachable(self, start: Dist) -> set[int]:
        found: set[int] = set()
        fresh = {target[0] if type(target) is tuple else target for target in start.weights}
        while fresh:
            found |= fresh
            shifted = [target for state in fresh & self._shifted.keys() for target, _ in self._shifted[state]]
            fresh = set(shifted).union(*map(self._edges.__getitem__, fresh)) - found
        self._budget.charge(costs.LOOKUP * len(found))
        return found

    def _backward(self, starts: Iterable[Dist]) -> list[Dist]:
        """Finds every state's distribution of ends, last state first. This is cheaper with many starts."""
        budget, odds = self._budget, {state: certain(state) for state in self._ends}

        def odds_from(target: Any) -> Dist:
            if type(target) is int:
                return odds[target]
            state, shift = target
            if self._has_dear_shifts:
                self._charge_for_counts([end[1] for end in odds[state].weights if type(end) is tuple], shift)
            return mapped(budget, odds[state], lambda end: _shifted_by(end, shift))

        def after(weights: dict[Any, int], denominator: int) -> Dist:
            budget.charge(costs.SMALL_OBJECT)
            dist = mixture(budget, [(w, odds_from(target)) for target, w in weights.items()], denominator)
            if dist.bits > 64 and (dist := reduced(budget, dist)).bits > self._longest:
                budget.trimmed = True
                return rounded_down(budget, dist)
            return dist

        order = self._order
        if self._shifted:  # `_order` ignores the edges that have a shift
            whole = [
                [*edges, *[to for to, _ in self._shifted.get(n, ())]] for n, edges in enumerate(self._edges)
            ]
            order = [state for (state,) in strongly_connected_components(whole)]
        for state in reversed(order):
            if state not in odds:
                odds[state] = after(
                    self._edges[state] | self._shifted.get(state, {}), self._denominators[state]
                )
        return [after(*start) for start in starts]

    def _forward(self, start: Dist, order: Sequence[int]) -> Dist:
        """Propagates the probability from `start` along `order`, and returns the distribution of end states.

        A layer has the weight of each state at one count. All weights have the denominator `unit`, which
        grows whenever a weight cannot be divided exactly among a state's edges.
        """
        budget, edges, denominators, size = self._budget, self._edges, self._denominators, len(self._edges)
        ends = list(filter(self._ends.__contains__, order))
        inner, fans = list(filterfalse(self._ends.__contains__, order)), self._fans
        # Counts are visited in the direction of the shifts. A count that is reached by a shift in the
        # opposite direction waits for the next sweep.
        direction, sweep = 1 if True in self._directions else -1, 0
        count: Number = 0
        queue: list[tuple[int, Number]] = []
        layers: dict[Number, list[int]] = {}

        def layer_after(shift: Number) -> list[int]:
            if self._has_dear_shifts:
                self._charge_for_counts([shift], count)
            if count + shift not in layers:
                budget.charge(costs.SMALL_OBJECT + (size >> (1 if len(layers) > 2 else 3)))
                heappush(queue, (sweep + (direction * shift < 0), direction * (count + shift)))
                layers[count + shift] = [0] * size
            return layers[count + shift]

        scale, found, growths, spent = 1, dict[Any, int](), Counter[int](), 0
        if self._endless:  # the unit would grow to its longest anyway
            factor = max(
                2, math.gcd(math.lcm(*sorted(self._distinct_denominators)[:50]), ORDINARY_DENOMINATORS)
            )
            bits = int(self._longest) + max(self._distinct_denominators).bit_length()
            scale, budget.trimmed = factor ** math.ceil(bits / math.log2(factor)), True
        unit, onward = start.denominator * scale, Remembered(layer_after)
        negligible = unit >> budget.precision + len(order).bit_length() + 3 if self._endless else 0
        if self._is_recurrence and tuple not in map(type, start.weights):
            return Dist(self._by_recurrence(start, order, scale, negligible), unit)
        for target, weight in start.weights.items():
            state, shift = target if type(target) is tuple else (target, 0)
            onward[shift][state] += weight * scale
        underway, longest = start.mass * scale, max(self._distinct_denominators).bit_length()
        while queue:
            sweep, place = heappop(queue)
            layer = layers[count := direction * place]
            onward.clear()
            spent += costs.FACE + (len(order) >> 3)
            for state in filter(layer.__getitem__, inner):
                mass, layer[state] = layer[state], 0
                if mass <= negligible:
                    continue
                share, rest = divmod(mass, denominators[state])
                if rest and not negligible:
                    factor = self._growth(denominators[state], rest, unit, growths)
                    self._rescale(found, layers.values(), factor, unit)
                    share, unit = mass * factor // denominators[state], unit * factor
                for target, weight in edges[state].items():
                    layer[target] += share * weight
                for (shift, weight), targets in fans[state]:
                    later, part, spent = onward[shift], share * weight, spent + len(targets)
                    for target in targets:
                        later[target] += part
                if (spent := spent + 3 + len(edges[state])) > 500:
                    budget.charge(spent * (1 + (unit.bit_length() >> 11)) * (1 + (longest >> 7)))
                    spent = 0
            for state in filter(layer.__getitem__, ends):
                key = (state, count) if count else state
                found[key], underway, layer[state] = (
                    found.get(key, 0) + layer[state],
                    underway - layer[state],
                    0,
                )
            if negligible and underway <= unit >> budget.precision:
                break
            if self._endless and any(layer):  # probability flowed back along a cycle that was not eliminated
                heappush(queue, (sweep, place))
            else:
                del layers[count]
        budget.charge(spent)
        return Dist(found, unit)

    def _by_recurrence(
        self, start: Dist, order: Sequence[int], scale: int, negligible: int
    ) -> dict[Any, int]:
        """A `_forward` that is several times as fast, for a small chain whose count rises slowly for ever.

        For each count in turn, `history` has the start's share and then each state's share. So each share is
        a weighted sum of the entries at fixed distances before it.
        """
        places, size = dict(zip(order, itertools.count(1))), len(order) + 1
        sources: dict[int, list[tuple[int, int]]] = {state: [] for state in order}  # (distance, weight)
        for target, weight in start.weights.items():
            sources[target].append((-places[target], weight))
        for state in order:
            edges = dict(zip(zip(self._edges[state], repeat(0)), self._edges[state].values(), strict=True))
            for (target, shift), weight in (edges | self._shifted.get(state, {})).items():
                sources[target].append((places[state] - places[target] - int(shift) * size, weight))
        sums: list[tuple[Any, Any, int]] = []
        for state, found in sources.items():
            # `itemgetter` gives a tuple only for two or more places, so pad with `history[0]`, which is 0.
            distances, weights = zip(*found, *[(0, 1)] * (2 - len(found)), strict=True)
            sums.append(
                (itemgetter(*distances), weights if max(weights) > 1 else None, self._denominators[state])
            )
        reach, ends = (
            LONGEST_STEP * size + size,
            [(end, places[end] - size) for end in places.keys() & self._ends],
        )
        history, ended, underway = [0] * reach, dict[Any, int](), start.mass * scale
        cost = sum(map(len, sources.values())) * (1 + (scale.bit_length() >> 9)) >> 1
        for count in itertools.count():
            self._budget.charge(costs.FACE + cost + costs.ROW * len(ends))
            history.append(0 if count else scale)
            for take, factors, denominator in sums:
                history.append(
                    sum(map(mul, take(history), factors) if factors else take(history)) // denominator
                )
            for end, place in ends:
                if weight := history[place]:
                    ended[(end, count) if count else end], underway = weight, underway - weight
            if count % LONGEST_STEP == 0:
                del history[1:-reach]
                if max(history) * max(self._distinct_denominators) <= negligible:
                    break
            if underway <= start.denominator * scale >> self._budget.precision:
                break
        return ended

    def _growth(self, denominator: int, rest: int, unit: int, growths: Counter[int]) -> int:
        """The factor to grow `unit` by, to clear the remainder `rest`. It is 1 once `unit` is too long."""
        if unit.bit_length() >= self._longest:
            self._budget.trimmed = True
            return 1
        factor = denominator // math.gcd(rest, denominator)
        # Rescaling many states is costly, so one factor is chosen to cover every denominator.
        if len(self._edges) > _MANY_STATES and len(self._distinct_denominators) < 30:
            factor = math.lcm(*self._distinct_denominators)
        growths[factor] += 1
        return int(factor ** growths[factor])  # a factor that came before is likely to come again

    def _rescale(self, found: dict[Any, int], layers: Iterable[list[int]], factor: int, unit: int) -> None:
        held: Any
        for held in (found, *layers) if factor > 1 else ():
            keys = list(held if held is found else compress(range(len(held)), held))
            self._budget.charge(
                (len(held) >> 4) + costs.rows(1 + len(keys), 0, unit.bit_length(), factor.bit_length())
            )
            for key in keys:
                held[key] *= factor
