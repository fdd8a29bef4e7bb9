"""Progress bars and log lines, both on stderr."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

log = logging.getLogger("vadbench")
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(task: str, total: int | None, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield `advance(count)`. A terminal gets a bar with the time left; a log file gets a line now and then."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    shown = stderr.is_terminal and log.isEnabledFor(logging.INFO)
    with Progress(*columns, console=stderr, transient=True, disable=not shown, redirect_stdout=False) as bar:
        key = bar.add_task(task, total=total, completed=done)
        last_line = monotonic()

        def advance(count: int) -> None:
            nonlocal last_line
            bar.advance(key, count)
            if not shown and monotonic() - last_line > SECONDS_BETWEEN_LINES:
                last_line, state = monotonic(), bar.tasks[0]
                left = f" of {total}, {state.time_remaining:.0f} s left" if state.time_remaining is not None else ""
                log.info("%s: %d%s", task, state.completed, left)

        yield advance
