"""The statistics that can be found without enumerating a pool: sums and folds over a range of its ranks."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import accumulate, groupby, product
from typing import Any, NamedTuple

from ...builtins.dice import Scoring
from ...builtins.modifiers import Remaps, Selection, remapped, window
from ...builtins.registry import Fold, Grouping, rank
from ...errors import DiceError, LimitError, RollError
from ...values import Number, Record, Value, bounded, is_huge, simplest
from .. import costs
from ..budget import Budget
from ..distribution import Dist, certain, convolve, mapped, power
from ..summaries import ABSENT as ABSENT

Map = Callable[[Budget, Value], Value]


class NoClosedForm(Exception):
    """No closed algorithm fits, so rolls must be enumerated."""


class FaceValue(NamedTuple):
    """Gives each standing face a number, to be summed over the die. With `per_die`, each die counts as 1."""

    remaps: Remaps = ()
    scoring: Scoring | None = None
    inherits: bool = False  # use the scoring that the die already had, instead of `scoring`
    field: str | None = None
    per_die: bool = False

    def of(self, face: Value, earlier: Scoring | None) -> Value:
        if self.per_die:
            return 0
        if self.field is not None:
            return face[self.field]
        scoring = earlier if self.inherits else self.scoring
        if type(face) is not int and not scoring and isinstance(face, (str, Record)):
            raise NoClosedForm
        face = remapped(self.remaps, face) if self.remaps else face
        return scoring.score(face) if scoring else face


class Measure(NamedTuple):
    """Says how to get a value from one member of a pool.

    The value starts as the sum of `faces` over a die, or as the list's member itself if `faces` is `None`.
    Each function in `maps` is then applied to the value in turn.
    """

    faces: FaceValue | None = None
    maps: tuple[Map, ...] = ()
    absent: Value = ABSENT
    of_die: bool = False  # the maps are given the sum, the die's sides, and its group's place in the pool

    def then(self, function: Map) -> "Measure":
        return Measure(self.faces, (*self.maps, function), of_die=self.of_die)

    def of(self, budget: Budget, value: Value) -> Value:
        try:
            for function in self.maps:
                if value is not ABSENT:
                    value = function(budget, value)
        except LimitError:
            raise
        except DiceError:
            raise NoClosedForm from None  # only enumeration shows whether the error is ever reached
        return self.absent if value is ABSENT else value


class Statistic(NamedTuple):
    """One figure of a pool: the sum of the `worth` of its selected members, or their `fold` if given.

    `selections` keep or drop members by rank. Each measure in `ranks` must put the members in the same order.
    """

    worth: Measure
    ranks: tuple[Measure, ...] = ()
    selections: tuple[Selection, ...] = ()
    fold: Fold | None = None
    by_value: bool = False  # the fold must meet each different worth once, from the highest down
    # The worths are the previous statistic's, negated. Only the sum of the two statistics is read.
    is_subtracted: bool = False
    cap: float = math.inf  # all sums from this value up may count as equal
    picks: tuple[int, ...] | None = None  # read only these indices of the window; -1 is the last

    def places_read(self, dice: int) -> list[int]:
        """Entry `n` of the result is how many reads fall on the `n` highest dice, for `n` up to `dice`."""
        places, times = range(*window(self.selections, dice)), [0] * (dice + 1)
        for place in places if self.picks is None else map(places.__getitem__, self.picks):
            times[place + 1] += 1
        return list(accumulate(times))


SUM = Fold(0, lambda total, worth, count: total + worth * count)
HIGHEST = Fold(
    None, lambda best, worth, _: worth if best is None or worth > best else best, reads_counts=False
)
LOWEST = Fold(
    None, lambda best, worth, _: worth if best is None or worth < best else best, reads_counts=False
)
ANY = Fold(0, lambda some, worth, _: some or worth, reads_counts=False, is_final=bool)
DISTINCT = Fold((), lambda held, worth, _: tuple(sorted({worth, *held})), reads_counts=False)
MULTISET = Fold((), lambda held, worth, count: tuple(sorted((worth,) * count + held)), lossless=True)


def _whole_numbers(vectors: Sequence[Sequence[Number]]) -> list[int]:
    """For each vector position, the least factor that makes the entry there an integer in every vector."""
    return [math.lcm(*{value.denominator for value in column}) for column in zip(*vectors, strict=True)]


def add_vectors(budget: Budget, parts: Sequence[tuple[Dist, int]], size: int) -> Dist:
    """The distribution of a sum of independent vectors.

    Each vector is packed into one integer, with room for each entry's sum, and the integers are added.
    """
    if not parts:
        return certain((0,) * size)
    if not all(dist.weights for dist, _ in parts):
        return Dist({})
    if len(parts) == 1 and parts[0][1] == 1:
        return mapped(budget, parts[0][0], lambda vector: tuple(map(simplest, vector)))
    if any(is_huge(entry) for dist, _ in parts for vector in dist.weights for entry in vector):
        budget.foresee_huge(math.prod([costs.multisets(count, len(dist.weights)) for dist, count in parts]))
    scales = _whole_numbers([vector for dist, _ in parts for vector in dist.weights])
    lows, highs = [0] * size, [0] * size
    for dist, count in parts:
        for place, column in enumerate(zip(*dist.weights, strict=True)):
            lows[place] += int(min(column) * scales[place]) * count
            highs[place] += int(max(column) * scales[place]) * count
    for end, scale in zip(lows + highs, scales + scales, strict=True):
        bounded(budget, end // scale)
    spans = [high - low + 1 for low, high in zip(lows, highs, strict=True)]
    # The widest entry goes last, since `power` cuts an infinite tail only from the most significant entry.
    order = sorted(range(size), key=spans.__getitem__)
    strides = [math.prod([spans[other] for other in order[: order.index(place)]]) for place in range(size)]
    factors = list(map(operator.mul, scales, strides))
    total = certain(0)
    for dist, count in parts:
        packed = mapped(
            budget, dist, lambda vector: int(sum(map(operator.mul, vector, factors))), costs.MEMBER * size
        )
        summed = power(budget, packed, count)
        total = summed if len(parts) == 1 else convolve(budget, total, summed)
    budget.charge(len(total.weights) * costs.LOOKUP * (size + 2 * (max(scales) > 1)))
    origin, columns = sum(map(operator.mul, lows, strides)), list[Sequence[Number]]()
    for stride, span, low, scale in zip(strides, spans, lows, scales, strict=True):
        entries = [(value - origin) // stride % span + low for value in total.weights]
        columns.append(entries if scale == 1 else [simplest(Fraction(entry, scale)) for entry in entries])
    return Dist(dict(zip(zip(*columns, strict=True), total.weights.values(), strict=True)), total.denominator)


def largest_first(front: int | None, lossless: bool) -> Fold:
    """A fold over `(size, worth)` pairs: gives the worths of the `front` largest pairs (all, if `None`).

    Larger sizes come first, and pairs of equal size stay in the order in which they came.
    """

    def step(held: tuple[tuple[int, Value], ...], entry: tuple[int, Value], count: int) -> Value:
        if entry[1] is ABSENT:
            return held
        place = len(held)
        while place and held[place - 1][0] < entry[0]:
            place -= 1
        return (*held[:place], entry, *held[place:])[:front]

    return Fold((), step, lambda held: tuple([worth for _, worth in held]), lossless=lossless)


def selected(fold: Fold, selections: Sequence[Selection]) -> Fold:
    """A fold over `(rank, worth)` pairs in any order. It applies `selections`, then `fold` to the worths.

    For each selection, the state holds the pairs that the selection would keep or drop so far.
    """
    of_worths = fold._replace(
        step=lambda held, entry, _: held if entry[1] is ABSENT else fold.step(held, entry[1], 1)
    )
    return reduce(_selected, reversed(selections), of_worths)


def _selected(fold: Fold, selection: Selection) -> Fold:
    keeps, highest, size = selection

    def step(state: tuple[Value, Value], entry: Value, count: int) -> tuple[Value, Value]:
        end, held = state
        ranked = sorted((*end, entry), key=lambda entry: rank(entry[0]), reverse=highest)
        if len(ranked) > size and not keeps:
            held = fold.step(held, ranked[-1], 1)
        return tuple(ranked[:size]), held

    def finish(state: tuple[Value, Value]) -> Value:
        end, held = state
        return fold.finish(reduce(lambda held, entry: fold.step(held, entry, 1), end * keeps, held))

    return Fold(((), fold.start), step, finish)


def collected(fold: Fold) -> Fold:
    """Wraps a fold that needs its values from the highest down, so that they may come in any order.

    The new fold collects the values, and runs `fold` over them at the end.
    """

    @cache
    def finish(worths: tuple[Value, ...]) -> Value:
        held = fold.start
        for worth, alike in groupby(reversed(worths)):
            held = fold.step(held, worth, len(list(alike)))
        return fold.finish(held)

    def step(held: tuple[Value, ...], worth: Value, count: int) -> Value:
        return tuple(sorted((worth,) * count + held, key=rank))

    return MULTISET._replace(step=step, finish=finish)


def of_groups(
    budget: Budget, grouping: Grouping, entry_of: Callable[[Value], Value], fold: Fold, faces: Sequence[Value]
) -> Fold:
    """A fold over a pool's faces: it applies `grouping`, and passes each member's `entry_of` to `fold`.

    If the grouping combines two pools, `faces` lists the faces that the pools can show.
    """
    pair, of_member, step_of_one = grouping.pair, entry_of, fold.step
    entry_of = cache((lambda two: of_member(pair(*two))) if pair else of_member)

    @cache
    def adding(entries: tuple[Value, ...]) -> Callable[[Value], Value] | None:
        if len(entries) < 2:
            return (lambda held: step_of_one(held, entries[0], 1)) if entries else None

        def add(held: Value) -> Value:
            budget.charge(len(entries) * (2 + (len(held) + len(entries) >> 2 if type(held) is tuple else 0)))
            for entry in entries:
                held = step_of_one(held, entry, 1)
            return held

        return cache(add)

    def adding_members(members: Sequence[Value]) -> Callable[[Value], Value] | None:
        return adding(tuple([e for e in map(entry_of, members) if e is not ABSENT])) if members else None

    @cache
    def move(still_open: Value, face: Value, count: Any) -> tuple[Value, Callable[[Value], Value] | None]:
        try:
            after, ended = grouping.step(still_open, face, count)
        except RollError:
            raise NoClosedForm from None
        return after, adding_members(ended)

    def step(state: tuple[Value, Value], face: Value, count: Any) -> tuple[Value, Value]:
        still_open, add = move(state[0], face, count)
        return still_open, add(state[1]) if add else state[1]

    def finish(state: tuple[Value, Value]) -> Value:
        add = grouping.finish and adding_members(grouping.finish(state[0]))
        return fold.finish(add(state[1]) if add else state[1])

    lossless, is_final = fold.lossless and grouping.lossless, fold.is_final
    if not (faces or grouping.finish):  # the grouping keeps no state between faces
        return Fold(
            fold.start,
            lambda held, face, count: step(((), held), face, count)[1],
            fold.finish,
            grouping.reads_counts,
            lossless,
            action=lambda face, count: move((), face, count)[1],
        )
    whole = Fold(((), fold.start), step, finish, grouping.reads_counts, lossless)
    if not faces:
        return whole
    blurred = cache(_blurring(entry_of, faces)) if pair else lambda *_: ()
    whole = whole._replace(settle=lambda state, face: (state[0] and blurred(state[0], face), state[1]))
    if not is_final:
        return whole
    adding_members(list(product(faces, repeat=2)) if pair else faces)  # stopping early could hide an error
    return whole._replace(is_final=lambda state: is_final(state[1]))


def _blurring(entry_of: Callable[[Value], Value], faces: Sequence[Value]) -> Callable[[Value, Value], Value]:
    """Returns a function that merges unpaired values if no later face can distinguish them.

    Each set of equivalent values is replaced by the highest value in the set.
    """

    @cache
    def stand_in(side: int, face: Value) -> Callable[[Value], Value]:
        place = faces.index(face) + 1
        highest: dict[tuple[Value, ...], Value] = {}
        found = {}
        for waiting in faces[:place]:
            met = [(later, waiting) if side else (waiting, later) for later in faces[place:]]
            found[waiting] = highest.setdefault(tuple(map(entry_of, met)), waiting)
        return found.__getitem__

    def blurred(waiting: tuple[tuple[Value, ...], ...], face: Value) -> Value:
        firsts, seconds = waiting
        return firsts and tuple(map(stand_in(0, face), firsts)), seconds and tuple(
            map(stand_in(1, face), seconds)
        )

    return blurred
