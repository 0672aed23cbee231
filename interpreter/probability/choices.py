"""Best play: finds the odds of a choice's `rest` under each option, and takes those of the best option."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import accumulate, chain, islice, repeat
from operator import mul
from typing import NamedTuple

from .. import ir
from ..builtins.structures import FieldOf, options_of
from ..edition import is_first_edition
from ..errors import DiceError, RollError
from ..tally import SETTLED, tails
from ..values import TRUE, Number, Truth, as_number, as_truth, describe
from . import costs
from .demand import Site
from .distribution import UNKNOWN, Dist, common_denominator, mixture
from .loops import Walk
from .rewriting import BlockRule
from .table import (
    ODDS,
    ORIGIN,
    VALUE,
    Columns,
    Table,
    by_identity,
    by_origin,
    extended,
    kinds,
    repeated,
    taken,
)
from .walker import Walker

_AS_GOOD = Fraction(1, 10**6)  # with unresolved odds, worths within this share of the best count as tied
_ROUGH = Fraction(1, 10**5)  # if more than this is unresolved, the odds say nothing about their tail
_NAME_A_FIELD = "Say what it is played for, as in `for highest FIELD`; or give the answer."


class Worth(NamedTuple):
    """An option's worth. `figure` is its mean or chance, conditional on the `resolved` share of outcomes."""

    figure: Fraction
    is_chance: bool | None  # `None` if nothing is resolved
    resolved: Fraction | int


def worth_of(walker: Walker, node: ir.Choose, dist: Dist) -> Worth:
    budget = walker.budget
    budget.charge(costs.OPERATION + costs.weights(2 * len(dist.weights) + 10, dist.bits, dist.bits))
    if dist.weights and not node.goal and {int}.issuperset(map(type, dist.weights)):
        return _worth(walker, node, dist.weights, dist, False)
    numbers, kinds = dict[Number, int](), set()
    for outcome, weight in dist.weights.items():
        for name in node.goal:
            outcome = FieldOf(name).run(budget, outcome)
        verdict = as_truth(outcome)
        figure = as_number(outcome) if verdict is None else verdict.holds
        if figure is None:
            what = describe(outcome) if type(outcome) is not str else "a text"
            raise RollError(
                f"This choice has no best: it is played for {what}.", node.span, _NAME_A_FIELD, code="no_best"
            )
        budget.charge(costs.HASHING.get(type(figure), 0))
        numbers[figure] = numbers.get(figure, 0) + weight
        kinds.add(verdict is not None)
    if len(kinds) > 1:
        raise _partly_truths(node)
    return _worth(walker, node, numbers, dist, min(kinds, default=None))


def _worth(
    walker: Walker, node: ir.Choose, numbers: dict[Number, int], dist: Dist, is_chance: bool | None
) -> Worth:
    """Computes the `Worth` from `numbers`, and sets `walker.doubt` if the mean has not settled."""
    mass = dist.mass
    figure = Fraction(sum(map(mul, numbers, numbers.values())), mass or 1)
    if mass == dist.denominator:
        return Worth(figure, is_chance, 1)
    unresolved = Fraction(dist.denominator - mass, dist.denominator)
    looks = not (is_chance or is_first_edition()) and unresolved < (walker.doubt or (_ROUGH,))[0]
    if looks and tails(numbers, dist.denominator)[0].share > max(SETTLED, 1000 * unresolved):
        walker.doubt = unresolved, node
    return Worth(figure, is_chance, 1 - unresolved)


def unsettled(node: ir.Choose) -> RollError:
    message = "This choice has no best: the mean of an option has not settled, and may not exist."
    return RollError(message, node.span, "Cap the value with `min`, or give the answer.", code="no_best")


def _partly_truths(node: ir.Choose) -> RollError:
    message = "This choice has no best: only some of its outcomes are a success or a failure."
    return RollError(message, node.span, _NAME_A_FIELD, code="no_best")


def check_played_for(node: ir.Choose) -> None:
    if node.bare:
        hint = "Put what it should serve after it, in the same block; or write `for highest`."
        raise RollError(
            "This choice has no best: its block gives only what was chosen.", node.span, hint, code="no_best"
        )


def best_of(node: ir.Choose, worths: Sequence[Worth]) -> int:
    """The index of the best option. A tie goes to the earliest option."""
    if {True, False} <= {worth.is_chance for worth in worths}:
        raise _partly_truths(node)
    figures = [worth.figure for worth in worths]
    best = min(figures) if node.lowest else max(figures)
    if all([worth.resolved == 1 for worth in worths]):
        return figures.index(best)
    return next(place for place, figure in enumerate(figures) if abs(figure - best) <= abs(best) * _AS_GOOD)


def may_fail(error: DiceError) -> DiceError:
    hint = "An option that can fail has no worth, so filter the list."
    told = error.hint and (hint in error.hint or "for highest" in error.hint)
    return error.add_hint(hint) if type(error) is RollError and not told else error


def choose(walker: Walker, site: Site, columns: Columns, size: int) -> Walk[list[Dist]]:
    """The odds under best play. One table, with a row for each state and option, goes through `rest`."""
    node, budget, (source, rest), walker.chose = site.node, walker.budget, site.parts, True
    assert isinstance(node, ir.Choose)
    table = Table.of_questions({}, size)
    if source.random or source.defers:
        table = extended(budget, table, VALUE, (yield from walker.distributions(source, columns, size)))
    else:
        table = table.with_column(VALUE, walker.values(source, columns, size))
    lists = table.columns.pop(VALUE)
    lists = lists if kinds(lists) == {tuple} and all(lists) else list(map(options_of, lists))
    counts = list(map(len, lists))
    if has_choice := max(counts, default=0) > 1:
        check_played_for(node)
    budget.charge(costs.CHOICE + costs.FACE * len(counts) + costs.rows(sum(counts), len(rest.slots), 0, 0))
    origins = repeated(table.columns[ORIGIN], counts)
    options = {slot: taken(columns[slot], origins) for slot in rest.slots if slot != node.slot}
    options[node.slot] = list(chain.from_iterable(lists))
    walk = walker.distributions(rest, options, len(origins))
    is_in_loop = any(
        type(t) is ir.Call and type(t.rule) is BlockRule and t.rule.recursive for t in ir.tails(node)
    )
    try:
        dists = (yield from walker.recursion.nested(walk)) if is_in_loop else (yield walk)
    except DiceError as error:
        if (row := walker.failed_row(error, options)) is not None:
            walker.note_row(error, columns, origins[row])
            has_choice = repeated(counts, counts)[row] > 1
        raise (may_fail(error) if has_choice else error) from error.__cause__
    if not dists:
        return [UNKNOWN] * size
    best = _best_of_each(walker, node, dists, counts)
    if rest.need != site.need:  # the need of `rest` also covers the choice's goal
        best = by_identity(partial(walker.project.dist, site.need), best)
    return by_origin(budget, [table.with_column(ODDS, best)], size) if source.random else best


def _best_of_each(walker: Walker, node: ir.Choose, dists: list[Dist], counts: list[int]) -> list[Dist]:
    """The distribution of the best option of each row.

    `dists` has the distributions of each row's options in turn. Most of them come from a cache, so many are
    the same object and are evaluated only once.
    """
    if min(counts) > 1:
        distinct = dict(zip(map(id, dists), dists, strict=True))
    else:  # a lone option needs no worth
        distinct = {
            id(dist): dist for dist, count in zip(dists, repeated(counts, counts), strict=True) if count > 1
        }
    outcomes = kinds(chain.from_iterable([dist.weights for dist in distinct.values()]))
    is_plain = outcomes in ({int}, {Truth}) and not node.goal
    if is_plain and all([sum(weights.values()) == whole for weights, whole in distinct.values()]):
        common, scales = common_denominator(walker.budget, {dist.denominator for dist in distinct.values()})
        walker.budget.charge(
            sum([costs.FACE + len(dist.weights) for dist in distinct.values()])
            * (1 + (common.bit_length() >> 9))
        )
        figures = {  # over one denominator, since comparing fractions is slow
            key: scales[whole]
            * (sum(map(mul, weights, weights.values())) if int in outcomes else weights.get(TRUE, 0))
            for key, (weights, whole) in distinct.items()
        }
        column, ends = list(map(figures.get, map(id, dists), repeat(0))), [0, *accumulate(counts)]
        bests = map(min if node.lowest else max, map(column.__getitem__, map(slice, ends, ends[1:])))
        return taken(dists, list(map(column.index, bests, ends)))
    worths, rows = {key: worth_of(walker, node, dist) for key, dist in distinct.items()}, iter(dists)
    return [_best(walker, node, list(islice(rows, count)), worths) for count in counts]


def _best(walker: Walker, node: ir.Choose, dists: Sequence[Dist], known: dict[int, Worth]) -> Dist:
    """The best option's distribution, scaled down to the resolved probability of the least resolved option.

    Otherwise a finite option could win only because the others were cut off, and still look exact.
    """
    if len(dists) == 1:
        return dists[0]
    budget, worths = walker.budget, [known[id(dist)] for dist in dists]
    budget.charge(sum([costs.weights(4, dist.bits, dist.bits) for dist in dists]))
    best = best_of(node, worths)
    if all([worth.resolved == 1 for worth in worths]):
        return dists[best]
    least = min([worth.resolved for worth in worths])
    if not least or least == worths[best].resolved:
        return dists[best] if least else UNKNOWN
    budget.trimmed, unit = True, 1 << budget.precision + 16
    return mixture(budget, [(least * unit // worths[best].resolved, dists[best])], unit)
