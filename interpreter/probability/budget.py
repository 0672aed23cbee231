"""Counts the steps that a calculation of odds may still take. `costs` has the prices."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from attrs import evolve

from .. import ir
from ..deadline import check_time_for, stop_if_cancelled
from ..errors import LimitError
from ..limits import Limits, Progress, exceeded, small_bound
from ..runtime.diceless import value_without_dice
from ..runtime.state import Run
from ..values import Record, RuleValue, Value
from . import costs

_SLICE = 200_000  # steps between two reports of progress


class Remembered(dict[Any, Value]):
    """A memoized function. The function itself must charge for the memory that its cached results take."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        self._function = function

    def __missing__(self, key: Any) -> Value:
        value = self[key] = self._function(key)
        return value


class TooCostly(Exception):
    """An attempt has spent what `Budget.at_most` allowed it."""


class Budget(Run):
    """`precision` is in bits: a dice term may leave about 2**-precision of its probability unresolved."""

    precision = 0
    hides_inputs = False  # whether a host variable may have been read without `ir.effects` showing the read
    spent_before = 0  # steps spent on earlier calculations whose results are still cached
    trimmed = False  # whether some probability was left unresolved, as `precision` allows
    figure: Callable[[ir.OddsQuery, Any], Value]  # evaluates a `chance` or `mean` in a frame

    def __init__(
        self, limits: Limits, variables: Mapping[str, Any], progress: Progress | None, limit: str = "odds"
    ) -> None:
        """`limit` names the field of `limits` that the whole engine uses in place of `odds`."""
        self.limits = limits if limit == "odds" else evolve(limits, odds=getattr(limits, limit))
        self.limit, self.variables, self.progress = limit, variables, progress
        self.small = small_bound(limits)
        self._huge: dict[int, set[object]] = {}
        self.log = deque(maxlen=0)
        self.steps = self._reserve = self._held_back = 0
        self.renew()

    def renew(self) -> int:
        """Resets the budget to the whole limit, and returns the number of steps that had been spent."""
        whole, left = self.limits.odds, self.left
        self.steps = min(_SLICE, whole)
        self._reserve = whole - self.steps
        return whole - left

    @property
    def left(self) -> int:
        return self.steps + self._reserve

    @contextmanager
    def at_most(self, steps: int) -> Iterator[None]:
        """Raises `TooCostly` if the enclosed attempt spends more than `steps`. Steps are not refunded."""
        held_back = max(0, self.left - steps)
        self._reserve -= held_back
        self._held_back += held_back
        self.steps, self._reserve = self.steps + min(self._reserve, 0), max(self._reserve, 0)
        try:
            yield
        except LimitError as error:
            if error.limit == self.limit and held_back:
                raise TooCostly from None
            raise
        finally:
            self._reserve += held_back
            self._held_back -= held_back

    def run_out(self) -> None:
        left = self.left
        if left < 0:
            raise exceeded(self.limits, self.limit)
        self.steps = min(_SLICE, left)
        self._reserve = left - self.steps
        stop_if_cancelled()
        if self.progress:
            self.progress(self.limits.odds - left - self._held_back, None)

    def foresee(self, steps: int) -> None:
        """Raises the limit's error at once if `steps` is more than is left. Nothing is charged."""
        if steps > self.left:
            raise exceeded(self.limits, self.limit)

    def charge(self, steps: int) -> None:
        if steps <= self.steps:
            self.steps -= steps
            return
        self.foresee(steps)
        check_time_for(steps)
        self.steps -= steps
        self.run_out()

    def meet_huge(self, number: object) -> None:
        """Charges more for each new huge number, since a dict takes quadratic time on colliding hashes."""
        crowd = self._huge.setdefault(hash(number), set())
        crowd.add(number)
        self.charge(4 * len(crowd) + (len(self._huge) >> 2))

    def foresee_huge(self, outcomes: int) -> None:
        """Charges in advance for hash collisions among sums of huge numbers, which are made in bulk."""
        self.charge(2 * outcomes**2)

    def foresee_crowding(self, cases: int, parts: Iterable[Collection[Any]]) -> None:
        """Charges for hash collisions among combinations of `parts` whose own outcomes collide.

        For example, -1 and -2 have the same hash in Python.
        """
        if cases > 1000:
            crowd = math.prod([len(part) / len(set(map(hash, part))) for part in parts if part])
            self.charge(int(cases * max(crowd - 4, 0)))

    def without_dice(self, argument: RuleValue) -> Value:
        self.hides_inputs = self.hides_inputs or self._may_read_inputs(argument)
        return value_without_dice(self, argument)

    def _may_read_inputs(self, value: Value) -> bool:
        self.charge(costs.LOOKUP)
        if type(value) is not RuleValue:
            return type(value) in (tuple, Record)  # it may hold a rule
        plain = (ir.Local, ir.DiceTerm, ir.Force, ir.Label, ir.Block, ir.If, ir.Apply, ir.Const)
        nodes = list(ir.walk(value.procedure.body))
        self.charge(costs.LOOKUP * len(nodes))
        constants = [node.value for node in nodes if type(node) is ir.Const]
        return any(type(node) not in plain or ir.rule_made_by(node) for node in nodes) or any(
            map(self._may_read_inputs, (*value.captured, *constants))
        )

    def odds_query(self, node: ir.OddsQuery, frame: Any) -> Value:
        return self.figure(node, frame)

    def too_many_calls(self) -> None:
        """Charges for a nested call, which holds memory. The `calls` limit does not apply to odds."""
        self.charge(costs.CALL)
