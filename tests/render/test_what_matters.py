"""A roll shows what matters: the sums that it read, the values that it had, and its faces by their names."""

import json
import pickle

import pytest

import dicelang
from dicelang.render.drawing import draw_finished

STYLES = ["text", "markdown", "html", "ansi"]
PUSH = 'let r = 2d6; choose again in [false, true], "Again?"; if again then 2d6 + 0 else r'


def body(text, *dice, **options):
    return str(dicelang.roll(text, dice=dice, **options)).split("\n")[1:]


def drawn(result):
    return draw_finished(result.roll_view())["lines"]


def stored_again(roll):
    return dicelang.resume(json.loads(json.dumps(roll.to_dict())))


@pytest.mark.parametrize(
    ("use", "summed"),
    [
        *[(use, False) for use in ("max(r)", "len(r)", "sorted(r)", "sum([x for x in r])", "r == [2, 6, 5]")],
        *[(use, False) for use in ("6 in r", "len([r, r])", "{a: r, b: 1}.b", "if false then r else 1")],
        *[
            (use, False)
            for use in ("mean(r + 1d4) - mean(r)", "choose x in [1, 2]; if x == 1 then 99 else r + 1")
        ],
        *[(use, True) for use in ("r", "[r]", "r + 1", "-r", "r > 9", "sum(r)", "max(r, 1)", '"{r}"')],
        *[(use, True) for use in ("max(r) + r", "match r { 13: 1, else: 0 }", "[r, 4] keep 1", "len(1..r)")],
    ],
)
def test_a_sum_is_shown_only_if_it_was_read(use, summed):
    result = dicelang.roll(f"let r = 3d6; {use}", dice=[2, 6, 5])
    for roll in (result, stored_again(result), pickle.loads(pickle.dumps(result))):
        for view in ("summary", "steps"):
            assert ("[2, 6, 5] = 13" in roll.render(view=view)) is summed
        assert drawn(roll)[0]["value"] == ("13" if summed else None)
    assert result.trace.children[0].children[0].value == 13


def test_a_program_in_a_variable_is_watched_too():
    shown = str(dicelang.roll("2d6kh1 + best", {"best": dicelang.compile("max(2d4)")}, dice=[1, 5, 3, 4]))
    assert "[(1), 5] = 5" in shown and "[3, 4]\n" in shown


def test_a_question_shows_the_sum_that_it_is_about_and_never_changes():
    assert "[1, 2] = 3" in str(dicelang.compile(PUSH).start(dice=[1, 2]))
    text = "rule add(x) = x + 0; let r = 2d6; choose a in [1, 2]; choose b in [1, 2]; add(r) + a + b"
    turn = dicelang.compile(text).start(dice=[1, 2]).answer(1)
    before = str(turn)
    assert "[1, 2] = 3" in str(turn.answer(1)) and str(turn) == before and "= 3" not in before


@pytest.mark.parametrize("view", ["summary", "line", "steps"])
def test_a_value_is_shown_and_not_the_default_that_it_replaced(view):
    query = dicelang.compile("/roll 1d20+?{Bonus|2}", dialect="roll20")
    for program in (query, dicelang.compile("input Bonus = 2\n1d20 + Bonus")):
        result = program.roll({"Bonus": 7}, dice=[11])
        shown = result.render(view=view)
        assert shown == "1d20 [11] + Bonus (7) = 18" if view == "line" else "with Bonus = 7\n" in shown
        assert "= 2" not in shown and drawn(result)[0]["text"] == "with Bonus = 7"
        assert "Bonus = 2" in str(program.roll(dice=[11]))


def test_a_rules_arguments_are_shown_but_not_what_only_a_ruleset_reads():
    master = dicelang.loads("input dc = 10; rule spot(n) = d20 + n >= dc")
    result = master.roll("spot(wits)", {"wits": 3, "dc": 17}, dice=[9])
    assert str(result) == "spot(wits)\n  with wits = 3\n  d20   [9]\nfailure"
    assert result.render(view="line") == "spot(wits (3)): d20 [9] => failure"


WORLDS = 'let n = 0; for i in 1..30 { n += d6 + d4; say "world {i}" }; say "{n} in all"; n'


def test_a_long_summary_keeps_what_was_said_and_folds_its_throws():
    result = dicelang.roll(WORLDS, dice=[1] * 60)
    shown = str(result)
    assert shown.count("[1]") == 6 and "  ... 54 throws left out\n" in shown and shown.count("  world") == 30
    assert result.render(view="steps").count("[1]") == 60
    texts = [line["text"] for line in drawn(result)]
    assert "... 54 throws left out" in texts and len(texts) == 37
    tight = result.render(max_length=380)
    assert "throws left out" in tight and tight.count("[") < 6 and "world 30" in tight
    assert str(dicelang.roll("sum(d6 times(20))", seed=1)).count("[") == 20
    assert body("sum(d6 times(21))", *[2] * 21)[-2:] == ["  ... 15 throws left out", "total: 42"]


def test_a_long_game_that_waits_shows_its_latest_throws():
    turn = dicelang.compile("pig.turn(0, 200)").start(dice=[2] * 12 + [5], choices=[2] * 12)
    assert "... 10 throws and 9 choices left out" in (shown := turn.render(advice=False)) and "[5]" in shown


def test_the_result_alone(command):
    text = 'let n = 3d6; say "You dig."; say "{n} gold"; n'
    assert dicelang.roll(text, dice=[1, 2, 4]).render(view="result") == "  You dig.\n7 gold"
    assert command(text, "--dice", "1,2,4", "--quiet")[1] == "  You dig.\n7 gold\n"
    assert dicelang.roll("d20 vs 9", dice=[9]).render(view="result") == "success: 9 vs 9 (+0)"
    assert dicelang.roll("sorted(2d6)", dice=[4, 2]).render(view="result") == "result: [2, 4]"
    assert command("d6", "--quiet", "--brief")[0] == 2


def test_best_play_says_that_it_chose():
    result = dicelang.roll(PUSH, dice=[1, 2, 3, 4])
    for roll in (result, stored_again(result), pickle.loads(pickle.dumps(result))):
        for view in ("summary", "line", "steps"):
            assert "Again? yes (best play)" in roll.render(view=view)
        assert roll.to_dict()["best_play"] == [1]
    assert "best" not in str(dicelang.roll(PUSH, dice=[1, 2, 3, 4], choices=[2]))
    turn = dicelang.compile(PUSH).start(dice=[1, 2], seed=1)
    assert "best" not in str(turn.answer(2)) and "(best play)" in str(turn.answer(2, advised=True))
    with pytest.raises(dicelang.RollError, match="damaged"):
        dicelang.resume(result.to_dict() | {"best_play": ["1"]})


@pytest.mark.parametrize("style", STYLES)
def test_a_question_without_advice(style):
    shown = dicelang.compile("yahtzee.turn()").start(dice=[1, 2, 3, 4, 6]).render(style, advice=False)
    assert "mean" not in shown and "best" not in shown and "1, 2, 3, 4, 6" in shown.split("\n")[-1]


@pytest.mark.parametrize(
    ("text", "worth"),
    [
        ("choose n in [1, 2]; n * d2", "mean total 3"),
        ("choose n in [1, 2]; d4 <= n", "50.00% success"),
        ("choose n in [1, 2] for highest hero.hit_points; {hero: {hit_points: n}}", "mean hero hit points 2"),
        ("choose n in [1, 2] for highest alive; {alive: d4 <= n}", "50.00% alive"),
        ("rule dig(n) { let gold = n * 5; gold }; choose n in [1, 2]; dig(n)", "mean gold 10"),
        ("let gems = 0; for i in 1..2 { choose n in [1, 2]; gems += n }; gems", "mean gems 4"),
        ("let safe = d1; choose n in [1, 2]; if n == 1 then safe else d4", "mean total 2.5"),
    ],
)
def test_a_worth_says_what_it_counts(text, worth):
    assert str(dicelang.start(text)).endswith(f"  {worth} (best)")


@pytest.mark.parametrize(
    ("text", "dice", "shown"),
    [
        ("cards.deal(2)", [11, 1], "[Q♣, 2♣]"),
        ("use cards; draw(cards.deck)", [52], "[A♠]"),
        ("fate.action(1)", [1, 0, -1, 1], "4dF   [+, 0, -, +] = 1"),
        ("genesys.check(ability = 3)", [2, 4, 1], "[success, 2 successes, blank]\n"),
        ("call_of_cthulhu.check(60, bonus = 1)", [3, 0, 70], "[00, 70]\n"),
        ("zombie_dice.throw()", [1, 1, 1, 1, 4, 6], "[shotgun]"),
        ('2d{named(1, "a], [6"), 2}', [1, 2], '["a], [6", 2] = 3'),
    ],
)
def test_faces_are_shown_by_name(text, dice, shown):
    result = dicelang.roll(text, dice=dice)
    assert shown in str(result) and str(stored_again(result)) == str(result)


def test_fate_dice_are_typed_as_they_show(command):
    assert "[+, -, 0, +] = 1" in command("fate.action(1)", "--dice", "+,-,0,+")[1]


def test_a_die_to_throw_lists_its_faces_by_name():
    turn = dicelang.start("genesys.boost_dice(1)", own_dice=True)
    assert turn.needs[0].named_faces[1:5] == ("blank", "success", "success & advantage", "2 advantages")
    assert dicelang.start("fate.action(1)", own_dice=True).needs[0].notation == "dF"


def test_a_name_stays_text_and_is_not_taken_for_another_dies():
    result = dicelang.roll('d{named(1, "<b>@everyone")} + d{1}')
    assert "<b>" not in result.render("html") and "@everyone" not in result.render("markdown")
    assert "[1] = 1" in str(result)


@pytest.mark.parametrize("text", ['named("a", "b")', "named(1, 2)", 'd{named(0, "a"), named(0, "b")}'])
def test_what_cannot_be_named(text):
    with pytest.raises(dicelang.DiceError, match="name"):
        dicelang.roll(text)


def test_an_option_has_its_name_and_a_stored_question_does_not_depend_on_it():
    turn = dicelang.compile("choose card in cards.deal(2); card.rank + 0").start(dice=[11, 1])
    assert [option.text for option in turn.options] == ["Q♣", "2♣"]
    assert turn.to_dict()["check"] == "9c7c3ea904e27497"  # as it was before cards had names


def test_a_mark_stands_on_the_face_that_earned_it():
    result = dicelang.roll("scion.action(1, 1)", dice=[10, 3, 4])
    assert "[10*+4, 3] = 1" in str(result) and "[10*+4, 3]" in result.render(view="line")
    assert '<b class="dicelang-hit">10*</b>+4' in result.render("html")
    assert [face["score"] for face in drawn(result)[0]["dice"][0]["faces"]] == [1, 0]
    assert "[3, 10*+4]" in str(dicelang.roll("2d10 explode succ 10", dice=[3, 10, 4]))
    assert "[3, 10+4*]" in str(dicelang.roll("2d10 explode succ 4", dice=[3, 10, 4]))


@pytest.mark.parametrize(("dialect", "text"), [("roll20", "{1d20+3, 1d8}kh1"), ("avrae", "!rrr 2 1d20+3 12")])
def test_totals_are_not_drawn_as_dice(dialect, text):
    result = dicelang.compile(text, dialect=dialect).roll(dice=[9, 2])
    assert [(die["sides"], die["numbered"]) for die in drawn(result)[-1]["dice"]] == [(0, False)] * 2
    assert 1 not in [die.sides for die in result.dice]


def test_captured_dice_are_told_from_those_of_a_later_roll():
    program = dicelang.roll("let r = 3d6; rule d20 + (r keep highest 1)", dice=[2, 6, 5]).value
    result = program.roll(dice=[17])
    wanted = [(20, (17,), True), (6, (2,), False), (6, (6,), True), (6, (5,), False)]
    for roll in (result, stored_again(result)):
        assert [(die.sides, die.faces, die.kept) for die in roll.dice] == wanted
    assert result.to_dict()["check"] == "8e4946513e6011a1"  # as it was while their ids could clash


def test_the_dice_of_two_earlier_entries_stay_apart():
    session = dicelang.Session()
    session.run("let a = 2d6", dice=[1, 2])
    session.run("let b = 2d8", dice=[3, 4])
    result = session.run("d4 + (a keep 1) + (b keep 1)", dice=[4]).result
    for roll in (result, stored_again(result)):
        assert [die.sides for die in roll.dice] == [4, 6, 6, 8, 8]
