"""Worker processes that each hold one item at a time, so that a death is charged to that item alone.

The pools of `concurrent.futures` and joblib fail every pending item when one worker dies, and even a pool of
one cannot start within a worker of Dask's.
"""

import ctypes
import faulthandler
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from armsclf.execution.environment import process_environment

_PR_SET_PDEATHSIG = 1
# glibc keeps up to 256 MB that was freed for the next arrays, which saves a scan 3% of its time.
_REUSE_FREED_MEMORY = {"MALLOC_TOP_PAD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


class WorkerError(OSError):
    """The workers cannot deliver something that the run needs."""


@dataclass(frozen=True)
class Crash:
    """Stands in for the result of an item whose worker died."""

    cause: str


@dataclass(frozen=True)
class Task:
    """A function with its shared arguments, pickled once and sent once to each process."""

    pickled: bytes = field(repr=False)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


class ProcessPool:
    """Lends a process to each thread that calls `run`, and starts one only when none is idle."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._closed = False

    def run(self, task: Task, item: object) -> Any:
        with self._lock:
            if self._closed:
                return Crash("the run was stopped")
            self._idle = [process for process in self._idle if process.is_alive()]
            process = self._idle.pop() if self._idle else _Process()
            self._busy.add(process)
        try:
            return process.run(task, item)
        finally:
            with self._lock:
                self._busy.remove(process)
                self._idle.append(process)

    def stop_idle(self, keep: int = 0) -> None:
        with self._lock:
            while len(self._idle) > keep:
                self._idle.pop().stop()

    def kill_busy(self) -> None:
        """Make every call of `run`, now and later, return at once."""
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.kill()


class _Process:
    def __init__(self) -> None:
        self._token = ""
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_worker_environment(),
            start_new_session=True,  # Ctrl-C reaches only the parent, which then stops its workers.
        )
        assert self._child.stdin and self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout

    def run(self, task: Task, item: object) -> Any:
        request = (None if task.token == self._token else task.pickled, pickle.dumps(item))
        self._token = task.token
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
            reply = pickle.load(self._replies)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return Crash(_cause_of_death(self._child.wait()))
        result, error = pickle.loads(reply)
        if error is not None:
            raise error
        return result

    def is_alive(self) -> bool:
        alive = self._child.poll() is None
        if not alive:
            self.stop()
        return alive

    def kill(self) -> None:
        self._child.kill()

    def stop(self) -> None:
        self.kill()
        self._child.wait()
        self._replies.close()
        with suppress(BrokenPipeError):
            self._requests.close()


def _worker_environment() -> dict[str, str]:
    environment = os.environ | process_environment() | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    # Dask's nanny sets it. glibc then hands every large array back to the system, and must fetch the next.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    return _REUSE_FREED_MEMORY | environment


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"the worker stopped with exit code {code}"
    if code == -signal.SIGKILL:
        return "the worker was killed, probably for want of memory"
    return f"the worker crashed ({signal.strsignal(-code)})"


def serve() -> None:
    """The life of a worker: answer requests until the parent is gone."""
    if sys.platform == "linux":  # Elsewhere an orphan finishes its item, and then finds the pipes closed.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    faulthandler.enable()
    gc.set_threshold(50_000)  # Looking for garbage less often takes a sixth off the imports.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What libraries print must not get among the replies.
    function: Callable[[Any], Any] | None = None
    task = b""
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            new_task, item = pickle.load(sys.stdin.buffer)
            if new_task is not None:
                task, function = new_task, None
            try:
                if function is None:
                    function, task = pickle.loads(task), b""
                reply = pickle.dumps((function(pickle.loads(item)), None))
            except Exception as error:
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
                reply = pickle.dumps((None, error))
            pickle.dump(reply, replies)
            replies.flush()
            sys.stdout.flush()
    os._exit(0)
