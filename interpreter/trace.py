"""The public nodes of a trace: the tree of steps, dice and faces that shows how a roll came out.

They are named tuples, which are immutable, picklable and quick to make. Hosts unpack and compare them, so
their fields are fixed; what only the renderers need is in private attributes of a subclass.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

from .escaping import encodable
from .host_values import Json, to_json, to_plain
from .source import Span
from .values import PlainRule

Figure = Literal["chance", "mean", "stdev", "median"]  # one number that stands for a roll's odds
_ROOM_FOR_FACES = 2_000_000  # bytes of JSON, for the lists, records and texts in all the rolls of a trace


class Face(NamedTuple):
    """`face` is as it fell, and `value` is what it counts as. An `exploded` face caused another roll."""

    face: Any
    value: Any
    standing: bool = True
    exploded: bool = False


class _DieFields(NamedTuple):
    sides: int
    chain: tuple[Face, ...]
    kept: bool = True
    score: int | Fraction | None = None
    label: str | None = None


class Die(_DieFields):
    """`score` is `None` unless the die is scored. Only `Result.dice` fills in `label`.

    A member drawn from a list is shown as a die. The die has a side for each member that was still in the
    list, and its face is the drawn member.
    """

    _drawn = False
    _listed: tuple[Any, ...] | None = None  # the listed faces; empty for a list's member, which is no die
    # Each face's name and score. It is left empty if the renderer does not need them.
    _marks: tuple[tuple[str | None, int], ...] = ()

    @property
    def possible_faces(self) -> Sequence[Any]:
        """The faces that the die has: `(-1, 0, 1)` for `dF`, and `range(1, 4)` for `d3`."""
        return tuple(map(to_plain, self._listed)) if self._listed else range(1, self.sides + 1)

    @property
    def faces(self) -> tuple[Any, ...]:
        """Every face that the die showed, in order, struck out or not."""
        return tuple([face.face for face in self.chain])

    def _replace(self, **changes: Any) -> "Die":
        die = super()._replace(**changes)
        vars(die).update(vars(self))
        return die


class _RollFields(NamedTuple):
    span: Span
    value: Any
    dice: tuple[Die, ...]


class Roll(_RollFields):
    """A dice term, or modifiers on earlier dice or a list."""

    _notations: tuple[str, str | None] | None = None  # (full, short); `None` if the source text will do
    _summed = True  # false if its value is a sum that the roll never read

    @property
    def notation(self) -> str:
        """Its text, with the values filled in."""
        return self._notations[0] if self._notations else self.span.excerpt()

    @property
    def children(self) -> tuple["Node", ...]:
        return ()


class _StepFields(NamedTuple):
    kind: str
    name: str
    span: Span
    value: Any
    children: tuple["Node", ...]
    kept: bool = True


class Step(_StepFields):
    """`kind` is `text` (the root), `call`, `let`, `input`, `label`, `repeat`, `attempt`, `said` or `choice`.

    `name` is the rule's, the `let`'s, the variable's or the label's, or `best_of` or `worst_of`. `kept` is
    false for an attempt that was discarded. A value too large to record is `None`. A choice has its
    question for a name, and the option in words for a value.
    """

    _closes = False  # whether it is a tail call of its rule or of the program
    _in_loop = False  # whether it is a line that was said inside a loop
    _advised = False  # whether it is a choice that best play made
    _summed = True  # as for a `Roll`


Node: TypeAlias = Roll | Step


def node_json(root: Node) -> Json:
    """The trace as JSON values."""
    from json import dumps  # imported late, since a plain roll does not need it

    places: dict[int, tuple[str, Json]] = {}  # by a span's id, since a loop meets each span many times
    room = _ROOM_FOR_FACES

    def rolled(value: Any) -> Any:
        """A value as JSON. A list, record, text or rule becomes `None` once `_ROOM_FOR_FACES` is used up.

        The bound is needed because every die holds its own copy of its face.
        """
        nonlocal room
        if not isinstance(value, (list, dict, str, PlainRule)):
            return to_json(value)
        if room >= 0:
            room -= len(dumps(value := to_json(value, traced=True)))
        return None if room < 0 else value

    def of_die(die: Die) -> Json:
        faces = [f._asdict() | {"face": rolled(f.face), "value": rolled(f.value)} for f in die.chain]
        return {"sides": die.sides, "faces": faces, "kept": die.kept, "score": to_json(die.score)}

    def of_node(node: Node) -> Json:
        if id(span := node.span) not in places:
            where = {"file": to_json(span.file), "line": span.line, "column": span.column}
            places[id(span)] = encodable(span.excerpt()), where | {"start": span.start, "end": span.end}
        place = {"text": places[id(span)][0], "span": dict(places[id(span)][1])}
        if isinstance(node, Roll):
            return {"kind": "roll", **place, "value": rolled(node.value), "dice": [*map(of_die, node.dice)]}
        value, children = to_json(node.value, traced=True), list(map(of_node, node.children))
        rest = {"value": value, "kept": node.kept, "children": children}
        return {"kind": node.kind, "name": encodable(node.name), **place, **rest}

    return of_node(root)
