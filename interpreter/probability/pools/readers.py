"""Chooses the statistics that answer a pool's `Need`, and builds the pool's cut-down value from them.

`Reader._answer` has a case for each kind of `Reads` that statistics can answer.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple, cast

from attrs import frozen

from ...builtins.dice import DieType, member_face
from ...builtins.functions import FUNCTIONS
from ...builtins.modifiers import Plan, Selection, window
from ...builtins.operators import equal
from ...builtins.registry import Fold, Grouping, Reads, rank
from ...builtins.structures import SLICE
from ...errors import RollError
from ...values import FALSE, TRUE, Number, Record, Value, countable, holds, number, simplest
from .. import costs
from ..budget import Budget, Remembered
from ..needs import (
    KIND,
    NO_MEMBER,
    NOTHING,
    UNBOUNDED,
    Asked,
    Look,
    MergeStruckFaces,
    Need,
    Order,
    Query,
    as_members,
    field_need,
    of_number_fields,
)
from ..rewriting import AT_EACH, WITH_SIDES, SumOfPlaces, TakenFrom
from ..summaries import Comprehension, Projector, answer_or_failure
from ..table import Column, taken
from .statistics import (
    ABSENT,
    ANY,
    DISTINCT,
    HIGHEST,
    LOWEST,
    MULTISET,
    SUM,
    FaceValue,
    Map,
    Measure,
    NoClosedForm,
    Statistic,
    largest_first,
    of_groups,
    selected,
)

_MANY_DICE = 40  # with more dice, tracking `max` and `min` apart is quicker than tracking their sum
_HIGHEST_MERGED = 100  # a face is lowered one step at a time, so higher faces are left alone


class Traits(NamedTuple):
    """What is known of a pool before it is rolled."""

    kind: str
    fewest: int
    scored: bool = False  # some dice come with a scoring of their own
    kinds: frozenset[DieType] = frozenset()  # the types of all the dice, including dropped dice
    alike: DieType | None = None  # the kind of all the dice, if each is sure to show just one number
    simple: bool = False  # all dice are kept, unscored and show one number, and their groups are in order


class View(NamedTuple):
    """A pool as it looks after some modifiers and queries.

    `members` measures a list's members, or the faces of dice that were made from a list. It is `None` for
    real dice. After a grouping, `members` measures the grouping's records, which are made from the values
    that `grouped` measures.
    """

    kind: str
    members: Measure | None = None
    faces: FaceValue = FaceValue()
    ranks: tuple[Measure, ...] = ()
    selections: tuple[Selection, ...] = ()
    order: str | None = None  # "ascending", "descending" or "grouped", if it is known
    filtered: bool = False
    grouped: tuple[Measure, Grouping] | None = None
    among_groups: tuple[Measure, tuple[Selection, ...]] | None = None  # selections applied after grouping
    picks: tuple[int, ...] | None = None
    key: Map | None = None  # the sort key, if the members are not sorted by their own values
    inverted: bool = False  # the view holds the dice that its only selection dropped

    def measure(self, faces: FaceValue | None = None) -> Measure:
        if self.members is None:
            return Measure(faces or self.faces)
        return self.members.then(Worth(faces or self.faces)) if self.kind == "dice" else self.members

    def rank(self) -> Measure:
        return self.measure().then(self.key) if self.key else self.measure()

    def listed(self, function: Map | None = None) -> "View":
        members = self.measure().then(function) if function else self.measure()
        return self._replace(kind="list", members=members, faces=FaceValue())

    def grouping(self, values: Measure, grouping: Grouping) -> "View":
        order = None if grouping.size is None else "grouped"
        return self._replace(
            kind="list",
            members=Measure(),
            faces=FaceValue(),
            order=order,
            filtered=True,
            grouped=(values, grouping),
        )

    def by_die(self, function: Map) -> "View":
        """A view of a list that has one member for each die.

        Equal dice may now give different members, so the ranks break ties in favour of the earlier die.
        """
        each = Measure(self.faces, of_die=True)
        from_top = any((keeps == highest) != self.inverted for keeps, highest, _ in self.selections)
        ranks = (each.then(_earlier_higher if from_top else _earlier_lower),) * len(self.selections)
        return self._replace(kind="list", members=each.then(function), faces=FaceValue(), ranks=ranks)

    def selecting(self, by: Measure, *selections: Selection) -> "View":
        if self.grouped and not self.among_groups:
            return self._replace(among_groups=(by, selections))
        if self.grouped or self.picks is not None:
            raise NoClosedForm
        if self.selections and by.maps[: len(self.ranks[0].maps)] != self.ranks[0].maps:
            raise NoClosedForm
        return self._replace(ranks=(*self.ranks, by), selections=self.selections + selections)


@frozen
class Item:
    comprehension: Asked

    def __call__(self, budget: Budget, member: Value) -> Value:
        operation, values = self.comprehension
        return cast(Comprehension, operation).items(budget, (member,), values)[0]


@frozen
class ByFields:
    sorting: Asked

    def checked(self, budget: Budget, member: Value) -> Value:
        self.sorting.apply(budget, (member,))
        self(budget, member)
        return member

    def __call__(self, budget: Budget, member: Value) -> Value:
        (by,) = self.sorting.others
        key = tuple([member.get(name) for name in (by if type(by) is tuple else (by,))])
        if not key or not all([isinstance(field, Number) for field in key]):
            raise NoClosedForm
        return key


@frozen
class Worth:
    faces: FaceValue

    def __call__(self, budget: Budget, face: Value) -> Value:
        return self.faces.of(face, None)


def as_face(budget: Budget, member: Value) -> Value:
    return member_face(member)


def as_summand(budget: Budget, member: Value) -> Value:
    if (found := countable(member)) is None:
        raise NoClosedForm
    return found


def as_sortable(budget: Budget, member: Value) -> Value:
    if not isinstance(member, (Number, str)):
        raise NoClosedForm  # the order of two members of equal rank would affect the result
    return member


def worth_and_sides(budget: Budget, die: tuple[Value, int, int]) -> Value:
    return die[:2]


def sides_alone(budget: Budget, die: tuple[Value, int, int]) -> int:
    return die[1]


def _earlier_higher(budget: Budget, die: tuple[Value, int, int]) -> Value:
    return die[0], -die[2]


def _earlier_lower(budget: Budget, die: tuple[Value, int, int]) -> Value:
    return die[0], die[2]


def one_each(budget: Budget, member: Value) -> int:
    return 1


# A `Build` takes a column of figures for each statistic, then a column of zeros, and gives a column of
# values.
Build = Callable[[Sequence[Column]], Column]
_BLANK: Build = itemgetter(-1)


def _each(build: Build, function: Callable[[Value], Value]) -> Build:
    """A `Build` that applies `function` to each value from `build`, with one call for each distinct value."""
    return lambda figures: taken(Remembered(function), build(figures))


def _together(*builds: Build) -> Build:
    return lambda figures: list(zip(*[build(figures) for build in builds], strict=True))


class Reader:
    """Lists the `statistics` that a need calls for. `build` turns their figures into the pool's values."""

    def __init__(
        self,
        project: Projector,
        traits: Traits,
        need: Need,
        plan: Plan | None = None,
        against: tuple[Grouping | None, Sequence[Value]] = (None, ()),
    ) -> None:
        """`against` is the grouping that combines two pools into one, and the faces that those pools show."""
        self.project, self.budget, self.traits = project, project.budget, traits
        self.statistics: list[Statistic] = []
        grouping, self.faces = against
        members = Measure() if traits.kind == "list" else None
        view = View(traits.kind, members, FaceValue(inherits=traits.scored))
        if grouping:
            view = view.grouping(Measure(), grouping)._replace(kind=traits.kind)
        self.build = self._value(view if plan is None else self._under(view, plan), need)

    def _sum(self, view: View, worth: Measure, need: Need = NOTHING) -> Build:
        if view.grouped:
            return self._figure(view, worth, SUM)
        statistic = Statistic(worth._replace(absent=0), view.ranks, view.selections, picks=view.picks)
        low, high = need.clamp
        total = self._figure_of(statistic._replace(cap=high))
        return total if need.clamp == UNBOUNDED else _each(total, lambda one: min(max(one, low), high))

    def _figure(self, view: View, worth: Measure, fold: Fold, *, sized: bool = False) -> Build:
        """With `sized`, the fold is given each group's size with its worth."""
        if not view.grouped:
            return self._figure_of(Statistic(worth, view.ranks, view.selections, fold, picks=view.picks))
        (values, grouping), budget = view.grouped, self.budget
        by, selections = view.among_groups or (None, ())

        def entry_of(group: Value) -> Value:
            budget.charge(costs.SMALL_OBJECT)
            if sized:
                return group[grouping.size] if grouping.size else 0, worth.of(budget, group)
            if by is None or (ranked := by.of(budget, group)) is ABSENT:
                return worth.of(budget, group)
            return ranked, worth.of(budget, group)

        fold = of_groups(budget, grouping, entry_of, selected(fold, selections) if by else fold, self.faces)
        ranks = (*view.ranks, values)
        return self._figure_of(Statistic(values, ranks, view.selections, fold, True, picks=view.picks))

    def _figure_of(self, statistic: Statistic) -> Build:
        if statistic not in self.statistics:
            self.statistics.append(statistic)
        return itemgetter(self.statistics.index(statistic))

    def _size(self, view: View) -> Build:
        per_die = Measure(FaceValue(per_die=True))
        return self._sum(view, per_die if view.members is None else view.members.then(one_each))

    def _value(self, view: View, need: Need) -> Build:
        is_dice = view.kind == "dice"
        if view.members and view.members.maps and not need.queries:
            self._sum(view, view.members.then(lambda *_: 0))  # the maps could fail, though nothing is read
        if need == NOTHING:
            return _BLANK
        if is_dice and need.scalar:
            return self._sum(view, view.measure(), need)
        is_plain = self.traits.alike and not (view.members or view.faces.scoring or view.faces.inherits)
        may_merge = need.looks and self.project.merges_faces
        if may_merge and (is_plain if is_dice else not (view.grouped or view.order)):
            stand_in = _stand_ins(self.budget, need.looks)
            if view.members:
                view = view.listed(lambda _, member: stand_in(member, None))
            else:
                view = view._replace(faces=view.faces._replace(remaps=(*view.faces.remaps, (stand_in, None))))
        if is_dice:
            return self._whole(view, need) if need.whole else self._summary(view, need)
        before = len(self.statistics)
        try:
            if not need.keeps_lists:
                return self._summary(view, need)
        except NoClosedForm:
            del self.statistics[before:]
        members = self._members(view, as_members(need)._replace(looks=need.looks))
        return lambda figures: self.project.column(need, members(figures))

    def _summary(self, view: View, need: Need) -> Build:
        has_total = view.kind == "dice" and need.total
        total = self._sum(view, view.measure(), need) if has_total else _BLANK
        members = _each(_BLANK, lambda _: None)
        if need.listed:
            order = Order.FULL if need.order == Order.FULL else Order.FREE
            members = self._members(view, Need(each=need.each, order=order, looks=need.looks))
        if need.only_members:
            return members
        summaries, asked = self.project.summaries(view.kind, need)
        parts = _together(total, members, *[self._answer(view, query, answer) for query, answer in asked])
        return lambda figures: taken(summaries, parts(figures))

    def _members(self, view: View, need: Need, front: int | None = None) -> Build:
        """Builds the list of the members themselves, in any order that satisfies `need`."""
        narrow = self.project[need.each or NOTHING]
        if view.order == "grouped" and (need.order or need.summed):
            worth = view.measure().then(lambda _, member: narrow(member))
            all_of_each = view.members == Measure() and need.each and (need.each.plain or need.each.whole)
            return self._figure(
                view, worth, largest_first(front, bool(all_of_each and not front)), sized=True
            )
        if view.order and view.key:
            raise NoClosedForm
        if not (is_sorted := view.order in ("ascending", "descending")) and need.order == Order.FULL:
            raise NoClosedForm
        fold = DISTINCT if need.looks and all([look.ignores_repeats for look in need.looks]) else MULTISET
        looks = need.looks - {NO_MEMBER} if fold is DISTINCT else ()
        ends = {cast(Asked, look.query).operation.picks_highest for look in looks}
        if ends in ({True}, {False}):  # only the highest is read, or only the lowest
            best = self._figure(view, view.measure().then(as_summand), HIGHEST if True in ends else LOWEST)
            return _each(best, lambda one: () if one is None else (one,))
        codes: dict[Value, int] = {}  # each member gets an integer code, since integers can always be sorted

        def code(budget: Budget, member: Value) -> int:
            member = member if is_sorted else narrow(member)
            order_shows = need.summed or (need.order and type(member) is not str)
            if order_shows and not view.order and not isinstance(member, Number):
                raise NoClosedForm
            return codes.setdefault(member, len(codes))

        if view.kind == "dice" and self.traits.alike and not (view.members or need.each in (NOTHING, KIND)):
            return self._figure(view, view.measure(), fold)  # numbers need no codes
        multiset = self._figure(view, view.measure().then(code), fold)

        def build(figures: Sequence[Column]) -> Column:
            self.budget.charge(costs.MEMBER * sum(map(len, multiset(figures))))
            lists: Any = map(map, repeat(list(codes).__getitem__), multiset(figures))
            if is_sorted or view.kind == "dice":
                key = rank if str in map(type, codes) else None
                lists = map(partial(sorted, key=key, reverse=view.order == "descending"), lists)
            return list(map(tuple, lists))

        return build

    def _whole(self, view: View, need: Need) -> Build:
        die, scored = self.traits.alike, view.faces.scoring or view.faces.inherits
        if die is None or view.members or scored or need.dropped or need.order == Order.FULL:
            raise NoClosedForm
        if len(self.traits.kinds) > 1:  # dice of another kind were dropped, and can still fail a modifier
            raise NoClosedForm
        faces = self._figure(view, view.measure(), MULTISET)
        return faces if need.takes_list else _each(faces, self.project.plain_dice(die).__getitem__)

    def _under(self, view: View, plan: Plan) -> View:
        """The view after the modifiers in `plan`. If they can fail, `NoClosedForm` forces enumeration."""
        takes_symbols = plan.scoring and not (plan.selections or plan.remaps)
        members = view.members and view.members.then(as_face if takes_symbols else as_summand)
        if not (members or takes_symbols) and any(die.shows != "number" for die in self.traits.kinds):
            raise NoClosedForm
        faces = view.faces._replace(remaps=view.faces.remaps + plan.remaps)
        faces = faces._replace(scoring=plan.scoring, inherits=False) if plan.scoring else faces
        view = view._replace(kind="dice", members=members, faces=faces, order=None)
        return (
            view.selecting(view.measure(FaceValue(faces.remaps)), *plan.selections)
            if plan.selections
            else view
        )

    def _answer(self, view: View, query: Query, need: Need) -> Build:
        """Builds a query's answer, cut down to `need`, from one statistic or from a further view."""
        if isinstance(query, Plan):
            return self._value(self._under(view, query), need)
        operation, project = query.operation, self.project[need]
        one_face = view.kind == "dice" and (view.members or self.traits.alike)
        match operation.reads[0]:
            case Reads.NUMBER if type(operation) is SumOfPlaces and self.traits.fewest > _MANY_DICE:
                ends = [self._figure(view, view.measure().then(as_summand), end) for end in (HIGHEST, LOWEST)]
                return self._asked_of(
                    query, need, _each(_together(*ends), lambda two: two * (None not in two))
                )
            case _ if type(operation) is SumOfPlaces:
                return self._sum_of_places(view, operation)
            case Reads.SIZE:
                return self._size(view)
            case Reads.SUM:
                worth = view.measure() if view.kind == "dice" else view.measure().then(as_summand)
                return self._sum(view, worth, need)
            case Reads.NUMBER:
                low, high = need.clamp
                worth = view.measure().then(lambda _, member: min(max(number(member), low), high))
                fold = HIGHEST if operation.picks_highest else LOWEST
                if fold is HIGHEST and self.faces and view.members == Measure() and view.order is None:
                    fold = fold._replace(is_final=lambda best: best is not None)  # faces come highest first
                best = self._figure(view, worth, fold)
                return self._asked_of(query, need, _each(best, lambda one: () if one is None else (one,)))
            case Reads.TRUTHS if operation.decided_by is not None:
                wanted = operation.decided_by
                found = self._figure(view, view.measure().then(lambda _, m: int(holds(m) is wanted)), ANY)
                return _each(found, lambda some: project(TRUE if bool(some) is wanted else FALSE))
            case Reads.MEMBERS if isinstance(operation, Comprehension):
                filtered = view.filtered or operation.node.condition is not None
                order = "grouped" if view.order == "grouped" else None
                return self._value(view.listed(Item(query))._replace(order=order, filtered=filtered), need)
            case Reads.RANKED if not query.others:
                return self._value(view.listed(as_sortable)._replace(order="ascending", key=None), need)
            case Reads.RANKED if not view.grouped:
                by = ByFields(query)
                return self._value(view.listed(by.checked)._replace(order="ascending", key=by), need)
            case Reads.REVERSED:
                order = {"ascending": "descending", "descending": "ascending"}.get(view.order or "")
                return self._value(view.listed()._replace(order=order), need)
            case Reads.MEMBER if view.order and type(place := query.others[0]) is int and place:
                return self._asked_of(query, need, self._up_to(view, place, need))
            case Reads.SEARCHED:
                same = view.measure().then(lambda _, member: int(bool(equal(query.others[0], member))))
                return _each(self._figure(view, same, ANY), lambda some: project(TRUE if some else FALSE))
            case Reads.MEMBERS if operation is AT_EACH:
                return self._value(self._picked(view, query.others[0]), need)
            case Reads.MEMBERS if operation is SLICE:
                return self._value(self._sliced(view, *query.others), need)
            case Reads.NUMBERS if isinstance(operation, TakenFrom):
                return self._left_of(view, operation, project)
            case Reads.NUMBERS if operation.grouping and not view.grouped:
                return self._value(view.grouping(view.measure().then(as_face), operation.grouping), need)
            case Reads.NUMBERS if operation.fold and not view.grouped:
                worth = view.measure().then(as_summand)
                ranks = (*view.ranks, worth)
                return self._figure_of(
                    Statistic(worth, ranks, view.selections, operation.fold, True, picks=view.picks)
                )
            case Reads.FACES if one_face:
                return self._value(view._replace(faces=FaceValue(view.faces.remaps)).listed(), need)
            case Reads.SCORED if view.faces.scoring:
                return self._value(view, NOTHING)
            case Reads.UNSCORED if view.faces.scoring or view.kind == "list":
                return self._value(view, NOTHING)
            case Reads.UNSCORED if not view.faces.inherits:
                return self._size(view)
            case Reads.DROPPED if self._is_simple(view) and view.selections:
                ((keeps, highest, size),) = view.selections
                others = view._replace(selections=(Selection(not keeps, highest, size),))
                return self._value(others._replace(inverted=not view.inverted), need)
            case Reads.DICE if operation in (WITH_SIDES, FUNCTIONS["sides"]) and self._is_simple(view):
                return self._value(
                    view.by_die(worth_and_sides if operation is WITH_SIDES else sides_alone), need
                )
            case Reads.DICE if isinstance(operation, MergeStruckFaces) and one_face and not view.members:
                remaps = (*view.faces.remaps, (operation.stand_in, self.traits.alike))
                return self._value(view._replace(faces=view.faces._replace(remaps=remaps)), need)
        raise NoClosedForm

    def _left_of(self, view: View, operation: TakenFrom, project: Callable[[Value], Value]) -> Build:
        """Builds `without(items, pool)`. Members that remove no item are all treated as `ABSENT`."""
        without, items, budget = FUNCTIONS["without"].run, operation.items, self.budget
        step = cache(lambda left, member, count: without(budget, left, (member,) * count))
        taking = (
            view.measure().then(as_sortable).then(lambda _, m: m if step(items, m, 1) != items else ABSENT)
        )
        return self._figure(view, taking, Fold(items, step, cache(project)))

    def _is_simple(self, view: View) -> bool:
        """Whether the view is of real dice, with at most one selection and no change to the kept dice."""
        untouched = all(by == view.measure() for by in view.ranks) and not view.faces.scoring
        return (
            self.traits.simple
            and view.kind == "dice"
            and not view.members
            and untouched
            and len(view.selections) < 2
        )

    def _picked(self, view: View, places: Value) -> View:
        first, end = window(view.selections, self.traits.fewest)
        if view.order not in ("ascending", "descending") or view.filtered or type(places) is not tuple:
            raise NoClosedForm
        if not all([type(place) is int and 0 < abs(place) <= end - first for place in places]):
            raise NoClosedForm  # enumeration reports the error
        from_top = [place if view.order == "descending" else -place for place in places]
        picks = tuple([place - (place > 0) for place in from_top])
        return view.selecting(view.rank())._replace(order=None, picks=picks)

    def _sliced(self, view: View, first: Value, last: Value) -> View:
        """The view of `xs[first..last]`. A place below 0 counts from the back."""
        self._picked(view, (first, last))  # both places must be there
        start, end = window(view.selections, self.traits.fewest)
        if first < 0 < last or first % (end - start + 1) > last % (end - start + 1):
            raise NoClosedForm
        front = view.order == "descending"
        before = Selection(False, front, first - 1) if first > 0 else Selection(True, not front, -first)
        after = (
            Selection(True, front, last - first + 1)
            if first * last > 0
            else Selection(False, not front, -last - 1)
        )
        return view.selecting(view.rank(), before, after)

    def _sum_of_places(self, view: View, operation: SumOfPlaces) -> Build:
        if operation.reads[0] is Reads.NUMBER:
            view = view.listed(as_summand)._replace(order="ascending", key=None)
        elif view.key and not all([others for _, others in operation.terms]):
            raise NoClosedForm
        highest, picks = 1 if view.order == "descending" else -1, defaultdict[int, list[int]](list)
        for sign, (read, others) in zip(operation.signs, operation.terms, strict=True):
            picks[sign] += others or [highest if read.picks_highest else -highest]
        first = len(self.statistics)
        for sign, places in picks.items():
            picked = self._picked(view, tuple(places))
            worth = picked.measure().then(as_summand).then(partial(lambda sign, _, n: sign * n, sign))
            self._figure_of(
                Statistic(worth, picked.ranks, picked.selections, is_subtracted=sign < 0, picks=picked.picks)
            )
        return lambda figures: list(
            map(simplest, map(sum, zip(*figures[first : first + len(picks)], strict=True)))
        )

    def _asked_of(self, query: Asked, need: Need, stand_in: Build) -> Build:
        """Gets the answer, or the error, by running the query on the short list that `stand_in` builds."""
        project = self.project[need]
        return _each(stand_in, lambda members: answer_or_failure(self.budget, query, members, project))

    def _up_to(self, view: View, place: int, need: Need) -> Build:
        """Builds a list that has the true member at `place`, or else the true length, which is too short."""
        if view.order == "grouped":
            return self._members(view, Need(each=need, order=Order.FULL), place if place > 0 else None)
        highest = (view.order == "descending") == (place > 0)
        one = view.selecting(
            view.rank(), Selection(False, highest, abs(place) - 1), Selection(True, highest, 1)
        )
        member = self._members(one._replace(order=None), Need(each=need))
        first, end = window(one.selections, self.traits.fewest)
        size = self._size(view) if view.filtered or first == end else _BLANK
        return _each(_together(member, size), lambda found: found[0] * abs(place) or (0,) * found[1])


def _stand_ins(budget: Budget, looks: frozenset[Look]) -> Callable[[Value, None], Value]:
    """Returns a remap that keeps order: it lowers a face while no look tells it from the face below."""

    def seen(look: Look, face: int) -> Value:
        if look.of_sets:
            # Two faces may merge only if the comprehension filters out the sets of both, at any count. This
            # trial set has no `count`, so a filter that reads the count fails and the face stays.
            return face if look.query.apply(budget, (Record(face=face),)) else None
        if isinstance(look.query, Asked) and look.query.operation.reads[0] is Reads.NUMBERS:
            return face  # runs depend on which faces are neighbours
        answer = look.query.apply(budget, (face,))
        return answer.total if isinstance(look.query, Plan) else answer

    @cache
    def stand_in(face: Value, _: None) -> Value:
        if type(face) is int and 1 < face <= _HIGHEST_MERGED:
            budget.charge(costs.SMALL_OBJECT * len(looks))
            with suppress(RollError):
                if all([seen(look, face) == seen(look, face - 1) for look in looks]):
                    return stand_in(face - 1, None)
        return face

    return stand_in


def read_fields(die: DieType, need: Need) -> tuple[list[Statistic], Build]:
    """The statistics and the `Build` for dice whose faces are records: a sum for each field that is read."""
    need = of_number_fields(need, names := list(die.faces[0]))
    read = [name for name in names if field_need(need, name, "total" in names) != NOTHING]
    blank = dict.fromkeys(names, 0)
    statistics = [Statistic(Measure(FaceValue(field=name))) for name in read]
    return statistics, lambda figures: [
        Record(blank | dict(zip(read, row, strict=False))) for row in zip(*figures, strict=True)
    ]
