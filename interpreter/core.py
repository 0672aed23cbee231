"""The checked core that both back ends run. Names are slots in a frame, and all sugar is gone.

`kind` is the kind of a node's value where the checker knows it, `"nothing"` if it always fails.
These classes are written out, since making them with attrs would add to the start of every command.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .library.operation import Operation
from .library.terms import Notation, Recipe, Term
from .source import Span
from .values import Value, kind_of


class Core:
    __slots__ = ("kind", "span")
    span: Span
    kind: str | None

    def parts(self) -> Sequence["Core"]:
        return ()


class Const(Core):
    __slots__ = ("value",)

    def __init__(self, span: Span, value: Value) -> None:
        self.span, self.kind, self.value = span, kind_of(value), value


class Known(Const):
    """A value that the roller worked out ahead, with the events and the steps that this took."""

    __slots__ = ("cost", "events")

    def __init__(self, span: Span, value: Value, events: tuple[Any, ...], cost: int) -> None:
        super().__init__(span, value)
        self.events, self.cost = events, cost


class Local(Core):
    __slots__ = ("slot",)

    def __init__(self, span: Span, slot: int, kind: str | None) -> None:
        self.span, self.kind, self.slot = span, kind, slot


class Input(Core):
    """A variable of the caller's, and the fields that are read straight from it."""

    __slots__ = ("default", "name", "path")

    def __init__(self, span: Span, name: str, default: "Rule | None", path: tuple[str, ...] = ()) -> None:
        self.span, self.kind, self.name, self.default, self.path = span, None, name, default, path


class Apply(Core):
    """A pure operation. `closing` marks the comparison that a text ends in."""

    __slots__ = ("arguments", "closing", "operation")

    def __init__(self, span: Span, operation: Operation, arguments: Sequence[Core], kind: str | None) -> None:
        self.span, self.kind, self.operation, self.arguments = span, kind, operation, arguments
        self.closing = False

    def parts(self) -> Sequence[Core]:
        return self.arguments


class Let(NamedTuple):
    """`name` is `None` for a step that the checker made up."""

    slot: int
    value: Core
    name: str | None = None
    span: Span | None = None  # of its value as written


class Block(Core):
    __slots__ = ("lets", "result")

    def __init__(self, span: Span, lets: Sequence[Let], result: Core) -> None:
        self.span, self.kind, self.lets, self.result = span, result.kind, lets, result

    def parts(self) -> Sequence[Core]:
        return [*(let.value for let in self.lets), self.result]


class If(Core):
    """The branch of the first condition that holds, or `otherwise`."""

    __slots__ = ("branches", "otherwise")

    def __init__(self, span: Span, branches: Sequence[tuple[Core, Core]], otherwise: Core) -> None:
        kinds = {otherwise.kind, *(then.kind for _, then in branches)} - {"nothing"}
        self.span, self.branches, self.otherwise = span, branches, otherwise
        self.kind = kinds.pop() if len(kinds) == 1 else None

    def parts(self) -> Sequence[Core]:
        return [*(part for branch in self.branches for part in branch), self.otherwise]


class Each(Core):
    __slots__ = ("condition", "item", "slot", "source")

    def __init__(self, span: Span, source: Core, slot: int, condition: Core | None, item: Core) -> None:
        self.span, self.kind, self.source, self.slot = span, "list", source, slot
        self.condition, self.item = condition, item

    def parts(self) -> Sequence[Core]:
        return (self.source, self.condition, self.item) if self.condition else (self.source, self.item)


class Repeat(Core):
    """`word` is `times`, `best_of` or `worst_of`."""

    __slots__ = ("attempt", "count", "word")

    def __init__(self, span: Span, word: str, count: Core, attempt: Core) -> None:
        self.span, self.word, self.count, self.attempt = span, word, count, attempt
        self.kind = "list" if word == "times" else attempt.kind

    def parts(self) -> Sequence[Core]:
        return self.count, self.attempt


class Roll(Core):
    """A dice term. `term` is there if all its values are known, and then there are no `arguments`."""

    __slots__ = ("arguments", "notation", "term")

    def __init__(
        self, span: Span, notation: Notation, arguments: Sequence[Core], term: Term | None, kind: str | None
    ) -> None:
        self.span, self.kind, self.notation, self.arguments, self.term = span, kind, notation, arguments, term

    def parts(self) -> Sequence[Core]:
        return self.arguments


class Modify(Core):
    """Modifiers on dice that were rolled before, or on a list."""

    __slots__ = ("arguments", "operand", "recipe")

    def __init__(self, span: Span, operand: Core, recipe: Recipe, arguments: Sequence[Core]) -> None:
        self.span, self.kind, self.operand, self.recipe, self.arguments = (
            span,
            "dice",
            operand,
            recipe,
            arguments,
        )

    def parts(self) -> Sequence[Core]:
        return (self.operand, *self.arguments)


class Wrapper(Core):
    __slots__ = ("operand", "word")

    def __init__(self, span: Span, operand: Core, word: str, kind: str | None) -> None:
        self.span, self.kind, self.operand, self.word = span, kind, operand, word

    def parts(self) -> Sequence[Core]:
        return (self.operand,)


class Label(Wrapper):
    __slots__ = ()


class Figure(Wrapper):
    """`chance(...)` or `mean(...)`, in an example."""

    __slots__ = ()


class Delay(Wrapper):
    """The argument of a `roll` parameter, which `Force` rolls."""

    __slots__ = ()


class Force(Local):
    __slots__ = ()


class Call(Core):
    """`arguments` are in the order written, and go to the callee's `slots`."""

    __slots__ = ("arguments", "rule", "slots")

    def __init__(self, span: Span, rule: "Rule", slots: tuple[int, ...], arguments: Sequence[Core]) -> None:
        self.span, self.rule, self.slots, self.arguments = span, rule, slots, arguments
        self.kind = rule.body.kind if rule.body is not None else None

    def parts(self) -> Sequence[Core]:
        return self.arguments


class Parameter(NamedTuple):
    name: str
    rolls: bool
    required: bool


class Rule:
    """Anything with a frame of its own: a rule, a constant, an input's default, an example or a text.

    Parameters take the first slots. The flags cover all that the rule calls, once the checker is done.
    """

    body: Core | None = None
    size = 0
    constant = False
    rolls = False
    reads_inputs = False
    recursive = False
    deep = False  # it may nest without bound, so it must not run on Python's stack
    height = 0  # the longest chain of calls from here; 0 until the flags are settled

    def __init__(self, name: str, span: Span, parameters: tuple[Parameter, ...] = ()) -> None:
        self.name, self.span, self.parameters = name, span, parameters
        self.defaults: dict[int, Core] = {}
        self.callees: list[Rule] = []
        self.prepared: dict[Any, Any] = {}  # what the back ends made of it

    def entry(self, given: Iterable[int]) -> Core:
        """The body, after the defaults of the parameters that a call leaves out."""
        assert self.body is not None
        missing = sorted(self.defaults.keys() - given) if self.defaults else ()
        if not missing:
            return self.body
        return Block(self.span, [Let(slot, self.defaults[slot]) for slot in missing], self.body)


class Rollable:
    """A variable that is rolled afresh at each use: what the lower floors know of a `Program`."""

    __slots__ = ("_main",)
    _main: Rule
