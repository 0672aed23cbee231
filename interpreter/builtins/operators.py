"""Defines the operators on values: arithmetic, comparisons, and the tests of modifiers and `match` arms."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from heapq import heappop, heappush
from itertools import repeat
from operator import eq, ge, gt, le, lt, mul, ne
from typing import NamedTuple

from ..edition import refuse
from ..errors import RollError, wrong_kind
from ..limits import Meter
from ..values import (
    FALSE,
    TRUE,
    Number,
    Record,
    Rolled,
    RuleValue,
    Truth,
    Value,
    as_number,
    as_truth,
    bounded,
    charge_for_size,
    composed,
    countable,
    describe,
    holds,
    kind_of,
    literal,
    members,
    number,
    refuse_spelled_number,
    rule_hint,
    sized,
    spells_number,
)
from .registry import Operation, Reads


def add(meter: Meter, left: Value, right: Value, sign: int = 1) -> Value:
    if type(left) is str and type(right) is str and sign > 0:
        meter.charge(len(left) + len(right))
        if meter.numerals and spells_number(left) and spells_number(right):
            for text in filter(meter.numerals.__contains__, (left, right)):
                refuse_spelled_number(text)
        return composed(left + right)
    first = left if type(left) is int else countable(left)
    second = right if type(right) is int else countable(right)
    if first is not None and second is not None:
        return bounded(meter, first + second if sign > 0 else first - second)
    if type(left) is Record and type(right) is Record:
        if first is None and second is None:
            return _add_fields(meter, left, right, sign)
        side, verb = "right" if first is None else "left", "added" if sign > 0 else "subtracted"
        raise wrong_kind(
            f"The record on the {side} has a `total`, so it counts as a number, and the other does not.",
            f"Only records without a `total` are {verb} field by field. "
            f"Change one field at a time: `r.name {'+' if sign > 0 else '-'}= 1`, or `r.name = 1`.",
        )
    if type(left) is tuple and type(right) is tuple and sign > 0:
        meter.charge(len(left) >> 3)  # `left` was charged for when it was built, and is only copied
        return left + sized(meter, right)
    hint = rule_hint(left, right)
    if tuple in (type(left), type(right)) and type(left) is not str:
        hint = "`sum(xs)` adds up a list, `xs + [x]` adds a member, and `without(xs, [x])` takes one away."
    elif str in (type(left), type(right)):
        hint = 'To put a value in a text, write `"... {value}"`.'
    if sign > 0:
        raise wrong_kind(f"Cannot add {describe(left)} and {describe(right)}.", hint)
    raise wrong_kind(f"Cannot subtract {describe(right)} from {describe(left)}.", hint)


def _add_fields(meter: Meter, left: Record, right: Record, sign: int) -> Record:
    meter.charge(3 + len(left) + 2 * len(right))
    fields = Record(left)
    for name, value in right.items():
        fields[name] = add(meter, left.get(name, 0), value, sign) if name in left or sign < 0 else value
    return fields


def as_first_term(value: Value) -> Value:
    """The value as the start of a sum: its number, or a record with the number of each field."""
    found = countable(value)
    if found is None and type(value) is Record:
        return Record([(name, as_first_term(field)) for name, field in value.items()])
    return value if found is None else found


def commute(terms: Iterable[Value]) -> bool:
    """Whether the sum is the same in any order. It is not for texts, or for records whose fields differ."""
    records = []
    for term in terms:
        if type(term) in (str, tuple):
            return False
        if type(term) is Record and countable(term) is None:
            records.append(term)
    shapes = set(map(tuple, records))
    return len(shapes) <= 1 and all(commute([r[name] for r in records]) for shape in shapes for name in shape)


class Sum(Operation):
    """A sum of any number of terms. For each term after the first, `signs` has 1 to add or -1 to subtract."""

    def __init__(self, signs: tuple[int, ...]) -> None:
        self.signs = signs

        def run(meter: Meter, total: Value, *terms: Value) -> Value:
            small = meter.small
            for sign, term in zip(signs, terms):  # noqa: B905 (the lengths always match; `strict` is slow)
                if type(total) is int and type(term) is int and -small < total + sign * term < small:
                    total += sign * term
                else:
                    total = add(meter, total, term, sign)
            return total

        super().__init__("+", add if signs == (1,) else run, (Reads.NUMBER,), None, len(signs))


def _divisor(value: Number) -> Number:
    if not value:
        raise RollError("This divides by zero.", code="division_by_zero")
    return value


_FACTORS: dict[str, Callable[[Number, Number], Number]] = {
    "*": mul,
    "/": lambda left, right: Fraction(left, _divisor(right)),
    "//": lambda left, right: left // _divisor(right),
    "%": lambda left, right: left % _divisor(right),
}


class Product(Operation):
    """Any number of factors, with `*`, `/`, `//` or `%` between them."""

    def __init__(self, operators: tuple[str, ...]) -> None:
        self.operators = operators
        steps = [_FACTORS[symbol] for symbol in operators]

        def run(meter: Meter, product: Value, *factors: Value) -> Value:
            product = number(product)
            for step, factor in zip(steps, factors, strict=True):
                # The operands are charged too: a division can be slow and still give a small number.
                product = bounded(meter, step(bounded(meter, product), bounded(meter, number(factor))))
            return product

        def of_two(meter: Meter, left: Value, right: Value) -> Value:
            if type(left) is int and type(right) is int and abs(left) + abs(right) < meter.small:
                total = steps[0](left, right)
                return total if type(total) is int and abs(total) < meter.small else bounded(meter, total)
            return run(meter, left, right)

        cost = 2 * len(operators) + 3 * operators.count("/")
        super().__init__("*", of_two if len(steps) == 1 else run, (Reads.NUMBER,), "number", cost)


@lru_cache(maxsize=64)
def _short_chain(operators: tuple[str, ...]) -> Operation:
    if operators[0] in "+-":
        return Sum(tuple(1 if symbol == "+" else -1 for symbol in operators))
    return Product(operators)


def chain(operators: tuple[str, ...]) -> Operation:
    return _short_chain(operators) if len(operators) < 8 else _short_chain.__wrapped__(operators)


NEGATE = Operation("-", lambda meter, value: bounded(meter, -number(value)), (Reads.NUMBER,), "number")
AS_NUMBER = Operation("+", lambda meter, value: number(value), (Reads.NUMBER,), "number")


ORDERINGS: dict[str, Callable[[Number, Number], bool]] = {">=": ge, ">": gt, "<=": le, "<": lt}
_ON_NUMBERS: dict[str, Callable[[Number, Number], bool]] = {**ORDERINGS, "==": eq, "!=": ne}
_USE_IN = "To compare with each member, write `x in xs` or `x not in xs`."


def equal(left: Value, right: Value, plain: bool = False) -> bool | None:
    """Whether two values are equal, or `None` if values of their kinds can never be equal.

    With `plain`, dice are not compared with a list member by member, and so never equal a list.
    """
    kinds = type(left), type(right)
    if kinds[0] is Record and kinds[1] is Record:
        return left.keys() == right.keys() and _all_equal([*left.values()], [right[n] for n in left], plain)
    if kinds == (RuleValue, RuleValue):
        return bool(left == right)
    if str in kinds:
        if kinds[0] is kinds[1]:
            return bool(left == right)
        text, other = (left, right) if kinds[0] is str else (right, left)
        if as_number(other) is not None:
            refuse_spelled_number(text)
        return None
    if Truth in kinds and as_truth(left) and as_truth(right):
        return as_truth(left) is as_truth(right)
    first, second = (None, None) if tuple in kinds else (countable(left), countable(right))
    if first is not None and second is not None:
        return first == second
    if {kind_of(left), kind_of(right)} <= ({"list"} if plain else {"list", "dice"}):
        return _all_equal(members(left), members(right), plain)
    return None


def _all_equal(left: Sequence[Value], right: Sequence[Value], plain: bool) -> bool | None:
    if len(left) != len(right):
        return False
    answers = set(map(equal, left, right, repeat(plain)))
    return None if None in answers else False not in answers


def _charge_for_comparing(meter: Meter, left: Value, right: Value) -> None:
    for value in (left, right, left, right):  # comparing members costs twice what building them does
        if type(value) is str:
            meter.charge(len(value) >> 8)
        elif type(value) is not Truth:
            charge_for_size(meter, value)
    if type(left) is tuple or type(right) is tuple:
        meter.charge(sum(len(members(side)) for side in (left, right) if kind_of(side) == "dice"))


def _sized(meter: Meter, value: Value) -> Number:
    found = value.total if isinstance(value, Rolled) and type(value.total) is int else number(value)
    return found if type(found) is int else bounded(meter, found)


def _check_single_die(left: Value, right: Value) -> None:
    dice, items = (right, left) if type(left) is tuple else (left, right)
    if type(items) is tuple and len(items) > 1 and kind_of(dice) == "dice" and dice.length() == 1:
        refuse(RollError("This compares one die with a whole list.", hint=_USE_IN, code="ambiguous"))


class Comparison(Operation):
    def __init__(self, symbol: str) -> None:
        self.ordering = ordering = ORDERINGS.get(symbol)
        self.compares = _ON_NUMBERS[symbol]
        same, different = (TRUE, FALSE) if symbol == "==" else (FALSE, TRUE)

        def by_order(meter: Meter, left: Value, right: Value) -> Truth:
            if type(left) is not int or type(right) is not int:
                left, right = _sized(meter, left), _sized(meter, right)
            return TRUE if ordering(left, right) else FALSE  # type: ignore[misc]

        def by_equality(meter: Meter, left: Value, right: Value) -> Truth:
            if type(right) is int and isinstance(left, Rolled) and type(left.total) is int:
                left = left.total
            kind = type(left)
            if kind is type(right) and (kind is int or (kind is str and len(left) < 256)):
                return same if left == right else different
            _charge_for_comparing(meter, left, right)
            _check_single_die(left, right)
            answer = equal(left, right)
            if answer is None:
                alike = kind_of(left) == kind_of(right)
                what = f"{describe(left)} and {describe(right)}"
                if alike:
                    what = f"members of these {kind_of(left)}s"
                hint = _USE_IN if type(right) is tuple and not alike else rule_hint(left, right)
                raise wrong_kind(f"Cannot compare {what}: their kinds are never equal.", hint)
            return same if answer else different

        reads = Reads.NUMBER if ordering else Reads.COMPARED
        super().__init__(symbol, by_order if ordering else by_equality, (reads,), "truth")


COMPARISONS = {symbol: Comparison(symbol) for symbol in (*ORDERINGS, "==", "!=")}


def _in(meter: Meter, value: Value, whole: Value) -> Truth:
    """Whether some member equals the value. A member of another kind is skipped, and is no error."""
    items = members(whole)
    meter.charge(1 + len(items))
    is_uniform = {type(value)}.issuperset(map(type, items))
    if type(value) is not int or not is_uniform:
        for item in items:
            _charge_for_comparing(meter, value, item)
    if type(value) is tuple and items and not any([kind_of(item) in ("list", "dice") for item in items]):
        hint = "To look for each of its members, write `any([x in ys for x in xs])`."
        raise wrong_kind("This looks for a whole list, and no member is a list.", hint)
    if is_uniform and type(value) in (int, str):
        return TRUE if value in items else FALSE
    return TRUE if any([equal(value, item) for item in items]) else FALSE


IN = Operation("in", _in, (Reads.ALL,), "truth", 2)


def _versus(meter: Meter, left: Value, right: Value) -> Record:
    record = Record()  # filling it is quicker than passing keywords
    total = left if type(left) is int else number(left)
    target = right if type(right) is int else number(right)
    record["success"] = TRUE if total >= target else FALSE
    record["total"], record["target"], record["margin"] = total, target, bounded(meter, total - target)
    return record


VERSUS = Operation("vs", _versus, (Reads.NUMBER,), "record", 4)
NOT = Operation("not", lambda meter, value: FALSE if holds(value) else TRUE, (Reads.TRUTH,), "truth")


class Faces(NamedTuple):
    """The list of an `in` test, indexed so that testing a face does not walk over it."""

    numbers: tuple[Number, ...]  # sorted, and not a set, since a program could make their hashes collide
    texts: frozenset[str]
    records: frozenset[str]  # each as `_spelled` writes it
    numeral: str | None  # one of the texts that spells a number

    @classmethod
    def of(cls, items: Sequence[Value]) -> "Faces":
        numbers = sorted([found for found in map(countable, items) if found is not None])
        texts = frozenset([item for item in items if type(item) is str])
        records = frozenset([_spelled(item) for item in items if type(item) is Record])
        return cls(tuple(numbers), texts, records, min(filter(spells_number, texts), default=None))

    def has(self, face: Value) -> bool:
        if type(face) is str:
            if self.numbers and face not in self.texts:
                refuse_spelled_number(face)
            return face in self.texts
        found = countable(face)
        if self.numeral and found is not None:
            refuse_spelled_number(self.numeral)
        if found is None:
            return _spelled(face) in self.records
        place = bisect_left(self.numbers, found)
        return self.numbers[place : place + 1] == (found,)


def _spelled(record: Record) -> str:
    """A text that is the same for equal records of numbers, whatever the order of their fields."""
    fields = sorted(record.items())
    return literal({name: field if (found := countable(field)) is None else found for name, field in fields})


class Predicate(NamedTuple):
    """A test of one value: a comparison with `first`, `..` from `first` to `last`, or `in` some `Faces`.

    `operator` may also be `not ..` or `not in`.
    """

    operator: str
    first: Value
    last: Value = None

    @property
    def bounds(self) -> Sequence[Value]:
        """The values at which the test's answer may change."""
        return self.first.numbers if type(self.first) is Faces else self[1:]

    def passes(self, value: Value) -> bool:
        if type(value) is int and type(self.first) is int and self.last is None:
            return _ON_NUMBERS[self.operator](value, self.first)
        if type(self.first) is Faces:
            return self.first.has(value) is (self.operator == "in")
        if self.operator == "not ..":
            return not self._replace(operator="..").passes(value)
        if self.operator in ("==", "!="):
            return equal(value, self.first) is (self.operator == "==")
        for side in (value, self.first, self.last):
            if type(side) is str:
                refuse_spelled_number(side)
        tested, first = countable(value), countable(self.first)
        if tested is None or first is None:
            return False
        if self.operator == "..":
            last = countable(self.last)
            return last is not None and first <= tested <= last
        return ORDERINGS[self.operator](tested, first)


class _ArmTest(Operation):
    """Whether the subject of a `match` passes an arm's test. A value of another kind just fails it."""

    def __init__(self, symbol: str) -> None:
        self.compares = compares = _ON_NUMBERS.get(symbol)

        def run(meter: Meter, subject: Value, first: Value, last: Value = None) -> Truth:
            if type(first) is int and isinstance(subject, Rolled) and type(subject.total) is int:
                subject = subject.total
            if type(subject) is not int or type(first) is not int:
                _charge_for_comparing(meter, subject, first)
            elif compares or type(last) is int:
                return TRUE if (compares(subject, first) if compares else first <= subject <= last) else FALSE
            return TRUE if Predicate(symbol, first, last).passes(subject) else FALSE

        reads = Reads.COMPARED if symbol in ("==", "!=") else Reads.NUMBER
        super().__init__(symbol, run, (reads,), "truth", 2)


ARM_TESTS: dict[str, Operation] = {symbol: _ArmTest(symbol) for symbol in (*COMPARISONS, "..")}


class Arms:
    """Finds the first arm of a `match` that a value passes, where each arm tests against a constant.

    The constants cut the number line into pieces: the numbers below the first constant, the first constant
    itself, the numbers between the first and the second, and so on. All the numbers in a piece pass the same
    tests.
    """

    def __init__(self, tests: Sequence[Predicate]) -> None:
        self.count = len(tests)
        self._bounds: list[Number] = sorted({b for t in tests for b in t[1:] if isinstance(b, Number)})
        self._by_text = {t.first: arm for arm, t in reversed(list(enumerate(tests))) if type(t.first) is str}
        spans = [(*self._span(t), arm) for arm, t in enumerate(tests) if type(t.first) is not str]
        spans.sort(reverse=True)
        self._by_piece: list[int] = []
        open_spans: list[tuple[int, int]] = []
        for piece in range(2 * len(self._bounds) + 1):
            while spans and spans[-1][0] <= piece:
                _, last, arm = spans.pop()
                heappush(open_spans, (arm, last))
            while open_spans and open_spans[0][1] < piece:
                heappop(open_spans)
            self._by_piece.append(open_spans[0][0] if open_spans else self.count)

    @staticmethod
    def can_hold(test: Predicate) -> bool:
        if type(test.first) is str:
            return test.operator == "=="
        on_numbers = all(b is None or isinstance(b, Number) for b in test[1:])
        return on_numbers and test.operator in ("==", "..", *ORDERINGS)

    def _piece(self, number: Number) -> int:
        place = bisect_left(self._bounds, number)
        return 2 * place + (self._bounds[place : place + 1] == [number])

    def _span(self, test: Predicate) -> tuple[int, int]:
        """The first and the last piece that pass."""
        at, top = self._piece(test.first), 2 * len(self._bounds)
        if test.operator == "..":
            return at, self._piece(test.last)
        spans = {"==": (at, at), ">=": (at, top), ">": (at + 1, top), "<=": (0, at), "<": (0, at - 1)}
        return spans[test.operator]

    def passing(self, test: Predicate, ascending: Sequence[Number]) -> range:
        """The indexes of the numbers that pass a test."""
        if type(test.first) is str:
            return range(0)
        first, last = self._span(test)
        start = bisect_left(ascending, first, key=self._piece)
        return range(start, bisect_right(ascending, last, key=self._piece))

    def first_passed(self, value: Value) -> int:
        """The index of the first arm that the value passes, or `count` if it passes none."""
        if type(value) is str:
            if self._bounds and value not in self._by_text:
                refuse_spelled_number(value)
            return self._by_text.get(value, self.count)
        number = countable(value)
        return self.count if number is None else self._by_piece[self._piece(number)]

    def any_before(self, arm: int) -> Operation:
        def run(meter: Meter, subject: Value) -> Truth:
            if type(subject) is not int:
                charge_for_size(meter, subject if type(subject) is str else countable(subject) or 0)
            return TRUE if self.first_passed(subject) < arm else FALSE

        return Operation("match", run, (Reads.NUMBER,), "truth", 2)
