"""What long names keep, which way halves go, and what a field's or an estimate's figure is called."""

import csv
import math
from fractions import Fraction

import pytest
from matplotlib.figure import Figure

import dicelang
from dicelang.render.names import told_apart
from dicelang.render.rows import cell_of, decimal_text, percent

FILLER = " + 1" * 40
WEAPONS = [f"1d4{FILLER} + {middle}{FILLER} + {end}" for middle in ("2d6", "2d8") for end in (7, 8, 9)]


@pytest.mark.parametrize("length", [24, 40, 80])
def test_long_names_keep_each_part_that_differs(length):
    short = told_apart([*WEAPONS, "d6"], length)
    assert short[-1] == "d6" and max(map(len, short)) <= length
    assert [("2d8" in name, name[-1]) for name in short[:-1]] == [("2d8" in w, w[-1]) for w in WEAPONS]


@pytest.mark.parametrize("view", ["lines", "heat-map"])
def test_a_plot_tells_long_texts_apart(view):
    axes = dicelang.sweep([f"n + {text}" for text in WEAPONS], {"n": [1, 2]}).plot(
        Figure().add_subplot(), view
    )
    names = axes.get_legend().get_texts() if view == "lines" else axes.get_yticklabels()
    assert len({name.get_text() for name in names}) == len(WEAPONS)


def test_a_plot_spells_out_seven_digits():
    axes = dicelang.sweep("n * 2", {"n": [1000001, 1000002]}).plot(Figure().add_subplot())
    axes.figure.draw_without_rendering()
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["1000001", "1000002"]
    assert "2000000" in [tick.get_text() for tick in axes.get_yticklabels()]


def test_tables_tell_long_values_apart():
    names = ["long " * 20 + end for end in ("dagger", "sword")]
    swept = dicelang.sweep('w == ""', {"w": names}).render()
    drawn = dicelang.odds("at(names, d2)", {"names": names}).render()
    assert all("dagger" in shown and "sword" in shown for shown in (swept, drawn))


def test_halves_go_away_from_zero():
    assert [percent(share) for share in (1 / 32, 3 / 32, 1 / 160, Fraction(1, 800))] == [
        "3.13%",
        "9.38%",
        "0.63%",
        "0.13%",
    ]
    halves = (Fraction(1, 16), -0.0625, 1.0005, Fraction(1, 128))
    assert list(map(decimal_text, halves)) == ["0.063", "-0.063", "1.001", "7.813e-3"]


@pytest.mark.parametrize(
    "more", [[], ["--sweep", "ac=10..11"], ["--given", "success"], ["--simulate"], ["{critical: d2 == ac}"]]
)
def test_a_fields_chance_goes_by_its_name(command, more):
    given = [] if "--sweep" in more else ["--set", "ac=10"]
    shown = command("odds", "dnd5e.attack(5, ac, 1d8)", *more, *given, "--field", "critical")[1]
    assert "chance of critical" in shown and "chance of success" not in shown


def test_each_estimated_figure_has_a_margin():
    estimate = dicelang.simulate("d1000", rolls=2500, seed=1)
    margins = {name: cell_of(estimate, name).margin for name in ("mean", "median", "stdev")}
    deviation = 1000 / math.sqrt(12)  # and a flat distribution's kurtosis is 1.8
    errors = {"mean": deviation / 50, "median": 500 / 50, "stdev": deviation * math.sqrt(0.8) / 2 / 50}
    assert margins == pytest.approx({name: 1.96 * error for name, error in errors.items()}, rel=0.3)


def test_a_sweeps_csv_has_the_margins_of_estimates(command):
    shown = command("odds", "d2 == n", "--sweep", "n=2..3", "--simulate", "--rolls", "400", "--csv")[1]
    heading, even, never = csv.reader(shown.splitlines())
    assert heading[2:] == ["chance (estimate)", "margin (95% interval)"]
    assert [float(even[3]), float(never[3])] == pytest.approx([0.049, 0.0095], abs=0.002)


def test_a_table_wraps_by_the_width_of_its_characters():
    names = [f"{number}d6[{'剣' * 8}]" for number in range(1, 7)]
    table = dicelang.sweep([f"{name} + n" for name in names], {"n": [1, 2]}).render(width=80)
    assert max(len(line) + line.count("剣") for line in table.splitlines()) <= 80
