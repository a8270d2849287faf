"""The one owner of an output folder. Every file gets into the folder, and out of it, through here."""

import errno
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

from armsclf.errors import InputError
from armsclf.stats.records import Record
from armsclf.store.files import PRIVATE_FOLDER, refuse_unusable_folder, replacing
from armsclf.store.hashes import UNREADABLE, file_hash
from armsclf.store.jobs import drafted_files, private_draft, turn
from armsclf.store.ledger import Author, Ledger

logger = logging.getLogger(__name__)


class Receipt(Record):
    """What a record says of a file that armsclf wrote."""

    bytes: int | None = None
    sha256: str | None = None


class OutputFolder:
    """Replaces and deletes only what armsclf wrote and nobody has changed. All else is moved aside.

    The command's `inputs` are not even moved. Names are relative to `path`, with forward slashes. Commands
    get their folder from `claims.claim`, and write with `draft`:

        with out.draft() as draft:
            write_tsv(draft / "cohort.tsv", people)

    The other ways to write serve sets of files that have a record of their own, and need a `turn`.
    """

    def __init__(self, path: Path, inputs: Iterable[Path | None] = (), quiet: bool = False) -> None:
        self.path = path
        self.notices: list[str] = []
        self._inputs = [one for one in inputs if one is not None]
        self._quiet = quiet
        self._ledger = Ledger(path)

    def within(self, name: str) -> "OutputFolder":
        return OutputFolder(self.path / name, self._inputs)

    def reading(self, inputs: Iterable[Path | None]) -> "OutputFolder":
        """The same folder, for a command that has found more inputs."""
        return OutputFolder(self.path, [*self._inputs, *inputs])

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield an empty folder. Its files move to the same places in this one if the block ends well."""
        with private_draft(self.path) as draft:
            yield draft
            if names := drafted_files(draft):
                self.refuse_obstacles(names)
                with turn(self.path, "files"):
                    for name in names:
                        self.put(draft, name)

    def wrote(self, name: str) -> bool:
        """Whether there is such a file, and nothing says that it is someone else's."""
        present = self._hash(name)
        return present is not None and self._author(name, present) is not Author.SOMEONE_ELSE

    def is_input(self, name: str) -> bool:
        identity = _identity(self.path / name)
        return identity is not None and identity in self._input_identities

    def refuse_inputs(self, names: Iterable[str]) -> None:
        if taken := [name for name in names if self.is_input(name)]:
            raise InputError(
                *(
                    f"{self.path / name} is an input of this command, and an output would take its place. "
                    "Choose another output folder, or give a copy of the file under another name."
                    for name in taken
                )
            )

    def refuse_obstacles(self, names: Iterable[str]) -> None:
        for path in (self.path / name for name in names):
            refuse_unusable_folder(path.parent)
            if path.is_dir():
                raise InputError(f"{path} is a folder, but armsclf writes a file of that name. Rename it.")

    def put(self, draft: Path, name: str) -> None:
        """Move a file in from a draft, and remember it. One that has this content already stays."""
        digest, present = file_hash(draft / name), self._hash(name)
        if self.is_input(name):
            if present != digest:
                self.say(f"{self.path / name} is an input of this command, so it is not brought up to date.")
            return
        if present not in (None, digest):
            self._keep_unless_ours(name, self._author(name, present))
        self._ledger.enter(name, digest, present)
        if present != digest:
            self.move_in(draft, name)

    def move_in(self, draft: Path, name: str) -> None:
        """Move a file to a place that `remove` has cleared."""
        _move(draft / name, self.path / name)

    def remove(self, name: str, receipt: Receipt | None, successor: str | None = None) -> Path | None:
        """Delete a file that matches its `receipt`, or move it aside and return the folder that it went to.

        An input stays, and so does a file whose hash is that of its `successor`.
        """
        present = self._hash(name)
        if present is None or present == successor or self.is_input(name):
            return None
        author = self._author_by(receipt, name, present)
        if author is Author.ARMSCLF:
            (self.path / name).unlink(missing_ok=True)
        return self._keep_unless_ours(name, author)

    def archive(self, record_name: str) -> Path:
        """Start a new folder earlier-N with a copy of a record, which may then be replaced."""
        aside = next(path for n in count(1) if not os.path.lexists(path := self.path / f"earlier-{n}"))
        with replacing(aside / record_name) as copy:
            shutil.copyfile(self.path / record_name, copy)
        self._ledger.enter(record_name, file_hash(aside / record_name))
        return aside

    def move_aside(self, name: str, aside: Path) -> None:
        with suppress(FileNotFoundError):
            _move(self.path / name, aside / name)
        for emptied in Path(name).parents[:-1]:
            with suppress(OSError):
                (self.path / emptied).rmdir()

    def say(self, notice: str) -> None:
        """Tell the user, once. A worker is `quiet`, and hands its `notices` to the command."""
        if notice not in self.notices:
            self.notices.append(notice)
            if not self._quiet:
                logger.warning("%s", notice)

    def _keep_unless_ours(self, name: str, author: Author) -> Path | None:
        if author is Author.PROBABLY_ARMSCLF:
            kept = self.path / PRIVATE_FOLDER / "replaced"
            _move(self.path / name, _with_room_for(name, kept) / name)
            self.say(f"armsclf renewed files that it had no hashes of. If you edited any, find it in {kept}.")
        elif author is Author.SOMEONE_ELSE:
            aside = _with_room_for(name, self.path)
            _move(self.path / name, aside / name)
            self.say(f"{self.path / name} was edited, or is not armsclf's. It is now {aside / name}.")
            return aside
        return None

    def _author(self, name: str, present: str) -> Author:
        return Author.SOMEONE_ELSE if present == UNREADABLE else self._ledger.author(name, present)

    def _author_by(self, receipt: Receipt | None, name: str, present: str) -> Author:
        if receipt is None or present == UNREADABLE:
            return Author.SOMEONE_ELSE
        if receipt.sha256:
            return Author.ARMSCLF if present == receipt.sha256 else Author.SOMEONE_ELSE
        same_size = (self.path / name).stat().st_size == receipt.bytes
        return Author.PROBABLY_ARMSCLF if same_size else Author.SOMEONE_ELSE

    def _hash(self, name: str) -> str | None:
        """None where nothing is in the way."""
        path = self.path / name
        try:
            return file_hash(path)
        except (FileNotFoundError, NotADirectoryError):
            return UNREADABLE if path.is_symlink() else None
        except (PermissionError, IsADirectoryError):
            return UNREADABLE

    @cached_property
    def _input_identities(self) -> set[tuple[int, ...] | None]:
        return set(map(_identity, self._inputs))


def _identity(path: Path) -> tuple[int, ...] | None:
    """The same for every way to reach a file: through links, or in another case of letters."""
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return None
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns


def _with_room_for(name: str, folder: Path) -> Path:
    """The first earlier-N without such a file, so that many people's edited masks end up together."""
    asides = (folder / f"earlier-{n}" for n in count(1))
    return next(aside for aside in asides if not aside.is_file() and not os.path.lexists(aside / name))


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # A subfolder may be a link to another disk.
            raise
        with replacing(target) as copy:
            shutil.copyfile(source, copy)
        source.unlink()
