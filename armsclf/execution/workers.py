"""Mapping a function over items, in local processes or on Dask."""

import pickle
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, Protocol

from armsclf.execution.allocation import default_workers
from armsclf.execution.processes import Crash, ProcessPool, Task, WorkerError
from armsclf.execution.progress import progress
from armsclf.settings.execution import ExecutionSettings
from armsclf.threads import one_thread

__all__ = ["Crash", "WorkerError", "Workers", "start_workers"]


class _Backend(Protocol):
    def open(self, task: Task, worker_gb: float) -> tuple[Callable[[Any], Any], int]:
        """Return a function from an item to its future, and the number of items to keep in flight."""

    def result(self, future: Any) -> Any: ...

    def close(self) -> None: ...


class _ThisMachine:
    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs
        self._pool = ProcessPool()
        self._size = 0
        self._threads: ThreadPoolExecutor | None = None

    def open(self, task: Task, worker_gb: float) -> tuple[Callable[[Any], Any], int]:
        size = self._jobs or default_workers(worker_gb)
        if self._threads is None or size != self._size:
            self.close()
            self._pool, self._threads, self._size = ProcessPool(), ThreadPoolExecutor(size), size
        return partial(self._threads.submit, partial(self._pool.run, task)), 2 * size

    def result(self, future: Any) -> Any:
        return future.result()

    def close(self) -> None:
        if self._threads is not None:
            self._pool.kill_busy()
            self._threads.shutdown(cancel_futures=True)
            self._pool.stop_idle()


class Workers:
    """Processes that start with the first item, and serve one `map` or `attempt` after another.

    `function` is pickled once and sent once to each worker, so a large argument that all items share belongs
    in a `functools.partial`. An exception that it raises is raised again in the caller.
    """

    def __init__(self, backend: _Backend) -> None:
        self._backend = backend

    def attempt[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        title: str = "",
        *,
        worker_gb: float = 0.5,
    ) -> Iterator[tuple[Item, Result | Crash]]:
        """Yield each item with its result as it finishes, or with a `Crash` if its worker died."""
        items = list(items)
        if items:
            with progress(title, len(items)) as advance:
                for item, result in self._results(function, items, worker_gb, in_order=False, tries=1):
                    advance(1)
                    yield item, result

    def map[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        title: str = "",
        *,
        worker_gb: float = 0.5,
        in_order: bool = False,
        units: Callable[[Item], int] = lambda _: 1,
        done: int = 0,
    ) -> Iterator[tuple[Item, Result]]:
        """Yield each item with its result. An item whose worker dies is tried once more.

        Results come as they finish, or `in_order`. Only a few are made ahead of the caller. The progress bar
        counts each item's `units`, on top of those `done` in an earlier run.
        """
        items = list(items)
        if items:
            with progress(title, done + sum(map(units, items)), done) as advance:
                for item, result in self._results(function, items, worker_gb, in_order, tries=2):
                    if isinstance(result, Crash):
                        raise WorkerError(
                            f"{title or 'A step'} failed twice: {result.cause}. "
                            "Allow more memory, or give a smaller --jobs."
                        )
                    advance(units(item))
                    yield item, result

    def _results[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: list[Item],
        worker_gb: float,
        in_order: bool,
        tries: int,
    ) -> Iterator[tuple[Item, Result | Crash]]:
        submit, in_flight = self._backend.open(Task(pickle.dumps(function)), worker_gb)
        waiting = iter(range(len(items)))
        futures: dict[int, Any] = {}
        crashes = [0] * len(items)
        finished: queue.SimpleQueue[int] = queue.SimpleQueue()

        def start(index: int) -> None:
            futures[index] = submit(items[index])
            futures[index].add_done_callback(lambda _: finished.put(index))

        try:
            for index in islice(waiting, in_flight):
                start(index)
            while futures:
                index = min(futures) if in_order else finished.get()
                result = self._backend.result(futures.pop(index))
                crashes[index] += isinstance(result, Crash)
                if isinstance(result, Crash) and crashes[index] < tries:
                    start(index)
                    continue
                for following in islice(waiting, 1):
                    start(following)
                yield items[index], result
        finally:
            for future in futures.values():
                future.cancel()


@contextmanager
def start_workers(settings: ExecutionSettings) -> Iterator[Workers]:
    """Yield workers, and kill them when the block ends. Meanwhile this process computes on one thread."""
    backend: _Backend
    if settings.scheduler:
        from armsclf.execution.cluster import Cluster

        backend = Cluster(settings.scheduler, settings.jobs)
    else:
        backend = _ThisMachine(settings.jobs)
    try:
        with one_thread(later_libraries=True):
            yield Workers(backend)
    finally:
        backend.close()
