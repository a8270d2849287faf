"""Progress with the time left, on stderr: a bar in a terminal, plain lines in a log file or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LOG_LINES = 30
_SECONDS_BETWEEN_NOTEBOOK_LINES = 0.5


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that is told how many more units are done. Without a title, nothing is shown."""
    console = Console(stderr=True)
    if not title:
        yield lambda _: None
    elif console.is_interactive and not console.is_jupyter:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        left = TimeRemainingColumn(elapsed_when_finished=True)
        with Progress(
            *columns, left, console=console, refresh_per_second=2, speed_estimate_period=3600
        ) as bar:
            task = bar.add_task(title, total=total, completed=done)
            bar.advance(task, 0)  # Time is estimated from the first sample on.
            yield lambda units: bar.advance(task, units)
    else:
        yield _Lines(title, total, done, overwrite=console.is_jupyter).advance


class _Lines:
    def __init__(self, title: str, total: int, done: int, overwrite: bool) -> None:
        self._title, self._total, self._overwrite = title, total, overwrite
        self._done = self._done_before = done
        self._start = time.monotonic()
        self._show("")

    def advance(self, units: int) -> None:
        self._done += units
        now = time.monotonic()
        pause = _SECONDS_BETWEEN_NOTEBOOK_LINES if self._overwrite else _SECONDS_BETWEEN_LOG_LINES
        if self._done >= self._total:
            self._show(f" in {timedelta(seconds=round(now - self._start))}")
        elif now - self._shown >= pause:
            left = (now - self._start) * (self._total - self._done) / (self._done - self._done_before)
            self._show(f", {timedelta(seconds=round(left))} left")

    def _show(self, timing: str) -> None:
        self._shown = time.monotonic()
        line = f"{self._title}: {self._done}/{self._total}{timing}"
        if self._overwrite:
            line = f"\r{line:<70}"
        end = "" if self._overwrite and self._done < self._total else "\n"
        print(line, end=end, file=sys.stderr, flush=True)
