"""Defines `Need`: how much of a value is read. Values that agree in all that is read count as one outcome.

A need may depend on other names. In `let r = 20d10; r succ>=target`, the need of `r` is known only once
`target` has a value. Such a need is *deferred*: it holds a small formula over slots. The formula is rewritten
as the analysis carries the need backwards past `let`s and out of calls.
"""

import math
from collections.abc import Callable, Container, Iterable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from .. import ir
from ..builtins.dice import Dice, DieType
from ..builtins.functions import FUNCTIONS
from ..builtins.modifiers import ModifierRun, Plan
from ..builtins.registry import DICE_ALONE, Operation, Reads
from ..errors import DiceError, LimitError, quote
from ..ir import Choose
from ..limits import Meter
from ..source import Span
from ..values import SMALL, Record, Rolled, Truth, Value
from . import costs
from .budget import Budget
from .rewriting import AT_EACH


class Asked(NamedTuple):
    """An operation on a whole list or on dice, with the values of its further arguments."""

    operation: Operation
    others: tuple[Value, ...] = ()

    def apply(self, meter: Meter, value: Value) -> Value:
        return self.operation.run(meter, value, *self.others)


Query = Plan | Asked  # a pure function of a whole list or of dice


class Look(NamedTuple):
    """A query that does not depend on the order of a list, or a comprehension over the list's `sets`."""

    query: Query
    of_sets: bool = False

    @property
    def ignores_repeats(self) -> bool:
        if isinstance(self.query, Plan):
            return False
        operation = self.query.operation
        if walk := operation.fold or operation.grouping:
            return not walk.reads_counts
        return operation.picks_highest is not None or operation.reads[0] in (Reads.SEARCHED, Reads.KIND)


# This look reads no member. It keeps a set of looks from being empty, which means "anything may be read".
NO_MEMBER = Look(Asked(FUNCTIONS["kind"]))


class Order(IntEnum):
    """How much the order of members matters."""

    FREE = 0
    TIES = 1  # only between members of equal rank
    LATER_TIES = 2  # only between members that have equal rank after a later change of ranks
    FULL = 3


class Reason(frozenset[None]):
    """The source span of the read that needs every member, for use in error hints.

    A `Reason` is an empty set, so all reasons are equal and never make two needs differ.
    """

    span: Span | None = None


UNBOUNDED = (-math.inf, math.inf)


class Need(NamedTuple):
    """How much of a value is read.

    A list or dice can be replaced by the answers to `queries`, unless `listed` or `whole` is set.

    `each`, `order`, `summed` and `dropped` cover all that is read of the members, by the queries too.

    Members are often listed only to be moved into other lists. If so, `looks` has the queries that those
    lists are read by, and faces that none of these queries tells apart count as one face.
    """

    number: bool = False  # the value as a number or a text
    truth: bool = False
    kind: bool = False
    plain: bool = False  # the whole value, except that dice are read only as their total
    whole: bool = False  # each die itself
    listed: bool = False
    dropped: bool = False  # the dice that were not kept
    summed: bool = False  # the members are added up, so their order matters unless the addition commutes
    as_list: bool = False  # a list must remain a list, as `+` requires, though dice may still be summarised
    options: bool = False  # the list is read only as a choice's options, so repeated members may go
    order: Order = Order.FREE
    each: "Need | None" = None
    fields: "frozenset[tuple[str, Need]]" = frozenset()
    queries: "frozenset[tuple[Query, Need]]" = frozenset()  # each query with the need of its answer
    deferred: frozenset[Any] = frozenset()  # parts that depend on other names; each is a `Deferred`
    looks: frozenset[Look] = frozenset()
    takes_list: bool = False  # with `whole`: plain dice may be replaced by a list of their faces
    # With `number`: the number is only compared with constants, so it may be clamped to this range.
    bounds: tuple[float, float] = UNBOUNDED
    reason: Reason = Reason()

    @property
    def keeps_lists(self) -> bool:
        """Whether a list keeps its members, and is not cut down to its answers."""
        return self.listed or self.plain or self.whole or self.as_list

    @property
    def tells_dice(self) -> bool:
        """Whether the reads can distinguish dice from a plain list of the dice's values."""
        if self.number or self.truth or self.kind or self.plain or self.whole or self.deferred:
            return True
        return self.has_fields or not all([members_answer(query) for query, _ in self.queries])

    @property
    def has_fields(self) -> bool:
        """Whether fields are read, other than those that stand in for a number under `max` or `min`."""
        return self.fields not in (NOTHING.fields, STAND_INS.fields)

    @property
    def only_members(self) -> bool:
        """Whether dice can be replaced by a sorted list of the value of each die."""
        return self.listed and self.order < Order.FULL and not self.tells_dice

    @property
    def total(self) -> bool:
        """Whether the total of dice is read."""
        return self.number or self.plain or (self.summed and self.listed)

    @property
    def clamp(self) -> tuple[float, float]:
        """The range that a number, or the total of dice, may be clamped to."""
        return UNBOUNDED if self.plain or self.whole or self.listed else self.bounds

    @property
    def scalar(self) -> bool:
        """Whether dice can be replaced by their total."""
        return not (self.kind or self.whole or self.listed or self.fields or self.queries)


NOTHING = Need()
NUMBER = Need(number=True)
TRUTH = Need(truth=True)
KIND = Need(kind=True)
PLAIN = Need(plain=True)
ALL = Need(whole=True, dropped=True, order=Order.FULL)
STAND_INS = Need(fields=frozenset({("total", NUMBER), ("success", TRUTH)}))  # what `max(x)` reads of a record
# For joined dice, each of these reads gives the sum of its results for the parts.
ADDING_UP = (Reads.SIZE, Reads.SUM, Reads.UNSCORED)
ODDS_QUERIES = {"chance": TRUTH, "mean": NUMBER}

_FLAGS = Need._fields.index("order")
_DEEPEST = 6


def of_field(name: str, need: Need) -> Need:
    return Need(fields=frozenset({(name, need)}))


def goal_of(choice: Choose) -> Need:
    """The need of the value that a choice maximises or minimises."""
    need = Need(number=True, truth=True)
    for name in reversed(choice.goal):
        need = of_field(name, need)
    return need


def members_answer(query: object) -> bool:
    operation = query.operation if isinstance(query, Asked) else query
    return isinstance(operation, Operation) and operation.reads[0] not in DICE_ALONE


def through(query: Query, answer: Need, otherwise: Need) -> Need:
    """The need of a value that is read only through `query`, whose result has the need `answer`.

    `otherwise` is what the query itself reads of the value.
    """
    return otherwise._replace(whole=False, listed=False, queries=frozenset({(query, answer)}))


def _merged(first: frozenset[tuple[Any, Need]], second: frozenset[tuple[Any, Need]]) -> Any:
    if not first or not second:
        return first or second
    merged = dict(first)
    for key, need in second:
        merged[key] = union(merged[key], need) if key in merged else need
    return frozenset(merged.items())


def union(first: Need, second: Need) -> Need:
    if second in (first, NOTHING) or first == ALL:
        return first
    if first == NOTHING or second == ALL:
        return second
    queries, deferred = _merged(first.queries, second.queries), first.deferred | second.deferred
    looks = (first.looks or second.looks) and looks_of(first, second)
    if first.whole or second.whole:
        queries = frozenset()
    elif first.listed or second.listed:
        queries = frozenset([entry for entry in queries if not members_answer(entry[0])])
        deferred = frozenset([part for part in deferred if not members_answer(part.asks)])
    numbers = [need.bounds for need in (first, second) if need.number]
    lows, highs = zip(*numbers or [UNBOUNDED], strict=True)
    return Need._make(
        [
            *map(bool.__or__, first[:_FLAGS], second[:_FLAGS]),  # type: ignore[arg-type]
            max(first.order, second.order),
            union(first.each, second.each) if first.each and second.each else first.each or second.each,
            _merged(first.fields, second.fields),
            queries,
            deferred,
            looks,
            (first.takes_list or second.takes_list)
            and all([n.takes_list or not n.tells_dice for n in (first, second)]),
            (min(lows), max(highs)),
            first.reason if first.reason.span else second.reason,
        ]
    )


def looks_of(*needs: Need) -> frozenset[Look]:
    """The looks by which the needs read members, or an empty set if members are also read in other ways."""
    looks = {NO_MEMBER}
    for need in needs:
        is_opaque = need.number or need.plain or need.dropped or need.has_fields or has_deferred(need)
        if is_opaque or ((need.listed or need.whole) and not need.looks):
            return frozenset()
        looks |= need.looks
        for query, answer in need.queries:
            if isinstance(query, Plan):
                if query.remaps or query.selections or not (query.scoring and answer.scalar):
                    return frozenset()
            elif query.operation is FUNCTIONS["sets"]:
                by_fields = answer.each and answer.each._replace(fields=frozenset()) == NOTHING
                if answer.keeps_lists or not (by_fields and all([_is_for(q) for q, _ in answer.queries])):
                    return frozenset()
                looks.update([Look(comprehension, of_sets=True) for comprehension, _ in answer.queries])
                continue
            elif not (
                query.operation.reads[0] is Reads.SIZE or _is_for(query) or Look(query).ignores_repeats
            ):
                return frozenset()
            looks.add(Look(query))
    return frozenset(looks)


def _is_for(query: Query) -> bool:
    return isinstance(query, Asked) and query.operation.name == "for"


def union_of(needs: Iterable[Need]) -> Need:
    total = NOTHING
    for need in needs:
        total = union(total, need)
    return total


def _depth(need: Need) -> int:
    inner = [sub for _, sub in need.fields | need.queries] + [part.answer for part in need.deferred]
    return 1 + max(map(_depth, [*inner, need.each] if need.each else inner), default=0)


def widened(need: Need) -> Need:
    """Limits the depth of a need, which recursion could otherwise increase without bound.

    First, queries that can be answered from the members are replaced by listing the members. If the need is
    still too deep, it becomes `ALL`.
    """
    if not (need.each or need.fields or need.queries or need.deferred):
        return need
    if _depth(need) > _DEEPEST:
        need = union(need, Need(listed=True, each=NOTHING))
    return ALL if _depth(need) > _DEEPEST else need


def order_under(plan: Plan, result: Need) -> Order:
    """How much the order of dice matters, if `plan` is applied. `result` is the modified dice's need."""
    order = max(result.order, Order.TIES if plan.selections else Order.FREE)
    if plan.scoring and order == Order.LATER_TIES:
        return Order.FULL  # dice that come to tie may differ in their scores
    if order == Order.FREE or not (plan.remaps or plan.triggers):
        return order
    chains = plan.pooled or not all(trigger.effect.strikes for trigger in plan.triggers)
    if plan.triggers and chains and (plan.scoring or not result.scalar):
        return Order.FULL
    return max(order, Order.LATER_TIES)


def every_die(result: Need, order: Order) -> Need:
    """The need of dice that modifiers will still be applied to. `result` is the need of the modified dice."""
    return Need(whole=True, dropped=result.dropped, summed=result.summed, order=order, each=NUMBER)


def as_members(need: Need) -> Need:
    """Restates the need of a list as a need of its members alone, with no queries."""
    each = ALL if need.whole else union(need.each or NOTHING, PLAIN if need.plain else NOTHING)
    order = Order.FULL if need.plain else need.order
    return Need(listed=True, summed=need.summed, order=order, each=each)


def field_need(need: Need, name: str, stands_in: bool) -> Need:
    """The need of the field `name` of a record that has `need`.

    `stands_in` says that the record can be used as a number. Any other record is added up field by field, so
    reading it as a number reads every field as a number.
    """
    if need.whole:
        return ALL
    parts = [sub for field, sub in need.fields if field == name]
    if need.plain:
        parts.append(PLAIN)
    if need.number and (not stands_in or name == "total"):
        parts.append(Need(number=True, as_list=need.as_list and not stands_in))
    if need.truth and name == "success":
        parts.append(TRUTH)
    return union_of(parts)


def of_number_fields(need: Need, names: Container[str]) -> Need:
    """Narrows the need of a record with these field names, for use on its numeric fields.

    Adding numbers cannot fail, so a numeric field matters only if that field of the sum is read.
    """
    return need if "total" in names or "success" in names else need._replace(number=False)


def adds_up(need: Need) -> bool:
    """Whether each read of joined dice equals the sum of the same read of each part."""
    return not (need.whole or need.listed or need.deferred or need.fields) and all(
        not query.selections and adds_up(answer)
        if isinstance(query, Plan)
        else query.operation.reads[0] in ADDING_UP
        for query, answer in need.queries
    )


def unclamped(need: Need) -> Need:
    """The need of a part of a total. A part may not be clamped, even if the total may."""
    return need._replace(bounds=UNBOUNDED, queries=frozenset([(q, unclamped(n)) for q, n in need.queries]))


class MergeStruckFaces(Operation):
    """Replaces every face that `plan` rerolls by the lowest such face, since `plan` treats them all alike."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        super().__init__("merge", self._run, (Reads.DICE,), "dice")

    @staticmethod
    def helps(plan: Plan) -> bool:
        return not plan.pooled and len(plan.triggers) == 1 and plan.triggers[0].effect.strikes

    def stand_in(self, face: Value, die: DieType) -> Value:
        """The lowest face that the plan strikes out, if it strikes out `face`; otherwise `face` itself.

        The signature is that of a remap function, so that the method can be used in `Remaps`.
        """
        (trigger,) = self.plan.triggers
        if die.shows != "number" or die.sides > 100 or not trigger.fires(die, face):
            return face
        return min([other for other in die.faces if trigger.fires(die, other)], default=face)

    def _run(self, meter: Meter, dice: Value) -> Value:
        if type(dice) is not Dice:
            return dice
        meter.charge(costs.ROW * dice.size)
        rows = [
            row._replace(standing=(self.stand_in(row.standing[0], row.die),))
            if row.kept and len(row.standing) == 1 and row.die.listed != ()
            else row
            for row in dice.rows()
        ]
        return Dice.of_rows(rows, dice.scorings is not None).add_up()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MergeStruckFaces) and self.plan.triggers == other.plan.triggers

    def __hash__(self) -> int:
        return hash(self.plan.triggers)


_LARGEST_FORMULA = 20


class Formula(NamedTuple):
    """A small expression that a deferred need depends on. The meaning of `content` depends on `form`:

    - `"value"`: a constant
    - `"slot"`: a slot number
    - `"closure"`: the compiled closure of a node that reads no slot
    - `"operation"`: an operation to apply to `operands`
    - `"unknown"`: the kind, or `None`, of a value that cannot be known in advance
    """

    form: str
    content: Any
    operands: tuple["Formula", ...] = ()

    @property
    def size(self) -> int:
        return _LARGEST_FORMULA if self.form == "unknown" else 1 + sum([part.size for part in self.operands])

    def value(self, budget: Budget, frame: Mapping[int, Value]) -> Value:
        form, content, operands = self
        if form == "operation":
            return content.run(budget, *[operand.value(budget, frame) for operand in operands])
        return frame[content] if form == "slot" else content({}, budget) if form == "closure" else content


def unknown(kind: str | None) -> Formula:
    return Formula("unknown", kind)


def applied(operation: Operation, operands: tuple[Formula, ...], kind: str | None) -> Formula:
    formula = Formula("operation", operation, operands)
    return unknown(kind) if formula.size > _LARGEST_FORMULA else formula


class Deferred(NamedTuple):
    """A read that waits for the values of `formulas`.

    `asks` is the modifiers or the query that take those values, or `None` for a comparison for equality.
    """

    asks: ModifierRun | Operation | None
    formulas: tuple[Formula, ...]
    answer: Need


def under_plan(plan: Plan, result: Need) -> tuple[Query | None, Need]:
    """For dice that `plan` is applied to: the query to apply first, if any, and the need of the dice."""
    sure = without_deferred(result)
    dice = every_die(sure, order_under(plan, sure))
    if not plan.triggers:
        # Dropping one member leaves nearly all lists distinct, so a summary would only be slower.
        drops_one = [(keeps, size) for keeps, _, size in plan.selections] == [(False, 1)]
        dice = dice._replace(as_list=drops_one and result.listed and not plan.scoring)
        return plan.without_rolls(), through(plan.without_rolls(), result, dice)
    if not MergeStruckFaces.helps(plan):
        return None, dice
    return Asked(MergeStruckFaces(plan)), through(Asked(MergeStruckFaces(plan)), dice, dice)


def compared_with_number(bound: int) -> Need:
    return Need(number=True, bounds=(bound - 1, bound + 1)) if -SMALL < bound < SMALL else NUMBER


def _compared_with(other: Value) -> Need:
    if other is None or type(other) is int:
        return ALL if other is None else compared_with_number(other)
    if type(other) is tuple:
        return Need(plain=True, listed=True, order=Order.FULL, each=union_of(map(_compared_with, other)))
    if type(other) is Record:
        return Need(plain=True, fields=frozenset((name, _compared_with(v)) for name, v in other.items()))
    kind = other.kind if isinstance(other, Rolled) else "truth" if type(other) is Truth else "number"
    return _compared_with_kind(kind)


def _compared_with_kind(kind: str | None) -> Need:
    if kind in ("number", "text", "nothing"):
        return NUMBER
    return {"truth": union(NUMBER, TRUTH), "dice": PLAIN}.get(str(kind), ALL)


def need_for(budget: Budget, part: Deferred) -> Need:
    """The need for `part`.

    The need is exact if all the formulas can be evaluated now. It is the worst case if some formula will
    never be known in advance. Otherwise it stays deferred.
    """
    forms = {formula.form for formula in part.formulas}
    if forms <= {"value", "closure"}:
        return _decided(budget, part, {})
    return _at_worst(part) if "unknown" in forms else Need(deferred=frozenset({part}))


def _at_worst(part: Deferred) -> Need:
    if part.asks is None:
        other = part.formulas[0]
        return _compared_with_kind(other.content if other.form == "unknown" else None)
    if isinstance(part.asks, Operation):
        return Need(whole=True) if part.asks.reads[0] in DICE_ALONE else Need(listed=True, each=NOTHING)
    result, run = without_deferred(part.answer), part.asks
    order = max(result.order, Order.LATER_TIES) if run.ranks or result.order else Order.FREE
    if order and (run.rolls or (run.scores and result.order == Order.LATER_TIES)):  # scores may then tie
        order = Order.FULL
    return every_die(result, order)._replace(
        takes_list=not run.rolls and (result.scalar or not result.tells_dice)
    )


def _decided(budget: Budget, part: Deferred, frame: Mapping[int, Value]) -> Need:
    try:
        values = tuple([formula.value(budget, frame) for formula in part.formulas])
        if part.asks is None:
            return _compared_with(values[0])
        if isinstance(part.asks, ModifierRun):
            return under_plan(part.asks.plan(budget, values), part.answer)[1]
    except LimitError:
        raise
    except DiceError:
        return _at_worst(part)  # the error is reported later, if the program reaches that node
    # Only these arguments are safe in a query. Any other argument may be cut down further before it is used,
    # and the query would then no longer equal the stored query.
    places = part.asks is AT_EACH and type(values[0]) is tuple and {int}.issuperset(map(type, values[0]))
    fields = part.asks.reads[0] is Reads.RANKED and values and type(values[0]) is tuple
    if (
        places
        or (fields and {str}.issuperset(map(type, values[0])))
        or not any(isinstance(value, (tuple, Record, Rolled)) for value in values)
    ):
        return through(Asked(part.asks, values), part.answer, NOTHING)
    return _at_worst(part)


def has_deferred(need: Need) -> bool:
    if need.deferred or (need.each and has_deferred(need.each)):
        return True
    if not (need.fields or need.queries):
        return False
    for _, inner in (*need.fields, *need.queries):  # noqa: SIM110, since `any` takes thrice as long
        if has_deferred(inner):
            return True
    return False


def slots_of(need: Need) -> set[int]:
    """The slots that the deferred parts of `need` depend on."""
    formulas = [formula for part in need.deferred for formula in part.formulas]
    for formula in formulas:
        formulas += formula.operands
    inner = [
        need.each,
        *[sub for _, sub in (*need.fields, *need.queries)],
        *[p.answer for p in need.deferred],
    ]
    return {f.content for f in formulas if f.form == "slot"}.union(*map(slots_of, filter(None, inner)))


def _rewritten(need: Need, replace: Callable[[Deferred], Need]) -> Need:
    if not has_deferred(need):
        return need
    rest = need._replace(
        deferred=frozenset(),
        each=need.each and _rewritten(need.each, replace),
        fields=frozenset((name, _rewritten(sub, replace)) for name, sub in need.fields),
        queries=frozenset((query, _rewritten(sub, replace)) for query, sub in need.queries),
    )
    parts = [part._replace(answer=_rewritten(part.answer, replace)) for part in need.deferred]
    return union_of([rest, *map(replace, parts)])


def without_deferred(need: Need) -> Need:
    return _rewritten(need, _at_worst)


def resolved(budget: Budget, need: Need, frame: Mapping[int, Value]) -> Need:
    budget.charge(costs.DEFERRED_NEED)
    return _rewritten(need, lambda part: _decided(budget, part, frame))


def substituted(budget: Budget, need: Need, formulas: Mapping[int, Formula]) -> Need:
    """`need` with some of its slots replaced by what they will be bound to."""

    def rewrite(formula: Formula) -> Formula:
        if formula.form == "operation":
            return applied(formula.content, tuple(map(rewrite, formula.operands)), formula.content.gives)
        return formulas.get(formula.content, formula) if formula.form == "slot" else formula

    def replace(part: Deferred) -> Need:
        budget.charge(costs.DEFERRED_NEED)
        return need_for(budget, part._replace(formulas=tuple(map(rewrite, part.formulas))))

    return _rewritten(need, replace)


def blamed_on(node: ir.Expression, need: Need, of_part: Need) -> Need:
    """Adds a reason to `of_part`, which is the need of an operand whose members `node` reads one by one.

    An existing reason is kept. Otherwise the reason is taken from `need`, or failing that is the node's span.
    """
    if of_part.reason.span:
        return of_part
    reason = need.reason
    if not reason.span:
        reason = Reason()
        reason.span = node.span
    return of_part._replace(reason=reason)


def blame(error: DiceError, *needs: Need) -> None:
    """Adds a hint to an `odds` or `advice` limit error, naming the reads in `needs` that made the work large.

    An error that already has a hint keeps it, so the innermost cause is reported.
    """
    if (
        type(error) is not LimitError
        or error.limit not in ("odds", "advice")
        or error.hint
        or not error.host_hint  # no limit would be enough
    ):
        return
    spans = [need.reason.span for need in needs if need.reason.span and (need.listed or need.whole)]
    if spans:
        cause = f"Every roll must be listed for {quote(spans[0].excerpt(50))}."
        cause += " Sums, counts, keeps, ranks and folds over `sets` or `runs` are quick."
    elif names := sorted({name for need in needs for name in _asked(need)}):
        names = [name for name in names if name not in ("for", "len", "sum")] or names
        reads = ["an index" if name == "at" else quote(name) for name in names[:4]]
        cause = f"Too many rolls are told apart by {', '.join(reads)}, and by what is read of that."
        cause += " Read fewer things of one pool, or make it smaller."
    else:
        return
    error.hint = cause


def _asked(need: Need) -> list[str]:
    own = [
        query.operation.name if isinstance(query, Asked) else "keep"
        for query, _ in need.queries
        if isinstance(query, Asked) or query.selections
    ]
    return own + [name for _, answer in need.queries for name in _asked(answer)]
