"""Follows loops and recursion, and cuts off those that have no end.

A loop, or a rule that ends by calling itself, is explored as a `StateGraph`, which `markov` then solves. A
state is a point in the body with the values of the live slots there. All the new states of one point make
one table, which the walker takes forward to the next points.

Other calls are handled by `Recursion`, which caches their odds by their arguments. If the odds of such a call
depend on themselves, calls are followed to a limited `depth`, and deeper calls are left unresolved.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from itertools import compress, count, filterfalse, repeat
from operator import is_, itemgetter
from typing import Any, NamedTuple, TypeAlias, TypeVar

from ..errors import DiceError, LimitError, quote
from ..source import Span
from . import costs
from .budget import Budget
from .demand import Site
from .distribution import Dist, rounded_down
from .markov import Chain
from .table import ORIGIN, SHIFT, VALUE, Table, by_origin, columns_of, extended, keys_of, taken

_T = TypeVar("_T")
# A generator that may yield another `Walk` to the trampoline, so that rules never nest on Python's stack.
Walk: TypeAlias = Generator[Any, Any, _T]

_LONGEST_DENOMINATOR = 4000  # bits; a longer denominator is rounded if the odds are incomplete anyway
_DEEPEST = 2500
# Past this depth, a graph counts as endless. So does a recursion, once a tenth of the budget is spent.
DEEP = 200


class Endless(Exception):
    """The recursion seems to have no end, so it must be cut off at some depth."""


class Recursion:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.endless: set[object] = set()  # the questions that had to be cut off
        # Odds that are incomplete because of a cut-off, each with the depth that remained when it was found.
        self.partial: defaultdict[Site, dict[Any, tuple[Dist, float]]] = defaultdict(dict)
        self.restart(math.inf)

    def restart(self, depth: float) -> None:
        """`depth` is how many recursive calls may nest. It is infinite until a recursion seems endless."""
        self.depth, self._nested = depth, 0
        self.cuts = 0  # how often a call was cut off, or a result of a cut-off was reused
        self.failed_at = 0  # how many calls were nested when an error arose
        # The rows that are being worked out, each with the size of the batch that contains it.
        self._open: defaultdict[Site, dict[Any, int]] = defaultdict(dict)

    def nested(self, walk: Walk[list[_T]]) -> Walk[list[_T]]:
        """Runs a walk one call deeper. If the depth limit has been reached, the result is an empty list."""
        budget = self._budget
        if self.depth == 0:
            self.cuts += 1
            return []
        is_risky = self._nested > DEEP and budget.left < budget.limits.odds * 0.9
        if self.depth == math.inf and (is_risky or self._nested > _DEEPEST):
            raise Endless
        budget.too_many_calls()
        around = self.depth, self._nested
        self.depth, self._nested = self.depth - 1, self._nested + 1
        try:
            found: list[_T] = yield walk
        except DiceError:
            self.failed_at = max(self.failed_at, self._nested)
            self.depth, self._nested = around
            raise
        self.depth, self._nested = around
        return found

    def odds_of(
        self,
        site: Site,
        keys: list[Any],
        work: Callable[[list[Any]], Walk[list[Dist]]],
    ) -> Walk[dict[Any, Dist]]:
        """Finds the odds of the rows `keys` by calling `work`.

        Final odds are stored in `site.known`. Odds that a cut-off left incomplete are returned.

        A row may recur while an outer batch is still working on it. That proves no cycle, since another row
        of the batch may have asked for it. So the row is retried in ever smaller batches, and counts as a
        cycle only if it recurs from a batch that holds no other row.
        """
        known, partial, still_open = site.known, self.partial[site], self._open[site]
        cut = (
            {key: partial[key][0] for key in partial.keys() & keys if partial[key][1] >= self.depth}
            if partial
            else {}
        )
        self.cuts += bool(cut)
        again = list(filter(still_open.__contains__, keys)) if still_open else []
        size = max(1, min(map(still_open.__getitem__, again), default=0) // 3)
        batches = [
            [key for key in keys if key not in cut and key not in still_open] if cut or again else keys
        ]
        for rows in batches + [again[start : start + size] for start in range(0, len(again), size)]:
            if not (batch := list(filterfalse(known.__contains__, rows))):
                continue
            if still_open.get(batch[0]) == 1:
                raise Endless
            opened = dict.fromkeys(batch if site.closes_cycles and self.depth == math.inf else (), len(batch))
            still_open.update(opened)
            cuts = self.cuts
            try:
                dists = yield from work(batch)
            finally:
                deque(map(still_open.pop, opened, repeat(None)), maxlen=0)
            if (
                self.cuts == cuts
                and max(map(itemgetter(1), dists), default=0).bit_length() <= _LONGEST_DENOMINATOR
            ):
                known.update(zip(batch, dists, strict=True))
                continue
            for key, dist in zip(batch, dists, strict=True):
                if dist.bits > _LONGEST_DENOMINATOR and dist.mass < dist.denominator:
                    dist = rounded_down(self._budget, dist)
                if self.cuts == cuts or dist.mass == dist.denominator:
                    known[key] = dist
                else:
                    cut[key], partial[key] = dist, (dist, self.depth)
        return cut


_SHALLOW = 8  # a graph is never cut off within this many breadth-first levels


class Point(NamedTuple):
    """A program point: the position just before `step` in `site`, with the `slots` that are live there.

    `ends` is true at a loop's exit and at a result. The point of a result has no site.
    """

    site: Any
    step: int
    slots: tuple[int, ...]
    ends: bool = False


Stops = list[tuple[Point, Table]]  # each table has the point's slots, `ORIGIN`, and perhaps `SHIFT`


class StateGraph:
    """The graph of the states of a loop or a tail recursion.

    `advance` takes a table from one point to the next points. `span` is the span of the loop or the rule.
    """

    def __init__(
        self, budget: Budget, recursion: Recursion, advance: Callable[[Point, Table], Walk[Stops]], span: Span
    ) -> None:
        self._budget, self._recursion, self._advance, self._span = budget, recursion, advance, span
        self._numbers: dict[Point, tuple[Point, dict[Any, int]]] = {}
        self._states: list[tuple[Point, Any]] = []
        self._successors: list[Dist | None] = []  # `None` for a state that ends the graph, or is unexplored
        self._frontier: defaultdict[Point, list[Any]] = defaultdict(list)
        self._has_shifts = False

    def solve(self, point: Point, table: Table) -> Walk[Stops]:
        """Returns the end points that the rows of `table` reach from `point`, each with its table."""
        origins = dict(zip(dict.fromkeys(table.columns[ORIGIN]), count()))
        table = table.with_column(ORIGIN, taken(origins, table.columns[ORIGIN]))
        try:
            starts = by_origin(self._budget, [self._numbered(point, table)], len(origins))
            ends = yield from self._explore(starts)
        except LimitError as error:
            raise blamed_on_loop(self._budget, error, self._span, len(self._states)) from None
        whole = Table({ORIGIN: list(origins)}, [1] * len(origins))
        return self._by_point(extended(self._budget, whole, VALUE, ends))

    def _explore(self, starts: Sequence[Dist]) -> Walk[list[Dist]]:
        """Explores breadth first. A graph that seems infinite is cut off once its frontier is improbable."""
        budget, at_first, next_try = self._budget, self._budget.left, 0
        for level in count():
            spent = at_first - budget.left
            seems_endless = level > DEEP or (level > _SHALLOW and 10 * spent > budget.limits.odds)
            if not self._frontier or (seems_endless and spent > next_try):
                if (ends := self._solved(starts)) is not None:
                    return ends
                next_try = 2 * (at_first - budget.left)
            try:
                for point in list(self._frontier):
                    yield from self._expand(point, self._frontier.pop(point))
            except LimitError as error:  # the error may lie on a path that is too rare to matter
                if level < _SHALLOW or error.limit == "odds" or (ends := self._solved(starts)) is None:
                    raise
                return ends
        raise AssertionError

    def _expand(self, point: Point, keys: list[Any]) -> Walk[None]:
        self._budget.charge(2 * costs.TABLE)
        stops = yield from self._advance(point, Table.of_questions(columns_of(point.slots, keys), len(keys)))
        dists = by_origin(self._budget, [self._numbered(*stop) for stop in stops], len(keys))
        for number, dist in zip(taken(self._numbers[point][1], keys), dists, strict=True):
            self._successors[number] = dist

    def _numbered(self, point: Point, table: Table) -> Table:
        """Numbers the new states, and puts each row's state in `VALUE`, in the form that `markov` takes."""
        point, numbers = self._numbers.setdefault(point, (point, {}))  # equal points become one object
        keys = keys_of(self._budget, taken(table.columns, point.slots), len(table.weights))
        if new := list(filterfalse(numbers.__contains__, dict.fromkeys(keys))):
            self._budget.charge(len(new) * (costs.COLUMN + len(point.slots)))
            numbers.update(zip(new, count(len(self._states))))
            self._states += zip(repeat(point), new)
            self._successors += [None] * len(new)
            if not point.ends:
                self._frontier[point] += new
        targets = taken(numbers, keys)
        if any(shifts := table.columns.get(SHIFT, ())):
            self._has_shifts = True
            self._budget.charge(costs.LOOKUP * len(targets))
            targets = [
                (target, shift) if shift else target for target, shift in zip(targets, shifts, strict=True)
            ]
        return table.with_column(VALUE, targets)

    def _solved(self, starts: Sequence[Dist]) -> list[Dist] | None:
        """The distribution of end states for each start, or `None` if unexplored states are too probable."""
        budget = self._budget
        unexplored = {
            n for n, dist in enumerate(self._successors) if dist is None and not self._states[n][0].ends
        }
        successors = self._successors
        if unexplored:  # a `Chain` modifies the edges, so it gets copies, as exploring may go on
            successors = [dist and Dist(dict(dist.weights), dist.denominator) for dist in successors]
        ends = Chain(budget, successors, self._has_shifts, self._recursion.cuts > 0).solved(starts)
        for weights, denominator in ends if unexplored else ():
            cut = [end for end in weights if (end[0] if type(end) is tuple else end) in unexplored]
            if sum(map(weights.pop, cut)) > denominator >> budget.precision:
                return None
            budget.trimmed = True
        return ends

    def _by_point(self, table: Table) -> Stops:
        self._budget.charge(costs.LOOKUP * len(table.weights))
        ends = [end if type(end) is tuple else (end, 0) for end in table.columns.pop(VALUE)]
        points, keys = zip(*taken(self._states, map(itemgetter(0), ends)), strict=True) if ends else ((), ())
        table, stops = table.with_column(SHIFT, list(map(itemgetter(1), ends))), []
        for point in dict(zip(map(id, points), points, strict=True)).values():
            mask = list(map(is_, points, repeat(point)))
            self._budget.charge(len(mask) >> 1)
            stops.append((point, table.where(mask, ())))
            stops[-1][1].columns |= columns_of(point.slots, list(compress(keys, mask)))
        return stops


def blamed_on_loop(budget: Budget, error: LimitError, loop: Span, states: int) -> LimitError:
    """Adds a hint that blames the loop for a limit error, unless it has too few states to be the cause."""
    if error.limit == budget.limit and states > 1000 and "never ends" not in error.message:
        cause = f"{quote(loop.excerpt(40))} goes through {states:,} states or more."
        advice = "Let it change fewer names, or carry numbers in place of lists."
        error.hint = f"{cause} {advice}"
    return error
