"""The grammar's words, for hints, completion and highlighting. A test holds them to the grammar."""

RESERVED = (
    *("let", "rule", "input", "use", "as", "example", "expect", "require", "if", "then", "else", "match"),
    *("for", "in", "and", "or", "not", "vs", "true", "false", "roll", "pool"),
)
EXAMPLE_WORDS = ("rolling", "within")
REPETITION_WORDS = ("worst_of", "best_of", "times")
EXPLOSION_WORDS = ("explode", "penetrate", "extra")
MODIFIER_WORDS = ("reroll", *EXPLOSION_WORDS, "min", "max", "keep", "drop", "succ", "count", "fail")
RUN_WORDS = (*MODIFIER_WORDS, "highest", "lowest", "on", "once", *REPETITION_WORDS)
