"""Turns a roll's trace into the lines, details and verdict that every view shows. Nothing is escaped yet."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from ..escaping import shorten
from ..host_values import number_in
from ..source import Span
from ..trace import Die, Face, Node, Roll, Step
from ..values import PlainRule, literal, number_text

NO_VALUE: Any = object()
_SPOKEN = ("said", "choice")
_NOT_PLAIN = ("call", *_SPOKEN)  # a plain roll has no step of these kinds
_VERSUS_FIELDS = {"success", "total", "target", "margin"}
_MOST_OPTIONS, _MOST_UNRANKED = 12, 50
# A summary with over `_MOST_THROWS` throws and choices shows only `_FEW_THROWS`.
_MOST_THROWS, _FEW_THROWS = 20, 6
_MOST_KINDS_OF_DICE = 8


class Line(NamedTuple):
    """One line of a roll: a throw, a step, or words that were `said`. A `chosen` line tells of a choice."""

    depth: int
    heading: str
    dice: tuple[Die, ...] | None = None
    value: Any = NO_VALUE
    kept: bool = True
    caption: str = ""
    said: bool = False
    chosen: bool = False


class Member(NamedTuple):
    """A die or a list's member, in a choice's option. Only a die has `sides`."""

    text: str
    sides: int | None = None


class RollView:
    """What the views read of a roll, whether it has finished or still waits.

    `echo` is the program as it was parsed, without its `input` statements, whose places are in `inputs`. If
    the program ends in a comparison, `compared` is the left side, the operator and the right side.
    `variables` has the value that was read at each place. `unfinished` are the faces of a dice term that
    waits for its rerolls or explosions. If the roll waits for a choice among lists or dice, `_subsets` gives
    the members of each option, and the members of each value that the options may be taken from.
    """

    _subsets: Callable[[], tuple[list[list[Member]], list[list[Member]]]] | None = None

    def __init__(
        self,
        echo: str,
        remark: str | None,
        root: Step,
        inputs: Sequence[Span] = (),
        compared: tuple[Any, str, Any] | None = None,
        variables: Mapping[Span, Any] = {},
        unfinished: Sequence[Any] = (),
    ) -> None:
        self.echo, self.remark = echo, f"  # {remark}" if remark else ""
        self.root, self.value, self.variables, self.unfinished = root, root.value, variables, unfinished
        self.inputs = inputs
        self.plain = not any(outermost(root, _NOT_PLAIN))
        self.said = None if self.plain else _said_verdict(root)
        # The wordings of the verdict, longest first; empty if the roll has no verdict.
        self.verdicts = _verdicts(root.value, compared)
        if self.said:  # a cut sentence may not say who won, so its shorter forms are the plain verdicts
            sentence = safe_line(self.said.value)
            self.verdicts = [sentence, *(words for words in self.verdicts if len(words) < len(sentence))]

    @property
    def details(self) -> list[str]:
        """The lines for the part of the value that the verdict does not tell."""
        return literal_details(self.value) if self.plain else [] if self.said else worded_details(self.value)

    @property
    def result(self) -> str:
        """The details on one line."""
        if self.plain and type(self.value) is not str:
            return literal(self.value)
        return safe_line(" ".join(self.details))

    @property
    def verdict(self) -> str:
        if self.said:
            return str(self.said.value)
        return self.verdicts[0] if self.verdicts else f"result: {self.result}"


def variables_line(roll: RollView, spans: Iterable[Span]) -> list[Line]:
    """Lists the variables read at these spans, except those that rolled dice or that a ruleset read."""
    source, rolled = roll.root.span.source, {step.span for step, _ in outermost(roll.root, ["input"])}
    read = {s.excerpt(): roll.variables[s] for s in spans if s.source == source and s not in rolled}
    told = ", ".join([f"{name} = {shorten(literal(value), 40)}" for name, value in read.items()])
    return [Line(0, safe_line(shorten(f"with {told}", 300)))] if told else []


def opening(roll: RollView) -> list[Line]:
    """The line of variables that opens a summary. Bare notation, such as `2d6 + skill`, has none."""
    is_bare = roll.plain and not (roll.inputs or roll.root.span.source.translated)
    return [] if is_bare or not roll.variables else variables_line(roll, roll.variables)


def outermost(step: Step, kinds: Container[str], kept: bool = True) -> Iterator[tuple[Any, bool]]:
    """The outermost nodes of these kinds, each with whether it was kept. A dice term's kind is `roll`."""
    for node in step.children:
        if isinstance(node, Roll):
            if "roll" in kinds:
                yield node, kept
        elif node.kind in kinds:
            yield node, kept and node.kept
        else:
            yield from outermost(node, kinds, kept and node.kept)


def said_in(step: Step) -> list[str]:
    """The lines that were said, in order, except in discarded attempts."""
    return [said.value for said, kept in outermost(step, ["said"]) if kept]


def _said_verdict(step: Step) -> Step | None:
    """The last line that the step said outside any loop. If it said none, its tail call is searched."""
    found = outermost(step, ("said", "call", "input"))
    said: list[Step] = [part for part, kept in found if kept and part.kind == "said" and not part._in_loop]
    if said:
        return said[-1]
    last = step.children[-1] if step.children else None
    return _said_verdict(last) if isinstance(last, Step) and last._closes else None


def safe_line(said: str) -> str:
    """A user's words on one line, in quotes if they hold a bracket, so that they cannot pass for a throw."""
    line = " ".join(said.split())
    brackets = {letter for letter in set(line) if unicodedata.category(letter) == "Ps"} - {"(", "{"}
    return literal(line) if brackets else line


def truth_in(value: Any) -> bool | None:
    """A truth itself, or a record's `success`."""
    return truth_in(value.get("success")) if type(value) is dict else value if type(value) is bool else None


def _verdicts(value: Any, compared: tuple[Any, str, Any] | None = None) -> list[str]:
    """The verdict in full, then its short form if it has one. Only a number or a truth has a verdict."""
    success, total = (None, value) if type(value) is int else (truth_in(value), number_in(value))
    if success is None:
        return [] if total is None else [f"total: {number_text(total)}"]
    word = "success" if success else "failure"
    if total is not None:
        short = f"{word}: {number_text(total)}"
        target, margin = number_in(value.get("target")), number_in(value.get("margin"))
        if target is None or margin is None:
            return [short]
        return [f"{short} vs {number_text(target)} ({'' if margin < 0 else '+'}{number_text(margin)})", short]
    if compared is None:
        return [word]
    sides = [(side, number_in(side)) for side in compared[::2]]
    left, right = [shorten(literal(side), 60) if n is None else number_text(n) for side, n in sides]
    return [f"{word}: {left} {compared[1]} {right}", f"{word}: {left}"]


def _is_versus(value: dict[str, Any]) -> bool:
    return value.keys() == _VERSUS_FIELDS and len(_verdicts(value)) == 2


def literal_details(value: Any) -> list[str]:
    """The part of a value that the verdict leaves out, as literals. The first line follows `result:`."""
    if type(value) is dict and value:
        return [] if _is_versus(value) else ["", *(f"{name}: {literal(v)}" for name, v in value.items())]
    return [literal(value)] if type(value) in (list, dict) else worded_details(value)


def worded_details(value: Any) -> list[str]:
    """The part of a value that the verdict leaves out, without quotes, braces, or false or empty fields."""
    if type(value) is str:
        return value.split("\n")
    if type(value) is dict and (verdicts := _verdicts(value)):
        told = _VERSUS_FIELDS if len(verdicts) == 2 else {"success", "total"}
        rest = {name: v for name, v in value.items() if name not in told or type(v) in (str, list, dict)}
        return [line] if (line := _worded_fields(rest)) else []
    return [_worded(value)] if isinstance(value, (list, dict, PlainRule)) else []


def _worded_fields(record: dict[str, Any]) -> str:
    return ", ".join(
        name.replace("_", " ") + ("" if v is True and name != "success" else f": {_worded(v, nested=True)}")
        for name, v in record.items()
        if name == "success" or (v is not False and v != [])
    )


def _worded(value: Any, nested: bool = False) -> str:
    if nested and (type(value) is dict or (type(value) is list and len(value) > 1)):
        return f"({_worded(value)})"
    if type(value) is bool:
        return "yes" if value else "no"
    if type(value) is list:
        return ", ".join(_worded(member, nested=True) for member in value) or "none"
    if type(value) is dict:
        return _verdicts(value)[0] if _is_versus(value) else _worded_fields(value) or "none"
    return value if type(value) is str else literal(value)


def symbols(counts: dict[str, Any], between: str) -> str:
    """A face that is a record, or the sum of such faces: `hit & surge x2`."""
    named = [name if count == 1 else f"{name} x{literal(count)}" for name, count in counts.items() if count]
    return between.join(named) or "blank"


def card_text(card: Any) -> str:
    """A drawn card. A record of words and at most one number is shown without field names: `10 hearts`."""
    fields = list(card.values()) if type(card) is dict else []
    words = [field for field in fields if type(field) is str and field.replace(" ", "").isalnum()]
    if words and [type(field) for field in fields if field not in words] in ([], [int]):
        return " ".join([field if field in words else literal(field) for field in fields])
    return literal(card)


def _said_line(step: Step, depth: int) -> Line:
    question = "" if step.kind == "said" else shorten(step.name.strip(), 200)
    if question and not question.endswith(("?", ":")):
        question = question.removesuffix(".") + ":"
    words = safe_line(f"{question} {step.value}") + (" (best play)" if step._advised else "")
    return Line(depth, words, said=True, chosen=step.kind == "choice")


def _shown_value(node: Node) -> Any:
    """The value to show after `=`, or `NO_VALUE`.

    Dice show a value only if the roll read their sum. Dice whose faces are named symbols show no value.
    """
    if not node._summed or node.value is None:
        return NO_VALUE
    is_named = type(node.value) is dict and type(node) is Roll and any(map(name_of, node.dice))
    return NO_VALUE if is_named else node.value


def name_of(die: Die, place: int = 0) -> str | None:
    """The name of a die's face, if it has one. A name that could be mistaken for several faces is quoted."""
    name = die._marks[place][0] if die._marks else None
    return name and (literal(name) if re.search(r"[,()*\]]", name) else safe_line(name))


def points_of(die: Die, place: int) -> int:
    return 0 if not die.kept else die._marks[place][1] if die._marks else int(die.score or 0)


def _unquoted(die: Die) -> Die:
    """Removes the quotes from a die that shows only plain words, by making each word its face's name."""
    if all([type(face) is str and face.replace(" ", "").isalpha() for face in die.faces]):
        scores = [score for _, score in die._marks] or [int(die.score or 0)] * len(die.chain)
        die = die._replace()
        die._marks = tuple(zip(die.faces, scores, strict=True))
    return die


def folded(lines: list[Line], most: int | None = None, latest: bool = False) -> list[Line]:
    """The lines with only their first (or `latest`) throws and choices, and a count in place of the others.

    Without `most`, only a long roll is folded.
    """
    places = [place for place, line in enumerate(lines) if line.dice or line.chosen]
    if most is None:
        most = _FEW_THROWS if len(places) > _MOST_THROWS else len(places)
    if len(places) <= most:
        return lines
    gone = set(places[: len(places) - most] if latest else places[most:])
    counts = Counter(["choice" if lines[place].chosen else "throw" for place in gone])
    told = " and ".join([f"{n:,} {noun}{'s' * (n > 1)}" for noun, n in sorted(counts.items(), reverse=True)])
    rest = [line for place, line in enumerate(lines) if place not in gone]
    rest.insert(min(gone), Line(0, f"... {told} left out"))
    return rest


def outline(root: Step, verdict: Step | None = None, all_lets: bool = True) -> list[Line]:
    """The trace as nested lines, without the `verdict`. `all_lets` includes each `let` that threw no dice."""
    nodes = root.children
    if len(nodes) == 1 and type(roll := nodes[0]) is Roll:  # the commonest roll takes a short cut
        value = roll.value if type(roll.value) is int and roll._summed else _shown_value(roll)
        return [tuple.__new__(Line, (0, roll.notation, roll.dice, value, True, "", False, False))]
    program = root.span.source

    def lines_of(nodes: Sequence[Node], depth: int) -> list[Line]:
        lines = []
        for place, node in enumerate(nodes, 1):
            if isinstance(node, Roll):
                if node.dice or node.span.source is program:
                    lines.append(Line(depth, node.notation, node.dice, _shown_value(node)))
            elif node.kind not in _SPOKEN:
                lines += step_lines(node, place, depth)
            elif node is not verdict:
                lines.append(_said_line(node, depth))
        return lines

    def step_lines(step: Step, place: int, depth: int) -> list[Line]:
        kind, private, in_program = step.kind, step.name.startswith("_"), step.span.source is program
        if kind == "repeat" and len(step.children) == 1:
            return lines_of(step.children[0].children, depth)
        inner = lines_of(step.children, depth if kind == "call" and private else depth + 1)
        rolled = any(line.dice is not None or line.said for line in inner)
        if kind == "call" and private:
            return inner if rolled else []
        # A rule without dice is shown only if the program itself calls it.
        if not rolled and not (kind == "call" and depth == 0 and in_program):
            if kind == "call" or (kind == "let" and (private or not all_lets)):
                return []
            inner = []
        heading = shorten(step.name, 40)
        if kind == "call" and not in_program:
            heading += "(...)"  # the arguments are names inside another rule, and mean nothing to a player
        elif kind not in ("let", "input"):
            heading = f"attempt {place}" if kind == "attempt" else step.span.excerpt()
        value = _shown_value(step)
        if inner and inner[0].value == value and all(line.depth > depth + 1 for line in inner[1:]):
            # Merge the step and its only child into one line.
            both = heading if kind in ("label", "repeat") else f"{heading}: {inner[0].heading}"
            if len(both) <= 80 and inner[0].kept and not inner[0].said:
                below = [Line(line.depth - 1, *line[1:]) for line in inner[1:]]
                return [Line(depth, both, inner[0].dice, value, step.kept), *below]
        return [Line(depth, heading, None, value, step.kept), *inner]

    last = nodes[-1] if nodes else None
    # A call that is the whole program needs no heading, and its value is the verdict.
    if type(last) is Step and last.kind == "call" and last.span.text == root.span.text.strip():
        nodes = nodes[:-1] + last.children
    return lines_of(nodes, 0)


def throws(root: Step, verdict: Step | None = None, in_rule: bool = False) -> list[Line]:
    """The throws and said lines as a flat list, without the `verdict`.

    A throw's caption is its labels. A throw without labels is named after the `let`s and rules around it,
    using only the names that set it apart from the other such throws.
    """
    found: list[tuple[Line, tuple[str, ...], tuple[str, ...]]] = []

    def visit(step: Step, labels: tuple[str, ...], names: tuple[str, ...], kept: bool, in_rule: bool) -> None:
        for node in step.children:
            if isinstance(node, Roll):
                dice, value = node.dice, _shown_value(node)
                notation = node._notations[1] if in_rule and node._notations else node.notation
                if in_rule and len(dice) == 1 and dice[0].score is None and dice[0].faces == (value,):
                    value = NO_VALUE  # the value would only repeat the face
                if in_rule and dice and type(dice[0].chain[0].face) is str:
                    dice, value = tuple(map(_unquoted, dice)), NO_VALUE if type(value) is list else value
                if notation and dice:
                    found.append((Line(0, notation, dice, value, kept), labels, names))
            elif node.kind not in _SPOKEN:
                kind, name = node.kind, node.name
                label = (name,) if kind == "label" and name not in labels else ()
                is_named = kind in ("call", "let", "input") and name not in names and name[:1] not in "_"
                is_named = is_named and not _updates(node)
                inner = (*names, name) if is_named else names
                visit(node, labels + label, inner, kept and node.kept, in_rule or kind == "call")
            elif kept and node is not verdict:
                found.append((_said_line(node, 0), (), ()))

    visit(root, (), (), True, in_rule)
    branches = defaultdict(set)  # for each path of names, the names that come next
    for names in {names for line, labels, names in found if line.dice and not labels}:
        for depth in range(len(names) + 1):
            branches[names[:depth]].add(names[depth : depth + 1])

    def caption(labels: tuple[str, ...], names: tuple[str, ...]) -> str:
        telling = (name for depth, name in enumerate(names) if len(branches[names[:depth]]) > 1)
        return shorten(" ".join(labels) or " ".join(telling).replace("_", " "), 30)

    return [line._replace(caption=caption(labels, names)) for line, labels, names in found]


def _updates(step: Step) -> bool:
    """Whether a `let` updates a call's argument, as `foe = attack(hero, foe)` does.

    The name of such a `let` is not used in captions.
    """
    call = step.children[-1] if step.kind == "let" and step.children else None
    if not (isinstance(call, Step) and call.kind == "call" and call.span == step.span):
        return False
    return step.name in map(str.strip, re.split("[(,=)]", call.span.text)[1:])


def throws_so_far(roll: RollView, verdict: Step | None = None) -> list[Line]:
    """The throws of a waiting roll. Unfinished calls have no step yet, and no attempt is discarded yet."""
    parts = [
        p._replace(kept=True) if type(p) is Step and p.kind == "attempt" else p for p in roll.root.children
    ]
    lines = throws(roll.root._replace(children=tuple(parts)), verdict, in_rule=True)
    if roll.unfinished:
        lines.append(Line(0, "so far", tuple(Die(0, (Face(face, face),)) for face in roll.unfinished)))
    return lines


class Prompt(NamedTuple):
    """What a waiting roll asks.

    `options` is the number of options. `rows` lists the best options, each as its number, text and worth.
    """

    question: str
    rows: Sequence[tuple[int, str, str]] = ()
    options: int = 0


def worth_text(worth: Fraction | None, is_chance: bool, goal: str) -> str:
    from .rows import decimal_text, percent  # imported late, so that a plain roll loads no code for odds

    if worth is None:
        return ""
    return f"{percent(worth)} {goal}" if is_chance else f"mean {goal} {decimal_text(worth)}"


def best_first(places: Iterable[int], worths: Sequence[Fraction | None], best: int | None) -> list[int]:
    """Sorts options by how far each one's worth is from the best worth, which may be the lowest."""
    goal = None if best is None else worths[best]

    def distance(place: int) -> tuple[bool, bool, Fraction | int]:
        worth = worths[place]
        return place != best, worth is None, 0 if worth is None or goal is None else abs(worth - goal)

    return sorted(places, key=distance)


def choice_prompt(
    question: str,
    texts: Sequence[str],
    worths: Sequence[Fraction | None] = (),
    best: int | None = None,
    is_chance: bool = False,
    goal: str = "",
) -> Prompt:
    """Lists the best options. Without `worths`, no option is known to be poor, so more are listed."""
    rows, most, worths = [], _MOST_OPTIONS if worths else _MOST_UNRANKED, worths or [None] * len(texts)
    for place in best_first(range(len(texts)), worths, best)[:most]:
        note = worth_text(worths[place], is_chance, shorten(goal, 40)) + (" (best)" if place == best else "")
        rows.append((place + 1, safe_line(shorten(texts[place], 60)), note.strip()))
    return Prompt(safe_line(shorten(question, 300)), rows, len(texts))


def throw_prompt(dice: Sequence[tuple[int, Sequence[Any], int]]) -> Prompt:
    """Asks for a throw. `dice` has the sides, the faces and the count of each run of like dice."""
    terms = []
    for sides, faces, count in dice[:_MOST_KINDS_OF_DICE]:
        die = literal(sides) if type(faces) is range else "{" + literal(faces[:20])[1:-1] + "}"
        terms.append(shorten(f"{count}d{die}", 60))
    more = sum(count for _, _, count in dice[_MOST_KINDS_OF_DICE:])
    return Prompt(safe_line(f"Throw {', '.join(terms)}{f' and {more:,} more' if more else ''}."))
