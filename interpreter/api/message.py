"""`Message`: rolls each `[[...]]` of a message within shared limits, and puts the results in its prose."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import ir
from ..dialects import Dialect
from ..dialects.message import MessagePart, MessageReader, kept_hidden
from ..errors import DiceError
from ..escaping import StyleName
from ..host_values import MISSING, look_up, native
from ..limits import within_stack
from ..loader import Environment
from ..render import Renderable
from ..render.roll import render_message
from ..runtime.random import UNSEEDED, FaceSource, GivenFaces
from ..source import Source, Span
from ..values import Value, as_number, literal
from .program import Program
from .result import Result
from .run import Variables, checked_variables, evaluate, new_run


@dataclass(frozen=True, repr=False, slots=True)
class Message(Renderable):
    """Made by `roll_inline`. `results` has a `Result` for each of its rolls, in order."""

    results: tuple[Result, ...]
    # Each part is prose or an index into `results`, with a flag that says whether the part is hidden.
    _parts: tuple[tuple[str | int, bool], ...]

    @within_stack
    def render(self, style: StyleName = "text", max_length: int | None = None) -> str:
        """The message with each roll in its place.

        To fit `max_length`, the dice are left out first, then the prose, and then the verdicts.
        """
        views = [result.roll_view() for result in self.results]
        parts = [(what if isinstance(what, str) else views[what], hidden) for what, hidden in self._parts]
        return render_message(parts, style, native(max_length))

    def __repr__(self) -> str:
        return f"<Message, rolls: {len(self.results):,}>"


def roll_message(
    environment: Environment,
    prose: str,
    dialect: Dialect,
    compile: Callable[[Source], Program],
    variables: Variables | None,
    random: FaceSource | None,
    dice: Any = None,
) -> Message:
    """Rolls each roll of a message in order. All the rolls share the `dice`, `steps` and `advice` limits."""
    text, limits, values = environment.source_of(prose).text, environment.limits, checked_variables(variables)

    def can_roll(words: str) -> bool:
        try:
            program = compile(Source(words))
        except DiceError as error:  # words that name a faulty or refused macro are meant as a roll
            return error.code in ("refused", "limit") or bool(error.file)
        return all(look_up(values, name) is not MISSING for name in {*program.inputs} & {*words.split()})

    with kept_hidden():
        reader = MessageReader(text, dialect, limits, values, can_roll)
    programs = []
    for found in reader.rolls:
        with kept_hidden(found.place):
            programs.append(compile(reader.translation(found)))
    given = None if dice is None else GivenFaces(dice, random)
    mains = [program._main for program in programs]
    results = []
    steps, faces, adviser = limits.steps, list[Value](), None
    for found, program in zip(reader.rolls, programs, strict=True):
        run = new_run(limits, values, given.draw if given else random or UNSEEDED, mains)
        run.steps, run.faces, run.adviser, first = steps, faces, adviser, len(faces)
        with kept_hidden(found.place):
            value = evaluate(run, program._main)
        steps, run.faces, adviser = run.steps, faces[first:], run.adviser
        results.append(Result(program, run, value))
    try:
        if given:
            given.finish()
    except DiceError as error:
        raise error.at(Span(reader.source, 0, len(reader.text))) from None
    parts: list[tuple[str | int, bool]] = []
    for part in reader.parts:
        what = _filled(part, results)
        if isinstance(what, str) and parts and isinstance(parts[-1][0], str) and parts[-1][1] == part.hidden:
            # Merge adjacent prose so that it is escaped as one text, since markup may span the pieces.
            what = f"{parts.pop()[0]}{what}"
        parts.append((what, part.hidden))
    return Message(tuple(results), tuple(parts))


def _filled(part: MessagePart, results: list[Result]) -> str | int:
    """A part's text or the index of its result. Roll20's `$[[0]]` becomes the total that it refers to."""
    if part.total is None or isinstance(part.what, str):
        return part.what
    if not part.total:
        return literal(results[part.what].value)
    for what, _, value in results[part.what]._run.log:
        if type(what) is ir.Label and what.word == part.total:
            return literal(as_number(value))
    return ""  # the inner roll was not needed, as in `{0d6 + [[1]]}>4`
