"""Converts values between the language, Python and JSON. A program never holds an object of the host's."""

import math
import re
import sys
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation, Subnormal
from fractions import Fraction
from functools import cache
from random import Random
from typing import Any

from .errors import DiceError, RollError, wrong_type
from .escaping import encodable
from .limits import Meter, exceeded
from .values import (
    FALSE,
    TRUE,
    Number,
    PlainRule,
    Record,
    Rolled,
    RuleValue,
    Truth,
    Value,
    bounded,
    composed,
    digits_of,
    kind_of,
    simplest,
    spells_number,
)

Json = dict[str, Any]
UNSAFE_IN_JSON = 2**53  # from here on, JavaScript rounds whole numbers
MISSING: Any = object()
_USABLE = "numbers, truths, texts, lists, mappings and programs"


def native(value: Any) -> Any:
    """A NumPy integer, truth or float as Python's, and an array as a list. Anything else stays as it is."""
    numpy = sys.modules.get("numpy")  # a host that has a NumPy value has already imported NumPy
    if numpy is None or not hasattr(value, "dtype"):
        return value
    if isinstance(value, numpy.ndarray):
        if value.ndim:
            return list(value)
        value = value[()]
    if isinstance(value, numpy.floating):
        return float(str(value))  # via its digits, since a 32-bit 0.1 would widen to 0.10000000149
    return value.item() if isinstance(value, numpy.generic) and value.dtype.kind in "biu" else value


def generator_for(seed: int | str) -> Random:
    """The generator for a seed, so that the library and the command roll the same dice for it."""
    seed = native(seed)
    if isinstance(seed, str):
        # `Random` encodes a text in the same way, but rejects lone surrogates.
        return Random(seed.encode("utf-8", "surrogatepass"))
    # Python seeds with an integer's absolute value, so the seeds -1 and 1 would roll the same dice.
    return Random(f"minus {-seed}" if isinstance(seed, int) and seed < 0 else seed)


def to_plain(value: Value, limits: Any = None) -> Any:
    """Converts a value to plain Python. A rule value from a ruleset will roll under the host's `limits`."""
    kind = type(value)
    if kind is int:
        return value
    if kind is tuple:
        return [to_plain(member, limits) for member in value]
    if kind is Record:
        return {name: to_plain(field, limits) for name, field in value.items()}
    if kind is Truth:
        return value.holds
    if kind is RuleValue:
        return value.program._under(limits) if limits else value.program
    return value.total if kind_of(value) == "dice" else value


def to_json(value: Any, traced: bool = False) -> Any:
    """Converts a value that holds no dice to JSON values. Fractions become floats, and rules become source.

    The value may be the interpreter's or a plain one. With `traced`, a rule is written as its short label.
    """
    kind = type(value)
    if kind is list or kind is tuple:
        return [to_json(member, traced) for member in value]
    if kind is dict or kind is Record:
        return {encodable(name): to_json(field, traced) for name, field in value.items()}
    if kind is str:
        return encodable(value)
    if kind is Truth:
        return value.holds
    if kind is Fraction:
        # Beyond a float's range, the nearest whole number is the better JSON number.
        return float(value) if value.denominator > 1 and abs(value) < 1e300 else round(value)
    if isinstance(program := value.program if kind is RuleValue else value, PlainRule):
        return encodable(program._label if traced else program._source)
    return value


def face_to_json(face: Number) -> int | float | str:
    """A face as JSON. A replay needs it exactly, so a face that a reader might round becomes a string."""
    if not -UNSAFE_IN_JSON < face < UNSAFE_IN_JSON:
        return fraction_text(Fraction(face))
    return face if isinstance(face, int) else float(face)


def face_from_json(face: Any) -> Any:
    """Undoes `face_to_json`. Any other text is returned unchanged, since it may be a die's text face."""
    number = fraction_from_text(face) if isinstance(face, str) else None
    return number if number and abs(number) >= UNSAFE_IN_JSON else face


def fraction_from_text(text: str) -> Fraction | None:
    """Undoes `fraction_text`, or gives `None` for any other text."""
    found = re.fullmatch(r"(-?[0-9]+)(?:/([1-9][0-9]*))?", text)
    # Parse with `Decimal`, since `int` refuses very long strings of digits.
    return found and Fraction(Decimal(found[1])) / Fraction(Decimal(found[2] or 1))


def number_reader(digits: int) -> Callable[[str], Number]:
    """Makes a function that reads a JSON number exactly.

    A number that is far past the `digits` limit would be slow to read. It is read as a fixed number that is
    also past the limit, so that the roll that uses it reports the error.
    """
    most = min(digits, 10**8) + 10
    traps = [Inexact, Subnormal, InvalidOperation]
    context = Context(prec=5 * most, Emin=-most, Emax=most, traps=traps)
    too_long = cache(lambda: 10**most)

    def read(text: str) -> Number:
        if len(text) < most and text.isdigit():
            return int(text)
        try:
            number = Fraction(context.create_decimal(text))
        except DecimalException:
            return int(too_long())
        return simplest(number)

    return read


def number_in(value: Any) -> Number | None:
    """As `as_number`, for a Python value."""
    if type(value) is dict:
        return number_in(value.get("total"))
    return value if type(value) in (int, Fraction) else None


def fraction_text(value: Fraction) -> str:
    numerator = digits_of(value.numerator)
    return numerator if value.denominator == 1 else f"{numerator}/{digits_of(value.denominator)}"


class Unreadable:
    """Replaces a host's field that cannot be converted. The error is raised only if the field is read."""

    def __init__(self, error: DiceError) -> None:
        self._error = error

    @property
    def kind(self) -> str:
        error = self._error
        raise type(error)(error.message, hint=error.hint, code=error.code).tell_host(error.host_hint)


def _bad(message: str, host_hint: str | None = None) -> RollError:
    return RollError(message, code="bad_variable").tell_host(host_hint)


def from_plain(
    meter: Meter, value: Any, what: str, inside: tuple[int, ...] = (), *, lenient: bool = False
) -> Value:
    """Converts a host's value to a value of the language.

    `what` names the value in an error. `inside` holds the `id`s of the containers around the value.
    """
    meter.charge(1)
    if type(value) is not int:
        value = native(value)
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, int):
        return bounded(meter, int.__int__(value))
    if isinstance(value, str):
        meter.charge(len(value))
        if spells_number(text := composed(str.__str__(value))):
            meter.numerals = meter.numerals or set()
            meter.numerals.add(text)
        return text
    if isinstance(value, float):
        if not math.isfinite(value):
            raise _bad(f"{what} is {float.__repr__(value)}, which is not a finite number.")
        return bounded(meter, Fraction(float.__repr__(value)))
    if isinstance(value, Fraction):
        return bounded(meter, Fraction(value))
    if isinstance(value, PlainRule):
        return value._as_value(meter)
    if isinstance(value, (Truth, RuleValue, Rolled)):  # from an outcome or a stored roll, never from a host
        return value
    verb = "holds" if inside else "is"
    if value is None:
        raise _bad(f"{what} {verb} `null`, which is no value.", "Leave it out, and do not pass `None`.")
    if not isinstance(value, (list, tuple, Mapping)):
        raise _bad(f"{what} {verb} something that a text cannot use.", wrong_type(_USABLE, value))
    if len(inside) >= meter.limits.depth or id(value) in inside:
        raise exceeded(meter.limits, "depth")
    inside = (*inside, id(value))
    if not isinstance(value, Mapping):
        return tuple([from_plain(meter, member, what, inside, lenient=lenient) for member in value])
    fields = Record()
    for key, field in value.items():
        name = unicodedata.normalize("NFC", key) if isinstance(key, str) else "?"
        try:
            if not isinstance(key, str):
                raise _bad(f"{what} has a field whose name is not a text.")
            fields[name] = from_plain(meter, field, what, inside, lenient=lenient)
        except DiceError as error:
            if not lenient or meter.steps < 0:
                raise
            meter.charge(20)
            fields[name] = Unreadable(error)
    return fields


def look_up(mapping: Mapping[Any, Any], name: str) -> Any:
    """The entry that has this name in NFC, or `MISSING`."""
    if name in mapping:
        return mapping[name]
    if not name.isascii():
        for key in mapping:
            if isinstance(key, str) and unicodedata.normalize("NFC", key) == name:
                return mapping[key]
    return MISSING
