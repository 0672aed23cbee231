"""Draws odds and sweeps with matplotlib, on a host's axes or into a file."""

import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

try:
    import matplotlib
except ImportError as error:
    raise ImportError(
        "A plot needs matplotlib: install dicelang's `plot` extra, `dicelang[plot]`."
    ) from error
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from ..errors import RollError
from ..escaping import plain
from ..tally import Tally, shares, unsettled_means
from ..values import Number
from . import rows
from .names import told_apart
from .rows import Axis, OutcomeRow, Series, SweepCell, SweepTable, caption, percent

_INERT: dict[str, Any] = {"parse_math": False, "usetex": False}  # a user's `$` is not mathematics
_SIZE = (8, 4.8)  # `_SIZE`, `_LARGEST_PAGE`, `_LETTER` and `_ROW` are in inches
_LARGEST_PAGE = 60
_LETTER = 0.085  # the width of a letter at 9 points
_ROW = 0.28
_MOST_IN_LEGEND = 30
_MOST_MARKERS = 60
_MOST_BARS = 120
_MOST_GAPS = 1000
_INVISIBLE = 1e-4  # a chance below this fraction of the largest chance is too small to see


def _drawable(number: float | Fraction) -> float:
    if not -1e300 < number < 1e300:
        raise RollError("These numbers are too large to plot.")
    return float(number)


def _wrapped(text: str, width: int, lines: int = 1) -> str:
    """Escapes and wraps a text. A long one loses its middle, since programs often differ at the end."""
    text, half = plain(text), width * lines // 2
    if len(text) > 2 * half:
        text = f"{text[: half - 2]}…{text[1 - half :]}"
    return textwrap.fill(text, width) if lines > 1 else text


def _all_wrapped(names: Iterable[str], width: int, lines: int = 1) -> list[str]:
    """Wraps names that are shown together. A long name keeps the parts in which it differs."""
    return [
        _wrapped(name, width, lines) for name in told_apart(map(plain, names), width * lines // 2 * 2, "…")
    ]


def _look(place: int, points: int = 0) -> dict[str, Any]:
    """The style of the line at this place in the legend. Lines differ in marker as well as in colour."""
    dashes, marker = ("-", "--", ":")[place // 10 % 3], "osD^v"[place % 5] if points <= _MOST_MARKERS else ""
    return {"color": f"C{place % 10}", "linestyle": dashes, "marker": marker, "markersize": 4.5}


class Canvas:
    """Axes to draw on. If dicelang made the page (`ours`), it grows to hold the chart. A host's does not."""

    def __init__(self, axes: Any, ours: bool) -> None:
        self.axes, self._ours, self._page = axes, ours, axes.figure
        if ours:
            self._page.set_layout_engine("constrained", w_pad=0.12, h_pad=0.1)

    def make_room(self, width: float, height: float) -> tuple[float, float]:
        """Grows our own page for axes of this size in inches, and returns the size that the axes get."""
        if self._ours:
            wanted = width + 2.5, height + 1.6
            size = [min(max(pair), _LARGEST_PAGE) for pair in zip(_SIZE, wanted, strict=True)]
            self._page.set_size_inches(size)
            return size[0] - 2.5, size[1] - 1.6
        return self._inches(self.axes)

    def _inches(self, drawn: Any) -> tuple[float, float]:
        box = drawn.get_window_extent()
        return box.width / self._page.dpi, box.height / self._page.dpi

    def number_across(self, numbers: Sequence[float], whole: bool) -> None:
        """Puts a tick on the x axis for each number. If they do not all fit, only round numbers get one."""
        closest = min([after - before for before, after in pairwise(numbers)], default=1)
        longest = 1 + max(len(_number_tick(number)) for number in (numbers[0], numbers[-1]))
        letters = (numbers[-1] - numbers[0]) / closest * longest
        if whole and letters < (70 if self._ours else 6 * self._inches(self.axes)[0]):
            self.axes.set_xticks(numbers)
        else:
            most: Any = "auto" if longest < 6 else max(int(6 * self._inches(self.axes)[0] / longest), 2)
            self.axes.xaxis.set_major_locator(MaxNLocator(most, integer=whole, steps=[1, 2, 5, 10]))
        self.axes.xaxis.set_major_formatter(_number_tick)

    def grid(self, axis: str) -> None:
        self.axes.grid(axis=axis, alpha=0.3)
        self.axes.set_axisbelow(True)
        self.axes.spines[["top", "right"]].set_visible(False)

    def legend(self, drawn: Sequence[Any], names: Sequence[str]) -> None:
        """Names several series beside the axes, where the legend covers nothing."""
        if len(drawn) < 2:
            return
        room, size = self._inches(self.axes), 9.0
        letters = 34 if self._ours or room[0] > 6 else 20
        handles = list(drawn[:_MOST_IN_LEGEND])
        labels = _all_wrapped(names[:_MOST_IN_LEGEND], letters, 5)
        if len(drawn) > len(handles):
            labels.append(f"and {len(drawn) - len(handles):,} more")
            handles.append(Line2D([], [], linestyle=""))
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        while True:
            # The words are set afterwards, since matplotlib would pass over a label that starts with `_`.
            legend = self.axes.legend(handles, "-" * len(handles), **place, frameon=False, fontsize=size)
            for text, label in zip(legend.get_texts(), labels, strict=True):
                text.set(text=label, **_INERT)
            width, height = self._inches(legend)
            if self._ours:
                self.make_room(5.5 + max(width - 1, 0), height + 0.4)
            if self._ours or size < 3 or (width < room[0] / 2 and height < room[1] * 0.85):
                return
            size *= 0.85

    def finish(self, title: str | None, heading: Iterable[str], notes: Iterable[str]) -> Any:
        """Writes the user's `title`, or else the `heading`, above the chart and the notes below it."""
        axes, legend = self.axes, self.axes.get_legend()
        beside = self._inches(legend)[0] if legend else 0
        letters = max(int((self._inches(axes)[0] - beside) * 11), 20)
        lines = ("\n".join(filter(None, heading)) if title is None else str(title)).split("\n")
        axes.set_title("\n".join(_wrapped(line, letters, 3) for line in lines[:3]), size=11, **_INERT)
        if text := "\n".join([_wrapped(note, letters * 8 // 5, 3) for note in notes if note][:6]):
            below = {"xycoords": axes.xaxis.label, "xytext": (0, -5), "textcoords": "offset points"}
            axes.annotate(text, (0.5, 0), ha="center", va="top", size=8, color="0.35", **below, **_INERT)
        if self._page.get_layout_engine() is None:
            self._shrink(beside * self._page.dpi)
        return axes

    def _shrink(self, legend_width: float) -> None:
        """Shrinks the axes so that the legend and labels fit, on a host's page that has no layout engine."""
        box, whole, page = self.axes.get_window_extent(), self.axes.get_tightbbox(), self._page.bbox
        left, bottom = box.x0 + max(page.x0 + 4 - whole.x0, 0), box.y0 + max(page.y0 + 4 - whole.y0, 0)
        right, top = box.x1 - legend_width, box.y1 - max(whole.y1 + 4 - page.y1, 0)
        if left < right and bottom < top and (left, bottom, right, top) != tuple(box.extents):
            smaller = Bbox.from_extents(left, bottom, right, top)
            self.axes.set_position(smaller.transformed(self._page.transSubfigure.inverted()))
            self.axes.set_in_layout(True)  # `set_position` removes the axes from the layout


def _number_tick(number: float, place: int | None = None) -> str:
    """A tick in full. matplotlib would move a million to the axis's end, and label 1000001 as 1."""
    return f"{number:.12g}"


def _per_cent_tick(share: float, place: int | None) -> str:
    return f"{share * 100:g}%"


def _with_gaps(numbers: list[Number]) -> list[Number] | None:
    """The numbers with their gaps filled, so that a line drops to 0 there; `None` if too many are missing."""
    steps = 1
    for denominator in {number.denominator for number in numbers}:
        steps = math.lcm(steps, denominator)
        if (numbers[-1] - numbers[0]) * steps > 2 * len(numbers) + _MOST_GAPS:
            return None
    first, last = int(numbers[0] * steps), int(numbers[-1] * steps)
    return [step if steps == 1 else Fraction(step, steps) for step in range(first, last + 1)]


def _draw_numbers(canvas: Canvas, series: list[dict[Number, float]], at_least: bool) -> list[Any]:
    """Draws each series of chances, without the tails that would only be a flat line."""
    floors = [max(chances.values()) * _INVISIBLE for chances in series]
    seen = [n for floor, chances in zip(floors, series, strict=True) for n in chances if chances[n] >= floor]
    least, most = min(seen), max(seen)
    outcomes = sorted({number for chances in series for number in chances if least <= number <= most})
    steps, whole = _with_gaps(outcomes), all(type(number) is int for number in outcomes)
    axes, numbers = canvas.axes, steps or outcomes
    across, drawn = list(map(_drawable, numbers)), []
    for place, chances in enumerate(series):
        heights, style = [chances.get(number, 0.0) for number in numbers], _look(place, len(numbers))
        if at_least:
            beyond = sum([share for number, share in chances.items() if number > most])
            heights = list(accumulate(reversed(heights), initial=beyond))[:0:-1]
            drawn += axes.plot(across, heights, drawstyle="default" if steps else "steps-pre", **style)
        elif len(series) == 1 and whole and steps and len(steps) <= _MOST_BARS:
            drawn.append(axes.bar(across, heights, width=0.85))
        elif len(series) > 1 and steps:
            drawn += axes.plot(across, heights, markevery=list(map(bool, heights)), **style)
        else:
            drawn.append(axes.vlines(across, 0, heights, color=style["color"], linewidth=2, alpha=0.8))
    canvas.number_across(sorted(set(across)), whole)
    axes.yaxis.set_major_formatter(_per_cent_tick)
    axes.set(xlabel="value", ylabel="chance of at least this" if at_least else "chance", ylim=(0, None))
    canvas.grid("both" if at_least else "y")
    return drawn


def _draw_categories(canvas: Canvas, tallies: Sequence[Tally]) -> list[Any]:
    """Draws outcomes that are not numbers as horizontal bars."""
    if not (table := rows.grouped_rows(tallies)):
        if any(odds.chance is None for odds in tallies):
            raise RollError("These outcomes cannot be drawn in one chart.", hint="Plot one field of them.")
        chances = [float(odds.chance or 0) for odds in tallies]
        table = [OutcomeRow("success", chances), OutcomeRow("failure", [1 - chance for chance in chances])]
    axes, count, drawn = canvas.axes, len(tallies), []
    _, height = canvas.make_room(0, 0.22 * count * len(table))
    for place, odds in enumerate(tallies):
        chances = [row.shares[place] for row in table]
        middles = [row - 0.4 + 0.8 / count * (place + 0.5) for row in range(len(table))]
        drawn.append(axes.barh(middles, chances, 0.8 / count, color=_look(place)["color"]))
        if height / count / len(table) > 0.12:
            labels = [rows.roughly(percent(chance), odds.rolls) for chance in chances]
            axes.bar_label(drawn[-1], labels, padding=3, size=8)
    axes.set_yticks(range(len(table)), _all_wrapped([row.label for row in table], 30), **_INERT)
    axes.set(xlabel="chance", ylim=(len(table) - 0.4, -0.6), xmargin=0.14)
    axes.xaxis.set_major_formatter(_per_cent_tick)
    canvas.grid("x")
    return drawn


def _height(cell: SweepCell) -> float:
    """The cell's value as a float. A figure that has not settled becomes NaN, which leaves a gap."""
    return math.nan if cell.value is None else _drawable(cell.value)


def _name_values(canvas: Canvas, axis: Axis, width: float) -> None:
    """Labels the x axis with a variable's values, slanted if they would collide."""
    labels = _all_wrapped(axis.labels, 24)
    every = math.ceil(len(labels) * 0.2 / width)
    crowded = (max(map(len, labels)) + 1) * _LETTER * len(labels) / every > width
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    canvas.axes.set_xticks(range(0, len(labels), every), labels[::every], **slant, **_INERT)


def _draw_lines(canvas: Canvas, sweep: SweepTable) -> None:
    """Draws a line for each column of the sweep's tables, with the first variable across."""
    axes, first, names, drawn = canvas.axes, sweep.axes[0], list[str](), list[Any]()
    if all(type(value) in (int, Fraction) for value in first.values):
        across = list(map(_drawable, first.values))
        canvas.number_across(sorted(set(across)), all(type(value) is int for value in first.values))
    else:
        across = list(range(len(first.values)))
        _name_values(canvas, first, canvas.make_room(0.25 * len(across), 0)[0])
    for text, columns, grid in sweep.grids():
        program = text if len(sweep.texts) > 1 else ""
        for value, cells in zip(columns.values, zip(*grid, strict=True), strict=True):
            names.append(caption({columns.name: value}, program) if columns.name else value)
            points = sorted(zip(across, map(_height, cells), cells, strict=True), key=lambda point: point[0])
            style, marker = _look(len(drawn), len(points)), _look(len(drawn))["marker"]
            drawn += axes.plot([x for x, _, _ in points], [y for _, y, _ in points], label=names[-1], **style)
            if estimates := [(x, y, cell.margin) for x, y, cell in points if cell.rolls]:
                xs, ys, margins = zip(*estimates, strict=True)
                axes.errorbar(xs, ys, margins, fmt="none", color=style["color"])
                axes.scatter(xs, ys, 45, "white", marker, edgecolors=style["color"], zorder=3)
    axes.set_xlabel(_wrapped(first.name, 60), **_INERT)
    axes.set_ylabel(_wrapped(sweep.heading, 42, 2), **_INERT)
    axes.update_datalim([(min(across), 0), (max(across), 0)])
    axes.yaxis.set_major_formatter(_number_tick)
    if sweep.figure == "chance":
        axes.set_ylim(0, 1.03)
        axes.yaxis.set_major_formatter(_per_cent_tick)
    elif min(cell.value or 0 for cell in sweep.cells) >= 0:
        axes.autoscale_view()
        axes.set_ylim(bottom=0)
    canvas.grid("both")
    canvas.legend(drawn, names)


def _draw_heat_map(canvas: Canvas, sweep: SweepTable) -> None:
    """Draws a heat map. The columns are the last variable, and the rows are the first variable.

    If there is only one variable, the rows are the programs.
    """
    axes, down, across = canvas.axes, sweep.axes[0], sweep.axes[-1]
    columns, bands = len(across.values), list[tuple[str, Sequence[SweepCell]]]()  # a heading has no cells
    for text, programs, grid in sweep.grids():
        if len(sweep.axes) == 1:
            down, grid = programs, list(zip(*grid, strict=True))
        elif len(sweep.texts) > 1:
            bands.append((text, ()))
        bands += zip(down.labels, grid, strict=True)
    written = sweep.writer()
    cell_width = _LETTER * (2 + max(len(written(cell)) for cell in sweep.cells))
    # The extra width that long row labels need.
    beside = _LETTER * max(min(max(map(len, down.labels)), 34) - 15, 0)
    width, height = canvas.make_room(columns * cell_width + beside, len(bands) * _ROW)
    width = max(width - beside, width / 2)
    size = 9 * min(1, width / columns / cell_width, 1.4 * height / len(bands) / _ROW)
    limits = {"vmin": 0, "vmax": 1} if sweep.figure == "chance" else {}
    heights = [list(map(_height, cells)) or [math.nan] * columns for _, cells in bands]
    image = axes.imshow(heights, cmap="Blues", aspect="auto", interpolation="nearest", **limits)
    headings = iter(_all_wrapped(sweep.texts, int(width * 12)))
    for y, (_, cells) in enumerate(bands):
        if not cells:
            axes.text(-0.5, y + 0.1, next(headings), va="center", size=size, weight="bold", **_INERT)
        for x, cell in enumerate(cells):
            ink = "white" if cell.value is not None and image.norm(_height(cell)) > 0.6 else "black"
            axes.text(x, y, written(cell), ha="center", va="center", size=size, color=ink, in_layout=False)
    lines = 2 if height / len(bands) > 0.45 else 1
    named = {y: label for y, (label, cells) in enumerate(bands) if cells}
    axes.set_yticks(list(named), _all_wrapped(named.values(), 34, lines), size=size + 1, **_INERT)
    _name_values(canvas, across, width)
    axes.set_xlabel(_wrapped(across.name, 60), **_INERT)
    axes.set_ylabel(_wrapped(down.name, 40), **_INERT)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _canvas(axes: Any, view: str, views: Sequence[str]) -> Canvas:
    if view not in views:
        raise ValueError(f"view must be one of {', '.join(views)}, not {view!r}")
    if not isinstance(axes, Axes | Canvas | None):
        raise TypeError("ax must be a matplotlib Axes")
    if axes is not None:
        return axes if isinstance(axes, Canvas) else Canvas(axes, ours=False)
    from matplotlib import pyplot  # a notebook shows the figures that `pyplot` makes

    return Canvas(pyplot.figure(figsize=_SIZE).add_subplot(), ours=True)


def plot_odds(columns: Sequence[Series], axes: Any, view: str | None, title: str | None, of: str = "") -> Any:
    """Draws one tally or several. `of` names their field and condition, for the heading."""
    canvas, (text, swept, odds) = _canvas(axes, view or "exactly", rows.ODDS_VIEWS), columns[0]
    tallies, names = [column.odds for column in columns], rows.titles(columns)
    if all(numbers := [shares(tally, of_numbers=True) for tally in tallies]):
        drawn = _draw_numbers(canvas, numbers, view == "at-least")
        for place, tally in enumerate(tallies):
            names[place] += "" if tally.chance is None else f": {percent(tally.chance)} succeed"
    elif view == "at-least":
        raise RollError("Only numbers have an `at-least` view.", hint="Of a record, plot one field.")
    else:
        drawn = _draw_categories(canvas, tallies)
    canvas.legend(drawn, list(map(rows.estimated, names, [tally.rolls for tally in tallies])))
    heading, notes = text if all(column.text == text for column in columns) else "", rows.caveats(columns)
    if len(columns) == 1:
        heading, notes = caption(swept, text), [rows.headline(odds), rows.spread_text(odds)]
        notes += [rows.caveat(odds), *(doubt.message for doubt in unsettled_means(odds))]
    return canvas.finish(title, [heading, of and f"odds {of}"], notes)


def plot_sweep(sweep: SweepTable, axes: Any, view: str | None, title: str | None) -> Any:
    view = view or ("lines" if len(sweep.axes) == 1 else "heat-map")
    canvas, text = _canvas(axes, view, rows.SWEEP_VIEWS), sweep.texts[0] if len(sweep.texts) == 1 else ""
    if view == "lines":
        _draw_lines(canvas, sweep)
        return canvas.finish(title, [text], sweep.caveats(mark="a hollow point"))
    _draw_heat_map(canvas, sweep)
    return canvas.finish(title, [text, sweep.heading], sweep.caveats())


@contextmanager
def saved_as(path: str) -> Iterator[Canvas]:
    """A canvas that is saved to a file. The same odds give the same file, whatever the user's settings."""
    settings: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "dicelang"}
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **settings}), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a letter that the font lacks is no cause for alarm
        page = Figure(figsize=_SIZE)
        yield Canvas(page.add_subplot(), ours=True)
        page.savefig(path, dpi=120, format=path[-3:].lower(), metadata={"Date": None})
