"""Reads, replaces and locks files, and finds the user's cache, config and state folders."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import BinaryIO, Literal

from .errors import CheckError, DiceError, quote
from .limits import Limits, exceeded
from .source import Source, Span

_MARKED_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")
_LOCK_TIMEOUT = 20  # seconds
_RETRIES = 100  # attempts to replace a file, 20 ms apart


def decode(data: bytes, name: str, first_line: int = 1) -> str:
    """Decodes UTF-8, or UTF-16 if the data starts with its byte order mark.

    An error cites `name`, and counts lines from `first_line`.
    """
    import webencodings  # type: ignore[import-untyped]

    try:
        return str(webencodings.decode(data, "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        source = Source(error.object.decode(error.encoding, "replace"), name, first_line=first_line)
        start = len(Source(error.object[: error.start].decode(error.encoding)).text)
        place, hint = Span(source, start, start + 1), "Save the file as UTF-8."
        raise CheckError("This line is not UTF-8 text.", place, hint, code="file") from None


def encode_like(old: bytes, text: str) -> bytes:
    """Encodes the text with the byte order mark and encoding of `old`, or as UTF-8 if `old` has no mark."""
    marked = next((name for name in _MARKED_ENCODINGS if old.startswith("\ufeff".encode(name))), None)
    return f"\ufeff{text}".encode(marked) if marked else text.encode("utf-8")


def read_text(path: str, name: str, limits: Limits) -> str:
    """Reads and decodes a file, within the `file` limit. Errors call the file `name`."""
    try:
        with open(path, "rb") as file:
            data = read_bounded(file, name, limits)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "that is not a file's name"
        raise CheckError(f"Cannot read {quote(name[-60:])}: {reason.lower()}.", code="file") from error
    return within_limit(decode(data, name), name, limits)


def read_bounded(file: BinaryIO, name: str, limits: Limits) -> bytes:
    """Reads the whole file, or fails once it has too many bytes to be within the `file` limit."""
    data = bytearray()
    while more := file.read(1 << 16):
        data += more
        if len(data) > 4 * limits.file + 4:
            raise _too_long(name, limits)
    return bytes(data)


def within_limit(text: str, name: str, limits: Limits) -> str:
    if len(text) > limits.file:
        raise _too_long(name, limits)
    return text


def _too_long(name: str, limits: Limits) -> DiceError:
    return exceeded(limits, "file").add_hint(f"The file is {quote(name[-60:])}.")


def write_text(path: str, text: str) -> None:
    """Replaces a file unless it is read-only. If the old file has a byte order mark, its encoding is kept."""
    start = b""
    if os.path.exists(path):
        if not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):  # root has access to any file
            raise PermissionError(0, "it is read-only")
        with open(path, "rb") as file:
            start = file.read(4)
    write_atomically(path, encode_like(start, text))


def write_atomically(path: str, data: bytes) -> None:
    """Replace a file whole or not at all, keeping its permissions and any link that leads to it."""
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    old = os.stat(path) if os.path.exists(path) else None
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        # The draft stays private until it is complete, since a killed process would leave it behind.
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if old else 0o666)
        ) as file:
            made = os.fstat(file.fileno())
            os.chmod(draft, 0o600)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        mode = (old or made).st_mode
        if old and (old.st_uid, old.st_gid) != (made.st_uid, made.st_gid):
            try:
                os.chown(draft, old.st_uid if made.st_uid == 0 else -1, old.st_gid)
            except OSError:
                mode &= ~0o070  # the old group's permissions must not pass to a different group
        os.chmod(draft, mode)
        _replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def _replace(draft: str, path: str) -> None:
    """Retries, since Windows cannot replace a file that any program has open, even for reading."""
    for _ in range(_RETRIES):
        with contextlib.suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(0.02)
    return os.replace(draft, path)


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Locks the file against other threads and processes that call `locked`.

    The lock is released if its process is killed.
    """
    import filelock

    folder, name = os.path.split(os.path.realpath(path))
    os.makedirs(folder, exist_ok=True)
    try:
        # The lock file is never deleted, so other users of a shared folder must be able to open it.
        with filelock.FileLock(os.path.join(folder, f".{name}.lock"), timeout=_LOCK_TIMEOUT, mode=0o666):
            yield
    except filelock.Timeout:
        raise TimeoutError(0, "another program has locked it") from None


def user_folder(kind: Literal["cache", "config", "state"]) -> str | None:
    """The user's folder for dicelang's files of this kind, or `None` if the user has no home."""
    # platformdirs heeds these variables only on some systems.
    base = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
    if os.path.isabs(base):
        return os.path.join(base, "dicelang")
    from platformdirs import PlatformDirs  # slow to import, and not needed if the variable is set

    try:
        folder: str = getattr(PlatformDirs("dicelang", appauthor=False, opinion=False), f"user_{kind}_dir")
    except RuntimeError:
        return None
    return folder if os.path.isabs(folder) else None
