"""The state that compiled closures read and change: variables, steps, faces, choices and the log.

`Run` has what rolls and exact odds both need. `RollState` also throws dice and makes choices.
"""

import os
from collections.abc import Callable, Collection, Mapping, MutableSequence, Sequence, Set
from contextvars import Token
from fractions import Fraction
from functools import partial
from itertools import count as counter
from itertools import groupby
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from .. import ir
from ..builtins.dice import EXPLODED, IDS_PER_ROLL, STOOD, STRUCK, SUMMED, Dice, DieType, FaceRecord
from ..builtins.functions import dealt
from ..builtins.modifiers import STEPS_PER_DIE, NextRoll, Plan, Term, face_cost
from ..builtins.structures import field_of, missing_field
from ..edition import refuse
from ..errors import DiceError, RollError, did_you_mean, missing_variable_error, quote
from ..host_values import MISSING, from_plain, native
from ..limits import Limits, Meter, exceeded, small_bound
from ..source import Span
from ..syntax.vocabulary import notation_hint
from ..values import SMALL, Truth, Value, bounded, charge_for_size, holds

_T = TypeVar("_T")
# Dice can outlive their roll in a pickle, so each roll takes ids that no other process is likely to use.
_FIRST_IDS = counter((1 << 20 | int.from_bytes(os.urandom(3)) << 5) * IDS_PER_ROLL, IDS_PER_ROLL)
Frame = list[Value]
Evaluate = Callable[[Frame, Any], Value]  # a compiled node: it takes a frame and a `Run`
# A roll keeps a log, and a simulation keeps none. A resumable roll can go on after it stops at a choice.
Mode = Literal["roll", "simulate", "resumable"]
# An entry of the log: its IR node, `Mark` or `Origin`; the length of the log when it began; and its value.
# For a draw, or plain dice that are only added up, the id of the first die replaces that length.
Event = tuple[Any, int, Value]
# The variables that were read, by name and path. Each has the number of fields on the path that were looked
# up in the host's own mappings, and the value or program that was found there.
Inputs = dict[tuple[str, tuple[str, ...]], tuple[int, Any]]


class Mark(NamedTuple):
    """An event that has no IR node of its own. Its value in the log depends on its `kind`:

    - `read`: a variable's value, or the list of arguments of the dice term that is logged next
    - `attempt`: the value of one attempt; `name` is `best_of` or `worst_of`
    - `choice`: the chosen option; `name` is the question, and `advised` is true if best play chose
    - `draw`: the members drawn, the result, and the length of the list
    - `cancel`: the dice that are left, and the values that cancelled the others
    """

    kind: str
    span: Span
    name: str = ""
    advised: bool = False


class Origin:
    """Groups the events that made one value. `sources` are the earlier origins and dice that it also used."""

    def __init__(self, sources: list[Any]) -> None:
        self.sources = sources


class Course(NamedTuple):
    """The branches that a roll took, and the fields that each `get` asked for."""

    taken: Collection[ir.Expression]
    got: Mapping[Span, Collection[str]]


class Choice(NamedTuple):
    node: ir.Choose
    frame: Frame
    question: str
    options: Sequence[Value]


class Advice(NamedTuple):
    """What each option of a choice is worth. `best` counts from 0; if it is `None`, `fault` says why."""

    worths: tuple[Fraction | None, ...]
    best: int | None
    is_chance: bool
    fault: DiceError | None = None


class Adviser(Protocol):
    """Answers a roll's questions about odds. The API supplies it, so the runtime imports no odds engine."""

    def figure(self, node: ir.OddsQuery, frame: Frame) -> Value: ...

    def advice(self, choice: Choice) -> Advice: ...

    def next_roll(self) -> int: ...


class Stopped(Exception):
    """The roll needs an answer to `choice`, or else the faces of `dice`."""

    resumable = False  # whether the run can go on from here; if not, it must be replayed
    term_start: int | None = None  # if a term is half rolled, the place of its first face

    def __init__(self, choice: Choice | None, dice: Sequence[DieType] = ()) -> None:
        self.choice, self.dice = choice, dice


def located(span: Span, function: Callable[..., _T], *arguments: Any) -> _T:
    """Calls the function. If it raises an error that has no place yet, the error points at `span`."""
    try:
        return function(*arguments)
    except DiceError as error:
        error.at(span)
        raise


def holds_at(value: Value, node: ir.Expression) -> bool:
    """The truth of a condition. An error points at the node."""
    return value.holds if type(value) is Truth else located(node.span, holds, value)


class Run(Meter):
    """One evaluation. A subclass sets `variables` and `log`."""

    variables: Mapping[str, Any]
    log: MutableSequence[Event]
    calls = 0
    closing: tuple[Value, str, Value] | None = None  # the comparison that the program ends in
    saying = False  # true while the line of a `say`, or a question, is evaluated
    read_containers = False  # if true, the result may hold an `Unreadable` field of the host's
    remembered: dict[Any, Value] | None = None  # constants and converted variables
    rolling: tuple[ir.Procedure, ...] = ()  # the variables that are being rolled, outermost first

    def remember(self, key: Any, value: Value) -> Value:
        if self.remembered is None:
            self.remembered = {}
        self.remembered[key] = value
        return value

    def recall(self, key: Any) -> Value:
        return self.remembered.get(key) if self.remembered else None

    def check_call(self) -> None:
        """Called when a call has taken `steps` below zero, or `calls` past its limit."""
        if self.steps < 0:
            self.run_out()
        if self.calls > self.limits.calls:
            self.too_many_calls()

    def too_many_calls(self) -> None:
        raise exceeded(self.limits, "calls")

    def odds_query(self, node: ir.OddsQuery, frame: Frame) -> Value:
        raise NotImplementedError

    def supplied(self, node: ir.Input) -> tuple[Value | ir.Procedure, tuple[str, ...]]:
        """Returns a variable's value or the rule that rolls it, and the fields that are still to be read."""
        given = node.entry(self.variables)
        if given is MISSING:
            if node.default is None:
                raise self._not_supplied(node)
            self._check_case(node, node.default)
            return node.default, node.path
        # Walking the host's own mappings leaves the rest of a character sheet unread.
        path = node.path
        while path and isinstance(given, Mapping):
            record, given = given, node.entry(given, len(node.path) - len(path) + 1)
            if given is MISSING:
                names = [name for name in record if isinstance(name, str)]
                raise missing_field(path[0], names).at(node.span)
            path = path[1:]
        if isinstance(given, ir.Rollable):
            self.note_input(node, len(node.path) - len(path), given)
            return given._main, path
        key = (node.name, node.path)
        value = self.recall(key)
        if value is None:
            if isinstance(given, str) and node.span.source.translated:
                raise _pasted_text(node)
            self.read_containers = True
            convert = partial(from_plain, self, given, quote(node.span.excerpt()), lenient=True)
            value = self.remember(key, located(node.span, convert))
            self.note_input(node, len(node.path) - len(path), value)
        return value, path

    def note_input(self, node: ir.Input, depth: int, given: Value | ir.Rollable) -> None:
        """Called with what the host supplied, `depth` fields along the node's path."""

    def _check_case(self, node: ir.Input, default: ir.Procedure) -> None:
        """Refuses to use an input's default if a supplied name differs from the input's name only in case."""
        if not default.other_names or self.recall((default, "case")):
            return
        self.charge(len(self.variables) >> 3)
        name = node.name.casefold()
        for given in self.variables:
            if isinstance(given, str) and given.casefold() == name and given not in default.other_names:
                message = f"{quote(node.name)} would keep its default, though {quote(given)} is supplied."
                hint = f"Names differ by case. Supply it as {quote(node.name)}."
                refuse(RollError(message, node.span, hint, code="ambiguous"))
        self.remember((default, "case"), True)

    def fields(self, node: ir.Input, value: Value, path: tuple[str, ...]) -> Value:
        for name in path:
            value = located(node.span, field_of, value, name)
        return value

    def start_rolling(self, node: ir.Input, rule: ir.Procedure) -> None:
        if rule in self.rolling:
            message = f"The variable {quote(node.name)} is defined in terms of itself."
            raise RollError(message, node.span, code="bad_variable")
        if len(self.rolling) >= self.limits.depth:
            raise exceeded(self.limits, "depth", node.span)
        self.rolling += (rule,)

    def _not_supplied(self, node: ir.Input) -> RollError:
        name = node.name
        hint = did_you_mean(name, [known for known in self.variables if isinstance(known, str)])
        hint = hint or notation_hint(name) or "Supply it as a variable, or name it with `let`."
        if node.path and not node.span.source.translated:
            hint += f" A ruleset's rule is called with parentheses: `{name}.{node.path[0]}(...)`."
            hint += f" Its constants need `use {name}`."
        return missing_variable_error(name, node.span, hint)


def _pasted_text(node: ir.Input) -> DiceError:
    message = f"{quote(node.span.as_typed().excerpt(40))} is a text, which a single roll does not paste in."
    error = RollError(message, node.span, "Give it as a number or dice, without quotes.", code="wrong_kind")
    return error.tell_host("Pass dice as a `Program`. For Roll20, `roll_inline` pastes in a text.")


# A die that must be rolled again: its index, what its last face called for, its faces, and its penalty.
_DueDie = tuple[int, NextRoll, list[FaceRecord], int]


class RollState(Run):
    """One roll, or each roll of a simulation in turn. `api.run.new_run` makes it."""

    # Python reads an attribute slowly if the class has a default for it, so these override those of `Run`.
    __slots__ = ("calls", "read_containers", "saying")

    frame: Frame  # the frame of the main procedure, with its `let`s
    source: Callable[[DieType, int], list[int]]  # a `random.FaceSource`
    # Answers the choices that `answers` does not cover. If it is `None`, the best option is taken.
    ask: Callable[[Choice], int] | None = None
    choices: Sequence[int] = ()  # the answers so far
    advised: Set[int] = frozenset()  # the indexes of the answers that best play gave
    adviser: Adviser | None = None  # made at the first question about odds
    asked_odds = False  # if so, the value depends on branches that the roll did not take
    host_calls = 0
    # For a simulation: each memoized closure's results with their steps, or `None` once it is unmemoized.
    memos: dict[Evaluate, dict[Any, tuple[Value, int]] | None]
    lists: dict[int, tuple[Value, list[Origin | None]]]  # each list, by its `id`, and its members' origins
    unlisted: list[Origin | None]  # the origins of the members of unfinished lists

    def __init__(
        self, limits: Limits, variables: Mapping[str, Any], source: Any, mains: Sequence[ir.Procedure]
    ) -> None:
        self.limits, self.steps = limits, limits.steps
        self.small = SMALL if limits.digits >= 9 else small_bound(limits)
        self.variables, self.source, self.mains = variables, source, mains
        self.calls, self.read_containers, self.saying = 0, False, False
        self.mode: Mode = "roll"
        self.given: Any = None  # the `random.GivenFaces` that the roll must use up, if any
        self.answers: Sequence[Any] = ()  # the answers to the first choices, given in advance
        self.stack: list[Any] | None = None  # the suspended generators of a resumable roll
        self.faces: list[Value] = []
        self.first_id = next(_FIRST_IDS)
        # The dice whose total was read. Until `watch` is called it is `None`, which stands for every throw.
        self.summed: list[Dice] | None = None
        self.watching: Token[Any] | None = None
        self.log = []
        self.inputs: Inputs = {}
        self.taken: dict[ir.Expression, None] = {}  # `taken` and `got` make the `Course`
        self.got: dict[Span, set[str]] = {}

    def watch(self) -> None:
        """Starts recording which dice have their total read. `api.run.evaluate` stops the recording."""
        if self.summed is None:
            self.summed = [value for _, _, value in self.log] if self.log else []
            self.lists, self.unlisted = {}, []
        self.watching = self.watching or SUMMED.set(self.summed)

    def note_input(self, node: ir.Input, depth: int, given: Value | ir.Rollable) -> None:
        self.inputs[node.name, node.path] = depth, given

    def enter_host(self) -> None:
        self.host_calls += 1

    def make_adviser(self) -> Adviser:
        raise NotImplementedError

    def odds_query(self, node: ir.OddsQuery, frame: Frame) -> Value:
        self.asked_odds, self.adviser = True, self.adviser or self.make_adviser()
        return self.adviser.figure(node, frame)

    def choose(self, choice: Choice) -> Value:
        """Records an answer to the choice, and returns that option."""
        made, options = len(self.choices), choice.options
        if made < len(self.answers):
            answer = native(self.answers[made])
        elif self.ask:
            answer = self.ask(choice)
        else:
            self.adviser = self.adviser or self.make_adviser()
            _, best, _, fault = self.adviser.advice(choice)
            if best is None:
                assert fault is not None
                raise fault
            answer, self.advised = best + 1, self.advised or set()
            self.advised.add(made)  # type: ignore[attr-defined]
        if type(answer) is not int or not 1 <= answer <= len(options):
            message = f"Answer {made + 1} must be the place of an option, from 1 to {len(options)}."
            raise RollError(message, code="wrong_answer")
        self.choices = self.choices or []
        self.choices.append(answer)  # type: ignore[attr-defined]
        return options[answer - 1]

    def check_all_used(self) -> None:
        """Refuses answers and faces that were given but not needed."""
        if len(self.choices) < len(self.answers):
            used = f"{len(self.choices)} of {len(self.answers)}"
            raise RollError(f"Too many answers were given: the roll used {used}.", code="wrong_answer")
        if self.given:
            self.given.finish()

    def draw(self, die: DieType, count: int, cost: int) -> list[Value]:
        """Throws `count` dice at `cost` steps each, and records their faces."""
        if len(self.faces) + count > self.limits.dice:
            raise exceeded(self.limits, "dice")
        self.steps -= count * cost
        if self.steps < 0:
            self.run_out()
        faces = places = self.source(die, count)
        if (listed := die.listed) is not None:
            faces = []
            for place in places:  # a comprehension would slow every call
                faces.append(listed[place - 1])
        self.faces += faces if listed is None or die.shows == "number" else places
        if len(places) < count:
            raise Stopped(None, [die] * (count - len(places)))
        return faces

    def _draw_again(self, dice: Dice, waiting: Sequence[_DueDie], cost: int) -> list[Value]:
        """Throws dice of mixed kinds. If the source runs out, all the rest are asked for together."""
        first, kinds = len(self.faces), [dice.kinds[entry[0]] for entry in waiting]
        try:
            return [face for die, run in groupby(kinds) for face in self.draw(die, len(list(run)), cost)]
        except Stopped:
            raise Stopped(None, kinds[len(self.faces) - first :]) from None

    def deal(self, deck: Sequence[Value], count: int) -> tuple[Value, ...]:
        """Draws members of a list. Each is picked by a die with a side for each member that is left."""
        if len(self.faces) + count > self.limits.dice:
            raise exceeded(self.limits, "dice")
        self.charge(count * (STEPS_PER_DIE + (len(deck).bit_length() >> 1)))
        kinds = [DieType(len(deck) - gone) for gone in range(count)]
        self.faces += (faces := [face for die in kinds for face in self.source(die, 1)])
        if len(faces) < count:
            raise Stopped(None, kinds[len(faces) :])
        charge_for_size(self, cards := tuple(dealt(deck, faces)))
        return cards

    def roll(self, term: Term, logs: bool) -> Dice:
        """Throws a dice term, and applies its modifiers. Only dice that are logged need ids of their own."""
        die, plan, count, first = term.die, term.plan, term.count, len(self.faces)
        values = self.draw(die, count, term.cost)
        ids = range(identity := self.first_id + first, identity + count) if logs else range(count)
        dice = Dice([die] * count, values, ids)
        if term.rolls_again:
            waiting: list[_DueDie] = []
            for index, face in enumerate(values):
                if follow := term.after_first_face[face]:
                    waiting.append((index, follow, [(face, face, STOOD)], 0))
            if waiting:
                self._follow_up(dice, plan, waiting, term.cost, first, term)
        total: Value
        if term.plain:
            total = dice.sum = sum(values)
        elif term.symbolic:
            return dice
        else:
            total = plan.finish(dice).sum
        if type(total) is not int or not -self.small < total < self.small:
            bounded(self, total)
        return dice

    def modify(self, plan: Plan, operand: Value) -> Dice:
        """Applies modifiers to dice that were thrown before, or to a list."""
        dice = plan.prepare(self, operand)
        if plan.triggers:
            waiting = []
            for index in dice.places():
                scoring = dice.scorings and dice.scorings[index]
                if follow := plan.next_roll(dice.kinds[index], dice.standing(index)[-1], 0, scoring or None):
                    waiting.append((index, follow, list(dice.chain(index)), 0))
            dice.values, dice.chains = dice.values[:], dict(dice.chains)
            kinds = {id(die): die for die in dice.kinds}.values()
            cost = max([face_cost(die, plan) for die in kinds], default=0)
            self._follow_up(dice, plan, waiting, cost, len(self.faces))
        bounded(self, plan.finish(dice).sum)
        return dice

    def _follow_up(
        self, dice: Dice, plan: Plan, waiting: list[_DueDie], cost: int, first: int, term: Term | None = None
    ) -> None:
        """Throws rerolls and explosions, round by round and left to right. A `term`'s dice are all alike."""
        owned = False
        while waiting:
            this_round, waiting, identity = waiting, [], self.first_id + len(self.faces)
            try:
                if term:
                    drawn = self.draw(term.die, len(this_round), cost + 2)
                else:
                    drawn = self._draw_again(dice, this_round, cost + 2)
            except Stopped as stop:
                stop.term_start = first
                raise
            for place, (index, (strikes, spawns, lowers, spent, _), chain, penalty) in enumerate(this_round):
                face, (fell, counts, _) = drawn[place], chain[-1]
                chain[-1] = (fell, counts, STRUCK if strikes else EXPLODED)
                if spawns:
                    dice.set_chain(index, tuple(chain))
                    index, chain, penalty = _add_die(dice, index, identity + place, face, owned), [], 0
                    owned = True
                penalty = penalty or lowers
                chain.append((face, face - penalty if penalty else face, STOOD))
                if term:
                    again = term.after_later_face[face, spent]
                else:
                    scoring = dice.scorings and dice.scorings[index]
                    again = plan.next_roll(dice.kinds[index], face, spent, scoring or None)
                if again:
                    waiting.append((index, again, chain, penalty))
                elif len(chain) > 1:
                    dice.set_chain(index, tuple(chain))


def _add_die(dice: Dice, parent: int, identity: int, face: Value, owned: bool) -> int:
    """Appends an extra die. The lists in `dice` are shared until `owned` is set, so it copies them first."""
    if not owned:
        dice.kinds, dice.ids = dice.kinds[:], list(dice.ids)
        dice.kept, dice.scorings = dice.kept and dice.kept[:], dice.scorings and dice.scorings[:]
    index = len(dice.values)
    dice.kinds.append(dice.kinds[parent])
    dice.values.append(face)
    assert isinstance(dice.ids, list)
    dice.ids.append(identity)
    if dice.kept is not None:
        dice.kept.append(index)
    if dice.scorings is not None:
        dice.scorings.append(dice.scorings[parent])
    return index
