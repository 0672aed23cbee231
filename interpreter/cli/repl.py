"""The REPL: groups typed or piped lines into entries, and runs each entry in one session.

An entry is either statements or a `:command`. The commands are the functions marked `@_command`.
"""

import codecs
import os
import re
import select
import shlex
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from fractions import Fraction
from functools import partial
from itertools import chain
from random import Random
from typing import Any, NamedTuple

import attrs

from .. import DiceError, Program, Reply, Result, RollError, Session, Style, escaping
from ..api.variables import overridden
from ..errors import CheckError, did_you_mean, quote
from ..files import decode, read_text
from ..help import HelpWriter
from ..host_values import generator_for
from ..syntax import nodes
from ..syntax.highlight import tokenise
from ..syntax.nodes import free_paths, names_in
from ..syntax.parser import CLOSERS, CONTINUATION, NEEDS_MORE, OPENERS
from ..syntax.vocabulary import fold
from ..values import literal
from . import console, settings
from .asking import Asker
from .console import UsageError
from .settings import parse_faces, parse_seed, split_setting
from .variables import given_variables, typed_values, warn_overridden

_STDIN = "<stdin>"
_LINE_END = re.compile(rb"\r\n|\n|\r(?=.)", re.DOTALL)
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_STARTS_ENTRY = re.compile(r"rule\s+\w+\s*[=({]|(example|use|input)\s+[\w\"]|\s*:[a-z]", re.IGNORECASE)
_REMEDIES = ("`:set {}=3` gives it a value.", "To raise the limit, start with `--limit {}=N`.")


class Quit(Exception):
    """The user has asked to leave."""


class Shell:
    """Runs entries in a session, and prints their results. With `best`, each choice takes its best option."""

    def __init__(self, session: Session, json: bool = False, best: bool = False) -> None:
        self.session, self.json, self.best = session, json, best
        self.interactive = False  # an interactive shell uses colour, and confirms entries without a result
        self.failed = False
        self.rng: Random | None = None
        self.dice: list[int | Fraction] | None = None
        self.last_roll: Result | None = None
        # The edits that `:edit` refused, by the source of the definition that was edited.
        self.drafts: dict[str, str] = {}
        self._has_forward_references = False  # whether a rule was kept that names something undefined

    def apply_options(self, args: Namespace) -> None:
        """Takes the variables, the seed and the dice from the command line."""
        session = self.session
        typed = typed_values(session.compile, args.limits)
        session.variables |= given_variables(args, typed)
        for name, _ in map(split_setting, args.set):
            if session.overrides(name):
                raise overridden(name, session.definition(name))
        self.warn_of_overriding(session.variables)
        self.rng, self.dice = args.rng, args.dice

    def run_piped(self) -> int:
        """Runs the entries of standard input, and returns the exit status."""
        longest = 4 * self.session.engine.limits.source + 4  # in bytes
        entries = _Entries(self.session, _piped_lines(longest), _has_piped_input) if sys.stdin else ()
        with suppress(Quit):
            for number, text in entries:
                data = text.encode(errors="surrogateescape")
                try:
                    # A line that was cut may end inside a character. It is refused for its length instead.
                    is_cut = len(data) >= longest
                    text = data.decode(errors="replace") if is_cut else decode(data, _STDIN, number)
                except DiceError as error:
                    self.report(error)
                else:
                    self.enter(text, _STDIN, number)
                sys.stdout.flush()
        for fault in self.session.check() if self._has_forward_references else ():
            self.report(fault)
        return int(self.failed)

    def run_prompt(self, read: Callable[[], str]) -> int:
        """Runs each text that `read` gives until the user leaves, and returns the exit status."""
        self.interactive = True
        while True:
            try:
                self.enter_typed(read())
            except KeyboardInterrupt:
                print("\nstopped")
            except UnicodeDecodeError:
                console.complain("error: that line is not in the terminal's encoding.")
            except (EOFError, Quit):
                return 0

    def read_plainly(self) -> str:
        """Prompts for an entry at a terminal that cannot move its cursor."""
        try:
            text = input("dice> ")
            while self.wants_more(text):
                text += "\n" + input("  ... ")
        except EOFError:
            print()  # so that the system shell's prompt starts on a new line
            raise
        return text

    def wants_more(self, text: str) -> bool:
        """Whether the entry goes on. An empty line always ends it, but inside braces that takes two."""
        ending = "\n\n" if text.count("{") > text.count("}") else "\n"
        if text.lstrip().startswith(":") or text.endswith(ending):
            return False
        # An `else` can be added only if the text ends in an `if` that has none.
        takes_else = _parsed(self.session, f"{text}\nelse 0") is not None
        return (takes_else or self.session.is_unfinished(text)) and not _command_meant(self.session, text)

    def enter_typed(self, text: str) -> None:
        """Runs a text from the prompt, which may have many lines if it was pasted.

        The text is one entry if it parses, so that rules may come in any order. But rules see an assignment
        only from the next entry on, so the text is split if it assigns a name that a rule reads.
        """
        session = self.session
        if script := _parsed(session, text):
            assigned, known = nodes.assigned_names(script), map(session.definition, session.rules())
            rules = [node for node in (*script.statements, *known) if isinstance(node, nodes.Rule)]
            if not (assigned and assigned & names_in(rules)):
                self.enter(text)
                return
        for number, entry in list(_Entries(session, iter([text.split("\n")]), lambda: True)):
            self.enter(entry, None, number)

    def enter(self, text: str, name: str | None = None, first_line: int = 1) -> None:
        """Runs one entry. An error is reported and changes nothing; only `Quit` and Ctrl-C are raised."""
        try:
            if text.lstrip().startswith(":"):
                _run_command(self, text.strip())
            else:
                self.run_statements(text, name, first_line)
        except DiceError as error:
            if meant := _command_meant(self.session, text):
                error.code, error.hint = "syntax", None  # so that no other remedy is offered
                error.add_hint(f"A command starts with a colon: `{meant}`.")
            self.report(error)
        except UsageError as error:
            self.failed = True
            console.note(f"error: {error}")

    def run_statements(self, text: str, name: str | None = None, first_line: int = 1) -> None:
        asker = Asker(self.best) if console.may_ask(self.json, self.best, self.dice) else None
        rng, rng_before = self.rng if self.dice is None else None, copy(self.rng)
        try:
            reply = self.session.run(
                text, name=name, first_line=first_line, rng=rng, dice=self.dice, ask=asker
            )
        except KeyboardInterrupt:
            self.rng = rng_before
            raise
        except RollError:
            self.dice = None  # the faces may be what was wrong
            raise
        result = reply.result
        self.last_roll = result or self.last_roll
        if result and result.faces:
            self.dice = None
        console.warn(reply.warnings)
        self.warn_of_overriding(reply.defined)
        if reply.waiting:
            self._has_forward_references = True
            if self.interactive:
                console.complain(str(reply.waiting).replace(": error: ", ": warning: ", 1))
                console.complain("It is kept, and will work once that is defined.")
        shows_more = reply.has_value or reply.assigned or (result and result.said)
        if result is None or (len(reply.defined) > 1 and not shows_more and not result.faces):
            if reply.defined:
                self.confirm(f"defined {', '.join(reply.defined)}")
        elif self.json and shows_more:
            console.print_json(result.to_dict())
        elif self.interactive or shows_more:
            print(asker.summary(result) if asker else result.render(self.style()))
            if result.said and not reply.has_value:  # a said line has replaced the assigned values
                for place, value in reply.assigned.items():
                    print(escaping.plain(f"{place} = {_brief(value)}"))

    def warn_of_loading(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            console.warn(reply.warnings)
            self.warn_of_overriding(reply.defined)
            if reply.replaced:
                console.note(f"note: the file replaces your {', '.join(map(quote, reply.replaced))}.")

    def report(self, error: DiceError) -> None:
        self.failed = True
        console.report(error, _REMEDIES, as_json=self.json, colour=self.interactive)

    def style(self) -> Style:
        return console.style() if self.interactive else "text"

    def confirm(self, text: str) -> None:
        if self.interactive:
            print(escaping.plain(text))

    def warn_of_overriding(self, names: Iterable[str]) -> None:
        """Warns if a definition hides a variable that has one of these names."""
        for name in names:
            if name in self.session.variables and self.session.overrides(name):
                warn_overridden(name, self.session.definition(name))


def _piped_lines(longest: int) -> Iterator[list[str]]:
    """The lines of standard input, in batches as they arrive, so that a client can wait for each answer.

    A line is cut after `longest` bytes. Bytes that are not UTF-8 are kept as surrogates.
    """
    chunks = iter(lambda: os.read(sys.stdin.fileno(), 1 << 16), b"")
    first, pending = next(chunks, b""), b""
    if first.startswith(_UTF16_MARKS):
        first = decode(first + b"".join(chunks), _STDIN).encode()
    for chunk in chain([first], chunks):
        *lines, pending = _LINE_END.split(pending + chunk)
        pending = pending[:longest]
        yield [line.decode("utf-8-sig", "surrogateescape") for line in lines]
    yield [pending.removesuffix(b"\r").decode("utf-8-sig", "surrogateescape")]


def _has_piped_input() -> bool:
    try:
        return bool(select.select([sys.stdin], [], [], 0.05)[0])
    except (OSError, ValueError):  # on Windows, `select` does not work on a pipe
        return True


def _parsed(session: Session, text: str) -> nodes.Script | None:
    with suppress(DiceError):
        return session.engine.parse(text)
    return None


def _bracket_balance(line: str) -> int:
    return sum((token.type in OPENERS) - (token.type in CLOSERS) for token in tokenise(line))


def _is_blank_or_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


class _Entries:
    """Groups lines into entries. `has_more` says whether another batch can be read without waiting."""

    def __init__(self, session: Session, batches: Iterator[list[str]], has_more: Callable[[], bool]) -> None:
        self._session, self._batches, self._has_more = session, batches, has_more
        self._ahead: deque[str] = deque()

    def _peek(self, place: int = 0) -> str | None:
        while len(self._ahead) <= place and (batch := next(self._batches, None)) is not None:
            self._ahead += batch
        return self._ahead[place] if place < len(self._ahead) else None

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each entry, with the number of its first line."""
        number = 1
        while self._peek() is not None:
            taken = self._entry()
            yield number, "\n".join(taken)
            number += len(taken)

    def _entry(self) -> list[str]:
        """Takes lines for as long as the entry is unfinished, or the next line continues it."""
        taken = [self._ahead.popleft()]
        if taken[0].lstrip().startswith(":"):
            return taken
        depth, length = _bracket_balance(taken[0]), len(taken[0])
        while length <= self._session.engine.limits.source:
            unfinished = depth > 0 or self._is_unfinished(taken)
            after_blank = _is_blank_or_comment(taken[-1])
            if not unfinished and ((after_blank and len(taken) == 1) or not self._is_continued()):
                break
            if (line := self._peek()) is None:
                break
            # A definition or a command starts a new entry, but a definition stays with the doc above it.
            if _STARTS_ENTRY.match(line) and not (after_blank and depth <= 0 and not line.startswith(":")):
                break
            taken.append(self._ahead.popleft())
            depth, length = depth + _bracket_balance(line), length + len(line) + 1
        return self._cut_at_error(taken) if depth > 0 else taken

    def _is_unfinished(self, taken: list[str]) -> bool:
        # A long sum that spans many lines must not be parsed again at each line.
        if len(taken) > 20 and any(last.type in NEEDS_MORE for last in list(tokenise(taken[-1]))[-1:]):
            return True
        return self._session.is_unfinished("\n".join(taken))

    def _is_continued(self) -> bool:
        """Whether the next line of code starts with a token that continues the line before it."""
        place = 0
        while place < len(self._ahead) or self._has_more():
            line = self._peek(place)
            if line is None or not _is_blank_or_comment(line):
                return line is not None and bool(CONTINUATION.match(fold(line).lstrip()))
            place += 1
        return False

    def _cut_at_error(self, taken: list[str]) -> list[str]:
        """Puts back the lines after a syntax error, so that an unclosed bracket does not swallow them."""
        try:
            self._session.engine.parse("\n".join(taken))
        except DiceError as error:
            last = len(taken) if "{" in taken[0] else max(error.line - 1, 1)
            self._ahead.extendleft(reversed(taken[last:]))
            return taken[:last]
        return taken


_Action = Callable[[Shell, str], None]


class Command(NamedTuple):
    usage: str
    doc: str
    action: _Action


COMMANDS: dict[str, Command] = {}
_ALIASES = {":q": ":quit", ":exit": ":quit", ":h": ":help", ":?": ":help"}
# A command as other prompts spell it: `help x`, `/help x`, `help(x)`, `dicelang help x`.
_WITHOUT_COLON = re.compile(r"(?:dicelang\s+)?(?:--?|[/\\.!])?(\w+|\?)(?:\((.*)\)|\s+(.*))?", re.DOTALL)
# A word that is followed by an operator is not a command.
_OPERATOR = re.compile(r"(?:[-+/]|vs|and|or)\s|[*=<>]|[-+]=")


def _command(usage: str, doc: str) -> Callable[[_Action], None]:
    """Registers a command. In `usage`, an optional argument is in brackets."""
    return lambda action: COMMANDS.update({usage.split()[0]: Command(usage, doc, action)})


def _run_command(shell: Shell, line: str) -> None:
    word, *rest = line.split(None, 1)
    word = _ALIASES.get(word.lower(), word.lower())
    if word not in COMMANDS:
        hint = did_you_mean(word, COMMANDS) or "`:help` lists them."
        raise UsageError(f"there is no command `{word}`. {hint}")
    usage, _, action = COMMANDS[word]
    takes = usage.partition(" ")[2]
    if (rest and not takes) or (takes and not rest and not takes.startswith("[")):
        raise UsageError(f"this command is written `{usage}`")
    action(shell, "".join(rest))


def _command_meant(session: Session, text: str) -> str | None:
    """The command that the text would be with a colon, unless the user has defined its first word."""
    typed = _WITHOUT_COLON.fullmatch(text.strip())
    if not typed or typed[1] in (*session.variables, *session.inputs) or session.overrides(typed[1]):
        return None
    word, argument = f":{typed[1].lower()}", typed[2] or typed[3] or ""
    command = COMMANDS.get(_ALIASES.get(word, word))
    if command is None or _OPERATOR.match(argument):
        return None
    name, _, takes = command.usage.partition(" ")
    if argument:
        return f"{name} {argument}" if takes else None
    return name if takes.startswith("[") else command.usage


def _path(argument: str) -> str:
    return os.path.expanduser(argument[1:-1] if argument[0] == argument[-1] in "\"'" else argument)


@_command(":help [TOPIC]", "these commands; or a ruleset, rule, modifier or function")
def _help(shell: Shell, argument: str) -> None:
    asked, writer = COMMANDS.get(":" + argument.lstrip(":")), HelpWriter(shell.session, console.width())
    if argument and not asked:
        print(writer.topic(argument))
        return
    if not asked:
        print(writer.overview(":help") + "\n\nCommands:")
    for command in [asked] if asked else COMMANDS.values():
        print(f"  {command.usage:18}{command.doc}")
    if asked in (COMMANDS[":odds"], COMMANDS[":sim"]):
        from .odds import USAGE

        print(USAGE)


@_command(":explain", "the last roll again, with every call and `let`")
def _explain(shell: Shell, argument: str) -> None:
    if shell.last_roll is None:
        raise UsageError("nothing has been rolled yet")
    if shell.json:
        console.print_json(shell.last_roll.to_dict())
    else:
        print(shell.last_roll.render(shell.style(), view="steps"))


def _odds(shell: Shell, argument: str, simulate: bool = False) -> None:
    # Imported late, so that the first prompt does not wait for the odds engine.
    from .odds import OddsCommand, read_request

    session = shell.session
    args, programs = read_request(session, argument)
    args.json, args.simulate = shell.json, simulate
    args.seed = shell.rng.getrandbits(64) if shell.rng and simulate else None
    try:
        OddsCommand(args, programs, session.compile, session.variables, shell.style()).run()
    except DiceError as error:
        settings.advise_quotes(error, args)
        raise
    if args.plot:
        shell.confirm(f"The picture is in {args.plot}.")


_command(":odds TEXT", "its exact odds; `:help odds` tells how to compare, sweep and plot")(_odds)
_command(":sim TEXT", "its odds, estimated by rolling it many times")(partial(_odds, simulate=True))


def _brief(value: Any) -> str:
    if isinstance(value, Program):
        return f"{value} (rolled at each use)"
    try:
        return escaping.shorten(literal(value), 200)
    except (AttributeError, RecursionError):  # a `--vars` file may hold data that is not a dicelang value
        return "..."


@_command(":set NAME=VALUE", "give a variable a value; one with dice is rolled at each use")
def _set(shell: Shell, argument: str) -> None:
    name, text = split_setting(argument)
    session = shell.session
    # A `let` is no conflict, since `session.set` removes it.
    if name in session.rules() or name in session.uses:
        raise overridden(name, session.definition(name))
    for node in session.compile(text).script.statements:
        for read, *_ in free_paths(node):
            if read != "_" and read in session.lets:
                message = f"A variable cannot read {quote(read)}, since it would miss later assignments."
                hint = f"To follow it, write `rule {name} = {text.strip()}`. To keep this value, use `let`."
                raise CheckError(message, hint=hint, code="bad_variable")
    session.set(name, typed_values(session.compile, session.engine.limits).value(text.strip()))
    shell.confirm(f"{name} = {_brief(session.variables[name])}")


@_command(":vars", "list the variables, and what each `let` holds")
def _vars(shell: Shell, argument: str) -> None:
    session = shell.session
    lines = [f"{name} = {_brief(value)}" for name, value in session.variables.items()]
    lines += [f"input {name}" for name in session.inputs if name not in session.variables]
    lines += [f"let {name} = {_brief(value)}" for name, value in session.lets.items()]
    print("\n".join(map(escaping.plain, lines)) or "There are no variables yet.")


@_command(":rules", "list your rules")
def _rules(shell: Shell, argument: str) -> None:
    public = {name: rule for name, rule in shell.session.rules().items() if not name.startswith("_")}
    lines = HelpWriter(shell.session, console.width()).rule_list(public)
    lines += [escaping.plain(f"  use {name}") for name in shell.session.uses]
    print("\n".join(lines) or "There are no rules yet. Try `rule fireball = 8d6`.")


@_command(":show NAME", "the definition of a name; a `let` with its present value")
def _show(shell: Shell, argument: str) -> None:
    session = shell.session
    if argument in session.variables and not session.overrides(argument):
        source = f"{argument} = {_brief(session.variables[argument])}"
    else:
        source = session.source(argument)
    print("\n".join(map(escaping.plain, source.expandtabs(4).split("\n"))))


@_command(":edit [NAME]", "change a definition in $EDITOR; alone, your file of macros")
def _edit(shell: Shell, name: str) -> None:
    import tempfile

    session = shell.session
    if not name:
        path = _macros_path()
        _open_editor(path)
        if os.path.isfile(path):
            shell.warn_of_loading(session.reload(path))
            shell.confirm(f"reloaded {path}")
        return
    source = session.source(name) + "\n"
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "edit.dice")
        with open(path, "w", encoding="utf-8") as file:
            file.write(shell.drafts.get(source, source))
        _open_editor(path)
        text = shell.drafts[source] = read_text(path, path, session.engine.limits)
    if text.strip() in ("", source.strip()):
        shell.confirm("Nothing has changed.")
    else:
        try:
            shell.run_statements(text)
        except DiceError as error:
            raise error.add_hint(f"Nothing has changed. `:edit {name}` opens your text again.") from None
    del shell.drafts[source]


def _open_editor(path: str) -> None:
    import subprocess

    editor = os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    # If standard input is a pipe, the editor must not read the REPL's entries from it.
    keys = None if console.is_terminal(sys.stdin) else subprocess.DEVNULL
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        command = f'{editor} "{path}"' if os.name == "nt" else [*shlex.split(editor), path]
        status = subprocess.call(command, stdin=keys)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise UsageError(f"cannot run `{editor}`: {reason.lower()}. EDITOR names your editor.") from None
    if status:
        raise UsageError(f"`{editor}` ended with status {status}, so its text was not read")


def _macros_path() -> str:
    if path := settings.macros_path():
        return path
    raise UsageError("you have no configuration folder for macros. `:save rules.dice` writes to a file.")


@_command(":forget NAME", "remove it from this session; with `--saved` after it, from your macros too")
def _forget(shell: Shell, argument: str) -> None:
    session, (name, *options) = shell.session, argument.split()
    if options not in ([], ["--saved"]):
        raise UsageError("this command is written `:forget NAME` or `:forget NAME --saved`")
    if options:
        session.forget(name, _macros_path())
        shell.confirm(f"forgot {name}, and removed it from {_macros_path()}")
        return
    if name in session.variables and name not in session.inputs and not session.overrides(name):
        del session.variables[name]
    else:
        session.forget(name)
    shell.confirm(f"forgot {name}")
    if (path := settings.macros_path()) and name in session.saved_in(path):
        console.note(
            f"note: it stays in your macros for the next start. `:forget {name} --saved` removes it."
        )


@_command(":load FILE", "take in the definitions of a file or a ruleset")
def _load(shell: Shell, argument: str) -> None:
    path = _path(argument)
    is_bare_file = os.path.isfile(path) and "." not in path  # `load` would take it for a ruleset's name
    reply = shell.session.load(os.path.join(os.curdir, path) if is_bare_file else path)
    shell.warn_of_loading([reply])
    public = [name for name in reply.defined if not name.startswith("_")]
    shell.confirm(f"loaded {', '.join(public) or 'no definitions'}")


@_command(":reload", "read the loaded files again")
def _reload(shell: Shell, argument: str) -> None:
    replies = shell.session.reload()
    shell.warn_of_loading(replies)
    shell.confirm(f"reloaded {console.counted(len(replies), 'file')}")


@_command(":save [FILE]", "write your definitions to a file, or to your macros")
def _save(shell: Shell, argument: str) -> None:
    path = _path(argument) if argument else _macros_path()
    path = path if "." in os.path.basename(path) or os.path.exists(path) else f"{path}.dice"
    saved = shell.session.save(path)
    for error in saved.errors:
        shell.report(error)
    written = [*saved.names, console.counted(saved.examples, "example")] if saved.examples else saved.names
    if written or not saved.errors:
        shell.confirm(f"saved {', '.join(written)} to {path}" if written else "There is nothing new to save.")
    for loaded in () if argument else shell.session.files:
        if os.path.realpath(loaded) != os.path.realpath(path):
            shell.confirm(f"The next session needs `:load {loaded}` again for that file's own names.")


@_command(":test [FILE]", "run the examples that were typed or loaded, or those of a file")
def _test(shell: Shell, argument: str) -> None:
    results = shell.session.engine.test(_path(argument)) if argument else shell.session.test()
    shell.failed |= console.report_examples(argument or "here", results) > 0


@_command(":seed [N]", "make the rolls from here on repeatable; alone, random again")
def _seed(shell: Shell, argument: str) -> None:
    shell.rng = generator_for(parse_seed(argument)) if argument else None
    shell.confirm(f"The seed is {argument}." if argument else "Rolls are random again.")


@_command(":dice [10,5,4]", "the faces of physical dice, for the next roll, which asks for any more")
def _dice(shell: Shell, argument: str) -> None:
    shell.dice = parse_faces(argument) or None
    shell.confirm(f"The next roll uses {literal(shell.dice)}." if shell.dice else "The next roll is random.")


def _tree(node: Any, title: str = "", depth: int = 0) -> Iterator[str]:
    """The lines of a syntax tree: a node with its plain fields, and then its children, indented."""
    plain, parts = [], []
    for field in attrs.fields(type(node))[1:]:
        value = getattr(node, field.name)
        members = value if type(value) is tuple else (value,)
        if any(attrs.has(type(member)) for member in members):
            parts += [(field.name, member) for member in members]
        elif value not in (None, "", ()) and (value is not False or field.name == "value"):
            plain.append(f"{field.name}={literal(value)}")
    yield f"{'  ' * depth}{title}{type(node).__name__}" + (f"({', '.join(plain)})" if plain else "")
    for name, part in parts:
        if attrs.has(type(part)):
            yield from _tree(part, f"{name}: ", depth + 1)
        else:
            yield f"{'  ' * (depth + 1)}{name}: {literal(part)}"


@_command(":ast TEXT", "how the text is read")
def _ast(shell: Shell, argument: str) -> None:
    for statement in shell.session.engine.parse(argument).statements:
        print("\n".join(map(escaping.plain, _tree(statement))))


@_command(":quit", "leave, as Ctrl-D does")
def _quit(shell: Shell, argument: str) -> None:
    raise Quit
