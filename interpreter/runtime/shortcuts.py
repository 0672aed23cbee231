"""Makes fast-path closures: specialised ones for common shapes of operation, and memoized ones.

A shortcut charges the same steps as the long way, so that whether a roll fits its limits depends neither on
how it was compiled nor on earlier rolls.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from .. import ir
from ..builtins.dice import Dice
from ..builtins.functions import FUNCTIONS
from ..builtins.operators import COMPARISONS, Sum
from ..builtins.structures import REPLACE, FieldOf, RecordOf
from ..errors import DiceError
from ..ir import Expression
from ..limits import Limits, Meter
from ..values import FALSE, SMALL, TRUE, Record, Truth, Value, charge_for_size, kind_of
from .state import Evaluate, Frame, RollState, Run
from .trampoline import drive

_MOST_MEMOIZED = 200  # results for one place in the program
_DEAREST_CACHED = 2_000  # steps; a dearer term may have too many faces to keep
_WHOLE = frozenset({int})


def operation_closure(
    operate: Callable[..., Value], node: ir.Apply, arguments: Sequence[Evaluate]
) -> Evaluate:
    """A closure that calls `operate` on the arguments' values. An error points at the node."""
    span, parts = node.span, node.arguments
    if type(node.operation) is RecordOf:
        return _record_literal(node.operation.names, node, arguments)
    if len(parts) == 1:
        only, slot = arguments[0], _slot_of(parts[0])

        def of_one(frame: Frame, run: Run) -> Value:
            try:
                return operate(run, only(frame, run) if slot is None else frame[slot])
            except DiceError as error:
                error.at(span)
                raise

        if type(node.operation) is not FieldOf or slot is None:
            return of_one
        field = node.operation.field

        def field_of_name(frame: Frame, run: Run) -> Value:
            record = frame[slot]
            return record[field] if type(record) is Record and field in record else of_one(frame, run)

        return field_of_name
    if len(parts) == 2:
        return _of_two(node, operate, *arguments)
    constants = [part.value if type(part) is ir.Const else None for part in parts]
    others = [(n, _slot_of(part), arguments[n]) for n, part in enumerate(parts) if type(part) is not ir.Const]

    def of_many(frame: Frame, run: Run) -> Value:
        try:
            values = constants[:]
            for place, slot, argument in others:
                values[place] = argument(frame, run) if slot is None else frame[slot]
            return operate(run, *values)
        except DiceError as error:
            error.at(span)
            raise

    return _with_field_set(node, of_many) if operate is REPLACE.run else of_many


def _slot_of(node: Expression) -> int | None:
    """The slot of an operand that is a local name, or else `None`.

    Dice also give `None`, since their closure may convert them to their total, and so must be called.
    """
    return node.slot if type(node) is ir.Local and node.kind != "dice" else None


def _of_two(node: ir.Apply, operate: Callable[..., Value], left: Evaluate, right: Evaluate) -> Evaluate:
    """The closure for a binary operation. It inlines integer sums and comparisons, which dominate loops."""
    operation, (part, other), span = node.operation, node.arguments, node.span
    compare, sign, field = None, 0, None
    if operate is operation.run:
        compare, sign = operation.compares, operation.signs[0] if type(operation) is Sum else 0
        if operation in (COMPARISONS["=="], COMPARISONS["!="]) and (test := _kind_test(node)):
            return test
    if type(part) is ir.Apply and type(part.operation) is FieldOf and part.kind != "dice":
        field, part = part.operation.field, part.arguments[0]
    slot, other_slot = _slot_of(part), _slot_of(other)
    constant = other.value if type(other) is ir.Const else None

    def evaluate(frame: Frame, run: Run) -> Value:
        try:
            first = left(frame, run) if slot is None else frame[slot]
            if field and slot is not None:
                first = first[field] if type(first) is Record and field in first else left(frame, run)
            if (second := constant) is None:
                second = right(frame, run) if other_slot is None else frame[other_slot]
            if type(second) is int and type(whole := first.total if type(first) is Dice else first) is int:
                if compare:
                    return TRUE if compare(whole, second) else FALSE
                if sign and -run.small < (total := whole + sign * second) < run.small:
                    return total
            return operate(run, first, second)
        except DiceError as error:
            error.at(span)
            raise

    return evaluate


def _kind_test(node: ir.Apply) -> Evaluate | None:
    """The closure for `kind(name) == "..."`, or `!=`, with which rules check their arguments."""
    match node.arguments:
        case [ir.Apply(arguments=[ir.Local(slot=slot)]) as call, ir.Const(value=str(kind))]:
            same, different = (TRUE, FALSE) if node.operation.name == "==" else (FALSE, TRUE)
            if call.operation is FUNCTIONS["kind"]:
                return lambda frame, run: same if kind_of(frame[slot]) == kind else different
    return None


def _with_field_set(node: ir.Apply, replace: Evaluate) -> Evaluate:
    """A faster `REPLACE`, for a field that gets a whole number."""
    owner, key, new = node.arguments
    if type(owner) is not ir.Local or type(key) is not ir.Const or type(new) is not ir.Local:
        return replace
    slot, field, source = owner.slot, key.value, new.slot

    def evaluate(frame: Frame, run: Run) -> Value:
        old, value = frame[slot], frame[source]
        if type(old) is not Record or type(value) is not int or field not in old:
            return replace(frame, run)
        if (cost := (len(old) >> 1) + (len(field) >> 2)) > run.steps:
            return replace(frame, run)
        run.steps -= cost
        record = Record(old)
        record[field], record.origin = value, getattr(old, "origin", old)
        return record

    return evaluate


def _record_literal(names: Sequence[str], node: ir.Apply, arguments: Sequence[Evaluate]) -> Evaluate:
    """A faster `RecordOf`, since most rules end in a record."""
    template, others, span, cost = dict.fromkeys(names), [], node.span, 1 + len(names)
    for name, part, argument in zip(names, node.arguments, arguments, strict=True):
        if type(part) is ir.Const and _is_free(part.value):
            template[name] = part.value
        else:
            others.append((name, _slot_of(part), argument))

    def of_fields(frame: Frame, run: Run) -> Value:
        record = Record(template)
        try:
            for name, slot, argument in others:
                field = record[name] = argument(frame, run) if slot is None else frame[slot]
                if type(field) is not Truth and (type(field) is not int or not -SMALL < field < SMALL):
                    charge_for_size(run, field, 1)
            run.steps -= cost
            if run.steps < 0:
                run.run_out()
        except DiceError as error:
            error.at(span)
            raise
        return record

    return of_fields


def _is_free(field: Value) -> bool:
    return type(field) is Truth or (type(field) is int and -SMALL < field < SMALL)


def cached(make: Callable[..., Any], run: Meter, values: list[Value], varying: int | None = None) -> Any:
    """Makes a `Term` or a `Plan`, or reuses the one that was made from the same numbers and limits.

    Only the first `varying` values differ between calls with this `make`. The others are constants.
    """
    if len(key := values[:varying]) > 8 or not _WHOLE.issuperset(map(type, key)):
        return make(run, values)
    cell = _cell(make, *key)
    made, cost, limits = cell[0]
    if limits is run.limits and cost <= run.steps:
        run.steps -= cost
        return made
    before = run.steps
    made = make(run, values)
    if before - run.steps <= _DEAREST_CACHED:
        cell[0] = made, before - run.steps, run.limits
    return made


@lru_cache(maxsize=256)
def _cell(*key: Any) -> list[tuple[Any, int, Limits | None]]:
    return [(None, 0, None)]


def memoized(work_out: Evaluate, slots: tuple[int, ...]) -> Evaluate:
    """Memoizes a closure whose value depends only on these slots. The new closure never nests."""
    read = itemgetter(*slots) if slots else lambda frame: ()

    def evaluate(frame: Frame, run: RollState) -> Value:
        memo = run.memos[work_out]
        if memo is None:
            return drive(work_out(frame, run))
        key = read(frame), run.calls  # a deeper call might pass the `calls` limit
        if memo and (known := memo.get(key)) and known[1] <= run.steps:
            run.steps -= known[1]
            return known[0]
        steps, host_calls, constants = run.steps, run.host_calls, len(run.remembered or ())
        value = drive(work_out(frame, run))
        if run.host_calls > host_calls or not all(map(_is_small, map(frame.__getitem__, slots))):
            run.memos[work_out] = None
        elif len(run.remembered or ()) == constants and len(memo) < _MOST_MEMOIZED:
            # A run that computed a constant is not memoized, since a constant is charged only once.
            memo[key] = value, steps - run.steps
        return value

    return evaluate


def _is_small(value: Value) -> bool:
    """Whether the value is quick to hash, since looking in a memo is charged no steps."""
    if type(value) is tuple:
        return len(value) <= 8 and all([type(member) in (int, str, Truth) for member in value])
    return type(value) in (int, str, Truth)
