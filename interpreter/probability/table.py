"""A table of states: a row for each state, a column for each live slot, and a weight for each row.

Each function here works on whole columns, so that the loops run inside built-ins such as `map` and `zip`.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress, repeat
from operator import is_, itemgetter, mul
from typing import Any

from ..values import Truth, Value
from . import costs
from .budget import Budget
from .distribution import Dist, common_denominator, in_lowest_terms, pack, unpack

Column = list[Value]
Columns = dict[int, Column]  # by slot

# Keys of the special columns, which are not slots of the program.
ORIGIN = -1  # which question the row belongs to: the index of the input row that it came from
SIGN = -2  # whether a pending operation around a tail call keeps or negates the row's result
SHIFT = -3  # the number still to be added to the row's result, or to a loop's counter
ODDS = -4  # the distribution of a result that is yet to be rolled
VALUE = -5  # the result; the operands of a node have the keys from here downwards
CARRIED = (ORIGIN, SIGN, SHIFT)

_SAMPLE = 256


class Alike(Column):
    """A column whose values are known to be of one type. Like any column, it is never changed."""


class Same(Alike):
    """A column that is known to have one value in every row."""


class Interned(Alike):
    """A column of records in which equal records are one object. An identity is far quicker to hash."""


class NumberLists(Alike):
    """A column whose values are known to be lists of whole numbers."""


def kinds(values: Iterable[Value]) -> set[type]:
    return {type(values[0])} if isinstance(values, Alike) and values else set(map(type, values))


def are_lists_of_numbers(budget: Budget, lists: Column) -> bool:
    """Whether all the lists hold only integers. The charge also covers one more pass over the lists."""
    budget.charge(len(lists) + (sum(map(len, lists)) >> 3))
    if type(lists) is NumberLists:
        return True
    distinct = dict(zip(map(id, lists), lists, strict=True)).values() if len(lists[0]) > 8 else lists
    return kinds(chain.from_iterable(lists[:1] if type(lists) is Same else distinct)) <= {int}


def classified(column: Column) -> Column:
    if type(column) is Same or len(kinds(column)) != 1:
        return column
    is_same = column[0] is column[-1] and all(map(is_, column, repeat(column[0])))
    if is_same or isinstance(column, Alike):
        return Same(column) if is_same else column
    is_short = type(column[0]) is tuple and max(map(len, column)) <= 12
    return NumberLists(column) if is_short and kinds(chain.from_iterable(column)) <= {int} else Alike(column)


def joined(columns: Sequence[Column], values: Iterable[Value]) -> Column:
    """Makes a column of `values`, which all come from `columns`. It is a `Same` or `Alike` if possible."""
    if all([isinstance(column, Alike) and column for column in columns]):
        if all([type(column) is Same and column[0] is columns[0][0] for column in columns]):
            return Same(values)
        if len({type(column[0]) for column in columns}) == 1:
            return (NumberLists if {NumberLists}.issuperset(map(type, columns)) else Alike)(values)
    return list(values)


class Table:
    __slots__ = ("columns", "denominator", "weights")

    def __init__(self, columns: Columns, weights: list[int], denominator: int = 1) -> None:
        self.columns, self.weights, self.denominator = columns, weights, denominator

    @classmethod
    def of_questions(cls, columns: Columns, size: int) -> "Table":
        """A table in which each row is a separate question, with its own `ORIGIN` and probability 1."""
        return cls({**columns, ORIGIN: list(range(size))}, [1] * size)

    def with_column(self, slot: int, column: Column) -> "Table":
        return Table({**self.columns, slot: column}, self.weights, self.denominator)

    def carrying(self, columns: Columns) -> "Table":
        """A table with the same weights that has the given columns and this table's `CARRIED` columns."""
        carried, own = {}, self.columns
        for slot in CARRIED:
            if slot in own:
                carried[slot] = own[slot]
        return Table(carried | columns, self.weights, self.denominator)

    def where(self, mask: Sequence[bool], slots: Iterable[int]) -> "Table":
        kept = [slot for slot in (*CARRIED, *slots) if slot in self.columns]
        return Table(selected(self.columns, kept, mask), list(compress(self.weights, mask)), self.denominator)


def selected(columns: Columns, slots: Iterable[int], mask: Sequence[bool]) -> Columns:
    return {slot: type(columns[slot])(compress(columns[slot], mask)) for slot in slots}


def at_rows(columns: Columns, rows: list[int]) -> Columns:
    pick = itemgetter(*rows) if len(rows) > 1 else lambda column: taken(column, rows)
    return {  # a slice is a plain list, which is quicker to index than a subclass
        slot: type(column)(column[:1] * len(rows) if type(column) is Same else pick(column[:]))
        for slot, column in columns.items()
    }


def taken(values: Any, keys: Iterable[Any]) -> Column:
    if type(keys) is list and len(keys) > 1:  # twice as quick
        return list(itemgetter(*keys)(values))
    return list(map(values.__getitem__, keys))


def by_identity(function: Callable[[Value], Value], column: Column) -> Column:
    """Maps `function` over the column, with one call for each distinct object.

    Rows often share objects, and an object's identity is quick to hash.
    """
    objects = dict(zip(map(id, column), column, strict=True))
    return taken(dict(zip(objects, map(function, objects.values()), strict=True)), map(id, column))


def repeated(column: Iterable[Value], counts: Iterable[int]) -> Column:
    values = chain.from_iterable(map(repeat, column, counts))
    return type(column)(values) if isinstance(column, Alike) else list(values)


class _Rows:
    """Makes the rows afresh for each loop over them, so that a million tuples need not be held."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns

    def __iter__(self) -> Iterator[tuple[Value, ...]]:
        return zip(*self._columns, strict=True)


def keys_of(budget: Budget, columns: Sequence[Column], size: int) -> Iterable[Any]:
    """A key for each row, charged for being hashed. The key of a single column is its value."""
    each = 4 + len(columns)
    for column in columns if size else ():
        if type(column[0]) is not int:
            each += max(_members(column[0]), _members(column[-1])) if size > 1 else _members(column[0])
    budget.charge((size + 8) * each >> 3 if size > 1 else 1 + each)
    if size > _SAMPLE:
        # Many keys may share a hash, as -1 and -2 do in Python, and then a dict takes quadratic time.
        stride = max(size // _SAMPLE, 16) | 1
        sample = set(_Rows([column[::stride] for column in columns]))
        if len(sample) > 4 * (hashes := len(set(map(hash, sample)))):
            budget.charge(size * (size if len(sample) > size // stride // 2 else len(sample)) // hashes)
    if len(columns) == 1:
        return columns[0]
    return [()] * size if not columns else _Rows(columns) if size > _SAMPLE else [*zip(*columns)]  # noqa: B905


def _members(value: Value) -> int:
    """The cost of hashing `value`, in eighths of a step. Records and dice cache their hashes."""
    if type(value) is not tuple:
        return 0 if type(value) in (int, str) else 4
    own = 1 + (len(value) >> 2 if len(value) < 64 else len(value))
    return own if {int}.issuperset(map(type, value)) else own + sum(map(_members, value))


def columns_of(slots: Sequence[int], keys: Collection[Any]) -> Columns:
    """The inverse of `keys_of`."""
    if len(slots) == 1:
        return {slots[0]: list(keys)}
    return {slot: list(map(itemgetter(place), keys)) for place, slot in enumerate(slots)}


def first_rows(budget: Budget, columns: Iterable[Column], size: int) -> tuple[list[int], list[int]]:
    """Returns the index of the first equal row for each row, and the same indices without repeats."""
    seen: dict[Any, int] = {}
    varying = [list(map(id, c)) if type(c) is Interned else c for c in columns if type(c) is not Same]
    keys = keys_of(budget, varying, size)
    return list(map(seen.setdefault, keys, range(size))), list(seen.values())


def merged(budget: Budget, table: Table, by: Sequence[Column] = ()) -> Table:
    """Merges equal rows and adds their weights. If `by` is given, rows are compared on those columns."""
    size = len(table.weights)
    if size < 2:
        return table
    firsts, rows = first_rows(budget, by or table.columns.values(), size)
    if len(rows) == size:
        return table
    budget.charge(size * (1 + (table.denominator.bit_length() >> 10)))
    weights = [0] * size
    for first, weight in zip(firsts, table.weights, strict=True):
        weights[first] += weight
    return Table(at_rows(table.columns, rows), taken(weights, rows), table.denominator)


def extended(budget: Budget, table: Table, slot: int, dists: Sequence[Dist]) -> Table:
    """Replaces each row by one row for each outcome of its distribution, with that outcome in `slot`.

    If `slot` is `ODDS`, no rows are added, and the column holds the distributions themselves.
    """
    if slot == ODDS:
        return table.with_column(slot, list(dists))
    columns = {other: column for other, column in table.columns.items() if other != slot}
    if dists and dists[0] is dists[-1] and all(map(is_, dists, repeat(dists[0]))):
        return _crossed(budget, Table(columns, table.weights, table.denominator), slot, dists[0])
    outcomes, denominators = zip(*dists, strict=True) if dists else ((), ())
    counts = list(map(len, outcomes))
    budget.charge(costs.TABLE + len(counts))
    common, scales = common_denominator(budget, set(denominators))
    budget.charge(
        costs.rows(total := sum(counts), len(columns), table.denominator.bit_length(), common.bit_length())
    )
    shares, denominator = table.weights, table.denominator * common
    if len(scales) > 1:  # a row's weight is often a multiple of its own denominator, and then much cancels
        shares = list(map(mul, shares, map(scales.__getitem__, denominators)))
        if denominator.bit_length() < 4096 and (factor := math.gcd(denominator, *shares)) > 1:
            shares, denominator = [share // factor for share in shares], denominator // factor
    rows, is_scaled = list(range(len(counts))), len(scales) > 1 or table.denominator > 1
    if total > _SAMPLE:
        columns = {other: classified(column) for other, column in columns.items()}
    if total > 2 * len(counts) > _SAMPLE and {int, Truth}.issuperset(map(type, chain(*outcomes[:9]))):
        # Rows that differ only in the slot that this roll overwrites are merged before columns are copied.
        firsts, distinct = first_rows(budget, columns.values(), len(counts))
        if 2 * len(distinct) <= len(counts):
            outcomes = _mixtures(budget, firsts, shares, outcomes, denominator)
            rows, counts, is_scaled = distinct, list(map(len, outcomes)), False
    weights: Iterable[int] = chain.from_iterable(map(dict.values, outcomes))
    if is_scaled:
        weights = map(mul, chain.from_iterable(map(repeat, shares, counts)), weights)
    shared = dict(zip(map(id, outcomes), outcomes, strict=True)).values() if total > _SAMPLE else ()
    new = type(classified(list(chain.from_iterable(shared))))(chain.from_iterable(outcomes))
    columns = at_rows(columns, repeated(rows, counts)) | {slot: new}
    return Table(columns, list(weights), denominator)


def _crossed(budget: Budget, table: Table, slot: int, dist: Dist) -> Table:
    """Does what `extended` does, for a roll that has the same distribution in every row."""
    (outcomes, denominator), size = dist, len(table.weights)
    budget.charge(
        costs.NODE
        + costs.rows(size * len(outcomes), len(table.columns), table.denominator.bit_length(), dist.bits)
    )
    columns, new = table.columns, list(outcomes)
    if size * len(new) > _SAMPLE:
        columns, new = {other: classified(column) for other, column in columns.items()}, classified(new)
    columns = {other: type(column)(column * len(new)) for other, column in columns.items()}
    columns[slot] = repeated(new, repeat(size)) if size > 1 else new
    if denominator == len(new) == sum(outcomes.values()):
        weights = table.weights * len(new)
    else:
        weights = [share * weight for weight in outcomes.values() for share in table.weights]
    return Table(columns, weights, table.denominator * denominator)


def _mixtures(
    budget: Budget,
    groups: list[int],
    shares: list[int],
    outcomes: Sequence[dict[Value, int]],
    denominator: int,
) -> tuple[dict[Value, int], ...]:
    """For each group of rows, the sum of their `outcomes`, each times its share."""
    distinct = dict(zip(map(id, outcomes), outcomes, strict=True))
    values = list(chain.from_iterable(distinct.values()))
    places = dict.fromkeys(keys_of(budget, [values], len(values)), 0)
    width, total = denominator.bit_length() // 8 + 1, sum(map(len, outcomes))
    if (
        4 * len(values) < total
        and len(places) * len(distinct) < 4 * len(values)
        and width * len(places) < 4000
    ):
        # The rows share a few distributions over similar values, so each distribution becomes one integer.
        packed = {key: pack(list((places | weights).values()), width) for key, weights in distinct.items()}
        sums = dict.fromkeys(groups, 0)
        for group, term in zip(groups, map(mul, shares, taken(packed, map(id, outcomes))), strict=True):
            sums[group] += term
        mixed = [unpack(whole, width) for whole in sums.values()]
        return tuple([dict(compress(zip(places, weights, strict=False), weights)) for weights in mixed])
    found: dict[int, dict[Value, int]] = {group: {} for group in dict.fromkeys(groups)}
    for into, share, weighed in zip(taken(found, groups), shares, outcomes, strict=True):
        for value, weight in weighed.items():
            into[value] = into.get(value, 0) + share * weight
    return tuple(found.values())


def _scaled(budget: Budget, tables: Sequence[Table]) -> tuple[list[Iterable[int]], int]:
    """Each table's weights over one denominator."""
    if len(denominators := {table.denominator for table in tables}) == 1:
        return [table.weights for table in tables], denominators.pop()
    common, scales = common_denominator(budget, denominators)
    weights: list[Iterable[int]] = []
    for table in tables:
        if (scale := scales[table.denominator]) > 1:
            budget.charge(
                costs.rows(len(table.weights), 0, table.denominator.bit_length(), scale.bit_length())
            )
        weights.append(table.weights if scale == 1 else map(mul, table.weights, repeat(scale)))
    return weights, common


def stacked(budget: Budget, tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns."""
    if len(tables) == 1:
        return tables[0]
    weights, common = _scaled(budget, tables)
    parts = {slot: [table.columns[slot] for table in tables] for slot in tables[0].columns}
    return Table(
        {slot: joined(part, chain(*part)) for slot, part in parts.items()}, [*chain(*weights)], common
    )


def by_origin(budget: Budget, tables: Sequence[Table], size: int) -> list[Dist]:
    """For each of the `size` questions, the distribution of the results in its rows' `VALUE` or `ODDS`."""
    budget.charge(costs.TABLE + size * costs.SMALL_OBJECT)
    settled: dict[int, Dist] = {}  # the result of each question that has only one row: that row's `ODDS`
    rolled = []
    for table in tables:
        if ODDS not in table.columns:
            rolled.append(table)
        elif table.denominator == 1:
            settled.update(zip(table.columns[ORIGIN], table.columns[ODDS], strict=True))
        else:
            rolled.append(extended(budget, table.carrying({}), VALUE, table.columns[ODDS]))
    if len(settled) == size:
        return taken(settled, range(size))
    weights, common = _scaled(budget, rolled)
    found: list[dict[Value, int]] = [{} for _ in range(size)] if size > 1 else [{}]
    for table, shares in zip(rolled, weights, strict=True):
        values = keys_of(budget, [table.columns[VALUE]], len(table.weights))
        budget.charge(len(table.weights) * (1 + (common.bit_length() >> 8)) >> 1)
        origins = repeat(found[0]) if size == 1 else taken(found, table.columns[ORIGIN])
        for into, value, share in zip(origins, values, shares, strict=False):
            into[value] = into.get(value, 0) + share
    if size == 1 or common.bit_length() < 30:
        dists = list(map(tuple.__new__, repeat(Dist), zip(found, repeat(common))))
    else:  # the denominator is common to all questions, so it may be far longer than one question needs
        budget.charge(sum(map(len, found)) + costs.weights(size, common.bit_length(), common.bit_length()))
        dists = list(map(in_lowest_terms, found, repeat(common)))
    return list(map(settled.get, range(size), dists)) if settled else dists
