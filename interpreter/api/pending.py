"""`Pending`: stops a roll that needs an answer or dice, and continues it when the host gives them.

A `Pending` holds no thread. It can always go on by replaying the roll from its start. So that a long series
of choices takes linear time, a `Pending` may also hold the suspended run. Only the first call of `answer`
resumes that run; later calls replay.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from itertools import groupby, islice
from random import Random, SystemRandom
from typing import Any, NamedTuple

from .. import ir
from ..builtins.dice import FATE, Dice
from ..edition import in_edition
from ..errors import DiceError, RollError, quote
from ..escaping import StyleName, plain
from ..host_values import native, to_json, to_plain
from ..limits import within_stack
from ..render import Renderable
from ..render.model import Member, RollView, choice_prompt, throw_prompt
from ..render.roll import render_waiting
from ..runtime.random import UNSEEDED, GivenFaces, choose_source, wrong_faces
from ..runtime.state import Advice, Choice, Mode, RollState, Stopped
from ..runtime.trace import Tracer, option_text, sides_by_place, variables_read
from ..trace import Figure
from .inputs import plain_copy, snapshot
from .result import Result
from .run import evaluate, new_run
from .storing import for_resume, stored_program


class Option(NamedTuple):
    """One option of a choice. `worth` is a chance of success or a mean.

    `worth` is `None` if the option has no such figure, or if it cannot be computed within the limits.
    """

    value: Any
    text: str
    worth: Fraction | None
    best: bool


class _ListedFaces(tuple[Any, ...]):
    """A die's faces as plain values. Plain values lose their names, so `original` keeps the named faces."""

    original: Sequence[Any]

    @classmethod
    def of(cls, listed: Sequence[Any]) -> "_ListedFaces":
        faces = cls(map(to_plain, listed))
        faces.original = listed
        return faces


class NeededDie(NamedTuple):
    """A die that the roll waits for.

    A card draw is a die with one side for each card that is left. Its face is a position among those cards.
    """

    sides: int
    faces: Sequence[Any]

    @property
    def named_faces(self) -> tuple[str, ...]:
        """Its faces in words, if they are texts or records."""
        faces = getattr(self.faces, "original", self.faces)
        return tuple(map(option_text, faces)) if isinstance(faces[0], (str, dict)) else ()

    @property
    def notation(self) -> str:
        """Such as `d6`, `dF` or `d{1, 3}`."""
        if type(self.faces) is range or self.named_faces:
            return f"d{self.sides}"
        return "dF" if self.faces == FATE.listed else f"d{{{option_text(tuple(self.faces))}}}"


class Replay(NamedTuple):
    """Everything that determines a roll. Once `faces` are used up, `seed` or `rng` rolls the other dice."""

    program: Any  # a `Program`; importing that class here would be circular
    variables: Mapping[str, Any]
    own_dice: bool = False
    seed: int | str | None = None
    rng: Random | None = None
    faces: tuple[Any, ...] = ()
    choices: tuple[int, ...] = ()
    advised: frozenset[int] = frozenset()  # the indexes of the choices that best play made

    @within_stack
    def advance(
        self, *, rolling: bool = True, mode: Mode = "roll", run: RollState | None = None
    ) -> "Pending | Result":
        """Resumes `run`, or replays the roll if `run` is `None`, until the roll ends or stops again.

        If `rolling` is false, the roll stops when `faces` are used up, and throws no new dice.
        """
        program, is_from_start = self.program, run is None
        if run is None:
            random = choose_source(self.seed, self.rng) or UNSEEDED
            waits = self.own_dice or not rolling
            given = GivenFaces(self.faces, (lambda die, count: []) if waits else random, by_value=True)
            run = new_run(program._limits, self.variables, given.draw, (program._main,), mode)
            run.given, run.ask = given, _stop_to_ask
        run.answers, run.advised = self.choices, self.advised
        try:
            with in_edition(program._edition):
                return Result(program, run, evaluate(run, program._main))
        except Stopped as stopped:
            stop = stopped.with_traceback(None)
        if is_from_start:  # from here on, the host's changes to its variables must not reach the roll
            run.variables = snapshot(program._main, self.variables, program._limits)
        # A seeded replay throws the seed's dice again, so that the generator reaches the same state.
        seeded = self.seed is not None and not self.own_dice
        faces = self.faces if seeded else (*run.faces, *self.faces[len(run.faces) :])
        try:
            return Pending(self._replace(variables=run.variables, faces=faces), run, stop)
        except DiceError as error:
            raise error.at(stop.choice.node.span if stop.choice else program._main.span) from None


def _stop_to_ask(choice: Choice) -> int:
    raise Stopped(choice)


def _numbers_read_after(choice: Choice, main: ir.Procedure) -> list[Any]:
    """The values that the rest of a choice's block reads as numbers. A player needs their sums to choose."""
    rest = choice.node.rest
    read = [part for node in filter(ir.reads_numbers, ir.walk(rest)) for part in ir.children(node)]
    if main.body and choice.node in ir.walk(main.body):
        read.append(rest)
    return [choice.frame[tail.slot] for part in read for tail in ir.tails(part) if type(tail) is ir.Local]


def _members(value: Any) -> list[Member]:
    if type(value) is Dice:
        return [Member(option_text(value.values[at]), value.kinds[at].sides) for at in value.places()]
    return [Member(option_text(member)) for member in value]


def _subsets(choice: Choice) -> tuple[list[list[Member]], list[list[Member]]]:
    """The members of each option, and of each value that the options are made from, longest first."""
    read = [choice.frame[node.slot] for node in ir.walk(choice.node.options) if type(node) is ir.Local]
    options = set(map(id, choice.options))  # leave out a list that only holds the options
    lists = [value for value in read if type(value) is tuple and options.isdisjoint(map(id, value))]
    wholes = [_members(value) for value in (*lists, *(value for value in read if type(value) is Dice))]
    return list(map(_members, choice.options)), sorted(wholes, key=len, reverse=True)


def _name_of_value(block: ir.Expression) -> str | None:
    """The name that the block returns on every path, following tail calls, or else `None`.

    Paths that return a constant are ignored.
    """
    bodies, names = [block], set()
    for body in bodies:
        for tail in ir.tails(body):
            if isinstance(tail, (ir.Call, ir.Jump)):
                rest = tail.rule.body if isinstance(tail, ir.Call) else tail.target.flow
                bodies += [rest] if rest and rest not in bodies else []
            elif type(tail) is not ir.Const and tail.kind != "nothing":
                names.add(tail.span.text if type(tail) is ir.Local else "")
    return name if len(names) == 1 and (name := names.pop()).isidentifier() else None


class Pending(Renderable):
    """Made by `start` and `resume`. It never changes: `answer` and `supply` give what comes next."""

    def __init__(self, replay: Replay, run: RollState, stop: Stopped) -> None:
        self._replay, self._choice, self._dice = replay, stop.choice, stop.dice
        self._faces, self._choices = tuple(run.faces), tuple(run.choices)
        self._log, self._logged = run.log, len(run.log)  # a resumed run appends to the same log
        self._summed, self._sums = run.summed, len(run.summed or ())
        self._suspended = [run] if stop.resumable else []  # a list, since `pop` is atomic
        self._unlogged = () if stop.term_start is None else self._faces[stop.term_start :]
        self._values = stop.choice.options if stop.choice else ()
        self._texts = list(map(option_text, self._values))

    @property
    def question(self) -> str | None:
        """The question, or `None` if the roll waits for dice."""
        return self._choice.question if self._choice else None

    @property
    @within_stack
    def options(self) -> tuple[Option, ...]:
        """The options of the choice. Their worths are computed on first access."""
        (worths, best, *_), limits = self._advice, self._replay.program._limits
        return tuple(
            Option(plain_copy(value, limits), self._texts[place], worths[place], place == best)
            for place, value in enumerate(self._values)
        )

    @property
    @within_stack
    def figure(self) -> Figure:
        """Whether the options' worths are chances or means."""
        return "chance" if self._advice.is_chance else "mean"

    @property
    @within_stack
    def goal(self) -> str:
        """What the options' worths count, such as `success` or `points`."""
        if self._choice is None:
            return "total"
        node = self._choice.node
        name = " ".join(node.goal) or ("success" if self._advice.is_chance else _name_of_value(node))
        return (name or "total").replace("_", " ").strip()

    @property
    @within_stack
    def why_no_best(self) -> str | None:
        """If no option is known to be the best, the reason."""
        return self._advice.fault.message if self._advice.fault else None

    @cached_property
    def _advice(self) -> Advice:
        if self._choice is None:
            return Advice((), None, False)
        program = self._replay.program
        run = new_run(program._limits, self._replay.variables, mains=(program._main,))
        with in_edition(program._edition):
            return run.make_adviser().advice(self._choice)

    @property
    def needs(self) -> tuple[NeededDie, ...]:
        """The dice to throw now, in the order that `supply` takes their faces."""
        return tuple(die for die, count in self._needed() for _ in range(count))

    def _needed(self) -> list[tuple[NeededDie, int]]:
        return [
            (NeededDie(die.sides, _ListedFaces.of(die.listed) if die.listed else die.faces), len([*run]))
            for die, run in groupby(self._dice)
        ]

    def answer(self, place: int, *, advised: bool = False) -> "Pending | Result":
        """Take the option at this place, from 1. If `advised`, the roll says that best play chose it."""
        if self._choice is None:
            message = "This roll waits for dice, not for an answer."
            raise RollError(message, code="wrong_answer").tell_host("`supply` takes their faces.")
        place = native(place)
        if type(place) is not int or not 1 <= place <= len(self._values):
            message = f"The answer must be the place of an option, from 1 to {len(self._values)}."
            raise RollError(message, self._choice.node.span, code="wrong_answer")
        run = None
        with suppress(IndexError):
            run = self._suspended.pop()
        replay = self._replay._replace(choices=(*self._choices, place))
        if advised:
            replay = replay._replace(advised=replay.advised | {len(self._choices)})
        return replay.advance(mode="resumable", run=run)

    def supply(self, faces: Iterable[Any], *, partial: bool = False) -> "Pending | Result":
        """Give one face for each die in `needs`, or with `partial` for only the first few dice.

        A face that is a text or a record may be given by its position on the die.
        """
        if self._choice:
            raise wrong_faces("This roll waits for an answer, not for dice.").tell_host("`answer` takes it.")
        given = GivenFaces(faces, None, by_value=True)
        count, needed = len(given.faces), len(self._dice)
        if count > needed or (count < needed and not partial):
            word = "few" if count < needed else "many"
            raise wrong_faces(f"Too {word} faces were given: this needs {needed}, not {count}.")
        for die in self._dice[:count]:
            given.draw(die, 1)  # so that an error counts the faces of this throw, not of the whole roll
        return self._replay._replace(faces=(*self._faces, *given.faces)).advance()

    @within_stack
    def render(self, style: StyleName = "text", max_length: int | None = None, *, advice: bool = True) -> str:
        """The roll so far and what is asked, in the styles of a `Result`. `advice` adds the worths."""
        if self._choice and advice:
            worths, best, is_chance, _ = self._advice
            asked = choice_prompt(self._choice.question, self._texts, worths, best, is_chance, self.goal)
        elif self._choice:
            asked = choice_prompt(self._choice.question, self._texts)
        else:
            asked = throw_prompt([(*die, count) for die, count in self._needed()])
        return render_waiting(self.so_far(), asked, style, native(max_length))

    def so_far(self) -> RollView:
        """What has been rolled, as the data that a front end lays out."""
        program, log = self._replay.program, list(islice(self._log, self._logged))
        summed = self._summed and self._summed[: self._sums]
        if self._choice and summed is not None:
            summed = [*summed, *_numbers_read_after(self._choice, program._main)]
        root = Tracer(log, summed).tree(program.script.span, None)
        variables = variables_read(log)
        view = RollView(
            program._echo, program._remark, root, program._input_spans, None, variables, self._unlogged
        )
        if self._choice and {Dice, tuple}.issuperset(map(type, self._values)):
            view._subsets = partial(_subsets, self._choice)
        return view

    @within_stack
    def to_dict(self) -> dict[str, Any]:
        """What is asked, and what `resume` needs, as JSON values."""
        replay = self._replay
        program = stored_program(replay.program, replay.variables, None) | {"own_dice": replay.own_dice}
        return {
            "question": to_json(self.question),
            "options": to_json(self._texts),
            "needs": [
                {"count": count, "sides": sides, "faces": None if type(of) is range else to_json(list(of))}
                for (sides, of), count in self._needed()
            ],
            **for_resume(program, self._faces, self._choices, replay.advised, self._point()),
        }

    def _point(self) -> list[Any]:
        """The data that the checksum covers."""
        thrown = sides_by_place(list(islice(self._log, self._logged)))
        needed = [[die.sides, die.listed or (), len([*run])] for die, run in groupby(self._dice)]
        texts = [option_text(value, named=False) for value in self._values]
        point = [self._faces, self._choices, thrown, needed, self.question or "", texts]
        # The edition affects the rest of the roll, so the checksum covers it. First-edition rolls were stored
        # with a checksum that omits the edition.
        return point if (edition := self._replay.program._edition) == 1 else [*point, edition]

    def __repr__(self) -> str:
        awaited = quote(self._choice.question) if self._choice else f"{len(self._dice)} to throw"
        return f"<Pending {plain(awaited)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pending) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self._faces, self._choices))

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._replay.rng, SystemRandom):  # it has no state, and refuses to be pickled
            return _unpickled, (self._replay._replace(rng=None), type(self._replay.rng))
        return _unpickled, (self._replay,)


def _unpickled(replay: Replay, stateless: type[Random] | None = None) -> Pending | Result:
    return (replay._replace(rng=stateless()) if stateless else replay).advance()
