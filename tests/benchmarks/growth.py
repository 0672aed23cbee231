"""What ten times the input costs: parsing, checking, rolling and printing a text never seen."""

import gc
import tracemalloc
from functools import partial

from timing import best_times, duration, ratio, table

import dicelang

SHAPES = {
    "dice": (5_000, lambda n: f"{n}d6"),
    "dice, exploding and kept": (2_000, lambda n: f"{n}d6 explode keep highest {n // 2}"),
    "terms": (500, lambda n: "+".join(["1d6"] * n)),
    "rules": (
        100,
        lambda n: "".join(f"rule r{i} = 1d6 + r{i + 1}\n" for i in range(n)) + f"rule r{n} = 0\nr0",
    ),
}


def _shown(text):
    return str(dicelang.Engine().roll(text))


def _peak(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth():
    gc.collect()
    gc.freeze()  # or each full collection would also walk what the peers have left behind
    rows, worst = [], 0
    for name, (size, text_of) in SHAPES.items():
        works = [partial(_shown, text_of(n)) for n in (size, 10 * size)]
        times, peaks = best_times(*works), [_peak(work) for work in works]
        ratios = times[1] / times[0], peaks[1] / peaks[0]
        worst = max(worst, *ratios)
        rows.append(
            [
                f"{size:,} to {10 * size:,} {name}",
                duration(times[1]),
                f"{peaks[1] / 1e6:.1f} MB",
                *map(ratio, ratios),
            ]
        )
    heading = ["Input", "Time of the larger", "Its memory", "Time grows", "Memory grows"]
    table("Growth", heading, rows, ("about ten times, so 15× at most", worst <= 15))
