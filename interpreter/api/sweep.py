"""Works out the odds of several programs at each value of one or two variables, and holds the figures."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, product, starmap
from time import monotonic
from typing import Any

from ..deadline import time_limit
from ..errors import DiceError, DiceWarning, LimitError, RollError, quote
from ..escaping import StyleName, shorten
from ..host_values import from_plain, native, to_json, to_plain
from ..limits import Meter, OddsOptions, Progress, within_stack
from ..render import Renderable
from ..render.rows import FIGURES, Axis, Series, SweepCell, SweepTable, SweepView, caption, cell_of, subject
from ..render.tables import render_sweep
from ..tally import Tally, are_numbers, fields
from ..trace import Figure
from .odds import Cell, find_odds
from .program import Program
from .run import Variables
from .variables import MOST_FIGURES, labelled, refuse_unread, with_fields


class Sweep(Renderable):
    """One figure for each text, at each value of one or two variables. Made by `sweep`."""

    def __init__(self, table: SweepTable, warnings: tuple[DiceWarning, ...] = ()) -> None:
        self._table, self._warnings = table, warnings

    @property
    def figure(self) -> Figure:
        return self._table.figure

    @property
    def warnings(self) -> tuple[DiceWarning, ...]:
        return self._warnings + self._table.warnings()

    def rows(self) -> list[dict[str, Any]]:
        """A data frame's rows. Each has the `text`, each variable, and the figure under the figure's name.

        A variable that has the name of another column gets a `_` after it.
        """
        return self._table.rows()

    def render(self, style: StyleName = "text", width: int = 80) -> str:
        """A table as `"text"`, `"ansi"`, `"markdown"` or `"html"`."""
        return render_sweep(self._table, style, native(width))

    def plot(self, ax: Any = None, view: SweepView | None = None, title: str | None = None) -> Any:
        """Draws the sweep on a matplotlib `Axes`, and returns the `Axes`.

        By default, a sweep over one variable is drawn as lines, and a sweep over two as a heat map.
        """
        from ..render.plot import plot_sweep

        return plot_sweep(self._table, ax, view, title)

    def to_dict(self) -> dict[str, Any]:
        """The sweep as JSON values. The rows go text by text, and the last variable changes fastest."""
        table = self._table
        return {
            "figure": table.figure,
            "texts": to_json(table.texts),
            "over": to_json(dict(table.axes)),
            "rows": table.rows(),
            "estimated": [cell.rolls is not None for cell in table.cells],
            "margins": [cell.margin for cell in table.cells],
            "unresolved": [cell.unresolved for cell in table.cells],
            "warnings": [str.__str__(warning) for warning in self.warnings],
        }

    def __repr__(self) -> str:
        names = " and ".join(axis.name for axis in self._table.axes)
        return f"<Sweep: {len(self._table.cells):,} times the {self.figure}, over {names}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sweep) and self._table == other._table

    def __hash__(self) -> int:
        return hash(self._table.cells)


class Grid:
    """The cells of a sweep or a comparison: each labelled program, at each combination of values in `over`.

    `done` counts the cells that are finished, and `size` counts all the cells.
    """

    def __init__(
        self,
        programs: Sequence[tuple[str, Program]],
        over: Mapping[str, Sequence[Any]],
        variables: Variables,
        options: OddsOptions,
    ) -> None:
        self._programs, self._over, self._variables, self._options = programs, over, variables, options
        limits = programs[0][1]._limits
        meter = Meter(limits, limits.steps)
        self._shown = {name: tuple([_shown(meter, name, value) for value in over[name]]) for name in over}
        self.done, self.size = 0, len(programs) * math.prod(map(len, over.values()))
        self._warnings: dict[DiceWarning, None] = {}

    def columns(
        self,
        figures_only: bool = True,
        working: Progress | None = None,
        rolling: Progress | None = None,
        start: int | None = None,
    ) -> Iterator[Series]:
        """Yields the odds of each cell. `working` is called during exact odds and after each cell.

        The cells share the timeout. With a `start`, the caller may stop at any cell, so each gets all of it.
        """
        options, self.done = self._options._replace(figures_only=figures_only), 0
        places = [*zip(_combinations(self._over), _combinations(self._shown), strict=True)]
        for number, (label, program) in enumerate(self._programs):
            spare: list[Any] = []
            for values, swept in places[max((start or 0) - number * len(places), 0) :]:
                left, size = (self.size - self.done, self.size) if start is None else (1, 1)
                with _blaming(label, len(self._programs), swept):
                    variables, cell = with_fields(self._variables, values), Cell(left, size, spare)
                    odds = find_odds(program, options, variables, None, working, rolling, cell)
                self._warnings |= dict.fromkeys(odds._warnings)
                yield Series(label, swept, odds)
                self.done += 1
                if working:
                    working(0, 1)

    def table(self, columns: Iterable[Series], figure: Figure | None, start: int = 0) -> SweepTable:
        """Takes one figure from each column. By default it is the chance, or else the mean."""
        if figure is not None and figure not in FIGURES:
            raise ValueError(f"figure must be one of {', '.join(FIGURES)}, not {figure!r}")
        found: dict[Figure, list[SweepCell]] = {figure: []} if figure else {"chance": [], "mean": []}
        for label, swept, odds in columns:
            with _blaming(label, len(self._programs), swept):
                for name in list(found):
                    if cell := cell_of(odds, name):
                        found[name].append(cell)
                    else:
                        del found[name]
                if not found:
                    raise _no_figure(odds, figure)
        (name, cells), *_ = found.items()
        texts, axes = tuple(label for label, _ in self._programs), tuple(starmap(Axis, self._shown.items()))
        return SweepTable(name, texts, axes, tuple(cells), subject(self._options), start)

    def sweep(self, figure: Figure | None, progress: Progress | None = None) -> Sweep:
        def report(*_: object) -> None:
            """`columns` also calls this during a long cell, so a host can stop the sweep there."""
            if progress:
                progress(self.done, self.size)

        report()
        return Sweep(self.table(self.columns(True, report, report), figure), tuple(self._warnings))

    def partial_sweep(self, figure: Figure | None, start: int, seconds: float) -> Sweep:
        """The cells from `start` on, until `seconds` have passed or a cell fails.

        Only the first cell's error is raised. A later cell's error is raised by the call that starts there.
        """
        if start >= self.size:
            raise RollError(f"This sweep has only {self.size:,} figures.")
        columns, end = self.columns(start=start), monotonic() + seconds

        def in_time() -> Iterator[Series]:
            yield next(columns)
            with suppress(DiceError):
                while monotonic() < end and (column := next(columns, None)):
                    yield column

        return Sweep(self.table(in_time(), figure, start), tuple(self._warnings))


def _combinations(over: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(over, values, strict=True)) for values in product(*over.values())]


@contextmanager
def _blaming(label: str, programs: int, swept: Mapping[str, Any]) -> Iterator[None]:
    """Gives an error a hint that says which cell failed. It names the program only if there are several."""
    try:
        yield
    except DiceError as error:
        place = f" in {quote(label)}" if label and programs > 1 else ""
        place += f" with {shorten(caption(swept), 120)}" if swept else ""
        if place:
            error.add_hint(f"This is{place}.")
        raise


def _no_figure(odds: Tally, asked: Figure | None) -> RollError:
    if odds.chance is not None or are_numbers(odds):
        hint = f"They have a {'mean' if odds.chance is None else 'chance'}."
        if not asked:
            message = "A sweep shows one figure, but some of these are checks and some are numbers."
            return RollError(message, hint="A check counts as 1 or 0 in `(...) + 0`.", code="wrong_kind")
    elif any(fields(odds)):
        hint = "Of a record, name one field."
    else:
        hint = 'Ask about one outcome, as in `(...) == "miss"`.'
    lacking = {None: "neither checks nor numbers", "chance": "not checks"}.get(asked, "not numbers")
    message = f"These outcomes are {lacking}, so they have no {asked or 'figure to show'}."
    return RollError(message, hint=hint, code="wrong_kind")


def checked_grid(
    compile: Callable[[str], Program], texts: Any, over: Any, variables: Variables, options: OddsOptions
) -> Grid:
    """Checks a host's arguments to `sweep`, and compiles the texts."""
    named, values = _named(texts), _values(over)
    if len(named) * math.prod(map(len, values.values())) > MOST_FIGURES:
        error = LimitError(f"A sweep may have {MOST_FIGURES:,} figures at most.", hint="Sweep fewer values.")
        error.limit = "sweep"
        raise error
    programs = []
    for label, text in named:
        with _blaming(label, len(named), {}):
            program = text if isinstance(text, Program) else compile(text)
            with time_limit(None, program.script.span):  # raises if compiling used up the time
                programs.append((label, program))
    grid = Grid(programs, values, variables, options)
    refuse_unread(values, [program for _, program in programs], variables, values)
    return grid


def _named(texts: Any) -> list[tuple[str, Any]]:
    if isinstance(texts, Mapping):
        named = [(str(label), text) for label, text in islice(texts.items(), MOST_FIGURES + 1)]
    else:
        listed = [texts] if isinstance(texts, str | bytes) or not isinstance(texts, Iterable) else texts
        named = [(" ".join(str(labelled(text)).split()), text) for text in islice(listed, MOST_FIGURES + 1)]
    if not named:
        raise RollError("A sweep needs a text.")
    return named


def _values(over: Any) -> dict[str, list[Any]]:
    def refusal(message: str) -> RollError:
        return RollError(message, code="bad_variable").tell_host('Pass `over={"ac": range(10, 23)}`, say.')

    if not isinstance(over, Mapping) or len(over) not in (1, 2) or not all(isinstance(n, str) for n in over):
        raise refusal("A sweep is over one or two names, each with its values.")
    values: dict[str, list[Any]] = {}
    for written in over:
        name, given = unicodedata.normalize("NFC", written), native(over[written])
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            raise refusal(f"The values of {quote(name)} must be a list or a range.")
        values[name] = list(islice(given, MOST_FIGURES + 1))
        if not values[name]:
            raise refusal(f"The sweep of {quote(name)} has no values.")
    return values


@within_stack
def _shown(meter: Meter, name: str, value: Any) -> Any:
    """A plain copy of a swept value, in which each program is replaced by its text."""
    meter.charge(1)
    if isinstance(value, Program):
        return labelled(value)
    if not isinstance(value, Mapping):
        return to_plain(from_plain(meter, value, f"A value of {quote(name)}"))
    fields = {}
    for key, field in value.items():
        with suppress(RollError):  # a field that is no value is an error only if a program reads it
            fields[str(key)] = _shown(meter, name, field)
    return fields
