"""Gives the distributions of an operation whose operands roll dice. `visit` dispatches other nodes too."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, assert_never

from .. import ir
from ..builtins.operators import VERSUS, Comparison, Product, Sum, chain
from ..builtins.registry import Operation, Reads
from ..builtins.structures import LIST
from ..errors import DiceError
from ..runtime.trampoline import drive
from ..values import FALSE, TRUE, Record, bounded, is_huge
from . import costs, sources
from .budget import Budget, TooCostly
from .choices import choose
from .demand import Site
from .distribution import Dist, certain, convolve, mapped, power
from .loops import Walk
from .needs import ALL, NOTHING, Need
from .streams import Streaming
from .table import ORIGIN, VALUE, Columns, Table, at_rows, by_origin, extended, kinds, merged
from .walker import Walker, with_witness

_STEPS_FOR_A_POOL = 2000  # about the cost of the cheapest algorithm in `pools`
_MIRRORED = str.maketrans("<>", "><")
_Source = Callable[[Walker, Site, sources.Frame], Walk[Dist | None]]


def visit(walker: Walker, site: Site, columns: Columns, size: int) -> Walk[list[Dist]]:
    source: _Source
    match node := site.node:
        case ir.Apply():
            return _apply(walker, site, node, columns, size)
        case ir.Choose():
            return choose(walker, site, columns, size)
        case ir.DiceTerm():
            source = sources.roll
        case ir.Modify() if _is_like_an_operation(node):
            return _of_operands(walker, site, node, columns, size)
        case ir.Modify():
            source = sources.modify
        case ir.Repeat():
            source = sources.repeat
        case ir.Comprehension():
            source = sources.each
        case ir.Force():
            source = sources.force
        case ir.Input():
            source = sources.variable
        case ir.OddsQuery():
            source = sources.figure
        case ir.Const() | ir.Local() | ir.Flow() | ir.Jump() | ir.Block() | ir.If() | ir.Call() | ir.Label():
            raise AssertionError("the walker takes tables through these")
        case _:
            assert_never(node)
    return _state_by_state(walker, site, columns, size, source)


def _is_like_an_operation(node: ir.Modify) -> bool:
    """Whether the modifiers roll no dice and their values are at hand, so they can work on a whole table."""
    return not node.modifiers.rolls and {ir.Const, ir.Local}.issuperset(map(type, node.arguments))


def _state_by_state(
    walker: Walker, site: Site, columns: Columns, size: int, source: _Source
) -> Walk[list[Dist]]:
    """The distribution that `source` gives for each row, or an empty list if it gives `None` for any row."""
    dists = []
    for row in range(size):
        walker.budget.charge(costs.NODE)
        try:
            dist = yield from source(walker, site, {slot: column[row] for slot, column in columns.items()})
        except DiceError as error:
            walker.note_row(error, columns, row)
            raise
        if dist is None:
            return []
        dists.append(dist)
    return dists


def _as_pool(site: Site, node: ir.Apply) -> _Source | None:
    """The function of `sources`, if any, that may find the node's odds without enumerating its operands."""
    reads = node.operation.reads[0]
    if node.operation is LIST or (reads is Reads.JOINED and node.kind == "list"):
        return sources.independent if sources.is_independent(site) else None
    if reads is Reads.JOINED:
        return sources.joined_dice
    return sources.two_pools if reads is Reads.PAIRED or reads is Reads.SIFTED else None


def _apply(walker: Walker, site: Site, node: ir.Apply, columns: Columns, size: int) -> Walk[list[Dist]]:
    if isinstance(operation := node.operation, Streaming):
        if operation.order is not None:
            return (yield from _state_by_state(walker, site, columns, size, sources.stream))
        streams, cursors = (walker.values(part, columns, size) for part in site.parts)
        return [
            stream.advanced(walker.budget, at, operation.side)
            for stream, at in zip(streams, cursors, strict=True)
        ]
    if operation.draws:
        return (yield from _state_by_state(walker, site, columns, size, sources.draw))
    if source := _as_pool(site, node):
        # Enumerating a few dice is quicker than building a pool for each state.
        if 2 * size >= costs.FEW_ROWS and not site.recurses:
            with (
                suppress(TooCostly),
                walker.budget.at_most(min(size * _STEPS_FOR_A_POOL, walker.budget.left // 2)),
            ):
                return drive(_of_operands(walker, site, node, columns, size))  # type: ignore[no-any-return]
        if dists := (yield from _state_by_state(walker, site, columns, size, source)):
            return dists
    return (yield from _of_operands(walker, site, node, columns, size))


def _of_operands(
    walker: Walker, site: Site, node: ir.Apply | ir.Modify, columns: Columns, size: int
) -> Walk[list[Dist]]:
    """Finds the odds from the operands' distributions, which are independent within each state.

    So each operand in turn multiplies the rows of a table.
    """
    budget = walker.budget
    operands: list[list[Any]] = []
    for part in site.parts:
        rolled = (yield from walker.distributions(part, columns, size)) if part.random else None
        operands.append(rolled or walker.values(part, columns, size))
    randoms = [part.random for part in site.parts]
    if (
        (sum(randoms) > 1 or size == 1)
        and type(node) is ir.Apply
        and (combine := _on_whole_numbers(walker, site, node.operation))
    ):
        dists = [
            column if is_random else list(map(certain, column))
            for column, is_random in zip(operands, randoms, strict=True)
        ]
        budget.charge(costs.OPERATION * size)
        if all(kinds(dist.weights) <= {int} for column in dists for dist in column):
            return list(map(combine, zip(*dists, strict=True)))
    table, links = (
        Table.of_questions({}, size),
        _links(walker, node) if sum(randoms) > 1 and type(node) is ir.Apply else None,
    )
    names: list[Site | None] = []  # for each operand column, from `VALUE` down: its site, if it rolls
    for place, (argument, column) in enumerate(zip(site.parts, operands, strict=True)):
        rows = at_rows({VALUE: column}, table.columns[ORIGIN])[VALUE]
        slot = VALUE - len(names)
        table = extended(budget, table, slot, rows) if randoms[place] else table.with_column(slot, rows)
        names.append(argument if randoms[place] else None)
        if links and 0 < place < len(links):
            table, names = merged(budget, _applied(walker, links[place - 1], table, names, columns)), [None]
    table = _applied(walker, links[-1] if links else node, table, names, columns, site.need)
    return by_origin(
        budget, [table.with_column(VALUE, walker.project.column(site.need, table.columns[VALUE]))], size
    )


def _applied(
    walker: Walker,
    node: ir.Apply | ir.Modify,
    table: Table,
    names: list[Site | None],
    states: Columns,
    need: Need = ALL,
) -> Table:
    def attempt(operands: Columns, size: int) -> list[Any]:
        return walker.evaluator.applied(node, list(operands.values()), size, need) if size else []

    operands = {place: table.columns[VALUE - place] for place in range(len(names))}
    try:
        return table.carrying({VALUE: attempt(operands, len(table.weights))})
    except DiceError as first:
        error = walker.find_row(first, operands, len(table.weights), attempt)
        if (row := walker.failed_row(error, operands)) is not None:
            walker.note_row(error, states, table.columns[ORIGIN][row])
            named = zip(names, operands.values(), strict=True)
            with_witness(
                error, [(part.node, xs[row], part.need) for part, xs in named if part and len(set(xs)) > 1]
            )
        raise error from error.__cause__


def _links(walker: Walker, node: ir.Apply) -> list[ir.Apply] | None:
    """Splits an operation on many operands into binary operations, so that equal partial results merge."""
    operation = node.operation
    if isinstance(operation, Sum):
        links = [chain(("+" if sign > 0 else "-",)) for sign in operation.signs]
    elif isinstance(operation, Product):
        links = [chain((operator,)) for operator in operation.operators]
    elif operation.picks_highest is not None:
        links = [operation] * (len(node.arguments) - 1)
    else:
        return None
    known: list[ir.Apply] = walker.known.setdefault(
        node, [ir.Apply(node.span, link, node.arguments[:2], None) for link in links]
    )
    return known


def _on_whole_numbers(
    walker: Walker, site: Site, operation: Operation
) -> Callable[[Sequence[Dist]], Dist] | None:
    """A function that combines integer distributions without visiting every pair, or `None` if none fits."""
    budget, need, project = walker.budget, site.need, walker.project
    if isinstance(operation, Sum):
        return lambda dists: project.dist(need, _sum(budget, dists, (1, *operation.signs)))
    if isinstance(operation, Comparison):
        return lambda dists: project.dist(need, _compare(budget, operation.name, *dists))
    if operation is VERSUS and _reads_only_success(need):
        records = {x: project[need](Record(success=x, total=0, target=0, margin=0)) for x in (TRUE, FALSE)}
        return lambda dists: mapped(budget, _compare(budget, ">=", *dists), records.__getitem__)
    return None


def _reads_only_success(need: Need) -> bool:
    others = need._replace(truth=False, kind=False, fields=frozenset())
    return others == NOTHING and all(name == "success" for name, _ in need.fields)


def _sum(budget: Budget, dists: Sequence[Dist], signs: Sequence[int]) -> Dist:
    budget.charge(sum([costs.FACE + len(dist.weights) for dist in dists]))
    if any(dist.weights and is_huge(max(max(dist.weights), -min(dist.weights))) for dist in dists):
        budget.foresee_huge(math.prod([len(dist.weights) for dist in dists]))
    total: Dist | None = None
    shift, terms = 0, []
    for dist, sign in zip(dists, signs, strict=True):
        if dist.denominator == 1 and dist.weights:
            shift += sign * next(iter(dist.weights))
        else:
            terms.append((dist, sign))
    for (dist, sign), count in Counter(terms).items() if len(terms) > 1 else zip(terms, [1], strict=False):
        if sign < 0:
            dist = Dist({-value: weight for value, weight in dist.weights.items()}, dist.denominator)
        dist = power(budget, dist, count)
        total = dist if total is None else convolve(budget, total, dist)
    total = total or certain(0)
    if shift:
        budget.charge(len(total.weights) * (1 + (shift.bit_length() >> 6)))
        total = Dist({value + shift: weight for value, weight in total.weights.items()}, total.denominator)
    if total.weights:
        bounded(budget, max(max(total.weights), -min(total.weights)))
    return total


def _compare(budget: Budget, symbol: str, left: Dist, right: Dist) -> Dist:
    """The distribution of a comparison, found from cumulative weights rather than pair by pair."""
    if len(left.weights) > len(right.weights):  # the loop below goes over the side with fewer values
        return _compare(budget, symbol.translate(_MIRRORED), right, left)
    budget.charge(costs.weights(3 * (len(left.weights) + len(right.weights)), left.bits, right.bits))
    values = sorted(right.weights)
    below = [0, *accumulate(map(right.weights.__getitem__, values))]
    greater = equal = 0
    for value, weight in left.weights.items():
        greater += weight * below[bisect_left(values, value)]
        equal += weight * right.weights.get(value, 0)
    less = left.mass * below[-1] - greater - equal
    ways = {">": greater, "<": less, "=": equal}
    holding = greater + less if symbol == "!=" else sum(map(ways.__getitem__, set(symbol)))
    weights = {TRUE: holding, FALSE: greater + less + equal - holding}
    return Dist({verdict: w for verdict, w in weights.items() if w}, left.denominator * right.denominator)
