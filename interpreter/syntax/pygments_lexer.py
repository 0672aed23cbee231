"""A Pygments lexer for `.dice` files."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from pygments.lexer import Lexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

_TOKEN_TYPES: dict[str, Any] = {
    "comment": Comment.Single,
    "doc": String.Doc,
    "text": String,
    "number": Number,
    "dice": Number.Other,
    "modifier": Operator.Word,
    "keyword": Keyword,
    "function": Name.Function,
    "label": Name.Label,
    "operator": Operator,
}


class DiceLexer(Lexer):
    name = "dicelang"
    aliases: ClassVar[list[str]] = ["dicelang", "dice"]
    filenames: ClassVar[list[str]] = ["*.dice"]

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        # Pygments imports every plug-in to look for any language, so this import waits until it is needed.
        from .highlight import colours

        position = 0
        for start, end, kind in colours(text):
            yield from _uncoloured(text, position, start)
            yield start, _TOKEN_TYPES[kind], text[start:end]
            position = end
        yield from _uncoloured(text, position, len(text))


def _uncoloured(text: str, start: int, end: int) -> Iterator[tuple[int, Any, str]]:
    for found in re.finditer(r"(\w+)|(\s+)|.", text[start:end]):
        token_type = Name if found[1] else Text.Whitespace if found[2] else Punctuation
        yield start + found.start(), token_type, found[0]
