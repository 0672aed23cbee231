"""The classes of the AST, the functions that find its names, and `unparse`, which prints it as source."""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from fractions import Fraction
from itertools import zip_longest
from typing import Any, ClassVar, TypeVar, dataclass_transform

import attrs

from ..source import Span
from ..values import escaped, number_text
from .vocabulary import EXPLOSION_WORDS, MEMBERSHIPS, SHORT_FORMS


@dataclass_transform(frozen_default=True, eq_default=False)
class _Fields:
    """Tells type checkers that the annotations of a subclass are its fields."""


# Each method that attrs generates slows start-up, so all subclasses share the `==` and `repr` of `Node`.
@attrs.frozen(eq=False, repr=False)
class Node(_Fields):
    """Every subclass is a frozen attrs class. Two nodes are equal if all their fields but `span` are.

    A subclass's `form` is the template that `unparse` fills in. `{field}` prints a field, with commas between
    the members of a tuple. `{field:words}` prints the words and then the field, or nothing if it is empty.
    """

    span: Span
    _form: ClassVar[str]

    def __init_subclass__(cls, form: str = "") -> None:
        attrs.frozen(cls, auto_attribs=True, slots=False, eq=False, repr=False)._form = form

    def parts(self) -> dict[str, Any]:
        """The node's fields by name, without `span`."""
        names: tuple[str, ...] = self.__match_args__
        return {name: getattr(self, name) for name in names[1:]}

    def __eq__(self, other: object) -> bool:
        pairs: list[tuple[Any, Any]] = [(self, other)]  # a loop, since recursion overflows on a deep tree
        for ours, theirs in pairs:
            if ours is theirs:
                continue
            if isinstance(ours, Node) and type(theirs) is type(ours):
                pairs += zip(vars(ours).values(), vars(theirs).values(), strict=True)
            elif type(ours) is type(theirs) is tuple:
                pairs += zip_longest(ours, theirs)
            elif isinstance(ours, Node) or isinstance(theirs, Node) or ours != theirs:
                return False
        return True

    def __hash__(self) -> int:
        return hash(tuple(self.parts().values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.span, *self.parts().values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={part!r}' for key, part in self.parts().items())})"


class Number(Node):
    value: int | Fraction


class Truth(Node):
    value: bool


class Text(Node):
    pieces: tuple[str | Node, ...]


class Name(Node, form="{name}"):
    name: str


class Field(Node, form="{owner}.{name}"):
    owner: Node
    name: str


class List(Node, form="[{items}]"):
    items: tuple[Node, ...]


class Index(Node, form="{owner}[{text}]"):
    """`xs[i]`. On a number the brackets are a label, so their `text` is kept as it was written."""

    owner: Node
    index: Node
    text: str


class ForClause(Node, form="for {name} in {source}{condition: if }"):
    name: str
    source: Node
    condition: Node | None


class Comprehension(Node):
    item: Node
    clauses: tuple[ForClause, ...]


class RuleValue(Node, form="rule {body}"):
    body: Node


class Item(Node):
    """A record's entry or a call's argument."""

    name: str | None
    value: Node


class Record(Node):
    entries: tuple[Item, ...]


class Call(Node, form="{callee}({arguments})"):
    callee: Node
    arguments: tuple[Item, ...]


class Group(Node):
    """Parentheses, around an expression or around statements that end in one."""

    statements: tuple[Node, ...]


class Block(Node):
    statements: tuple[Node, ...]


class Dice(Node, form="{count}d{sides}"):
    """`sides` is an expression, `"%"`, `"F"` or the listed faces."""

    count: Node | None
    sides: Node | str | tuple[Node, ...]


class RollAndKeep(Node, form="{count}k{kept}"):
    count: Node
    kept: Node


class Test(Node):
    """The test of a modifier or of a `match` arm.

    `operator` is a comparison, `"in"`, `"not in"`, `".."` with two values, or `""` for a bare value. It is
    `"-"` for a table row such as `1-5`, and `"+"` for a row such as `8+`.
    """

    operator: str
    values: tuple[Node, ...]


class Modifier(Node):
    """`spelling` is the word or short form as written, in lower case."""

    spelling: str
    short: bool
    argument: Node | None = None
    end: str | None = None
    once: bool = False

    @property
    def word(self) -> str:
        return SHORT_FORMS[self.spelling].word if self.short else self.spelling


class Label(Node, form="[{text}]"):
    text: str


class Modified(Node):
    operand: Node
    run: tuple[Modifier | Label, ...]


class Prefix(Node):
    """A sign, `not`, `roll` or `pool`."""

    operator: str
    operand: Node


class Chain(Node):
    """Operands with operators of one precedence between them."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


class Binary(Node, form="{left} {operator} {right}"):
    """A comparison, `in`, `not in`, `vs` or `..`."""

    left: Node
    operator: str
    right: Node


class Repetition(Node, form="{operand} {word}({count})"):
    operand: Node
    word: str
    count: Node


class If(Node):
    condition: Node
    then: Node
    otherwise: Node | None


class Arm(Node):
    """An `else` arm has no `tests`."""

    tests: tuple[Test, ...]
    value: Node


class Match(Node, form="match {subject} { {arms} }"):
    subject: Node
    arms: tuple[Arm, ...]


class Assignment(Node, form="{target} {operator} {value}"):
    """`target` is a name, perhaps with fields and indexes. `operator` is `=`, `+=` or `-=`."""

    target: Node
    operator: str
    value: Node


class For(Node, form="for {name} in {source} {body}"):
    name: str
    source: Node
    body: Block


class While(Node, form="while {condition} {body}"):
    condition: Node
    body: Block


class Let(Node, form="let {name} = {value}"):
    name: str
    value: Node
    doc: str = ""


class Parameter(Node):
    name: str
    default: Node | None
    rolls: bool


class Rule(Node):
    name: str
    parameters: tuple[Parameter, ...]
    body: Node
    doc: str = ""


class Input(Node, form="input {name}{default: = }"):
    name: str
    default: Node | None
    doc: str = ""


class Use(Node):
    target: str
    is_path: bool
    alias: str | None

    @property
    def name(self) -> str:
        return self.alias or self.target.replace("\\", "/").rpartition("/")[2].removesuffix(".dice")


class Require(Node, form="require {condition}{message:, }"):
    condition: Node
    message: Node | None


class RequireEach(Node, form="require {check} for {names}"):
    check: Node
    names: tuple[Name, ...]


class Say(Node, form="say {line}{condition: if }"):
    line: Node
    condition: Node | None


class Choose(Node):
    """In `choose ... for highest a.b`, `end` is `highest` and `goal` holds the fields `a` and `b`."""

    name: str
    options: Node
    end: str | None
    goal: tuple[str, ...]
    question: Node | None


class Expect(Node, form="expect {condition}{within: within }"):
    condition: Node
    within: Node | None


class Example(Node):
    title: str
    faces: tuple[Node, ...] | None
    body: Block
    choices: tuple[Number, ...] = ()


class Script(Node):
    """A whole program or file."""

    statements: tuple[Node, ...]
    doc: str = ""


# `Script` is public, so `dir` and `help` should list its fields. attrs leaves them only on instances.
Script.statements, Script.doc = (), ""

NAMED_DECLARATIONS = (Rule, Input, Use)
DECLARATIONS = (*NAMED_DECLARATIONS, Example)  # they hold for the whole program, wherever they stand
STATEMENTS = (*DECLARATIONS, Let, Require, RequireEach, Say, Choose, Expect, Assignment, For, While)
Definition = Let | Rule | Input | Use
Path = tuple[str, ...]  # a name, and the fields after it
_Found = TypeVar("_Found", bound=Node)


def children(node: Node) -> Iterator[Node]:
    for part in vars(node).values():
        if isinstance(part, Node):
            yield part
        elif type(part) is tuple:
            yield from (member for member in part if isinstance(member, Node))


def is_statement(node: Node) -> bool:
    """Whether the node gives no value. An `if` or a `match` gives none if one of its branches gives none."""
    if type(node) is If:
        return node.otherwise is None or is_statement(node.then) or is_statement(node.otherwise)
    if type(node) is Match:
        return any([is_statement(arm.value) for arm in node.arms])
    if type(node) is Block:
        return not node.statements or is_statement(node.statements[-1])
    return type(node) in STATEMENTS


def is_break(node: Node) -> bool:
    """`break` is a name to the parser, since it is special only inside a loop."""
    return type(node) is Name and node.name.lower() == "break"


def root_of(path: Node) -> Node:
    """The node that a chain of fields and indexes starts from: `a`, for `a.b[1]`."""
    while isinstance(path, (Field, Index)):
        path = path.owner
    return path


def walk(root: Node, closed: tuple[type[Node], ...] = ()) -> list[Node]:
    """The node and all the nodes inside it, except those inside a node of a `closed` class."""
    found = [root]
    for node in found:
        if type(node) not in closed:
            found += children(node)
    return found


def assigned_names(node: Node) -> set[str]:
    """The names that are assigned anywhere inside the node."""
    roots = [root_of(inner.target) for inner in walk(node, (Rule, Example)) if type(inner) is Assignment]
    return {root.name for root in roots if type(root) is Name}


def mentioned_names(node: Node) -> set[str]:
    """The names that are read anywhere inside the node, both free and bound."""
    return {inner.name for inner in walk(node) if type(inner) is Name}


def scoped_children(node: Node, bound: Set[str]) -> Iterator[tuple[Node, Set[str]]]:
    """Each child of the node, with the names that are bound where it stands."""
    parts = list(children(node))
    if type(node) is Comprehension:  # its item is written first, but sees the names of its clauses
        parts.append(parts.pop(0))
    for child in parts:
        yield child, bound
        if isinstance(child, (Let, Choose, Parameter, ForClause)):
            bound = bound | {child.name}
        elif isinstance(node, (For, ForClause)):
            bound = bound | {node.name}


def free_paths(node: Node, bound: Set[str] = frozenset()) -> Iterator[Path]:
    """Each name that the node reads and does not bind, with the fields that directly follow it."""
    fields: list[str] = []
    while isinstance(node, Field):
        fields, node = [node.name, *fields], node.owner
    if isinstance(node, Name) and node.name not in bound:
        yield (node.name, *fields)
    for child, inner in scoped_children(node, bound):
        yield from free_paths(child, inner)


def free_names(node: Node) -> set[str]:
    return {path[0] for path in free_paths(node)}


def names_in(statements: Iterable[Node]) -> set[str]:
    """The names that the statements read, whether or not they bind them."""
    return {name for node in statements for name in mentioned_names(node)}


def reached(
    statements: Iterable[Node], resolve: Callable[[str, int], Iterable[_Found | None]]
) -> list[_Found]:
    """The definitions that the statements refer to, directly or through other definitions.

    `resolve(name, distance)` gives a name's definitions, and is called once for each name. `distance` is 1
    for a name in the statements, 2 for a name in the definitions of those names, and so on.
    """
    found, layer, seen, distance = list[_Found](), statements, set[str](), 0
    while names := sorted(names_in(layer) - seen):
        seen.update(names)
        distance += 1
        found += (layer := [node for name in names for node in resolve(name, distance) if node])
    return found


def unwrapped(node: Node) -> Node:
    """The expression inside any plain parentheses and `roll`s."""
    while True:
        if type(node) is Group and len(node.statements) == 1:
            node = node.statements[0]
        elif type(node) is Prefix and node.operator == "roll":
            node = node.operand
        else:
            return node


def range_ends(node: Node) -> tuple[Node, Node] | None:
    """The two ends, if the node is a written range such as `1..6`."""
    inner = unwrapped(node)
    return (inner.left, inner.right) if type(inner) is Binary and inner.operator == ".." else None


def unparse(node: Node) -> str:
    """Source that parses to an equal node. A node that has no case here is printed by its `form`."""
    match node:
        case Number():
            return number_text(node.value)
        case Truth():
            return "true" if node.value else "false"
        case Text():
            pieces = (escaped(p) if isinstance(p, str) else f"{{{unparse(p)}}}" for p in node.pieces)
            return f'"{"".join(pieces)}"'
        case Dice(sides=tuple(faces)):
            return f"{_printed(node.count)}d{{{_printed(faces)}}}"
        # Without a space before it, the label could be parsed as an index.
        case Modified(operand=Name() | Field() | Index(), run=[Label(), *_]):
            return f"{unparse(node.operand)} {''.join(map(unparse, node.run))}"
        case Modified():
            return "".join(map(unparse, (node.operand, *node.run)))
        case Modifier():
            return _modifier(node)
        case Test(operator="-" | "+"):  # as a book prints the rows of a table
            return "-".join(map(unparse, node.values)) + ("+" if node.operator == "+" else "")
        case Test():
            bounds = "..".join(map(unparse, node.values))
            return bounds if node.operator == ".." else _prefixed(node.operator, bounds)
        case Prefix():
            return _prefixed(node.operator, unparse(node.operand))
        case Chain():
            signs = ["", *(f" {sign} " for sign in node.operators)]
            return "".join(sign + unparse(part) for sign, part in zip(signs, node.operands, strict=True))
        case Binary(operator=".."):
            return f"{unparse(node.left)}..{unparse(node.right)}"
        case List(items=[List(items=[_]) as inner]):
            return f"[ {unparse(inner)} ]"  # without the spaces, it would be an inline roll
        case Record():
            return "{" + ", ".join(f"{entry.name}: {unparse(entry.value)}" for entry in node.entries) + "}"
        case Item():
            return f"{node.name} = {unparse(node.value)}" if node.name else unparse(node.value)
        case Arm():
            return f"{_printed(node.tests or 'else')}: {unparse(node.value)}"
        case Comprehension():
            return f"[{' '.join(map(unparse, (node.item, *node.clauses)))}]"
        case If():
            then = _printed(node.then, " " if type(node.then) is Block else " then ")
            return f"if {unparse(node.condition)}{then}{_printed(node.otherwise, ' else ')}"
        case Group():
            return f"({'; '.join(map(unparse, node.statements))})"
        case Block(statements=[]):
            return "{;}"  # without the `;`, it would be a record
        case Block():
            return "{\n  " + _lines(node.statements).replace("\n", "\n  ") + "\n}"
        case Script():
            return (doc_lines(node.doc) + "\n" if node.doc else "") + _lines(node.statements)
        case Parameter():
            return f"{'roll ' if node.rolls else ''}{node.name}{_printed(node.default, ' = ')}"
        case Rule():
            return f"rule {signature(node)}{_printed(node.body, ' ' if type(node.body) is Block else ' = ')}"
        case Use():
            target = f'"{escaped(node.target)}"' if node.is_path else node.target
            return f"use {target}{_printed(node.alias, ' as ')}"
        case Choose():
            goal = _printed(node.end, " for ") + _printed(".".join(node.goal), " ")
            return f"choose {node.name} in {unparse(node.options)}{goal}{_printed(node.question, ', ')}"
        case Example():
            given = _printed(node.faces, " rolling ") + _printed(node.choices, " choosing ")
            return f'example "{escaped(node.title)}"{given} {unparse(node.body)}'
    return re.sub(r"\{(\w+):?([^{}]*)\}", lambda hole: _printed(getattr(node, hole[1]), hole[2]), node._form)


def signature(rule: Rule) -> str:
    return f"{rule.name}({_printed(rule.parameters)})" if rule.parameters else rule.name


def doc_lines(doc: str) -> str:
    return "".join(f"## {line}".rstrip() + "\n" for line in doc.split("\n")) if doc else ""


def _printed(part: Node | str | tuple[Node, ...] | None, words_before: str = "") -> str:
    if not part:
        return ""
    if isinstance(part, tuple):
        return words_before + ", ".join(map(unparse, part))
    return words_before + (part if isinstance(part, str) else unparse(part))


def _prefixed(operator: str, operand: str) -> str:
    return f"{operator} {operand}" if operator[:1].isalpha() else operator + operand


def _lines(statements: Iterable[Node]) -> str:
    lines: list[str] = []
    for statement in statements:
        line = doc_lines(getattr(statement, "doc", "")) + unparse(statement)
        if lines:
            lines.append("; " if line[0] in "+-" else "\n")  # no line may open with a sign
        lines.append(line)
    return "".join(lines)


def _modifier(node: Modifier) -> str:
    test, argument, separator = node.argument, _printed(node.argument), " "
    if node.short:
        return node.spelling + argument
    if isinstance(test, Test):
        is_bare = test.operator in ("", "..")
        if node.spelling in EXPLOSION_WORDS:
            separator = " " if is_bare and all(type(value) is Number for value in test.values) else " on "
        elif not is_bare and test.operator not in MEMBERSHIPS:
            separator = ""
    once = " once" if node.once else ""
    return f" {node.spelling}{_printed(node.end, ' ')}{_printed(argument, separator)}{once}"
