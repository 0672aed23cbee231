"""Holds outcomes with their weights, and computes chances, means and percentiles from them.

`Odds` inherits a `Tally`'s members, so whatever a host should not see is a function outside the class.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple, Self, TypeVar

from .errors import CheckError, DiceError, DiceWarning, LimitError, did_you_mean, quote
from .host_values import from_plain, native, to_plain
from .limits import Limits, Meter, within_stack
from .values import TRUE, Number, Record, RuleValue, Truth, Value, as_number, as_truth, rules_in

_Tally = TypeVar("_Tally", bound="Tally")
UNSEEN = 0.00005  # a smaller probability is too small to show in a percentage
_Z_95 = 1.959963984540054
# The limit on the number of outcomes times the bits of their common denominator.
_ROOM_FOR_FRACTIONS = 1 << 28
_MOST_FIELDS = 30
# The tail is the outermost outcomes whose probabilities add up to this many times the unresolved probability.
_TAIL = 8
VAGUE = 1000  # odds are worked out further if a condition multiplies their unresolved part by more than this
# A mean has settled if its tail's `share` is at most this.
SETTLED = Fraction(1, 10**5)


class _FieldOrder(dict[frozenset[str], list[str]]):
    """Gives each set of field names one order, so that records that differ only in order are one outcome.

    The alphabetically first order wins, since which order is met first depends on hashes.
    """

    def meet(self, value: Value) -> None:
        if type(value) is Record:
            names = list(value)
            if names < self.setdefault(key := frozenset(names), names):
                self[key] = names
        for part in value.values() if type(value) is Record else value:
            if type(part) is Record or type(part) is tuple:
                self.meet(part)

    def applied(self, value: Value) -> Value:
        if type(value) is tuple:
            members = tuple([member if type(member) is int else self.applied(member) for member in value])
            return value if members == value else members
        if type(value) is not Record:
            return value
        names = self.get(frozenset(value), value)
        fields = [(name, self.applied(value[name])) for name in names]
        return value if fields == list(value.items()) else Record(fields)


def _regrouped(weights: Mapping[Value, int], key: Callable[[Value], Value]) -> dict[Value, int]:
    """The weights of `key(outcome)`."""
    grouped: dict[Value, int] = {}
    for value, weight in zip(map(key, weights), weights.values(), strict=True):
        grouped[value] = grouped.get(value, 0) + weight
    return grouped


def _order(value: Value, known: dict[Value, tuple[Any, ...]]) -> tuple[Any, ...]:
    """A sort key: numbers come first and ascend, then truths, texts, lists, records and rules.

    `known` caches the keys of records, and may hold keys for texts. Other texts go by the alphabet.
    """
    kind = type(value)
    if kind is Record:
        if value not in known:
            total, fields = as_number(value), [(name, _order(value[name], known)) for name in sorted(value)]
            known[value] = (4, fields) if total is None else (0, total, fields)
        return known[value]
    if kind is tuple:
        return 3, [_order(member, known) for member in value]
    if kind is str:
        return known.get(value) or (2, math.inf, value)
    if kind is RuleValue:
        return 5, value.program._source
    return (1, value.holds) if kind is Truth else (0, value)


def _number(number: Any, what: str) -> Any:
    """Checks a host's number and makes it exact. Only an infinity stays a float."""
    number = native(number)
    if isinstance(number, bool) or not isinstance(number, (int, float, Fraction)):
        raise TypeError(f"{what} must be a number")
    if number != number:
        raise ValueError(f"{what} must be a number, not nan")
    return Fraction(str(number)) if isinstance(number, float) and math.isfinite(number) else number


class Tally:
    """Each outcome's chance is its weight over `denominator`. Any weight that is missing is unresolved.

    `named` holds the text outcomes in the order in which the rule names them. `finer` holds the same odds
    worked out to a smaller tolerance, for a mean or a deviation that has not settled in this tally.
    """

    @within_stack
    def __init__(
        self,
        weights: Mapping[Value, int],
        denominator: int,
        exact: bool = True,
        warnings: tuple[DiceWarning, ...] = (),
        named: tuple[str, ...] = (),
        finer: "Tally | None" = None,
        limits: Limits | None = None,  # the host's limits, for rule values among the outcomes
        field_name: str | None = None,  # if the outcomes are one field of records
    ) -> None:
        self._field_order = _FieldOrder()
        if not {Record, tuple}.isdisjoint(map(type, weights)):
            self._field_order.meet(tuple(weights))
            weights = _regrouped(weights, self._field_order.applied)
        self._weights, self._denominator, self._limits = weights, denominator, limits
        self._exact, self._warnings, self._named, self._finer = exact, warnings, named, finer
        self._field_name = field_name
        self._mass, self._all_integers = sum(weights.values()), {int}.issuperset(map(type, weights))

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") or name in vars(self):
            raise AttributeError("Odds cannot be changed")
        vars(self)[name] = value

    @property
    def exact(self) -> bool:
        return self._exact

    @property
    def rolls(self) -> int | None:
        """How many rolls an estimate rests on."""
        return None if self._exact else self._denominator

    @cached_property
    def warnings(self) -> tuple[DiceWarning, ...]:
        """The program's own warnings, then one for each mean that has not settled."""
        return self._warnings + unsettled_means(self)

    @cached_property
    @within_stack
    def _chances(self) -> list[tuple[Value, Fraction]]:
        weights = self._weights
        values = sorted(weights, key=None if self._all_integers else partial(_order, known={}))
        reduced = {weight: Fraction(weight, self._denominator) for weight in set(weights.values())}
        return [(value, reduced[weights[value]]) for value in values if weights[value]]

    @property
    @within_stack
    def outcomes(self) -> tuple[tuple[Any, Fraction], ...]:
        """Each value with its probability, numbers ascending."""
        return tuple(
            [(v if type(v) is int else to_plain(v, self._limits), chance) for v, chance in self._chances]
        )

    @property
    def unresolved(self) -> Fraction:
        """The probability of the rare paths that were left out of a roll without end."""
        return Fraction(self._denominator - self._mass, self._denominator)

    @within_stack
    def probability(self, value: Any) -> Fraction:
        """The chance of one outcome. A number or a truth matches a record's `total` or `success`."""
        try:
            wanted = from_plain(Meter(Limits(steps=10**9, digits=10**5), 10**9), value, "The outcome")
        except DiceError:
            return Fraction(0)
        weight = self._weights.get(self._field_order.applied(wanted), 0)
        # A rule that went to the host as a `Program` no longer equals its original, so compare plain values.
        if any(rules_in(wanted)):
            plain = to_plain(wanted, self._limits)
            weight = sum(
                share for outcome, share in self._weights.items() if to_plain(outcome, self._limits) == plain
            )
        if not self._all_integers and type(wanted) is not Record:
            for record, share in self._weights.items():
                if type(record) is Record and wanted in (as_number(record), as_truth(record)):
                    weight += share
        return Fraction(weight, self._denominator)

    @cached_property
    @within_stack
    def chance(self) -> Fraction | None:
        """The chance of success; `None` unless the outcomes are truths."""
        truths = {} if self._all_integers else _regrouped(self._weights, as_truth)
        return Fraction(truths.get(TRUE, 0), self._denominator) if truths and None not in truths else None

    @cached_property
    @within_stack
    def _numbers(self) -> Mapping[Number, int]:
        """The weight of each number. It is empty unless all the outcomes are numbers."""
        numbers = self._weights if self._all_integers else _regrouped(self._weights, as_number)
        return {} if None in numbers else numbers

    def at_least(self, number: float | Fraction) -> Fraction | None:
        """The probability of this number or more; `None` unless the outcomes are numbers."""
        return self._between(_number(number, "the bound"), math.inf)

    def at_most(self, number: float | Fraction) -> Fraction | None:
        """The probability of this number or less; `None` unless the outcomes are numbers."""
        return self._between(-math.inf, _number(number, "the bound"))

    def _between(self, least: float | Fraction, most: float | Fraction) -> Fraction | None:
        weight = sum(weight for number, weight in self._numbers.items() if least <= number <= most)
        return Fraction(weight, self._denominator) if self._numbers else None

    def _moment(self, power: int) -> Fraction:
        """The mean of the numbers to this power. For speed, it adds integers over a common denominator."""
        numbers, scale = self._numbers, 1
        for denominator in () if self._all_integers else {number.denominator for number in numbers}:
            scale = math.lcm(scale, denominator)
            if scale.bit_length() * len(numbers) * (1 + (scale.bit_length() >> 12)) > _ROOM_FOR_FRACTIONS:
                if self._exact:
                    message = "The exact mean of these fractions is too long for any `odds` limit."
                    error = LimitError(message, hint="Round them, or simulate the roll.")
                    error.limit = "odds"
                    raise error
                scale = 1 << 256  # far finer than an estimate can be
                break
        total = sum([(n.numerator * scale // n.denominator) ** power * w for n, w in numbers.items()])
        return Fraction(total, self._mass * scale**power)

    @property
    def mean(self) -> Fraction | None:
        """`None` unless the outcomes are numbers, and their mean has settled."""
        return (self._finer or self)._resolved_mean if has_settled(self) else None

    @cached_property
    def _resolved_mean(self) -> Fraction | None:
        return self._moment(1) if self._numbers else None

    @cached_property
    def stdev(self) -> float | None:
        if self._finer:
            return self._finer.stdev
        if self.mean is None or not has_settled(self, 2):
            return None
        variance = self._moment(2) - self.mean**2
        if variance < 1e300:
            return math.sqrt(variance)
        root = math.isqrt(round(variance))
        return float(root) if root < 1e308 else math.inf

    @cached_property
    def _tails(self) -> "tuple[Tail, Tail]":
        return tails(self._numbers, self._denominator)

    def percentile(self, percent: float | Fraction) -> int | Fraction | None:
        """The lowest number that at least `percent` (0 to 100) of rolls do not exceed: 50 is the median."""
        if not 0 <= (percent := _number(percent, "the percentile")) <= 100:
            raise ValueError("a percentile lies between 0 and 100")
        numbers = sorted(self._numbers)
        reached = list(accumulate(map(self._numbers.__getitem__, numbers)))
        return numbers[bisect_left(reached, Fraction(percent * self._mass, 100))] if numbers else None

    def interval(self, probability: float | Fraction) -> tuple[float, float]:
        """Bounds on the true value of a probability in these odds: the 95% Wilson interval if estimated."""
        share = float(native(probability))
        if not 0 <= share <= 1:
            raise ValueError("a probability lies between 0 and 1")
        if self._exact:
            return share, min(1.0, share + float(self.unresolved))
        spread = _Z_95**2 / self._denominator
        middle = (share + spread / 2) / (1 + spread)
        half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
        return max(0.0, min(share, middle - half)), min(1.0, max(share, middle + half))

    @within_stack
    def field(self, name: str) -> Self:
        """The odds of one field of a record. Dots reach into inner records."""
        if not isinstance(name, str):
            raise TypeError("field must be a field's name")
        weights = _regrouped(self._weights, partial(_field_of, name))
        finer = self._finer and self._finer.field(name)
        return self._changed(weights=weights, finer=finer, field_name=name)

    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments that would make this tally again."""
        names = "weights", "denominator", "exact", "warnings", "named", "finer", "limits", "field_name"
        return {name: getattr(self, f"_{name}") for name in names}

    def _changed(self, **changes: Any) -> Self:
        return type(self)(**self._arguments() | changes)


def _field_of(name: str, value: Value) -> Value:
    for part in (name,) if type(value) is Record and name in value else name.split("."):
        if type(value) is not Record or part not in value:
            names = list(value) if type(value) is Record else []
            listed = f"One has {', '.join(map(quote, names[:12]))}." if names else None
            hint = did_you_mean(part, names) or listed
            raise CheckError(f"Not every outcome has a field {quote(name)}.", hint=hint, code="not_found")
        value = value[part]
    return value


def among(tally: _Tally, passes: Callable[[Value], bool], warnings: tuple[DiceWarning, ...]) -> _Tally | None:
    """The conditional odds among the outcomes that pass, or `None` if no outcome passes.

    The unresolved paths might all pass, so their weight stays in the denominator and no chance is overstated.
    """
    weights = {value: weight for value, weight in tally._weights.items() if weight and passes(value)}
    whole = sum(weights.values()) + tally._denominator - tally._mass
    if not weights:
        return None
    if tally.unresolved < UNSEEN < Fraction(tally._denominator - tally._mass, whole):
        message = "The condition is so rare that a part of its outcomes is unresolved."
        warnings += (DiceWarning(message, hint="Ask for a smaller tolerance."),)
    finer, warnings = tally._finer and among(tally._finer, passes, ()), tally._warnings + warnings
    return tally._changed(weights=weights, denominator=whole, warnings=warnings, finer=finer)


@within_stack
def in_order(*tallies: Tally) -> list[Value]:
    """The outcomes in the order to show them: numbers ascending, and texts as the rules name them."""
    named = dict.fromkeys(text for tally in tallies for text in tally._named)
    known: dict[Value, tuple[Any, ...]] = {text: (2, place) for place, text in enumerate(named)}
    values = {value for tally in tallies for value, weight in tally._weights.items() if weight}
    return sorted(values, key=partial(_order, known=known))


def shares(tally: Tally, *, of_numbers: bool = False) -> dict[Value, float]:
    """Each outcome's chance, in order. With `of_numbers`, each number's chance, if all outcomes are numbers.

    A chance is a float, since fractions are far slower to make. It is 0 or 1 only where that is exact.
    """
    whole = tally._denominator
    weights = tally._numbers if of_numbers else {v: tally._weights[v] for v in in_order(tally)}
    return {
        value: 1.0 if weight == whole else min(max(weight / whole, 1e-300), 1 - 1e-15)
        for value, weight in weights.items()
    }


def fields(tally: Tally, prefix: str = "") -> Iterator[tuple[str, Tally]]:
    """The first few fields that all outcomes have, those of inner records included."""
    values = list(tally._weights)
    if set(map(type, values)) != {Record}:
        return
    count = 0
    for name in min(map(list, values))[:_MOST_FIELDS]:
        if count < _MOST_FIELDS and all(name in value for value in values):
            field, title = tally.field(name), prefix + name
            inner = list(fields(field, f"{title}.")) if prefix.count(".") < 2 else []
            count += len(inner) or 1
            yield from inner or [(title, field)]


def field_name(tally: Tally) -> str | None:
    return tally._field_name


def are_numbers(tally: Tally) -> bool:
    return bool(tally._numbers)


class Tail(NamedTuple):
    """How much the outermost outcomes add to the mean distance from the median.

    `size` is that amount, and `share` is its fraction of the whole mean distance.
    """

    size: Fraction = Fraction(0)
    share: Fraction = Fraction(0)

    def is_fading(self, earlier: "Tail") -> bool:
        """Whether the tail has shrunk enough since `earlier` that a still smaller tolerance would help.

        If a mean does not exist, its tail keeps its size or grows.
        """
        return 2 * self.size <= earlier.size or 4 * self.share <= earlier.share


def tails(numbers: Mapping[Number, int], denominator: int) -> tuple[Tail, Tail]:
    """How far the mean and the variance depend on where a roll without end was cut off.

    The outcomes that were cut off are unknown, so the outermost kept outcomes stand in for them: if the kept
    outcomes still move the figure, the lost outcomes would too. Distances are absolute and measured from the
    median, so that adding a constant changes nothing and two opposite tails cannot cancel.
    """
    mass = sum(numbers.values())
    if mass in (0, denominator):
        return Tail(), Tail()
    scale = max(number.denominator for number in numbers)  # sums of fractions would be far slower
    ascending = sorted([(int(number * scale), weight) for number, weight in numbers.items()])
    reached = accumulate(weight for _, weight in ascending)
    median = next(n for (n, _), below in zip(ascending, reached, strict=True) if 2 * below >= mass)
    inwards = sorted([(abs(n - median), weight) for n, weight in ascending], reverse=True)

    def of(power: int) -> Tail:
        whole, outermost, left = 0, 0, _TAIL * (denominator - mass)
        for distance, weight in inwards:
            whole += distance**power * weight
            if cut := min(weight, left):
                outermost, left = outermost + distance**power * cut, left - cut
        return Tail(Fraction(outermost, mass * scale**power), Fraction(outermost, whole or 1))

    return of(1), of(2)


def tail(tally: Tally, power: int = 1) -> Tail:
    """The tail of the mean (`power` 1) or of the variance (2)."""
    return (tally._finer or tally)._tails[power - 1] if tally.unresolved else Tail()


@within_stack
def unsettled(tally: Tally) -> dict[tuple[str, int], Tail]:
    """The tail of each mean and variance that has not settled, by its field's name and its power."""
    parts = [part for part in fields(tally) if part[0] != "total"] if tally.unresolved else []
    every = {(name, power): tail(part, power) for name, part in [("", tally), *parts] for power in (1, 2)}
    return {key: found for key, found in every.items() if found.share > SETTLED}


def unsettled_means(tally: Tally) -> tuple[DiceWarning, ...]:
    """A warning for each mean that has not settled."""
    means = [f"mean of {quote(name)}" if name else "mean" for name, power in unsettled(tally) if power == 1]
    reason = "has not settled: the rarest outcomes still move it, and it may not exist."
    hint = "Use a percentile, such as the median."
    return tuple(DiceWarning(f"The {mean} {reason}", hint=hint) for mean in means)


def finer_tolerances(tolerance: Fraction) -> Iterator[Fraction]:
    """The tolerances to try in turn for a figure that has not settled."""
    while tolerance > Fraction(1, 10**100):
        yield (tolerance := min(tolerance**2, Fraction(1, 10**9)))


def has_settled(tally: Tally, power: int = 1) -> bool:
    """Whether the mean (`power` 1) or the deviation (2) would stay the same if more were resolved."""
    return tail(tally, power).share <= SETTLED
