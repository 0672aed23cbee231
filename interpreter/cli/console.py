"""Writes errors, warnings, notes and progress to standard error, and finds out what the terminal can do."""

import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, TextIO

from .. import DiceError, DiceWarning, LimitError, Style, escaping
from ..limits import how_to_raise

if TYPE_CHECKING:
    from .. import ExampleResult

# What to type to give a variable a value and to raise a limit, with `{}` for the name.
_Remedies = tuple[str | None, str]
_FLAGS = ("`--set {}=3` gives it a value.", "`--limit {}=N` raises the limit.")
_PATIENCE = 0.4  # seconds before the progress bar appears
_BAR_WIDTH = 15


class UsageError(Exception):
    """An option, a command or an answer is wrong. An error in a program or a file is a `DiceError`."""


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def may_ask(as_json: bool, best: bool, dice: object) -> bool:
    """Whether a roll may ask for answers or faces. Somebody must be able to see the question and reply."""
    return is_terminal(sys.stdin) and is_terminal(sys.stdout) and not as_json and not (best and dice is None)


def is_capable(stream: TextIO | None) -> bool:
    """Whether the stream is a terminal that can show colour and move its cursor."""
    return is_terminal(stream) and os.environ.get("TERM") not in ("dumb", "unknown")


def style(stream: TextIO | None = None) -> Style:
    return "ansi" if is_capable(stream or sys.stdout) and not os.environ.get("NO_COLOR") else "text"


def width() -> int:
    try:
        return int(os.environ.get("COLUMNS") or os.get_terminal_size().columns) or 100
    except (OSError, ValueError):
        return 100


def print_json(value: Mapping[str, Any]) -> None:
    import json  # imported late, so that a plain roll starts quickly

    print(json.dumps(value))


def complain(text: str) -> None:
    sys.stdout.flush()  # so that the two streams stay in order where they share a file
    print(text, file=sys.stderr)


def note(text: str) -> None:
    """Writes one line to standard error, escaped and shortened, since it may quote the user."""
    complain(escaping.shorten(escaping.plain(text), 1000))


def warn(warnings: Iterable[DiceWarning]) -> None:
    for warning in warnings:
        complain(warning.report())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def with_remedy(error: DiceError, remedies: _Remedies = _FLAGS) -> DiceError:
    """A copy of the error with a hint that says what to type. The `host_hint` suits only Python callers."""
    error, (set_variable, raise_limit) = copy(error), remedies
    if error.code == "missing_variable" and set_variable:
        error.add_hint(set_variable.format(escaping.shorten(error.variable, 60)))
    elif isinstance(error, LimitError) and how_to_raise(error.limit) in (error.host_hint or ""):
        error.add_hint(raise_limit.format(error.limit))
    return error


def report(
    error: DiceError, remedies: _Remedies = _FLAGS, as_json: bool = False, colour: bool = True
) -> None:
    error = with_remedy(error, remedies)
    if as_json:
        print_json(error.to_dict())
    complain(error.render(style(sys.stderr)) if colour else str(error))


def report_examples(name: str, results: "Sequence[ExampleResult]") -> int:
    """Reports each example that failed and then the totals. Returns the number that failed."""
    failures = 0
    for result in results:
        if result.error:
            failures += 1
            note(f'failed: example "{result.title}"')
            report(result.error, (None, _FLAGS[1]))  # an example takes no variables
            if result.dice:
                complain(f"what was rolled:\n{result.dice}")
    verdict = f"{counted(len(results), 'example')} passed" if results else "no examples"
    if failures:
        verdict = f"{len(results) - failures} of {verdict}, {failures} failed"
    print(f"{escaping.plain(name)}: {verdict}")
    return failures


class ProgressBar:
    """A progress bar for `count` calculations of odds. It appears only on a terminal, after a short delay."""

    def __init__(self, count: int) -> None:
        self._count, self._drawn = count, False
        self._due = time.monotonic() + _PATIENCE if is_capable(sys.stderr) else None

    def show(self, done: int, title: str, share: float) -> None:
        """Shows that `done` calculations are finished, and this `share` of the next."""
        if self._due is None or done == self._count or time.monotonic() < self._due:
            return
        if self._count > 1:
            title, share = f"odds {done + 1:,} of {self._count:,}", (done + share) / self._count
        line = f"{title} [{'#' * round(share * _BAR_WIDTH):{_BAR_WIDTH}}] {share:.0%} (Ctrl-C stops it)"
        print(f"\r\x1b[K{line[: width() - 1]}", end="", file=sys.stderr, flush=True)
        self._drawn = True

    def clear(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
