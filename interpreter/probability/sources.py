"""Describes each source of randomness as a pool: dice, draws, repetitions, and lists of these.

These functions work on one state at a time, since each state has a pool of its own.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import not_
from typing import Any, cast

from .. import ir
from ..builtins.modifiers import Plan, RollAgain
from ..builtins.registry import Reads
from ..builtins.structures import LIST, repetitions
from ..errors import DiceError
from ..values import Value, callable_rule, members, number, whole
from . import costs
from .columns import mask_of
from .demand import Site, members_of
from .distribution import UNKNOWN, Dist, certain, compound, gathered, joint, mapped, mixture
from .loops import Walk
from .needs import ALL, NOTHING, NUMBER, Need, Order, of_field, order_under, resolved, under_plan
from .pools import against, summarise
from .pools.algorithms import extreme
from .pools.enumeration import few_hands
from .pools.single_die import DieToRoll, Part, Pool, merged
from .pools.statistics import ABSENT, NoClosedForm
from .streams import Stream
from .summaries import ask
from .table import VALUE, Table, by_origin, extended, kinds
from .walker import Walker, with_witness

Frame = Mapping[int, Value]


def _parts(walker: Walker, sites: Sequence[Site], frame: Frame) -> Walk[list[Dist]]:
    dists = []
    for site in sites:
        node = site.node
        dists.append(certain(node.value) if type(node) is ir.Const else (yield from walker.part(site, frame)))
    return dists


def _combine(
    walker: Walker, dists: Sequence[Dist], sites: Sequence[Site], run: Callable[..., Value], cost: int
) -> Dist:
    """The distribution of `run(*values)` over independent `dists`. Errors cite the `sites`."""

    def witnessed(*values: Value) -> Value:
        try:
            return run(*values)
        except DiceError as error:
            operands = zip(sites, values, dists, strict=False)
            witness = [
                (site.node, value, site.need) for site, value, dist in operands if len(dist.weights) > 1
            ]
            raise with_witness(error, witness) from error.__cause__

    return joint(walker.budget, dists, witnessed, cost)


def _mix(walker: Walker, dist: Dist, work: Callable[[Value], Dist]) -> Dist:
    """The mixture, over the outcomes, of what `work` gives for each."""
    parts = [(weight, work(value)) for value, weight in dist.weights.items()]
    return mixture(walker.budget, parts, dist.denominator)


def figure(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    """Evaluates a `chance` or `mean`, which counts as random if it reads a variable that is a program."""
    return certain(walker.project[site.need](walker.budget.figure(cast(ir.OddsQuery, site.node), frame)))
    yield


def force(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    budget, rules, parts = walker.budget, (yield from walker.part(site.parts[0], frame)), []
    for rule, weight in rules.weights.items():
        captured = dict(enumerate(callable_rule(rule).captured))
        budget.too_many_calls()
        budget.hides_inputs |= bool(ir.effects(rule.procedure.body) & ir.READS_INPUTS)
        body = walker.demand.body(rule.procedure, tuple(captured), site.need)
        parts.append((weight, (yield walker.part(body, captured))))
    return walker.project.dist(site.need, mixture(budget, parts, rules.denominator))


def variable(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    budget, node, inner = walker.budget, cast(ir.Input, site.node), site.need
    given, path = budget.supplied(node)
    values, project = certain(given), walker.project[site.need]
    if isinstance(given, ir.Procedure):
        for name in reversed(path):
            inner = of_field(name, inner)
        budget.start_rolling(node, given)
        try:
            values = yield walker.part(walker.demand.body(given, (), inner), {})
        except DiceError as error:
            raise error.called_from(node.name, node.span) from error.__cause__
        finally:
            budget.rolling = budget.rolling[:-1]
    return mapped(budget, values, lambda value: project(budget.fields(node, value, path)))


def of_pool(walker: Walker, pool: Pool, need: Need) -> Dist:
    walker.budget.charge(costs.SMALL_OBJECT * (1 + len(pool.groups)))
    known: Dist | None = walker.known.get(key := (pool, need))
    if known is None:
        known = walker.known[key] = summarise(walker.project, pool, need)
    return known


def _pool(walker: Walker, node: ir.DiceTerm, *values: Value) -> Pool:
    """The pool of a dice term with these arguments. Terms that differ only in their count share one plan."""
    count = whole(values[0], "The number of dice", 0, "bad_dice") if node.notation.counted else 1
    key = node, (1, *values[1:]) if node.notation.counted else values
    if key not in walker.known:
        walker.budget.charge(costs.TERM)
        walker.known[key] = node.notation.term(walker.budget, key[1])
    return Pool.of_term(walker.known[key], count)


def pools_of(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    """The distribution of the `Pool` of a dice term."""
    if (node := cast(ir.DiceTerm, site.node)).term:
        return certain(Pool.of_term(node.term, node.term.count))
    dists = yield from _parts(walker, site.parts, frame)
    return _combine(walker, dists, site.parts, partial(_pool, walker, node), costs.SMALL_OBJECT)


def roll(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    if (node := cast(ir.DiceTerm, site.node)).term:
        return of_pool(walker, Pool.of_term(node.term, node.term.count), site.need)
    (counts, *others), pool = (yield from _parts(walker, site.parts, frame)), partial(_pool, walker, node)
    is_sum = site.need.total and site.need.scalar and node.notation.counted and is_independent(site)
    if is_sum and _is_narrow(counts) and all([dist.denominator == 1 == len(dist.weights) for dist in others]):
        die = of_pool(walker, pool(1, *[value for dist in others for value in dist.weights]), NUMBER)
        # Past about a thousand totals, a power for each count is quicker.
        if _is_narrow(die) and die.mass == die.denominator and max(die.weights) * max(counts.weights) < 1000:
            return compound(walker.budget, die, counts)
    pools = _combine(walker, [counts, *others], site.parts, pool, costs.SMALL_OBJECT)
    return _mix(walker, pools, lambda pool: of_pool(walker, pool, site.need))


def _is_narrow(dist: Dist) -> bool:
    """Whether the outcomes are several small whole numbers, of which none is negative."""
    return (
        len(dist.weights) > 1
        and kinds(dist.weights) == {int}
        and 0 <= min(dist.weights) <= max(dist.weights) <= 60
    )


def _attempts(walker: Walker, site: Site, frame: Frame) -> Walk[tuple[Dist, Dist]]:
    """The distributions of a repetition's count and of one attempt."""
    word, dists = cast(ir.Repeat, site.node).word, (yield from _parts(walker, site.parts[:1], frame))
    counts = _combine(walker, dists, site.parts, lambda count: repetitions(word, count), 1)
    return counts, (yield from walker.part(site.parts[1], frame)) if any(counts.weights) else UNKNOWN


def repeat(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    if (word := cast(ir.Repeat, site.node).word) == "times":
        return (yield from independent(walker, site, frame))
    budget, (counts, attempt) = walker.budget, (yield from _attempts(walker, site, frame))
    chosen = _mix(walker, counts, lambda n: extreme(budget, attempt, n, number, highest=word == "best_of"))
    return walker.project.dist(site.need, chosen)


def _joins(node: ir.Expression) -> bool:
    return type(node) is ir.Apply and node.operation.reads[0] is Reads.JOINED


def is_independent(site: Site) -> bool:
    """Whether the members of the site's value are independent, once it is known how many there are."""
    match node := site.node:
        case _ if not site.random:
            return True
        case ir.Label() | ir.Comprehension():
            return is_independent(site.parts[0])
        case ir.Repeat():
            return node.word == "times"
        case ir.DiceTerm():
            return node.kind == "dice" and node.notation.modifiers.keeps_dice_apart
        case ir.Apply():
            return node.operation is LIST or (_joins(node) and all(map(is_independent, site.parts)))
    return False


def _groups_of_each(walker: Walker, sites: Sequence[Site], frame: Frame) -> Walk[list[Dist]]:
    """For each site that `is_independent`, the distribution of its groups.

    A group is the distribution of one member, with the number of members that have that distribution.
    """
    budget, found = walker.budget, []
    for site in sites:
        site = walker.demand.site(site.node, resolved(budget, site.need, frame)) if site.defers else site
        budget.charge(costs.NODE)
        try:
            found.append((yield from _groups(walker, site, frame)))
        except DiceError as error:
            raise error.at(site.node.span) from error.__cause__
    return found


def _groups(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    budget, node = walker.budget, site.node
    if not site.random:
        (value,) = walker.evaluator.values(site, {slot: [frame[slot]] for slot in site.slots}, 1)
        return certain(_fixed(walker, value, members_of(site.need).each or NOTHING))
    if type(node) is ir.Repeat:
        counts, attempt = yield from _attempts(walker, site, frame)
        return mapped(budget, counts, lambda count: Pool.alike(attempt, count).groups)
    if type(node) is ir.DiceTerm:

        def of_dice(pool: Pool) -> Value:
            ones = [(pool._replace(groups=((die, 1),)), count) for die, count in pool.groups]
            return tuple([(of_pool(walker, one, NUMBER), count) for one, count in ones])

        return mapped(budget, (yield from pools_of(walker, site, frame)), of_dice, costs.SMALL_OBJECT)
    if type(node) is ir.Comprehension:
        (sources,) = yield from _groups_of_each(walker, site.parts[:1], frame)
        return (yield from _items(walker, site, frame, sources))
    if type(node) is ir.Apply and node.operation is LIST:
        dists = yield from _parts(walker, site.parts, frame)
        return certain(tuple([(dist, 1) for dist in dists]))
    parts = yield from _groups_of_each(walker, site.parts, frame)  # of a `join`, or of a label's operand
    return joint(budget, parts, lambda *groups: sum(groups, ()), costs.SMALL_OBJECT)


def _fixed(walker: Walker, items: Value, each: Need) -> tuple[Part, ...]:
    """The groups of a list whose members are known."""
    walker.budget.charge(costs.SMALL_OBJECT * len(members(items)))
    return tuple([(certain(member), 1) for member in map(walker.project[each], members(items))])


def independent(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    groups = yield from _groups(walker, site, frame)
    return _mix(walker, groups, lambda groups: of_pool(walker, Pool("list", groups), site.need))


def _items(walker: Walker, site: Site, frame: Frame, sources: Dist) -> Walk[Dist]:
    """The distribution of a comprehension's groups. `sources` is the distribution of its list's groups."""
    budget, slot, absent = walker.budget, cast(ir.Comprehension, site.node).slot, []
    distinct = list(dict.fromkeys([member for groups in sources.weights for member, _ in groups]))
    budget.charge(sum([costs.LOOKUP * (1 + len(groups)) for groups in sources.weights]))
    table = extended(budget, Table.of_questions({}, len(distinct)), slot, distinct)
    passing = [member is not ABSENT for member in table.columns[slot]]
    for part in site.parts[1:]:
        if not all(passing):
            absent.append(
                table.with_column(VALUE, [ABSENT] * len(passing)).where([*map(not_, passing)], [VALUE])
            )
            table = table.where(passing, [slot])
        size = len(table.weights)
        columns = {other: [value] * size for other, value in frame.items()} | {slot: table.columns[slot]}
        try:
            if size and (part.random or part.defers):
                table = extended(budget, table, VALUE, (yield from walker.distributions(part, columns, size)))
            else:
                table = table.with_column(VALUE, walker.values(part, columns, size) if size else [])
        except DiceError as error:
            if (row := walker.failed_row(error, columns)) is not None:
                with_witness(error, [("", columns[slot][row], part.uses.get(slot, ALL))])
            raise
        passing = [] if part is site.parts[-1] else mask_of(table.columns[VALUE], part.node)
    items = dict(zip(distinct, by_origin(budget, [table, *absent], len(distinct)), strict=True))
    return mapped(budget, sources, lambda groups: tuple([(items[one], count) for one, count in groups]))


def each(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    if is_independent(site):
        return (yield from independent(walker, site, frame))
    budget, need, sources = walker.budget, site.need, (yield from walker.part(site.parts[0], frame))
    if walker.demand.as_query(cast(ir.Comprehension, site.node)):
        columns = {slot: [value] * len(sources.weights) for slot, value in frame.items()}
        lists = (
            walker.evaluator.comprehension(site, list(sources.weights), columns) if sources.weights else []
        )
        return gathered(
            budget, walker.project.column(need, lists), sources.weights.values(), sources.denominator
        )
    items = yield from _items(
        walker, site, frame, mapped(budget, sources, lambda xs: _fixed(walker, xs, ALL))
    )
    return _mix(walker, items, lambda groups: of_pool(walker, Pool("list", groups), need))


def _plain_dice(site: Site, only_strikes: bool) -> Sequence[Site] | None:
    """The dice terms of a site that is one term or a `join` of terms, or `None` for any other site.

    A term's modifiers must all roll the same die again. With `only_strikes`, they must all be rerolls.
    """
    if type(node := site.node) is ir.Label or _joins(node):
        parts = [_plain_dice(part, only_strikes) for part in site.parts]
        return [term for part in parts for term in part or ()] if all(parts) else None
    if type(node) is not ir.DiceTerm or node.kind != "dice":
        return None
    shapes = [shape for shape, *_ in node.notation.modifiers.written]
    fits = all(type(s) is RollAgain and not s.spawns and (s.strikes or not only_strikes) for s in shapes)
    return [site] if fits else None


def joined_dice(walker: Walker, site: Site, frame: Frame) -> Walk[Dist | None]:
    def joined(*pools: Pool) -> Pool:
        return Pool("dice", tuple([group for pool in pools for group in pool.groups]), Plan())

    if not (terms := _plain_dice(site, only_strikes=False)):
        return None
    dists = []
    for term in terms:
        dists.append((yield from pools_of(walker, term, frame)))
    pools = joint(walker.budget, dists, joined, costs.SMALL_OBJECT)
    return _mix(walker, pools, lambda pool: of_pool(walker, pool, site.need))


def two_pools(walker: Walker, site: Site, frame: Frame) -> Walk[Dist | None]:
    """The odds of an operation on two pools, or `None` if the pools cannot be compared face by face."""
    node = cast(ir.Apply, site.node)
    if not (node.kind == "list" or _plain_dice(site.parts[0], True)) or not all(
        map(is_independent, site.parts)
    ):
        return None

    def read(pools: Value) -> Dist:
        if (key := (node.operation, node.kind, pools, site.need)) not in walker.known:
            walker.known[key] = against(walker.project, node.operation, node.kind or "dice", pools, site.need)
        return cast(Dist, walker.known[key])

    parts = yield from _groups_of_each(walker, site.parts, frame)
    try:
        return _mix(walker, joint(walker.budget, parts, lambda *pools: pools, costs.SMALL_OBJECT), read)
    except NoClosedForm:
        return None


def draw(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    budget, need, how_many = walker.budget, site.need, cast(Any, site.node).operation.draws

    def drawn(deck_and_count: tuple[Value, int | None]) -> Dist:
        deck, count = deck_and_count
        budget.charge(costs.FACE + len(deck) // 2)
        supply = Dist(dict(Counter(deck)), len(deck))
        if count is None:
            return walker.project.dist(need, supply)
        if few := few_hands(budget, supply, count, need, walker.project[need]):
            return few
        return of_pool(walker, Pool.alike(supply, count)._replace(drawn=count > 1), need)

    def checked(deck: Value, *others: Value) -> Value:
        return tuple(members(deck)), how_many(len(members(deck)), *others)

    dists = yield from _parts(walker, site.parts, frame)
    if type(site.parts[0].node) is ir.Const:  # merge the cards that agree in all that is read
        dists[0] = walker.project.dist(site.parts[0].need, dists[0])
    return _mix(walker, _combine(walker, dists, site.parts, checked, costs.SMALL_OBJECT), drawn)


def stream(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    """Opens the stream of a loop over dice."""
    order = cast(Any, site.node).operation.order

    def opened(*groups: tuple[Part, ...]) -> Stream:
        pools = tuple([alike[0] if alike else (UNKNOWN, 0) for alike in groups])
        if (key := (Stream, pools, order)) not in walker.known:
            walker.budget.charge(costs.FACE * sum([len(die.weights) for die, _ in pools]))
            walker.known[key] = Stream(pools, order)
        return cast(Stream, walker.known[key])

    parts = yield from _groups_of_each(walker, site.parts, frame)
    return joint(walker.budget, parts, opened, costs.SMALL_OBJECT)


def modify(walker: Walker, site: Site, frame: Frame) -> Walk[Dist]:
    node, budget, parts = cast(ir.Modify, site.node), walker.budget, []
    dists = yield from _parts(walker, site.parts[1:], frame)
    plans = _combine(walker, dists, site.parts[1:], lambda *x: node.modifiers.plan(budget, x), costs.PLAN)
    for plan, weight in plans.weights.items():
        parts.append((weight, (yield from _modified(walker, node.operand, frame, plan, site.need))))
    return mixture(budget, parts, plans.denominator)


def _modified(walker: Walker, operand: ir.Expression, frame: Frame, plan: Plan, need: Need) -> Walk[Dist]:
    budget, (query, read) = walker.budget, under_plan(plan, need)
    dist = yield from walker.part(walker.demand.site(operand, read), frame)
    if query is not None:
        dist = mapped(budget, dist, lambda dice: ask(budget, query, dice), costs.LOOKUP)
    if not plan.triggers:
        return walker.project.dist(need, dist)

    def rolled_on(value: Value) -> Dist:
        dice = plan.prepare(budget, value)
        budget.charge(costs.ROW * dice.size)
        groups: Sequence[Any] = [(DieToRoll.continuing(row, plan), 1) for row in dice.rows()]
        if order_under(plan, need) == Order.FREE and not need.summed:
            groups = sorted(merged(groups), key=hash)
        pool = Pool("dice", tuple(groups), plan.without_rolls(), None, dice.scorings is not None)
        return of_pool(walker, pool, need)

    return _mix(walker, dist, rolled_on)
