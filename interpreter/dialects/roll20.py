"""Translates Roll20's rolls. Its `<` and `>` include the bound, and its modifiers act in a fixed order."""

import re
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

from ..limits import Limits
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.grammars import Token
from ..syntax.nodes import Node, unwrapped
from ..syntax.vocabulary import fold
from .translator import (
    SELECTIONS,
    WHOLE_MESSAGE,
    Operand,
    ToolModifier,
    ToolPool,
    Translator,
    call_of,
    contains,
    grouped,
    is_one,
    rebuilt,
    rolls,
)

_EXPLOSIONS = {"!": "extra", "!!": "explode", "!p": "penetrate"}
_ONLY_SHOWN = ("cs", "cf", "s", "sa", "sd", "m")
_COMMAND = r"/(?:roll|r|gmroll|gr|secretroll|sr|supersecretroll|ssr)\b"
_QUERY = r"\?\{(?:[^{}]|\{[^{}]*\})+\}"
_WORDING_AND_OPTIONS = re.compile(r"\?\{([^|]*)(?:\|((?:[^{}|]|\{[^{}]*\})*)(\|.*)?)?\}", re.DOTALL)
# A template, an ability, a macro, a table or another roll's result.
_NO_ROLLS = re.compile(
    r"&\{template:\w*\}?|%\{[^{}]{0,60}\}?|(?<![^\s+-])#[a-z_ª][\w-]*|(?<=[0-9])t\[\w*\]?|\$\[\[[0-9]+\]\]"
)
_OPERAND = rf"(?:-?[0-9]+|@\{{[^{{}}]+\}}|{_QUERY}|\[\[[^\[\]]*\]\]|\([^()]*\))"
_TEST = re.compile(rf"([<>]=?|=) *({_OPERAND}(?: *[-+*/] *{_OPERAND})*)(?![0-9d])")
_LONGEST_HINT = 400
_HIGHEST_POWER = 9  # each factor of a power is written out
_INCLUSIVE = {"<": "<=", ">": ">="}


def drop_downs(text: str) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
    """Each query that has options, by its wording.

    An option is its label, its value, and the whole text with that value as the query's default.
    """
    seen = set()
    for query in re.finditer(_QUERY, text):
        wording, *options = re.findall(r"(?:^|\|)((?:\{[^{}]*\}|[^|])*)", query[0][2:-1])
        if not "".join(options).strip() or wording.strip() in seen:
            continue
        seen.add(wording.strip())
        before, after = f"{text[: query.start()]}?{{{wording}|", f"}}{text[query.end() :]}"
        pairs = [(option.partition(",")[0].strip(), option.split(",", 1)[-1]) for option in options]
        if len(pairs) > 1:
            yield wording.strip(), [(label, value.strip(), before + value + after) for label, value in pairs]


class Roll20(Translator):
    tool = "Roll20"
    command = re.compile(rf"[ °\n]*({_COMMAND}|/w +gm\b)")
    # Besides a roll line, this pattern matches a reused result (`$[[0]]`) and an ability (`%{…}`).
    in_message = rf"^[ \t]*({_COMMAND})(?:{_QUERY}|.)*|\$\[\[[0-9]{{1,9}}\]\]|%\{{[^{{}}]+\}}"
    sheet_die = "2d@{sides}"
    functions = ("floor", "ceil", "round", "abs")

    def __init__(self, source: Source, limits: Limits) -> None:
        super().__init__(source, limits)
        self.terms: list[ToolPool] = []  # the dice terms so far that are visible to an enclosing `{…}`
        self.reading = Span(source, 0, 0)  # the span being parsed: the roll, or a query's default inside it
        self.defaults: dict[str, Span] = {}  # each query's first default, until it is translated
        for query in re.finditer(f"(?=({_QUERY}))", self.folded):
            found = _WORDING_AND_OPTIONS.match(self.folded, *query.span(1))
            if found and found[2]:
                start = found.start(2) + (found[2].find(",") + 1 if found[3] else 0)
                if (default := Span(source, start, found.end(2))).text.strip():
                    self.defaults.setdefault(source.text[found.start(1) : found.end(1)].strip(), default)

    def line(self, line: Span, depth: int = 0) -> tuple[Node, str]:
        self.terms = []
        if found := _NO_ROLLS.search(self.folded, line.start, line.end):
            error = self.refusal(Span(self.source, *found.span()), "is no part of a roll, and")
            if found[0][0] == "&":
                error.add_hint("Roll what stands in one of its `[[…]]`.").tell_host(WHOLE_MESSAGE)
            raise error
        return super().line(line, depth)

    def roll(self, line: Span) -> tuple[Node, Span]:
        outer, self.reading = self.reading, line
        roll, rest = super().roll(line)
        self._refuse_test(rest.start)
        self.reading = outer
        return roll, rest

    def _refuse_test(self, start: int) -> None:
        """Refuses the test of `1d20+5>12`, if one starts here. Roll20 tests only dice and groups."""
        if not (test := _TEST.match(self.folded, start, self.reading.end)):
            return
        total = self.reading._replace(end=start).text.strip()
        bound = self.source.text[test.start(2) : test.end()]
        written = test[1] + (bound if re.fullmatch(_OPERAND, test[2]) else f"[[{bound}]]")
        terms = [term for term in self.terms if term.term and term.span.start >= self.reading.start]
        hint = f"To test the total, write `{{[[{total}]]}}{written}`."
        if len(terms) == 1 and _is_one_die(terms[0]):
            hint = f"To test the total, write `{{{total}}}{written}`."
        elif len(terms) == 1:
            hint += f" To test each die, write `{{{total}}}{written}`."
        if len(hint) > _LONGEST_HINT or sum(map(total.count, "([{")) != sum(map(total.count, ")]}")):
            hint = "To test a total, write it as in `{[[2d6+5]]}>12`."
        raise self.refusal(Span(self.source, *test.span()), "follows neither dice nor a group, and", hint)

    def attribute(self, token: Token) -> Node:
        """Translates `@{dex}` to a name, `@{selected|dex}` to a field, and `@{hp|max}` to `hp_max`."""
        written = token.span.text[2:-1].strip()
        *owners, last = parts_of_attribute(written)
        owner = self.name(token.span, owners[-1]) if owners else None
        if owner and re.fullmatch(r"[a-z_ª]\w*", fold(last)):
            node = self.field(token.span, owner, last)
        else:
            name = self.name(token.span, re.sub(r"\|(?=max$)", "_", last, flags=re.IGNORECASE))
            if "|" in last:
                self.renamed[name.name] = last
            node = self.field(token.span, owner, name.name) if owner else name
        if owner:
            self.renamed[nodes.unparse(node)] = written
        return node

    def query(self, token: Token) -> Node:
        """Translates `?{Bonus|0}` or `?{Cover|None,0|Half,2}` to an input. The first value is its default."""
        wording = token.span.text[2 : 2 + len(token[2:-1].partition("|")[0])].strip()
        name = self.name(token.span, wording)
        if place := self.defaults.pop(wording, None):
            terms, self.terms = self.terms, []
            default, rest = self.roll(place)
            self.terms = terms
            if rest.text:
                raise self.unexpected(rest)
            for read in sorted(nodes.mentioned_names(default) & self.typed_names.keys()):
                # A default can read only the variables that are declared as inputs.
                self.inputs.setdefault(read, nodes.Input(token.span, read, None))
            self.inputs[name.name] = nodes.Input(token.span, name.name, default)
        return name

    def _check_pasted(self, term: Operand, stays_whole: Callable[[Node], bool]) -> None:
        """Refuses a query if an adjacent operator would bind to only a part of its default.

        Roll20 pastes the default in as text, without parentheses. `stays_whole` tells whether a default is
        safe in this position.
        """
        query = default = _unlabelled(term.node if isinstance(term, ToolPool) else term)
        seen = set()
        while isinstance(default, nodes.Name) and default.name in self.inputs and default.name not in seen:
            seen.add(default.name)
            default = _unlabelled(self.inputs[default.name].default or default)
        if seen and not stays_whole(default):
            hint = "For the query as one value, put it in parentheses. Otherwise write its text in its place."
            raise self.refusal(query.span, "is pasted in without parentheses, and", hint)

    def sum(self, *symbols: Any) -> Node:
        for sign, term in zip(symbols[1::2], symbols[2::2], strict=True):
            if sign == "-":
                self._check_pasted(term, _is_product)
        return super().sum(*symbols)

    def product(self, *symbols: Any) -> Node:
        self._check_pasted(symbols[0], _is_product)
        for term in symbols[2::2]:
            self._check_pasted(term, _is_factor)
        return super().product(*symbols)

    def signed(self, sign: Token, operand: Operand) -> Node:
        self._check_pasted(operand, _is_factor)
        return super().signed(sign, operand)

    def _pasted(self, node: Node, kind: type[Node]) -> bool:
        """Whether the default of some query in the node holds a node of this kind."""
        queries = nodes.mentioned_names(node) & self.inputs.keys()
        return any(contains(self.inputs[name], kind) for name in queries)

    def inline(self, open: Token, inner: Operand, close: Token) -> Node:
        self._hide_terms(open.span)
        group = self.parentheses(open, inner, close)
        if label := self.reused.get(open.span.start):
            return nodes.Modified(group.span, group, (nodes.Label(group.span, label),))
        return group

    def _hide_terms(self, opening: Span) -> list[ToolPool]:
        """Removes and returns the entries of `terms` that start at or after `opening`."""
        inside = []
        while self.terms and self.terms[-1].span.start >= opening.start:
            inside.append(self.terms.pop())
        return inside[::-1]

    def power(self, base: Operand, operator: Token, exponent: Operand) -> Node:
        if not (isinstance(exponent, nodes.Number) and exponent.value in range(1, _HIGHEST_POWER + 1)):
            raise self.refusal(operator.span, f"with any power but 1 to {_HIGHEST_POWER}")
        self._check_pasted(base, lambda node: _is_factor(node) and not isinstance(node, nodes.Prefix))
        product = " * ".join("x" * int(exponent.value))
        return self.fill(f"(let x = A; {product})", base.span.to(exponent.span), A=self.as_number(base))

    def dice_number(self, value: Node) -> Node:
        self._check_pasted(value, _is_value)
        written = self.folded[value.span.start : value.span.end]
        is_whole = isinstance(unwrapped(value), nodes.Call) and "abs" not in written
        if re.search(r"/|\.[0-9]", written) and not is_whole:
            value = self.rounded(value)
        return super().dice_number(value)

    def modifier(self, word: Token, compare: Token | None, value: Node | None) -> ToolModifier:
        span = word.span.to((value or compare or word).span)
        if word == "mt" or ((compare or word == "f") and not value) or (compare and word in SELECTIONS):
            raise self.refusal(span)
        if word[0] in "rkd":
            value = value or nodes.Number(word.span, 1)
        return ToolModifier(span, str(word), compare and _INCLUSIVE.get(compare, str(compare)), value)

    def success(self, compare: Token, value: Node) -> ToolModifier:
        """A bare test, which counts successes, is a modifier with an empty word."""
        return ToolModifier(compare.span.to(value.span), "", _INCLUSIVE.get(compare, str(compare)), value)

    def _acting(self, written: tuple[ToolModifier, ...]) -> list[ToolModifier]:
        """The modifiers that change the result, and not only how it is shown."""
        for modifier in written:
            if modifier.value:
                self._check_pasted(modifier.value, _is_value)
        return [modifier for modifier in written if modifier.word not in _ONLY_SHOWN]

    def modified(self, operand: Operand, *written: ToolModifier) -> Operand:
        if any(modifier.word == "m" and modifier.compare for modifier in written):
            raise self.refusal(written[0].span.to(written[-1].span))
        modifiers = self._acting(written)
        if not isinstance(operand, ToolPool):
            if not modifiers:
                return operand
            is_inline = isinstance(operand, (nodes.Group, nodes.Modified))
            if is_inline or self._is_bonus(operand):
                self._refuse_test(modifiers[0].span.start)
            if is_inline:
                raise self.refusal(modifiers[0].span, "after an inline roll")
            if self._pasted(operand, nodes.Modified):
                raise self.refusal(modifiers[0].span, "would join a query's own modifiers, and")
            self._check_pasted(operand, lambda node: isinstance(node, (nodes.Dice, nodes.Name, nodes.Field)))
            operand = ToolPool(operand)
        pool = self._rolled_again(operand, modifiers)
        ranks = any(modifier.word in SELECTIONS for modifier in modifiers)
        if "penetrate" in pool.run and ranks:  # Roll20 ranks each face of a penetrating die as a separate die
            pool = self.as_list("faces(A)", pool, pool.span)
        pool = self._selected(pool, modifiers)
        # A compounded die is tested once, by its total.
        if "explode" in pool.run and any(not modifier.word for modifier in modifiers):
            pool = self.as_list("[x for x in A]", pool, pool.span)
        self.terms.append(pool := self._counted(pool, modifiers))
        return pool

    def _is_bonus(self, variable: Node) -> bool:
        """Whether the variable is a bonus, as in `1d20+@{mod}>12`, and not dice to count successes on."""
        before = self.folded[self.reading.start : variable.span.start].rstrip()
        counts = any("succ" in term.run for term in self.terms) or self._pasted(variable, nodes.Dice)
        return before.endswith(("+", "-", "*", "/")) and not counts

    def _rolled_again(self, pool: ToolPool, modifiers: list[ToolModifier]) -> ToolPool:
        again = [modifier for modifier in modifiers if modifier.word in ("r", "ro", *_EXPLOSIONS)]
        for one, other in combinations(again, 2):
            # A pair is refused if one face may trigger both modifiers, or if a reroll may discard a whole
            # chain of explosions.
            tests = [modifier.value and modifier.test for modifier in (one, other)]
            are_apart = {one.word, other.word} == {"r", "!"} and pool.are_apart(*tests)
            if not (are_apart or one.word == other.word != "ro"):
                raise self.refusal(other.span, f"together with `{one.word}`")
        if again and pool.term and pool.term.sides == "F":
            raise self.refusal(again[0].span, "on these dice")
        for modifier in sorted(again, key=lambda modifier: modifier.word in _EXPLOSIONS):
            word = _EXPLOSIONS.get(modifier.word, "reroll")
            if word != "reroll" and modifier.value and pool.passing(modifier.test) == set():
                continue  # a sheet turns explosions off with `!>11`
            pool = pool.then(
                modifier.span, word, modifier.value and modifier.test, once=modifier.word == "ro"
            )
        return pool

    def _selected(self, pool: ToolPool, modifiers: list[ToolModifier]) -> ToolPool:
        """Applies the keep and the drop. The keep acts first, whatever the written order."""
        selections = [modifier for modifier in modifiers if modifier.word in SELECTIONS]
        if len({modifier.word[0] for modifier in selections}) < len(selections):
            raise self.refusal(selections[-1].span, "after another of its kind")
        for modifier in sorted(selections, key=lambda modifier: modifier.word[0] == "d"):
            pool = pool.selected(modifier.span, *SELECTIONS[modifier.word], modifier.value)
        return pool

    def _counted(self, pool: ToolPool, modifiers: list[ToolModifier]) -> ToolPool:
        successes = [modifier for modifier in modifiers if not modifier.word]
        failures = [modifier for modifier in modifiers if modifier.word == "f"]
        if extra := successes[1:] + failures[bool(successes) :]:
            why = "as a second test" if successes else "without a test of success"
            raise self.refusal(extra[0].span, why)
        self.may_be_negative |= bool(failures)
        for modifier in successes + failures:
            pool = pool.then(modifier.span, "fail" if modifier.word else "succ", modifier.test)
        return pool

    def group(self, listed: nodes.List, *written: ToolModifier) -> Operand:
        span, members = listed.span, listed.items
        modifiers = self._acting(written)
        for modifier in modifiers:
            if modifier.word not in ("", "f", *SELECTIONS):
                raise self.refusal(modifier.span, "on a group")
        terms = self._hide_terms(span)
        ranks = any(modifier.word in SELECTIONS for modifier in modifiers)
        if len(members) == 1 and not modifiers:
            return grouped(members[0])
        if len(members) == 1 and self.inputs and self._pasted(listed, nodes.Dice):
            raise self.refusal(span, "would look into a query's dice, and")
        if len(members) == 1 and not terms and self._may_paste_dice(span):
            hint = "For its total, put it in `[[…]]`."
            raise self.refusal(span, "would look into a variable's dice, and", hint)
        if len(members) > 1 or not terms or (len(terms) == 1 and _is_one_die(terms[0]) and not ranks):
            pool = ToolPool(listed, listed=True)
        elif ranks:
            return self._ranked_together(span, members[0], terms, modifiers)
        else:
            pool = self._die_by_die(span, members[0], terms)
        return self._counted(self._selected(pool, modifiers), modifiers)

    def _may_paste_dice(self, span: Span) -> bool:
        outside_inline_rolls = re.sub(r"\[\[.*?(\]\]|$)", "", self.folded[span.start : span.end])
        return "@{" in outside_inline_rolls or "?{" in outside_inline_rolls

    def _ranked_together(
        self, span: Span, member: Node, terms: list[ToolPool], modifiers: list[ToolModifier]
    ) -> Operand:
        """Translates `{4d6 + 3d8 + 2}k4`, which keeps the best four of the seven dice, then adds the 2."""
        added = [("+", member)]
        if isinstance(member, nodes.Chain) and member.operators[0] in "+-":
            added = [*zip(("+", *member.operators), member.operands, strict=True)]
        dice = {id(term.node) for term in terms if not {"succ", "penetrate"} & {*term.run}}
        others = [(sign, operand) for sign, operand in added if sign == "-" or id(operand) not in dice]
        if len(added) - len(others) < len(terms) or (others and any(not each.word for each in modifiers)):
            raise self.refusal(span, "is no plain sum of dice, and")
        joined = ToolPool(call_of(span, "join", [term.node for term in terms]))
        pool = joined if terms[1:] else ToolPool(terms[0].node, terms[0].term)
        if any("explode" in term.run for term in terms):
            pool = ToolPool(self.fill("[x for x in A]", span, A=pool.node), listed=True)
        pool = self._counted(self._selected(pool, modifiers), modifiers)
        return grouped(self.sum(pool, *(symbol for other in others for symbol in other))) if others else pool

    def _die_by_die(self, span: Span, member: Node, terms: list[ToolPool]) -> ToolPool:
        """Translates a group such as `{3d20 + 5}>21`, which evaluates the expression once for each die."""
        term, die = terms[0], self.fill("die", span)

        def with_one_die(node: Node) -> Node:
            return die if node is term.node else rebuilt(node, with_one_die)

        if terms[1:] or "succ" in term.run or rolls(each := with_one_die(member)):
            raise self.refusal(span, "counts the successes of several rolls at once, and")
        if each is die and "explode" not in term.run:
            return term
        dice = self.fill("faces(A)", span, A=term.node) if "penetrate" in term.run else term.node
        return ToolPool(self.fill("[A for die in B]", span, A=each, B=dice), listed=True)


def parts_of_attribute(written: str) -> list[str]:
    """`selected|hp|max` is the owner `selected`, and the name `hp|max`."""
    return [part.strip() for part in re.split(r"\|(?!max$)", written.strip(), flags=re.IGNORECASE)]


def _is_one_die(pool: ToolPool) -> bool:
    return pool.term is not None and is_one(pool.term.count) and not {"extra", "penetrate"} & {*pool.run}


def _unlabelled(node: Node) -> Node:
    if not (isinstance(node, nodes.Modified) and all(isinstance(part, nodes.Label) for part in node.run)):
        return node
    # Parentheses that the translator added have the same span as their contents.
    inner = unwrapped(node.operand)
    return inner if inner.span == node.operand.span else node.operand


def _is_product(node: Node) -> bool:
    return not (isinstance(node, nodes.Chain) and node.operators[0] in "+-")


def _is_factor(node: Node) -> bool:
    """Whether the node was typed without operators. A group with a `let` was typed as a power or a `%`."""
    return not (isinstance(node, nodes.Chain) or (isinstance(node, nodes.Group) and node.statements[1:]))


def _is_value(node: Node) -> bool:
    if isinstance(node, nodes.Prefix):
        return isinstance(node.operand, nodes.Number)
    return _is_factor(node) and isinstance(node, (nodes.Number, nodes.Name, nodes.Field, nodes.Group))
