"""Turns the AST of a program or file into `ir`, and reports each error that can be found before rolling.

In the `Module` that `check` gives, every name is a slot, a rule or an input, every call fits its callee, and
each rule's effects are known. An error in a branch that may never be taken is left for the roll to report.

`check` declares a file's definitions, which may stand in any order, and then lowers each body in a `Scope` of
its own. `expressions` and `statements` say how each kind of node is lowered. Then `lints` goes once over the
lowered nodes, and refuses or warns of forms that mislead.
"""

from collections.abc import Sequence

from .. import ir
from ..errors import CheckError, DiceError, quote
from ..limits import stack_exceeded
from ..syntax import nodes
from ..values import Value
from . import statements  # noqa: F401 (importing it fills the table that `Scope.lower` reads)
from .lints import lint
from .module import CheckedExample, FileScope, Module
from .scope import Scope, lower_constant, lower_waiting_rules


def check(file: FileScope, *, as_file: bool = False) -> Module:
    """`as_file` checks a ruleset, whose `let`s must all be constants."""
    script, file.is_ruleset = file.module.script, as_file
    try:
        if len(script.statements) != 1 or nodes.is_statement(script.statements[0]):
            _declare_all(file, script.statements)
            if as_file:
                _require_constants(file, script.statements)
            _finish(file)
        Scope(file, file.module.main, "program").lower_body(script)
        _finish(file)
    except RecursionError:
        raise stack_exceeded(script.span) from None
    return file.module


def _finish(file: FileScope) -> None:
    """Lowers the bodies that are waiting, and then runs the checks that need every rule's effects."""
    lower_waiting_rules(file)
    while file.later_checks or file.unlinted:
        scopes, checks, file.unlinted, file.later_checks = file.unlinted, file.later_checks, [], []
        for scope in scopes:
            lint(scope)
        for later_check in checks:
            later_check()


def _declare_all(file: FileScope, top_level: Sequence[nodes.Node]) -> None:
    defined: dict[str, nodes.Node] = {}
    for node in top_level:
        try:
            if isinstance(node, nodes.NAMED_DECLARATIONS):
                first = defined.setdefault(node.name, node)
                if first is not node and not (isinstance(node, nodes.Use) and node == first):
                    where = f"line {first.span.line}" + (f" of {first.span.file}" if first.span.file else "")
                    raise CheckError(f"{quote(node.name)} is already defined, on {where}.", node.span)
            _declare(file, node)
        except DiceError as error:
            file.report(error)
    inputs = file.module.inputs
    file.lets = {node.name: node for node in top_level if type(node) is nodes.Let and node.name not in inputs}


def _declare(file: FileScope, node: nodes.Node) -> None:
    """Enters a definition in the module, and leaves its body waiting to be lowered."""
    module = file.module
    match node:
        case nodes.Rule(name=name, parameters=written):
            parameters = tuple(ir.FormalParameter(p.name, p.rolls, p.default is None) for p in written)
            rule = module.rules[name] = ir.Procedure(name, node.span, parameters)
            rule.doc = node.doc
            file.switches[rule] = [p.name for p in written if type(p.default) is nodes.Truth]
            file.waiting.append((rule, node, "rule"))
        case nodes.Input(name=name, default=None):
            module.inputs[name] = None
        case nodes.Input(name=name, default=nodes.Node() as default):
            rule = module.inputs[name] = ir.Procedure(name, node.span)
            rule.other_names = file.names_read
            file.waiting.append((rule, default, "rule"))
        case nodes.Use():
            module.uses[node.name] = file.ruleset(node.target, node.is_path, node.span)
        case nodes.Example():
            rule = ir.Procedure(node.title, node.span)
            module.examples.append(CheckedExample(node, node.faces and tuple(map(_face, node.faces)), rule))
            file.waiting.append((rule, node.body, "example"))


def _require_constants(file: FileScope, top_level: Sequence[nodes.Node]) -> None:
    why = "a ruleset holds only constants and definitions."
    for node in top_level:
        if isinstance(node, nodes.Let) and file.may_be_constant(node.name):
            lower_constant(file, node.name, node.span)
        elif isinstance(node, nodes.Let):
            file.report(CheckError(f"{quote(node.name)} is bound twice, or assigned: {why}", node.span))
        elif nodes.is_statement(node) and not isinstance(node, (*nodes.DECLARATIONS, nodes.Expect)):
            file.report(CheckError(f"This would never run: {why}", node.span))


def _face(node: nodes.Node) -> Value:
    if isinstance(node, nodes.Prefix):
        return -_face(node.operand)
    assert isinstance(node, nodes.Number)
    return node.value
