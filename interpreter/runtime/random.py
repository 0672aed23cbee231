"""Supplies the faces of dice: from the operating system, from a seeded generator, or from a given list."""

import math
import os
import random
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import islice
from typing import Any

from ..builtins.dice import DieType
from ..errors import RollError
from ..host_values import UNSAFE_IN_JSON, face_from_json, generator_for, native
from ..values import literal

# Takes a kind of die and a count, and returns the place of each die's face, from 1.
# If it returns fewer than were asked for, the roll stops and waits for the rest.
FaceSource = Callable[[DieType, int], list[int]]

_MOST_FROM_STOCK = 200  # dice in one throw
_MOST_STOCKS = 200


@cache
def _byte_tables(sides: int) -> tuple[bytes, bytes]:
    """For `bytes.translate`: the place for each random byte, and the bytes to delete to keep dice fair."""
    return bytes([byte % sides + 1 for byte in range(256)]), bytes(range(256 - 256 % sides, 256))


def source_from(rng: random.Random) -> FaceSource:
    # `getrandbits` is preferred: it is exact for any number of sides, and the same on every platform. But a
    # subclass that overrides only `random` must be asked through `randrange`.
    if type(rng).getrandbits is random.Random.getrandbits and type(rng).random is not random.Random.random:
        return lambda die, count: [rng.randrange(die.sides) + 1 for _ in range(count)]
    getrandbits = rng.getrandbits

    def draw(die: DieType, count: int) -> list[int]:
        sides = die.sides
        if count > 2 and sides < 256:
            table, unfair = _byte_tables(sides)
            places = b""
            while len(places) < count:
                places += getrandbits(8 * count + 16).to_bytes(count + 2, "little").translate(table, unfair)
            return list(places[:count])
        bits = (sides - 1).bit_length()
        if count == 1 and (place := getrandbits(bits)) < sides:
            return [place + 1]
        drawn: list[int] = []
        while count:
            place = getrandbits(bits)
            if place < sides:
                drawn.append(place + 1)
                count -= 1
        return drawn

    return draw


def choose_source(seed: Any, rng: random.Random | None) -> FaceSource | None:
    if rng is not None:
        if seed is not None:
            raise ValueError("give `seed` or `rng`, not both")
        return source_from(rng)
    return None if seed is None else source_from(generator_for(seed))


def drawing_ahead(source: FaceSource) -> FaceSource:
    """A buffered source for one thread: it draws small dice a thousand at a time."""
    stocks: dict[int, list[int]] = {}

    def draw(die: DieType, count: int) -> list[int]:
        stock = stocks.get(die.sides)
        if stock is None or not 0 < count < len(stock):
            if die.sides > 100 or not 0 < count < _MOST_FROM_STOCK:
                return source(die, count)
            stock = stocks[die.sides] = source(die, 1000)
        if count == 1:
            return [stock.pop()]
        places = stock[-count:]
        del stock[-count:]
        return places

    return _unseeded if source is _unseeded else draw


def _from_system(sides: int, count: int, ahead: int = 0) -> Any:
    """`count` places, and up to `ahead` more, from the operating system so that none can be predicted."""
    width = (sides.bit_length() + 7) // 8
    fair = 256**width - 256**width % sides  # a number from here on would favour the low faces
    places: Any = b"" if width == 1 else []  # bytes are much quicker
    while len(places) < count:
        block = os.urandom(width * (count - len(places) + ahead))
        if width == 1:
            places += block.translate(*_byte_tables(sides))
        else:
            numbers = map(int.from_bytes, zip(*[iter(block)] * width, strict=True))
            places += [number % sides + 1 for number in numbers if number < fair]
    return places


# For each number of sides, the places that were drawn ahead. An iterator gives each to only one thread.
_stocks: dict[int, Iterator[int]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stocks.clear)


def _unseeded(die: DieType, count: int) -> list[int]:
    """The default source. It draws ahead, since each call to the operating system is slow."""
    try:
        if count == 1:
            return [next(_stocks[die.sides])]
        if not 0 < count < _MOST_FROM_STOCK:
            return list(_from_system(die.sides, count))
        if len(places := [*islice(_stocks[die.sides], count)]) == count:
            return places
    except (KeyError, StopIteration):
        pass
    if len(_stocks) > _MOST_STOCKS:
        _stocks.clear()
    ahead = 4000 if die.sides <= 100 else 64 if die.sides <= 10**6 else 0
    stock = iter(_from_system(die.sides, count, ahead))
    places, _stocks[die.sides] = [*islice(stock, count)], stock
    return places


UNSEEDED: FaceSource = _unseeded


def wrong_faces(message: str, hint: str | None = None) -> RollError:
    return RollError(message, hint=hint, code="wrong_faces")


def _key(face: Any) -> Hashable:
    return frozenset(face.items()) if isinstance(face, dict) else face


class GivenFaces:
    """Draws the given faces, then from `rest`. With `by_value`, a face may be given as a text or record."""

    def __init__(self, faces: Iterable[Any], rest: FaceSource | None, by_value: bool = False) -> None:
        faces = native(faces)
        if isinstance(faces, (str, bytes)) or not isinstance(faces, Iterable):
            raise wrong_faces("The given dice must be a list of faces, such as `[6, 2]`.")
        self.faces, self.rest, self.by_value, self.used = list(faces), rest, by_value, 0
        self._indexes: dict[int, tuple[DieType, dict[Hashable, int]]] = {}

    def _place_of(self, die: DieType, face: Any) -> int | None:
        """The first place of a listed face. A die may have very many, so each die gets an index."""
        if id(die) not in self._indexes:
            places = list(enumerate(die.faces, 1))[::-1]
            # A fraction comes back from JSON as a float.
            numbers = places if die.shows == "number" else []
            floats: dict[Hashable, int] = {(float, float(f)): at for at, f in numbers if abs(f) < 1e300}
            self._indexes[id(die)] = die, floats | {_key(listed): place for place, listed in places}
        with suppress(TypeError):  # a record with a list in it
            return self._indexes[id(die)][1].get((float, face) if isinstance(face, float) else _key(face))
        return None

    def draw(self, die: DieType, count: int) -> list[int]:
        given = self.faces[self.used : self.used + count]
        places = [self._place(die, face, self.used + offset) for offset, face in enumerate(given, 1)]
        self.used += len(given)
        if len(given) == count:
            return places
        if self.rest is None:
            message = f"Too few faces were given: this needs more than {len(self.faces)}."
            raise wrong_faces(message, "Give more faces, or a seed to roll the rest.")
        return places + self.rest(die, count - len(given))

    def finish(self) -> None:
        if self.used < len(self.faces):
            raise wrong_faces(f"Too many faces were given: the roll used {self.used} of {len(self.faces)}.")

    def _place(self, die: DieType, face: Any, position: int) -> int:
        given = f"Given face {position}"
        if self.by_value and die.shows != "number" and isinstance(face, (str, dict)):
            if place := self._place_of(die, face):
                return place
            raise wrong_faces(f"{given} is not one that this die shows.")
        if type(face) is not int:
            face = face_from_json(native(face))
        if isinstance(face, bool) or not isinstance(face, (int, float, Fraction)):
            raise wrong_faces(f"{given} is not a number.", "A text or record face is given by its place.")
        if die.listed and die.shows == "number":
            if place := self._place_of(die, face):
                return place
            possible = ", ".join(map(literal, die.listed[:10]))
        elif isinstance(face, float) and UNSAFE_IN_JSON <= face <= die.sides:
            hint = "Give it as a whole number, or as a string of its digits."
            raise wrong_faces(f"{given} is too large to be exact as a float.", hint)
        elif 1 <= face <= die.sides and face == math.floor(face):
            return int(face)
        else:
            possible = f"1 to {literal(die.sides)}"
        shown = repr(face) if isinstance(face, float) else literal(Fraction(face))
        raise wrong_faces(f"{given} is {shown[:30]}, but this die shows {possible}.")
