"""Reads a roll's flat log of events, and builds its trace, its list of dice and its labels' subtotals."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from .. import ir, trace
from ..builtins.dice import EXPLODED, FATE, IDS_PER_ROLL, STRUCK, Dice
from ..errors import DiceError
from ..escaping import shorten
from ..host_values import to_plain
from ..limits import Limits, Meter
from ..source import Span
from ..values import (
    Number,
    RuleValue,
    Truth,
    Value,
    as_number,
    charge_for_size,
    countable,
    is_ranked,
    literal,
    members,
    simplest,
)
from .state import Event, Mark, Origin

_DEEPEST = 24  # deeper steps become siblings, so that the tree can be pickled and printed
_ROOM_FOR_VALUES = 200_000  # the steps that copying all the values of a trace may take
_COMMON = 10**9  # larger faces could be chosen to collide in a cache
_LONGEST_NOTATION = 60
_make = tuple.__new__  # twice as fast as a named tuple's own constructor


@lru_cache(maxsize=2048)
def _plain_chain(face: int) -> tuple[trace.Face]:
    """The chain of a die that showed one face. The die itself is not cached, since a host can alter it."""
    return (trace.Face(face, face),)


def _is_common(face: Value) -> bool:
    return -_COMMON < face < _COMMON if type(face) is int else type(face) is str and len(face) < 30


def _traced_dice(dice: Dice) -> tuple[trace.Die, ...]:
    kept = None if (places := dice.kept) is None else set(places)
    chains, scorings, scores = dice.chains, dice.scorings, dice.scores
    traced = []
    for index, face in enumerate(dice.values):
        kind, is_kept = dice.kinds[index], kept is None or index in kept
        score = scores[index] if scores and scorings and scorings[index] else None
        if index not in chains and kind.listed is None and face < _COMMON:
            traced.append(_make(trace.Die, (kind.sides, _plain_chain(face), is_kept, score, None)))
            continue
        scoring, chain, marks = scorings and scorings[index], [], []
        for fell, counts, fate in dice.chain(index):
            chain.append(trace.Face(to_plain(fell), to_plain(counts), fate != STRUCK, fate == EXPLODED))
            marks.append((kind.name_of(fell), scoring.score(counts) if scoring and fate != STRUCK else 0))
        traced.append(die := trace.Die(kind.sides, tuple(chain), is_kept, score))
        die._listed = kind.listed
        if (scoring and len(chain) > 1) or any([name is not None for name, _ in marks]):
            die._marks = tuple(marks)
            first = traced[0]  # the renderer looks only at the first die to see whether a throw has marks
            first._marks = first._marks or ((None, int(first.score or 0)),) * len(first.chain)
    return tuple(traced)


def _ids_in(event: Event) -> Sequence[Any] | None:
    """The identity of each die that an event threw or modified, or `None` if the event has no dice.

    A list's member has a tuple for an identity.
    """
    what, first, value = event
    kind = what.kind if type(what) is Mark else type(what)
    if kind not in (ir.DiceTerm, ir.Modify, "draw", "cancel"):
        return None
    dice = value[0] if type(value) is tuple else value
    return dice.ids if type(dice) is Dice else range(first, first + len(dice))


def _dice_in(what: Any, value: Value) -> tuple[trace.Die, ...]:
    """The traced dice of an event that threw, modified or drew dice."""
    if type(value) is list:
        sides = what.term.die.sides
        return tuple([_make(trace.Die, (sides, _plain_chain(face), True, None, None)) for face in value])
    if type(value) is Dice or type(value[0]) is Dice:
        return _traced_dice(value if type(value) is Dice else value[0])
    cards, _, size = value
    traced = []
    for gone, card in enumerate(cards):
        traced.append(die := trace.Die(size - gone, (trace.Face(plain := to_plain(card), plain),)))
        die._drawn, die._marks = True, ((getattr(card, "name", None), 0),)
    return tuple(traced)


def option_text(option: Value, named: bool = True) -> str:
    """An option of a choice in a player's words. If `named` is false, names from `named(...)` are ignored."""
    return shorten(_worded(option, named, outermost=True), 200)


def _worded(value: Value, named: bool, *, outermost: bool = False) -> str:
    if type(value) is Truth:
        return "yes" if value.holds else "no"
    if type(value) is RuleValue:
        return literal(value).removeprefix("rule ")
    if type(value) is Dice:
        value = tuple([value.values[place] for place in value.places()])
    if named and hasattr(value, "name"):
        return str(value.name)
    if isinstance(value, dict):
        if type(value.get("name")) is str:
            return str(value["name"])
        parts = [f"{name}: {_worded(field, named)}" for name, field in value.items()]
    elif type(value) is tuple:
        parts = [_worded(member, named) for member in value[:100]]
    else:
        return value if type(value) is str else literal(value)
    return (", ".join(parts) or "none") if outermost else f"({', '.join(parts)})"


class Tracer:
    """Builds the tree of steps from a roll's log."""

    _room: Meter | None = None  # bounds the copying of values into the tree
    limits: Limits | None = None  # the host's limits, for the rule values that the trace gives to the host

    def __init__(
        self,
        log: Sequence[Event],
        summed: Iterable[Value] | None,
        shown: Mapping[int, Value] = {},
        unread: Collection[Span | None] = (),
    ) -> None:
        """`summed` are the dice that were read as numbers, or `None` if all were.

        `shown` maps the `id` of a host's record to the part of it to show. `unread` are `let`s to omit.
        """
        self.log, self._shown, self._unread = log, shown, unread
        self._summed = None if summed is None else set(map(id, summed))
        self._chosen: set[int] = set()

    @cached_property
    def _discards(self) -> bytearray:
        return _discarded(self.log)

    def _plain(self, value: Value) -> Any:
        if type(value) is Dice:
            value = value.sum
        if type(value) is int and value.bit_length() < 64:
            return value
        value = self._shown.get(id(value), value)
        self._room = self._room or Meter(Limits(depth=100), _ROOM_FOR_VALUES)
        try:
            charge_for_size(self._room, value)
            return to_plain(value, self.limits)
        except DiceError:
            return None

    def tree(self, span: Span, value: Any, text: ir.Procedure | None = None) -> trace.Step:
        return _make(trace.Step, ("text", "", span, value, self._nodes(0, len(self.log), 0, text), True))

    def _nodes(self, start: int, end: int, depth: int, rule: ir.Procedure | None) -> tuple[trace.Node, ...]:
        """The nodes for the events from `start` to `end`. If those are a rule's whole body, `rule` is given.

        A step is logged after its parts, so this reads the log backwards.
        """
        nodes: list[trace.Node] = []
        while end > start:
            end -= 1
            what, first, value = self.log[end]
            kind = what.kind if type(what) is Mark else type(what)
            if kind in (ir.DiceTerm, ir.Modify, "draw", "cancel"):
                nodes.append(self._roll(what, value, end))
                continue
            if kind in (Origin, "read") or (kind is ir.Let and what.span in self._unread):
                continue
            if kind is ir.Repeat:
                chosen = _attempt_ends(self.log, first, end)[-value - 1]
                self._chosen.add(chosen)
                value = self.log[chosen][2]
            kept = kind != "attempt" or end in self._chosen
            # The tree is flat at this depth, so no parent step shows that the attempt was discarded.
            if kind in (ir.Say, "choice") and depth >= _DEEPEST:
                kept = not self._discards[end]
            children: tuple[trace.Node, ...] = ()
            if depth < _DEEPEST:
                children, end = self._nodes(first, end, depth + 1, getattr(what, "rule", None)), first
                if kind is ir.Input and not children:  # the variable's program logged only unread `let`s
                    continue
            is_unread = self._summed is not None and type(value) is Dice and id(value) not in self._summed
            if kind is not ir.Say:
                value = option_text(value) if kind == "choice" else self._plain(value)
            step = trace.Step(*_heading(what), what.span, value, children, kept)
            if kind is ir.Call and rule and not nodes and what.span in _closing_calls(rule.body):
                step._closes = True
            if kind is ir.Say and what.in_loop:
                step._in_loop = True
            if kind == "choice" and what.advised:
                step._advised = True
            if is_unread:
                step._summed = False
            nodes.append(step)
        return tuple(nodes[::-1])

    def _roll(self, what: Any, value: Any, place: int) -> trace.Roll:
        given = value[0 if what.kind == "cancel" else 1] if type(value) is tuple else value
        total = sum(given) if type(given) is list else given.sum if type(given) is Dice else to_plain(given)
        roll: trace.Roll = _make(trace.Roll, (what.span, total, _dice_in(what, value)))
        if self._summed is not None and type(given) is Dice and id(given) not in self._summed:
            roll._summed = False
        if what.kind == "draw":
            roll._notations = roll.notation, f"draw {len(value[0])} of {value[2]}"
        elif what.kind == "cancel":
            roll._notations = roll.notation, shorten(f"without {literal(members(value[1])[:20])}", 60)
        elif type(what) is ir.Modify or not what.term or what.known:
            values = () if type(what) is ir.DiceTerm and what.term else self.log[place - 1][2]
            common = len(values) <= 8 and all(map(_is_common, values))
            roll._notations = (_common_notations if common else _notations)(what, *values)
        return roll


def _closing_calls(body: ir.Expression | None) -> Iterator[Span]:
    """The spans of a body's tail calls."""
    return (node.span for node in (ir.tails(body) if body else ()) if type(node) is ir.Call)


def variables_read(log: Sequence[Event]) -> dict[Span, Any]:
    """The value that each use of a variable gave, except for lists and records, which may be private."""
    return {
        what.span: to_plain(value)
        for what, _, value in log
        if type(what) is Mark and what.kind == "read" and not isinstance(value, (list, tuple, dict))
    }


def _heading(what: Any) -> tuple[str, str]:
    """The `kind` and the `name` of an event's step."""
    match what:
        case Mark():
            return what.kind, what.name
        case ir.Let():
            return "let", what.name or ""
        case ir.Call():
            return "call", what.rule.name
        case ir.Say():
            return "said", ""
        case ir.Input():
            return "input", ".".join((what.name, *what.path))
    return "label" if type(what) is ir.Label else "repeat", what.word


def _attempt_ends(log: Sequence[Event], first: int, end: int) -> list[int]:
    """Where each attempt of a repetition is logged, the last first."""
    ends = []
    while end > first:
        ends.append(end - 1)
        end = log[end - 1][1]
    return ends


def _discarded(log: Sequence[Event]) -> bytearray:
    """For each event, whether it is part of an attempt that was discarded."""
    flags = bytearray(len(log))
    for place in range(len(log) - 1, -1, -1):
        what, first, chosen = log[place]
        if type(what) is ir.Repeat and not flags[place]:
            for number, last in enumerate(reversed(_attempt_ends(log, first, place))):
                if number != chosen:
                    flags[log[last][1] : last + 1] = b"\1" * (last + 1 - log[last][1])
    return flags


def label_totals(log: Sequence[Event]) -> dict[str, Number]:
    """Each label's subtotal, without the parts that were discarded or dropped."""
    if not any([type(event[0]) is ir.Label for event in log]):
        return {}
    discarded, parts = _discarded(log), []
    _, dropped = _dropped_by_lists(log, discarded)
    counted: dict[str, int] = {}  # for each word, where the label that was last counted begins
    for place in range(len(log) - 1, -1, -1):
        what, first, value = log[place]
        if type(what) is not ir.Label or discarded[place] or place in dropped:
            continue
        if place < counted.get(what.word, len(log)):  # if not, it is inside a label with the same word
            counted[what.word] = first
            parts.append((what.word, as_number(value)))
    totals: dict[str, Number] = {}
    for label, part in reversed(parts):
        if part is not None:
            totals[label] = simplest(totals.get(label, 0) + part)
    return totals


def sides_by_place(log: Sequence[Event]) -> list[int]:
    """The number of sides of each die, for a checksum.

    Dice from different rolls count as one die if each has the same position in its own roll.
    """
    found: dict[int, int] = {}
    for event, discarded in zip(log, _discarded(log), strict=True):
        if ids := _ids_in(event):
            for identity, die in zip(ids, _dice_in(event[0], event[2]), strict=True):
                if type(identity) is int and not (discarded and identity % IDS_PER_ROLL in found):
                    found[identity % IDS_PER_ROLL] = die.sides
    return [found[place] for place in sorted(found)]


def physical_dice(log: Sequence[Event]) -> tuple[trace.Die, ...]:
    """Each thrown die once, in its state after the last modifier on it. Each roll's dice stay together."""
    found: dict[int, trace.Die] = {}
    rolls: dict[int, int] = {}  # the order in which each roll's dice first came up
    labels: dict[int, str] = {}
    discards = _discarded(log)
    dropped, dropped_events = _dropped_by_lists(log, discards)
    relabelled: set[int] = set()
    innermost: dict[int, str] = {}  # the label around each event
    unlabelled: list[int] = []
    for place, (what, first, _) in enumerate(log):
        while type(what) is ir.Label and unlabelled and unlabelled[-1] >= first:
            innermost[unlabelled.pop()] = what.word
        unlabelled.append(place)
    for place, (what, _, value) in enumerate(log):
        label, discarded = innermost.get(place), discards[place]
        if type(what) is ir.Label and type(value) is Dice and not discarded and id(value) not in relabelled:
            relabelled.add(id(value))  # a label may be put on dice that were rolled before
            labels.update((each, what.word) for each in value.ids if type(each) is int and each not in labels)
        if (ids := _ids_in(log[place])) is None:
            continue
        for identity, die in zip(ids, _dice_in(what, value), strict=True):
            if type(identity) is tuple:  # a list's member, which is no die
                continue
            if identity not in found:
                found[identity] = die
                rolls.setdefault(identity // IDS_PER_ROLL, len(rolls))
                if discarded:
                    dropped.add(identity)
                if label:
                    labels[identity] = label
            elif place in dropped_events:  # a `keep` inside a dropped member does not decide what is kept
                found[identity] = die._replace(kept=found[identity].kept)
            elif not discarded:
                found[identity] = die
    return tuple(
        die._replace(kept=die.kept and identity not in dropped, label=labels.get(identity))
        if identity in labels or identity in dropped
        else die
        for identity, die in sorted(found.items(), key=lambda item: (rolls[item[0] // IDS_PER_ROLL], item[0]))
    )


def _dropped_by_lists(log: Sequence[Event], discarded: Sequence[int]) -> tuple[set[int], set[int]]:
    """The dice and log places that only a list's dropped members were made from."""
    verdicts: dict[int, tuple[Origin, bool]] = {}  # whether each member is kept, by the last `keep` on it
    for place, (what, _, dice) in enumerate(log):
        if type(what) is ir.Modify and what.modifiers.ranks and not discarded[place]:
            places = set(dice.places())
            for index, member in enumerate(dice.ids):
                if type(member) is tuple and member and type(member[0]) is Origin:
                    verdicts[id(member)] = member[0], index in places
    kept = {origin for origin, stays in verdicts.values() if stays}
    dropped = {origin for origin, _ in verdicts.values()} - kept
    if not dropped:
        return set(), set()
    origins, dice, events = _behind(log, dropped, set())
    _, kept_dice, kept_events = _behind(log, kept - origins, dropped)
    return dice - kept_dice, events - kept_events


def _behind(
    log: Sequence[Event], roots: Iterable[Origin], avoided: set[Origin]
) -> tuple[set[Origin], set[int], set[int]]:
    """The origins, dice and places in the log that the roots were made from."""
    ends = {what: place for place, (what, _, _) in enumerate(log) if type(what) is Origin}
    origins: set[Origin] = set()
    dice: set[int] = set()
    events: set[int] = set()
    waiting: list[object] = list(roots)
    while waiting:
        source = waiting.pop()
        if type(source) is int:
            dice.add(source)
        elif type(source) is Origin and source not in origins and source not in avoided:
            origins.add(source)
            waiting += source.sources
            place = ends.get(source, 0)
            start = log[place][1] if source in ends else 0
            while place > start:
                place -= 1
                what, first, _ = log[place]
                if type(what) is Origin:
                    waiting.append(what)
                    place = first
                else:
                    events.add(place)
                    dice.update(each for each in _ids_in(log[place]) or () if type(each) is int)
    return origins, dice, events


_NEEDS_NO_VALUE = re.compile("[kdp][hl]", re.IGNORECASE)  # the implied 1 of `kh` has the span of the `kh`
_Blank = tuple[int, int, str]  # the start and end of a piece of source, and its replacement


def _notations(node: ir.DiceTerm | ir.Modify, *values: Value) -> tuple[str, str | None]:
    """Two spellings of a term with its values filled in: as it is written, and a short one for rules.

    The short spelling leaves out the operand and any list of faces. It is `None` for modifiers that neither
    roll again nor keep or drop.
    """
    text, spans = node.span.source.text, [argument.span for argument in node.arguments]
    left_out: list[_Blank] = []
    if isinstance(node, ir.Modify):
        left_out = [(node.span.start, _grouped(node.operand.span, node.span)[1], "")]
    elif node.term:
        spans, values = [known.span for known in node.known], tuple(known.value for known in node.known)
    arguments = list(zip(spans, values, strict=True))
    if isinstance(node, ir.DiceTerm) and node.notation.listed:
        place = slice(node.notation.counted, node.notation.counted + node.notation.listed)
        faces = arguments[place]
        del arguments[place]
        listed = [each for _, face in faces for each in (face if type(face) is tuple else (face,))]
        sides = "F" if len(listed) == 3 and tuple(map(as_number, listed)) == FATE.listed else str(len(listed))
        left_out = [(text.rfind("{", 0, faces[0][0].start), text.find("}", faces[-1][0].end) + 1, sides)]
    blanks = [
        _blank(span, value, node.span)
        for span, value in arguments
        if not _NEEDS_NO_VALUE.fullmatch(span.text)
    ]
    written = _filled(node.span, blanks)
    if isinstance(node, ir.Modify) and not (node.modifiers.rolls or node.modifiers.ranks):
        return written, None
    return written, _filled(node.span, blanks + left_out) if left_out else written


_common_notations = lru_cache(maxsize=256)(_notations)


def _grouped(part: Span, whole: Span) -> tuple[int, int]:
    """Where a part starts and ends, with the parentheses around it."""
    text, start, end = part
    while True:
        before, after = text.text[whole.start : start].rstrip(), text.text[end : whole.end].lstrip()
        if not (before.endswith("(") and after.startswith(")")):
            return start, end
        start, end = whole.start + len(before) - 1, whole.end - len(after) + 1


def _blank(span: Span, value: Value, whole: Span) -> _Blank:
    number = countable(value) if is_ranked(value) else None
    if type(number) is int and number >= 0:
        return *_grouped(span, whole), literal(number)
    return span.start, span.end, literal(value)


def _filled(span: Span, blanks: Sequence[_Blank]) -> str:
    source, place, end = span
    text = ""
    for start, stop, filling in sorted(blanks):
        if place <= start <= stop <= end:
            text, place = text + source.text[place:start] + filling, stop
    text = " ".join((text + source.text[place:end]).split())
    return text if len(text) <= _LONGEST_NOTATION else text[:_LONGEST_NOTATION].rstrip() + "..."
