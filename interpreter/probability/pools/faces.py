"""The walk over the faces: for each face from the highest down, it branches on how many dice show that face.

The walk carries the state of each statistic, so its work grows with the number of states, not of rolls.
"""

import math
from collections.abc import Callable, Sequence
from itertools import compress, groupby, repeat
from operator import call, itemgetter, mul
from typing import Any, NamedTuple

from ...values import Value
from .. import costs
from ..budget import Budget, Remembered
from ..distribution import Dist, unpack
from .statistics import ABSENT, HIGHEST, LOWEST, SUM, Statistic

_MOST_PACKED = 20_000  # bytes in one weight
_Row = dict[int, int]  # the weight of each state, by the state's number


class Outcome(NamedTuple):
    """One face: its value for each statistic, and its weight on each group's die."""

    worths: tuple[Value, ...]
    weights: Sequence[int]


class Groups(NamedTuple):
    """The number of dice in each group, and each group's denominator, which its weights add up to at most."""

    counts: Sequence[int]
    denominators: Sequence[int]
    drawn: bool = False  # a weight is a number of cards, which are drawn without replacement
    split: int | None = None  # if there are two pools, the index of the second pool's first group


class _Step(NamedTuple):
    """One face of one group's die. The groups take turns, so that their cases add up and do not multiply."""

    worths: tuple[Value, ...]
    group: int
    weight: int


def walk_faces(
    budget: Budget, faces: Sequence[Outcome], groups: Groups, statistics: Sequence[Statistic]
) -> Dist:
    """The joint distribution of the statistics. The faces come from the highest down."""
    counts, dice, fall = groups.counts, sum(groups.counts), math.comb if groups.drawn else pow
    bits = sum(map(mul, counts, [(size - 1).bit_length() for size in groups.denominators]))
    budget.charge(costs.multiplication(bits, bits) + (dice + len(faces)) * len(statistics))
    steps, later = [], [0] * len(counts)
    for worths, alike in groupby(faces, itemgetter(0)):  # neighbours that nothing tells apart are one face
        weights = list(map(sum, zip(*map(itemgetter(1), alike), strict=True)))
        steps += [_Step(worths, group, w) for group, w in enumerate(weights) if w][::-1]
    for step in steps:
        later[step.group] += step.weight
    denominator = math.prod(map(fall, groups.denominators, counts))
    tracks = [_Track(budget, each, place, steps, groups) for place, each in enumerate(statistics)]
    packed = _Packed(tracks, denominator)
    states = _States(budget, [track for track in tracks if not track.stride], dice, len(faces))
    if packed.tracks:  # a later face may still change a sum
        states.tests = []
    last_read = max([track.last_read for track in tracks])
    setting_up = 2 + len(counts) + costs.binomial(dice) + costs.weights(1, bits, bits)
    edge = costs.weights(1, bits // 2, bits // 4) + costs.short_multiplications(1, packed.bits, bits // 2) - 1

    # The numbers of dice that are left in the groups are the digits of one integer.
    units = [math.prod([count + 1 for count in counts[:group]]) for group in range(len(counts))]
    digits = Remembered(lambda left: [left // unit % (n + 1) for unit, n in zip(units, counts, strict=True)])
    is_ranked = any([track.read != list(range(dice + 1)) for track in tracks])

    def sights_after(placed: int) -> list[tuple[int, ...]]:
        """For each number of dice that come after the `placed` highest, how many of them each track reads."""
        budget.charge(len(tracks) * (2 + dice - placed))
        return [*zip(*[[n - t.read[placed] for n in t.read[placed:]] for t in tracks], strict=True)]

    def ways_to_show(key: tuple[int, int, int, int]) -> list[tuple[int, int]]:
        """Each number of the `own` dice that can show a face of this weight, with its number of ways."""
        weight, own, fewest, most = key
        budget.charge((most + 2 - min(fewest, most + 1)) * setting_up)
        if groups.drawn:
            return [(n, math.comb(weight, n)) for n in range(fewest, min(most, weight) + 1)]
        return [(n, math.comb(own, n) * weight**n) for n in range(fewest, most + 1)]

    sights, shows, finished = Remembered(sights_after), Remembered(ways_to_show), _Row()
    rows = {sum(map(mul, counts, units)): {0: 1}}
    for place, (_, group, weight) in enumerate(steps):
        rest = later[group] = later[group] - weight
        unit, moves, room = units[group], _Moves(states, packed, place), rest if groups.drawn else rest * dice
        # A move leads to a row with fewer dice left, which this order has already visited.
        for left in sorted(rows):
            row, each = rows.pop(left), digits[left]
            own, placed = each[group], dice - sum(each)
            seen, most = sights[placed if is_ranked else 0], last_read - placed - 1
            options = shows[weight, own, own - room if own > room else 0, own if own < most else most]
            if own > most:  # all the other ways give this face to each die that is still read
                ending = fall(weight + rest, own) - sum([w * fall(rest, own - n) for n, w in options])
                later[group], each[group] = 0, 0
                ending *= math.prod(map(fall, later, each))
                later[group], each[group] = rest, own
                options = [*options, (most + 1, ending)] if ending else options
                budget.steps -= setting_up
            budget.steps -= 4 + len(options) * (2 + len(row) * edge) + len(row) * (packed.bits >> 7)
            if budget.steps < 0:
                budget.run_out()
            for shown, ways in options:
                targets, shift = moves[seen[shown]]
                if shown > most:
                    into = finished
                elif not shown and targets is None:
                    rows[left] = row
                    continue
                elif (into := rows.get(left - shown * unit)) is None:  # type: ignore[assignment]
                    into = rows[left - shown * unit] = {}
                for state, share in row.items():
                    if targets is not None:
                        state = targets[state]
                    into[state] = into.get(state, 0) + (share * ways << shift)
        for left, row in list(rows.items()) if states.final else ():
            for state in states.final.intersection(row):
                ways = row.pop(state) * math.prod(map(fall, later, digits[left]))
                finished[state] = finished.get(state, 0) + ways
            if not row:
                del rows[left]
    budget.charge(len(finished) * (states.cost + costs.MEMBER * packed.size))
    return Dist(packed.unpacked(states.figures(finished if steps else rows.get(0, {}))), denominator)


class _Track:
    """One statistic during the walk over the faces.

    A fold that must meet each worth once may see that worth in several steps. Its track then `gathers` the
    dice of those steps: its state is the fold's state, the worth, and the number of dice so far.
    """

    stride = 0  # if the statistic is a packed sum, the number of places that a weight moves for each unit

    def __init__(
        self, budget: Budget, statistic: Statistic, place: int, steps: Sequence[_Step], groups: Groups
    ) -> None:
        self.place, self.worths = place, [step.worths[place] for step in steps]
        self.read = read = statistic.places_read(dice := sum(groups.counts))
        self.last_read, kinds = read.index(read[-1]), len(set(self.worths))
        is_whole, fold = {int}.issuperset(map(type, self.worths)), statistic.fold or SUM
        self.fold = fold = SUM if is_whole and read[-1] == 1 and fold in (HIGHEST, LOWEST) else fold
        self.gathers = statistic.by_value and kinds < len(steps) and not fold.settle
        self.start = (fold.start, None, 0) if self.gathers else fold.start
        # The dice of a second pool are counted in the next digit.
        self.base = None if groups.split is None else dice + 1
        self.units = [dice + 1 if step.group >= (math.inf if groups.split is None else groups.split) else 1 for step in steps]
        self.low = self.span = 0
        if is_whole and steps and fold is SUM and max(self.worths) - min(self.worths) < 3 * kinds:
            self.low = min(self.worths)
            self.span = (max(self.worths) - self.low) * read[-1]
            if groups.drawn and statistic.picks is None:
                self.span = min(self.span, sum([(step.worths[place] - self.low) * step.weight for step in steps]))
        if fold.lossless and len(groups.counts) == 1 and ABSENT not in self.worths:
            size = read[-1]
            hands = math.comb(kinds, min(size, kinds - size, 40)) if size <= kinds else 0
            budget.foresee(2 * costs.SMALL_OBJECT * (hands if groups.drawn else costs.multisets(size, kinds)))

    def action(self, step: int, count: int) -> tuple[Value, Callable[[Value], Value]] | None:
        """What `count` dice at this step do to a state, after a key that is the same for equal actions."""
        worth, fold, base = self.worths[step], self.fold, self.base
        if worth is ABSENT:
            return None
        count = (count if fold.reads_counts else min(count, 1)) * self.units[step]
        is_last, dice = self.worths[step + 1 : step + 2] != [worth], divmod(count, base)[::-1] if base else count
        if is_last and (settle := fold.settle):
            return (worth, count, True), lambda held: settle(fold.step(held, worth, dice), worth)
        if not self.gathers:
            key = count and (fold.effect(worth, dice) if fold.effect else (worth, count))
            return (key, lambda held: fold.step(held, worth, dice)) if key else None
        if is_last:
            return (worth, count, True), lambda held: (self.flushed(held[0], worth, held[2] + count), None, 0)
        if fold.reads_counts or base:
            return ((worth, count), lambda held: (held[0], worth, held[2] + count)) if count else None
        return ((worth, count), lambda held: (held[0], worth, count)) if count else None

    def flushed(self, held: Value, worth: Value, count: int) -> Value:
        dice = divmod(count, self.base)[::-1] if self.base else count
        return self.fold.step(held, worth, dice) if count else held

    def finish(self, held: Value) -> Value:
        return self.fold.finish(self.flushed(*held) if self.gathers else held)


class _States(dict[tuple[Value, ...], int]):
    """Numbers the joint states of the tracks, since a number is far quicker to hash.

    `final` holds the numbers of the states whose result no later face can change.
    """

    def __init__(self, budget: Budget, tracks: Sequence[_Track], dice: int, faces: int) -> None:
        self.budget, self.tracks, folds = budget, tracks, [track.fold for track in tracks]
        self.by_number = [tuple([track.start for track in tracks])]
        self[self.by_number[0]] = 0
        self.final: set[int] = set()
        self.transitions: dict[Any, _Transitions] = {}
        self.step_cost, self.cost = costs.fold_step(folds), costs.fold_state(folds, dice, faces)
        tests = [track.fold.is_final for track in tracks if track.fold.is_final and not track.gathers]
        self.tests = tests if len(tests) == len(tracks) else []

    def __missing__(self, state: tuple[Value, ...]) -> int:
        number = self[state] = len(self.by_number)
        self.by_number.append(state)
        self.budget.steps -= self.cost
        if self.tests and all(map(call, self.tests, state)):
            self.final.add(number)
        return number

    def figures(self, row: _Row) -> dict[Value, int]:
        """The weight of each tuple of results that the row's states end in."""
        states, found = [self.by_number[number] for number in row], dict[Value, int]()
        columns = [map(track.finish, map(itemgetter(at), states)) for at, track in enumerate(self.tracks)]
        for key, weight in zip(zip(*columns, strict=True) if columns else repeat(()), row.values(), strict=False):
            if weight:
                found[key] = found.get(key, 0) + weight
        return found


class _Transitions(dict[int, int]):
    """Maps each state to the next. `actions` has the place and the action of each track that changes."""

    def __init__(self, states: _States, actions: Sequence[tuple[int, Callable[[Value], Value]]]) -> None:
        self.states, self.actions = states, actions

    def __missing__(self, number: int) -> int:
        states = self.states
        state, budget = [*states.by_number[number]], states.budget
        for place, action in self.actions:
            state[place] = action(state[place])
        after = self[number] = states[tuple(state)]
        budget.steps -= states.step_cost
        if budget.steps < 0:
            budget.run_out()
        return after


class _Packed:
    """Takes sums of closely spaced integers out of the state: each weight is a packed polynomial in them."""

    def __init__(self, tracks: Sequence[_Track], denominator: int) -> None:
        self.width, self.size, self.count = denominator.bit_length() // 8 + 1, 1, len(tracks)
        self.tracks: list[_Track] = []
        # A sum adds few states to a whole multiset. Of equally wide sums, the one that is complete first is
        # packed first, since the walk would carry its value furthest.
        if not any([track.fold.lossless for track in tracks]):
            for track in sorted(tracks, key=lambda track: (-track.span, track.last_read)):
                if track.span and self.size * (track.span + 1) * self.width < _MOST_PACKED >> len(self.tracks):
                    track.stride, self.size = self.size, self.size * (track.span + 1)
                    self.tracks.append(track)
        self.bits = 8 * self.width * (self.size - 1)

    def unpacked(self, figures: dict[Value, int]) -> dict[Value, int]:
        """Puts the packed sums back among the figures of the other tracks."""
        if not self.tracks:
            return figures
        sums = {
            t.place: [t.low * t.read[-1] + at // t.stride % (t.span + 1) for at in range(self.size)]
            for t in self.tracks
        }
        found: dict[Value, int] = {}
        for key, whole in figures.items():
            others, weights = iter(key), unpack(whole, self.width)
            columns = [sums.get(place) or repeat(next(others)) for place in range(self.count)]
            found.update(compress(zip(zip(*columns, strict=False), weights, strict=False), weights))
        return found


class _Moves(dict[tuple[int, ...], tuple[_Transitions | None, int]]):
    """For one step: maps the number of dice that each track reads to the transitions and a weight's shift."""

    def __init__(self, states: _States, packed: _Packed, step: int) -> None:
        self.states, self.packed, self.step = states, packed, step

    def __missing__(self, seen: tuple[int, ...]) -> tuple[_Transitions | None, int]:
        states, step, shift, keys, actions = self.states, self.step, 0, [], []
        states.budget.steps -= costs.FACE * len(seen)
        for track in self.packed.tracks:
            shift += seen[track.place] * (track.worths[step] - track.low) * track.stride
        for place, track in enumerate(states.tracks):
            if found := track.action(step, seen[track.place]):
                keys.append((place, found[0]))
                actions.append((place, found[1]))
        if (targets := states.transitions.get(key := tuple(keys))) is None and actions:
            targets = states.transitions[key] = _Transitions(states, actions)
        move = self[seen] = targets, 8 * self.packed.width * shift
        return move
