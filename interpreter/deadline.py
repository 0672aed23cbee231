"""Stops odds and simulations early: when a `time_limit` has passed, or when `cancelled_when` says so."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import cache
from operator import attrgetter
from time import monotonic
from typing import Any, TypeVar

from .errors import LimitError
from .host_values import native
from .source import Span

_is_unwanted: ContextVar[Callable[[], bool]] = ContextVar("is_unwanted", default=lambda: False)


class Cancelled(BaseException):
    """Nobody wants the result any more. Like `KeyboardInterrupt`, it passes through error handlers."""


@contextmanager
def cancelled_when(is_unwanted: Callable[[], bool]) -> Iterator[None]:
    token = _is_unwanted.set(is_unwanted)
    try:
        yield
    finally:
        _is_unwanted.reset(token)


def stop_if_cancelled() -> None:
    """Long work calls this when it starts, and then after each large batch of steps."""
    if _is_unwanted.get()():
        raise Cancelled


_T = TypeVar("_T")

_LONGEST = 10**9  # seconds; more might not fit a float
_BATCH = 10_000  # steps
_GRACE = 0.05
_SECONDS_A_STEP = 2.5e-7  # the time of one step, as `probability.costs` assumes

_end: ContextVar[tuple[float, float]] = ContextVar("end", default=(math.inf, math.inf))  # (deadline, timeout)


class _OutOfTime(Exception):
    """Becomes a `LimitError` only in `time_limit`, since the odds engine catches a `LimitError`."""


@contextmanager
def time_limit(timeout: float | None, span: Span | None = None) -> Iterator[None]:
    """Limits the work inside to `timeout` seconds. An outer limit that ends sooner still applies."""
    timeout, end = native(timeout), _end.get()
    if timeout is not None:
        if isinstance(timeout, bool) or not isinstance(timeout, (int, float, Fraction)) or not timeout >= 0:
            raise ValueError("timeout must be a number of seconds, 0 or more")
        seconds = float(min(timeout, _LONGEST))
        end = min(end, (monotonic() + seconds, seconds))
    token = _end.set(end)
    try:
        if span and monotonic() >= end[0]:
            raise _OutOfTime
        yield
    except _OutOfTime:
        message = f"This takes more than {end[1]:g} s (the `timeout` limit)."
        error = LimitError(message, span, code="timeout").tell_host("Allow more time with `timeout=`.")
        error.limit = "timeout"
        raise error from None
    finally:
        _end.reset(token)


@contextmanager
def attempt(share: float = 1, sparing: float = 0) -> Iterator[None]:
    """Runs a block that may be abandoned, without an error, before the current `time_limit` ends.

    The fraction `sparing` of the whole timeout is reserved for later work. The block may take the
    fraction `share` of the time that is left after that.
    """
    end, timeout = _end.get()
    if end == math.inf:
        yield
        return
    now, spared = monotonic(), sparing * timeout
    _end.set((min(end, now + share * (end - spared - now)), timeout))
    try:
        yield
    except _OutOfTime:
        pass
    finally:
        # On a busy machine, an uninterruptible step may use up the reserved time. The deadline is then
        # extended, so that later work still has up to `_GRACE` seconds.
        _end.set((max(end, monotonic() + min(spared, _GRACE)), timeout))


def timed(meter: type[_T]) -> type[_T]:
    """Returns the class `meter`, or under a time limit a subclass that checks the clock at each charge."""
    stop_if_cancelled()  # a sweep may be many pieces of work, each too short to check by itself
    return meter if _end.get()[0] == math.inf else _watching(meter)  # type: ignore[arg-type]


@cache
def _watching(meter: type) -> Any:
    return type(meter.__name__, (meter,), {"_steps": 0, "steps": property(attrgetter("_steps"), _set_steps)})


def _set_steps(meter: Any, steps: int) -> None:
    if steps // _BATCH != meter._steps // _BATCH:
        stop_if_cancelled()
    meter._steps = steps
    if monotonic() >= _end.get()[0]:
        raise _OutOfTime


def check_time_for(steps: int) -> None:
    """Times out now if uninterruptible work, such as a long multiplication, would miss the deadline."""
    if monotonic() + steps * _SECONDS_A_STEP > _end.get()[0] + _GRACE:
        raise _OutOfTime
