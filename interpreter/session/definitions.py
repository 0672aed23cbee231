"""Holds a session's definitions, and finds those that an entry needs and the `let`s that it changes.

Rules are stored as unchecked syntax trees, so that redefining a rule also affects its callers.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import NamedTuple

from ..api.program import Closure
from ..api.spelling import rule_stub, spelled
from ..builtins.dice import Dice
from ..errors import CheckError, DiceError, quote
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.nodes import Path, free_names, free_paths, names_in, reached
from ..values import Record, RuleValue, Value, literal, parts_in, rules_in


class LetValue(NamedTuple):
    """A `let`'s present value, and its `node`. The last result, `_`, has no node.

    `is_constant` is true if the `let` rolled nothing and read no input. `dependencies` maps each name that a
    constant `let` depends on to the definition that the name had when the `let` ran. After an assignment,
    `origin` is the binding that the `let` itself made.
    """

    value: Value
    node: nodes.Let | None = None
    is_constant: bool = False
    dependencies: Mapping[str, nodes.Node | None] = {}
    origin: "LetValue | None" = None


class Definitions:
    """A session's rules, inputs and `use`s in `named`, its examples by title, and its `let`s.

    A saved `let` that failed when it was restored has no value. Its syntax tree is kept in `named`, like a
    rule's.
    """

    def __init__(self) -> None:
        self.named: dict[str, nodes.Definition] = {}
        self.examples: dict[str, nodes.Example] = {}
        self.lets: dict[str, LetValue] = {}

    def define(self, statements: Sequence[nodes.Node], held: Mapping[str, LetValue] = {}) -> tuple[str, ...]:
        """Adds the declarations among the statements, and the `let`s in `held`. Returns the names."""
        names = []
        for node in statements:
            if isinstance(node, nodes.Example):
                self.examples[node.title] = node
            elif isinstance(node, nodes.NAMED_DECLARATIONS):
                self.named[node.name] = node
                self.lets.pop(node.name, None)
                names.append(node.name)
        for name, let in held.items():
            self.lets.setdefault(name, let)  # a constant may be named before its `let`
            if self.has_failed(name):
                del self.named[name]
        for name, let in held.items():
            self.lets[name] = let._replace(dependencies=self._dependencies(let))
        return (*names, *held)

    def assign(self, name: str, value: Value, span: Span) -> None:
        old = self.lets[name]
        if value != old.value:
            node = old.node and nodes.Let(span, name, nodes.Name(span, name), old.node.doc)
            self.lets[name] = LetValue(value, node, origin=old.origin or old)

    def take(self, name: str, other: "Definitions") -> None:
        """Gives a name the meaning that it has in `other`."""
        if name in other.lets:
            self.lets[name] = other.lets[name]
        else:
            self.define([other.named[name]])

    def agrees(self, name: str, other: "Definitions") -> bool:
        """Whether a name means the same in `other`."""
        if name in self.lets and name in other.lets and self.lets[name].value == other.lets[name].value:
            return True
        is_rolled = name in self.lets and not self.lets[name].is_constant
        return self.meaning(name) == other.meaning(name) and not is_rolled

    def has_failed(self, name: str) -> bool:
        return isinstance(self.named.get(name), nodes.Let)

    def is_same(self, other: "Definitions") -> bool:
        """Whether nothing was defined, assigned or removed since the copy `other` was made."""
        return self._identities() == other._identities()

    def _identities(self) -> set[int]:
        lets = [held for held in self.lets.values() if held.node]
        return set(map(id, [*self.named.values(), *self.examples.values(), *lets]))

    def meaning(self, name: str) -> nodes.Definition | None:
        return self.lets[name].node if name in self.lets else self.named.get(name)

    def needed_by(self, statements: Sequence[nodes.Node], depth: float = math.inf) -> tuple[nodes.Node, ...]:
        """The declarations that these statements refer to, directly or transitively.

        A rule more than `depth` calls away is replaced by its `rule_stub`, which is enough to check a call.
        """
        own = {node.name for node in statements if isinstance(node, nodes.NAMED_DECLARATIONS)}
        own |= {node.name for node in statements if type(node) is nodes.Let and self.has_failed(node.name)}

        def resolve(name: str, distance: int) -> list[nodes.Node | None]:
            node = None if name in own else self.named.get(name)
            return [rule_stub(node) if type(node) is nodes.Rule and distance > depth else node]

        return tuple(reached(statements, resolve))

    def rule_values(
        self, statements: Sequence[nodes.Node], parse: Callable[[Source], nodes.Script]
    ) -> dict[Path, nodes.Node]:
        """Finds the rule values that refer to a definition, in the `let`s that the statements depend on.

        Such a value must be recompiled when the definition changes. The result maps each value's path to its
        syntax tree.
        """
        found: dict[Path, nodes.Node] = {}

        def resolve(name: str, _: int) -> Iterator[nodes.Node | None]:
            yield self.named.get(name)
            for place, rule in _rule_places((name,), self.lets[name].value) if name in self.lets else ():
                # `to_source` fails for a rule value that needs a ruleset's definitions.
                with suppress(DiceError):
                    (written,) = parse(Source(f"({to_source(rule)})")).statements
                    if any(map(self.meaning, free_names(written))):
                        yield found.setdefault(place, written)

        reached(statements, resolve)
        return found

    def _dependencies(self, held: LetValue) -> dict[str, nodes.Node | None]:
        let = [held.node] if held.node and held.is_constant else []
        return {name: self.meaning(name) for name in names_in([*let, *self.needed_by(let)])}

    def stale_names(self, name: str) -> set[str]:
        """The names that a `let` depends on, and that have changed their meaning since the `let` ran."""
        held = self.lets[name].origin or self.lets[name]
        return {
            used
            for used, node in held.dependencies.items()
            if used == name or self.meaning(used) is not node or self._changes_in_a_file(used)
        }

    def _changes_in_a_file(self, name: str) -> bool:
        """Whether saving would alter a `let`.

        Rolled dice lose their history, and a `let` that shares its name with another definition is left out.
        """
        held = self.lets.get(name)
        has_dice = held and not held.is_constant and [*parts_in(held.value, Dice)]
        return bool(has_dice or (held and name in self.named))

    def holds_as_written(self, name: str) -> bool:
        """Whether a `let`'s text would still give its value."""
        return name not in self.lets or (self.lets[name].is_constant and not self.stale_names(name))

    def text_of(self, name: str) -> str:
        """The source of a `let` with its present value. Only the parts that have changed are rewritten."""
        held = self.lets[name]
        first = held.origin or held
        if not (first.node and first.is_constant):
            return f"let {name} = {to_source(held.value)}"
        part = self._respelled(first.node.value, first.value, held.value, self.stale_names(name))
        return _spliced(first.node.span, [(first.node.value.span, part)])

    def _respelled(self, node: nodes.Node, old: Value, new: Value, stale: Set[str]) -> str:
        """Rewrites the text of `node`, whose value was `old`, to give `new`. Unchanged parts stay."""
        if old == new and not (stale and stale & names_in([node, *self.needed_by([node])])):
            return node.span.text
        if type(node) is nodes.Record and type(new) is Record and old and [*new][: len(old)] == [*old]:
            parts: list[tuple[nodes.Node, Value]] = [(entry.value, entry.name) for entry in node.entries]
            added: Value = Record(list(new.items())[len(old) :])
        elif type(node) is nodes.List and type(new) is tuple and 0 < len(node.items) == len(old) <= len(new):
            parts, added = [(item, place) for place, item in enumerate(node.items)], new[len(old) :]
        else:
            return to_source(new)
        more = to_source(added)
        if more.startswith("("):  # an added field has a name that a record literal cannot spell
            return to_source(new)
        texts = [self._respelled(part, old[key], new[key], stale) for part, key in parts]
        texts[-1] += f", {more[1:-1].strip()}" if added else ""
        return _spliced(node.span, [(part.span, text) for (part, _), text in zip(parts, texts, strict=True)])

    def copy(self) -> "Definitions":
        return self.without(None)

    def without(self, source: Source | None) -> "Definitions":

        def stays(node: nodes.Node | None) -> bool:
            return node is None or node.span.source is not source

        rest = Definitions()
        rest.named = {name: node for name, node in self.named.items() if stays(node)}
        rest.examples = {title: node for title, node in self.examples.items() if stays(node)}
        rest.lets = {name: held for name, held in self.lets.items() if stays(held.node)}
        return rest


def to_source(value: Value) -> str:
    """Source that evaluates to the value, given the definitions of the session that holds the value."""
    for program in (rule.program for rule in rules_in(value)):
        if isinstance(program, Closure):
            foreign = program._needed if program._home.is_ruleset else ()
        else:
            every = [n for script in (program.script, *program.ruleset_scripts) for n in script.statements]
            foreign = tuple([node for node in every if isinstance(node, nodes.NAMED_DECLARATIONS)])
        if foreign:
            rule, name = quote(literal(program)), quote(foreign[0].name)  # type: ignore[attr-defined]
            raise CheckError(f"{rule} needs {name}, which is defined only where it was made.")
    return spelled(value)


def _spliced(whole: Span, parts: Iterable[tuple[Span, str]]) -> str:
    """The text of a span, with new texts for some of its parts."""
    text, place, pieces = whole.source.text, whole.start, []
    for span, new in parts:
        pieces += [text[place : span.start], new]
        place = span.end
    return "".join(pieces) + text[place : whole.end]


def _rule_places(place: Path, value: Value) -> Iterator[tuple[Path, Value]]:
    """Each rule value inside a value, with its path. A list that holds rule values is yielded whole."""
    if type(value) is Record:
        for name, field in value.items():
            yield from _rule_places((*place, name), field)
    elif any(rules_in(value)):
        yield place, value


def with_rules_of(old: Value, new: Value, place: Path, places: Collection[Path]) -> Value:
    """A copy of `old` with the rule values at `places` taken from `new`. Its dice keep their history."""
    if type(old) is Record:
        return Record({name: with_rules_of(old[name], new[name], (*place, name), places) for name in old})
    if type(old) is tuple:
        return tuple([with_rules_of(*pair, place, places) for pair in zip(old, new, strict=True)])
    is_recompiled = type(old) is RuleValue and any(place[: len(other)] == other for other in places)
    return new if is_recompiled else old


def differences(place: str, old: Value, new: Value) -> Iterator[tuple[str, Value]]:
    """The smallest parts of `new` that differ from `old`, each with its place, such as `party[2].hp`."""
    if old == new:
        return
    if type(old) is type(new) is Record and old.keys() <= new.keys():
        for name, field in new.items():
            step = f".{name}" if name.isidentifier() else f"[{literal(name)}]"
            yield from differences(place + step, old.get(name), field)
    elif type(old) is type(new) is tuple and len(old) == len(new) and Record in map(type, new):
        for index, pair in enumerate(zip(old, new, strict=True), 1):
            yield from differences(f"{place}[{index}]", *pair)
    else:
        yield place, new


def refuse_stale_reads(
    script: nodes.Script,
    before: Sequence[nodes.Node],
    lets: Collection[str],
    values: Mapping[Path, nodes.Node],
) -> None:
    """Refuses an entry that may assign a `let`, and then call a rule that reads that `let`.

    A rule is compiled with the values that the `lets` have before the entry, so it would miss the change.
    `values` has the rule values in those `let`s that refer to definitions, by path.
    """
    if nodes.assigned_names(script).isdisjoint(lets):
        return
    every = (*before, *script.statements)
    rules = {(node.name,): node for node in every if isinstance(node, (nodes.Rule, nodes.Input))} | {**values}
    changed: set[Path] = set()
    rebound = {
        id(node): node.name for node in script.statements if isinstance(node, nodes.Let) and node.name in lets
    }

    def check_call(call: nodes.Node) -> None:
        called = [place for path in free_paths(call) for place in rules if _overlap(place, path)]
        for place in called:
            for path in free_paths(rules[place]):
                called += [other for other in rules if _overlap(other, path) and other not in called]
                for other in sorted(changed):
                    if _overlap(path, other):
                        name, read = quote(".".join(place)), quote(".".join(other))
                        hint = f"Call it in the next entry, or pass it {quote(path[0])} as an argument."
                        message = f"{name} would read {read} as it was before this entry."
                        raise CheckError(message, call.span, hint)

    def visit(node: nodes.Node) -> None:
        # Each iteration runs after the assignments of the earlier iterations.
        if isinstance(node, (nodes.For, nodes.While)):
            changed.update(path for path in _targets(node) if path[0] in lets)
        names_rule = isinstance(node, nodes.Name) and (node.name,) in rules
        if changed and (names_rule or (isinstance(node, nodes.Call) and values)):
            check_call(node)
        if not isinstance(node, nodes.DECLARATIONS):
            for child in nodes.children(node):
                visit(child)
        if isinstance(node, nodes.Assignment):
            changed.update(path for path in _targets(node) if path[0] in lets)
        elif id(node) in rebound:
            changed.add((rebound[id(node)],))

    visit(script)


def _overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]


def _targets(node: nodes.Node) -> Iterator[Path]:
    if isinstance(node, nodes.Assignment):
        yield next(free_paths(node.target))
    for child in nodes.children(node):
        yield from _targets(child)
