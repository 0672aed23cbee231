"""Defines the limits on what a program may ask for, and the meter that counts its steps against them."""

import gc
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import lru_cache, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from attrs import asdict, frozen

from .errors import LimitError
from .source import Span

_P = ParamSpec("_P")
_T = TypeVar("_T")

# A callback that is given the work done so far, and the total work if that is known.
Progress = Callable[[int, int | None], object]

_DEFAULT_ODDS = 20_000_000
_WHAT_IS_TOO_MUCH = {
    "source": "The text is longer than {:,} characters",
    "file": "The file is longer than {:,} characters",
    "depth": "This is nested more than {:,} deep",
    "calls": "Rules call each other more than {:,} deep",
    "dice": "This rolls more than {:,} dice",
    "steps": "This takes more than {:,} steps of work",
    "digits": "This number has more than {:,} digits",
    "odds": "The exact odds take more than {:,} steps of work",
    "advice": "The odds that this roll asks for take more than {:,} steps of work",
}


@frozen(kw_only=True)
class Limits:
    """How much a program may ask for. Each refusal is a `LimitError`."""

    source: int = 50_000
    file: int = 1_000_000
    depth: int = 100
    calls: int = 2_000
    dice: int = 100_000
    steps: int = 1_000_000
    digits: int = 1_000
    odds: int = _DEFAULT_ODDS
    advice: int = 3_000_000

    def __attrs_post_init__(self) -> None:
        for name, given in asdict(self, recurse=False).items():
            object.__setattr__(self, name, _whole_bound(given))


def _whole_bound(given: Any) -> int:
    with suppress(TypeError):  # `index` takes NumPy's whole numbers too
        if not isinstance(given, bool) and (bound := operator.index(given)) >= 0:
            return bound
    raise ValueError("each limit must be a whole number, 0 or more")


def how_to_raise(name: str) -> str:
    return f"Raise the limit with `Engine(limits=Limits({name}=...))`."


def exceeded(limits: Limits, name: str, span: Span | None = None) -> LimitError:
    message = f"{_WHAT_IS_TOO_MUCH[name].format(getattr(limits, name))} (the `{name}` limit)."
    hint = how_to_raise(name)
    if name == "odds":
        hint = f"`estimate=True` estimates them instead. {hint}"
    error = LimitError(message, span).tell_host(hint)
    error.limit = name
    return error


def stack_exceeded(span: Span | None = None) -> LimitError:
    """The error for nesting that is within `depth`, but beyond what is left of Python's own stack."""
    message = "This is nested too deeply (the `depth` limit)."
    error = LimitError(message, span, "Give some of the inner parts names with `let`.")
    error.limit = "depth"
    return error.tell_host("Too little of Python's stack was left.")


def within_stack(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Turns a `RecursionError` into a `LimitError`, for a function that walks a deep value or trace."""

    @wraps(function)
    def guarded(*arguments: _P.args, **named: _P.kwargs) -> _T:
        try:
            return function(*arguments, **named)
        except RecursionError:
            raise stack_exceeded() from None

    return guarded


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pauses Python's cyclic garbage collector, which would scan the many objects that large work makes."""
    if was_on := gc.isenabled():  # only a thread that disabled the collector enables it again
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@lru_cache(maxsize=8)
def first_too_long(digits: int) -> int:
    """The smallest whole number with more than `digits` digits."""
    return int(10**digits)


def small_bound(limits: Limits) -> int:
    """Whole numbers nearer zero than this cost nothing, and are within the digits limit."""
    return 10**9 if limits.digits >= 9 else first_too_long(limits.digits)


class Meter:
    """Counts down the steps that a roll has left."""

    numerals: set[str] | None = None  # the host's texts, read so far, that spell a number or dice

    def __init__(self, limits: Limits, steps: int) -> None:
        self.limits = limits
        self.steps = steps
        self.small = small_bound(limits)

    def charge(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            self.run_out()

    def meet_huge(self, number: object) -> None:
        """Called for a number so large that a program could make its hash collide with others."""

    def enter_host(self) -> None:
        """Called before one of the host's functions runs."""

    def without_dice(self, argument: Any) -> Any:
        """The value of a `roll` argument in which each die counts as 0.

        Only subclasses of `Run` implement this, since only a run holds such arguments.
        """
        raise NotImplementedError

    def run_out(self) -> None:
        """Called when `steps` falls below zero; hot code subtracts inline and calls this itself."""
        raise exceeded(self.limits, "steps")


TOLERANCE = 1e-9
ROLLS = 100_000


class OddsOptions(NamedTuple):
    """How odds are to be found.

    With both `exact` and `estimate`, odds are estimated only where they are past the `odds` limit or the
    timeout. A timeout then cuts the estimate short. With `figures_only`, only an outcome's number and truth
    are worked out.
    """

    given: str | None = None
    field: str | None = None
    figures_only: bool = False
    exact: bool = True
    tolerance: float | Fraction = TOLERANCE
    estimate: bool = False
    rolls: int = ROLLS
    seed: int | str | None = None
    max_steps: int | None = None


def steps_for_estimate(limits: Limits) -> int:
    """The steps that an estimate may take: the `odds` limit, but never less than its default."""
    return max(limits.odds, _DEFAULT_ODDS)


def exact_first(limits: Limits, estimate: bool, **options: Any) -> OddsOptions:
    """The options for exact odds, which fall back to an estimate if `estimate` is set.

    All estimates use the same seed, so that they are repeatable, and luck affects a sweep's cells alike.
    """
    return OddsOptions(estimate=estimate, seed=0, max_steps=steps_for_estimate(limits), **options)
