"""Dice notation that is probably not what its writer meant: refusals and warnings."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import core
from ..core import Const, Core
from ..errors import CheckError
from ..library.die import Die
from ..library.modifiers import MODIFIERS, SHORT_FORMS, FollowUp, Modifier, Remap, Score, Select
from ..library.plan import Plan, remapped
from ..library.terms import Term
from ..syntax import nodes
from ..syntax.vocabulary import EXPLOSION_WORDS
from ..values import as_number

if TYPE_CHECKING:
    from .lowering import Lowering


def _declared(node: nodes.Modifier) -> Modifier:
    return SHORT_FORMS[node.spelling][0] if node.short else MODIFIERS[node.spelling]


def _literal(node: nodes.Node | None) -> bool:
    if type(node) is nodes.Test:
        return all(map(_literal, node.values))
    return node is None or type(node) is nodes.Number or not nodes.mentioned_names(node)


def known_term(at: "Lowering", node: Core) -> Term | None:
    """The one dice term that a value is known to come from."""
    for _ in range(10):
        if type(node) is core.Label:
            node = node.operand
        elif type(node) is core.Local and node.slot in at.origins:
            node = at.origins[node.slot]
        else:
            break
    return node.term if type(node) is core.Roll else None


def check_roll_and_keep(node: nodes.RollAndKeep) -> None:
    count, kept = node.count, node.kept
    if type(count) is nodes.Number and type(kept) is nodes.Number and kept.value > count.value:
        dice = f"{count.span.excerpt(20)}d{kept.span.excerpt(20)}"
        raise CheckError(
            "This keeps more dice than it rolls.", node.span, f"If `k` means dice to you, write `{dice}`."
        )


def check_order(operand: nodes.Node, modifiers: Sequence[nodes.Modifier]) -> None:
    selected = isinstance(operand, nodes.RollAndKeep)
    for node in modifiers:
        shape = _declared(node).shape
        if type(shape) is FollowUp and shape.spawns and selected:
            before = node.span.source.text[operand.span.start : node.span.start].strip()[:40]
            first = "7d10!kh3" if node.short else "7d10 extra keep 3"
            if isinstance(operand, nodes.RollAndKeep):
                first = f"{operand.count.span.excerpt(9)}d10!kh{operand.kept.span.excerpt(9)}"
            elif node.short and modifiers[0].short:
                first = f"{operand.span.excerpt(20)}!{before[len(operand.span.text) :]}"
            raise CheckError(
                "Tools differ on whether the extra dice come before or after the keep.",
                node.span,
                f"Write `{before}!!` to add to the same die, `{first}` for extra dice first, "
                f"or `({before})!` for extra dice after the keep.",
            )
        if (
            node.spelling == "d"
            and node.short
            and isinstance(operand, nodes.Dice)
            and type(node.argument) is nodes.Number
        ):
            count = (
                operand.count.value
                if type(operand.count) is nodes.Number
                else 1
                if operand.count is None
                else None
            )
            if count is not None and node.argument.value >= count:
                dice, sides = operand.span.excerpt(20), node.argument.span.excerpt(20)
                hint = f"Write `({dice})d{sides}` for a count of dice, or `{dice}dl{sides}` to drop them."
                raise CheckError("This drops every die: was it meant as a count?", node.span, hint)
        selected = selected or type(shape) is Select


def check_modifiers(
    at: "Lowering",
    die: Die,
    plan: Plan,
    modifiers: Sequence[nodes.Modifier],
    earlier: Plan | None = None,
) -> None:
    """Modifiers, all in literals, that can never act or always do. `earlier` made the dice, if not `plan`."""
    if not (plan.triggers or plan.remaps or plan.scoring) or len(die.listed or ()) > 200:
        return
    if not all(_literal(node.argument) for node in modifiers):
        return
    at.file.charge(len(modifiers) * (8 * len(modifiers) + 4 * len(die.listed or ())), modifiers[0].span)
    faces = list(plan.samples(die))
    penalties = {t.effect.penalty for made in (plan, earlier) if made for t in made.triggers} - {0}
    lowered = [face - penalty for face in faces for penalty in penalties]
    follow_ups = [node for node in modifiers if type(_declared(node).shape) is FollowUp]
    follow_ups.sort(key=lambda node: _declared(node).name != "reroll")
    for node, trigger in zip(follow_ups, plan.triggers, strict=True):
        firing = [face for face in (faces + lowered if earlier else faces) if trigger.fires(die, face)]
        if not firing and not trigger.effect.strikes:
            hint = "Check the test against the die's faces."
            if node.short and node.argument and not node.argument.span.text.isdigit():
                before = node.span.source.text[: node.argument.span.start].rpartition(" ")[2][-30:]
                written = node.argument.span.text
                bound = written.lstrip("<>=≥≤")
                operator = written.removesuffix(bound)
                hint = f"To compare the total, leave a space: `{before} {operator} {bound.strip()}`."
            raise CheckError("This never explodes: no face passes its test.", node.span, hint)
        if not firing:
            at.file.warn("No face passes this test, so nothing is rerolled.", node.span)
        elif (
            trigger.effect.strikes
            and not plan.pooled
            and die.shows == "number"
            and set(firing) == {die.highest}
        ):
            hint = "To keep that face and add another roll, use `explode`."
            at.file.warn("This strikes out the highest face and rolls again.", node.span, hint)
    remaps = [node for node in modifiers if type(_declared(node).shape) is Remap] if plan.remaps else []
    for node, remap in zip(remaps, plan.remaps, strict=True):
        if all(remapped((remap,), face) != face for face in faces):
            word = "max" if _declared(node).name == "min" else "min"
            hint = f"To bound the total, write `{word}(3d6, 8)`."
            at.file.warn(
                f"`{_declared(node).name}` works on each face, and here changes them all.", node.span, hint
            )
    scores = [node for node in modifiers if type(_declared(node).shape) is Score]
    standing = [remapped(plan.remaps, face) for face in faces + lowered] if remaps else faces + lowered
    for node, (test, _) in zip(scores, plan.scoring.tests if plan.scoring else (), strict=True):
        if not any(map(test.passes, reversed(standing))):
            hint = "It tests each face; `[x for x in r] succ...` tests whole dice."
            at.file.warn(f"No face passes this `{node.spelling}` test.", node.span, hint)


def check_comparison(at: "Lowering", node: nodes.Binary, left: Core, right: Core) -> None:
    term = left.term if type(left) is core.Roll else None
    if term and term.count >= 3 and type(right) is Const and node.operator != "vs":
        target = as_number(right.value)
        counts_pips = not (term.plan.scoring or term.plan.cuts or term.die.listed)
        if counts_pips and target is not None and 1 <= target <= term.die.sides:
            counted = f"{node.left.span.excerpt(30)} succ{node.operator}{node.right.span.excerpt(20)}"
            at.file.warn(
                "This compares the total of the dice.", node.span, f"To count successes, write `{counted}`."
            )
    if type(right) is core.Repeat and type(left) is not Const and _only_inputs(right.attempt):
        at.file.warn("Only the right side is repeated here.", right.span, _MOVE_THE_REPETITION)


def _only_inputs(node: Core) -> bool:
    return type(node) in (Const, core.Input) or (
        type(node) is core.Apply and all(map(_only_inputs, node.parts()))
    )


_MOVE_THE_REPETITION = "Put it straight after the dice: `d20 best_of(2) vs 15`."


def check_can_roll(node: nodes.Repetition, callees: Sequence[core.Rule]) -> None:
    if not any(rule.rolls or rule.reads_inputs for rule in callees):
        hint = f"{_MOVE_THE_REPETITION} A `let` holds what it rolled; a rule rolls afresh."
        raise CheckError(f"Nothing is rolled in what `{node.word}` repeats.", node.span, hint)


def check_signs(at: "Lowering", node: nodes.Chain) -> None:
    """`4dF explode -1` looks like a test, but subtracts."""
    for left, operator, right in zip(node.operands, node.operators, node.operands[1:], strict=False):
        if operator == "-" and type(left) is nodes.Modified and type(last := left.run[-1]) is nodes.Modifier:
            bare = last.spelling in EXPLOSION_WORDS and not (last.argument or last.once)
            if (
                bare
                and right.span.start == left.span.end + 2
                and right.span.source.text[left.span.end].isspace()
            ):
                hint = f"For a test, write `{last.spelling} on -{right.span.excerpt(20)}`."
                at.file.warn("This subtracts from the total.", right.span, hint)


def check_label(at: "Lowering", label: nodes.Label) -> None:
    if re.fullmatch(
        r"[-+] *[0-9]+|[-+]? *[0-9]*d[0-9]+(?: *[-+] *[0-9]+)?", label.text.strip(), re.IGNORECASE
    ):
        at.file.warn(
            "This is a label, so it adds nothing.", label.span, "To add it, write `+` and no brackets."
        )
