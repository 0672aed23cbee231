"""Works backwards from what is read of a node's value to what is read of each name in it."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, assert_never

from .. import ir
from ..builtins.functions import FUNCTIONS
from ..builtins.modifiers import Notation, Plan, Score
from ..builtins.operators import AS_NUMBER, NEGATE, VERSUS, Comparison, Product, Sum
from ..builtins.registry import Operation, Reads
from ..builtins.structures import INDEX, LIST, RANGE, REPLACE, FieldOf, RecordOf
from ..ir import Expression, children
from ..limits import Meter
from ..values import SMALL, Value
from . import costs
from .bodies import Bodies
from .budget import Budget
from .needs import (
    ALL,
    KIND,
    NOTHING,
    NUMBER,
    ODDS_QUERIES,
    PLAIN,
    STAND_INS,
    TRUTH,
    Asked,
    Deferred,
    Formula,
    Need,
    Order,
    adds_up,
    applied,
    as_members,
    blamed_on,
    compared_with_number,
    field_need,
    goal_of,
    has_deferred,
    looks_of,
    members_answer,
    need_for,
    of_field,
    of_number_fields,
    substituted,
    through,
    unclamped,
    union,
    union_of,
    unknown,
    widened,
    without_deferred,
)
from .rewriting import BlockRule, SumOfPlaces
from .streams import Streaming
from .summaries import Comprehension, is_query

_AS_DECLARED = {
    Reads.NUMBER: NUMBER,
    Reads.TRUTH: TRUTH,
    Reads.KIND: KIND,
    Reads.PLAIN: PLAIN,
    Reads.ALL: ALL,
}
_SIZE = through(Asked(FUNCTIONS["len"]), NUMBER, NOTHING)
_FLAT = ("number", "text", "truth", "dice")


def kind_of_node(node: Expression) -> str | None:
    return node.rule.body.kind if isinstance(node, ir.Call) and node.rule.body else node.kind


def members_of(need: Need) -> Need:
    """What `need` reads of a list's members. If `need` itself is deferred, the worst case is assumed."""
    return as_members(without_deferred(need) if need.deferred else need)


def of_arguments(
    budget: Budget, node: ir.Apply, need: Need, formula: Callable[[Expression], Formula]
) -> Sequence[Need]:
    operation, arguments = node.operation, node.arguments
    if need == NOTHING and _cannot_fail(node):
        # Unread dice still get a non-empty need, or another read of them could turn them into a list.
        return [
            TRUTH if part.kind == "dice" and type(part) is not ir.DiceTerm else NOTHING for part in arguments
        ]
    if operation.compares and type(bound := arguments[1]) is ir.Const and type(bound.value) is int:
        return [compared_with_number(bound.value), NUMBER]
    if (
        type(operation) is Sum
        and node.kind == "number"
        and need.clamp[1] < math.inf
        and -1 not in operation.signs
    ):
        return _capped_terms(list(map(_least, arguments)), need.clamp[1])
    if operation.reads == (Reads.NUMBER,) and node.kind in ("number", "truth") and len(arguments) > 1:
        return [NUMBER] * len(arguments)
    if isinstance(operation, FieldOf):
        return [of_field(operation.field, need)]
    if isinstance(operation, RecordOf):
        fields = dict(zip(operation.names, arguments, strict=True))
        stands_in = "total" in fields and fields["total"].kind in ("number", "dice")
        need = without_deferred(need) if need.deferred else need
        flat = of_number_fields(need, fields)
        return [
            field_need(flat if part.kind in ("number", "dice", "truth") else need, name, stands_in)
            for name, part in fields.items()
        ]
    if operation is REPLACE and (parts := _replaced(node, without_deferred(need))):
        return parts
    if operation is INDEX and arguments[0].kind in ("list", "dice"):  # it gives a member, or a list of them
        each = union(without_deferred(need), members_of(need).each or NOTHING)
        return [Need(listed=True, order=Order.FULL, each=each), PLAIN]
    if operation is LIST:
        return [members_of(need).each or NOTHING] * len(arguments)
    if isinstance(operation, Sum) and node.kind != "number":
        return [_as_term(without_deferred(need), kind_of_node(term)) for term in arguments]
    if operation.reads[0] is Reads.JOINED:
        return [_joined(node, need)] * len(arguments)
    if isinstance(operation, Streaming):
        return [ALL if operation.order is None else Need(listed=True, each=NUMBER)] * len(arguments)
    if operation.draws:
        member = members_of(need).each if node.kind == "list" else without_deferred(need)
        return [Need(listed=True, each=member), *[NUMBER] * (len(arguments) - 1)]
    if operation.reads[0] is Reads.SUBSETS:
        subset = without_deferred(members_of(need).each or NOTHING)
        source = _each_of_them(subset, arguments[0].kind)
        source = source._replace(takes_list=subset.takes_list or not subset.tells_dice)
        if len(arguments) > 1:  # no looks, since merged subsets of one size could seem to be a single option
            return [source, NUMBER]
        return [source._replace(looks=looks_of(subset, _SIZE)) if need.options else source]
    if operation.reads[0] is Reads.SEARCHED:
        return _searched(budget, node, formula)
    if operation.reads[0] is Reads.PAIRED:
        pair = members_of(need).each or NOTHING
        sides = [union(NUMBER, field_need(pair, name, False)) for name in ("first", "second")]
        return [Need(listed=True, order=Order.TIES, each=each) for each in sides]
    if operation.reads[0] is Reads.SIFTED:
        return [_sifted(node, need), Need(listed=True, each=PLAIN)]
    if operation.reads[0] is Reads.COMPARED:
        others = [
            formula(other)
            if kind_of_node(other) in (None, "list", "record")
            else unknown(kind_of_node(other))
            for other in reversed(arguments)
        ]
        return [need_for(budget, Deferred(None, (other,), NOTHING)) for other in others]
    needs = [_AS_DECLARED.get(operation.reading(place)) for place in range(len(arguments))]
    if is_query(operation, len(arguments)):
        asked = need_for(budget, Deferred(operation, tuple(map(formula, arguments[1:])), need))
        is_extreme = operation.reads[0] is Reads.NUMBER or type(operation) is SumOfPlaces
        if is_extreme and arguments[0].kind not in ("list", "dice"):
            asked = union(asked, STAND_INS)  # `max(x)` takes a record that stands in for a number
        needs[0] = union(asked, _of_members(operation, need))
    return [found or _of_members(operation, need)._replace(listed=True) for found in needs]


def _least(node: Expression) -> float:
    """A lower bound on the node's value."""
    match node:
        case ir.Const(value=int(number)) if -SMALL < number < SMALL:
            return number
        case ir.Label():
            return _least(node.children[0])
        case ir.Modify(modifiers=run) | ir.DiceTerm(notation=Notation(modifiers=run)):
            if min([shape.points for shape, *_ in run.written if type(shape) is Score], default=-1) >= 0:
                return 0
    return -math.inf


def _capped_terms(leasts: list[float], cap: float) -> list[Need]:
    """The needs of a sum's terms, given each term's minimum, if all sums from `cap` up count as equal."""
    room = cap - sum(filter(math.isfinite, leasts))
    if unbounded := leasts.count(-math.inf):
        caps = [room if unbounded == 1 and least == -math.inf else math.inf for least in leasts]
    else:
        caps = [least + max(room, 0) for least in leasts]
    return [Need(number=True, bounds=(-math.inf, own)) if own < math.inf else NUMBER for own in caps]


def _replaced(node: ir.Apply, need: Need) -> list[Need] | None:
    """For an assignment to a member or a field: what is read of the owner, the key and the new value."""
    key = node.arguments[1]
    if key.kind in ("number", "dice"):
        each = members_of(need).each or NOTHING
        return [Need(listed=True, order=Order.FULL, each=each), PLAIN, each]
    if type(key) is ir.Const and type(key.value) is str and key.value not in ("total", "success"):
        return [union(need, KIND), PLAIN, field_need(need, key.value, False)]
    return None


def _as_term(need: Need, kind: str | None = None) -> Need:
    """What is read of one term of a sum, if `need` is what is read of the sum.

    A term may be a list, since `+` joins lists, including those in the fields of records.
    """
    if need.whole or need.dropped:
        return ALL
    if kind == "list" and (looks := looks_of(need)):
        return as_members(need)._replace(looks=looks)
    fields = frozenset([(name, _as_term(field)) for name, field in need.fields])
    term = Need(number=True, plain=need.plain, truth=need.truth, as_list=kind not in _FLAT, fields=fields)
    if not (need.listed or need.queries):
        return term
    return (
        union(term, as_members(need))
        if all([members_answer(q) or type(q) is Plan for q, _ in need.queries])
        else ALL
    )


def _of_members(operation: Operation, result: Need) -> Need:
    """What an operation on a whole list, or on dice, reads of the members."""
    match operation.reads[0]:
        case Reads.SIZE | Reads.SCORED | Reads.UNSCORED:
            return NOTHING
        case Reads.NUMBER | Reads.NUMBERS:
            return Need(each=NUMBER)
        case Reads.TRUTHS:
            return Need(each=TRUTH)
        case Reads.SUM:
            # Records are summed field by field, and a field that only one record has is copied unchanged.
            return Need(summed=True, each=_as_term(without_deferred(result)))
        case Reads.MEMBER if type(operation) is SumOfPlaces:
            return Need(order=Order.FULL, each=_as_term(without_deferred(result)))
        case Reads.MEMBER:
            return Need(order=Order.FULL, each=result)
        case Reads.RANKED if len(operation.reads) > 1:  # by fields
            return Need(order=Order.FULL, each=ALL)
        case Reads.RANKED:
            return Need(order=Order.TIES, each=union(NUMBER, members_of(result).each or NOTHING))
        case Reads.MEMBERS | Reads.REVERSED if operation.gives == "list":
            return Need(order=Order.FULL, each=members_of(result).each)
        case Reads.MEMBERS:
            return Need(plain=True, order=Order.FULL, each=PLAIN)
    result = without_deferred(result)
    order = Order.FULL if result.plain and operation.gives == "list" else result.order
    return Need(
        dropped=result.dropped or operation.reads[0] is Reads.DROPPED, summed=result.summed, order=order
    )


def _joined(node: ir.Apply, need: Need) -> Need:
    if node.kind == "dice" and adds_up(need):
        return union(unclamped(need), KIND)
    need = without_deferred(need)
    if node.kind == "list" or not need.tells_dice:
        return as_members(need)._replace(looks=looks_of(need))
    order = Order.FULL if node.kind != "dice" and need.plain else need.order
    return Need(whole=True, dropped=need.dropped, summed=need.summed, order=order, looks=looks_of(need))


def _is_flat(node: Expression) -> bool:
    """Whether every member of this list or dice is known to be a number, a text, a truth or dice."""
    if type(node) is ir.Apply and node.operation is LIST:
        return all(item.kind in _FLAT for item in node.arguments)
    if type(node) in (ir.Comprehension, ir.Repeat) and node.kind == "list":
        return children(node)[-1].kind in _FLAT
    return node.kind == "dice" or (type(node) is ir.Apply and node.operation is RANGE)


def _sample(meter: Meter, whole: Value) -> Value:
    """A stand-in for the members of `whole`, to decide how much is read of a value compared with them.

    The stand-in is 0 for a list of numbers and texts. Otherwise it is `None`, and all of the value is read.
    """
    return 0 if type(whole) is tuple and {int, Fraction, str}.issuperset(map(type, whole)) else None


_SAMPLE = Operation("in", _sample, (Reads.ALL,))


def _searched(budget: Budget, node: ir.Apply, formula: Callable[[Expression], Formula]) -> list[Need]:
    whole, sought = node.arguments
    asked = need_for(budget, Deferred(node.operation, (formula(sought),), TRUTH))
    of_sought = PLAIN
    if sought.kind not in ("number", "text", "truth") and not _is_flat(whole):
        sample = applied(_SAMPLE, (formula(whole),), None)
        of_sought = union(PLAIN, need_for(budget, Deferred(None, (sample,), NOTHING)))
    return [union(asked, Need(each=PLAIN if sought.kind in _FLAT else ALL)), of_sought]


def _sifted(node: ir.Apply, need: Need) -> Need:
    """What is read of the list or dice that a `Reads.SIFTED` operation removes members from.

    The order of equal members matters, because the result can show which of them was removed.
    """
    need = without_deferred(need)
    if "list" in (node.kind, node.arguments[0].kind) or not need.tells_dice:
        return union(as_members(need), Need(order=Order.TIES, each=PLAIN))
    return _each_of_them(need, node.arguments[0].kind)


def _each_of_them(need: Need, kind: str | None) -> Need:
    """What is read of a list or dice, if an operation returns some members and the result has `need`.

    The order of equal members matters, because the operation takes the earlier one first.
    """
    order = Order.FULL if need.plain and kind != "dice" else need.order
    return Need(whole=True, dropped=need.dropped, summed=need.summed, order=max(order, Order.LATER_TIES))


def _cannot_fail(node: ir.Apply) -> bool:
    operation = node.operation
    safe = isinstance(operation, (Sum, Comparison)) or operation in (VERSUS, NEGATE, AS_NUMBER)
    safe = safe or (isinstance(operation, Product) and set(operation.operators) == {"*"})
    return safe and all(argument.kind in ("number", "dice", "truth") for argument in node.arguments)


Uses = dict[int, Need]
_NO_USES: Uses = {}
_MOST_REVISIONS = 8
# A call that is nested in fewer nodes than this is analysed at once, by recursion. A deeper call is queued.
_DEEPEST = 30
# A formula's operands are limited, since the formula is copied whenever it is carried past a `let` or call.
_MOST_OPERANDS = 7


class Site:
    """A node with the need of its value.

    `parts` are the sites of its children. `uses` says how much it reads of each of its free `slots`, and
    `known` caches its values or odds by the values of those slots.
    """

    parts: Sequence["Site"] = ()
    uses = _NO_USES
    rule: ir.Procedure | None = None  # the recursive rule whose body is this node, if any
    # For each `let` of a block that rolls dice: the uses before it, and the other slots that live after it.
    around: dict[int, tuple[Uses, Uses]]

    def __init__(self, node: Expression, need: Need, bodies: Bodies) -> None:
        self.node, self.need, self.slots, effects = node, need, ir.free_slots(node), ir.effects(node)
        self.random, self.recurses = effects & bodies.random != 0, effects & bodies.recursing != 0
        self.defers = need is not NUMBER and has_deferred(need)
        self.closes_cycles = type(node) is ir.Choose  # every cycle goes through a choice or a rule's body
        self.known: dict[Any, Any] = {}


class _Entry:
    """A rule, called with the `given` slots for a `need`. `site` is its body, once it has been analysed."""

    site: Site

    def __init__(self, rule: ir.Procedure, given: tuple[int, ...], need: Need) -> None:
        self.rule, self.given, self.need, self.revisions = rule, given, need, 0
        self.parameters = dict.fromkeys(given, NOTHING)
        self.callers: set[_Entry] = set()


class Demand:
    """Makes the sites. The needs of a rule's parameters start empty, and are revised until stable."""

    def __init__(self, bodies: Bodies) -> None:
        self.bodies, self.budget = bodies, bodies.budget
        self.sites: list[Site] = []
        self._final: dict[tuple[Expression, Need], Site] = {}
        self._entries: dict[tuple[ir.Procedure, tuple[int, ...], Need], _Entry] = {}
        self._stale: dict[_Entry, None] = {}
        self._current: _Entry | None = None
        self._closures: dict[Expression, Formula] = {}
        # A site is a guess if it depends on the parameters of an unsettled entry. Guesses are not cached.
        self._unsettled: set[_Entry] = set()
        self._guesses = self._depth = 0

    def site(self, node: Expression, need: Need) -> Site:
        if site := self._final.get((node, need)):
            return site
        while True:
            site = self._analysed(node, need)
            if not self._settle():
                self._final[node, need] = site
                return site

    def body(self, rule: ir.Procedure, given: tuple[int, ...], need: Need) -> Site:
        entry = self._entry(rule, given, widened(need))
        self._settle()
        return entry.site

    def as_query(self, node: ir.Comprehension) -> Comprehension | None:
        pure = not any(map(self.bodies.is_random, ir.children(node)[1:]))
        self.budget.hides_inputs |= any(ir.effects(part) & ir.READS_INPUTS for part in ir.children(node)[1:])
        return Comprehension(node) if pure and Comprehension.fits(node) else None

    def _entry(self, rule: ir.Procedure, given: tuple[int, ...], need: Need) -> _Entry:
        if (entry := self._entries.get(key := (rule, given, need))) is None:
            entry = self._entries[key] = _Entry(*key)
            self._stale[entry] = None
            self._unsettled.add(entry)
            if self._depth < _DEEPEST and not rule.recursive:
                self._revise(entry)
        return entry

    def _settle(self) -> bool:
        """Revises the stale entries, and says whether there were any."""
        had_stale = bool(self._stale)
        while self._stale:
            self._revise(next(reversed(self._stale)))
        self._unsettled.clear()
        return had_stale

    def _revise(self, entry: _Entry) -> None:
        """Analyses a rule's body again, and marks its callers stale if the needs of its parameters grew.

        The entry stays stale if an exception stops the work, since `Budget.at_most` may abandon an attempt.
        """
        rule, caller, guesses, self._current = entry.rule, self._current, self._guesses, entry
        try:
            site = entry.site = self._analysed(self.bodies.entry(rule, entry.given), entry.need)
        finally:
            self._current = caller
        site.closes_cycles = True
        if rule.recursive and site.random and type(rule) is not BlockRule:
            site.rule = rule
        del self._stale[entry]
        if guesses == self._guesses:
            self._unsettled.discard(entry)
        before = entry.parameters
        after = {slot: widened(union(need, site.uses.get(slot, NOTHING))) for slot, need in before.items()}
        if after != before:
            entry.revisions += rule.recursive
            for slot in [slot for slot in after if after[slot] != before[slot]]:
                if entry.revisions > _MOST_REVISIONS // 3:  # a formula may grow with each turn of a loop
                    after[slot] = ALL if entry.revisions > _MOST_REVISIONS else without_deferred(after[slot])
            entry.parameters = after
            self._stale.update(dict.fromkeys(entry.callers))

    def _analysed(self, node: Expression, need: Need) -> Site:
        if type(node) is ir.Local or type(node) is ir.Const:
            site = Site(node, need, self.bodies)
            if type(node) is ir.Local:
                site.uses = {node.slot: need}
            return site
        if found := self._final.get((node, need)):
            return found
        site, guesses, budget = Site(node, need, self.bodies), self._guesses, self.budget
        self._depth += 1
        try:
            if type(node) is ir.Block:
                self._analyse_block(site, node)
            else:
                site.parts = self._parts(node, need)
        finally:
            self._depth -= 1
        if site.slots and type(node) is not ir.Block:
            uses: Uses = {}
            site.uses = uses
            for part in site.parts:
                _add(budget, uses, part.uses)
            if type(node) is ir.Comprehension or type(node) is ir.Choose:
                uses.pop(node.slot, None)
                self._substitute(uses, node.slot, None)
            if type(node) is ir.Comprehension and (query := self.as_query(node)):
                # The names that a query reads keep their values, which may be all that tells queries apart.
                _add(budget, uses, {slot: NUMBER for slot in query.slots if uses[slot] in (NOTHING, KIND)})
        budget.charge(costs.NODE + costs.FACE * len(site.parts))
        self.sites.append(site)
        if guesses == self._guesses:
            self._final[node, need] = site
        return site

    def _analyse_block(self, site: Site, node: ir.Block) -> None:
        parts, site.around = [self._analysed(node.result, site.need)], {}
        site.uses = uses = dict(parts[0].uses)
        for slot, value, _, _ in reversed(node.lets):
            if has_deferred(need := uses.pop(slot, NOTHING)):
                need = substituted(self.budget, need, {slot: unknown(value.kind)})
            self._substitute(uses, slot, value)
            parts.append(part := self._analysed(value, need))
            after = dict(uses) if part.random else uses
            _add(self.budget, uses, part.uses)
            if part.random:
                site.around[slot] = dict(uses), after
        site.parts = parts[::-1]

    def _substitute(self, uses: Uses, slot: int, value: Expression | None) -> None:
        self.budget.charge(costs.LOOKUP * len(uses))
        if waiting := [other for other, need in uses.items() if need is not NUMBER and has_deferred(need)]:
            formulas = {slot: self._formula(value) if value else unknown(None)}
            for other in waiting:
                uses[other] = substituted(self.budget, uses[other], formulas)

    def _formula(self, node: Expression) -> Formula:
        if isinstance(node, ir.Const):
            return Formula("value", node.value)
        if self.bodies.is_random(node):
            return unknown(kind_of_node(node))
        if isinstance(node, ir.Local):
            return Formula("slot", node.slot)
        if not ir.free_slots(node):
            self.budget.hides_inputs |= bool(ir.effects(node) & ir.READS_INPUTS)
            pure = self.bodies.pure
            return self._closures.setdefault(node, Formula("closure", lambda *args: pure(node)[0](*args)))
        if isinstance(node, ir.Apply) and len(node.arguments) <= _MOST_OPERANDS:
            simple = node.operation.reads == (Reads.NUMBER,) or type(node.operation) is FieldOf
            simple = simple or (
                node.operation is LIST and all(item.kind == "number" for item in node.arguments)
            )
            if simple and not is_query(node.operation, len(node.arguments)):
                return applied(node.operation, tuple(map(self._formula, node.arguments)), node.kind)
        return unknown(kind_of_node(node))

    def _parts(self, node: Expression, need: Need) -> list[Site]:
        """The sites of the node's children. Children that read the node's own slot are analysed first."""
        reads: Sequence[Need]
        inner: list[Site] = []
        match node:
            case ir.Apply():
                reads = of_arguments(self.budget, node, need, self._formula)
            case ir.DiceTerm():
                reads = [PLAIN] * len(node.arguments)
            case ir.If():
                reads = [TRUTH, need] * len(node.branches) + [need]
            case ir.Call():
                reads = self._of_call(node, need)
            case ir.Label():
                reads = [need]
            case ir.Modify():
                formulas = tuple(map(self._formula, node.arguments))
                reads = [need_for(self.budget, Deferred(node.modifiers, formulas, need))]
                reads += [PLAIN] * len(formulas)
            case ir.Repeat():
                each = members_of(need).each or NOTHING if node.word == "times" else union(need, NUMBER)
                reads = [NUMBER, each]
            case ir.Comprehension():
                inner = [self._analysed(node.condition, TRUTH)] if node.condition else []
                inner.append(self._analysed(node.item, members_of(need).each or NOTHING))
                reads = [self._of_source(node, need, self._of_member(node.slot, inner))]
            case ir.Choose():
                inner = [self._analysed(node.rest, union(need, goal_of(node)))]
                is_made = type(node.options) is ir.Apply  # a named list may have other readers
                each = self._of_member(node.slot, inner)
                reads = [Need(listed=True, options=is_made, order=Order.FULL, each=each)]
            case ir.OddsQuery():
                reads = [ODDS_QUERIES[node.word]]
            case ir.Force():
                reads = [ALL]
            case ir.Const() | ir.Local() | ir.Input() | ir.Block() | ir.Flow() | ir.Jump():
                reads = []
            case _:
                assert_never(node)
        parts = []
        for part, read in zip(ir.children(node), reads, strict=False):
            parts.append(
                self._analysed(part, blamed_on(node, need, read) if read.listed or read.whole else read)
            )
        return parts + inner

    def _of_member(self, slot: int, inner: Sequence[Site]) -> Need:
        need = union_of([site.uses.get(slot, NOTHING) for site in inner])
        return substituted(self.budget, need, {slot: unknown(None)})

    def _of_call(self, node: ir.Call, need: Need) -> Sequence[Need]:
        if not node.slots:
            return ()
        entry = self._entry(node.rule, node.slots, widened(without_deferred(need)))
        self._guesses += entry in self._unsettled
        if self._current:
            entry.callers.add(self._current)
        found = list(entry.parameters.values())
        if not any(map(has_deferred, found)):
            return found
        formulas = dict(zip(node.slots, map(self._formula, node.arguments), strict=True))
        return [substituted(self.budget, parameter, formulas) for parameter in found]

    def _of_source(self, node: ir.Comprehension, need: Need, member: Need) -> Need:
        result = members_of(need)
        # The order of the source can affect a sum of texts, and a tie between items that are not numbers.
        blind = kind_of_node(node.item) in ("number", "truth") or not (result.order or result.summed)
        source = Need(order=Order.FREE if blind and result.order <= Order.TIES else Order.FULL, each=member)
        if type(node.item) is ir.Local and node.item.slot == node.slot:  # the item is the member itself
            source = Need(order=result.order, summed=result.summed, each=member)
        if query := self.as_query(node):
            formulas = tuple([Formula("slot", slot) for slot in query.slots])
            return union(source, need_for(self.budget, Deferred(query, formulas, need)))
        return source._replace(listed=True)


def _add(budget: Budget, uses: Uses, more: Uses) -> None:
    budget.steps -= costs.MEMBER * len(more)
    for slot, need in more.items():
        if (before := uses.setdefault(slot, need)) is not need:
            budget.charge(costs.FACE + len(before.queries) + len(before.fields) + len(before.deferred))
            uses[slot] = union(before, need)
