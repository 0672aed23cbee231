"""Compiles a grammar in `grammar/` to an LALR(1) table with Lark, and runs that table on tokens.

The table is plain data, and is kept in the user's cache folder. So only the first run imports Lark.
"""

import contextlib
import marshal
import os
import re
import sys
import zlib
from collections.abc import Container, Iterable
from importlib import import_module
from typing import Any, NamedTuple

from .. import files
from ..errors import DiceError
from ..source import Source, Span

_PACKAGE = __name__.partition(".")[0]
_new = tuple.__new__  # twice as fast as a named tuple's own constructor
_OTHERS_WRITE = 0o022
_TABLE_FORMAT = 2  # part of a table's file name, so that a table of another shape is never loaded
_MARSHAL_VERSION = 4  # fixed, since the web page's Python reads a table that another Python wrote

# A reduce action: the rule's name, its number of symbols, the builder's method if the rule needs a method,
# and the positions of the `[optional]` symbols that the rule leaves out, counted from the rule's end.
# Most reductions only rename one symbol, and for those the rule's name is the whole action.
_Reduction = tuple[str, int, str | None, tuple[int, ...]] | str


class _ParseTable(NamedTuple):
    states: list[dict[str, Any]]  # for each symbol that can come next, the next state or a `_Reduction`
    first_state: int
    patterns: dict[str, str]  # of the terminals, highest priority first
    starting: dict[str, list[str]]  # the terminals that can start with a character; "" stands for any other
    kept: set[str]  # the terminals that are passed to the builder


class Token(str):
    """The characters that a terminal matched."""

    __slots__ = ("span", "type")
    span: Span
    type: str

    @classmethod
    def of(cls, terminal: str, text: str, span: Span) -> "Token":
        token = cls(text[span.start : span.end])
        token.type, token.span = terminal, span
        return token


class Grammar:
    """A grammar's table, and the patterns of its terminals."""

    def __init__(self, name: str) -> None:
        text = grammar_text(name)
        key = _checksum(f"{import_module(_PACKAGE).__version__} {_TABLE_FORMAT} {text}".encode())
        self.file_name = f"{name}-{key.decode()}.table"  # in the cache folder
        folder = files.user_folder("cache")
        saved = _load(folder, self.file_name) if folder else None
        self.table = saved or _compile(text)
        if folder and not saved:
            _save(folder, self.file_name, self.saved())
        self.patterns = {name: re.compile(pattern) for name, pattern in self.table.patterns.items()}
        self._starting = {
            first: [(name, self.patterns[name].match) for name in names]
            for first, names in self.table.starting.items()
        }

    def match(self, terminals: Container[str], text: str, start: int) -> tuple[str, int]:
        """The terminal that matches at `start`, and its end. If none matches, one character is `UNKNOWN`."""
        for name, match in self._starting[first if (first := text[start]) in self._starting else ""]:
            if name in terminals and (found := match(text, start)):
                return name, found.end()
        return "UNKNOWN", start + 1

    def saved(self) -> bytes:
        """The contents of the table's file in the cache folder."""
        data = marshal.dumps(tuple(self.table), _MARSHAL_VERSION)
        return _checksum(data) + b"\n" + data


class Parser:
    """One parse, which is fed a token at a time.

    Each reduction calls the method of `builder` that has the rule's name or alias, with the span and the
    values of the rule's symbols. A `_rule`, or a `?rule` with one value, is inlined and calls no method.
    """

    def __init__(self, grammar: Grammar, source: Source, builder: object) -> None:
        self.grammar, self.source, self.builder = grammar, source, builder
        self.table = grammar.table.states
        # The last state has the terminals that are worth trying next, though `feed` may still refuse one.
        self.states = [self.table[grammar.table.first_state]]
        self.starts: list[tuple[int, int]] = []  # where each symbol starts, in `values` and in the source
        self.values: list[Any] = []
        self.end = 0  # the end offset of the last token

    def feed(self, terminal: str, start: int, end: int, value: object = None) -> bool:
        """Takes a token, and returns whether it can stand here. After `$END`, `values` holds the result."""
        table, states, starts, values = self.table, self.states, self.starts, self.values
        while True:
            state = states[-1]
            try:
                while type(action := state[terminal]) is str:
                    state = table[states[-2][action]]
            except KeyError:
                return False
            finally:
                states[-1] = state
            if type(action) is int:
                break
            rule, size, method, gaps = action
            for gap in gaps:
                values.insert(starts[-gap][0] if gap else len(values), None)
            # The rule's symbols become one symbol, which starts where the first of them did.
            if size > 1:
                del states[1 - size :], starts[1 - size :]
            elif not size:
                states.append(state)
                starts.append((len(values), self.end))
            states[-1] = table[states[-2][rule]]
            if method and self.builder:
                first, offset = starts[-1]
                span = _new(Span, (self.source, offset, self.end))
                values[first:] = (getattr(self.builder, method)(span, *values[first:]),)
        states.append(table[action])
        starts.append((len(values), start))
        if value is not None:
            values.append(value)
        self.end = end
        return True

    def accepts(self) -> set[str]:
        """The terminals that `feed` would take next."""

        def takes(terminal: str) -> bool:
            trial = Parser(self.grammar, self.source, None)
            trial.states, trial.starts = self.states.copy(), self.starts.copy()
            return trial.feed(terminal, 0, 0)

        return set(filter(takes, filter(str.isupper, self.states[-1])))


def grammar_text(name: str) -> str:
    # importlib.resources would take longer to import than the table takes to load.
    folder = import_module(f"{_PACKAGE}.grammar").__path__[0]
    with open(os.path.join(folder, f"{name}.lark"), encoding="utf-8") as file:
        return file.read()


def _compile(text: str) -> _ParseTable:
    try:
        from lark import Lark, __version__
        from lark.utils import sre_parse  # type: ignore[attr-defined]

        if __version__.startswith("0."):
            raise ImportError(f"Lark {__version__} is too old")
    except ImportError as error:  # `lark` and the old `lark-parser` install to the same folder
        raise DiceError(
            "The Lark that dicelang needs is missing, damaged, or overwritten by an old one.",
            hint="The `d20` package brings `lark-parser`, which overwrites `lark`. Run "
            "`pip uninstall lark-parser && pip install --force-reinstall lark`; d20 works with that one too.",
        ) from error

    lark = Lark(text, parser="lalr", lexer="basic")
    lalr = lark.parse_interactive().parser_state.parse_conf
    reductions = {rule: _reduction(rule) for rule in lark.rules}
    states = [
        {_name(symbol): reductions.get(to, to) for symbol, (_, to) in lalr.states[state].items()}
        for state in range(len(lalr.states))
    ]
    states[lalr.end_state]["$END"] = lalr.end_state
    patterns = {}
    for terminal in sorted(lark.terminals, key=lambda terminal: -terminal.priority):
        is_word = terminal.pattern.type == "str" and terminal.pattern.value.isalpha()
        patterns[_name(terminal.name)] = terminal.pattern.to_regexp() + r"\b" * is_word
    firsts = {name: _first_characters(sre_parse.parse(pattern)) for name, pattern in patterns.items()}
    starting = {
        character: [name for name, first in firsts.items() if first & {character, ""}]
        for character in {""}.union(*firsts.values())
    }
    kept = {_name(symbol.name) for rule in lark.rules for symbol in _with_values(rule) if symbol.is_term}
    return _ParseTable(states, lalr.start_state, patterns, starting, kept)


def _name(symbol: str) -> str:
    return sys.intern(str(symbol.lstrip("_") if symbol.isupper() else symbol))


def _with_values(rule: Any) -> list[Any]:
    return [symbol for symbol in rule.expansion if not (symbol.is_term and symbol.filter_out)]


def _reduction(rule: Any) -> _Reduction:
    name, is_gap = _name(rule.origin.name), rule.options.empty_indices
    is_inlined = name.startswith("_") or (rule.options.expand1 and len(_with_values(rule)) == 1)
    gaps = sorted(is_gap[place:].count(False) for place in range(len(is_gap)) if is_gap[place])
    method = _name(rule.alias) if rule.alias else None if is_inlined else name
    is_renaming = len(rule.expansion) == 1 and not (method or gaps)
    return name if is_renaming else (name, len(rule.expansion), method, tuple(gaps))


def _first_characters(pattern: Iterable[tuple[Any, Any]]) -> set[str]:
    """The characters that a parsed regular expression can start with. `""` says that it may be any."""
    for kind, part in pattern:
        match kind.name:
            case "ASSERT" | "ASSERT_NOT":
                continue
            case "LITERAL":
                return {chr(part)}
            case "RANGE":
                return set(map(chr, range(part[0], part[1] + 1)))
            case "IN":
                return set().union(*(_first_characters([member]) for member in part))
            case "BRANCH":
                return set().union(*map(_first_characters, part[1]))
            case "SUBPATTERN" | "MAX_REPEAT" if part[0] != 0:  # not a repeat that may be empty
                return _first_characters(part[-1])
        break
    return {""}


def _load(folder: str, name: str) -> _ParseTable | None:
    with contextlib.suppress(Exception), open(os.path.join(folder, name), "rb") as file:
        if _is_private(os.stat(folder)) and _is_private(os.fstat(file.fileno())):
            checksum, _, data = file.read().partition(b"\n")
            if checksum == _checksum(data):
                return _ParseTable(*marshal.loads(data))
    return None


def _save(folder: str, name: str, contents: bytes) -> None:
    with contextlib.suppress(Exception):  # a table that cannot be saved works all the same
        os.makedirs(folder, exist_ok=True)
        os.chmod(folder, os.stat(folder).st_mode & ~_OTHERS_WRITE)  # a umask often lets the group write
        if _is_private(os.stat(folder)):
            files.write_atomically(path := os.path.join(folder, name), contents)
            os.chmod(path, 0o600)


def _is_private(status: os.stat_result) -> bool:
    """Whether only this user can write to a file or folder.

    A table decides what programs mean, so a table that another user could have written is not loaded.
    """
    if sys.platform in ("win32", "emscripten"):  # Windows has no modes; a browser has one user
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & _OTHERS_WRITE


def _checksum(data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(data)
