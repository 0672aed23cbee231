"""Runs the statements and commands that come down a pipe."""

import codecs
import contextlib
import os
import re
import select
import sys
from collections import deque
from collections.abc import Iterator

from ..source import decode
from ..terminal import console
from .commands import Quit
from .entries import Entries
from .shell import Shell

_LINE_END = re.compile(rb"\r\n|\n|\r(?=.)", re.DOTALL)
_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class _Input:
    """Standard input by the line. It is read unbuffered, so that a program can wait for each answer."""

    def __init__(self, longest: int) -> None:
        self._longest = 4 * longest + 4
        self._ready: deque[str] = deque()
        self._warned = False

    def has_more(self) -> bool:
        if self._ready:
            return True
        try:
            return bool(select.select([sys.stdin], [], [], 0.05)[0])
        except (OSError, ValueError):  # Windows cannot ask a pipe
            return True

    def _add(self, data: bytes) -> None:
        text, guessed = decode(data)
        if guessed and not self._warned:
            self._warned = True
            console.note("warning: the input is not UTF-8, so it was read as Windows-1252.")
        self._ready.extend(re.split(r"\r\n|\r|\n", text))

    def __iter__(self) -> Iterator[str]:
        chunks = iter(lambda: os.read(sys.stdin.fileno(), 1 << 16), b"")
        pending, first = b"", True
        for chunk in chunks:
            if first and chunk.startswith(_WIDE):
                pending = chunk + b"".join(chunks)
                break
            *lines, pending = _LINE_END.split(pending + chunk)
            pending, first = pending[: self._longest], False  # what is cut is refused as too long anyway
            for line in lines:
                self._add(line)
            while self._ready:
                yield self._ready.popleft()
        self._add(pending)
        while self._ready:
            yield self._ready.popleft()


def run_piped(shell: Shell) -> int:
    if sys.stdin is None:
        return 0
    lines = _Input(shell.session.engine.limits.source)
    with contextlib.suppress(Quit):
        for number, text in Entries(shell.session, iter(lines), lines.has_more):
            shell.enter(text, "<stdin>", number)
            sys.stdout.flush()
    for error in shell.session.check() if shell.waiting else ():
        shell.report(error)
    return int(shell.failed)
