"""The grammar's words, for hints, completion and highlighting. A test holds them to the grammar."""

import re

RESERVED = (
    *("let", "rule", "input", "use", "as", "example", "expect", "require", "if", "then", "else", "match"),
    *("for", "in", "and", "or", "not", "vs", "true", "false", "roll", "pool"),
)
EXAMPLE_WORDS = ("rolling", "within")
REPETITION_WORDS = ("worst_of", "best_of", "times")
EXPLOSION_WORDS = ("explode", "penetrate", "extra")
MODIFIER_WORDS = ("reroll", *EXPLOSION_WORDS, "min", "max", "keep", "drop", "succ", "count", "fail")
RUN_WORDS = (*MODIFIER_WORDS, "highest", "lowest", "on", "once", *REPETITION_WORDS)


def notation_hint(name: str) -> str | None:
    """For a name that was probably meant as dice."""
    if found := re.fullmatch(r"(\w+?)([dDkK][0-9]+)", name):
        return f"A name as the count needs parentheses: `({found[1]}){found[2]}`."
    if found := re.fullmatch(r"[kKwWкКдД]([0-9]+)", name):
        return f"A die is written `d{found[1]}`."
    return None
