"""Declares the modifiers, and turns a dice term's modifiers and their values into a `Plan` for rolling.

Modifiers act in four stages: rolling again, changing faces, keeping or dropping, and scoring. Each stage has
one class, a modifier's `shape`. The roller and the odds know only these classes, and no modifier's name.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..errors import RollError, bad_dice, wrong_kind
from ..limits import Meter
from ..values import Number, Value, charge_for_size, check_summable, countable, describe, number, whole
from .dice import NUMBER_MEMBER, STRUCK, TEXT_MEMBER, Dice, DieType, Memo, Scoring, listed_die, member_face
from .operators import Faces, Predicate


class RollAgain(NamedTuple):
    """Stage 1: a face that passes the test calls for another roll."""

    strikes: bool = False  # the face no longer counts
    spawns: bool = False  # the new roll is a die of its own
    penalty: int = 0  # taken off each later face of the die


class Remap(NamedTuple):
    """Stage 2: each standing face counts as `apply(face, value)`."""

    apply: Callable[[Number, Number], Number]


class Select(NamedTuple):
    """Stage 3: a given number of the highest or lowest dice are kept or dropped."""

    keeps: bool
    default_end: str


class Score(NamedTuple):
    """Stage 4: each standing face that passes the test is worth `points`."""

    points: int


Shape = RollAgain | Remap | Select | Score


class DeclaredModifier(NamedTuple):
    """A modifier's word, its shape and its help. Its short forms are in `syntax.vocabulary`."""

    name: str
    shape: Shape
    usage: str
    doc: str
    example: str


MODIFIERS: dict[str, DeclaredModifier] = {}


def _declare(usage: str, shape: Shape, example: str, doc: str) -> None:
    name = usage.partition(" ")[0]
    MODIFIERS[name] = DeclaredModifier(name, shape, usage, doc, example)


_declare(
    "reroll TEST [once]",
    RollAgain(strikes=True),
    "4d6 reroll 1",
    "Strikes the face out and rolls again, until a face fails the test. "
    "Under `pool`, a face that passes a `succ` test stands, and the new face joins its die.",
)
_declare(
    "explode [on TEST] [once]",
    RollAgain(),
    "7k3 explode 10",
    "Rolls again and adds the new face to the same die. The test defaults to the highest face.",
)
_declare(
    "penetrate [on TEST] [once]",
    RollAgain(penalty=1),
    "2d6 penetrate",
    "Like `explode`, but each later face is tested as it fell and then counts one less.",
)
_declare(
    "extra [on TEST] [once]",
    RollAgain(spawns=True),
    "5d10 extra on >=9",
    "Adds a separate die, under the same modifiers. The test defaults to the highest face.",
)
_declare("min N", Remap(max), "8d6 min 2", "Each standing face counts as at least N.")
_declare("max N", Remap(min), "3d6 max 5", "Each standing face counts as at most N.")
_declare(
    "keep [highest|lowest] N",
    Select(keeps=True, default_end="highest"),
    "4d6 keep highest 3",
    "Keeps N dice, the highest by default. Of equal dice, the earlier is kept.",
)
_declare(
    "drop [lowest|highest] N",
    Select(keeps=False, default_end="lowest"),
    "4d6 drop lowest 1",
    "Drops N dice, the lowest by default. Of equal dice, the earlier is kept.",
)
_declare(
    "succ TEST",
    Score(1),
    "6d10 succ>=8",
    "Each standing face of a kept die scores 1 if it passes. The dice are then worth their score.",
)
_declare("count TEST", Score(1), "5d6 count 1", "Another word for `succ`.")
_declare("fail TEST", Score(-1), "6d10 succ>=8 fail 1", "Like `succ`, but scores -1.")

_SEVERAL_TEXTS = "Give the dice a count, such as `1d{...}`, and use `extra`; or score them with `count`."
STEPS_PER_DIE = 4  # for each die that a roll or a modifier puts in the trace
BROUGHT = -1  # the `spent` mask of a face that an explosion added: no modifier with `once` acts on it

Remaps = tuple[tuple[Callable[[Number, Value], Number], Value], ...]


class RollTrigger(NamedTuple):
    """A stage-1 modifier with its test. If it acts only once, `once` is its bit in a die's `spent` mask."""

    effect: RollAgain
    test: Predicate | None  # `None` means that only the highest face fires the trigger
    once: int

    def fires(self, die: DieType, face: Value) -> bool:
        return self.test.passes(face) if self.test else bool(face == die.highest)


class NextRoll(NamedTuple):
    """The further roll that a face calls for. `spent` has a bit for each `once` that has been used up."""

    strikes: bool
    spawns: bool
    penalty: int
    spent: int
    endless: bool


class Selection(NamedTuple):
    """A stage-3 modifier: it keeps or drops `size` dice from one end of the ranking."""

    keeps: bool
    highest: bool
    size: int

    def survivors(self, dice: int) -> tuple[bool, int]:
        """Given the number of dice, returns whether the highest dice stay, and how many dice stay."""
        if self.keeps:
            return self.highest, self.size if self.size < dice else dice
        return not self.highest, max(dice - self.size, 0)


def window(selections: Sequence[Selection], dice: int) -> tuple[int, int]:
    """The range of places that the selections leave, if this many dice are sorted from the highest down."""
    first, end = 0, dice
    for selection in selections:
        highest, staying = selection.survivors(end - first)
        first, end = (first, first + staying) if highest else (end - staying, end)
    return first, end


class Plan(NamedTuple):
    """A run of modifiers with their values, sorted into the four stages."""

    triggers: tuple[RollTrigger, ...] = ()  # rerolls first
    remaps: Remaps = ()
    selections: tuple[Selection, ...] = ()
    scoring: Scoring | None = None
    pooled: bool = False

    @property
    def weight(self) -> int:
        """The extra steps that each face costs under this plan. The first three modifiers are free."""
        modifiers = len(self.triggers) + len(self.remaps) + len(self.selections)
        modifiers += len(self.scoring.tests) if self.scoring else 0
        return modifiers - 3 if modifiers > 3 else 0

    def without_rolls(self) -> "Plan":
        """Stages 2 to 4 alone."""
        return Plan((), self.remaps, self.selections, self.scoring)

    def next_roll(self, die: DieType, face: Value, spent: int, scoring: Scoring | None) -> NextRoll | None:
        """Stage 1 for one face. `scoring` is the die's scoring from before this run of modifiers."""
        for trigger in self.triggers:
            if not spent & trigger.once and trigger.fires(die, face):
                strikes, spawns, penalty = trigger.effect
                if not strikes:
                    return NextRoll(False, spawns, penalty, BROUGHT, not trigger.once)
                scoring = self.scoring or scoring
                stands = self.pooled and scoring is not None and scoring.succeeds(face)
                return NextRoll(not stands, False, 0, spent | trigger.once, not trigger.once)
        return None

    def samples(self, die: DieType) -> Sequence[Value]:
        tests = [trigger.test for trigger in self.triggers if trigger.test]
        return die.samples(tests + [test for test, _ in (self.scoring.tests if self.scoring else ())])

    def check(self, meter: Meter, die: DieType) -> None:
        """Refuses a plan that is impossible, endless or ambiguous for this kind of die."""
        if die.shows != "number" and (self.remaps or self.selections):
            raise bad_dice(f"Faces that are {die.shows}s cannot be ranked, raised or lowered.")
        if not self.triggers:
            return
        if die.listed == ():
            hint = "Put the modifier on the dice inside the list, or make one pool with `join(a, b)`."
            raise bad_dice("The members of a list cannot be rolled again.", hint)
        if die.shows != "number" and any(not t.test or t.effect.penalty for t in self.triggers):
            hint = 'Say which face calls for another die, as in `extra on "skull"`.'
            raise bad_dice(f"Faces that are {die.shows}s have no highest, and cannot count one less.", hint)
        faces = self.samples(die)
        # Finding the highest of listed faces walks over them all.
        by_highest = len(die.listed) >> 4 if die.listed and not all(t.test for t in self.triggers) else 0
        meter.charge(len(faces) * (self.weight + 3) * (3 + by_highest))
        if all(self.next_roll(die, face, BROUGHT, None) for face in faces):
            raise bad_dice("This never ends: every face calls for another roll.", "`once` would end it.")
        if self.scoring and not self.pooled and self.triggers[0].effect.strikes:
            for face in filter(self.scoring.succeeds, faces):
                if any(t.effect.strikes and t.fires(die, face) for t in self.triggers):
                    message = "This reroll can strike out a success: does the success stand?"
                    hint = "Write `pool ...` if it does. If not, reroll first: `(6d10 reroll 10) succ>=8`."
                    raise RollError(message, hint=hint, code="ambiguous")

    def finish(self, dice: Dice) -> Dice:
        """Applies stages 2 to 4 in place, so the dice must not be shared yet."""
        if self.remaps:
            self._remap(dice)
        selections, scoring = self.selections, self.scoring
        if len(selections) == 1 and not (scoring or dice.scorings) and dice._kept is None:
            return dice.keep_and_add_up(*selections[0].survivors(len(dice.values)))
        for selection in selections:
            places = dice.places()
            highest, staying = selection.survivors(len(places))
            if staying < len(places):
                dice.kept = dice.from_end(places, highest, staying)
        if scoring is None:
            return dice.add_up()
        if dice._kept is None:
            return dice.score_all(scoring)
        dice.scorings = list(dice.scorings or [None] * len(dice.values))
        for index in dice.places():
            dice.scorings[index] = scoring
        return dice.add_up()

    def _remap(self, dice: Dice) -> None:
        dice.values, dice.chains = dice.values[:], dict(dice.chains)
        for index in dice.places():
            old = dice.chain(index)
            new = [(fell, x if fate == STRUCK else remapped(self.remaps, x), fate) for fell, x, fate in old]
            if tuple(new) != old:
                dice.set_chain(index, tuple(new))

    def prepare(self, meter: Meter, value: Value) -> Dice:
        """A copy of earlier dice, or a list as dice, checked and ready for this plan."""
        if type(value) is Dice:
            dice = value.copy()
        elif type(value) is tuple and {int}.issuperset(map(type, value)):
            dice = Dice([NUMBER_MEMBER] * len(value), list(value), [()] * len(value))
        elif type(value) is tuple:
            kinds = [TEXT_MEMBER if type(item) is str else NUMBER_MEMBER for item in value]
            ids = [tuple(item.ids) if type(item) is Dice else () for item in value]
            dice = Dice(kinds, list(map(member_face, value)), ids)
            meter.charge(sum(map(len, dice.ids)))
        else:
            raise wrong_kind(f"Modifiers work on dice and lists, not on {describe(value)}.")
        meter.charge(dice.size * (STEPS_PER_DIE + self.weight))
        if Fraction in map(type, dice.values):
            check_summable(meter, dice.values)
        if self.triggers or self.remaps or self.selections:
            for die in {id(die): die for die in dice.kinds}.values():
                self.check(meter, die)
        return dice

    def apply(self, meter: Meter, value: Value) -> Dice:
        """Applies a plan that has no stage 1 to dice or a list."""
        return self.finish(self.prepare(meter, value))


NO_PLAN = Plan()


def remapped(remaps: Remaps, face: Value) -> Value:
    for apply, value in remaps:
        face = apply(face, value)
    return face


class WrittenModifier(NamedTuple):
    """One modifier as written. `operator` is the operator of its test, if it has a test."""

    shape: Shape
    operator: str | None = None
    highest: bool = False
    once: bool = False


class ModifierRun(NamedTuple):
    """A run of modifiers whose values are not yet known. `plan` takes the values and builds a `Plan`."""

    written: tuple[WrittenModifier, ...]
    pooled: bool = False

    @property
    def rolls(self) -> bool:
        return any(isinstance(modifier.shape, RollAgain) for modifier in self.written)

    @property
    def ranks(self) -> bool:
        return any(isinstance(modifier.shape, Select) for modifier in self.written)

    @property
    def keeps_dice_apart(self) -> bool:
        """Whether each die of a term stays one die, whose worth does not depend on the other dice."""
        return not (self.ranks or any(type(m.shape) is RollAgain and m.shape.spawns for m in self.written))

    @property
    def scores(self) -> bool:
        return any(isinstance(modifier.shape, Score) for modifier in self.written)

    def plan(self, meter: Meter, values: Sequence[Value]) -> Plan:
        if not self.written:
            return NO_PLAN
        meter.charge(4 * len(self.written))
        unused = iter(values)
        triggers, remaps, selections, scores = [], [], [], []
        for place, (shape, operator, highest, once) in enumerate(self.written):
            if type(shape) is RollAgain:
                test = _test(meter, operator, unused) if operator else None
                triggers.append(RollTrigger(shape, test, once << place))
            elif type(shape) is Remap:
                remaps.append((shape.apply, number(next(unused))))
            elif type(shape) is Select:
                what = "The number of dice to keep" if shape.keeps else "The number of dice to drop"
                selections.append(Selection(shape.keeps, highest, whole(next(unused), what, 0, "bad_dice")))
            elif type(shape) is Score:
                scores.append((_test(meter, operator or "==", unused), shape.points))
        if len(triggers) > 1:
            triggers.sort(key=lambda trigger: not trigger.effect.strikes)
        scoring = Scoring(tuple(scores)) if scores else None
        return Plan(tuple(triggers), tuple(remaps), tuple(selections), scoring, self.pooled)


def _test(meter: Meter, operator: str, unused: Iterator[Value]) -> Predicate:
    if operator.endswith("in"):
        items = next(unused)
        for _ in range(4):  # the members are sorted, and `Plan.check` tries the faces near each
            charge_for_size(meter, items)
        return Predicate(operator, Faces.of(items))
    first = _test_value(meter, next(unused))
    return Predicate(operator, first, _test_value(meter, next(unused)) if operator.endswith("..") else None)


def _test_value(meter: Meter, value: Value) -> Value:
    if type(value) is int:
        return value
    if type(value) is tuple:
        hint = "For any of several values, put `in` before the list: `reroll in [1, 2]`."
        raise wrong_kind("A modifier's test takes one value, not a list.", hint)
    charge_for_size(meter, value)
    return value if countable(value) is None else countable(value)


class Term:
    """A number of dice of one kind, ready to roll under a plan. `counted` is false for a lone `d{...}`."""

    def __init__(self, count: int, die: DieType, plan: Plan, counted: bool) -> None:
        self.count, self.die, self.plan, self.counted = count, die, plan, counted
        self.symbolic = die.shows != "number" and plan.scoring is None
        self.plain = plan is NO_PLAN and die.listed is None
        self.cost = face_cost(die, plan)
        self.rolls_again = bool(plan.triggers)
        if plan.triggers:
            self.after_first_face = Memo(lambda face: plan.next_roll(die, face, 0, None))
            self.after_later_face = Memo(lambda pair: plan.next_roll(die, pair[0], pair[1], None))


def face_cost(die: DieType, plan: Plan) -> int:
    """The steps that each face drawn is charged, for the work on it and its place in the trace."""
    cost = STEPS_PER_DIE + (die.sides.bit_length() >> 3)
    if plan is not NO_PLAN:
        cost += plan.weight * (1 if die.sides <= 100 else 3)
    if plan.remaps:
        cost += 4 + max(_size(value) for _, value in plan.remaps)
    if die.listed:
        cost += max(map(_size, die.listed)) + (die.sides >> 4) * len(plan.triggers)
    return cost


def _size(face: Value) -> int:
    if type(face) is str:
        return 2 + (len(face) >> 3)
    if isinstance(face, dict):
        return sum(2 + _size(name) + _size(value) for name, value in face.items())
    bits = int(face.numerator.bit_length() + face.denominator.bit_length())
    return (bits >> 3) + 10 * (type(face) is Fraction)


class Notation(NamedTuple):
    """A dice term whose values are not yet known.

    `term` takes the values in this order: the count, the sides or listed faces, and the modifiers' values.

    `die` is set for a named die, such as `dF`. `listed` is the number of values in `d{...}`.
    """

    counted: bool
    die: DieType | None
    listed: int | None
    modifiers: ModifierRun

    def term(self, meter: Meter, values: Sequence[Value]) -> Term:
        count = whole(values[0], "The number of dice", 0, "bad_dice") if self.counted else 1
        rest = values[self.counted :]
        if self.die:
            die = self.die
        elif self.listed is None:
            die, rest = DieType(whole(rest[0], "The number of sides", 1, "bad_dice")), rest[1:]
        else:
            die, rest = listed_die(meter, rest[: self.listed]), rest[self.listed :]
        plan = self.modifiers.plan(meter, rest)
        if plan.triggers or die.shows != "number":
            plan.check(meter, die)
            if die.shows == "text" and not plan.scoring:
                for effect, _, _ in plan.triggers:
                    if not effect.strikes and not (effect.spawns and self.counted):
                        raise bad_dice("One die of texts cannot show several faces.", _SEVERAL_TEXTS)
        return Term(count, die, plan, self.counted)
