"""Loops, tail calls and wide tables, against the roller or known figures."""

from fractions import Fraction
from functools import cache

import pytest
from support.paths import compare_back_ends

import dicelang

FRUGAL = dicelang.Engine(limits=dicelang.Limits(odds=2_000_000))


@pytest.mark.parametrize(
    "text",
    [
        "let n = 0; for x in sorted(4d3) { n = 3 * n + x }; n",
        "let n = 0; for x in reversed(sorted(3d{1, 1, 5, 2})) { if x < n { break }; n += x }; n",
        "let n = 0; for x in (d2)d3 reroll 1 once { n = 4 * n + x }; n",
        "let n = []; for p in pairs(3d3, (d3 - 1)d2) { n += [p] }; n",
        "let n = 0; for x in sorted(3d4 succ>=3) { n = 2 * n + x }; n",
        "let n = 0; for x in sorted(d2 + d2 times(2)) { for y in 3..x { n += y * d2 } }; n",
        "let a = 2d3 times(2); let b = [d3, d2]; [pairs(a, b), without(a, b), join(b, a), sorted(b)]",
        "let a = sorted(3d3); let b = d3; len(subsets(a)) * b + len(a) // b + len(a) % b",
        'let xs = [{a: d3, b: 1}, {a: d3, b: 0}, {a: d2, b: 2}]; at(sorted(xs, by = ["a", "b"]), 2)',
        'let xs = [{a: d3, b: 1}, {a: d3, b: 0}]; at(sorted(xs, by = "a"), 1).b',
        "without([1, 2, 2, 7], 4d3)",
        "let deck = [1, 1, 2, 3]; let hand = draw(deck, 2); sum(hand) * sum(draw(without(deck, hand), 2))",
        'rule f(n) = if n == 0 then "" else d{"a", "b"} + f(n - 1); f(d3)',
        "rule f(n) = if n == 0 then d2 == 1 else if d2 == 1 then not f(n - 1) else 1 < 1 + f(n - 1); f(3)",
        "rule f(n) = if n == 0 then 1 / 2 else d3 - f(n - 1); let n = d3; [n, f(n)]",
        "let v = 4d2 drop highest 0; (v count not in (2d2)) penetrate on in [1, 3] once drop lowest 2",
        "let s = [[d2], [2], [d3]]; at(s, 1) + at(s, 2) + at(s, 3)",
        "let n = 0; for x in sorted(5d{1, 1, 2, 3}) { n = 3 * n + x }; n",
        "let n = []; for x in sorted(2d2 times(2)) { n += [x == [1, 2]] }; n",
        "choose k in subsets(2d{1.5, 2}); {success: len(k) == 1, half: 1.5 in k}",
        "choose k in subsets(join([1.5], 1d{2, 3})); {success: len(k) == 1, half: 1.5 in k}",
        "let n = d2; choose k in subsets((n + 1)d2); sum(k)",
        "let t = d2; for i in 1..3 { choose k in 1..2; t += if d3 > k then (k)d2 else 1 / 2 }; t",
        "let t = d2; for i in 1..2 { choose k in 1..2; t += (k)d2 - k; if d3 == k { t = 0 } }; t",
        "let t = d3; for i in 1..2 { choose k in 1..2; if t < 4 { t += (k)d2 } else { t -= k } }; t",
    ],
)
def test_the_odds_are_those_of_the_roller(text):
    assert compare_back_ends(dicelang.compile(text), most_paths=3000)


def test_a_duel_is_exact_with_one_roll_at_a_time():
    duel = "let a = 30; let b = 30; while a > 0 and b > 0 { b -= d12 - 1; if b > 0 { a -= d12 - 1 } }; a > 0"

    @cache
    def wins(mine, theirs):
        """The chance of whoever is to strike. After a miss each, it is the same again."""

        def by_a_hit(own, other):
            return sum(1 if hit >= other else 1 - wins(other - hit, own) for hit in range(1, 12)) / Fraction(
                12
            )

        return (by_a_hit(mine, theirs) + (1 - by_a_hit(theirs, mine) - Fraction(1, 12)) / 12) * Fraction(
            144, 143
        )

    odds = FRUGAL.odds(duel)
    assert (odds.chance, odds.unresolved) == (wins(30, 30), 0)


def test_a_count_of_rounds_is_no_part_of_the_state():
    odds = FRUGAL.odds("let at = 5; let n = 0; while at > 0 and at < 20 { at += d{-1, 1}; n += 1 }; n")
    assert 0 < odds.unresolved <= 1e-9
    assert odds.mean == pytest.approx(5 * 15)


def test_a_total_that_goes_both_ways_is_found_once_for_each_state():
    assert FRUGAL.odds("let n = 5; for i in 1..40 { n += d6 - d6 }; n") == dicelang.odds("5 + 40d6 - 40d6")


def test_an_endless_graph_leaves_true_bounds():
    odds = FRUGAL.odds(
        "let n = 1; let most = 1; while n > 0 { n += d{-1, -1, -1, 1}; most = max(most, n) }; most"
    )
    assert 0 < odds.unresolved <= 1e-9
    assert 0 <= Fraction(3, 4) - odds.probability(1) <= odds.unresolved


def test_a_loop_over_sorted_dice_lists_no_rolls():
    odds = FRUGAL.odds("let won = 0; for p in pairs(5d8, 5d8) { if p.first > p.second { won += 1 } }; won")
    assert odds == dicelang.odds("len([p for p in pairs(5d8, 5d8) if p.first > p.second])")


def test_a_loop_over_many_sorted_dice_is_charged_for_the_work_that_it_does():
    odds = FRUGAL.odds("let best = 0; for x in sorted(30d10) { best = max(best, x) }; best")
    assert odds == dicelang.odds("max(30d10)")


def test_a_running_total_is_no_part_of_the_state_of_a_choice():
    fight = """let slots = 2
    let damage = 0
    for round in 1..8 {
      let r = d4
      choose burn in [false, true]
      if burn and slots > 0 { slots -= 1; damage += (r)d8 }
      damage += d12
    }
    damage"""

    @cache
    def extra(rounds, slots):
        if not (rounds and slots):
            return 0
        burnt = [Fraction(9 * r, 2) + extra(rounds - 1, slots - 1) for r in range(1, 5)]
        return sum(max(worth, extra(rounds - 1, slots)) for worth in burnt) / 4

    assert FRUGAL.odds(fight).mean == extra(8, 2) + 52


def test_a_choice_in_a_loop_is_played_at_its_best():
    turn = "let r = d6; for throw in 1..2 { choose again in [false, true]; if again { r = d6 } }; r"
    assert dicelang.odds(turn).mean == Fraction(14, 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("let a = d20; let b = d20; let c = a + b; 1 / (c - 40) + a + c", "`a` is 20"),
        ("rule f(x) = 10 / (x - 13); f(d20)", "`d20` is 13"),
        ('if d6 == 1 then error("No.") else 0', "`d6 == 1` is true"),
        ("let n = 0; while n < 5 { let r = d4; n += 6 // (r - 3) * r }; n", "`r` is 3"),
        ('rule f(m) { require m < 15, "No."; 1 }; f(max(2d{10, 20, 30}))', "is 16 or more"),
        ('rule f(r) { require 6 in join(r, 1d6), "No."; 1 }; f(3d6)', r"(?s)\A(?!.*`3d6` is)"),
        ("let t = d6; for i in 1..2 { choose k in 1..2; let r = d4; t += k // (r - 3) + r }; t", "`r` is 3"),
        ("at({hit: d6, harm: d6} times(2), d3).hit", "It happens when `d3` is 3"),
        ("[1 / (x - 3) for x in 2d6]", "when the member is 3"),
        ("choose k in subsets(3d6, 2); {n: len(k)}", "has no best"),
    ],
)
def test_an_error_names_the_values_that_cause_it(text, words):
    with pytest.raises(dicelang.RollError, match=words):
        dicelang.odds(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("let n = 0; while d6 > 0 { n += 1 }; n", "never ends"),
        ("let n = 1; while n > 0 { n += d100 }; n", r"`while n > 0 \{ n \+= d100 \}` goes through"),
        ("let xs = [1]; while d6 > 0 { xs += xs }; len(xs)", "`odds` limit"),
        ("let xs = []; for i in 1..30 { xs += [d{-1, -2}] }; xs", "`odds` limit"),
    ],
)
def test_a_loop_that_grows_without_end_is_refused(text, words):
    with pytest.raises(dicelang.LimitError, match=words):
        FRUGAL.odds(text)
