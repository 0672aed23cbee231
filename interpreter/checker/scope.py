"""`Scope` lowers one body (a rule, constant, example or program): it resolves names and builds `ir` nodes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from .. import ir
from ..builtins.functions import FUNCTIONS
from ..builtins.operators import Predicate
from ..builtins.registry import Operation
from ..builtins.structures import MakeRule, misleading_form, not_supplied
from ..edition import is_first_edition
from ..errors import CheckError, DiceError, LimitError, quote
from ..ir import Const, Expression
from ..source import Span
from ..syntax import nodes
from ..syntax.vocabulary import notation_hint
from ..values import Value, a_kind
from .module import FileScope, Module, Role, propagate_effects

_Result = TypeVar("_Result")
_Lower = Callable[["Scope", Any], Expression]
_LOWERINGS: dict[type[nodes.Node], _Lower] = {}
NUMERIC = ("number", "dice", "truth")
_JUMPS = {
    "break": (
        "`break` can stand only in a loop, as the last statement of a branch.",
        "Write `if done { break }`. No block with a value may lie between it and its loop.",
    ),
    "continue": ("There is no `continue`.", "Put the rest of the loop in an `if`: `if not skip { ... }`."),
    "return": (
        "There is no `return`.",
        "A block's value is its last expression. Use `else` for the rest, and `break` to leave a loop.",
    ),
}


def lowers(*classes: type[nodes.Node]) -> Callable[[Callable[..., Expression]], Callable[..., Expression]]:
    """Registers `function(scope, node)` as the way that `Scope.lower` lowers nodes of these classes."""

    def register(function: _Lower) -> _Lower:
        _LOWERINGS.update(dict.fromkeys(classes, function))
        return function

    return register


def known_values(lowered: Iterable[Expression]) -> list[Value] | None:
    """The values of the expressions, or `None` unless all of them are constants."""
    values = []
    for node in lowered:
        if type(node) is not Const:
            return None
        values.append(node.value)
    return values


def usage_hint(rule: ir.Procedure) -> str:
    return f"It is `{rule.name}({', '.join(parameter.name for parameter in rule.parameters[:20])})`."


def stale_error(block: Span) -> CheckError:
    hint = "Assign in a statement before it, or make the new value a part of what the block gives."
    return CheckError("This block gives a value, so it cannot change a name that is read later.", block, hint)


def jump_error(node: nodes.Name) -> CheckError | None:
    """The error for a misplaced `break`, or for a word that leaves a block in other languages."""
    words = _JUMPS.get(node.name.lower())
    return CheckError(words[0], node.span, words[1]) if words else None


def lower_waiting_rules(file: FileScope) -> None:
    """Lowers the bodies that are declared and not yet lowered, and then works out their effects."""
    while file.waiting:
        waiting, file.waiting = file.waiting, []
        for rule, node, role in waiting:
            Scope(file, rule, role).lower_body(node)
    if file.callers:
        propagate_effects(file.callers)
        file.callers = []


def lower_constant(file: FileScope, name: str, used_at: Span | None) -> ir.Procedure:
    """Lowers a top-level `let` as a procedure.

    If `used_at` is given and the `let` turns out not to be constant, an error is reported at `used_at`.
    """
    let = file.lets[name]
    if name not in file.module.constants:
        rule = file.module.constants[name] = ir.Procedure(name, let.span)
        rule.constant = True
        # Lowering the constant now lets its value be folded into its uses. But a long chain of constants
        # would overflow the stack, so deeper constants wait.
        if file.constants_open < 4:
            file.constants_open += 1
            Scope(file, rule, "constant").lower_body(let.value)
            file.constants_open -= 1
        else:
            file.waiting.append((rule, let.value, "constant"))
    if used_at:
        file.later_checks.append(lambda: _require_constant(file, let, used_at))
    return file.module.constants[name]


class Scope:
    """The state of one body while it is lowered. Its slots and effects are recorded straight in `rule`."""

    loops_open = 0
    branches_open = 0  # how many of the enclosing nodes may never be evaluated
    _fails_when_called = False
    _is_stored_rule = False

    def __init__(self, file: FileScope, rule: ir.Procedure, role: Role) -> None:
        self.file, self.rule, self.role = file, rule, role
        self.locals: dict[str, Expression] = {}  # each local name, with the node that reads it
        self.chains: dict[int, nodes.Chain] = {}  # the outermost sum or product, by an operand's end offset
        self._shadowed: list[tuple[str, Expression | None]] = []  # what each `define` replaced in `locals`
        # The names that cannot be assigned. Maps the node that reads one to the reason and a hint.
        self.fixed: dict[Expression, tuple[str, str | None]] = {}
        # A name is stale, and cannot be read, once a block that gives a value has assigned it. This maps the
        # node that reads a stale name to the span of that block.
        self.stale: dict[Expression, Span] = {}
        self.ended: set[str] = set()  # the names of `let`s whose loop or branch has ended
        self._origins: dict[int, Expression] = {}  # what each slot was bound to
        # For the lints: each node that is lowered so far, with its IR and the `branches_open` around it.
        self.lowered: list[tuple[nodes.Node, Expression, int]] = []
        self.predicates: dict[int, Predicate] = {}  # each constant test of a `match` arm, by the test's `id`

    # Lowering.

    def lower(self, node: nodes.Node) -> Expression:
        if type(node) is nodes.Number:  # numbers and names are most nodes, and have no lints
            return Const(node.span, node.value)
        if type(node) is nodes.Name:
            return self.resolve(node)
        lowered = _LOWERINGS[type(node)](self, node)
        self.lowered.append((node, lowered, self.branches_open))
        return lowered

    def record(self, node: nodes.Node, lowered: Expression) -> Expression:
        """Records a node for the lints, if it was lowered by other means than `lower`."""
        self.lowered.append((node, lowered, self.branches_open))
        return lowered

    def lower_body(self, node: nodes.Node) -> None:
        self.rule.body = self.attempt(node)
        if self.rule.callees:
            self.file.callers.append(self.rule)
        else:
            self.rule.height = 1
        self.file.unlinted.append(self)

    def attempt(self, node: nodes.Node, lower: _Lower = lower) -> Expression:
        """Lowers a node. If errors are being collected, records any error in the node and goes on."""
        try:
            return lower(self, node)
        except DiceError as error:
            return self.failed(error.at(node.span))

    def failed(self, error: DiceError) -> Expression:
        """Reports an error, and gives a placeholder of unknown value, so that no second error follows."""
        self.file.report(error)
        assert error.span is not None
        self.rule.reads_inputs |= self.role != "constant"
        return ir.Input(error.span, "", None)

    def branch(self, node: nodes.Node, lower: _Lower = lower) -> Expression:
        """Lowers a node that may never be evaluated."""
        self.branches_open += 1
        try:
            return lower(self, node)
        finally:
            self.branches_open -= 1

    def condition(self, node: nodes.Node) -> Expression:
        lowered = self.lower(node)
        if lowered.kind in ("number", "dice", "text", "list") and self.is_certain_error(node):
            message = f"A condition must be true or false, not {a_kind(lowered.kind)}."
            hint = "Compare it with something, as in `x > 0`." if lowered.kind in NUMERIC else None
            raise CheckError(message, node.span, hint, code="wrong_kind")
        return lowered

    def is_certain_error(self, *written: nodes.Node) -> bool:
        """Whether to report an error in these nodes now, and not leave it to the roll.

        If the nodes are in a branch and read a name, the branch's condition may prevent the error.
        """
        return not self.branches_open or not any(map(nodes.mentioned_names, written))

    def constant_fold(
        self, span: Span, written: Sequence[nodes.Node], work: Callable[..., _Result], *arguments: Any
    ) -> _Result | None:
        """Calls `work(*arguments)` at check time, and raises any error as a `CheckError`.

        Returns `None` instead if the error is a limit or is not certain, and so is left to the roll.
        """
        try:
            return work(*arguments)
        except DiceError as error:
            if isinstance(error, LimitError) or not self.is_certain_error(*written):
                return None
            raise CheckError(error.message, span, error.hint, code=error.code) from None

    def apply(
        self, span: Span, operation: Operation, arguments: Sequence[Expression], kind: str | None = None
    ) -> Expression:
        """An operation, folded to a constant if its arguments are known and it does not fail."""
        if (values := known_values(arguments)) is not None:
            try:
                return Const(span, operation.run(self.file.meter, *values))
            except DiceError:
                pass  # it may stand in a branch that is never taken
        return ir.Apply(span, operation, arguments, kind or operation.gives)

    def call(
        self, span: Span, rule: ir.Procedure, given: Mapping[int, Expression] = {}, prefix: str = ""
    ) -> Expression:
        """Builds a call. `given` has the arguments by slot, and `prefix` the ruleset's name as written."""
        for slot, parameter in enumerate(rule.parameters):
            if parameter.required and slot not in given:
                message = f"{quote(prefix + rule.name)} needs its argument {quote(parameter.name)}."
                raise CheckError(message, span, usage_hint(rule), code="wrong_arguments")
        self.rule.calls(rule)
        return ir.Call(span, rule, tuple(given), list(given.values()))

    def delayed(self, node: nodes.Node) -> Expression:
        """Lowers the argument of a `roll` parameter, which is rolled at each use and not at the call."""
        if type(node) is nodes.Name and type(local := self.locals.get(node.name)) is ir.Force:
            return self._reread(local.operand, node)
        made = self.rule_value(node, is_stored=False)
        self.rule.calls(rule := cast("ir.Procedure", ir.rule_made_by(made)))
        if rule.body and rule.body.kind == "rule":
            meant = (
                node.body.span.excerpt(40) if type(node) is nodes.RuleValue else f"{node.span.excerpt(40)}()"
            )
            message = "A `roll` parameter takes the dice themselves, and this is a rule."
            raise CheckError(message, node.span, f"Write `{meant}`.", code="wrong_kind")
        self.rule.rolls = True
        return made

    def rule_value(self, node: nodes.Node, *, is_stored: bool) -> Expression:
        """Lowers the node as a procedure of its own, which captures the local names that it reads."""
        rule = ir.Procedure("", node.span)
        inner, captured = Scope(self.file, rule, self.role), dict[str, Expression]()
        inner.branches_open, inner._is_stored_rule = 1, is_stored or self._is_stored_rule
        rule.written, rule.constants = (node, self.file.module), (constants := {})
        for name in sorted(nodes.mentioned_names(node).intersection(self.locals)):
            local = reader = self.locals[name]
            value = self._reread(local.operand if type(local) is ir.Force else local, node)
            if type(value) is Const:
                constants[name] = value.value
            else:
                reader = ir.Local(local.span, len(captured), value.kind)
                reader = ir.Force(local.span, reader) if type(local) is ir.Force else reader
                captured[name] = value
            inner.define(name, reader)
            inner.fixed[reader] = "belongs to the rule around this one", None
        rule.captures, rule.size = tuple(captured), len(captured)
        rule.rolled_captures = [name for name in captured if type(self.locals[name]) is ir.Force]
        rule.recursive = is_stored  # the call graph cannot show whether a stored rule calls itself
        inner.lower_body(node)
        self.rule.has_rule_values = True
        self.rule.shuffles |= rule.shuffles
        return ir.Apply(node.span, MakeRule(rule, is_stored), list(captured.values()), "rule")

    def force(self, span: Span, rule: Expression) -> Expression:
        self.rule.rolls = self.rule.deep = True  # the forced rule may be recursive
        return ir.Force(span, rule)

    def alternative(self, node: nodes.Node, stale: dict[Expression, Span]) -> Expression:
        """Lowers one branch of several.

        The names that the branch makes stale are added to `stale`, which the caller applies after the last
        branch.
        """
        before, self.stale = self.stale, dict(self.stale)
        try:
            return self.branch(node)
        finally:
            stale.update(self.stale)
            self.stale = before

    def repeated(self, node: nodes.Node, lower: _Lower = lower) -> Expression:
        """Lowers a node that may run many times.

        The node must not make a name stale, since its next run could read that name.
        """
        count, lowered = len(self.stale), self.branch(node, lower)
        if len(self.stale) > count:
            raise stale_error([*self.stale.values()][-1])
        return lowered

    # Slots and local names.

    def bind(self, value: Expression, name: str | None = None) -> ir.Let:
        """Gives the value a new slot. `define` makes a name refer to it."""
        self._origins[slot := self.new_slot()] = value
        return ir.Let(slot, value, name, value.span)

    def new_slot(self) -> int:
        self.rule.size += 1
        return self.rule.size - 1

    def read(self, let: ir.Let) -> ir.Local:
        return ir.Local(let.value.span, let.slot, let.value.kind)

    def define(self, name: str, reader: Expression) -> None:
        """Makes a name local until the innermost `block` ends."""
        self._shadowed.append((name, self.locals.get(name)))
        self.locals[name] = reader

    def define_member(self, name: str, span: Span, collection: Expression) -> int:
        """Defines a name for a member of a list or of dice, and gives its new slot."""
        slot = self.new_slot()
        self.define(name, ir.Local(span, slot, "number" if collection.kind == "dice" else None))
        return slot

    @contextmanager
    def block(self) -> Iterator[None]:
        """A lexical block: the names that are defined inside it end with it."""
        outside = len(self._shadowed)
        try:
            yield
        finally:
            while len(self._shadowed) > outside:
                name, before = self._shadowed.pop()
                del self.locals[name]
                if before:
                    self.locals[name] = before

    def origin(self, node: Expression) -> Expression:
        """The expression that a value comes from, looking through a few labels and `let`s."""
        for _ in range(10):
            if type(node) is ir.Label:
                node = node.operand
            elif type(node) is ir.Local:
                node = self._origins.get(node.slot, node)
        return node

    # Resolving names.

    def is_variable(self, name: str) -> bool:
        if name in self.locals or name in self.file.predefined or self.file.may_be_constant(name):
            return True
        return any(name in m.inputs or name in m.constants for m in self.file.modules_for(name))

    def is_unknown(self, name: str) -> bool:
        return not (self.is_variable(name) or any(name in m.rules for m in self.file.modules_for(name)))

    def is_session_name(self, name: str) -> bool:
        return name in self.file.predefined and self.rule is self.file.module.main

    def check_reserved(self, name: str, span: Span) -> None:
        if name == "while":
            self.refuse("`while` is reserved, and cannot be a name.", span, "Choose another name.")

    def resolve(self, node: nodes.Name, hint: str | None = None) -> Expression:
        """Resolves a name: as a local, a predefined name, a definition, or else a variable of the caller's.

        `hint` is for the error if the name is unknown.
        """
        name, span, file = node.name, node.span, self.file
        self.check_reserved(name, span)
        if local := self.locals.get(name):
            if type(local) is ir.Force:
                return self.force(span, self._reread(local.operand, node))
            return self._reread(local, node)
        given = file.predefined.get(name)
        if given and (self.role == "program" or (given.constant and not file.may_be_constant(name))):
            return self.call(span, given.rule) if given.rule else Const(span, given.value)
        if name not in file.module.rules and file.may_be_constant(name):
            is_checked_later = self.role == "constant" and not self._is_stored_rule
            rule = lower_constant(file, name, None if self.role == "program" or is_checked_later else span)
            if self.role == "program":
                lower_waiting_rules(file)
            # A program gets here if it reads the name before the name's `let`. The name then means the
            # caller's variable, unless the `let` is a constant.
            if self.role != "program" or not (rule.rolls or rule.reads_inputs or rule.recursive):
                return self._read_constant(rule, span)
        for module in file.modules_for(name):
            if found := self.definition(module, name, span):
                return found
        if name in ("None", "null"):
            hint = 'No value stands for nothing. Use `false`, `0`, `""` or `[]`.'
        if name in self.ended:
            hint = (
                f"Its `let` ended with its block. Write `let {name} = ...` before the block, and assign it."
            )
        # In a ruleset, a `rule` value is a rule like any other, so it reads only declared inputs.
        is_rule = self.role in ("rule", "example") or (self._is_stored_rule and file.is_ruleset)
        if (self.loops_open or is_rule) and (error := jump_error(node)):
            return self.failed(error)
        if is_rule:
            return self.failed(self._unknown_name_error(node, hint))
        self.rule.reads_inputs = True
        return ir.Input(span, name, _failing_default(node, hint) if hint else None)

    def _reread(self, local: Expression, node: nodes.Node) -> Expression:
        """A copy of the node that reads a local name, with the span of this use. A stale name is an error."""
        if local in self.stale:
            raise stale_error(self.stale[local])
        if type(local) is Const:
            return Const(node.span, local.value)
        assert type(local) is ir.Local
        return ir.Local(node.span, local.slot, local.kind)

    def definition(self, module: Module, name: str, span: Span) -> Expression | None:
        """The node that reads one of a module's definitions, or `None` if it has no such name."""
        if name in module.constants and module is not self.file.module:
            return self._read_constant(module.constants[name], span)
        if name in module.rules:
            self.file.charge(len(module.rules[name].parameters), span)
            return self.call(span, module.rules[name])
        if name in module.inputs:
            self.rule.reads_inputs = True
            if default := module.inputs[name]:
                self.rule.calls(default)
            return ir.Input(span, name, default)
        if name in module.uses:
            hint = f"Name one of its rules: `{name}.rule(...)`."
            raise CheckError(f"{quote(name)} is a ruleset, not a value.", span, hint, code="wrong_kind")
        return None

    def _read_constant(self, rule: ir.Procedure, span: Span) -> Expression:
        return Const(span, rule.body.value) if type(rule.body) is Const else self.call(span, rule)

    def prefix_hint(self, name: str) -> str | None:
        """The hint for a name that a used ruleset defines."""
        for module in self.file.modules_for(name):
            for prefix, used in module.uses.items():
                if (name in used.rules or name in used.constants) and not name.startswith("_"):
                    return f"A ruleset's names keep its name in front: `{prefix}.{name}`."
        return None

    def _unknown_name_error(self, node: nodes.Name, hint: str | None) -> CheckError:
        name, file = node.name, self.file
        if name in file.rebound or name in file.predefined:
            why = "it is assigned, or bound more than once" if name in file.rebound else "it was rolled"
            message = f"{quote(name)} is not a constant: {why}."
            return CheckError(message, node.span, "Pass it as an argument.", code="unknown_name")
        defined = [names for m in file.modules_for(name) for names in (m.rules, m.inputs, m.constants)]
        hint = hint or self.prefix_hint(name) or notation_hint(name)
        hint = hint or file.suggest(name, self.locals, [*filter(file.may_be_constant, file.lets)], *defined)
        if hint is None and (name in FUNCTIONS or name in ir.OddsQuery.WORDS):
            hint = f"Call it with parentheses: `{name}(...)`."
        if hint is None and name in file.ruleset_names:
            hint = f"Call a ruleset's rule with parentheses, or write `use {name}` first."
        hint = hint or f"Make it a parameter, or declare `input {name}` to take it from the caller."
        return CheckError(f"The name {quote(name)} is not known here.", node.span, hint, code="unknown_name")

    # Refusing.

    def refuse(self, message: str, span: Span, hint: str | None) -> None:
        """Refuses a misleading form: one that would roll, but almost surely not as its writer meant.

        The first edition allowed such forms, and a file may date from then. So in a file, only the rule that
        holds the form fails, when it is called.
        """
        file, error = self.file, CheckError(message, span, hint, code="ambiguous")
        is_typed = span.source is file.module.script.span.source and not span.source.path

        def fail_when_called() -> None:
            if self.rule.body and not self._fails_when_called:
                failure = self.bind(ir.Apply(span, misleading_form(error), (), "number"))
                self.rule.body = ir.Block(self.rule.body.span, [failure], self.rule.body)
                self._fails_when_called = True

        if file.errors is None and (file.is_ruleset or (self.role != "program" and not is_typed)):
            file.later_checks.append(fail_when_called)
        elif file.errors is not None or not is_first_edition():
            file.report(error)


def _failing_default(node: nodes.Name, hint: str) -> ir.Procedure:
    """An input's default that raises the error for a missing variable, with the checker's hint."""
    rule = ir.Procedure(node.name, node.span)
    failure = not_supplied(node.name, f"{hint} Or supply it as a variable.")
    rule.body, rule.height = ir.Apply(node.span, failure, (), "nothing"), 1
    return rule


def rolled_parts(node: nodes.Node) -> list[nodes.Node]:
    """The fields and members, at any depth of a written record or list, that may roll."""
    found = []
    for part in nodes.children(node) if isinstance(node, (nodes.Record, nodes.List)) else ():
        part = part.value if type(part) is nodes.Item else part
        if isinstance(part, (nodes.Record, nodes.List)):
            found += rolled_parts(part)
        elif may_roll(part):
            found.append(part)
    return found


def may_roll(node: nodes.Node) -> bool:
    rolls = isinstance(node, (nodes.Dice, nodes.RollAndKeep, nodes.Call))
    return rolls or (type(node) is not nodes.RuleValue and any(map(may_roll, nodes.children(node))))


def _require_constant(file: FileScope, let: nodes.Let, used_at: Span) -> None:
    rule, name = file.module.constants[let.name], quote(let.name)
    if rule.recursive:
        file.report(CheckError(f"{name} is defined in terms of itself.", used_at))
    elif rule.rolls or rule.reads_inputs:
        need = "dice or a choice" if rule.rolls else "an input"
        advice = f"Pass it as an argument, or write `rule {rule.name} = ...`."
        if rule.rolls and (parts := rolled_parts(let.value)):
            advice = (
                f"To roll at each use, write `rule {parts[0].span.excerpt(40)}` there, and call it with `()`."
            )
        hint = f"Rules and other files see only constants. {advice}"
        file.report(CheckError(f"{name} is not a constant: it needs {need}.", used_at, hint))
