"""Lowers programs, rules and blocks, with the statements in them, to basic blocks in SSA form."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from .. import ir
from ..builtins import structures
from ..builtins.functions import FUNCTIONS
from ..builtins.operators import COMPARISONS, Comparison
from ..builtins.structures import INDEX, REPLACE
from ..errors import CheckError, DiceError, quote
from ..ir import Const, Expression
from ..source import Span
from ..syntax import nodes
from ..values import TRUE
from .expressions import lower_arithmetic, lower_failure, lower_match
from .guards import check_looped
from .scope import Scope, jump_error, lowers, stale_error


@lowers(nodes.Script)
def _program(scope: Scope, script: nodes.Script) -> Expression:
    module = scope.file.module
    statements = [node for node in script.statements if type(node) not in nodes.DECLARATIONS]
    module.has_value = bool(statements) and not nodes.is_statement(statements[-1])
    if session := scope.file.predefined:  # a `let` of the session that is assigned here becomes a local name
        for name in nodes.assigned_names(script):
            if name in session and not session[name].rule:
                scope.define(name, Const(script.span, session[name].value))
    if len(statements) == 1 and module.has_value:  # most programs are one expression, and need no block
        last = body = scope.attempt(statements[0])
    else:
        last = body = _statements(scope, statements, script.span, module.let_slots)
    while isinstance(last, (ir.Block, ir.Choose, ir.Flow)):
        last = ir.children(last)[-1]
    if type(last) is ir.Apply and type(last.operation) is Comparison:
        last.closing = module.ends_in_comparison = True
    return body


@lowers(nodes.Rule)
def _rule(scope: Scope, node: nodes.Rule) -> Expression:
    scope.rule.size = len(node.parameters)
    for slot, parameter in enumerate(node.parameters):
        if (name := parameter.name) in scope.locals:
            scope.file.report(CheckError(f"There are two parameters named {quote(name)}.", parameter.span))
        if parameter.default:
            lower = Scope.delayed if parameter.rolls else Scope.lower
            scope.rule.defaults[slot] = scope.attempt(parameter.default, lower)
        reader = ir.Local(parameter.span, slot, None)
        scope.define(name, ir.Force(parameter.span, reader) if parameter.rolls else reader)
    return scope.attempt(node.body)


@lowers(nodes.Group, nodes.Block)
def _block(scope: Scope, node: nodes.Group | nodes.Block) -> Expression:
    has_value = bool(node.statements) and not nodes.is_statement(node.statements[-1])
    if type(node) is nodes.Group and len(node.statements) == 1 and has_value:
        return scope.lower(node.statements[0])
    is_example = scope.role == "example" and not scope.rule.written and node.span.end == scope.rule.span.end
    if is_example and not _expects(node):
        raise CheckError("This example expects nothing, so it cannot fail.", node.span, "Add an `expect`.")
    if is_example and has_value:
        hint = "Did you mean to `expect` it?"
        raise CheckError("This value would be lost.", node.statements[-1].span, hint)
    lowered = _statements(scope, node.statements, node.span, {})
    # `_choose` has its own error for a block that has a choice but no value.
    if not (has_value or is_example or nodes.Choose in map(type, node.statements)):
        raise CheckError("This block gives no value.", node.span, "End it with an expression.")
    return lowered


@lowers(nodes.Assignment, nodes.Say)
def _statement_for_a_value(scope: Scope, node: nodes.Node) -> Expression:
    hint = "Put it in a block that ends in a value, or give no branch a value."
    raise CheckError("This statement stands where a value is needed.", node.span, hint)


def _expects(node: nodes.Node) -> bool:
    """Whether an `expect` is inside the node. It usually comes last, so the search starts there."""
    return type(node) is nodes.Expect or any(map(_expects, [*nodes.children(node)][::-1]))


def _statements(
    scope: Scope, statements: Sequence[nodes.Node], span: Span, slots: dict[str, int]
) -> Expression:
    """Lowers a block whose value is used, or a program. Its names are entered in `slots`."""
    has_value = bool(statements) and not nodes.is_statement(statements[-1])
    outer, builder = dict(scope.locals), _FlowBuilder(scope, span, slots, has_value)
    scope.file.charge(len(outer) >> 2, span)
    with scope.block():
        builder.run(statements[:-1] if has_value else statements)
        lowered = builder.finish(scope.attempt(statements[-1]) if has_value else Const(span, 0))
    # The new slots of outer names end with this block, so those names cannot be read again.
    for name, reader in outer.items():
        if scope.locals[name] is not reader:
            if scope.is_session_name(name) and slots is not scope.file.module.let_slots:
                raise stale_error(span)  # a later entry may read it
            scope.locals[name], scope.stale[reader] = reader, span
    return lowered


_Instruction = ir.Let | ir.Say | ir.Choose


class _Join(NamedTuple):
    """A basic block where paths meet, and the names that are its parameters."""

    block: ir.BasicBlock
    names: list[str]


class _FlowBuilder:
    """Lowers the statements of one block to basic blocks, which become a `Flow` if there are several.

    `_instructions` belong to the basic block that is being built. A choice's `rest` holds the block's later
    instructions and its closing jump, so best play optimizes the value of the whole flow.
    """

    def __init__(self, scope: Scope, span: Span, slots: dict[str, int], has_value: bool) -> None:
        self._scope, self._span, self._slots, self._has_value = scope, span, slots, has_value
        self._blocks = [ir.BasicBlock()]
        self._current, self._instructions = self._blocks[0], list[_Instruction]()
        self._exits: list[_Join] = []  # where `break` goes, for each loop that is open
        self._outer_names: Collection[str] = ()  # the names from outside the innermost loop or branch
        self._depth = 0  # how many loops and branches are open
        self._loops = False
        self._stale_slots: dict[int, Span] = {}  # the parameters that a stale name is passed to

    def finish(self, result: Expression) -> Expression:
        self._end(result)
        if len(self._blocks) == 1:
            return self._blocks[0].body
        self._scope.rule.loops |= self._loops
        # This pays for liveness analysis: a set of slots for each block, and searches through every block.
        count = len(self._blocks)
        self._scope.file.charge(count * (len(self._scope.locals) + (count >> 2)), self._span)
        return ir.Flow(self._span, self._blocks, self._loops)

    def run(self, statements: Sequence[nodes.Node]) -> None:
        for node in statements:
            try:
                self._statement(node)
            except DiceError as error:
                self._scope.failed(error.at(node.span))

    def _statement(self, node: nodes.Node) -> None:
        scope = self._scope
        match node:
            case nodes.Let():
                value = scope.attempt(node.value)
                self._check_new_name(node)
                reader = self._bind(value, node.name)
                scope.define(node.name, value if type(value) is Const else reader)
                self._note(node.name, reader.slot)
            case nodes.Assignment():
                self._assign(node)
            case nodes.If() | nodes.Match():
                self._branch_statement(node)
            case nodes.While() | nodes.For():
                self._loop(node)
            case nodes.Choose():
                self._choose(node)
            case nodes.Say():
                test = scope.attempt(node.condition, Scope.condition) if node.condition else None
                line = _spoken(scope, node.line, test := test or Const(node.span, TRUE))
                self._instructions.append(
                    ir.Say(scope.new_slot(), line, test, node.span, scope.loops_open > 0)
                )
            case nodes.Require() | nodes.Expect():  # run only for its effect, so its slot has no name
                self._bind(scope.attempt(node))
            case nodes.RequireEach():
                for name in node.names:
                    self._bind(scope.attempt(name, partial(_require_one, statement=node)))
            case _ if isinstance(node, nodes.DECLARATIONS):
                word = type(node).__name__.lower()
                message = f"`{word}` can stand only at the top of a text or file, outside any brackets."
                raise CheckError(message, node.span)
            case nodes.Name() if error := jump_error(node):
                raise error
            case _:
                if (value := scope.lower(node)).kind != "nothing":
                    raise _lost_value_error(scope, node, in_branch=self._depth > 0)
                self._bind(value)

    def _assign(self, node: nodes.Assignment) -> None:
        """Reads down the target's fields and indexes, and then builds each container anew on the way up."""
        scope, root, adds = self._scope, node.target, node.operator != "="
        parts: list[nodes.Field | nodes.Index] = []
        while isinstance(root, (nodes.Field, nodes.Index)):
            parts.insert(0, root)
            root = root.owner
        assert isinstance(root, nodes.Name)
        if not _is_assignable(scope, root.name):
            raise _unassignable_error(scope, root)
        keys = [
            Const(p.span, p.name) if isinstance(p, nodes.Field) else self._bind(scope.lower(p.index))
            for p in parts
        ]
        owners = [scope.resolve(root)] if parts or adds else []
        for part, key in zip(parts if adds else parts[:-1], keys, strict=False):
            get, index = (structures.FieldOf(part.name), []) if type(part) is nodes.Field else (INDEX, [key])
            owners.append(self._bind(ir.Apply(part.span, get, [owners[-1], *index], None)))
        value = scope.lower(node.value)
        if parts:
            # The root is read again, so this raises an error if lowering the value has made it stale.
            scope.resolve(root)
        if adds:
            value = lower_arithmetic(scope, node.span, (node.operator[0],), [owners.pop(), value])
        reader = self._bind(value, node.target.span.excerpt())
        for part, owner, key in reversed(list(zip(parts, owners, keys, strict=True))):
            reader = self._bind(ir.Apply(part.span, REPLACE, [owner, key, reader], None))
        scope.locals[root.name] = reader
        self._note(root.name, reader.slot)

    def _choose(self, node: nodes.Choose) -> None:
        """Adds a choice to the instructions. Its `rest` is filled in when the basic block ends."""
        scope = self._scope
        if not self._has_value:
            hint = "End the block or text with the value that it is played for."
            raise CheckError("This choice is played for nothing.", node.span, hint)
        self._check_new_name(node)
        options = scope.lower(node.options)
        if type(options) is Const:
            scope.constant_fold(node.options.span, [node.options], structures.options_of, options.value)
        question = _spoken(scope, node.question) if node.question else None
        scope.rule.rolls = True
        choice = ir.Choose(node.span, scope.define_member(node.name, node.span, options), options, options)
        choice.name, choice.question, choice.lowest = node.name, question, node.end == "lowest"
        choice.goal, choice.bare = node.goal, not node.end
        self._instructions.append(choice)
        scope.record(node, options)
        self._note(node.name, choice.slot)

    def _bind(self, value: Expression, name: str | None = None) -> ir.Local:
        self._instructions.append(let := self._scope.bind(value, name))
        return self._scope.read(let)

    def _note(self, name: str, slot: int) -> None:
        """Records the slot that a name has when the block ends."""
        if not self._depth:
            self._slots[name] = slot

    def _check_new_name(self, node: nodes.Let | nodes.Choose) -> None:
        scope, name = self._scope, node.name
        scope.check_reserved(name, node.span)
        if name in self._outer_names or (self._depth and scope.is_session_name(name)):
            message = f"This would hide the outer {quote(name)}, and leave it as it was."
            hint = f"To change it, write `{name} = ...`. For a new value, choose another name."
            if type(node) is nodes.Choose or (name in scope.locals and not _is_assignable(scope, name)):
                hint = "Give it another name."
            scope.failed(CheckError(message, node.span, hint))

    def _branch_statement(self, node: nodes.If | nodes.Match) -> None:
        scope, after = self._scope, self._join(node)
        if isinstance(node, nodes.Match):
            ending = lower_match(scope, node, partial(self._path, then=after), structures.NO_STATEMENT_ARM)
            scope.record(node, ending)
        else:
            branches: list[tuple[Expression, Expression]] = []
            otherwise: nodes.Node | None = node
            while type(otherwise) is nodes.If:
                test = otherwise.condition
                condition = scope.branch(test, Scope.condition) if branches else scope.condition(test)
                branches.append((condition, self._path(otherwise.then, after)))
                otherwise = otherwise.otherwise
            ending = ir.If(node.span, branches, self._path(otherwise, after))
        self._end(ending)
        self._enter(after)

    def _loop(self, node: nodes.While | nodes.For) -> None:
        scope, span, self._loops = self._scope, node.span, True
        head, opening = self._join(node), None
        after = self._join(node, head.names)
        head.block.exit, head.block.counts = after.block, isinstance(node, nodes.For)
        with scope.block():
            if isinstance(node, nodes.For):
                source = check_looped(scope, node.source, scope.lower(node.source))
                items = self._bind(ir.Apply(node.source.span, structures.MEMBERS, [source], "list"))
                count = self._bind(ir.Apply(span.to(node.source.span), FUNCTIONS["len"], [items], "number"))
                # The loop keeps its index in a counter, whose name no program can spell.
                scope.define(counter := f"for {scope.rule.size}", Const(span, 0))
                head.names.append(counter)
                head.block.parameters += (scope.new_slot(),)
                opening = partial(self._next_member, node, source.kind, items, counter)
            self._end(self._jump(head, span))
            self._enter(head)
            around, self._span = self._span, span  # so that running out of steps points at the loop
            self._exits.append(after)
            scope.loops_open += 1
            try:
                if isinstance(node, nodes.While):
                    condition = scope.repeated(node.condition, Scope.condition)
                else:
                    condition = ir.Apply(span, COMPARISONS["<"], [scope.locals[counter], count], "truth")
                body = self._path(node.body, head, opening)
                self._end(ir.If(span, [(condition, body)], self._jump(after, span)))
            finally:
                self._span = around
                self._exits.pop()
                scope.loops_open -= 1
        for slot in head.block.parameters:
            if slot in self._stale_slots:
                raise stale_error(self._stale_slots[slot])
        self._enter(after)

    def _next_member(self, node: nodes.For, kind: str | None, items: Expression, counter: str) -> None:
        scope, span = self._scope, node.span.to(node.source.span)
        place = self._bind(lower_arithmetic(scope, span, ("+",), [scope.locals[counter], Const(span, 1)]))
        member = ir.Apply(span, FUNCTIONS["at"], [items, place], "number" if kind == "dice" else None)
        scope.locals[counter] = place
        scope.define(node.name, reader := self._bind(member))
        hint = f"For a copy that can change, write `let {node.name} = {node.name}`."
        if type(nodes.root_of(node.source)) is nodes.Name:
            xs = node.source.span.excerpt(40)
            hint = f"To change the list, go by place: `for i in 1..len({xs}) {{ {xs}[i] = ... }}`. {hint}"
        scope.fixed[reader] = "is only a copy of a member of the list", hint

    def _path(
        self, node: nodes.Node | None, then: _Join, opening: Callable[[], None] | None = None
    ) -> Expression:
        """Lowers a branch or a loop's body, up to its jump to `then`. Afterwards the names are as before."""
        scope, span = self._scope, node.span if node else self._span
        is_empty = type(node) is nodes.Record and not node.entries  # `else {}`
        statements = [node] if node and not is_empty else []
        if isinstance(node, (nodes.Block, nodes.Group)):
            statements = list(node.statements)
        if statements and self._exits and nodes.is_break(statements[-1]):
            then, _ = self._exits[-1], statements.pop()
        around = self._current, self._instructions, self._outer_names, scope.locals, scope.stale
        start = self._current = ir.BasicBlock()
        self._instructions, self._outer_names = [], scope.locals
        scope.locals, scope.stale = dict(scope.locals), dict(scope.stale)
        scope.file.charge(len(scope.locals) + len(scope.stale) >> 2, span)
        self._depth += 1
        scope.branches_open += 1
        try:
            with scope.block():
                if opening:
                    opening()
                self.run(statements)
            scope.ended.update([node.name for node in statements if type(node) is nodes.Let])
            self._end(self._jump(then, span))
            return start.body
        finally:
            self._current, self._instructions, self._outer_names, scope.locals, scope.stale = around
            self._depth -= 1
            scope.branches_open -= 1

    def _join(self, statement: nodes.Node, assigned: Collection[str] | None = None) -> _Join:
        """A new basic block, with a parameter for each name that the statement may assign."""
        scope = self._scope
        scope.file.charge(statement.span.end - statement.span.start >> 3, statement.span)
        hidden = statement.name if type(statement) is nodes.For else None
        assigned = nodes.assigned_names(statement) if assigned is None else assigned
        names = [name for name in sorted(assigned) if name != hidden and _is_assignable(scope, name)]
        return _Join(ir.BasicBlock(tuple([scope.new_slot() for _ in names])), names)

    def _jump(self, join: _Join, span: Span) -> Expression:
        scope = self._scope
        readers = [scope.locals[name] for name in join.names]
        scope.file.charge(4 * len(readers), span)
        for slot, reader in zip(join.block.parameters, readers, strict=True):
            if reader in scope.stale:
                self._stale_slots[slot] = scope.stale[reader]
        return ir.Jump(span, join.block, readers)

    def _enter(self, join: _Join) -> None:
        scope = self._scope
        self._blocks.append(join.block)
        self._current, self._instructions = join.block, []
        for name, slot in zip(join.names, join.block.parameters, strict=True):
            reader = scope.locals[name] = ir.Local(self._span, slot, None)
            if slot in self._stale_slots:
                scope.stale[reader] = self._stale_slots[slot]
            if name.isidentifier():
                self._note(name, slot)

    def _end(self, result: Expression) -> None:
        """Ends the current basic block, with `result` as its final expression."""
        lets: list[ir.Let] = []
        says: list[ir.Say] = []
        for instruction in [*reversed(self._instructions), None]:
            if isinstance(instruction, ir.Let):
                lets.append(instruction)
            elif isinstance(instruction, ir.Say):
                says.append(instruction)
            else:
                value = result
                result = ir.Block(self._span, lets[::-1], result, says[::-1]) if lets or says else result
                lets, says = [], []
                if instruction:
                    instruction.bare = (
                        instruction.bare and type(value) is ir.Local and value.slot == instruction.slot
                    )
                    instruction.rest, instruction.kind, result = result, result.kind, instruction
        self._current.body = result


def _is_assignable(scope: Scope, name: str) -> bool:
    local = scope.locals.get(name)
    return not (local is None or type(local) is ir.Force or local in scope.fixed)


def _unassignable_error(scope: Scope, root: nodes.Name) -> CheckError:
    name, why, hint = root.name, "is no `let` or parameter of this rule or text", None
    if local := scope.locals.get(name):
        why, hint = scope.fixed.get(local, ("is a `roll` parameter", None))
    elif scope.is_unknown(name):
        hint = f"For a new name, write `let {name} = ...`; for a caller's variable, `let {name} = {name}` "
        hint += "first. To compare, write `==`."
    hint = hint or f"Make a copy that can change: `let {name} = {name}`."
    return CheckError(f"{quote(name)} cannot be assigned: it {why}.", root.span, hint)


def _lost_value_error(scope: Scope, node: nodes.Node, *, in_branch: bool) -> CheckError:
    hint = "Give it a name with `let`, or assign it, as in `total += ...`."
    given = node.arguments[0].value if type(node) is nodes.Call and node.arguments else node
    root = nodes.root_of(given)
    if given is not node and type(root) is nodes.Name and root.name in scope.locals:
        meant = f"{given.span.excerpt(30)} = {node.span.excerpt(60)}"
        hint = f"A call never changes its argument. To keep what it gives, write `{meant}`, or use `let`."
    elif in_branch:
        hint += " An `if` gives a value only if it has an `else`, and each branch gives one."
    return CheckError("This value would be lost.", node.span, hint)


def _spoken(scope: Scope, node: nodes.Node, condition: Expression | None = None) -> Expression:
    """Lowers the line of a `say`, or the question of a `choose`. Neither may roll."""
    line = scope.attempt(node, Scope.branch)

    def check() -> None:
        if (ir.effects(line) | ir.effects(condition or line)) & ir.ROLLS:
            scope.file.report(CheckError(structures.SAY_ROLLS, node.span, structures.SAY_ROLLS_HINT))

    scope.file.later_checks.append(check)
    return line if line.kind == "text" else scope.apply(line.span, structures.FILL, [line])


def _requirement(scope: Scope, span: Span, condition: Expression, message: Expression) -> Expression:
    failure = lower_failure(scope, condition.span, condition, message)
    return ir.If(span, [(condition, Const(span, 0))], failure)


@lowers(nodes.Require)
def _require(scope: Scope, node: nodes.Require) -> Expression:
    condition = scope.condition(node.condition)
    fallback = f"This requirement is not met: {node.condition.span.excerpt()}"
    message = scope.branch(node.message) if node.message else Const(node.span, fallback)
    return _requirement(scope, node.span, condition, message)


def _require_one(scope: Scope, name: nodes.Node, statement: nodes.RequireEach) -> Expression:
    """Lowers one name of `require check for a, b`. The error's message is built from the doc of `check`."""
    check, span = statement.check, name.span
    if not isinstance(check, (nodes.Name, nodes.Field)):
        hint = "Write `rule positive(n) = n > 0`, then `require positive for a, b`."
        raise CheckError("Before `for`, `require` takes the name of a rule.", check.span, hint)
    call = scope.condition(nodes.Call(span, check, (nodes.Item(span, None, name),)))
    doc = call.rule.doc.partition("\n")[0].rstrip(".") if type(call) is ir.Call else ""
    wanted = f"be {doc[0].lower()}{doc[1:]}, not" if doc else f"pass {quote(check.span.text)}, but is"
    given = scope.apply(span, structures.QUOTED, [scope.lower(name)])
    pieces = [Const(span, f"{quote(span.text)} must {wanted} "), given, Const(span, ".")]
    return _requirement(scope, statement.span, call, scope.apply(span, structures.FILL, pieces))


@lowers(nodes.Expect)
def _expect(scope: Scope, node: nodes.Expect) -> Expression:
    if scope.role != "example":
        raise CheckError("`expect` can stand only in an `example`.", node.span, "Elsewhere, use `require`.")
    claim = nodes.unwrapped(node.condition)
    if node.within and not (isinstance(claim, nodes.Binary) and claim.operator == "=="):
        raise CheckError("`within` goes with `==`, as in `expect x == 4.2 within 0.01`.", node.span)
    if not isinstance(claim, nodes.Binary) or claim.operator in ("..", "in", "not in"):
        return ir.Apply(claim.span, structures.expectation(None), [scope.condition(claim)], "number")
    sides = [scope.lower(side) for side in (claim.left, claim.right, node.within) if side]
    operation = structures.expectation("within" if node.within else claim.operator)
    return ir.Apply(claim.span, operation, sides, "number")
