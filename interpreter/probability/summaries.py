"""Cuts values down to what is read of them, and evaluates nodes on values that have been cut down.

A value that is never read becomes 0. Dice that are read only as a number become that number. A list or dice
that are read only through a few queries become a `Summary`, which holds the answers to those queries.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, count, filterfalse, repeat
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from .. import ir
from ..builtins.dice import Dice, DieType, Memo, Row
from ..builtins.modifiers import Plan
from ..builtins.operators import commute
from ..builtins.registry import Operation, Reads, rank
from ..builtins.structures import SLICE
from ..errors import Code, DiceError, LimitError, RollError
from ..ir import Expression
from ..limits import Meter
from ..runtime.compile import CompiledRule, Compiler, Prepared, compiled
from ..runtime.state import Evaluate, Frame, Run, holds_at, located
from ..runtime.trampoline import Waiting, driven
from ..values import (
    Record,
    Rolled,
    Truth,
    Value,
    as_number,
    as_truth,
    charge_for_size,
    countable,
    is_ranked,
    kind_of,
    members,
    number,
    simplest,
    sized,
)
from . import costs
from .budget import Budget, Remembered
from .distribution import Dist, gathered
from .needs import (
    ADDING_UP,
    ALL,
    KIND,
    NOTHING,
    Asked,
    Need,
    Order,
    Query,
    as_members,
    field_need,
    of_number_fields,
)
from .rewriting import AT_EACH, SumOfPlaces, for_odds
from .table import Alike, Column, Interned, NumberLists, are_lists_of_numbers, keys_of, kinds, taken

ABSENT: Any = object()  # stands for a member that a comprehension's condition has filtered out
_SCALAR_READS = (Reads.NUMBER, Reads.TRUTH, Reads.KIND, Reads.PLAIN, Reads.COMPARED, Reads.ALL)


class Failure(NamedTuple):
    """The error of a failed query, stored as its answer and raised only if the program asks the query."""

    kind: type[DiceError]
    message: str
    hint: str | None
    code: Code


class Places(dict[Query, int]):
    """Maps each query to the index of its answer in `Summary.figures`. Many summaries share one such map."""

    __hash__ = object.__hash__  # type: ignore[assignment]


class Summary(Rolled):
    """Stands in for dice or a list. It has `members` only if they are read one by one.

    `Summaries` makes only one object for equal summaries, so they are hashed and compared by identity.
    """

    __slots__ = ("figures", "kind", "members", "places")
    figures: tuple[Value, ...]  # its total, its members, and then its answers
    total: Any  # `None` for a list
    members: tuple[Value, ...] | None
    places: Places

    def worths(self) -> Sequence[Value]:
        assert self.members is not None, "members that nothing was to read"
        return self.members

    def length(self) -> int:
        return len(self.worths())

    def answer(self, meter: Meter, query: Query) -> Value:
        if (place := self.places.get(query)) is None:
            return query.apply(meter, self)
        if type(value := self.figures[place]) is Failure:
            raise value.kind(value.message, hint=value.hint, code=value.code)
        return value


class Summaries(dict[tuple[Value, ...], Summary]):
    """Interns the summaries that have one kind and one need, keyed by their `figures`."""

    def __init__(self, kind: str, queries: Iterable[Query]) -> None:
        self.kind, self.places = kind, Places(zip(queries, count(2)))

    def __missing__(self, figures: tuple[Value, ...]) -> Summary:
        new = self[figures] = Summary()
        new.kind, new.places, new.figures = self.kind, self.places, figures
        new.total, new.members = figures[0] if self.kind == "dice" else None, figures[1]
        return new


class JoinedSummary(Summary):
    """The `join` of several dice or summaries of dice. It is hashed and compared by its parts.

    Either every part has its members, or every query can be answered by adding up the parts' answers.
    """

    __slots__ = ("parts",)

    def __init__(self, parts: tuple[Value, ...]) -> None:
        self.kind, self.total, self.parts = "dice", simplest(sum(map(number, parts))), parts
        known = [part.members if isinstance(part, Summary) else None for part in parts]
        lists = [part.worths() if type(part) is Dice else own for part, own in zip(parts, known, strict=True)]
        self.members = None if None in lists else tuple(chain(*filter(None, lists)))

    def answer(self, meter: Meter, query: Query) -> Value:
        if isinstance(query, Asked) and query.operation.reads[0] not in ADDING_UP:
            return query.apply(meter, self)
        answers = tuple([ask(meter, query, part) for part in self.parts])
        return JoinedSummary(answers) if isinstance(query, Plan) else simplest(sum(answers))

    def __eq__(self, other: object) -> bool:
        return type(other) is JoinedSummary and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(self.parts)


def ask(meter: Meter, query: Query, value: Value) -> Value:
    return value.answer(meter, query) if isinstance(value, Summary) else query.apply(meter, value)


def stored_answers(query: Query, column: list[Value]) -> list[Value] | None:
    """Each value's stored answer to `query`, or `None` if the answers cannot simply be looked up.

    All the values must be summaries that share one `Places`, and no answer may be a `Failure`.
    """
    if set(map(type, column)) != {Summary} or len(places := set(map(attrgetter("places"), column))) > 1:
        return None
    if (place := places.pop().get(query)) is None:
        return None
    answers = list(map(itemgetter(place), map(attrgetter("figures"), column)))
    return None if Failure in map(type, answers) else answers


def answer_or_failure(meter: Meter, query: Query, value: Value, project: Callable[[Value], Value]) -> Value:
    try:
        return project(ask(meter, query, value))
    except LimitError:
        raise
    except DiceError as error:
        return Failure(type(error), error.message, error.hint, error.code)


class Comprehension(Operation):
    """A comprehension whose condition and item roll no dice, as an operation on its list and free `slots`."""

    def __init__(self, node: ir.Comprehension) -> None:
        inner = ir.children(node)[1:]
        self.node = node
        self.slots = sorted({slot for part in inner for slot in ir.free_slots(part)} - {node.slot})
        super().__init__("for", self._run, (Reads.MEMBERS, Reads.ALL), "list", 3)

    @staticmethod
    def fits(node: ir.Comprehension) -> bool:
        return not any(ir.effects(part) & (ir.ROLLS | ir.NESTS) for part in ir.children(node)[1:])

    def applied(self) -> ir.Apply:
        node = self.node
        names = [ir.Local(node.span, slot, None) for slot in self.slots]
        return ir.Apply(node.span, self, [node.source, *names], "list")

    @cached_property
    def _closures(self) -> list[tuple[Callable[[Any, Any], Value], int]]:
        return list(map(pure_closure, ir.children(self.node)[1:]))

    def items(self, meter: Meter, items: Iterable[Value], values: Sequence[Value]) -> list[Value]:
        """The item for each member, or `ABSENT` if the member fails the condition."""
        node, (*tests, (item, cost)), found = self.node, self._closures, []
        frame, (test, more) = dict(zip(self.slots, values, strict=True)), tests[0] if tests else (None, 0)
        for frame[node.slot] in items:
            meter.charge(cost + more)
            passes = not (test and node.condition) or holds_at(test(frame, meter), node.condition)
            found.append(item(frame, meter) if passes else ABSENT)
        return found

    def _run(self, meter: Meter, source: Value, *values: Value) -> Value:
        items = self.items(meter, located(self.node.source.span, members, source), values)
        return sized(meter, tuple([item for item in items if item is not ABSENT]))

    def __eq__(self, other: object) -> bool:
        return type(other) is Comprehension and self.node is other.node

    def __hash__(self) -> int:
        return id(self.node)


def is_query(operation: Operation, arity: int) -> bool:
    """Whether the operation is a query: a function of one whole list or dice, which a summary can answer."""
    if operation.picks_highest is not None or type(operation) is SumOfPlaces:
        return arity == 1
    if operation.reads[0] is Reads.MEMBERS:
        return type(operation) is Comprehension or operation in (AT_EACH, SLICE)
    return operation.reads[0] not in (*_SCALAR_READS, Reads.JOINED, Reads.PAIRED, Reads.SIFTED, Reads.SUBSETS)


def operation_code(operation: Operation, arity: int, kind: str | None) -> Callable[..., Value]:
    """The operation's `run`, wrapped to accept summaries. `kind` is the kind of the result, if known."""
    run = operation.run

    def query(meter: Meter, value: Value, *others: Value) -> Value:
        if isinstance(value, Summary):
            return value.answer(meter, Asked(operation, others))
        return run(meter, value, *others)

    def join(meter: Meter, *parts: Value) -> Value:
        found = set(map(type, parts))
        return run(meter, *parts) if tuple in found or found == {Dice} else JoinedSummary(parts)

    if operation.reads[0] is Reads.JOINED and kind == "dice":
        return join
    return query if is_query(operation, arity) else run


class _PureCompiler(Compiler):
    @classmethod
    def prepare(cls, rule: ir.Procedure) -> Prepared:
        return cls().rule(for_odds(rule))

    @classmethod
    def for_call(cls, rule: ir.Procedure, given: tuple[int, ...] = ()) -> CompiledRule:
        """Compiles a rule for a call. A recursive rule is memoized on its arguments."""
        body = super().for_call(rule, given)
        if not rule.recursive or any(parameter.rolls for parameter in rule.parameters):
            return body

        def first_time(key: Value, frame: Frame, run: Run) -> Waiting:
            run.charge(costs.SMALL_OBJECT + body.cost)
            return run.remember(key, (yield body.evaluate(frame, run)))

        def evaluate(frame: Frame, run: Run) -> Value:
            arguments = tuple([frame[slot] for slot in given])
            charge_for_size(run, arguments, -1)
            known = run.recall(key := (rule, given, arguments))
            return first_time(key, frame, run) if known is None else known

        return CompiledRule(evaluate, body.frame, costs.LOOKUP)

    def compile(self, node: Expression) -> Evaluate:
        if type(node) is ir.Comprehension and Comprehension.fits(node):
            node = Comprehension(node).applied()
        return super().compile(node)

    def call(self, node: ir.Call) -> Evaluate:
        """Adds a trampoline if the callee needs it and the caller has none, as when calling a basic block."""
        evaluate = super().call(node)
        return driven(evaluate) if node.rule.deep and not self.deep else evaluate

    def as_number(self, node: Expression) -> Evaluate:
        return self.compile(node)

    def code(self, node: ir.Apply) -> Callable[..., Value]:
        return operation_code(node.operation, len(node.arguments), node.kind)

    def modify(self, node: ir.Modify) -> Evaluate:
        self.cost += costs.ROW + costs.MEMBER * len(node.arguments)
        operand, *arguments = map(self.compile, ir.children(node))

        def evaluate(frame: Frame, run: Run) -> Value:
            try:
                dice = operand(frame, run)
                values = [argument(frame, run) for argument in arguments]
                plan = run.recall(key := (node, *values))
                if plan is None:
                    run.charge(costs.PLAN)
                    plan = run.remember(key, node.modifiers.plan(run, values).without_rolls())
                return ask(run, plan, dice)
            except DiceError as error:
                error.at(node.span)
                raise

        return evaluate


def pure_closure(node: Expression) -> tuple[Callable[[Any, Any], Value], int]:
    """Compiles a node that rolls no dice, and returns the closure and its cost."""
    return compiled(_PureCompiler(), node)


Project = Callable[[Value], Value]
_AS_THEY_ARE = {int, Truth, str, Fraction}


def sort_key(member: Value) -> tuple[bool, Value] | None:
    return rank(member if type(member) is str else countable(member)) if is_ranked(member) else None


def rows_may_be_sorted(rows: Sequence[Row], order: Order, summed: bool) -> bool:
    """Whether sorting these dice changes nothing for a reader with the given `order` and `summed`."""
    if summed and any(row.die.shows == "text" for row in rows):
        return False
    if order == Order.TIES and all(row.die.shows == "number" for row in rows):
        return len({sum(row.standing) for row in rows}) == len(set(rows))
    if order == Order.LATER_TIES:
        return len({r.die for r in rows}) <= 1 and all(len(r.standing) == 1 and not r.scoring for r in rows)
    return order == Order.FREE


def is_plain(dice: Dice) -> bool:
    """Whether the dice are all of one kind, and each shows one number and has no score."""
    kinds = dice.kinds
    is_alike = bool(kinds) and kinds[1:] == kinds[:-1] and kinds[0].shows == "number"
    return is_alike and not dice.chains and dice.scorings is None


def dropped_kinds(rows: Sequence[Row], kinds: Iterable[DieType]) -> list[Row]:
    """One dropped die for each of `kinds` that `rows` lacks.

    These dice remain so that a modifier which is invalid for their kind still fails.
    """
    lacking = set(kinds).difference([row.die for row in rows])
    return [Row(die, ((die.listed or (1,))[0],), kept=False) for die in sorted(lacking, key=hash)]


class FacesMustDiffer(Exception):
    """Merging faces may have changed the order of a choice's options, which decides a tie."""


class Projector(dict[Need, Project]):
    """For each need, the function that cuts a value down to it."""

    merges_faces = True  # whether neighbouring faces that no look tells apart may be merged

    def __init__(self, budget: Budget, answers: Callable[[Query, Column, Need], Column]) -> None:
        """`answers(query, column, need)` applies a query to a whole column; `need` is that of the answers."""
        self.budget, self._answers = budget, answers
        self._summaries: dict[tuple[str, Need], Summaries] = {}
        self._cuts: defaultdict[Need, dict[Value, Value]] = defaultdict(dict)
        self._plain_dice: dict[DieType, Remembered] = {}

    def column(self, need: Need, column: Column) -> Column:
        """Cuts every value of the column down to `need`. Each distinct value is cut down only once."""
        if need == NOTHING:
            return [0] * len(column)
        if need == ALL or ((found := kinds(column)) <= _AS_THEY_ARE and need != KIND):
            return column
        made = self._summaries.get((column[0].kind, need)) if found == {Summary} else None
        if made is not None and set(map(attrgetter("places"), column)) == {made.places}:
            return column  # these summaries were made for this need
        if found == {Dice} and need.scalar:
            return list(map(attrgetter("total"), column))
        if found != {tuple} or len(column[0]) > 8 or kinds(column[-1]) != {int}:  # such values hash slowly
            objects = dict(zip(map(id, column), column, strict=True))
            if 2 * len(objects) < len(column):
                self.budget.charge(len(column))
                cuts = self.column(need, list(objects.values()))
                return type(cuts)(taken(dict(zip(objects, cuts, strict=True)), map(id, column)))
        known, keys = self._cuts[need], keys_of(self.budget, [column], len(column))
        if new := list(filterfalse(known.__contains__, dict.fromkeys(keys))):
            self.budget.charge(costs.LOOKUP * len(new))
            cuts = (len(new) > costs.FEW_ROWS and self._in_bulk(need, new)) or list(map(self[need], new))
            # Equal results are interned as one object, which makes comparing them quick.
            known.update(zip(new, map(known.setdefault, cuts, cuts), strict=True))
        cuts = taken(known, keys)
        if found != {tuple} or not need.keeps_lists:
            return Interned(cuts) if found == {Record} else cuts
        return NumberLists(cuts) if type(column) is NumberLists else Alike(cuts)

    def check_order_is_kept(self, lists: Column) -> None:
        """Stops merging faces if a list has a fraction, since a face could be lowered past that fraction."""
        distinct = dict(zip(map(id, lists), lists, strict=True)).values() if self.merges_faces else ()
        faces = [one.values if type(one) is Dice else one for one in distinct if type(one) in (Dice, tuple)]
        if Fraction in kinds(chain.from_iterable(faces)):
            raise FacesMustDiffer

    def dist(self, need: Need, dist: Dist) -> Dist:
        """Cuts every outcome down to `need`."""
        values = list(dist.weights)
        if (cuts := self.column(need, values)) is values:
            return dist
        return gathered(self.budget, cuts, dist.weights.values(), dist.denominator)

    def _in_bulk(self, need: Need, values: Column) -> Column | None:
        """Cuts down many values at once, or returns `None` if no bulk method applies.

        It handles lists of integers, and values that become summaries without members.
        """
        if (found := kinds(values)) == {tuple} and are_lists_of_numbers(self.budget, values):
            read = as_members(need)
            cuts = values if read.order == Order.FULL else list(map(tuple, map(sorted, values)))
            if need.keeps_lists:
                return taken(Remembered(self[need]), cuts) if read.each in (NOTHING, KIND) else cuts
            if len(distinct := list(dict.fromkeys(cuts))) < len(values):
                return taken(dict(zip(distinct, self.column(need, distinct), strict=True)), cuts)
        if not found <= {tuple, Dice, Summary} or len(named := set(map(kind_of, values))) > 1:
            return None
        if (kind := named.pop()) == "dice" and need.scalar:
            return list(map(attrgetter("total"), values))
        if need.keeps_lists if kind == "list" else need.listed or need.whole:
            return None
        summaries, asked = self.summaries(kind, need)
        has_total = kind == "dice" and need.total
        figures: list[Iterable[Value]] = [
            map(attrgetter("total"), values) if has_total else [0] * len(values),
            repeat(None),
        ]
        self.budget.charge(costs.FACE * len(values))
        try:
            figures += [self.column(read, self._answers(query, values, read)) for query, read in asked]
        except RollError:  # the caller goes value by value, and stores each error as a `Failure`
            return None
        return taken(summaries, zip(*figures, strict=False))

    def summaries(self, kind: str, need: Need) -> tuple[Summaries, list[tuple[Query, Need]]]:
        """The `Summaries` for the need's queries, and the queries in the order of the summaries' figures."""
        asked = dict(need.queries)
        summaries = self._summaries.setdefault((kind, need), Summaries(kind, asked))
        return summaries, [(query, asked[query]) for query in summaries.places]

    def plain_dice(self, die: DieType) -> Remembered:
        """A cache from a tuple of faces to dice of the type `die` that show those faces and are all kept."""

        def make(faces: tuple[Value, ...]) -> Dice:
            self.budget.charge(costs.ROW + costs.MEMBER * len(faces))
            if not faces:
                return Dice.of_rows(dropped_kinds((), [die])).add_up()
            return Dice([die] * len(faces), list(faces), range(len(faces))).add_up()

        return self._plain_dice.setdefault(die, Remembered(make))

    def __missing__(self, need: Need) -> Project:
        project = self[need] = self._make(need)
        return project

    def _make(self, need: Need) -> Project:
        if need == NOTHING:
            return lambda value: 0
        if need.whole and need.dropped and need.order == Order.FULL:
            return lambda value: value
        kind_alone, scalar, whole = need == KIND, need.scalar, need.whole
        only_members = need.only_members
        records: dict[tuple[Any, ...], list[tuple[str, Project]]] = {}
        lists = Memo(lambda _: self._of_lists(as_members(need))) if need.keeps_lists else None
        summaries = Memo(lambda kind: self._of_summaries(kind, need))

        def project(value: Value) -> Value:
            kind = type(value)
            if kind is int:
                return 0 if kind_alone else value
            if kind is Record:
                return self._record(value, need, records)
            if kind is tuple:
                return summaries["list"](value) if lists is None else lists[0](value)
            if not isinstance(value, Rolled):
                return value
            if scalar and value.kind == "dice":
                return value.total
            if only_members and value.kind == "dice":
                return summaries["dice"](value).members
            if whole:
                return self._dice(value, need) if isinstance(value, Dice) else value
            return summaries[value.kind](value)

        return project

    def _record(
        self, record: Record, need: Need, known: dict[tuple[Any, ...], list[tuple[str, Project]]]
    ) -> Record:
        self.budget.charge(costs.record(len(record)))
        by_total = need.number and as_number(record) is not None
        by_success = need.number and not by_total and as_truth(record) is not None
        key = (by_total, by_success, *record, *map(type, record.values()))
        if key not in known:
            read = need._replace(truth=True) if by_success else need
            # Only printing shows the order of the fields.
            names = record if need.plain or need.whole else sorted(record)
            flat, stands_in = of_number_fields(read, record), by_total or by_success
            reads = {name: flat if type(record[name]) is int else read for name in names}
            known[key] = [(name, self[field_need(own, name, stands_in)]) for name, own in reads.items()]
        return Record([(name, project(record[name])) for name, project in known[key]])

    def _of_lists(self, need: Need) -> Project:
        of_member = Remembered(self[need.each or NOTHING]).__getitem__  # lists share most of their members

        def project(members: Sequence[Value]) -> tuple[Value, ...]:
            self.budget.charge(costs.LOOKUP + costs.MEMBER * len(members))
            items = list(map(of_member, members))
            if need.order == Order.FULL or len(items) < 2:
                return tuple(items)
            if {int}.issuperset(map(type, items)):
                items.sort()
            elif need.order == Order.LATER_TIES or (need.summed and not commute(items)):
                pass
            elif need.order == Order.FREE:
                items.sort(key=hash)
            elif None not in map(sort_key, items):
                items.sort(key=sort_key)  # type: ignore[arg-type]
            return tuple(items)

        return project

    def _of_summaries(self, kind: str, need: Need) -> Project:
        budget, (summaries, asked) = self.budget, self.summaries(kind, need)
        readers = [(query, self[answer]) for query, answer in asked]
        has_total, of_member = kind == "dice" and need.total, self[need.each or NOTHING]

        def project(value: Value) -> Summary:
            budget.charge(costs.SMALL_OBJECT * (1 + len(readers)))
            answers = [answer_or_failure(budget, query, value, read) for query, read in readers]
            members = None
            if need.listed and kind == "dice":
                budget.charge(costs.MEMBER * value.length())
                members = tuple(map(of_member, value.worths()))
                members = members if need.order == Order.FULL else tuple(sorted(members))
            return summaries[value.total if has_total else 0, members, *answers]

        return project

    def _dice(self, dice: Dice, need: Need) -> Value:
        kinds = dice.kinds
        if is_plain(dice) and not need.dropped and need.order < Order.FULL:
            self.budget.charge(costs.MEMBER * len(kinds))
            faces = tuple(sorted(dice.worths()))
            return faces if need.takes_list else self.plain_dice(kinds[0])[faces]
        self.budget.charge(costs.ROW + costs.ROW // 2 * dice.size)
        rows = dice.rows() if need.dropped else [row for row in dice.rows() if row.kept]
        if rows_may_be_sorted(rows, need.order, need.summed):
            rows.sort(key=hash)
        return Dice.of_rows(rows + dropped_kinds(rows, kinds), dice.scorings is not None).add_up()
