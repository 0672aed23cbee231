"""Defines the kinds of dice, and `Dice`: the value that holds rolled dice with their faces and scores."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from ..errors import bad_dice, wrong_kind
from ..limits import Meter
from ..values import (
    Number,
    Record,
    Rolled,
    Value,
    charge_for_size,
    check_summable,
    countable,
    describe,
    number,
    simplest,
)
from .operators import Predicate

# While a roll runs: the dice whose total it has read. Only those show a sum.
SUMMED: ContextVar[list["Dice"] | None] = ContextVar("summed", default=None)
# A die's id is this times its roll's number, plus the index of the die's first face in that roll.
IDS_PER_ROLL = 1 << 32


class DieType(NamedTuple):
    """`listed` is `None` for the faces 1 to `sides`. `shows` is the kind of its faces."""

    sides: int
    listed: tuple[Value, ...] | None = None
    shows: str = "number"
    names: tuple[tuple[Number, str], ...] = ()  # sorted (face, name) pairs, for faces that are numbers

    def name_of(self, face: Value) -> str | None:
        if not self.names:
            return getattr(face, "name", None)
        number, name = self.names[bisect_left(self.names, (face,)) % len(self.names)]
        return name if number == face else None

    @property
    def faces(self) -> Sequence[Value]:
        return self.listed or range(1, self.sides + 1)

    @property
    def highest(self) -> Value:
        return max(self.listed) if self.listed else self.sides

    def samples(self, tests: Iterable[Predicate]) -> Sequence[Value]:
        """Enough faces to show every way that these tests can come out, however many sides there are."""
        if self.listed or self.sides <= 10:
            return self.faces
        faces = {1, self.sides - 1, self.sides}
        for test in tests:
            for bound in map(countable, test.bounds):
                if bound is not None:
                    faces.update(range(math.floor(bound) - 1, math.floor(bound) + 2))
        return [face for face in faces if 1 <= face <= self.sides]


PERCENTILE = DieType(100)
FATE = DieType(3, (-1, 0, 1))
# The kinds of die that stand for a list's members when a modifier is applied to the list.
NUMBER_MEMBER = DieType(1, (), "number")
TEXT_MEMBER = DieType(1, (), "text")


def listed_die(meter: Meter, values: Sequence[Value]) -> DieType:
    """The die of `d{...}`. A list among the faces gives a face for each member."""
    charge_for_size(meter, tuple(values))
    faces = [face for value in values for face in (value if type(value) is tuple else (value,))]
    meter.charge(2 * len(faces))
    if not faces:
        raise bad_dice("A die needs at least one face.")
    if all(type(face) is str for face in faces):
        return DieType(len(faces), tuple(faces), "text")
    named = [face for face in faces if hasattr(face, "name") and [*face] == ["total"]]
    if all(type(face) is Record for face in faces) and len(named) < len(faces):
        return _record_die(meter, faces)
    numbers = tuple(map(countable, faces))
    if None in numbers:
        odd = describe(faces[numbers.index(None)])
        raise bad_dice(f"A die's faces must be all numbers, all texts or all records, but one is {odd}.")
    check_summable(meter, numbers)
    names = sorted([(number(face), face.name) for face in named])
    if any(one[0] == other[0] and one != other for one, other in pairwise(names)):
        raise bad_dice("Equal faces cannot have different names.", "Make them texts or records.")
    return DieType(len(faces), numbers, names=tuple(names))


def _record_die(meter: Meter, faces: list[Record]) -> DieType:
    names = dict.fromkeys(name for face in faces for name in face)
    meter.charge(len(names) * len(faces))
    filled = tuple(Record((name, countable(face.get(name, 0))) for name in names) for face in faces)
    if any(None in face.values() for face in filled):
        raise bad_dice("The fields of a die's faces must be numbers, so that they add up.")
    check_summable(meter, (value for face in filled for value in face.values()))
    for face, written in zip(filled, faces, strict=True):
        if hasattr(written, "name"):
            face.name = written.name
    return DieType(len(faces), filled, "record")


STRUCK, EXPLODED, STOOD = "struck", "exploded", "stood"
FaceRecord = tuple[Value, Value, str]  # as it fell, what it counts as, and its fate


class Memo(dict[Value, Any]):
    """Caches a function of a face. It keeps only the first 100 faces, since a die may have very many."""

    def __init__(self, function: Callable[[Value], Any]) -> None:
        self.function = function

    def __missing__(self, face: Value) -> Any:
        answer = self.function(face)
        if len(self) < 100:
            self[face] = answer
        return answer


class Scoring:
    """The `succ`, `count` and `fail` tests of a run of modifiers, each with the points that it scores."""

    def __init__(self, tests: tuple[tuple[Predicate, int], ...]) -> None:
        self.tests = tests
        scores = Memo(lambda face: sum([points for test, points in tests if test.passes(face)]))
        self.score: Callable[[Value], int] = scores.__getitem__

    def succeeds(self, face: Value) -> bool:
        return any(points > 0 and test.passes(face) for test, points in self.tests)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scoring) and self.tests == other.tests

    def __hash__(self) -> int:
        return hash(self.tests)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scoring, (self.tests,)


class Row(NamedTuple):
    """One rolled die without its history. The odds build `Dice` from these."""

    die: DieType
    standing: tuple[Value, ...]
    kept: bool = True
    scoring: Scoring | None = None


class Dice(Rolled):
    """Rolled dice, as one list for each property. A list that no modifier needed is `None`, to save time.

    A modifier changes a `copy` and ends with `add_up`; after that, dice never change. A program reads
    `total`, which records the read in `SUMMED`. The interpreter's bookkeeping reads the same number from
    `sum`, which records nothing.
    """

    __slots__ = ("_hash", "_kept", "chains", "ids", "kinds", "scores", "scorings", "sum", "values")
    sum: Number

    def __init__(self, kinds: list[DieType], values: list[Value], ids: Sequence[Any]) -> None:
        self.kinds = kinds
        self.values = values  # the sum of each die's standing faces; for a symbol die, its last face
        self.ids = ids  # tells the trace which physical die each is
        self.chains: dict[int, tuple[FaceRecord, ...]] = {}  # only for dice that are more than one plain face
        self._kept: list[int] | tuple[bool, int] | None = None
        self.scorings: list[Scoring | None] | None = None
        self.scores: list[Value] | None = None
        self._hash: int | None = None

    @property
    def total(self) -> Number:
        if (summed := SUMMED.get()) is not None:
            summed.append(self)
        return self.sum

    @total.setter
    def total(self, total: Number) -> None:
        self.sum = total

    @classmethod
    def of_rows(cls, rows: Sequence[Row], scored: bool = False) -> "Dice":
        dice = cls([row.die for row in rows], [row.standing[-1] for row in rows], range(len(rows)))
        for index, row in enumerate(rows):
            if len(row.standing) > 1:
                dice.set_chain(index, tuple([(face, face, STOOD) for face in row.standing]))
        if not all([row.kept for row in rows]):
            dice.kept = [index for index, row in enumerate(rows) if row.kept]
        if scored or any([row.scoring for row in rows]):
            dice.scorings = [row.scoring for row in rows]
        return dice

    @classmethod
    def joined(cls, parts: Sequence["Dice"]) -> "Dice":
        ids: list[Any] = []
        dice = cls([], [], ids)
        kept: list[int] = []
        scorings: list[Scoring | None] = []
        for part in parts:
            offset = len(dice.values)
            dice.kinds += part.kinds
            dice.values += part.values
            ids += part.ids
            dice.chains.update({index + offset: chain for index, chain in part.chains.items()})
            kept += [index + offset for index in part.places()]
            scorings += part.scorings or [None] * len(part.values)
        dice.kept = kept if len(kept) < len(dice.values) else None
        dice.scorings = scorings if any(part.scorings is not None for part in parts) else None
        return dice.add_up()

    @property
    def kept(self) -> list[int] | None:
        """The indexes of the kept dice, in order; `None` for all."""
        kept = self._kept
        if isinstance(kept, tuple):
            kept = self._kept = self.from_end(range(len(self.values)), *kept)
        return kept

    @kept.setter
    def kept(self, places: list[int] | None) -> None:
        self._kept = places

    def from_end(self, places: Sequence[int], highest: bool, count: int) -> list[int]:
        # Sorting is stable even in reverse, so of equal dice the earlier comes first.
        return sorted(sorted(places, key=self.values.__getitem__, reverse=highest)[:count])

    def keep_and_add_up(self, highest: bool, count: int) -> "Dice":
        """Totals the `count` highest or lowest of unscored dice. `kept` works out their indexes lazily."""
        total = sum(sorted(self.values, reverse=highest)[:count])
        self.sum = total if type(total) is int else simplest(total)
        self._kept = (highest, count) if count < len(self.values) else None
        return self

    def copy(self) -> "Dice":
        dice = Dice(self.kinds, self.values, self.ids)
        dice.chains, dice._kept, dice.scorings = self.chains, self._kept and self.kept, self.scorings
        return dice

    def keeping(self, members: Iterable[int]) -> "Dice":
        """A copy that keeps only these members, given as indexes among the dice that are kept now."""
        dice, places = self.copy(), self.places()
        dice.kept = [places[member] for member in members]
        return dice.add_up()

    @property
    def size(self) -> int:
        """How many dice and recorded faces there are. Work on the dice is charged by this."""
        return len(self.values) + sum(map(len, self.chains.values())) if self.chains else len(self.values)

    def places(self) -> Sequence[int]:
        """The indexes of the kept dice."""
        return range(len(self.values)) if self._kept is None else self.kept or ()

    def length(self) -> int:
        return len(self.places())

    def chain(self, index: int) -> tuple[FaceRecord, ...]:
        return self.chains.get(index) or ((self.values[index], self.values[index], STOOD),)

    def standing(self, index: int) -> list[Value]:
        if index not in self.chains:
            return [self.values[index]]
        return [counts for _, counts, fate in self.chains[index] if fate != STRUCK]

    def set_chain(self, index: int, chain: tuple[FaceRecord, ...]) -> None:
        self.chains[index] = chain
        worth = chain[-1][1]
        if self.kinds[index].shows == "number":
            worth = 0
            for _, counts, fate in chain:  # a comprehension is slower
                if fate != STRUCK:
                    worth += counts
        self.values[index] = simplest(worth) if type(worth) is Fraction else worth

    def rows(self) -> list[Row]:
        kept = set(self.places())
        scorings: Iterable[Scoring | None] = self.scorings or [None] * len(self.values)
        return [
            Row(die, tuple(self.standing(index)), index in kept, scoring)
            for index, (die, scoring) in enumerate(zip(self.kinds, scorings, strict=True))
        ]

    def worths(self) -> Sequence[Value]:
        worths = self.values if self.scores is None else self.scores
        return worths if self._kept is None else list(map(worths.__getitem__, self.places()))

    def score_all(self, scoring: Scoring) -> "Dice":
        """The common case of `add_up`: every die is kept, and all are scored alike."""
        score = scoring.score
        self.scorings = [scoring] * len(self.values)
        self.scores = scores = list(map(score, self.values))
        for index, chain in self.chains.items():
            scores[index] = 0
            for _, counts, fate in chain:  # a comprehension is slower
                if fate != STRUCK:
                    scores[index] += score(counts)
        self.sum = sum(scores)
        return self

    def _score(self, index: int, scoring: Scoring | None) -> Value:
        return sum(map(scoring.score, self.standing(index))) if scoring else self.values[index]

    def add_up(self) -> "Dice":
        if self.scorings is not None:
            self.scores = list(map(self._score, range(len(self.values)), self.scorings))
        try:
            total = sum(self.worths())
        except TypeError:
            hint = 'Count them, as in `xs count "skull"`.'
            raise wrong_kind("Texts have no worth as dice.", hint) from None
        self.sum = total if type(total) is int else simplest(total)
        return self

    def symbols(self, die: DieType, counted: bool) -> Value:
        """The value of unscored dice of texts (one text, or a list) or of records (their sum)."""
        faces = [face for index in range(len(self.values)) for face in self.standing(index)]
        if die.shows == "record":
            return Record((name, simplest(sum([face[name] for face in faces]))) for name in die.faces[0])
        return tuple(faces) if counted else faces[0]

    def __eq__(self, other: object) -> bool:
        return type(other) is Dice and self._key() == other._key()

    def __hash__(self) -> int:
        """Hashes every property, or dice with equal faces would collide and make the odds quadratic."""
        if self._hash is not None:
            return self._hash
        kinds = self.kinds
        if not (self.chains or self.scorings) and kinds[1:] == kinds[:-1]:
            self._hash = hash((*self.values, *self.places(), *kinds[:1]))
        else:
            shared = [*self.kinds, *(self.scorings or ())]
            different = frozenset(dict(zip(map(id, shared), shared, strict=True)).values())
            self._hash = hash((*self.values, *self.places(), frozenset(self.chains.values()), different))
        return self._hash

    def _key(self) -> tuple[Any, ...]:
        return self.values, self.kinds, self.kept, self.chains, self.scorings


def member_face(item: Value) -> Value:
    """The one face of the die that a list's member becomes."""
    face = item if type(item) is str else countable(item)
    if face is None:
        raise wrong_kind(f"Modifiers work on numbers and texts, but one member is {describe(item)}.")
    return face
