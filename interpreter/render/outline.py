"""Chooses the lines that tell how a roll came out: its dice, and the named steps around them."""

from typing import Any, NamedTuple

from ..inert import shorten
from ..trace import Die, Node, Roll, Step

NO_VALUE: Any = object()
_LONGEST_NAME = 40


class Line(NamedTuple):
    depth: int
    heading: str
    dice: tuple[Die, ...] | None
    value: Any
    kept: bool = True


def outline(root: Step) -> list[Line]:
    """A rule without dice shows its steps only where the text calls it."""
    lines: list[Line] = []
    children = root.children
    # The steps of a lone call need no heading, and its value is the verdict.
    if len(children) == 1 and type(children[0]) is Step and children[0].kind == "call":
        whole = root.span.text.strip()
        children = children[0].children if children[0].span.text == whole else children
    for node in children:
        _add(lines, node, 0)
    return lines


def _add(lines: list[Line], node: Node, depth: int) -> bool:
    """Also says whether the node holds dice."""
    if isinstance(node, Roll):
        lines.append(Line(depth, node.span.excerpt(), node.dice, node.value))
        return True
    start = len(lines)
    lines.append(Line(depth, "", None, NO_VALUE))
    rolled = False
    for child in node.children:
        rolled |= _add(lines, child, depth + 1)
    kind, value = node.kind, NO_VALUE if node.value is None else node.value
    if not rolled and not (kind == "call" and depth == 0):
        del lines[start + 1 :]
        if kind == "call" or (kind == "let" and node.name.startswith("_")):
            del lines[start]
            return False
    name = shorten(node.name, _LONGEST_NAME)
    heading = name if kind in ("let", "input") else node.span.excerpt()
    only = lines[start + 1] if len(node.children) == 1 and len(lines) > start + 1 else None
    if only and only.value == value and (len(lines) == start + 2 or kind == "let"):
        # One line can tell both the step and its one part.
        if kind in ("let", "input", "call") and only.heading != heading:
            heading = f"{heading}: {only.heading}" if len(only.heading) <= 60 else heading
        inner = [line._replace(depth=line.depth - 1) for line in lines[start + 2 :]]
        lines[start:] = [Line(depth, heading, only.dice, value, node.kept), *inner]
    else:
        lines[start] = Line(depth, heading, None, value, node.kept)
    return rolled
