"""Finds the roll at a place in a text, and writes its odds in a few lines."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

from ..api.odds import Odds
from ..api.program import Program, ProgramParts
from ..deadline import time_limit
from ..errors import DiceError, LimitError
from ..escaping import plain, shorten
from ..loader import Compilation, Environment, Layer
from ..render import rows as odds_rows
from ..render import tables
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.highlight import colours
from ..syntax.nodes import Node
from ..syntax.parser import parse
from ..tally import shares
from .outline import Outline

_IN_MODIFIERS = (nodes.Modifier, nodes.Test, nodes.Label)
# The roll at the cursor extends over these nodes, so on the `2d6` of `2d6 + 3 >= 10` the chance is shown.
_AROUND = (
    *(nodes.Dice, nodes.RollAndKeep, nodes.Modified, nodes.Repetition, nodes.Prefix, nodes.Chain),
    *(nodes.Binary, nodes.Group, nodes.Field, nodes.Index, nodes.Call, *_IN_MODIFIERS),
)
_NO_VALUES = (nodes.Item, nodes.Arm, nodes.ForClause, nodes.Parameter, nodes.Block, nodes.RuleValue)
_LONGEST_LINE = 300
_MOST_ROWS = 20
_MOST_FIELDS = 8
_BAR = 24
_HEIGHTS = "▁▂▃▄▅▆▇█"


def odds_at(
    outline: Outline,
    script: nodes.Script,
    offset: int,
    environment: Environment,
    layers: Sequence[Layer],
    timeout: float,
) -> tuple[Span, str] | None:
    """The odds of the widest roll at the offset that needs no parameter or other local name."""
    token = outline.token(outline.place_at(offset))
    if token.type == "NEWLINE" or "#" in outline.source.text[token.span.end : offset + 1]:
        return None  # between tokens there are only spaces and comments
    roll = None
    try:
        with time_limit(timeout):
            for roll in _rolls_at(outline, script, offset, environment):
                if odds := _odds_of(roll, outline, script, environment, layers):
                    return roll.span, _summary(odds)
    except LimitError as error:
        return (roll.span, plain(error.message)) if roll else None
    return None


def _rolls_at(
    outline: Outline, script: nodes.Script, offset: int, environment: Environment
) -> Iterator[Node]:
    """The expressions at the offset, widest first. On a definition's name, gives the definition's value."""
    path = _path_to(script, offset)[1:] or _path_in_line(outline.source, offset, environment)
    match path[-1:]:
        case [nodes.Rule() as rule] if offset < rule.body.span.start:
            name = next((each.span for each in outline.symbols if each.start == rule.span.start), None)
            if name and offset < name.end:
                yield nodes.Call(name, nodes.Name(name, rule.name), ())
        case [nodes.Let(value=value) | nodes.Input(default=Node() as value)]:
            yield value
        case [last] if not nodes.is_statement(last) and not isinstance(last, _NO_VALUES):
            first = len(path) - 1
            while first and isinstance(path[first - 1], _AROUND):
                first -= 1
            for outer, node in zip([None, *path][first:], path[first:], strict=False):
                if isinstance(outer, nodes.Call) and node is outer.callee:
                    return  # on its own, it would be called without its arguments
                if not isinstance(node, _IN_MODIFIERS):
                    yield node


def _path_to(node: Node, offset: int) -> list[Node]:
    """The node, and each node inside it that holds the offset."""
    path = [node]
    while inner := [each for each in nodes.children(path[-1]) if each.span.start <= offset < each.span.end]:
        path.append(inner[0])
    return path


def _path_in_line(source: Source, offset: int, environment: Environment) -> list[Node]:
    """As `_path_to`, for a definition that does not parse. It uses the line's longest part that does.

    That part starts where the line does, or else at the nearest dice before the cursor.
    """
    text = source.text
    first = text.rfind("\n", 0, offset) + 1
    if offset - first > _LONGEST_LINE:
        return []
    line = text[first : first + _LONGEST_LINE].partition("\n")[0]
    dice = [first + start for start, _, kind in colours(line) if kind == "dice" and first + start <= offset]
    ends = [first + place for place, after in enumerate(line + " ") if after in " ,)]}"]
    for start, end in product([first, *dice[-1:]], [end for end in reversed(ends) if end > offset]):
        with suppress(DiceError):
            part = Source(" " * start + text[start:end], source.name, source.path, root=source.root)
            return _path_to(parse(part, environment.limits), offset)[1:]
    return []


def _odds_of(
    roll: Node, outline: Outline, script: nodes.Script, environment: Environment, layers: Sequence[Layer]
) -> Odds | None:
    """The expression's odds, or `None` if it rolls nothing, has a fault, or needs a local name."""
    before = _needed_by(roll, outline, script)
    if before is None:
        return None
    parts = ProgramParts(nodes.Script(roll.span, (roll,)), before=before, layers=tuple(layers))
    try:
        program = Program(Compilation(environment), None, parts)
        if not program._main.rolls:
            return None
        odds = program.odds(estimate=True)
    except LimitError:
        raise
    except DiceError:
        return None
    is_certain = odds.exact and not odds.unresolved and len(shares(odds)) == 1
    return None if is_certain and not any(type(each) is nodes.Dice for each in nodes.walk(roll)) else odds


def _needed_by(roll: Node, outline: Outline, script: nodes.Script) -> tuple[Node, ...] | None:
    """The statements that define the roll's names, or `None` if a name is local or is assigned."""
    defined: dict[str, list[Node]] = {}
    for node in script.statements:
        if isinstance(node, nodes.Definition):
            defined.setdefault(node.name, []).append(node)
    actions = [node for node in script.statements if not isinstance(node, nodes.DECLARATIONS)]
    is_closing = bool(actions) and roll is actions[-1]
    above = actions[:-1] if is_closing else []
    needed = [*above, *nodes.reached([*above, roll], lambda name, _: defined.get(name, ()))]
    if not is_closing:
        local = {each.name for each in outline.visible(roll.span.start) if each.scope[1] >= 0}
        changing = {name for name, found in defined.items() if len(found) > 1}
        changing.update(*map(nodes.assigned_names, actions))
        lets = {node.name for node in needed if isinstance(node, nodes.Let)}
        if local & nodes.free_names(roll) or changing & lets:
            return None
    kept = set(map(id, needed))
    return tuple([node for node in script.statements if id(node) in kept])


def _summary(odds: Odds) -> str:
    """The odds as text: their statistics, and then a small chart."""
    lines = [odds_rows.headline(odds), odds_rows.spread_text(odds), odds_rows.caveat(odds)]
    if fields := odds_rows.field_summaries(odds):
        lines += tables.aligned(fields[:_MOST_FIELDS], left=2)
        lines += [f"  and {len(fields) - _MOST_FIELDS} more fields"] if len(fields) > _MOST_FIELDS else []
    rows = odds_rows.grouped_rows([odds])
    tallest = max([row.shares[0] for row in rows], default=1)
    if len(rows) > _MOST_ROWS and rows[0].at_least:
        heights = [_HEIGHTS[round(row.shares[0] / tallest * (len(_HEIGHTS) - 1))] for row in rows]
        lines.append(f"{rows[0].label} {''.join(heights)} {rows[-1].label}")
    elif rows:
        heading = ["value", "chance", "at least"] if rows[0].at_least else ["value", "chance"]
        cells = [
            [shorten(row.label, 30), *map(odds_rows.percent, [*row.shares, *row.at_least])] for row in rows
        ]
        bars = ["", *("█" * round(row.shares[0] / tallest * _BAR) for row in rows)]
        lines += [f"{line}  {bar}" for line, bar in zip(tables.aligned([heading, *cells]), bars, strict=True)]
    return "\n".join(plain(line).rstrip() for line in lines if line)
