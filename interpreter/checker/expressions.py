"""Lowers each kind of expression to `ir`: values and operators, `match`, indexes, calls, and dice."""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain, islice, takewhile
from typing import Any

from .. import ir
from ..builtins import operators, structures
from ..builtins.dice import FATE, PERCENTILE, DieType
from ..builtins.functions import CHECK_SCORED, FUNCTIONS, UNSCORED, UNSCORED_HINT, WITHOUT_DICE
from ..builtins.modifiers import (
    MODIFIERS,
    NO_PLAN,
    ModifierRun,
    Notation,
    Plan,
    Select,
    Term,
    WrittenModifier,
)
from ..builtins.operators import AS_NUMBER, COMPARISONS, NOT, Arms, Predicate
from ..builtins.registry import Builtin, HostFunction, Operation, Reads
from ..builtins.structures import INDEX, SLICE, needs_index, takes_index
from ..edition import is_first_edition
from ..errors import CheckError, quote
from ..ir import Const, Expression
from ..source import Span
from ..syntax import nodes
from ..syntax.vocabulary import MEMBERSHIPS, SHORT_FORMS, notation_hint
from ..values import FALSE, TRUE, kind_of
from . import guards
from .module import Module
from .scope import NUMERIC, Scope, jump_error, known_values, lowers, usage_hint

_FEW_ARMS = 8  # a longer `match` is a binary search, so that the odds of a table are linear in its rows
_SPELLINGS = {"": "==", "-": "..", "+": ">="}  # the operators of the arms `5`, `1-5` and `8+`
_RANGE_TESTS = {"": "..", "in": "..", "not in": "not .."}
_QUERIES = ir.OddsQuery.WORDS
_NO_MODIFIERS = ModifierRun(())
_PLAIN_DIE, _PLAIN_DICE = (Notation(counted, None, None, _NO_MODIFIERS) for counted in (False, True))
_NAMED_DICE = {"%": PERCENTILE, "F": FATE}
_FOREIGN_FUNCTIONS = {  # functions of other languages, each with the hint for a writer who calls it here
    "range": "A range is written `1..3`, and has both its ends.",
    "print": 'To show a line, write `say "..."`.',
    "append": "To add a member, write `xs += [x]`.",
}


# Values and operators.


@lowers(nodes.Truth)
def _truth(scope: Scope, node: nodes.Truth) -> Expression:
    return Const(node.span, TRUE if node.value else FALSE)


@lowers(nodes.Text)
def _text(scope: Scope, node: nodes.Text) -> Expression:
    pieces = [Const(node.span, p) if isinstance(p, str) else scope.lower(p) for p in node.pieces]
    return scope.apply(node.span, structures.FILL, pieces)


@lowers(nodes.List)
def _list(scope: Scope, node: nodes.List) -> Expression:
    return scope.apply(node.span, structures.LIST, list(map(scope.lower, node.items)))


@lowers(nodes.Record)
def _record(scope: Scope, node: nodes.Record) -> Expression:
    fields: dict[str, Expression] = {}
    for entry in node.entries:
        if entry.name in fields:
            raise CheckError(f"This record has two fields named {quote(str(entry.name))}.", entry.span)
        fields[str(entry.name)] = scope.lower(entry.value)
    return scope.apply(node.span, structures.RecordOf(tuple(fields)), list(fields.values()))


@lowers(nodes.Field)
def _field(scope: Scope, node: nodes.Field) -> Expression:
    owner = node.owner
    name = owner.name if isinstance(owner, nodes.Name) and owner.name not in scope.locals else None
    if name and (module := scope.file.used_ruleset(name)):
        found = None if node.name.startswith("_") else scope.definition(module, node.name, node.span)
        return found or scope.failed(_no_member_error(scope, name, node, module))
    record = scope.lower(owner)
    if type(record) is ir.Input:
        return ir.Input(node.span, record.name, record.default, (*record.path, node.name))
    return scope.apply(node.span, structures.FieldOf(node.name), [record])


def _no_member_error(scope: Scope, ruleset: str, node: nodes.Field, module: Module) -> CheckError:
    name, span = quote(node.name), node.span
    if node.name.startswith("_"):
        return CheckError(f"{name} starts with `_`, so it stays in its own file.", span, code="not_found")
    if node.name in module.constants:
        hint = f"After `use {ruleset}`, write `{ruleset}.{node.name}` without parentheses."
        return CheckError(f"{name} is a constant, not a rule.", span, hint, code="wrong_kind")
    public = list(islice((n for n in chain(module.rules, module.constants) if not n.startswith("_")), 500))
    hint = scope.file.suggest(node.name, public) or f"It has {', '.join(map(quote, public[:12])) or 'none'}."
    return CheckError(f"{quote(ruleset)} has no rule {name}.", span, hint, code="not_found")


@lowers(nodes.Comprehension)
def _comprehension(scope: Scope, node: nodes.Comprehension) -> Expression:
    clause, *others = node.clauses
    source, span = scope.lower(clause.source), node.span
    with scope.block():
        slot = scope.define_member(clause.name, span, source)
        condition = scope.repeated(clause.condition, Scope.condition) if clause.condition else None
        item = scope.repeated(nodes.Comprehension(span, node.item, tuple(others)) if others else node.item)
    lowered = ir.Comprehension(span, source, slot, condition, item)
    return ir.Apply(span, structures.CONCATENATE, [lowered], "list") if others else lowered


@lowers(nodes.RuleValue)
def _rule_value(scope: Scope, node: nodes.RuleValue) -> Expression:
    return scope.rule_value(node.body, is_stored=True)


@lowers(nodes.Prefix)
def _prefix(scope: Scope, node: nodes.Prefix) -> Expression:
    if node.operator == "pool":
        return _pool(scope, node)
    if node.operator == "not":
        return scope.apply(node.span, NOT, [scope.condition(node.operand)])
    operand = scope.lower(node.operand)
    if node.operator == "roll" or (node.operator == "+" and operand.kind == "dice"):
        return operand
    return scope.apply(node.span, operators.NEGATE if node.operator == "-" else AS_NUMBER, [operand])


@lowers(nodes.Chain)
def _chain(scope: Scope, node: nodes.Chain) -> Expression:
    if node.operators[0] not in ("and", "or"):
        for operand in node.operands[1:]:
            if type(operand) is not nodes.Number:
                scope.chains.setdefault(operand.span.end, node)
        return lower_arithmetic(scope, node.span, node.operators, list(map(scope.lower, node.operands)))
    (first, *others), span = node.operands, node.span
    tests = [scope.condition(first), *(scope.branch(other, Scope.condition) for other in others)]
    # Each branch has a node of its own, so that a roll can note which operand ended the chain.
    if node.operators[0] == "or":
        return ir.If(span, [(test, Const(span, TRUE)) for test in tests], Const(span, FALSE))
    branches = [(scope.apply(test.span, NOT, [test]), Const(span, FALSE)) for test in tests]
    return ir.If(span, branches, Const(span, TRUE))


def lower_arithmetic(
    scope: Scope, span: Span, signs: tuple[str, ...], operands: list[Expression]
) -> Expression:
    numeric = operands[0].kind in NUMERIC or operands[-1].kind in NUMERIC
    return scope.apply(span, operators.chain(signs), operands, "number" if numeric else None)


@lowers(nodes.Binary)
def _binary(scope: Scope, node: nodes.Binary) -> Expression:
    left = scope.lower(node.left)
    if node.operator in MEMBERSHIPS:
        operator, written = _operator_and_bounds(nodes.Test(node.span, node.operator, (node.right,)))
        bounds = list(map(scope.lower, written))
        if operator.endswith(".."):
            left = guards.check_in_range(scope, node.span, left)
        return _passes(node.span, operator, left, bounds)
    right = scope.lower(node.right)
    if node.operator == "..":
        return scope.apply(node.span, structures.RANGE, [left, right])
    if right.kind == "list" and node.operator in ("==", "!="):
        left = guards.check_equal_to_list(scope, node, left, right)
    if node.operator == "vs":
        return scope.apply(node.span, operators.VERSUS, [left, right])
    # A comparison is never constant-folded, since a result shows both sides of a program's final comparison.
    return ir.Apply(node.span, COMPARISONS[node.operator], [left, right], "truth")


def _operator_and_bounds(test: nodes.Test) -> tuple[str, Sequence[nodes.Node]]:
    """A test's operator and operands. A written range gives just its two ends, so that no list is built."""
    if test.operator in _RANGE_TESTS and (ends := nodes.range_ends(test.values[0])):
        return _RANGE_TESTS[test.operator], ends
    return _SPELLINGS.get(test.operator, test.operator), test.values


def _passes(span: Span, operator: str, subject: Expression, bounds: Sequence[Expression]) -> Expression:
    if operator.startswith("not "):
        return ir.Apply(span, NOT, [_passes(span, operator.removeprefix("not "), subject, bounds)], "truth")
    operation = operators.IN if operator == "in" else operators.ARM_TESTS[operator]
    return ir.Apply(span, operation, [subject, *bounds], "truth")


@lowers(nodes.Repetition)
def _repetition(scope: Scope, node: nodes.Repetition) -> Expression:
    count = scope.lower(node.count)
    if type(count) is Const:
        scope.constant_fold(node.count.span, [node.count], structures.repetitions, node.word, count.value)
    return ir.Repeat(node.span, node.word, count, scope.repeated(node.operand))


@lowers(nodes.If)
def _if(scope: Scope, node: nodes.If) -> Expression:
    if node.otherwise is None:
        hint = "Add `else` and the value for the other case."
        raise CheckError("The value of this `if` is used, but it has no `else`.", node.span, hint)
    stale: dict[Expression, Span] = {}
    branch = (scope.condition(node.condition), scope.alternative(node.then, stale))
    otherwise = scope.alternative(node.otherwise, stale)
    scope.stale |= stale
    if type(otherwise) is ir.If:
        return ir.If(node.span, [branch, *otherwise.branches], otherwise.otherwise)
    return ir.If(node.span, [branch], otherwise)


@lowers(nodes.Match)
def _match(scope: Scope, node: nodes.Match) -> Expression:
    stale: dict[Expression, Span] = {}
    lowered = lower_match(scope, node, lambda value: scope.alternative(value, stale), structures.NO_ARM)
    scope.stale |= stale
    return lowered


def lower_match(
    scope: Scope, node: nodes.Match, lower_arm: Callable[[nodes.Node], Expression], no_arm: Operation
) -> Expression:
    def lower_test(test: nodes.Test) -> Expression:
        operator, written = _operator_and_bounds(test)
        bounds = list(map(scope.branch, written))
        if (values := known_values(bounds)) and Arms.can_hold(predicate := Predicate(operator, *values)):
            scope.predicates[id(test)] = predicate
        return _passes(test.span, operator, subject, bounds)

    let = scope.bind(scope.lower(node.subject))
    subject, span = scope.read(let), node.span
    branches: list[tuple[Expression, Expression]] = []
    otherwise: Expression = ir.Apply(node.subject.span, no_arm, [subject], "nothing")
    for arm in node.arms:
        if not arm.tests:
            if arm is not node.arms[-1]:
                raise CheckError("No arm after `else` could ever be reached.", arm.span, "Put `else` last.")
            otherwise = lower_arm(arm.value)
            continue
        *first, last = map(lower_test, arm.tests)
        condition = ir.If(arm.span, [(each, Const(span, TRUE)) for each in first], last) if first else last
        branches.append((condition, lower_arm(arm.value)))
    by_arm: Any = ([scope.predicates.get(id(test)) for test in arm.tests] for arm in node.arms if arm.tests)
    table = list(takewhile(all, by_arm))  # the predicates of the leading arms whose tests are all known
    if len(table) <= _FEW_ARMS:
        return ir.Block(span, [let], ir.If(span, branches, otherwise))
    searched, others = branches[: len(table)], branches[len(table) :]
    results = [*(value for _, value in searched), ir.If(span, others, otherwise) if others else otherwise]
    arms, starts = Arms([*chain(*table)]), accumulate(map(len, table), initial=0)
    return ir.Block(span, [let], _binary_search(arms, subject, list(zip(starts, results, strict=True))))


def _binary_search(arms: Arms, subject: Expression, results: Sequence[tuple[int, Expression]]) -> Expression:
    """Picks the result of the arm that passes. Each result comes with the place of its arm's first test."""
    if not (half := len(results) // 2):
        return results[0][1]
    in_first_half = ir.Apply(subject.span, arms.any_before(results[half][0]), [subject], "truth")
    earlier, later = (_binary_search(arms, subject, part) for part in (results[:half], results[half:]))
    return ir.If(subject.span, [(in_first_half, earlier)], later)


# Brackets after a name.


@lowers(nodes.Index)
def _index(scope: Scope, node: nodes.Index) -> Expression:
    """Lowers brackets: as an index after a list, a record or dice, and as a label after a number.

    If the checker does not know the owner's kind, the choice is made at run time.
    """
    owner, span = scope.lower(node.owner), node.span
    names = nodes.mentioned_names(node.index)
    if type(node.index) is not nodes.Name:  # `damage[max]` calls nothing
        names -= FUNCTIONS.keys()
    names_itself = node.text == node.owner.span.text.rpartition(".")[2]  # as in `dex[dex]`
    is_bound = all(map(scope.is_variable, names)) or guards.looks_like_index(scope, node.text)
    is_index = takes_index if is_bound and not names_itself else needs_index
    is_label = owner.kind in ("number", "truth") or (owner.kind == "dice" and is_index is needs_index)
    if is_label or is_first_edition() or node.text.startswith("+"):
        return ir.Label(span, owner, node.text, owner.kind)
    if type(node.index) is nodes.Text or owner.kind == "list" or (owner.kind and is_index is takes_index):
        return _member(scope, node, owner)
    labelled = ir.Label(span, owner, node.text, owner.kind)
    labelled.unless = is_index
    value = scope.read(let := scope.bind(labelled))
    member = scope.branch(node, lambda scope, node: _member(scope, node, value))
    otherwise: Expression = value
    if isinstance(node.index, (nodes.Prefix, nodes.Dice)):  # the writer of `bonus[-1]` meant to subtract
        why = "is a number, so these brackets would be a label, and add nothing."
        otherwise = _failure(span, f"{quote(node.owner.span.text)} {why}")
    test = ir.Apply(span, structures.testing(is_index), [value], "truth")
    return ir.Block(span, [let], ir.If(span, [(test, member)], otherwise))


def _failure(span: Span, message: str) -> Expression:
    return ir.Apply(span, structures.refusal(()), [Const(span, message)], "nothing")


def _member(scope: Scope, node: nodes.Index, owner: Expression) -> Expression:
    """The member or field of `owner` that the brackets name."""
    span, written = node.span, nodes.unwrapped(node.index)
    if unknown := _unreadable_name(scope, node):
        return _failure(span, f"{quote(unknown)} is not known here. A field is read as `r.{unknown}`.")
    if ends := nodes.range_ends(written):
        return scope.apply(span, SLICE, [owner, *map(scope.lower, ends)])
    if type(written) is nodes.Name and scope.origin(owner).kind == "record":
        hint = f"For that field, write `{node.owner.span.excerpt(40)}.{written.name}`."
        index = scope.resolve(written, hint)
    else:
        index = scope.lower(written)
    if type(index) is ir.Input and not (index.default or guards.looks_like_index(scope, node.text)):
        index.may_be_label = True
    # Use `at` for a numeric index, since the odds engine knows which part of a pool `at` reads.
    return scope.apply(span, FUNCTIONS["at"] if index.kind in ("number", "dice") else INDEX, [owner, index])


def _unreadable_name(scope: Scope, node: nodes.Index) -> str | None:
    """Finds a name between the brackets that can never have a value, so that the brackets must be a label."""
    waiting = [node.index]
    for part in waiting:
        if type(part) is nodes.Call and type(part.callee) is nodes.Name:
            name, hosted = part.callee.name, scope.file.context.functions
            if scope.is_unknown(name) and not (name in FUNCTIONS or name in hosted or name in _QUERIES):
                return name
            waiting += part.arguments
        elif type(part) is nodes.Name and scope.role != "program" and scope.is_unknown(part.name):
            return part.name
        elif not isinstance(part, (nodes.Call, nodes.Comprehension, nodes.Group)):
            waiting += nodes.children(part)
    return None


# Calls.


@lowers(nodes.Call)
def _call(scope: Scope, node: nodes.Call) -> Expression:
    callee = node.callee
    if type(callee) is nodes.Name:
        if node.arguments or not scope.is_variable(callee.name):
            return _call_by_name(scope, node, callee.name)
        if all([callee.name not in module.rules for module in scope.file.modules_for(callee.name)]):
            return _call_value(scope, node)
        # A rule and a variable share the name. The variable is meant if it holds a rule.
        return _call_value(scope, node, lambda _: _call_by_name(scope, node, callee.name))
    if (
        type(callee) is nodes.Field
        and type(owner := callee.owner) is nodes.Name
        and _names_ruleset(scope, node, owner, callee.name)
    ):
        module = scope.file.used_ruleset(owner.name) or scope.file.ruleset(owner.name, False, owner.span)
        if callee.name.startswith("_") or callee.name not in module.rules:
            if callee.name in module.constants and scope.file.used_ruleset(owner.name) and not node.arguments:
                return _call_value(scope, node)
            return scope.failed(_no_member_error(scope, owner.name, callee, module))
        return _call_rule(scope, node, module.rules[callee.name], f"{owner.name}.")
    if node.arguments:
        hint = "Write `name(...)` or `ruleset.name(...)`. A `rule` value is called with empty parentheses."
        hint = _FOREIGN_FUNCTIONS.get(callee.name, hint) if type(callee) is nodes.Field else hint
        raise CheckError("Only a named rule or a function takes arguments.", callee.span, hint)
    return _call_value(scope, node)


def _names_ruleset(scope: Scope, node: nodes.Call, owner: nodes.Name, name: str) -> bool:
    """Whether `a.b(...)` calls a ruleset's rule, and not a `rule` value in the field of a record."""
    file = scope.file
    module = file.used_ruleset(owner.name) or file.context.use(owner.name, False, owner.span)
    if scope.is_unknown(owner.name):  # only a program reads the caller's variables without declaring them
        is_sure = bool(module or node.arguments) or scope.role != "program"
        return is_sure or file.near_ruleset(owner.name, name)
    return module is not None and (name in module.rules or not scope.is_variable(owner.name))


def _call_value(
    scope: Scope, node: nodes.Call, otherwise: Callable[[Expression], Expression] | None = None
) -> Expression:
    """Calls a `rule` value. `otherwise` gives the result for a callee that turns out to be no rule."""
    callee, span = scope.lower(node.callee), node.span
    if type(callee) is ir.Force and type(node.callee) is nodes.Name:
        # A `roll` parameter rolls with or without the parentheses.
        return otherwise(callee) if otherwise else callee
    if type(callee) is ir.Input:  # so does a program that the host supplies
        otherwise = otherwise or (lambda rolled: rolled)
    if otherwise is None or callee.kind == "rule":
        return scope.force(span, callee)
    if callee.kind is not None:
        return otherwise(callee)
    value = scope.read(let := scope.bind(callee))
    is_rule = ir.Apply(span, structures.testing(lambda seen: kind_of(seen) == "rule"), [value], "truth")
    return ir.Block(span, [let], ir.If(span, [(is_rule, scope.force(span, value))], otherwise(value)))


def _call_by_name(scope: Scope, node: nodes.Call, name: str) -> Expression:
    """Lowers `name(...)`. The name is sought among rules, the host's functions, and then built-ins."""
    modules, hosted = scope.file.modules_for(name), scope.file.context.functions
    if not node.span.source.translated:  # another tool's `floor` is always the built-in one
        for module in modules:
            if name in module.rules:
                return _call_rule(scope, node, module.rules[name])
        if name in hosted:
            return _call_host(scope, node, name)
    if name in FUNCTIONS:
        return _call_built_in(scope, node, name)
    if name in _QUERIES:
        _check_arity(node, f"{name}(e)", 1, 1)
        rolls, called = scope.rule.rolls, len(scope.rule.rolled_callees)
        operand = scope.lower(node.arguments[0].value)
        scope.rule.rolls = rolls  # the query's dice never fall, so they do not make this a rule that rolls
        del scope.rule.rolled_callees[called:]
        return ir.OddsQuery(node.span, operand, name)
    if error := jump_error(nodes.Name(node.callee.span, name)):
        raise error
    hint = scope.prefix_hint(name) or _FOREIGN_FUNCTIONS.get(name)
    hint = hint or scope.file.suggest(
        name, *(module.rules for module in modules), hosted, FUNCTIONS, _QUERIES
    )
    if not (hint or node.arguments) and scope.role == "program":
        return _call_value(scope, node)  # the caller may supply a program of that name
    if not hint and scope.is_variable(name):
        hint = f"A `rule` value takes no arguments: `{name}()`. For arguments, write `rule {name}(x) = ...`."
    hint = hint or notation_hint(f"{name}6" if name.endswith("d") else name)
    for argument in node.arguments if scope.file.errors is not None else ():
        scope.lower(argument.value)  # to collect its errors too
    message = f"There is no rule or function {quote(name)}."
    return scope.failed(CheckError(message, node.callee.span, hint, code="unknown_name"))


def _call_built_in(scope: Scope, node: nodes.Call, name: str) -> Expression:
    function, kind = _overload(node, FUNCTIONS[name]), None
    if function is WITHOUT_DICE:
        scope.rule.deep = True  # the argument may recurse, like any `roll` argument
        return ir.Apply(node.span, function, [scope.delayed(node.arguments[0].value)], None)
    arguments = [scope.lower(argument.value) for argument in node.arguments]
    if name == "error":
        return lower_failure(scope, node.span, arguments[0], arguments[0])
    if function.draws:
        scope.rule.rolls = True
        scope.rule.shuffles |= name == "shuffle"
        return ir.Apply(node.span, function, arguments, "list" if len(arguments) > 1 else function.gives)
    if function.reads[0] in (Reads.SIFTED, Reads.JOINED):  # these give dice for dice, and a list for a list
        kinds = {part.kind for part in (arguments if function.reads[0] is Reads.JOINED else arguments[:1])}
        kind = "dice" if kinds == {"dice"} else "list" if "list" in kinds else None
    return scope.apply(node.span, function, arguments, kind)


def lower_failure(scope: Scope, span: Span, about: Expression, message: Expression) -> Expression:
    """Builds `error(message)`, which blames the parameters that `about` reads."""
    blamed = tuple([slot for slot in ir.free_slots(about) if slot < len(scope.rule.parameters)])
    return ir.Apply(span, structures.refusal(blamed), [message], "nothing")


def _wrong_arguments(message: str, node: nodes.Node, hint: str | None = None) -> CheckError:
    return CheckError(message, node.span, hint, code="wrong_arguments")


def _arguments(count: int) -> str:
    return "1 argument" if count == 1 else f"{count} arguments"


def _overload(node: nodes.Call, function: Builtin) -> Operation:
    """The function itself, or the variant of it that takes the call's named argument."""
    names = [argument.name for argument in node.arguments] if function.by_name else None
    if not function.by_name or names == [None] * function.fewest:
        _check_arity(node, function.usage, function.fewest, function.most)
        return function
    for name, operation in function.by_name.items():
        if names == [None] * function.fewest + [name]:
            return operation
    usages = [function.usage, *(f"{function.usage[:-1]}, {name} = ...)" for name in function.by_name)]
    hint = f"Write `{'` or `'.join(usages)}`."
    raise _wrong_arguments(f"`{function.name}` cannot take these arguments.", node, hint)


def _check_arity(node: nodes.Call, usage: str, fewest: int, most: int | None) -> None:
    given = len(node.arguments)
    if given < fewest or (most is not None and given > most):
        raise _wrong_arguments(f"`{usage}` cannot take {_arguments(given)}.", node)
    for argument in node.arguments:
        if argument.name:
            message = f"`{usage}` takes its arguments by place, not by name."
            raise _wrong_arguments(message, argument, "To compare, write `==`.")


def _keywords(node: nodes.Call) -> tuple[str, ...]:
    """The names of the named arguments, which must differ and come last."""
    names: dict[str, None] = {}
    for argument in node.arguments:
        if argument.name in names:
            raise _wrong_arguments(f"{quote(str(argument.name))} is given twice.", argument)
        if argument.name:
            names[argument.name] = None
        elif names:
            raise _wrong_arguments("An argument without a name cannot follow one with a name.", argument)
    return tuple(names)


def _call_host(scope: Scope, node: nodes.Call, name: str) -> Expression:
    function = HostFunction(name, scope.file.context.functions[name], _keywords(node), len(node.arguments))
    if mismatch := function.mismatch():
        raise _wrong_arguments(f"These arguments do not fit {quote(name)}: {mismatch}.", node)
    return ir.Apply(node.span, function, [scope.lower(argument.value) for argument in node.arguments], None)


def _call_rule(scope: Scope, node: nodes.Call, rule: ir.Procedure, prefix: str = "") -> Expression:
    _keywords(node)
    # Each call looks at every parameter, so calls of a rule with thousands of them must be bounded.
    scope.file.charge(len(rule.parameters), node.span)
    title, slots = prefix + rule.name, {parameter.name: n for n, parameter in enumerate(rule.parameters)}
    given: dict[int, Expression] = {}
    switches, switch_hint = _find_switches(scope, title, rule, node.arguments)
    for place, argument in enumerate(node.arguments):
        if argument.name and argument.name not in slots:
            hint = scope.file.suggest(argument.name, slots) or usage_hint(rule)
            raise _wrong_arguments(f"{quote(title)} has no parameter {quote(argument.name)}.", argument, hint)
        slot, value = slots[argument.name] if argument.name else place, argument.value
        if slot >= len(rule.parameters):
            message = f"{quote(title)} takes {_arguments(len(rule.parameters))} at most."
            raise _wrong_arguments(message, node, usage_hint(rule))
        if slot in given:
            raise _wrong_arguments(f"{quote(rule.parameters[slot].name)} is given twice.", argument)
        if rule.parameters[slot].rolls:
            given[slot] = scope.delayed(value)
        elif place in switches and type(value) is nodes.Name:
            given[slot] = scope.resolve(value, switch_hint)
        else:
            given[slot] = scope.lower(value)
        if place in switches and not rule.parameters[slot].rolls:
            _check_switch(scope, value, switches[place], rule.parameters[slot].name, switch_hint)
    return scope.call(node.span, rule, given, prefix)


def _find_switches(
    scope: Scope, title: str, rule: ir.Procedure, arguments: Sequence[nodes.Item]
) -> tuple[dict[int, str], str]:
    """Finds arguments such as a bare `advantage` or `adv`, which name a parameter whose default is a truth.

    Returns a map from each such argument's position to the parameter's name, and a hint that shows the
    intended call.
    """
    names = scope.file.switches.get(rule)
    if names is None:  # the rule is another file's, so its defaults are lowered already
        names = [rule.parameters[slot].name for slot, value in rule.defaults.items() if value.kind == "truth"]
    found = {}
    for name in names[:20]:
        for place, item in enumerate(arguments):
            word, value = "" if item.name else _word(item.value), item.value
            is_short = len(word) > 2 and name.startswith(word) and place not in found
            is_short = is_short and type(value) is nodes.Name and scope.is_unknown(value.name)
            if is_short or name.lower() == word:
                found[place] = name
    if not found:
        return found, ""
    meant = [item.span.excerpt(40) for place, item in enumerate(arguments) if place not in found]
    meant += [f"{name} = true" for name in found.values()]
    return found, f"To switch it on, write `{title}({', '.join(meant)})`."


def _check_switch(scope: Scope, value: nodes.Node, meant: str, given_to: str, hint: str) -> None:
    """Refuses an argument that is named like the parameter `meant`, but is in the position of `given_to`."""
    if meant != given_to and meant.lower() == _word(value):
        hint = f"To give it by name, write `{meant} = {value.span.excerpt(40)}`. {hint}"
        scope.refuse(f"By its place, this would be the argument {quote(given_to)}.", value.span, hint)


def _word(argument: nodes.Node) -> str:
    return argument.name.lower() if isinstance(argument, (nodes.Name, nodes.Field)) else ""


# Dice and modifiers.


@lowers(nodes.Dice, nodes.RollAndKeep)
def _dice(
    scope: Scope,
    node: nodes.Dice | nodes.RollAndKeep,
    modifiers: Sequence[nodes.Modifier] = (),
    pooled: bool = False,
) -> Expression:
    scope.rule.rolls = True
    span, listed, die = node.span, None, None
    sides: list[Expression] = []
    values: list[Expression] = []  # the arguments of the modifiers
    written: tuple[WrittenModifier, ...] = ()
    if isinstance(node, nodes.RollAndKeep):
        die, written = DieType(10), (WrittenModifier(MODIFIERS["keep"].shape, highest=True),)
        values = [scope.lower(node.kept)]
    elif isinstance(node.sides, str):
        die = _NAMED_DICE[node.sides]
    elif isinstance(node.sides, tuple):
        sides, listed = _faces(scope, node, node.sides), len(node.sides)
    elif not modifiers and (plain := _plain_dice(node)):
        return plain
    else:
        sides = [scope.lower(node.sides)]
    counts = [scope.lower(node.count)] if node.count else []
    if node.count and type(counts[0]) is not Const:
        counts = [guards.check_count(scope, node, node.count, counts[0], sides if listed is None else [])]
    if modifiers:
        written += _lower_modifiers(scope, modifiers, values)
        span = span.to(modifiers[-1].span)
    run = ModifierRun(written, pooled) if written else _NO_MODIFIERS
    notation, arguments, term = Notation(bool(counts), die, listed, run), counts + sides + values, None
    if (known := known_values(arguments)) is not None:
        term = scope.constant_fold(span, (node, *modifiers), notation.term, scope.file.meter, known)
    lowered = ir.DiceTerm(span, notation, arguments, term, "dice")
    if listed is not None and not run.scores:  # listed faces give dice only if they are numbers
        die, plan = die_and_plan(scope, lowered, (node, *modifiers))
        lowered.kind = "dice" if die and plan and die.shows == "number" else None
    return lowered


def _plain_dice(node: nodes.Dice) -> Expression | None:
    """A shortcut for the many terms like `3d6` and `d20`, in which there is nothing to lower or to check."""
    count, sides = node.count, node.sides
    if type(sides) is not nodes.Number or type(sides.value) is not int or not sides.value:
        return None
    if count is None:
        term = Term(1, DieType(sides.value), NO_PLAN, False)
        return ir.DiceTerm(node.span, _PLAIN_DIE, [Const(sides.span, sides.value)], term, "dice")
    if type(count) is nodes.Number and type(count.value) is int:
        term = Term(count.value, DieType(sides.value), NO_PLAN, True)
        return ir.DiceTerm(node.span, _PLAIN_DICE, (), term, "dice")
    return None


def die_and_plan(
    scope: Scope, node: ir.DiceTerm, written: Sequence[nodes.Node]
) -> tuple[DieType | None, Plan | None]:
    """A term's die and plan, each `None` if unknown. Also checks each of the term's constant values."""
    span, notation, arguments = node.span, node.notation, list(node.arguments)
    if node.term or known_values(arguments) is not None:
        return (node.term.die, node.term.plan) if node.term else (None, None)

    def fold(work: Callable[..., Any], lowered: list[Expression], *first: int) -> Any:
        if (known := known_values(lowered)) is None:
            return None
        numerals = all(part.span.text.strip("-0123456789.") == "" for part in lowered)
        return scope.constant_fold(
            span, () if numerals else written, work, scope.file.meter, [*first, *known]
        )

    end_of_sides = notation.counted + (
        0 if notation.die else 1 if notation.listed is None else notation.listed
    )
    counts, values = arguments[: notation.counted], arguments[end_of_sides:]
    sides = arguments[notation.counted : end_of_sides]
    stand_in_count = [1] if counts else []
    if counts:
        fold(_PLAIN_DICE._replace(die=FATE).term, counts)
    if known_values(sides + values) is not None:
        term = fold(notation.term, sides + values, *stand_in_count)
        return (term.die, term.plan) if term else (None, None)
    bare = fold(notation._replace(modifiers=_NO_MODIFIERS).term, sides, *stand_in_count)
    fold(notation.modifiers.plan, values)
    return bare.die if bare else None, None


def _faces(scope: Scope, node: nodes.Dice, faces: tuple[nodes.Node, ...]) -> list[Expression]:
    words = [face for face in faces if type(face) is nodes.Name and scope.is_unknown(face.name)]
    if len(words) == len(faces) > 1:
        texts = ", ".join(f'"{word.name}"' for word in words[:30])
        count = node.count.span.excerpt(30) if node.count else ""
        hint = f"A text goes in double quotes: `{count}d{{{texts}}}`."
        return [scope.resolve(word, hint) for word in words]
    return list(map(scope.lower, faces))


def _lower_modifiers(
    scope: Scope, modifiers: Sequence[nodes.Modifier], values: list[Expression]
) -> tuple[WrittenModifier, ...]:
    """Describes the modifiers for the back ends, and appends their lowered arguments to `values`."""
    written = []
    for node in modifiers:
        word, end, once = SHORT_FORMS[node.spelling] if node.short else (node.spelling, node.end, node.once)
        shape, operator = MODIFIERS[word].shape, None
        if type(node.argument) is nodes.Test:
            operator, bounds = _operator_and_bounds(node.argument)
            values += map(scope.lower, bounds)
            if operator in MEMBERSHIPS:  # make a list, since dice would otherwise be read as their total
                values[-1] = scope.apply(values[-1].span, structures.MEMBERS, values[-1:])
        elif node.argument or type(shape) is Select:
            values.append(scope.lower(node.argument) if node.argument else Const(node.span, 1))
        highest = type(shape) is Select and (end or shape.default_end) == "highest"
        written.append(WrittenModifier(shape, operator, highest, once))
    return tuple(written)


@lowers(nodes.Modified)
def _modified(scope: Scope, node: nodes.Modified, pooled: bool = False) -> Expression:
    modifiers = [item for item in node.run if type(item) is nodes.Modifier]
    if isinstance(node.operand, (nodes.Dice, nodes.RollAndKeep)):
        lowered = _dice(scope, node.operand, modifiers, pooled)
    elif modifiers:
        lowered = _modify(scope, node, modifiers, pooled)
    else:
        operand = _pooled(scope, node.operand) if pooled else scope.lower(node.operand)
        lowered = guards.check_labelled(scope, node, operand)
    for item in node.run:
        if type(item) is nodes.Label:
            lowered = ir.Label(node.span, lowered, item.text, lowered.kind)
    return lowered


def _modify(scope: Scope, node: nodes.Modified, modifiers: list[nodes.Modifier], pooled: bool) -> Expression:
    """Lowers modifiers on a list, or on dice that were rolled before."""
    operand = guards.check_labelled(scope, node, scope.lower(node.operand))
    operand = guards.check_modifiable(scope, node, operand)
    values: list[Expression] = []
    run = ModifierRun(_lower_modifiers(scope, modifiers, values), pooled)
    scope.rule.rolls |= run.rolls
    return ir.Modify(node.span, operand, run, values)


def _pooled(scope: Scope, node: nodes.Node) -> Expression:
    node = nodes.unwrapped(node)
    if isinstance(node, nodes.Modified):
        return scope.record(node, _modified(scope, node, pooled=True))
    return scope.lower(node)


def _pool(scope: Scope, node: nodes.Prefix) -> Expression:
    """Lowers `pool 6d10 succ>=8 + 2`, in which the 2 is added only if the dice score."""
    body, span = node.operand, node.span
    added = body if type(body) is nodes.Chain and body.operators[0] in "+-" else None
    first = added.operands[0] if added else body
    dice = inner = _pooled(scope, first)
    while type(inner) is ir.Label:
        inner = inner.operand
    if not guards.is_scored(inner):
        if type(inner) is ir.DiceTerm or inner.kind not in (None, "dice"):
            raise CheckError(UNSCORED, first.span, UNSCORED_HINT, code="bad_dice")
        dice = guards.guarded(scope, dice, CHECK_SCORED, first.span)
    if not added:
        return dice
    let = scope.bind(dice)
    score = scope.read(let)
    has_scored = ir.Apply(span, COMPARISONS[">"], [score, Const(span, 0)], "truth")
    total = lower_arithmetic(scope, span, added.operators, [score, *map(scope.branch, added.operands[1:])])
    return ir.Block(span, [let], ir.If(span, [(has_scored, total)], scope.apply(span, AS_NUMBER, [score])))
