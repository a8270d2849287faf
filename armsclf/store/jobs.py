"""What lets jobs on many machines share a folder without the file system's locks, and outlive a SIGKILL."""

import errno
import os
import platform
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from armsclf.store.files import PRIVATE_FOLDER
from armsclf.store.hashes import content_hash

# A turn is for renaming a few files. Whoever has it for this long is taken to be dead.
_LONGEST_TURN_SECONDS = 20
_POLL_SECONDS = 0.05
_LONGEST_JOB_SECONDS = 30 * 24 * 3600


@contextmanager
def private_draft(folder: Path) -> Iterator[Path]:
    """Yield an empty hidden folder that no other job uses, and delete it afterwards."""
    for other in drafts_in(folder):
        if _has_died(other.name) or _age(other) > _LONGEST_JOB_SECONDS:
            shutil.rmtree(other, ignore_errors=True)
    draft = folder / PRIVATE_FOLDER / "drafts" / _job_name() / "files"
    draft.mkdir(parents=True)
    draft.with_name("whole").touch()
    try:
        yield draft
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)


def drafts_in(folder: Path) -> list[Path]:
    return list((folder / PRIVATE_FOLDER / "drafts").glob("*"))


def drafted_files(draft: Path) -> list[str]:
    """The names of a private draft's files, as they will be in the folder."""
    names = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
    if not draft.with_name("whole").exists():
        raise OSError(f"{draft} was deleted while this job was writing to it.")
    return names


@contextmanager
def turn(folder: Path, name: str) -> Iterator[None]:
    """Be the only job that moves the files of `name` into place. Nobody waits long for a dead job.

    The turn is a folder that holds its job's name. No file system renames a folder onto one that is in use.
    """
    place, job = folder / PRIVATE_FOLDER / "turns" / name, _job_name()
    ticket = folder / PRIVATE_FOLDER / "drafts" / job
    ticket.mkdir(parents=True)
    (ticket / job).touch()
    place.parent.mkdir(exist_ok=True)
    try:
        _wait_for_turn(ticket, place)
        yield
    finally:
        _end_turn(place, job)
        shutil.rmtree(ticket, ignore_errors=True)


def _wait_for_turn(ticket: Path, place: Path) -> None:
    first_seen: dict[str, float] = {}  # Machines' clocks may disagree, so only this one's counts.
    while True:
        try:
            ticket.rename(place)
            return
        except OSError as error:
            if error.errno not in (errno.EEXIST, errno.ENOTEMPTY) and not place.exists():
                raise
        for holder in _holders(place):
            held = time.monotonic() - first_seen.setdefault(holder, time.monotonic())
            if _has_died(holder) or held > _LONGEST_TURN_SECONDS:
                _end_turn(place, holder)
        with suppress(OSError):
            place.rmdir()
        time.sleep(_POLL_SECONDS)


def _holders(place: Path) -> list[str]:
    try:
        return [path.name for path in place.iterdir()]
    except FileNotFoundError:
        return []


def _end_turn(place: Path, holder: str) -> None:
    (place / holder).unlink(missing_ok=True)
    with suppress(OSError):  # The next job has it already.
        place.rmdir()


def _job_name() -> str:
    return f"{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"


@cache
def _machine() -> str:
    """The same for processes that see each other's IDs, which those of two containers do not."""
    facts: list[object] = [platform.node()]
    with suppress(OSError):
        facts += [Path("/proc/sys/kernel/random/boot_id").read_text(), Path("/proc/self/ns/pid").readlink()]
    return content_hash(facts)[:12]


def _has_died(job: str) -> bool:
    """Known only of a job on this machine."""
    if not job.startswith(f"{_machine()}-"):
        return False
    try:
        return bool(psutil.Process(int(job.split("-")[1])).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return 0
