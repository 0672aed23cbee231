"""`dicelang fmt`: formats files in place, or standard input to standard output."""

import os
import sys
from collections.abc import Iterable

from .. import CheckError, DiceError, Limits, escaping, files
from ..errors import quote
from ..limits import exceeded
from ..syntax.formatter import format_source
from . import console

_STANDARD_INPUT = "standard input"


def format_files(paths: Iterable[str], limits: Limits, check: bool) -> int:
    """Formats each file, continuing after any file that has an error. Returns the exit status."""
    changed = unchanged = failed = 0
    for path in paths:
        try:
            is_changed = _format_file(path, limits, check)
        except DiceError as error:
            console.report(error)
            failed += 1
            continue
        if is_changed:
            print(f"{escaping.plain(path)}: {'would change' if check else 'formatted'}")
        changed, unchanged = changed + is_changed, unchanged + (not is_changed)
    counts = {
        "would change" if check else "formatted": changed,
        "already formatted": unchanged,
        "left alone for an error": failed,
    }
    print(", ".join(f"{console.counted(count, 'file')} {what}" for what, count in counts.items() if count))
    return int(bool(failed or (check and changed)))


def format_input(limits: Limits, check: bool) -> int:
    """Formats standard input. The output is bytes, so every system keeps its encoding and line ends."""
    data = files.read_bounded(sys.stdin.buffer, _STANDARD_INPUT, limits) if sys.stdin else b""
    text = files.within_limit(files.decode(data, _STANDARD_INPUT), _STANDARD_INPUT, limits)
    formatted = _formatted(text, _STANDARD_INPUT, limits)
    if not check:
        sys.stdout.buffer.write(files.encode_like(data, formatted))
    elif formatted != text:
        print(f"{_STANDARD_INPUT}: would change")
        return 1
    return 0


def _format_file(path: str, limits: Limits, check: bool) -> bool:
    """Returns whether the file's layout was not the standard one."""
    if os.path.exists(path) and not os.path.isfile(path):
        hint = "To format what is piped, write `dicelang fmt -`."
        raise CheckError(f"{quote(path[-60:])} is not a plain file.", hint=hint, code="file")
    text = files.read_text(path, path, limits)
    formatted = _formatted(text, path, limits)
    if formatted != text and not check:
        if files.read_text(path, path, limits) != text:
            raise CheckError(f"{quote(path[-60:])} was changed while it was being formatted.", code="file")
        try:
            files.write_text(path, formatted)
        except OSError as error:
            reason = (error.strerror or "").lower()
            raise CheckError(f"Cannot write {quote(path[-60:])}: {reason}.", code="file") from error
    return formatted != text


def _formatted(text: str, name: str, limits: Limits) -> str:
    formatted = format_source(text, name, limits)
    if len(formatted) > limits.file:  # the formatted file would be too long to read back
        raise exceeded(limits, "file").add_hint(f"{quote(name[-60:])} would be, once it is formatted.")
    return formatted
