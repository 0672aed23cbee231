"""Turns source into an AST, or raises a `ParseError` with its place.

`lex` cuts the source into tokens, trying only the terminals that the parser can take next. `_statements_in`
drops the line ends inside a statement, and feeds the other tokens to the parser, which calls `Builder` to
make each node. The `_check` functions at the end refuse forms that parse, but could be read in two ways.
"""

import re
from collections.abc import Container, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

from ..edition import is_first_edition
from ..errors import DiceError, ParseError, quote
from ..limits import Limits, exceeded
from ..source import Source, Span
from ..values import composed, simplest
from . import nodes
from .grammars import Grammar, Parser
from .nodes import Node
from .vocabulary import EXPLOSION_WORDS, MEMBERSHIPS, RESERVED, RUN_WORDS, fold, normal_name

_Nodes = tuple[Any, ...]
Lexeme = tuple[str, int, int]  # a token's terminal, start and end

BLOCK_OPENERS = {"BLOCK_OPEN", "BRANCH_OPEN"}
OPENERS = {"OPEN", "GLUED_OPEN", "LIST_OPEN", "RECORD_OPEN", "FACES_OPEN", "HOLE_OPEN", "INDEX_OPEN"}
OPENERS.update(BLOCK_OPENERS)
CLOSERS = {"CLOSE", "LIST_CLOSE", "BRACE_CLOSE"}
NEEDS_MORE = {  # a statement goes on past a line end after these
    *("PLUS", "MINUS", "TIMES", "COMPARE", "TEST_OPERATOR", "MEMBERSHIP", "VS", "DOTS", "AND", "OR", "NOT"),
    *("COMMA", "COLON", "ASSIGN", "ADD_ASSIGN", "THEN", "ELSE", *BLOCK_OPENERS),
}
CONTINUATION = re.compile(r"(then|and|or|else(?! *:)|for +(highest|lowest)(?! +in\b))\b")
_DEFINITION = re.compile(r"rule +(?!d\{|match\b|if\b)\w+ *(\([^()]*\) *)?(=(?!=)|\{)")
_SPECIAL_WORDS = {*RESERVED, *RUN_WORDS}
_PLAIN_WORDS = re.compile(r"(?!d[0-9f])[a-z_ª][\w ]*|-?[1-9]")
_UNBRACKETED = (
    nodes.Prefix,
    nodes.Field,
    nodes.Index,
    nodes.Call,
    nodes.Repetition,
    nodes.If,
    nodes.RuleValue,
)
_OPERATORS = {"≥": ">=", "≤": "<=", "≠": "!=", "=": "=="}
_ESCAPES = {"n": "\n", **{character: character for character in '{}"\\“”＂'}}


@cache
def grammar() -> Grammar:
    return Grammar("dicelang")


def lex(text: str, folded: str, expected: Sequence[Container[str]]) -> Iterator[Lexeme]:
    """The tokens of a text. The caller keeps the terminals that could come next in `expected[-1]`."""
    end, length, match, space = 0, len(folded), grammar().match, grammar().patterns["SPACE"].match
    while (start := end) < length:
        if "HOLE_OPEN" in (terminals := expected[-1]):  # inside quotes
            terminal, end = match(terminals, text, start)
        else:
            if folded[start] == " " and start + 1 < length:  # quicker than the pattern
                start += 1
            if folded[start] in " °#" and (gap := space(folded, start)) and (start := gap.end()) == length:
                return
            terminal, end = match(("NEWLINE",) if folded[start] == "\n" else terminals, folded, start)
        if terminal == "INDEX_OPEN":
            label, label_end = match(("LABEL",), folded, start)
            if label == "LABEL" and not _is_expression(text[start + 1 : label_end - 1]):
                terminal, end = label, label_end
        yield terminal, start, end


def parse(source: Source, limits: Limits, tokens: list[Lexeme] | None = None) -> nodes.Script:
    """Parses a program or file. If `tokens` is given, every token except line ends is appended to it."""
    folded = fold(source.text)
    statements = _statements_in(source, folded, limits, tokens)
    _check_statements(statements, folded)
    takes_doc = statements and isinstance(statements[0], (nodes.Let, nodes.Rule, nodes.Input))
    doc = script_doc(source, folded, statements[0].span.start if takes_doc else None)
    script = nodes.Script(Span(source, 0, len(folded)), _without_inline_brackets(statements), doc)
    if len(folded) > limits.depth:
        _check_depth(script, limits)
    return script


def _statements_in(
    source: Source, folded: str, limits: Limits, tokens: list[Lexeme] | None = None, *, is_trial: bool = False
) -> _Nodes:
    """Parses the statements. With `is_trial`, a syntax error gives `()`, since wording the error is slow."""
    parser = Parser(grammar(), source, Builder(folded, limits))
    text, kept, previous = source.text, grammar().table.kept, ""
    brackets: list[Lexeme] = []  # the brackets that are open
    for terminal, start, end in lex(text, folded, parser.states):
        value: str | Span | None = None
        if terminal in {"NAME", "WORD", "FIELD"}:
            value = normal_name(text[start + (terminal == "FIELD") : end])
        elif terminal in kept:
            value = Span(source, start, end) if "CHARACTERS" in terminal else folded[start:end]
        elif terminal == "RULE" and brackets and not _DEFINITION.match(folded, start):
            terminal = "RULE_VALUE"
        elif terminal == "NEWLINE":
            if previous in ("PLUS", "MINUS"):
                _check_increment(Span(source, parser.end - 2, parser.end), folded)
            in_brackets = brackets and brackets[-1][0] not in BLOCK_OPENERS
            if in_brackets or previous in NEEDS_MORE or CONTINUATION.match(folded, end):
                continue
        # A line end that the parser refuses is still allowed before a `{`, or at the end of the text.
        if not (
            parser.feed(terminal, start, end, value)
            or (terminal == "NEWLINE" and folded[end : end + 1] in "{")
        ):
            break
        previous = terminal
        if tokens is not None and terminal != "NEWLINE":
            tokens.append((terminal, start, end))
        if terminal in CLOSERS:
            brackets.pop()
        elif terminal in OPENERS:
            brackets.append((terminal, start, end))
            if len(brackets) > limits.depth:
                raise exceeded(limits, "depth", Span(source, start, end))
    else:
        start = end = len(folded)
        if parser.feed("$END", start, end):
            return tuple(parser.values[0])
    if is_trial:
        return ()
    from .errors import explain  # only faulty source pays for this import

    bracket = Span(source, *brackets[-1][1:]) if brackets else None
    raise explain(Span(source, start, end), folded, parser.accepts(), previous, bracket)


def _is_expression(text: str) -> bool:
    """Whether the text between a name's brackets could be an index, or is only the words of a label."""
    folded = fold(text)
    words = folded.split()
    if _PLAIN_WORDS.fullmatch(folded) and _SPECIAL_WORDS.isdisjoint(words):  # a trial parse is slow
        return len(words) == 1
    try:  # The text holds no `[`, so trials do not nest.
        found = _statements_in(Source(text), folded, Limits(), is_trial=True)
    except DiceError:
        return False
    is_whole = len(found) == 1 and len(found[0].span.text) == len(folded.strip(" °"))  # no `;` or comment
    return is_whole and not isinstance(found[0], nodes.STATEMENTS)


class Builder:
    """Makes the node for each rule or alias in the grammar. An optional symbol that is left out is `None`."""

    def __init__(self, folded: str, limits: Limits) -> None:
        self.folded, self.limits = folded, limits

    # These rules have the same parts as their nodes.
    require, say, expect, add_assignment = nodes.Require, nodes.Say, nodes.Expect, nodes.Assignment
    for_loop, while_loop, for_clause = nodes.For, nodes.While, nodes.ForClause
    rule_value, prefix, repetition = nodes.RuleValue, nodes.Prefix, nodes.Repetition
    name, field, named_item = nodes.Name, nodes.Field, nodes.Item
    dice, roll_and_keep = nodes.Dice, nodes.RollAndKeep

    def members(self, _: Span, *members: Any) -> _Nodes:
        return members

    statements = parameters = rolling = choosing = goal = members

    # Statements.

    def block(self, span: Span, statements: _Nodes) -> Node:
        _check_statements(statements, self.folded)
        return nodes.Block(span, statements)

    def let(self, span: Span, name: str, value: Node) -> Node:
        return nodes.Let(span, name, value, doc_above(span, self.folded))

    def rule(self, span: Span, name: str, parameters: _Nodes | None, body: Node) -> Node:
        if fold(name) == "d":
            start = self.folded.index("d", span.start)
            raise ParseError(
                "A rule cannot be named `d`: `d(6)` is a die.", Span(span.source, start, start + 1)
            )
        return nodes.Rule(span, name, parameters or (), body, doc_above(span, self.folded))

    def parameter(self, _: Span, roll: str | None, name: nodes.Name, default: Node | None) -> Node:
        return nodes.Parameter(name.span, name.name, default, roll is not None)

    def input(self, span: Span, name: str, default: Node | None) -> Node:
        return nodes.Input(span, name, default, doc_above(span, self.folded))

    def use(self, span: Span, target: str | nodes.Text, alias: str | None) -> Node:
        if isinstance(target, str):
            return nodes.Use(span, target, False, alias)
        return nodes.Use(span, _fixed(target), True, alias)

    def require_each(self, span: Span, check: Node, *names: nodes.Name) -> Node:
        return nodes.RequireEach(span, check, names)

    def assignment(self, span: Span, target: Node, value: Node) -> Node:
        return nodes.Assignment(span, target, "=", value)

    def choose(
        self, span: Span, name: str, options: Node, goal: _Nodes | None, question: Node | None
    ) -> Node:
        end, *fields = goal or [None]
        return nodes.Choose(span, name, options, end, tuple(filter(None, fields)), question)

    def example(
        self, span: Span, title: nodes.Text, faces: _Nodes | None, choices: _Nodes | None, body: nodes.Block
    ) -> Node:
        return nodes.Example(span, _fixed(title), faces, body, choices or ())

    # Operators.

    def conditional(self, span: Span, condition: Node, then: Node, otherwise: Node | None) -> Node:
        node = nodes.If(span, condition, then, otherwise)
        if otherwise is None and not (type(then) is nodes.Block or _may_be_statement(then)):
            from .errors import missing_else

            raise missing_else(node, self.folded)
        return node

    def chain(self, span: Span, *symbols: Any) -> Node:
        """Makes one flat node of all the operands, so that a long sum is not a deep tree."""
        return nodes.Chain(span, symbols[::2], symbols[1::2])

    disjunction = conjunction = sum = product = chain

    def comparison(self, span: Span, left: Node, operator: str, right: Node) -> Node:
        node = nodes.Binary(span, left, _operator(operator), right)
        _check_comparison(node, self.folded)
        return node

    def range(self, span: Span, low: Node, high: Node) -> Node:
        return nodes.Binary(span, low, "..", high)

    # Operands.

    def number(self, span: Span, digits: str) -> Node:
        if len(digits) - ("." in digits) > self.limits.digits:
            raise exceeded(self.limits, "digits", span)
        if digits[0] == "0" and len(digits) > 1:
            _check_leading_zero(span, self.folded)
        if "." in digits or len(digits) > 600:
            from decimal import Decimal  # unlike int(), it reads any number of digits

            return nodes.Number(span, simplest(Fraction(Decimal(digits))))
        return nodes.Number(span, int(digits))

    def truth(self, span: Span, word: str) -> Node:
        return nodes.Truth(span, word == "true")

    def index(self, span: Span, owner: Node, index: Node) -> Node:
        text = span.source.text[self.folded.index("[", owner.span.end) + 1 : span.end - 1].strip()
        if "\n" in text:  # it may hold comments, and is printed on one line
            _check_depth(index, self.limits)
            text = nodes.unparse(index)
        return nodes.Index(span, owner, index, text)

    def text(self, span: Span, *pieces: Span | Node) -> Node:
        return nodes.Text(
            span, tuple([composed(_unescaped(p)) if isinstance(p, Span) else p for p in pieces])
        )

    def group(self, span: Span, statements: _Nodes) -> Node:
        if not statements:
            raise ParseError("These parentheses are empty.", span)
        _check_statements(statements, self.folded)
        return nodes.Group(span, statements)

    def list_of(self, span: Span, *items: Node) -> Node:
        return nodes.List(span, items)

    def comprehension(self, span: Span, item: Node, *clauses: nodes.ForClause) -> Node:
        return nodes.Comprehension(span, item, clauses)

    def argument(self, span: Span, value: Node) -> Node:
        return nodes.Item(span, None, value)

    def record(self, span: Span, *entries: nodes.Item) -> Node:
        return nodes.Record(span, entries)

    def call(self, span: Span, callee: Node, *arguments: nodes.Item) -> Node:
        if type(callee) is nodes.Name and callee.name.lower() == "d":
            hint = "A die has no space in it: `d(6)`."
            raise ParseError("Nothing named `d` can be called.", callee.span, hint)
        return nodes.Call(span, callee, arguments)

    def match(self, span: Span, subject: Node, *arms: nodes.Arm) -> Node:
        return nodes.Match(span, subject, arms)

    def arm(self, span: Span, *parts: Any) -> Node:
        for test in parts[1:-1]:
            _check_thousands(test.values[0].span, self.folded)
        return nodes.Arm(span, parts[:-1], parts[-1])

    def row_range(self, span: Span, low: Node, dash: str, high: Node) -> Node:
        if not low.span.text.strip("0") and len(low.span.text) > 1:
            _check_leading_zero(low.span, self.folded)
        return nodes.Test(span, dash, (low, high))

    def row_minimum(self, span: Span, low: Node, plus: str) -> Node:
        return nodes.Test(span, plus, (low,))

    def highest_face(self, span: Span, zeros: str) -> Node:
        """Percentile dice show 100 as `00`."""
        return nodes.Number(span, 10 ** len(zeros))

    # Dice and their modifiers.

    def die(self, span: Span, sides: Node | str | _Nodes) -> Node:
        return nodes.Dice(span, None, sides)

    def named_sides(self, _: Span, name: str) -> str:
        return name.upper()

    def modified(self, span: Span, operand: Node, *run: nodes.Modifier | nodes.Label) -> Node:
        node = nodes.Modified(span, operand, run)
        _check_modifiers(node)
        return node

    def label(self, span: Span) -> Node:
        if text := span.text[1:-1].strip():
            return nodes.Label(span, text)
        raise ParseError("This label is empty.", span, "A label names a part of a roll: `8d6[fire]`.")

    def short(self, span: Span, form: str, argument: Node | None) -> Node:
        return nodes.Modifier(span, form, True, argument)

    def word(self, span: Span, word: str, argument: Node | None, once: str | None = None) -> Node:
        return nodes.Modifier(span, word, False, argument, None, bool(once))

    def select(self, span: Span, word: str, end: str, argument: Node) -> Node:
        return nodes.Modifier(span, word, False, argument, end)

    def equality_test(self, span: Span, value: Node) -> Node:
        return nodes.Test(span, "", (value,))

    def comparison_test(self, span: Span, operator: str, value: Node) -> Node:
        return nodes.Test(span, _operator(operator), (value,))

    def range_test(self, span: Span, low: Node, high: Node) -> Node:
        return nodes.Test(span, "..", (low, high))


def script_doc(source: Source, folded: str, first: int | None) -> str:
    """The first run of `##` lines, unless they are the doc of the definition that starts at `first`."""
    heading = "##" in folded and re.match(r"(?:[ \n]|#(?!#).*)*((?: *##.*\n?)*)", folded)
    if not heading or (first is not None and not folded[heading.end() : first].strip(" ")):
        return ""
    return _doc(source.text[heading.start(1) : heading.end()].splitlines())


def _without_inline_brackets(statements: _Nodes) -> _Nodes:
    """Strips the `[[...]]` that chat tools put around a roll, unless it holds a list, record or text."""
    match statements:
        case [nodes.List(items=[nodes.List(items=[inside]) as inner]) as outer]:
            is_data = isinstance(inside, (nodes.List, nodes.Record, nodes.Text))
            if inner.span.start == outer.span.start + 1 and not is_data and not is_first_edition():
                return (inside,)
    return statements


def _operator(written: str) -> str:
    return "not in" if written.startswith("not") else _OPERATORS.get(written, written)


def doc_above(statement: Span, folded: str) -> str:
    """The `##` lines straight above a statement that opens its line."""
    start = statement.start
    while start and folded[start - 1] == " ":
        start -= 1
    lines = []
    while start and folded[start - 1] == "\n":
        end = start - 1
        start = folded.rfind("\n", 0, end) + 1
        if not folded[start:end].lstrip().startswith("##"):
            break
        lines.append(statement.source.text[start:end])
    return _doc(lines[::-1])


def _doc(lines: list[str]) -> str:
    return "\n".join(line.strip()[2:].removeprefix(" ") for line in lines).strip()


def _unescaped(token: Span) -> str:
    def replace(found: re.Match[str]) -> str:
        if found[1] not in _ESCAPES:
            place = Span(token.source, token.start + found.start(), token.start + found.end())
            hint = 'The escapes are `\\{`, `\\"`, `\\\\` and `\\n`.'
            raise ParseError(f"{quote(found[0])} is not an escape.", place, hint)
        return _ESCAPES[found[1]]

    return re.sub(r"\\(.)", replace, token.text) if "\\" in token.text else token.text


def _fixed(text: nodes.Text) -> str:
    for piece in text.pieces:
        if isinstance(piece, Node):
            raise ParseError("Nothing can be filled in here.", piece.span, "Write a brace as `\\{`.")
    return "".join(map(str, text.pieces))


def _may_be_statement(node: Node) -> bool:
    """Whether the node could be a statement.

    The checker decides, since it knows whether a loop encloses the node and what `error` refers to.
    """
    if isinstance(node, (*nodes.STATEMENTS, nodes.If, nodes.Match)) or nodes.is_break(node):
        return True
    return type(node) is nodes.Call and type(node.callee) is nodes.Name and node.callee.name == "error"


def _check_statements(statements: tuple[Node, ...], folded: str) -> None:
    """Refuses a value that is not the last statement, and a line that seems to continue the one before."""
    for before, statement in pairwise(statements):
        start = statement.span.start
        opens_with_sign = folded[start] in "+-" and "\n" in folded[before.span.end : start]
        if opens_with_sign or not _may_be_statement(before):
            from .errors import leading_sign, lost_value

            raise (
                leading_sign(statement, folded) if opens_with_sign else lost_value(before, statement, folded)
            )


def _check_increment(signs: Span, folded: str) -> None:
    """Refuses `x++` at the end of a line, which would add the next line to `x`."""
    if folded[signs.start : signs.end] in ("++", "--") and not is_first_edition():
        from .errors import increment

        if error := increment(signs, folded):
            raise error


def _check_thousands(token: Span, folded: str) -> None:
    before, _, digits = folded[max(0, token.start - 2) : token.end].partition(",")
    if before.isdigit() and digits.isdigit() and len(digits) == token.end - token.start == 3:
        hint = "Write a number without separators, as in `1000`, and put a space after a list's commas."
        raise ParseError("This comma could be a thousands separator.", token, hint, code="ambiguous")


def _check_leading_zero(token: Span, folded: str) -> None:
    _check_thousands(token, folded)
    digits = folded[token.start : token.end]
    if not digits.strip("0"):
        message = f"{quote(digits)} is zero to some and the highest face to others."
        raise ParseError(message, token, f"Write `0` or `1{digits}`.", code="ambiguous")


def _check_comparison(node: nodes.Binary, folded: str) -> None:
    """Refuses a comparison that could also be read as the test of an explosion."""
    last, spelling = node.left, node.operator
    while isinstance(last, (nodes.Chain, nodes.Prefix, nodes.Binary)):
        last = last.operands[-1] if isinstance(last, nodes.Chain) else [*nodes.children(last)][-1]
    modifier = last.run[-1] if type(last) is nodes.Modified and type(last.run[-1]) is nodes.Modifier else None
    ends_in_notation = isinstance(last, (nodes.Dice, nodes.RollAndKeep)) or (modifier and modifier.short)
    if spelling == "!=" and ends_in_notation and folded[last.span.end] in "!≠":
        from .errors import unequal_or_explosion

        raise unequal_or_explosion(last, node.right, folded)
    if not modifier or modifier.argument or modifier.once or spelling == "vs":
        return
    if modifier.spelling in EXPLOSION_WORDS or (spelling in MEMBERSHIPS and modifier.spelling[0] == "!"):
        from .errors import faces_or_total

        raise faces_or_total(node, last, modifier, folded)


def _check_modifiers(node: nodes.Modified) -> None:
    """Refuses `f(x)d6`, a short form after a word, and a modifier that lacks its value."""
    first = node.run[0]
    after_call = isinstance(node.operand, (nodes.Call, nodes.Name, nodes.Field))
    if after_call and isinstance(first, nodes.Modifier) and first.spelling in ("d", "k"):
        operand, written = node.operand.span.excerpt(30), first.span.excerpt(20)
        as_modifier = ("dl" if first.spelling == "d" else "kh") + written[1:]
        raise ParseError(
            f"{quote(operand)} could be a count of dice here, or the dice to modify.",
            node.span,
            f"Write `({operand}){written}` for a count, or `{operand}{as_modifier}` for the modifier.",
            code="ambiguous",
        )
    after_word = False
    for modifier in node.run:
        if isinstance(modifier, nodes.Label):
            continue
        if modifier.short and after_word:
            hint = "Glue short forms to the dice, and put words after them: `4d6r1 keep 3`."
            raise ParseError("A short form cannot follow a word.", modifier.span, hint)
        after_word = not modifier.short
        argument = modifier.argument
        for value in argument.values if isinstance(argument, nodes.Test) else (argument,):
            while isinstance(value, nodes.Field):
                value = value.owner
            if isinstance(value, nodes.Name) and value.name.lower() in RUN_WORDS:
                raise ParseError(
                    f"`{modifier.spelling}` needs a value, and {quote(value.name)} is a modifier's word.",
                    value.span,
                    f"If it is your own name, put it in parentheses: `({value.name})`.",
                )


def _check_depth(root: Node, limits: Limits) -> None:
    """Bounds the nesting of forms without brackets, such as `- - - 1`. `_statements_in` bounds brackets."""
    waiting: list[tuple[nodes.Node, int]] = [(root, 0)]
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, _UNBRACKETED):
            depth += 1
        if type(node) is nodes.Comprehension:
            depth += len(node.clauses) - 1
        if depth > limits.depth or (isinstance(node, nodes.Modified) and len(node.run) > limits.depth):
            raise exceeded(limits, "depth", node.span)
        # Each level of nesting takes at least one character, so a short node cannot pass the limit. A
        # parameter is always searched, since its span leaves out its default.
        if depth + node.span.end - node.span.start > limits.depth or type(node) is nodes.Parameter:
            waiting += [(child, depth) for child in nodes.children(node)]
