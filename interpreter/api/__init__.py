"""The public objects. An `Engine` compiles source to a `Program`, which gives a `Result` or `Odds`.

This module has `Engine` and `Ruleset`, which compile and cache programs under a host's settings.
"""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any

from ..deadline import time_limit
from ..dialects import DIALECTS, Dialect, translate
from ..errors import CheckError, DiceError, DiceWarning, did_you_mean, quote, wrong_type
from ..escaping import shorten
from ..limits import ROLLS, TOLERANCE, Limits, Progress, exact_first
from ..loader import (
    SUFFIX,
    Cache,
    Compilation,
    Environment,
    Functions,
    Layer,
    Loader,
    Request,
    RulesetText,
    check_as_written,
    diagnose,
    modules_of,
    read_named_file,
)
from ..runtime.random import choose_source
from ..source import Source
from ..syntax import nodes
from ..trace import Figure
from .program import Program, ProgramParts
from .result import Result
from .run import ExampleResult, Variables, checked_variables, run_examples

if TYPE_CHECKING:
    from .message import Message
    from .odds import Odds
    from .pending import Pending
    from .rules import Rule
    from .sweep import Sweep

FilePath = str | os.PathLike[str]
_Key = str | tuple[str, Dialect]  # a program's text, with its dialect if the call named one

_SHORT = 60


class EngineBase:
    """The methods that an `Engine` and a `Ruleset` share.

    For a ruleset, `outer` is the layer whose names its programs can use.
    """

    _files: tuple[RulesetText, ...] = ()  # their statements come before each text

    def __init__(self, environment: Environment, outer: Layer | None, dialect: Dialect | None) -> None:
        self._environment, self._outer = environment, outer
        self._dialect = None if dialect is None else _known(dialect)
        self._fixed: Cache[_Key, Program] = Cache()  # programs whose rulesets cannot change
        self._changeable: Cache[_Key, Program] = Cache()
        self._seen_once: Cache[_Key, None] = Cache()

    def translate(self, text: str, dialect: Dialect | None = None) -> str:
        """Translate a dialect's text into the dicelang text that would be rolled."""
        return self._translated(text, dialect).text

    def _translated(self, text: str, dialect: Dialect | None) -> Source:
        environment = self._environment
        return translate(environment.source_of(text), self._dialect_for(dialect), environment.limits)

    def _dialect_for(self, asked: Dialect | None) -> Dialect:
        return (self._dialect or "dicelang") if asked is None else _known(asked)

    def compile(
        self,
        text: str,
        *,
        dialect: Dialect | None = None,
        files: FilePath | Iterable[FilePath] = (),
        rulesets: Iterable["EngineBase"] = (),
    ) -> Program:
        """Parse and check a text once.

        The statements of `files` come first. If the text is empty, the last file's closing expression is
        rolled. The text sees the names of the `rulesets`, and a later ruleset hides an earlier one.
        """
        environment = self._environment
        if files or rulesets or self._files or type(text) is not str:
            paths = [files] if isinstance(files, (str, os.PathLike)) else files
            read = (*self._files, *[read_named_file(path, environment.limits) for path in paths])
            source = self._translated(text, dialect if text or not read else "dicelang")
            parts = ProgramParts(source, read, layers=layers_of(rulesets))
            return Program(Compilation(environment), self._outer, parts)
        key = text if dialect is None else (text, dialect)
        if program := self._fixed.get(key):
            return program
        compilation, program = Compilation(environment), self._changeable.get(key)
        if program is None or not compilation.unchanged(program._sources):
            source = self._translated(text, dialect)
            program = Program(compilation, self._outer, ProgramParts(source))
            if len(text) < _SHORT and key not in self._seen_once:
                # Cache a short text only the second time: most never recur, and caching costs more than
                # compiling twice.
                self._seen_once.put(key, None, 0)
            else:
                can_change = any(map(environment.can_change, program._sources))
                cache = self._changeable if can_change else self._fixed
                cache.put(key, program, max(len(text), len(source.text)) + compilation.size)
        return program

    def roll(
        self,
        text: str,
        variables: Variables | None = None,
        *,
        dialect: Dialect | None = None,
        rulesets: Iterable["EngineBase"] = (),
        seed: int | str | None = None,
        rng: Random | None = None,
        dice: Iterable[int | Fraction | float | str] | None = None,
        choices: Iterable[int] | None = None,
    ) -> Result:
        """Roll a text. The faces in `dice` are used first; `seed` or `rng` rolls any other dice.

        `choices` answers the roll's first choices. At any later choice, the best option is taken.
        """
        key = text if dialect is None else (text, dialect)
        program = self._fixed.get(key) if type(text) is str and not rulesets else None  # saves a call
        program = program or self.compile(text, dialect=dialect, rulesets=rulesets)
        if seed is None and rng is None and dice is None and choices is None:
            return program.roll(variables)
        return program.roll(variables, seed=seed, rng=rng, dice=dice, choices=choices)

    def roll_inline(
        self,
        prose: str,
        variables: Variables | None = None,
        *,
        dialect: Dialect | None = None,
        rulesets: Iterable["EngineBase"] = (),
        seed: int | str | None = None,
        rng: Random | None = None,
        dice: Iterable[int | Fraction | float | str] | None = None,
    ) -> "Message":
        """Roll each `[[...]]` in a message, and a dialect's `/roll` lines, within one text's limits."""
        from .message import roll_message

        layers, compilation = layers_of(rulesets), Compilation(self._environment)

        def compile(source: Source) -> Program:
            return Program(compilation, self._outer, ProgramParts(source, self._files, layers=layers))

        dialect, random = self._dialect_for(dialect), choose_source(seed, rng)
        return roll_message(self._environment, prose, dialect, compile, variables, random, dice)

    def start(
        self,
        text: str,
        variables: Variables | None = None,
        *,
        dialect: Dialect | None = None,
        rulesets: Iterable["EngineBase"] = (),
        seed: int | str | None = None,
        rng: Random | None = None,
        own_dice: bool = False,
    ) -> "Pending | Result":
        """Roll until the first choice. With `own_dice`, also stop as soon as the roll needs dice."""
        program = self.compile(text, dialect=dialect, rulesets=rulesets)
        return program.start(variables, seed=seed, rng=rng, own_dice=own_dice)

    def resume(
        self, stored: Mapping[str, Any], *, seed: int | str | None = None, rng: Random | None = None
    ) -> "Pending | Result":
        """Restores a roll from its `to_dict()`. `seed` or `rng` rolls the dice that are still to fall."""
        from .resuming import resume

        return resume(self._environment, self._outer, stored, seed, rng)

    def odds(
        self,
        text: str,
        variables: Variables | None = None,
        *,
        dialect: Dialect | None = None,
        rulesets: Iterable["EngineBase"] = (),
        given: str | None = None,
        field: str | None = None,
        estimate: bool = False,
        tolerance: float | Fraction = TOLERANCE,
        progress: Progress | None = None,
        timeout: float | None = None,
    ) -> "Odds":
        """A text's exact odds. If a roll can go on for ever, `tolerance` caps the chance left unresolved.

        With `estimate`, odds that are past the `odds` limit or the `timeout` are estimated in the time left.
        """
        with time_limit(timeout):
            program = self.compile(text, dialect=dialect, rulesets=rulesets)
            return program.odds(
                variables, given=given, field=field, estimate=estimate, tolerance=tolerance, progress=progress
            )

    def simulate(
        self,
        text: str,
        variables: Variables | None = None,
        *,
        dialect: Dialect | None = None,
        rulesets: Iterable["EngineBase"] = (),
        given: str | None = None,
        field: str | None = None,
        rolls: int = ROLLS,
        seed: int | str | None = None,
        progress: Progress | None = None,
        max_steps: int | None = None,
        timeout: float | None = None,
    ) -> "Odds":
        """Odds estimated from `rolls` rolls, or from fewer if `max_steps` of work are spent first."""
        with time_limit(timeout):
            program = self.compile(text, dialect=dialect, rulesets=rulesets)
            return program.simulate(
                variables,
                given=given,
                field=field,
                rolls=rolls,
                seed=seed,
                progress=progress,
                max_steps=max_steps,
            )

    def sweep(
        self,
        texts: str | Program | Iterable[str | Program] | Mapping[str, str | Program],
        over: Mapping[str, Iterable[Any]],
        variables: Variables | None = None,
        figure: Figure | None = None,
        *,
        dialect: Dialect | None = None,
        rulesets: Iterable["EngineBase"] = (),
        given: str | None = None,
        field: str | None = None,
        estimate: bool = False,
        tolerance: float | Fraction = TOLERANCE,
        progress: Progress | None = None,
        timeout: float | None = None,
    ) -> "Sweep":
        """One figure for each text, at each value of the one or two variables in `over`.

        `texts` may map labels to texts. `estimate` is as in `odds`, and the cells share the `timeout`.
        """
        from .sweep import checked_grid

        rulesets = [rulesets] if isinstance(rulesets, EngineBase) else list(rulesets)
        compile = partial(self.compile, dialect=dialect, rulesets=rulesets)
        limits = self._environment.limits
        options = exact_first(limits, estimate, given=given, field=field, tolerance=tolerance)
        with time_limit(timeout):
            grid = checked_grid(compile, texts, over, checked_variables(variables), options)
            return grid.sweep(figure, progress)


def layers_of(rulesets: Iterable[EngineBase]) -> tuple[Layer, ...]:
    layers = []
    for ruleset in [rulesets] if isinstance(rulesets, EngineBase) else rulesets:
        if not isinstance(ruleset, EngineBase) or ruleset._outer is None:
            raise TypeError("rulesets must be a list of what `load` and `loads` give")
        layers.append(ruleset._outer)
    return tuple(layers)


def _known(dialect: Dialect) -> Dialect:
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}")
    return dialect


class Engine(EngineBase):
    """A host's settings. It is safe to share between threads.

    `paths` are the folders whose `.dice` files a text may use, and `loader(name)` is asked before them.
    `functions` are the host's own functions, which must be pure and work on plain values. `any_file` lets
    `use "path"` name any file, which suits only texts that the host's own user types. `dialect` is the
    default for each call; a ruleset's own source is always dicelang.
    """

    def __init__(
        self,
        *,
        limits: Limits | None = None,
        paths: Iterable[FilePath] | FilePath = (),
        loader: Loader | None = None,
        functions: Functions | None = None,
        any_file: bool = False,
        dialect: Dialect | None = None,
    ) -> None:
        if limits is not None and not isinstance(limits, Limits):
            raise TypeError("limits must be a Limits")
        if not all(map(callable, (functions or {}).values())) or not (loader is None or callable(loader)):
            raise TypeError("the loader and each function must be callable")
        folders = [paths] if isinstance(paths, (str, os.PathLike)) else paths or ()
        named = {unicodedata.normalize("NFC", name): function for name, function in (functions or {}).items()}
        super().__init__(Environment(limits or Limits(), named, folders, loader, any_file), None, dialect)

    @property
    def limits(self) -> Limits:
        return self._environment.limits

    def parse(self, text: str) -> nodes.Script:
        """The AST of a text: frozen attrs nodes, each with its `span`."""
        return self._environment.parse(self._environment.source_of(text))

    def load(self, name_or_path: FilePath, *, rulesets: Iterable["Ruleset"] = ()) -> "Ruleset":
        """A ruleset by its name, or a `.dice` file by its path. It sees the names of the `rulesets`."""
        return self._ruleset(self._find(name_or_path), rulesets)

    def loads(self, text: str, *, rulesets: Iterable["Ruleset"] = ()) -> "Ruleset":
        """A ruleset from its text. It sees the names of the `rulesets`."""
        return self._ruleset(RulesetText(self._environment.source_of(text).text, None), rulesets)

    def _ruleset(self, found: RulesetText, below: Iterable["Ruleset"]) -> "Ruleset":
        return Ruleset(Layer(Compilation(self._environment), found, layers_of(below)), self._dialect)

    def rulesets(self) -> tuple[str, ...]:
        """The names of the shipped rulesets, and of those in the engine's `paths`."""
        return tuple(self._environment.names())

    def check(
        self, name_or_path: FilePath, *, rulesets: Iterable["Ruleset"] = ()
    ) -> tuple[DiceError | DiceWarning, ...]:
        """Every fault that can be found in a file without rolling, in order. The file sees `rulesets`."""
        return diagnose(self._environment, self._find(name_or_path), modules_of(layers_of(rulesets))).faults

    def test(self, name_or_path: FilePath, *, timeout: float | None = None) -> tuple[ExampleResult, ...]:
        """Run a file's examples. Each example has its own limits; only `timeout` bounds the whole run."""
        module = check_as_written(self._environment, self._find(name_or_path))
        with time_limit(timeout):
            return run_examples(module, self.limits)

    def _find(self, name_or_path: FilePath) -> RulesetText:
        if isinstance(name_or_path, os.PathLike):
            return read_named_file(name_or_path, self.limits)
        if not isinstance(name_or_path, str):
            raise CheckError("A name or a path is needed.", code="file").tell_host(
                wrong_type("a `str` or a `Path`", name_or_path)
            )
        name = unicodedata.normalize("NFC", name_or_path)
        if any(mark in name for mark in "./\\"):
            searched = (
                None if os.path.exists(name_or_path) else self._environment.find(Request(name_or_path, True))
            )
            return searched or read_named_file(name_or_path, self.limits)
        found = self._environment.find(Request(name, False))
        if found is None:
            near = did_you_mean(name, self._environment.names())
            hint = near or f"A file is named by its path, as in `{name[:40]}{SUFFIX}`."
            raise CheckError(f"There is no ruleset {quote(name)}.", hint=hint, code="unknown_name")
        return found


class UnknownRule(KeyError):
    def __str__(self) -> str:
        return " ".join(self.args[1:])


class Ruleset(EngineBase, Mapping[str, "Rule"]):
    """A mapping from names to a file's rules, as they were when the file was loaded.

    A text that is compiled through the ruleset can use the file's names unqualified.
    """

    def __init__(self, layer: Layer, dialect: Dialect | None = None) -> None:
        super().__init__(layer.environment, layer, dialect)
        self._layer = layer
        self._nodes = {
            node.name: node
            for node in layer.module.script.statements
            if isinstance(node, nodes.Rule) and not node.name.startswith("_")
        }

    @property
    def name(self) -> str:
        return self._layer.found.stem

    @property
    def doc(self) -> str:
        return self.script.doc

    @property
    def source(self) -> str:
        """Its whole text."""
        return self._layer.found.text

    @property
    def script(self) -> nodes.Script:
        """Its AST."""
        return self._layer.module.script

    @property
    def warnings(self) -> tuple[DiceWarning, ...]:
        return tuple(self._layer.module.warnings.values())

    def test(self) -> tuple[ExampleResult, ...]:
        """Run its examples."""
        return run_examples(self._layer.module, self._environment.limits)

    def __getitem__(self, name: str) -> "Rule":
        from .rules import Rule

        if name not in self._nodes:
            raise UnknownRule(
                name, f"There is no rule {quote(str(name))}.", did_you_mean(str(name), self._nodes) or ""
            )
        return Rule(self._nodes[name], self._layer)

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ruleset) and self._layer.texts() == other._layer.texts()

    def __hash__(self) -> int:
        return hash(self._layer.found)

    def __repr__(self) -> str:
        return f"<Ruleset {self.name}: {shorten(', '.join(self), 200)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Ruleset, (self._layer, self._dialect)
