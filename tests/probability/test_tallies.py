"""Names that a loop only adds to, and an analysis that is stopped half way."""

from contextlib import suppress
from fractions import Fraction

import pytest

import dicelang
from dicelang.probability.bodies import Bodies
from dicelang.probability.budget import Budget, TooCostly
from dicelang.probability.demand import Demand
from dicelang.probability.needs import NOTHING, PLAIN


@pytest.mark.parametrize(
    ("loop", "tally"),
    [
        ("let n = 0; let m = 0; while (d6) > 1 { n += d6; TALLY }; n", "m += d6"),
        (
            "let a = 8; let r = 0; let m = 0; while a > 0 { r += 1; TALLY; if d2 == 1 { a -= d6 } }; r",
            "m += d6",
        ),
        (
            "let n = 0; let m = 0; while (d6) > 3 { n += 1; TALLY }; n",
            "if d2 == 1 { m -= 1 } else { m += n }",
        ),
    ],
)
def test_an_unread_tally_changes_nothing(loop, tally):
    with_it, without = (dicelang.odds(loop.replace("TALLY", step)) for step in (tally, ""))
    assert float(with_it.mean) == pytest.approx(float(without.mean))


def test_an_unread_tally_can_still_fail():
    with pytest.raises(dicelang.RollError):
        dicelang.odds("let m = 0; while (d6) > 1 { m += (if d6 == 1 then [1] else 1) }; 1")


def test_a_tally_that_an_outer_loop_reads_is_kept():
    text = "let m = 0; let n = 0; for i in 1..2 { n += m; let k = 0; while k < 2 { k += 1; m += d2 } }; n"
    assert dicelang.odds(text).mean == 3


@pytest.mark.parametrize("step", ["1 / d1000", "d1000 * 2305843009213693951"])
def test_dear_counts_are_charged(step):
    with pytest.raises(dicelang.LimitError):
        dicelang.odds(f"let n = 0; while d20 > 1 {{ n += {step} }}; n")


def test_a_count_of_fractions():
    mean = dicelang.odds("let n = 0; while d2 > 1 { n += d2 / 2 }; n").mean
    assert float(mean) == pytest.approx(Fraction(3, 4))


def test_an_analysis_that_was_given_up_still_finds_what_is_read():
    text = "rule f(a, n) = if n == 0 then a else f(a + d2, n - 1); let x = d6; f(x, 2) + x * 0"
    main = dicelang.compile(text)._main
    for steps in range(0, 3000, 50):
        bodies = Bodies(Budget(dicelang.Limits(), {}, None), False)
        demand = Demand(bodies)
        with suppress(TooCostly), bodies.budget.at_most(steps):
            demand.body(main, (), PLAIN)
        calls = [each.body(main, (), PLAIN).parts[-1].parts[0] for each in (demand, Demand(bodies))]
        assert (
            [part.need for part in calls[0].parts] == [part.need for part in calls[1].parts] != [NOTHING] * 2
        )
