"""What the engine's work costs, in steps of about a quarter of a microsecond.

A step also pays for at most about 15 bytes of retained memory, so the step limit bounds memory as well.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from ..builtins.registry import Fold
from ..values import Record

FEW_ROWS = 8  # with fewer rows than this, an optimisation for whole columns does not pay

# Going over the IR.
NODE = 40
TABLE = 60  # creating a table, in addition to the cost of its rows
COLUMN = 14  # evaluating one node for a whole table, in addition to the cost of its rows
PREPARING_A_NODE = 10
DEFERRED_NEED = 150
OPERATION = 40
CALL = 120
CHOICE = 80
TERM = 150
PLAN = 50
ANOTHER_PASS = 1000

# Handling values.
LOOKUP = 4
MEMBER = 2
SMALL_OBJECT = 16  # a summary, a state or an answer, made and hashed
DEAR_COUNT = 80  # a fraction or a long number that a loop adds to, hashes and queues
ROW = 20  # one die, copied as a whole
HASHING: dict[type, int] = {Fraction: 40, Record: 14}

# Pools.
POOL = 400
GROUP = 30
FACE = 6
FACE_THAT_MAY_ROLL_AGAIN = 14


def weights(operations: int, bits: int, other_bits: int = 0) -> int:
    """The cost of `operations` multiply-and-adds on weights of these bit lengths, including storage."""
    return operations * (3 + (bits + other_bits >> 8) + (bits * other_bits >> 17))


def rows(count: int, columns: int, bits: int, other_bits: int) -> int:
    """The cost of `count` new table rows, where each weight is a product of numbers of these bit lengths."""
    return count * (4 + columns + (bits + other_bits >> 6) + (bits * other_bits >> 16)) >> 1


def multiplication(bits: int, other_bits: int) -> int:
    """The cost of multiplying two long integers. CPython goes digit by digit, or uses Karatsuba's method."""
    small, large = sorted((bits // 30 + 1, other_bits // 30 + 1))
    if large > 1 << 40:
        return large * small
    return int(large / small * min(small * small / 150, small**1.585 / 22)) + (large >> 3)


def short_multiplications(operations: int, bits: int, other_bits: int) -> int:
    """The cost of `operations` multiplications of a packed polynomial by a weight."""
    return operations * (1 + (bits * (other_bits + 45) >> 19))


def binomial(count: int) -> int:
    return count * count >> 13


def record(fields: int) -> int:
    return 8 + 3 * fields


def showing(outcomes: int, bits: int) -> int:
    """Sorting the outcomes, and reducing and printing their fractions."""
    return outcomes * (24 + (bits * bits >> 18) + (bits >> 5))


def multisets(size: int, kinds: int) -> int:
    """The number of multisets of `size` items of `kinds` kinds, or a quick lower bound if that is huge."""
    return math.comb(size + kinds - 1, max(0, min(size, kinds - 1, 40))) if kinds else 0


def fold_step(folds: Sequence[Fold]) -> int:
    return 4 + sum([1 if fold.start == 0 else 5 for fold in folds])


def fold_state(folds: Sequence[Fold], dice: int, faces: int) -> int:
    """The cost of storing one joint state of the folds.

    A multiset has an entry for each die, and other folds have at most one entry for each face.
    """
    return 8 + sum(
        [
            6 + (dice >> 2 if fold.lossless else min(dice, faces))
            for fold in folds
            if type(fold.start) is tuple
        ]
    )
