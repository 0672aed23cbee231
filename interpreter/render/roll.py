"""Writes a `RollView` as text, ANSI, Markdown or HTML.

Each text view is a generator that yields shorter and shorter forms. `fit` takes the first form that fits.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, pairwise
from typing import Any, Literal, get_args

from ..escaping import BREAK, display_width, escape_for, fit, plain, shorten, shrinking, utf16_length
from ..source import Span
from ..trace import Die, Roll, Step
from ..values import literal
from . import model
from .model import NO_VALUE, Line, Prompt, RollView, folded, name_of, opening, outline, symbols, throws

View = Literal["summary", "line", "steps", "result"]
VIEWS: tuple[View, ...] = get_args(View)
_WIDEST_COLUMN = 40
_LONGEST_VALUE = 160
_FEW_DICE = 5  # a shortened throw still shows this many dice


class _DieTexts(dict[Die, str]):
    """Caches the text of small dice in one style, since the same few faces come up again and again."""

    def __init__(self, style: "Markup") -> None:
        self.style = style

    def __missing__(self, die: Die) -> str:
        text = _die(die, self.style)
        if len(self) < 4000 and len(die.chain) <= 2 and len(_die(die, _TEXT)) <= 12 and die.sides <= 100:
            self[die] = text
        return text


class Markup:
    """How one kind of output marks the parts of a roll. Each mark is a format string for escaped text."""

    def __init__(self, name: str) -> None:
        def mark(ansi: str = "", markdown: str = "", html: str = "", form: str = "{}") -> str:
            """This style's format string, given an ANSI code, a Markdown delimiter and a `tag.class`."""
            if name == "html" and html:
                tag, role = html.split(".")
                return f'<{tag} class="dicelang-{role}">{form}</{tag}>'
            if name == "ansi" and ansi:
                return f"\x1b[{ansi}m{form}\x1b[0m"
            return markdown + form + markdown if name == "markdown" else form

        self.name, self.escape, self.die_text = name, escape_for(name), _DieTexts(self).__getitem__
        self.is_list = name == "markdown"  # Markdown loses indentation and columns, so its lines form a list
        self.bullet = "- " if self.is_list else "  "
        self.whole, self.inline = mark(html="pre.roll"), mark(html="span.roll")
        self.dice, self.star = (r"\[{}\]", r"\*") if name == "markdown" else ("[{}]", "*")
        self.dropped = mark("2", "~~", "del.dropped", "({})")
        self.struck = mark("2;9", "", "del.rerolled") + {"markdown": r"-\>", "html": "-&gt;"}.get(name, "->")
        self.exploded = mark("33", "", "span.exploded")
        self.hit, self.miss = mark("32", "", "b.hit"), mark("31", "", "span.miss")
        self.highest, self.lowest = mark("1;32", "**", "b.highest"), mark("1;31", "**", "b.lowest")
        self.said, self.quiet = mark("3", "*", "i.said"), mark("2")
        self.success = mark("1;32", "**", "strong.success")
        self.failure = mark("1;31", "**", "strong.failure")
        closed = '<details class="dicelang-hidden"><summary>hidden</summary>', "</details>"
        self.hidden = closed if name == "html" else ("||", "||")  # the marks around hidden text
        self.neutral = mark("1", "**", "strong.result")

    def escape_within(self, text: str) -> str:
        """Escapes text for the middle of a line, where fewer characters are markup than at its start."""
        return self.escape(f"x{text}")[1:]

    def omitted(self, count: int, what: str) -> list[str]:
        """The line that counts what was left out, if anything was."""
        return [self.bullet + self.quiet.format(f"... {count:,} {what}")] if count > 0 else []

    def discarded(self, text: str, kept: bool) -> str:
        return text if kept else f"{text} {self.quiet.format('(discarded)')}"

    def verdict(self, roll: RollView, wording: str) -> str:
        success = model.truth_in(roll.value)
        mark = self.neutral if success is None else self.success if success else self.failure
        return mark.format(self.escape(wording)) if wording else ""

    def block(self, *parts: list[str]) -> str:
        """Joins lists of lines. Without an empty line, Markdown would run a part into the list before it."""
        return self.whole.format(("\n\n" if self.is_list else "\n").join(map("\n".join, filter(None, parts))))


_markup = cache(Markup)
_TEXT = _markup("text")


def _die(die: Die, style: Markup, face_marks: Mapping[Any, str] = {}) -> str:
    """A die's faces, marked as rerolled, exploded, dropped or scored. `face_marks` highlights some faces."""
    _, faces, kept, _, _ = die
    marks = _TEXT if not kept and style.name == "ansi" else style  # an inner colour would end the dimming
    text = ""
    for place, (fell, value, standing, exploded) in enumerate(faces, 1):
        shown = name_of(die, place - 1) or (symbols(fell, " & ") if type(fell) is dict else literal(fell))
        shown = style.escape_within(shown) if shown in ("+", "-") else style.escape(shown)
        if value != fell and type(fell) is not dict:
            shown += f" as {style.escape(literal(value))}"
        if face_marks and kept and standing:
            shown = face_marks.get(fell, "{}").format(shown)
        if not standing:
            text += marks.struck.format(shown)
        else:
            last = "!" if exploded and place == len(faces) else ""
            if points := model.points_of(die, place - 1):
                mark, sign, points = (
                    (style.hit, style.star, points) if points > 0 else (style.miss, "x", -points)
                )
                text += mark.format(shown + last + (sign * points if points <= 4 else f"{sign}{points}"))
            else:
                text += (marks.exploded.format(shown) if exploded else shown) + last
            text += "+" if place < len(faces) else ""
    return text if kept else style.dropped.format(text)


def _dice(
    dice: Sequence[Die], style: Markup, most: int | None, write: Callable[[Die], str] | None = None
) -> str:
    """A throw's first dice in brackets, with a count of the rest."""
    if dice and dice[0]._drawn:
        shown = [style.escape(shorten(name_of(c) or model.card_text(c.faces[0]), 80)) for c in dice[:most]]
    elif dice and dice[0]._marks and not write:  # the cache does not tell marked dice apart
        shown = [_die(die, style) for die in dice[:most]]
    else:
        try:
            shown = list(map(write or style.die_text, dice[:most]))
        except TypeError:  # a face that is a record cannot be a key
            shown = [_die(die, style) for die in dice[:most]]
    if len(dice) > len(shown):
        shown.append(f"... {len(dice) - len(shown):,} more")
    return style.dice.format(", ".join(shown))


def _dice_limits(lines: Sequence[Line], room: int) -> Iterator[int]:
    """The values to try for the most dice shown in each throw, largest first."""
    longest = max([len(line.dice or ()) for line in lines], default=0)
    return shrinking(min(longest, room // (3 * len(lines) + 1)), _FEW_DICE + 1)


def _lines(lines: Sequence[Line], style: Markup, most_dice: int | None = None) -> list[str]:
    """Each line as text. The captions and the dice are aligned in columns, except in Markdown."""
    captions = column = 0
    for line in () if style.is_list else lines:
        if line.caption:
            captions = max(captions, display_width(plain(line.caption)) + 3)
        if line.dice is not None and column < 2 * line.depth + len(line.heading) <= _WIDEST_COLUMN:
            column = 2 * line.depth + len(line.heading)
    texts = []
    for depth, heading, dice, value, kept, caption, said, _ in lines:
        text = style.escape(heading or BREAK)
        text = style.said.format(text) if said and heading else text
        if dice is not None:
            gap = " " if style.is_list else " " * (3 + max(column - 2 * depth - len(heading), 0))
            text += gap + _dice(dice, style, most_dice)
        if value is not NO_VALUE and not (dice and dice[0]._drawn):  # a draw's value only repeats its cards
            shown = symbols(value, ", ") if dice and type(value) is dict else literal(value)
            text += f" = {shown if type(value) is int else style.escape(shorten(shown, _LONGEST_VALUE))}"
        if caption or captions:
            gap = ": " if style.is_list else " " * (captions - display_width(plain(caption)))
            text = style.escape(caption) + gap + text
        texts.append("  " * depth + style.bullet + (text if kept else style.discarded(text, kept)))
    return texts


def _details(details: Sequence[str], style: Markup, longest: int | None = None) -> list[str]:
    """The lines of a value. All but the first are indented, so that none can pass for a verdict."""
    if not details:
        return []
    first, *rest = [style.escape(shorten(line, longest or len(line))) for line in details]
    blank = BREAK if style.is_list else ""  # a bare bullet would underline the line above as a heading
    heading = f"{style.neutral.format('result:')} {first}".rstrip()
    return [heading, *(style.bullet + (line or blank) for line in rest)]


def _short_echo(roll: RollView, style: Markup, room: int) -> str:
    return style.escape(shorten(roll.echo + roll.remark, max(room // 4, 40)))


def _block_forms(roll: RollView, style: Markup, room: int, steps: bool) -> Iterator[str]:
    """The `summary` or `steps` view. Shorter forms drop steps, dice, throws, then what was said."""
    echo, details = style.escape(roll.echo + roll.remark), roll.details
    verdict = [style.verdict(roll, roll.verdicts[0])] if roll.verdicts else []

    def whole(lines: list[Line], details: list[str] = details) -> str:
        return style.block([echo, *_lines(opening(roll) + lines, style)], _details(details, style), verdict)

    if steps:
        yield whole(outline(roll.root, roll.said), model.literal_details(roll.value))
    told = throws(roll.root, roll.said)
    if roll.plain and folded(told) is told:
        yield whole(outline(roll.root, all_lets=False))
    if style.is_list:  # Markdown has no columns to set said lines apart, so they are nested
        first = next((place for place, line in enumerate(told) if line.dice), len(told))
        told[first:] = [line._replace(depth=1) if line.said else line for line in told[first:]]
    yield whole(folded(told))
    for place, line in enumerate(told):
        if type(line.value) in (list, dict, str) and len(line.value) > _LONGEST_VALUE:
            told[place] = line._replace(value=NO_VALUE)
    yield whole(lines := folded(told))

    echo, value = _short_echo(roll, style, room), _details(details[: room + 1], style, room + 1)
    thrown = [line for line in lines if line.dice or line.chosen]
    for most_dice in _dice_limits(thrown, room):
        yield style.block([echo, *_lines(opening(roll) + lines, style, most_dice)], value, verdict)
    for count in [*shrinking(len(thrown)), 0]:
        some = _lines(folded(told, count)[: room + 1], style, _FEW_DICE)
        yield style.block([echo, *some], value, verdict)
        yield style.block(some, value, verdict)
    yield from _result_forms(roll, style, room, told)


def _result_forms(roll: RollView, style: Markup, room: int, told: Sequence[Line] = ()) -> Iterator[str]:
    """Yields the forms of the `result` view, or the shortest summaries of the `told` lines.

    Shorter forms drop the said lines first, and then the details.
    """
    verdict = [style.verdict(roll, roll.verdicts[0])] if roll.verdicts else []
    details = roll.details if told or not verdict else []
    lines = told or throws(roll.root, roll.said)
    said = _lines([line._replace(depth=0) for line in lines if line.said and not line.chosen], style)
    value = _details(details, style)
    if not told:
        yield style.block(said, value, verdict)
    for count in shrinking(min(len(said), room // 4)):
        yield style.block(
            said[:count] + style.omitted(len(told or said) - count, "more lines"), value, verdict
        )
    yield style.block([_short_echo(roll, style, room)] if told else [], value, verdict)
    for longest in shrinking(room if value else 0, 9):
        count = max(1, longest // 12)
        more = style.omitted(len(details) - count, "more lines")
        yield style.block(_details(details[:count], style, longest) + more, verdict)
    for wording in roll.verdicts:
        yield style.block([style.verdict(roll, wording)])


class _OneLine:
    """The `line` view: the echo with each throw and each variable's value in place, then the verdict."""

    def __init__(self, roll: RollView, style: Markup) -> None:
        self.roll, self.style = roll, style
        # Cached for each kind of die, so that a long list of faces is searched only once.
        self._face_marks: dict[tuple[int, int], dict[Any, str]] = {}
        # Maps source offsets to echo offsets, up to the first difference other than spaces, `;` or case.
        self._ends, span = {}, roll.root.span
        text = list(span.text)
        for _, start, end in [declared for declared in roll.inputs if declared.source == span.source]:
            text[start - span.start : end - span.start] = " " * (end - start)
        written = [
            (end, letter) for end, letter in enumerate(text, span.start + 1) if letter.strip().strip(";")
        ]
        echoed = [(end, letter) for end, letter in enumerate(roll.echo, 1) if letter.strip().strip(";")]
        for (end, letter), (echo_end, echo_letter) in zip(written, echoed, strict=False):
            if letter.lower() != echo_letter.lower() or letter == "#":
                break
            self._ends[end] = echo_end
        self._in_place = list(model.outermost(roll.root, ("roll", "input"))) if roll.plain else []
        self._throws = [line for line in throws(roll.root) if line.dice or line.chosen]
        self._listed_after = []
        if not roll.plain or not all(self._end(node.span) for node, _ in self._in_place):
            self._in_place, self._listed_after = [], self._throws
        unplaced = [span for span in roll.variables if not self._end(span)]
        self._listed_after = model.variables_line(roll, unplaced) + self._listed_after

    def _end(self, span: Span) -> int | None:
        return self._ends.get(span.end) if span.source == self.roll.root.span.source else None

    def _highlighted(self, die: Die) -> str:
        """Writes a die, and highlights its highest and lowest faces."""
        kind, faces, style = (die.sides, id(die._listed)), die._listed or (1, die.sides), self.style
        if kind not in self._face_marks:
            ranked = not isinstance(faces[0], (str, dict)) and min(faces) != max(faces)
            self._face_marks[kind] = {min(faces): style.lowest, max(faces): style.highest} if ranked else {}
        return _die(die, style, self._face_marks[kind])

    def _listed(self, lines: list[Line], most_dice: int | None) -> str:
        """Throws and choices, with semicolons between them."""
        shown, style = [], self.style
        for line in lines:
            name = style.escape(f"{line.caption} {line.heading}".lstrip())
            if line.dice:
                dice = _dice(line.dice, style, most_dice, self._highlighted)
                shown.append(style.discarded(f"{name} {dice}", line.kept))
            else:
                shown.append(style.said.format(name) if line.said and name else name)
        return "; ".join(shown)

    def _annotated(self, most_dice: int | None) -> str:
        """The echo with dice and values inserted. If any throw has no place in it, all throws follow it."""
        notes, style = defaultdict(list), self.style
        for node, kept in self._in_place:
            if isinstance(node, Roll):
                note = _dice(node.dice, style, most_dice, self._highlighted)
            else:
                behind = self._listed([line for line in throws(node) if line.dice], most_dice)
                note = f"({brief(node.value, 40, style)}{behind and ': '}{behind})"
            notes[self._end(node.span)].append(style.discarded(note, kept))
        for span, value in self.roll.variables.items():
            notes.setdefault(self._end(span), [f"({brief(value, 40, style)})"])
        echo, start, text = self.roll.echo, 0, ""
        for end in sorted(filter(None, notes)):
            text, start = " ".join([text + style.escape_within(echo[start:end]), *notes[end]]), end
        text += style.escape_within(echo[start:])
        return f"{text}: {self._listed(self._listed_after, most_dice)}" if self._listed_after else text

    def forms(self, room: int) -> Iterator[str]:
        """Shorter forms drop the value's details, then dice, then all throws but the first."""
        roll, style, lines = self.roll, self.style, self._throws
        sign, wording = " => ", roll.verdicts[0] if roll.verdicts else roll.result
        # After a list of throws, `= 13` would look like the total of the last throw.
        if not self._listed_after and not roll.said and wording.startswith("total: "):
            sign, wording = " = ", wording.removeprefix("total: ")
        close = style.escape_within(sign) + style.verdict(roll, wording)
        remark = style.escape_within(roll.remark)
        if roll.verdicts and roll.details:
            yield f"{self._annotated(None)}{close} ({style.escape(roll.result)}){remark}"
        for most_dice in chain([None], _dice_limits(lines, room)):
            yield self._annotated(most_dice) + close + remark
        for count in shrinking(min(len(lines), room // 6)):
            yield self._listed(lines[:count], _FEW_DICE) + ("; ..." if count < len(lines) else "") + close


def _cut_forms(text: str, style: Markup, room: int) -> Iterator[str]:
    """The last resort: the start of a text, without marks."""
    for length in range(room, 3, -1 - room // 50):
        yield style.escape(shorten(text, length))


def render_roll(roll: RollView, view: str, style_name: str, max_length: int | None) -> str:
    if view not in VIEWS:
        raise ValueError(f"view must be one of {', '.join(VIEWS)}, not {view!r}")
    style, room = _markup(style_name), max_length or 0
    is_total = type(roll.value) is int and roll.plain and view == "summary" and max_length is None
    if is_total and len(outlined := outline(roll.root, None, False)) < 10:
        # Most rolls are a short, plain total with no limit on length. This path shows them in half the time.
        lines = _lines(opening(roll) + outlined if roll.variables else outlined, style)
        echo, total = style.escape(roll.echo + roll.remark), style.neutral.format(roll.verdicts[0])
        return style.whole.format("\n".join([echo, *lines, f"\n{total}" if style.is_list else total]))

    def forms() -> Iterator[str]:
        if view == "line":
            yield from map(style.inline.format, _OneLine(roll, style).forms(room))
            yield from (style.inline.format(style.verdict(roll, v)) for v in roll.verdicts or [roll.result])
        elif view == "result":
            yield from _result_forms(roll, style, room)
        else:
            yield from _block_forms(roll, style, room, view == "steps")
        yield from _cut_forms(roll.verdicts[-1] if roll.verdicts else literal(roll.value), style, room)

    return fit(forms(), max_length)


def brief(value: Any, length: int = 60, style: Markup = _TEXT) -> str:
    return style.escape(shorten(literal(value), length))


def steps_text(root: Step) -> str:
    """The last steps of a roll, without its echo or its verdict."""
    return "\n".join(_lines(outline(root)[-40:], _TEXT, 100))


def render_message(parts: Sequence[tuple[str | RollView, bool]], style: str, max_length: int | None) -> str:
    """A message with its rolls in place. Each part is words or a roll, with whether it is hidden."""
    return fit(_message_forms(parts, _markup(style), max_length or 0), max_length)


def _message_forms(parts: Sequence[tuple[str | RollView, bool]], style: Markup, room: int) -> Iterator[str]:
    """Shorter forms drop dice, then prose, then the verdicts' details, then the last verdicts."""
    rolls = [(part, hidden) for part, hidden in parts if isinstance(part, RollView)]
    line_break = "<br>\n" if style.name == "html" else "\n"

    def escaped(longest: int | None = None) -> list[str | None]:
        texts = list[str | None]()
        for part, _ in parts:
            if isinstance(part, str):
                first, *rest = shorten(part, longest or len(part)).replace("\t", " ").split("\n")
                first = style.escape_within(first) if texts else style.escape(first)
                texts.append(line_break.join([first, *map(style.escape, rest)]))
            else:
                texts.append(None)
        return texts

    def joined(prose: Sequence[str | None], shown: Sequence[str]) -> str:
        texts, waiting, is_hiding = [], iter(shown), False
        for place, (words, (_, hidden)) in enumerate(zip(prose, parts, strict=True)):
            if place and words is None and prose[place - 1] is None:
                texts.append(" ")
            if hidden != is_hiding:
                texts.append(style.hidden[is_hiding])
            texts.append(style.inline.format(next(waiting)) if words is None else words)
            is_hiding = hidden
        texts += style.hidden[1:] if is_hiding else ()
        # A text with one of these endings could join the next text to make a mention or a link.
        return "".join(
            text + BREAK if text.endswith(("@", "<", ":", "/", ".")) and following[:1].strip() else text
            for text, following in pairwise([*texts, ""])
        )

    def listed(verdicts: Sequence[str]) -> str:
        texts = zip(map(style.inline.format, verdicts), rolls, strict=False)
        return "; ".join(text.join(style.hidden) if hidden else text for text, (_, hidden) in texts)

    verdicts = [style.verdict(roll, _in_prose(roll, 0)) for roll, _ in rolls]
    forms = [
        iter([verdict])
        if roll.echo + roll.remark == _in_prose(roll, 0)
        else _OneLine(roll, style).forms(room)
        for verdict, (roll, _) in zip(verdicts, rolls, strict=True)  # a bare number is shown once
    ]
    pieces, shown = escaped(), list(map(next, forms))
    yield joined(pieces, shown)
    if utf16_length(joined(pieces, verdicts)) <= room:
        for longest in shrinking(room):  # shorten the longest rolls first
            for place, verdict in enumerate(verdicts):
                while len(shown[place]) > max(longest, len(verdict)):
                    shown[place] = next(forms[place], verdict)
            yield joined(pieces, shown)
        yield joined(pieces, verdicts)
    if utf16_length(listed(verdicts)) <= room:
        for longest in shrinking(room, 4):
            yield joined(escaped(longest), verdicts)
        yield listed(verdicts)
    wordings = [(roll, _in_prose(roll, -1)) for roll, _ in rolls[: room + 1]]
    for longest in shrinking(max(room, 20), 20):
        verdicts = [style.verdict(roll, shorten(wording, longest)) for roll, wording in wordings]
        yield listed(verdicts)
    for count in shrinking(len(verdicts) - 1):
        yield listed(verdicts[:count]) + "; ..."


def _in_prose(roll: RollView, place: int) -> str:
    """A roll's longest (0) or shortest (-1) verdict, worded for prose: a total is a bare number."""
    said = roll.verdicts[:1] if roll.said else []
    others = [wording.removeprefix("total: ") for wording in roll.verdicts[len(said) :]]
    return [*said, *others][place] if roll.verdicts else roll.result


def render_waiting(roll: RollView, prompt: Prompt, style: str, max_length: int | None) -> str:
    """What has happened so far, and what is asked."""
    return fit(_waiting_forms(roll, prompt, _markup(style), max_length or 0), max_length)


def _waiting_forms(roll: RollView, prompt: Prompt, style: Markup, room: int) -> Iterator[str]:
    """Shorter forms drop dice, then the earliest lines, then the echo, then the poorest options."""

    def asking(most_options: int | None = None) -> list[str]:
        rows = sorted(prompt.rows[:most_options])
        digits = len(str(rows[-1][0])) if rows and not style.is_list else 1
        options = {f"{number:>{digits}}. {text}": note for number, text, note in rows}
        widest = max([display_width(plain(option)) for option in options], default=0)
        texts = [style.neutral.format(style.escape(prompt.question))] if prompt.question else []
        for option, note in options.items():
            gap = ": " if style.is_list else " " * (3 + widest - display_width(plain(option)))
            texts.append(style.bullet + style.escape(option + gap + note if note else option))
        return texts + style.omitted(prompt.options - len(rows), "more options")

    lines = model.throws_so_far(roll)
    latest = _lines(opening(roll) + folded(lines, latest=True), style)
    yield style.block([style.escape(roll.echo + roll.remark), *latest], asking())
    for count in shrinking(min(len(lines), room // 4)):
        latest = style.omitted(len(lines) - count, "earlier lines") + _lines(lines[-count:], style, 10)
        yield style.block([_short_echo(roll, style, room), *latest], asking())
    for count in range(len(prompt.rows), -1, -1):
        yield style.block(asking(count))
    yield from _cut_forms(prompt.question, style, min(room, len(prompt.question)))


class IncrementalRenderer:
    """Shows a roll between a terminal's questions. Each call gives only the lines that are new."""

    def __init__(self, style: str) -> None:
        self._style = _markup(style)
        self._shown: Counter[str | None] = Counter()
        self.begun = False
        self.asked = False  # after the first question, the user has seen each choice being made

    def so_far(self, roll: RollView, verdict: Step | None = None) -> list[str]:
        seen: Counter[str | None] = Counter()
        new = []
        for line in opening(roll) + model.throws_so_far(roll, verdict)[: -1 if roll.unfinished else None]:
            # Throws are matched by count. Said lines may be discarded later, so they are matched by text.
            key = None if line.dice else line.heading
            seen[key] += 1
            if seen[key] > self._shown[key] and not (line.chosen and self.asked):
                new.append(line)
        self._shown |= seen
        new = folded(new, latest=self.asked or roll.value is None)
        if new and not (self.begun or self.asked):
            self.begun = True
            return [self._style.escape(roll.echo), *_lines(new, self._style)]
        return _lines(new, self._style)

    def rest(self, roll: RollView) -> list[str]:
        verdict = [self._style.verdict(roll, wording) for wording in roll.verdicts[:1]]
        return [*self.so_far(roll, roll.said), *_details(roll.details, self._style), *verdict]
