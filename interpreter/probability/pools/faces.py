"""The walk over the faces: for each face in order of rank, it branches on how many dice show that face.

The walk carries the state of each statistic, so its work grows with the number of states, not of rolls.
It stops as soon as the dice that are left can change only plain sums.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, groupby, repeat
from operator import call, itemgetter, lshift, mul, sub
from typing import Any, NamedTuple, TypeAlias

from ...builtins.registry import Fold
from ...values import Value
from .. import costs
from ..budget import Budget, Remembered
from ..distribution import Dist, unpack
from ..table import repeated
from .statistics import ABSENT, HIGHEST, LOWEST, SUM, Statistic

_MOST_PACKED = 20_000  # bytes in one weight
_FEW_STATES = 5  # a sum whose cap is below this stays in the state, since packing it gives more results
_Row = dict[int, int]  # the weight of each state, by the state's number
# What some dice do to the state of a track: a function, or a pair of actions to be done in turn.
_Action: TypeAlias = "Callable[[Value], Value] | tuple[_Action, _Action]"


class Groups(NamedTuple):
    """Groups of identical dice: the number of dice in each, and the weight of each face on its die."""

    counts: Sequence[int]
    weights: Sequence[Sequence[int]]
    denominators: Sequence[int]
    drawn: bool = False  # a weight is a number of cards, which are drawn without replacement
    split: int | None = None  # if there are two pools, the index of the second pool's first group


def walk_faces(
    budget: Budget, groups: Groups, statistics: Sequence[Statistic], worths: Sequence[Sequence[Value]]
) -> Dist:
    """The statistics' joint distribution. Each has a list in `worths`: a worth per face, highest first."""
    counts, dice, fall = groups.counts, sum(groups.counts), math.comb if groups.drawn else pow
    bits = sum(map(mul, counts, [(size - 1).bit_length() for size in groups.denominators]))
    budget.charge(costs.multiplication(bits, bits) + (dice + len(worths[0])) * len(statistics))
    denominator = math.prod(map(fall, groups.denominators, counts))
    every = [_Track(budget, groups, *each) for each in zip(statistics, worths, strict=True)]
    packed = _Packed(every, denominator)
    tracks = [track for track in every if not track.is_in_weights]
    steps = _steps(groups, tracks, packed)
    states = _States(budget, tracks, dice, len(steps))
    last_read = max([track.last_read for track in tracks], default=0)
    is_ranked = not all([track.reads_all for track in tracks])
    setting_up = 2 + len(counts) + costs.binomial(dice) + costs.weights(1, bits, bits)
    edge = costs.weights(1, bits // 2, bits // 4) + costs.short_multiplications(1, packed.bits, bits // 2) - 1

    def sights_after(placed: int) -> list[tuple[int, ...]]:
        """Entry `n` says how many of the next `n` dice each track reads, once `placed` dice have faces."""
        budget.charge(len(tracks) * (2 + dice - placed))
        return [*zip(*[[n - t.read[placed] for n in t.read[placed:]] for t in tracks], strict=True)] or [()]

    def ways_to_show(key: tuple[int, int, int, int]) -> list[tuple[int, int]]:
        """For a face of this weight: each `n`, with the ways for `n` of the `own` dice to show it."""
        weight, own, fewest, most = key
        budget.charge(max(1, most + 2 - fewest) * (setting_up + packed.cost(weight, own)))
        if groups.drawn:
            return [(n, math.comb(weight, n)) for n in range(fewest, min(most, weight) + 1)]
        return [(n, math.comb(own, n) * powers[weight, n]) for n in range(fewest, most + 1)]

    def ways_to_end(left: int) -> int:
        """The number of ways for the dice that are left to show later faces."""
        budget.steps -= setting_up + packed.cost(max(later), dice)
        return math.prod(map(fall, later, digits[left]))

    # The numbers of dice that are left in the groups are the digits of one integer.
    units = [math.prod([count + 1 for count in counts[:group]]) for group in range(len(counts))]
    digits = Remembered(lambda left: [left // unit % (n + 1) for unit, n in zip(units, counts, strict=True)])
    later = [sum([weight << lift for _, own, weight, lift in steps if own == g]) for g in range(len(counts))]
    powers = Remembered(lambda key: pow(*key))
    sights, shows, finished = Remembered(sights_after), Remembered(ways_to_show), _Row()
    rows = {sum(map(mul, counts, units)): {0: 1}}
    for place, (face, group, weight, lift) in enumerate(steps):
        whole, rest = later[group], later[group] - (weight << lift)
        later[group], unit, room = rest, units[group], rest if groups.drawn else dice * bool(rest)
        side = None if groups.split is None else group >= groups.split
        moves = _Moves(states, face, side, steps[place + 1][0] if place + 1 < len(steps) else None)
        endings, times = Remembered(ways_to_end), edge * (1 + (weight.bit_length() >> 6))
        # A move leads to a row with fewer dice left, which this order has already visited.
        for left in sorted(rows):
            row, each = rows.pop(left), digits[left]
            own, placed = each[group], dice - sum(each)
            seen, most = sights[placed if is_ranked else 0], last_read - placed - 1
            options = shows[weight, own, own - room if own > room else 0, own if own <= most + 1 else most]
            if own > most + 1:  # in all remaining rolls, every die that is still read shows this face
                budget.charge((1 + len(options)) * (setting_up + packed.cost(whole, own)))
                going_on = sum([ways * fall(rest, own - n) << lift * n for n, ways in options])
                options = [*options, (most + 1, fall(whole, own) - going_on >> lift * (most + 1))]
            budget.steps -= 4 + len(options) * (2 + len(row) * times) + len(row) * (packed.bits >> 7)
            if budget.steps < 0:
                budget.run_out()
            for shown, ways in options:
                targets, shift = moves[seen[shown]]
                if shown > most:
                    into, ways = finished, ways if own + placed == dice else ways * endings[left - own * unit]
                elif not shown and targets is None:
                    rows[left] = row
                    continue
                elif (into := rows.get(left - shown * unit)) is None:  # type: ignore[assignment]
                    into = rows[left - shown * unit] = {}
                shift += lift * shown
                for state, share in row.items():
                    if targets is not None:
                        state = targets[state]
                    into[state] = into.get(state, 0) + (share * ways << shift)
        for left, row in list(rows.items()) if states.final else ():
            if ended := states.final.intersection(row):
                ways = endings[left]
                finished.update({state: finished.get(state, 0) + row.pop(state) * ways for state in ended})
            if not row:
                del rows[left]
    budget.charge(len(finished) * (states.cost + costs.MEMBER * packed.size))
    return Dist(packed.unpacked(states.figures(finished if dice else {0: 1})), denominator)


class _Track:
    """One statistic during the walk. `read[n]` is how many of the first `n` dice it reads."""

    shift = 0  # if the statistic is a packed sum, the number of bits that a weight moves for each unit
    is_in_weights = False  # a packed sum over all the dice, which makes each face's weight a polynomial
    gathers = False  # its fold must meet each worth once, so the dice of several steps are first added up
    settles = False  # its state must be updated after the last step of each worth

    def __init__(self, budget: Budget, groups: Groups, statistic: Statistic, worths: Sequence[Value]) -> None:
        self.statistic, self.worths, dice = statistic, worths, sum(groups.counts)
        self.read = read = statistic.places_read(dice)
        self.last_read = read.index(read[-1])
        self.reads_all, kinds = read == list(range(dice + 1)), len(set(worths))
        is_whole, fold = {int}.issuperset(map(type, worths)), statistic.fold or SUM
        self.fold = fold = SUM if is_whole and read[-1] == 1 and fold in (HIGHEST, LOWEST) else fold
        self.low = self.span = 0
        is_counted = is_whole and fold is SUM and kinds > 1 and min(worths) >= 0
        if is_counted and 0 < (cap := statistic.cap) < min(_FEW_STATES, max(worths) * read[-1] // 2):
            self.fold = fold = Fold(
                0, lambda total, worth, n: min(total + worth * n, cap), is_final=cap.__le__
            )
        if is_whole and fold is SUM and kinds and max(worths) - min(worths) < 3 * kinds:
            self.low = min(worths)
            self.span = (max(worths) - self.low) * read[-1]
            if groups.drawn and self.reads_all:
                self.span = min(self.span, sum(map(mul, [n - self.low for n in worths], groups.weights[0])))
        self.is_constant = is_whole and fold is SUM and kinds == 1
        self.may_be_in_weights = self.is_constant or (self.reads_all and not groups.drawn)
        if fold.lossless and len(groups.counts) == 1 and ABSENT not in worths:
            hands = math.comb(kinds, min(read[-1], kinds - read[-1], 40)) if read[-1] <= kinds else 0
            fewest_states = hands if groups.drawn else costs.multisets(read[-1], kinds)
            budget.foresee(2 * costs.SMALL_OBJECT * fewest_states)
        self.actions = Remembered(self._action)

    def _action(self, key: tuple[Value, Any, bool]) -> "_Action | None":
        """The action of `count` dice of one `worth` on a state. `is_last` marks the worth's last step."""
        (worth, count, is_last), fold, step = key, self.fold, self.fold.step
        # A slow step takes one die at a time, which reuses the cached actions for fewer dice.
        if fold.settle and count and 1 < sum(count) < 12:
            one = min(count[0], 1), min(count[1], 1)
            return self.actions[worth, tuple(map(sub, count, one)), False], self.actions[worth, one, is_last]
        if is_last and (settle := fold.settle):
            return lambda held: settle(step(held, worth, count) if count else held, worth)
        if self.gathers and is_last:
            return lambda held: (step(held[0], worth, held[2] + count) if held[2] + count else held[0], 0, 0)
        if not count:
            return None
        if self.gathers:
            return lambda held: (held[0], worth, held[2] + count if fold.reads_counts else 1)
        return fold.action(worth, count) if fold.action else lambda held: step(held, worth, count)

    def finish(self, held: Value) -> Value:
        if self.gathers:
            held = self.fold.step(*held) if held[2] else held[0]
        return self.fold.finish(held)


class _Packed:
    """Moves sums of closely spaced integers from the state to the weights, as packed polynomials."""

    def __init__(self, tracks: Sequence[_Track], denominator: int) -> None:
        self.tracks, self.width, self.size = tracks, denominator.bit_length() // 8 + 1, 1
        self._strides: dict[_Track, int] = {}
        is_listed = any([track.fold.lossless for track in tracks])  # if dice are listed, sums add few states
        # Sums that can go in the weights are packed first, which keeps their powers short. Among equally wide
        # sums, the one that is complete soonest is preferred, since the state would carry it longest.
        for track in sorted(tracks, key=lambda t: (not t.may_be_in_weights, -t.span, t.last_read)):
            fits = self.size * (track.span + 1) * self.width < _MOST_PACKED >> len(self._strides)
            if track.is_constant or (track.span and fits and not is_listed):
                track.shift, track.is_in_weights = 8 * self.width * self.size, track.may_be_in_weights
                self._strides[track], self.size = self.size, self.size * (track.span + 1)
        self.bits = 8 * self.width * (self.size - 1)

    def cost(self, weight: int, dice: int) -> int:
        """The cost of raising a weight to a power, if it is a polynomial."""
        bits = weight.bit_length() * dice >> 1
        return costs.multiplication(bits, bits) if weight >> 8 * self.width else 0

    def unpacked(self, figures: dict[Value, int]) -> dict[Value, int]:
        """Puts the packed sums back among the figures of the other tracks."""
        if not self._strides:
            return figures
        sums = {}  # each packed track's total at each coefficient, of which it is one digit
        for track, stride in self._strides.items():
            least = track.low * track.read[-1]
            totals = repeated(range(least, least + track.span + 1), repeat(stride))
            sums[track] = totals * (self.size // len(totals))
        if self.size == 1:  # every packed sum is a constant
            others: Iterator[Any] = zip(*figures, strict=True)
            columns = [sums[t] * len(figures) if t in sums else next(others, ()) for t in self.tracks]
            return dict(zip(zip(*columns, strict=True), figures.values(), strict=True))
        found: dict[Value, int] = {}
        for key, whole in figures.items():
            others, weights = iter(key), unpack(whole, self.width)
            columns = [sums.get(t) or repeat(next(others)) for t in self.tracks]
            found.update(compress(zip(zip(*columns, strict=False), weights, strict=False), weights))
        return found


def _steps(groups: Groups, tracks: Sequence[_Track], packed: _Packed) -> list[tuple[int, int, int, int]]:
    """Each step is a face, a group, the face's weight on that group's die, and a shift of that weight.

    The groups take turns, so their cases add up instead of multiplying. Neighbouring faces that no track
    tells apart are merged. The walk starts from the lowest face if that lets it stop sooner.
    """
    faces = list(range(len(packed.tracks[0].worths)))
    upwards = [[track.read[-1] - n for n in reversed(track.read)] for track in tracks]
    is_sooner = tracks and max([read.index(read[-1]) for read in upwards]) < max(
        [t.last_read for t in tracks]
    )
    if is_sooner and not any([track.statistic.by_value for track in tracks]):
        faces.reverse()
        for track, read in zip(tracks, upwards, strict=True):
            track.read, track.last_read = read, read.index(read[-1])
    if groups.drawn and all([track.reads_all and not track.statistic.by_value for track in tracks]):
        # Common cards go first, while states are few. The commonest goes last, where its count is forced.
        faces.sort(key=groups.weights[0].__getitem__, reverse=True)
        faces = faces[1:] + faces[:1]
    lifts = [0] * len(faces)
    for track in packed.tracks:
        if track.is_in_weights:
            lifts = [
                lift + (n - track.low) * track.shift for lift, n in zip(lifts, track.worths, strict=True)
            ]
    worths, steps = list(zip(*[track.worths for track in tracks], strict=True)) or [()] * len(faces), []
    for _, (*alike,) in groupby(faces, worths.__getitem__):
        lift = min(map(lifts.__getitem__, alike))
        for group in reversed(range(len(groups.counts))):
            weights = map(groups.weights[group].__getitem__, alike)
            if weight := sum(map(lshift, weights, [lifts[face] - lift for face in alike])):
                steps.append((alike[0], group, weight, lift))
    for track in tracks:
        is_split = track.statistic.by_value and len({track.worths[step[0]] for step in steps}) < len(steps)
        track.gathers = is_split and not track.fold.settle
        track.settles = track.gathers or bool(track.fold.settle)
    return steps


class _States(dict[tuple[Value, ...], int]):
    """Numbers the joint states of the tracks that are not packed, since a number is far quicker to hash.

    `final` holds the numbers of the states whose result no later face can change.
    """

    def __init__(self, budget: Budget, tracks: Sequence[_Track], dice: int, faces: int) -> None:
        self.budget, self.tracks, self.held = budget, tracks, [track for track in tracks if not track.shift]
        self.by_number = [tuple([(t.fold.start, 0, 0) if t.gathers else t.fold.start for t in self.held])]
        self[self.by_number[0]] = 0
        self.final: set[int] = set()
        self.transitions = Remembered(self._transitions)
        folds = [track.fold for track in self.held]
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

    def _transitions(self, actions: tuple[tuple[int, Any], ...]) -> dict[int, int]:
        """Maps each state to the next. `actions` has the place and the action of each track that changes."""
        if not (later := [(place, action[1]) for place, action in actions if type(action) is tuple]):
            return _Transitions(self, actions)
        first = self.transitions[tuple([(at, a[0] if type(a) is tuple else a) for at, a in actions])]
        return _InTurn(first, self.transitions[tuple(later)])

    def figures(self, row: _Row) -> dict[Value, int]:
        """The weight of each tuple of results that the row's states end in."""
        states, found = [self.by_number[number] for number in row], dict[Value, int]()
        columns = [map(track.finish, map(itemgetter(at), states)) for at, track in enumerate(self.held)]
        keys = zip(*columns, strict=True) if columns else repeat(())
        for key, weight in zip(keys, row.values(), strict=False):
            if weight:
                found[key] = found.get(key, 0) + weight
        return found


class _Transitions(dict[int, int]):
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


class _InTurn(dict[int, int]):
    def __init__(self, first: dict[int, int], second: dict[int, int]) -> None:
        self.first, self.second = first, second

    def __missing__(self, number: int) -> int:
        after = self[number] = self.second[self.first[number]]
        return after


class _Moves(dict[tuple[int, ...], tuple[dict[int, int] | None, int]]):
    """For one step: maps how many dice each track reads to the state transitions and the weight's shift.

    `side` says which of two pools the dice belong to, and `following` is the face of the next step.
    """

    def __init__(self, states: _States, face: int, side: bool | None, following: int | None) -> None:
        self.states, self.face, self.side, self.following = states, face, side, following

    def __missing__(self, seen: tuple[int, ...]) -> tuple[dict[int, int] | None, int]:
        states, shift, place, actions = self.states, 0, 0, []
        states.budget.steps -= costs.FACE * len(seen)
        for track, count in zip(states.tracks, seen, strict=True):
            worth = track.worths[self.face]
            if track.shift:
                shift += count * (worth - track.low) * track.shift
                continue
            if worth is not ABSENT:
                dice: Any = 1 if count and not track.fold.reads_counts else count
                dice = dice if self.side is None or not dice else (0, dice) if self.side else (dice, 0)
                is_last = track.settles and (self.following is None or track.worths[self.following] != worth)
                if action := track.actions[worth, dice, is_last]:
                    actions.append((place, action))
            place += 1
        move = self[seen] = states.transitions[tuple(actions)] if actions else None, shift
        return move
