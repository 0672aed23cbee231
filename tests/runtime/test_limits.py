import bisect
import itertools
import pickle
import sys

import pytest

import dicelang
from dicelang import Engine, LimitError, Limits
from dicelang.limits import Meter
from dicelang.runtime.compile import Compiler
from dicelang.runtime.shortcuts import _cell, cached

COUNTDOWN = "rule f(n) = if n == 1 then 1 else 1 + f(n - 1); "


def refused(limit, action):
    with pytest.raises(LimitError) as caught:
        action()
    assert caught.value.limit == limit
    assert f"`{limit}`" in caught.value.message and f"Limits({limit}=" in caught.value.host_hint


@pytest.mark.parametrize(
    ("limit", "text_of"),
    [
        ("source", lambda n: "1".ljust(n)),
        ("depth", lambda n: "(" * n + "1" + ")" * n),
        ("depth", lambda n: "[" * n + "]" * n),
        ("depth", lambda n: "let x = 1\n" + "let x = [x]\n" * n + "x"),
        ("calls", lambda n: f"{COUNTDOWN}f({n})"),
        ("dice", lambda n: f"{n}d6"),
        ("digits", lambda n: "9" * n),
        ("digits", lambda n: f"d1 * {'9' * (n - 2)} * 99"),
    ],
)
@pytest.mark.parametrize("own", [None, 40])
def test_at_the_limit_and_one_past_it(limit, text_of, own):
    engine = Engine(limits=Limits(**{limit: own} if own else {}))
    bound, recursion_limit = getattr(engine.limits, limit), sys.getrecursionlimit()
    result = engine.roll(text_of(bound))
    assert str(result) and result.to_dict()
    refused(limit, lambda: engine.roll(text_of(bound + 1)))
    assert sys.getrecursionlimit() == recursion_limit


def test_the_file_limit(home):
    (home / "a.dice").write_text("rule f = 1".ljust(50))
    assert "f" in Engine(limits=Limits(file=50, source=5)).load("a.dice")
    refused("file", lambda: Engine(limits=Limits(file=49)).load("a.dice"))


@pytest.mark.parametrize(("limit", "method"), [("steps", "roll"), ("odds", "odds")])
def test_work_is_counted_not_timed(limit, method):
    def fits(bound):
        try:
            return bool(getattr(Engine(limits=Limits(**{limit: bound})), method)("sum([d6 for i in 1..20])"))
        except LimitError as error:
            assert error.limit == limit
            return False

    low, high = 0, 100_000
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if fits(middle) else (middle, high)
    assert [fits(high), fits(high - 1), fits(high)] == [True, False, True]


def charge(text, engine=None):
    program = (engine or Engine()).compile(text)
    return program._limits.steps - program.roll(seed=1)._run.steps


def test_other_users_calls_change_no_charge_and_fill_no_cache():
    given = ["raises = 1", "free_raises = 1", "drama = 1", "unskilled = false", "crippled = false"]
    calls = [order for size in range(6) for order in itertools.permutations(given, size)][::3]
    charges = {}
    for order in calls:
        text = f"seventh_sea.simple({', '.join(['3', '2', *order])})"
        assert charges.setdefault(frozenset(order), charge(text)) == charge(text)
    (rule,) = Engine().compile(text)._main.callees
    assert len(calls) > 70 and len(rule.prepared) <= 4


@pytest.mark.parametrize("body", ["a + h", "if a < 0 then f() else a + h"])
def test_a_rule_is_compiled_once_whatever_arguments_are_given(body, monkeypatch):
    prepared, prepare = [], Compiler.prepare.__func__
    counting = classmethod(lambda cls, rule: prepared.append(rule.name) or prepare(cls, rule))
    monkeypatch.setattr(Compiler, "prepare", counting)
    subsets = [names for size in range(9) for names in itertools.combinations("abcxeygh", size)]
    calls = ", ".join(f"f({', '.join(f'{name} = 5' for name in names)})" for names in subsets)
    text = f"rule f(a = 1, b = 0, c = 0, x = 0, e = 0, y = 0, g = 0, h = a + 1) = {body}; [{calls}]"
    expected = [(a := 5 if "a" in names else 1) + (5 if "h" in names else a + 1) for names in subsets]
    assert Engine().roll(text).value == expected
    assert prepared.count("f") == 1


@pytest.mark.parametrize(
    "text", ["blades.action(3)", "scion.action(2, 3, 1, 0, 2)", "dnd5e.death_saves(bonus = 1d4)"]
)
def test_a_roll_fits_the_same_limits_cold_and_warm(text):
    _cell.cache_clear()
    needed = charge(text)
    enough, short = (Engine(limits=Limits(steps=steps)).compile(text) for steps in (needed, needed - 1))
    for _ in range(3):
        assert enough.roll(seed=1).faces
        refused("steps", lambda: short.roll(seed=1))


@pytest.mark.parametrize("limit", ["steps", "calls"])
def test_what_a_simulation_remembers_does_not_change_what_fits(limit):
    """The costly branch fails alike whether or not cheap rolls have filled the memory before it."""
    rules = COUNTDOWN + "rule g(n) = f(n) + d1; rule h(n) = g(n) + g(n); "

    def fits(text, bound):
        try:
            Engine(limits=Limits(**{limit: bound})).simulate(rules + text, rolls=200, seed=1)
        except LimitError:
            return False
        return True

    cold, warm = (f"if d20 > {cheap} then h(9) else g(9)" for cheap in (0, 19))
    least = bisect.bisect(range(5000), False, key=lambda bound: fits(cold, bound))
    assert fits(warm, least) and not fits(warm, least - 1)


def test_a_simulation_asks_the_host_on_every_roll():
    engine = Engine(functions={"ask": itertools.count().__next__})
    odds = engine.simulate("rule next(n) = n + ask(); next(1) + d1", rolls=9)
    assert odds.mean == 6


def test_a_term_made_under_other_limits_is_not_reused():
    def make(meter, values):
        meter.charge(3)
        return meter.limits.depth

    assert [cached(make, Meter(Limits(depth=depth), 10), [1]) for depth in (5, 2)] == [5, 2]


def test_terms_with_other_constant_faces_are_not_mixed_up():
    rules = "rule a(n) = (n)d{1, 1}; rule b(n) = (n)d{5, 5}; rule c(n) = 2d{n, n}; "
    assert dicelang.roll(rules + "[a(2), b(2), a(3), c(2), c(3)]").value == [2, 10, 3, 4, 6]


def doubled(first, step):
    return f"let x = {first}\n" + f"let x = {step}\n" * 60 + "x"


@pytest.mark.parametrize(
    "text",
    [
        doubled("[1]", "[x, x]"),
        doubled("[1]", "join(x, x)"),
        doubled("2d6", "join(x, x)"),
        doubled('"ab"', "x + x"),
        doubled("9", "x * x"),
        doubled("d9 / 7", "x * x + 1/3"),
        doubled("{a: 1}", "{a: x, b: x}"),
        "rule f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(40)",
        "rule f(roll e, n) = if n == 0 then e else f(e + e, n - 1); f(1, 50)",
        "let x = 1..5000; [len(sorted(x)) for i in x]",
        "let x = 5000d6; [x keep 1 for i in 1..5000]",
        "let x = 1..100000; [x == x for i in 1..1000]",
        "(1d6 times(1000)) times(1000)",
        "1..10000000000",
        "100000d" + "9" * 990,
        "1d6" + "[a]" * 5000,
        "-" * 5000 + "1",
        "x" + ".a" * 5000,
    ],
    ids=lambda text: text[:40],
)
def test_whatever_grows_is_refused(text):
    with pytest.raises(LimitError):
        dicelang.roll(text)


def test_a_flat_sum_is_not_deep():
    assert dicelang.roll("+".join(["1d1"] * 5000)).total == 5000


def test_many_different_sets_are_not_quadratic():
    assert dicelang.roll("len(sets(1..50000))").total == 50_000


def test_deep_calls_print_and_pickle():

    result = dicelang.roll("rule f(n) = if n == 1 then d1 else d1 + f(n - 1); f(2000)")
    assert str(pickle.loads(pickle.dumps(result))).endswith("total: 2000")


def test_limits_must_make_sense():
    with pytest.raises(ValueError, match="whole number"):
        Limits(dice=-1)
