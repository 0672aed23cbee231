"""Turns a program and its variables into `Odds`: exactly or by simulation, given a condition, for a field."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from fractions import Fraction
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple, Self

from .. import ir
from ..builtins.dice import Dice
from ..deadline import attempt, stop_if_cancelled, time_limit
from ..errors import CheckError, DiceError, LimitError, RollError, did_you_mean, quote
from ..escaping import StyleName, shorten
from ..host_values import fraction_text, native, to_json
from ..limits import Limits, Meter, OddsOptions, Progress, exceeded, stack_exceeded, within_stack
from ..loader import check_alone
from ..probability.needs import PLAIN, Need, of_field, union_of
from ..probability.solver import judge, odds_of
from ..render import Renderable
from ..render.rows import OddsView, Series, outcome_rows
from ..render.tables import render_chart
from ..runtime.random import UNSEEDED, choose_source, drawing_ahead
from ..tally import VAGUE, Tally, _field_of, _regrouped, among, finer_tolerances, unsettled
from ..values import Record, Truth, Value, charge_for_size, literal, parts_in
from .inputs import inputs_roll, named_texts, reads, refuse_misleading, snapshot
from .result import dice_as_totals
from .run import Variables, checked_variables, evaluate, new_run


class Odds(Tally, Renderable):
    """The chance of each outcome: exact, or estimated from `rolls` rolls."""

    # Solves the program again for a narrower `Focus`. It is set only if some probability is unresolved, and
    # is not pickled.
    _solve_again: "Callable[..., Odds] | None" = None

    @within_stack
    def given(self, condition: str) -> "Odds":
        """The odds among the outcomes for which a condition holds.

        The condition can read the outcome as `value`, and the fields of a record by their names.
        """
        focus = Focus(Condition(condition, Limits()), None)
        narrowed: Odds = focus.applied(self)
        if self._solve_again:
            if narrowed.unresolved > VAGUE * self.unresolved or unsettled(narrowed):
                return self._solve_again(focus)
            narrowed._solve_again = partial(self._solve_again, focus)
        return narrowed

    def field(self, name: str) -> Self:
        """The odds of one field of a record. Dots reach into inner records."""
        odds = super().field(name)
        odds._solve_again = self._solve_again and partial(self._solve_again, Focus(None, name))
        return odds

    @within_stack
    def rows(self) -> list[dict[str, Any]]:
        """For a data frame: each outcome's `value`, or a record's fields, and its `probability`."""
        return outcome_rows(self)

    def render(self, style: StyleName = "text", width: int = 80, max_length: int | None = None) -> str:
        """A chart as `"text"` (plain ASCII), `"ansi"`, `"markdown"` or `"html"`, within `max_length`."""
        return render_chart(self, style, native(width), native(max_length))

    @within_stack
    def plot(self, ax: Any = None, view: OddsView = "exactly", title: str | None = None) -> Any:
        """Draws the chances on the matplotlib `Axes` `ax`, or on a new `Axes`, and returns the `Axes`."""
        from ..render.plot import plot_odds

        return plot_odds([Series("", {}, self)], ax, view, title)

    @within_stack
    def to_dict(self) -> dict[str, Any]:
        """The odds as JSON values, with probabilities as exact strings."""
        chance, mean, stdev = self.chance, self.mean, self.stdev
        described: dict[str, Any] = {
            "exact": self._exact,
            "outcomes": [{"value": to_json(v), "probability": fraction_text(p)} for v, p in self._chances],
            "unresolved": fraction_text(self.unresolved),
            "chance": None if chance is None else fraction_text(chance),
            "mean": None if mean is None else float(mean) if abs(mean) < 1e300 else round(mean),
            "stdev": None if stdev == math.inf else stdev,
            "warnings": [str.__str__(warning) for warning in self.warnings],
        }
        if not self._exact:
            described["rolls"] = self.rolls
            described["interval"] = None if chance is None else [*self.interval(chance)]
        return described

    def __repr__(self) -> str:
        return f"<Odds: {len(self._weights):,} outcomes, {'exact' if self._exact else 'estimated'}>"

    @within_stack
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Odds) or self._exact != other._exact:
            return False
        theirs = [(literal(self._field_order.applied(v)), chance) for v, chance in other._chances]
        return [(literal(v), chance) for v, chance in self._chances] == theirs

    def __hash__(self) -> int:
        return hash(tuple([chance for _, chance in self._chances]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Odds, tuple(self._arguments().values())


_Test = Callable[[Value], bool]
_OUTCOME = "value"
_MOST_DOTS = 4  # a longer field path is cut to this length, and the value there is read whole


class Condition:
    """A program without dice that tests each outcome. It sees no variable, ruleset or host function."""

    def __init__(self, text: str, limits: Limits) -> None:
        module = check_alone(text, limits)
        self._main, self._limits, self._span = module.main, limits, module.script.span
        self.warnings = tuple(module.warnings.values())
        if not module.has_value:
            raise CheckError("There is no condition.", self._span, "Write one such as `value >= 10`.")
        if self._main.rolls:
            hint = "To ask about another roll, make it a field of the outcome."
            raise CheckError("A condition cannot roll dice or make a choice.", self._span, hint)
        self.paths = {(node.name, *node.path) for node in reads(self._main)}
        self._names = sorted({path[0] for path in self.paths})

    @within_stack
    def applied(self, odds: Tally, passes: _Test | None = None) -> Any:
        if {Truth} == set(map(type, odds._weights)) and self._main.body and _has_numbers(self._main.body):
            message = "The `value` of a comparison is true or false, so it cannot be compared with a number."
            hint = (
                "To keep the number that was rolled, write the check as `2d6 vs 8`, "
                "or as `let r = 3d6; {total: r, success: r <= 12}`."
            )
            raise CheckError(message, self._span, hint, code="wrong_kind")
        narrowed = among(odds, passes or self.test(), self.warnings)
        if narrowed is None:
            raise self._never_holds(odds)
        return narrowed

    def test(self) -> _Test:
        """Returns a memoized predicate on outcomes. All calls of the predicate share one `odds` limit."""
        holds, known = judge(self._main, self._limits), dict[Value, bool]()

        def passes(outcome: Value) -> bool:
            seen = Record(self._seen(outcome))
            if seen not in known:
                try:
                    known[seen] = holds(seen)
                except DiceError as error:
                    raise self._explained(error, outcome, seen) from error.__cause__
            return known[seen]

        return passes

    def _seen(self, outcome: Value) -> Iterator[tuple[str, Value]]:
        for name in self._names:
            if type(outcome) is Record and name in outcome:
                yield name, outcome[name]
            elif name == _OUTCOME:
                yield name, outcome

    def _explained(self, error: DiceError, outcome: Value, seen: Record) -> DiceError:
        if isinstance(error, LimitError) and error.limit == "odds":
            error.hint = "It is the condition that takes them, so simplify it."
        if error.code != "missing_variable":
            facts = [f"{quote(name)} is {shorten(literal(value), 60)}" for name, value in seen.items()]
            error.at(self._span)
            # A record's unread fields may hold placeholders, so the hint must not show the record.
            whole = type(seen.get(_OUTCOME)) is Record
            return error.add_hint(f"It happens when {' and '.join(facts)}.") if facts and not whole else error
        names = [_OUTCOME, *(outcome if type(outcome) is Record else ())]
        hint = (
            did_you_mean(error.variable, names)
            or f"A condition sees {', '.join(map(quote, names[:12]))}, and no variable."
        )
        message = f"Not every outcome has a field {quote(error.variable)}."
        return CheckError(message, error.span, hint, code="not_found")

    def _never_holds(self, odds: Tally) -> RollError:
        if not odds.exact:
            message = f"This condition holds in none of the {odds.rolls:,} rolls."
            return RollError(message, self._span, "If it is only rare, ask for more rolls.")
        if odds.unresolved:
            message = "This condition holds for none of the outcomes that were worked out."
            return RollError(message, self._span, "If it is only very rare, ask for a smaller tolerance.")
        return RollError("This condition never holds.", self._span)


def _has_numbers(node: ir.Expression) -> bool:
    return node.kind in ("number", "list") or any(map(_has_numbers, ir.children(node)))


_cached_condition = lru_cache(maxsize=16)(Condition)  # a sweep asks for the same condition many times


class Focus(NamedTuple):
    """Narrows odds to the outcomes for which `condition` holds, and then to one `field` of each outcome."""

    condition: Condition | None
    field: str | None

    def need(self, figures_only: bool = False) -> Need:
        """The parts of an outcome that the odds engine must work out."""
        of_result = Need(number=True, truth=True) if figures_only else PLAIN
        # A host's record may have a field with a dot in its name, or one called `value`.
        fields = [()] if self.field is None else [(self.field,), tuple(self.field.split("."))]
        read = [*self.condition.paths] if self.condition else []
        read += [path[1:] for path in read if path[0] == _OUTCOME]
        needs = [_need_at(path, of_result) for path in fields] + [_need_at(path, PLAIN) for path in read]
        return PLAIN if PLAIN in needs else union_of(needs)

    def applied(self, odds: Odds, passes: _Test | None = None) -> Odds:
        odds = self.condition.applied(odds, passes) if self.condition else odds
        return odds if self.field is None else odds.field(self.field)


def _need_at(path: tuple[str, ...], need: Need) -> Need:
    need = need if len(path) <= _MOST_DOTS else PLAIN
    for name in reversed(path[:_MOST_DOTS]):
        need = of_field(name, need)
    return need


class Cell(NamedTuple):
    """The position of one cell in a sweep.

    `left` counts the cells that remain, including this cell, and `of` counts all the cells. `spare` holds the
    solver state that one cell passes to the next.
    """

    left: int = 1
    of: int = 1
    spare: list[Any] | None = None


_ALONE = Cell()
_FOR_ESTIMATES = 0.25  # the fraction of a timeout that is reserved for estimates
_FOR_ROLLING = 0.65  # the fraction of an estimate's time spent rolling; the rest is for sorting outcomes
_FEWEST_ROLLS = 20  # fewer rolls would tell nothing, so a timeout before this many is an error


def find_odds(
    program: Any,
    options: OddsOptions,
    variables: Variables | None = None,
    timeout: float | None = None,
    working: Progress | None = None,
    rolling: Progress | None = None,
    cell: Cell = _ALONE,
) -> Odds:
    """A `Program`'s odds. `working` gets the progress of exact odds, and `rolling` that of an estimate."""
    variables, given, span = checked_variables(variables), options.given, program.script.span
    try:
        with time_limit(timeout, span):
            if not isinstance(options.field, str | None):
                raise TypeError("field must be a field's name")
            compile = _cached_condition if type(given) is str else Condition
            focus = Focus(None if given is None else compile(given, program._limits), options.field)
            if not options.estimate:
                return _exact(program, variables, options, working, focus, spare=cell.spare)
            if options.exact:
                try:
                    with attempt(sparing=_FOR_ESTIMATES * cell.left / cell.of):
                        return _exact(program, variables, options, working, focus, spare=cell.spare)
                except LimitError as error:
                    if error.limit != "odds":
                        raise
            share = _FOR_ROLLING / cell.left if options.exact else None
            return _simulate(program, variables, options, rolling, focus, share)
    except DiceError as error:
        error.at(span)
        raise
    except RecursionError:
        raise stack_exceeded(span) from None


def _exact(
    program: Any,
    variables: Variables,
    options: OddsOptions,
    progress: Progress | None,
    *focuses: Focus,
    spare: list[Any] | None = None,
) -> Odds:
    """Computes the exact odds, and applies the `focuses` to them in order."""
    main, limits, need = program._main, program._limits, focuses[0].need(options.figures_only)
    rolls = inputs_roll([main], variables, limits)
    if rolls:
        refuse_misleading(main, variables, limits)
    solve = odds_of(main, limits, variables, inputs_roll=rolls, progress=progress, need=need, spare=spare)

    def within(tolerance: Fraction) -> tuple[Odds, Fraction]:
        """Returns the focused odds, and the probability that was unresolved before any condition."""
        dist = solve(tolerance)
        weights, (first, *later) = dist.weights, focuses
        # Select the field first, since sorting the outcomes with all their fields is slow.
        if first.condition is None and first.field is not None:
            weights, first = _regrouped(weights, partial(_field_of, first.field)), Focus(None, None)
        name = None if first.field else focuses[0].field
        odds = whole = _as_odds(program, variables, weights, dist.denominator, exact=True, field=name)
        for focus in (first, *later):
            odds = focus.applied(odds)
        return odds, whole.unresolved

    tolerance = _checked(native(options.tolerance))
    odds, before = within(tolerance)
    if not before:
        return odds
    finer = None
    try:
        if odds.unresolved > tolerance * VAGUE:
            # A rare condition magnifies what is unresolved, so the tolerance shrinks in proportion.
            tolerance *= before / odds.unresolved - before
            odds = within(tolerance)[0]
        earlier = unsettled(odds)
        for closer in finer_tolerances(tolerance):
            if not earlier:
                break
            finer = within(closer)[0]
            now = unsettled(finer)
            earlier = {key: t for key, t in now.items() if key in earlier and t.is_fading(earlier[key])}
    except LimitError as error:
        if error.limit == "timeout":
            raise
    odds = odds._changed(finer=finer) if finer else odds
    odds._solve_again = partial(_exact, program, snapshot(main, variables, limits), options, None, *focuses)
    return odds


def _as_odds(
    program: Any,
    variables: Variables,
    weights: Mapping[Value, int],
    total: int,
    exact: bool,
    field: str | None = None,
) -> Odds:
    texts = set() if {int}.issuperset(map(type, weights)) else set(parts_in(tuple(weights), str))
    named = filter(texts.__contains__, named_texts(program._main, variables)) if len(texts) > 1 else ()
    return Odds(
        weights, total, exact, program.warnings, tuple(dict.fromkeys(named)), None, program._limits, field
    )


@lru_cache(maxsize=4, typed=True)
def _checked(tolerance: float | Fraction) -> Fraction:
    if isinstance(tolerance, bool) or not 0 <= tolerance < 1:
        raise ValueError("tolerance must be at least 0, and below 1")
    # A float's printed decimal value and its exact binary value may differ, so use the smaller of the two.
    return min(Fraction(tolerance), Fraction(str(tolerance)))


_STEPS_BETWEEN_REPORTS = 200_000
_FLAT = frozenset({int, str, Truth})


class _Memory(Meter):
    """Charges the outcomes that a simulation holds to the `odds` limit."""

    def run_out(self) -> None:
        error = exceeded(self.limits, "odds")
        error.hint = "There are too many different outcomes to hold. Ask for fewer rolls, or for one field."
        raise error


def _key(value: Value) -> Value:
    """A dictionary key for an outcome, which is quicker to hash and compare than the outcome."""
    kind = type(value)
    if kind is not Record and kind is not tuple:
        return value.total if kind is Dice else value
    parts = value.values() if kind is Record else value
    if not _FLAT.issuperset(map(type, parts)):
        parts = [part if type(part) in _FLAT else _key(part) for part in parts]
    return (Record, *value, *parts) if kind is Record else tuple(parts)


def _simulate(
    program: Any,
    variables: Variables,
    options: OddsOptions,
    progress: Progress | None,
    focus: Focus,
    share: float | None,
) -> Odds:
    """Rolls many times and counts each outcome.

    If `share` is given, stops after that share of the time left.
    """
    main, limits, read = program._main, program._limits, {name for name, _ in focus.need().fields}
    rolls, max_steps = native(options.rolls), native(options.max_steps)
    if type(rolls) is not int or rolls < 1:
        raise ValueError("rolls must be a whole number, 1 or more")
    source = drawing_ahead(choose_source(options.seed, None) or UNSEEDED)
    memory = _Memory(limits, max(limits.odds, Limits().odds))
    counts: dict[Value, int] = {}
    outcomes: list[Value] = []
    hashes: dict[int, int] = {}
    run = new_run(limits, variables, source, (main,), "simulate", clocked=True)
    passes = focus.condition.test() if focus.condition else None

    def each_roll() -> Iterator[None]:
        spent = next_report = 0
        for done in range(rolls):
            if spent >= next_report:
                if done and max_steps is not None and spent >= max_steps:
                    break
                stop_if_cancelled()
                if progress:
                    progress(done, rolls)
                next_report = spent + min(_STEPS_BETWEEN_REPORTS, max_steps or _STEPS_BETWEEN_REPORTS)
            run.steps, run.faces, run.choices = limits.steps, [], ()
            try:
                value = evaluate(run, main)
                if read and type(value) is Record:  # blanking the unread fields leaves fewer outcomes to hold
                    value = Record([(name, field if name in read else 0) for name, field in value.items()])
                key = value if type(value) is int else _key(value)
                if key in counts:
                    counts[key] += 1
                else:
                    outcome = dice_as_totals(value)
                    # Test the outcome now, so that rolling cannot use up the time that the condition needs.
                    if passes and share:
                        # `applied` raises the same error later, with an explanation.
                        with suppress(DiceError):
                            passes(outcome)
                    counts[key] = 1
                    crowd = hashes[hash(key)] = hashes.get(hash(key), 0) + 1
                    outcomes.append(outcome)
                    charge_for_size(memory, outcome)
                    memory.charge(max(crowd - 16, 0) * 100)  # outcomes that share a hash are slow to count
            except DiceError as error:
                if run.faces and len(run.faces) <= 30 and run.steps >= 0 <= memory.steps:
                    error.add_hint(f"It happens on the dice {', '.join(map(literal, run.faces))}.")
                raise
            spent += limits.steps - run.steps + 10 + (run.adviser.next_roll() if run.adviser else 0)
            yield

    rolling = each_roll()
    deque(islice(rolling, _FEWEST_ROLLS), maxlen=0)
    with attempt(share) if share else nullcontext():
        deque(rolling, maxlen=0)
    made, weights = sum(counts.values()), dict(zip(outcomes, counts.values(), strict=True))
    if progress:
        progress(made, made)
    return focus.applied(_as_odds(program, variables, weights, made, exact=False), passes)
