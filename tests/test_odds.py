import json
import pickle
from fractions import Fraction

import icepool
import pytest
from icepool import d

import dicelang

EXPLODING = d(10).explode(depth=12)
TENS_AGAIN = d(10).map({10: 1 + icepool.Again} | {n: int(n >= 8) for n in range(1, 10)}, again_depth=12)


@pytest.mark.parametrize(
    ("text", "peer"),
    [
        ("100d6", lambda: 100 @ d(6)),
        ("30d20kh15", lambda: d(20).highest(30, 15)),
        ("12d8kl5", lambda: d(8).lowest(12, 5)),
        ("9d10dl2dh3", lambda: d(10).pool(9)[2:-3].sum()),
        ("20d6r1kh10", lambda: d(6).reroll([1], depth="inf").highest(20, 10)),
        ("(1d8)d6 * 1d4", lambda: (d(8) @ d(6)) * d(4)),
        ("longest_run(10d10)", lambda: d(10).pool(10).largest_straight()),
        ("at(sets(10d10), 1).count", lambda: d(10).pool(10).largest_count()),
        ("(4d6kh3 times(6)) keep highest 3", lambda: d(6).highest(4, 3).highest(6, 3)),
        (
            "join(3d6, 2d8, 2d12) keep 3",
            lambda: icepool.Pool([d(6)] * 3 + [d(8)] * 2 + [d(12)] * 2).highest(3).sum(),
        ),
        ("10k5 explode 10", lambda: EXPLODING.highest(10, 5)),
        ("pool 30d10 succ>=8 reroll 10", lambda: 30 @ TENS_AGAIN),
    ],
)
def test_icepool_agrees(text, peer):
    odds, theirs = dicelang.odds(text), peer()
    ours = dict(odds.outcomes)
    margin = 2e-9 if odds.unresolved else 0
    for value in {*ours, *theirs}:
        assert abs(ours.get(value, 0) - theirs.probability(value)) <= margin


@pytest.mark.parametrize(
    "text",
    [
        "1000d6",
        "20k10 explode 10",
        "50d20kh25",
        "pool 100d10 succ>=8 reroll 10",
        "6d6!kh3",
        "seventh_sea.simple(5, 5, 30, drama = 2)",
        "seventh_sea.contested(5, 5, 5, 5).winner",
        "scion.action(5, 5, 3, scion.teamwork([6, 6]), [2, 1], [1, 1])",
        "scion.mixed(scion.task(5, 5, 2, 1, [1, 2]), scion.task(5, 5, 2, 0, [1]))",
        "success_roll.persist(8, 18, 10)",
    ],
)
def test_large_cases_fit_in_half_the_limit(text):
    odds = dicelang.Engine(limits=dicelang.Limits(odds=dicelang.Limits().odds // 2)).odds(text)
    assert sum(chance for _, chance in odds.outcomes) + odds.unresolved == 1
    assert odds.unresolved <= 1e-9


def test_craps_is_solved_exactly():
    point = "rule point(p) = match 2d6 { 7: false, p: true, else: point(p) }\n"
    odds = dicelang.odds(
        point + "let r = 2d6; match r { 7: true, 11: true, 2..3: false, 12: false, else: point(r) }"
    )
    assert (odds.chance, odds.unresolved) == (Fraction(244, 495), 0)


def test_a_fight_in_which_both_may_miss():
    fight = "rule fight(a, b) = if a * b == 0 then b == 0 else fight(a - (d2 - 1), b - (d2 - 1))\n"
    assert dicelang.odds(fight + "fight(1, 1)").chance == Fraction(2, 3)


def test_figures():
    odds = dicelang.odds("2d6")
    assert odds.outcomes[:2] == ((2, Fraction(1, 36)), (3, Fraction(1, 18)))
    assert (odds.mean, odds.chance, odds.exact, odds.unresolved) == (7, None, True, 0)
    assert odds.stdev == pytest.approx((35 / 6) ** 0.5)
    assert (odds.at_least(11), odds.at_most(2.5), odds.probability(7.0)) == (
        Fraction(1, 12),
        Fraction(1, 36),
        Fraction(1, 6),
    )
    assert [odds.percentile(percent) for percent in (0, 50, 100)] == [2, 7, 12]
    assert odds.to_dict()["outcomes"][0] == {"value": 2, "probability": "1/36"}
    assert pickle.loads(pickle.dumps(odds)) == odds
    with pytest.raises(AttributeError):
        odds.mean = 3


def test_outcomes_are_read_as_they_stand_in():
    check, versus = dicelang.odds("2d6 >= 8"), dicelang.odds("2d6 vs 8")
    assert (check.mean, check.stdev, check.at_least(1)) == (None, None, None)
    assert (versus.mean, versus.field("margin").mean) == (7, -1)
    assert check.chance == versus.chance == versus.probability(True) == Fraction(5, 12)
    with pytest.raises(dicelang.CheckError, match="margin"):
        versus.field("margn")


def test_true_is_not_one():
    odds = dicelang.odds("match d3 { 1: 1, 2: true, 3: [1] }")
    assert [repr(value) for value, _ in odds.outcomes] == ["1", "True", "[1]"]
    assert odds.probability(True) == Fraction(1, 3)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-9, 1e-30])
def test_what_has_no_end_is_reported(tolerance):
    odds = dicelang.odds("d6 explode", tolerance=tolerance)
    assert 0 < odds.unresolved <= tolerance
    assert odds.probability(7) == Fraction(1, 36)
    assert "~" in str(odds) and "unresolved" in str(odds)


def test_variables_and_host_functions():
    engine = dicelang.Engine(functions={"modifier": lambda score: (score - 10) // 2})
    assert engine.odds("modifier(3d6) + hit + hit", {"hit": dicelang.compile("d2")}).mean == 3


def test_a_program_that_can_fail_says_how():
    with pytest.raises(dicelang.RollError, match="`1d6-1` is 0"):
        dicelang.odds("1/(1d6-1)")


@pytest.mark.parametrize(
    "text",
    [
        "1000000d1000",
        "sorted(100d100)",
        "[d100000 for i in 1..1000]",
        "d{-1, -2} times(16)",
        "{a: d1000, b: d1000}",
        "[x for x in 100000dF extra on !=2 once]",
        f"d100000 * {2**61 - 1}",
        f"d300 * {2**61 - 1} + d300 * {300 * (2**61 - 1)}",
    ],
)
def test_what_is_too_large_is_refused(text):
    with pytest.raises(dicelang.LimitError, match="simulate"):
        dicelang.odds(text)


def test_a_recursion_that_never_ends_is_refused():
    with pytest.raises(dicelang.LimitError, match="never ends"):
        dicelang.odds("rule f = if d2 == 1 then f else f; f")


@pytest.mark.parametrize("method", [dicelang.odds, dicelang.simulate])
def test_progress_can_cancel(method):
    def cancel(done, total):
        if done:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        method("d300 * d300", progress=cancel)


def test_simulation():
    estimate = dicelang.simulate("7k3 explode 10 vs 25", rolls=20_000, seed=2)
    least, most = estimate.interval(estimate.chance)
    assert least < dicelang.odds("7k3 explode 10 vs 25").chance < most < least + 0.015
    assert (estimate.exact, estimate.rolls) == (False, 20_000)
    assert estimate == dicelang.simulate("7k3 explode 10 vs 25", rolls=20_000, seed=2)
    assert "estimated from 20,000 rolls" in str(estimate)
    assert dicelang.simulate("1000d6", max_steps=100_000).rolls < 100


def test_a_chart_stays_short_and_huge_fractions_print():
    odds = dicelang.odds("1000d6")
    assert len(str(odds).splitlines()) < 50
    assert "<table>" in odds._repr_html_()
    assert len(json.dumps(dicelang.odds("d20 best_of(4000)").to_dict())) > 100_000
