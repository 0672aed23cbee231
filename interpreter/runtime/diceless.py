"""Evaluates an expression without its dice, for the function `without_dice`.

A die counts as 0, and arithmetic goes on with that 0. Any other value that depends on a die, such as a branch
that the die decides or a member that it picks, counts as 0 too.
"""

from collections import deque
from collections.abc import Callable, Sequence

from .. import ir
from ..builtins.registry import Operation
from ..builtins.structures import LIST, MEMBERS, REPLACE, MakeRule
from ..errors import RollError
from ..values import Number, Record, Rolled, RuleValue, Value, as_number
from .compile import Compiler
from .state import Evaluate, Frame, Run, holds_at
from .trampoline import drive, driven

_ARITHMETIC = {"+", "-", "*", "sum", "min", "max", "abs", "floor", "ceil", "round"}
_MOVING = {"field", "index", "replace", "at", "get", "keys", "len"}


class _DiceDependent(Rolled):
    """A value that depends on dice. Its `total` is the part that does not."""

    def __init__(self, total: Number) -> None:
        self.total = total

    def worths(self) -> Sequence[Value]:
        return (self,)

    def length(self) -> int:
        return 1


_DIE = _DiceDependent(0)


def value_without_dice(run: Run, argument: RuleValue) -> Value:
    log, run.log = run.log, deque(maxlen=0)  # nothing is rolled, so the trace shows nothing
    try:
        return _plain(_evaluate(run, argument))
    finally:
        run.log = log


def _evaluate(run: Run, rule: RuleValue) -> Value:
    body, frame, cost = _Diceless.for_call(rule.procedure)
    run.charge(cost)
    return drive(body([*rule.captured, *frame[len(rule.captured) :]], run))


def _plain(value: Value) -> Value:
    if type(value) is tuple:
        return tuple(map(_plain, value))
    if type(value) is Record:
        return Record((name, _plain(field)) for name, field in value.items())
    if type(value) is RuleValue:
        return RuleValue(value.procedure, _plain(value.captured))
    return value.total if type(value) is _DiceDependent else value


def _has_dice(value: Value) -> bool:
    if type(value) in (tuple, Record):
        return any(map(_has_dice, value.values() if type(value) is Record else value))
    return type(value) is _DiceDependent


def _only_moves(operation: Operation, values: Sequence[Value]) -> bool:
    """Whether the operation only puts values into a list, record or rule, or takes them from fixed places."""
    if (
        operation is LIST
        or (operation is MEMBERS and type(values[0]) is tuple)
        or type(operation) is MakeRule
    ):
        return True
    if operation.name == "+":
        return all([type(value) is tuple for value in values])
    places = values[1:2] if operation is REPLACE else values[1:]
    return operation.name in _MOVING and type(values[0]) in (tuple, Record) and not _has_dice(tuple(places))


def _meeting_point(run: Run, node: ir.Expression) -> ir.BasicBlock | None:
    """Where all the paths from a statement's `if` meet again (its immediate post-dominator)."""

    def targets(node: ir.Expression) -> set[ir.BasicBlock]:
        return {tail.target for tail in ir.tails(node) if type(tail) is ir.Jump}

    ahead, passed = targets(node), set()
    while len(ahead) > 1:
        blocks = next(iter(ahead)).flow.blocks
        run.charge(len(blocks))
        passed.add(first := next(block for block in blocks if block in ahead))
        ahead = (ahead | targets(first.body)) - passed
    return next(iter(ahead), None)


class _Diceless(Compiler):
    def compile(self, node: ir.Expression) -> Evaluate:
        match node:
            case ir.Force():
                operand = driven(self.compile(node.operand))
                return lambda frame, run: (
                    _evaluate(run, rule) if type(rule := operand(frame, run)) is RuleValue else _DIE
                )
            case ir.DiceTerm() | ir.Modify() | ir.Choose():
                return lambda frame, run: _DIE
            case ir.Repeat(word="best_of" | "worst_of"):
                return self.compile(node.attempt)
        return super().compile(node)

    def as_number(self, node: ir.Expression) -> Evaluate:
        return self.compile(node)

    def code(self, node: ir.Apply) -> Callable[..., Value]:
        operation = node.operation

        def apply(run: Run, *values: Value) -> Value:
            if operation.draws:
                return _DIE
            if _only_moves(operation, values) or not _has_dice(values):
                return operation.run(run, *values)
            try:
                fixed = as_number(operation.run(run, *values)) if operation.name in _ARITHMETIC else 0
            except RollError:  # such as a division by a die, which fails only because the die counts as 0
                fixed = 0
            return _DiceDependent(fixed or 0)

        return apply

    def conditional(self, node: ir.If) -> Evaluate:
        branches = [(test, driven(self.compile(test)), self.compile(then)) for test, then in node.branches]
        otherwise = self.compile(node.otherwise)

        def evaluate(frame: Frame, run: Run) -> Value:
            for test, condition, then in branches:
                if _has_dice(verdict := condition(frame, run)):
                    after = _meeting_point(run, node)
                    for slot in after.parameters if after else ():  # the names that the die may change
                        frame[slot] = _DIE
                    return after or _DIE
                if holds_at(verdict, test):
                    return then(frame, run)
            return otherwise(frame, run)

        return evaluate
