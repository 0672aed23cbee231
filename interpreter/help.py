"""Finds a help topic among the built-in words, rules and rulesets, and writes help for a terminal."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from . import CheckError, DiceError, Engine, Entry, RuleDescription, Ruleset, Session, escaping, reference
from .errors import did_you_mean, quote

Rules = Mapping[str, RuleDescription]

# Words that are described under another word.
_ALSO_UNDER = {
    **dict.fromkeys(("expect", "rolling", "within"), "example"),
    "then": "if",
    "else": "if",
    "not in": "in",
    "as": "use",
    **dict.fromkeys(("=", "+=", "-="), "assignment"),
    "[]": "index",
    "loop": "for",
    "once": "reroll",
    "on": "explode",
    "highest": "keep",
    "lowest": "keep",
}


class Topic(NamedTuple):
    """The help for one word: the built-in words that it names, and any rule or ruleset that it names.

    `rules` are those of the ruleset named `owner`, or the user's own if `owner` is empty.
    """

    entries: list[Entry]
    owner: str = ""
    rules: Rules | None = None
    rule: RuleDescription | None = None


def entries_for(word: str) -> list[Entry]:
    """The built-in words that go by this name or short form."""
    name = _ALSO_UNDER.get(word.lower(), word.lower())
    return [entry for entry in reference() if name in (entry.name, *entry.short_forms)]


def find_topic(word: str, engine: Engine, own: Rules, rules_of: Callable[[str], Rules | None]) -> Topic:
    """Finds the help topic for a word.

    `own` are the user's rules. `rules_of(name)` gives a ruleset's rules, or `None` for an unknown name.
    """
    word = word.strip().removesuffix("()")
    entries = entries_for(word)
    if word in own:
        return Topic(entries, "", own, own[word])
    if (rules := rules_of(word)) is not None:
        return Topic(entries, word, rules)
    owner, _, name = word.rpartition(".")
    if (rules := rules_of(owner)) is not None:
        if name in rules:
            return Topic(entries, owner, rules, rules[name])
        near = did_you_mean(name, rules) and did_you_mean(word, [f"{owner}.{name}" for name in rules])
        hint = near or f"It has {', '.join(map(quote, rules))}."
        raise CheckError(f"{quote(owner)} has no rule {quote(name)}.", hint=hint, code="not_found")
    if entries:
        return Topic(entries)
    qualified = [quote(f"{name}.{word}") for name, rules in load_rulesets(engine).items() if word in rules]
    near = did_you_mean(word, [*engine.rulesets(), *own, *(entry.name for entry in reference())])
    hint = f"Try {', '.join(qualified)}." if qualified else near or "`help` alone lists the topics."
    raise CheckError(f"There is no help on {quote(word)}.", hint=hint, code="not_found")


def ruleset_names(engine: Engine) -> list[str]:
    """The names that are safe to load. An engine may take any other name for the path of a file."""
    return [name for name in engine.rulesets() if name.isidentifier()]


def load_rulesets(engine: Engine) -> dict[str, Ruleset]:
    """The engine's rulesets by name, without those that cannot be loaded."""
    rulesets = {}
    for name in ruleset_names(engine):
        with suppress(DiceError):
            rulesets[name] = engine.load(name)
    return rulesets


def _summary(doc: str) -> str:
    """A doc's first sentence, with the second sentence too if the first is very short."""
    paragraph = " ".join(doc.split("\n\n")[0].split())
    end = paragraph.find(". ", 25)
    return paragraph if end < 0 else paragraph[: end + 1]


class HelpWriter:
    """Writes help on what a session can use, as plain text for a terminal of this `width`."""

    def __init__(self, session: Session, width: int) -> None:
        self._session, self._width = session, width

    def overview(self, command: str) -> str:
        """Lists all topics. `command` is what the user types to get help."""
        names, rulesets = self._session.engine.rulesets(), load_rulesets(self._session.engine)
        lines, column = ["Rulesets:"], max(map(len, names)) + 2
        for name in names:
            about = "(cannot be loaded: `dicelang check` tells why)"
            if name in rulesets:
                about = _summary(rulesets[name].doc) or ", ".join(rulesets[name])
            line = escaping.plain(f"  {name:{column}}{about}")
            lines.append(escaping.shorten(line, max(self._width - 1, column + 5)))
        if macros := list(self._macros()):
            lines += ["", "Your macros:", *macros]
        lines.append("")
        for kind in ("modifier", "function", "keyword"):
            words = [entry.name for entry in reference() if entry.kind == kind]
            lines += [f"{kind.title()}s:", self._wrap(", ".join(words), "  ")]
        more = f"For more: `{command} RULESET`, `{command} RULESET.RULE`, `{command} explode`."
        return "\n".join([*lines, "", self._wrap(more)])

    def _macros(self) -> Iterator[str]:
        session = self._session
        yield from self.rule_list({name: rule for name, rule in session.rules().items() if name[0] != "_"})
        for keyword, names in (("let", session.lets), ("input", session.inputs)):
            if public := [name for name in names if name[0] != "_"]:
                yield self._wrap(f"{keyword} {', '.join(public)}", "  ", "    ")

    def topic(self, word: str) -> str:
        session = self._session
        entries, owner, rules, rule = find_topic(word, session.engine, session.rules(), self._rules_of)
        parts = [self._rule(rule, owner)] if rule else []
        for entry in entries:
            shorts = [f"  short: {', '.join(entry.short_forms)}"] if entry.short_forms else []
            lines = [f"{entry.usage}   ({entry.kind})", self._wrap(entry.doc, "  "), *shorts]
            parts.append("\n".join([*lines, f"  example: {entry.example}"]))
        heading = [self._wrap(rules.doc or rules.name), "", "Rules:"] if isinstance(rules, Ruleset) else []
        return "\n\n".join(parts) or "\n".join([*heading, *self.rule_list(rules or {})])

    def _rules_of(self, name: str) -> Rules | None:
        if name in self._session.uses:
            return self._session.rules(name)
        engine = self._session.engine
        return engine.load(name) if name in engine.rulesets() or name.endswith(".dice") else None

    def _rule(self, rule: RuleDescription, owner: str) -> str:
        prefix = f"{owner}." if owner and not owner.endswith(".dice") else ""
        parts = [self._wrap(prefix + rule.signature, "", "    ")]
        if rule.doc:
            parts.append(self._wrap(rule.doc, "  "))
        if rule.examples:
            lines = map(escaping.plain, rule.examples[0].expandtabs(2).split("\n"))
            parts.append(textwrap.indent("\n".join(lines), "  "))
        return "\n\n".join(parts)

    def rule_list(self, rules: Rules) -> list[str]:
        lines = []
        for rule in rules.values():
            lines.append(self._wrap(rule.signature, "  ", "    "))
            if rule.doc:
                lines.append(self._wrap(_summary(rule.doc), "      "))
        return lines

    def _wrap(self, text: str, indent: str = "", hanging: str = "") -> str:
        room = max(min(self._width - 1, 110), len(indent + hanging) + 20)
        wrapper = textwrap.TextWrapper(room, initial_indent=indent, subsequent_indent=indent + hanging)
        return "\n\n".join(
            wrapper.fill(escaping.plain(" ".join(part.split()))) for part in text.split("\n\n")
        )
