"""Turns rolls and odds into JSON values for a page to draw.

If a choice's options are subsets of some dice or of a list, the drawing has that `Hand`, so that the page can
let a player pick from it.
"""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any, NamedTuple

from ..escaping import shorten
from ..host_values import Json, to_json
from ..tally import Tally, field_name, fields, shares
from ..trace import Die, Face
from ..values import Number, literal, simplest
from . import model, rows
from .model import NO_VALUE, Line, Member, RollView, folded, name_of, opening, points_of, symbols, throws
from .rows import LARGEST, LONGEST_NAME

_DRAWN_LINES, _DRAWN_DICE, _DRAWN_LENGTH = 200, 100, 500  # the most that a page is given to draw
_MOST_POINTS = 2000  # on a chart
_MOST_MEMBERS = 40
_MOST_OPTIONS = 4096  # a page stores them all


class Hand(NamedTuple):
    """The `dice` that a choice picks from.

    `kinds` has a number for each die, and dice that are alike have the same number. `options` has the kinds
    that each option takes, ascending. `earlier` marks the dice that fell before the last choice.
    """

    dice: list[Die]
    kinds: list[int]
    earlier: list[bool]
    options: list[list[int]]


def _member(die: Die) -> Member:
    values: list[Any] = [face.value for face in die.chain if face.standing]
    is_number = all(type(value) is int for value in values)
    return Member(str(sum(values)) if is_number else name_of(die) or str(values[-1]), die.sides)


def _shows(die: Die, member: Member) -> bool:
    return member.sides in (None, die.sides) and member.text in (_member(die).text, name_of(die))


def _likeness(members: Iterable[Member], by_sides: bool) -> list[Member]:
    return [member if by_sides else Member(member.text) for member in members]


def _find_hand(
    options: Sequence[Sequence[Member]], in_reach: Iterable[Sequence[Member]], lines: Sequence[Line]
) -> Hand | None:
    """Finds a hand that holds every option: a value `in_reach`, the last throw or the longest option."""
    if not 1 < len(options) <= _MOST_OPTIONS:
        return None
    throws = [line.dice for line in lines if line.dice and line.kept]
    last = [_member(die) for dice in throws[-1:] for die in dice if die.kept]
    for members in (*in_reach, last, max(options, key=len)):
        if not 1 < len(members) <= _MOST_MEMBERS:
            continue
        by_sides = all(member.sides for some in (members, *options) for member in some)
        alike = _likeness(members, by_sides)
        held = Counter(alike)
        if all(Counter(_likeness(option, by_sides)) <= held for option in options):
            taken = [sorted(map(alike.index, _likeness(option, by_sides))) for option in options]
            if len(set(map(tuple, taken))) < len(taken):  # picking dice could not tell two options apart
                return None
            dice, earlier = _as_thrown(members, lines)
            return Hand(dice, list(map(alike.index, alike)), earlier, taken)
    return None


def _as_thrown(members: Sequence[Member], lines: Sequence[Line]) -> tuple[list[Die], list[bool]]:
    """Finds the latest die that shows each member, and whether that die fell before the last choice."""
    chosen = max([place for place, line in enumerate(lines) if line.chosen], default=0)
    thrown = [(die, at < chosen) for at, line in enumerate(lines) for die in line.dice or () if die.kept]
    dice, earlier = list[Die](), list[bool]()
    for member in reversed(members):
        for place in reversed(range(len(thrown))):
            if _shows(thrown[place][0], member):
                die, is_earlier = thrown.pop(place)
                break
        else:
            die, is_earlier = Die(0, (Face(member.text, member.text),)), False
        dice.insert(0, die)
        earlier.insert(0, is_earlier)
    return dice, earlier


def _drawn_face(die: Die, place: int) -> Json:
    fell, value, standing, exploded = die.chain[place]
    if name := name_of(die, place):
        text = name
    elif type(fell) is dict:
        text = model.card_text(fell) if die._drawn else symbols(fell, " & ")
    else:
        text = fell if type(fell) is str else literal(fell)
    counts = None if value == fell else shorten(literal(value), 20)
    fate = {"standing": standing, "exploded": exploded, "score": points_of(die, place) if standing else 0}
    return {"text": shorten(text, 60), "counts": counts, **fate}


def _drawn_die(die: Die) -> Json:
    """A die as JSON for a page to draw. A card or a member of a list is not a real die, so it has 0 sides."""
    sides = 0 if die._drawn or die._listed == () else min(die.sides, 2**53)
    shape = {"sides": sides, "numbered": bool(sides and not die._listed)}
    faces = [_drawn_face(die, place) for place in range(min(len(die.chain), 20))]
    return shape | {"kept": die.kept, "score": die.score, "faces": faces}


def _drawn_line(line: Line) -> Json:
    dice, value, shown = line.dice or (), line.value, None
    if value is not NO_VALUE and type(value) not in (list, str) and [d.faces for d in dice[:2]] != [(value,)]:
        shown = shorten(symbols(value, ", ") if type(value) is dict else literal(value), 80)
    return {
        "caption": line.caption,
        "text": shorten(line.heading, _DRAWN_LENGTH),
        "dice": None if line.dice is None else list(map(_drawn_die, dice[:_DRAWN_DICE])),
        "more": max(0, len(dice) - _DRAWN_DICE),
        "value": shown,
        "kept": line.kept,
    }


def _drawing(roll: RollView, lines: list[Line], details: str, verdict: str, success: bool | None) -> Json:
    lines = opening(roll) + folded(lines, latest=roll.value is None)
    if (more := len(lines) - _DRAWN_LINES) > 1:
        lines = [Line(0, f"... {more:,} earlier lines"), *lines[more:]]
    heading, drawn = shorten(roll.echo + roll.remark, _DRAWN_LENGTH), list(map(_drawn_line, lines))
    whole = {"heading": heading, "lines": drawn, "details": details, "verdict": verdict, "success": success}
    return dict(to_json(whole))


def draw_finished(roll: RollView) -> Json:
    """The summary of a finished roll, for a page to draw."""
    details = "" if roll.said else shorten("\n".join(model.worded_details(roll.value)), 4 * _DRAWN_LENGTH)
    verdict = shorten(roll.verdict, _DRAWN_LENGTH)
    if not roll.verdicts:  # a short value stands in the verdict's place
        details, verdict = ("", details) if len(details) < 100 else (details, "")
    return _drawing(roll, throws(roll.root, roll.said), details, verdict, model.truth_in(roll.value))


def draw_waiting(roll: RollView) -> Json:
    """What a waiting roll has thrown so far, for a page to draw; and its `hand`, if it picks from one."""
    lines = model.throws_so_far(roll)
    drawing = _drawing(roll, lines, "", "", None)
    if hand := roll._subsets and _find_hand(*roll._subsets(), lines):
        drawing["hand"] = to_json(hand._asdict() | {"dice": list(map(_drawn_die, hand.dice))})
    return drawing


def _float(number: Number | float | None) -> float | None:
    return float(number) if number is not None and -LARGEST < number < LARGEST else None


def _points(odds: Tally) -> Json:
    """Each number with its chance. If there are too many, ranges `step` wide are listed by their start.

    The step is a power of ten, so that the ranges of several tallies nest. Empty ranges do not count
    towards the limit; otherwise a few distant outcomes would squeeze all the others into one range.
    """
    points, step = sorted(shares(odds, of_numbers=True).items()), None
    if points and max(-points[0][0], points[-1][0]) > LARGEST:
        points = []
    if len(points) > _MOST_POINTS:
        widest = math.ceil(math.log10(max(float(points[-1][0] - points[0][0]), 1 / LARGEST)))
        # A float has about 15 significant digits.
        steps = [simplest(Fraction(10) ** power) for power in range(widest - 15, widest)]
        step = steps[bisect_left(steps, True, key=lambda s: len({n // s for n, _ in points}) <= _MOST_POINTS)]
        ranges = groupby(points, lambda point: point[0] // step)
        points = [(place * step, min(1, sum(share for _, share in run))) for place, run in ranges]
    # Distinct numbers would round to the same float.
    if not points or len({float(number) for number, _ in points}) < len(points):
        return {"numbers": None, "step": None}
    return {"numbers": [[float(number), share] for number, share in points], "step": _float(step)}


def _named(odds: Tally) -> Json:
    """The likeliest outcomes by name, and the chance of the others."""
    if (chance := odds.chance) is not None:
        failure = 1 - odds.unresolved - chance
        yes, no = ("success", "failure") if field_name(odds) in (None, "success") else ("true", "false")
        return {"named": [[yes, float(chance)], [no, float(failure)]], "others": 0}
    chances, named = shares(odds), dict[str, float]()
    likeliest = set(sorted(chances, key=chances.__getitem__, reverse=True)[:40])
    for value in filter(likeliest.__contains__, chances):
        # A text goes without its quotes, unless it would then pass for another kind of value.
        is_word = type(value) is str and not re.match(r'[-0-9"([{]|(true|false|)$', value)
        name = shorten(value, LONGEST_NAME) if is_word else rows.outcome_text(value, LONGEST_NAME)
        named[name] = named.get(name, 0) + chances[value]
    others = sum(share for value, share in chances.items() if value not in likeliest)
    return {"named": list(map(list, named.items())), "others": others}


def draw_odds(odds: Tally) -> Json:
    """A tally as JSON values for a page to draw, with its chances as floats."""
    figures = {"chance": odds.chance, "mean": odds.mean, "stdev": odds.stdev, "median": odds.percentile(50)}
    chart = {"exact": odds.exact, **{name: _float(n) for name, n in figures.items()}, **_points(odds)}
    notes = [warning.message for warning in odds.warnings if not warning.span]
    if not odds.exact or odds.unresolved > 1e-6:
        notes.append(rows.caveat(odds))
    if not odds.exact and odds.mean is not None:
        notes.append(f"the mean is within {rows.decimal_text(rows.mean_margin(odds))} (95% interval)")
    if not chart["numbers"]:
        notes += [f"`{name}`: {summary}" for name, summary in rows.field_summaries(odds)]
    chart |= _named(odds) | {"fields": [name for name, _ in fields(odds)], "notes": notes}
    return dict(to_json(chart))
