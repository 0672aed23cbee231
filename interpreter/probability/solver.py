"""Reruns the walker with more precision and depth until the unresolved probability is within tolerance."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from .. import ir
from ..builtins.dice import Dice
from ..deadline import stop_if_cancelled, timed
from ..edition import is_first_edition
from ..errors import DiceError, LimitError, RollError
from ..host_values import to_plain
from ..limits import Limits, Progress, collector_paused, exceeded
from ..runtime.state import Advice
from ..runtime.trampoline import drive
from ..tally import Tally, are_numbers, finer_tolerances, has_settled, tail
from ..values import Record, Truth, Value, bounded, charge_for_size, holds, simplest
from . import costs
from .bodies import Bodies
from .budget import Budget
from .choices import Worth, best_of, check_played_for, may_fail, unsettled, worth_of
from .demand import Demand
from .distribution import Dist, mapped
from .loops import Endless, Walk
from .needs import ALL, NOTHING, ODDS_QUERIES, PLAIN, Need, goal_of, has_deferred
from .operations import visit
from .summaries import FacesMustDiffer, Summary
from .walker import NoTailCall, Walker

_TOLERANCE = Fraction(1, 10**12)
_CHEAP = 20_000  # steps. A `chance` or `mean` that cost more is refined only if it has not settled.
# Replaces `_CHEAP` for a chance that seems to be 0 or 1, since it may only be very near 0 or 1.
_FOR_A_FIRST_CASE = 400_000
_MARGIN = 16  # a mean's error bound is this multiple of its known tail, since a tail may decay slowly


def figure_of(budget: Budget, node: ir.OddsQuery, within: Callable[[Fraction], Tally]) -> Fraction:
    """The value of a `chance` or `mean`: the simplest fraction within its error bounds.

    `within` gives the operand's odds at a tolerance.
    """
    left, tally = budget.left, within(_TOLERANCE)
    is_chance = node.word == "chance"
    if tally.chance is None if is_chance else not are_numbers(tally):
        wanted, other = ("a truth", "mean") if is_chance else ("a number", "chance")
        raise RollError(
            f"`{node.word}` needs {wanted}.", node.span, f"Did you mean `{other}`?", code="wrong_kind"
        )
    if tally.unresolved and is_first_edition() and (is_chance or tail(tally).share <= Fraction(1, 1000)):
        return round((tally.chance if is_chance else tally._resolved_mean) or Fraction(0), 6)
    for tolerance in finer_tolerances(_TOLERANCE):
        has_figure = is_chance or has_settled(tally)
        allowed = _FOR_A_FIRST_CASE if is_chance and tally.chance in (0, 1 - tally.unresolved) else _CHEAP
        if _is_sharp(tally, is_chance) or (has_figure and left - budget.left > allowed):
            break
        try:
            earlier, tally = tally, within(tolerance)
        except LimitError as error:
            if budget.left <= 0 or error.limit == "timeout":
                raise
            break
        if not (has_figure or tail(tally).is_fading(tail(earlier))):
            break
    if is_chance and tally.chance is not None:
        least, most = tally.chance, tally.chance + tally.unresolved
        return _simplest_between(least, most, least)
    if tally.mean is None:
        raise RollError(tally.warnings[0].message, node.span)
    doubt = _MARGIN * tail(tally).size
    return _simplest_between(tally.mean - doubt, tally.mean + doubt, tally.mean)


def _is_sharp(tally: Tally, is_chance: bool) -> bool:
    """Whether so little is unresolved that the `chance` or `mean` needs no refining.

    Incomplete odds with only one outcome are never sharp, since another outcome may be in the unresolved
    part.
    """
    if is_chance and tally.chance is not None:
        rarer = min(tally.chance, 1 - tally.chance - tally.unresolved)
        return tally.unresolved * 10**6 <= rarer**2
    return not tally.unresolved or 0 < tail(tally).share * 10**9 <= 1


def _simplest_between(least: Fraction, most: Fraction, near: Fraction) -> Fraction:
    """The fraction from `least` to `most` with the smallest denominator, found by continued fractions.

    If several integers lie in that range, the result is the integer nearest to `near`.
    """
    if least == most:
        return near
    if least <= round(near) <= most:
        return Fraction(round(near))
    wholes = []
    while math.ceil(least) > most:
        wholes.append(whole := math.floor(least))
        least, most = 1 / (most - whole), 1 / (least - whole)
    found = Fraction(math.ceil(least))
    for whole in reversed(wholes):
        found = whole + 1 / found
    return found


_FIRST_DEPTH = 8
_TIMES_HANDLED = 3  # an outcome is converted, sorted and printed
_FINEST = -4000.0  # the power of two that stands in for a tolerance of 0
FOR_WORTHS = Fraction(1, 10**9)
_TOO_FINE = Fraction(1, 10**70)  # below this tolerance, an option's unsettled mean is an error
_DEEPEST_ON_THE_STACK = 6

_Question = tuple[ir.OddsQuery, tuple[Value, ...]]  # a `chance` or `mean`, and the values of its free slots


def odds_of(
    main: ir.Procedure,
    limits: Limits,
    variables: Mapping[str, Any],
    *,
    inputs_roll: bool,
    progress: Progress | None = None,
    need: Need = PLAIN,
    spare: list[Walker] | None = None,
) -> Callable[[Fraction], Dist]:
    """Returns a function that gives a program's odds at any tolerance. All its calls share one `odds` limit.

    The outcomes hold only what `need` reads, and their unread parts are 0 or empty. A sweep passes the same
    `spare` list for each of a program's cells. The cells then reuse one walker, with the cached results that
    do not depend on the variables.
    """
    may_share = spare is not None and not inputs_roll
    walker = spare.pop() if spare and may_share else None

    def within(tolerance: Fraction) -> Dist:
        nonlocal walker, may_share
        if walker is None:
            walker = Walker(Demand(Bodies(timed(Budget)(limits, {}, progress), inputs_roll)), visit)
        dist = odds_with(walker, tolerance)
        budget = walker.budget
        is_plain = not (budget.trimmed or budget.numerals or budget.hides_inputs or walker.recursion.endless)
        if spare is not None and may_share and is_plain and budget.spent_before < budget.left // 4:
            spare.append(walker)
            walker = None
        may_share = False
        return dist

    def odds_with(walker: Walker, tolerance: Fraction) -> Dist:
        budget = walker.budget
        if budget.variables is not variables:
            stop_if_cancelled()
            budget.spent_before += budget.renew()
            budget.variables, budget.remembered, budget.figure = variables, None, Figures(walker.bodies).of
            walker.forget_inputs()
        dist = refine(walker, lambda: walker.part(walker.demand.body(main, (), need), {}), tolerance, main)
        return _finished(
            budget, dist if need == PLAIN else mapped(budget, dist, _unsummarised, costs.SMALL_OBJECT)
        )

    return within


def _unsummarised(value: Value) -> Value:
    if type(value) is Record and not {int, Truth, str, tuple}.issuperset(map(type, value.values())):
        return Record([(name, _unsummarised(field)) for name, field in value.items()])
    return (value.total if value.kind == "dice" else ()) if type(value) is Summary else value


def judge(condition: ir.Procedure, limits: Limits) -> Callable[[Mapping[str, Any]], bool]:
    """Returns a function that tests a dice-free condition on variables. All calls share one `odds` limit."""
    budget = timed(Budget)(limits, {}, None)
    bodies = Bodies(budget, False)

    def holds_under(variables: Mapping[str, Any]) -> bool:
        evaluate, cost = bodies.pure(bodies.entry(condition))
        budget.variables, budget.remembered, budget.figure = variables, None, Figures(bodies).of
        budget.charge(cost + costs.SMALL_OBJECT)
        return holds(evaluate({}, budget))

    return holds_under


class _TooDeep(Exception):
    """Unwinds Python's stack, so that the innermost `chance` or `mean` can restart on a shallow stack."""


class Figures:
    """Works out and remembers each `chance` and `mean`.

    One figure may depend on another, as the value of a game depends on the value of its next turn. The outer
    figure's walker is still running at that point, so each level of nesting has its own walker.
    """

    def __init__(self, bodies: Bodies) -> None:
        self._bodies, self._budget = bodies, bodies.budget
        self._known: dict[_Question, Value] = {}
        self._open: dict[_Question, None] = {}  # outermost first
        self._walkers: list[Walker] = []
        self._level = 0

    def of(self, node: ir.OddsQuery, frame: Mapping[int, Value] | list[Value]) -> Value:
        budget = self._budget
        read = frame.__getitem__ if isinstance(frame, list) else frame.get
        values = tuple(map(read, ir.free_slots(node)))
        budget.charge(costs.SMALL_OBJECT + sum(map(_size, values)))
        question = node, values
        if (known := self._known.get(question)) is not None:
            return known
        try:
            if question in self._open:
                raise RollError(f"This `{node.word}` is defined in terms of itself.", code="invalid")
            if len(self._open) >= budget.limits.calls:
                raise exceeded(budget.limits, "calls")
            self._open[question] = None
            if self._level >= _DEEPEST_ON_THE_STACK:
                raise _TooDeep
            return self._innermost() if self._level else self._outermost()
        except DiceError as error:
            raise error.at(node.span) from error.__cause__

    def _outermost(self) -> Value:
        try:
            while self._open:
                try:
                    figure = self._innermost()
                except _TooDeep:
                    self._walkers.clear()  # they were stopped in mid-walk
            return figure
        finally:
            self._open.clear()

    def _innermost(self) -> Value:
        node, values = question = next(reversed(self._open))
        budget, need = self._budget, ODDS_QUERIES[node.word]
        names = dict(zip(ir.free_slots(node), values, strict=True))
        budget.charge(costs.CALL)
        if len(self._walkers) == self._level:
            self._walkers.append(Walker(Demand(self._bodies), visit))
        walker, around = self._walkers[self._level], (budget.precision, budget.rolling, budget.calls)

        def within(tolerance: Fraction) -> Tally:
            dist = refine(
                walker, lambda: walker.part(walker.demand.site(node.operand, need), names), tolerance, node
            )
            return Tally(_finished(budget, dist).weights, dist.denominator)

        self._level += 1
        try:
            found = figure_of(budget, node, within)
        except DiceError:
            del self._open[question]
            raise
        finally:
            self._level -= 1
            budget.precision, budget.rolling, budget.calls = around
        del self._open[question]
        figure = self._known[question] = bounded(budget, simplest(found))
        return figure


def _size(value: Value) -> int:
    """The steps that it takes to hash and compare `value`."""
    if isinstance(value, (tuple, Record)):
        return costs.LOOKUP + sum(map(_size, value.values() if type(value) is Record else value))
    return costs.ROW + value.size if type(value) is Dice else costs.MEMBER


def _finished(budget: Budget, dist: Dist) -> Dist:
    """Charges for converting, sorting and printing the outcomes of `dist`, and returns `dist`."""
    budget.charge(costs.showing(len(dist.weights), dist.bits))
    left = budget.left
    for value in dist.weights:
        if type(value) is not int or abs(value) > budget.small:
            charge_for_size(budget, value)
            if budget.read_containers:
                to_plain(value)  # fails if a field from the host is not a valid dicelang value
    budget.charge((_TIMES_HANDLED - 1) * (left - budget.left))
    return dist


def _log2(chance: Fraction) -> float:
    return math.log2(chance.numerator) - math.log2(chance.denominator)


@collector_paused()
def refine(walker: Walker, walk: Callable[[], Walk[Dist]], tolerance: Fraction, asked: object) -> Dist:
    """Repeats `walk` with more precision and depth until at most `tolerance` is unresolved.

    `asked` identifies the question. A question whose recursion had to be cut off is remembered, so that it
    starts with a depth limit the next time.
    """
    budget, recursion = walker.budget, walker.recursion
    wanted = _log2(tolerance) if tolerance else _FINEST
    budget.precision = max(0, math.ceil(-wanted)) + 2
    depth, earlier = _FIRST_DEPTH if asked in recursion.endless else math.inf, None
    while True:
        recursion.restart(depth)
        budget.rolling, walker.doubt = (), None
        try:
            dist: Dist = drive(walk())
        except NoTailCall:
            walker.puts_off = False
            continue
        except FacesMustDiffer:
            walker.project.merges_faces = False
            walker.forget()
            continue
        except (Endless, LimitError) as stop:
            # A limit met far down a recursion may lie on a path too rare to matter.
            if isinstance(stop, LimitError) and (recursion.failed_at <= _FIRST_DEPTH or budget.left <= 0):
                raise
            recursion.endless.add(asked)
            depth = _FIRST_DEPTH
            continue
        if dist.mass == dist.denominator and not walker.doubt:
            return dist
        unresolved = Fraction(dist.denominator - dist.mass, dist.denominator)
        if walker.chose and tolerance > FOR_WORTHS:
            tolerance, wanted = FOR_WORTHS, _log2(FOR_WORTHS)
        if unresolved <= tolerance:
            # A mean never settles near a cut-off, so a doubt counts only for an almost resolved option.
            if not walker.doubt or walker.doubt[0] > 1000 * tolerance:
                return dist
            walker.forget()
            if tolerance < _TOO_FINE:
                raise unsettled(walker.doubt[1])
            return refine(walker, walk, min(tolerance, FOR_WORTHS) ** 2, asked)
        budget.charge(costs.ANOTHER_PASS)
        missing = _log2(unresolved) - wanted
        if budget.trimmed:
            budget.precision += 4 if recursion.cuts else math.ceil(missing) + 2
            walker.forget()
        if recursion.cuts:
            depth, earlier = _deeper(int(depth), missing, earlier), (int(depth), missing)


def _deeper(depth: int, missing: float, earlier: tuple[int, float] | None) -> int:
    """The next depth to try. The unresolved probability usually shrinks by a constant factor per level."""
    if earlier is None or earlier[1] - missing < 0.01:
        return 2 * depth
    per_level = (earlier[1] - missing) / (depth - earlier[0])
    return depth + max(4, min(math.ceil((missing + 1) / per_level), 7 * depth))


class BestPlay:
    def __init__(self, bodies: Bodies) -> None:
        self._walker, self._budget = Walker(Demand(bodies), visit), bodies.budget
        self._worths: dict[tuple[Value, ...], Worth] = {}

    def advice(self, node: ir.Choose, names: dict[int, Value], options: Sequence[Value]) -> Advice:
        """Each option's worth, and the best option. `names` has the values that `node.rest` reads."""
        worths: list[Worth | None] = []
        fault, best = None, None
        try:
            check_played_for(node)
            reads = self._walker.demand.site(node.rest, goal_of(node)).uses
            reads = {slot: ALL if has_deferred(need) else need for slot, need in reads.items()}
            read = {slot: self._walker.project[reads.get(slot, NOTHING)](names[slot]) for slot in names}
            project = self._walker.project[reads.get(node.slot, NOTHING)]
            for option in options:
                try:
                    worths.append(self._worth(node, read | {node.slot: project(option)}))
                except DiceError as error:
                    fault = fault or error
                    worths.append(None)
                    self._budget.charge(costs.CALL)
            best = None if fault else best_of(node, [worth for worth in worths if worth])
        except DiceError as error:
            fault = fault or error
        figures: list[Fraction | None] = [worth and worth.figure for worth in worths]
        figures += [None] * (len(options) - len(figures))
        is_chance = any(worth and worth.is_chance for worth in worths)
        return Advice(tuple(figures), best, is_chance, fault and fault.at(node.span))

    def _worth(self, node: ir.Choose, frame: dict[int, Value]) -> Worth:
        walker, key = self._walker, (node, *frame.values())
        self._budget.charge(costs.SMALL_OBJECT + costs.LOOKUP * len(key))
        if key not in self._worths:
            self._budget.charge(costs.CALL)
            found: list[Worth] = []

            def walk() -> "Walk[Dist]":
                try:
                    dist = yield from walker.part(walker.demand.site(node.rest, goal_of(node)), frame)
                except DiceError as error:
                    raise may_fail(error) from error.__cause__
                found.append(worth_of(walker, node, dist))
                return dist

            refine(walker, walk, FOR_WORTHS, node)
            self._worths[key] = found[-1]
        return self._worths[key]
