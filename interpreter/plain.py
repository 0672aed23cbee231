"""The border between the language's values and Python's. No host object ever crosses it."""

import math
import unicodedata
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from .errors import RollError, quote
from .limits import Meter, exceeded
from .values import FALSE, TRUE, Record, Rolled, Truth, Value, bounded, digits_of, simplest


def to_plain(value: Value) -> Any:
    kind = type(value)
    if kind is tuple:
        return [to_plain(member) for member in value]
    if kind is Record:
        return {name: to_plain(field) for name, field in value.items()}
    if kind is Truth:
        return value.holds
    return value.total if isinstance(value, Rolled) else value


def to_json(value: Any) -> Any:
    """A plain value with its fractions as JSON numbers."""
    kind = type(value)
    if kind is list or kind is tuple:
        return [to_json(member) for member in value]
    if kind is dict:
        return {name: to_json(field) for name, field in value.items()}
    if kind is Fraction:
        # Beyond a float's range, the nearest whole number is the better JSON number.
        return float(value) if value.denominator > 1 and abs(value) < 1e300 else round(value)
    return value


def fraction_text(value: Fraction) -> str:
    numerator = digits_of(value.numerator)
    return numerator if value.denominator == 1 else f"{numerator}/{digits_of(value.denominator)}"


def from_plain(meter: Meter, value: Any, what: str, depth: int = 0) -> Value:
    """A host's value as the language's own; `what` names it in an error."""
    meter.charge(1)
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, int):
        return bounded(meter, int.__int__(value))
    if isinstance(value, str):
        meter.charge(len(value))
        return str.__str__(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise RollError(f"{what} is {float.__repr__(value)}, which is not a finite number.")
        return bounded(meter, Fraction(float.__repr__(value)))
    if isinstance(value, Fraction):
        return bounded(meter, simplest(Fraction(value)))
    if isinstance(value, list | tuple | Mapping) and depth >= meter.limits.depth:
        raise exceeded(meter.limits, "depth")
    if isinstance(value, list | tuple):
        return tuple([from_plain(meter, member, what, depth + 1) for member in value])
    if isinstance(value, Mapping):
        if not all(isinstance(name, str) for name in value):
            raise RollError(f"{what} has a field whose name is not a text.")
        return Record(
            (unicodedata.normalize("NFC", name), from_plain(meter, field, what, depth + 1))
            for name, field in value.items()
        )
    raise RollError(
        f"{what} {'holds' if depth else 'is'} a Python {quote(type(value).__name__)}, which a text cannot use.",
        hint="Pass numbers, truths, texts, lists and mappings of those.",
    )


MISSING: Any = object()


def look_up(mapping: Mapping[Any, Any], name: str) -> Any:
    """The entry that has this name in NFC, or `MISSING`."""
    if name in mapping:
        return mapping[name]
    if not name.isascii():
        for key in mapping:
            if isinstance(key, str) and unicodedata.normalize("NFC", key) == name:
                return mapping[key]
    return MISSING
