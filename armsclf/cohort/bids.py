"""Finding one T1 scan for each person in a BIDS folder, by file names alone."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from armsclf.cohort.records import Participant
from armsclf.cohort.scan_names import has_contrast_agent, standard_space
from armsclf.cohort.tables.identifiers import bids_id, grouped, label_key
from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.settings.cohort import CohortSettings

IMAGE_SUFFIX = r"\.(?:nii|nii\.gz|mgz|mgh)"
_T1_ENDING = re.compile(rf"((?:_[a-z]+-[^_]+)*)_T1w{IMAGE_SUFFIX}", re.IGNORECASE)
_LIKE_A_T1 = re.compile(rf"(?<!mod-)t1w.*{IMAGE_SUFFIX}$|t1{IMAGE_SUFFIX}$", re.IGNORECASE)
_FILTERS = {
    "ses": "session_label",
    "acq": "acquisition_label",
    "rec": "reconstruction_label",
    "run": "run_label",
}


@dataclass(frozen=True)
class _Scan:
    folder: str
    path: Path
    entities: dict[str, str]

    @property
    def session_id(self) -> str | None:
        return f"ses-{self.entities['ses']}" if "ses" in self.entities else None


def find_scans(
    root: Path, settings: CohortSettings, notes: list[str], problems: Problems
) -> dict[str, Participant]:
    """Map each `sub-*` folder's name to its participant."""
    folders = sorted(
        entry.name for entry in _entries(root) if entry.name.startswith("sub-") and entry.is_dir()
    )
    skipped: list[Path] = []
    scans: list[_Scan] = []
    for folder in folders:
        with problems.gathering():
            scans += _scans_in(root / folder, skipped)
    if skipped:
        notes.append(
            "Skipped, because they are not named sub-X/[ses-Y/]anat/sub-X[_key-value]_T1w.nii[.gz]: "
            f"{listing((path.relative_to(root) for path in skipped), most=5)}."
        )
    if odd := [folder for folder in folders if not re.fullmatch(r"sub-[A-Za-z0-9+]+", folder)]:
        notes.append(f"BIDS allows only letters and digits in IDs, so other tools may skip {listing(odd)}.")
    if not scans:
        problems.add(
            f"{root} has no T1w scans: no file is named like sub-01/[ses-1/]anat/sub-01_T1w.nii.gz. "
            "Give a BIDS folder with T1 scans, or a manifest that lists them."
        )
    chosen = _filtered(scans, settings, problems)
    if not settings.session_label:
        _require_one_session(root, chosen, problems)
    candidates = grouped(sorted(chosen, key=_preference), lambda scan: scan.folder)
    notes += _notes_on_choice(candidates)

    unfiltered = grouped(scans, lambda scan: scan.folder)
    wanted = " ".join(f"{key}-{label}" for key, label in _wanted(settings).items())
    participants = {}
    for folder in folders:
        if folder in candidates:
            scan = candidates[folder][0]
            participants[folder] = Participant(bids_id(folder), scan.session_id, scan.path)
        else:
            reason = f"no T1w scan of {wanted}" if folder in unfiltered else "no T1w scan"
            participants[folder] = Participant(bids_id(folder), reason=reason)
    return participants


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error


def _scans_in(folder: Path, skipped: list[Path], session: Path | None = None) -> Iterator[_Scan]:
    for entry in _entries(session or folder):
        if entry.name == "anat" and entry.is_dir():
            for file in _entries(Path(entry)):
                ending = _T1_ENDING.fullmatch(file.name.removeprefix(folder.name))
                if ending and file.name.startswith(folder.name):
                    entities = dict(pair.split("-", 1) for pair in ending.group(1).split("_")[1:])
                    entities |= {"ses": session.name.removeprefix("ses-")} if session else {}
                    if entities.pop("part", "mag") == "mag":
                        yield _Scan(folder.name, Path(file), entities)
                elif _LIKE_A_T1.search(file.name):
                    skipped.append(Path(file))
        elif session is None and entry.name.startswith("ses-") and entry.is_dir():
            yield from _scans_in(folder, skipped, Path(entry))
        elif _LIKE_A_T1.search(entry.name):
            skipped.append(Path(entry))


def _wanted(settings: CohortSettings) -> dict[str, str]:
    labels = {key: getattr(settings, name) for key, name in _FILTERS.items()}
    return {key: label.removeprefix(f"{key}-") for key, label in labels.items() if label}


def _filtered(scans: list[_Scan], settings: CohortSettings, problems: Problems) -> list[_Scan]:
    for key, label in _wanted(settings).items():
        present = sorted({scan.entities[key] for scan in scans if key in scan.entities})
        alike = [one for one in present if label_key(one, key) == label_key(label, key)]
        # A run's index is a number. Other labels are names, so ses-1 and ses-01 may be two sessions.
        meant = [label] if label in present and key != "run" else alike
        if scans and not meant:
            has = (
                f"The scans have {listing(f'{key}-{one}' for one in present)}" if present else "Leave it out"
            )
            flag = "--" + _FILTERS[key].replace("_", "-")
            problems.add(f"{flag}: no T1w scan has {key}-{label}.{did_you_mean(label, present)} {has}.")
        scans = [scan for scan in scans if scan.entities.get(key) in meant]
    return scans


def _require_one_session(root: Path, scans: list[_Scan], problems: Problems) -> None:
    visits = {(scan.folder, scan.session_id or "no session") for scan in scans}
    counts = Counter(session for _, session in visits)
    if len(counts.keys() - {"no session"}) > 1 or len(visits) > len({folder for folder, _ in visits}):
        sessions = listing(f"{session} ({count})" for session, count in sorted(counts.items()))
        problems.add(
            f"{root} has T1w scans of several sessions, with this many participants: {sessions}. "
            "Choose one with --session-label: a later scan may postdate the outcome."
        )


def _preference(scan: _Scan) -> tuple[bool, bool, int, list[str | int]]:
    """Native scans without contrast agent first, then the fewest entities, then run-2 before run-10."""
    parts = re.split(r"(\d+)", f"{scan.session_id}/{scan.path.name}")
    name = [int(part) if index % 2 else part for index, part in enumerate(parts)]
    return bool(standard_space(scan.path)), has_contrast_agent(scan.path), len(scan.entities), name


def _notes_on_choice(candidates: dict[str, list[_Scan]]) -> Iterator[str]:
    several = [
        first.path.name
        for first, *others in candidates.values()
        if any(other.session_id == first.session_id for other in others)
    ]
    if several:
        yield (
            f"Where a participant has several T1w scans ({len(several)} of {len(candidates)}), a native one "
            "without contrast agent is preferred, then the fewest entities, then the first by name: "
            f"{listing(several, most=3)}. "
            "Choose with --acquisition-label, --reconstruction-label or --run-label."
        )
    for key in ("acq", "rec", "ce"):
        counts = Counter(scans[0].entities.get(key, "(none)") for scans in candidates.values())
        if len(counts) > 1:
            kinds = listing(f"{key}-{label} ({count})" for label, count in counts.most_common())
            yield f"The scans are of several kinds: {kinds}. If the groups differ in this, it is a confound."
