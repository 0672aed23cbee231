"""Evaluates a site in which no die falls, for all the rows of a table at once.

An operation runs once for each distinct row of its arguments, unless one of the `kernels` can do the whole
column.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import chain, count, filterfalse, islice, repeat
from operator import is_, itemgetter, not_
from typing import Any

from .. import ir
from ..builtins.dice import Dice
from ..builtins.modifiers import Plan
from ..builtins.operators import NOT
from ..builtins.registry import Operation, Reads
from ..builtins.structures import LIST
from ..errors import DiceError
from ..runtime.state import holds_at
from ..values import TRUE, Truth, Value, members
from . import costs, kernels
from .budget import Budget, Remembered
from .demand import Demand, Site
from .needs import ALL, Asked, Need, Query
from .summaries import Comprehension, Projector, Summary, ask, is_query, operation_code, stored_answers
from .table import (
    Alike,
    Column,
    Columns,
    NumberLists,
    Same,
    at_rows,
    classified,
    first_rows,
    joined,
    keys_of,
    kinds,
    repeated,
    selected,
    taken,
)

_DEEPEST = 100  # nodes nested on Python's stack; a deeper recursion is evaluated row by row
_FLAT = {int, Truth}
_MANY = 1000  # rows; in a larger table it pays to look for rows that hold the same objects


def mask_of(column: Column, condition: ir.Expression) -> list[bool]:
    if kinds(column) == {Truth}:
        return list(map(is_, column, repeat(TRUE)))
    return [holds_at(value, condition) for value in column]


class Evaluator:
    def __init__(self, demand: Demand) -> None:
        self._demand, self._budget = demand, demand.budget
        self.project = Projector(self._budget, self._answers)
        self._results: dict[Any, dict[Any, Value]] = {}
        # Maps the `id`s of a set of columns to the groups of rows that hold the same objects there. An entry
        # also holds the columns, so that Python does not reuse their `id`s.
        self._sharing: dict[frozenset[int], tuple[object, Any]] = {}
        self._fresh = count()
        self._depth = 0

    def values(self, site: Site, columns: Columns, size: int) -> Column:
        """The site's value in each row. It may be cut down to the site's need, but does not have to be."""
        node = site.node
        if type(node) is ir.Local:
            return columns[node.slot]
        if type(node) is ir.Const:
            return Same([node.value] * size)
        if size > costs.FEW_ROWS and {Same}.issuperset(map(type, map(columns.get, site.slots))):
            return Same(self.values(site, {slot: columns[slot][:1] for slot in site.slots}, 1) * size)
        self._budget.charge(costs.COLUMN + (size >> 1))
        self._depth += 1
        try:
            if size > _MANY and type(node) not in (ir.If, ir.Block) and (few := self._shared(site, columns)):
                return few
            return self._values(site, columns, size) if size else []
        except DiceError as error:
            error.at(node.span)
            raise
        finally:
            self._depth -= 1
            if self._sharing and not self._depth:
                self._sharing.clear()

    def mask(self, site: Site, columns: Columns, size: int) -> list[bool]:
        """Whether the condition holds in each row. Comparing whole numbers needs no column of truths."""
        node = site.node
        if type(node) is ir.Apply and node.operation is NOT and site.parts[0].node.kind == "truth":
            return list(map(not_, self.mask(site.parts[0], columns, size)))
        if type(node) is not ir.Apply or not node.operation.compares:
            return mask_of(self.values(site, columns, size), node)
        left, right = self.values(site.parts[0], columns, size), self.values(site.parts[1], columns, size)
        self._budget.charge(costs.COLUMN + (size >> 1))
        if kinds(left) == {int} == kinds(right):
            return list(map(node.operation.compares, left, right))
        try:
            return mask_of(self.applied(node, [left, right], size) if size else [], node)
        except DiceError as error:
            raise error.at(node.span) from error.__cause__

    def _shared(self, site: Site, columns: Columns) -> Column | None:
        """Evaluates the site once per group of rows with the same objects. `None` if few rows repeat."""
        varying = [columns[slot] for slot in site.slots if type(columns[slot]) is not Same]
        if not any([type(column[0]) in (tuple, Dice) for column in varying]):
            return None
        known, key = self._sharing, frozenset(map(id, varying))
        own = [known.get(frozenset([id(column)]), (None, None))[1] for column in varying]
        if all([sharing is own[0] for sharing in own]) and own[0]:  # the columns share one row grouping
            known[key] = varying, own[0]
        elif key not in known:
            size = len(varying[0])
            if type(site.node) is ir.Call:  # a call looks for equal arguments anyway
                return None
            self._budget.charge(size * len(varying))
            keys = [c if type(c[0]) in _FLAT and kinds(c) <= _FLAT else list(map(id, c)) for c in varying]
            firsts, rows = first_rows(self._budget, keys, size)
            known[key] = varying, (rows, itemgetter(*firsts)) if 2 * len(rows) < size else None
        if not (sharing := known[key][1]):
            return None
        rows, spread = sharing
        few = classified(self._values(site, at_rows({s: columns[s] for s in site.slots}, rows), len(rows)))
        # Equal lists become one object, which makes them quick to compare.
        ones = map({}.setdefault, few, few) if type(few) is NumberLists else few
        found = type(few)(spread(dict(zip(rows, ones, strict=True))))
        known[frozenset([id(found)])] = found, sharing
        return found

    def _values(self, site: Site, columns: Columns, size: int) -> Column:
        node, parts = site.node, site.parts
        if type(node) is ir.Apply or type(node) is ir.Modify:
            operands = []
            for part in parts:  # a Python comprehension is slower here
                operands.append(self.values(part, columns, size))
            return self.applied(node, operands, size, ALL if site.defers else site.need)
        if type(node) is ir.If:
            return self._branches(site, columns, size)
        if type(node) is ir.Block or type(node) is ir.Label:
            columns = dict(columns)
            for slot, part in zip(ir.bound_slots(node), parts, strict=False):
                columns[slot] = self.values(part, columns, size)
            return self.values(parts[-1], columns, size)
        if type(node) is ir.Comprehension:
            return self._distinct(site, columns, size, partial(self._each, site))
        if type(node) is not ir.Call or (
            node.rule.deep and (size < costs.FEW_ROWS or self._depth > _DEEPEST)
        ):
            return self._distinct(site, columns, size, partial(self._row_by_row, node))
        given = {slot: self.values(part, columns, size) for slot, part in zip(node.slots, parts, strict=True)}
        try:
            body = self._demand.body(node.rule, node.slots, ALL if site.defers else site.need)
            return self._distinct(body, given, size, partial(self.values, body), is_body=True)
        except DiceError as error:
            raise node.passed_on(error) from error.__cause__

    def _distinct(
        self,
        site: Site,
        columns: Columns,
        size: int,
        work: Callable[[Columns, int], Column],
        is_body: bool = False,
    ) -> Column:
        """The site's value in each row. `work` is called only for rows whose values are not yet cached."""
        numbers, known = site.known.setdefault(is_body, ({}, {}))
        given = {slot: columns[slot] for slot in site.slots}
        # Each key is mapped to an integer, so that the key itself is hashed only once.
        places = list(map(numbers.setdefault, keys_of(self._budget, [*given.values()], size), self._fresh))
        rows = dict(zip(places, range(size), strict=True))
        if new := list(filterfalse(known.__contains__, rows)):
            self._budget.charge(len(new) * (costs.FACE + len(given)))
            found = work(given if len(new) == size else at_rows(given, taken(rows, new)), len(new))
            known.update(zip(new, found, strict=True))
            if len(new) == size:
                return found
        return _spread(known, rows, places)

    def _row_by_row(self, node: ir.Expression, columns: Columns, size: int) -> Column:
        (evaluate, cost), budget, found = self._demand.bodies.pure(node), self._budget, []
        for row in range(size):
            budget.charge(cost + costs.FACE)
            budget.calls = 0
            found.append(evaluate({slot: column[row] for slot, column in columns.items()}, budget))
        return found

    def _branches(self, site: Site, columns: Columns, size: int) -> Column:
        decided = []  # for each branch taken: a mask over the remaining rows, and the branch's values
        for place in range(0, len(site.parts) - 1, 2):
            mask, last = self.mask(site.parts[place], columns, size), site.parts[place + 1]
            if (passing := mask.count(True)) == size:
                break
            if passing:
                later = {slot for part in site.parts[place + 2 :] for slot in part.slots}
                self._budget.charge(len(site.parts) + (size * (4 + len(later)) >> 2))
                decided.append((mask, self.values(last, selected(columns, last.slots, mask), passing)))
                columns, size = (
                    (later and selected(columns, later, list(map(not_, mask)))) or {},
                    size - passing,
                )
        else:
            last = site.parts[-1]
        found = self.values(last, columns, size)
        for mask, values in reversed(decided):
            found = joined((found, values), map(next, map((iter(found), iter(values)).__getitem__, mask)))
        return found

    def _each(self, site: Site, columns: Columns, size: int) -> Column:
        return self.comprehension(site, self.values(site.parts[0], columns, size), columns)

    def comprehension(self, site: Site, lists: Column, columns: Columns) -> Column:
        """Evaluates a comprehension for all rows, as one long table with a row for each list member."""
        node, (_, *tests, item), size = site.node, site.parts, len(lists)
        assert isinstance(node, ir.Comprehension)
        if (found := kinds(lists)) != {tuple}:
            if Summary in found and any(type(whole) is Summary and whole.members is None for whole in lists):
                query = Comprehension(node)
                return self._operated(query, [lists, *taken(columns, query.slots)], size)
            try:
                lists = list(map(members, lists))
            except DiceError as error:
                raise error.at(node.source.span) from None
        counts, slots = (
            list(map(len, lists)),
            {s for part in (*tests, item) for s in part.slots} - {node.slot},
        )
        self._budget.charge(costs.LOOKUP * size + (1 + len(slots) // 2) * (total := sum(counts)))
        flat = {slot: repeated(columns[slot], counts) for slot in slots}
        flat[node.slot] = (Alike if type(lists) is NumberLists else classified)([*chain.from_iterable(lists)])
        if tests and total:
            mask = self.mask(tests[0], flat, total)
            counts = list(map(sum, map(islice, repeat(iter(mask)), counts)))
            flat, total = selected(flat, item.slots, mask), sum(counts)
        items = self.values(item, flat, total) if total else []
        found = kinds(items)
        made = (NumberLists if found <= {int} else Alike)(
            map(tuple, map(islice, repeat(iter(items)), counts))
        )
        if not found <= _FLAT and getattr(node.item, "slot", None) != node.slot:
            for listed in made:
                LIST.run(self._budget, *listed)  # charges for the list's size, and checks the depth limit
        return made

    def applied(
        self, node: ir.Apply | ir.Modify, operands: list[Column], size: int, need: Need = ALL
    ) -> Column:
        """The node's operation on these columns."""
        if isinstance(node, ir.Apply):
            return self._operated(node.operation, operands, size, node.kind, need)
        if (plans := self._results.get(node)) is None:
            budget = self._budget
            plans = self._results[node] = Remembered(lambda x: node.modifiers.plan(budget, x).without_rolls())
        dice, *others = operands
        if all([type(column) is Same for column in others]):
            return self._modified(dice, [plans[tuple([column[0] for column in others])]], need)
        keys = keys_of(self._budget, others, size)
        return self._modified(dice, taken(plans, zip(keys) if len(others) == 1 else keys), need)

    def _answers(self, query: Query, column: Column, need: Need) -> Column:
        if isinstance(query, Plan):
            return self._modified(column, [query], need)
        size, operation = len(column), query.operation
        others: list[Column] = [Same([value] * size) for value in query.others]
        if isinstance(operation, Comprehension):
            site = self._demand.site(operation.node, need)
            return self.comprehension(site, column, dict(zip(operation.slots, others, strict=True)))
        return self._operated(operation, [column, *others], size)

    def _modified(self, column: Column, plans: list[Plan], need: Need) -> Column:
        """Applies modifiers to a column. `plans` has a plan for each row, or a single plan for all rows."""
        budget = self._budget
        if len(plans) == 1 and (found := stored_answers(plans[0], column)):
            return found
        if len(column) > costs.FEW_ROWS and (found := kernels.modified(budget, column, plans, need)):
            return found
        by_id = {id(plan): plan for plan in plans}
        results = _Results(budget, lambda meter, dice, plan: ask(meter, by_id[plan], dice), costs.COLUMN, 2)
        ids = list(map(id, plans)) * (len(column) // len(plans))
        return _spread(results, results, keys_of(budget, [column, ids], len(column)))

    def _operated(
        self,
        operation: Operation,
        operands: list[Column],
        size: int,
        kind: str | None = None,
        need: Need = ALL,
    ) -> Column:
        budget, first = self._budget, operands[0][0] if operands else None
        if type(first) is Summary and is_query(operation, len(operands)):
            others = tuple([column[0] for column in operands[1:] if type(column) is Same])
            found = len(others) + 1 == len(operands) and stored_answers(Asked(operation, others), operands[0])
            if found:
                return found
        if need.options and operation.reads[0] is Reads.SUBSETS and type(operands[0]) is not NumberLists:
            self.project.check_order_is_kept(operands[0])
        if size < costs.FEW_ROWS:
            if type(first) is int and operation.gives != "list" and operation.reads[0] in kernels.NUMERIC:
                budget.charge(size * operation.cost)  # recomputing arithmetic is quicker than caching it
                return list(map(operation.run, repeat(budget), *operands))
        elif operands and (found := kernels.applied(self.project, operation, operands, need)):
            return found
        if (results := self._results.get(key := (operation, len(operands), kind))) is None:
            cost = operation.cost + costs.FACE + len(operands)
            results = self._results[key] = _Results(budget, operation_code(*key), cost, len(operands))
        return _spread(results, results, keys_of(budget, operands, size))


class _Results(dict[Any, Value]):
    """A memoized operation: its results so far, keyed by its operands."""

    def __init__(self, budget: Budget, code: Callable[..., Value], cost: int, arity: int) -> None:
        self.budget, self.code, self.cost, self.is_unary = budget, code, cost, arity == 1

    def __missing__(self, key: Any) -> Value:
        budget = self.budget
        value = self[key] = self.code(budget, key) if self.is_unary else self.code(budget, *key)
        budget.steps -= self.cost + (
            len(value) if type(value) is tuple else costs.HASHING.get(type(value), 0)
        )
        if budget.steps < 0:
            budget.run_out()
        return value


def _spread(known: dict[Any, Value], distinct: Collection[Any], keys: Iterable[Any]) -> Column:
    """The value for each key. `distinct` has all of the keys, and perhaps more."""
    found = taken(known, keys)
    if len(found) > max(costs.FEW_ROWS, 2 * len(distinct)):
        return type(classified(taken(known, distinct)))(found)
    return found
