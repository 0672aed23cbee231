"""Defines the errors and warnings that a program can give, and formats each with its place and a caret."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from . import escaping
from .escaping import plain, shorten
from .source import Span

# Hosts depend on these words; docs/embedding.md says what each means.
Code = Literal[
    "syntax",
    "incomplete",
    "ambiguous",
    "untranslatable",
    "invalid",
    "unknown_name",
    "not_found",
    "missing_variable",
    "bad_variable",
    "wrong_arguments",
    "wrong_kind",
    "bad_value",
    "division_by_zero",
    "bad_dice",
    "refused",
    "wrong_faces",
    "wrong_answer",
    "no_best",
    "limit",
    "timeout",
    "file",
    "stored_roll",
    "host_function",
    "other",
]

_LONGEST = 2000
_CONTEXT = 45  # characters of a long line shown on each side of the fault
_CALLS_SHOWN = 3  # at each end of a long chain of calls


def _place(span: Span) -> str:
    span = span.as_typed()
    if span.file is None:
        return f"line {span.line}, column {span.column}"
    return f"{shorten(plain(span.file[-150:]), 160)}:{span.line}:{span.column}"


def _underlined(span: Span) -> list[str]:
    """The source line where a span starts, and a line of carets under the span."""
    text = span.source.text
    line_start = text.rfind("\n", 0, span.start) + 1
    line_end = text.find("\n", span.start)
    line_end = len(text) if line_end < 0 else line_end
    first = max(line_start, span.start - _CONTEXT)
    marked_end = min(span.end, line_end, span.start + _CONTEXT)
    last = min(line_end, marked_end + _CONTEXT)

    def shown(end: int) -> str:
        return ("..." if first > line_start else "") + plain(text[first:end].replace("\t", " "))

    indent = escaping.display_width(shown(span.start))
    carets = "^" * max(1, escaping.display_width(shown(marked_end)) - indent)
    return [f"  {shown(last)}{'...' if last < line_end else ''}", f"  {' ' * indent}{carets}"]


def _report(heading: str, message: str, span: Span | None, hint: str | None, calls: list[str]) -> str:
    lines = [f"{_place(span)}: {heading}: {message}" if span else f"{heading}: {message}"]
    if span:
        lines += _underlined(span.as_typed())
    if hint:
        lines.append(f"hint: {hint}")
    return shorten("\n".join(lines + calls), _LONGEST)


def _styled(report: str, style: str) -> str:
    if style == "html":
        lines = "\n".join(map(escaping.html, report.split("\n")))
        return f'<pre class="dicelang-error">{lines}</pre>'
    if style == "ansi":
        heading, newline, rest = report.partition("\n")
        return f"\x1b[1;31m{heading}\x1b[0m{newline}{rest}"
    return escaping.fenced(report) if style == "markdown" else report


def _sentence(text: str) -> str:
    return shorten(plain(text[:600]), 450)


class _Located:
    span: Span | None

    @property
    def file(self) -> str | None:
        return self.span.file if self.span else None

    @property
    def line(self) -> int:
        return self.span.as_typed().line if self.span else 1

    @property
    def column(self) -> int:
        return self.span.as_typed().column if self.span else 1


class DiceError(_Located, Exception):
    """Anything wrong with a program, a file, a variable or a face. `code` is a stable word for its kind.

    Its `message` and `hint` are for a player. What only a programmer can use is in `host_hint`.
    """

    code: Code = "other"
    host_hint: str | None = None
    variable = ""  # for `missing_variable`, the variable's name
    refused_slots: tuple[int, ...] = ()  # the slots of the parameters that a `require` found fault with
    used_at: Span | None = None  # the outermost `use` that led to the file with the error
    _found_at: Span | None = None  # the error's original place, if `span` has moved to the caller's text

    def __init__(
        self, message: str, span: Span | None = None, hint: str | None = None, *, code: Code | None = None
    ) -> None:
        self.code = code or self.code
        self.message = _sentence(message)
        self.span = span
        self.hint = hint and _sentence(hint)
        self._calls: list[tuple[str, Span]] = []
        super().__init__(self.message)

    def at(self, span: Span) -> Self:
        """Gives the error this place, unless it already has one."""
        if self.span is None:
            self.span = span
        return self

    def called_from(self, name: str, span: Span) -> Self:
        """Records a rule's call that the error has passed through."""
        # If the error already points at this name, a "called at" line would only repeat the place.
        if self.span is None or (type(self) is RollError and self.span == span and span.text == name):
            return self.at(span)
        self._calls.append((name, span))
        return self

    def is_callers_fault(self, call: Span) -> bool:
        """Whether a rule in another source refused an argument of this call, or a shipped rule failed."""
        if self.span is None or self.span.source == call.source or type(self) is not RollError:
            return False
        return bool(self.refused_slots) or self.span.source.shipped

    def move_to(self, span: Span) -> None:
        self._found_at, self.span, self._calls = self._found_at or self.span, span, []

    def add_hint(self, hint: str) -> Self:
        self.hint = _sentence(f"{self.hint} {hint}" if self.hint else hint)
        return self

    def tell_host(self, hint: str | None) -> Self:
        """Sets the `host_hint`, which appears in a traceback but in no rendering."""
        if hint:
            self.host_hint = _sentence(hint)
            self.add_note(self.host_hint)
        return self

    def __str__(self) -> str:
        lines = [f"in {plain(shorten(name, 40))}, called at {_place(at)}" for name, at in self._calls]
        if (hidden := len(lines) - 2 * _CALLS_SHOWN) > 1:
            lines[_CALLS_SHOWN:-_CALLS_SHOWN] = [f"... {hidden:,} more calls ..."]
        if self._found_at:
            lines.insert(0, f"refused at {_place(self._found_at)}")
        return _report("error", self.message, self.span, self.hint, lines)

    def render(self, style: str = "text", max_length: int | None = None) -> str:
        """The error as `"text"`, `"markdown"`, `"html"` or `"ansi"`, safe to post."""
        escaping.escape_for(style)
        longest, report = _LONGEST if max_length is None else min(max_length, _LONGEST), str(self)
        sizes = escaping.shrinking(longest, 0)
        return escaping.fit((_styled(shorten(report, size), style) for size in sizes), longest)

    def to_dict(self) -> dict[str, Any]:
        return {
            "error": {
                "kind": type(self).__name__,
                "code": self.code,
                "message": self.message,
                "line": self.line,
                "column": self.column,
                "hint": self.hint,
                "file": self.file and escaping.encodable(self.file),
            }
        }


class ParseError(DiceError):
    """The text is not valid dicelang. `incomplete` is true if more lines could still make the text valid."""

    code: Code = "syntax"

    @property
    def incomplete(self) -> bool:
        return self.code == "incomplete"


class CheckError(DiceError):
    """A fault found before any die is rolled."""

    code: Code = "invalid"


class RollError(DiceError):
    """A fault found while rolling, or while working out odds."""

    code: Code = "bad_value"


class LimitError(DiceError):
    """One of the `Limits` was reached; `limit` is its name."""

    code: Code = "limit"
    limit = ""

    def to_dict(self) -> dict[str, Any]:
        return {"error": super().to_dict()["error"] | {"limit": self.limit}}


class DiceWarning(_Located, str):
    """Says that a valid program may not mean what its writer thinks."""

    message: str
    hint: str | None

    def __new__(cls, message: str, span: Span | None = None, hint: str | None = None) -> Self:
        message, hint = _sentence(message), hint and _sentence(hint)
        warning = super().__new__(cls, f"{message} {hint}" if hint else message)
        warning.message, warning.span, warning.hint = message, span, hint
        return warning

    def report(self) -> str:
        """The warning with its place and a caret."""
        return _report("warning", self.message, self.span, self.hint, [])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message, self.span, self.hint)


def wrong_kind(message: str, hint: str | None = None) -> RollError:
    return RollError(message, hint=hint, code="wrong_kind")


def bad_dice(message: str, hint: str | None = None) -> RollError:
    return RollError(message, hint=hint, code="bad_dice")


def missing_variable_error(name: str, span: Span | None, hint: str) -> RollError:
    error = RollError(f"{quote(name)} has no value.", span, hint, code="missing_variable")
    error.variable = name
    return error


def quote(text: str) -> str:
    return f"`{shorten(text, 60)}`"


def wrong_type(wanted: str, given: object) -> str:
    """The `host_hint` for an argument that has the wrong Python type."""
    return f"Pass {wanted}, not a Python {quote(type(given).__name__)}."


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that names the nearest spelling, if one is near."""
    from difflib import get_close_matches  # only a faulty program pays for this import

    # Comparing spellings is quadratic, so only a bounded number of short ones take part.
    near = [word for word in known if abs(len(word) - len(name)) <= 4 and len(word) <= 40][:500]
    by_lower_case = {word.lower(): word for word in near}
    found = get_close_matches(name[:44].lower(), by_lower_case, n=1, cutoff=0.7)
    return f"Did you mean {quote(by_lower_case[found[0]])}?" if found else None
