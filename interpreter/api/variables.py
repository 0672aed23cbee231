"""Reads the variables and sweeps that a user types as text, and refuses those that no program reads."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from .. import ir
from ..builtins.functions import FUNCTIONS
from ..builtins.structures import FieldOf
from ..deadline import stop_if_cancelled
from ..errors import CheckError, DiceError, LimitError, did_you_mean, quote
from ..host_values import look_up, to_plain
from ..ir import Rollable
from ..limits import Limits, exceeded, within_stack
from ..runtime.state import RollState
from ..source import Source
from ..syntax import nodes
from ..syntax.parser import parse
from ..values import charge_for_size, literal
from .inputs import walk_rules
from .run import evaluate, new_run

MOST_FIGURES = 10_000
_MOST_TYPED = 100
_NUMBER = r"[-+−–]?[0-9]*\.?[0-9]+"
_DASHED = re.compile(rf"({_NUMBER})\s*[-−‐-―]\s*({_NUMBER})")


class TypedValues:
    """Evaluates the values that are typed in one request or command. They share one roll's limits."""

    def __init__(self, compile: Callable[[str], Any], limits: Limits) -> None:
        self._compile, self._limits, self._room = compile, limits, limits.source

    def count(self, *texts: str) -> None:
        """Charges texts to the `source` limit, before any work goes into them."""
        for text in texts:
            self._room -= len(text)
            if self._room < 0:
                error = exceeded(self._limits, "source")
                shared = "The texts and values that are given together share that limit."
                raise error if len(text) > self._limits.source else error.add_hint(shared)

    def value(self, text: str, place: str = "") -> Any:
        """Gives the text's plain value, or its program if the text has dice or variables.

        An error gets a hint that names `place`, which is where the user typed the text.
        """
        try:
            self.count(text)
            return self._value(text)
        except DiceError as error:
            raise error.add_hint(f"This is in {place}.") if place else error from None

    @cached_property
    def _run(self) -> RollState:
        """All the values are evaluated in this one run, so they share its `steps` and `advice` limits."""
        return new_run(self._limits, clocked=True)

    @within_stack
    def _value(self, text: str) -> Any:
        stop_if_cancelled()
        program = self._compile(text)
        if not program.constant:
            return program
        value, span = evaluate(self._run, program._main), program.script.statements[-1].span
        if dashed := _DASHED.fullmatch(unicodedata.normalize("NFKC", span.text)):
            left, right = dashed.groups()
            ends = "..".join((left, right) if value <= 0 else (right, left))
            subtracted = f"{quote(literal(value))} or {quote(f'({left} - {right})')}"
            message = f"{quote(span.text)} could be a range or a subtraction."
            hint = f"Write {quote(ends)} to sweep, or {subtracted} to subtract."
            raise CheckError(message, span, hint, code="bad_variable")
        try:
            charge_for_size(self._run, value)  # each value is a copy, even of a constant
        except DiceError as error:
            raise error.at(span) from None
        return to_plain(value, self._limits)

    def swept(self, name: str, text: str) -> list[Any]:
        """Gives the values of a sweep that is typed like `10..22`, `10, 15, 20` or `1d8, 2d6`.

        If the whole text is one list, the sweep goes over that list's members.
        """

        def refusal(fault: str) -> CheckError:
            hint = "Write `10..22`, or `1d6, 1d8`."
            return CheckError(f"The sweep of {quote(name)} {fault}.", hint=hint, code="bad_variable")

        self.count(text)
        try:
            (listed,) = parse(Source(f"[{text}]"), self._limits).statements
        except (DiceError, ValueError, RecursionError):
            raise refusal("needs a range, or values with commas between them") from None
        items = listed.items if isinstance(listed, nodes.List) else (listed,)
        is_lone = len(items) == 1 and not text.rstrip().endswith(",")
        if is_lone and isinstance(items[0], nodes.List):
            items, is_lone = items[0].items, False
        if len(items) > _MOST_TYPED:
            raise refusal(f"may list {_MOST_TYPED} values or ranges at most")
        values: list[Any] = []
        for item in items:
            try:
                value = self._value(item.span.text)
            except LimitError:
                raise refusal("has too many values, or too costly ones") from None
            except DiceError as error:
                raise error.add_hint(f"This is in the sweep of {quote(name)}.") from None
            if _is_range(item) and not (isinstance(value, list) and value):
                raise refusal("needs two numbers for its ends, the lower first")
            values += value if isinstance(value, list) and (is_lone or _is_range(item)) else [value]
        if len(values) > MOST_FIGURES:
            raise refusal(f"has too many values: over {MOST_FIGURES:,}")
        if not values:
            raise refusal("has no values")
        return values


def _is_range(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Binary) and node.operator == ".."


def labelled(value: Any) -> Any:
    """Replaces a program with its text, without its definitions. Any other value is returned as it is."""
    program: Any = value
    return " ".join(program._echo.split()) if isinstance(value, Rollable) else value


def _path(node: ir.Expression) -> tuple[str, ...]:
    """The variable and the chain of its fields that a node reads. It is empty if the node does more."""
    match node:
        case ir.Input():
            return (node.name, *node.path)
        case ir.Apply(operation=FieldOf(field=name), arguments=[record]):
            return (path := _path(record)) and (*path, name)
        case ir.Apply(arguments=[record, ir.Const(value=str(name))]) if node.operation is FUNCTIONS["get"]:
            return (path := _path(record)) and (*path, name) if "." not in name else ()
    return ()


def needed_values(program: Any) -> dict[str, str]:
    """Maps each name that a form should ask for to its spelling in the user's text.

    A form asks for each variable. But if a variable has no default, and the program reads only its fields,
    the form asks for those fields, such as `hero.dex`.
    """
    names, inner, spelled = program.inputs, set[ir.Expression](), dict[tuple[str, ...], str]()
    for node in walk_rules([program._main], lambda rule: True) if names else ():
        if (path := _path(node)) and path[0] in names:
            path = path[:1] if type(node) is ir.Input and node.default else path
            if node not in inner or (type(node) is ir.Input and node.default):
                name = ".".join(path)
                spelled[path] = program._renamed.get(name, name)
            inner.update(ir.children(node))
    outermost = [path for path in spelled if not any(path[:end] in spelled for end in range(len(path)))]
    return {".".join(path): spelled[path] for path in outermost}


def with_fields(variables: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The variables with these values. A name such as `hero.dex` also sets that field of a record."""
    merged = {**variables, **values}
    for name in sorted([name for name in values if "." in name], key=len):
        *outer, last = name.split(".")
        record = merged
        for field in outer:
            if not isinstance(inner := record.get(field, {}), Mapping):
                raise CheckError(
                    f"{quote(name)} is given, but {quote(field)} is no record.", code="bad_variable"
                )
            record[field] = dict(inner)
            record = record[field]
        record[last] = values[name]
    return merged


def statements_of(program: Any) -> list[nodes.Node]:
    """The top-level statements of a program's layers, and then the program's own."""
    return [node for script in (*program.ruleset_scripts, program.script) for node in script.statements]


def overridden(name: str, definition: nodes.Node | None) -> CheckError:
    return CheckError(
        f"A `let`, a rule or a macro overrides the variable {quote(name)}, so its value would not be used.",
        definition.span if definition else None,
        f"Rename one of them, or declare {quote(f'input {name}')} in place of the definition.",
        code="bad_variable",
    )


def refuse_unread(
    names: Iterable[str],
    programs: Iterable[Any],
    variables: Mapping[str, Any],
    sweeps: Mapping[str, Sequence[Any]] = {},
) -> None:
    """Raises an error if no program reads one of the `names`: it is misspelt, or a definition shadows it."""
    read: dict[str, None] = {}
    readers: list[Any] = []
    waiting, seen = list(programs), set()
    for value in waiting:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if type(value) in (dict, list, tuple):
            waiting += value.values() if type(value) is dict else value
        elif isinstance(value, Rollable):
            readers.append(value)
            for name in (*readers[-1].inputs, *readers[-1]._renamed.values()):
                if name not in read:
                    read[name] = None
                    waiting += sweeps[name] if name in sweeps else [look_up(variables, name)]
    for name in names:
        if name in read or ("." in name and any(name in needed_values(program) for program in readers)):
            continue
        for program in readers:
            statements = (*program.script.statements, *statements_of(program))  # blame its own text first
            defined = [n for n in statements if isinstance(n, nodes.Let | nodes.Rule) and n.name == name]
            if defined or name in program._parts.predefined:
                raise overridden(name, defined[0] if defined else None)
        message = f"No text reads a variable {quote(name)}, so its value would change nothing."
        raise CheckError(message, hint=did_you_mean(name, read), code="bad_variable")
