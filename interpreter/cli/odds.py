"""`dicelang odds` and the REPL's `:odds`: finds the odds of programs, prints them, and plots them.

The output has one of two forms: whole odds side by side, or a sweep's table with one figure in each cell.
"""

import io
import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import chdir, suppress
from importlib import import_module
from typing import Any, TypeVar

from .. import DiceError, ParseError, Program, Session, Style, Sweep, escaping
from ..api.sweep import Grid
from ..deadline import time_limit
from ..errors import did_you_mean
from ..host_values import to_json
from ..limits import OddsOptions, steps_for_estimate
from ..render import tables
from ..render.rows import FIGURES, ODDS_VIEWS, SWEEP_VIEWS, Series, SweepTable, caption, caveats, subject
from . import console, settings
from .console import UsageError
from .variables import read_variables

_ESTIMATE_NOTE = "note: the exact odds are past the `odds` limit{}, so this is an estimate by simulation."
# `:help odds` shows this, and `:odds` takes only the options that it lists.
USAGE = """
  Texts with | between them are compared. Options follow the texts:
    --sweep ac=10..22   one figure at each value, such as 10,15,20 or 1d8,2d6
    --figure NAME       a sweep's chance, mean, stdev or median
    --given CONDITION   only the outcomes where it holds; it sees `value` and fields
    --field NAME        one field of a record
    --timeout SECONDS   estimate what is not exact by then
    --plot FILE         a picture, in an .svg or .png file
    --view NAME         exactly or at-least; of a sweep, lines or heat-map
    --title TEXT        a heading
  As in  :odds 1d20 + 5 vs ac | 2d20kh1 + 3 vs ac --sweep ac=10..20"""
_OPTIONS = re.findall(r"^ +--(\w+)", USAGE, re.MULTILINE)
_OPTION_MARK = r"(?<!\S)--(?=[a-z]{3})"
_QUOTED = r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'"""
_Programs = Sequence[tuple[str, Program]]
_T = TypeVar("_T")


class OddsCommand:
    """One request for odds. `programs` pairs each program with its text, and `args` holds the options.

    `compile` compiles the values in the options. A variable in the options overrides one in `known`.
    """

    def __init__(
        self,
        args: Namespace,
        programs: _Programs,
        compile: Callable[[str], Program],
        known: Mapping[str, Any],
        style: Style,
    ) -> None:
        variables, sweeps = read_variables(args, compile, [each for _, each in programs], known)
        self._args, self._options, self._is_data = args, _odds_options(args), args.json or args.csv
        self._has_figures = bool(sweeps) and args.view not in ODDS_VIEWS
        self._is_crowded = len(programs) + len(sweeps) > 2  # too many whole odds to read side by side
        _check_options(args, bool(sweeps))
        labelled = [(" ".join(text.split()), program) for text, program in programs]
        self._grid = Grid(labelled, sweeps, variables, self._options)
        self._warnings = tuple(warning for _, program in programs for warning in program.warnings)
        # A chart in colour draws its bars in Unicode.
        self._style: Style = style if "utf" in (sys.stdout.encoding or "").lower() else "text"
        self._has_noted_estimate = False

    def run(self) -> None:
        """Prints a sweep's table if the options call for one and the odds allow it, or else whole odds."""
        args = self._args
        # Import before computing the odds, so that an error is reported at once.
        plotter = _import_plotter(args.plot) if args.plot else None
        console.warn(self._warnings)
        suits_figures = not self._is_data and (self._is_crowded or args.view in SWEEP_VIEWS)
        wants_figures = self._has_figures and (args.sweep or args.figure or suits_figures)
        table = self._solve(self._table, figures_only=True) if wants_figures else None
        columns = [] if table else self._solve(list[Series], figures_only=False)
        if args.title is not None and not self._is_data:
            print(escaping.plain(args.title))
        if table:
            self._print_figures(table)
        else:
            table = self._table(columns) if self._has_figures else None
            self._print_odds(columns, table)
        if plotter:
            self._plot(plotter, columns, table)

    def _solve(self, gather: Callable[[Iterable[Series]], _T], figures_only: bool) -> _T:
        """Passes the odds of every cell to `gather`, and shows the progress meanwhile."""
        grid, timeout = self._grid, self._args.timeout
        bar = console.ProgressBar(grid.size)

        def working(done: int, total: int | None) -> None:
            share = done / (total or self._args.limits.odds or 1)
            bar.show(grid.done, "exact odds, share of the limit used", min(share, 1))

        def rolling(done: int, total: int | None) -> None:
            if self._options.exact and not self._has_noted_estimate:
                bar.clear()
                console.note(_ESTIMATE_NOTE.format(" or the timeout" if timeout else ""))
                self._has_noted_estimate = True
            bar.show(grid.done, "simulating", done / (total or 1))

        try:
            with time_limit(timeout):
                return gather(grid.columns(figures_only, working, rolling))
        finally:
            bar.clear()

    def _table(self, columns: Iterable[Series]) -> SweepTable | None:
        """Returns `None` if the columns have no figure in common, and whole odds can be shown instead."""
        args = self._args
        try:
            return self._grid.table(columns, args.figure)
        except DiceError as error:
            too_many = args.sweep and (self._is_data or self._is_crowded)
            if error.code != "wrong_kind" or args.figure or args.view in SWEEP_VIEWS or too_many:
                raise
            return None

    def _print_figures(self, table: SweepTable) -> None:
        if self._args.json:
            console.print_json(Sweep(table, self._warnings).to_dict())
        elif self._args.csv:
            _print_csv(tables.figure_rows(table), table.caveats(mark="the heading"))
        else:
            print(tables.render_sweep(table, "text", console.width()))

    def _print_odds(self, columns: list[Any], table: SweepTable | None) -> None:
        if self._args.json:
            for text, swept, odds in columns:
                about = {"text": text, "variables": swept} if len(columns) > 1 else {}
                console.print_json(odds.to_dict() | to_json(about))
            return
        if self._args.csv:
            rows = tables.grid_rows(table) if table and len(table.axes) == 2 else tables.odds_rows(columns)
            _print_csv(rows, caveats(columns))
            return
        (text, swept, odds), at_least = columns[0], self._args.view == "at-least"
        # In the REPL, the text is already on the line above.
        text = "" if self._args.command == "repl" else text
        if len(columns) == 1 and (heading := caption(swept, text)):
            print(escaping.plain(heading))
        if asked := subject(self._options):
            print(escaping.plain(f"odds {asked}"))
        if len(columns) == 1:
            print(tables.render_chart(odds, self._style, console.width(), None, at_least))
        else:
            print(tables.render_comparison(columns, console.width(), self._style == "ansi", at_least))

    def _plot(self, plotter: Any, columns: list[Series], table: SweepTable | None) -> None:
        path, view, title = self._args.plot, self._args.view, self._args.title
        many_chances = table and table.figure == "chance" and len(columns) > 1
        try:
            with plotter.saved_as(path) as canvas:
                if table and (not columns or many_chances or self._is_crowded or view in SWEEP_VIEWS):
                    plotter.plot_sweep(table, canvas, view, title)
                else:
                    plotter.plot_odds(columns, canvas, view, title, subject(self._options))
        except OSError as error:
            raise DiceError(f"Cannot write `{path}`: {(error.strerror or 'it failed').lower()}.") from None


def _check_options(args: Namespace, has_sweep: bool) -> None:
    figure, view = args.figure, args.view
    if figure is not None and figure not in FIGURES:
        raise UsageError(f"--figure is one of {', '.join(FIGURES)}, not `{figure}`")
    if view not in (None, *ODDS_VIEWS, *SWEEP_VIEWS):
        raise UsageError(f"--view is one of {', '.join(ODDS_VIEWS + SWEEP_VIEWS)}, not `{view}`")
    if not has_sweep and (figure or view in SWEEP_VIEWS):
        flag = "--figure" if figure else f"--view {view}"
        raise UsageError(f"{flag} needs a sweep, such as --sweep ac=10..20")
    if view == "at-least" and (args.json or args.csv) and not args.plot:
        raise UsageError("--csv and --json give each outcome's own chance, so they take no --view at-least")
    if figure and view in ODDS_VIEWS:
        raise UsageError(f"--view {view} shows whole odds, so it cannot be given with --figure")


def _odds_options(args: Namespace) -> OddsOptions:
    given = args.given[0] if args.given else None
    if len(args.given) > 1:  # all conditions must hold; a newline keeps a comment from swallowing the `)`
        given = " and ".join(f"({one}\n)" if "#" in one else f"({one})" for one in args.given)
    options = OddsOptions(given, args.field, exact=not args.simulate, estimate=not args.exact, seed=args.seed)
    if args.tolerance is not None:
        options = options._replace(tolerance=args.tolerance)
    if args.rolls:
        return options._replace(rolls=args.rolls)
    return options._replace(max_steps=steps_for_estimate(args.limits))


def _print_csv(rows: Iterable[Sequence[Any]], notes: Iterable[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(tables.csv_text(rows))
    for line in notes:
        console.note(f"note: {line}")


def _import_plotter(path: str) -> Any:
    if not path.lower().endswith((".svg", ".png")):
        raise UsageError(f"--plot writes an .svg or a .png file, not `{path}`")
    # As it is imported, matplotlib reads its settings, and fails or complains if they are faulty.
    # It looks in the working folder first, and then where this variable says.
    os.environ["MATPLOTLIBRC"] = os.devnull
    os.environ.pop("MPLBACKEND", None)
    try:
        with chdir(os.path.dirname(__file__)):
            return import_module("..render.plot", __package__)
    except ImportError:
        hint = "Install dicelang's `plot` extra, `dicelang[plot]`, or matplotlib itself."
        raise DiceError("`--plot` needs matplotlib.", hint=hint) from None


def read_request(session: Session, argument: str) -> tuple[Namespace, _Programs]:
    """The options and the programs in the argument of the REPL's `:odds`."""
    texts, options = _texts_and_options(session, argument)
    args = settings.read_arguments(["odds", *options])
    args.command, args.limits = "repl", session.engine.limits
    args.plot = args.plot and os.path.expanduser(args.plot)
    programs = []
    for text in texts:
        try:
            programs.append((text, session.compile(text)))
        except ParseError as error:
            if " " in text and all(re.fullmatch(r"\w+", word) for word in text.split()):
                error.add_hint("To compare texts, put `|` between them.")
            raise
    return args, programs


def _texts_and_options(session: Session, argument: str) -> tuple[list[str], list[str]]:
    """Splits the argument of `:odds` into texts and options, and rewrites each option as `--name=value`."""
    with suppress(DiceError):  # `a --bonus` is a subtraction, if `bonus` has a value
        unset = set(session.compile(argument).inputs) - session.variables.keys()
        if unset.isdisjoint(re.findall(_OPTION_MARK + r"(\w+)", argument)):
            return [argument], []
    texts, *options = _split_outside_quotes(argument, _OPTION_MARK)
    for place, option in enumerate(options):
        name, value = [*re.split(r"\s+|=", option, maxsplit=1), ""][:2]
        if name not in _OPTIONS:
            hint = did_you_mean(name, _OPTIONS) or "`:help odds` lists them."
            raise UsageError(f"there is no option `--{name}`. {hint}")
        if not value:
            raise UsageError(f"--{name} needs a value")
        options[place] = f"--{name}={_unquoted(value)}"
    if re.fullmatch(rf"(?:(?:{_QUOTED})\s*)+", texts):
        return list(map(_unquoted, re.findall(_QUOTED, texts))), options
    return _split_outside_quotes(texts, r"(?<!\|)\|(?!\|)"), options


def _split_outside_quotes(text: str, mark: str) -> list[str]:
    cuts = [found.span() for found in re.finditer(f"{_QUOTED}|({mark})", text) if found[1]]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(text)]
    return [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def _unquoted(text: str) -> str:
    """Removes the quotes that a user may type from habit, though only a shell needs them."""
    return text[1:-1].replace('\\"', '"') if re.fullmatch(_QUOTED, text) else text
