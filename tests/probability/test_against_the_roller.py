"""What holds for every text. `--hypothesis-profile=long` tries far more of them."""

import json
import pickle
import random
import re
from fractions import Fraction
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.damage import mutated
from support.paths import compare_back_ends, walk_paths
from support.programs import ENGINE, FUNCTIONS, VARIABLES, random_program, random_question

import dicelang
from dicelang.probability import columns, costs, table
from dicelang.syntax.nodes import unparse

randoms = st.integers(0, 2**32).map(random.Random)
programs = randoms.map(random_program)
damaged = st.builds(mutated, programs, randoms)
BOUNDED = dicelang.Engine(functions=FUNCTIONS, limits=dicelang.Limits(odds=2_000_000, advice=500_000))
ROOMY = dicelang.Engine(functions=FUNCTIONS, limits=dicelang.Limits(advice=500_000))
SMALL = dicelang.Engine(functions=FUNCTIONS, limits=dicelang.Limits(steps=20_000, odds=100_000))


def compiled(text):
    try:
        return BOUNDED.compile(text)
    except dicelang.CheckError:
        return None


@given(programs | damaged)
@settings(max_examples=4 * settings().max_examples)
def test_printing_and_parsing_gives_the_same_ast(text):
    try:
        tree = dicelang.parse(text)
    except dicelang.DiceError as error:
        assert 1 <= error.line <= text.count("\n") + 1
    else:
        assert dicelang.parse(unparse(tree)) == tree


@given(programs, st.integers())
def test_faces_replay_a_roll(text, seed):
    try:
        result = ENGINE.roll(text, VARIABLES, seed=seed)
    except dicelang.DiceError as error:
        with pytest.raises(type(error)):
            ENGINE.roll(text, VARIABLES, seed=seed)
    else:
        described = json.loads(json.dumps(result.to_dict()))
        assert ENGINE.roll(text, VARIABLES, dice=described["faces"]).to_dict() == described
        assert ENGINE.resume(described).to_dict() == described
        assert pickle.loads(pickle.dumps(result)).to_dict() == described
        assert sum(len(die.faces) for die in result.dice) == len(result.faces)


@given(programs, st.integers())
def test_a_roll_is_the_same_if_it_is_stored_at_every_stop(text, seed):
    try:
        result = ENGINE.roll(text, VARIABLES, seed=seed)
    except dicelang.DiceError:
        return
    faces, answers = iter(result.faces), iter(result.choices)
    turn = ENGINE.start(text, VARIABLES, own_dice=True)
    while isinstance(turn, dicelang.Pending):
        turn = ENGINE.resume(json.loads(json.dumps(turn.to_dict())))
        turn = turn.supply([next(faces) for _ in turn.needs]) if turn.needs else turn.answer(next(answers))
    assert turn == result


@given(damaged | st.text())
@settings(max_examples=6 * settings().max_examples)
def test_a_text_gives_a_result_or_a_dice_error(text):
    try:
        result = SMALL.roll(text, VARIABLES, seed=1)
        shown = [result.render(style, 120) for style in ("text", "markdown", "html", "ansi")]
        assert max(map(len, shown)) <= 120
        assert "\x1b" not in str(result) + str(SMALL.odds(text, VARIABLES))
    except dicelang.DiceError as error:
        assert 0 < len(str(error)) <= 2000


@given(programs)
@example("chance(dropped(2d4 reroll <3 once explode on 3) <= 1)")
@settings(max_examples=2 * settings().max_examples)
def test_the_odds_are_those_of_the_roller(text):
    if program := compiled(text):
        asks_odds = re.search("choose|chance|mean", text)  # on every path anew
        if re.search("chance|mean", text):  # one path may hold a large question, so it gets the default limit
            program = ROOMY.compile(text)
        compare_back_ends(program, VARIABLES, most_paths=100 if asks_odds else 600)


@given(programs)
def test_the_short_cuts_for_large_tables_give_the_odds_of_the_roller(text):
    """Generated programs have few states, so every table is made to count as large."""
    with (
        patch.object(costs, "FEW_ROWS", 1),
        patch.object(table, "_SAMPLE", 2),
        patch.object(columns, "_MANY", 2),
    ):
        test_the_odds_are_those_of_the_roller.hypothesis.inner_test(text)


@given(randoms.map(random_question))
def test_chance_and_mean_in_an_example_are_those_of_the_roller(question):
    rules, lets, word, asked = question
    program = compiled(f"{rules}\n({lets}{asked if word == 'mean' else f'({asked} and true)'} + 0)")
    walked, unwalked, _ = walk_paths(program, {}, 500) if program else ({}, 1, False)
    if unwalked:
        return
    figure = sum(Fraction(*re.findall(r"-?[0-9/]+", value)) * chance for value, chance in walked.items())
    # The figure for each value of the names, averaged, is the figure for the whole.
    expectations = (
        f"expect {word}(({lets}{asked})) == {figure}; expect mean(({lets}{word}({asked}))) == {figure}"
    )
    (result,) = ENGINE.loads(f'{rules}\nexample "" {{ {expectations} }}').test()
    assert result.passed or "needs a number" in result.error.message


def test_the_comparison_of_back_ends_can_fail():
    class Mismatched:
        roll, odds = dicelang.compile("2d3kh1").roll, dicelang.compile("2d3kl1").odds

    assert compare_back_ends(dicelang.compile("2d3kh1"))
    with pytest.raises(AssertionError):
        compare_back_ends(Mismatched)


@pytest.mark.parametrize(
    "text",
    [
        "let a = [d2]; let b = a + [1]; len(a)",
        "let a = d2 times(2); let b = a + a; kind(b)",
        "let x = {a: [d3, d2]} + {a: [d2]}; x.a[1]",
        "len(sum([{a: [d2]}, {a: d3 times(2)}]).a)",
        "let a = [d3, d2]; (a + a) keep 1",
        "let x = {a: d2, b: [d3]}; x.a += d2; x.b[1] -= 1; x",
        "let sword = {damage: rule d3 + 1}; sword.damage() + sword.damage()",
        "let n = 0; for x in 3d3 { if x == 1 { break }; n += x }; n",
        "rule less(xs, n) { for x in xs { n -= x }; n }; rule f(n) = 1 + less([1], less([2], n)); f(d6)",
        "rule h { let xs = []; let w = 0; for i in 1..2 { w += d3; xs += [d2] }; {w: w, xs: xs} }; h.w",
        "let xs = []; while len(xs) < 3 { xs += [d2] }; xs",
        "let r = 3d3 keep lowest 2; [x * x for x in join(r, r) if x > 1]",
        "let r = 2d3; let unread = r + 1; draw(r)",
        "max([sum(dropped(s)) for s in subsets(1d20)])",
        "let r = 2d6; len(subsets(r, 10000000000000000000000))",
        "{a: d3, b: d2} - {c: d2, a: d3} + {d: d2}",
        "let s = sorted(3d4); sum(s[2..3]) * s[1] + longest_run(s + [1]) + len(s[3..2]) + s[-1]",
        "let r = 2d3; max(join(r, 1d2)) + sum(join(r, r)) + r",
        "let s = sorted(3d3); s[1] = max(s[1], 2); sum([x * x for x in s])",
        "let me = {a: 2d2, b: 1}; me.b = 2d3; (me.b keep 1) + (me.a count 2)",
    ],
)
def test_the_odds_of_state_are_those_of_the_roller(text):
    assert compare_back_ends(dicelang.compile(text))
