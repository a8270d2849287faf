"""Running items on a Dask cluster.

A Dask worker hands each item to a process of its own, as a local run does. So the thread limits and the
results are the same, and a scan that crashes takes down neither the Dask worker nor its other tasks.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

from armsclf.errors import InputError
from armsclf.execution.processes import Crash, ProcessPool, Task, WorkerError

# Enough waiting items for an adaptive cluster to see that it should grow.
_ITEMS_IN_FLIGHT = 1000
# Items that depend on a stored function queue at the worker that holds it, so a small one travels with each.
_LARGEST_INLINE_BYTES = 100_000

_pool = ProcessPool()  # Used only within Dask workers.

logger = logging.getLogger(__name__)


class Cluster:
    def __init__(self, address: str, jobs: int | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask. Install it: pip install 'dask[distributed]'") from None
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at '{address}' ({error}). "
                "Give the address that `dask scheduler` prints, or leave out --scheduler."
            ) from None
        self._jobs = jobs

    def open(self, task: Task, worker_gb: float) -> tuple[Callable[[Any], Any], int]:
        with self._connection():
            if not self._client.nthreads():
                logger.warning("The Dask scheduler has no workers yet. Waiting for them.")
        release = version("armsclf")
        shared: Any = task.pickled
        if len(task.pickled) > _LARGEST_INLINE_BYTES:
            # Unlike scattered data, the result of a task is made again if the workers that hold it die.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # "Sending large graph"
                shared = self._client.submit(bytes, task.pickled, pure=False)

        def submit(item: Any) -> Any:
            with self._connection():
                return self._client.submit(_run, shared, task.token, release, _Opaque(item), pure=False)

        return submit, self._jobs or _ITEMS_IN_FLIGHT

    def result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            with self._connection():
                return future.result()
        except KilledWorker:
            return Crash("every Dask worker that took it on was killed")

    @contextmanager
    def _connection(self) -> Iterator[None]:
        from distributed.comm.core import CommClosedError

        try:
            yield
        except Exception as error:
            # A request can fail before the client has noticed that the scheduler is gone.
            if self._client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise WorkerError("The connection to the Dask scheduler was lost.") from error

    def close(self) -> None:
        with self._client, suppress(OSError):
            if self._client.status == "running":
                self._client.run(_stop_idle, on_error="ignore")


class _Opaque:
    """Keeps Dask from looking into an item for keys and tasks."""

    def __init__(self, item: object) -> None:
        self.item = item


def _run(pickled: bytes, token: str, release: str, wrapped: _Opaque) -> Any:
    if version("armsclf") != release:
        raise InputError(
            f"The Dask workers run armsclf {version('armsclf')} and this command runs {release}. "
            "Start both from the same environment."
        )
    return _pool.run(Task(pickled, token), wrapped.item)


def _stop_idle() -> None:
    _pool.stop_idle()
