"""What a session has defined. Rules are kept as written, so that redefining one reaches its callers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..source import Source
from ..syntax import nodes
from ..values import Value


class Held(NamedTuple):
    """A `let`'s value. A constant also has its `node`, and the definitions that it was worked out from."""

    value: Value
    node: nodes.Let | None = None
    basis: Mapping[str, nodes.Node | None] = {}


class Definitions:
    def __init__(self) -> None:
        self.named: dict[str, nodes.Rule | nodes.Input | nodes.Use] = {}
        self.examples: dict[str, nodes.Example] = {}
        self.lets: dict[str, Held] = {}

    def define(self, statements: Sequence[nodes.Node], held: Mapping[str, Held] = {}) -> tuple[str, ...]:
        """Gives the names that were defined."""
        names = []
        for node in statements:
            if isinstance(node, nodes.Example):
                self.examples[node.title] = node
            elif isinstance(node, nodes.NAMED_DECLARATIONS):
                self.named[node.name] = node
                self.lets.pop(node.name, None)
                names.append(node.name)
        self.lets.update(held)
        for name, let in held.items():
            if let.node:
                self.lets[name] = let._replace(basis=self.basis(let.node))
        return (*names, *held)

    def reached_from(self, statements: Iterable[nodes.Node], *, through_lets: bool) -> list[nodes.Node]:
        """The definitions that these statements name, those that they name, and so on."""
        reached: dict[int, nodes.Node] = {}
        waiting = list(statements)
        own = {node.name for node in waiting if isinstance(node, nodes.NAMED_DECLARATIONS)}
        while waiting:
            for name in sorted(nodes.mentioned_names(waiting.pop()) - own):
                let = self.lets.get(name) if through_lets else None
                for node in (self.named.get(name), let.node if let else None):
                    if node is not None and id(node) not in reached:
                        reached[id(node)] = node
                        waiting.append(node)
        return list(reached.values())

    def needed_by(self, statements: Iterable[nodes.Node]) -> tuple[nodes.Node, ...]:
        return tuple(self.reached_from(statements, through_lets=False))

    def basis(self, let: nodes.Let) -> dict[str, nodes.Node | None]:
        reached = self.reached_from([let], through_lets=True)
        names = nodes.mentioned_names(let).union(*map(nodes.mentioned_names, reached))
        return {name: self.lets[name].node if name in self.lets else self.named.get(name) for name in names}

    def holds_as_written(self, held: Held) -> bool:
        """Whether a constant's text would still give its value."""
        assert held.node is not None
        return held.basis.get(held.node.name) is None and held.basis == self.basis(held.node)

    def without(self, source: Source) -> "Definitions":
        rest = Definitions()
        rest.named = {name: node for name, node in self.named.items() if node.span.source is not source}
        rest.examples = {
            title: node for title, node in self.examples.items() if node.span.source is not source
        }
        rest.lets = {
            n: held for n, held in self.lets.items() if not (held.node and held.node.span.source is source)
        }
        return rest
