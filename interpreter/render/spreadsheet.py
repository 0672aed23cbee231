"""Odds as CSV. Probabilities are decimals, since a spreadsheet would read `1/36` as a date."""

import csv
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TextIO

from .. import inert
from ..plain import number_in, to_json
from ..values import literal
from .comparison import Column, grids, titles


def _text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    text = inert.plain(text)
    opening = unicodedata.normalize("NFKC", text).lstrip(" \u200b\ufeff")[:1]
    return "'" + text if opening and opening in "=+-@" else text


def _cell(value: Any) -> Any:
    return (
        to_json(value)
        if type(value) in (int, Fraction)
        else _text(value if type(value) is str else literal(value))
    )


def write(columns: Sequence[Column], stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    if tables := grids(columns):
        for grid in tables:
            estimate = " (estimate)" * any(not odds.exact for row in grid.cells for odds in row)
            corner = f"{grid.figure}{estimate} of {grid.text}: {grid.names[0]} \\ {grid.names[1]}"
            writer.writerow([_text(corner), *grid.across])
            for value, row in zip(grid.down, grid.cells, strict=True):
                writer.writerow([value, *(to_json(grid.value(odds)) for odds in row)])
        return
    names = titles(columns) if len(columns) > 1 else ["probability"]
    estimates = [" (estimate)" * (not column.odds.exact) for column in columns]
    writer.writerow(["value", *(_text(name + mark) for name, mark in zip(names, estimates, strict=True))])
    table: dict[str, tuple[Any, list[float]]] = {}
    for place, column in enumerate(columns):
        for value, chance in column.odds.outcomes:
            table.setdefault(literal(value), (value, [0] * len(columns)))[1][place] = float(chance)
    ordered = sorted(table.values(), key=lambda row: (1, 0) if (n := number_in(row[0])) is None else (0, n))
    writer.writerows([_cell(value), *chances] for value, chances in ordered)
