"""Parses and checks a program once, and then rolls it or gives its odds.

A `Program` is made from source. A `Closure` is the `Program` that a host gets for a `rule` value.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import ir
from ..checker.module import Module, Predefined
from ..deadline import time_limit
from ..edition import current_edition, in_edition
from ..errors import CheckError, DiceWarning, RollError, quote
from ..limits import ROLLS, TOLERANCE, Limits, Meter, OddsOptions, Progress, exact_first
from ..loader import Compilation, Environment, Home, Layer, RulesetText, Sources, modules_of
from ..runtime.random import UNSEEDED, GivenFaces, choose_source
from ..source import Source, Span
from ..syntax import nodes
from ..syntax.nodes import free_paths, names_in, reached
from ..syntax.vocabulary import fold
from ..values import PlainRule, Record, RuleValue, literal, rules_in
from .result import Result
from .run import NO_VARIABLES, ExampleResult, Variables, checked_variables, evaluate, new_run, run_examples
from .spelling import only_paths, spelled, unparsed, with_lets

if TYPE_CHECKING:
    from .odds import Odds
    from .pending import Pending

_STEPS_PER_CHARACTER = 4  # charged for the source of a rule value that is compiled during a roll


class ProgramParts(NamedTuple):
    """What a program is made from.

    `files` and the statements in `before` precede the `text`. `predefined` maps names to a `Predefined` or a
    `Program`. `layers` are the rulesets whose names the program can use unqualified.
    """

    text: Source | nodes.Script
    files: tuple[RulesetText, ...] = ()
    predefined: Mapping[str, Any] = NO_VARIABLES
    before: tuple[nodes.Node, ...] = ()
    layers: tuple[Layer, ...] = ()


class Program(ir.Rollable, PlainRule):
    """Made by `compile`, or from a rule value. It never changes, so threads may share it."""

    _is_closure = False  # whether the program came from a rule value; if so, it keeps that value's `_label`

    def __init__(self, compilation: Compilation, outer: Layer | None, parts: ProgramParts) -> None:
        """`outer` is the ruleset whose `compile` was called, if any. `parts.layers` shadow its names."""
        environment = self._environment = compilation.environment
        self._outer, self._parts, self._limits = outer, parts, environment.limits
        text, files, predefined, before, layers = parts
        script = environment.parse(text) if isinstance(text, Source) else text
        self._echoed = script.statements  # the statements that a result shows as its text
        self._files = [file.source() for file in files]
        if files:
            script, self._echoed = _joined(list(map(environment.parse, self._files)), script)
        if before:
            script = nodes.Script(script.span, (*before, *script.statements))
        if predefined:
            predefined = {
                name: Predefined(None, rule=given._main) if isinstance(given, Program) else given
                for name, given in predefined.items()
            }
        module = self._module = compilation.check(script, self._layer_modules(), predefined)
        if not module.has_value:
            end = script.span._replace(start=script.span.end)
            raise CheckError(
                "There is nothing to roll.", end, "End the text with an expression, such as `2d6`."
            )
        self._main, home = module.main, module.home
        self._sources: Sources = home.sources
        if module.main.has_rule_values:
            given = parts.predefined
            module.home = home._replace(outer=outer, layers=layers, predefined=given, is_ruleset=False)
        self._edition, self._renamed = current_edition(), script.span.source.renamed

    def _layer_modules(self) -> Sequence[Module]:
        """The rulesets whose names the program can use unqualified."""
        layers = self._parts.layers
        return modules_of((self._outer, *layers) if self._outer else layers)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The variables that it may read, in order of first use."""
        from .inputs import inputs_of

        return inputs_of(self._main)

    @property
    def constant(self) -> bool:
        """Whether it needs neither dice nor variables."""
        return not (self._main.rolls or self._main.reads_inputs)

    @property
    def warnings(self) -> tuple[DiceWarning, ...]:
        return tuple(self._module.warnings.values())

    @property
    def script(self) -> nodes.Script:
        """Its syntax tree, which begins with the statements of its files."""
        return self._module.script

    @property
    def ruleset_scripts(self) -> tuple[nodes.Script, ...]:
        """The syntax trees of the rulesets whose names it sees unqualified."""
        return tuple([module.script for module in self._layer_modules()])

    def roll(
        self,
        variables: Variables | None = None,
        *,
        seed: int | str | None = None,
        rng: Random | None = None,
        dice: Iterable[int | Fraction | float | str] | None = None,
        choices: Iterable[int] | None = None,
    ) -> Result:
        """Roll once. The faces in `dice` are used first; `seed` or `rng` rolls any other dice.

        `choices` answers the roll's first choices. At any later choice, the best option is taken.
        """
        if type(variables) is not dict:
            variables = NO_VARIABLES if variables is None else checked_variables(variables)
        run = new_run(self._limits, variables, UNSEEDED, (self._main,))
        if seed is not None or rng is not None or dice is not None or choices is not None:
            random = choose_source(seed, rng)
            run.given = None if dice is None else GivenFaces(dice, random)
            run.source, run.answers = run.given.draw if run.given else random or UNSEEDED, _answers(choices)
        return Result(self, run, evaluate(run, self._main))

    def start(
        self,
        variables: Variables | None = None,
        *,
        seed: int | str | None = None,
        rng: Random | None = None,
        own_dice: bool = False,
        dice: Iterable[int | Fraction | float | str] | None = None,
        choices: Iterable[int] | None = None,
    ) -> "Pending | Result":
        """Roll until the first choice. With `own_dice`, also stop as soon as the roll needs dice.

        The roll uses all the given `dice` and `choices` before it stops to wait for more.
        """
        from .pending import Replay

        faces, answers = () if dice is None else tuple(GivenFaces(dice, None).faces), _answers(choices)
        return Replay(self, checked_variables(variables), bool(own_dice), seed, rng, faces, answers).advance()

    def odds(
        self,
        variables: Variables | None = None,
        *,
        given: str | None = None,
        field: str | None = None,
        estimate: bool = False,
        tolerance: float | Fraction = TOLERANCE,
        progress: Progress | None = None,
        timeout: float | None = None,
    ) -> "Odds":
        """The exact odds. If a roll can go on for ever, `tolerance` caps the chance left unresolved.

        `given` and `field` act like `Odds.given` and `Odds.field`, but only the parts of an outcome that they
        read are computed. With `estimate`, odds that are past the `odds` limit or the `timeout` are estimated
        in the time left.
        """
        from .odds import find_odds

        options = exact_first(self._limits, estimate, given=given, field=field, tolerance=tolerance)
        return find_odds(self, options, variables, timeout, progress, progress)

    def simulate(
        self,
        variables: Variables | None = None,
        *,
        given: str | None = None,
        field: str | None = None,
        rolls: int = ROLLS,
        seed: int | str | None = None,
        progress: Progress | None = None,
        max_steps: int | None = None,
        timeout: float | None = None,
    ) -> "Odds":
        """Odds estimated from `rolls` rolls, or from fewer if `max_steps` of work are spent first."""
        from .odds import find_odds

        options = OddsOptions(
            given, field, exact=False, estimate=True, rolls=rolls, seed=seed, max_steps=max_steps
        )
        return find_odds(self, options, variables, timeout, rolling=progress)

    def test(self, timeout: float | None = None) -> tuple[ExampleResult, ...]:
        """Run its examples, and those of its files."""
        with time_limit(timeout):
            return run_examples(self._module, self._limits)

    def _as_value(self, meter: Meter | None) -> RuleValue:
        return RuleValue(self._main, (), self)

    @cached_property
    def _echo(self) -> str:
        hidden = nodes.Rule, nodes.Example, nodes.Input  # a roll shows the value that each input had
        return "; ".join([unparsed(node) for node in self._echoed if not isinstance(node, hidden)])

    @cached_property
    def _input_spans(self) -> list[Span]:
        return [node.span for node in self._echoed if type(node) is nodes.Input]

    @cached_property
    def _remark(self) -> str | None:
        """What follows `#` on the last line."""
        if not self._echoed:
            return None
        source, _, end = self._echoed[-1].span
        last_line = source.text[end:].rstrip().rpartition("\n")[2]
        mark = re.search("#+", fold(last_line))
        return (last_line[mark.end() :].strip() or None) if mark else None

    @cached_property
    def _label(self) -> str:  # type: ignore[override]
        return unparsed(self._actions()[-1])

    @cached_property
    def _source(self) -> str:  # type: ignore[override]
        given = {} if self._is_call else self._parts.predefined
        read = names_in(self._actions())
        return with_lets({name: given[name] for name in read & given.keys()}, self._actions())

    def _actions(self) -> list[nodes.Node]:
        return [node for node in self._echoed if not isinstance(node, nodes.DECLARATIONS)]

    @property
    def _is_call(self) -> bool:
        """Whether this program was made by calling a `Rule`.

        If so, each predefined name is an argument of the call, and is spelled as that argument's value.
        """
        return self._outer is not None and isinstance(self._parts.text, nodes.Script)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Program) and self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self.script)

    def _identity(self) -> tuple[Any, ...]:
        given = {name: spelled(getattr(it, "value", it)) for name, it in self._parts.predefined.items()}
        return self.script, self.ruleset_scripts, given

    def __str__(self) -> str:
        try:
            return self._source if self._is_closure else nodes.unparse(self.script)
        except RecursionError:
            return self.script.span.text

    def __repr__(self) -> str:
        return f"<Program {quote(str(self))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        texts = {statement.span.source.text for statement in self._module.script.statements}
        portable = self._environment.portable(self._sources, texts)
        kept = self._is_closure and {"_is_closure": True, "_label": self._label, "_source": self._source}
        return _restore, (portable, self._outer, self._parts, self._edition), kept or None


def _restore(compilation: Compilation, outer: Layer | None, parts: ProgramParts, edition: int) -> Program:
    with in_edition(edition):
        return Program(compilation, outer, parts)


def _answers(choices: Any) -> tuple[Any, ...]:
    if choices is not None and (isinstance(choices, (str, bytes)) or not isinstance(choices, Iterable)):
        raise RollError("The given choices must be a list of answers, such as `[2, 1]`.", code="wrong_answer")
    return () if choices is None else tuple(choices)


def _joined(files: list[nodes.Script], text: nodes.Script) -> tuple[nodes.Script, tuple[nodes.Node, ...]]:
    """Joins the files' statements and the text into one script. Also returns the statements to echo."""
    before = [node for file in files for node in file.statements if nodes.is_statement(node)]
    if text.statements:
        return nodes.Script(text.span, (*before, *text.statements)), text.statements
    closing = tuple(node for node in files[-1].statements[-1:] if not nodes.is_statement(node))
    return nodes.Script(files[-1].span, (*before, *closing)), closing


class Closure(Program):
    """A rule value's expression, with the names that it captured and the definitions that it needs.

    A trace or odds may hold thousands of closures, so each closure is compiled only on first use.
    """

    _is_closure = True

    def __init__(self, rule: RuleValue, limits: Limits | None = None) -> None:
        self.original = rule
        self._node, self._made_in = rule.procedure.written
        self._home: Home = self._made_in.home or Home(Limits(), {}, {}, is_ruleset=False)
        self._home = self._home._replace(limits=limits) if limits else self._home

    def _under(self, limits: Limits) -> Program:
        """Returns this closure under the host's `limits`.

        A shipped ruleset is checked once for all engines, so its closures do not know the host's limits.
        """
        is_other = self._home.is_ruleset and limits != self._home.limits
        return Closure(self.original, limits) if is_other else self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._compiled, name)

    @cached_property
    def _names(self) -> dict[str, Any]:
        """What each name stood for when the rule was made: a `Predefined`, or a `Program` that rolls."""
        procedure, home = self.original.procedure, self._home.predefined
        names = {name: home[name] for name in sorted(nodes.mentioned_names(self._node) & home.keys())}
        names |= {name: Predefined(value) for name, value in procedure.constants.items()}
        for name, value in zip(procedure.captures, self.original.captured, strict=True):
            names[name] = value.program if name in procedure.rolled_captures else Predefined(value)
        return names

    @cached_property
    def _label(self) -> str:  # type: ignore[override]
        """The source that a trace shows. It omits constants, lists and records, which may be private."""
        captured = zip(self.original.procedure.captures, self.original.captured, strict=True)
        shown = [name for name, value in captured if type(value) not in (tuple, Record)]
        return with_lets({name: self._names[name] for name in shown}, [self._node], literal)

    @cached_property
    def _source(self) -> str:  # type: ignore[override]
        """The closure's full source. A captured record keeps only the fields that the closure reads.

        A rule that is assigned to a sheet's field would otherwise spell out each earlier state of the sheet.
        """
        paths, names = [*free_paths(self._node)], {}
        # A rule value may refer to a constant that is defined later.
        later = self._made_in.main.prepared.get("lets", {})
        for name in {path[0] for path in paths}:
            given = self._names.get(name, later.get(name))
            if isinstance(given, Predefined):
                given = Predefined(only_paths(given.value, [path for path in paths if path[0] == name]))
            # Skip a later constant that holds rule values, since it may hold this very closure.
            if name in self._names or (given and not any(rules_in(given.value))):
                names[name] = given
        return with_lets(names, [self._node])

    @cached_property
    def _needed(self) -> tuple[nodes.Node, ...]:
        """The definitions that its expression names, directly or through others."""
        definitions = _definitions(self._made_in)
        named = [
            node
            for name in nodes.mentioned_names(self._node)
            for node in definitions.get(name, ())
            if not (type(node) is nodes.Let and name in self._names)  # a `let` that it captured
        ]
        needed = set(map(id, [*named, *reached(named, lambda name, _: definitions.get(name, ()))]))
        return tuple([node for node in self._made_in.script.statements if id(node) in needed])

    @cached_property
    def _compiled(self) -> Program:
        """The closure as a whole program, in which the captured names are predefined."""
        limits, sources, functions, outer, layers, known, _ = self._home
        given = self._names.get(self._node.name) if type(self._node) is nodes.Name else None
        if isinstance(given, Program):
            return given
        read = names_in(self._needed)
        predefined, text = {name: known[name] for name in read & known.keys()}, unparsed(self._node)
        hidden = {*predefined, *(node.name for node in self._needed if type(node) is nodes.Let)}
        # The name of a `Rule`'s argument is its spelled value, which would not parse as a name.
        text, names = ("value", {"value": given}) if given else (text, self._names)
        for name, given in names.items():
            alias = name
            # A needed definition uses another binding of this name, so the captured value gets an alias.
            if name in hidden and given is not predefined.get(name):
                while alias in read or alias in hidden or alias in self._names or alias in text:
                    alias += "_"
                text = f"(let {name} = {alias}; {text})"
            predefined[alias] = given
        parts = ProgramParts(Source(text), (), predefined, self._needed, layers)
        return Program(Compilation(Environment(limits, functions, pinned=sources)), outer, parts)

    def _as_value(self, meter: Meter | None) -> RuleValue:
        if meter:
            length = sum(len(node.span.text) for node in (self._node, *self._needed))
            meter.charge(_STEPS_PER_CHARACTER * length)
        return super()._as_value(meter)


RuleValue.make_program = Closure


def _definitions(module: Module) -> dict[str, list[nodes.Node]]:
    """The module's rules, inputs, `use`s and constants, by name."""
    if "definitions" not in module.main.prepared:
        found: dict[str, list[nodes.Node]] = {}
        for node in module.script.statements:
            constant = module.constants.get(node.name) if type(node) is nodes.Let else None
            if isinstance(node, nodes.Definition) and (
                type(node) is not nodes.Let or (constant and not (constant.rolls or constant.reads_inputs))
            ):
                found.setdefault(node.name, []).append(node)
        module.main.prepared["definitions"] = found
    return module.main.prepared["definitions"]  # type: ignore[no-any-return]
