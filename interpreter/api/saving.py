"""Writes a session's definitions into a `.dice` file, and leaves the rest of the file as it is."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from ..errors import CheckError, DiceError, quote
from ..storage import write_atomically
from ..syntax import nodes
from ..syntax.printer import doc_lines
from ..values import escaped, literal
from .definitions import Definitions
from .diagnosis import diagnose
from .finding import Found, Request, read_named_file
from .shelf import Shelf

_NEW_FILE = "## Saved macros.\n"
_DOC_ABOVE = re.compile(r"(?:^[ \t]*##.*\n)*[ \t]*\Z", re.MULTILINE)


class Saved(NamedTuple):
    """`left_out` are the `let`s that hold a roll: saving one would keep its result, and not its dice."""

    names: tuple[str, ...]
    examples: int
    left_out: tuple[str, ...]


def _identity(node: nodes.Node) -> tuple[str, str] | None:
    if isinstance(node, nodes.Example):
        return "example", node.title
    return ("name", node.name) if isinstance(node, nodes.Definition) else None


def _written(shelf: Shelf, known: Definitions, node: nodes.Node, folder: str) -> str:
    if isinstance(node, nodes.Let) and not known.holds_as_written(known.lets[node.name]):
        return f"let {node.name} = {literal(known.lets[node.name].value)}"
    if isinstance(node, nodes.Use) and node.is_path:
        # A path starts at the file that it stands in, which is now another.
        source = node.span.source
        found = shelf.finder.find(Request(node.target, True, source.path, source.root))
        if found and found.path:
            inside = found.path.startswith(os.path.join(folder, ""))
            path = (os.path.relpath(found.path, folder) if inside else found.path).replace(os.sep, "/")
            moved = nodes.Use(node.span, path, True, None)
            return f'use "{escaped(path)}"' + (f" as {node.name}" if moved.name != node.name else "")
    return node.span.text


def _merged(script: nodes.Script, wanted: dict[tuple[str, str] | None, tuple[str, str]]) -> str:
    """`wanted` gives each definition's doc and text. One already there is replaced in place."""
    text, wanted = script.span.source.text, dict(wanted)
    pieces, place, closing = [], 0, len(text)
    for node in script.statements:
        identity, start = _identity(node), node.span.start
        if not isinstance(node, nodes.STATEMENTS):
            closing = start
        elif identity in wanted:
            doc, body = wanted.pop(identity)
            between = text[place:start]
            if doc:
                old = _DOC_ABOVE.search(between)
                between = between[: old.start()] if old else between
                between += "\n" * (not between.endswith("\n") and (place > 0 or bool(between)))
            pieces += [between, doc, body]
            place = node.span.end
    head = "".join(pieces) + text[place:closing]
    if wanted:
        head = head.rstrip("\n") + "\n" + "".join(f"\n{doc}{body}\n" for doc, body in wanted.values())
        head += "\n" * (closing < len(text))
    return head + text[closing:]


def save(shelf: Shelf, known: Definitions, is_typed: Callable[[nodes.Node], bool], path: str) -> Saved:
    real = os.path.realpath(path)
    folder = os.path.dirname(real)
    old = (
        read_named_file(path, shelf.limits) if os.path.exists(path) else Found(_NEW_FILE, path, real, folder)
    )
    try:
        script = shelf.parse(old.source())
        if old.guessed_encoding and "\ufffd" in old.text:
            raise CheckError(f"{quote(path)} is not text.")
    except DiceError as error:
        raise error._add_hint("Nothing was saved: the file would not be safe to change.") from None
    constants = [held.node for held in known.lets.values() if held.node]
    typed = list(filter(is_typed, [*constants, *known.named.values(), *known.examples.values()]))
    needed = [node for node in known.reached_from(typed, through_lets=True) if node.span.source.path != real]
    order = (nodes.Use, nodes.Input, nodes.Let, nodes.Rule, nodes.Example)
    wanted = {
        _identity(node): (doc_lines(getattr(node, "doc", "")), _written(shelf, known, node, folder))
        for node in sorted(typed + needed, key=lambda node: order.index(type(node)))
    }
    left_out = tuple(name for name, held in known.lets.items() if not held.node and name != "_")
    if wanted:
        new = old._replace(text=_merged(script, wanted), guessed_encoding=False)
        _refuse_new_faults(shelf, old, new)
        _write(path, new.text.replace("\n", "\r\n") if "\r\n" in old.text else new.text)
    names = tuple(identity[1] for identity in wanted if identity and identity[0] == "name")
    return Saved(names, len(wanted) - len(names), left_out)


def _refuse_new_faults(shelf: Shelf, old: Found, new: Found) -> None:
    if len(new.text) > shelf.limits.file:
        raise CheckError("The file would be too long to read again (the `file` limit). Nothing was saved.")
    already = {fault.message for fault in diagnose(shelf, old)}
    for fault in diagnose(shelf, new):
        if isinstance(fault, DiceError) and fault.message not in already:
            raise fault._add_hint("Nothing was saved.")


def _write(path: str, text: str) -> None:
    try:
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise PermissionError(0, "it is read-only")
        write_atomically(path, text.encode("utf-8"))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "it holds what is not text"
        raise CheckError(f"Cannot write {quote(path)}: {reason.lower()}.") from error
