"""Rebuilds a roll from the dictionary that `storing` wrote. The dictionary may come from a stranger."""

import re
from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any

from ..builtins.dice import EXPLODED, NUMBER_MEMBER, STOOD, STRUCK, TEXT_MEMBER, Dice, DieType, listed_die
from ..builtins.modifiers import ModifierRun, Score, WrittenModifier
from ..builtins.operators import COMPARISONS
from ..checker.module import Predefined
from ..edition import LATEST_EDITION, in_edition
from ..errors import DiceError, LimitError, RollError, quote
from ..host_values import fraction_from_text, from_plain
from ..limits import Meter, exceeded, within_stack
from ..loader import Compilation, Environment, Layer, Request, RulesetText
from ..source import Source
from ..values import Truth, Value, kind_of
from .pending import Pending, Replay
from .program import Program, ProgramParts
from .result import Result
from .rules import program_calling
from .storing import FORMAT, checksum

_TEXTS = 3  # a dictionary's texts may together be this many times the `source` limit
# For each operator of a scoring test: the number of operands, and whether the operand is a list.
_OPERANDS = dict.fromkeys(COMPARISONS, (1, False))
_OPERANDS |= {"..": (2, False), "not ..": (2, False), "in": (1, True), "not in": (1, True)}


def _damaged() -> RollError:
    message = "This is not a stored roll, or it is damaged."
    return RollError(message, code="stored_roll").tell_host("Pass what `to_dict()` gave, whole.")


def _changed() -> RollError:
    message = "This stored roll does not replay to the same point: its rules have changed, or it is damaged."
    return RollError(message, hint="Start the roll again.", code="stored_roll")


def _row(row: Any, *kinds: Any) -> list[Any]:
    """Checks that `row` has one member of each of these types, in order, and returns it as a list."""
    if type(row) not in (list, tuple) or len(row) != len(kinds) or not all(map(isinstance, row, kinds)):
        raise _damaged()
    return list(row)


@within_stack
def resume(
    environment: Environment,
    own: Layer | None,
    stored: Any,
    seed: int | str | None,
    rng: Random | None,
    compile: Callable[[Source], Program] | None = None,
) -> Pending | Result:
    """Replays a stored roll. `own` is the ruleset whose `resume` was called, if any.

    If `compile` is given, it compiles the stored text, and the stored context is ignored.
    """
    if not isinstance(stored, Mapping):
        raise _damaged()
    latest = {"format": FORMAT, "edition": LATEST_EDITION}
    if any(type(stored.get(key)) is int and stored[key] > number for key, number in latest.items()):
        hint = "Upgrade dicelang to resume it."
        raise RollError("This roll was stored by a later release.", hint=hint, code="stored_roll")

    def resume_in(edition: int) -> Pending | Result:
        with in_edition(edition):
            replay = _Decoder(environment, own, edition).replay(stored, compile)
        return _verified(replay._replace(seed=seed, rng=rng), stored)

    if (edition := stored.get("edition")) is None:
        # First-edition rolls have no `edition` field. But a host may also have dropped the field from a later
        # roll, so try the first edition and then the latest.
        try:
            return resume_in(1)
        except LimitError:
            raise
        except DiceError:
            edition = LATEST_EDITION
    if type(edition) is not int or edition < 1:
        raise _damaged()
    return resume_in(edition)


def _verified(replay: Replay, stored: Mapping[str, Any]) -> Pending | Result:
    """Replays the stored faces and choices, and checks that they lead to the point that was stored."""
    try:
        roll = replay.advance(rolling=False)
    except LimitError:
        raise
    except DiceError as error:
        raise _changed() from error
    try:
        check = checksum(stored, roll._point())
    except (TypeError, ValueError):  # the stored roll holds a value that is not JSON
        raise _damaged() from None
    if check != stored["check"]:
        raise _changed()
    return roll


class _Decoder:
    """Decodes the values and programs of a stored roll, within the limits."""

    def __init__(self, environment: Environment, own: Layer | None, edition: int) -> None:
        if edition == 1:
            environment, own = environment.for_first_edition(), None if own and own.found.shipped else own
        self._environment, self._own, self._limits = environment, own, environment.limits
        self._compilation = Compilation(environment)
        self._room = _TEXTS * self._limits.source

    def replay(self, stored: Mapping[str, Any], compile: Callable[[Source], Program] | None) -> Replay:
        match stored:
            case {"format": 1, "variables": {**given}, "faces": [*faces], "choices": [*made], "check": str()}:
                program = compile(self.source(stored.get("text"))) if compile else self.program(stored)
                variables = {str(name): self.value(value) for name, value in given.items()}
            case _:
                raise _damaged()
        advised = stored.get("best_play") or []
        if type(advised) is not list or not {int}.issuperset(map(type, advised)):
            raise _damaged()
        replay = Replay(program, variables, stored.get("own_dice") is True, faces=(*faces,), choices=(*made,))
        return replay._replace(advised=frozenset([place - 1 for place in advised[: len(made)]]))

    def value(self, stored: Any) -> Any:
        match stored:
            case None | int() | str():
                return stored
            case [*members]:
                return list(map(self.value, members))
            case {"record": [*fields]}:
                return dict(_row(self.value(field), str, object) for field in fields)
            case {"number": str(text)} if len(text) > 2 * self._limits.digits + 2:
                raise exceeded(self._limits, "digits")
            case {"number": str(text)} if (number := fraction_from_text(text)) is not None:
                return number
            case {"escaped": str(text)} if re.fullmatch(r"([ -\[\]-~]|\\[\\nrtxuU])*", text):
                return text.encode("ascii").decode("unicode_escape", "replace")
            case {"dice": [*groups]}:
                meter = Meter(self._limits, self._limits.steps)
                groups = from_plain(meter, self.value(groups), "A stored die")
                return Dice.joined([die for group in groups for die in _dice_in(meter, group)])
            case {"program": program}:
                return self.program(program)
        raise _damaged()

    def program(self, stored: Any) -> Program:
        match stored:
            case {"text": text, "context": {**parts}}:
                source = self.source(text)
                context = {key: self.value(part) for key, part in parts.items()}
            case _:
                raise _damaged()
        ruleset = self._ruleset(context["ruleset"]) if "ruleset" in context else None
        match {"files": [], "lets": [], "layers": [], "rulesets": []} | context:
            case {"call": [str(rule), [*arguments]]} if ruleset:
                given = [tuple(_row(argument, str | None, object)) for argument in arguments]
                return program_calling(self._environment, ruleset, self._text(rule), given)
            case {"files": [*files], "lets": [*lets], "layers": [*rows], "rulesets": [*places]}:
                read, layers = tuple(map(self._file, files)), _picked(self._layers(rows), places)
                made_from = ProgramParts(source, read, dict(map(self._let, lets)), (), layers)
                program = Program(self._compilation, ruleset, made_from)
                if "label" in context:
                    program._is_closure, program._label = True, self._text(context["label"])
                return program
        raise _damaged()

    def source(self, stored: Any) -> Source:
        return self._environment.source_of(self._text(self.value(stored)))

    def _text(self, text: Any) -> str:
        if not isinstance(text, str):
            raise _damaged()
        self._room -= len(text) + 20
        if self._room < 0:
            raise exceeded(self._limits, "source")
        return text

    def _file(self, row: Any) -> RulesetText:
        name, text = _row(row, str | None, str)
        return RulesetText(self._text(text), name)

    def _let(self, row: Any) -> tuple[str, Predefined | Program]:
        if type(row) is list and row[2:] == [None]:  # a `roll` parameter that a rule value captured
            name, program, _ = _row(row, str, Program, object)
            return name, program
        name, value, constant = _row(row, str, object, bool)
        meter = Meter(self._limits, self._limits.steps)
        return name, Predefined(from_plain(meter, value, quote(name), lenient=True), constant)

    def _layers(self, rows: list[Any]) -> list[Layer]:
        if len(rows) > self._limits.depth:
            raise exceeded(self._limits, "depth")
        layers: list[Layer] = []
        for row in rows:
            name, text, places = _row(row, str | None, str | None, list)
            found = self._find(name) if text is None else self._file([name, text])
            # This ruleset will be checked again, so its text counts towards the limit.
            if text is None and places:
                self._text(found.text)
            layers.append(Layer(self._compilation, found, _picked(layers, places)))
        return layers

    def _ruleset(self, name: Any) -> Layer:
        if self._own and name == self._own.found.stem:
            return self._own
        return Layer(self._compilation, self._find(name))

    def _find(self, name: Any) -> RulesetText:
        """Finds a ruleset by name. A stored roll may name only the rulesets that a program could name."""
        if not isinstance(name, str):
            raise _damaged()
        found = self._compilation.find(Request(name, False)) if name.isidentifier() else None
        if found is None:
            named = f"the ruleset {quote(name)}" if name else "a ruleset without a name"
            error = RollError(f"This stored roll needs {named}, which is not found here.", code="stored_roll")
            raise error.tell_host("Call `resume` on the `Ruleset` that it was rolled with.")
        return found


def _dice_in(meter: Meter, group: Value) -> Iterator[Dice]:
    """Each die in one of the groups that `storing` makes of rolled dice."""
    sides, listed, tests, rolled = _row(group, int, tuple, tuple, tuple)
    tests = [_row(test, str, int, tuple) for test in tests]
    if sides < 1 or any(_OPERANDS.get(sign) != (len(it), tuple in map(type, it)) for sign, _, it in tests):
        raise _damaged()
    modifiers = ModifierRun(tuple([WrittenModifier(Score(points), sign) for sign, points, _ in tests]))
    scoring = modifiers.plan(meter, [value for *_, values in tests for value in values]).scoring
    kind = listed_die(meter, listed) if listed else DieType(sides)
    for row in rolled:
        place, kept, faces = _row(row, int | tuple, Truth, tuple)
        chain = [_row(face, object, object, str) for face in faces]
        kinds = {kind_of(face) for link in chain for face in link[:2]}
        if place == () and not listed and sides == 1:  # a member of a list
            kind = TEXT_MEMBER if "text" in kinds else NUMBER_MEMBER
        if kinds != {kind.shows} or not all(fate in (STRUCK, EXPLODED, STOOD) for *_, fate in chain):
            raise _damaged()
        die = Dice([kind], [chain[0][0]], [place if type(place) is int else ()])
        die.set_chain(0, faces)
        die.kept, die.scorings = None if kept.holds else [], [scoring] if scoring else None
        yield die


def _picked(layers: list[Layer], places: list[Any]) -> tuple[Layer, ...]:
    if not all(type(place) is int and 0 <= place < len(layers) for place in places):
        raise _damaged()
    return tuple([layers[place] for place in places])
