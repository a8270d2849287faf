"""A folder of results that is either finished or known not to be, and that never loses earlier results."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from armsclf.errors import InputError
from armsclf.store.files import PRIVATE_FOLDER, write_json
from armsclf.store.hashes import file_hash
from armsclf.store.metrics import PredictionSummary
from armsclf.store.provenance import Provenance, read_record

RECORD_NAME = "provenance.json"

logger = logging.getLogger(__name__)


class ResultsRecord(Provenance):
    """provenance.json. `files` has each file's hash, and `summary` is that of `predict`."""

    summary: PredictionSummary | None = None
    files: dict[str, str]
    finished: bool


@dataclass
class ResultsFolder:
    """Where a run writes.

    `finished` says that the folder already holds the results of this very run. Whatever is written into
    `draft` appears in the folder when the block ends without an error. `scratch` outlives an interruption,
    and is found again by a run with the same key.
    """

    finished: bool
    draft: Path
    scratch: Path
    summary: PredictionSummary | None = None


@contextmanager
def results_folder(folder: Path, provenance: Provenance) -> Iterator[ResultsFolder]:
    earlier = results_record(folder)
    if earlier and earlier.command != provenance.command:
        raise InputError(
            f"{folder} holds the results of `armsclf {earlier.command}`. "
            f"Give `armsclf {provenance.command}` a folder of its own."
        )
    finished = earlier is not None and earlier.key == provenance.key and _is_whole(folder, earlier)
    private = folder / PRIVATE_FOLDER
    results = ResultsFolder(finished, private / "draft", private / f"scratch-{provenance.key[:16]}")
    shutil.rmtree(results.draft, ignore_errors=True)
    results.draft.mkdir(parents=True)
    results.scratch.mkdir(exist_ok=True)
    try:
        yield results
        if any(results.draft.iterdir()):
            _publish(results, folder, provenance, earlier)
        shutil.rmtree(results.scratch, ignore_errors=True)
    finally:
        shutil.rmtree(results.draft, ignore_errors=True)


def results_record(folder: Path) -> ResultsRecord | None:
    return read_record(folder / RECORD_NAME, ResultsRecord)


def refuse_unfinished(folder: Path) -> None:
    """Raise if a run was cut off while its files were being moved into `folder`."""
    record = results_record(folder)
    if record and not record.finished:
        raise InputError(
            f"The results in {folder} are incomplete. Run `armsclf {record.command}` again to finish them."
        )


def _is_whole(folder: Path, record: ResultsRecord) -> bool:
    """Whether every file is there, as it was written."""
    return record.finished and all(_is_intact(folder, name, record) for name in record.files)


def _is_intact(folder: Path, name: str, record: ResultsRecord) -> bool:
    path = folder / name
    return path.is_file() and file_hash(path) == record.files.get(name)


def _publish(
    results: ResultsFolder, folder: Path, provenance: Provenance, earlier: ResultsRecord | None
) -> None:
    """Move the files in. From the first move to the last, the record says that the folder is unfinished."""
    draft = results.draft
    files = {path.relative_to(draft).as_posix(): file_hash(path) for path in _files_under(draft)}
    if earlier and earlier.key == provenance.key:
        in_the_way = {name for name in files if not _is_intact(folder, name, earlier)}
        kept = {name: digest for name, digest in earlier.files.items() if (folder / name).is_file()}
    else:
        in_the_way, kept = {*files, *(earlier.files if earlier else ()), RECORD_NAME}, {}
    _move_aside(folder, in_the_way, earlier)

    record = ResultsRecord(**dict(provenance), summary=results.summary, files=kept | files, finished=False)
    write_json(folder / RECORD_NAME, record)
    for name in files:
        _move(draft / name, folder / name)
    write_json(folder / RECORD_NAME, record.model_copy(update={"finished": True}))


def _move_aside(folder: Path, names: Iterable[str], earlier: ResultsRecord | None) -> None:
    inside = [name for name in sorted(names) if ".." not in Path(name).parts and not Path(name).anchor]
    present = [name for name in inside if (folder / name).exists()]
    if not present:
        return
    aside = next(path for n in count(1) if not (path := folder / f"earlier-{n}").exists())
    if earlier:
        if RECORD_NAME in present:
            present.remove(RECORD_NAME)
            write_json(aside / RECORD_NAME, earlier)
        write_json(folder / RECORD_NAME, earlier.model_copy(update={"finished": False}))
    for name in present:
        _move(folder / name, aside / name)
        for emptied in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / emptied).rmdir()
    logger.warning("%s held other results or edited files. They are now in %s.", folder, aside)


def _files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
