"""Kernels: fast paths that apply an operation to a whole column of simple values, such as integers.

A kernel returns `None` for any case that it does not handle, and the operation itself then runs. So no kernel
has to produce an error message.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from itertools import chain, combinations, repeat
from typing import Any

from ..builtins.dice import Dice
from ..builtins.functions import FUNCTIONS
from ..builtins.modifiers import Plan, window
from ..builtins.operators import ARM_TESTS, COMPARISONS, NOT, Product, Sum
from ..builtins.registry import Operation, Reads
from ..builtins.structures import LIST, SLICE, UNSCORED_DICE, FieldOf
from ..values import FALSE, TRUE, Record, Truth, Value
from . import costs
from .budget import Budget, Remembered
from .needs import NOTHING, Need, Order, as_members
from .summaries import Projector, Summary, is_plain
from .table import (
    Alike,
    Column,
    Interned,
    NumberLists,
    Same,
    are_lists_of_numbers,
    by_identity,
    classified,
    kinds,
    taken,
)

NUMERIC = (Reads.NUMBER, Reads.COMPARED)
# The most members in a list that `modified` handles. The fallback handles each distinct list only once.
_SHORT = 12
_TRUTH_OF = (FALSE, TRUE).__getitem__


def applied(project: Projector, operation: Operation, operands: list[Column], need: Need) -> Column | None:
    found, budget = set.union(*map(kinds, operands)), project.budget
    budget.charge(len(operands) * len(operands[0]) >> 2)
    is_numeric = operation.reads[0] in NUMERIC and len(operands) > 1
    if is_numeric and found != {int} and found <= {int, Dice, Summary}:
        operands = [list(map(getattr, column, repeat("total"), column)) for column in operands]
        found = set.union(*map(kinds, operands))
    if found == {int}:
        if isinstance(operation, (Sum, Product)):  # each result is a new object
            budget.charge(2 * len(operands[0]) * (len(operands) - 1))
        numbers = _on_whole_numbers(operation, operands, budget.small)
        return numbers and (NumberLists if operation is LIST else Alike)(numbers)
    if found == {Record} and type(operation) is FieldOf:
        fields = list(map(dict.get, operands[0], repeat(operation.field)))
        return None if type(None) in kinds(fields := classified(fields)) else fields
    if found == {Record} and type(operation) is Sum:
        return _field_by_field(budget, operation, operands)
    if found == {Truth} and operation is NOT:
        return taken({TRUE: FALSE, FALSE: TRUE}, operands[0])
    if found == {tuple} and operation is FUNCTIONS["len"]:
        return Alike(map(len, operands[0]))
    if found == {tuple, int} and operation in (FUNCTIONS["at"], SLICE):
        return _at_places(budget, *operands)
    if operation is FUNCTIONS["subsets"]:
        return _subsets(project, as_members(need).each or NOTHING, *operands)
    if is_numeric or operation not in _ON_LISTS:
        return None
    if found != {tuple}:  # dice are treated as lists of their values, unless the result must itself be dice
        gives_dice = operation in _ON_DICE_TOO and all(
            kinds(column) != {tuple} for column in operands[_ON_DICE_TOO[operation]]
        )
        if (
            (gives_dice and need.tells_dice)
            or operation.reads[0] is Reads.SUM
            or not found <= {tuple, Dice, Summary}
        ):
            return None
        operands = [
            column if kinds(column) == {tuple} else by_identity(_listed, column) for column in operands
        ]
        if any(None in column for column in operands):
            return None
    if all(are_lists_of_numbers(budget, column) for column in operands):
        made = _small(_ON_LISTS[operation](budget, *operands), budget.small)
        if made and operation in _ON_DICE_TOO and as_members(need).order < Order.FULL:
            return NumberLists(map(tuple, map(sorted, made)))  # sorting makes permutations equal
        return made and (NumberLists if operation in _GIVE_NUMBER_LISTS else Alike)(made)
    return None


def _at_places(budget: Budget, lists: Column, *ends: Column) -> Column | None:
    """Each list's member or slice. All rows must ask for the same existing places, counted from the front."""
    if kinds(lists) != {tuple} or any([type(end) is not Same or type(end[0]) is not int for end in ends]):
        return None
    first, last = ends[0][0], ends[-1][0]
    if not 0 < first <= last <= min(map(len, lists)):
        return None
    budget.charge(len(lists) * (2 + last - first))
    return list(map(operator.itemgetter(slice(first - 1, last) if len(ends) > 1 else first - 1), lists))


def _listed(value: Value) -> tuple[Value, ...] | None:
    return (
        value.members if type(value) is Summary else value if type(value) is tuple else tuple(value.worths())
    )


def modified(budget: Budget, column: Column, plans: Sequence[Plan], need: Need) -> Column | None:
    """Applies `plans` to a column of plain dice or integer lists, if only totals or members are read."""
    distinct = dict(zip(map(id, plans), plans, strict=True))
    is_listed = need.order < Order.FULL and not need.tells_dice
    if not (need.scalar or is_listed) or any([plan.remaps for plan in distinct.values()]):
        return None
    if (found := kinds(column)) == {Dice}:
        column = by_identity(lambda dice: tuple(dice.worths()) if is_plain(dice) else ("",), column)
    elif found != {tuple}:
        return None
    if max(map(len, column)) > _SHORT or not are_lists_of_numbers(budget, column):
        return None
    budget.charge(costs.LOOKUP * len(column) + sum(map(len, column)) * (1 + plans[0].weight))
    every = plans if len(plans) > 1 else repeat(plans[0])
    worths: Iterable[Iterable[int]] = column
    if plans[0].selections or not need.scalar:
        windows = Remembered(lambda key: _window(distinct[key[0]], key[1]))
        places = map(windows.__getitem__, zip(map(id, every), map(len, column), strict=False))
        worths = map(operator.getitem, map(sorted, column), places)
    if plans[0].scoring:
        worths = map(map, map(operator.attrgetter("scoring.score"), every), worths)
    made = _small(list(map(sum if need.scalar else tuple, worths)), budget.small)
    return made and (Alike if need.scalar else NumberLists)(made)


def _window(plan: Plan, dice: int) -> slice:
    """The slice that the plan keeps, if this many dice are sorted in ascending order."""
    first, end = window(plan.selections, dice)
    return slice(dice - end, dice - first)


def _field_by_field(budget: Budget, operation: Sum, operands: list[Column]) -> Column | None:
    """Adds columns of records whose fields are small integers, with each record packed into one integer.

    The records of a column must have the same fields, and no `total` or `success`.
    """
    objects = [dict(zip(map(id, column), column, strict=True)) for column in operands]
    records = [record for distinct in objects for record in distinct.values()]
    names = dict.fromkeys(chain.from_iterable(records))
    budget.charge(len(operands) * len(operands[0]) * (2 + (len(names) >> 2)) + 2 * len(records) * len(names))
    if (
        not names
        or "total" in names
        or "success" in names
        or kinds(fields := [*chain(*map(dict.values, records))]) != {int}
    ):
        return None
    most = max(map(abs, fields)) * len(operands)
    if most >= budget.small or any([len(set(map(tuple, distinct.values()))) > 1 for distinct in objects]):
        return None
    units = {name: (2 * most + 1) ** place for place, name in enumerate(names)}
    totals: Iterable[int] = repeat(most * sum(units.values()))  # so that no digit is negative
    for sign, distinct, column in zip((1, *operation.signs), objects, operands, strict=True):
        codes = {
            key: sum(map(operator.mul, map(units.__getitem__, r), r.values())) for key, r in distinct.items()
        }
        totals = list(map(_STEPS[sign], totals, map(codes.__getitem__, map(id, column))))

    def record(total: int) -> Record:
        budget.charge(costs.record(len(names)))
        return Record([(name, total // unit % (2 * most + 1) - most) for name, unit in units.items()])

    return Interned(map(Remembered(record).__getitem__, totals))


_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_COMPARING = {
    operations[name]: test for operations in (COMPARISONS, ARM_TESTS) for name, test in _TESTS.items()
}
_STEPS: dict[object, Any] = {
    1: operator.add,
    -1: operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
}


def _small(column: Column | None, bound: int) -> Column | None:
    """The column, or `None` if it holds large integers, which the operation itself must charge for."""
    return (
        None
        if column and type(column[0]) is int and not -bound < min(column) <= max(column) < bound
        else column
    )


def _on_whole_numbers(operation: Operation, operands: list[Column], bound: int) -> Column | None:
    if operation in _COMPARING:
        return list(map(_TRUTH_OF, map(_COMPARING[operation], *operands)))
    if isinstance(operation, (Sum, Product)):
        total: Column | None = operands[0]
        steps = operation.signs if isinstance(operation, Sum) else operation.operators
        for step, column in zip(steps, operands[1:], strict=True):
            if total is None or step == "/" or (step in ("//", "%") and 0 in column):
                return None
            if type(step) is str and not (_small(total, bound) and _small(column, bound)):
                return None
            total = _small(list(map(_STEPS[step], total, column)), bound)
        return total
    if operation.picks_highest is not None and len(operands) > 1:
        return reduce(_higher if operation.picks_highest else _lower, operands)
    if operation is UNSCORED_DICE:
        return [0] * len(operands[0])
    return list(zip(*operands, strict=True)) if operation is LIST else None


def _higher(firsts: Column, seconds: Column) -> Column:
    return [a if a > b else b for a, b in zip(firsts, seconds, strict=True)]  # `max` takes thrice as long


def _lower(firsts: Column, seconds: Column) -> Column:
    return [a if a < b else b for a, b in zip(firsts, seconds, strict=True)]


def _without(items: tuple[int, ...], others: tuple[int, ...]) -> tuple[int, ...]:
    left = [*items]
    left.reverse()
    for other in others:
        if other in left:
            left.remove(other)
    left.reverse()
    return tuple(left)


def _withouts(budget: Budget, lists: Column, others: Column) -> Column:
    """Applies `without` to each row.

    What is left of a sorted deck depends only on each card's count in the deck minus its count in the hand.
    Those differences are packed into one integer, and rows with equal integers share a result.
    """
    decks, hands = (dict(zip(map(id, column), column, strict=True)) for column in (lists, others))
    distinct = decks | hands
    budget.charge(2 * len(lists) + sum(map(len, distinct.values())))
    cards = set(chain.from_iterable(distinct.values()))
    keys: Iterable[int] = range(len(lists))
    is_small = (
        4 * len(distinct) < len(lists) and len(cards) <= 16 and max(map(len, distinct.values())) < 1 << 11
    )
    if is_small and all([list(deck) == sorted(deck) for deck in decks.values()]):
        unit = {card: 1 << 12 * place for place, card in enumerate(cards)}
        counts = {key: sum(map(unit.__getitem__, items)) for key, items in distinct.items()}
        keys = list(map(operator.sub, taken(counts, map(id, lists)), taken(counts, map(id, others))))
    rows = dict(zip(keys, range(len(lists)), strict=True))
    budget.charge(
        sum([costs.FACE + (len(lists[row]) * (8 + len(others[row])) >> 4) for row in rows.values()])
    )
    return taken({key: _without(lists[row], others[row]) for key, row in rows.items()}, keys)


def _joined(budget: Budget, *columns: Column) -> Column | None:
    budget.charge(sum(map(len, chain(*columns))) >> 1)
    return list(reduce(partial(map, operator.add), columns)) if len(columns) < 5 else None  # type: ignore[arg-type]


def _paired(budget: Budget, *columns: Column) -> Column:
    budget.charge(sum(map(len, chain(*columns))))

    def record(two: tuple[int, int]) -> Record:
        budget.charge(costs.record(4))
        return Record(first=two[0], second=two[1])

    pair = Remembered(record).__getitem__
    ranked = [map(reversed, map(sorted, column)) for column in columns]
    return list(map(tuple, map(map, repeat(pair), map(zip, *ranked))))


def _subsets(project: Projector, each: Need, column: Column, size: Column | None = None) -> Column | None:
    """Applies `subsets` to a column of sorted lists or sorted plain dice. `each` is the need of a subset."""
    if each.dropped or (size and (kinds(size) != {int} or len(set(size)) > 1 or not 0 <= size[0] <= 10)):
        return None
    found, lists, made = kinds(column), column, None
    if found == {Dice} and all([is_plain(dice) and dice.kept is None for dice in column]):
        if len(dies := {dice.kinds[0] for dice in column}) > 1:
            return None
        lists = [tuple(dice.values) for dice in column]
        made = project.plain_dice(dies.pop()).__getitem__ if each.tells_dice else None
    elif found != {tuple}:
        return None
    if max(map(len, lists)) > 10 or not are_lists_of_numbers(project.budget, lists):
        return None
    if list(map(tuple, map(sorted, lists))) != lists:
        return None

    def subsets(items: tuple[int, ...]) -> tuple[Value, ...]:
        project.budget.charge(2 * (math.comb(len(items), size[0]) if size else 1 << len(items)))
        every = chain(*map(combinations, repeat(items), size[:1] if size else range(len(items) + 1)))
        return tuple(map(made, dict.fromkeys(every)) if made else dict.fromkeys(every))

    return Alike(map(Remembered(subsets).__getitem__, lists))


# The kernels for columns of integer lists.
_ON_LISTS: dict[Operation, Callable[..., Column | None]] = {
    FUNCTIONS["sum"]: lambda _, lists: list(map(sum, lists)),
    FUNCTIONS["max"]: lambda _, lists: list(map(max, lists)) if all(lists) else None,
    FUNCTIONS["min"]: lambda _, lists: list(map(min, lists)) if all(lists) else None,
    FUNCTIONS["sorted"]: lambda _, lists: list(map(tuple, map(sorted, lists))),
    FUNCTIONS["rest"]: lambda _, lists: list(map(operator.itemgetter(slice(1, None)), lists)),
    FUNCTIONS["join"]: _joined,
    FUNCTIONS["without"]: _withouts,
    FUNCTIONS["pairs"]: _paired,
}
# Each of these functions returns dice, unless an argument in its slice is a list.
_ON_DICE_TOO = {FUNCTIONS["join"]: slice(None), FUNCTIONS["without"]: slice(1)}
_GIVE_NUMBER_LISTS = (*_ON_DICE_TOO, FUNCTIONS["sorted"], FUNCTIONS["rest"])
