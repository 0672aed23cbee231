"""The work that odds may take, counted in steps of about a quarter of a microsecond."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from ..evaluation.run import Run
from ..limits import Limits, exceeded, small_bound

Progress = Callable[[int, int | None], object]

_SLICE = 200_000  # steps between two reports of progress


class Budget(Run):
    """`precision` is in bits: a dice term may leave about 2**-precision of its probability unresolved."""

    precision = 0
    trimmed = False  # whether some endless term has made use of that

    def __init__(self, limits: Limits, variables: Mapping[str, Any], progress: Progress | None) -> None:
        self.limits, self.variables, self.progress = limits, variables, progress
        self.small = small_bound(limits)
        self.log = deque(maxlen=0)
        self.steps = min(_SLICE, limits.odds)
        self._reserve = limits.odds - self.steps

    @property
    def left(self) -> int:
        return self.steps + self._reserve

    def run_out(self) -> None:
        left = self.left
        if left < 0:
            raise exceeded(self.limits, "odds")
        self.steps = min(_SLICE, left)
        self._reserve = left - self.steps
        if self.progress:
            self.progress(self.limits.odds - left, None)

    def foresee(self, steps: int) -> None:
        """Refuse at once what is sure to take more than is left."""
        if steps > self.left:
            raise exceeded(self.limits, "odds")

    def charge(self, steps: int) -> None:
        if steps > self.steps:
            self.foresee(steps)
        super().charge(steps)

    def too_many_calls(self) -> None:
        """The `calls` limit does not bind odds, but each deeper call holds memory."""
        self.charge(150)


def arithmetic_cost(operations: int, bits: int, other_bits: int = 0) -> int:
    """The steps for so many multiply-and-adds of weights of these sizes, each perhaps kept."""
    return operations * (2 + (bits + other_bits >> 8) + (bits * other_bits >> 17))
