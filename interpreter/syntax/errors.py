"""Words the error for source that the grammar cannot read, with a hint at what was probably meant.

The functions at the end decide whether the words after a roll are only a remark. If the words hold dice
notation, treating them as a remark would lose it. Those functions take folded text (see `fold`).
"""

import re
import unicodedata

from ..errors import ParseError, did_you_mean, quote
from ..source import Span
from . import nodes
from .vocabulary import MEMBERSHIPS, MODIFIER_WORDS, REPETITION_WORDS, RESERVED, RUN_WORDS, SAY_HINT, in_words

_COMPARING = ("<", ">", "<=", ">=", "==", "!=", "vs", "in", "≤", "≥", "≠")
_DIE = r"[0-9]*d[0-9%f]+"
_VALUE = r"(?:[0-9]+|\([^()]*\))"
_SHORT = rf"(?:[kdp][hl]{_VALUE}?|(?:k|r[ro]?|min?|max?)[<>=]*{_VALUE}|(?:!!|!p|!)(?:[<>=]*{_VALUE})?)"
_SINGLE_QUOTED = r"['‘’](.*?)['‘’](?!\w)"
_START = r"(?:^|[;({]) *"  # the start of a statement
_PATH = r"[a-z_ª][\w.\[\]]*"
_OPENING_WORDS = (
    *("let", "rule", "input", "use", "example", "expect", "require", "if", "else", "match", "for", "while"),
    *("say", "choose", "roll"),
)
_SAY_HINT = SAY_HINT.replace("{x}", "{{x}}")
_BRACES_HINT = "The statements go in braces: `{0} ... {{ ... }}`."
_RECORD_HINT = "A record names each field: `{{{0}: {0}}}`. A list is in square brackets: `[a, b]`."

# Each row has a pattern for what precedes the error, a pattern for what starts at it, and a hint.
# The hint's `{0}` and `{1}` are the patterns' groups.
_HABITS = [
    (r"(?<![\w.])return\b *", "", "There is no `return`: a block's value is its last expression."),
    (r"(?<![\w.])continue", " *(?:[;}]|$)", "There is no `continue`: put the rest of the loop in an `if`."),
    (r"(?<![\w.])break +", r"if\b", "Write `if ... {{ break }}`."),
    (r"(?<![\w.])els?e?if\b[^{};]*", "", "Write `else if`."),
    (r"", r"els?e?if\b", "Write `else if`."),
    (_START + r"(?:def|function|func|fn) +", r"(\w+)", "A rule is written `rule {0}(x) {{ ... }}`."),
    (_START + r"(?:var|const) +", r"(\w+) *=", "A new name is written `let {0} = ...`."),
    (r"^ *rule +(\w+)\(", '[0-9"]', "A parameter is a name. For a rule as a value, write `(rule {0}(...))`."),
    (r"\blambda\b[^:]*", "", "Define a rule at the top: `rule name(x) = ...`."),
    (r"(?<![\w.])say +", r"[a-z0-9_ª]", _SAY_HINT),
    (_START + r"(?:say|print|console\.log)\(.*\)", " *(?:[;}]|$)", _SAY_HINT),
    (r"(?<![\w.])f", '"', 'Any text can have holes, without an `f`: `"You rolled {{x}}."`.'),
    (rf"({_PATH})\.(?:append|push)\((.*)\)", " *(?:[;}]|$)", "To add to a list, write `{0} += [{1}]`."),
    (rf"({_PATH}) *(\*|//?|%)", r"= *([\w.]+) *(?:[;}]|$)", "Write `{0} = {0} {1} {2}`."),
    (rf"({_PATH}) *(\*|//?|%)", r"= *([^;}]*[^;} ])", "Write `{0} = {0} {1} ({2})`."),
    (rf"\b(?!d[0-9])({_PATH}) *([-+])\2 *", r" *(?:[;,#})\]]|else\b|$)", "Write `{0} {1}= 1`."),
    (rf"{_START}([-+])\1({_PATH})", " *(?:[;}]|$)", "Write `{1} {0}= 1`."),
    (r"\blet +(\w+) *", r"([-+]=)", "To change a name, leave `let` out: `{0} {1} ...`."),
    (r"\bfor *(?:\w+ *)?", r"[(,=]|of\b", "A loop is `for x in xs {{ ... }}`, or `for i in 1..n {{ ... }}`."),
    (_START + r"(if|for|while|rule|match)\b[^{};]*", r":|do\b", _BRACES_HINT),
    (_START + r"(for|while)\b[^{};]*", r"then\b", _BRACES_HINT),
    (r"\belse *|^ *", r"(?:else *)?:", "An `else` takes no colon here: `else {{ ... }}`."),
    (r"(?:\{|^ |\w:[^{}]*,) *(?!d[0-9])([a-z_ª]\w*) *", "[,}]", _RECORD_HINT),
    (r"[{,] *", r'"(\w+)" *:', "A field's name has no quotes: `{0}: ...`."),
    (r"[\w)\]\"] +", r"if\b(?!.*\bthen\b)[^{};]*\belse\b", "A choice is written `if c then a else b`."),
    (r"[=!]=", "=", "To compare, write `==` or `!=`."),
    (r"\b(?:if|while|and|or)[ (]*", "!", "Write `not`."),
    (
        r"(?<![\w.])choose +",
        r"[a-z_ª]",
        "`choose` is a statement, before the value that it is played for: `(choose n in [1, 2]; n * d6)`.",
    ),
    (
        r"(?<![\w.])choose +\w+ +in [^;]*",
        r"(?:for|best|worst|max|min)\b",
        'After the options, write `for highest` or `for lowest`, and then `, "the question"`.',
    ),
    (r"(?<![\w.])([0-9]+)", r"[wtк]([0-9]+)", "Dice are written with `d`: `{0}d{1}`."),
    (
        r"(?<![\w.])([0-9]+) *",
        r"(?:x|#) *(\S+)",
        "To roll it several times, write `{1} times({0})`; `*` multiplies.",
    ),
    (r"(\S*[0-9)]) *", r"x *([0-9]+)(?!\S)", "To multiply, write `{0} * {1}`."),
    (r" ", r"(?:with +)?advantage", "With advantage, a d20 is `2d20kh1`."),
    (r" ", r"(?:with +)?disadvantage", "With disadvantage, a d20 is `2d20kl1`."),
    (r"(?<!\w)([0-9]+) +", r"(d[0-9%f]+)(?!\w)", "Dice have no space in them: `{0}{1}`."),
    (r"(?<!\w)([0-9]+) *", r"d +([0-9]+)", "Dice have no space in them: `{0}d{1}`."),
    (r"(?<!\w)([0-9]+)", r"d([a-zª_]\w*)", "A name as the sides needs parentheses: `{0}d({1})`."),
    (r"(?<!\w)([0-9]+)", r"d(?!\w)", "Say how many sides the dice have, as in `{0}d6`."),
    (
        r"(?:\{ *\w*|(?<![\w)])\([^()]*)",
        r"[^{}():]*,[^{}():]*[)}]",
        "A list is in square brackets: `[a, b]`.",
    ),
    (r"(explode|penetrate|extra) +max *", "", "`{0}` alone acts on the highest face."),
    (r"(explode|penetrate|extra) +", r"(\(.*\))", "Write `{0} on {1}`."),
    (r"(succ|count|fail|reroll|on) +", r"(\[[^\]]*\])", "For any of these, write `{0} in {1}`."),
    (r"(keep|drop) +(highest|lowest) *", "", "Say how many: `{0} {1} 1`."),
    (r"(worst_of|best_of|times) *", r"([0-9]+)", "The count goes in parentheses: `{0}({1})`."),
    (r"[-+*/%<>=] *|\b(?:vs|in|and|or|not) +", r"(if|pool|not)\b", "Put the whole `{0} ...` in parentheses."),
    (r"", r"=([<>])", "The comparison is spelled `{0}=`."),
    (r"=", r"([<>])", "The comparison is spelled `{0}=`."),
    (r"\*", r"\*", "There is no power operator."),
    (r"", r"\^", "There is no power operator."),
    (r"", r"&&?", "Write `and`."),
    (r"", r"\|\|?", "Write `or`."),
    (r"", r"\?", "A choice is written `if c then a else b`."),
    (r"^ *", r"[/!.](?:roll|r)\b", "A roll needs no chat command."),
    (r"", r"//|/\*", "A comment starts with `#`."),
    (r"[0-9]", r",[0-9]", "A decimal takes a point, and a long number no separators: `1.5`, `1000`."),
    (r"[0-9)] *", r"\(", "To multiply, write `*`."),
]

_WANTED = {
    "COLON": "`:`",
    "ASSIGN": "`=`",
    "THEN": "`then`",
    "ELSE": "`else`",
    "IN": "`in`",
    "BLOCK_OPEN": "`{`",
    "OPEN": "`(`",
    "COMMA": "`,`",
    "CLOSE": "`)`",
    "LIST_CLOSE": "`]`",
    "BRACE_CLOSE": "`}`",
    "NAME": "a name",
    "WORD": "a field's name",
    "QUOTE": "a text in quotes",
    "NUMBER": "a number",
}


def explain(token: Span, folded: str, accepted: set[str], previous: str, bracket: Span | None) -> ParseError:
    """The error for an unexpected token.

    `accepted` names the terminals that could stand there, `previous` is the terminal before it, and
    `bracket` is the innermost open bracket.
    """
    source, start = token.source, token.start
    if "HOLE_OPEN" in accepted:
        return ParseError(
            "This text has no closing quote.", token, 'End it with `"`; a line break in it is `\\n`.'
        )
    word = re.compile(r"[a-z0-9_ª]+|[<>=!]=|.|$", re.DOTALL).match(folded, start)
    assert word is not None
    span = Span(source, start, word.end())
    wanted = _wanted(accepted)
    guess = habit(span, folded) or (_layout_hint(span, folded, accepted, bracket) if bracket else None)
    guess = guess or _misspelt_keyword(span, folded)
    if start == len(folded):
        end = len(folded.rstrip(" \n"))
        if bracket and "NUMBER" not in accepted:
            error = ParseError(f"This {quote(bracket.text)} is never closed.", bracket, f"Expected {wanted}.")
        else:
            error = ParseError(f"The text ends too soon: expected {wanted}.", Span(source, end, end), guess)
        error.code = "incomplete"
        return error
    if word[0] == "\n":
        return ParseError(f"The line ends too soon: expected {wanted}.", span, guess)
    if word[0] in ")]}" and bracket is None and "$END" in accepted:
        return ParseError(f"This {quote(span.text)} closes nothing.", span)
    if word[0] == "\x00" or not span.text.isprintable():
        name = unicodedata.name(span.text[0], "a control character").lower()
        guess = "If this is a file, save it as UTF-8." if span.text[0] == "\0" else guess
        return ParseError(
            f"The character U+{ord(span.text[0]):04X} ({name}) means nothing here.", span, guess
        )
    wants_name = "NAME" in accepted and "NUMBER" not in accepted
    if wants_name and (word[0] in RESERVED or re.match("d[0-9f]", word[0])):
        message = f"{quote(span.text)} is reserved, and cannot be a name."
        return ParseError(message, span, "Choose another name.")
    if "NUMBER" not in accepted and ("PLUS" in accepted or ("AND" in accepted and word[0] in _COMPARING)):
        hint = guess or _after_a_value(word[0], accepted, previous, _as_a_remark(folded, start))
        return ParseError(f"{quote(span.text)} cannot follow what stands before it.", span, hint)
    if "REPEAT" in accepted and not guess and word[0] in ("+", "-", "*", "/", *MODIFIER_WORDS):
        guess = "To go on from a whole repetition, put it in parentheses: `(1d20 best_of(2)) + 1`."
    return ParseError(f"Expected {wanted} here, not {quote(span.text)}.", span, guess)


def missing_else(node: nodes.If, folded: str) -> ParseError:
    """The error for an `if` whose one branch is a value."""
    hint = "Add `else` and the value for the other case."
    if type(node.then) is nodes.Group and len(node.then.statements) > 1:
        hint += " Statements alone go in braces: `if c { ... }`."
    error = ParseError("This `if` has no `else`.", node.span, _statement_habit(node.then, folded) or hint)
    if _after_space(folded, node.span.end) == len(folded):
        error.code = "incomplete"
    return error


def lost_value(value: nodes.Node, following: nodes.Node, folded: str) -> ParseError:
    hint = f"To get both, write `[{value.span.excerpt(30)}, {following.span.excerpt(30)}]`."
    if isinstance(following, (*nodes.STATEMENTS, nodes.If)):
        hint = "Name it with `let`, or move it to the end."
    message = "This value would be lost: only the last statement gives one."
    return ParseError(message, value.span, _statement_habit(value, folded) or hint)


def leading_sign(statement: nodes.Node, folded: str) -> ParseError:
    sign = statement.span._replace(end=statement.span.start + 1)
    message = f"This line opens with `{folded[sign.start]}`, but it does not continue the line before."
    hint = "Put the operator at the end of the line before. If the line stands alone, use parentheses."
    is_doubled = folded[sign.end] == folded[sign.start]
    return ParseError(
        message, sign, (is_doubled and _statement_habit(statement, folded)) or hint, code="ambiguous"
    )


def increment(signs: Span, folded: str) -> ParseError | None:
    """The error for `++` or `--` at the end of a line, if it follows a name."""
    sign, before = folded[signs.start], folded[max(0, signs.start - 80) : signs.start]
    if not re.search(r"[\w\]] *\Z", before):
        return None
    hint = habit(signs._replace(start=signs.end), folded) or f"Write `{sign}= 1`."
    return ParseError(f"There is no `{sign}{sign}`.", signs, hint, code="ambiguous")


def unequal_or_explosion(left: nodes.Node, right: nodes.Node, folded: str) -> ParseError:
    """The error for `d6!=5`."""
    dice, value, start = left.span.excerpt(30), right.span.excerpt(20), left.span.end
    return ParseError(
        "`!=` against the dice could be an explosion or a comparison.",
        Span(left.span.source, start, start + (1 if folded[start] == "≠" else 2)),
        f"Write `{dice}!{value}` to explode, or `{dice} != {value}` to compare.",
        code="ambiguous",
    )


def faces_or_total(
    node: nodes.Binary, last: nodes.Node, explosion: nodes.Modifier, folded: str
) -> ParseError:
    """The error for `d6 explode >= 5`. `last` is the operand that ends in the explosion."""
    dice, value, sign = last.span.excerpt(30), node.right.span.excerpt(20), node.operator
    compared = f"`{dice} vs {value}`" if sign == ">=" else f"`({dice}) {sign} {value}`"
    if explosion.short:
        dice = f"{last.span._replace(end=explosion.span.start).excerpt(30)} {in_words(explosion.spelling)}"
    space = " " if sign in MEMBERSHIPS else ""
    return ParseError(
        "This could say which faces explode, or compare the total.",
        node.span._replace(start=_after_space(folded, last.span.end)),
        f"Write `{dice} on {sign}{space}{value}` for the faces, or {compared} for the total.",
        code="ambiguous",
    )


def _after_space(folded: str, start: int) -> int:
    """The offset after any spaces, line ends and comments at `start`."""
    space = re.compile(r"([ °\n]|#.*+)*+").match(folded, start)
    return space.end() if space else start


def _statement_habit(node: nodes.Node, folded: str) -> str | None:
    """A hint for an expression that is a statement in another language, such as `xs.append(x)`."""
    if re.compile(r"return\b").match(folded, node.span.start):
        return _HABITS[0][2]
    is_like_one = isinstance(node, (nodes.Name, nodes.Call, nodes.Prefix))
    return habit(node.span._replace(start=node.span.end), folded) if is_like_one else None


def _layout_hint(span: Span, folded: str, accepted: set[str], bracket: Span) -> str | None:
    """A hint for a record mistaken for a block, a block mistaken for a record, or a line end in brackets."""
    inside = folded[bracket.start : span.start + 1]
    if found := re.fullmatch(r"\{\s*([a-z_ª]\w*) *:", inside):
        name = span.source.text[bracket.start + found.start(1) : bracket.start + found.end(1)][:30]
        return f"These braces hold statements. A record needs its own: `{{ {{{name}: ...}} }}`."
    if "COLON" in accepted and re.fullmatch(r"\{\s*(let|if|for|while|say|choose|require) +.", inside):
        return "These braces are a record. Put statements in parentheses, with `;` between them."
    if not (re.search(r'\n *[\w"]\Z', inside[-200:]) and "PLUS" in accepted):
        return None
    if inside[0] == "(" and "SEMICOLON" in accepted:
        return "Inside parentheses, a line end does not end a statement: put `;` between statements."
    return "Is a `,` missing at the end of the line before?" if "COMMA" in accepted else None


def _misspelt_keyword(span: Span, folded: str) -> str | None:
    """A hint for a misspelt keyword.

    The word may stand just before the error, before the parentheses of `whlie (x) {`, or after a block.
    """
    before, word = folded[max(0, span.start - 200) : span.start], folded[span.start : span.end]
    found = re.search(r"(?:^|[;({}\n]) *([a-z]+)(?: *\([^\n;{]*\) *| +)\Z", before)
    if found and re.match(r'[\w"{]', word):
        word = found[1]
    elif not before.rstrip(" ").endswith("}"):
        return None
    swapped = [keyword for keyword in _OPENING_WORDS if sorted(keyword) == sorted(word)]
    return None if word in _OPENING_WORDS else did_you_mean(swapped[0] if swapped else word, _OPENING_WORDS)


def _wanted(accepted: set[str]) -> str:
    if "RECORD_OPEN" in accepted:
        return "a value, such as `3` or `2d6`"
    if "TEST_OPERATOR" in accepted and "NUMBER" in accepted:
        return "a test, such as `1`, `>=8` or `1..2`"
    if "LIST_OPEN" in accepted:
        return "a list or a range, such as `[1, 6]` or `1..2`"
    if "NUMBER" in accepted or "GLUED_NUMBER" in accepted:
        return "a number"
    wanted = [words for name, words in _WANTED.items() if name in accepted]
    if "PLUS" in accepted:
        wanted = [words for words in wanted if words != "`(`"] or ["an operator"]
    return " or ".join(wanted) or "the end of the statement"


def habit(span: Span, folded: str) -> str | None:
    """A hint for the error at `span`, if the source there is a common mistake."""
    before = folded[max(0, span.start - 80) : span.start].rpartition("\n")[2]
    after = folded[span.start : span.start + 80].partition("\n")[0]
    if span.text[:1] in ("'", "‘", "’"):
        return _double_quoted(span, len(before), len(after))
    if before.endswith(" ") and (run := re.match(rf"(?:{_SHORT} *)+(?![a-z0-9_ª])", after)):
        return _loose_short_form(span, before, run[0].strip())
    if span.text[:1] in ("к", "К", "д", "Д"):
        after = "к" + after[1:]
    for pattern_before, pattern_after, hint in _HABITS:
        behind = re.search(f"(?:{pattern_before})$", before)
        ahead = re.match(pattern_after, after)
        if behind and ahead:
            # Names are quoted from the original, since the folded copy has lost their spelling.
            parts = [
                span.source.text[offset + found.start(group) : offset + found.end(group)]
                for found, offset in ((behind, span.start - len(before)), (ahead, span.start))
                for group in range(1, len(found.groups()) + 1)
            ]
            return hint.format(*parts)
    return None


def _double_quoted(span: Span, before: int, after: int) -> str:
    text = span.source.text
    rest, changed = re.subn(_SINGLE_QUOTED, r'"\1"', text[span.start : span.start + after])
    if not changed:
        return 'A text goes in double quotes: `"like this"`.'
    if max(before, after) >= 80:  # the line was cut, so only the first text is shown
        first = rest[: rest.find('"', 1) + 1]
        return f"A text goes in double quotes: `{first}`."
    return f"A text goes in double quotes: `{(text[span.start - before : span.start] + rest).strip()}`."


def _loose_short_form(span: Span, before: str, run: str) -> str:
    """The hint for a short form after a space, as in `2d20 kl1`. `before` is the folded line up to `run`."""
    start, depth = len(before), 0
    while start and (depth or not re.search(r"(?:[(\[{,;:]|(?<![<>=!])=(?!=))$", before[:start])):
        start -= 1
        depth += (before[start] in ")]}") - (before[start] in "([{")
    subject = span.source.text[span.start - len(before) + start : span.start].strip()
    run = span.source.text[span.start : span.start + len(run)]
    dice = rf"(?:{_DIE}|\)d[0-9]+|d\([^()]*\)|[0-9]k[0-9]+){_SHORT}*"
    if found := re.fullmatch(rf"(.*{dice})((?: *[-+] *[0-9]+)*)", subject, re.IGNORECASE):
        return f"A short form is glued to the dice: `{found[1]}{run.replace(' ', '')}{found[2]}`."
    return f"A short form is glued to dice. Here, write it in words: `{subject} {in_words(run)}`."


def _as_a_remark(folded: str, start: int) -> str:
    """Suggests making the rest of the line a comment or a label, unless that would hide a modifier."""
    rest = folded[start:].partition("\n")[0]
    if folded[start - 1 : start] == " " and is_prose(rest, folded[:start]):
        return "If it is a remark, start it with `#`."
    return "A label goes in brackets: `1d8[slashing] + 1d6[fire]`." if adds_dice(rest) else ""


def _after_a_value(word: str, accepted: set[str], previous: str, remark: str) -> str | None:
    if word in _COMPARING:
        return "Comparisons do not chain: write `a < b and b < c`."
    if word == "=":
        return "To compare, write `==`. To name a value, write `let name = ...`."
    if word == "," and "$END" in accepted:
        return "Several rolls go in a list: `[1d20, 2d6]`."
    if word == "[":
        return "A label ends with `]` on its own line, and holds no other brackets."
    if word in MODIFIER_WORDS:
        return "A modifier follows dice or a list; put what it should act on in parentheses."
    if previous == "EXPLOSION_WORD" and not did_you_mean(word, ("once", *MODIFIER_WORDS)):
        return f"A name after an explosion needs `on`: `explode on n`. {remark}".strip()
    wanted = _wanted(accepted)
    if re.match("[a-zª_]", word) and not re.match("d[0-9]", word):
        near = did_you_mean(word, (*MODIFIER_WORDS, *REPETITION_WORDS, "then", "else", "once"))
        if word not in RESERVED and (near or "$END" in accepted):
            return f"{near or ''} {remark}".strip() or None
    if wanted != "an operator":
        return f"Expected an operator or {wanted}."
    return f"Is an operator such as `+` missing? {remark}".strip()


_FACES = "ones|twos|threes|fours|fives|sixes|sevens|eights|nines|tens"
_RUN_WORDS = "|".join([*RUN_WORDS, "higher", "lower", "take", "(keep|dropp|reroll|explod)ing"])
_OPENING = re.compile(
    rf"""[ °(\[]*(
        [-+*/%>=≥≤≠!^&|,;.)\]{{}}] | <(?![@\#:]) | [?@]\{{ | [0-9](?![0-9]*(st|nd|rd|th)\b)
      | (w/\ *)?(adv|dis|disadv|{_FACES})\b
      | [a-z]{{1,3}}([0-9<>=≥≤]|\(?[@?]\{{)                       # `t7`, `kh1`, `cs>19`
      | ([kdp][hl]|r[roa]|xo|c[sf]|d[f%]|[kx])\b
      | ([dkx]|plus|minus)\ +[0-9]
      | ({"|".join(REPETITION_WORDS)})\b[ °]*($|[(0-9])
      | (?!on\b)({_RUN_WORDS})\b[ °]*($|[-(0-9<>=≥≤]|(the\ +)?({_RUN_WORDS}|{_FACES}|one|two|three|in)\b)
    )""",
    re.VERBOSE,
)
_MORE_DICE = re.compile(r"[-+&] *[0-9]{0,9}d[0-9]|\n *([/!][a-z]|[0-9]{0,9}d[0-9])")
_ANY_DICE = re.compile(r"(?<![a-z0-9])([0-9]*d([0-9]|%)|[0-9]+df\b)")
_ANY_BONUS = re.compile(r"( \+|\bplus|\bminus) +[0-9]|\+[0-9]+[ °\n]*$")
_CLOSING = re.compile(r"( [-+] ?[0-9]+| [kd][hl][0-9]+)[ °\n]*$")
# A dash, `plus` and `minus` also occur in prose, so they count as a bonus only before a likely variable.
_NAMED_BONUS = re.compile(
    r"""(?<!\+)\+\ *[a-z_ª(@{]                                      # `+ dex`
      | \ -[a-z_ª(@{]                                               # `-dex`
      | (\ -|\bplus|\bminus)\ +[(@{]*[a-z_ª][\w.]*?
        ([_(]|\.[a-z]|[)}. °\n]*$|\ +-\ )                           # `- dex_mod`, or a last word""",
    re.VERBOSE,
)
_ADVANTAGE = re.compile(r"\b(adv|disadv|(dis)?advantage)\b|\bdis\)?$")
_HAS_ADVANTAGE = re.compile(r"2d20|_of\b|adv|dis\b")


def opens_with_notation(words: str) -> bool:
    """Whether the words start like a modifier, an operator or a number."""
    return _OPENING.match(words[:200]) is not None


def adds_dice(words: str) -> bool:
    """Whether the words add dice, as `slashing + 1d6 fire` does, or have a roll on a later line."""
    return _MORE_DICE.search(words) is not None


def holds_a_term(words: str) -> bool:
    """Whether dice or a bonus stand anywhere before a `#`, as in `1d8 slashing plus 1d6 fire`."""
    unmarked = words.partition("#")[0]
    return bool(_ANY_DICE.search(unmarked) or _ANY_BONUS.search(unmarked))


def is_prose(words: str, roll: str, *, bare_names: bool = True) -> bool:
    """Whether the words after `roll` are only a remark: they ask for nothing that the roll lacks.

    `bare_names` says that the notation reads a plain word as a variable, so that `+ dex` is a bonus.
    """
    if _ADVANTAGE.search(words) and not _HAS_ADVANTAGE.search(roll):
        return False
    if bare_names and _NAMED_BONUS.search(words.partition("#")[0]):
        return False
    return not (opens_with_notation(words) or adds_dice(words) or _CLOSING.search(words[-40:]))
