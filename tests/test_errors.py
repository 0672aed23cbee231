"""Snapshots of errors and warnings. `UPDATE_SNAPSHOTS=1 pytest` rewrites them; read the diff."""

import os
import pickle
import re
from pathlib import Path

import pytest

import dicelang

FILES = sorted((Path(__file__).parent / "errors").glob("*.txt"))


def report(text):
    try:
        result = dicelang.roll(text.replace("⏎", "\n"), seed=1)
    except dicelang.DiceError as error:
        assert str(pickle.loads(pickle.dumps(error))) == str(error)
        return f"{type(error).__name__}, {error}"
    assert result.warnings, f"{text} rolls without a word"
    return "\n".join(warning.report() for warning in result.warnings)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_snapshot(path):
    before = path.read_text(encoding="utf-8")
    now = "\n".join(
        f">>> {text}\n{report(text)}\n" for text in re.findall(r"^>>> (.*)", before, re.MULTILINE)
    )
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(now, encoding="utf-8")
    assert now == before


@pytest.mark.parametrize(
    "text", ["1 + " * 5000 + "?", "x" * 40_000, "rule f(n) = f(n + 1); f(1)", f'error("{"a" * 9000}")']
)
def test_an_error_is_short(text):
    with pytest.raises(dicelang.DiceError) as caught:
        dicelang.roll(text)
    assert len(str(caught.value)) <= 2000
    assert len(caught.value.render("markdown", max_length=300)) <= 300


@pytest.mark.parametrize(
    "branch", ["nope(1)", "1d0", "(-5)d5", "scion.action(1)", "abs(1, 2)", "d6 reroll <=6"]
)
def test_faults_are_found_in_a_branch_not_taken(branch):
    with pytest.raises(dicelang.CheckError):
        dicelang.compile(f"if true then 1 else {branch}")
