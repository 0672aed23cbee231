"""Runs the walker, more finely and more deeply each time, until little enough is unresolved."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from .. import core
from ..errors import LimitError
from ..evaluation.generators import drive
from ..limits import Limits, Progress
from ..plain import to_plain
from ..values import Value, weigh
from .budget import Budget
from .calls import Endless, enter
from .dist import Dist
from .needs import PLAIN, Need
from .walker import Walk, Walker

_FIRST_DEPTH = 8
_STEPS_PER_OUTCOME = 24  # for sorting and showing it


def odds_of(
    node: core.Core | core.Rule,
    limits: Limits,
    variables: Mapping[str, Any],
    *,
    inputs_roll: bool,
    tolerance: Fraction,
    progress: Progress | None = None,
    names: Mapping[int, Value] | None = None,
    need: Need = PLAIN,
) -> Dist:
    """The odds of a text; or of a node, with `names` in its frame."""
    budget = Budget(limits, variables, progress)
    walker = Walker(budget, inputs_roll)

    def walk() -> Walk:
        if isinstance(node, core.Rule):
            return enter(walker, node, (), (), need)
        return walker.chances(node, dict(names or {}), need)

    dist = _refine(walker, walk, tolerance)
    budget.charge(len(dist.weights) * (_STEPS_PER_OUTCOME + (dist.bits**2 >> 18) + (dist.bits >> 6)))
    for value in dist.weights:
        if type(value) is not int or abs(value) > budget.small:
            for _ in range(3):
                weigh(budget, value)
            if budget.read_containers:
                to_plain(value)  # fails on a field of the host's that is no value
    return dist


def _log2(chance: Fraction) -> float:
    return math.log2(chance.numerator) - math.log2(chance.denominator)


def _refine(walker: Walker, walk: Callable[[], Walk], tolerance: Fraction) -> Dist:
    budget = walker.budget
    wanted = _log2(tolerance) if tolerance else -4000.0
    budget.precision = max(0, math.ceil(-wanted)) + 2
    depth, earlier = math.inf, None
    while True:
        walker.depth, walker.cuts, budget.rolling = depth, 0, ()
        try:
            dist: Dist = drive(walk())
        except (Endless, LimitError) as stop:
            # A limit met far down a recursion may lie on a path too rare to matter.
            if isinstance(stop, LimitError) and (len(walker.open_calls) <= _FIRST_DEPTH or budget.left <= 0):
                raise
            walker.open_calls, walker.chain, walker.looping = set(), {}, {}
            depth = _FIRST_DEPTH
            continue
        unresolved = Fraction(dist.denominator - dist.mass, dist.denominator)
        if unresolved <= tolerance:
            return dist
        budget.charge(1000)
        missing = _log2(unresolved) - wanted
        if budget.trimmed:
            budget.precision += 4 if walker.cuts else math.ceil(missing) + 2
            walker.forget()
        if walker.cuts:
            depth, earlier = _deeper(int(depth), missing, earlier), (int(depth), missing)


def _deeper(depth: int, missing: float, earlier: tuple[int, float] | None) -> int:
    """What is unresolved mostly shrinks by a steady factor with each level, which says how deep to go."""
    if earlier is None or earlier[1] - missing < 0.01:
        return 2 * depth
    per_level = (earlier[1] - missing) / (depth - earlier[0])
    return depth + max(4, min(math.ceil((missing + 1) / per_level), 7 * depth))
