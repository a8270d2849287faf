"""Progress with the time left, on stderr: a bar in a terminal, plain lines in a log file or a notebook."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeRemainingColumn,
)

# Lines come after a tenth of the time so far, so that a long job's log stays short.
_LEAST_SECONDS_BETWEEN_LINES, _MOST_SECONDS_BETWEEN_LINES = 3, 30
_SECONDS_BETWEEN_UPDATES = 0.5
# The work in hand, outermost first. Only the innermost speaks, and None is a bar, which moves by itself.
_UNDER_WAY: ContextVar[list["_Lines | None"]] = ContextVar("under way")


@contextmanager
def step(title: str) -> Iterator[None]:
    """Name work that cannot be counted. If it lasts, a line says so every few seconds. Also a decorator."""
    with _clock(), _innermost(_Lines(title)):
        yield


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that is told how many more units are done. Without a title, nothing is shown."""
    console = Console(stderr=True)
    if not title:
        yield lambda _: None
    elif console.is_interactive and not console.is_jupyter:
        name = TextColumn("{task.description}", markup=False)
        columns = SpinnerColumn("line"), name, BarColumn(), MofNCompleteColumn()
        left = TimeRemainingColumn(elapsed_when_finished=True)
        bar = Progress(*columns, left, console=console, refresh_per_second=2, speed_estimate_period=3600)
        with _innermost(None), bar:
            task = bar.add_task(title, total=total, completed=done)
            bar.advance(task, 0)  # Time is estimated from the first sample on.
            yield lambda units: bar.advance(task, units)
    else:
        lines = _Count(title, total, done, overwrite=console.is_jupyter)
        with _innermost(lines):
            yield lines.advance


@contextmanager
def _clock() -> Iterator[None]:
    """The outermost step has a thread, which lets the innermost work speak while the command computes."""
    if _UNDER_WAY.get(None):
        yield
        return
    under_way: list[_Lines | None] = []
    token, finished = _UNDER_WAY.set(under_way), threading.Event()

    def tick() -> None:
        while not finished.wait(_SECONDS_BETWEEN_UPDATES):
            for lines in filter(None, under_way[-1:]):
                lines.show_if_due()

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        _UNDER_WAY.reset(token)


@contextmanager
def _innermost(lines: "_Lines | None") -> Iterator[None]:
    under_way = _UNDER_WAY.get([])
    under_way.append(lines)
    try:
        yield
    finally:
        for outer in filter(None, under_way):
            outer.shown = max(outer.shown, lines.shown if lines else time.monotonic())
        under_way.remove(lines)


class _Lines:
    def __init__(self, title: str) -> None:
        self._title = title
        self._start = self.shown = time.monotonic()

    def show_if_due(self) -> None:
        if time.monotonic() - self.shown >= self._pause:
            self._show()

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def _pause(self) -> float:
        return min(max(self._elapsed / 10, _LEAST_SECONDS_BETWEEN_LINES), _MOST_SECONDS_BETWEEN_LINES)

    def _show(self) -> None:
        self._write(f"{self._title}: {_clock_time(self._elapsed)} so far\n")

    def _write(self, text: str) -> None:
        self.shown = time.monotonic()
        print(text, end="", file=sys.stderr, flush=True)


class _Count(_Lines):
    """With `overwrite`, each line takes the place of the last."""

    def __init__(self, title: str, total: int, done: int, overwrite: bool) -> None:
        super().__init__(title)
        self._total, self._overwrite = total, overwrite
        self._done = self._done_before = done
        self._show_count("")

    def advance(self, units: int) -> None:
        self._done += units
        if self._done >= self._total:
            self._show_count(f" in {_clock_time(self._elapsed)}")
        else:
            self.show_if_due()

    @property
    def _pause(self) -> float:
        return _SECONDS_BETWEEN_UPDATES if self._overwrite else super()._pause

    def _show(self) -> None:
        if self._done == self._done_before:
            self._show_count(f", {_clock_time(self._elapsed)} so far")
        elif self._done < self._total:
            left = self._elapsed * (self._total - self._done) / (self._done - self._done_before)
            self._show_count(f", {_clock_time(left)} left")

    def _show_count(self, timing: str) -> None:
        line = f"{self._title}: {self._done}/{self._total}{timing}"
        if self._overwrite:
            line = f"\r{line:<70}"
        self._write(line if self._overwrite and self._done < self._total else f"{line}\n")


def _clock_time(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
