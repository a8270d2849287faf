"""The participant level: bring every scan's derivatives up to date, and say which are not."""

import logging
import math
import shlex
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from armsclf.cohort import Participant, bids_id, read_grid
from armsclf.errors import InputError, ScanError, listing
from armsclf.execution.locks import refreshed
from armsclf.execution.workers import Crash, Workers
from armsclf.settings.imaging import ImagingSettings
from armsclf.store.hashes import ImageHashes
from armsclf.store.output import OutputFolder
from armsclf.store.quality import write_qc
from armsclf.store.scans import Recipe, ScanState, current_state
from armsclf.workflows.scan_job import ScanJob

_VOXELS_OF_A_1_MM_HEAD = 256**3
_WORKER_GB, _WORKER_GB_FOR_FINER_SCANS = 1.5, 3.0

logger = logging.getLogger(__name__)


def scan_states(people: Sequence[Participant], out: Path, settings: ImagingSettings) -> dict[str, ScanState]:
    """Each person's state for these settings, by ID. No scan is processed."""
    out, wanted, hashes = out.resolve(), Recipe.of(settings), ImageHashes(out)
    return {person.participant_id: current_state(person, out, wanted, hashes) for person in people}


def process_scans(
    people: Sequence[Participant],
    out: OutputFolder,
    settings: ImagingSettings,
    workers: Workers,
    *,
    only_measure: bool = False,
) -> dict[str, ScanState]:
    """Process the scans that are not up to date, and return everyone's state by ID.

    With `only_measure`, that is only those that lack this release's volumes and checks.
    """
    states = scan_states(people, out.path, settings)
    wanted = {
        who: state
        for who, state in states.items()
        if state.needs_measuring or not (state.settled or only_measure)
    }
    for line in _by_reason(state for state in wanted.values() if state.stage == "stale"):
        logger.warning("Processing again %s", line)
    if earlier := [who for who, state in wanted.items() if state.needs_measuring]:
        logger.warning("Adding this release's volumes and quality checks to %s.", listing(earlier))
    pending = [_with_full_paths(person) for person in people if person.participant_id in wanted]
    if pending:
        refuse_missing_registration(settings)

    imaging = settings.part(ImagingSettings)
    if imaging.template:
        imaging = imaging.model_copy(update={"template": imaging.template.absolute()})
    job = ScanJob(out.path.resolve(), imaging, Recipe.of(imaging))
    for person, done in workers.attempt(job, pending, "Scans", worker_gb=_worker_gb(pending)):
        if isinstance(done, Crash):
            done = job.record_crash(person, done.cause)
        states[person.participant_id] = done.state
        for notice in done.notices:
            out.say(notice)
    return states


def refuse_missing_registration(settings: ImagingSettings) -> None:
    if settings.registration == "syn" and find_spec("ants") is None:
        raise InputError(
            "--registration syn needs the package antspyx, which is not installed. It has no ready build "
            "for Python 3.14 or later, nor for Linux for Arm. Install armsclf under Python 3.13, which "
            "brings it along, or train with --registration elastic."
        )


def refresh_qc(out: OutputFolder, states: Collection[ScanState] = ()) -> pd.DataFrame:
    """Write qc.tsv and volumes.tsv with every job's scans."""
    return refreshed(out.path, "qc.tsv", lambda: write_qc(out, states))


def not_ready_message(states: Iterable[ScanState]) -> str:
    """Why a group analysis cannot start, ending with the IDs to resubmit. Empty if it can."""
    states = list(states)
    waiting = [state for state in states if not state.settled]
    if not waiting:
        return ""
    lines = [f"{len(waiting)} of {len(states)} scans never finished with the present scans and settings:"]
    lines += [f"  {line}" for line in _by_reason(waiting)]
    if failed := [state.participant_id for state in states if state.settled and state.status == "fail"]:
        lines.append(f"Finished but failed quality control, so not worth resubmitting: {listing(failed)}.")
    # With its prefix, no ID can be taken for a flag.
    labels = shlex.join(bids_id(state.participant_id) for state in waiting)
    lines.append("Leave the unfinished out with --exclude, or run the participant level again with:")
    return "\n".join([*lines, f"  --participant-label {labels}"])


def _by_reason(states: Iterable[ScanState]) -> list[str]:
    people: dict[str, list[str]] = {}
    for state in states:
        people.setdefault(state.reason, []).append(state.participant_id)
    return [f"{listing(ids)}: {reason}" for reason, ids in people.items()]


def _with_full_paths(person: Participant) -> Participant:
    """Dask's workers have another working directory. A link keeps its own name, which tells its format."""
    image, mask = (path and path.parent.resolve() / path.name for path in (person.image, person.mask))
    return replace(person, image=image, mask=mask)


def _worker_gb(people: Sequence[Participant]) -> float:
    for person in people:
        with suppress(ScanError):  # The worker will report it.
            if person.image and math.prod(read_grid(person.image).shape) > _VOXELS_OF_A_1_MM_HEAD:
                return _WORKER_GB_FOR_FINER_SCANS
    return _WORKER_GB
