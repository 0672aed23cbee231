"""How a roll came out, as a tree. Values in it are plain values.

Nodes are named tuples: immutable, picklable, and quick enough to make one for each of 100,000 dice.
"""

from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from .source import Span


class Face(NamedTuple):
    """`face` is as it fell, and `value` what it counts as. One that `exploded` called for another roll."""

    face: Any
    value: Any
    standing: bool = True
    exploded: bool = False


class Die(NamedTuple):
    """`score` is `None` unless the die is scored. Only `Result.dice` fills in `label`."""

    sides: int
    chain: tuple[Face, ...]
    kept: bool = True
    score: int | Fraction | None = None
    label: str | None = None

    @property
    def faces(self) -> tuple[Any, ...]:
        """Every face that the die showed, in order, struck out or not."""
        return tuple([face.face for face in self.chain])


class Roll(NamedTuple):
    """A dice term, or modifiers on earlier dice or a list."""

    span: Span
    value: Any
    dice: tuple[Die, ...]

    @property
    def children(self) -> tuple["Node", ...]:
        return ()


class Step(NamedTuple):
    """`kind` is `"text"` (the root), `"call"`, `"let"`, `"input"`, `"label"`, `"repeat"` or `"attempt"`.

    `name` is the rule's, the `let`'s, the variable's or the label's, or `best_of` or `worst_of`. `kept` is
    false for an attempt that was discarded. A value too large to record is `None`.
    """

    kind: str
    name: str
    span: Span
    value: Any
    children: tuple["Node", ...]
    kept: bool = True


Node: TypeAlias = Roll | Step
