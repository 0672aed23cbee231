"""Writes a session's definitions as the source of a `.dice` file.

`DefinitionPrinter` gives each definition a text that means the same in the file. `SavedFile` merges those
texts into the file.
"""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple

import attrs

from ..checker.module import Module
from ..errors import CheckError, DiceError, quote
from ..files import locked, write_text
from ..limits import exceeded
from ..loader import SUFFIX, Compilation, Environment, Request, RulesetText, diagnose, read_named_file
from ..source import Source
from ..syntax import nodes
from ..syntax.nodes import doc_lines, free_names, names_in, reached, signature
from .definitions import Definitions

_NEW_FILE = "## Saved macros.\n"
_COMMENTS_ABOVE = re.compile(r"(^#(?!#).*\n)+\Z", re.MULTILINE)
_DOC_ABOVE = re.compile(r"(?:^[ \t]*##.*\n)*[ \t]*\Z", re.MULTILINE)

Identity = tuple[str, str]  # ("name", a name) or ("example", a title)

_ORDER = (nodes.Use, nodes.Input, nodes.Let, nodes.Rule, nodes.Example)


class Printed(NamedTuple):
    """The text to write for a definition, and the names that this text `needs`.

    `typed` is false for a definition that is written only as a dependency of a typed definition. `entered` is
    the node that the user entered. It differs from `node` for a `let` that has been assigned since.
    """

    node: nodes.Node
    doc: str
    text: str
    typed: bool
    needs: Set[str] = frozenset()
    entered: nodes.Node | None = None


def identity_of(node: nodes.Node) -> Identity:
    return ("example", node.title) if isinstance(node, nodes.Example) else ("name", getattr(node, "name", ""))


class DefinitionPrinter:
    """Prints the definitions for one save. `loaded` are the files that the session has loaded.

    Every definition is written as it was typed, with three exceptions: a `let` whose text would no longer
    give its value is written with that value; a `use` is respelled to reach its file from the new folder; and
    a loaded definition becomes a call through a `use` of its file, if the call has the same meaning.
    """

    def __init__(self, environment: Environment, known: Definitions, loaded: Sequence[nodes.Script]) -> None:
        self.environment, self._known = environment, known
        self._loaded = {id(script.span.source): script for script in loaded}
        self._links: dict[int, nodes.Use | None] = {}
        self.hidden = {  # a file cannot hold both a `let` and a rule of one name
            name: held.node
            for name, held in known.lets.items()
            if held.node and name in known.named and self._was_typed(known.named[name])
        }
        every = [*map(self._let, known.lets), *known.named.values(), *known.examples.values()]
        self.typed = [node for node in every if node and self._was_typed(node)]

    def _was_typed(self, node: nodes.Node) -> bool:
        return id(node.span.source) not in self._loaded

    def _let(self, name: str) -> nodes.Let | None:
        held = self._known.lets.get(name)
        return held.node if held and name not in self.hidden else None

    def _stale_lets(self, script: nodes.Script) -> list[nodes.Let]:
        """The file's own `let`s whose text reads a name that has changed since the file was loaded.

        They are written as their values, or else the next read of the file would give them other values.
        """
        return [
            let
            for node in script.statements
            if isinstance(node, nodes.Let) and (let := self._let(node.name)) and let == node
            if not self._was_typed(let) and self._known.stale_names(node.name) - {node.name}
        ]

    def into(
        self, file: RulesetText, script: nodes.Script, saved: Mapping[Identity, Printed]
    ) -> dict[Identity, Printed]:
        """Gives the definitions to write into `file`: those that the user typed, and all that they need.

        A definition that was saved earlier and then deleted from the file is written again only if another
        definition needs it.
        """
        self._file, self._script = file, script
        present = {identity_of(node) for node in script.statements}
        deleted = {id(last.node) for identity, last in saved.items() if identity not in present}
        waiting = [node for node in [*self.typed, *self._stale_lets(script)][::-1] if id(node) not in deleted]
        wanted: dict[Identity, Printed] = {}
        seen, typed = set(map(id, waiting)), set(map(id, waiting))
        while waiting:
            node = waiting.pop()
            text, names = self._spelled(node)
            identity, doc = identity_of(node), doc_lines(getattr(node, "doc", ""))
            held = self._known.lets.get(node.name) if isinstance(node, nodes.Let) else None
            entered = held.origin.node if held and held.origin else node
            is_typed = id(node) in typed or self._was_typed(node)
            wanted[identity] = Printed(node, doc, text, is_typed, names, entered)
            last = saved.get(identity)
            if last and last.node is node and last.text == text and identity in present:
                # It is already saved, so only the dependencies that this session wrote are updated.
                names = {name for name in names if ("name", name) in present and ("name", name) in saved}
            for name in sorted(names):
                needed = self._let(name) or self._known.named.get(name)
                if needed and id(needed) not in seen and needed.span.source.path != file.path:
                    seen.add(id(needed))
                    waiting.append(needed)
        for use in filter(None, self._links.values()):
            if identity_of(use) not in present:
                wanted.setdefault(identity_of(use), Printed(use, "", _use_text(use), False))
        return {key: new for kind in _ORDER for key, new in wanted.items() if isinstance(new.node, kind)}

    def _spelled(self, node: nodes.Node) -> tuple[str, set[str]]:
        """A definition's text, and the names it reads. Both are empty if a `let`'s value has no text."""
        if isinstance(node, nodes.Let) and not self._known.holds_as_written(node.name):
            try:
                text = self._known.text_of(node.name)
                return text, free_names(self.environment.parse(Source(text)).statements[0])
            except DiceError:
                return "", set()
        if isinstance(node, nodes.Use):
            found = self._find(node, node.span.source)
            use = found and next(self._uses_of(found, node), None)
            return _use_text(use) if use else node.span.text, set()
        if isinstance(node, (nodes.Let, nodes.Rule)) and (use := self._link(node)):
            if isinstance(node, nodes.Let):
                return f"let {node.name} = {use.name}.{node.name}", {use.name}
            arguments = ", ".join(parameter.name for parameter in node.parameters)
            call = f"{use.name}.{node.name}({arguments})"
            return f"rule {signature(node)} = {call}", {use.name, *names_in(node.parameters)}
        return node.span.text, free_names(node)

    def _link(self, node: nodes.Let | nodes.Rule) -> nodes.Use | None:
        """The `use` through which the file can call a loaded definition, if that call would mean the same."""
        if self._was_typed(node) or node.name.startswith("_"):
            return None
        key = id(node.span.source)
        own = {each.name: each for each in self._loaded[key].statements if isinstance(each, nodes.Definition)}
        needed = reached([node], lambda name, _: [own.get(name)])
        if any(self._known.meaning(each.name) != each for each in [node, *needed]):
            return None
        if key not in self._links:
            self._links[key] = self._new_link(self._loaded[key])
        return self._links[key]

    def _new_link(self, script: nodes.Script) -> nodes.Use | None:
        """A `use` of a loaded file.

        Returns `None` if the loaded file is missing, is not a valid ruleset, or uses the file being saved.
        """
        source = script.span.source
        stem = os.path.basename(source.name or "").removesuffix(SUFFIX)
        wish = nodes.Use(script.span, source.path or stem, bool(source.path), None)
        there = [node for node in self._script.statements if isinstance(node, nodes.Use)]
        for use in [*there, *self._uses_of(source, wish), attrs.evolve(wish, target=stem, is_path=False)]:
            if found := self._leads_to(use, source):
                break
        else:
            return None
        try:
            sources = Compilation(self.environment).ruleset(found).home.sources
        except DiceError:
            return None
        if any(each and each.path == self._file.path for each in sources.values()):
            return None
        return use if use in there else attrs.evolve(use, alias=self._free_name(stem))

    def _free_name(self, stem: str) -> str:
        """An unused name for a new `use`. It is the file's `stem` if the language reads that as a name."""
        there = (*self._script.statements, *filter(None, self._links.values()))
        taken = {*self._known.named, *self._known.lets, *(identity_of(node)[1] for node in there)}
        try:
            read = self.environment.parse(Source(stem)).statements
        except DiceError:
            read = ()
        if len(read) != 1 or not isinstance(read[0], nodes.Name) or read[0].name != stem:
            stem = "loaded"
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in taken)

    def _find(self, use: nodes.Use, within: RulesetText | Source) -> RulesetText | None:
        return self.environment.find(Request(use.target, use.is_path, within.path, within.root))

    def _leads_to(self, use: nodes.Use, ruleset: RulesetText | Source) -> RulesetText | None:
        """What `use` finds from the saved file, or `None` unless that is `ruleset`."""
        found = self._find(use, self._file)
        is_same = found and found.path == ruleset.path and (found.path or found.name == ruleset.name)
        return found if is_same else None

    def _uses_of(self, ruleset: RulesetText | Source, use: nodes.Use) -> Iterator[nodes.Use]:
        """The ways to write `use` so that it finds the ruleset from the saved file's folder."""
        if not (use.is_path and self._file.path) and self._leads_to(use, ruleset):
            yield use
        if ruleset.path:
            folder = self._file.root or ""
            inside = folder and ruleset.path.startswith(os.path.join(folder, ""))
            path = (os.path.relpath(ruleset.path, folder) if inside else ruleset.path).replace(os.sep, "/")
            yield nodes.Use(use.span, path, True, use.name)


def _use_text(use: nodes.Use) -> str:
    """A `use` as source, with `as` only if it would otherwise get another name."""
    plain = attrs.evolve(use, alias=None)
    return nodes.unparse(plain if plain.name == use.name else use)


class FileVersion(NamedTuple):
    """A definition in a file, as the session last saw it.

    If a save refused to overwrite it, `refused` is the user's definition that was not saved.
    """

    doc: str = ""
    text: str = ""
    refused: nodes.Node | None = None


def versions_in(script: nodes.Script) -> dict[Identity, FileVersion]:
    return {
        identity_of(node): FileVersion(doc_lines(getattr(node, "doc", "")), node.span.text)
        for node in script.statements
    }


class Saved(NamedTuple):
    """What a save wrote. `left_out` names the definitions that could not be written, and `errors` say why."""

    names: tuple[str, ...]
    examples: int
    left_out: tuple[str, ...]
    errors: tuple[DiceError, ...] = ()


class _Draft:
    """The changes to one file. A change that cannot be made is left out, and so are those that need it."""

    def __init__(
        self,
        printer: DefinitionPrinter,
        old: RulesetText,
        script: nodes.Script,
        wrote: Mapping[Identity, Printed],
    ) -> None:
        self._environment, self._old, self._script = printer.environment, old, script
        self._wanted, self.changes = printer.into(old, script, wrote), dict[Identity, Printed]()
        self._hidden, self.errors = printer.hidden, dict[Identity, DiceError]()
        present = {identity_of(node): node for node in script.statements}
        for identity, new in self._wanted.items():
            there, last = present.get(identity), wrote.get(identity)
            # Only what was typed since the last save may replace what someone else has put in the file.
            if not new.text:
                hint = "It is too large, or holds a ruleset's rule that cannot be written."
                self.errors[identity] = CheckError("No text would give its value again.", hint=hint)
            elif there is None or (new.typed and not (last and last.node is new.node)):
                self.changes[identity] = new
            elif last and last.typed == new.typed:
                if there.span.text == last.text != new.text:  # as when a constant's dependency was redefined
                    self.changes[identity] = new._replace(doc="")
            elif there != new.node and there.span.text != new.text:
                self.errors[identity] = CheckError(
                    f"The file has its own {quote(identity[1])}, which the loaded one would replace.",
                    there.span,
                    "Save elsewhere, or `use` the loaded file and call it by its name.",
                )

    def refuse_conflicts(self, seen: dict[Identity, FileVersion]) -> None:
        """Refuses each change that would replace a version which the session has not `seen`.

        The error shows that version to the user, so a definition that they enter afterwards may replace it.
        """
        present = versions_in(self._script)
        for node in self._script.statements:
            identity = identity_of(node)
            if new := self.changes.get(identity):
                there, known = present[identity], seen.get(identity, FileVersion())
                known = FileVersion() if known.refused is new.entered else known
                loses_doc = new.doc and there.doc not in ("", new.doc, known.doc)
                if loses_doc or there.text not in (new.text, known.text):
                    seen[identity], name = there._replace(refused=new.entered), identity[1]
                    again = f" (`let {name} = {name}`)" if isinstance(new.node, nodes.Let) else ""
                    hint = f"To replace it, enter yours again{again} and save. To keep both, save elsewhere."
                    self.errors[identity] = _conflict(node, hint)

    def text(self, outer: Sequence[Module], before: RulesetText, limit: str = "file") -> str:
        """The new text. Changes are left out until it fits `limit` and has no fault that `before` lacks."""
        while True:
            self._drop_what_failed()
            new = self._old._replace(text=_merged(self._script, self.changes))
            if not self.changes:
                return new.text
            if len(new.text) > getattr(self._environment.limits, limit):
                longest = max(self.changes, key=lambda identity: len(self.changes[identity].text))
                self.errors[longest] = (
                    CheckError("The file would be too long to read again (the `file` limit).", code="file")
                    if limit == "file"
                    else exceeded(self._environment.limits, limit)
                )
            elif faults := _new_faults(self._environment, before, new, outer):
                statements = self._environment.parse(new.source()).statements
                for fault in faults:
                    for identity in self._causes(fault, statements):
                        message = f"It would cause a fault: {fault.message}"
                        span = self.changes[identity].node.span  # `fault.span` is in the unsaved text
                        self.errors.setdefault(identity, CheckError(message, span, code=fault.code))
            else:
                return new.text

    def left_out(self) -> list[tuple[str, DiceError]]:
        """The name or title of each definition that is not written, with an error that says why."""
        shared = "This `let` shares its name with another definition."
        reasons: list[tuple[str, DiceError]] = [
            (name, CheckError(shared, let.span)) for name, let in self._hidden.items()
        ]
        reasons += [(name, error) for (_, name), error in self.errors.items()]
        return [(name, not_saved(name, error)) for name, error in reasons]

    def _causes(self, fault: DiceError, statements: Sequence[nodes.Node]) -> Set[Identity]:
        """The changes to blame for an error.

        If the definition that contains the error was changed, it is to blame. Otherwise its nearest changed
        dependencies are.
        """
        named = {identity_of(node): node for node in statements}
        start = fault.span.start if fault.span and fault.file == self._old.name else -1
        layer = [node for node in statements if node.span.start <= start < node.span.end]
        found = self.changes.keys() & map(identity_of, layer)
        while layer and not found:
            layer = [named.pop(("name", name)) for name in names_in(layer) if ("name", name) in named]
            found = self.changes.keys() & map(identity_of, layer)
        return found or self.changes.keys()

    def _drop_what_failed(self) -> None:
        """Drops each change that has an error, or that depends on a definition with an error.

        A change that was wanted only as a dependency of the dropped changes is dropped too.
        """
        users = defaultdict(list)
        for identity, new in self._wanted.items():
            for name in new.needs:
                users["name", name].append(identity)
        failed = {identity: identity for identity in self.errors}
        for identity in (waiting := list(failed)):
            for user in users[identity]:
                if user not in failed:
                    failed[user] = failed[identity]
                    waiting.append(user)
                    if user in self.changes:
                        message = f"It needs {quote(failed[user][1])}."
                        self.errors[user] = CheckError(message, code="file")
        needed = [identity for identity, new in self._wanted.items() if new.typed and identity not in failed]
        kept = set(needed)
        for identity in needed:
            more = self._wanted.keys() & {("name", name) for name in self._wanted[identity].needs} - kept
            needed += more
            kept |= more
        self.changes = {identity: new for identity, new in self.changes.items() if identity in kept}


def not_saved(name: str, reason: DiceError) -> DiceError:
    error = copy(reason)
    error.message = f"{quote(name)} is not saved. {reason.message}"
    return error


def _conflict(theirs: nodes.Node, hint: str) -> CheckError:
    name = quote(identity_of(theirs)[1])
    message = f"The file has another version of {name}, which this session has not loaded."
    return CheckError(message, theirs.span, hint, code="file")


class SavedFile:
    """What one session knows of one file: the definitions that it has `seen` there, and those it `wrote`."""

    def __init__(self) -> None:
        self.seen: dict[Identity, FileVersion] = {}
        self.wrote: dict[Identity, Printed] = {}

    def save(self, printer: DefinitionPrinter, path: str, outer: Sequence[Module]) -> Saved:
        if not printer.typed:
            return Saved((), 0, ())
        with _opened(printer.environment, path) as (old, script):
            wrote = self.wrote if os.path.exists(path) else {}
            draft = _Draft(printer, old, script, wrote)
            draft.refuse_conflicts(self.seen)
            text = draft.text(outer, old)
            if draft.changes:
                _write(path, old.text, text)
        self.wrote = wrote | draft.changes
        for identity, written in draft.changes.items():
            doc = written.doc or self.seen.get(identity, FileVersion()).doc
            self.seen[identity] = FileVersion(doc, written.text)
        names, told = tuple(name for kind, name in draft.changes if kind == "name"), draft.left_out()
        left_out, errors = tuple(name for name, _ in told), tuple(error for _, error in told)
        return Saved(names, len(draft.changes) - len(names), left_out, errors)

    def remove(self, environment: Environment, name: str, path: str, outer: Sequence[Module]) -> None:
        """Removes a definition and its doc from the file, unless the session has not seen that version."""
        identity = ("name", name)
        with _opened(environment, path) as (old, script):
            node = next((node for node in script.statements if identity_of(node) == identity), None)
            if node is None:
                raise CheckError(f"{quote(path)} does not define {quote(name)}.", code="unknown_name")
            if self.seen.get(identity) != versions_in(script)[identity]:
                raise _conflict(node, "Nothing was removed. Load the file first.")
            text = script.span.source.text
            head, tail = _DOC_ABOVE.sub("", text[: node.span.start]), text[node.span.end :].lstrip(" \t;")
            if head[-1:] in ("", "\n"):
                tail = tail.lstrip("\n") if head[-2:] in ("", "\n\n") else tail.removeprefix("\n")
            for fault in _new_faults(environment, old, old._replace(text=head + tail), outer):
                message = f"The file still needs {quote(name)}."
                raise CheckError(message, fault.span, "Nothing was removed.", code="file")
            _write(path, old.text, head + tail)
        del self.seen[identity]
        self.wrote.pop(identity, None)


def dumps(
    environment: Environment, known: Definitions, outer: Sequence[Module], saved: str
) -> tuple[str, list[DiceError]]:
    """The definitions as one text, and an error for each that is left out.

    Loaded definitions are copied, since a text has no folder from which a `use` could find their file.
    """
    empty, printer = RulesetText("", None), DefinitionPrinter(environment, known, ())
    draft = _Draft(printer, empty, environment.parse(empty.source()), {})
    text = draft.text(outer, RulesetText(saved, None), "source").lstrip("\n")
    return text, [error for _, error in draft.left_out()]


@contextmanager
def _opened(environment: Environment, path: str) -> Iterator[tuple[RulesetText, nodes.Script]]:
    """Reads a file, and keeps other savers out until the block ends."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise CheckError(f"{quote(path)} is not a file. Nothing was saved.", code="file")
        with locked(path):
            real = os.path.realpath(path)
            old = RulesetText(_NEW_FILE, path, real, os.path.dirname(real))
            try:
                old = read_named_file(path, environment.limits) if os.path.isfile(path) else old
                script = environment.parse(old.source())
            except DiceError as error:
                raise error.add_hint("Nothing was saved: the file would not be safe to change.") from None
            yield old, script
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "it holds what is not text"
        raise CheckError(f"Cannot write {quote(path)}: {reason.lower()}.", code="file") from error


def _merged(script: nodes.Script, changes: Mapping[Identity, Printed]) -> str:
    """The script's text with the changes. New definitions go at the end, before any closing expression."""
    text, wanted = script.span.source.text, {key: (new.doc, new.text) for key, new in changes.items()}
    pieces, place, closing = [], 0, len(text)
    for node in script.statements:
        identity, start = identity_of(node), node.span.start
        if not nodes.is_statement(node):
            comments = _COMMENTS_ABOVE.search(text, max(place, start - 1000), start)
            closing = comments.start() if comments else start
        elif identity in wanted:
            doc, body = wanted.pop(identity)
            between = text[place:start]
            if doc:
                between = _DOC_ABOVE.sub("", between)
                if (place or between) and not between.endswith("\n"):
                    between += "\n"
            pieces += [between, doc, body]
            place = node.span.end
    head = "".join(pieces) + text[place:closing]
    if wanted:
        head = head.rstrip("\n") + "\n" + "".join(f"\n{doc}{body}\n" for doc, body in wanted.values())
        head += "\n" if closing < len(text) else ""
    return head + text[closing:]


def _new_faults(
    environment: Environment, old: RulesetText, new: RulesetText, outer: Sequence[Module]
) -> list[DiceError]:
    already = {fault.message for fault in diagnose(environment, old, outer).faults}
    faults = diagnose(environment, new, outer).faults
    return [fault for fault in faults if isinstance(fault, DiceError) and fault.message not in already]


def _write(path: str, old: str, new: str) -> None:
    """Writes `new`. The file keeps its line ends, and any encoding that a byte order mark names."""
    new = new.replace("\n", "\r\n" if "\r\n" in old else "\n" if "\n" in old or "\r" not in old else "\r")
    write_text(path, new)
