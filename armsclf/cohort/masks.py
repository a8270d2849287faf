"""Matching a folder of the user's own brain masks to participants."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from armsclf.cohort.bids import IMAGE_SUFFIX
from armsclf.cohort.records import Participant
from armsclf.cohort.scan_names import entities_of
from armsclf.cohort.tables.identifiers import id_key, label_key
from armsclf.errors import InputError, listing

_TELLING_ENTITIES = ("ses", "acq", "ce", "rec", "run")
_IN_ANOTHER_SPACE = re.compile(r"_space-(?!T1w|orig|native)")


def with_masks(participants: Sequence[Participant], folder: Path) -> list[Participant]:
    """Give each scan the image under `folder` whose name starts with its ID, unless it has a mask already."""
    if not folder.is_dir():
        raise InputError(f"--brain-masks: {folder} is not a folder.")
    keys = {id_key(one.participant_id) for one in participants}
    found = defaultdict(list)
    for path in sorted(folder.absolute().rglob("[!.]*")):
        stem, is_image = re.subn(f"{IMAGE_SUFFIX}$", "", path.name, flags=re.IGNORECASE)
        if is_image and not _IN_ANOTHER_SPACE.search(stem):
            words = id_key(stem).split("_")
            starts = ("_".join(words[:length]) for length in range(len(words), 0, -1))
            found[next((start for start in starts if start in keys), None)].append(path)

    candidates = [_candidates(one, found[id_key(one.participant_id)]) for one in participants]
    if not any(candidates) and not any(one.mask for one in participants):
        raise InputError(
            f"--brain-masks: no image in {folder} belongs to a scan. Start each name with the ID, "
            "as in sub-01_desc-brain_mask.nii.gz."
        )
    if several := [" and ".join(path.name for path in paths) for paths in candidates if len(paths) > 1]:
        raise InputError(f"--brain-masks: keep one mask for each scan, not {listing(several, most=3)}.")
    return [
        replace(one, mask=paths[0]) if paths else one
        for one, paths in zip(participants, candidates, strict=True)
    ]


def _candidates(participant: Participant, paths: list[Path]) -> list[Path]:
    if participant.image is None or participant.mask is not None:
        return []
    scan = _entities(participant.image) | _entities(Path(f"_{participant.session_id}"))
    paths = [
        path
        for path in paths
        if not re.search(r"_T1w\.|_task-|defacemask|lesion|_[dp]\w*seg\.", path.name)
        and all(scan.get(key, label) == label for key, label in _entities(path).items())
    ]
    for word in ("mask", "brain"):
        paths = [path for path in paths if word in path.name.lower()] or paths
    return paths


def _entities(path: Path) -> dict[str, str]:
    """A run's index is a number, so run-1 is run-01."""
    return {
        key: label_key(label, key) if key == "run" else label
        for key, label in entities_of(path).items()
        if key in _TELLING_ENTITIES
    }
