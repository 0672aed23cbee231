"""Defines the built-in functions, in the order in which help lists them.

Each takes the meter and its arguments as values. Its docstring is the help that users see.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import accumulate, groupby, starmap
from operator import itemgetter
from typing import NoReturn

from ..errors import RollError, bad_dice, quote, wrong_kind
from ..escaping import shorten
from ..limits import Meter, exceeded
from ..values import (
    FALSE,
    TRUE,
    Number,
    Record,
    Rolled,
    Truth,
    Value,
    bounded,
    charge_for_size,
    check_summable,
    composed,
    countable,
    describe,
    holds,
    is_ranked,
    kind_of,
    literal,
    members,
    number,
    number_text,
    refuse_spelled_number,
    sized,
    whole,
)
from .dice import Dice
from .operators import add, as_first_term, equal
from .registry import FUNCTIONS as FUNCTIONS
from .registry import Fold, Grouping, Operation, Reads, built_in, listed, rank
from .structures import as_text, field_name, field_of, get, joined_text, member_at


def _key(item: Value) -> Value:
    key = item if type(item) is str else countable(item)
    if key is None:
        hint = '`sorted(xs, by = "field")` orders records, and `[r.field for r in xs]` lists a field.'
        message = f"Only numbers and texts can be ranked, but one member is {describe(item)}."
        raise wrong_kind(message, hint if type(item) is Record else None)
    return key


def _keys(meter: Meter, value: Value) -> Sequence[Value]:
    """The members as numbers or texts, charged for being sorted."""
    items = listed(meter, value)
    if {int}.issuperset(map(type, items)):
        meter.charge(len(items) >> 1)
        return items
    keys = tuple(map(_key, items))
    for _ in range(1 + len(keys).bit_length() // 4):  # comparing fractions and texts is slow
        charge_for_size(meter, keys)
    return keys


def _in_order(keys: Sequence[Value], items: Sequence[Value], descending: bool = False) -> tuple[Value, ...]:
    """The items, sorted by their keys. Items with equal keys keep their order."""
    ranks = list(map(rank, keys)) if str in map(type, keys) else keys
    return tuple(map(items.__getitem__, sorted(range(len(keys)), key=ranks.__getitem__, reverse=descending)))


def _counted(meter: Meter, value: Value) -> list[tuple[Value, int]]:
    """Each different value with its count, highest first. A dict would be slow if the hashes collided."""
    keys = _keys(meter, value)
    ranked = sorted(keys, key=rank if str in map(type, keys) else None, reverse=True)
    counts = [(key, len(list(alike))) for key, alike in groupby(ranked)]
    meter.charge(len(keys) // 2 + 8 * len(counts))
    return counts


# Patterns in a pool.


def _set_of(face: Value, count: int) -> Record:
    return (
        _small_set(face, count) if type(face) is int and abs(face) <= 1000 else Record(face=face, count=count)
    )


@lru_cache(maxsize=1024)
def _small_set(face: int, count: int) -> Record:
    """Interns the record, so that the odds hash equal sets only once."""
    return Record(face=face, count=count)


_SETS = Grouping(lambda _, face, count: ((), [_set_of(face, count)]), size="count", lossless=True)


@built_in("sets(xs)", "sets(5d6)", Reads.NUMBERS, gives="list", grouping=_SETS)
def _sets(meter: Meter, value: Value) -> tuple[Record, ...]:
    """A `{face, count}` for each different value, single ones too: largest count first, then highest face."""
    if type(value) is tuple and len(value) < 12 and {int}.issuperset(map(type, value)):  # a fast path
        meter.charge(3 * len(value) + 4)
        faces = sorted(set(value), reverse=True)
        faces.sort(key=value.count, reverse=True)
        return tuple(map(_set_of, faces, map(value.count, faces)))
    counts = sorted(_counted(meter, value), key=itemgetter(1), reverse=True)
    return tuple(starmap(_set_of, counts))


_Runs = tuple[tuple[Number, Number], ...]  # each run's (low, high), in descending order of low


def _straights(runs: _Runs) -> list[Record]:
    return [Record(length=int(high - low) + 1, low=low, high=high) for low, high in runs]


def _extend_straights(runs: _Runs, face: Value, count: int) -> tuple[_Runs, list[Record]]:
    """Adds the next lower face. Returns the runs that are still open, and the runs that have ended.

    Several runs can be open at once only if some faces are fractions.
    """
    value, ended = number(face), 0
    while ended < len(runs) and runs[ended][0] > value + 1:
        ended += 1
    extends = ended < len(runs) and runs[ended][0] == value + 1
    high = runs[ended][1] if extends else value
    return (*runs[ended + extends :], (value, high)), _straights(runs[:ended])


_RUNS = Grouping(_extend_straights, _straights, "length", reads_counts=False)


@built_in("runs(xs)", "runs(5d6)", Reads.NUMBERS, gives="list", grouping=_RUNS)
def _runs(meter: Meter, value: Value) -> tuple[Record, ...]:
    """A `{length, low, high}` for each straight that cannot be made longer, single values too: longest first,
    then highest.
    """
    still_open: _Runs = ()
    found = []
    for face, count in _counted(meter, value):
        meter.charge(8 + (len(still_open) >> 3))
        still_open, ended = _extend_straights(still_open, face, count)
        found += ended
    return tuple(sorted(found + _straights(still_open), key=lambda run: -run["length"]))


def _extend_longest(state: tuple[int, tuple[tuple[Number, int], ...]], face: Value, count: int) -> Value:
    """As `_extend_straights`, but forgets where a run began, so the odds track far fewer states."""
    best, open_runs = state
    value = number(face)
    length = 1 + dict(open_runs).get(value + 1, 0)
    still_open = tuple([run for run in open_runs if run[0] < value + 1])
    return max(best, length), (*still_open, (value, length))


_LONGEST_RUN = Fold((0, ()), _extend_longest, lambda state: state[0], reads_counts=False)


@built_in("longest_run(xs)", "longest_run(5d6)", Reads.NUMBERS, gives="number", fold=_LONGEST_RUN)
def _longest_run(meter: Meter, value: Value) -> Value:
    """The length of the longest straight, in any order."""
    if not {int}.issuperset(map(type, faces := _keys(meter, value))):
        return max([run["length"] for run in _runs(meter, value)], default=0)
    longest, length, last = 0, 0, None
    for face, _ in groupby(sorted(faces)):  # whole numbers need no record for each run
        length, last = length + 1 if face - 1 == last else 1, face
        longest = length if length > longest else longest
    return longest


def _pair(first: Value, second: Value) -> Record:
    return Record(first=first, second=second)


def _pair_off(waiting: Value, face: Value, counts: tuple[int, int]) -> tuple[Value, list[Value]]:
    firsts, seconds = waiting or ((), ())
    firsts, seconds = firsts + (face,) * counts[0], seconds + (face,) * counts[1]
    met = list(zip(firsts, seconds, strict=False))
    return (firsts[len(met) :], seconds[len(met) :]) if len(firsts) != len(seconds) else (), met


_PAIRS = Grouping(_pair_off, size="", pair=_pair)


@built_in("pairs(a, b)", "pairs(3d6, 2d6)", Reads.PAIRED, gives="list", grouping=_PAIRS)
def _pairs(meter: Meter, first: Value, second: Value) -> tuple[Record, ...]:
    """Both sorted highest first and paired off, as far as the shorter goes: a list of `{first, second}`."""

    sides = [_in_order(_keys(meter, value), members(value), descending=True) for value in (first, second)]
    return sized(meter, tuple(map(_pair, *sides)))


def _staying(meter: Meter, items: Sequence[Value], others: Sequence[Value]) -> list[int]:
    """The indexes of the items that remain after each of `others` has removed the last item equal to it."""
    charge_for_size(meter, both := (*items, *others))
    if all([type(item) is str or (type(item) is int and abs(item) < meter.small) for item in both]):
        left, staying = Counter(others), []
        for place in reversed(range(len(items))):
            if left.get(items[place]):
                left[items[place]] -= 1
            else:
                staying.append(place)
        return staying[::-1]
    places = list(range(len(items)))
    for other in others:
        before = meter.steps
        charge_for_size(meter, other)
        meter.charge(len(places) * max(4, before - meter.steps))
        last = next((place for place in reversed(places) if equal(items[place], other, plain=True)), None)
        if last is not None:
            places.remove(last)
    return places


def _cancel(unused: tuple[Value, ...], face: Value, counts: tuple[int, int]) -> tuple[Value, list[Value]]:
    unused += (face,) * counts[1]
    return unused[counts[0] :], [face] * (counts[0] - len(unused))


_WITHOUT = Grouping(_cancel)


@built_in("without(xs, ys)", "without(4d6, 2d6)", Reads.SIFTED, grouping=_WITHOUT)
def _without(meter: Meter, value: Value, others: Value) -> Value:
    """`xs`, after each member of `ys` has removed the last member equal to it. Removed dice count as
    dropped.
    """
    items = listed(meter, value)
    staying = _staying(meter, items, listed(meter, others))
    if type(value) is not Dice:
        return tuple([items[place] for place in staying])
    meter.charge(2 * value.size)
    return value.keeping(staying)


_Places = tuple[int, ...]


@built_in("subsets(xs[, size])", "subsets(3d6, 2)", Reads.SUBSETS, Reads.NUMBER, gives="list")
def _subsets(meter: Meter, value: Value, size: Value = None) -> tuple[Value, ...]:
    """Each way to take some members, or exactly `size`, fewest first. Equal subsets are listed once.
    A subset of dice is still dice.
    """
    items = listed(meter, value)
    sizes = range(len(items) + 1) if size is None else [whole(size, "The size of a subset", 0)]
    if sizes[0] > len(items):
        return ()
    places = range(len(items))
    order = _in_order(_keys(meter, value), places) if all(map(is_ranked, items)) else places
    groups = _alike(meter, value, items, order)

    if size is None:
        count, members = math.prod([len(group) + 1 for group in groups]), len(items) // 2
    else:
        count, members = _how_many(meter, groups, min(sizes[0], len(items) - sizes[0])), sizes[0]
    meter.charge(count * (4 + members + (8 + 2 * value.size if type(value) is Dice else 0)))

    taken = [sorted([order[at] for at in word]) for n in sizes for word in sorted(_taking(groups, n))]
    if type(value) is Dice:
        return sized(meter, tuple(map(value.keeping, taken)))
    return sized(meter, tuple([tuple([items[place] for place in places]) for places in taken]))


def _alike(meter: Meter, value: Value, items: Sequence[Value], order: Sequence[int]) -> list[_Places]:
    """Groups equal members. Each group holds its members' indexes in `order`."""
    if type(value) is Dice and (value.chains or value.scorings or len(set(value.kinds)) > 1):
        dice = zip(value.places(), items, strict=True)
        items = [literal((value.kinds[at].sides, worth, *value.standing(at))) for at, worth in dice]
    elif {int}.issuperset(map(type, items)):  # then equal members are adjacent in `order`
        meter.charge(4 * len(items))
        return [tuple(group) for _, group in groupby(range(len(order)), lambda at: items[order[at]])]
    by_look: dict[str, list[list[int]]] = {}  # only members with the same key need comparing
    for at, place in enumerate(order):
        item, before = items[place], meter.steps
        charge_for_size(meter, item)
        found = item if type(item) is str else countable(item) if is_ranked(item) else None
        rivals = by_look.setdefault(kind_of(item) if found is None else literal(found), [])
        meter.charge(4 + len(rivals) * max(2, 2 + before - meter.steps))
        group = next((group for group in rivals if equal(items[order[group[0]]], item, plain=True)), None)
        if group is None:
            rivals.append(group := [])
        group.append(at)
    return [tuple(group) for rivals in by_look.values() for group in rivals]


def _how_many(meter: Meter, groups: Sequence[_Places], size: int) -> int:
    """The number of different subsets of one size, so that they are charged before they are made."""
    ways = [1] + [0] * size  # `ways[n]` counts the ways to take n members from the groups so far
    for group in groups:
        meter.charge(size)
        below = [0, *accumulate(ways)]
        ways = [below[taken + 1] - below[max(0, taken - len(group))] for taken in range(size + 1)]
    return ways[size]


def _taking(groups: Sequence[_Places], size: int) -> Iterator[list[int]]:
    """Each subset of `size` that takes a prefix of each group. No branch of the search is a dead end."""
    left = [*accumulate(map(len, reversed(groups)), initial=0)][::-1]
    waiting: list[tuple[_Places, int]] = [((), 0)]
    while waiting:
        taken, at = waiting.pop()
        wanted = size - len(taken)
        if not wanted:
            yield sorted(taken)
        while 0 < wanted <= left[at]:
            group, at = groups[at], at + 1
            counts = range(max(1, wanted - left[at]), min(wanted, len(group)) + 1)
            waiting += [(taken + group[:count], at) for count in counts]


@built_in("copies(x, n)", 'd{copies("goblin", 5), copies("orc", 3)}', Reads.ALL, Reads.NUMBER, gives="list")
def _copies(meter: Meter, value: Value, times: Value) -> tuple[Value, ...]:
    """A list of n times that value, for decks and weighted tables."""
    count = whole(times, "The number of copies", 0)
    meter.charge(count)  # charge before the list is allocated
    return sized(meter, (value,) * count)


@built_in("named(x, name)", 'd{named(-1, "-"), 0, named(1, "+")}', Reads.ALL, gives="record")
def _named(meter: Meter, value: Value, name: Value) -> Record:
    """The record, with a name to show for it as a face, a drawn card or an option. A number gives
    `{total: x}`, and is that number again on a die.
    """
    if type(name) is not str:
        raise wrong_kind(f"A name must be a text, not {describe(name)}.")
    if kind_of(value) not in ("record", "number", "dice"):
        raise wrong_kind(f"Only a record or a number can be named, not {describe(value)}.")
    record = Record(value) if type(value) is Record else Record(total=number(value))
    meter.charge(len(record) + (len(name) >> 2))
    record.name = shorten(name, 60)
    return record


def _draw_count(size: int, wanted: Value = None) -> int | None:
    count = 1 if wanted is None else whole(wanted, "The number to draw", 0)
    if count > size:
        raise RollError(f"Cannot draw {number_text(count)[:20]} from a list of {size}.")
    return None if wanted is None else count


@built_in("draw(xs[, n])", 'draw(["sun", "moon", "star"], 2)', Reads.MEMBERS, Reads.NUMBER, draws=_draw_count)
def _draw(meter: Meter, *arguments: Value) -> NoReturn:
    """One member at random; or a list of n, in the order drawn, with none put back."""
    raise TypeError("the roller or the odds make a draw")


@built_in("shuffle(xs)", "shuffle(1..5)", Reads.MEMBERS, gives="list", draws=lambda size: size)
def _shuffle(meter: Meter, value: Value) -> NoReturn:
    """All the members, in a random order."""
    raise TypeError("the roller or the odds make a draw")


def dealt(deck: Sequence[Value], faces: Sequence[int]) -> Iterator[Value]:
    """The members that these faces draw. Each face is a place, from 1, among the members still left.

    A Fenwick tree counts the members that are gone, since deleting each from a list would be quadratic.
    """
    gone: dict[int, int] = {}  # how many were drawn from each stretch of the deck, keyed by its end
    for place in faces:
        passed, stretch = 0, 1 << len(deck).bit_length()
        while stretch := stretch >> 1:
            missing = gone.get(end := passed + stretch, 0)
            if place > stretch - missing:
                place, passed = place - stretch + missing, end
            else:
                gone[end] = missing + 1
        yield deck[passed]


# Numbers.


def _extreme(name: str, pick: Callable[[list[Number]], Number], word: str) -> None:
    def run(meter: Meter, *values: Value) -> Number:
        if len(values) == 2 and type(values[0]) is int and type(values[1]) is int:
            return pick(values)  # type: ignore[arg-type]
        if len(values) == 1 and kind_of(values[0]) in ("list", "dice"):
            values = tuple(listed(meter, values[0]))
        if not values:
            raise RollError(f"There is nothing to take the {word} of.")
        return pick([value if type(value) is int else bounded(meter, number(value)) for value in values])

    run.__doc__ = f"The {word} of several numbers, or of the members of one list or dice."
    example = f"{name}(1d6, 3)"
    built_in(f"{name}(x, ...)", example, Reads.NUMBER, gives="number", picks_highest=pick is max)(run)


_extreme("min", min, "lowest")
_extreme("max", max, "highest")


@built_in("abs(x)", "abs(1d6 - 1d6)", Reads.NUMBER, gives="number")
def _abs(meter: Meter, value: Value) -> Number:
    """The number without its sign."""
    signed = number(value)
    return bounded(meter, max(signed, -signed))


@built_in("floor(x)", "floor(3d6 / 2)", Reads.NUMBER, gives="number")
def _floor(meter: Meter, value: Value) -> int:
    """Rounds down."""
    return math.floor(bounded(meter, number(value)))


@built_in("ceil(x)", "ceil(1d6 / 2)", Reads.NUMBER, gives="number")
def _ceil(meter: Meter, value: Value) -> int:
    """Rounds up."""
    return math.ceil(bounded(meter, number(value)))


@built_in("round(x[, places])", "round(5 / 2)", Reads.NUMBER, gives="number")
def _round(meter: Meter, value: Value, places: Value = 0) -> Number:
    """The nearest whole number, or the nearest with so many decimal places. Halves go away from zero."""
    exact, digits = bounded(meter, number(value)), whole(places, "The number of places")
    if type(exact) is int and digits >= 0:
        return exact
    if abs(digits) > meter.limits.digits:
        raise exceeded(meter.limits, "digits")
    unit = bounded(meter, Fraction(10) ** -digits)
    size = math.floor(Fraction(max(exact, -exact), unit) + Fraction(1, 2)) * unit
    return bounded(meter, size if exact > 0 else -size)


# Lists and dice.


@built_in("sum(xs)", "sum(2d6 times(3))", Reads.SUM)
def _sum(meter: Meter, value: Value) -> Value:
    """The members added up; 0 if there are none."""
    if isinstance(value, Rolled) and value.kind == "dice":
        return value.total
    items = listed(meter, value)
    if all([type(item) is int for item in items]):
        return bounded(meter, sum(items))
    meter.charge(len(items))
    if kind_of(items[0]) == "list":
        raise wrong_kind("Cannot add up a list of lists.", "`flatten(...)` makes one list of them.")
    charge_for_size(meter, first := as_first_term(items[0]))
    return reduce(lambda total, item: add(meter, total, item), items[1:], first)


@built_in("len(xs)", "len(3d6!)", Reads.SIZE, gives="number")
def _len(meter: Meter, value: Value) -> int:
    """How many members or kept dice there are."""
    return value.length() if isinstance(value, Rolled) else len(members(value))


@built_in("any(xs)", "any([x == 6 for x in 3d6])", Reads.TRUTHS, gives="truth", decided_by=True)
def _any(meter: Meter, value: Value) -> Truth:
    """Whether some member is true."""
    return TRUE if True in set(map(holds, listed(meter, value))) else FALSE


@built_in("all(xs)", "all([x > 1 for x in 3d6])", Reads.TRUTHS, gives="truth", decided_by=False)
def _all(meter: Meter, value: Value) -> Truth:
    """Whether every member is true."""
    return FALSE if False in set(map(holds, listed(meter, value))) else TRUE


def _sort_keys(meter: Meter, value: Value) -> Sequence[Value]:
    """As `_keys`, but refuses a host's numbers that came as texts, since "10" would sort before "9"."""
    keys = _keys(meter, value)
    if meter.numerals and len(keys) > 1 and all([type(key) is str and key in meter.numerals for key in keys]):
        refuse_spelled_number(keys[0])
    return keys


def _sorted_by(meter: Meter, value: Value, by: Value) -> tuple[Value, ...]:
    names, records = listed(meter, by) if type(by) is tuple else (by,), tuple(listed(meter, value))
    for name in reversed(names):  # the sort is stable, so the most significant field goes last
        meter.charge(4 + 4 * len(records))
        field = field_name(meter, name)
        fields = tuple([field_of(record, field) for record in records])
        for found in fields:
            if type(found) is not str and countable(found) is None:
                raise wrong_kind(f"Cannot sort by {quote(name)}: it holds {describe(found)}.")
        records = _in_order(_sort_keys(meter, fields), records)
    return records


_BY_FIELD = Operation("sorted by", _sorted_by, (Reads.RANKED, Reads.PLAIN), "list", 3)


@built_in("sorted(xs)", "sorted(4d6)", Reads.RANKED, gives="list", by_name={"by": _BY_FIELD})
def _sorted(meter: Meter, value: Value) -> tuple[Value, ...]:
    """The members in ascending order, numbers before texts. `sorted(xs, by = "field")` orders records by a
    field, or by a list of fields in turn.
    """
    keys, items = _sort_keys(meter, value), members(value)
    return tuple(sorted(items)) if keys == items and str not in map(type, keys) else _in_order(keys, items)


@built_in("reversed(xs)", "reversed(sorted(4d6))", Reads.REVERSED, gives="list")
def _reversed(meter: Meter, value: Value) -> tuple[Value, ...]:
    """The members, last first."""
    return tuple(listed(meter, value)[::-1])


@built_in("flatten(xs)", "flatten([2d6, [1, 2]])", Reads.ALL, gives="list")
def _flatten(meter: Meter, value: Value) -> tuple[Value, ...]:
    """One list of all that is in a list of lists, however deep. Dice directly in the outer list are
    split into their values; deeper dice stay whole.
    """

    def spread(items: Sequence[Value], spread_dice: bool) -> Iterator[Value]:
        for item in items:
            if type(item) is tuple or (spread_dice and type(item) is Dice):
                yield from spread(listed(meter, item), False)
            else:
                yield item

    return sized(meter, tuple(spread(listed(meter, value), True)))


built_in("at(xs, i)", "at(sorted(3d20), 2)", Reads.MEMBER, Reads.NUMBER)(member_at)


@built_in("rest(xs)", "rest(sorted(4d6))", Reads.MEMBERS, gives="list")
def _rest(meter: Meter, value: Value) -> tuple[Value, ...]:
    """All members but the first."""
    items = members(value)
    meter.charge(len(items) >> 2 if type(value) is tuple else len(items))  # a slice is only a copy
    return tuple(items[1:])


@built_in("join(a, ...)", "join(2d6, 1d8) keep 2", Reads.JOINED)
def _join(meter: Meter, *parts: Value) -> Value:
    """Dice into one pool; or, if any of them is a list, all the members into one list."""
    if all([type(part) is Dice for part in parts]):
        meter.charge(sum([8 + 3 * part.size for part in parts]))
        check_summable(meter, (value for part in parts for value in part.values))
        joined = Dice.joined(parts)
        bounded(meter, joined.sum)
        return joined
    items = tuple([item for part in parts for item in listed(meter, part)])
    if not all([type(item) is int and -meter.small < item < meter.small for item in items]):
        charge_for_size(meter, items)
    return items


@built_in("text(xs[, separator])", 'text(3d6, " and ")', Reads.MEMBERS, Reads.PLAIN, gives="text")
def _text(meter: Meter, value: Value, separator: Value = ", ") -> str:
    """The members as one text, parted by the separator (a comma by default). Any other value, as a text."""
    if type(separator) is not str:
        raise wrong_kind(f"The separator must be a text, not {describe(separator)}.")
    items = listed(meter, value) if kind_of(value) in ("list", "dice") else (value,)
    return joined_text(meter, *items, separator=separator)


@built_in("lower(text)", 'lower("Almost Impossible")', Reads.PLAIN, gives="text")
def _lower(meter: Meter, value: Value) -> str:
    """The text in small letters."""
    if type(value) is not str:
        raise wrong_kind(f"`lower` takes a text, not {describe(value)}.")
    meter.charge(len(value))
    return composed(value.lower())


built_in("get(record, name[, otherwise])", 'get({str: 3}, "dex", 0)', Reads.ALL, Reads.PLAIN, Reads.ALL)(get)


@built_in("keys(record)", "keys({str: 3, dex: 1})", Reads.ALL, gives="list")
def _field_names(meter: Meter, record: Value) -> tuple[Value, ...]:
    """The names of the record's fields, as texts, in their order."""
    if type(record) is not Record:
        raise wrong_kind(f"`keys` takes a record, not {describe(record)}.")
    return sized(meter, tuple(record))


# Dice.


def _dice(meter: Meter, value: Value, function: str) -> Dice:
    if type(value) is not Dice:
        raise wrong_kind(f"`{function}` takes dice, not {describe(value)}.")
    meter.charge(2 * value.size)
    return value


@built_in("faces(dice)", "faces(2d6 explode once)", Reads.FACES, gives="list")
def _faces(meter: Meter, value: Value) -> tuple[Value, ...]:
    """Every standing face of the kept dice."""
    dice = _dice(meter, value, "faces")
    return sized(meter, tuple([face for place in dice.places() for face in dice.standing(place)]))


@built_in("sides(dice)", "sides(join(1d6, 1d8) keep 1)", Reads.DICE, gives="list")
def _sides(meter: Meter, value: Value) -> tuple[int, ...]:
    """Each kept die's number of sides."""
    dice = _dice(meter, value, "sides")
    return sized(meter, tuple([dice.kinds[place].sides for place in dice.places()]))


@built_in("dropped(dice)", "dropped(4d6kh3)", Reads.DROPPED, gives="dice")
def _dropped(meter: Meter, value: Value) -> Dice:
    """The dice that were not kept, as dice."""
    others = _dice(meter, value, "dropped").copy()
    others.kept = sorted(set(range(len(others.values))).difference(others.places()))
    return others.add_up()


@built_in("without_dice(e)", "without_dice(1d8 + 3)", Reads.ALL)
def _without_dice(meter: Meter, argument: Value) -> Value:
    """The fixed part of `e`, such as the 3 of `1d8 + 3`. No die falls: each counts as 0, and so does a branch
    or a member that dice decide.
    """
    return meter.without_dice(argument)


WITHOUT_DICE = FUNCTIONS["without_dice"]


# Checks.


@built_in("kind(x)", "kind(2d6)", Reads.KIND, gives="text")
def _kind(meter: Meter, value: Value) -> str:
    """One of `"number"`, `"truth"`, `"text"`, `"list"`, `"record"`, `"dice"` and `"rule"`."""
    return kind_of(value)


@built_in("error(message)", 'if 1d6 > 6 then error("odd die") else 0', Reads.PLAIN, gives="nothing")
def _error(meter: Meter, message: Value) -> NoReturn:
    """Stops the roll with a message."""
    raise RollError(as_text(meter, message), code="refused")


UNSCORED = "`pool` needs dice that are scored."
UNSCORED_HINT = "Say what a success is with `succ`, as in `pool 6d10 succ>=8`."


def _check_scored(meter: Meter, value: Value) -> int:
    scorings = value.scorings if type(value) is Dice else None
    if scorings is None or not all([scorings[place] for place in value.places()]):
        raise bad_dice(UNSCORED, UNSCORED_HINT)
    meter.charge(len(scorings))
    return 0


CHECK_SCORED = Operation("pool", _check_scored, (Reads.SCORED,), "number")
