"""Writes small random programs over the whole language. Most of them roll; some fail, on purpose.

Each program uses only a random few of the forms, so that rare forms meet each other often.
"""

from fractions import Fraction

import dicelang

FUNCTIONS = {"twice": lambda number: 2 * number, "pair": lambda a, b: [a, b], "names": list}
ENGINE = dicelang.Engine(functions=FUNCTIONS)
VARIABLES = {"two": 2, "half": Fraction(1, 2), "sheet": {"xs": [1, 3], "coin": dicelang.compile("1d2")}}

_IN_TESTS = ["in [1, 3]", "not in [2, 3]", "in 2..3", "not in 1..2", "in sheet.xs"]
_WORDS = {
    "test": [
        "1",
        "(2)",
        "(3)",
        ">=2",
        ">(2)",
        "<=1",
        "<3",
        "1..2",
        "2..3",
        "=(3)",
        "!=2",
        "(two)",
        *_IN_TESTS,
    ],
    "in": ["in", "not in"],
    "compare": [">=", ">", "<=", "<", "==", "!="],
    "place": ["1", "1", "-1", "2"],
    "size": ["1", "1", "1", "2", "2", "0", "(1d2)"],
    "rows": ['9: 1, 2: 2, "x": 3, >7: 4, 4..7: 5, 0.5: 6, <0: 7, 3: 8, 1: 9'],
    "cards": ["flatten([[{a: a, b: b} for a in 1..2] for b in 1..3])"],
    "end": ["highest", "lowest"],
    "sets": ["=", "+=", "-="],
}
_RULES = {
    "bump": "rule bump(n, by = 1d2) = n + by",
    "again": "rule again(roll e) = e + e",
    "critical": "rule critical(roll e) = e + e - without_dice(e)",
    "maybe": "rule maybe(c, roll e) = if c then e else 0",
    "down": "rule down(n) = if n <= 0 then 0 else 1d2 + down(min(n, 2) - 1)",
    "until": "rule until = if 1d4 > 1 then 0 else 1 + until",
    "chase": "rule chase(n) = if abs(n) > 2 then n else match 1d4 { 1: chase(n), 2: chase(3 - n), else: n }",
    "serve": "rule serve(n) = match 1d4 { 1: volley(n), else: n }\n"
    "rule volley(n) = match 1d4 { 1: serve(n), 2: volley(-n), else: n + 1 }",
    "duel": "rule duel(n) = match 1d4 { 1: not duel(3 - n), 2: duel(n), else: n == 1 }",
    "rally": "rule rally = 1d4 > 2 or (1d2 == 1 and not rally)",
    "steps": "rule steps(n) = if 1d6 > 1 or abs(n) > 2 then n else 1d2 + steps(1 - n)",
    "swing": "rule swing = match 1d8 { 1: -swing, 2: 2 - swing, else: 1d2 }",
    "climb": "rule climb(n) = if n > 2 or n < 0 then 0 else match 1d8 { 1: 1 + climb(n - 1), "
    "2: climb(2 - n), 3: 2 + climb(n + 1), else: n }",
    "combo": "rule combo = match 1d6 { 6: 1d2 + combo, 1: 0, else: 1d3 }",
    "rounds": "rule rounds = 1 + (if 1d6 > 1 then 0 else rounds)",
    "press": "rule press(n) = (choose go in [false, true]; "
    "if go and abs(n) < 2 then press(n + d{-1, 2}) else n)",
    "tally": "rule tally(r) = {hits: r succ>=2, ones: r count 1}",
    "told": 'rule told(n) { say "{n} and {[n]}" if n > 1; say "{1 / (1 + abs(n))}"; n }',
    "checked": "rule small(n) = n < 4\nrule checked(a, b) { require small for a, b; a - b }",
    "above_par": "rule above_par(roll e) = e - mean(e)",
    "worth": "rule worth(n) = if n <= 0 then 0 else mean(max(1d3, worth(min(n, 2) - 1)))",
    "same": "rule same(r) = r",
    "best": "rule best(r) = r keep highest 1",
    "counted": "rule counted(r) = (r)d2",
    "above": "rule above(r, n) = r succ>=n",
    "walk": "rule walk(xs) = if len(xs) == 0 then 0 else at(xs, 1) + 2 * walk(rest(xs))",
    "fight": "rule fight(me, foe) { while me > 0 and foe > 0 { foe -= 1d2; if foe > 0 { me -= 1d2 } }; me }",
    "armed": "rule armed(n) = {hit: rule 1d2 + n}",
    "replay": "rule replay(f, n) = if n <= 0 then f() else replay(rule f() + 1d2, n - 1)",
}
# One form a line. `<kind>` stands for an expression of that kind, or for one of `_WORDS`.
_FORMS = {
    "number": """
        <dice>
        <dice>[fire]
        <number> + <number>
        <number> - <number>
        <number> * <number>
        -<number>
        <number> / 2
        <number> // 2
        <number> % 3
        6 / <number>
        <truth> + <truth>
        min(<number>, <number>)
        max(<number>, <number>)
        max(<dice>)
        min(<list>)
        abs(<number>)
        floor(<number>)
        ceil(<number>)
        round(<number> / 2)
        twice(<number>)
        sum(<list>)
        len(<list>)
        len(<dice>)
        len(<words>)
        at(<list>, <place>)
        longest_run(<list>)
        draw(<list>)
        (let s = <sorted>; sum([at(s, i) for i in 2d2]))
        sum([at(<sorted>, i) for i in [1, -1, 2]])
        (let s = <sorted>; at(s, 1) + at(s, -1) + at(s, 2))
        (let s = <sorted>; sum([2 * at(s, i) for i in 1..two]))
        (let s = <pool>; max(s) - min(s))
        (let s = <sorted>; at(s, -1) - at(s, 2) + min(s))
        (let s = <sorted>; sum(s[<place>..<place>]) + len(s[2..-1]))
        max([x for x in <pool> if x > 1] + [x - 1 for x in <pool>] + [0])
        (let h = <pool>; longest_run([0] + sorted(h)) + (2 in join(h, 2d3)))
        (let r = <pool>; ((r count >=2) > 1) + 2 * (max(r) >= 3) + 4 * (sum(r) < <size>))
        (choose k in subsets(3d4); <tallied>)
        (choose k in subsets(join([1.5], 2d3)); {total: min(len(k), 1), n: 1.5 in k}).n + 0
        (let n = d2; choose k in subsets((n + 1)d2); sum(k) - len(k))
        (choose k in subsets(<pool>, 2) for <end>; <tallied>)
        (let r = <pool>; (r succ>=2) + (2d3 count <test>) + <size> <compare> 4)
        (sum({a: d3, b: d2, c: 1 < d2} times(2)) - {b: <number>, a: 1}).a
        (2d{{a: 1, b: 0}, {a: 0, b: 2}} + <record>).b
        (3d4 explode once keep 2) + 2 <compare> 7
        (let t = <size>; for i in 1..2 { choose k in 1..2 for <end>; t += (d3 > k) * (k)d2 + i / 2 }; t)
        (let t = 5; let n = 0; for x in sorted(2d2 times(3)) { if x > t { break }; t -= x; n += 1 }; n)
        (3d{1, 2, 4, 7} keep 2 <compare> 5) + (3d4 explode once keep 2 >= 7)
        max(without(<pool>, <pool>))
        sum(without(<pool>, <pool>) <select>)
        at(sorted(without(<pool>, <pool>)), <place>)
        len([p for p in pairs(<pool>, <pool>) if p.first <compare> p.second])
        sum([p.first - p.second for p in pairs(<pool>, <pool>)] <select>)
        at(pairs(<pool>, <pool>), <place>).second
        at(runs(<pool>), <place>).low
        sum([r.high for r in runs(<pool>)] <select>)
        at(shuffle(<list>), <place>)
        (let h = draw(<cards>, 3); len(sets([c.a for c in h])) + 10 * longest_run([c.b for c in h]))
        steps(<number>)
        swing
        climb(1d2)
        1 - rounds
        combo
        len(runs(<list>))
        at(runs(<dice>), <place>).high
        sum([p.first > p.second for p in pairs(<list>, <list>)])
        len(subsets(<dice>, <size>))
        match <number> { <in> <list>: <number>, else: <number> }
        at(sets(<list>), 1).count
        at(sets(<dice>), <place>).face
        len(sets(<dice>))
        len(sets(<words>))
        <check>.total
        <check> + 1
        <record>.a
        get(<record>, d{"a", "b"}, <number>)
        <number> best_of(2)
        <number> worst_of(1d2)
        if <truth> then <number> else <number>
        match <number> { <test>: <number>, >=(two): 7, else: <number> }
        match <number> { <rows>, <=(two): <number>, else: 0 }
        pool <scored> + <number>
        pool 2d3 succ>=2 reroll 3 once - 1
        pool 1d4 succ>=3 reroll 4
        bump(<number>)
        bump(by = <number>, n = 1)
        again(<number>)
        without_dice(<number>)
        critical(<number>)
        maybe(<truth>, <number>)
        down(<number>)
        until
        (let cs = <list>; choose c in cs for <end>; c * <number>)
        (choose c in [false, true], "Again?"; if c then <number> else <number>)
        (choose c in subsets(<list>); sum(c) - 2 * len(c) + <number>)
        (choose c in [1, 2] for <end> a; {a: c * <number>, b: <number>}).b
        press(<number>)
        told(<number>)
        checked(<number>, 1d2)
        chase(<number>)
        serve(<number>)
        tally(<dice>).hits
        walk(<list>)
        mean(<number>)
        chance(<truth>)
        chance(<dice> <compare> <number>)
        above_par(<number>)
        worth(<number>)
        <words> count "x"
        (<state>; hp)
        (<state>; hp + pc.a + len(bag))
        (<state>; sum(bag))
        (<state>; for k in 1..2 { choose c in [0, 1]; if c == 1 { hp += 1d3 - 2 } }; hp)
        (<state>; if <truth> { choose c in [1, 2]; hp = c * hp - 1d2 }; hp)
        (let t = 0; while t < 3 { choose c in [0, 1]; if c == 0 { break }; t += 1d3 }; t % 4)
        (let t = 0; while 1d3 == 1 { t += 1 }; t)
        (let t = 1; while 1d3 > 1 { t = 3 - t }; t)
        (let t = 0; while true { t = 1d3; if t > 1 { break } }; t)
        fight(1d3, 2)
        if <truth> { let t = <number>; t += 1; t } else { <number> }
        match 1d4 { 1-2: <number>, 3+: { let t = <number>; t * t } }
        match <number> { 1, 3: <number>, 4–5: 7, else: <number> }
        (let t = <list>; t[<place>])
        (let t = <dice>; let k = 1d2; t[k])
        (let t = <record>; let k = d{"a", "b"}; t[k])
        (let t = <record>; t["a"])
        (let t = <number>; t[fire] + t[t])
        (let f = <rule>; f() + f())
        (let f = <rule>; critical(f()))
        (choose f in [rule 1d3, rule 2d2 - 1]; f() + <number>)
        replay(<rule>, 1d2)
        sum([w.hit() for w in [armed(<number>), {hit: <rule>}]])
        round(<number> / 3, <place>)
    """,
    "rule": """
        (rule <number>)
        (rule <dice>)
        (let t = <number>; rule t + 1d2)
        armed(<number>).hit
        (if <truth> then (rule 1d2) else (rule <number>))
    """,
    "statement": """
        hp <sets> <number>
        pc.a <sets> <number>
        pc.c = <number>
        pc[d{"a", "b"}] <sets> <number>
        bag[<place>] <sets> <number>
        bag[1d2] <sets> <number>
        bag += [<number>]
        bag = bag + bag[1..1]
        if true { let was = hp; hp = pc.a; pc.a = was }
        say "{hp} left"
        if <truth> { <inner> }
        if <truth> { <inner>; <inner> } else { <inner> }
        if <truth> { <inner> } else if <truth> { <inner> }
        match <number> { <test>: { <inner> }, else: hp += 1 }
        for x in <list> { hp += x; <inner> }
        for x in <dice> { if x <compare> 2 { break }; hp += x }
        for x in sorted(<dice>) { hp = 2 * hp + x }
        for x in reversed(sorted(4d{1, 1, 2, 5})) { hp = (3 * hp + x) % 7 }
        for p in pairs(<dice>, 2d2) { if p.first > p.second { hp += 1 } else { break } }
        for x in 1..2 { <inner>; if <truth> { <inner>; break } }
        for x in bag { bag += [x]; match 1d2 { 1: break, 2: hp -= x } }
        while hp > 0 and hp < 4 { hp += 1d2; pc.b += 1 }
        while len(bag) < 4 and <truth> { <inner>; bag += [1] }
    """,
    "truth": """
        (<state>; hp <compare> pc.a)
        <number> <compare> <number>
        <dice> <compare> two + 1
        <number> <in> <list>
        <number> <in> 1..<number>
        <text> <in> <words>
        <dice> <in> [<list>, <number>]
        <record> <in> <records>
        <truth> and <truth>
        <truth> or <truth>
        not <truth>
        duel(1d2)
        rally
        (choose c in 1..3; c == <number>)
        <check>.success
        <list> == <list>
        <text> == <text>
        <check> == <check>
        <record> == <record>
        any([x <compare> 2 for x in <list>])
        all([x <compare> <number> for x in <dice>])
        kind(<number>) == "dice"
    """,
    "dice": """
        <term>
        <scored>
        <dice> <modifier>
        <dice> <modifier> <modifier>
        <scored> <follow_up> <select>
        <dice> <follow_up>
        <dice> <select>
        <list> <late>
        [<number>, <number>] <select>
        [<dice>, <dice>] keep 1
        join(<dice>, <dice>)
        join(<term>, <term>) <select>
        dropped(<dice>)
        <mixed>
        without(<dice>, <list>)
        at(subsets(<dice>, <size>), <place>)
        (<scored>)d2
        (1d3 - 1)d3 succ <test>
        counted(<dice>)
        same(<dice>)
        best(<dice>)
        above(<dice>, <number>)
        <dice> best_of(2)
        if <truth> then <dice> else <dice>
        <words> count "x"
        2d{"x", "y"} count "y"
    """,
    "scored": """
        <term> succ <test>
        <dice> count <test>
        <dice> count <in> <list>
        <term> succ <test> fail <test>
    """,
    "list": """
        <dice>
        [<number>, <number>]
        1..<number>
        draw(<list>, <size>)
        draw(join(<list>, [1, 2]), 2)
        shuffle(<list>)
        (let ys = <pool>; [x for x in <pool> if x not in ys])
        (let ys = <pool>; [x + 1 for x in <pool> if x in ys])
        <pool>
        sorted(<list>)
        reversed(<list>)
        rest(<list>)
        without(<list>, <list>)
        (let one = <number>; copies(one, <size>))
        at(subsets(<list>, <size>), <place>)
        [sum(s) for s in subsets(2d3)]
        [len(dropped(s)) for s in subsets(<term>, <size>)]
        [r.length for r in runs(<list>) if r.low <compare> 2]
        [p.first - p.second for p in pairs(<dice>, <dice>)]
        faces(<dice>)
        sides(<dice>)
        join(<list>, [2])
        join(<list>, <list>)
        flatten([<list>, <list>])
        <number> times(2)
        <dice> times(2)
        <check> times(2)
        pair(<number>, 1)
        [x + <number> for x in <list>]
        [x for x in <list> if x <compare> <number>]
        [x * x for x in <dice> if x > 1]
        [x for x in <dice> if x <compare> 2]
        [s.count for s in sets(<list>)]
        [s.face for s in sets(<dice>) if s.count >= 2]
        [x.a for x in <records>]
        (let r = <dice>; [at(r, i) + 10 * at(sides(r), i) for i in 1..len(r)])
        (let r = <list>; [at(r, i) for i in 1..len(r) if at(r, i) > 1])
        sorted(sides(<mixed>))
        (let r = <dice>; [r count f for f in 1..3])
        (<state>; bag)
        sorted(<pool>) + [x for x in <list>]
        (let t = sorted(<list>); t[<place>] = <dice>; t)
        (let t = <dice>; [t[i] for i in [1, -1]])
        [sum(s) for s in subsets(sorted(<list>), <size>)]
        (let t = <list>; t[<place>..<place>])
        [<number>] + [x for x in <list>]
        [x * y for x in <list> for y in 1..2 if x != y]
        [x + y for x in 2d2 if x > 1 for y in <list>]
    """,
    "check": """
        <number> vs <number>
        {total: <number>, success: <truth>}
        {success: <truth>, total: <number>}
        <check> best_of(2)
        if <truth> then <check> else <check>
    """,
    "record": """
        {a: <number>, b: <number>}
        {b: <number>, a: <number>}
        {a: <number>, c: <text>}
        {a: <truth>, d: <record>}
        2d{{a: 1}, {a: 1, b: 2}, {}}
        (<state>; pc)
        <record> + <record>
        {b: 1} + <record>
        sum(<records>)
        at(<records>, <place>)
        same(<record>)
        draw(<records>)
        if <truth> then <record> else <record>
    """,
    "records": """
        [<record>, <record>]
        <record> times(2)
        <record> times(3)
        [if x > 1 then {a: x, b: 1} else <record> for x in <list>]
        join(<records>, <records>)
        reversed(<records>)
        shuffle(<records>)
        sorted(<records>, by = "a")
        sorted([{a: x % 2, b: -x} for x in <list>], by = ["a", "b"])
        without(<records>, <records>)
        (let one = <record>; copies(one, 2))
        [named(<record>, "one"), <record>]
    """,
    "text": """
        "a{<number>}"
        "{<record>}"
        “{<check>}”
        "{<list>}"
        d{"x", "y"}
        <text> + <text>
        text(<list>, "-")
        text(<records>)
        kind(<list>)
        lower("X" + <text>)
        sum(<words>)
        draw(<words>)
        at(<words>, <place>)
        if <truth> then <text> else <text>
        match <text> { "x": "y", else: <text> }
    """,
    "words": """
        2d{"x", "y", "y"}
        3d{"x", "y"}
        2d{"x", "y"} extra on "x" once
        [<text>, <text>]
        <text> times(2)
        sorted(<words>)
        draw(<words>, <size>)
        without(<words>, <words>)
        join(<words>, <words>)
        flatten([<words>, <words>])
        names(<record>)
        keys(<record>)
        ["{x}" for x in <list>]
        [x + <text> for x in <words>]
        [x for x in <words> if x != "y"]
        [s.face for s in sets(<words>)]
    """,
    "pool": """
        <term>
        3d3
        2d4 reroll 1
        join(2d2, 1d3)
        join([2, 2], <term>)
        <number> times(3)
        [x for x in 3d3 if x > 1]
        [<number>, 2]
        draw([1, 1, 2, 3, 3], 3)
    """,
    "mixed": """
        join(1d2, 2d3) <select>
        join(1d3, 1d2, 1d3) <select>
        dropped(join(1d4, 2d2, 1d3) <select>)
    """,
    "sorted": """
        sorted(<pool>)
        reversed(sorted(<pool>))
    """,
    "tallied": """
        join(k, (3 - min(len(k), 3))d4) count <test>
        len([x for x in join(k, 1d4) if x <compare> 2]) - len(k) / 2
        sum([s.count * s.count for s in sets(join(k, 1d4)) if s.face <= 2 and s.count > 1]) - len(k)
        max(join(k, 1d3)) - (4 in k)
    """,
    "select": """
        keep <end> <size>
        drop <end> <size>
    """,
    "late": """
        <select>
        min (2)
        max (2)
        succ <test>
        count <test>
        fail <test>
    """,
    "follow_up": """
        reroll <test> once
        explode on <test> once
        penetrate on <test> once
        extra on <test> once
        reroll (3)
        reroll <=(two)
        explode on 3
        extra on 3
    """,
    "modifier": """
        <late>
        <select>
        <follow_up>
    """,
}
_FORMS = {kind: [form.strip() for form in forms.strip().splitlines()] for kind, forms in _FORMS.items()}
_SIMPLEST = {
    "number": ["1", "2", "0", "1d2", "1d3", "two", "half", "sheet.coin"],
    "truth": ["true", "false", "1d2 == 1", "1d2 == 1"],
    "list": ["[1, 2]", "[]", "sheet.xs", "2d2", "3d2", "[1d2, 1d3]"],
    "check": ["1d3 vs 2"],
    "record": ["{a: 1d2}", "{a: 1, b: 2}", "{b: 2, a: 1}", '{a: 1, c: d{"x", "y"}}'],
    "records": ["{a: 1d2} times(2)", "[{b: 1, a: 1}, {a: 1d2, b: 1}]"],
    "text": ['"x"', 'd{"x", "y"}'],
    "words": ['["x"]', '2d{"x", "y"}'],
}
_DICE = [
    "2d3",
    "3d2",
    "3d3",
    "1d4",
    "2d2",
    "0d3",
    "(1d2)d3",
    "2dF",
    "2d{1, 1, 3}",
    "2d(1d2 + 1)",
    "4d2",
    "2d4",
]
_KINDS = ["number", "number", "truth", "dice", "dice", "list", "check", "record", "records", "text", "words"]
_ALWAYS_WRITTEN_OUT = (
    "pool",
    "sorted",
    "mixed",
    "tallied",
    "select",
    "late",
    "follow_up",
    "modifier",
    "rule",
)


class _Writer:
    def __init__(self, random):
        self.random = random
        self.names = []
        self.forms = {
            kind: random.sample(forms, min(random.choice([2, 3, 6, 60]), len(forms)))
            for kind, forms in _FORMS.items()
        }
        if random.randrange(4) == 0:  # statements have few ways in, so they would be rare
            for kind, forms in _FORMS.items():
                self.forms[kind] += [form for form in forms if "<state>" in form]

    def form(self, kind, depth):
        text, *rest = self.random.choice(self.forms[kind]).split("<")
        for piece in rest:
            part, closed, after = piece.partition(">")
            text += self.part(part, depth) + after if closed and part.isidentifier() else f"<{piece}"
        return text

    def part(self, part, depth):
        if part in _WORDS:
            return self.random.choice(_WORDS[part])
        if part == "term":
            return self.term()
        if part == "state":
            return self.state(depth)
        if part == "inner":
            return self.form("statement", depth - 1) if depth >= 0 else f"hp += {self.part('number', 0)}"
        if part in _ALWAYS_WRITTEN_OUT:
            return self.form(part, depth)
        return self.expression(part, depth - self.random.randrange(2))

    def state(self, depth):
        """Three names, and statements that change them."""
        lets = [f"let hp = {self.expression('number', 0)}", "let bag = [1, 2]", "let pc = {a: 1, b: 2}"]
        self.names += [("hp", "number"), ("bag", "list"), ("pc", "record")]
        statements = [self.form("statement", min(depth, 1)) for _ in range(self.random.choice([1, 1, 2]))]
        del self.names[-3:]
        return "; ".join(lets + statements)

    def term(self):
        modifiers = [self.form("modifier", 0) for _ in range(self.random.choice([0, 0, 0, 1, 1, 2, 3]))]
        modifiers.sort(key=lambda modifier: not modifier.startswith("extra"))
        return " ".join([self.random.choice(_DICE), *modifiers])

    def expression(self, kind, depth):
        random = self.random
        known = [
            name
            for name, held in self.names
            if held == kind or (held == "dice" and kind in ("number", "list"))
        ]
        if known and random.randrange(3) < (2 if depth <= 1 else 1):
            return random.choice(known)
        if depth <= 0 and kind != "scored":
            return f"({self.term() if kind == 'dice' else random.choice(_SIMPLEST[kind])})"
        if depth > 1 and random.randrange(5) == 0:
            let = self.let()
            body = self.expression(kind, depth)
            self.names.pop()
            return f"({let}; {body})"
        return f"({self.form(kind, depth - 1)})"

    def let(self):
        kind = self.random.choice(["dice"] * 6 + _KINDS)
        value, name = self.expression(kind, self.random.randrange(2)), f"v{len(self.names)}"
        self.names.append((name, kind))
        return f"let {name} = {value}"

    def lets(self):
        return [self.let() for _ in range(self.random.choice([0, 0, 1, 1, 1, 2]))]


def _rules_for(text):
    return [rule for name, rule in _RULES.items() if name in text]


def random_program(random):
    writer = _Writer(random)
    lines = writer.lets()
    kinds = random.choices(_KINDS, k=random.choice([1, 1, 2]))
    parts = [writer.expression(kind, 1 + random.randrange(3)) for kind in kinds]
    body = "\n".join([*lines, parts[0] if len(parts) == 1 else f"{{a: {parts[0]}, b: {parts[1]}}}"])
    return "\n".join([*_rules_for(body), body])


def random_question(random):
    """Rules, some `let`s, `"chance"` or `"mean"`, and what that is asked of. It reads no variable."""
    writer = _Writer(random)
    lets = "".join(f"{let}; " for let in writer.lets())
    word, kind = random.choice(
        [("chance", "truth"), ("chance", "check"), ("mean", "number"), ("mean", "dice")]
    )
    asked = writer.expression(kind, 1 + random.randrange(2))
    stand_ins = ["let two = 2", "let half = 1/2", "rule sheet = {xs: [1, 3], coin: 1d2}"]
    return "\n".join([*stand_ins, *_rules_for(lets + asked)]), lets, word, asked


def random_game(random):
    """Dice and choices in turn, all played for the number that the text ends in. Gives `max` or `min` too."""
    writer, lines, end = _Writer(random), [], random.choice(["highest", "lowest"])
    writer.forms = {
        kind: [f for f in forms if "choose" not in f and "press" not in f] or ["1"]
        for kind, forms in writer.forms.items()
    }
    for number in range(random.choice([1, 2, 2])):
        options = random.choice(["[0, 1]", "1..3", "join(1d2, [2])", "2d2", "[sum(s) for s in subsets(2d2)]"])
        lines += [f"let r{number} = 1d3", f"choose c{number} in {options} for {end}"]
        writer.names += [(f"r{number}", "dice"), (f"c{number}", "number")]
    sides = [writer.expression("number", random.randrange(2)) for _ in range(3)]
    lines.append(f"0 + (if c0 == r{number} then {sides[0]} else {sides[1]}) - abs(c{number} - {sides[2]})")
    return "\n".join([*_rules_for(lines[-1]), *lines]), max if end == "highest" else min


_GROWTH = [
    "x = [x, x]",
    "x = {a: x, b: x}",
    'x = "{x}{x}"',
    "x = rule [x, x]",
    "bag += bag",
    "bag = [bag] + bag",
    "bag[1] = bag",
    "pc.c = pc",
    'pc["k{len(keys(pc))}"] = x',
    "hp = hp * hp + 2",
    "hp = hp / 3 + 1/7",
    "let g = f; f = rule g() + g(); hp = f()",
    "let copy = bag",
]


def endless_program(random):
    """A loop that never ends, and that makes values grow."""
    writer = _Writer(random)
    lets = writer.state(1)
    body = [*random.sample(_GROWTH, random.randrange(3)), f"let unused = {writer.expression('number', 1)}"]
    text = f"let x = 1; let f = rule 1; {lets}; while true {{ {'; '.join(body)} }}; [x, bag, pc, hp, f]"
    return "\n".join([*_rules_for(text), text])
