"""Locks that spare jobs from doing the same work twice. No result depends on them.

The system releases a lock when its holder dies. Where the file system has none, jobs go on without.
"""

import errno
import logging
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from armsclf.store.files import PRIVATE_FOLDER, write_text

_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.1

# The system's locks belong to a whole process.
_thread_locks: dict[Path, threading.Lock] = {}

logger = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path, name: str) -> Iterator[None]:
    """Hold the lock on what `name` stands for in `folder`."""
    path = folder.resolve() / PRIVATE_FOLDER / "locks" / f"{name}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    with _thread_locks.setdefault(path, threading.Lock()), path.open("ab") as file:
        if not _acquire(file, _PATIENCE_SECONDS):
            logger.warning("Waiting for another job that is writing %s in %s.", name, folder)
            _acquire(file, float("inf"))
        yield


def refreshed[Result](folder: Path, name: str, rewrite: Callable[[], Result]) -> Result:
    """Run `rewrite`, which sums up all jobs' work, so that whoever writes last has seen the others'.

    Each job announces itself, and writes again if another has done so meanwhile. A lock prevents that.
    """
    latest = folder / PRIVATE_FOLDER / "locks" / f"{name}.latest"
    with locked(folder, name):
        seen = uuid.uuid4().hex
        write_text(latest, seen)
        while True:
            result = rewrite()
            before, seen = seen, latest.read_text()
            if seen == before:
                return result


def _acquire(file: IO[bytes], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while _is_held_by_another(file):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _is_held_by_another(file: IO[bytes]) -> bool:
    """Take the lock if it is free. On GPFS, `lockf` reaches other nodes and `flock` does not."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EAGAIN)
    return False
