"""Finds the rulesets that a program uses, checks each once, and caches the checked modules.

An engine has one `Environment`, which turns a `use` (a `Request`) into a `RulesetText`. Each program is
checked in a `Compilation` of its own, so that it sees one version of each file.
"""

import ntpath
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from .checker import check
from .checker.module import FileScope, Module, Predefined
from .edition import LATEST_EDITION, in_edition
from .errors import CheckError, DiceError, DiceWarning, ParseError, quote, wrong_type
from .files import read_text
from .limits import Limits, exceeded, stack_exceeded
from .source import Source, Span
from .syntax import nodes
from .syntax.parser import parse

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

SUFFIX = ".dice"
_CACHE_SIZE = 240_000  # characters of source; each character can take some 500 bytes once compiled
# The texts that one program gets from a loader may total this many times the `source` limit.
_LOADED_TEXTS = 3
_MOST_SYNTAX_ERRORS = 20


class Cache(dict[_Key, _Value]):
    """A dictionary that empties itself when it is full. It needs no lock, and a hit costs one lookup."""

    _size = 0

    def put(self, key: _Key, value: _Value, size: int) -> None:
        if self._size + size > _CACHE_SIZE:
            self.clear()
            self._size = 0
        self._size += size + 100
        self[key] = value


class Request(NamedTuple):
    """A `use`. `asker` is the file that contains it, and `root` is the folder that `asker` may read."""

    target: str
    is_path: bool
    asker: str | None = None
    root: str | None = None


class RulesetText(NamedTuple):
    """A ruleset's source. Without a `path`, it is `shipped`, or came from the host or its loader."""

    text: str
    name: str | None
    path: str | None = None
    root: str | None = None
    shipped: bool = False

    @property
    def stem(self) -> str:
        """The name by which a program refers to this ruleset: its file's name, without folder or suffix."""
        return os.path.basename(self.name or "").removesuffix(SUFFIX)

    @property
    def is_named(self) -> bool:
        """Whether the ruleset was found by its `stem`, and not by a path."""
        return self.root is None and self.stem.isidentifier() and self.name in (self.stem, self.stem + SUFFIX)

    def source(self) -> Source:
        source = Source(self.text, self.name, self.path, root=self.root)
        source.shipped = self.shipped
        return source


Loader = Callable[[str], str | None]
Functions = Mapping[str, Callable[..., Any]]
Sources = dict[Request, RulesetText | None]


class Home(NamedTuple):
    """The settings that a module was checked with. They are needed to turn its rule values into programs."""

    limits: Limits
    sources: Sources  # every ruleset that the module uses, directly or not
    functions: Functions
    outer: "Layer | None" = None
    layers: tuple["Layer", ...] = ()
    predefined: Mapping[str, Any] = {}
    is_ruleset: bool = True


@cache
def _shipped_files(edition: int) -> dict[str, str]:
    """The path of each shipped ruleset.

    The folder `first_edition` holds the old versions of the rulesets whose meaning has changed since.
    """
    folders = ("", "more", "first_edition") if edition == 1 else ("", "more")
    places = [os.path.join(import_module("..rulesets", __name__).__path__[0], folder) for folder in folders]
    return {name: os.path.join(place, name + SUFFIX) for place in places for name in _names_in(place)}


def shipped_path(name: str) -> str:
    return _shipped_files(LATEST_EDITION)[name]


@cache
def _read_shipped(name: str, edition: int) -> RulesetText:
    with open(_shipped_files(edition)[name], encoding="utf-8") as file:
        return RulesetText(file.read(), name + SUFFIX, shipped=True)


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(name.removesuffix(SUFFIX) for name in os.listdir(folder) if name.endswith(SUFFIX))
    except OSError:
        return []


def read_named_file(path: str | os.PathLike[str], limits: Limits) -> RulesetText:
    """Reads a file that the host itself names. That file may `use` any ruleset under its own folder."""
    name = os.fspath(path)
    text, real = read_text(name, name, limits), os.path.realpath(name)
    return RulesetText(text, name, real, os.path.dirname(real))


def _not_loaded(name: str, reason: str) -> CheckError:
    return CheckError(f"The ruleset {quote(name)} cannot be loaded.", code="host_function").tell_host(reason)


class Environment:
    """A host's settings, and the rulesets that were checked under them.

    `pinned` has an unpickled program's rulesets, since the new process may lack the files and the loader.
    """

    unsaved: Mapping[str, str] = {}  # an editor's texts, which stand in for the files at these real paths

    def __init__(
        self,
        limits: Limits,
        functions: Functions | None = None,
        paths: Iterable[str | os.PathLike[str]] = (),
        loader: Loader | None = None,
        any_file: bool = False,
        edition: int = LATEST_EDITION,
        pinned: Mapping[Request, RulesetText | None] | None = None,
    ) -> None:
        self.limits, self.functions, self.loader, self.any_file = limits, functions or {}, loader, any_file
        self.paths, self.edition = [os.path.abspath(path) for path in paths], edition
        self.pinned = pinned or {}
        self.checked: Cache[RulesetText, Module] = Cache()

    def for_first_edition(self) -> "Environment":
        """A copy for the first edition. It has its own cache, so no other edition reuses its modules."""
        return Environment(self.limits, self.functions, self.paths, self.loader, self.any_file, 1)

    def source_of(self, text: str, name: str | None = None, first_line: int = 1) -> Source:
        if not isinstance(text, str):
            raise ParseError("A text is needed.").tell_host(wrong_type("a `str`", text))
        if len(text) > self.limits.source:
            raise exceeded(self.limits, "source")
        return Source(text, name, first_line=first_line)

    def parse(self, source: Source) -> nodes.Script:
        try:
            return parse(source, self.limits)
        except RecursionError:
            raise stack_exceeded(Span(source, 0, 0)) from None
        except ParseError as error:
            if error.code == "syntax" and error.span:
                from .dialects import better_hint  # only a faulty text loads the dialects' parsers

                error.hint = better_hint(error.span, error.hint, self.limits, _compiles)
            raise

    def portable(self, sources: Sources, texts: Iterable[str]) -> "Compilation":
        """A picklable `Compilation` that can check the texts again in another process.

        Host functions may not pickle, so it leaves out those that the texts cannot be using.
        """
        every = [*texts, *(found.text for found in sources.values() if found)]
        named = {
            name: function
            for name, function in self.functions.items()
            if not name.isascii() or any(name in text or not text.isascii() for text in every)
        }
        return Compilation(Environment(self.limits, named, pinned=sources))

    def can_change(self, request: Request) -> bool:
        return bool(self.loader or self.paths or self.any_file or request.asker)

    def names(self) -> list[str]:
        """The names of the shipped rulesets and of those in `paths`. A loader cannot list its rulesets."""
        own = [name for path in self.paths for name in _names_in(path)]
        return list(dict.fromkeys([*_shipped_files(LATEST_EDITION), *own]))

    def find(self, request: Request) -> RulesetText | None:
        if request in self.pinned:
            return self.pinned[request]
        if request.is_path:
            return self._file(request, request.target.replace("\\", "/"))
        found = self._load(request.target) or self._file(request, request.target + SUFFIX)
        # If a file shadows a shipped ruleset, a `use` of that name inside the file means the shipped one.
        is_wanted = found is None or (found.path and found.path == request.asker)
        if is_wanted and request.target in _shipped_files(LATEST_EDITION):
            return _read_shipped(request.target, self.edition)
        return found

    def _load(self, name: str) -> RulesetText | None:
        try:
            text = self.loader(name) if self.loader else None
        except Exception as error:
            raise _not_loaded(name, f"The `loader` raised {type(error).__name__}.") from error
        if text is None:
            return None
        if not isinstance(text, str):
            raise _not_loaded(name, "The `loader` must return a `str` or `None`.")
        if len(text) > self.limits.source:
            raise exceeded(self.limits, "source")
        return RulesetText(text, name)

    def _file(self, request: Request, relative: str) -> RulesetText | None:
        """Finds and reads a ruleset's file.

        A file outside the allowed folders counts as missing, so that no error reveals that it exists.
        """
        if len(relative) >= 1000 or not (self.any_file or _is_relative(relative)):
            return None
        starts = [os.path.dirname(request.asker)] if request.asker else []
        if self.any_file and request.is_path and not starts:
            starts = [os.curdir]
        roots = [os.path.realpath(root) for root in (request.root, *self.paths) if root]
        for start in starts + self.paths:
            with suppress(OSError, ValueError):
                if self.any_file:
                    path = os.path.join(start, os.path.expanduser(relative))
                    if self._is_file(path):
                        return self._read(path, os.path.normpath(path))
                    continue
                root = next((r for r in roots if _stays_under(r, start, relative)), None)
                written = os.path.join(start, relative)
                if root and self._is_file(written) and (path := os.path.realpath(written)).endswith(SUFFIX):
                    return self._read(path, os.path.relpath(path, root), request.root)
        return None

    def _is_file(self, path: str) -> bool:
        return os.path.isfile(path) or (bool(self.unsaved) and os.path.realpath(path) in self.unsaved)

    def _read(self, path: str, name: str, root: str | None = None) -> RulesetText:
        real = os.path.realpath(path)
        text = self.unsaved[real] if real in self.unsaved else read_text(path, name, self.limits)
        if len(text) > self.limits.file:
            raise exceeded(self.limits, "file")
        return RulesetText(text, name, real, root)


def _is_relative(path: str) -> bool:
    """Whether the path is relative, judged by its spelling alone.

    The file system is not asked, since on Windows merely testing `//host/x` contacts that host.
    """
    return not path.startswith("/") and not any(ntpath.splitdrive(part)[0] for part in path.split("/"))


def _stays_under(root: str, start: str, relative: str) -> bool:
    """Whether the path `relative`, followed from `start`, stays under `root` at every step.

    A path that left by `..` and came back would reveal the names of the folders outside `root`.
    """
    place = os.path.realpath(start)
    for part in relative.split("/"):
        place = os.path.realpath(os.path.join(place, part))
        if place != root and not place.startswith(os.path.join(root, "")):
            return False
    return True


def check_alone(text: str, limits: Limits) -> Module:
    """Checks a program without any host's functions, search paths or loader."""
    environment = Environment(limits)
    return Compilation(environment).check(environment.parse(environment.source_of(text)))


def _compiles(text: str) -> bool:
    """Whether a program is valid, ignoring unknown names, which its user may have defined."""
    environment = Environment(Limits())
    try:
        Compilation(environment).check(parse(Source(text), environment.limits))
    except DiceError as error:
        return error.code in ("unknown_name", "not_found")
    return True


@cache
def _check_shipped(found: RulesetText) -> Module:
    """Checks a shipped ruleset once for all engines, since no engine's settings change its meaning."""
    with in_edition(LATEST_EDITION):
        return Compilation(Environment(Limits())).check_file(found)


class Compilation:
    """The checking of one program and its rulesets. It asks for each ruleset only once."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.size = 0  # the size of the rulesets that had to be checked, as `Cache` counts it
        self._found: Sources = {}
        self._done: dict[RulesetText, Module] = {}
        self._open: list[RulesetText] = []
        self._loaded = 0

    def find(self, request: Request) -> RulesetText | None:
        if request not in self._found:
            found = self._found[request] = self.environment.find(request)
            if found and not found.path and not found.shipped:
                self._loaded += len(found.text) + 100
                if self._loaded > _LOADED_TEXTS * (self.environment.limits.source + 1000):
                    raise exceeded(self.environment.limits, "source").add_hint(
                        "The rulesets that it uses count too."
                    )
        return self._found[request]

    def unchanged(self, sources: Sources) -> bool:
        try:
            return all(self.find(request) == found for request, found in sources.items())
        except DiceError:
            self._found.clear()  # the caller checks again, which raises the error with its place
            self._loaded = 0
            return False

    def ruleset(self, found: RulesetText) -> Module:
        """The checked ruleset. The engine's cache supplies it, unless a file that it uses has changed."""
        if found.shipped:
            return _check_shipped(found)
        if found not in self._done:
            module = self.environment.checked.get(found)
            if module is None or not self.unchanged(module.home.sources):
                module = self.check_file(found)
                # A file counts as a tenth of its length, so that a host's large file stays in the cache.
                size = len(found.text) // (10 if found.path else 1)
                self.size += size
                self.environment.checked.put(found, module, size)
            self._done[found] = module
        return self._done[found]

    def check_file(self, found: RulesetText, outer: Sequence[Module] = ()) -> Module:
        for place, other in enumerate(self._open):
            if (other.path or other.name) == (found.path or found.name):
                circle = " uses ".join(quote(str(file.name)) for file in [*self._open[place:], found])
                raise CheckError(f"These rulesets use each other in a circle: {circle}.")
        if len(self._open) > self.environment.limits.depth:
            raise exceeded(self.environment.limits, "depth")
        self._open.append(found)
        try:
            return self.check(self.environment.parse(found.source()), outer, as_file=True)
        finally:
            self._open.pop()

    def check(
        self,
        script: nodes.Script,
        outer: Sequence[Module] = (),
        predefined: Mapping[str, Predefined] = {},
        as_file: bool = False,
        errors: list[DiceError] | None = None,
    ) -> Module:
        imports = Imports(self)
        module = check(FileScope(script, imports, outer, predefined, errors), as_file=as_file)
        module.home = Home(imports.limits, imports.sources, imports.functions)
        return module


class Imports:
    """Resolves the `use`s of one program or file for the checker, and records their `sources`."""

    def __init__(self, compilation: Compilation) -> None:
        self.compilation = compilation
        self.limits, self.functions = compilation.environment.limits, compilation.environment.functions
        self.sources: Sources = {}
        self._used: dict[Request, Module | None] = {}

    def use(self, target: str, is_path: bool, span: Span) -> Module | None:
        request = Request(target, is_path, span.source.path, span.source.root)
        if request not in self._used:
            try:
                found = self.sources[request] = self.compilation.find(request)
                module = self._used[request] = self.compilation.ruleset(found) if found else None
            except DiceError as error:
                error.used_at = span
                raise error.at(span) from error.__cause__
            self.sources.update(module.home.sources if module else {})
        return self._used[request]

    def ruleset_names(self) -> Iterable[str]:
        return self.compilation.environment.names()


class Layer:
    """A ruleset as it was when it was loaded, and the layers `below` it, whose names it sees.

    A layer is pickled together with all that it needs, so a program may use the layers of several engines.
    """

    def __init__(self, compilation: Compilation, found: RulesetText, below: Sequence["Layer"] = ()) -> None:
        self.environment, self.found, self.below = compilation.environment, found, tuple(below)
        if below:
            self.module = compilation.check_file(found, modules_of(below))
            self.module.home = self.module.home._replace(layers=self.below)
        else:
            self.module = compilation.ruleset(found)
        self._implied = in_order(below)

    def texts(self) -> list[RulesetText]:
        return [layer.found for layer in in_order([self])]

    def __reduce__(self) -> tuple[Any, ...]:
        portable = self.environment.portable(self.module.home.sources, [self.found.text])
        return Layer, (portable, self.found, self.below)


def in_order(layers: Sequence[Layer]) -> list[Layer]:
    """The order in which names are looked up: these layers from last to first, then those below them."""
    named = layers[::-1]
    return list(dict.fromkeys([*named, *(each for layer in named for each in layer._implied)]))


def modules_of(layers: Sequence[Layer]) -> Sequence[Module]:
    return [layer.module for layer in in_order(layers)] if layers else ()


_DEFINITION = re.compile(r"^(?:(?:rule|let|input) +(\w+)|use\b|example\b)", re.MULTILINE | re.IGNORECASE)


def _is_ruleset(script: nodes.Script) -> bool:
    """Whether to check the file as a ruleset, whose `let`s must be constants.

    A file that ends in an expression may be meant for rolling, so its `let`s are allowed to roll.
    """
    return not script.statements or isinstance(script.statements[-1], nodes.STATEMENTS)


def check_as_written(environment: Environment, found: RulesetText) -> Module:
    if found.shipped:
        return Compilation(environment).ruleset(found)
    script = environment.parse(found.source())
    return Compilation(environment).check(script, as_file=_is_ruleset(script))


class Diagnosis(NamedTuple):
    """Every error and warning in a file, in order; and as much of the file as could be parsed and checked."""

    faults: tuple[DiceError | DiceWarning, ...]
    script: nodes.Script | None
    module: Module | None


def diagnose(environment: Environment, found: RulesetText, outer: Sequence[Module] = ()) -> Diagnosis:
    errors: list[DiceError] = []
    script, lost = _parse_what_can_be(environment, found, errors)
    warnings: list[DiceWarning] = []
    module = None
    if script is not None:
        try:
            as_file = _is_ruleset(script) and not errors
            module = Compilation(environment).check(script, outer, as_file=as_file, errors=errors)
            warnings += module.warnings.values()
            lost |= {node.name for node in script.statements if type(node) is nodes.Use} - module.uses.keys()
        except DiceError as error:
            errors.append(error)
    # A definition that could not be read is reported once, not again at each of its uses.
    errors = [e for e in errors if not (e.code == "unknown_name" and e.span and e.span.text in lost)]
    faults: list[DiceError | DiceWarning] = [*errors, *warnings]
    unique = {(fault.file, fault.line, fault.column, fault.message): fault for fault in faults}.values()
    faults = sorted(unique, key=lambda fault: (fault.file != found.name, fault.line, fault.column))
    return Diagnosis(tuple(faults), script, module)


def _parse_what_can_be(
    environment: Environment, found: RulesetText, errors: list[DiceError]
) -> tuple[nodes.Script | None, set[str]]:
    """Parses a file, skipping the definitions that have syntax errors. Also returns the skipped names."""
    source = found.source()
    lost: set[str] = set()
    while len(errors) < _MOST_SYNTAX_ERRORS:
        try:
            return environment.parse(source), lost
        except DiceError as error:
            errors.append(error)
            if not isinstance(error, ParseError) or error.span is None:
                break
            text, fault = source.text, error.span.start
        starts = [0, *(opening.start() for opening in _DEFINITION.finditer(text)), len(text)]
        parts = [(start, end) for start, end in pairwise(starts) if text[start:end].strip()]
        if not parts:
            break
        # An error at a definition's first word belongs to the unfinished definition before it.
        start, end = max([part for part in parts if part[0] < fault], default=parts[0])
        opening = _DEFINITION.match(text, start)
        lost.add(opening[1] if opening else "")
        blanked = text[:start] + re.sub(r"[^\n]", " ", text[start:end]) + text[end:]
        source = found._replace(text=blanked).source()
    return None, lost
