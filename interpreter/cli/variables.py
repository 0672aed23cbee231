"""Reads the variables and sweeps that `--set`, `--vars` and `--sweep` give."""

import json
import math
import unicodedata
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import Engine, Limits, ParseError, Program, Source, Span
from ..api.variables import TypedValues, refuse_unread, statements_of
from ..errors import quote
from ..files import read_text
from ..host_values import number_reader
from ..syntax import nodes
from . import console
from .console import UsageError
from .settings import macros_path, split_setting

_MOST_SWEPT = 2_500
_Sweeps = dict[str, list[Any]]


def typed_values(compile: Callable[[str], Program], limits: Limits) -> TypedValues:
    """A reader of typed values that also shows their warnings."""

    def compile_and_warn(text: str) -> Program:
        program = compile(text)
        console.warn(program.warnings)
        return program

    return TypedValues(compile_and_warn, limits)


def _read_vars_file(path: str, limits: Limits) -> dict[str, Any]:
    source = Source(read_text(path, path, limits), path)

    def fault(message: str, start: int, length: int = 1) -> ParseError:
        return ParseError(message, Span(source, start, min(start + length, len(source.text))))

    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for written, value in pairs:
            name = unicodedata.normalize("NFC", written)
            if name in record:
                spelled = json.dumps(written, ensure_ascii=False)
                start = max(source.text.rfind(spelled), 0)
                raise fault(f"{quote(name)} is given twice.", start, len(spelled))
            record[name] = value
        return record

    number = number_reader(limits.digits)
    try:
        variables = json.loads(source.text, parse_float=number, parse_int=number, object_pairs_hook=fields)
    except json.JSONDecodeError as error:
        reason = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
        raise fault(f"This is not JSON: {reason}.", error.pos) from None
    except RecursionError:
        raise fault("This JSON is nested too deeply.", 0) from None
    if not isinstance(variables, dict):
        start = len(source.text) - len(source.text.lstrip())
        raise fault('Variables are a JSON object, such as {"skill": 3}.', start)
    return variables


def given_variables(args: Namespace, typed: TypedValues) -> dict[str, Any]:
    """The variables of each `--vars` file and each `--set`. A `--set` overrides a file."""
    variables: dict[str, Any] = {}
    for path in args.vars:
        variables |= _read_vars_file(path, args.limits)
    for name, text in map(split_setting, args.set):
        variables[name] = typed.value(text, f"`--set {name}=...`")
    return variables


def _given_sweeps(args: Namespace, typed: TypedValues, variables: Mapping[str, Any]) -> _Sweeps:
    """The values of each `--sweep`, and of each variable that `--set` gave a range."""
    sweeps = {}
    for name, text in dict(map(split_setting, args.set)).items():
        match Engine().parse(text).statements:
            case [nodes.Binary(operator="..")]:
                sweeps[name] = variables[name]
                if not isinstance(sweeps[name], list) or not sweeps[name]:
                    needs = f"two fixed ends, the lower first, such as {name}=1..5"
                    raise UsageError(f"the sweep of `{name}` needs {needs}")
    for name, text in map(split_setting, args.sweep):
        if name in sweeps:
            raise UsageError(f"`{name}` is swept twice")
        sweeps[name] = typed.swept(name, text)
    if len(sweeps) > 2:
        raise UsageError("two sweeps make a table, and a third has no place in it")
    if math.prod(map(len, sweeps.values())) > _MOST_SWEPT:
        raise UsageError(f"a sweep may have {_MOST_SWEPT:,} values at most")
    return sweeps


def read_variables(
    args: Namespace, compile: Callable[[str], Program], programs: Sequence[Program], known: Mapping[str, Any]
) -> tuple[dict[str, Any], _Sweeps]:
    """Returns the `known` variables merged with those of the options, and then the sweeps.

    A `--set` or a sweep that no program reads is an error. A `--vars` file may be a whole character sheet, so
    its names need not be read; a definition that shadows one of those names causes only a warning.
    """
    typed = typed_values(compile, args.limits)
    given = given_variables(args, typed)
    sweeps = _given_sweeps(args, typed, given) if args.command != "roll" else {}
    refuse_unread([*dict(map(split_setting, args.set)), *sweeps], programs, {**known, **given}, sweeps)
    values = [*given.values(), *(value for each in sweeps.values() for value in each)]
    overridden = {
        node.name: node
        for program in (*programs, *(value for value in values if isinstance(value, Program)))
        for node in _reachable_definitions(program)
        if node.name in given and node.name not in program.inputs and type(node) is not nodes.Input
    }
    for name, node in overridden.items():
        warn_overridden(name, node)
    return {**known, **given}, sweeps


def _reachable_definitions(program: Program) -> list[nodes.Definition]:
    """The definitions that a program reaches, from its own text, its files and the macros."""
    defined = {node.name: node for node in statements_of(program) if isinstance(node, nodes.Definition)}
    actions = [node for node in program.script.statements if not isinstance(node, nodes.DECLARATIONS)]
    return nodes.reached(actions, lambda name, _: [defined.get(name)])


def warn_overridden(name: str, definition: nodes.Node | None) -> None:
    kind = type(definition).__name__.lower() if definition else "let"
    file = definition.span.file if definition else None
    place = f" ({file}:{definition.span.line})" if definition and file else ""
    what = "the macro" if file and file == macros_path() else "the definition"
    console.note(
        f"warning: {what} `{kind} {name}`{place} overrides the variable `{name}`, whose value is not used. "
        f"Rename one of them, or declare `input {name}` in its place."
    )
