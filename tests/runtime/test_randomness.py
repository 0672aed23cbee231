import io
import os
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import dicelang


def chi_squared(faces, sides):
    counts, expected = Counter(faces), len(faces) / sides
    return sum((counts[face] - expected) ** 2 / expected for face in range(1, sides + 1))


@pytest.mark.parametrize("sides", [2, 6, 7, 20, 100, 171, 300])
@pytest.mark.parametrize("text", ["30000d(n)", "d(n) times(30000)"])
def test_dice_are_fair(text, sides):
    faces = dicelang.roll(text, {"n": sides}, seed=sides).faces
    assert chi_squared(faces, sides) < sides + 5 * (2 * sides) ** 0.5


@pytest.mark.parametrize("sides", [1, 6, 100, 171, 255, 256, 300, 40_000])
def test_unseeded_dice_map_the_systems_bytes_evenly(sides, monkeypatch):
    width = 1 if sides < 256 else 2
    every = io.BytesIO(b"".join(number.to_bytes(width, "big") for number in reversed(range(256**width))) * 5)
    monkeypatch.setattr(os, "urandom", every.read)
    each = 256**width // sides * (4 if width == 1 else 1)
    assert Counter(dicelang.roll(f"{each * sides}d{sides}").faces) == dict.fromkeys(range(1, sides + 1), each)


@pytest.mark.parametrize("sides", [6, 171, 300])
@pytest.mark.parametrize("count", [1, 7])
def test_unseeded_dice_that_are_drawn_ahead_are_fair(count, sides):
    faces = dicelang.roll(f"{count}d{sides} times({21_000 // count})").faces
    assert len(faces) == 21_000 and set(faces) == set(range(1, sides + 1))
    assert chi_squared(faces, sides) < sides + 15 * (2 * sides) ** 0.5


def test_unseeded_dice_of_many_kinds_keep_to_their_sides():
    faces = dicelang.roll("[d(n) for n in 1..600]").faces
    assert all(1 <= face <= sides for sides, face in enumerate(faces, 1)) and len(faces) == 600


def test_threads_never_share_a_face():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            rolls = list(pool.map(lambda _: dicelang.roll("12d100").faces, range(5000)))
    finally:
        sys.setswitchinterval(interval)
    assert len(set(rolls)) == len(rolls) and {len(faces) for faces in rolls} == {12}


def test_huge_dice_reach_all_their_faces():
    faces = dicelang.roll(f"3000d{3 * 2**70}", seed=1).faces
    assert chi_squared([face % 3 + 1 for face in faces], 3) < 14
    assert chi_squared([(face - 1) // 2**70 + 1 for face in faces], 3) < 14


def test_a_seed_gives_the_same_dice_everywhere():
    assert dicelang.roll("4d6 + d20", seed=7).faces == (3, 1, 3, 5, 5)
    assert dicelang.roll("20d6", seed=-7).faces != dicelang.roll("20d6", seed=7).faces


def test_any_generator_serves():
    assert dicelang.roll("9d6", rng=random.Random(7)) == dicelang.roll("9d6", seed=7)
    assert 9 <= dicelang.roll("9d6", rng=random.SystemRandom()).total <= 54


def test_the_random_module_is_left_alone():
    state = random.getstate()
    dicelang.roll("9d6")
    dicelang.simulate("d6", rolls=10)
    assert random.getstate() == state


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_rolls_differ_after_fork():
    dicelang.roll("d6")  # so that faces are in stock
    read, write = os.pipe()
    if os.fork() == 0:
        os.write(write, bytes(dicelang.roll("40d6").faces))
        os._exit(0)
    os.wait()
    assert tuple(os.read(read, 40)) != dicelang.roll("40d6").faces


@pytest.mark.parametrize("dice", [[1], [1, 2, 3], [1, 7], [1, 2.5], [1, "2"], [1, True], "12"])
def test_wrong_faces_are_refused(dice):
    with pytest.raises(dicelang.RollError):
        dicelang.roll("2d6", dice=dice)


def test_a_roll_goes_on_from_a_prefix():
    shown = dicelang.roll("year_zero.test(8)", seed=1)
    pushed = dicelang.roll("year_zero.test(8, push = true)", dice=shown.faces, seed=2)
    assert pushed.faces[:8] == shown.faces and len(pushed.faces) > 8
