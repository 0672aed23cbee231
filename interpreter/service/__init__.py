"""The language service: what an editor may ask about a text that is being written, however unfinished.

The REPL, the language server and the playground are its clients. Offsets count in `source.text`, whose line
ends are all `\\n`.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ..api import Engine
from ..api.run import run_example
from ..deadline import time_limit
from ..errors import DiceError, DiceWarning, quote
from ..limits import exceeded
from ..loader import Compilation, Diagnosis, Layer, RulesetText, diagnose, modules_of
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.highlight import Colour, colours
from .names import Completion, Description, Names, Signature
from .outline import Symbol

if TYPE_CHECKING:
    from ..session import Session

__all__ = ["Completion", "Description", "Document", "Fault", "Signature", "Symbol"]


class Fault(NamedTuple):
    """A fault, at `start` to `end` of the document. `cause` is where it arose, if that is elsewhere."""

    start: int
    end: int
    message: str
    is_error: bool
    code: str | None = None
    cause: Span | None = None


class Document(Names):
    """One version of an edited text. It finds rulesets through its engine, as if it were the file at `path`.

    The text can use the definitions of the sources in `below`, where a later source hides an earlier one, and
    the variables in `values`. `unsaved` maps the real path of each open file to the editor's text for it.
    """

    def __init__(
        self,
        text: str,
        engine: Engine,
        *,
        path: str | None = None,
        below: Sequence[Source] = (),
        values: Mapping[str, Any] = {},
        unsaved: Mapping[str, str] = {},
    ) -> None:
        environment = copy(engine._environment)  # it shares the engine's cache
        environment.unsaved = unsaved
        self.text, self._is_too_long = text, len(text) > engine.limits.file
        path = path and os.path.realpath(path)
        read = "" if self._is_too_long else text
        self._found = RulesetText(read, path or "<text>", path, path and os.path.dirname(path))
        super().__init__(self._found.source(), environment, below, values)

    @classmethod
    def in_session(cls, text: str, session: "Session") -> "Document":
        """A document for a REPL entry, which sees the session's definitions, grouped by their files."""
        written: dict[tuple[str | None, str | None], list[str]] = {}
        for node in session._known.named.values():
            if not isinstance(node, nodes.Let):
                texts = written.setdefault((node.span.source.path, node.span.source.root), [])
                texts.append(nodes.doc_lines(getattr(node, "doc", "")) + node.span.text)
        below = [Source("\n".join(texts), None, path, root=root) for (path, root), texts in written.items()]
        return cls(text, session.engine, below=below, values=session.variables | session.lets)

    @cached_property
    def _layers(self) -> list[Layer]:
        layers: list[Layer] = []
        for source in self._below:
            found = RulesetText(source.text, source.name, source.path, source.root)
            layers = [Layer(Compilation(self._environment), found, layers)]
        return layers

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        try:
            if self._is_too_long:
                raise exceeded(self._environment.limits, "file")
            return diagnose(self._environment, self._found, modules_of(self._layers))
        except DiceError as error:
            return Diagnosis((error,), None, None)

    def faults(self) -> list[Fault]:
        """The errors and warnings of `dicelang check`. A fault in a used ruleset is shown at its `use`."""
        return [self._placed(fault) for fault in self._diagnosis.faults]

    def _placed(self, fault: DiceError | DiceWarning) -> Fault:
        message = f"{fault.message}\n{fault.hint}" if fault.hint else fault.message
        code, used_at = (fault.code, fault.used_at) if isinstance(fault, DiceError) else (None, None)
        if fault.span and self.holds(fault.span):
            return Fault(fault.span.start, fault.span.end, message, code is not None, code)
        if fault.span:
            message = f"In {quote(os.path.basename(fault.file or ''))}, line {fault.line}: {message}"
        _, start, end = used_at if used_at and self.holds(used_at) else Span(self.source, 0, 0)
        return Fault(start, end, message, code is not None, code, fault.span)

    def holds(self, span: Span) -> bool:
        """Whether the span is in this text, and not in another file."""
        return (span.source.path or span.source.name) == self._found.name

    def failed_examples(self, timeout: float) -> Iterator[Fault]:
        """Runs the examples, unless the text has an error. An example that times out gets a warning."""
        faults, _, module = self._diagnosis
        if module is None or not module.examples or any(isinstance(each, DiceError) for each in faults):
            return
        try:
            with time_limit(timeout):
                for example in module.examples:
                    whole = example.node.span
                    heading = whole.start, whole.start + len(whole.text.partition("\n")[0])
                    if error := run_example(example, self._environment.limits).error:
                        fault = self._placed(error)
                        fault = fault._replace(message=f"The example fails. {fault.message}")
                        is_inside = not fault.cause and whole.start <= fault.start < whole.end
                        at_heading = Fault(*heading, fault.message, True, error.code, error.span)
                        yield fault if is_inside else at_heading
        except DiceError as error:
            message = f"The examples were stopped here, after {timeout:g} s.\n`dicelang test` runs them all."
            yield Fault(*heading, message, False, error.code)

    def odds(self, offset: int, timeout: float) -> tuple[Span, str] | None:
        """The roll at the offset, and a few lines on its odds. They are estimated if time is short."""
        from .odds import odds_at  # only a hover waits for the odds engine to load

        script = self._diagnosis.script or nodes.Script(Span(self.source, 0, 0), ())
        return odds_at(self.outline, script, offset, self._environment, self._layers, timeout)

    def colours(self) -> list[tuple[int, int, Colour]]:
        return colours(self.source.text)

    def formatted(self) -> str:
        """The text in the standard layout, with its own line ends. If it does not parse, it is unchanged."""
        from ..syntax.formatter import format_source

        try:
            return (
                self.text if self._is_too_long else format_source(self.text, limits=self._environment.limits)
            )
        except DiceError:
            return self.text
