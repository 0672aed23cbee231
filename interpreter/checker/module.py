"""What the checker knows of one program or file: `FileScope` while it is checked, and `Module` afterwards."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple, Protocol

from .. import ir
from ..errors import CheckError, DiceError, DiceWarning, did_you_mean, quote
from ..graphs import strongly_connected_components
from ..limits import Limits, Meter, exceeded
from ..source import Span
from ..syntax import nodes
from ..values import Value

Role = Literal["program", "rule", "constant", "example"]  # what a body serves as

# A longer chain of calls runs on the trampoline, which is slower than Python's stack but cannot overflow.
_LONGEST_CHAIN_ON_THE_STACK = 8
_INHERITED = ("reads_inputs", "shuffles", "loops", "has_rule_values", "deep")  # a caller gets these flags


class CheckedExample(NamedTuple):
    node: nodes.Example
    faces: tuple[Value, ...] | None
    rule: ir.Procedure


class Module:
    """A checked program or file. `main` runs its top-level statements."""

    has_value = False
    ends_in_comparison = False
    home: Any = None  # set by the loader or the API: what a rule value needs to become a program

    def __init__(self, script: nodes.Script) -> None:
        self.script = script
        self.main = ir.Procedure("", script.span)
        self.rules: dict[str, ir.Procedure] = {}
        self.constants: dict[str, ir.Procedure] = {}
        self.inputs: dict[str, ir.Procedure | None] = {}  # with their defaults
        self.uses: dict[str, Module] = {}
        self.examples: list[CheckedExample] = []
        self.let_slots: dict[str, int] = {}  # the slot of each top-level name in `main`
        self.warnings: dict[tuple[str, Span | None], DiceWarning] = {}

    def defines(self, name: str) -> bool:
        return name in self.rules or name in self.constants or name in self.inputs or name in self.uses


class CheckContext(Protocol):
    """What the checker needs from the engine."""

    limits: Limits
    functions: Mapping[str, Callable[..., Any]]

    def use(self, target: str, is_path: bool, span: Span) -> Module | None:
        """The checked ruleset that the source at `span` asks for, or `None` if there is none."""

    def ruleset_names(self) -> Iterable[str]: ...


class Predefined(NamedTuple):
    """A name that has its value before the program starts. Rules see it only if it is `constant`."""

    value: Value
    constant: bool = False
    rule: ir.Procedure | None = None  # rolled in place of `value`


class FileScope:
    """The state that all the bodies in one program or file share while they are lowered.

    `outer` are the rulesets whose names need no prefix here, in the order that they are searched.
    If `errors` is a list, errors are collected there and checking goes on.
    """

    is_ruleset = False
    constants_open = 0  # how many constants are being lowered, one inside another
    _work = 0
    # How many more names may be compared for spelling hints. Comparing each unknown name with each known name
    # would be quadratic.
    _spellings_left = 10_000

    def __init__(
        self,
        script: nodes.Script,
        context: CheckContext,
        outer: Sequence[Module] = (),
        predefined: Mapping[str, Predefined] = {},
        errors: list[DiceError] | None = None,
    ) -> None:
        self.module, self.context, self.outer = Module(script), context, outer
        self.predefined, self.errors = predefined, errors
        # Folded constants stay in the caches, so the work of folding is bounded by the source's length.
        self.meter = Meter(context.limits, min(context.limits.steps, 200 + 10 * len(script.span.source.text)))
        self.lets: dict[str, nodes.Let] = {}  # the top-level `let`s whose names are not inputs
        self.switches: dict[ir.Procedure, list[str]] = {}  # the parameters that default to `true` or `false`
        self.waiting: list[tuple[ir.Procedure, nodes.Node, Role]] = []  # the bodies not yet lowered
        self.callers: list[ir.Procedure] = []  # lowered bodies that still lack the effects of their callees
        self.unlinted: list[Any] = []  # the `Scope` of each lowered body, until the lints have seen it
        self.later_checks: list[Callable[[], None]] = []  # checks that wait until rules' effects are known

    def report(self, error: DiceError) -> None:
        if self.errors is None:
            raise error
        self.errors.append(error)

    def warn(self, message: str, span: Span, hint: str | None = None) -> None:
        if len(self.module.warnings) < 20 or self.errors is not None:
            self.module.warnings[message, span] = DiceWarning(message, span, hint)

    def charge(self, steps: int, span: Span) -> None:
        """Charges for checking that can grow faster than the source, and stops at the `steps` limit."""
        self._work += steps
        if self._work > self.context.limits.steps and self._work > len(span.source.text):
            raise exceeded(self.context.limits, "steps", span)

    def suggest(self, name: str, *known: Collection[str]) -> str | None:
        """A hint that names the nearest spelling. After many errors it gives `None`, to bound the work."""
        if self._spellings_left < 0:
            return None
        self._spellings_left -= sum(map(len, known))
        return did_you_mean(name, chain(*known))

    @cached_property
    def rebound(self) -> set[str]:
        """The names that several top-level `let`s bind, or that are assigned."""
        statements = [node for node in self.module.script.statements if type(node) not in nodes.DECLARATIONS]
        counts = Counter([node.name for node in statements if type(node) is nodes.Let])
        counts.update(chain.from_iterable(map(nodes.assigned_names, statements)))
        return {name for name, count in counts.items() if count > 1}

    def may_be_constant(self, name: str) -> bool:
        """Whether one top-level `let` binds the name, and nothing assigns it."""
        return name in self.lets and name not in self.rebound

    @cached_property
    def names_read(self) -> set[str]:
        """The names that the file reads anywhere, or declares as inputs."""
        inputs = [node.name for node in self.module.script.statements if isinstance(node, nodes.Input)]
        return nodes.mentioned_names(self.module.script).union(inputs)

    @cached_property
    def ruleset_names(self) -> list[str]:
        return list(self.context.ruleset_names())

    def ruleset(self, target: str, is_path: bool, span: Span) -> Module:
        if found := self.context.use(target, is_path, span):
            return found
        hint = self.suggest(target, self.ruleset_names)
        if is_path:
            hint = hint or "Check the path. A host may allow only the `.dice` files under its search paths."
        message = f"There is no ruleset {quote(target)}."
        raise CheckError(message, span, hint, code="file" if is_path else "unknown_name")

    def near_ruleset(self, name: str, rule: str) -> bool:
        """Whether the name is likely a misspelling of a ruleset that has this rule."""
        hint = self.suggest(name, self.ruleset_names)
        meant = hint and self.context.use(hint.split("`")[1], False, self.module.script.span)
        return isinstance(meant, Module) and rule in meant.rules

    def modules_for(self, name: str) -> Sequence[Module]:
        """The modules to search for a name, in order. The first outer module to define it hides the rest."""
        if not self.outer or name.startswith("_"):
            return (self.module,)
        owner = next((module for module in self.outer if module.defines(name)), None)
        return (self.module, owner) if owner else (self.module, *self.outer)

    def used_ruleset(self, name: str) -> Module | None:
        return next((module.uses[name] for module in self.modules_for(name) if name in module.uses), None)


def propagate_effects(rules: list[ir.Procedure]) -> None:
    """Gives each rule its `height`, and the effects of all that it calls.

    Every callee must either be in `rules` or have its `height` already.
    """
    groups = [rules]
    if len(rules) > 1:
        numbers = {rule: number for number, rule in enumerate(rules)}
        calls = [[numbers[callee] for callee in rule.callees if callee in numbers] for rule in rules]
        groups = [[rules[number] for number in each] for each in strongly_connected_components(calls)]
    for group in reversed(groups):  # callees come first
        callees = {callee for rule in group for callee in rule.callees}
        flags = {flag for rule in callees.union(group) for flag in _INHERITED if getattr(rule, flag)}
        height = 1 + max([callee.height for callee in callees])
        if group[0] in callees:
            flags |= {"recursive", "deep"}
        elif height > _LONGEST_CHAIN_ON_THE_STACK:
            flags.add("deep")
        callers: dict[ir.Procedure, list[ir.Procedure]] = {}
        for rule in group:
            rule.height = height
            for flag in flags:
                setattr(rule, flag, True)
            for callee in rule.rolled_callees:
                callers.setdefault(callee, []).append(rule)
        # A call inside `chance` or `mean` rolls nothing, so one rule of a group may roll and another not.
        rolling = [callee for callee in callers if callee.rolls]
        while rolling:
            for caller in callers.pop(rolling.pop(), ()):
                caller.rolls = True
                rolling.append(caller)
