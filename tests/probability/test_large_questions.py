"""Questions that would list every roll if the engine lost a short cut, which the small limit then refuses."""

from fractions import Fraction
from math import comb, factorial

import icepool
import pytest
from icepool import d

import dicelang

FRUGAL = dicelang.Engine(limits=dicelang.Limits(odds=400_000))


def cards_among(wanted, others, drawn):
    return icepool.Die({n: comb(wanted, n) * comb(others, drawn - n) for n in range(min(wanted, drawn) + 1)})


def faces_shown_twice(count, sides):
    return d(sides).pool(count).keep_counts(">=", 2).unique().size()


def absent_from(first, second):
    return first.drop_outcomes(second).size()


def ways_to_climb(steps):
    """By ones and twos."""
    return sum(comb(steps - twos, twos) for twos in range(steps // 2 + 1))


DISTRIBUTIONS = {
    "at(sorted(30d20), 2)": lambda: d(20).pool(30)[1],
    "at(reversed(sorted(25d12)), 13)": lambda: d(12).pool(25)[12],
    "let s = sorted(12d10); at(s, -1) - at(s, 1)": lambda: d(10).pool(12)[-1, ..., 1].sum(),
    "let s = sorted(12d10); at(s, 1) + at(s, 2) + at(s, 12)": lambda: d(10).pool(12)[1, 1, ..., 1].sum(),
    "let s = sorted(11d10); sum([at(s, i) for i in 5..7])": lambda: d(10).pool(11)[4:7].sum(),
    "let r = 14d12; max(r) - min(r)": lambda: d(12).pool(14)[-1, ..., 1].sum(),
    "let r = 60d6; max(r) - min(r)": lambda: d(6).pool(60)[-1, ..., 1].sum(),
    "let s = sorted(14d10); sum(s[3..9])": lambda: d(10).pool(14)[2:9].sum(),
    "longest_run([0] + sorted(9d8))": lambda: icepool.Pool([d(8)] * 9 + [0]).largest_straight(),
    "sum({hits: d6, wounds: d6, luck: d4} times(12)).hits": lambda: 12 @ d(6),
    "((4d10)d10 succ>=8)d6": lambda: (4 @ d(10) @ (d(10) >= 8)) @ d(6),
    "let n = 0; for x in sorted(2d6 times(8)) { if x >= 9 { n += 1 } }; n": lambda: 8 @ (2 @ d(6) >= 9),
    "len([p for p in pairs(6d6, 6d6) if p.first > p.second])": lambda: (
        d(6).pool(6).sort_pair(">", d(6).pool(6), extra="drop").size()
    ),
    "len(without(8d6, 6d6))": lambda: (d(6).pool(8) - d(6).pool(6)).size(),
    "let a = 6d6; let b = 5d6; len([x for x in a if x not in b])": lambda: absent_from(
        d(6).pool(6), d(6).pool(5)
    ),
    "len([s for s in sets(20d10) if s.count >= 2])": lambda: faces_shown_twice(20, 10),
    "max([r.length for r in runs(10d12)])": lambda: d(12).pool(10).largest_straight(),
    "len([x for x in join(8d6, 8d8, 8d10) if x >= 5])": lambda: sum(8 @ (d(n) >= 5) for n in (6, 8, 10)),
    "len([card for card in draw(1..60, 20) if card <= 24])": lambda: cards_among(24, 36, 20),
    'len([card for card in cards.deal(13) if card.suit == "spades"])': lambda: cards_among(13, 39, 13),
    "let deck = join(copies(1, 24), copies(0, 36)); let hand = draw(deck, 7)\n"
    "sum(hand) + sum(draw(without(deck, hand), 3))": lambda: cards_among(24, 36, 10),
    "rule ways(n) = if n <= 1 then 1 else ways(n - 1) + ways(n - 2); ways(10d6)": lambda: (10 @ d(6)).map(
        ways_to_climb
    ),
}

CHANCES = {
    "let deck = shuffle(1..20); at(deck, 1) == at(deck, 2) + 1": Fraction(19, 20 * 19),
    # Only the sixes count, so no other faces are told apart, and each die has two tries.
    "choose held in subsets(8d6); (join(held, (8 - len(held))d6) count 6) == 8": Fraction(11, 36) ** 8,
    "len(sets(12d12)) == 12": Fraction(factorial(12), 12**12),
    # All are 8 or more, but not all are from 8 to 14.
    "let scores = 3d6 times(12); min(scores) >= 8 and max(scores) >= 15": (
        Fraction(181, 216) ** 12 - Fraction(161, 216) ** 12
    ),
    "rule wins(mine, yours) = if d100 <= mine then true else not wins(yours, mine); wins(1, 2)": (
        Fraction(1, 100) / (1 - Fraction(99 * 98, 100**2))
    ),
    "rule escapes = d100 == 1 or (d100 > 3 and escapes); escapes": (
        Fraction(1, 100) / (1 - Fraction(99 * 97, 100**2))
    ),
    "rule steps(n) = if n == 0 then 0 else d2 + steps(n - 1); let unread = steps(2)\n"
    "rule serves = d4 > 2 or (d2 == 1 and not serves); serves": Fraction(3, 5),
    "rule rich(n) = if n == 0 or n == 40 then n == 40 else rich(n + d{-1, 1}); rich(7)": Fraction(7, 40),
}

MEANS = {
    "let k = d20; let j = d20; (1..2000) keep ((k + j) % 2) + k * j": 1000 + 10.5**2,
    "rule uses(n) = if n == 2 then 0 else 1 + uses(if 1d(n) <= 2 then n - 2 else n); uses(12)": 20,
    "rule throws(seen) = if seen == 6 then 0 else 1 + throws(seen + (d6 > seen)); throws(0)": 14.7,
}


@pytest.mark.parametrize("text", DISTRIBUTIONS)
def test_a_distribution_is_found_with_little_work(text):
    die = DISTRIBUTIONS[text]()
    expected = {value: Fraction(ways, die.denominator()) for value, ways in die.items() if ways}
    assert dict(FRUGAL.odds(text).outcomes) == expected


@pytest.mark.parametrize("text", CHANCES)
def test_a_chance_is_exact_with_little_work(text):
    odds = FRUGAL.odds(text)
    assert (odds.chance, odds.unresolved) == (CHANCES[text], 0)


@pytest.mark.parametrize("text", MEANS)
def test_a_cycle_through_a_sum_is_settled_with_little_work(text):
    odds = FRUGAL.odds(text)
    assert odds.unresolved <= 1e-9
    assert odds.mean == pytest.approx(MEANS[text], abs=1e-6)


def test_a_large_cortex_pool_is_ranked_without_listing_its_rolls():
    engine = dicelang.Engine(limits=dicelang.Limits(odds=2_000_000))
    sizes = [12, 10, 8, 8, 6, 6]
    total = icepool.Pool([d(n).map({1: 0}) for n in sizes]).highest(2).sum()
    assert engine.odds(f"cortex.test({sizes}, 11).success").chance == total.probability(">", 11)


def test_the_limit_is_too_small_for_listing_rolls():
    with pytest.raises(dicelang.LimitError):
        FRUGAL.odds("sorted(12d10)")


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("rule g(n) = if n == 0 or n == 10 then 0 else 1 + g(n + d{-1, 1}); g(5) + g(1)", 5 * 5 + 1 * 9),
        ("rule f(n) = if d6 == 1 then n else 1 + f(d6); f(1)", 5 + 1 / 6 + 5 / 6 * 3.5),
    ],
)
def test_calls_that_count_each_others_steps_are_solved_together(text, mean):
    odds = dicelang.Engine(limits=dicelang.Limits(odds=2_000_000)).odds(text)
    assert abs(odds.mean - mean) < 1e-6
