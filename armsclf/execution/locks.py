"""Locks between jobs that share an output folder. The system releases them when their holder dies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from armsclf.store.files import PRIVATE_FOLDER

_PATIENCE_SECONDS = 5

logger = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path, name: str) -> Iterator[None]:
    """Hold the lock on what `name` stands for in `folder`."""
    path = folder / PRIVATE_FOLDER / "locks" / f"{name}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        logger.warning("Waiting for another job that is writing %s in %s.", name, folder)
        lock.acquire(poll_interval=0.5)
    try:
        yield
    finally:
        lock.release()
