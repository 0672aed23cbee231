import os
import random
from collections import Counter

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
