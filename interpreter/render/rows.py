"""Reduces a `Tally` to a few dozen rows and some lines of statistics, and a sweep to a `SweepTable`.

Tables, plots and the page's charts are all made from this data. It holds users' text unescaped, so the code
that writes it must escape it.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from itertools import accumulate, groupby, islice, product
from typing import Any, Literal, NamedTuple, get_args

from ..errors import DiceWarning, RollError
from ..escaping import shorten
from ..host_values import to_json
from ..limits import OddsOptions
from ..tally import UNSEEN, Tally, are_numbers, field_name, fields, in_order, shares, unsettled_means
from ..trace import Figure
from ..values import Number, Record, Value, literal, number_text, simplest
from .names import told_apart

OddsView = Literal["exactly", "at-least"]
SweepView = Literal["lines", "heat-map"]
ODDS_VIEWS, SWEEP_VIEWS, FIGURES = get_args(OddsView), get_args(SweepView), get_args(Figure)
_FIGURE_NAMES = {"stdev": "deviation"}
_MOST_ROWS = 50
_MOST_GROUPS = 40
_MOST_NAMED = 25
_RARE = 0.0005  # outcomes this rare, at either end, share a row
LARGEST = 10**300
LONGEST_NAME = 1000  # of an outcome, before it is shortened to fit


def rounded(number: float | Fraction, form: str) -> str:
    """Like `format`, but rounds halves away from zero, and ignores the noise in a float's last digits."""
    with localcontext(rounding=ROUND_HALF_UP):
        if isinstance(number, float):
            return format(Decimal(f"{number:.13g}" if abs(number) < 1e9 else repr(number)), form)
        return format(Decimal(number.numerator) / Decimal(number.denominator), form)


def percent(share: float | Fraction) -> str:
    """A probability as a percentage. Only an impossible event shows as 0%, and only a sure one as 100%."""
    if share <= 0 or share >= 1:
        return "0%" if share <= 0 else "100%"
    return "<0.01%" if share < UNSEEN else ">99.99%" if share > 1 - UNSEEN else rounded(float(share), ".2%")


def decimal_text(number: float | Fraction) -> str:
    """A number to three decimals, or with an exponent if it is very large or very small."""
    if number == 0 or 0.01 <= max(number, -number) < 1e12:
        return rounded(number, ".3f").rstrip("0").removesuffix(".")
    if isinstance(number, float):
        return f"{float(rounded(number, '.2e')):.3g}"
    return rounded(number, ".3e")


def outcome_text(value: Any, length: int = 60) -> str:
    """An outcome as a row names it."""
    if type(value) in (int, Fraction):
        text = number_text(value)
        return text if len(text) <= (24 if type(value) is int else 16) else decimal_text(value)
    return shorten(literal(value), length)


def roughly(text: str, is_inexact: object) -> str:
    return f"~{text}" if is_inexact else text


def estimated(name: str, is_estimate: object) -> str:
    return f"{name} (estimate)" if is_estimate else name


class OutcomeRow(NamedTuple):
    """An outcome or a range of them. `shares` and `at_least` have an entry for each tally that is shown."""

    label: str
    shares: Sequence[float]
    at_least: Sequence[float] = ()  # empty unless the outcomes are numbers


def grouped_rows(tallies: Sequence[Tally]) -> list[OutcomeRow]:
    """Rows that cover all the tallies. Records without a total get none, and are shown field by field."""
    if all(columns := [shares(odds, of_numbers=True) for odds in tallies]):
        return _number_rows(columns)
    columns = list(map(shares, tallies))
    together = Counter[Any]()
    for column in columns:
        together.update(column)
    if Record in map(type, together):
        return []
    shown = _likeliest(together, len(together) if len(together) <= _MOST_NAMED + 1 else _MOST_NAMED, tallies)
    names = _names(shown, 60)
    table = [OutcomeRow(names[value], [column.get(value, 0.0) for column in columns]) for value in shown]
    if len(together) > len(shown):
        others = [sum([share for value, share in column.items() if value not in shown]) for column in columns]
        table.append(OutcomeRow(f"({len(together) - len(shown):,} others)", others))
    return table


def _names(outcomes: Collection[Any], length: int) -> dict[Any, str]:
    texts = [outcome_text(value, LONGEST_NAME) for value in outcomes]
    return dict(zip(outcomes, told_apart(texts, length), strict=True))


def _likeliest(chances: Counter[Any], count: int, tallies: Sequence[Tally]) -> dict[Any, float]:
    """The `count` likeliest outcomes, likeliest first. But texts keep the order in which rules name them."""
    shown: dict[Any, float] = dict(chances.most_common(count))
    return {v: shown[v] for v in in_order(*tallies) if v in shown} if str in map(type, shown) else shown


def _groups(numbers: list[Number], weights: list[float]) -> list[tuple[str, Sequence[Number]]]:
    """The label and the numbers of each row.

    The rare numbers at each end share a row. If there are still too many rows, the numbers are grouped into
    ranges.
    """
    if len(numbers) <= _MOST_NAMED or (len(numbers) <= _MOST_ROWS and min(weights) > _RARE / 100):
        return [(outcome_text(number), [number]) for number in numbers]
    first = bisect_right(list(accumulate(weights)), _RARE)
    end = len(numbers) - bisect_left(list(accumulate(reversed(weights))), _RARE)
    first, end = first if first > 1 else 0, end if end < len(numbers) - 1 else len(numbers)
    middle = numbers[first:end]
    groups = [[number] for number in middle]
    if len(middle) > _MOST_ROWS:
        # Ranges are 1, 2 or 5 times a power of ten wide, and end on round numbers as a random table's do.
        least = Fraction(middle[-1] - middle[0]) / _MOST_GROUPS
        power = Fraction(10) ** math.floor(math.log10(least.numerator) - math.log10(least.denominator))
        width = simplest(next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least))
        groups = [list(group) for _, group in groupby(middle, lambda number: -(-number // width))]
    named = [("..".join(map(outcome_text, sorted({group[0], group[-1]}))), group) for group in groups]
    below = [(f"<={outcome_text(numbers[first - 1])}", numbers[:first])] if first else []
    above = [(f">={outcome_text(numbers[end])}", numbers[end:])] if end < len(numbers) else []
    return [*below, *named, *above]


def _number_rows(columns: list[dict[Number, float]]) -> list[OutcomeRow]:
    numbers = sorted(set().union(*columns))
    groups = _groups(numbers, [sum([column.get(number, 0) for column in columns]) for number in numbers])
    table, above = [], [0.0] * len(columns)
    lowest = [min(column) if sum(column.values()) > 1 - UNSEEN else -math.inf for column in columns]
    for name, members in reversed(groups):
        chances = [sum([column.get(number, 0) for number in members]) for column in columns]
        above = [
            1.0 if members[0] <= least else min(share + rest, 1 - 1e-15)
            for share, rest, least in zip(chances, above, lowest, strict=True)
        ]
        table.append(OutcomeRow(name, chances, above))
    return table[::-1]


def chance_text(odds: Tally) -> str:
    """The chance of success. It is empty unless the outcomes are truths."""
    if (chance := odds.chance) is None:
        return ""
    if not odds.exact:
        return f"~{percent(chance)} (95% interval {' to '.join(map(percent, odds.interval(chance)))})"
    exact = f" ({chance})" if not odds.unresolved and 1 < chance.denominator < 10**9 else ""
    return roughly(percent(chance), odds.unresolved > UNSEEN) + exact


def mean_margin(estimate: Tally) -> float:
    """Half the width of the 95% interval of an estimate's mean."""
    return 1.96 * (estimate.stdev or 0) / math.sqrt(estimate.rolls or 1)


def _margin(estimate: Tally, name: Figure, value: float | Fraction) -> float:
    """The distance from an estimated figure to the farther end of its 95% interval."""
    rolls = estimate.rolls or 1
    if name == "chance":
        return max(abs(end - float(value)) for end in estimate.interval(value))
    if name == "median":  # the interval runs between two percentiles on either side of the 50th
        reach = min(98 / math.sqrt(rolls), 50)
        ends = [estimate.percentile(50 + side * reach) or 0 for side in (-1, 1)]
        return float(min(max(ends[1] - value, value - ends[0]), LARGEST))
    if name == "stdev" and 0 < value < LARGEST:  # by the delta method, from the kurtosis
        mean, numbers = estimate.mean or 0, shares(estimate, of_numbers=True)
        kurtosis = sum([float((n - mean) / Fraction(value)) ** 4 * share for n, share in numbers.items()])
        return 0.98 * float(value) * math.sqrt(max(kurtosis - 1, 0) / rolls)
    return mean_margin(estimate)


def spread_text(odds: Tally) -> str:
    """The mean, the deviation and the range. It is empty unless the outcomes are numbers."""
    if odds.mean is None:
        return "mean not settled" if are_numbers(odds) else ""
    inexact = odds.rolls or odds.unresolved
    deviation = "not settled" if odds.stdev is None else roughly(decimal_text(odds.stdev), inexact)
    margin = f" (95% interval +/-{decimal_text(mean_margin(odds))})" if odds.rolls else ""
    ends = "" if inexact else ", from " + " to ".join([outcome_text(odds.percentile(p)) for p in (0, 100)])
    return f"mean {roughly(decimal_text(odds.mean), inexact)}{margin}, deviation {deviation}{ends}"


def chance_name(odds: Tally) -> str:
    return f"chance of {field_name(odds) or 'success'}"


def headline(odds: Tally) -> str:
    return "" if odds.chance is None else f"{chance_name(odds)}: {chance_text(odds)}"


def caveat(odds: Tally) -> str:
    """A note on how far the odds may be off. It is empty if the odds are exact and fully resolved."""
    if odds.exact:
        return _unresolved_text(float(odds.unresolved)) if odds.unresolved else ""
    least, most = odds.interval(0.5)
    margin = f"each per cent is within {_points((most - least) / 2)} (95% interval)"
    return f"estimated from {odds.rolls:,} rolls; {margin}"


def _points(margin: float) -> str:
    return f"{rounded(margin * 100, '.2f')} points"


def _unresolved_text(share: float) -> str:
    return f"exact but for {share:.1e} of the probability, which is unresolved"


def field_summaries(odds: Tally) -> list[list[str]]:
    """The name of each field that all outcomes have, with a line on its odds."""

    def summary(field: Tally) -> str:
        chances = Counter(shares(field))
        if len(chances) == 1 and field.exact and field.unresolved < UNSEEN:
            return f"always {outcome_text(*chances)}"
        if field.chance is not None:
            return f"true {chance_text(field)}"
        if are_numbers(field):
            return spread_text(field)
        shown = _likeliest(chances, 5, [field])
        listed = [f"{name} {percent(shown[value])}" for value, name in _names(shown, 30).items()]
        return ", ".join(listed) + (f", and {len(chances) - 5:,} more" if len(chances) > 5 else "")

    found = dict(fields(odds))
    return [[name, summary(field)] for name, field in zip(told_apart(found, 40), found.values(), strict=True)]


def _free_name(name: str, taken: Container[str]) -> str:
    return _free_name(name + "_", taken) if name in taken else name


def outcome_rows(odds: Tally) -> list[dict[str, Any]]:
    """A data frame's row for each outcome, with a column for each field of a record."""

    def with_cells(row: dict[str, Any], name: str, value: Value) -> dict[str, Any]:
        if type(value) is Record and value:
            for inner, field in value.items():
                with_cells(row, f"{name}.{inner}" if name else inner, field)
        else:
            cell = literal(value) if type(value) in (tuple, Record) else value
            row[_free_name(name or "value", {"probability", *row})] = to_json(cell)
        return row

    return [with_cells({}, "", value) | {"probability": chance} for value, chance in shares(odds).items()]


def _bare_text(value: Any) -> str:
    return value if type(value) is str else literal(value)


def caption(swept: Mapping[str, Any], text: str = "") -> str:
    """A program with the values of its swept variables: `1d20 + n, n=3`."""
    return ", ".join(filter(None, [text, *(f"{name}={_bare_text(value)}" for name, value in swept.items())]))


def subject(options: OddsOptions) -> str:
    """The words that follow a figure's name, as in "mean of damage, given success"."""
    asked = {"of": options.field, "given": options.given}
    return " ".join(", ".join([f"{word} {it}" for word, it in asked.items() if it is not None]).split())


class Series(NamedTuple):
    """One column of a comparison: a program's text, the values of the swept variables, and the odds."""

    text: str
    swept: Mapping[str, Any]
    odds: Tally


def titles(columns: Sequence[Series]) -> list[str]:
    one_text = len({column.text for column in columns}) == 1
    return [caption(swept, "" if one_text and swept else text) for text, swept, _ in columns]


def caveats(columns: Sequence[Series]) -> list[str]:
    named = [(title, column.odds) for title, column in zip(titles(columns), columns, strict=True)]
    lines = [f"{title}: warning: {doubt.message}" for title, odds in named for doubt in unsettled_means(odds)]
    lines += [f"{title}: {caveat(odds)}" for title, odds in named if not odds.exact]
    unresolved = max(odds.unresolved for _, odds in named)
    return [*lines, _unresolved_text(float(unresolved))] if unresolved else lines


class Axis(NamedTuple):
    """A swept variable. Its `values` are plain values, with each program replaced by its text."""

    name: str
    values: tuple[Any, ...]

    @property
    def labels(self) -> list[str]:
        return list(map(_bare_text, self.values))


class SweepCell(NamedTuple):
    """One figure of a sweep. `value` is `None` for a mean or a deviation that has not settled.

    An estimate has `rolls`, and the `margin` of its 95% interval.
    """

    value: int | Fraction | float | None
    rolls: int | None
    unresolved: float
    margin: float


class SweepTable(NamedTuple):
    """A sweep. The `cells` go program by program, and the last variable changes fastest.

    An unfinished sweep has only some cells, from the one at `start` on. It has `rows`, but no `grids`.
    """

    figure: Figure
    texts: tuple[str, ...]
    axes: tuple[Axis, ...]
    cells: tuple[SweepCell, ...]
    subject: str = ""
    start: int = 0

    @property
    def heading(self) -> str:
        is_success = self.figure == "chance" and not self.subject.startswith("of ")
        name = "chance of success" if is_success else _FIGURE_NAMES.get(self.figure, self.figure)
        return f"{name} {self.subject}".strip()

    def grids(self) -> Iterator[tuple[str, Axis, Sequence[Sequence[SweepCell]]]]:
        """Yields each table's program, its column axis, and its rows.

        There is a row for each value of the first variable. A sweep over two variables has a table for each
        program. A sweep over one variable has a single table, whose columns are the programs.
        """
        count, width = len(self.axes[0].values), len(self.axes[-1].values)
        if len(self.axes) == 1:
            yield "", Axis("", self.texts), [self.cells[row::count] for row in range(count)]
            return
        runs = [self.cells[at : at + width] for at in range(0, len(self.cells), width)]
        for place, text in enumerate(self.texts):
            yield text, self.axes[1], runs[place * count : (place + 1) * count]

    def writer(self) -> Callable[[SweepCell], str]:
        """A function that writes each cell with the same number of decimals, so that they line up."""
        texts = [decimal_text(cell.value) for cell in self.cells if cell.value is not None]
        decimals = max([len(text.partition(".")[2]) for text in texts if "e" not in text], default=0)

        def written(cell: SweepCell) -> str:
            if cell.value is None:
                return "not settled"
            if self.figure == "chance":
                return roughly(percent(cell.value), cell.rolls or cell.unresolved > UNSEEN)
            text = text if "e" in (text := decimal_text(cell.value)) else rounded(cell.value, f".{decimals}f")
            return roughly(text, cell.rolls or cell.unresolved)

        return written

    def rows(self) -> list[dict[str, Any]]:
        """A data frame's row for each cell. A figure beyond a float's range is the nearest whole number."""
        names = ["text"]
        for axis in self.axes:
            others = [other.name for other in self.axes if other is not axis]
            names.append(_free_name(axis.name, {*names, *others, self.figure}))
        flat = [[literal(v) if type(v) in (list, dict) else v for v in axis.values] for axis in self.axes]
        numbers = [n if n is None else float(n) if -1e300 < n < 1e300 else round(n) for n, *_ in self.cells]
        part = islice(product(self.texts, *flat), self.start, self.start + len(numbers))
        places = [to_json(dict(zip(names, place, strict=True))) for place in part]
        return [place | {self.figure: number} for place, number in zip(places, numbers, strict=True)]

    def warnings(self) -> tuple[DiceWarning, ...]:
        count = sum(cell.value is None for cell in self.cells)
        message = (
            f"The {_FIGURE_NAMES.get(self.figure, self.figure)} has not settled in {count:,} of the "
            f"{len(self.cells):,} cases: the rarest outcomes still move it, and it may not exist."
        )
        return (DiceWarning(message),) if count else ()

    def caveats(self, mark: str = "~") -> list[str]:
        """The notes under the figures. `mark` describes how the output marks an estimate."""
        lines = [f"warning: {warning}" for warning in self.warnings()]
        if rolls := {cell.rolls for cell in self.cells if cell.rolls}:
            count = f"at least {min(rolls):,}" if len(rolls) > 1 else f"{min(rolls):,}"
            lines.append(f"{mark} marks an estimate, from {count} rolls")
            if margin := max(cell.margin for cell in self.cells):
                within = _points(margin) if self.figure == "chance" else decimal_text(margin)
                lines[-1] += f"; each is within {within} (95% interval)"
        unresolved = max(cell.unresolved for cell in self.cells)
        return [*lines, _unresolved_text(unresolved)] if unresolved else lines


def cell_of(odds: Tally, figure: Figure) -> SweepCell | None:
    """One figure of a tally, or `None` if outcomes of their kind have no such figure."""
    value = odds.percentile(50) if figure == "median" else getattr(odds, figure)
    if value is None and (figure == "chance" or not are_numbers(odds)):
        return None
    if value == math.inf:
        raise RollError("This deviation is too large to work with.")
    margin = _margin(odds, figure, value) if odds.rolls and value is not None else 0.0
    return SweepCell(value, odds.rolls, float(odds.unresolved), margin)
