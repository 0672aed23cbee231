"""Writes small random programs over the whole language. Most of them roll; some fail, on purpose."""

from fractions import Fraction

import dicelang

FUNCTIONS = {"twice": lambda number: 2 * number, "pair": lambda a, b: [a, b]}
ENGINE = dicelang.Engine(functions=FUNCTIONS)
VARIABLES = {"two": 2, "half": Fraction(1, 2), "sheet": {"xs": [1, 3], "coin": dicelang.compile("1d2")}}

_TESTS = ["1", "2", "3", ">=2", ">2", "<=1", "<3", "1..2", "2..3", "=3", "!=2", "(two)"]
_COMPARISONS = [">=", ">", "<=", "<", "==", "!="]
_RULES = {
    "bump": "rule bump(n, by = 1d2) = n + by",
    "again": "rule again(roll e) = e + e",
    "maybe": "rule maybe(c, roll e) = if c then e else 0",
    "down": "rule down(n) = if n <= 0 then 0 else 1d2 + down(min(n, 2) - 1)",
    "until": "rule until = if 1d4 > 1 then 0 else 1 + until",
    "chase": "rule chase(n) = if abs(n) > 2 then n else match 1d4 { 1: chase(n), 2: chase(3 - n), else: n }",
    "tally": "rule tally(r) = {hits: r succ>=2, ones: r count 1}",
    "same": "rule same(r) = r",
    "best": "rule best(r) = r keep highest 1",
    "walk": "rule walk(xs) = if len(xs) == 0 then 0 else at(xs, 1) + 2 * walk(rest(xs))",
}
_FORMS = {
    "number": [
        *("{dice}", "{number} + {number}", "{number} - {number}", "{number} * {number}", "-{number}"),
        *("{number} / 2", "{number} // 2", "{number} % 3", "6 / {number}", "{truth} + {truth}"),
        *(
            "min({number}, {number})",
            "max({number}, {number})",
            "max({dice})",
            "min({list})",
            "abs({number})",
        ),
        *("floor({number})", "ceil({number})", "round({number} / 2)", "twice({number})", "{dice}[fire]"),
        *("sum({list})", "len({list})", "len({dice})", "at({list}, {place})", "longest_run({list})"),
        *(
            "at(sets({list}), 1).count",
            "at(sets({dice}), {place}).face",
            "len(sets({dice}))",
            "{record}.total",
        ),
        *("{number} best_of(2)", "{number} worst_of(1d2)", "if {truth} then {number} else {number}"),
        "match {number} {{ {test}: {number}, {test}: 7, else: {number} }}",
        *("pool {scored} + {number}", "pool 2d3 succ>=2 reroll 3 once - 1", "pool 1d4 succ>=3 reroll 4"),
        *("bump({number})", "bump(by = {number}, n = 1)", "again({number})", "maybe({truth}, {number})"),
        *("down({number})", "until", "chase({number})", "tally({dice}).hits", "walk({list})", "{record} + 1"),
        *("2d{{{{a: 1}}, {{a: 1, b: 2}}, {{}}}}", "(2d{{{{a: 1}}, {{b: 2}}}}).b", '{words} count "x"'),
    ],
    "truth": [
        *("{number} {compare} {number}", "{dice} {compare} 3", "{truth} and {truth}", "{truth} or {truth}"),
        *("not {truth}", "{record}.success", "{list} == {list}", '{text} == "x"', "{record} == {record}"),
        *("any([x {compare} 2 for x in {list}])", "all([x {compare} {number} for x in {dice}])"),
        'kind({number}) == "dice"',
    ],
    "dice": [
        *("{term}", "{term}", "{dice} {modifier}", "{dice} {modifier}", "{list} {late}", "{scored}"),
        *("join({dice}, {dice})", "dropped({dice})", "same({dice})", "best({dice})", "{dice} best_of(2)"),
        *("if {truth} then {dice} else {dice}", "[{dice}, {dice}] keep 1", "{dice} {modifier} {modifier}"),
    ],
    "scored": ["{term} succ {test}", "{dice} count {test}", "{term} succ {test} fail {test}"],
    "list": [
        *(
            "{dice}",
            "[{number}, {number}]",
            "sorted({list})",
            "reversed({list})",
            "rest({list})",
            "1..{number}",
        ),
        *(
            "faces({dice})",
            "sides({dice})",
            "join({list}, [2])",
            "flatten([{list}, {list}])",
            "{number} times(2)",
        ),
        *("[x + {number} for x in {list}]", "[x for x in {list} if x {compare} {number}]", "{dice} times(2)"),
        *("[x * x for x in {dice} if x > 1]", "[s.count for s in sets({list})]", "pair({number}, 1)"),
        *("[s.face for s in sets({dice}) if s.count >= 2]", "[x for x in {dice} if x {compare} 2]"),
    ],
    "record": [
        *("{number} vs {number}", "{{total: {number}, success: {truth}}}", "{record} best_of(2)"),
        "if {truth} then {record} else {record}",
    ],
    "text": ['"a{{{number}}}"', 'd{{"x", "y"}}', '{text} + "x"', 'text({list}, "-")', "kind({list})"],
    "words": ['2d{{"x", "y", "y"}}', '[{text}, "x"]'],
}
_SIMPLEST = {
    "number": ["1", "2", "0", "1d2", "1d3", "two", "half", "sheet.coin"],
    "truth": ["true", "false", "1d2 == 1"],
    "list": ["[1, 2]", "[]", "sheet.xs", "2d2", "3d2"],
    "record": ["1d3 vs 2"],
    "text": ['"x"'],
    "words": ['["x"]'],
}


class _Writer:
    def __init__(self, random):
        self.random = random
        self.names = []

    def pick(self, options):
        return options[self.random.randrange(len(options))]

    def late(self):
        n = self.pick([1, 1, 2, 0, "(1d2)"])
        ends = [f"keep highest {n}", f"keep lowest {n}", f"drop lowest {n}", f"drop highest {n}"]
        return self.pick(
            [*ends, "min 2", "max 2", *(f"{w} {self.pick(_TESTS)}" for w in ("succ", "count", "fail"))]
        )

    def modifier(self):
        if self.random.randrange(5) < 3:
            return self.late()
        word = self.pick(["reroll", "explode on", "penetrate on", "extra on"])
        return self.pick([f"{word} {self.pick(_TESTS)} once"] * 3 + [f"{word} 3"])

    def term(self):
        dice = self.pick(
            ["2d3", "3d2", "3d3", "1d4", "2d2", "0d3", "(1d2)d3", "2dF", "2d{1, 1, 3}", "2d(1d2 + 1)", "4d2"]
        )
        modifiers = [self.modifier() for _ in range(self.pick([0, 0, 1, 1, 2, 3]))]
        return " ".join([dice, *sorted(modifiers, key=lambda modifier: not modifier.startswith("extra"))])

    def expression(self, kind, depth):
        known = [
            name
            for name, held in self.names
            if held == kind or (held == "dice" and kind in ("number", "list"))
        ]
        if known and self.random.randrange(3) < (2 if depth <= 1 else 1):
            return self.pick(known)
        if depth <= 0 and kind != "scored":
            return f"({self.term() if kind == 'dice' else self.pick(_SIMPLEST[kind])})"
        if depth > 1 and self.random.randrange(4) == 0:
            held = self.pick(["dice", "dice", "dice", "number", "list", "record", "truth"])
            value, name = self.expression(held, self.random.randrange(2)), f"v{len(self.names)}"
            self.names.append((name, held))
            body = self.expression(kind, depth)
            self.names.pop()
            return f"(let {name} = {value}; {body})"
        return f"({self.pick(_FORMS[kind]).format_map(_Parts(self, depth - 1))})"


class _Parts:
    def __init__(self, writer, depth):
        self.writer, self.depth = writer, depth

    def __getitem__(self, part):
        fixed = {"test": _TESTS, "compare": _COMPARISONS, "place": ["1", "1", "-1", "2"]}
        if part in fixed:
            return self.writer.pick(fixed[part])
        if part in ("term", "modifier", "late"):
            return getattr(self.writer, part)()
        return self.writer.expression(part, self.depth - self.writer.random.randrange(2))


def random_program(random):
    writer = _Writer(random)
    lines = []
    if random.randrange(2):
        lines.append(f"let r = {writer.term()}")
        writer.names.append(("r", "dice"))
    kinds = [writer.pick(["number", "number", "truth", "dice", "list", "record", "text"]) for _ in range(2)]
    parts = [writer.expression(kind, 1 + random.randrange(3)) for kind in kinds[: 1 + random.randrange(2)]]
    lines.append(parts[0] if len(parts) == 1 else f"{{a: {parts[0]}, b: {parts[1]}}}")
    body = "\n".join(lines)
    return "\n".join([*(rule for name, rule in _RULES.items() if name in body), body])


_SCRAPS = [
    *'()[]{},;:.+-*/%!<>="#\\\n dk019',
    *(
        "..",
        "!!",
        "kh",
        "r1",
        "dF",
        "d%",
        "1e9",
        "9" * 30,
        "0.5",
        "\u2212",
        "\u200b",
        "\u201c",
        "\x00",
        "\ud800",
        "é",
    ),
    *(
        " let ",
        " rule ",
        " if ",
        " else ",
        " pool ",
        " times(99) ",
        " explode ",
        " vs ",
        " use ",
        " roll ",
        " in ",
    ),
    *(
        " example ",
        " expect ",
        " input ",
        " require ",
        " match ",
        "scion.",
        "chance(",
        " once ",
        " keep ",
        "[x]",
    ),
]


def mutated(text, random):
    for _ in range(1 + random.randrange(3)):
        start = random.randrange(len(text) + 1)
        end = min(len(text), start + random.randrange(4))
        source = random.randrange(len(text) + 1)
        scraps = ["", _SCRAPS[random.randrange(len(_SCRAPS))], text[source : source + random.randrange(12)]]
        text = text[:start] + scraps[random.randrange(3)] + text[end:]
    return text
