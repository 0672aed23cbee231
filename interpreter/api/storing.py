"""Serializes the data that is needed to replay a roll, as JSON values. `resuming` reads that data back.

Anyone may come to hold a stored roll, so it has only the definitions that the roll reached (see `Reached`).
`json_text` writes a finished roll for a server, and has a fast path for plain rolls.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from fractions import Fraction
from functools import lru_cache
from itertools import groupby, repeat
from typing import Any

from .. import ir
from ..builtins.dice import FATE, IDS_PER_ROLL, Dice, Scoring
from ..builtins.operators import Faces, Predicate
from ..checker.module import Module
from ..escaping import encodable
from ..host_values import UNSAFE_IN_JSON, Json, face_to_json, fraction_text
from ..loader import Cache, Layer, in_order, modules_of
from ..runtime.state import Course, Event, Inputs, Mark, RollState
from ..runtime.trace import _dice_in
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.highlight import colours
from ..syntax.nodes import scoped_children
from ..trace import Die, Face, Roll, node_json
from ..values import FALSE, TRUE, Record, Value, literal, rules_in
from .inputs import executed, narrowing, plain_copy, readable, walk_rules
from .spelling import rule_stub

FORMAT = 1
_UNSCORED = Scoring(())
_CHECKED = ("format", "text", "context", "variables", "own_dice", "faces", "choices")


def stored_program(
    program: Any, variables: Mapping[str, Any], course: Course | None, whole_files: bool = False
) -> dict[str, Any]:
    """The `text`, `context`, `edition` and `variables` of a roll. Only a finished roll has a `course`."""
    encoder = _Encoder(executed(program._main, readable(program._main, variables, program._limits), course))
    stored = encoder.program(program, _sources(program) if whole_files else [program.script.span.source])
    written = {name: encoder.value(value) for name, value in variables.items()}
    return {**stored, "edition": program._edition, "variables": written}


def for_resume(
    program: Json, faces: Iterable[Any], choices: Iterable[int], advised: Set[int], point: Sequence[Any]
) -> Json:
    """All the fields that `resume` needs. `advised` has the index of each choice that best play made."""
    stored = {"format": FORMAT, **program, "faces": list(map(face_to_json, faces)), "choices": list(choices)}
    if advised:  # this affects only the wording, so the checksum does not cover it
        stored["best_play"] = [index + 1 for index in sorted(advised)]
    return stored | {"check": checksum(stored, point)}


def checksum(stored: Mapping[str, Any], point: Sequence[Any]) -> str:
    """The checksum of a stored roll and the point that it reached. It detects accidents, not forgeries.

    Stored rolls contain this checksum, so its inputs can change only when `FORMAT` changes.
    """
    return _digest(_covered(stored, point))


def _covered(stored: Mapping[str, Any], point: Sequence[Any]) -> str:
    return _dumps([stored.get(key) for key in _CHECKED], sort_keys=True) + literal(point)


def _dumps(value: Any, sort_keys: bool = False) -> str:
    import json  # imported late, since showing a roll does not need `json`

    return json.dumps(value, sort_keys=sort_keys)


def _digest(text: str) -> str:
    import hashlib  # imported late, since showing a roll does not need `hashlib`

    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def _sources(program: Any) -> set[Source]:
    return {program.script.span.source, *(node.span.source for node in program.script.statements)}


class _Encoder:
    """Encodes the values and programs of a roll. `ran` has the IR nodes that the roll may have run."""

    def __init__(self, ran: Collection[ir.Expression]) -> None:
        self._ran = set(ran)
        self._rolls: dict[int, int] = {}  # renumbers, from 0, the earlier rolls whose dice are stored

    def value(self, value: Any, is_argument: bool = False) -> Any:
        """Encodes a plain value or a program as a JSON value.

        A value that a JSON reader might round, reorder or refuse is wrapped in a tagged object.
        """
        if isinstance(value, ir.Rollable):
            if (original := getattr(value, "original", None)) and original.procedure.body in self._ran:
                # The roll ran the original of this recompiled rule value, so the copy counts as run too.
                self._ran.update(executed(value._main, {}, None))
            # The text of a rule's call spells out all the statements of its arguments.
            return {"program": self.program(value, _sources(value) if is_argument else ())}
        if type(value) is Dice:
            return {"dice": self.value(plain_copy(_groups(value, self._rolls)))}
        if type(value) is list:
            return [self.value(member, is_argument) for member in value]
        if type(value) is dict:
            return {"record": [[self.value(name), self.value(field)] for name, field in value.items()]}
        if type(value) is Fraction or (type(value) is int and abs(value) >= UNSAFE_IN_JSON):
            return {"number": fraction_text(Fraction(value))}
        if type(value) is str and encodable(value) != value:
            return {"escaped": value.encode("unicode_escape").decode("ascii")}
        return value

    def program(self, program: Any, whole: Collection[Source]) -> dict[str, Any]:
        """Encodes a program's `text` and the `context` that it was compiled in.

        The sources in `whole` are stored in full. The others keep only the statements that the roll reached.
        """
        text, _, predefined, before, layers = program._parts
        source = text.span.source if isinstance(text, nodes.Script) else text
        is_call, module = program._is_call, program._module
        reached = Reached(program, self._ran, [source] if is_call else whole)
        context: dict[str, Any] = {"ruleset": program._outer.found.stem} if program._outer else {}
        if program._is_closure:
            context["label"] = program._label
        if is_call:
            (call,) = text.statements
            arguments = [[item.name, _plain(predefined[item.value.name])] for item in call.arguments]
            context["call"] = [call.callee.span.text, arguments]
        elif lets := sorted(filter(reached.reads, predefined)):
            # A `let` that holds a program has no flag, so its row ends in `None`.
            flags = {let: it.constant for let, it in predefined.items() if not isinstance(it, ir.Rollable)}
            context["lets"] = [[let, _plain(predefined[let]), flags.get(let)] for let in lets]
        texts = [
            (None, "\n".join(reached.stubs(module))),
            (None, "\n".join(map(_uncommented, filter(reached.holds, before)))),
            *((file.name, reached.text(file, module)) for file in program._files),
        ]
        if held := [[name, kept] for name, kept in texts if kept]:
            context["files"] = held
        if layers:
            table: dict[Layer, tuple[int, list[Any]]] = {}
            context["rulesets"] = [_place_in(table, layer, reached) for layer in layers]
            context["layers"] = [row for _, row in table.values()]
        context = {key: self.value(part, is_argument=True) for key, part in context.items()}
        return {"text": self.value(reached.text(source, module)), "context": context}


def _plain(given: Any) -> Any:
    """What a predefined name stands for, as a program or a plain value."""
    return given if isinstance(given, ir.Rollable) else plain_copy(given.value, whole_dice=True)


def _groups(dice: Dice, rolls: dict[int, int]) -> Value:
    """Rolled dice, in groups that share their sides, listed faces and scoring.

    Each die has an id, whether it is kept, and its chain of faces.
    """

    def stored(identity: Any) -> Value:
        if type(identity) is not int:
            return ()
        roll, place = divmod(identity, IDS_PER_ROLL)
        return rolls.setdefault(roll, len(rolls)) * IDS_PER_ROLL + place

    groups, kept, scorings = [], set(dice.places()), dice.scorings or [None] * len(dice.values)
    for (kind, scoring), indexes in groupby(range(len(scorings)), lambda n: (dice.kinds[n], scorings[n])):
        tests = [(test.operator, points, _operands(test)) for test, points in (scoring or _UNSCORED).tests]
        rolled = [(stored(dice.ids[n]), TRUE if n in kept else FALSE, dice.chain(n)) for n in indexes]
        groups.append((kind.sides, kind.listed or (), tuple(tests), tuple(rolled)))
    return tuple(groups)


def _operands(test: Predicate) -> Value:
    if type(test.first) is Faces:
        return ((*test.first.numbers, *sorted(test.first.texts)),)
    return (test.first,) if test.last is None else (test.first, test.last)


def _place_in(table: dict[Layer, tuple[int, list[Any]]], layer: Layer, reached: "Reached") -> int:
    """Adds the layer to `table` if it is missing, and returns its index.

    A row holds the layer's name, its text (`None` if the ruleset can be found by name), and the indexes of
    the layers below it.
    """
    if layer not in table:
        found, module = layer.found, layer.module
        below = [_place_in(table, each, reached) for each in layer.below]
        text = "\n".join([reached.text(module.script.span.source, module), *reached.stubs(module)])
        table[layer] = len(table), [found.stem, None, below] if found.is_named else [found.name, text, below]
    return table[layer][0]


def hidden_from_trace(
    program: Any, inputs: Inputs, course: Course | None, log: Sequence[Event]
) -> tuple[dict[int, Value], set[Any]]:
    """Finds what a trace must hide, so that it shows no more than a stored roll holds.

    Returns a map from the `id` of each logged list or record to a copy without the host's unread fields, and
    the spans of the unread `let`s.
    """
    narrowed = narrowing(program._main, inputs, course)
    given = tuple([value for _, value in inputs.values()])
    programs = [*(it for it in given if isinstance(it, ir.Rollable)), *(r.program for r in rules_in(given))]
    ran = executed(program._main, inputs, course) if programs or program._files else {}
    unread = set[Any]().union(*(Reached(each, ran, ()).unread_lets for each in programs))
    if program._files:
        unread |= Reached(program, ran, [program.script.span.source]).unread_lets
    return {id(value): narrowed(value) for _, _, value in log if type(value) in (tuple, Record)}, unread


class Reached:
    """Finds the statements that one program's roll reached. A `whole` source is stored in full anyway.

    If only skipped code names a definition, a stub replaces that definition, so that the text still compiles.
    """

    def __init__(self, program: Any, ran: Collection[ir.Expression], whole: Collection[Source]) -> None:
        self._main: Module = program._module
        # Constant folding removes the calls of a constant, so its body may not have run though its value was
        # used. The walk skips such bodies, so that they are not marked as unreached.
        every = walk_rules([program._main], lambda rule: not (rule.constant and type(rule.body) is ir.Const))
        self._ran = {node.span: False for node in every} | {node.span: True for node in ran}
        # A rule value's node shares its span with its body, so the span counts as run only if the body ran.
        self._ran |= {made.span: made.body in ran for made in map(ir.rule_made_by, ran) if made}
        layers = in_order(program._parts.layers)
        self._below = {layer.module: modules_of(layer.below) for layer in layers}
        self._below[self._main] = program._layer_modules()
        self._defined: dict[tuple[Module, str], list[nodes.Node]] = defaultdict(list)
        for module in self._below:
            for node in module.script.statements:
                if isinstance(node, nodes.Definition):
                    self._defined[module, node.name].append(node)
        self._predefined = program._parts.predefined
        self._whole = {*whole, *(layer.module.script.span.source for layer in layers if layer.found.is_named)}
        self._names: dict[tuple[Module, str], bool] = {}  # whether each mentioned name was reached
        self._kept: set[int] = set()  # statements, by `id`
        self._waiting: list[tuple[Module, nodes.Node, bool]] = []

        # A program's own statements all run, but a constant does nothing until it is read.
        constants = dict(_constant_lets(self._main))
        statements = self._main.script.statements
        for node in statements:
            if not isinstance(node, nodes.DECLARATIONS) and id(node) not in constants:
                self._keep(self._main, node)
            elif node.span.source in whole:
                self._waiting.append((self._main, node, False))
        for layer in layers:
            # `resume` checks this whole ruleset again, so every name in it must resolve.
            if layer.found.is_named and layer.below:
                self._waiting += [(layer.module, node, False) for node in layer.module.script.statements]
        while self._waiting:
            self._visit(*self._waiting.pop())
        self.unread_lets = {constants[id(n)] for n in statements if id(n) in constants and not self.holds(n)}

    def _keep(self, module: Module, node: nodes.Node) -> None:
        if id(node) not in self._kept:
            self._kept.add(id(node))
            self._waiting.append((module, node, True))

    def _visit(self, module: Module, statement: nodes.Node, reached: bool) -> None:
        """Resolves the statement's free names. A name is reached if the nearest enclosing IR node ran."""
        waiting: list[tuple[nodes.Node, Set[str], bool]] = [(statement, frozenset(), reached)]
        for node, bound, reached in waiting:
            reached = self._ran.get(node.span, reached)
            if type(node) is nodes.Name and node.name not in bound:
                self._resolve(module, node.name, reached, called=False)
            is_call = isinstance(node, (nodes.Call, nodes.RequireEach))
            if is_call and type(callee := next(nodes.children(node))) is nodes.Name:
                self._resolve(module, callee.name, reached, called=True)
            waiting += [(part, inner, reached) for part, inner in scoped_children(node, bound)]

    def _resolve(self, start: Module, name: str, reached: bool, called: bool) -> None:
        for module in (start, *(() if name.startswith("_") else self._below[start])):
            found = self._defined[module, name]
            declared = any(type(node) is not nodes.Let for node in found)
            if found or (module is self._main and name in self._predefined):
                # Always keep a `use`, which holds no secret. Also keep a `let` whose name is called, since
                # its stub would be a rule, and would shadow the function of that name.
                needed = reached or (called and not declared) or any(type(n) is nodes.Use for n in found)
                self._names[module, name] = needed or self._names.get((module, name), False)
                for node in found if needed else ():
                    self._keep(module, node)
            if declared or (found and module is not self._main and not called):
                return

    def holds(self, statement: nodes.Node) -> bool:
        return id(statement) in self._kept or statement.span.source in self._whole

    def reads(self, predefined_name: str) -> bool:
        return self._names.get((self._main, predefined_name), False)

    def text(self, source: Source, module: Module) -> str:
        """The source with everything blanked out except the stored statements.

        The offsets stay the same, so a resumed roll's steps and errors keep their places.
        """
        if source in self._whole:
            return source.text
        text, end = "", 0
        for node in filter(self.holds, module.script.statements):
            if node.span.source is source and node.span.start >= end:
                between = re.sub("[^\n]", " ", source.text[end : node.span.start])
                text += between if "\n" in between or not end else ";" + between[1:]
                text, end = text + _uncommented(node), node.span.end
        return text

    def stubs(self, module: Module) -> Iterator[str]:
        for name in sorted(name for (owner, name), was in self._names.items() if owner is module and not was):
            if not any(map(self.holds, found := self._defined[module, name])):
                yield _stub(name, found)


def _constant_lets(module: Module) -> Iterator[tuple[int, Span | None]]:
    """The `id` of each top-level `let` statement whose value is known, and the span of its trace step."""
    written: dict[str | None, list[nodes.Node]] = defaultdict(list)
    for node in module.script.statements:
        if type(node) is nodes.Let:
            written[node.name].append(node)
    part = module.main.body
    while isinstance(part, (ir.Block, ir.Choose)):
        for let in part.lets if isinstance(part, ir.Block) else ():
            for node in written[let.name] if type(let.value) is ir.Const else ():
                source, start, end = node.span
                if let.value.span.source is source and start <= let.value.span.start < end:
                    yield id(node), let.span
        part = part.result if isinstance(part, ir.Block) else part.rest


def _uncommented(node: nodes.Node) -> str:
    text = list(node.span.text)
    for start, end, kind in colours(node.span.text):
        if kind in ("comment", "doc"):
            text[start:end] = " " * (end - start)
    return "".join(text)


def _stub(name: str, definitions: Sequence[nodes.Node]) -> str:
    """A definition that takes the same arguments, and is never run."""
    for node in definitions:
        if type(node) is nodes.Input:
            return f"input {name}"
        if type(node) is nodes.Rule:
            return f'rule {nodes.signature(rule_stub(node))} = error("")'
    return f'rule {name} = error("")'


_HOLE = f"hole{os.urandom(8).hex()}"  # a template's placeholder; random, so that no user's text contains it
_LONGEST_PLAIN = 200  # the most characters in a plain roll's text, and the most faces in the roll
_Template = tuple[list[str], list[str]]  # a roll's JSON and what its checksum covers, each split at its holes
_templates: Cache[tuple[Any, ...], _Template] = Cache()
_texts: Cache[tuple[Any, ...], str] = Cache()


def json_text(result: Any) -> str:
    """A `Result`'s `to_dict()` as JSON. Plain rolls that differ only in their throws share a template."""
    run = result._run
    if not _may_be_plain(result._program, run):
        return _dumps(result.to_dict())
    if len(run.faces) > 2 or run.inputs:
        return _filled(result)
    # With at most two dice the same faces soon recur, so cache the whole text.
    key = result._program._main, *run.faces
    if not (text := _texts.get(key)):
        _texts.put(key, text := _filled(result), len(text) // 8)
    return text


def _filled(result: Any) -> str:
    throws: list[str] = []
    if not (shape := _shape(result, throws)):
        return _dumps(result.to_dict())
    template, covered = _templates.get(shape) or _new_template(shape, result)
    pieces, faces = template[:], str(result._run.faces)
    pieces[1::2] = faces, *throws, f'"{_digest(faces.join(covered))}"'
    return "".join(pieces)


def _may_be_plain(program: Any, run: RollState) -> bool:
    """Whether the roll may be written from a template.

    A template keeps its program in memory after the program has left the cache of compiled programs, so the
    program must be short and use no ruleset.
    """
    if program._outer or program._sources or program._main.has_rule_values or run.asked_odds or run.choices:
        return False
    return len(run.faces) <= _LONGEST_PLAIN >= len(program._main.span.source.text)


def _shape(result: Any, throws: list[str]) -> tuple[Any, ...]:
    """Returns the template's cache key: everything that the JSON depends on, except the throws.

    The total and the dice of each throw are appended to `throws`. The key is empty unless the roll has only
    fixed dice, labels, and variables that are whole numbers.
    """
    run, closing = result._run, result._closing
    shape = [result._program._main, literal(result._value), closing and literal(closing), *run.taken]
    for name, (_, given) in run.inputs.items():
        if type(given) is not int:
            return ()
        shape += name, given
    for what, first, value in run.log:
        total = value.sum if type(value) is Dice else value
        if type(what) is ir.DiceTerm and what.term:
            die = what.term.die
            if die.sides > 1000 or (die.listed and die != FATE):
                return ()
            if type(value) is list:
                total, dice = sum(value), [*map(_face_json, repeat(die.sides), value)]
            else:
                dice = [*map(_die_json, _dice_in(what, value))]
            throws += str(total), f"[{', '.join(dice)}]"
            shape += what, len(dice)
        elif type(what) is ir.Label or (type(what) is Mark and what.kind == "read"):
            shape += what, first, total
        else:
            return ()
        if type(total) is not int:
            return ()
    return tuple(shape)


def _new_template(shape: tuple[Any, ...], result: Any) -> _Template:
    described, (_, *point) = result.to_dict() | {"faces": _HOLE, "check": _HOLE}, result._point()
    for node in _rolls_in(described["trace"]):
        node["value"] = node["dice"] = _HOLE
    whole, hole = _dumps(described), f'"{_HOLE}"'
    template = re.split(f"({hole})", whole), _covered(described, [_HOLE, *point]).split(hole)
    # The size is scaled down, since text takes far less memory than a compiled program.
    _templates.put(shape, template, len(whole) // 8)
    return template


def _rolls_in(node: Json) -> list[Json]:
    return [node] if "dice" in node else [roll for child in node["children"] for roll in _rolls_in(child)]


@lru_cache(maxsize=2048)
def _die_json(die: Die) -> str:
    return _dumps(node_json(Roll(Span(Source(""), 0, 0), 0, (die,)))["dice"][0])


@lru_cache(maxsize=2048)
def _face_json(sides: int, face: int) -> str:
    return _die_json(Die(sides, (Face(face, face),)))
