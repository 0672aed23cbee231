"""Refuses operands of a misleading kind, such as dice where a count is meant, while they are lowered.

Often only the roll can tell an operand's kind. So each function here gives the lowered operand back, with a
guard around it if need be. That is why lowering calls these checks, and they are not among the `lints`.
"""

import re
from collections.abc import Sequence

from .. import ir
from ..builtins.registry import Operation, Reads
from ..builtins.structures import UNSCORED_DICE, Guard, needs_index
from ..edition import is_first_edition
from ..errors import CheckError, Code
from ..ir import Const, Expression
from ..source import Span
from ..syntax import nodes
from ..syntax.vocabulary import in_words
from ..values import Value, a_kind, kind_of
from .scope import Scope

_TO_SPACES = dict.fromkeys(b"-+*/%.:(),", " ")
_DIGITS = "0123456789"


def guarded(
    scope: Scope, value: Expression, guard: Operation, span: Span, measure: Operation | None = None
) -> Expression:
    """Gives `value` after `guard` has checked it. With a `measure`, the guard sees `measure(value)`."""
    let = scope.bind(value)
    seen = ir.Apply(span, measure, [scope.read(let)], "number") if measure else scope.read(let)
    check = scope.bind(ir.Apply(span, guard, [seen], "number"))
    return ir.Block(value.span, [let, check], scope.read(let))


def _refuse_kinds(
    scope: Scope,
    value: Expression,
    kinds: Sequence[str],
    span: Span,
    message: str,
    hint: str,
    code: Code | None,
) -> Expression:
    """Refuses a value of these kinds: now if its kind is known, or else when it is rolled.

    With a `code`, the refusal is an ordinary error. With `None`, the value is treated as a misleading form,
    as in `Scope.refuse`.
    """
    if value.kind in kinds and code:
        raise CheckError(message, span, hint, code=code)
    if value.kind in kinds:
        scope.refuse(message, span, hint)
    if value.kind is not None:
        return value

    def is_refused(seen: Value) -> bool:
        return kind_of(seen) in kinds and (code is not None or not is_first_edition())

    return guarded(scope, value, Guard(message, hint, is_refused, Reads.KIND, code or "ambiguous"), span)


def check_equal_to_list(scope: Scope, node: nodes.Binary, left: Expression, right: Expression) -> Expression:
    """Refuses `2d6 == 7..8`, which would ask whether the first die shows 7 and the second 8."""
    word = "in" if node.operator == "==" else "not in"
    meant = f"{node.left.span.excerpt(30)} {word} {node.right.span.excerpt(30)}"
    message, hint = "This compares with the whole list.", f"To compare with each member, write `{meant}`."
    size = len(right.value) if type(right) is Const else None
    term = left.term if type(left) is ir.DiceTerm else None
    count = term.count if term and not (term.plan.selections or term.plan.triggers) else None
    if nodes.range_ends(node.right):
        misleads = not (count and count == size and count > 2)
        if left.kind is None and size == 2:
            return _refuse_kinds(scope, left, ("dice",), node.span, message, hint, None)
    else:
        misleads = left.kind == "number" or (None not in (count, size) and count != size)
    if misleads and left.kind in ("number", "dice"):
        scope.refuse(message, node.span, hint)
    return left


def check_in_range(scope: Scope, span: Span, subject: Expression) -> Expression:
    """Refuses `x in a..b` if `x` is a list."""
    message = "This looks for a whole list, and a range holds only numbers."
    hint = "To look for each of its members, write `any([x in ys for x in xs])`."
    return _refuse_kinds(scope, subject, ("list",), span, message, hint, "wrong_kind")


def check_looped(scope: Scope, written: nodes.Node, source: Expression) -> Expression:
    """Refuses `for i in 5`, and `for name in stats`."""
    hint = "To count, write `for i in 1..n`. For a record's fields, write `for name in keys(r)`."
    message = "`for` goes through a list or dice."
    return _refuse_kinds(scope, source, ("number", "record"), written.span, message, hint, "wrong_kind")


def looks_like_index(scope: Scope, text: str) -> bool:
    """Whether the words between brackets are numbers, bound names, or names that indexes often have."""
    parts = re.sub(r"\blen\(", "(", text) if "len(" in text else text
    words = [part.lstrip(_DIGITS) for part in parts.translate(_TO_SPACES).split(" ")]
    return all([not word or _is_index_name(word) or scope.is_variable(word) for word in words])


def _is_index_name(word: str) -> bool:
    return word in ("idx", "index", "pos") or ("a" <= word[0] <= "z" and word[1:] in ("", *_DIGITS))


def check_labelled(scope: Scope, node: nodes.Modified, operand: Expression) -> Expression:
    """Refuses a label on a list, or on a record without a total, where it may have been meant as an index."""
    label = node.run[0]
    if type(label) is not nodes.Label or operand.kind in ("number", "truth", "text"):
        return operand
    is_named = isinstance(node.operand, (nodes.Name, nodes.Field, nodes.Index))
    is_doubtful = re.search(r"\w", label.text) and looks_like_index(scope, label.text)
    owner, index = node.operand.span.excerpt(30), label.text[:30]
    message = "This is a label, so it picks no member."
    hint = "A label belongs on a number or dice."
    if is_named and ":" in index:
        hint = f"For several members, write `{owner}[2..3]`: places count from 1, and both ends are taken."
    elif is_doubtful or not is_named:
        meant = f"{owner}[{index}]" if is_named else f"at({owner}, {index})"
        hint = f"For the member, write `{meant}`. {hint}"
    if is_doubtful and type(node.operand) is nodes.Call:
        return _refuse_kinds(scope, operand, ("list", "dice"), node.span, message, hint, None)
    if len(node.run) > 1 or operand.kind == "dice" or not (operand.kind or is_named or is_doubtful):
        return operand
    if operand.kind == "list":
        return _refuse_kinds(scope, operand, ("list",), node.span, message, hint, None)
    guard = Guard(
        message, hint, lambda seen: needs_index(seen) and not is_first_edition(), Reads.KIND, "ambiguous"
    )
    return guarded(scope, operand, guard, node.span)


def is_scored(node: Expression) -> bool:
    if type(node) is ir.DiceTerm:
        return node.notation.modifiers.scores
    return type(node) is ir.Modify and node.modifiers.scores


def check_count(
    scope: Scope, term: nodes.Node, node: nodes.Node, count: Expression, sides: Sequence[Expression]
) -> Expression:
    """Refuses `(4d6)k3` and `(4d6)d1`, where `(4d6)` could be a count, or the dice to keep or drop from.

    Before `d`, the parentheses are a count if the dice inside are scored, or are so few that dropping would
    leave none.
    """
    span, letter = term.span, "k" if type(term) is nodes.RollAndKeep else "d"
    most = sides[0].value if sides and type(sides[0]) is Const and type(sides[0].value) is int else None
    is_count = letter == "d" and (most is None or is_scored(scope.origin(count)))
    if is_count or count.kind not in (None, "dice"):
        return count
    inner = nodes.unwrapped(node)
    written, rest = node.span.excerpt(30), span.source.text[node.span.end + 1 : span.end][:20]
    modified = inner.span.excerpt(30) if type(inner) is nodes.Dice else written
    message = "These parentheses give dice: are they a count, or the dice to modify?"
    hint = (
        f"Write `{modified}{'kh' if letter == 'k' else 'dl'}{rest}` for the modifier, "
        f"or `(sum{written}){letter}{rest}` for the count."
    )
    if most is None:
        return _refuse_kinds(scope, count, ("dice",), span, message, hint, "ambiguous")
    if type(count) is ir.DiceTerm and count.term:
        if count.kind and count.term.count > most:
            raise CheckError(message, span, hint, code="ambiguous")
        if not count.notation.modifiers.rolls:
            return count
    guard = Guard(message, hint, lambda unscored: unscored > most, Reads.NUMBER, "ambiguous")
    return guarded(scope, count, guard, span, UNSCORED_DICE)


def check_modifiable(scope: Scope, node: nodes.Modified, operand: Expression) -> Expression:
    """Refuses modifiers on what is neither dice nor a list, as in `1d4 + bonus min 1`."""
    chain = scope.chains.get(node.span.end)
    if chain and chain.span.source is not node.span.source:
        chain = None
    message = "Modifiers work on dice and lists, not on {}."
    if operand.kind in ("number", "truth", "text", "record") and scope.is_certain_error(node.operand):
        hint = _hint_for_a_number(node, chain) if operand.kind == "number" else None
        raise CheckError(message.format(a_kind(operand.kind)), node.span, hint, code="wrong_kind")
    if chain and type(operand) is ir.Input:
        message, hint = message.format("a number"), _hint_for_a_number(node, chain)
        return _refuse_kinds(scope, operand, ("number",), node.span, message, hint, "wrong_kind")
    return operand


def _hint_for_a_number(node: nodes.Modified, chain: nodes.Chain | None) -> str:
    """The hint for modifiers that follow a number. `chain` is the sum or product around that number."""
    source, end = node.span.source, node.operand.span.end
    inner = nodes.unwrapped(node.operand)
    whole = Span(source, chain.span.start, end) if chain else inner.span
    first = node.run[0]
    if len(node.run) == 1 and type(first) is nodes.Modifier and first.word in ("min", "max"):
        return hint_to_bound(whole.excerpt(100), first)
    dice = _last_dice(chain or inner, end)
    if dice is None or len(whole.text) > 100:
        return "Put the modifier straight after its dice: `1d6 explode + 2`."
    run = source.text[end : node.span.end][:100]
    if type(dice) is nodes.Modified and type(first) is nodes.Modifier and first.short:
        run = f" {in_words(run)}"  # a short form cannot follow a word
    moved = source.text[whole.start : dice.span.end] + run + source.text[dice.span.end : whole.end]
    return f"Put the modifier straight after its dice: `{moved}`."


def _last_dice(node: nodes.Node, end: int) -> nodes.Node | None:
    if type(node) is nodes.Chain:
        return next(filter(None, (_last_dice(operand, end) for operand in reversed(node.operands))), None)
    term = node.operand if type(node) is nodes.Modified else node
    return node if isinstance(term, (nodes.Dice, nodes.RollAndKeep)) and node.span.end <= end else None


def hint_to_bound(total: str, node: nodes.Modifier) -> str:
    assert node.argument is not None
    function = "max" if node.word == "min" else "min"
    return f"To bound the total, write `{function}({total}, {node.argument.span.excerpt(30)})`."
