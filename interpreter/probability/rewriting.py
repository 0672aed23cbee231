"""Rewrites a rule's body without changing its odds, so that what the body reads of a pool is one query."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from .. import ir
from ..builtins.functions import FUNCTIONS
from ..builtins.operators import IN, NOT, Sum
from ..builtins.registry import Grouping, Operation, Reads, listed
from ..builtins.structures import LIST, RANGE
from ..ir import Expression
from ..limits import Meter
from ..values import FALSE, TRUE, Value
from .streams import streamed_lets

_AT, _WITHOUT = FUNCTIONS["at"], FUNCTIONS["without"]
_MOST_UNROLLED = 200  # nodes


def _at_each(meter: Meter, whole: Value, places: Value) -> Value:
    return tuple([_AT.run(meter, whole, place) for place in listed(meter, places)])


def _with_sides(meter: Meter, dice: Value) -> Value:
    return tuple(zip(listed(meter, dice), FUNCTIONS["sides"].run(meter, dice), strict=True))


def _filter_by(wanted: bool) -> Operation:
    def run(meter: Meter, whole: Value, others: Value) -> Value:
        return tuple([x for x in listed(meter, whole) if IN.run(meter, x, others).holds is wanted])

    def step(is_among_others: Value, face: Value, counts: tuple[int, int]) -> tuple[Value, list[Value]]:
        own, others = counts
        return True if others else is_among_others, [face] * own if bool(is_among_others) is wanted else []

    operation = Operation("in", run, (Reads.SIFTED,), "list", 3)
    operation.grouping = Grouping(step)
    return operation


class TakenFrom(Operation):
    """`without(items, xs)` for constant `items`, as a query on `xs`."""

    def __init__(self, items: tuple[Value, ...]) -> None:
        super().__init__(
            "without", lambda meter, xs: _WITHOUT.run(meter, items, xs), (Reads.NUMBERS,), "list", 3
        )
        self.items = items


class SumOfPlaces(Operation):
    """A sum of members of one list. Each term is `at`, `max` or `min`, with its further arguments."""

    def __init__(self, adding: Sum, terms: Sequence[tuple[Operation, tuple[int, ...]]]) -> None:
        def run(meter: Meter, whole: Value) -> Value:
            return adding.run(meter, *[read.run(meter, whole, *others) for read, others in terms])

        by_place = any([others for _, others in terms])
        super().__init__("at", run, (Reads.MEMBER if by_place else Reads.NUMBER,), None, 3 * len(terms))
        self.signs, self.terms = (1, *adding.signs), terms


AT_EACH = Operation("at", _at_each, (Reads.MEMBERS, Reads.ALL), "list", 3)
WITH_SIDES = Operation("sides", _with_sides, (Reads.DICE,), "list", 3)
CONTAINS = Operation("in", lambda meter, whole, x: IN.run(meter, x, whole), (Reads.SEARCHED,), "truth", 2)
_FILTERS = {wanted: _filter_by(wanted) for wanted in (True, False)}


def for_odds(rule: ir.Procedure) -> ir.Procedure:
    """The rewritten copy of a rule. It is cached, since queries are compared by their nodes' identity."""
    if for_odds not in rule.prepared:
        assert rule.body is not None
        twin = object.__new__(type(rule))
        defaults = {slot: rewritten(default) for slot, default in rule.defaults.items()}
        vars(twin).update(vars(rule), body=rewritten(rule.body), defaults=defaults)
        rule.prepared.setdefault(for_odds, twin)
    found: ir.Procedure = rule.prepared[for_odds]
    return found


class Loop(NamedTuple):
    """A loop that may be solved as a graph of states. `bounded` is true for a `for` loop.

    Each entry of `counters` holds the slots of one name that the loop only adds to. `unread` holds the slots
    of names that the loop only adds to and that nothing reads after the loop.
    """

    exit: "BlockRule"
    counters: list[frozenset[int]]
    bounded: bool
    unread: frozenset[int]


class BlockRule(ir.Procedure):
    """A basic block as a rule whose parameters are its live slots, so that a jump is a call (lambda lifting).

    When rows are waiting at several blocks, the block with the lowest `order` runs first.
    """

    order: float
    is_head = False
    loop: Loop | None = None  # the loop that this block is the head of, if it may be solved as a graph


def _as_rule(block: ir.BasicBlock) -> BlockRule:
    flow = block.flow
    if not flow.prepared:
        effects, rules = ir.effects(flow), {each: BlockRule("", flow.span) for each in flow.blocks}
        streamed = dict(streamed_lets(flow))
        for place, (each, rule) in enumerate(rules.items()):
            filled = [slot for node in ir.walk(each.body) for slot in _filled_by(node)]
            rule.body = _with_lets(each.body, streamed) if streamed else each.body
            rule.size, rule.order = 1 + max([*each.live, *filled], default=0), place
            rule.rolls, rule.reads_inputs = bool(effects & ir.ROLLS), bool(effects & ir.READS_INPUTS)
            rule.deep, rule.recursive = bool(effects & (ir.NESTS | ir.LOOPS)) or len(rules) > 8, flow.loops
            if each.exit:  # a loop's head is ordered after its body, so all rows finish an iteration first
                rule.is_head, rule.order = True, (end := flow.blocks.index(each.exit)) - 0.5
                counters, unread = _counters(flow.blocks[place : end + 1])
                # A graph helps a `for` only if the loop has counters and does not stream pairs of dice.
                is_narrow = counters and not any(len(lets) > 1 for lets in streamed.values())
                rule.loop = (
                    Loop(rules[each.exit], counters, each.counts, unread)
                    if is_narrow or not each.counts
                    else None
                )
        flow.prepared.setdefault(BlockRule, rules)
    found: BlockRule = flow.prepared[BlockRule][block]
    return found


def _with_lets(node: Expression, replacements: dict[int, list[ir.Let]]) -> Expression:
    if type(node) is ir.If:
        return ir.with_children(node, [_with_lets(part, replacements) for part in ir.children(node)])
    if type(node) is not ir.Block:
        return node
    lets = [new for let in node.lets for new in replacements.get(let.slot, [let])]
    return ir.Block(node.span, lets, _with_lets(node.result, replacements))


def _filled_by(node: Expression) -> Sequence[int]:
    return node.target.parameters if type(node) is ir.Jump else ir.bound_slots(node)


def _counters(blocks: Sequence[ir.BasicBlock]) -> tuple[list[frozenset[int]], frozenset[int]]:
    """For a loop's blocks, from its head to its exit: the `counters` and `unread` of its `Loop`."""
    nodes = [node for block in blocks[:-1] for node in ir.walk(block.body)]
    if ir.Choose in map(type, nodes) or len(nodes) * len(blocks[0].parameters) > 20_000:
        return [], frozenset()
    reads = Counter([node.slot for node in nodes if type(node) is ir.Local])
    # Pairs of a slot and its source: the slot is a copy of the source, or the source plus another term.
    copies: list[tuple[int, int | None]] = []
    for node in nodes:
        if type(node) is ir.Jump:
            copies += zip(
                node.target.parameters, [getattr(part, "slot", None) for part in node.arguments], strict=True
            )
        for let in node.lets if type(node) is ir.Block else ():
            match let.value:
                case ir.Apply(operation=Sum(), arguments=[ir.Local(slot=source), _]):
                    copies.append((let.slot, source))
    found, unread = [], frozenset[int]()
    for parameter in blocks[0].parameters:
        slots = {parameter}
        while more := {slot for slot, source in copies if source in slots} - slots:
            slots |= more
        sources = [source for slot, source in copies if slot in slots]
        only_added_to = slots.issuperset(sources) and len(sources) == sum(map(reads.__getitem__, slots))
        if only_added_to and all(len(slots.intersection(block.live)) == 1 for block in blocks):
            found.append(frozenset(slots))
        elif only_added_to and slots.isdisjoint(blocks[-1].live):
            unread |= slots
    return found, unread


def rewritten(node: Expression) -> Expression:
    if isinstance(node, (ir.Flow, ir.Jump)):
        jump = node if isinstance(node, ir.Jump) else ir.Jump(node.span, node.blocks[0], ())
        return ir.Call(node.span, _as_rule(jump.target), jump.target.live, ir.live_arguments(jump))
    if not (before := node.children):
        return node
    if (after := list(map(rewritten, before))) != list(before):
        node = ir.with_children(node, after)
    match node:
        case ir.Apply() if node.operation is IN:
            return ir.Apply(node.span, CONTAINS, node.arguments[::-1], "truth")
        case ir.Apply(arguments=[ir.Const(value=tuple(items)), others]) if node.operation is _WITHOUT:
            if {int, str}.issuperset(map(type, items)):
                return ir.Apply(node.span, TakenFrom(items), [others], "list")
        case ir.Apply(operation=Sum() as adding):
            return _sum_of_places(node, adding)
        case ir.Comprehension():
            other = _filtered_by_another(node) if node.condition else _over_places(node)
            return _over_members(node) or other or _unrolled(node)
        case ir.Block():
            return _without_last_let(node)
        case ir.If():
            return _ending_in_its_condition(node)
    return node


def _without_last_let(node: ir.Block) -> Expression:
    """Rewrites `let x = e; x` as `e`. That pattern is what remains around a `say`."""
    lets, result = list(node.lets), node.result
    if lets and type(result) is ir.Local and result.slot == lets[-1].slot:
        result = lets.pop().value
    return ir.Block(node.span, lets, result) if lets else result


def _ending_in_its_condition(node: ir.If) -> Expression:
    """Rewrites `a or f(x)` as `if a then true else not not f(x)`.

    The call is then treated as a tail call, so a cycle of such calls can be solved as a graph.
    """
    *branches, (condition, then) = node.branches
    ends = [end.value if type(end) is ir.Const else None for end in (then, node.otherwise)]
    if ends not in ([TRUE, FALSE], [FALSE, TRUE]) or not ir.effects(condition) & ir.NESTS:
        return node
    for _ in range(1 + (ends[0] is TRUE)):
        condition = ir.Apply(condition.span, NOT, [condition], "truth")
    return ir.If(node.span, branches, condition) if branches else condition


def _filtered_by_another(node: ir.Comprehension) -> Expression | None:
    """Rewrites `[e for x in xs if x in ys]` so that the filter is a single operation on `xs` and `ys`."""
    test, wanted = node.condition, True
    while type(test) is ir.Apply and test.operation is NOT:
        test, wanted = test.arguments[0], not wanted
    match test:
        case ir.Apply(arguments=[ir.Local() as others, ir.Local(slot=node.slot)]) if (
            test.operation is CONTAINS
            and others.slot != node.slot
            and "dice" in (others.kind, node.source.kind)
        ):
            source = ir.Apply(node.span, _FILTERS[wanted], [node.source, others], "list")
            return ir.Comprehension(node.span, source, node.slot, None, node.item)
    return None


def _place_in(node: Expression) -> tuple[ir.Local, Expression] | None:
    """The name and the place of `at(name, place)`."""
    if type(node) is ir.Apply and node.operation is _AT and type(node.arguments[0]) is ir.Local:
        return node.arguments[0], node.arguments[1]
    return None


def _sum_of_places(node: ir.Apply, adding: Sum) -> Expression:
    """Rewrites `at(s, 1) + at(s, 4)` or `max(s) - min(s)` as one query, so that only the total is tracked."""
    terms, wholes = list[tuple[Operation, tuple[int, ...]]](), {}
    for part in node.arguments:
        match part:
            case ir.Apply(arguments=[ir.Local() as whole, ir.Const(value=int(place))]) if (
                part.operation is _AT
            ):
                terms.append((_AT, (place,)))
            case ir.Apply(arguments=[ir.Local() as whole]) if part.operation.picks_highest is not None:
                terms.append((part.operation, ()))
            case _:
                return node
        wholes[whole.slot] = whole
    return ir.Apply(node.span, SumOfPlaces(adding, terms), [whole], node.kind) if len(wholes) == 1 else node


def _over_places(node: ir.Comprehension) -> Expression | None:
    """`[f(at(s, i)) for i in places]`, as a comprehension over the members at those places."""
    wholes = {}

    def replaced(part: Expression) -> Expression | None:
        """Replaces `at(s, i)` by the member. `None` if `i` has another use, or the `at` might not run."""
        if node.slot not in ir.free_slots(part):
            return part
        if (found := _place_in(part)) and type(found[1]) is ir.Local and found[0].slot != node.slot:
            wholes[found[0].slot] = found[0]
            return ir.Local(part.span, node.slot, None)
        arguments = list(filter(None, map(replaced, part.arguments))) if type(part) is ir.Apply else []
        return ir.with_children(part, arguments) if 0 < len(arguments) == len(ir.children(part)) else None

    item = replaced(node.item)
    if item is None or len(wholes) != 1:
        return None
    source = ir.Apply(node.span, AT_EACH, [*wholes.values(), node.source], "list")
    return ir.Comprehension(node.span, source, node.slot, None, item)


def _over_members(node: ir.Comprehension) -> Expression | None:
    """`[f(at(r, i), at(sides(r), i)) for i in 1..len(r)]`, as a comprehension over the dice."""
    match node.source:
        case ir.Apply(arguments=[ir.Const(value=1), ir.Apply(arguments=[ir.Local() as whole]) as last]):
            if node.source.operation is not RANGE or last.operation is not FUNCTIONS["len"]:
                return None
        case _:
            return None
    with_sides = whole.kind == "dice"

    def replaced(part: Expression) -> Expression | None:
        """Replaces each `at` of the index by the member. `None` if the index has any other use."""
        match part:
            case ir.Apply(arguments=[read, ir.Local(slot=node.slot) as member]) if part.operation is _AT:
                sides = with_sides and type(read) is ir.Apply and read.operation is FUNCTIONS["sides"]
                name = ir.children(read)[0] if sides else read
                if type(name) is not ir.Local or name.slot != whole.slot:
                    return None
                half: list[Expression] = [
                    ir.Local(part.span, node.slot, "list"),
                    ir.Const(part.span, 1 + sides),
                ]
                return ir.Apply(part.span, _AT, half, "number") if with_sides else member
            case ir.Local(slot=node.slot):
                return None
        within = list(filter(None, map(replaced, ir.children(part))))
        return ir.with_children(part, within) if len(within) == len(ir.children(part)) else None

    inner = list(filter(None, map(replaced, ir.children(node)[1:])))
    if len(inner) < len(ir.children(node)) - 1:
        return None
    source = ir.Apply(node.span, WITH_SIDES, [whole], "list") if with_sides else whole
    return ir.with_children(node, [source, *inner])


def _unrolled(node: ir.Comprehension) -> Expression:
    """Unrolls `[r count f for f in 1..6]` into a list of six items, so that each query on `r` is known."""
    source, item = node.source, node.item
    if type(source) is not ir.Const or source.kind != "list" or node.condition or ir.effects(item):
        return node
    size = len(source.value) * len(list(islice(ir.walk(item), _MOST_UNROLLED + 1)))
    if not 0 < size <= _MOST_UNROLLED or not ir.free_slots(node):
        return node

    def filled(part: Expression, member: Value) -> Expression:
        if type(part) is ir.Local and part.slot == node.slot:
            return ir.Const(part.span, member)
        return ir.with_children(part, [filled(inner, member) for inner in ir.children(part)])

    return ir.Apply(node.span, LIST, [filled(item, member) for member in source.value], "list")
