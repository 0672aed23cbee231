"""Rerolls and explosions (stage 1) of one die: every final chain of faces, with its probability."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from ...builtins.dice import DieType, Row, Scoring
from ...builtins.modifiers import BROUGHT, NextRoll, Plan, Term
from ...values import Number, Value, simplest
from .. import costs
from ..budget import Budget
from ..distribution import Dist, common_denominator, mapped
from .statistics import FaceValue, Measure, NoClosedForm

_FIRST_ROLL = NextRoll(False, False, 0, 0, False)
_LATER_DIE = NextRoll(False, False, 0, BROUGHT, False)


class DieToRoll(NamedTuple):
    """A die that is partly rolled. `standing` has its faces so far, and `follow` is its next roll, if any."""

    die: DieType
    plan: Plan
    standing: tuple[Value, ...] = ()
    follow: NextRoll | None = _FIRST_ROLL
    scoring: Scoring | None = None
    kept: bool = True

    @classmethod
    def continuing(cls, row: Row, plan: Plan) -> "DieToRoll":
        follow = plan.next_roll(row.die, row.standing[-1], 0, row.scoring) if row.kept else None
        standing = row.standing[:-1] if follow and follow.strikes else row.standing
        return cls(row.die, plan, standing, follow, row.scoring, row.kept)

    @property
    def spawns(self) -> bool:
        return self.follow is not None and any(trigger.effect.spawns for trigger in self.plan.triggers)

    @property
    def shows_one_number(self) -> bool:
        only_strikes = all(trigger.effect.strikes and not self.plan.pooled for trigger in self.plan.triggers)
        return only_strikes and len(self.standing) == (self.follow is None) and self.die.shows == "number"

    def later_die(self) -> "DieToRoll":
        return DieToRoll(self.die, self.plan, (), _LATER_DIE, self.scoring)


class Marking(NamedTuple):
    """Says what to record of a chain of faces.

    A mark is anything that supports `+`: a number, a vector or a tuple. If `spawn` is `None`, a chain ends
    where it adds a new die. If `strike` is `None`, faces that are struck out leave no mark.
    """

    start: Any
    stand: Callable[[Value], Any]
    spawn: Any = None
    strike: Any = None


class Chains(NamedTuple):
    ended: Dist
    spawning: Dist  # the chains that end by adding a new die, over the same denominator as `ended`


def chains(budget: Budget, source: DieToRoll, marking: Marking, precision: int) -> Chains:
    record = marking.start
    for face in source.standing:
        record += marking.stand(face)
    follow = source.follow
    if follow is None:
        return Chains(Dist({record: 1}), Dist({}))
    if follow.spawns:
        if marking.spawn is None:
            return Chains(Dist({}), Dist({record: 1}))
        record += marking.spawn
    elif follow.strikes and marking.strike is not None:
        record += marking.strike
    if not source.plan.triggers:
        budget.charge(source.die.sides * costs.FACE)
        ends = Counter([record + marking.stand(face) for face in source.die.faces])
        return Chains(Dist(dict(ends), source.die.sides), Dist({}, source.die.sides))
    return _follow(budget, source, marking, precision, {(follow.spent, follow.penalty): {record: 1}})


_State = tuple[int, int]  # the bit mask of the `once` modifiers that are used up, and the penalty
# The mark to record, and the next state. At the end of a chain, a bool replaces the state: whether the chain
# adds a new die.
_Move = tuple[Any, _State | bool]


def _moves(budget: Budget, source: DieToRoll, marking: Marking, state: _State) -> tuple[Counter[_Move], bool]:
    """The moves that one roll can make from `state`, with their counts, and whether rolling may never end.

    A face that is struck out without changing the state or the record is left out, as if the die lacked it.
    """
    spent, penalty = state
    budget.charge(
        source.die.sides * (costs.FACE_THAT_MAY_ROLL_AGAIN + costs.FACE * len(source.plan.triggers))
    )
    moves: Counter[_Move] = Counter()
    endless = False
    for face in source.die.faces:
        follow = source.plan.next_roll(source.die, face, spent, source.scoring)
        if follow and follow.strikes:
            if marking.strike is not None or follow.spent != spent:
                moves[marking.strike, (follow.spent, penalty)] += 1
                endless = endless or follow.endless
            continue
        stood = marking.stand(face - penalty if penalty else face)
        if follow is None or (follow.spawns and marking.spawn is None):
            moves[stood, follow is not None] += 1
            continue
        if follow.spawns:
            moves[stood + marking.spawn, (follow.spent, 0)] += 1
        else:
            moves[stood, (follow.spent, penalty or follow.penalty)] += 1
        endless = endless or follow.endless
    return moves, endless


def _follow(
    budget: Budget,
    source: DieToRoll,
    marking: Marking,
    precision: int,
    open_chains: dict[_State, dict[Any, int]],
) -> Chains:
    known: dict[_State, tuple[Counter[_Move], bool]] = {}
    rounds: list[tuple[int, dict[_State | bool, dict[Any, int]]]] = []
    denominator = 1
    while open_chains:
        for state in open_chains.keys() - known.keys():
            known[state] = _moves(budget, source, marking, state)
        still_open = sum([sum(records.values()) for records in open_chains.values()])
        if still_open << precision <= denominator and any(known[state][1] for state in open_chains):
            budget.trimmed = True
            break
        factor, scales = common_denominator(budget, {known[state][0].total() for state in open_chains})
        denominator *= factor
        reached: dict[_State | bool, dict[Any, int]] = {}
        for state, records in open_chains.items():
            moves = known[state][0]
            scale = scales[moves.total()]
            sample = next(iter(records))
            size = 4 + len(sample) // 2 if isinstance(sample, tuple) else 1
            budget.charge(size * costs.weights(len(moves) * len(records) + 3, denominator.bit_length()))
            for (more, target), faces in moves.items():
                into, share = reached.setdefault(target, {}), faces * scale
                for record, weight in records.items():
                    longer = record if more is None else record + more
                    into[longer] = into.get(longer, 0) + weight * share
        open_chains = {target: records for target, records in reached.items() if isinstance(target, tuple)}
        rounds.append((denominator, {end: reached[end] for end in (False, True) if end in reached}))
    ends: tuple[dict[Any, int], dict[Any, int]] = ({}, {})
    for then, reached in rounds:
        scale = denominator // then
        for spawning, records in reached.items():
            into = ends[bool(spawning)]
            budget.charge(costs.weights(len(records) + 1, scale.bit_length(), then.bit_length()))
            for record, weight in records.items():
                into[record] = into.get(record, 0) + weight * scale
    return Chains(Dist(ends[0], denominator), Dist(ends[1], denominator))


Group = tuple[DieToRoll | Dist, int]  # a die or a list member's distribution, and the number of copies
Part = tuple[Dist, int]  # a group as a distribution, usually of vectors with an entry for each measure


class _Vector(tuple[Number, ...]):
    def __add__(self, other: Any) -> "_Vector":
        return _Vector(map(operator.add, self, other))


def sums_of_die(
    budget: Budget, source: DieToRoll, sums: Sequence[FaceValue], dice: int, split: bool
) -> Chains:
    """The distribution of the sum of one die's faces: a number, or a vector if there are several `sums`.

    `dice` is the size of the pool, which decides the precision that each die needs.
    """
    precision = budget.precision + dice.bit_length() + 1
    # Pools of different sizes share an entry, unless the die rolls again and so depends on the precision.
    key = source, sums, split, source.plan.triggers and precision
    if (found := budget.recall(key)) is None:
        earlier, start = source.scoring, _Vector([int(faces.per_die) for faces in sums])
        if len(sums) > 1:
            marking = Marking(start, lambda face: _Vector([faces.of(face, earlier) for faces in sums]))
            budget.charge(source.die.sides * costs.LOOKUP * len(sums))
        else:  # plain numbers add up much faster than vectors
            marking = Marking(start[0], lambda face: sums[0].of(face, earlier))
        marking = marking if split else marking._replace(spawn=marking.start)
        found = budget.remember(key, chains(budget, source, marking, precision))
    return cast(Chains, found)


def _measured(
    budget: Budget, group: Group, measures: Sequence[Measure], dice: int, split: bool, nth: int = 0
) -> Chains:
    """The distribution of the vector of `measures` for one die or member of the group.

    With `split`, the dice that `extra` adds are not included in the die's sums.
    """
    source, cost = group[0], sum([costs.LOOKUP * (1 + len(measure.maps)) for measure in measures])
    if isinstance(source, Dist):
        members = mapped(budget, source, lambda member: tuple([m.of(budget, member) for m in measures]), cost)
        return Chains(members, Dist({}))
    sums = tuple(dict.fromkeys([measure.faces for measure in measures if measure.faces]))
    found = sums_of_die(budget, source, sums, dice, split)
    if len(measures) == 1 and not measures[0].maps:
        return Chains(*[Dist({(v,): w for v, w in dist.weights.items()}, dist.denominator) for dist in found])
    places = [(measure, sums.index(measure.faces or sums[0])) for measure in measures]

    def vector(totals: Value) -> tuple[Value, ...]:
        totals = list(map(simplest, totals if len(sums) > 1 else [totals]))
        return tuple(
            [
                m.of(budget, (totals[at], source.die.sides, nth) if m.of_die else totals[at])
                for m, at in places
            ]
        )

    return Chains(*[mapped(budget, dist, vector, cost) for dist in found])


def fixed_pools(
    budget: Budget, groups: Sequence[Group], measures: Sequence[Measure], split: bool
) -> Iterator[tuple[int, list[Part]]]:
    """Splits a pool into a mixture of pools of fixed size, and yields each with its multiplicity.

    Under `extra`, each original die starts a line of dice, and every die either ends its line or adds another
    die. So a pool has one last die for each line, and some number of dice that each added a die.
    """
    dice = sum([count for _, count in groups])
    measured = [_measured(budget, group, measures, dice, split, nth) for nth, group in enumerate(groups)]
    spawning = [place for place, found in enumerate(measured) if found.spawning.weights]
    fixed = [
        (found.ended, group[1])
        for found, group in zip(measured, groups, strict=True)
        if not found.spawning.weights
    ]
    if not spawning:
        yield 1, fixed
        return
    source, count = groups[spawning[0]]
    if len(spawning) > 1 or not isinstance(source, DieToRoll):
        raise NoClosedForm
    first, later = (
        measured[spawning[0]],
        _measured(budget, (source.later_die(), 1), measures, dice, split),
    )
    again = later.spawning.mass / later.spawning.denominator
    for lines in [count] if first == later else range(count + 1):
        firsts = [] if first == later else [(first.ended, count - lines), (first.spawning, lines)]
        # The log of the probability that `between` dice lie between the first and last dice of the lines.
        chance = lines * math.log(1 - again)
        for between in range(budget.limits.odds):
            budget.charge(costs.SMALL_OBJECT + 2 * costs.binomial(count + between))
            ways = math.comb(between + lines - 1, between) if lines else 1
            parts = [*fixed, *firsts, (later.ended, lines), (later.spawning, between)]
            yield ways * math.comb(count, lines), [part for part in parts if part[1]]
            growth = again * (between + lines) / (between + 1)
            if not growth:
                break
            chance += math.log(growth)
            if growth < 1 and chance - math.log(1 - growth) < -(budget.precision + 1) * math.log(2):
                budget.trimmed = True
                break


class Pool(NamedTuple):
    """Groups of independent dice or list members, or a draw from a deck.

    `plan` has the modifiers still to be applied to the dice. `term` is set if the faces are unscored texts or
    records.
    """

    kind: str
    groups: tuple[Group, ...]
    plan: Plan | None = None
    term: Term | None = None
    scored: bool = False
    drawn: bool = False  # the only group's weights count the cards of a deck, drawn without replacement

    @classmethod
    def of_term(cls, term: Term, count: int) -> "Pool":
        die, plan = term.die, term.plan
        if term.symbolic and die.shows == "text" and term.counted and not plan.triggers:
            return cls.alike(Dist(dict(Counter(die.faces)), die.sides), count)
        groups = ((DieToRoll(die, plan), count),) if count else ()
        return cls("dice", groups, plan.without_rolls(), term if term.symbolic else None)

    @classmethod
    def alike(cls, member: Dist, count: int) -> "Pool":
        return cls("list", ((member, count),) if count else ())


def merged(groups: Sequence[Group]) -> tuple[Group, ...]:
    counts: Counter[Any] = Counter()
    for source, count in groups:
        counts[source] += count
    return tuple((source, count) for source, count in counts.items() if count)
