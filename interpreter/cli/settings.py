"""Reads a command's settings: its options, the search path and the macros."""

import argparse
import math
import os
import re
import unicodedata
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, NoReturn

import attrs

from .. import DiceError, Engine, Limits, Program, __version__
from ..dialects import DIALECTS
from ..escaping import shorten
from ..files import user_folder
from ..host_values import generator_for
from . import console
from .console import UsageError

if TYPE_CHECKING:
    from .. import Session

_USAGE = """dicelang [options] TEXT...              roll
       dicelang odds [options] TEXT...         the exact odds of each text
       dicelang test [FILE|FOLDER|RULESET]...  run examples
       dicelang check FILE...                  find faults without rolling
       dicelang fmt [--check] FILE|FOLDER...   lay files out in the standard way
       dicelang help [TOPIC]                   rulesets, rules, modifiers, functions
       dicelang web [--port N] [--no-open]     a playground in your browser
       dicelang lsp                            a language server for your editor
       dicelang serve [--workers N]            JSON-RPC on standard input and output
       dicelang                                the REPL"""
_EXAMPLES = """examples:
  dicelang "roll 7k3 explode 10 vs 20"
  dicelang "2d6+skill worst_of(3) >= 18" --set skill=12
  dicelang "seventh_sea.contested(3, 5)" --dice 5,2,10,9,5,5,3,6,8
  dicelang odds "4d6kh3" "3d6" --plot stats.svg
  dicelang odds "scion.action(n, 3)" --set n=1..5
  dicelang odds "dnd5e.attack(5, ac, 1d8, 3)" --field damage --sweep ac=10..22

Quote a text: a shell acts on > ! ( and *. Rulesets are found in DICELANG_PATH,
then in your configuration folder. Exit status: 0, 1 for a fault in a text or
a file, 2 for a wrong call."""

_COMMANDS = ("odds", "test", "check", "fmt", "help", "lsp", "serve", "web")
_VIEWS = ("brief", "explain", "quiet")
_CONFLICTS = [
    *[("json", other) for other in ("csv", *_VIEWS, "format")],
    *combinations(_VIEWS, 2),
    ("exact", "simulate"),
    ("exact", "rolls"),
    ("export", "port"),
    ("export", "no_open"),
]
_FACE = re.compile(r"[-+]?[0-9]{1,1000}(\.[0-9]{1,100}|/[1-9][0-9]{0,100})?")


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _number(pattern: str, convert: Callable[[str], Any], below: float, what: str, text: str) -> Any:
    if not re.fullmatch(pattern, text) or convert(text) >= below:
        raise argparse.ArgumentTypeError(f"`{text}` is not {what}")
    return convert(text)


_DECIMAL = r"[0-9]*\.?[0-9]+([eE]-[0-9]{1,3})?"
_count = partial(_number, r"(?!.*__)0*[1-9][0-9_]{0,17}(?<!_)", int, math.inf, "a whole number, 1 or more")
_workers = partial(_number, r"[1-9][0-9]?", int, 65, "a number from 1 to 64")
_port = partial(_number, r"[0-9]{1,5}", int, 65536, "a port, from 0 to 65535")
_tolerance = partial(_number, _DECIMAL, Fraction, 1, "a number from 0 to below 1, such as 1e-12")
_seconds = partial(_number, _DECIMAL, float, math.inf, "a number of seconds")


def _answers(text: str) -> list[int]:
    """Parses `2,1`, or `[2, 1]` as it is copied from JSON."""
    return [_count(word) for word in re.findall(r"[^\s,]+", text.strip("[] "))]


def parse_seed(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?[0-9]{1,1000}", text) else text


def parse_faces(text: str) -> list[int | Fraction]:
    faces: list[int | Fraction] = []
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip("[] ")
    for word in re.findall(r'[^\s,"]+', text):  # in JSON, a huge face is a string
        word += "1" if word in ("+", "-") else ""  # as on a Fate die
        if not _FACE.fullmatch(word):
            raise UsageError(f"dice are given as numbers, such as 10,5,4, and `{word}` is none")
        faces.append(int(word) if word.lstrip("+-").isdigit() else Fraction(word))
    return faces


def split_setting(setting: str) -> tuple[str, str]:
    name, equals, text = setting.partition("=")
    name = unicodedata.normalize("NFC", name.strip())
    is_name = all(map(str.isidentifier, name.split("|")))  # as in Roll20's `hp|max`
    if not equals or not is_name or not text.strip():
        raise UsageError(f"a variable is set as NAME=VALUE, such as skill=3, not `{setting}`")
    return name, text


def _parser() -> tuple[_ArgumentParser, dict[argparse.Action, str]]:
    """The parser, and a map from each option to the commands that take it. `""` means every command."""
    parser = _ArgumentParser(
        "dicelang",
        _USAGE,
        "Write a dice rule once: roll it with every die shown, get its exact odds, test it.",
        _EXAMPLES,
        # With a fixed width, argparse does not import `shutil`, which would slow every roll.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=80),
        allow_abbrev=False,
        add_help=False,
    )
    actions: dict[argparse.Action, str] = {}
    group: Any = parser
    commands = ""

    def add(*names: str, of: str = "", **settings: Any) -> None:
        actions[group.add_argument(*names, **settings)] = of or commands

    add("-h", "--help", action="help", help="show this help message and exit")
    add("--version", action="version", version=f"dicelang {__version__}")
    many: dict[str, Any] = {"action": "append", "default": []}
    commands = "roll odds repl"
    add("--set", metavar="NAME=VALUE", help="a variable; under odds, a range such as 1..5 is a sweep", **many)
    add("--vars", metavar="FILE.json", help="variables from a JSON object", **many)
    add("-f", "--file", help="stands before the text; alone, its closing expression is rolled", **many)
    notations = f"the texts' notation: {', '.join(DIALECTS)}"
    add("--dialect", of="roll odds serve", metavar="NAME", choices=DIALECTS, help=notations)
    add("--seed", type=parse_seed, help="makes the dice repeatable")
    add("--json", action="store_true", help="print one JSON object a line")
    commands = ""
    add("--limit", metavar="NAME=N", help=f"one of {', '.join(attrs.fields_dict(Limits))}", **many)
    add("--no-macros", action="store_true", help="do not read your macros.dice")
    group, commands = parser.add_argument_group("for rolls"), "roll repl"
    add("--dice", metavar="FACES", help="use these faces, such as 10,5,4; --seed rolls the rest")
    answers = "answer the first choices by place, such as 2,1"
    add("--choices", of="roll", metavar="ANSWERS", type=_answers, help=answers)
    add("--best", action="store_true", help="take the best option at a choice, without asking")
    commands = "roll"
    add("-n", "--times", metavar="N", type=_count, help="roll N times")
    add("--brief", action="store_true", help="show the roll on one line")
    add("--explain", action="store_true", help="show every throw, call and let")
    add("--quiet", action="store_true", help="show only what was said, and the verdict")
    add("--format", choices=("markdown", "html"), help="for a chat or a page, not a terminal")
    group, commands = parser.add_argument_group("for odds"), "odds"
    add("--given", metavar="CONDITION", help="only the outcomes where it holds, such as 'value > 6'", **many)
    add("--field", metavar="NAME", help="one field of a record")
    add("--sweep", metavar="NAME=VALUES", help="one figure at each value: ac=10..20, w=1d8,2d6", **many)
    add("--figure", metavar="NAME", help="a sweep's chance, mean, stdev or median")
    add("--csv", action="store_true", help="print a table for a spreadsheet")
    add("--plot", metavar="FILE", help="draw a chart in an .svg or .png file")
    add("--view", metavar="NAME", help="exactly or at-least; of a sweep, lines or heat-map")
    add("--title", metavar="TEXT", help="a heading for the chart")
    add("--exact", action="store_true", help="fail where exact odds are past the limit")
    add("--simulate", action="store_true", help="estimate by rolling")
    add("--rolls", metavar="N", type=_count, help="how many rolls an estimate takes")
    add("--tolerance", metavar="P", type=_tolerance, help="the most that may stay unresolved (1e-9)")
    add("--timeout", metavar="SECONDS", type=_seconds, help="estimate what is not exact by then")
    group, commands = parser.add_argument_group("for fmt"), "fmt"
    add("--check", action="store_true", help="write nothing, and exit with 1 if a file would change")
    add("--stdio", of="lsp", action="store_true", help=argparse.SUPPRESS)  # some editors always pass it
    group, commands = parser.add_argument_group("for serve"), "serve"
    add("--workers", metavar="N", type=_workers, help="work on N slow requests at once, while rolls go on")
    group, commands = parser.add_argument_group("for web"), "web"
    add("--port", metavar="N", type=_port, help="listen on this port; 0 takes any that is free")
    add("--no-open", action="store_true", help="print the address, and open no browser")
    add("--export", metavar="DIR", help="write the page as a static site, and do not serve it")
    add("--pyodide", metavar="PATH_OR_URL", help="the Pyodide that the static site runs on")
    return parser, actions


def _split(actions: Iterable[argparse.Action], arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Separates options from words. argparse would take `-1d4+2` for an option, and refuse `--dice -1,0`."""
    options: list[str] = []
    words: list[str] = []
    rest = iter(map(_as_utf8, arguments))
    for argument in rest:
        action = next((action for action in actions if argument in action.option_strings), None)
        if argument == "--":
            words += rest
        elif action and action.nargs != 0 and (value := next(rest, None)) is not None:
            options.append(f"{action.option_strings[-1]}={value}")
        elif action or re.fullmatch(r"--(?!d[0-9%])[a-zA-Z][-\w]*(=.*)?|-n=?[0-9]+", argument, re.DOTALL):
            options.append(argument)
        else:
            words.append(argument)
    return options, words


def _as_utf8(argument: str) -> str:
    """Decodes the bytes that Python leaves undecoded in an ASCII locale, unless they name a file."""
    if argument.isascii() or os.path.exists(argument):
        return argument
    return argument.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def _limits(settings: Sequence[str]) -> Limits:
    names, raised = attrs.fields_dict(Limits), {}
    for setting in settings:
        name, _, number = setting.partition("=")
        if name not in names or not re.fullmatch(r"[0-9]{1,18}", digits := re.sub("[_,]", "", number)):
            raise UsageError(f"--limit takes NAME=N, with one of {', '.join(names)}, not `{setting}`")
        raised[name] = int(digits)
    return Limits(**raised)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_arguments(arguments: Sequence[str]) -> Namespace:
    """Returns the options, and also the `command`, its `texts`, its `limits` and the seed's `rng`."""
    parser, actions = _parser()
    options, words = _split(actions, arguments)
    for flag, _, value in (option.partition("=") for option in options):
        if value == "--":  # argparse would turn it into an empty list
            raise UsageError(f"{flag} needs a value")
    args = parser.parse_args(options)
    given = {name for name, value in vars(args).items() if value not in (None, []) and value is not False}
    whole_files = [f"source={Limits().file}"] if words[:1] == ["web"] else []  # the page opens them as texts
    args.limits = _limits([*whole_files, *args.limit])
    if words and words[0] in _COMMANDS:
        args.command, args.texts = words[0], words[1:]
    else:
        args.command, args.texts = "roll" if words or args.file else "repl", words
    if args.command in ("lsp", "serve", "web") and args.texts:
        raise UsageError(f"`{args.command}` takes no text")
    taken = {action.dest for action, of in actions.items() if not of or args.command in of.split()}
    if stray := sorted(given - taken):
        use = {"roll": "a roll", "repl": "the REPL"}.get(args.command, f"`{args.command}`")
        raise UsageError(f"{_flag(stray[0])} is no option of {use}")
    for one, other in _CONFLICTS:
        if {one, other} <= given:
            raise UsageError(f"{_flag(one)} and {_flag(other)} cannot be given together")
    if args.pyodide is not None and args.export is None:
        raise UsageError("--pyodide is for a static site, so it needs --export")
    for name, what in (("dice", "faces"), ("choices", "answers")):
        if name in given and (args.times or 1) > 1:
            raise UsageError(f"--{name} gives the {what} of one roll, so it cannot be given with -n")
    args.dice = None if args.dice is None else parse_faces(args.dice)
    args.rng = None if args.seed is None else generator_for(args.seed)
    return args


def search_path() -> list[str]:
    return [folder for folder in os.environ.get("DICELANG_PATH", "").split(os.pathsep) if folder]


def make_engine(limits: Limits) -> Engine:
    return Engine(limits=limits, paths=filter(None, [*search_path(), user_folder("config")]), any_file=True)


def macros_path() -> str | None:
    folder = user_folder("config")
    return folder and os.path.join(folder, "macros.dice")


def _load_macros(args: Namespace, load: Callable[[str], Any]) -> Any:
    """Calls `load` on the macros file. Returns `None` if macros are turned off, missing or broken."""
    path = None if args.no_macros else macros_path()
    try:
        return load(path) if path and os.path.isfile(path) else None
    except DiceError as error:
        console.complain(f"warning: your macros were not loaded.\n{console.with_remedy(error)}")
        return None


def compiler_for(args: Namespace) -> Callable[..., Program]:
    """A function that compiles a program, which sees the macros and the definitions of each `--file`."""
    engine = make_engine(args.limits)
    macros = _load_macros(args, engine.load)
    return partial((engine if macros is None else macros).compile, files=args.file)


def open_session(args: Namespace) -> "Session":
    from .. import Session

    session = Session(make_engine(args.limits))
    _load_macros(args, session.load)
    return session


def advise_quotes(error: DiceError, args: Namespace) -> None:
    """Adds a hint if a value was read as a missing variable, since the shell may have removed its quotes."""
    for option, settings in (("--set", args.set), ("--sweep", args.sweep)):
        for name, _, text in (setting.partition("=") for setting in settings):
            words = [word.strip() for word in unicodedata.normalize("NFC", text).split(",")]
            if error.code == "missing_variable" and error.variable in words:
                quoted = ",".join(f'"{word}"' if word.isidentifier() else word for word in words)
                error.add_hint(f"A text needs quotes: `{option} '{name}={shorten(quoted, 100)}'`.")
