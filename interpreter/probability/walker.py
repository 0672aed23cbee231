"""Takes tables of states through the IR, and so finds the distribution of each node in which dice fall.

A die multiplies the rows of a table, an `if` splits it, and rows merge once they agree on all that is still
to be read. A node is worked out once for each distinct row of the slots that it reads.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import count, filterfalse, repeat
from operator import add, mul, neg, not_
from typing import Any, cast

from .. import ir
from ..builtins.operators import NOT, Sum
from ..errors import DiceError, LimitError, RollError
from ..ir import Expression
from ..source import Span
from ..values import FALSE, SMALL, TRUE, Number, Record, Value, bounded, holds, literal, number
from . import costs
from .bodies import FIRST_TEMPORARY
from .columns import Evaluator, mask_of
from .demand import Demand, Site, Uses
from .distribution import Dist, added, certain
from .loops import Point, Recursion, StateGraph, Stops, Walk, blamed_on_loop
from .markov import LONGEST_STEP
from .needs import NOTHING, NUMBER, TRUTH, Need, blame, has_deferred, resolved, slots_of
from .rewriting import BlockRule, Loop
from .summaries import Summary
from .table import (
    ODDS,
    ORIGIN,
    SHIFT,
    SIGN,
    VALUE,
    Column,
    Columns,
    Same,
    Table,
    at_rows,
    by_origin,
    columns_of,
    extended,
    first_rows,
    keys_of,
    kinds,
    merged,
    stacked,
    taken,
)

Witness = Sequence[tuple[Expression | str, Value, Need]]  # each value with its name and what is read of it
_TAKEN_THROUGH = (ir.Block, ir.If, ir.Call, ir.Label)
_STOPPED = Table({}, [])
_AS_TRUTH = 2  # in the `SIGN` column, 1 or -1 multiplies a number, and 2 or -2 keeps or negates a truth


def with_witness(error: DiceError, witness: Witness) -> DiceError:
    """Says which values lead to an error, since no dice are there to show it."""
    shown = [(name, value, need) for name, value, need in witness if _is_real(value, need)][:4]
    facts = [
        f"{_named(name)} is {_described(value, need)}"
        for name, value, need in ([] if isinstance(error, LimitError) else shown)
    ]
    if facts := [fact for fact in facts if fact not in (error.hint or "")]:
        error.add_hint(f"It happens when {' and '.join(facts)}.")
    return error


def _named(name: Expression | str) -> str:
    """An empty name stands for the member that a comprehension has reached."""
    return f"`{name if isinstance(name, str) else name.span.excerpt(40)}`" if name else "the member"


def _is_real(value: Value, need: Need) -> bool:
    """Whether a value that was cut down to `need` is still one that the dice can give."""
    if isinstance(value, Summary) or need.looks:
        return False
    if need.plain or need.whole or type(value) not in (Record, tuple):
        return True
    each = need.each or NOTHING
    return type(value) is tuple and all([_shows(each) and _is_real(member, each) for member in value])


def _described(value: Value, need: Need) -> str:
    """Words a value for a hint. A number at or past a bound of `need` stands for all numbers past it."""
    low, high = need.clamp
    if isinstance(value, Number) and not low < value < high:
        return f"{literal(value)[:60]} or {'less' if value <= low else 'more'}"
    return literal(value)[:60]


class NoTailCall(Exception):
    """Restarts the walk, because a sum or `not` that was put off past a call or choice must run in place."""


class Pass:
    """One pass of a table through a body. It collects finished rows, and rows that wait at a basic block.

    While a graph of states is explored, rows that reach a state are added to `stops` and go no further. The
    graph belongs to `loop`, or to a recursion if `loop` is `None`. `counter` has the slots of a name that the
    loop only adds to.
    """

    def __init__(
        self,
        need: Need,
        stops: Stops | None = None,
        loop: Loop | None = None,
        counter: frozenset[int] = frozenset(),
    ) -> None:
        self.need, self.stops, self.loop, self.counter = need, stops, loop, counter
        self.results: list[Table] = []
        self.jumps: defaultdict[tuple[BlockRule, Site, bool], list[Table]] = defaultdict(list)
        self.names: dict[int, tuple[Expression | str, Need]] = {}  # the slots that an error may show

    def stop(self, site: Site | None, step: int, table: Table, ends: bool = False) -> None:
        assert self.stops is not None
        for slot in self.counter.intersection(table.columns):
            table = table.with_column(SHIFT, table.columns[slot]).with_column(slot, [0] * len(table.weights))
        slots = tuple(sorted(table.columns.keys() - {ORIGIN, SHIFT}))
        self.stops.append((Point(site, step, slots, ends), table))


Visit = Callable[["Walker", Site, Columns, int], Walk[list[Dist]]]


class Walker:
    """Takes tables through blocks, `if`s, calls and labels. `visit` gives the odds of all other nodes."""

    chose = False  # whether the walker has met a choice
    # For the most resolved option whose mean has not settled: its unresolved probability, and its choice.
    doubt: tuple[Fraction, ir.Choose] | None = None
    puts_off = True  # whether a sum or a `not` may be put off until after a call or a choice

    def __init__(self, demand: Demand, visit: Visit) -> None:
        self.demand, self.bodies, self.budget, self._visit = demand, demand.bodies, demand.budget, visit
        self.evaluator = Evaluator(demand)
        self.project = self.evaluator.project
        self.recursion = Recursion(self.budget)
        self.known: dict[Any, Any] = {}
        self._failure: tuple[DiceError | None, object, int] = None, None, 0

    def forget(self) -> None:
        """Drops the odds that were found at the present precision."""
        self.known.clear()
        self.recursion.partial.clear()
        self.budget.charge(len(self.demand.sites))
        for site in self.demand.sites:
            if site.random:
                site.known.clear()

    def forget_inputs(self) -> None:
        """Drops all that depends on the host's variables."""
        for site in self.demand.sites:
            if ir.effects(site.node) & ir.READS_INPUTS:
                site.known.clear()

    # Tracking the row in which an error arose. A function that renumbers rows translates the row's index back
    # into its caller's numbering.

    def note_row(self, error: DiceError, rows: object, row: int) -> None:
        self._failure = error, rows, row

    def failed_row(self, error: DiceError, rows: object) -> int | None:
        return self._failure[2] if self._failure[0] is error and self._failure[1] is rows else None

    def find_row(
        self, error: DiceError, columns: Columns, size: int, attempt: Callable[[Columns, int], object]
    ) -> DiceError:
        """Finds by bisection the first row on which `attempt` fails, and returns the error of that row."""
        if isinstance(error, LimitError):
            return error
        first, end = 0, size
        while end - first > 1:
            middle = (first + end) // 2
            try:
                attempt({slot: column[first:middle] for slot, column in columns.items()}, middle - first)
                first = middle
            except RollError as earlier:
                error, end = earlier, middle
        try:
            if size > 1:
                attempt({slot: column[first:end] for slot, column in columns.items()}, 1)
        except RollError as own:
            error = own
        self.note_row(error, columns, first)
        return error

    # A node's value, or its distribution, in each row.

    def values(self, site: Site, columns: Columns, size: int) -> Column:
        """The value in each row of a node that rolls no dice."""
        found = self._evaluated(self.evaluator.values, site, columns, size)
        return found if site.defers else self.project.column(site.need, found)

    def _evaluated(
        self, evaluate: Callable[[Site, Columns, int], Column], site: Site, columns: Columns, size: int
    ) -> Column:
        try:
            return evaluate(site, columns, size)
        except DiceError as error:
            error = self.find_row(error, columns, size, partial(evaluate, site))
            raise error from error.__cause__

    def distributions(self, site: Site, columns: Columns, size: int) -> Walk[list[Dist]]:
        if site.defers:
            return (yield from self._by_need(site, columns, size))
        if not site.random:
            self.budget.charge(costs.FACE * size)
            return list(map(certain, self.values(site, columns, size)))
        self.budget.charge(costs.COLUMN)
        known, cut = site.known, None
        keys: Iterable[Any] = [()]
        if site.slots:
            inputs = taken(columns, site.slots)
            if size > costs.FEW_ROWS:
                inputs = list(self._projected(site.uses, columns, site.slots).values())
            keys = keys_of(self.budget, inputs, size)
        if new := list(filterfalse(known.__contains__, dict.fromkeys(keys))):
            if site.recurses:
                work = partial(self._work, site, columns, keys)
                cut = yield from self.recursion.odds_of(site, new, work)
            else:
                known.update(zip(new, (yield from self._work(site, columns, keys, new)), strict=True))
        dists = [cut.get(key) or known[key] for key in keys] if cut else taken(known, keys)
        return dists if site.slots else dists * size

    def _projected(self, uses: Uses, columns: Columns, slots: Iterable[int]) -> Columns:
        """Cuts the columns down to their uses. A value with a deferred need was cut when it was rolled."""
        cut = self.project.column
        return {s: columns[s] if has_deferred(uses[s]) else cut(uses[s], columns[s]) for s in slots}

    def _work(self, site: Site, columns: Columns, keys: Iterable[Any], batch: list[Any]) -> Walk[list[Dist]]:
        """Finds the odds for a batch of distinct keys. `keys` has the key of each row of `columns`."""
        self.budget.charge(costs.NODE + costs.FACE * len(batch))
        rows, size = columns_of(site.slots, batch) if site.slots else {}, len(batch)
        run = Pass(site.need) if type(site.node) in _TAKEN_THROUGH else None
        try:
            if run is None:
                return (yield from self._visit(self, site, rows, size))
            results = yield from self._results(site, Table.of_questions(rows, size), run)
            return by_origin(self.budget, results, size)
        except DiceError as error:
            if (row := self.failed_row(error, run or rows)) is not None:
                self.note_row(error, columns, list(keys).index(batch[row]))
            blame(error.at(site.node.span), site.need)
            raise

    def _by_need(self, site: Site, columns: Columns, size: int) -> Walk[list[Dist]]:
        """Finds the distributions for a deferred need, grouping the rows by the slots that it depends on."""
        slots, groups = sorted(slots_of(site.need)), defaultdict(list)
        for row, key in enumerate(keys_of(self.budget, taken(columns, slots), size)):
            groups[key].append(row)
        found: dict[int, Dist] = {}
        for rows in groups.values():
            need = resolved(self.budget, site.need, {slot: columns[slot][rows[0]] for slot in slots})
            some = {slot: taken(columns[slot], rows) for slot in site.slots}
            try:
                dists = yield from self.distributions(self.demand.site(site.node, need), some, len(rows))
                found.update(zip(rows, dists, strict=True))
            except DiceError as error:
                if (failed := self.failed_row(error, some)) is not None:
                    self.note_row(error, columns, rows[failed])
                raise
        return taken(found, range(size))

    def part(self, site: Site, frame: Mapping[int, Value]) -> Walk[Dist]:
        """The distribution in a single state."""
        if site.random and () in site.known and not site.slots:
            return cast(Dist, site.known[()])
        self.budget.charge(costs.COLUMN)
        return (yield from self.distributions(site, {slot: [value] for slot, value in frame.items()}, 1))[0]

    def _results(self, site: Site, table: Table, run: Pass) -> Walk[list[Table]]:
        if site.rule is None:
            return self._run(site, table, run)
        loops = self.bodies.tail_calls(site.node)
        return self.recursion.nested(self._recur(site, table, run) if loops else self._run(site, table, run))

    # Taking tables forward through a body.

    def _run(self, site: Site, table: Table, run: Pass, start: int = 0) -> Walk[list[Table]]:
        """Takes the rows to their results or stops. A basic block waits for all the rows that reach it."""
        yield from self._forward(site, table, run, start)
        while run.jumps:
            block, site, _ = key = min(run.jumps, key=lambda key: key[0].order)
            table = stacked(self.budget, run.jumps.pop(key))
            loop, counter = block.loop, _counter(block.loop, table)
            for slot in loop.unread.intersection(table.columns) if loop else ():
                # Only small integers become 0: another kind may fail, and a large number may pass the limit.
                tallies = [0 if type(n) is int and -SMALL < n < SMALL else n for n in table.columns[slot]]
                table = table.with_column(slot, tallies)
            if run.loop and block is run.loop.exit:
                run.stop(site, 0, table, ends=True)
            elif loop and run.stops is None and (counter or not loop.bounded):
                yield from self._loop(loop, counter, site, table, run)
            elif loop and (loop is run.loop or not loop.bounded):
                run.stop(site, 0, table)
            elif block.is_head:
                try:
                    yield from self._forward(site, merged(self.budget, table), run)
                except LimitError as error:
                    raise blamed_on_loop(self.budget, error, site.node.span, len(table.weights)) from None
            else:
                yield from self._forward(site, table, run)
        return run.results

    def _forward(self, site: Site, table: Table, run: Pass, start: int = 0) -> Walk[None]:
        node = site.node
        if not table.weights:
            return
        self.budget.charge(costs.NODE)
        if not site.random:
            self._finish(site, table.carrying({VALUE: self._pure(self.values, site, table, run)}), run)
        elif self._has_alike_questions(site, table, run):
            self._finish(site, (yield from self._bind(ODDS, site, table, run, ())), run)
        elif type(node) is ir.Block:
            for place in range(start, len(node.lets)):
                let, part = node.lets[place], site.parts[place]
                before, after = site.around[let.slot] if part.random else (None, None)
                if (
                    before is not None
                    and (table := self._merged(table, before, run, site, place)) is _STOPPED
                ):
                    return
                if not (table := (yield from self._bind(let.slot, part, table, run, after))).weights:
                    return
                if (let.name or part.random or let.slot >= FIRST_TEMPORARY) and _shows(part.need):
                    run.names[let.slot] = let.name or let.value, part.need
            yield from self._forward(site.parts[-1], table, run)
        elif type(node) is ir.If:
            yield from self._branch(site, table, run, start)
        elif type(node) is ir.Label:
            yield from self._forward(site.parts[0], table, run)
        elif type(node) is ir.Call:
            yield from self._call(site, node, table, run)
        elif run.stops is not None and self.puts_off and (at := self.bodies.tail_operand(node)) is not None:
            yield from self._put_off(site, at, table, run)
        elif (table := self._merged(table, site.uses, run, site, 0)) is not _STOPPED:
            total = self.bodies.running_total(node) if type(node) is ir.Choose and self.puts_off else None
            if total is not None and kinds(table.columns[total]) == {int} and any(table.columns[total]):
                table = yield from self._added_afterwards(total, site, table)
            else:
                table = yield from self._bind(self._last_slot(site, table, run), site, table, run, ())
            self._finish(site, table, run)

    def _added_afterwards(self, total: int, site: Site, table: Table) -> Walk[Table]:
        """Solves a choice once, with the running total at 0, and then adds each row's own total."""
        budget, size = self.budget, len(table.weights)
        columns = table.columns | {total: Same([0] * size)}
        firsts, rows = first_rows(budget, columns.values(), size)
        starts = {ORIGIN: taken(dict(zip(rows, count())), firsts), VALUE: table.columns[total]}
        earlier = by_origin(budget, [Table(starts, table.weights, table.denominator)], len(rows))
        table = Table(at_rows(columns, rows), [1] * len(rows))
        try:
            later = yield from self.distributions(
                self.demand.site(site.node, NUMBER), table.columns, len(rows)
            )
        except RollError:
            raise NoTailCall from None  # the retry reports the error with the true total
        sums = [self.project.dist(site.need, added(budget, *two)) for two in zip(earlier, later, strict=True)]
        return extended(budget, table.carrying({}), VALUE, sums)

    def _has_alike_questions(self, site: Site, table: Table, run: Pass) -> bool:
        """Whether no die has fallen yet, and most rows now agree on all that the site reads.

        Rows of different questions never merge, so the caller asks such rows again as a few new questions.
        """
        size = len(table.weights)
        if size <= costs.FEW_ROWS or table.denominator > 1 or self._last_slot(site, table, run) != ODDS:
            return False
        return 2 * len(set(keys_of(self.budget, taken(table.columns, site.slots), size))) < size

    def _last_slot(self, site: Site, table: Table, run: Pass) -> int:
        """The column for a final roll: `ODDS`, which adds no rows, or `VALUE` if more work follows."""
        return ODDS if run.stops is None and site.need == run.need and SIGN not in table.columns else VALUE

    def _finish(self, site: Site, table: Table, run: Pass) -> None:
        if not table.weights:
            return
        if ODDS not in table.columns and site.need != run.need and SIGN not in table.columns:
            table = table.with_column(VALUE, self.project.column(run.need, table.columns[VALUE]))
        if run.stops is None:
            run.results.append(table)
            return
        values, signs = table.columns[VALUE], table.columns.get(SIGN, ())
        if set(signs) == {1} and kinds(values) == {int} and 0 <= min(values) <= max(values) < LONGEST_STEP:
            # A small last term is added like the others, so that the sum has one end state and not many.
            table = table.with_column(SHIFT, list(map(add, table.columns.get(SHIFT, repeat(0)), values)))
            table = table.with_column(VALUE, [0] * len(values))
        run.stop(None, 0, table, ends=True)

    def _merged(self, table: Table, uses: Uses, run: Pass, site: Site, place: int) -> Table:
        """Merges the rows that agree in their `uses`, before the roll at `place` in `site` multiplies them.

        While a graph is explored, a large table with many equal states stops here instead.
        """
        if (size := len(table.weights)) == 1:
            return table
        table = table.carrying(self._projected(uses, table.columns, uses))
        may_stop = run.stops is not None and len(run.counter & uses.keys()) == bool(run.counter)
        if may_stop and size > 12 * costs.FEW_ROWS:
            states = [table.columns[slot] for slot in uses if slot not in run.counter]
            if 2 * len(set(keys_of(self.budget, states, size))) <= size:
                run.stop(site, place, table)
                return _STOPPED
        return merged(self.budget, table)

    def _pure(self, evaluate: Callable[..., Column], site: Site, table: Table, run: Pass) -> Column:
        try:
            return evaluate(site, table.columns, len(table.weights))
        except DiceError as error:
            raise self._explained(error.at(site.node.span), table, run, site) from error.__cause__

    def _bind(
        self, slot: int, site: Site, table: Table, run: Pass, live: Iterable[int] | None = None
    ) -> Walk[Table]:
        """Adds the node's value as a column. If the node rolls dice, only the `live` columns are copied."""
        if not site.random:
            self.budget.charge(1 + (len(table.columns) >> 2))
            return table.with_column(slot, self._pure(self.values, site, table, run))
        try:
            dists = yield from self.distributions(site, table.columns, len(table.weights))
            kept = table if live is None else table.carrying({other: table.columns[other] for other in live})
            return extended(self.budget, kept, slot, dists)
        except DiceError as error:
            raise self._explained(error.at(site.node.span), table, run, site) from error.__cause__

    def _explained(self, error: DiceError, table: Table, run: Pass, site: Site) -> DiceError:
        columns = table.columns
        if len(table.weights) > 1000 and type(error) is LimitError:
            blame(error, *site.uses.values())
        if (row := self.failed_row(error, columns)) is not None:
            self.note_row(error, run, origin := columns[ORIGIN][row])
            rows = [place for place, other in enumerate(columns[ORIGIN]) if other == origin]
            varying = [s for s in run.names if s in site.slots and len(set(taken(columns[s], rows))) > 1]
            with_witness(error, [(run.names[s][0], columns[s][row], run.names[s][1]) for s in varying])
        return error

    def _branch(self, site: Site, table: Table, run: Pass, start: int) -> Walk[None]:
        witness: Witness = []
        try:
            for place in range(start, len(site.parts) // 2):
                condition, then = site.parts[2 * place : 2 * place + 2]
                later = {slot: site.uses[slot] for part in site.parts[2 * place :] for slot in part.slots}
                if not condition.random:
                    mask = self._pure(partial(self._evaluated, self.evaluator.mask), condition, table, run)
                elif (table := self._merged(table, later, run, site, place)) is _STOPPED:
                    return
                else:
                    table = yield from self._bind(VALUE, condition, table, run, later)
                    mask = mask_of(table.columns[VALUE], condition.node)
                if (passing := mask.count(True)) == len(mask):
                    yield from self._forward(
                        then, table.carrying({s: table.columns[s] for s in then.slots}), run
                    )
                    return
                self.budget.charge(len(site.parts))
                if passing:
                    self.budget.charge(costs.COLUMN + (len(mask) * (4 + len(later)) >> 2))
                    witness = [(condition.node, TRUE, TRUTH)]
                    yield from self._forward(then, table.where(mask, then.slots), run)
                    live = {slot for part in site.parts[2 * place + 2 :] for slot in part.slots}
                    table, witness = (
                        table.where(list(map(not_, mask)), live),
                        [(condition.node, FALSE, TRUTH)],
                    )
            yield from self._forward(site.parts[-1], table, run)
        except DiceError as error:
            with_witness(error, witness if run.stops is None and not run.jumps else ())
            raise

    def _call(self, site: Site, node: ir.Call, table: Table, run: Pass) -> Walk[None]:
        passes_through = type(node.rule) is BlockRule and not node.rule.is_head  # no rows merge there
        for place, argument in enumerate(site.parts, 1):
            if type(argument.node) is ir.Local and passes_through:
                table = table.with_column(VALUE - place, table.columns[argument.node.slot])
            elif not (table := (yield from self._bind(VALUE - place, argument, table, run))).weights:
                return
        self.budget.charge(costs.COLUMN + costs.LOOKUP * len(node.slots))
        given = {slot: table.columns[VALUE - place] for place, slot in enumerate(node.slots, 1)}
        rule, body = node.rule, self.demand.body(node.rule, node.slots, site.need)
        table, size = table.carrying({slot: given[slot] for slot in body.slots}), len(table.weights)
        if type(rule) is BlockRule:
            run.jumps[rule, body, SIGN in table.columns].append(table)
            return
        if run.stops is not None and body.rule and rule.span.source == node.span.source:
            run.stop(body, 0, table)
            return
        try:
            states = body.rule and size > 1 and set(keys_of(self.budget, taken(given, body.slots), size))
            if (
                states
                and run.stops is None
                and len(states) > len(set(table.columns[ORIGIN]))
                and self.bodies.tail_calls(body.node)
            ):
                # Taking all the rows through one graph is less work than finding each row's odds apart.
                run.results += yield from self._results(body, table, Pass(run.need))
            elif not body.random:
                self._finish(body, table.carrying({VALUE: self.values(body, table.columns, size)}), run)
            else:
                dists = yield self.distributions(body, table.columns, size)
                slot = self._last_slot(body, table, run)
                self._finish(body, extended(self.budget, table.carrying({}), slot, dists), run)
        except DiceError as error:
            if (row := self.failed_row(error, table.columns)) is not None:
                self.note_row(error, run, table.columns[ORIGIN][row])
                parts = zip(site.parts, given.values(), strict=True)
                with_witness(
                    error, [(part.node, xs[row], part.need) for part, xs in parts if len(set(xs)) > 1]
                )
            raise node.passed_on(error) from error.__cause__

    # Loops and tail calls.

    def _graph(self, first: Site, table: Table, span: Span, new_pass: Callable[[Stops], Pass]) -> Walk[Stops]:
        """Solves the graph of states that starts at `first`, and returns the rows at each end point."""

        def advance(point: Point, states: Table) -> "Walk[Stops]":
            stops: Stops = []
            yield from self._run(point.site, states, new_pass(stops), point.step)
            return stops

        starts: Stops = []
        new_pass(starts).stop(first, 0, table)
        return StateGraph(self.budget, self.recursion, advance, span).solve(*starts[0])

    def _loop(self, loop: Loop, counter: frozenset[int], head: Site, table: Table, run: Pass) -> Walk[None]:
        for point, ended in (
            yield from self._graph(
                head, table, head.node.span, lambda stops: Pass(run.need, stops, loop, counter)
            )
        ):
            shifts = ended.columns.pop(SHIFT)
            for slot in counter.intersection(point.slots):
                ended.columns[slot] = [bounded(self.budget, shift) for shift in shifts]
            (run.jumps[loop.exit, point.site, False] if point.site else run.results).append(ended)

    def _recur(self, body: Site, table: Table, run: Pass) -> Walk[list[Table]]:
        assert body.rule is not None
        for _, ended in (yield from self._graph(body, table, body.rule.span, partial(Pass, run.need))):
            values, shifts = ended.columns[VALUE], ended.columns.pop(SHIFT)
            if signs := ended.columns.pop(SIGN, None):
                values = self.project.column(run.need, self._turned(values, signs, shifts))
            run.results.append(ended.with_column(VALUE, values))
        return run.results

    def _put_off(self, site: Site, last: int, table: Table, run: Pass) -> Walk[None]:
        """Defers a `not`, `-` or sum around a tail call, by recording it in each row's `SIGN` and `SHIFT`."""
        assert isinstance(site.node, ir.Apply)
        operation = site.node.operation
        signs = (1, *operation.signs) if isinstance(operation, Sum) else (-1,)
        form = _AS_TRUTH if operation is NOT else 1
        size = len(table.weights)
        table = table.carrying({SIGN: Same([form] * size), SHIFT: Same([0] * size), **table.columns})
        if not set(table.columns[SIGN]) <= {form, -form}:
            raise NoTailCall
        for place, term in enumerate(site.parts):
            if place != last:
                table = yield from self._bind(VALUE, term, table, run)
                if not kinds(table.columns[VALUE]) <= {int}:
                    raise NoTailCall
                terms = map(
                    mul, table.columns.pop(VALUE), [sign * signs[place] for sign in table.columns[SIGN]]
                )
                table = merged(
                    self.budget, table.with_column(SHIFT, list(map(add, table.columns[SHIFT], terms)))
                )
        if signs[last] < 0:
            table = table.with_column(SIGN, list(map(neg, table.columns[SIGN])))
        yield from self._forward(site.parts[last], table, run)

    def _turned(self, values: Column, signs: Column, shifts: Column) -> Column:
        self.budget.charge(costs.LOOKUP * len(values))
        if kinds(values) | kinds(shifts) == {int} and _AS_TRUTH not in map(abs, signs):
            totals = list(map(add, map(mul, signs, values), shifts))
            if max(map(abs, totals)) < self.budget.small:
                return totals
        try:
            return [
                bounded(self.budget, sign * number(value) + shift)
                if abs(sign) != _AS_TRUTH
                else (TRUE if holds(value) is (sign > 0) else FALSE)
                for value, sign, shift in zip(values, signs, shifts, strict=True)
            ]
        except RollError:
            raise NoTailCall from None  # the retry without tail calls reports the error and its place


def _counter(loop: Loop | None, table: Table) -> frozenset[int]:
    """The slots of a whole number that the loop only adds to, if it has one."""
    for slots in loop.counters if loop else ():
        if any(kinds(table.columns[slot]) == {int} for slot in slots & table.columns.keys()):
            return slots
    return frozenset()


def _shows(need: Need) -> bool:
    """Whether a value that was cut down to `need` keeps enough to be shown in an error message."""
    return bool(need.number or need.plain or need.truth or need.whole or need.deferred)
