"""The intermediate representation (IR), which the checker makes and the runtime and the odds engine evaluate.

Names have become slots in a frame, and all syntactic sugar is gone. `Expression` is the union of the nodes.
Each pass ends its `match` in `assert_never`, so a new node fails the type check until every pass handles it.
The constructors are written out, since generating them would slow the start of every command.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias, assert_never

from .builtins.modifiers import ModifierRun, Notation, Term
from .builtins.registry import Operation, Reads
from .errors import DiceError
from .host_values import MISSING, look_up
from .source import Span
from .values import Value, kind_of


class _Node:
    """`kind` is the type of the node's value if the checker knows it, and `"nothing"` if it always fails."""

    span: Span
    kind: str | None
    children: "Nodes" = ()
    effects: int | None = None  # `effects` and `free` cache the functions `effects` and `free_slots`
    free: tuple[int, ...] | None = None


class Const(_Node):
    effects, free = 0, ()

    def __init__(self, span: Span, value: Value) -> None:
        self.span, self.kind, self.value = span, kind_of(value), value


class Local(_Node):
    effects = 0

    def __init__(self, span: Span, slot: int, kind: str | None) -> None:
        self.span, self.kind, self.slot, self.free = span, kind, slot, (slot,)


class Input(_Node):
    """A variable that the host supplies. `path` is the chain of fields that is read from it."""

    # True for the `fire` of `damage[fire]`, which is read only if `damage` is a list or record.
    may_be_label = False

    def __init__(
        self, span: Span, name: str, default: "Procedure | None", path: tuple[str, ...] = ()
    ) -> None:
        self.span, self.kind, self.name, self.default, self.path = span, None, name, default, path

    def entry(self, mapping: Mapping[Any, Any], depth: int = 0) -> Any:
        """The value in a host's mapping for the variable, or for its field at `depth`; or else `MISSING`.

        In a translated roll, the name as the other tool spells it is tried too.
        """
        name, renamed = self.path[depth - 1] if depth else self.name, self.span.source.renamed
        value = look_up(mapping, name)
        if value is MISSING and name in renamed:
            value = look_up(mapping, renamed[name])
        whole = value is MISSING and not depth and renamed.get(".".join((name, *self.path)))
        if whole and (value := look_up(mapping, whole)) is not MISSING:
            for field in reversed(self.path):
                value = {field: value}
        return value


class Apply(_Node):
    """An operator or a built-in function. `closing` marks the comparison that a program ends in."""

    def __init__(self, span: Span, operation: Operation, arguments: "Nodes", kind: str | None) -> None:
        self.span, self.kind, self.operation, self.arguments = span, kind, operation, arguments
        self.children, self.closing = arguments, False


class Let(NamedTuple):
    """Fills a slot. `name` is `None` for a temporary that the checker added."""

    slot: int
    value: "Expression"
    name: str | None = None
    span: Span | None = None  # the span of the value as it was written


class Say(NamedTuple):
    """A `say` statement. Its `slot` only orders it among the `let`s."""

    slot: int
    line: "Expression"
    condition: "Expression"
    span: Span
    in_loop: bool = False


class Block(_Node):
    """`let`s and a result. The `says` are not among its `children`, so only a logged roll evaluates them."""

    def __init__(
        self, span: Span, lets: Sequence[Let], result: "Expression", says: Sequence[Say] = ()
    ) -> None:
        self.span, self.kind, self.lets, self.result, self.says = span, result.kind, lets, result, says
        self.children = [*[let.value for let in lets], result]


class Choose(_Node):
    """Puts one of the `options` in `slot`, and then evaluates the `rest` of its block.

    Best play seeks the highest (or `lowest`) value of `rest`, or of the field of `rest` at the path `goal`.
    `bare` means that `rest` is only the chosen name, with no goal. The `question` is not among the node's
    `children`.
    """

    name: str
    lowest: bool
    goal: tuple[str, ...]
    question: "Expression | None"
    bare: bool

    def __init__(self, span: Span, slot: int, options: "Expression", rest: "Expression") -> None:
        self.span, self.kind, self.slot, self.options, self.rest = span, rest.kind, slot, options, rest

    @property
    def children(self) -> "Nodes":  # type: ignore[override]
        return self.options, self.rest  # the checker fills in `rest` later


class If(_Node):
    """The branch of the first condition that holds, or `otherwise`."""

    def __init__(
        self, span: Span, branches: Sequence[tuple["Expression", "Expression"]], otherwise: "Expression"
    ) -> None:
        kinds = {otherwise.kind, *(then.kind for _, then in branches)} - {"nothing"}
        self.span, self.branches, self.otherwise = span, branches, otherwise
        self.children = [*chain(*branches), otherwise]
        self.kind = kinds.pop() if len(kinds) == 1 else None


class Comprehension(_Node):
    """The list of `item` for each member of `source` that passes `condition`. The member is in `slot`."""

    def __init__(
        self, span: Span, source: "Expression", slot: int, condition: "Expression | None", item: "Expression"
    ) -> None:
        self.span, self.kind, self.source, self.slot = span, "list", source, slot
        self.condition, self.item = condition, item
        self.children = (source, condition, item) if condition else (source, item)


class Repeat(_Node):
    """`word` is `times`, `best_of` or `worst_of`."""

    def __init__(self, span: Span, word: str, count: "Expression", attempt: "Expression") -> None:
        self.span, self.word, self.count, self.attempt = span, word, count, attempt
        self.kind, self.children = "list" if word == "times" else attempt.kind, (count, attempt)


class DiceTerm(_Node):
    """A dice term, such as `4d6kh3`.

    If all its arguments are constants, they are folded into `term`, and are kept in `known` only for display.
    """

    def __init__(
        self, span: Span, notation: Notation, arguments: "Nodes", term: Term | None, kind: str | None
    ) -> None:
        self.span, self.kind, self.notation, self.term = span, kind, notation, term
        self.children = self.arguments = () if term else arguments
        self.known: Sequence[Any] = arguments if term else ()


class Modify(_Node):
    """Modifiers on dice that were rolled before, or on a list."""

    def __init__(self, span: Span, operand: "Expression", modifiers: ModifierRun, arguments: "Nodes") -> None:
        self.span, self.kind, self.children = span, "dice", (operand, *arguments)
        self.operand, self.modifiers, self.arguments = operand, modifiers, arguments


class Label(_Node):
    """Adds the operand's value to the subtotal of the label `word`.

    If `unless(value)` is true, the brackets are an index and not a label, so nothing is added.
    """

    unless: Callable[[Value], bool] | None = None

    def __init__(self, span: Span, operand: "Expression", word: str, kind: str | None) -> None:
        self.span, self.kind, self.operand, self.word, self.children = span, kind, operand, word, (operand,)


class OddsQuery(_Node):
    """`chance(...)` or `mean(...)`."""

    WORDS = ("chance", "mean")

    def __init__(self, span: Span, operand: "Expression", word: str) -> None:
        self.span, self.kind, self.operand, self.word, self.children = (
            span,
            "number",
            operand,
            word,
            (operand,),
        )


class Force(_Node):
    """Rolls the `RuleValue` that its operand gives, for a call such as `f()` or a `roll` parameter."""

    def __init__(self, span: Span, operand: "Expression") -> None:
        self.span, self.kind, self.operand, self.children = span, None, operand, (operand,)


class BasicBlock:
    """A part of a `Flow` that is entered only at its start. A `Jump` to it fills its `parameters`.

    It runs in the frame of its `Flow`, so it may also read the slots that earlier blocks have filled.
    """

    body: "Expression"
    flow: "Flow"
    # The live-in slots: this block or a later block reads them before filling them.
    live: tuple[int, ...] = ()
    exit: "BasicBlock | None" = None  # for the head of a loop, the block after the loop
    counts = False  # whether the block is the head of a `for`; its last parameter is then the loop counter

    def __init__(self, parameters: tuple[int, ...] = ()) -> None:
        self.parameters = parameters


class Flow(_Node):
    """A control-flow graph, for a block that has loops or an `if` as a statement.

    Execution starts at the first basic block. Every block but the last ends in a `Jump` on every path, and
    the last block gives the flow's value. An assigned name gets a new slot, and a block parameter wherever
    paths meet (SSA form).
    """

    def __init__(self, span: Span, blocks: Sequence[BasicBlock], loops: bool) -> None:
        self.span, self.kind, self.blocks, self.loops = span, None, blocks, loops
        self.children = [block.body for block in blocks]
        self.prepared: dict[Any, Any] = {}  # a cache for the odds engine
        for block in blocks:
            block.flow = self
        _find_live_slots(blocks)


class Jump(_Node):
    """Goes on at another basic block of the same `Flow`. Its `arguments` are names or constants."""

    def __init__(self, span: Span, target: BasicBlock, arguments: "Nodes") -> None:
        self.span, self.kind, self.target, self.arguments = span, None, target, arguments
        self.children = arguments


class Call(_Node):
    """`arguments` are in the order written, and go to the callee's `slots`."""

    def __init__(self, span: Span, rule: "Procedure", slots: tuple[int, ...], arguments: "Nodes") -> None:
        self.span, self.rule, self.slots, self.arguments = span, rule, slots, arguments
        self.kind, self.children = rule.body.kind if rule.body is not None else None, arguments

    def passed_on(self, error: DiceError) -> DiceError:
        """Adds this call to an error from the callee, or moves the error to the argument that caused it."""
        refused = [
            part for slot, part in zip(self.slots, self.arguments, strict=True) if slot in error.refused_slots
        ]
        if error.is_callers_fault(self.span):
            error.move_to(refused[0].span if len(refused) == 1 else self.span)
        elif self.rule.name:
            error.called_from(self.rule.name, self.span)
        error.refused_slots = tuple([part.slot for part in refused if type(part) is Local])
        return error


Expression: TypeAlias = (
    Const | Local | Input | Apply | Block | If | Comprehension | Repeat | DiceTerm | Modify | Label
    | OddsQuery | Force | Call | Choose | Flow | Jump
)  # fmt: skip
Nodes: TypeAlias = Sequence[Expression]


class FormalParameter(NamedTuple):
    name: str
    rolls: bool
    required: bool


class Procedure:
    """Anything with a frame of its own: a rule, a constant, an input's default, an example or a program.

    Parameters take the first slots. Once the checker is done, the flags also cover every procedure that this
    procedure calls, directly or not.
    """

    body: Expression | None = None
    doc = ""
    size = 0
    constant = False
    rolls = False
    reads_inputs = False
    shuffles = False
    loops = False
    has_rule_values = False  # it makes a `rule` value, or reads a constant that does
    other_names: Collection[str] = ()  # for an input's default: the names that its file reads
    # For the procedure of a `RuleValue`: its AST and module, the names of its first slots, and the local
    # constants that it reads.
    written: Any = None
    captures: Sequence[str] = ()
    rolled_captures: Collection[str] = ()  # the captured names that are `roll` parameters
    constants: Mapping[str, Value] = {}
    # The expressions that must not roll, each with its error's message, span and hint. The API checks them
    # again, since a variable in such an expression may turn out to be a program that rolls.
    diceless: tuple[tuple[Expression, str, Span, str], ...] = ()
    # Set by the runtime: the procedure is only arithmetic, so it reads each throw as a number.
    only_adds = False
    recursive = False
    deep = False  # it may recurse without bound
    height = 0  # the longest chain of calls from here; 0 until the flags are known

    def __init__(self, name: str, span: Span, parameters: tuple[FormalParameter, ...] = ()) -> None:
        self.name, self.span, self.parameters = name, span, parameters
        self.defaults: dict[int, Expression] = {}
        self.callees: list[Procedure] = []
        self.rolled_callees: list[Procedure] = []  # the callees outside any `chance` or `mean`
        self.prepared: dict[Any, Any] = {}  # a cache for the runtime and the odds engine

    def calls(self, callee: "Procedure") -> None:
        self.callees.append(callee)
        self.rolled_callees.append(callee)

    def entry(self, given: Iterable[int]) -> Expression:
        """The body, after the defaults of the parameters that a call leaves out."""
        assert self.body is not None
        missing = sorted(self.defaults.keys() - given) if self.defaults else ()
        if not missing:
            return self.body
        return Block(self.span, [Let(slot, self.defaults[slot]) for slot in missing], self.body)


class Rollable:
    """The base class of `Program`, for code below the API. A `Rollable` variable is rolled at each use."""

    _main: Procedure


# Effects, as bits: what evaluating a node may do besides giving a value.
ROLLS = 1
READS_INPUTS = 2
NESTS = 4  # it may recurse without bound, so it must not run on Python's stack
LOOPS = 8


# The node's subexpressions, in the order in which they are first evaluated.
children: Callable[[Expression], Sequence[Expression]] = attrgetter("children")


def with_children(node: Expression, new: Sequence[Expression]) -> Expression:
    """A copy of the node, with `new` in place of its `children`."""
    match node:
        case Const() | Local() | Input():
            return node
        case Force():
            return Force(node.span, new[0])
        case Flow() | Jump():
            raise TypeError("a jump knows its target, so a flow cannot be copied part by part")
        case Apply():
            applied = Apply(node.span, node.operation, new, node.kind)
            applied.closing = node.closing
            return applied
        case DiceTerm():
            return DiceTerm(node.span, node.notation, new, node.term, node.kind)
        case Call():
            return Call(node.span, node.rule, node.slots, new)
        case Block():
            lets = [let._replace(value=value) for let, value in zip(node.lets, new, strict=False)]
            return Block(node.span, lets, new[-1])
        case If():
            return If(node.span, list(zip(new[:-1:2], new[1::2], strict=True)), new[-1])
        case Comprehension():
            return Comprehension(node.span, new[0], node.slot, new[1] if node.condition else None, new[-1])
        case Repeat():
            return Repeat(node.span, node.word, *new)
        case Choose():
            twin = Choose(node.span, node.slot, *new)
            twin.name, twin.question, twin.bare = node.name, node.question, node.bare
            twin.lowest, twin.goal = node.lowest, node.goal
            return twin
        case Modify():
            return Modify(node.span, new[0], node.modifiers, new[1:])
        case Label():
            label = Label(node.span, new[0], node.word, node.kind)
            label.unless = node.unless
            return label
        case OddsQuery():
            return OddsQuery(node.span, new[0], node.word)
        case _:
            assert_never(node)


def walk(node: Expression) -> Iterator[Expression]:
    """The node and all its descendants, in pre-order."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(children(node))


def effects(node: Expression) -> int:
    """The effects of the node and its descendants."""
    if node.effects is not None:
        return node.effects
    found = 0
    for part in node.children:
        found |= effects(part) if part.effects is None else part.effects
    # The odds engine evaluates a query's operand, so the query inherits only `READS_INPUTS`.
    node.effects = found = found & READS_INPUTS if type(node) is OddsQuery else found | _own_effects(node)
    return found


def _own_effects(node: Expression) -> int:
    match node:
        case Apply():
            return ROLLS if node.operation.draws else 0
        case DiceTerm() | Choose():  # a choice, like a die, may fall another way each time
            return ROLLS
        case Block() | If() | Comprehension() | Repeat() | Label() | OddsQuery() | Const() | Local():
            return 0
        case Modify():
            return ROLLS if node.modifiers.rolls else 0
        case Force():
            return ROLLS | NESTS
        case Flow():
            return LOOPS if node.loops else 0
        case Jump():  # the effects of the jump's target are counted in the enclosing `Flow`
            return 0
        case Input():
            return READS_INPUTS | (_of_rule(node.default) if node.default else 0)
        case Call():
            return _of_rule(node.rule)
        case _:
            assert_never(node)


def _of_rule(rule: Procedure) -> int:
    return ROLLS * rule.rolls | READS_INPUTS * rule.reads_inputs | NESTS * rule.deep | LOOPS * rule.loops


def bound_slots(node: Expression) -> Sequence[int]:
    """The slots that the node itself fills for its children."""
    if type(node) is Block:
        return [let.slot for let in node.lets]
    return (node.slot,) if isinstance(node, (Comprehension, Choose)) else ()


def free_slots(node: Expression) -> tuple[int, ...]:
    """The slots of the node's free variables, sorted."""
    if node.free is not None:
        return node.free
    if type(node) is Flow:
        return node.blocks[0].live
    if type(node) is Jump:
        return _read_after(node)
    read: set[int] = set()
    for part in children(node):
        read.update(free_slots(part))
    node.free = tuple(sorted(read.difference(bound_slots(node)))) if read else ()
    return node.free


def reads_numbers(node: Expression) -> bool:
    """Whether the node is an operation that reads each of its operands as a number. `max(xs)` does not."""
    return type(node) is Apply and node.operation.reads == (Reads.NUMBER,) and len(node.arguments) > 1


def rule_made_by(node: Expression) -> Procedure | None:
    """The procedure of the `RuleValue` that the node builds, if it builds one."""
    procedure: Procedure | None = getattr(node.operation, "procedure", None) if type(node) is Apply else None
    return procedure


def tails(node: Expression) -> Iterator[Expression]:
    """The nodes in tail position, whose value may become this node's value. A `Jump` counts as a tail too."""
    waiting = [node]
    for node in waiting:
        if type(node) is If:
            waiting += [*(then for _, then in node.branches), node.otherwise]
        elif type(node) is Flow:
            waiting.append(node.blocks[-1].body)
        elif isinstance(node, (Block, Choose)):
            waiting.append(children(node)[-1])
        else:
            yield node


def _read_after(jump: Jump) -> tuple[int, ...]:
    """The slots that are live before the jump, because the jump's target reads their values."""
    return tuple(sorted({slot for argument in live_arguments(jump) for slot in free_slots(argument)}))


def live_arguments(jump: Jump) -> list[Expression]:
    """For each live slot of the jump's target, the expression whose value that slot holds after the jump."""
    passed = dict(zip(jump.target.parameters, jump.arguments, strict=True))
    return [passed.get(slot) or Local(jump.span, slot, None) for slot in jump.target.live]


def _find_live_slots(blocks: Sequence[BasicBlock]) -> None:
    """Liveness analysis. Follows each slot back from the blocks that read it to the block that fills it."""
    live: dict[BasicBlock, set[int]] = {block: set() for block in blocks}
    filled: dict[BasicBlock, set[int]] = {block: set() for block in blocks}
    entries: dict[BasicBlock, list[tuple[BasicBlock, Jump]]] = {block: [] for block in blocks}
    for block in blocks:
        for node in (parts := [block.body]):
            if type(node) is Jump:
                entries[node.target].append((block, node))
            # These nodes may hold a jump, whose `free_slots` would need the result of this analysis.
            elif isinstance(node, (Block, If, Choose)):
                parts += children(node)
                filled[block].update(bound_slots(node))
            else:
                live[block].update(free_slots(node))
        live[block] -= filled[block]
    # The worklist: live slots that have not yet been propagated to a block's predecessors.
    fresh = {block: set(slots) for block, slots in live.items()}
    while fresh:
        block, slots = fresh.popitem()
        places = [place for place, slot in enumerate(block.parameters) if slot in slots]
        for source, jump in entries[block]:
            found = slots.difference(block.parameters).union(*[free_slots(jump.arguments[n]) for n in places])
            if found := found - live[source] - filled[source]:
                live[source] |= found
                fresh.setdefault(source, set()).update(found)
    for block in blocks:
        block.live = tuple(sorted(live[block]))
