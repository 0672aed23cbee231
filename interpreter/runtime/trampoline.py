"""The trampoline, which runs recursion without Python's stack, and helpers that combine its closures.

A node *nests* if it may recurse without bound, which must not happen on Python's stack. Its closure may then
return a generator in place of a value. Code that needs the value yields what the closure returned, and the
trampoline, `drive`, sends the value back. Code that only returns the value, as a branch does, need not care.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from types import GeneratorType
from typing import Any

from ..errors import DiceError
from ..values import Value
from .state import Evaluate, Frame, Run

Waiting = Generator[Any, Value, Value]
# Fills a slot with a closure's value. Unless the third member is `None`, the value is logged as that event.
Store = tuple[int, Evaluate, object]


def drive(value: Waiting | Value, stack: list[Waiting] | None = None) -> Value:
    """The trampoline: runs a generator to its value. If the roll stops, driving `stack` again resumes it."""
    stack, failure = [] if stack is None else stack, None
    while True:
        if type(value) is GeneratorType:
            stack.append(value)
            value = None
        elif not stack:
            if failure:
                raise failure
            return value
        try:
            value = stack[-1].throw(failure) if failure else stack[-1].send(value)
            failure = None
        except StopIteration as ended:
            stack.pop()
            value, failure = ended.value, None
        except DiceError as error:
            stack.pop()
            value, failure = None, error.with_traceback(None)


def driven(evaluate: Evaluate) -> Evaluate:
    return lambda frame, run: drive(evaluate(frame, run))


def followed_by(evaluate: Evaluate, after: Callable[[Frame, Any, int, Value], object]) -> Evaluate:
    """Wraps a closure to call `after(frame, run, start, value)` next. `start` is the log's earlier length."""

    def at_once(frame: Frame, run: Run) -> Value:
        start = len(run.log)
        if type(value := evaluate(frame, run)) is GeneratorType:
            return waiting(frame, run, start, value)
        after(frame, run, start, value)
        return value

    def waiting(frame: Frame, run: Run, start: int, pending: Waiting) -> Waiting:
        after(frame, run, start, value := (yield pending))
        return value

    return at_once


def sequence(lets: Sequence[Store], result: Evaluate, *, is_plain: bool = False) -> Evaluate:
    """Fills the slots in order, and then evaluates `result`. It makes a generator only if it must wait.

    `is_plain` says that no slot's closure nests or is logged, which allows a quicker loop.
    """
    if not lets:
        return result
    numbered, last = [(*let, place) for place, let in enumerate(lets)], len(lets) - 1

    def plain(frame: Frame, run: Run) -> Value:
        for slot, evaluate, _ in lets:
            frame[slot] = evaluate(frame, run)
        return result(frame, run)

    def at_once(frame: Frame, run: Run, rest: Iterable[Any] = numbered) -> Value:
        for slot, evaluate, event, place in rest:
            start = 0 if event is None else len(run.log)
            frame[slot] = value = evaluate(frame, run)
            if type(value) is GeneratorType:
                return waiting(frame, run, place, start)
            if event is not None:
                run.log.append((event, start, value))
        return result(frame, run)

    def waiting(frame: Frame, run: Run, place: int, start: int) -> Waiting:
        slot, _, event = lets[place]
        frame[slot] = yield frame[slot]
        if event is not None:
            run.log.append((event, start, frame[slot]))
        return result(frame, run) if place == last else at_once(frame, run, following(numbered, place))

    return plain if is_plain else at_once


def following(items: Sequence[Any], place: int) -> Iterator[Any]:
    """The items after this place. A slice would take quadratic time, in a long block that often waits."""
    return map(items.__getitem__, range(place + 1, len(items)))


def later(body: Evaluate, frame: Frame, run: Run) -> Waiting:
    """Calls the body from the trampoline, so that Python's stack does not grow."""
    return (yield body(frame, run))
