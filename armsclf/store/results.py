"""A folder of results that is either finished or known not to be, and that never loses earlier results."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from armsclf.errors import InputError
from armsclf.store.files import PRIVATE_FOLDER, refuse_unusable_folder, write_json
from armsclf.store.hashes import file_hash
from armsclf.store.jobs import drafted_files, drafts_in, private_draft, turn
from armsclf.store.metrics import AnalysisMetrics, read_analysis_metrics
from armsclf.store.output import OutputFolder, Receipt
from armsclf.store.prediction_metrics import PredictionSummary
from armsclf.store.provenance import Provenance, read_record

RECORD_NAME = "provenance.json"


class ResultsRecord(Provenance):
    """provenance.json. `files` has each file's hash, and `summary` is that of `predict`."""

    summary: PredictionSummary | None = None
    files: dict[str, str]
    finished: bool

    @property
    def receipts(self) -> dict[str, Receipt]:
        """Of the files within the folder, whatever the record may name."""
        inside = (name for name in self.files if ".." not in Path(name).parts and not Path(name).anchor)
        return {name: Receipt(sha256=self.files[name]) for name in inside}


@dataclass
class ResultsFolder:
    """Where a run writes.

    `finished` says that the folder already holds the results of this very run. Whatever is written into
    `draft` appears in the folder when the block ends without an error. `scratch` outlives an interruption,
    and is shared by the runs that have the same key.
    """

    finished: bool
    draft: Path
    scratch: Path
    summary: PredictionSummary | None = None


@contextmanager
def results_folder(out: OutputFolder, provenance: Provenance) -> Iterator[ResultsFolder]:
    scratch = out.path / PRIVATE_FOLDER / f"scratch-{provenance.key[:16]}"
    # The draft comes first: a job that sees it leaves the scratch alone.
    with private_draft(out.path) as draft:
        earlier = results_record(out.path)
        results = ResultsFolder(_holds(out.path, earlier, provenance), draft, scratch)
        if not results.finished:
            out.refuse_inputs(earlier.receipts if earlier else ())
            scratch.mkdir(exist_ok=True)
        yield results
        if drafted_files(draft):
            _publish(out, results, provenance)
    if not drafts_in(out.path):
        shutil.rmtree(scratch, ignore_errors=True)


def results_record(folder: Path) -> ResultsRecord | None:
    return read_record(folder / RECORD_NAME, ResultsRecord)


def finished_analyses(out: Path) -> dict[str, AnalysisMetrics]:
    """The analyses that `run` has finished, by name. Whatever else lies among them is passed over."""
    found = {}
    for folder in sorted(out.glob("analyses/*")):
        # It may have been edited, or another job may be replacing it.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            record = results_record(folder)
            if record and record.command == "run" and record.finished:
                found[folder.name] = read_analysis_metrics(folder)
    return found


def refuse_unfinished(folder: Path) -> None:
    """Raise if a run was cut off while its files were being moved into `folder`."""
    record = results_record(folder)
    if record and not record.finished:
        raise InputError(
            f"The results in {folder} are incomplete. Run `armsclf {record.command}` again to finish them."
        )


def refuse_other_results(folder: Path, command: str) -> None:
    refuse_unusable_folder(folder)
    record = results_record(folder)
    if record and record.command != command:
        raise InputError(
            f"{folder} holds the results of `armsclf {record.command}`. "
            f"Give `armsclf {command}` a folder of its own."
        )


def _holds(folder: Path, record: ResultsRecord | None, provenance: Provenance) -> bool:
    """Whether the folder has every file of this very run, as it was written."""
    return bool(record and record.key == provenance.key and record.finished and _is_intact(folder, record))


def _is_intact(folder: Path, record: ResultsRecord) -> bool:
    try:
        return all(file_hash(folder / name) == digest for name, digest in record.files.items())
    except OSError:
        return False


def _publish(out: OutputFolder, results: ResultsFolder, provenance: Provenance) -> None:
    """Move the files in. From the first move to the last, the record says that the folder is unfinished."""
    files = {name: file_hash(results.draft / name) for name in drafted_files(results.draft)}
    record = ResultsRecord(**dict(provenance), summary=results.summary, files=files, finished=False)

    def put_record(record: ResultsRecord, finished: bool) -> None:
        write_json(results.draft / RECORD_NAME, record.model_copy(update={"finished": finished}))
        out.put(results.draft, RECORD_NAME)

    with turn(out.path, "results"):
        refuse_other_results(out.path, provenance.command)  # It may have changed hands meanwhile.
        earlier = results_record(out.path)
        if _holds(out.path, earlier, provenance):  # Another job was quicker.
            return
        receipts = earlier.receipts if earlier else {}
        out.refuse_inputs([*files, *receipts, RECORD_NAME])
        out.refuse_obstacles([*files, RECORD_NAME])
        if earlier:
            aside = out.archive(RECORD_NAME) if earlier.key != provenance.key else None
            put_record(earlier, finished=False)
            if aside:
                for name in receipts:
                    out.move_aside(name, aside)
                out.say(f"{out.path} held results of other settings or inputs. They are now in {aside}.")
        for name in {**receipts, **files}:
            out.remove(name, receipts.get(name), successor=files.get(name))
        put_record(record, finished=False)
        for name in files:
            out.move_in(results.draft, name)
        if not _is_intact(out.path, record):  # This job stalled for so long that it lost its turn.
            put_record(record, finished=False)
            raise OSError(f"Another job wrote to {out.path} at the same time.")
        put_record(record, finished=True)
