"""Runs one entry after another, as at a prompt, and keeps the definitions that each entry makes."""

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from copy import copy
from fractions import Fraction
from functools import partial
from random import Random
from typing import Any, NamedTuple

from attrs import evolve

from .. import ir
from ..api import Engine, FilePath, Ruleset, layers_of
from ..api.inputs import executed, readable
from ..api.message import Message, roll_message
from ..api.pending import Pending
from ..api.program import Program, ProgramParts
from ..api.result import Result
from ..api.resuming import resume
from ..api.rules import Parameter, RuleDescription, parameters_of
from ..api.run import ExampleResult, run_examples
from ..checker import check
from ..checker.module import FileScope, Module, Predefined
from ..checker.scope import lower_constant, lower_waiting_rules
from ..dialects import Dialect
from ..errors import CheckError, DiceError, DiceWarning, ParseError, RollError, did_you_mean, quote
from ..escaping import StyleName, escape_for, fit, shorten, shrinking, utf16_length
from ..host_values import to_plain
from ..limits import exceeded
from ..loader import Compilation, Environment, Imports, modules_of
from ..render.roll import View, brief
from ..runtime.random import choose_source
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.nodes import Path, names_in
from ..values import Record, Value
from .definitions import Definitions, LetValue, differences, refuse_stale_reads, to_source, with_rules_of
from .saving import DefinitionPrinter, Saved, SavedFile, dumps, identity_of, not_saved, versions_in

# How many calls deep a new definition is checked. With no bound, a chain of rules would take quadratic time.
_CALLS_CHECKED = 4
# Each roll of a message compiles its macros again. The total length of the macros that are compiled may be
# this many times the `source` limit.
_TEXTS_IN_A_MESSAGE = 3


class Reply(NamedTuple):
    """What an entry gave.

    If the entry ended in a `let` or another statement, `has_value` is false, and `result` shows the `let` or
    the changes. `assigned` maps each place that changed, such as `me.hp`, to its new value. `waiting` is the
    error of a new rule that was kept, though it names something not yet defined. `replaced` are the names to
    which a loaded file gave another meaning.
    """

    result: Result | None = None
    has_value: bool = False
    defined: tuple[str, ...] = ()
    warnings: tuple[DiceWarning, ...] = ()
    waiting: DiceError | None = None
    assigned: Mapping[str, Any] = {}
    replaced: tuple[str, ...] = ()

    def render(self, style: StyleName = "text", max_length: int | None = None, view: View = "summary") -> str:
        """The roll as a `Result` shows it, then a line for what was defined or changed."""
        result, escape = self.result, escape_for(style)
        if result and not (self.has_value or result.faces or result.said or result.choices):
            result = None  # the result would only repeat the line of definitions and changes
        notes = [f"defined {', '.join(self.defined)}"] if self.defined else []
        # List the changes, unless the result already shows them as its value.
        if result is None or self.has_value or result.said:
            notes += [f"{place} = {brief(value)}" for place, value in self.assigned.items()]
        note = "; ".join(notes) or ("" if result else "done")
        room = max_length // 2 if result and max_length else max_length
        note = fit((escape(shorten(note, size)) for size in shrinking(len(note))), room)
        if result is None:
            return note
        note = note and "\n" + note
        return result.render(style, max_length and max_length - utf16_length(note), view) + note


class Session:
    """Keeps one user's definitions from entry to entry. An entry that fails changes nothing.

    `variables` are the inputs of the session's texts, and `_` is the last value. A text can use the names of
    the `rulesets`, unless the session's own definitions shadow them. The session starts with the definitions
    in `saved`, which is a text that `dumps` returned.
    """

    def __init__(
        self, engine: Engine | None = None, *, rulesets: Iterable[Ruleset] = (), saved: str = ""
    ) -> None:
        self.engine = engine or Engine()
        self._layers = layers_of(rulesets)
        self.variables: dict[str, Any] = {}
        self._known = Definitions()
        self._files: dict[str, tuple[FilePath, nodes.Script]] = {}
        self._saved: dict[str, SavedFile] = defaultdict(SavedFile)  # by real path
        if saved:
            self._restore(saved)
        self._at_start = saved, self._known.copy()

    def _restore(self, saved: str) -> None:
        """Restores saved definitions. Each is parsed as its own source, so its line numbers are as typed.

        The `rulesets` may have changed since the save. A definition that they now break is kept, and fails
        when it is used.
        """
        whole, statements = self._environment.parse(Source(saved)), list[nodes.Node]()
        for node in whole.statements:
            if not _is_definition(node):
                raise CheckError("A saved session holds only definitions.", node.span)
            text = nodes.doc_lines(getattr(node, "doc", "")) + node.span.text
            statements += self._environment.parse(Source(text, identity_of(node)[1])).statements
        self._known.define(statements)
        lets = [node for node in statements if isinstance(node, nodes.Let)]
        try:
            self._run(nodes.Script(whole.span, tuple(lets)))
        except DiceError:
            self._known.named |= {let.name: let for let in lets}
            steps = left = self.engine.limits.steps
            for let in lets:
                with suppress(DiceError):
                    result = self._entry(_alone(let)).roll()
                    if (left := left - steps + result._run.steps) < 0:
                        break
                    self._finish(result, defines=True)

    @property
    def _environment(self) -> Environment:
        return self.engine._environment

    def run(
        self,
        text: str,
        *,
        seed: int | str | None = None,
        rng: Random | None = None,
        dice: Iterable[int | Fraction | float] | None = None,
        choices: Iterable[int] | None = None,
        name: str | None = None,
        first_line: int = 1,
        ask: Callable[[Pending], Pending | Result] | None = None,
    ) -> Reply:
        """Run an entry. `name` and `first_line` are the file name and first line number for errors.

        `ask` is called at each choice. If `dice` are given without `seed` or `rng`, it is also called when
        the roll needs more dice. An entry that rolls nothing ignores `dice` and `choices`.
        """
        script = self._environment.parse(self._environment.source_of(text, name, first_line))
        try:
            return self._run(script, seed=seed, rng=rng, dice=dice, choices=choices, ask=ask)
        except CheckError as error:
            for use in self.uses if error.code == "unknown_name" and error.span else ():
                with suppress(DiceError):  # the checker sees only the `use`s that the entry names
                    if error.span and error.span.text in self.rules(use):
                        error.hint = f"A ruleset's names keep its name in front: `{use}.{error.span.text}`."
            if not (error.code == "unknown_name" and all(map(self._may_wait, script.statements))):
                raise
            return Reply(defined=self._known.define(script.statements), waiting=error)

    def _may_wait(self, node: nodes.Node) -> bool:
        """Whether the node may have forward references. Only an example or a new rule may."""
        is_new_rule = isinstance(node, nodes.Rule) and node.name not in self._known.named
        return is_new_rule or isinstance(node, nodes.Example)

    def _roll(self, program: Program, ask: Any = None, **given: Any) -> Result:
        values = [self.variables.get(name) for name in program.inputs]
        if not (program._main.rolls or any(isinstance(value, (Program, Mapping)) for value in values)):
            given |= {"dice": None, "choices": None}
        if ask is None:
            return program.roll(self.variables, **given)
        own_dice = given["dice"] is not None and given["seed"] is None and given["rng"] is None
        turn = program.start(self.variables, own_dice=own_dice, **given)
        while isinstance(turn, Pending):
            turn = ask(turn)
        return turn

    def start(
        self, text: str, *, dialect: Dialect | None = None, seed: int | str | None = None
    ) -> Pending | Reply:
        """Run a chat's entry as far as its first choice. Nothing changes until the entry has finished.

        The entry's assignments are kept. Its definitions are kept only if it consists of definitions alone.
        """
        script = self._environment.parse(self.engine._translated(text, dialect))
        if script.statements and all(isinstance(node, nodes.DECLARATIONS) for node in script.statements):
            return self._run(script)
        return self._after(self._entry(script).start(self.variables, seed=seed))

    def answer(
        self, stored: Mapping[str, Any], place: int, *, seed: int | str | None = None
    ) -> Pending | Reply:
        """Go on with an entry that `start` left waiting, from its `to_dict()`.

        The entry is replayed with the current definitions, so it undoes no change that was made meanwhile.
        """

        def entry(source: Source) -> Program:
            return self._entry(self._environment.parse(source))

        turn = resume(self._environment, None, stored, seed, None, entry)
        if not isinstance(turn, Pending):
            raise RollError("This roll is finished, and waits for no answer.", code="wrong_answer")
        return self._after(turn.answer(place))

    def _after(self, turn: Pending | Result) -> Pending | Reply:
        if isinstance(turn, Pending):
            return turn
        return self._finish(turn, defines=all(map(_is_definition, turn._program._echoed)))

    def roll_inline(
        self, prose: str, *, dialect: Dialect | None = None, seed: int | str | None = None
    ) -> Message:
        """Roll a message's `[[...]]`s with the current definitions.

        A roll that could ask for a choice, or assign to one of the session's `let`s, is refused.
        """
        limits, room = self.engine.limits, _TEXTS_IN_A_MESSAGE * self.engine.limits.source

        def compile(source: Source) -> Program:
            nonlocal room
            script = self._environment.parse(source)
            if room >= 0:
                needed = nodes.reached(script.statements, lambda name, _: [self._known.meaning(name)])
                room -= sum(len(node.span.text) for node in needed)
            if room < 0:
                raise exceeded(limits, "source", script.span).add_hint("Each roll's macros count too.")
            act = "change what is saved"
            if nodes.assigned_names(script).isdisjoint(self._known.lets):
                program, act = self._program(script), "ask for a choice"
                inputs = readable(program._main, self.variables, limits)
                # Any branch counts, or else the dice would decide whether the roll is refused.
                if ir.Choose not in map(type, executed(program._main, inputs, None)):
                    return program
            message = f"A roll inside a message cannot {act}."
            raise CheckError(message, script.span, "Roll it on its own.", code="refused")

        dialect, random = self.engine._dialect_for(dialect), choose_source(seed, None)
        return roll_message(self._environment, prose, dialect, compile, self.variables, random)

    def _run(self, script: nodes.Script, **rolling: Any) -> Reply:
        if all(isinstance(node, nodes.DECLARATIONS) for node in script.statements):
            warnings = _warnings_in(script, self._check(script, _CALLS_CHECKED).module.warnings.values())
            return Reply(defined=self._known.define(script.statements), warnings=warnings)
        return self._finish(self._roll(self._entry(script), **rolling), defines=True)

    def _entry(self, script: nodes.Script) -> Program:
        """Compiles an entry. If it ends in a statement, an expression is appended to give it a value."""
        statements, last = script.statements, _last_action(script.statements)
        chooses = any(isinstance(node, nodes.Choose) for node in statements)
        if isinstance(last, nodes.Let):
            script = nodes.Script(script.span, (*statements, nodes.Name(last.span, last.name)))
        elif last and nodes.is_statement(last) and not chooses:
            script = nodes.Script(script.span, (*statements, nodes.Truth(last.span, True)))
        if failed := {*filter(self._known.has_failed, nodes.assigned_names(script))}:
            message = f"{quote(min(failed))} cannot be changed, since its saved `let` failed."
            raise CheckError(message, script.span, "Define it again.")
        program = self._program(script)
        program._echoed = statements  # without what was added above
        return program

    def _finish(self, result: Result, defines: bool) -> Reply:
        """Commits a finished entry's assignments, and its definitions too if `defines` is true."""
        program = result._program
        script, statements, last = program._parts.text, program._echoed, _last_action(program._echoed)
        has_value = last is not None and not nodes.is_statement(last)
        values = {name: result._run.frame[slot] for name, slot in program._module.let_slots.items()}
        held = self._bindings(script, values) if values else {}
        program._main.prepared["lets"] = {name: Predefined(each.value) for name, each in held.items()}
        lets, old = self._known.lets, program._parts.predefined
        earlier = {name: new for name, new in values.items() if name in old and name not in held}
        assigned = {name: new for name, new in earlier.items() if new != old[name].value}
        changes = Record(
            each for name in assigned for each in differences(name, old[name].value, values[name])
        )
        defined = self._known.define(statements, held) if defines else ()
        for name, value in assigned.items():
            self._known.assign(name, value, script.span)
        if has_value:
            lets["_"] = LetValue(result._value)
        elif not isinstance(last, nodes.Let):
            own = {name: values[name] for name in held if name in nodes.assigned_names(script)}
            result._value = Record(changes | own) or "nothing has changed"
        shows = has_value or isinstance(last, nodes.Let) or result.faces or result.said
        shown = result if shows or nodes.assigned_names(script) else None
        changed = to_plain(changes, self.engine.limits)
        return Reply(shown, has_value, defined, _warnings_in(script, result.warnings), assigned=changed)

    def _bindings(self, script: nodes.Script, values: dict[str, Value]) -> dict[str, LetValue]:
        """Returns a `LetValue` for each top-level `let` and choice of an entry that has run."""
        file = self._check(script)
        held, assigned = {}, nodes.assigned_names(script)
        for node in script.statements:
            if isinstance(node, (nodes.Let, nodes.Choose)):
                name = node.name
                let = node if isinstance(node, nodes.Let) else nodes.Let(node.span, name, node)
                is_constant = _is_constant(file, name, name in self._known.lets)
                held[name] = LetValue(values[name], let, is_constant and assigned.isdisjoint(names_in([let])))
        return held

    def _check(
        self, script: nodes.Script, depth: float = math.inf, errors: list[DiceError] | None = None
    ) -> FileScope:
        """Checks statements and the rules within `depth` calls. Errors go into `errors`, if it is given."""
        before = self._known.needed_by(script.statements, depth)
        whole = nodes.Script(script.span, (*before, *script.statements))
        lets = self._refreshed(script, before)[0] if depth == math.inf else self._predefined(script, before)
        imports = Imports(Compilation(self._environment))
        check(file := FileScope(whole, imports, modules_of(self._layers), lets, errors))
        return file

    def _predefined(self, script: nodes.Script, before: Sequence[nodes.Node]) -> dict[str, Predefined]:
        """The earlier `let`s that an entry mentions.

        Every word of the entry counts as a mention, since a lint compares labels with the names of `let`s.
        """
        names = names_in([*before, *script.statements]).union(re.findall(r"\w+", script.span.text))
        names -= {node.name for node in script.statements if isinstance(node, nodes.NAMED_DECLARATIONS)}
        lets = self._known.lets
        return {name: Predefined(lets[name].value, name != "_") for name in names if name in lets}

    def _program(self, script: nodes.Script) -> Program:
        before = self._known.needed_by(script.statements)
        predefined, rule_values = self._refreshed(script, before)
        callers = [*script.statements, *rule_values.values()]
        reached = self._known.needed_by(callers) if rule_values else before
        refuse_stale_reads(script, reached, self._known.lets, rule_values)
        parts = ProgramParts(script, (), predefined, before, self._layers)
        return Program(Compilation(self._environment), None, parts)

    def _refreshed(
        self, script: nodes.Script, before: Sequence[nodes.Node]
    ) -> tuple[dict[str, Predefined], dict[Path, nodes.Node]]:
        """The earlier `let`s that an entry mentions, with their rule values recompiled.

        The recompiled values call the rules as they are now. The second result maps the path of each such
        rule value to its syntax tree.
        """
        predefined = self._predefined(script, before)
        if rule_values := self._known.rule_values(script.statements, self._environment.parse):
            with suppress(DiceError):  # a rule value stays as it is while a rule that it names has a fault
                predefined |= self._recompiled(script, rule_values)
        return predefined, rule_values

    def _recompiled(self, script: nodes.Script, rule_values: Collection[Path]) -> dict[str, Predefined]:
        """The `let`s that hold the rule values at these paths, with each rule value recompiled."""
        old = {name: self._known.lets[name].value for name, *_ in rule_values}
        text = "".join(f"let {name} = {to_source(old[name])}\n" for name in old) + f"[{', '.join(old)}]"
        again = self._environment.parse(Source(text))
        own = [node for node in script.statements if isinstance(node, nodes.NAMED_DECLARATIONS)]
        before = (*self._known.needed_by([*own, *again.statements]), *own)
        others = {name: it for name, it in self._predefined(again, before).items() if name not in old}
        parts = ProgramParts(again, (), others, before, self._layers)
        values = Program(Compilation(self._environment), None, parts).roll()._value
        return {
            name: Predefined(with_rules_of(old[name], new, (name,), rule_values), name != "_")
            for name, new in zip(old, values, strict=True)
        }

    def compile(self, text: str, *, dialect: Dialect | None = None) -> Program:
        """Compile a text with the current definitions. The session does not keep the text's definitions."""
        return self._program(self._environment.parse(self.engine._translated(text, dialect)))

    def is_unfinished(self, text: str) -> bool:
        """Whether more lines could complete the text, or its last line is a `##` doc comment."""
        try:
            self.engine.parse(text)
        except DiceError as error:
            return isinstance(error, ParseError) and error.incomplete
        return text.rpartition("\n")[2].lstrip().startswith("##")

    def set(self, name: str, value: Any) -> None:
        """Give a variable a value, in place of any `let` of that name."""
        self.variables[name] = value
        self._known.lets.pop(name, None)

    def definition(self, name: str) -> nodes.Node | None:
        """The statement that defines a name, or `None` for a `let` that rolled or was assigned."""
        held = self._known.lets.get(name)
        return None if held and not held.is_constant else self._known.meaning(name)

    def source(self, name: str) -> str:
        """A definition as it was written, with its doc. A `let` has its present value."""
        name = self._defined(name)
        node = self._known.meaning(name)
        text = self._known.text_of(name) if name in self._known.lets or not node else node.span.text
        return nodes.doc_lines(getattr(node, "doc", "")) + text

    def _defined(self, name: str) -> str:
        known, name = self._known, unicodedata.normalize("NFC", name)
        if name not in known.named and name not in known.lets:
            hint = did_you_mean(name, [*known.named, *known.lets])
            raise CheckError(f"{quote(name)} is not defined.", hint=hint, code="unknown_name")
        return name

    def overrides(self, name: str) -> bool:
        """Whether a definition hides the variable of this name."""
        named = self._known.named.get(name)
        return name in self._known.lets or not (named is None or isinstance(named, nodes.Input))

    def load(self, name_or_path: FilePath) -> Reply:
        """Add a file's definitions, as if they were typed. Its closing expression is not run."""
        return self._load(name_or_path, keep_typed=False)

    def reload(self, path: FilePath | None = None) -> tuple[Reply, ...]:
        """Load every loaded file again, or only the file at `path`.

        A name that the user has redefined or assigned keeps its meaning, unless its definition in the file
        has changed.
        """
        places = self.files if path is None else [path]
        return tuple([self._load(place, keep_typed=True) for place in places])

    def _load(self, place: FilePath, keep_typed: bool) -> Reply:
        """Runs a file in a copy of the session, and then keeps the copy's definitions."""
        found = self.engine._find(place)
        script, key = self._environment.parse(found.source()), found.path or found.name or ""
        statements = tuple(node for node in script.statements if nodes.is_statement(node))
        old = self._files[key][1] if key in self._files else None
        trial, others = self._copy(), self._known.without(old.span.source if old else None)
        trial._known = others.copy()
        # A forward reference in the file means the file's own `let`, and not the session's.
        for node in statements:
            if isinstance(node, nodes.Let) and node.name not in nodes.mentioned_names(node):
                trial._known.lets.pop(node.name, None)
        reply, known = trial._run(nodes.Script(script.span, statements)), trial._known
        seen, earlier = versions_in(script), set(old.statements if old else ())
        for node in statements if keep_typed else ():
            kind, name = identity = identity_of(node)
            is_unchanged = node in earlier or self._saved[key].seen.get(identity) == seen[identity]
            if is_unchanged and kind == "name" and (mine := others.meaning(name)) and self._was_typed(mine):
                known.take(name, others)
        self._known, self._files[key], self._saved[key].seen = known, (found.path or place, script), seen
        replaced = [name for name in reply.defined if others.meaning(name) and not known.agrees(name, others)]
        return reply._replace(result=None, replaced=tuple(replaced))

    def _loaded(self) -> list[nodes.Script]:
        return [script for _, script in self._files.values()]

    def _was_typed(self, node: nodes.Node) -> bool:
        return not any(node.span.source is script.span.source for script in self._loaded())

    def save(self, path: FilePath) -> Saved:
        """Write the typed definitions and their dependencies into a `.dice` file, keeping its other contents.

        A definition that cannot be written is left out, and so is everything that depends on it. For example,
        a definition is left out if the file has a version of it that this session has neither loaded nor
        saved.
        """
        printer = DefinitionPrinter(self._environment, self._known, self._loaded())
        return self._saved[os.path.realpath(path)].save(printer, os.fspath(path), modules_of(self._layers))

    def saved_in(self, path: FilePath) -> tuple[str, ...]:
        """The names that a file defined when this session last loaded or saved them."""
        return tuple(name for kind, name in self._saved[os.path.realpath(path)].seen if kind == "name")

    def dumps(self, on_error: Callable[[DiceError], object] | None = None) -> str:
        """All the session's definitions, as a text that `loads` and `run` accept.

        A definition that cannot be written raises an error. If `on_error` is given, it is called with the
        error instead, and the definition is left out.
        """
        saved, known = self._at_start
        if self._known.is_same(known):
            return saved
        known, trial, errors = self._known.copy(), copy(self), list[DiceError]()
        while True:
            text, unwritten = dumps(self._environment, known, modules_of(self._layers), saved)
            trial._known = Definitions()
            trial._restore(text)
            # Restored `let`s share one roll's steps. A `let` that runs out of them is saved as its value.
            if not (late := {name: it for name, it in known.lets.items() if trial._known.has_failed(name)}):
                break
            for name, held in late.items():
                if (held.origin or held).is_constant:
                    known.lets[name] = LetValue(held.value, held.node)
                else:
                    del known.lets[name]
                    shared = exceeded(self.engine.limits, "steps").add_hint(
                        "The saved `let`s share that limit."
                    )
                    errors.append(not_saved(name, shared))
        for error in (*errors, *unwritten):
            if on_error is None:
                raise error
            on_error(error)
        return text

    def forget(self, name: str, path: FilePath | None = None) -> None:
        """Remove a definition, and the examples that need it. Raises an error if a rule still needs it.

        With a `path`, the definition is also removed from that file.
        """
        known, name = self._known, unicodedata.normalize("NFC", name) if path else self._defined(name)
        rest = self._copy()
        rest._known.named.pop(name, None)
        rest._known.lets.pop(name, None)
        for node in [*rest._known.named.values(), *known.examples.values()]:
            if name in nodes.mentioned_names(node) and rest._faults(node) - self._faults(node):
                if not isinstance(node, nodes.Example):
                    message = f"{quote(name)} is still needed by {quote(node.name)}."
                    raise CheckError(message, node.span, f"Forget or change {quote(node.name)} first.")
                del rest._known.examples[node.title]
        if path:
            file = self._saved[os.path.realpath(path)]
            file.remove(self._environment, name, os.fspath(path), modules_of(self._layers))
        self._known = rest._known

    def _copy(self) -> "Session":
        twin = copy(self)
        twin._known = self._known.copy()
        return twin

    def _faults(self, node: nodes.Node) -> Set[tuple[Span | None, str]]:
        """Every error in one definition, even if it names something that is not yet defined."""
        self._check(_alone(node), 0, errors := list[DiceError]())
        return {(error.span, error.message) for error in errors}

    def check(self) -> tuple[DiceError, ...]:
        """The faults of the definitions as they stand now."""
        errors: dict[tuple[Span | None, str], DiceError] = {}
        for node in [*self._known.named.values(), *self._known.examples.values()]:
            try:
                self._check(_alone(node), _CALLS_CHECKED)
            except DiceError as error:
                errors[error.span, error.message] = error
        return tuple(errors.values())

    def test(self) -> tuple[ExampleResult, ...]:
        """Run the examples that were typed or loaded."""
        results: list[ExampleResult] = []
        for node in self._known.examples.values():
            try:
                results += run_examples(self._check(_alone(node)).module, self.engine.limits)
            except DiceError as error:
                results.append(ExampleResult(node.title, node.span.line, error))
        return tuple(results)

    @property
    def lets(self) -> dict[str, Any]:
        """What each `let` holds, as a plain value."""
        return {name: to_plain(held.value, self.engine.limits) for name, held in self._known.lets.items()}

    @property
    def files(self) -> tuple[FilePath, ...]:
        """The path of each file that the session has loaded, or the name of a ruleset that has no path."""
        return tuple(place for place, _ in self._files.values())

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for name, node in self._known.named.items() if isinstance(node, nodes.Input))

    @property
    def uses(self) -> tuple[str, ...]:
        return tuple(name for name, node in self._known.named.items() if isinstance(node, nodes.Use))

    def rules(self, ruleset: str | None = None) -> dict[str, RuleDescription]:
        """The session's rules, or the public rules of the ruleset that a text would call `ruleset`."""
        statements: Sequence[nodes.Node] = [*self._known.named.values(), *self._known.examples.values()]
        module, now = None, self._copy()
        if ruleset is not None:
            use = self._known.named.get(ruleset)
            if isinstance(use, nodes.Use):
                module = self._check(_alone(use)).module.uses[ruleset]
            else:
                module = self.engine.load(ruleset)._layer.module
            statements = module.script.statements
        examples = tuple(node for node in statements if isinstance(node, nodes.Example))
        return {
            node.name: RuleDescription(node, examples, partial(now._parameters, node, module))
            for node in statements
            if isinstance(node, nodes.Rule) and not (ruleset and node.name.startswith("_"))
        }

    def _parameters(self, node: nodes.Rule, module: Module | None) -> tuple[Parameter, ...]:
        """A rule's parameters. The body may have an error, so it is checked only if a default needs it."""
        if module is None and any(parameter.default for parameter in node.parameters):
            needed = [*node.parameters, *self._known.needed_by(node.parameters)]
            checked = node if node.name in names_in(needed) else evolve(node, body=nodes.Number(node.span, 0))
            with suppress(DiceError):
                module = self._check(_alone(checked)).module
        return parameters_of(node, module.rules[node.name] if module else None, self.engine.limits)


def _alone(node: nodes.Node) -> nodes.Script:
    return nodes.Script(node.span, (node,))


def _is_definition(node: nodes.Node) -> bool:
    return isinstance(node, (nodes.Let, *nodes.DECLARATIONS))


def _last_action(statements: Sequence[nodes.Node]) -> nodes.Node | None:
    return next((node for node in reversed(statements) if not isinstance(node, nodes.DECLARATIONS)), None)


def _is_constant(file: FileScope, name: str, bound_earlier: bool) -> bool:
    """Whether a `let` needs no dice and no input. It may read its earlier binding, as in `let x = x + 1`."""
    if not file.may_be_constant(name):
        return False
    try:
        rule = lower_constant(file, name, None)
        lower_waiting_rules(file)
    except DiceError:
        return False
    return not (rule.rolls or rule.reads_inputs or (rule.recursive and not bound_earlier))


def _warnings_in(script: nodes.Script, warnings: Iterable[DiceWarning]) -> tuple[DiceWarning, ...]:
    """The warnings about this entry alone. The user has already seen those about earlier definitions."""
    return tuple(each for each in warnings if each.span and each.span.source is script.span.source)
