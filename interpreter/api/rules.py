"""Describes rules and built-in words to a host, and builds the program for a call of a rule from Python."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import takewhile
from typing import Any, Literal, NamedTuple, cast

from .. import ir
from ..builtins.functions import FUNCTIONS
from ..builtins.modifiers import MODIFIERS
from ..checker.module import Predefined
from ..errors import DiceError, quote
from ..escaping import shorten
from ..host_values import from_plain, to_plain
from ..limits import Limits, Meter
from ..loader import Compilation, Environment, Layer
from ..runtime.state import RollState
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.nodes import signature, unparse
from ..syntax.vocabulary import KEYWORDS, SHORT_FORMS, fold
from ..values import charge_for_size, kind_of, literal, rules_in
from .program import Program, ProgramParts
from .run import evaluate, new_run

Kind = Literal["number", "truth", "text", "list", "record", "dice", "rule"]


class Parameter(str):
    """A parameter's name. `default` is its default as written, and `rolls` marks a `roll` parameter.

    `value` is the default's plain value, if the default is a constant. `kind` is the default's kind, if that
    is known without rolling.
    """

    default: str | None = None
    rolls = False
    value: Any = None
    kind: Kind | None = None

    @property
    def name(self) -> str:
        return str.__str__(self)


def parameters_of(node: nodes.Rule, rule: ir.Procedure | None, limits: Limits) -> tuple[Parameter, ...]:
    """Describes a rule's parameters. The values of the defaults come from the checked `rule`, if given.

    All the defaults are evaluated within the limits of a single roll.
    """
    run = new_run(limits)
    parameters = []
    for slot, written in enumerate(node.parameters):
        parameter = Parameter(written.name)
        parameter.default = unparse(written.default) if written.default else None
        parameter.rolls = written.rolls
        if rule and slot in rule.defaults:
            parameter.value, kind = _value_and_kind(rule, slot, run)
            parameter.kind = None if kind == "nothing" else cast("Kind | None", kind)
        parameters.append(parameter)
    return tuple(parameters)


def _value_and_kind(rule: ir.Procedure, slot: int, run: RollState) -> tuple[Any, str | None]:
    default = rule.defaults[slot]
    if rule.parameters[slot].rolls and (made := ir.rule_made_by(default)) and made.body and not made.captures:
        default, rule = made.body, made
    effects = ir.effects(default)
    if effects & ir.ROLLS:
        return None, "dice" if default.kind == "number" else default.kind
    if effects & ir.READS_INPUTS or ir.free_slots(default):
        return None, default.kind
    alone = ir.Procedure(rule.name, default.span)
    alone.body, alone.size, alone.deep = default, rule.size, rule.deep
    try:
        run.calls = 0
        value = evaluate(run, alone)
        charge_for_size(run, value)
        return to_plain(value, run.limits), kind_of(value)
    except (DiceError, RecursionError):  # the error is reported when a call uses this default
        return None, default.kind


class RuleDescription:
    """A rule's name, documentation, parameters and examples."""

    def __init__(
        self,
        node: nodes.Rule,
        examples: tuple[nodes.Example, ...],
        describe: Callable[[], tuple[Parameter, ...]],
    ) -> None:
        """`describe` computes the parameters on demand, since their defaults may be slow to evaluate."""
        self._node, self._examples, self._describe = node, examples, describe

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_describe": partial(tuple, self.parameters)}

    @property
    def name(self) -> str:
        return self._node.name

    @property
    def doc(self) -> str:
        return self._node.doc

    @property
    def source(self) -> str:
        """Its definition as it was written, under its `##` doc."""
        source, start, _ = span = self._node.span
        above = source.text[:start].split("\n")[-2::-1] if self.doc else []
        doc = list(takewhile(lambda line: fold(line).lstrip().startswith("##"), above))
        return "\n".join([*reversed(doc), span.text])

    @property
    def signature(self) -> str:
        return signature(self._node)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._describe()

    @property
    def examples(self) -> tuple[str, ...]:
        """The examples that name it, as written."""
        return tuple(node.span.text for node in self._examples if self.name in nodes.mentioned_names(node))

    def __repr__(self) -> str:
        return f"<Rule {self.signature}>"


class Rule(RuleDescription):
    """A rule of a ruleset. Calling the rule with arguments returns a `Program`."""

    def __init__(self, node: nodes.Rule, layer: Layer) -> None:
        describe = partial(parameters_of, node, layer.module.rules[node.name], layer.environment.limits)
        super().__init__(node, tuple(example.node for example in layer.module.examples), describe)
        self._layer = layer

    def __call__(self, /, *arguments: Any, **named: Any) -> Program:
        given = [*((None, argument) for argument in arguments), *named.items()]
        return program_calling(self._layer.environment, self._layer, self.name, given)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rule):
            return False
        return (self.name, self._layer.texts()) == (other.name, other._layer.texts())

    def __hash__(self) -> int:
        return hash((self.name, self._layer.found))


def program_calling(
    environment: Environment, ruleset: Layer, rule: str, arguments: Iterable[tuple[str | None, Any]]
) -> Program:
    """Builds the program that calls a rule. Each argument comes with its keyword, or `None`."""
    meter = Meter(environment.limits, environment.limits.steps)
    predefined: dict[str, Any] = {}
    text = f"{rule}("
    places: list[tuple[int, int, str | None, str]] = []
    value: Program | Predefined
    # Each argument is bound to a name that spells its value, so that the call prints as it would be typed.
    for keyword, given in arguments:
        keyword = keyword and unicodedata.normalize("NFC", keyword)
        if isinstance(given, Program):
            value, spelled = given, f"({given})" if "\n" in str(given) else str(given)
            while spelled in predefined or spelled == rule:
                spelled = f"({spelled})"
        else:
            value = Predefined(
                from_plain(meter, given, f"The argument {quote(keyword)}" if keyword else "An argument")
            )
            spelled = literal(value.value)
            # Two different rule values may have the same spelling.
            while spelled in predefined and any(rules_in(value.value)):
                spelled = f"({spelled})"
        predefined[spelled] = value
        text += ", " if places else ""
        start = len(text)
        text += f"{keyword} = {shorten(spelled, 200)}" if keyword else shorten(spelled, 200)
        places.append((start, len(text), keyword, spelled))
    source = Source(text.replace("\r", " ") + ")")
    whole = Span(source, 0, len(source.text))
    items = tuple(
        nodes.Item(span := Span(source, start, end), keyword, nodes.Name(span, spelled))
        for start, end, keyword, spelled in places
    )
    call = nodes.Call(whole, nodes.Name(Span(source, 0, len(rule)), rule), items)
    return Program(
        Compilation(environment), ruleset, ProgramParts(nodes.Script(whole, (call,)), (), predefined)
    )


class Entry(NamedTuple):
    """The help on a built-in word, whose `kind` is `"modifier"`, `"function"` or `"keyword"`.

    `example` is a program that can be rolled.
    """

    kind: str
    name: str
    usage: str
    doc: str
    example: str
    short_forms: tuple[str, ...] = ()


@cache
def reference() -> tuple[Entry, ...]:
    """Every modifier, function and keyword, for help and completion."""
    shorts = {name: tuple(s for s, form in SHORT_FORMS.items() if form.word == name) for name in MODIFIERS}
    modifiers = [
        Entry("modifier", m.name, m.usage, m.doc, m.example, shorts[m.name]) for m in MODIFIERS.values()
    ]
    functions = [Entry("function", f.name, f.usage, f.doc, f.example) for f in FUNCTIONS.values()]
    chance = "chance", "chance(e)", "How likely `e` is to be true. It rolls nothing.", "chance(d20 >= 15)"
    mean = "mean", "mean(e)", "The average of `e`. It rolls nothing.", "mean(4d6kh3)"
    functions += [Entry("function", *chance), Entry("function", *mean)]
    return (*modifiers, *functions, *(Entry("keyword", *keyword) for keyword in KEYWORDS))
