"""The AST. Nodes are frozen, and equal when they say the same thing, wherever they stood."""

from collections.abc import Iterator
from fractions import Fraction

from attrs import field, frozen

from ..source import Span


@frozen
class Node:
    span: Span = field(eq=False, repr=False)


@frozen
class Number(Node):
    value: int | Fraction


@frozen
class Truth(Node):
    value: bool


@frozen
class Text(Node):
    pieces: tuple[str | Node, ...]


@frozen
class Name(Node):
    name: str


@frozen
class Field(Node):
    owner: Node
    name: str


@frozen
class List(Node):
    items: tuple[Node, ...]


@frozen
class Comprehension(Node):
    item: Node
    name: str
    source: Node
    condition: Node | None


@frozen
class Item(Node):
    """A record's entry or a call's argument."""

    name: str | None
    value: Node


@frozen
class Record(Node):
    entries: tuple[Item, ...]


@frozen
class Call(Node):
    callee: Node
    arguments: tuple[Item, ...]


@frozen
class Group(Node):
    """Parentheses, around an expression or around statements that end in one."""

    statements: tuple[Node, ...]


@frozen
class Block(Node):
    statements: tuple[Node, ...]


@frozen
class Dice(Node):
    """`3d6`. `sides` is an expression, `"%"`, `"F"` or the listed faces."""

    count: Node | None
    sides: Node | str | tuple[Node, ...]


@frozen
class RollAndKeep(Node):
    count: Node
    kept: Node


@frozen
class Test(Node):
    """`operator` is a comparison, `".."` with two values, or `""` for a bare value."""

    operator: str
    values: tuple[Node, ...]


@frozen
class Modifier(Node):
    """`spelling` is the word or short form as written, in lower case."""

    spelling: str
    short: bool
    argument: Node | None = None
    end: str | None = None
    once: bool = False


@frozen
class Label(Node):
    text: str


@frozen
class Modified(Node):
    operand: Node
    run: tuple[Modifier | Label, ...]


@frozen
class Prefix(Node):
    """A sign, `not`, `roll` or `pool`."""

    operator: str
    operand: Node


@frozen
class Chain(Node):
    """Operands with operators of one precedence between them."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@frozen
class Binary(Node):
    """A comparison, `vs` or `..`."""

    left: Node
    operator: str
    right: Node


@frozen
class Repetition(Node):
    operand: Node
    word: str
    count: Node


@frozen
class If(Node):
    condition: Node
    then: Node
    otherwise: Node


@frozen
class Arm(Node):
    test: Test | None
    value: Node


@frozen
class Match(Node):
    subject: Node
    arms: tuple[Arm, ...]


@frozen
class Let(Node):
    name: str
    value: Node
    doc: str = ""


@frozen
class Parameter(Node):
    name: str
    default: Node | None
    rolls: bool


@frozen
class Rule(Node):
    name: str
    parameters: tuple[Parameter, ...]
    body: Node
    doc: str = ""


@frozen
class Input(Node):
    name: str
    default: Node | None
    doc: str = ""


@frozen
class Use(Node):
    target: str
    is_path: bool
    alias: str | None

    @property
    def name(self) -> str:
        return self.alias or self.target.replace("\\", "/").rpartition("/")[2].removesuffix(".dice")


@frozen
class Require(Node):
    condition: Node
    message: Node | None


@frozen
class Expect(Node):
    condition: Node
    within: Node | None


@frozen
class Example(Node):
    title: str
    faces: tuple[Node, ...] | None
    body: Block


@frozen
class Script(Node):
    """A whole text or file."""

    statements: tuple[Node, ...]
    doc: str = ""


STATEMENTS = (Let, Rule, Input, Use, Require, Expect, Example)
Definition = Let | Rule | Input | Use


def children(node: Node) -> Iterator[Node]:
    fields: tuple[str, ...] = node.__match_args__
    for name in fields[1:]:
        part = getattr(node, name)
        if isinstance(part, Node):
            yield part
        elif type(part) is tuple:
            yield from (member for member in part if isinstance(member, Node))


def mentioned_names(node: Node) -> set[str]:
    names = set()
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Name):
            names.add(node.name)
        waiting.extend(children(node))
    return names


def unwrapped(node: Node) -> Node:
    """The expression inside any plain parentheses and `roll`s."""
    while True:
        if type(node) is Group and len(node.statements) == 1:
            node = node.statements[0]
        elif type(node) is Prefix and node.operator == "roll":
            node = node.operand
        else:
            return node
