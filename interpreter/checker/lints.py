"""Refuses, or warns of, forms that would roll but probably not as their writer meant.

`lint` goes once over a body's nodes, after the body is lowered and every rule's effects are known. The table
`_LINTS` has the function for each class of node. A lint reads the node and its IR, and changes neither.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from .. import ir
from ..builtins.dice import DieType
from ..builtins.functions import FUNCTIONS
from ..builtins.modifiers import (
    MODIFIERS,
    NO_PLAN,
    Plan,
    Remap,
    RollAgain,
    RollTrigger,
    Score,
    Select,
    remapped,
)
from ..builtins.operators import ORDERINGS, Arms, Predicate
from ..builtins.structures import (
    CONCATENATE,
    INDEX,
    MEMBERS,
    REPLACE,
    SLICE,
    FieldOf,
    MakeRule,
    RecordOf,
)
from ..errors import CheckError, DiceError
from ..escaping import shorten
from ..ir import Const, Expression
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.parser import parse
from ..syntax.vocabulary import DIGIT_DICE, EXPLOSION_WORDS, MEMBERSHIPS
from ..values import Number, Value, as_number, literal
from .expressions import die_and_plan
from .guards import hint_to_bound
from .scope import Scope, known_values, may_roll, rolled_parts

# Compiling a pattern takes longer than checking a program, so a quick test guards each use of a pattern.
_COMMENT = r"([^\S\n]*)[#＃][^\S\n]*(.{0,200})"
_ADDEND = r"(?i)[-+] *[0-9]+|[-+]? *[0-9]*d[0-9]+(?: *[-+] *[0-9]+)?"
_GAPS_NAMED = 5
_ONE_ARM_EACH = "The first arm that passes counts. Give each value one arm."
_SEEN_DECK = "This shuffle is still read after a choice, so best play would see the order of the deck."
_DRAW_LATER = "Do not shuffle, but `draw` after the choice from what is left: `draw(without(deck, hand))`."
_KEEP_A_DECK = {SLICE, MEMBERS, CONCATENATE}
_KEEP_A_DECK |= {FUNCTIONS[name] for name in ("rest", "reversed", "without", "join", "flatten")}


def lint(scope: Scope) -> None:
    """Runs the lints on a lowered body, from its inner nodes outwards."""
    for node, lowered, branches_open in scope.lowered:
        if type(node) in _LINTS:
            scope.branches_open = branches_open
            try:
                _LINTS[type(node)](scope, node, lowered)
            except DiceError as error:
                scope.file.report(error)
    if scope.rule.shuffles and scope.rule.body:
        try:
            refuse_seen_decks(scope.rule.body, scope.file.charge, scope.refuse)
        except DiceError as error:
            scope.file.report(error)


def _rolls(node: Expression) -> bool:
    return bool(ir.effects(node) & ir.ROLLS)


def _refuse_dice(scope: Scope, part: Expression, message: str, span: Span, hint: str) -> None:
    """Refuses an expression that rolls. The API also refuses it if a variable in it turns out to roll."""
    scope.rule.diceless += ((part, message, span, hint),)
    if _rolls(part):
        scope.refuse(message, span, hint)


# Comparisons, operators and labels.


def _check_comparison(scope: Scope, node: nodes.Binary, lowered: Expression) -> None:
    """Refuses `6d10 >= 8`, `d20 vs dc best_of(2)` and `x in 6..1`."""
    if type(lowered) is not ir.Apply or node.operator == "..":
        return
    if node.operator in MEMBERSHIPS:
        if ends := nodes.range_ends(node.right):
            test = lowered if node.operator == "in" else lowered.arguments[0]
            _check_range(scope, *ends, known_values(ir.children(test)[1:]))
        return
    left, right = lowered.arguments
    if node.operator != "vs" and type(right) is Const and _looks_like_a_count(left, node.operator, right):
        dice, target = node.left.span.excerpt(40), node.right.span.excerpt(20)
        tested = f"({target})" if isinstance(node.right, (nodes.Chain, nodes.Call)) else target
        hint = (
            f"To count the dice that pass, write `{dice} succ{node.operator}{tested}`. "
            f"To compare their total, write `sum({dice}) {node.operator} {target}`."
        )
        scope.refuse("This could count the dice that pass, or compare their total.", node.span, hint)
    if type(node.right) is nodes.Repetition and type(left) is not Const and _only_inputs(right):
        roll, target = node.left.span.excerpt(40), node.right.operand.span.excerpt(30)
        repeated = f"{node.right.word}({node.right.count.span.excerpt(20)})"
        hint = (
            f"To repeat the roll, write `{roll} {repeated} {node.operator} {target}`. "
            f"If `{target}` is a roll too, write `{roll} {node.operator} ({target} {repeated})`."
        )
        scope.refuse("Only the right side would be repeated here.", right.span, hint)


def _looks_like_a_count(left: Expression, operator: str, right: Const) -> bool:
    """Whether several plain dice are compared with a number that a single die could show."""
    while type(left) is ir.Label:
        left = left.operand
    if type(left) is not ir.DiceTerm or (target := as_number(right.value)) is None:
        return False
    counted, named_die, listed, modifiers = left.notation
    if not counted or named_die or listed or modifiers.scores or modifiers.ranks:
        return False
    count, sides = (
        (left.term.count, left.term.die.sides)
        if left.term
        else (part.value if type(part) is Const else None for part in left.arguments[:2])
    )
    if type(sides) is not int or not 1 <= target <= sides or count in (0, 1, 2):
        return False
    # Three small dice are often rolled under a low total.
    return not (count == 3 and sides <= 6 and target >= count and operator[0] != ">")


def _only_inputs(repeat: Expression) -> bool:
    """Whether the repeated expression reads the caller's variables, and has no dice of its own."""
    kinds = set(map(type, ir.walk(ir.children(repeat)[-1])))
    return ir.Input in kinds and kinds <= {Const, ir.Input, ir.Apply}


def _check_range(scope: Scope, first: nodes.Node, last: nodes.Node, ends: list[Value] | None) -> None:
    is_empty = ends and all(isinstance(end, Number) for end in ends) and ends[0] > ends[1]
    if is_empty and not nodes.names_in((first, last)):
        hint = f"Write the lower end first: `{last.span.excerpt(20)}..{first.span.excerpt(20)}`."
        scope.refuse("This range is empty, so nothing is in it.", first.span.to(last.span), hint)


def _check_repetition(scope: Scope, node: nodes.Repetition, repeat: ir.Repeat) -> None:
    # Check every subexpression, since the effects of a `chance` or `mean` leave out the dice inside it.
    if not any(ir.effects(part) & (ir.ROLLS | ir.READS_INPUTS) for part in ir.walk(repeat.attempt)):
        hint = "Put it straight after the dice: `d20 best_of(2) vs 15`. "
        hint += "A `let` holds what it rolled; a rule rolls afresh."
        raise _ambiguous(f"Nothing is rolled in what `{node.word}` repeats.", node, hint)


def _ambiguous(message: str, node: nodes.Node, hint: str) -> CheckError:
    """The error for a form that no edition has allowed. Unlike `Scope.refuse`, it always fails at once."""
    return CheckError(message, node.span, hint, code="ambiguous")


def _check_chain(scope: Scope, node: nodes.Chain, _: Expression) -> None:
    """Refuses `4dF explode -1`, which looks like a test but subtracts."""
    if "-" not in node.operators:
        return
    for left, operator, right in zip(node.operands, node.operators, node.operands[1:], strict=False):
        if operator == "-" and type(left) is nodes.Modified and type(last := left.run[-1]) is nodes.Modifier:
            bare = last.spelling in EXPLOSION_WORDS and not (last.argument or last.once)
            end = left.span.end
            if bare and right.span.start == end + 2 and right.span.source.text[end].isspace():
                value = right.span.excerpt(20)
                hint = f"For a test, write `{last.spelling} on -{value}`; to subtract, `- {value}`."
                scope.refuse("This could be the face that explodes, or a subtraction.", right.span, hint)


def _check_index(scope: Scope, node: nodes.Index, lowered: Expression) -> None:
    if type(lowered) is ir.Label:
        _check_label(scope, nodes.Label(node.index.span, node.text))


def _check_label(scope: Scope, label: nodes.Label) -> None:
    if (text := label.text.strip())[-1:].isdigit() and re.fullmatch(_ADDEND, text):
        addend = label.text if label.text[0] in "+-" else f"+{label.text}"
        hint = f"To add it, write `{addend}` without brackets. For a label, add a word: `[{addend} bonus]`."
        scope.refuse("This is a label, so it would add nothing.", label.span, hint)


# Comments, lists and calls.


def _check_comments(scope: Scope, script: nodes.Script, _: Expression) -> None:
    for statement in script.statements:
        if type(statement) not in nodes.DECLARATIONS:
            _check_comment(scope, statement)


def _check_comment(scope: Scope, statement: nodes.Node, _: object = None) -> None:
    """Refuses `6#4d6` and `4d6#6`: they repeat a roll in chat bots, but here `#` starts a comment."""
    source, _, end = statement.span
    is_near = source.text[end : end + 200].lstrip().startswith(("#", "＃"))
    if not (is_near and (found := re.compile(_COMMENT).match(source.text, end))):
        return
    glued, comment = not found[1], found[2].strip()
    value = statement.value if type(statement) is nodes.Let else statement
    value = statement.body if type(statement) is nodes.Rule else value
    if type(value) in (*nodes.STATEMENTS, nodes.Block) or not (glued or value is statement):
        return
    number = nodes.unwrapped(value)
    if type(number) is nodes.Number and type(number.value) is int:
        roll, count = _opening_expression(scope, comment, whole=not glued), number.span.text
    elif glued and (digits := re.match(r"[0-9]+(?!\S)", comment)):
        roll, count = value, digits[0]
    else:
        return
    # In `d20#1`, the 1 only numbers the roll, and asks for no repetition.
    if roll and may_roll(roll) and (roll is not value or count != "1"):
        written = roll.span.excerpt(100)
        repeated = f"({written})" if isinstance(roll, (nodes.Binary, nodes.If, nodes.Prefix)) else written
        scope.refuse(
            "`#` starts a comment, so nothing is repeated.",
            Span(source, found.end(1), found.end()),
            f"For several rolls, write `{repeated} times({count})`. For a remark, write ` # ` and a word.",
        )


def _opening_expression(scope: Scope, comment: str, *, whole: bool) -> nodes.Node | None:
    """Parses a comment as an expression. Unless `whole` is set, any prose after the expression is ignored."""
    try:
        statements = parse(Source(comment), scope.file.context.limits).statements
    except DiceError as error:
        if whole or not error.span:
            return None
        return _opening_expression(scope, comment[: error.span.start], whole=True)
    return statements[0] if statements and not nodes.is_statement(statements[0]) else None


def _check_inline_roll(scope: Scope, node: nodes.List, lowered: Expression) -> None:
    """Refuses `[[2d6]]` inside a longer program: it is a nested list here, but a roll in Roll20."""
    match node.items:
        case [nodes.List(items=[inside], span=inner)] if inner.start == node.span.start + 1 and _rolls(
            lowered
        ):
            roll = inside.span.excerpt(100)
            hint = f"For the roll itself, write `({roll})`; for the lists, `[ [{roll}] ]`."
            message = "Inside a longer text, these brackets could be an inline roll, or a list inside a list."
            scope.refuse(message, node.span, hint)


def _check_copies(scope: Scope, node: nodes.Call, call: Expression) -> None:
    if (
        type(call) is not ir.Apply
        or call.operation is not FUNCTIONS["copies"]
        or type(call.arguments[0]) is Const
    ):
        return
    roll, count = (argument.span.excerpt(60) for argument in node.arguments)
    hint = (
        f"To roll them for each copy, write `({roll}) times({count})`. "
        f"To copy one roll, write `let one = {roll}; copies(one, {count})`."
    )
    _refuse_dice(scope, call.arguments[0], "These dice would fall only once.", node.span, hint)


def _check_options(scope: Scope, node: nodes.Choose, options: Expression) -> None:
    written = nodes.unwrapped(node.options)
    if type(written) is nodes.List and len(written.items) > 1 and type(options) is not Const:
        source, start, end = written.span
        cuts = pairwise([start, *(part.span.start for part in rolled_parts(written) or written.items), end])
        as_rules = shorten("rule ".join(source.text[low:high] for low, high in cuts), 120)
        message = "These dice would all fall before the choice, so the player would pick among their results."
        hint = (
            f"To choose first, write `choose {node.name} in {as_rules}`, and roll the rule with `()`. "
            f"To roll first, write `let rolled = {written.span.excerpt(90)}; choose {node.name} in rolled`."
        )
        _refuse_dice(scope, options, message, written.span, hint)


# Dice and modifiers.


def _check_modified(scope: Scope, node: nodes.Modified, lowered: Expression) -> None:
    modifiers = [item for item in node.run if type(item) is nodes.Modifier]
    while type(lowered) is ir.Label:
        lowered = lowered.operand
    _check_order(node.operand, modifiers)
    if isinstance(node.operand, (nodes.Dice, nodes.RollAndKeep)):
        assert type(lowered) is ir.DiceTerm
        _check_dice(scope, node.operand, lowered, modifiers)
    elif modifiers and type(lowered) is ir.Modify and (known := known_values(lowered.arguments)) is not None:
        plan = scope.constant_fold(node.span, modifiers, lowered.modifiers.plan, scope.file.meter, known)
        origin = scope.origin(lowered.operand)
        term = origin.term if type(origin) is ir.DiceTerm else None
        if plan and term and not term.symbolic and not term.plan.remaps:
            scope.constant_fold(node.span, modifiers, plan.check, scope.file.meter, term.die)
            _check_against_die(
                scope, node.operand.span, modifiers, term.die, plan, term.count == 1, term.plan
            )
    for item in node.run:
        if type(item) is nodes.Label:
            _check_label(scope, item)


def _check_dice(
    scope: Scope,
    node: nodes.Dice | nodes.RollAndKeep,
    dice: ir.DiceTerm,
    modifiers: Sequence[nodes.Modifier] = (),
) -> None:
    if isinstance(node, nodes.RollAndKeep):
        _check_roll_and_keep(node)
    elif type(node.sides) is nodes.Number and node.sides.value in DIGIT_DICE:
        _refuse_digit_die(scope, node, int(node.sides.value))
    elif type(node.sides) is tuple and node.sides[1:]:
        faces = dice.arguments[dice.notation.counted :][: len(node.sides)]
        if any(map(_rolls, faces)):
            _warn_of_rolled_faces(scope, node, faces)
    if modifiers or not dice.term:
        die, plan = die_and_plan(scope, dice, (node, *modifiers))
        counts = [dice.term.count] if dice.term else known_values(dice.arguments[: dice.notation.counted])
        if modifiers and die:
            _check_against_die(scope, node.span, modifiers, die, plan, counts in ([], [1]))


def _refuse_digit_die(scope: Scope, node: nodes.Dice, sides: int) -> None:
    digits = str(sides)
    places = [f"d{digits[0]} * {10**power}" for power in range(len(digits) - 1, 0, -1)]
    by_digits = f"({' + '.join(places)} + d{digits[0]})"
    count = node.count.span.excerpt(30) if node.count else ""
    if count not in ("", "1"):
        by_digits = f"sum({by_digits} times({count}))"
    scope.refuse(
        f"This could be a die of {sides} sides, or a d{digits[0]} for each digit.",
        node.span,
        f"For a d{digits[0]} for each digit, write `{by_digits}`; for {sides} sides, `{count}d({sides})`.",
    )


def _warn_of_rolled_faces(scope: Scope, node: nodes.Dice, faces: Sequence[Expression]) -> None:
    assert isinstance(node.sides, tuple)
    table = "match d2 { 1: ..., 2: ... }"
    if len(node.span.text) < 200 and all(face.kind != "list" for face in faces):
        arms = ", ".join(f"{place}: {face.span.excerpt(200)}" for place, face in enumerate(node.sides, 1))
        table = f"match d{len(faces)} {{ {arms} }}"
    if node.count:
        table += f" times({node.count.span.excerpt(30)})"
    scope.file.warn(
        "The dice in these faces are all rolled, whichever face comes up.",
        node.span,
        f"To roll only those of that face, write `{table}`. To roll them all, name them with `let` first.",
    )


def _check_roll_and_keep(node: nodes.RollAndKeep) -> None:
    count, kept = node.count, node.kept
    if type(count) is nodes.Number and type(kept) is nodes.Number and kept.value > count.value:
        dice = f"{count.span.excerpt(20)}d{kept.span.excerpt(20)}"
        hint = f"If `k` means dice to you, write `{dice}`."
        raise _ambiguous("This keeps more dice than it rolls.", node, hint)


def _check_order(operand: nodes.Node, modifiers: Sequence[nodes.Modifier]) -> None:
    """Refuses extra dice after a keep or drop, and `2d6d6`, which drops every die."""
    selected = type(operand) is nodes.RollAndKeep
    for node in modifiers:
        shape = MODIFIERS[node.word].shape
        if type(shape) is RollAgain and shape.spawns and selected:
            before = node.span.source.text[operand.span.start : node.span.start].strip()[:40]
            first = "7d10!kh3" if node.short else "7d10 extra keep 3"
            if isinstance(operand, nodes.RollAndKeep):
                first = f"{operand.count.span.excerpt(9)}d10!kh{operand.kept.span.excerpt(9)}"
            elif node.short and modifiers[0].short:
                first = f"{operand.span.excerpt(20)}!{before[len(operand.span.text) :]}"
            hint = (
                f"Write `{before}!!` to add to the same die, `{first}` for extra dice first, "
                f"or `({before})!` for extra dice after the keep."
            )
            message = "Tools differ on whether the extra dice come before or after the keep."
            raise _ambiguous(message, node, hint)
        if node.spelling == "d" and type(operand) is nodes.Dice and type(node.argument) is nodes.Number:
            count = operand.count or nodes.Number(operand.span, 1)
            if type(count) is nodes.Number and node.argument.value >= count.value:
                dice, sides = operand.span.excerpt(20), node.argument.span.excerpt(20)
                hint = f"Write `({dice})d{sides}` for a count of dice, or `{dice}dl{sides}` to drop them."
                raise _ambiguous("This drops every die: was it meant as a count?", node, hint)
        selected = selected or type(shape) is Select


def _check_against_die(
    scope: Scope,
    operand: Span,
    modifiers: Sequence[nodes.Modifier],
    die: DieType,
    plan: Plan | None,
    is_single: bool,
    earlier: Plan | None = None,
) -> None:
    """Refuses modifiers with literal values that would act on no face of the die, or on every face.

    If the dice were rolled before, `earlier` is the plan that rolled them.
    """
    if len(die.listed or ()) > 200 or (plan and not (plan.triggers or plan.remaps or plan.scoring)):
        return
    for node in modifiers:
        if node.short and (inclusive := _inclusive(node)):
            _check_strict_test(scope, operand.to(modifiers[-1].span), node, inclusive, die)
    if not (plan and all([_is_literal(node.argument) for node in modifiers])):
        return
    scope.file.charge(len(modifiers) * (8 * len(modifiers) + 4 * len(die.listed or ())), modifiers[0].span)
    faces = plan.samples(die)[::-1]  # most tests pass high faces
    penalized: list[Value] = []  # what the faces count as after a `penetrate`
    for trigger in plan.triggers + earlier.triggers if earlier else plan.triggers:
        if trigger.effect.penalty:
            penalized = [face - trigger.effect.penalty for face in faces]
    # The plan has the modifiers of each shape in their written order, except that rerolls come first.
    ordered = sorted(modifiers, key=lambda node: node.word != "reroll")
    triggers, remaps = iter(plan.triggers), iter(plan.remaps)
    scores = iter(plan.scoring.tests if plan.scoring else ())
    for node in ordered:
        shape = MODIFIERS[name := node.word].shape
        if type(shape) is RollAgain:
            trigger = next(triggers)
            firing = filter(partial(trigger.fires, die), [*faces, *penalized] if earlier else faces)
            is_allowed = not shape.strikes or plan.pooled or is_single or die.shows != "number"
            if (first := next(firing, None)) is None:
                _report_idle_trigger(scope, operand, node, trigger, faces)
            elif not is_allowed and first == die.highest and {first}.issuperset(firing):
                dice, best = _before(operand, node), literal(die.highest)
                hint = (
                    f"To keep it and add another roll, write `{dice} explode`. "
                    f"To throw it away, write `{dice} reroll ({best}){' once' if trigger.once else ''}`."
                )
                scope.refuse("This would throw the best face away and roll again.", node.span, hint)
        elif type(shape) is Remap:
            bound = next(remaps)[1]
            changes_all = all([shape.apply(face, bound) != face for face in faces])
            if changes_all or (name == "max" and not is_single and bound > die.highest):
                dice, which = _before(operand, node), "them all" if changes_all else "none"
                hint = f"{hint_to_bound(dice, node)} For each face, write `{dice} {name} ({literal(bound)})`."
                scope.refuse(f"`{name}` works on each face, and here would change {which}.", node.span, hint)
        elif type(shape) is Score:
            standing = map(partial(remapped, plan.remaps), [*faces, *penalized])
            if not any(map(next(scores)[0].passes, standing)):
                message = f"No face passes this `{node.spelling}` test."
                scope.refuse(message, node.span, _hint_on_totals(operand, node))


def _hint_on_totals(operand: Span, node: nodes.Modifier) -> str:
    test = node.argument
    assert isinstance(test, nodes.Test)
    dice, values = _before(operand, node), "..".join(value.span.excerpt(40) for value in test.values)
    operator = {"": "==", "..": "in"}.get(test.operator, test.operator)
    return (
        f"To test the total, write `sum({dice}) {operator} {values}`. "
        f"To test each whole die, write `[x for x in {dice}] {node.span.excerpt(60)}`."
    )


def _is_literal(node: nodes.Node | None) -> bool:
    """Whether a modifier's value is written out. A value in parentheses is exempt from the lints."""
    if type(node) is nodes.Test and len(node.values) == 1:
        node = node.values[0]
    if node is None or type(node) is nodes.Number:
        return True
    return type(node) is not nodes.Group and not nodes.mentioned_names(node)


def _before(operand: Span, node: nodes.Node, length: int = 60) -> str:
    return operand._replace(end=node.span.start).excerpt(length)


def _report_idle_trigger(
    scope: Scope, operand: Span, node: nodes.Modifier, trigger: RollTrigger, faces: Sequence[Value]
) -> None:
    as_in_roll20 = None
    if (inclusive := _inclusive(node)) and trigger.test and trigger.test.first in faces:
        as_in_roll20 = f"For Roll20's meaning, write `{_before(operand, node)}{inclusive}`."
    if trigger.effect.strikes:
        complain = scope.refuse if as_in_roll20 else scope.file.warn
        complain("No face passes this test, so nothing is rerolled.", node.span, as_in_roll20)
        return
    hint = "Check the test against the die's faces."
    if node.short and node.argument and not (written := node.argument.span.text).isdigit():
        bound = written.lstrip("<>=≥≤")
        spaced = f"{_before(operand, node.argument, 30)} {written.removesuffix(bound)} {bound.strip()}"
        hint = f"To compare the total, leave a space: `{spaced}`."
    hint = f"{as_in_roll20} {hint}" if as_in_roll20 else hint
    raise CheckError("This never explodes: no face passes its test.", node.span, hint, code="bad_dice")


def _inclusive(node: nodes.Modifier) -> str | None:
    """A short form with `<` or `>`, rewritten with `<=` or `>=`, which is how Roll20 reads it."""
    test = node.argument
    if node.short and type(test) is nodes.Test and test.operator in ("<", ">"):
        return f"{node.spelling}{test.operator}={test.values[0].span.excerpt(20)}"
    return None


def _check_strict_test(scope: Scope, term: Span, node: nodes.Modifier, inclusive: str, die: DieType) -> None:
    """Refuses `r<2`, which passes only a 1 here. Roll20 includes the 2, so the writer probably meant that."""
    test = node.argument
    assert type(test) is nodes.Test
    if die.shows != "number" or die.sides < 3 or type(bound := test.values[0]) is not nodes.Number:
        return
    faces = sorted(set(die.listed or (1, 2, die.sides - 1, die.sides)), reverse=test.operator == ">")
    if len(faces) > 2 and bound.value == faces[1]:
        only, before, after = faces[0], _before(term, node), term.source.text[node.span.end : term.end][:60]
        scope.refuse(
            f"Only a {only} passes this test here, but in Roll20 a {bound.span.text} passes too.",
            node.span,
            f"For Roll20's meaning, write `{before}{inclusive}{after}`; "
            f"for the one face, `{before}{node.spelling}{'=' if only < 0 else ''}{only}{after}`.",
        )


# Arms of a `match`.


def _check_arms(scope: Scope, node: nodes.Match, lowered: ir.Block) -> None:
    """Refuses arms that overlap or are never taken, and warns of rolls that no arm takes."""
    tests = [(test, scope.predicates.get(id(test))) for arm in node.arms for test in arm.tests]
    known = [predicate for _, predicate in tests if predicate]
    rolls = _possible_rolls(scope.origin(lowered.lets[0].value), known)
    scope.file.charge(len(rolls or known), node.span)
    # Arms that each test for a different single value cannot overlap, so most long tables skip this check.
    if rolls or len({test.first for test in known if test.operator == "=="}) < len(known):
        # Skip tests that name a constant, since their arms may be reached if the constant changes.
        literals = [(test, held) for test, held in tests if held and not nodes.mentioned_names(test)]
        _check_overlaps(scope, [test for test, _ in literals], [held for _, held in literals], rolls)
    # Inside a branch, an earlier condition may have ruled out some faces of a named die.
    if rolls and len(known) == len(tests) and node.arms[-1].tests and scope.is_certain_error(node.subject):
        _warn_of_gaps(scope, node, rolls, Arms(known))


def _possible_rolls(subject: Expression, tests: Sequence[Predicate]) -> list[Number] | None:
    """Enough totals of plain dice to show every way that the tests come out. `None` for any other subject."""
    term = subject.term if type(subject) is ir.DiceTerm else None
    if not term or term.plan is not NO_PLAN or term.symbolic or not term.count:
        return None
    if term.count == 1:
        return sorted(set(term.die.samples(tests)))
    if term.die.listed:
        return None
    totals = DieType(term.count * term.die.sides).samples(tests)
    return sorted({term.count, *(total for total in totals if total > term.count)})


def _any_numbers(tests: Sequence[Predicate]) -> list[Number]:
    """Sample numbers that cover every case: each bound of the tests, and a number on either side of it."""
    bounds: list[Number] = sorted({end for test in tests for end in test[1:] if isinstance(end, Number)})
    between = [Fraction(low + high, 2) for low, high in pairwise(bounds)]
    return sorted([*bounds, *between, bounds[0] - 1, bounds[-1] + 1]) if bounds else []


def _check_overlaps(
    scope: Scope, written: Sequence[nodes.Test], tests: Sequence[Predicate], rolls: Sequence[Number] | None
) -> None:
    arms, values = Arms(tests), rolls or _any_numbers(tests)
    takers = list(map(arms.first_passed, values))
    passing = [arms.passing(test, values) for test in tests]  # for each arm, its places in `values`
    taken = Counter(takers)
    for arm, (test, places) in enumerate(zip(tests, passing, strict=True)):
        span = written[arm].span
        if type(test.first) is str and not rolls:
            if arms.first_passed(test.first) != arm:
                scope.refuse("This arm is never taken: an earlier one has its text.", span, _ONE_ARM_EACH)
        elif not places:
            hint = "Write the lower end first."
            if rolls and not (test.operator == ".." and test.first > test.last):
                hint = f"The roll gives numbers from {literal(rolls[0])} to {literal(rolls[-1])}."
            scope.refuse("This arm is never taken: no value passes its test.", span, hint)
        elif taken[arm] < len(places):
            lost = (place for place in places if takers[place] != arm)
            if taken[arm] and test.operator in ORDERINGS:
                # `20: ..., >=15: ..., >=10: ...` is allowed: each arm takes what the narrower arms have left.
                ends = places[0], places[-1]
                lost = (end for end in ends if not _is_within(passing[takers[end]], places))
            elif taken[arm]:  # `20: ..., 15..20: ...` is allowed too
                lost = (place for place in lost if tests[takers[place]].operator != "==")
            if (place := next(lost, None)) is not None:
                fault = "This arm overlaps an earlier one" if taken[arm] else "This arm is never taken"
                earlier = written[takers[place]].span.excerpt(30)
                hint = f"Put `{span.excerpt(30)}` before `{earlier}`."
                hint = _ONE_ARM_EACH if taken[arm] or passing[takers[place]] == places else hint
                scope.refuse(f"{fault}: {literal(values[place])} goes to `{earlier}`.", span, hint)


def _is_within(inner: range, outer: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop


def _warn_of_gaps(scope: Scope, node: nodes.Match, faces: Sequence[Number], arms: Arms) -> None:
    runs = groupby(faces, lambda face: arms.first_passed(face) == arms.count)
    gaps = [list(run) for is_missed, run in runs if is_missed]
    if gaps:
        shown = [" to ".join(map(literal, [first, *rest[-1:]])) for first, *rest in gaps[:_GAPS_NAMED]]
        named = ", ".join(shown) + (", ..." if len(gaps) > _GAPS_NAMED else "")
        hint = "Such a roll would be an error. Add an arm for it, or end with `else: ...`."
        scope.file.warn(f"No arm takes a roll of {named}.", node.subject.span, hint)


# Shuffled decks.


def refuse_seen_decks(
    body: Expression,
    charge: Callable[[int, Span], None],
    refuse: Callable[[str, Span, str], None],
    programs: Mapping[Expression, tuple[Expression, Sequence[str]]] = {},
) -> None:
    """Refuses a shuffled deck that is still read after a choice, since best play would know its order.

    A deck is followed through names, branches, loops, calls, records, `rule` values, and functions such as
    `rest`. A single card that was taken from the deck counts as seen. For each variable that a host supplied
    as a program, `programs` has the program's body and the fields that are read from its value.
    """
    deck_fields: set[Value] = set()  # the names under which a record holds a deck
    calls: dict[tuple[ir.Procedure, tuple[int, ...]], Expression | None] = {}
    dealers: dict[Expression | None, Expression] = {}  # maps each `rule` value that gives a deck to that deck

    def deck_in(node: Expression, decks: dict[int, Expression], depth: int) -> Expression | None:
        """The `shuffle` whose order the node's value holds, if any. `decks` maps slots to shuffles."""
        charge(1, node.span)
        if depth > 100:
            return None
        if type(node) is ir.Choose:
            for slot in decks.keys() & ir.free_slots(node.rest):
                if decks[slot] not in dealers:  # a dealer has not shuffled yet
                    refuse(_SEEN_DECK, decks[slot].span, _DRAW_LATER)
        found, known = [], len(decks)
        for place, part in enumerate(ir.children(node)):
            found.append(deck := deck_in(part, decks, depth + 1))
            if deck and type(node) is ir.Block and place < len(node.lets):
                decks[node.lets[place].slot] = deck
        any_deck = next(filter(None, found), None)
        match node:
            case ir.Local():
                return decks.get(node.slot)
            case ir.Input() if node in programs:
                rolled, path = programs[node]
                return node if deck_in(rolled, {}, depth + 1) and deck_fields.issuperset(path) else None
            case ir.Apply() if node.operation is FUNCTIONS["shuffle"]:
                return node
            case ir.Apply() if node.operation in _KEEP_A_DECK:
                return found[0] if node.operation is FUNCTIONS["without"] else any_deck
            case ir.Apply(operation=RecordOf(names=names)):
                deck_fields.update(name for name, deck in zip(names, found, strict=True) if deck)
                return any_deck
            case ir.Apply(operation=FieldOf(field=field)) if field in deck_fields:
                return any_deck
            case ir.Apply(arguments=[_, index, *_]) if node.operation in (INDEX, REPLACE):
                name = index.value if type(index) is Const else None
                if node.operation is REPLACE and found[2]:
                    deck_fields.add(name)
                return any_deck if node.operation is REPLACE or (name and name in deck_fields) else None
            case ir.Apply(operation=MakeRule(procedure=rule)):
                captured = {slot: deck for slot, deck in enumerate(found) if deck}
                if deck := deck_in(rule.body, captured, depth + 1):
                    dealers[node] = deck
                return any_deck or (node if deck else None)
            case ir.Apply() if node.operation.name == "+":
                return any_deck
            case ir.Force():
                return dealers.get(found[0])
            case ir.Jump():
                decks.update((s, deck) for s, deck in zip(node.target.parameters, found, strict=True) if deck)
            case ir.Flow():  # a loop may carry a deck round to its start
                return deck_in(node, decks, depth + 1) if node.loops and len(decks) > known else found[-1]
            case ir.Comprehension():
                return found[0] or found[-1]
            case ir.If():
                return any_deck
            case ir.Block() | ir.Label() | ir.Choose():
                return found[-1]
            case ir.Call(rule=rule) if rule.body and (any_deck or rule.shuffles or programs):
                given = {slot: deck for slot, deck in zip(node.slots, found, strict=True) if deck}
                if (key := (rule, tuple(sorted(given)))) not in calls:
                    calls[key] = None  # in case the rule calls itself
                    calls[key] = deck_in(rule.body, given, depth + 1)
                return calls[key]
        return None

    deck_in(body, {}, 0)


_LINTS: dict[type[nodes.Node], Callable[[Scope, Any, Any], None]] = {
    nodes.Script: _check_comments,
    nodes.Rule: _check_comment,
    nodes.Binary: _check_comparison,
    nodes.Chain: _check_chain,
    nodes.Repetition: _check_repetition,
    nodes.Index: _check_index,
    nodes.List: _check_inline_roll,
    nodes.Call: _check_copies,
    nodes.Choose: _check_options,
    nodes.Match: _check_arms,
    nodes.Modified: _check_modified,
    nodes.Dice: _check_dice,
    nodes.RollAndKeep: _check_dice,
}
