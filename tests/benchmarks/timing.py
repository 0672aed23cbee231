"""Measures rivals in turn, so that a busy machine slows them alike."""

import math
import time

ROUNDS = 30
_SECONDS_A_ROUND = 0.01


def _cpu_time(work, calls):
    start = time.process_time()
    for _ in range(calls):
        work()
    return (time.process_time() - start) / calls


def best_times(*works, rounds=ROUNDS):
    """The best CPU time of one call of each, in seconds."""
    best, calls = [], []
    for work in works:
        work()
        once = _cpu_time(work, 1)
        best.append(once if once > _SECONDS_A_ROUND else math.inf)
        calls.append(max(1, round(_SECONDS_A_ROUND / max(once, 2e-6))))
    for number in range(rounds):
        for place, work in enumerate(works):
            if not 0.5 < best[place] < math.inf or number == 0:
                best[place] = min(best[place], _cpu_time(work, calls[place]))
    return best


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return f"{seconds / size:.3g} {unit}" if seconds / size < 999 else f"{seconds / size:.0f} {unit}"
    raise AssertionError


def ratio(number):
    return f"{number:.1f}×" if number < 100 else f"{number:.0f}×"


def table(title, heading, rows, *verdicts):
    """Prints Markdown. Each verdict is a target in words, and whether it holds."""
    print(f"\n### {title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(row) + " |")
    print()
    for target, holds in verdicts:
        print(f"- {target}: {'holds' if holds else 'MISSED'}", flush=True)
