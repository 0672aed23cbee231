"""Reads a text file of bounded size, and replaces a file safely."""

import os

from .errors import CheckError, quote
from .limits import Limits, exceeded
from .source import decode


def read_text(path: str, name: str, limits: Limits) -> tuple[str, bool]:
    """The text, and whether its encoding had to be guessed. `name` stands for the file in an error."""
    most_bytes = 4 * limits.file + 4
    try:
        with open(path, "rb") as file:
            data = bytearray()
            while len(data) <= most_bytes and (more := file.read(1 << 16)):
                data += more
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "that is not a file's name"
        raise CheckError(f"Cannot read {quote(name[-60:])}: {reason.lower()}.") from error
    text, guessed = decode(bytes(data))
    if len(text) > limits.file or len(data) > most_bytes:
        raise exceeded(limits, "file")._add_hint(f"The file is {quote(name[-60:])}.")
    return text, guessed


def write_atomically(path: str, data: bytes) -> None:
    """Replace a file whole or not at all, keeping its permissions and any link that leads to it."""
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
