"""Spells values and rules as source on one line, with the names that the rules captured."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import attrs

from ..builtins.dice import Dice
from ..errors import DiceError
from ..limits import Limits
from ..source import Source
from ..syntax import nodes
from ..syntax.nodes import Path
from ..syntax.parser import parse
from ..values import PlainRule, Record, RuleValue, Value, literal, rules_in


def only_paths(value: Value, paths: Collection[Path]) -> Value:
    """A record with only the fields that these paths read. Each path starts with the record's own name."""
    if type(value) is not Record or not all(path[1:] and path[1] in value for path in paths):
        return value
    inner = {name: [path[1:] for path in paths if path[1] == name] for name in value}
    return Record({name: only_paths(value[name], read) for name, read in inner.items() if read})


def unparsed(node: nodes.Node) -> str:
    """The node's source, with `;` between the statements of its blocks."""
    try:
        text = nodes.unparse(node)
    except RecursionError:
        return node.span.text
    if "\n" not in text:
        return text
    text = re.sub(r"(?m)^ *##.*\n", "", text)
    return re.sub(r"\n *", "; ", re.sub(r"(?<=\{)\n *|\n *(?=\})", " ", text))


def spelled(value: Value) -> str:
    """Like `literal`, but a rule value is written with everything that it captured.

    Several dice without a scoring are written as their separate values, and not as their total.
    """
    if type(value) is tuple:
        members = ", ".join(map(spelled, value))
        return f"[ {members} ]" if members.startswith("[") else f"[{members}]"  # `[[` opens an inline roll
    if type(value) is Record:
        fields = [(name, spelled(field)) for name, field in value.items()]
        count = next((place for place, name in enumerate(value) if not _is_word(name)), len(fields))
        text = "{" + ", ".join(f"{name}: {field}" for name, field in fields[:count]) + "}"
        own = "record"  # a field that a record literal cannot name must be added by an assignment
        while any(own in field for _, field in fields[count:]):
            own += "_"
        added = "".join(f"{own}[{literal(name)}] = {field}; " for name, field in fields[count:])
        return f"(let {own} = {text}; {added}{own})" if added else text
    if isinstance(program := value.program if type(value) is RuleValue else value, PlainRule):
        return f"rule {program._source}"
    if type(value) is Dice and value.length() > 1 and not value.scorings:
        return f"{literal(tuple(value.worths()))} keep {value.length()}"
    return literal(value)


@lru_cache(1024)
def _is_word(name: str) -> bool:
    """Whether a record literal can use this name for a field."""
    try:
        return name.isidentifier() and bool(parse(Source(f"{{{name}: 0}}"), Limits()))
    except DiceError:
        return False


def with_lets(
    names: Mapping[str, Any], statements: Sequence[nodes.Node], spell: Callable[[Any], str] = spelled
) -> str:
    """One expression that binds the names, and then runs the statements.

    A name stands for a `Predefined`, or for a program that is rolled wherever the name is read.
    """
    rolled = {name for name, given in names.items() if isinstance(given, PlainRule)}
    values = {name: given if name in rolled else given.value for name, given in names.items()}
    if len(statements) == 1 and type(only := statements[0]) is nodes.Name and only.name in values:
        return spell(values[only.name]).removeprefix("rule " if rolled else "")
    # Bind the rule values first, so that no other `let` shadows a name that a rule value reads.
    order = sorted(values, key=lambda name: (not (name in rolled or any(rules_in(values[name]))), name))
    parts = [f"let {name} = {spell(values[name])}" for name in order]
    parts += [unparsed(_calling(statement, rolled)) for statement in statements]
    return f"({'; '.join(parts)})" if len(parts) > 1 else parts[0]


def _calling(part: Any, names: Collection[str]) -> Any:
    """The syntax tree with `()` after each of these names."""
    if type(part) is tuple:
        return tuple([_calling(member, names) for member in part])
    if not (names and isinstance(part, nodes.Node)):
        return part
    name = part.callee if type(part) is nodes.Call and not part.arguments else part
    if type(name) is nodes.Name and name.name in names:
        return nodes.Call(part.span, name, ())
    return type(part)(part.span, *_calling(tuple(part.parts().values()), names))


def rule_stub(rule: nodes.Rule) -> nodes.Rule:
    """The rule with 0 for its body and for each default. This stub is enough to check a call."""
    blank = nodes.Number(rule.span, 0)
    parameters = tuple(attrs.evolve(each, default=each.default and blank) for each in rule.parameters)
    return attrs.evolve(rule, parameters=parameters, body=blank)
