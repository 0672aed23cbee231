"""Makes the replies about half-typed text, which come from the language service."""

from collections.abc import Sequence

from .. import Engine
from ..host_values import Json, to_json
from ..service import Document, Symbol
from ..source import Source

_LONGEST_CALL = 300  # characters


def completions(engine: Engine, text: str, offset: int, sources: Sequence[tuple[str, str]]) -> Json:
    document = Document(text, engine, below=[Source(source, name) for name, source in sources])
    start, found = document.completions(min(offset, len(document.source.text)))
    return {"start": start, "completions": to_json([each._asdict() for each in found])}


def index(engine: Engine, sources: Sequence[tuple[str, str]]) -> Json:
    """The `rulesets` and `rules` of a reply to `help`."""
    rulesets, rules = [], {}
    for name, text in sources:
        document = Document(text, engine)
        own = {each.name: each for each in document.symbols() if each.kind == "rule" and each.name[0] != "_"}
        rulesets.append({"name": name, "doc": document.outline.doc, "rules": list(own)})
        calls = _calls(document)
        for rule in own.values():
            described = {"name": rule.name, "doc": rule.doc, "signature": rule.heading}
            rules[rule.name] = described | {"example": calls.get(rule.name) or _bare_call(rule)}
    return {"rulesets": to_json(rulesets), "rules": to_json(list(rules.values()))}


def _bare_call(rule: Symbol) -> str:
    """Each parameter without a default becomes an input of the same name."""
    needed = [each.name for each in rule.parameters if "=" not in each.heading]
    return f"{rule.name}({', '.join(needed)})"


def _calls(document: Document) -> dict[str, str]:
    """Finds an example call of each name, which reads no private or local name.

    A call in the closing expression is preferred. Otherwise the first call is taken.
    """
    outline, text = document.outline, document.source.text
    public = {each.name for each in outline.symbols if not each.name.startswith("_")}
    hidden = {each.name for each in (*outline.symbols, *outline.locals)} - public
    reads = [0]  # before each token, how many hidden names were read
    for place, token in enumerate(outline.tokens):
        is_read = token.type == "NAME" and outline.token(place + 1) != "=" and place not in outline.keys
        reads.append(reads[-1] + (is_read and token.span.text in hidden))
    definitions_end = max([each.end for each in outline.symbols], default=0)
    spans = {}
    for bracket in outline.brackets:
        callee = outline.token(bracket.place - 1)
        is_call = callee.type == "NAME" and not bracket.rule and text.startswith(")", bracket.end)
        is_wanted = callee.span.text not in spans or bracket.start > definitions_end
        if is_call and is_wanted and reads[bracket.place] == reads[outline.place_at(bracket.end)]:
            spans[callee.span.text] = slice(callee.span.start, bracket.end + 1)
    return {name: text[span] for name, span in spans.items() if span.stop - span.start <= _LONGEST_CALL}
