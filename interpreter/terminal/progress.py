"""A progress bar that appears only on a terminal, and only when the work proves long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from . import console

_PATIENCE = 0.4  # seconds


@contextmanager
def progress_bar(title: str, most: int | None = None) -> Iterator[Callable[[int, int | None], None] | None]:
    """`most` stands in for a total that the work does not know."""
    if not console.is_capable(sys.stderr):
        yield None
        return
    started = time.monotonic()
    bar: Any = None
    with ExitStack() as cleanup:

        def advance(done: int, total: int | None) -> None:
            nonlocal bar
            if bar is None and time.monotonic() - started > _PATIENCE:
                from rich.console import Console
                from rich.progress import BarColumn, Progress, TaskProgressColumn

                columns = (title, BarColumn(), TaskProgressColumn(), "(Ctrl-C stops it)")
                bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
                cleanup.enter_context(bar).add_task("")
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total or most, refresh=True)

        yield advance
