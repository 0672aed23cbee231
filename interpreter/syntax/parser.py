"""Runs the grammar's LALR tables over a text.

Lark's own loop spends more on a short text than rolling it may take, mostly on alternatives that only
pass a node up. This one passes them for free, and settles line ends as it goes.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from ..limits import Limits, exceeded
from ..source import Source, Span
from . import nodes
from .builder import Builder
from .folding import fold
from .mistakes import explain
from .tables import load_tables

_Match = Callable[[str, int], re.Match[str] | None]

_OPENERS = {"OPEN", "GLUED_OPEN", "LIST_OPEN", "RECORD_OPEN", "FACES_OPEN", "BLOCK_OPEN", "HOLE_OPEN"}
_CLOSERS = {"CLOSE", "LIST_CLOSE", "BRACE_CLOSE"}
_BRACKETS_AND_LINES = frozenset(_OPENERS | _CLOSERS | {"NEWLINE", "END"})
_NEEDS_MORE = {
    *("PLUS", "MINUS", "TIMES", "COMPARE", "TEST_OPERATOR", "VS", "DOTS", "AND", "OR", "NOT"),
    *("COMMA", "COLON", "ASSIGN", "THEN", "ELSE", "BLOCK_OPEN"),
}
CONTINUATION = re.compile(r"(then|and|or|else(?! *:))(?![a-z0-9_ª])")


class _Machine:
    def __init__(self) -> None:
        tables = load_tables()
        self.terminals = tables["terminals"]
        self.space = f"(?:{tables['space']})*"
        self.states = tables["states"]
        self.start, self.end = tables["start"], tables["end"]
        self.rules = [
            (made, length, getattr(Builder, method) if method else None)
            for made, length, method in tables["rules"]
        ]
        self.passed_up: dict[tuple[int, int, str], int] = {}
        self.lexers: list[tuple[_Match, bool] | None] = [None] * len(self.states)

    def lexer(self, state: int) -> tuple[_Match, bool]:
        """What matches the terminals that a state can take, and whether it reads inside quotes."""
        accepted = self.states[state]
        in_quotes = "HOLE_OPEN" in accepted
        choices = "|".join(
            f"(?P<{name}>{pattern})"
            for name, pattern in self.terminals.items()
            if name in accepted or (name == "NEWLINE" and not in_quotes)
        )
        # The empty group comes last, so there is always a match and the spaces are never given back.
        pattern = f"{'' if in_quotes else self.space}(?:{choices}|(?P<END>))"
        lexer = self.lexers[state] = (re.compile(pattern).match, in_quotes)
        return lexer

    def pass_up(self, key: tuple[int, int, str]) -> int:
        """The state after all the reductions in a row that only pass a node up."""
        below, state, terminal = key
        while (action := self.states[state].get(terminal, 0)) < 0 and self.rules[~action][2] is None:
            state = self.states[below][self.rules[~action][0]]
        self.passed_up[key] = state
        return state

    def accepts(self, stack: list[int], terminal: str) -> bool:
        """LALR states merge contexts, so only trying a terminal shows whether it can come next."""
        stack = stack[:]
        while (action := self.states[stack[-1]].get(terminal)) is not None and action < 0:
            made, length, _ = self.rules[~action]
            del stack[len(stack) - length :]
            stack.append(self.states[stack[-1]][made])
            if stack[-1] == self.end:
                return True
        return action is not None


_machine = cache(_Machine)


def parse(source: Source, limits: Limits) -> nodes.Script:
    machine = _machine()
    states, rules, lexers, passed_up = machine.states, machine.rules, machine.lexers, machine.passed_up
    text = source.text
    folded = fold(text)
    builder = Builder(source, folded, limits)
    stack = [machine.start]
    made: list[Any] = [None]
    brackets: list[tuple[str, Span]] = []
    position = 0
    previous = ""
    state = machine.start
    while True:
        match, in_quotes = lexers[state] or machine.lexer(state)
        found = match(text if in_quotes else folded, position)
        assert found is not None and found.lastgroup is not None
        terminal = found.lastgroup
        start, position = found.span(terminal)
        token = tuple.__new__(Span, (source, start, position))
        if terminal in _BRACKETS_AND_LINES:
            if terminal == "END":
                terminal = "$END" if position == len(text) else "unknown"
            elif terminal == "NEWLINE" and (
                previous in _NEEDS_MORE
                or (brackets and brackets[-1][0] != "BLOCK_OPEN")
                or CONTINUATION.match(folded, position)
                or (folded[position : position + 1] in "{" and not machine.accepts(stack, "NEWLINE"))
            ):
                continue
        while True:
            action = states[state].get(terminal)
            if action is None:
                candidates = [name for name in (*machine.terminals, "$END") if name in states[state]]
                accepted = {name for name in candidates if machine.accepts(stack, name)}
                raise explain(token, folded, accepted, previous, brackets[-1][1] if brackets else None)
            if action >= 0:
                break
            symbol, length, build = rules[~action]
            if build is None:
                key = stack[-2], state, terminal
                state = stack[-1] = passed_up.get(key) or machine.pass_up(key)
                continue
            first = len(stack) - length
            node = build(builder, *made[first:])
            state = states[stack[first - 1]][symbol]
            if state == machine.end:
                script: nodes.Script = node
                if len(text) > limits.depth:
                    _check_depth(script, limits)
                return script
            stack[first:] = (state,)
            made[first:] = (node,)
        if terminal in _BRACKETS_AND_LINES:
            if terminal in _OPENERS:
                brackets.append((terminal, token))
                if len(brackets) > limits.depth:
                    raise exceeded(limits, "depth", token)
            elif terminal in _CLOSERS:
                brackets.pop()
        state = action
        stack.append(state)
        made.append(token)
        previous = terminal


def _check_depth(script: nodes.Script, limits: Limits) -> None:
    """Brackets are counted as they are read; this bounds what nests without them."""
    waiting: list[tuple[nodes.Node, int]] = [(script, 0)]
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, (nodes.Prefix, nodes.Field, nodes.Repetition, nodes.If)):
            depth += 1
        if depth > limits.depth or (isinstance(node, nodes.Modified) and len(node.run) > limits.depth):
            raise exceeded(limits, "depth", node.span)
        waiting.extend((child, depth) for child in nodes.children(node))
