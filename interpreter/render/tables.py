"""Writes the rows of odds, comparisons and sweeps as tables, in text, ANSI, Markdown, HTML or CSV."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from ..escaping import display_width, escape_for, fenced, fit, html, plain
from ..host_values import number_in, to_json
from ..limits import within_stack
from ..tally import Tally, shares, unsettled_means
from ..values import literal
from .names import told_apart
from .rows import (
    OutcomeRow,
    Series,
    SweepTable,
    caveat,
    caveats,
    chance_name,
    chance_text,
    estimated,
    field_summaries,
    grouped_rows,
    headline,
    percent,
    roughly,
    spread_text,
    titles,
)


class TextTable(NamedTuple):
    """Rows of text. The first `left` columns are set to the left, and the others to the right.

    `bars` has a length from 0 to 1 for each row after the first. If `wraps`, a table that is too wide is
    split into stacked tables, which each repeat the first column.
    """

    rows: Sequence[Sequence[str]]
    left: int = 0
    bars: Sequence[float] = ()
    wraps: bool = False


class Title(str):
    """A line that stands out."""


_TableOrLine = TextTable | str
_Named = list[tuple[str, Tally]]


def aligned(rows: Sequence[Sequence[str]], left: int = 0) -> list[str]:
    """Pads cells into columns. The first `left` columns are set to the left, and the others to the right."""
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]

    def padded(place: int, cell: str) -> str:
        pad = " " * (widths[place] - display_width(cell))
        return cell + pad if place < left else pad + cell

    return ["  ".join(map(padded, range(len(row)), row)) for row in rows]


def _bar(length: float, fine: bool) -> str:
    """A `fine` bar is made of Unicode's eighths of a block."""
    whole, eighths = divmod(round(length * 8), 8)
    return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip() if fine else "#" * round(length)


def _table_lines(table: TextTable, width: int, colour: bool) -> list[str]:
    rows = [list(map(plain, row)) for row in table.rows]
    widths = [max(map(display_width, column)) + 2 for column in zip(*rows, strict=True)]
    lines, start = list[str](), 1
    for end in range(2, len(widths) + 1):
        if end == len(widths) or (table.wraps and widths[0] + sum(widths[start : end + 1]) >= width):
            lines += [""] if lines else []
            lines += [f"  {line}" for line in aligned([row[:1] + row[start:end] for row in rows], table.left)]
            start = end
    if table.bars and (room := min(width - display_width(lines[0]) - 3, 50)) > 3:
        for place, length in enumerate(table.bars, 1):
            bar = _bar(room * length, colour)
            lines[place] += f"  \x1b[36m{bar}\x1b[0m" if colour and bar else f"  {bar}"
    return [line.rstrip() for line in lines]


def _html_lines(block: _TableOrLine) -> Iterator[str]:
    if isinstance(block, TextTable):
        yield "<table>"
        for place, row in enumerate(block.rows):
            cells, tag = list(map(html, row)), "td" if place else "th"
            if block.bars:
                look = f"background:#4878a8;height:1em;width:{200 * block.bars[place - 1]:.0f}px"
                cells.append(f'<div style="{look}"></div>' if place else "")
            yield "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"
        yield "</table>"
    elif block:
        text = f"<strong>{html(block)}</strong>" if isinstance(block, Title) else html(block)
        yield f"<p>{text}</p>"


def _written(blocks: Iterable[_TableOrLine], style: str, width: int, html_class: str = "odds") -> str:
    lines: list[str] = []
    for block in blocks:
        if style == "html":
            lines += _html_lines(block)
        elif isinstance(block, TextTable):
            lines += _table_lines(block, width, style == "ansi")
        else:
            is_bold = style == "ansi" and isinstance(block, Title)
            lines.append(f"\x1b[1m{plain(block)}\x1b[0m" if is_bold else plain(block))
    text = "\n".join(lines).strip("\n")
    if style == "html":
        return f'<div class="dicelang-{html_class}">\n{text}\n</div>'
    return fenced(text) if style == "markdown" else text


@within_stack
def render_chart(odds: Tally, style: str, width: int, max_length: int | None, at_least: bool = False) -> str:
    """One tally as a bar chart. With `at_least`, a bar shows the chance of its number or more."""
    escape, is_html = escape_for(style), style == "html"
    title = [Title(line) for line in [headline(odds)] if line]
    notes = [line for line in (spread_text(odds), caveat(odds)) if line]
    notes += [f"warning: {doubt.message}" for doubt in unsettled_means(odds)]
    summaries, rows = field_summaries(odds), grouped_rows([odds])
    if not (summaries or rows):
        summaries = [["outcomes", f"{len(shares(odds)):,}, with no field in common"]]

    def chart(summaries: list[list[str]], rows: list[OutcomeRow], bars: bool) -> str:
        blocks: list[_TableOrLine] = []
        if summaries:
            blocks.append(TextTable([["field", "summary"], *summaries] if is_html else summaries, left=2))
        if rows:
            longest = 1000 if is_html else max(width // 3, 12)
            heading = ["value", "chance", "at least"] if rows[0].at_least else ["value", "chance"]
            named = zip(told_apart([row.label for row in rows], longest), rows, strict=True)
            cells = [[name, *map(percent, [*row.shares, *row.at_least]), ""] for name, row in named]
            heights = [(row.at_least if at_least and row.at_least else row.shares)[0] for row in rows]
            lengths = [height / max(heights) for height in heights] if bars else []
            blocks += [""] if summaries else []
            blocks.append(TextTable([heading, *(row[: len(heading)] for row in cells)], bars=lengths))
        return _written([*title, *blocks, *notes], style, width)

    def forms() -> Iterator[str]:
        """Shorter forms drop the bars, then the rarest rows and the last fields, then the notes."""
        yield chart(summaries, rows, bars=True)
        ranked = sorted(range(len(rows)), key=lambda place: -rows[place].shares[0])
        for count in range(max(len(summaries), len(rows)), 0, -1):
            more = [["...", f"{len(summaries) - count} more"]] if len(summaries) > count else []
            others = OutcomeRow("(others)", [sum(rows[place].shares[0] for place in ranked[count:])])
            likeliest = [*(rows[place] for place in sorted(ranked[:count])), others]
            yield chart(summaries[:count] + more, min(rows, likeliest, key=len), bars=False)
        lines = [*title, *notes]
        yield from (_written(lines[:count], style, width) for count in range(len(lines), 0, -1))
        # Cut only between clauses, since a truncated number would read as another number.
        for first in lines[:1]:
            yield from map(escape, (first, re.split(r", | \(", first)[0]))

    return fit(forms(), max_length)


def _keyed(names: list[str]) -> tuple[list[str], list[str]]:
    """Headings for columns. Long names become [1], [2] and so on; the second list is their legend."""
    if max(map(len, names)) <= 20:
        return names, []
    keys = [f"[{number}]" for number in range(1, len(names) + 1)]
    return keys, [f"{key} {name}" for key, name in zip(keys, names, strict=True)]


def _figures_compared(named: _Named, width: int, fine: bool) -> Iterator[_TableOrLine]:
    """A row for each tally, with its chance and its mean. Chances get bars if no row has a mean."""
    rows = [[name, chance_text(odds), spread_text(odds)] for name, odds in named]
    if not any(chance for _, chance, _ in rows):
        yield TextTable([row[::2] for row in rows if any(spread for _, _, spread in rows)], left=2)
        return
    rows.insert(0, ["", chance_name(named[0][1]), ""])
    room = min(width - len(aligned(rows)[0]) - 3, 40)
    if room > 3 and not any(spread for _, _, spread in rows):
        for row, (_, odds) in zip(rows[1:], named, strict=True):
            row[2] = _bar(room * float(odds.chance or 0), fine)
    yield TextTable(rows, left=3)


def _outcomes_compared(named: _Named, width: int, fine: bool, at_least: bool) -> Iterator[_TableOrLine]:
    """A row for each outcome and columns for each tally; or, for records, each tally's fields."""
    rows, corner = grouped_rows([odds for _, odds in named]), "value"
    for name, odds in () if rows else named:
        summaries = [[f"  {field}", summary] for field, summary in field_summaries(odds)]
        yield from ("", f"  {name}", TextTable(summaries, left=2))
    if all(row.label in ("true", "false") for row in rows):
        return
    if at_least and rows[0].at_least:
        corner, rows = "at least", [OutcomeRow(row.label, row.at_least) for row in rows]
    room, tallest = min((width - 14) // len(named) - 21, 24), max(max(row.shares) for row in rows)
    columns = [[corner, *(row.label for row in rows)]]
    for place, (name, odds) in enumerate(named):
        chances = [row.shares[place] for row in rows]
        columns.append([roughly(name, odds.rolls), *(percent(p) if p else "-" for p in chances)])
        if room > 3:
            above = [percent(row.at_least[place]) if row.at_least else "" for row in rows]
            columns.append(["at least" if above[0] else "", *above])
            columns.append(["", *(_bar(room * p / tallest, fine).ljust(room) for p in chances)])
    yield from ("", TextTable(list(zip(*columns, strict=True)), wraps=True))


def render_comparison(columns: Sequence[Series], width: int, fine: bool, at_least: bool = False) -> str:
    """Several tallies side by side, as text. `fine` asks for bars of Unicode blocks."""
    full_names, (text, swept, _) = list(map(plain, titles(columns))), columns[0]
    names, keys = _keyed(full_names)
    named = list(zip(names, [column.odds for column in columns], strict=True))
    tables = [*_figures_compared(named, width, fine), *_outcomes_compared(named, width, fine, at_least)]
    heading = text if swept and text not in full_names[0] else ""
    return _written([heading, *keys, *tables, *caveats(columns)], "text", width)


def render_sweep(sweep: SweepTable, style: str, width: int) -> str:
    escape_for(style)
    down, written, blocks = sweep.axes[0], sweep.writer(), list[_TableOrLine]()
    for text, across, cells in sweep.grids():
        if across.name:
            heading = [f"{down.name} \\ {across.name}", *told_apart(across.labels, 40)]
        elif len(sweep.texts) == 1:
            text, heading = sweep.texts[0], [down.name, sweep.figure]
        else:
            names, keys = (across.labels, []) if style == "html" else _keyed(across.labels)
            heading, blocks = [down.name, *names], [*keys]
        rows = [
            [name, *map(written, row)] for name, row in zip(told_apart(down.labels, 40), cells, strict=True)
        ]
        title = f"{text}: {sweep.heading}" if text else sweep.heading
        blocks += ["", Title(title), TextTable([heading, *rows], wraps=True)]
    return _written([*blocks, *sweep.caveats()], "text" if style == "ansi" else style, width, "sweep")


_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|t?ember|o?ber)?"
_MARK = r"(?<=\d)(?:e\+?(?=[-\d])|t(?=\d)| ?[ap]m?$)"  # as in 1e5, 2020-01-02T03:04 and 3 pm
# What a spreadsheet would turn into a truth, a number, a date or a time.
_RETYPED = re.compile(rf"true|false|(?=.*\d)(?:{_MONTH}|{_MARK}|[-\d\s.,:/%()$€£¥])++", re.IGNORECASE)


def _csv_cell(value: Any) -> str:
    if type(value) in (int, Fraction, float):
        return str(to_json(value))
    if value is None or type(value) is bool:
        return "" if value is None else literal(value)
    # An apostrophe keeps a spreadsheet from running a text as a formula, or converting it to another type.
    # Many locales split a cell at `;` in spite of quotes, so each part needs its own apostrophe.
    parts = plain(value if type(value) is str else literal(value)).split(";")
    for place, part in enumerate(parts):
        bare = unicodedata.normalize("NFKC", part).strip(' "\u200b\ufeff')
        if bare.startswith(tuple("=+-@")) or _RETYPED.fullmatch(bare):
            parts[place] = "'" + part
    text = ";".join(parts)  # the `csv` module would not quote a `;`, unless it quoted every text
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"') else text


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    """Rows of plain values as CSV."""
    text = "".join(",".join(map(_csv_cell, row)) + "\n" for row in rows)
    return text if text.isascii() else "\ufeff" + text  # Excel reads UTF-8 only after this mark


def figure_rows(sweep: SweepTable) -> list[list[Any]]:
    """A sweep for CSV, with a row for each figure. Estimates add a column with their margins."""
    rows = sweep.rows()
    *names, figure = rows[0]
    if not any(cell.rolls for cell in sweep.cells):
        return [[*names, figure], *(list(row.values()) for row in rows)]
    margins = [cell.margin if cell.rolls else None for cell in sweep.cells]
    heading = [*names, estimated(figure, True), "margin (95% interval)"]
    return [heading, *([*row.values(), margin] for row, margin in zip(rows, margins, strict=True))]


def grid_rows(sweep: SweepTable) -> Iterator[list[Any]]:
    """A sweep over two variables for CSV, with a grid for each program."""
    down = sweep.axes[0]
    for text, across, rows in sweep.grids():
        figure = estimated(sweep.figure, any(cell.rolls for row in rows for cell in row))
        yield [f"{figure} of {text}: {down.name} \\ {across.name}", *across.values]
        for value, row in zip(down.values, rows, strict=True):
            yield [value, *(cell.value for cell in row)]


def odds_rows(columns: Sequence[Series]) -> Iterator[list[Any]]:
    """Tallies for CSV, with a row for each outcome."""
    names = titles(columns) if len(columns) > 1 else ["probability"]
    yield ["value", *map(estimated, names, [column.odds.rolls for column in columns])]
    rows: dict[str, list[Any]] = {}
    for place, column in enumerate(columns, 1):
        for value, chance in column.odds.outcomes:
            rows.setdefault(literal(value), [value, *[0] * len(columns)])[place] = float(chance)
    yield from sorted(rows.values(), key=lambda row: (1, 0) if (n := number_in(row[0])) is None else (0, n))
